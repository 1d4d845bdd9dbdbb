"""Every type of MySQL arrives exactly, and the same by the copy and by the binlog."""

import random
import struct

import pytest

pytestmark = pytest.mark.xdist_group("mysql")

WIDE = "-" + "9" * 35 + "." + "1" * 30
MANY_MEMBERS = ", ".join(f"'m{i}'" for i in range(300))
ALL_BITS = ", ".join(f"'b{i}'" for i in range(64))


def same(*values):
    return {f"'{value}'": str(value) for value in values}


# MySQL's type, Varve's, and for each literal the text that Varve gives.
TYPES = [
    ("TINYINT", "Int8", same(-128, -5, 127)),
    ("TINYINT UNSIGNED", "UInt8", same(0, 255)),
    ("SMALLINT", "Int16", same(-32768, 32767)),
    ("SMALLINT UNSIGNED", "UInt16", same(65535)),
    ("MEDIUMINT", "Int32", same(-8388608, -1, 8388607)),
    ("MEDIUMINT UNSIGNED", "UInt32", same(16777215)),
    ("INT", "Int32", same(-(2**31), 2**31 - 1)),
    ("INT(8) ZEROFILL", "UInt32", same(7, 2**32 - 1)),
    ("BIGINT", "Int64", same(-(2**63), 2**63 - 1)),
    ("BIGINT UNSIGNED", "UInt64", same(2**64 - 1)),
    ("FLOAT", "Float32", same(0.1, 16777216, 1.2345678, "-3.4028233e38", "1e-30")),
    ("FLOAT(7,3)", "Float32", same(12.345)),
    ("DOUBLE", "Float64", same(0.30000000000000004, "-1.7976931348623157e308", "5e-324")),
    ("DECIMAL(4,4)", "Decimal(4, 4)", same("-0.0005", 0, 0.9999)),
    ("DECIMAL(18,2)", "Decimal(18, 2)", same("-9999999999999999.99", -1.5)),
    ("DECIMAL(38,10)", "Decimal(38, 10)", same("-" + "9" * 28 + ".0123456789", 1000000000)),
    ("DECIMAL(65,30)", "String", {WIDE: WIDE, "0.5": "0.5" + "0" * 29}),
    ("DECIMAL(40,0) ZEROFILL", "String", same(0, 12)),
    ("BIT(1)", "UInt64", {"1": "1"}),
    ("BIT(13)", "UInt64", {"4097": "4097", "0": "0"}),
    ("BIT(64)", "UInt64", {str(2**64 - 2): str(2**64 - 2)}),
    ("YEAR", "UInt16", {"0": "0", "1901": "1901", "2155": "2155"}),
    ("DATE", "Date32", same("1000-01-01", "1969-12-31", "2024-02-29", "9999-12-31")),
    ("DATE", "Date32", {"'0000-00-00'": r"\N", "'2020-05-00'": r"\N"}),
    ("DATETIME", "DateTime64(0, 'UTC')", same("1000-01-01 00:00:00", "1969-12-31 23:59:59", "2024-03-31 02:30:00")),
    ("DATETIME(1)", "DateTime64(1, 'UTC')", same("1955-11-05 06:15:00.5")),
    ("DATETIME(3)", "DateTime64(3, 'UTC')", {"'0000-00-00 00:00:00'": r"\N", **same("1969-12-31 23:59:59.999")}),
    ("DATETIME(6)", "DateTime64(6, 'UTC')", same("9999-12-31 23:59:59.999999", "1970-01-01 00:00:00.000000")),
    ("TIMESTAMP", "DateTime", {"'2024-01-01 03:00:00'": "2024-01-01 00:00:00", "'0000-00-00 00:00:00'": r"\N"}),
    ("TIMESTAMP(4)", "DateTime64(4)", {"'2038-01-19 06:14:07.1234'": "2038-01-19 03:14:07.1234"}),
    ("TIME", "Int64", {"'-838:59:59'": "-3020399000000", "'00:00:01'": "1000000"}),
    ("TIME(2)", "Int64", {"'-00:00:00.01'": "-10000", "'-00:00:01.10'": "-1100000"}),
    ("TIME(3)", "Int64", {"'-01:00:00.001'": "-3600001000"}),
    ("TIME(6)", "Int64", {"'-00:00:01.000001'": "-1000001", "'100:00:00.5'": "360000500000"}),
    ("CHAR(3)", "String", {"'a  '": "a", **same("", "åäö")}),
    ("CHAR(255)", "String", same("😀" * 255)),
    ("CHAR(5) CHARACTER SET utf16", "String", {"'é😀 '": "é😀"}),
    ("VARCHAR(10)", "String", same("a ", "")),
    ("VARCHAR(1000)", "String", same("x" * 1000)),
    ("TINYTEXT", "String", same("tiny")),
    ("MEDIUMTEXT", "String", same("y" * 70000)),
    ("LONGTEXT CHARACTER SET latin1", "String", {**same("€uro œ"), "X'81'": "\x81"}),
    ("TEXT CHARACTER SET gbk", "String", same("中文")),
    ("TEXT CHARACTER SET sjis", "String", same("日本語~")),
    ("TEXT CHARACTER SET cp1251", "String", same("Привет")),
    ("TEXT CHARACTER SET utf32", "String", same("a😀")),
    ("BINARY(4)", "FixedString(4)", {"X'6100'": "a\0\0\0", "''": "\0\0\0\0"}),
    ("VARBINARY(9)", "String", {"X'00FF00'": "\0\udcff\0"}),
    ("BLOB", "String", {"X'FE20'": "\udcfe "}),
    ("ENUM('a', 'it''s')", r"Enum8('' = 0, 'a' = 1, 'it\'s' = 2)", {"2": "it's", "'wrong'": ""}),
    ("ENUM('é') CHARACTER SET latin1", "Enum8('' = 0, 'é' = 1)", same("é")),
    (f"ENUM({MANY_MEMBERS})", None, same("m299")),
    ("SET('a', 'b', 'c')", "UInt64", {"'c,a'": "5", "''": "0"}),
    (f"SET({ALL_BITS})", "UInt64", {"'b63'": str(2**63)}),
    ("JSON", "String", same('{"a": [1, -2.5, null, true], "bb": "å"}', "[]", '"text"')),
    ("POINT", "String", {"POINT(0, 0)": "\0\0\0\0\1\1\0\0\0" + "\0" * 16}),
]
MARIADB_TYPES = [
    ("UUID", "UUID", same("123e4567-e89b-12d3-a456-426655440000", "00112233-4455-7677-8899-aabbccddee00")),
    ("INET6", "IPv6", same("2001:db8::", "::ffff:1.2.3.4")),
    ("INET4", "IPv4", same("10.1.0.0")),
]


