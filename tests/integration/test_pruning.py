"""Whatever the indexes skip or prove, WHERE keeps the rows for which its condition is true."""

import random

ROWS = 60_000

# Each column's type, its value in row n, and constants to compare it with.
COLUMNS = {
    "small": ("Int8", "intDiv(n, 8192) - 3", ["-3", "0", "2.5", "300", "-1e20", "NULL"]),
    "large": ("UInt64", "bitNot(toUInt64(n))", ["-1", "18446744073709543423", "1.8e19", "0"]),
    "real": ("Float32", "if(n = 20000, nan, (n - 8192) / 10)", ["0", "-0.0", "819.1", "nan", "inf"]),
    "price": ("Decimal(9, 2)", "n / 100", ["81.92", "82", "toDecimal64(81.915, 3)", "-1"]),
    "maybe": ("Nullable(Int32)", "if(n < 10000 OR n = 30000, NULL, intDiv(n, 8192))", ["1", "3", "4.5", "NULL"]),
    "day": ("Date", "toDate('2020-01-30') + intDiv(n, 10000)", ["'2020-02-01'", "toDateTime('2020-02-01 00:00:01')"]),
    "moment": ("DateTime", "1580515200 + n * 10", ["'2020-02-01 22:45:20'", "toDate('2020-02-03')", "1580597120"]),
    "text": ("String", "concat(repeat('x', 31), toString(intDiv(n, 8192)), 'tail')", ["''", f"'{'x' * 31}3tail'"]),
    "code": ("FixedString(3)", "toString(intDiv(n, 8192))", ["'3'", "'3\\0\\0'", "'3\\0\\0\\0'", "''", "'30'"]),
    "label": ("LowCardinality(String)", "['', 'ab', 'abc', 'b'][intDiv(n, 16384) + 1]", ["''", "'ab'", "'abd'"]),
    "colour": ("Enum8('red' = 1, 'blue' = 2)", "if(n < 20000, 'red', 'blue')", ["'red'", "'blue'", "2"]),
}
COMPARISONS = ["=", "!=", "<", "<=", ">", ">="]
OTHER_TESTS = [
    "small",
    "maybe",
    "real",
    "small IN (-3, 2)",
    "maybe NOT IN (2, 3)",
    "maybe IN (2, NULL)",
    "real IN (0)",
    "code IN ('3', '4')",
    "colour IN ('blue')",
    "maybe IS NULL",
    "coalesce(maybe, 9) > 8",
    "-small > 0",
    "toUInt8(small) > 3",
    "toInt16(large) < 0",
    "toString(small) < '-2'",
    "toYYYYMM(day) = 202001",
    "toDayOfMonth(day) > 20",
    "toHour(moment) < 3",
    "toDate(moment) = '2020-02-02'",
    "toStartOfHour(moment) IN ('2020-02-02 05:00:00')",
    "label LIKE 'ab%'",
    "label LIKE 'ab'",
    "label NOT LIKE 'a_%'",
    "startsWith(label, 'abc')",
    "empty(label)",
    "length(text) > 35",
]


def conditions():
    tests = [
        f"{column} {comparison} {constant}"
        for column, (_, _, constants) in COLUMNS.items()
        for constant in constants
        for comparison in COMPARISONS
    ] + OTHER_TESTS
    yield from tests
    yield from (f"NOT ({test})" for test in tests)
    draw = random.Random(1)
    for _ in range(200):
        shape = draw.choice(["({}) AND ({}) AND NOT ({})", "({}) OR NOT (({}) AND ({}))", "NOT (({}) OR ({})) OR ({})"])
        yield shape.format(*draw.sample(tests, 3))


def test_where_agrees_with_the_condition_on_every_row(db):
    declared = ", ".join(f"{name} {type_}" for name, (type_, _, _) in COLUMNS.items())
    values = ", ".join(value for _, value, _ in COLUMNS.values())
    db.query(f"CREATE TABLE t (n Int64, {declared}) ENGINE = MergeTree ORDER BY n")
    db.query(f"INSERT INTO t SELECT toInt64(number) AS n, {values} FROM numbers({ROWS})")

    differing = [
        condition
        for condition in conditions()
        if db.value(f"SELECT count() FROM t WHERE {condition}") != db.value(f"SELECT sum(if({condition}, 1, 0)) FROM t")
    ]
    assert differing == []
