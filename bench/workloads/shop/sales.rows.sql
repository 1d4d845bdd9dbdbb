-- Two years of sales, in the order of time. A few customers and products take most of them.
WITH
    salt -> cityHash64(number, salt, {seed}) AS draw,
    (salt, count) -> toUInt32(pow(draw(salt) / 18446744073709551616., 2) * count) AS skewed,
    toDateTime('2024-01-01 00:00:00') + intDiv(number * 63000000, {rows}) AS sold,
    skewed(2, intDiv({rows}, 200)) AS product
SELECT
    number,
    sold,
    skewed(1, intDiv({rows}, 10)),
    product,
    skewed(3, 400),
    1 + skewed(4, 9),
    toDecimal64(99 + cityHash64(product) % 30000, 2) / 100,
    if(draw(5) % 5 = 0, toDecimal64(draw(6) % 4000, 2) / 100, NULL),
    if(draw(7) % 20 = 0, NULL, toDate(sold) + skewed(8, 14)),
    if(draw(9) % 12 = 0, concat('SAVE', toString(skewed(10, 3000))), NULL),
    arrayMap(i -> skewed(20 + i, intDiv({rows}, 200)), range(draw(11) % 6)),
    arrayFilter((flag, i) -> draw(30 + i) % 5 = 0, ['gift', 'express', 'mobile', 'returned'], [0, 1, 2, 3])
FROM numbers({rows})
