-- A month of a web service's request log, in the order of time.
WITH
    salt -> cityHash64(number, salt, {seed}) AS draw,
    (salt, count) -> toUInt32(pow(count, draw(salt) / 18446744073709551616.)) AS skewed,
    ['search', 'cart', 'login', 'images', 'billing', 'feed', 'admin', 'export'] AS services,
    services[skewed(1, 9)] AS service,
    skewed(2, intDiv({rows}, 5)) AS account,
    multiIf(draw(3) % 100 < 90, 200, draw(3) % 100 < 95, 304, draw(3) % 100 < 99, 404, 500 + draw(4) % 4) AS status
SELECT
    service,
    toDateTime('2025-03-01 00:00:00') + intDiv(number * 2592000, {rows}),
    cityHash64(intDiv(number, 2), {seed}),
    toUInt32(cityHash64(account, draw(5) % 3)),
    account,
    ['GET', 'GET', 'GET', 'POST', 'PUT'][1 + draw(6) % 5],
    concat('/api/v', toString(1 + draw(7) % 2), '/', service, '/items/', toString(skewed(8, {rows})),
           if(draw(9) % 4 = 0, concat('?page=', toString(skewed(10, 200))), '')),
    status,
    if(status = 304, 0, 200 + skewed(11, 500000)),
    round(skewed(12, 200000) / 100, 2),
    concat(['Browser/', 'Phone app/', 'Crawler/', 'Script/'][1 + account % 4], toString(cityHash64(account) % 90), '.0 (',
           ['desktop', 'tablet', 'handset'][1 + account % 3], ')'),
    multiIf(status >= 500, concat('upstream timeout after ', toString(skewed(13, 9000)), ' ms on shard ', toString(draw(14) % 64)),
            status = 404, concat('no item ', toString(draw(15) % 1000000)), '')
FROM numbers({rows})
