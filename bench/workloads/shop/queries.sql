-- Decimal and Nullable
SELECT sum(price * quantity), sum(price * quantity * ifNull(discount, 0)), max(price) FROM sales;
SELECT toStartOfMonth(sold) AS month, sum(price * quantity), count(discount), min(delivered) FROM sales GROUP BY month ORDER BY month;
SELECT store, avg(delivered - toDate(sold)) AS days, countIf(delivered IS NULL) FROM sales GROUP BY store ORDER BY store;
SELECT coupon, count() AS uses, sum(coalesce(discount, 0)) FROM sales WHERE coupon IS NOT NULL GROUP BY coupon ORDER BY uses DESC LIMIT 20;
SELECT quantity, quantileExact(0.9)(price), uniqExact(product) FROM sales WHERE discount > 10 GROUP BY quantity ORDER BY quantity;
-- Joins
SELECT p.category, sum(s.quantity * (s.price - p.cost)) AS margin FROM sales AS s INNER JOIN products AS p ON s.product = p.id GROUP BY p.category ORDER BY margin DESC;
SELECT c.country, c.segment, count(), sum(s.price) FROM sales AS s INNER JOIN customers AS c ON s.customer = c.id GROUP BY c.country, c.segment ORDER BY c.country, c.segment;
SELECT c.name, sum(s.price * s.quantity) AS spent FROM sales AS s INNER JOIN customers AS c ON s.customer = c.id WHERE c.country = 'KE' AND s.sold >= '2025-01-01' GROUP BY c.name ORDER BY spent DESC LIMIT 10;
SELECT c.country, p.category, sum(s.quantity) AS units FROM sales AS s INNER JOIN products AS p ON s.product = p.id INNER JOIN customers AS c ON s.customer = c.id WHERE has(p.labels, 'eco') GROUP BY c.country, p.category ORDER BY units DESC LIMIT 20;
SELECT c.country, count(), sum(c.credit) FROM customers AS c LEFT ANTI JOIN (SELECT customer FROM sales WHERE sold >= '2025-07-01') AS s ON c.id = s.customer GROUP BY c.country ORDER BY c.country;
SELECT r.country, countIf(r.country = c.country), count() FROM customers AS c INNER JOIN customers AS r ON c.referrer = r.id GROUP BY r.country ORDER BY r.country;
SELECT c.segment, count(), max(t.total) FROM customers AS c LEFT JOIN (SELECT customer, sum(price) AS total FROM sales GROUP BY customer) AS t ON c.id = t.customer GROUP BY c.segment ORDER BY c.segment;
SELECT count(), sum(price) FROM sales WHERE customer IN (SELECT id FROM customers WHERE credit > 4000);
SELECT c.country, count(), sum(s.price) FROM customers AS c, products AS p, sales AS s WHERE s.customer = c.id AND s.product = p.id AND p.category = 'tents/2' GROUP BY c.country ORDER BY c.country;
SELECT p.title, t.units FROM products AS p LEFT JOIN (SELECT product, sum(quantity) AS units FROM sales GROUP BY product) AS t ON p.id = t.product WHERE p.cost > 200 ORDER BY t.units DESC LIMIT 10;
-- Windows
SELECT place, count(), sum(price) FROM (SELECT price, row_number() OVER (PARTITION BY customer ORDER BY id) AS place FROM sales) WHERE place <= 5 GROUP BY place ORDER BY place;
SELECT store, max(running) FROM (SELECT store, sum(price) OVER (PARTITION BY store ORDER BY id) AS running FROM sales WHERE sold >= '2025-01-01') GROUP BY store ORDER BY store;
SELECT intDiv(gap, 864000) AS band, count() FROM (SELECT sold - lagInFrame(sold, 1, sold) OVER (PARTITION BY customer ORDER BY id) AS gap FROM sales WHERE store < 40) GROUP BY band ORDER BY band;
SELECT day, revenue, sum(revenue) OVER (ORDER BY day ROWS BETWEEN 27 PRECEDING AND CURRENT ROW) FROM (SELECT toDate(sold) AS day, sum(price * quantity) AS revenue FROM sales GROUP BY day) ORDER BY day;
SELECT store, product, units FROM (SELECT store, product, units, rank() OVER (PARTITION BY store ORDER BY units DESC) AS place FROM (SELECT store, product, sum(quantity) AS units FROM sales GROUP BY store, product)) WHERE place = 1 ORDER BY store;
-- Arrays
SELECT flag, count(), sum(price) FROM sales ARRAY JOIN flags AS flag GROUP BY flag ORDER BY flag;
SELECT seen, count() AS views FROM sales ARRAY JOIN viewed AS seen GROUP BY seen ORDER BY views DESC LIMIT 10;
SELECT length(viewed) AS views, count(), countIf(has(viewed, product)), countIf(has(flags, 'returned')) FROM sales GROUP BY views ORDER BY views;
SELECT sum(arraySum(arrayMap(x -> x % 10, viewed))), countIf(arrayExists(x -> x < 100, viewed)) FROM sales;
SELECT length(stores) AS visited, count() FROM (SELECT groupUniqArray(store) AS stores FROM sales WHERE sold >= '2025-01-01' GROUP BY customer) GROUP BY visited ORDER BY visited;