def arrive_both_ways(pair, columns, rows):
    """Returns the rows that were copied, after checking that the binlog gives the same."""
    pair.write(f"CREATE TABLE t (id INT PRIMARY KEY, {', '.join(f'c{i} {c}' for i, c in enumerate(columns))})")

    def insert(first):
        values = ", ".join(f"({first + i}, {', '.join(row)})" for i, row in enumerate(rows))
        pair.write(f"SET sql_mode = '', time_zone = '+03:00'; INSERT INTO t VALUES {values}")

    insert(0)
    pair.follow()
    pair.sync()
    insert(len(rows))
    pair.sync()
    assert pair.status("last_error") == {"t": ""}
    assert pair.status("copied_rows") == {"t": str(len(rows))}
    texts = ", ".join(f"hex(CAST(c{i} AS Nullable(String)))" for i in range(len(columns)))
    found = [
        [text if text == r"\N" else bytes.fromhex(text).decode(errors="surrogateescape") for text in row]
        for row in pair.varve.rows(f"SELECT {texts} FROM t ORDER BY id")
    ]
    for copied, logged in zip(found[: len(rows)], found[len(rows) :], strict=True):
        assert logged == copied
    return found[: len(rows)]


def test_every_type(pair):
    types = TYPES + (MARIADB_TYPES if pair.source.flavor == "mariadb" else [])
    height = max(len(values) for _, _, values in types) + 1
    literals = [[*values, *["NULL"] * (height - len(values))] for _, _, values in types]
    found = arrive_both_ways(pair, [f"{mysql} NULL" for mysql, _, _ in types], list(zip(*literals, strict=True)))
    described = pair.varve.rows("DESCRIBE t FORMAT TSVRaw")[1:]
    for i, (mysql, varve, values) in enumerate(types):
        assert varve is None or described[i][1] == f"Nullable({varve})"
        expected = [values.get(literal, r"\N") for literal in literals[i]]
        if mysql == "BINARY(4)":  # A cast to String drops the padding.
            expected = [text.rstrip("\0") for text in expected]
        assert [row[i] for row in found] == expected, mysql


