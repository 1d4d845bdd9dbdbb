-- Statements that both replicas have finished. They are sent to server1, in the database `old`.

-- Every type.
CREATE TABLE types ON CLUSTER '{cluster}' (
    k UInt8, u16 UInt16, u32 UInt32, u64 UInt64, i8 Int8, i16 Int16, i32 Int32, i64 Int64, f32 Float32, f64 Float64,
    d32 Decimal(9, 2), d64 Decimal(18, 6), d128 Decimal(38, 10), flag Bool, text String, code FixedString(3),
    e8 Enum8('a' = 1, 'b' = -2), e16 Enum16('x' = 1000, 'y' = 2000), day Date, far Date32, at DateTime,
    tokyo DateTime('Asia/Tokyo'), fine DateTime64(6, 'Europe/Stockholm'), id UUID, v4 IPv4, v6 IPv6,
    maybe Nullable(Int32), maybe_text Nullable(String), label LowCardinality(String),
    maybe_label LowCardinality(Nullable(String)), list Array(Array(Nullable(Int16))), pair Tuple(n UInt8, s String),
    tags Map(String, Array(UInt32)), items Nested(sku String, units UInt8)
) ENGINE = ReplicatedMergeTree ORDER BY (k, text, id, v6, d128, fine);
INSERT INTO types (k) VALUES (0);
INSERT INTO types VALUES (
    255, 65535, 4294967295, 18446744073709551615, -128, -32768, -2147483648, -9223372036854775808, nan, -inf,
    -1234567.89, 123456789012.345678, -1234567890123456789012345678.0123456789, true, 'Växjö\tis longer than 12 bytes',
    'ab', 'b', 'y', '2149-06-06', '1900-01-01', '2106-02-07 06:28:15', '2020-08-07 23:00:00',
    '1999-12-31 23:59:59.123456', '61f0c404-5cb3-11e7-907b-a6006ad3dba0', '10.1.2.3', '2001:db8::8a2e:370:7334',
    -7, '', 'red', 'blue', [[1, NULL], []], (7, 'seven'), {'a': [1, 2], 'b': []}, ['tea', 'jam'], [2, 1]);

-- Every encoding and codec, over two row groups.
CREATE TABLE encodings (
    delta UInt32, plain UInt64, constant Int64, packed UInt16, runs UInt32, sparse Int64, dictionary UInt64,
    scaled DateTime, short_floats Float64, other_floats Float32, wide Decimal(38, 0), few String, symbols String,
    lz4 String CODEC(LZ4), zstd String CODEC(ZSTD(3)), none String CODEC(NONE), nulls Nullable(UInt8), lists Array(UInt8)
) ENGINE = MergeTree ORDER BY delta;
INSERT INTO encodings SELECT
    number * 3, if(number >= 65536, cityHash64(number), 0), -5, if(number < 8192, cityHash64(number) % 4, 0),
    intDiv(number, 700), if(number % 997 = 0, number, 0), cityHash64(number % 5), 1600000000 + number * 7 % 11 * 60,
    if(number % 5000 = 1, pi(), number % 13 / 4), sqrt(number % 3), toDecimal128('10000000000000000000000', 0) + number,
    toString(intDiv(number, 50) % 300), if(number >= 65536, concat('https://shop.example/basket/', toString(number)), ''),
    repeat('l', number % 200), repeat('z', number % 200), toString(number % 2), nullIf(number % 3, 0), range(number % 3)
FROM numbers(66200);

-- Every kind of column and key.
CREATE TABLE definitions (
    id UInt32 COMMENT 'The key', region String, at DateTime('Asia/Tokyo'), raw String EPHEMERAL,
    size UInt32 DEFAULT length(raw), twice UInt64 MATERIALIZED id * 2, next UInt64 ALIAS id + 1,
    CONSTRAINT positive CHECK id > 0
) ENGINE = MergeTree PARTITION BY (region, toYYYYMMDD(at)) PRIMARY KEY intHash32(id) ORDER BY (intHash32(id), at)
SAMPLE BY intHash32(id) SETTINGS ttl_only_drop_parts = 1 COMMENT 'It has everything';
INSERT INTO definitions (id, region, at, raw) VALUES (1, 'north', 1596812400, 'abc'), (2, 'south', 1596812399, '');

