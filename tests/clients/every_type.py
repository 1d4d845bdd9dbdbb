"""A table with a column of every type, for each client to read and to write back."""

from collections.abc import Iterable

from harness import Client

# The name, the type, and a value that is awkward for it. The table's other row has every type's default.
COLUMNS = [
    ("id", "UInt8", "255"),
    ("u16", "UInt16", "65535"),
    ("u32", "UInt32", "4294967295"),
    ("u64", "UInt64", "18446744073709551615"),
    ("u128", "UInt128", "'340282366920938463463374607431768211455'"),
    ("i8", "Int8", "-128"),
    ("i16", "Int16", "-32768"),
    ("i32", "Int32", "-2147483648"),
    ("i64", "Int64", "-9223372036854775807"),
    ("i128", "Int128", "'-170141183460469231731687303715884105727'"),
    ("f32", "Float32", "1.5"),
    ("f64", "Float64", "-2.25e100"),
    ("flag", "Bool", "true"),
    ("d32", "Decimal(9, 2)", "'-1234567.89'"),
    ("d64", "Decimal(18, 4)", "'12345678901234.5678'"),
    ("d128", "Decimal(38, 10)", "'-1234567890123456789012345678.0123456789'"),
    ("text", "String", r"'Växjö \'q\' \t tab \\ and \n line'"),
    ("code", "FixedString(3)", "'abc'"),
    ("day", "Date", "'2024-02-29'"),
    ("old_day", "Date32", "'1950-06-01'"),
    ("moment", "DateTime", "'2024-02-29 23:59:58'"),
    ("zoned", "DateTime('Asia/Tokyo')", "'2024-03-01 08:00:00'"),
    ("precise", "DateTime64(3, 'UTC')", "'2024-02-29 12:00:00.123'"),
    ("e8", "Enum8('no' = -1, 'yes' = 1)", "'yes'"),
    ("e16", "Enum16('few' = 1, 'many' = 1000)", "'many'"),
    ("uid", "UUID", "'00112233-4455-6677-8899-aabbccddeeff'"),
    ("ip4", "IPv4", "'192.0.2.1'"),
    ("ip6", "IPv6", "'2001:db8::1'"),
    ("maybe", "Nullable(Int32)", "7"),
    ("maybe_text", "Nullable(String)", "''"),
    ("label", "LowCardinality(String)", "'red'"),
    ("maybe_label", "LowCardinality(Nullable(String))", "'blue'"),
    ("list", "Array(Int32)", "[1, -2, 3]"),
    ("labels", "Array(LowCardinality(String))", "['a', '', 'a']"),
    ("grid", "Array(Array(Nullable(String)))", "[['x', NULL], []]"),
    ("pair", "Tuple(Int32, String)", "(1, 'one')"),
    ("counts", "Map(String, Int64)", "{'k': 5}"),
    ("total", "SimpleAggregateFunction(sum, Int64)", "42"),
]
NAMES = [name for name, _, _ in COLUMNS]


def create_tables(db: Client, names: Iterable[str] = NAMES) -> None:
    """`source` with its two rows, and an empty `copy`."""
    chosen = [column for column in COLUMNS if column[0] in set(names)]
    structure = ", ".join(f"{name} {type_name}" for name, type_name, _ in chosen)
    for table in ("source", "copy"):
        db.query(f"CREATE TABLE {table} ({structure}) ENGINE = MergeTree ORDER BY id")
    db.query("INSERT INTO source (id) VALUES (0)")
    db.query(f"INSERT INTO source VALUES ({', '.join(value for _, _, value in chosen)})")


def assert_copied(db: Client, times: int = 1) -> None:
    """`copy` has each row of `source` that many times."""
    source, copy = (db.rows(f"SELECT * FROM {table} ORDER BY id") for table in ("source", "copy"))
    assert len(source) == 2
    assert copy == [row for row in source for _ in range(times)]