def test_zero_dates_where_null_is_not_allowed(pair):
    columns = ["DATE NOT NULL", "DATETIME NOT NULL", "TIMESTAMP NOT NULL DEFAULT '2000-01-01'"]
    found = arrive_both_ways(pair, columns, [["'0000-00-00'"] * 3])
    assert found == [["1970-01-01", "1970-01-01 00:00:00", "1970-01-01 00:00:00"]]


def test_json_is_printed_as_the_source_prints_it(pair):
    if pair.source.flavor == "mariadb":
        pytest.skip("MariaDB's JSON is text")
    generator = random.Random(7)
    doubles = [struct.unpack("d", generator.randbytes(8))[0] for _ in range(200)]
    doubles += [digits * 10.0**power for power in range(-25, 25) for digits in (1, -1.5, 1.2345678901234567)]
    documents = [f"JSON_ARRAY({value:.17e})" for value in doubles if value == value] + [
        "JSON_ARRAY(0e0, -0e0, -32768, 65535, -2147483648, 4294967295, -9223372036854775808, 18446744073709551615)",
        "JSON_ARRAY(-12.50, 0.001, 100, CAST(0 AS DECIMAL(5, 2)), X'00FF', CAST(REPEAT('ab', 57) AS BINARY), b'101')",
        "JSON_ARRAY(DATE '1969-01-02', TIME '-100:02:03.5', TIMESTAMP '2020-01-02 03:04:05.06')",
        r"""JSON_OBJECT('k\"\\', CONVERT(X'01080C0A0D091F2F7F' USING utf8mb4), '', JSON_OBJECT())""",
        "JSON_OBJECT('big', REPEAT('x', 70000), 'n', 100000, 'nested', JSON_ARRAY(JSON_ARRAY(1, 70000), FALSE))",
        "CAST('null' AS JSON)",
    ]
    assert len(arrive_both_ways(pair, ["JSON"], [[document] for document in documents])) == len(documents)


@pytest.mark.parametrize(
    "charset", ["latin1", "latin2", "latin5", "latin7", "cp1250", "cp1251", "cp1257", "cp850", "cp852", "koi8r"]
)
@pytest.mark.slow
def test_single_byte_charsets_agree_with_the_source(pair, charset):
    found = arrive_both_ways(pair, [f"TEXT CHARACTER SET {charset}"], [[f"X'{bytes(range(1, 256)).hex()}'"]])
    assert found[0][0] == pair.write("SELECT c0 FROM t")[0][0]


def test_keys_of_every_kind_are_copied_in_chunks(pair):
    keys = {
        "VARCHAR(9) CHARACTER SET latin1 COLLATE latin1_german1_ci": ["'a'", "'B'", "'ä b'", r"'c\''", "'Z'"],
        "VARBINARY(9)": ["X'FF'", "X'00'", "''"],
        "ENUM('z', 'a', 'm')": ["'z'", "'a'", "'m'"],
        "FLOAT": ["0.1", "0.2", "-1e30"],
        "DECIMAL(30, 20)": ["1.00000000000000000001", "1.00000000000000000002", "-1"],
        "BIGINT UNSIGNED": [str(2**64 - 1), str(2**64 - 2), "0"],
        "BIT(9)": ["256", "1", "2"],
        "DATETIME(6)": ["'1960-01-01 00:00:00.000001'", "'1960-01-01 00:00:00.000002'", "'2000-01-01'"],
        "TIME": ["'-01:00:00'", "'100:00:00'", "'20:00:00'"],
    }
    for i, (kind, values) in enumerate(keys.items()):
        rows = ", ".join(f"({value}, {n})" for value in values for n in (1, 2, 3))
        pair.write(f"CREATE TABLE t{i} (k {kind}, n INT, PRIMARY KEY (k, n)); INSERT INTO t{i} VALUES {rows}")
    pair.follow(max_rows_in_copy_chunk=2)
    pair.sync()
    for i, values in enumerate(keys.values()):
        assert (
            pair.varve.value(f"SELECT count() FROM t{i}") == pair.status("copied_rows")[f"t{i}"] == str(3 * len(values))
        )
