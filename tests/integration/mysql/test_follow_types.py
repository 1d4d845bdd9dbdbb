"""Every type of MySQL arrives exactly, and the same by the copy and by the binlog."""

import random
import struct

import pytest

from harness.mysql_types import MARIADB_TYPES, TYPES

pytestmark = pytest.mark.xdist_group("mysql")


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


def test_an_empty_member_of_a_set_has_no_bit(pair):
    found = arrive_both_ways(pair, ["SET('', 'a')", "SET('a', '')"], [["1", "2"], ["3", "3"]])
    assert found == [["0", "0"], ["2", "1"]]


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


@pytest.mark.parametrize(
    ("charset", "unassigned"),
    [("big5", "A3C0"), ("sjis", "8740"), ("ujis", "A9A1"), ("ujis", "8FA1A1"), ("gb2312", "AAA1"), ("gbk", "A140")],
)
def test_wide_charsets_agree_with_the_source(pair, charset, unassigned):
    """Every character that the source knows, after one that it does not."""
    characters = "".join(map(chr, [*range(0x80, 0xD800), *range(0xE000, 0xFFFD)]))
    text = f"CONCAT(_{charset} X'{unassigned}', REPLACE(CONVERT('{characters}' USING {charset}), '?', ''))"
    found = arrive_both_ways(pair, [f"MEDIUMTEXT CHARACTER SET {charset}"], [[text]])[0][0]
    expected = pair.write("SELECT c0 FROM t")[0][0]
    assert len(found) == len(expected) > 6000
    assert [two for two in zip(found, expected, strict=True) if two[0] != two[1]] == []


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
