"""Every type of MySQL, with values at its edges."""

from harness.mysql import Pair

WIDE = "-" + "9" * 35 + "." + "1" * 30
MANY_MEMBERS = ", ".join(f"'m{i}'" for i in range(300))
ALL_BITS = ", ".join(f"'b{i}'" for i in range(64))


def same(*values: object) -> dict[str, str]:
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


def create_table_of_all_types(pair: Pair, exact_in_mydumper: bool = False) -> None:
    """The table `typed`. mydumper rounds a FLOAT to six digits."""
    types = TYPES + (MARIADB_TYPES if pair.source.flavor == "mariadb" else [])
    types = [entry for entry in types if not (exact_in_mydumper and entry[0] == "FLOAT")]
    columns = ", ".join(f"c{i} {mysql} NULL" for i, (mysql, _, _) in enumerate(types))
    pair.write(f"CREATE TABLE typed (id INT PRIMARY KEY, {columns})")
    height = max(len(values) for _, _, values in types) + 1
    literals = [[*values, *["NULL"] * (height - len(values))] for _, _, values in types]
    rows = ", ".join(f"({i}, {', '.join(row)})" for i, row in enumerate(zip(*literals, strict=True)))
    pair.write(f"SET sql_mode = '', time_zone = '+03:00'; INSERT INTO typed VALUES {rows}")
