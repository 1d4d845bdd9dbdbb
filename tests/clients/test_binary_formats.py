"""Native and RowBinary, byte for byte. The expected bytes are ClickHouse's."""

import random
import struct

import pytest
from every_type import assert_copied, create_tables

FORMATS = ["Native", "RowBinary", "RowBinaryWithNames", "RowBinaryWithNamesAndTypes"]


def text(value):
    return bytes([len(value)]) + value.encode()


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def block(rows, *columns):
    """Each column is a name, a type and its bytes."""
    return bytes([len(columns), rows]) + b"".join(text(name) + text(kind) + data for name, kind, data in columns)


def answer(db, sql, **params):
    reply = db.request(sql, **params)
    assert reply.status == 200, reply.text
    return reply.body


@pytest.mark.parametrize("format_name", FORMATS)
def test_every_type_is_read_back(db, format_name):
    create_tables(db)
    db.query(f"INSERT INTO copy FORMAT {format_name}", answer(db, f"SELECT * FROM source FORMAT {format_name}"))
    assert_copied(db)


@pytest.mark.parametrize("format_name", FORMATS)
def test_many_blocks_and_aggregate_states_are_read_back(db, format_name):
    columns = "number n, toLowCardinality(toString(n)) s, range(n % 4) a, uniqState(n) u"
    rows = f"SELECT {columns} FROM numbers(70000) GROUP BY n"
    db.query(f"CREATE TABLE t ENGINE = MergeTree ORDER BY n AS {rows} LIMIT 0")
    db.query(f"INSERT INTO t FORMAT {format_name}", answer(db, f"{rows} FORMAT {format_name}"))
    digest = "SELECT count(), sum(cityHash64(n, s, a, finalizeAggregation(u))) FROM "
    assert db.value(digest + "t") == db.value(f"{digest}({rows})")


@pytest.mark.parametrize(
    ("value", "row_binary", "native"),
    [
        ("toUUID('00112233-4455-6677-8899-aabbccddeeff')", "7766554433221100 ffeeddccbbaa9988", None),
        ("toIPv6('2001:db8::1')", "20010db8 00000000 00000000 00000001", None),
        ("toIPv4('1.2.3.4')", "04030201", None),
        ("NULL", "01", "01 30"),
        ("tuple()", "", "30"),
        ("[1, NULL]", "02 0001 01", "0200000000000000 0001 0100"),
        ("map('k', 2)", "01 016b 02", "0100000000000000 016b 02"),
        (
            "[toLowCardinality(toNullable('a'))]",
            "01 00 0161",
            words(1, 1, 0x600, 3).hex() + "00 00 0161" + words(1).hex() + "02",
        ),
    ],
)
def test_the_bytes_of_a_value(db, value, row_binary, native):
    kind = db.value(f"SELECT toTypeName({value})")
    assert answer(db, f"SELECT {value} FORMAT RowBinary") == bytes.fromhex(row_binary)
    assert answer(db, f"SELECT {value} AS v FORMAT Native") == block(
        1, ("v", kind, bytes.fromhex(native or row_binary))
    )


def test_the_protocol_version_chooses_the_layout(db):
    sql = "SELECT toDateTime(1, 'UTC') AS t FORMAT Native"
    info, one = bytes.fromhex("01 00 02 ffffffff 00"), b"\1\0\0\0"
    assert answer(db, sql) == block(1, ("t", "DateTime", one))
    assert answer(db, sql, client_protocol_version=54405) == info + block(1, ("t", "DateTime('UTC')", one))
    assert answer(db, sql, client_protocol_version=54460) == info + block(1, ("t", "DateTime('UTC')", b"\0" + one))
    assert answer(db, "SELECT 1 WHERE 0 FORMAT Native") == b""
    assert answer(db, "SELECT 1 AS a WHERE 0 FORMAT RowBinaryWithNamesAndTypes") == b"\1" + text("a") + text("UInt8")


