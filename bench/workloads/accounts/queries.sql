SELECT count(), sum(balance) FROM accounts FINAL;
SELECT plan, count(), max(balance) FROM accounts FINAL GROUP BY plan ORDER BY plan;
SELECT * FROM accounts FINAL WHERE id = 123456;
SELECT * FROM accounts FINAL WHERE id BETWEEN 700000 AND 700200 ORDER BY id;
SELECT id, balance FROM accounts FINAL WHERE plan = 'plus' ORDER BY balance DESC LIMIT 20;
SELECT latest, count() FROM (SELECT argMax(plan, version) AS latest FROM accounts GROUP BY id HAVING argMax(closed, version) = 0) GROUP BY latest ORDER BY latest;
