WITH
    salt -> cityHash64(number, salt, {seed}) AS draw,
    ['DE', 'FR', 'US', 'GB', 'JP', 'BR', 'IN', 'PL', 'SE', 'KE', 'MX', 'NZ'] AS countries
SELECT
    number,
    concat('customer-', lower(hex(draw(1) % 4294967296))),
    countries[1 + least(draw(2) % 12, draw(3) % 12)],
    ['home', 'home', 'office', 'trade'][1 + draw(4) % 4],
    toDate('2018-01-01') + draw(5) % 2000,
    if(draw(6) % 4 = 0, draw(7) % (number + 1), NULL),
    if(draw(8) % 3 = 0, NULL, toDecimal64(draw(9) % 500000, 2) / 100)
FROM numbers(intDiv({rows}, 10))