def test_columns_are_matched_converted_and_defaulted(db):
    db.query("CREATE TABLE t (a UInt8, b Int16 DEFAULT a + 100) ENGINE = MergeTree ORDER BY a")
    swapped = block(2, ("b", "Nullable(Int8)", b"\0\1\5\0"), ("a", "UInt64", words(1, 2)))
    db.query("INSERT INTO t FORMAT Native", swapped + block(1, ("a", "String", text("3"))))
    db.query("INSERT INTO t FORMAT RowBinaryWithDefaults", b"\0\4\1" + b"\0\5\0\6\0")
    db.query("INSERT INTO t FORMAT RowBinaryWithNames", b"\1" + text("a") + b"\6")
    assert db.value("SELECT groupArray(b) FROM (SELECT b FROM t ORDER BY a)") == "[5,102,103,104,6,106]"


HUGE = b"\xff" * 8 + b"\x7f"
REFUSED = [
    ("UInt8", "Native", block(2, ("v", "UInt64", words(1, 256))), "row 2, column v"),
    ("UInt8", "Native", block(1, ("w", "UInt8", b"\1")), "'w' is not a column"),
    ("UInt8", "Native", block(1, ("v", "UInt8", b"\1"), ("v", "UInt8", b"\1")), "Two fields"),
    ("UInt8", "Native", block(1, ("v", "Int256", bytes(32))), "Int256 is not implemented"),
    ("UInt8", "Native", block(2, ("v", "UInt8", b"\1")), "cut off"),
    ("UInt8", "Native", b"\0\5", "rows but no columns"),
    ("UInt8", "Native", HUGE, "columns"),
    ("UInt8", "Native", b"\1" + HUGE, "smaller blocks"),
    ("UInt64", "Native", b"\1\xff\xff\xff\xff\7" + text("v") + text("UInt64"), "cut off"),
    ("Array(UInt8)", "Native", block(2, ("v", "Array(UInt8)", words(2, 1) + b"\1\1")), "ends before"),
    ("Array(UInt8)", "Native", block(1, ("v", "Array(UInt8)", words(2**40))), "smaller blocks"),
    ("String", "Native", block(1, ("v", "LowCardinality(String)", words(1, 0x600, 0, 1) + b"\0")), "dictionary"),
    ("String", "RowBinary", HUGE, "row 1, column v"),
    ("String", "RowBinary", b"\xff" * 11, "64 bits"),
    ("Array(UInt8)", "RowBinary", HUGE, "cut off"),
    ("Array(Tuple())", "RowBinary", HUGE, "Tuple()"),
    ("UInt16", "RowBinary", b"\1\0\2", "row 2, column v"),
    ("Array(Enum8('a' = 1))", "RowBinary", b"\2\1\1\0\1\2", "row 3, column v: The number 2"),
    ("Bool", "RowBinary", b"\2", "The number 2"),
    ("Decimal(2, 1)", "RowBinary", struct.pack("<i", 100), "The number 100"),
    ("Date32", "RowBinary", struct.pack("<i", 2**30), "Date32"),
    ("DateTime64(0)", "RowBinary", words(2**62), "DateTime64"),
    ("AggregateFunction(sum, UInt64)", "RowBinary", text("abc"), "no state"),
    ("UInt8", "RowBinaryWithNames", b"\2" + text("v") + text("w") + b"\1\1", "without its type"),
]


@pytest.mark.parametrize(("kind", "format_name", "data", "words_of_error"), REFUSED, ids=[case[3] for case in REFUSED])
def test_bad_data_is_refused_in_little_memory(db, kind, format_name, data, words_of_error):
    db.query(f"CREATE TABLE t (v {kind}) ENGINE = Memory")
    assert words_of_error in db.error(f"INSERT INTO t FORMAT {format_name}", data, max_memory_usage=20_000_000).text
    assert db.value("SELECT count() FROM t") == "0"


@pytest.mark.parametrize("format_name", ["Native", "RowBinaryWithNamesAndTypes"])
def test_damaged_data_never_meets_a_bug(db, format_name):
    create_tables(db)
    whole = answer(db, f"SELECT * FROM source FORMAT {format_name}")
    chance = random.Random(1)
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.choice([0, 1, 2, 127, 128, 255])
        reply = db.request(f"SELECT * FROM format({format_name}, unhex('{damaged.hex()}'))", max_memory_usage=10**8)
        assert reply.headers["X-ClickHouse-Exception-Code"] not in ("49", "241", "1001"), damaged.hex()
