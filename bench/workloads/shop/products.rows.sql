WITH
    salt -> cityHash64(number, salt, {seed}) AS draw,
    ['lamp', 'chair', 'kettle', 'cable', 'boot', 'novel', 'drill', 'tent', 'pan', 'brush'] AS things,
    ['red', 'steel', 'small', 'eco', 'classic', 'pro', 'soft', 'travel', 'winter', 'kids', 'twin'] AS traits
SELECT
    number,
    concat(traits[1 + draw(1) % 11], ' ', things[1 + draw(2) % 10], ' ', toString(draw(3) % 1000)),
    concat(things[1 + draw(2) % 10], 's/', toString(draw(4) % 6)),
    toDecimal64(50 + draw(5) % 20000, 2) / 100,
    arrayDistinct(arrayMap(i -> traits[1 + draw(10 + i) % 11], range(draw(6) % 4)))
FROM numbers(intDiv({rows}, 200))