-- Every engine. The rows of two parts are not yet combined.
CREATE TABLE replacing ON CLUSTER '{cluster}' (k UInt8, v String, version UInt8, deleted UInt8)
ENGINE = ReplicatedReplacingMergeTree(version, deleted) ORDER BY k;
INSERT INTO replacing VALUES (1, 'new', 2, 0), (2, 'old', 1, 0), (3, 'kept', 1, 0);
INSERT INTO replacing VALUES (1, 'late', 1, 0), (2, '', 2, 1);
CREATE TABLE summing (k UInt8, n Int64, hitsMap Nested(page String, hits UInt32)) ENGINE = SummingMergeTree ORDER BY k;
INSERT INTO summing VALUES (1, 5, ['a', 'b'], [1, 2]);
INSERT INTO summing VALUES (1, -2, ['b', 'c'], [3, 4]);
CREATE TABLE collapsing (k UInt8, v String, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY k;
INSERT INTO collapsing VALUES (1, 'old', 1), (2, 'gone', 1);
INSERT INTO collapsing VALUES (1, 'old', -1), (1, 'new', 1), (2, 'gone', -1);
CREATE TABLE versioned (k UInt8, sign Int8, version UInt8) ENGINE = VersionedCollapsingMergeTree(sign, version) ORDER BY k;
INSERT INTO versioned VALUES (1, -1, 1), (1, 1, 2);
INSERT INTO versioned VALUES (1, 1, 1);
CREATE TABLE old_form (day Date, k UInt8) ENGINE = MergeTree(day, k, 8192);
INSERT INTO old_form VALUES ('2020-08-07', 1);
CREATE TABLE log (k UInt8) ENGINE = Log;
INSERT INTO log VALUES (1);
CREATE TABLE tiny_log ENGINE = TinyLog AS SELECT 2 AS k;
CREATE TABLE stripe_log ENGINE = StripeLog AS SELECT 3 AS k;
CREATE TABLE memory (k UInt8) ENGINE = Memory;
CREATE TABLE sink (k UInt8) ENGINE = Null;

-- Aggregate states beyond those of each function's example: other types, combinators, and sketches that are full.
CREATE TABLE sketches ENGINE = AggregatingMergeTree ORDER BY k AS SELECT
    1 AS k, uniqState(number) AS many, uniqExactState(toString(number % 7), number % 2) AS pairs,
    uniqState(toString(number % 7)) AS texts, quantileState(0.9)(number) AS ninth,
    quantileTDigestState(0.9)(number) AS digest, topKState(2)(toString(least(number, 3))) AS top,
    sumIfState(toDecimal64(number, 2), number < 5) AS sum_if, maxArrayState([number]) AS max_array,
    sumMapState(map(toString(number % 2), number)) AS sum_map, sumForEachState([1, number]) AS for_each,
    countResampleState(0, 4, 2)(number) AS resampled, sumDistinctState(number % 3) AS distinct_sum,
    minOrNullState(nullIf(number, 0)) AS or_null, argMaxState((number, 'text'), toString(number)) AS arg_max,
    maxSimpleState(number) AS simple
FROM numbers(70000);

-- Overlays, and columns with a history.
CREATE TABLE changed ON CLUSTER '{cluster}' (id UInt32, p UInt8, price String, note String, junk UInt8)
ENGINE = ReplicatedMergeTree PARTITION BY p ORDER BY id;
INSERT INTO changed SELECT number, number % 4, toString(number * 10), 'first', 1 FROM numbers(8);
INSERT INTO changed SELECT number, number % 4, toString(number * 10), 'second', 1 FROM numbers(8, 8);
OPTIMIZE TABLE changed PARTITION 0;
ALTER TABLE changed DETACH PARTITION 3;
ALTER TABLE changed ADD COLUMN fixed UInt8 DEFAULT 42, ADD COLUMN computed UInt64 DEFAULT id * 3, DROP COLUMN junk;
ALTER TABLE changed RENAME COLUMN note TO remark, MODIFY COLUMN price UInt16;
ALTER TABLE changed UPDATE remark = 'updated' WHERE id % 3 = 0;
DELETE FROM changed WHERE id IN (1, 4);
CREATE TABLE moved ON CLUSTER '{cluster}' AS changed ENGINE = ReplicatedMergeTree PARTITION BY p ORDER BY id;
ALTER TABLE changed MOVE PARTITION 2 TO TABLE moved;
CREATE TABLE plain (id UInt32, n UInt8) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id;
INSERT INTO plain VALUES (1, 1), (2, 2), (4, 4);
ALTER TABLE plain DETACH PARTITION 1;
ALTER TABLE plain UPDATE n = n + 10 WHERE id = 2, DELETE WHERE id = 4;
CREATE TABLE sharing AS plain;
ALTER TABLE sharing ATTACH PARTITION 0 FROM plain;

-- Skip indexes. Each of three granules has other values.
CREATE TABLE indexed (
    id UInt32, n UInt64, text String, tags Array(String),
    INDEX by_bounds bitXor(id, 1) TYPE minmax, INDEX by_set n % 1000 TYPE set(10), INDEX by_value n TYPE bloom_filter,
    INDEX by_tag tags TYPE bloom_filter(0.01), INDEX by_word text TYPE tokenbf_v1(256, 2, 0),
    INDEX by_gram lower(text) TYPE ngrambf_v1(3, 256, 2, 0), INDEX by_text upper(text) TYPE text(tokenizer = splitByNonAlpha)
) ENGINE = MergeTree ORDER BY id;
INSERT INTO indexed SELECT
    number, if(number % 2, cityHash64(intDiv(number, 8192)), 0) AS n, concat('Order ', toString(n), ' paid'), [toString(n)]
FROM numbers(20000);

-- TTL. The rules have not been applied yet.
CREATE TABLE expiring (id UInt8, at DateTime, seen DateTime, address String TTL seen + INTERVAL 1 DAY)
ENGINE = MergeTree PARTITION BY id > 2 ORDER BY id TTL at + INTERVAL 1 DAY WHERE id != 4;
SYSTEM STOP TTL MERGES expiring;
INSERT INTO expiring VALUES (1, '2001-01-01', '2105-01-01', 'a'), (3, '2001-01-01', '2105-01-01', 'b'),
    (4, '2001-01-01', '2001-01-01', 'c'), (5, '2105-01-01', '2105-01-01', 'd');

-- Views. An INSERT into `events` fills a replicated table and a plain one.
CREATE TABLE events ON CLUSTER '{cluster}' (id UInt32, page String) ENGINE = ReplicatedMergeTree ORDER BY id;
INSERT INTO events VALUES (1, '/'), (2, '/about');
CREATE MATERIALIZED VIEW per_page ON CLUSTER '{cluster}' ENGINE = ReplicatedSummingMergeTree ORDER BY page POPULATE
AS SELECT page, count() AS hits FROM events GROUP BY page;
CREATE TABLE seen_here (id UInt32) ENGINE = MergeTree ORDER BY id;
CREATE MATERIALIZED VIEW watcher TO seen_here AS SELECT id FROM events;
CREATE VIEW pages AS SELECT DISTINCT page FROM events;
CREATE VIEW events_of AS SELECT id FROM events WHERE page = {page:String};
CREATE TABLE three AS numbers(3);

-- Tokens, names and detached tables.
INSERT INTO events SETTINGS insert_deduplication_token = 'replicated token' VALUES (3, '/');
INSERT INTO log SETTINGS insert_deduplication_token = 'plain token' VALUES (9);
CREATE TABLE first_name ENGINE = MergeTree ORDER BY k AS SELECT 4 AS k;
RENAME TABLE first_name TO `second name/é`;
CREATE TABLE hidden ENGINE = MergeTree ORDER BY k AS SELECT 5 AS k;
DETACH TABLE hidden PERMANENTLY;
CREATE TABLE counter ON CLUSTER '{cluster}' ENGINE = MergeTree ORDER BY k AS SELECT 0 AS k, 0 AS runs;
CREATE TABLE scattered ON CLUSTER '{cluster}' (n UInt16) ENGINE = ReplicatedMergeTree PARTITION BY n ORDER BY n;
