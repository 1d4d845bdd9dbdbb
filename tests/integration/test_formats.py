"""Files as people save them load as the clean file does, or are refused with the cause."""

import gzip

import pytest

ROWS = "1\tÅsa\t2020-08-19\t12.5\n2\tLi, Bo\t2020-12-31\t-3\n"
BODY = '1,Åsa,2020-08-19,12.5\n2,"Li, Bo",2020-12-31,-3\n'
HEADER = "id,full_name,day,price\n"
OBJECTS = [
    '{"id": 1, "full_name": "\\u00c5sa", "day": "2020-08-19", "price": 12.5}',
    '{"Price": "-3", "day": "31 Dec 2020", "fullName": "Li, Bo", "id": 2, "extra": {"a": ["}"]}}',
]


@pytest.fixture
def orders(db):
    db.query(
        "CREATE TABLE orders (id UInt32, full_name String, day Date, price Float32) ENGINE = MergeTree ORDER BY id"
    )
    return db


SAME_ROWS = {
    "no last line end": ("CSV", BODY.rstrip()),
    "byte order mark and CRLF": ("CSV", "\ufeff" + (HEADER + BODY).replace("\n", "\r\n")),
    "CR alone": ("CSVWithNames", (HEADER + BODY).replace("\n", "\r")),
    "CRLF in TSV": ("TSV", ROWS.replace("\n", "\r\n")),
    "header in TSV": ("TSV", "ID\tFull Name\tDay\tPrice\n" + ROWS),
    "names and types": ("CSV", HEADER + "UInt32,String,Date,Float32\n" + BODY),
    "another order": ("CSV", 'PRICE,Day,note,id,Full Name\n12.5,2020-08-19,x,1,Åsa\n-3,2020-12-31,,2,"Li, Bo"\n'),
    "semicolons": ("CSV", "1;Åsa;2020-08-19;12.5\n2;Li, Bo;2020-12-31;-3\n"),
    "tabs": ("CSVWithNames", HEADER.replace(",", "\t") + ROWS),
    "title": ("CSVWithNames", "Orders,,,\nExported on Monday\n\n" + HEADER + BODY),
    "blank rows": ("CSV", "\n" + BODY.replace("\n", "\n,,,\n \n") + "\n\n"),
    "blank rows in TSV": ("TSV", ROWS + "\t\t\t\n  \n\n"),
    "trailing delimiters": ("CSV", BODY.replace("\n", ",\n")),
    "spellings": ("CSV", ' 1.0 , Åsa ,2020/8/19,1.25e1\n"2", "Li, Bo" ,12/31/2020 00:00,-3.00\n'),
    "UTF-16": ("TSV", ROWS.encode("utf-16")),
    "byte order mark in JSON": ("JSON", '\ufeff{"data": [' + ",".join(OBJECTS) + "]}"),
    "ISO 8601 with an offset": ("CSV", BODY.replace("2020-08-19", "2020-08-19T00:00:00+02:00")),
    "objects": ("JSONEachRow", "\n".join(OBJECTS)),
    "array of objects": ("JSONEachRow", "[\n" + ",\n".join(OBJECTS).replace(', "day"', ',\n "day"') + "\n]\n"),
}


@pytest.mark.parametrize(("format_name", "data"), SAME_ROWS.values(), ids=SAME_ROWS)
def test_everyday_file_loads_as_the_clean_one(orders, format_name, data):
    orders.query(f"INSERT INTO orders FORMAT {format_name}", data)
    assert orders.query("SELECT * FROM orders ORDER BY id") == ROWS


REFUSED = {
    "too large": ("CSV", BODY + "4294967297,a,2020-01-01,1", ["row 3", "column id", "'4294967297'", "0 to 4294967295"]),
    "negative": ("Values", "(-1, 'a', '2020-01-01', 1)", ["row 1", "column id", "'-1'", "UInt32"]),
    "negative expression": ("Values", "(1 - 2, 'a', today(), 1)", ["row 1", "column id", "-1"]),
    "no such day": ("TSV", ROWS + "3\ta\t2020-02-30\t1\n", ["row 3", "column day", "'2020-02-30'", "no such day"]),
    "late date": ("JSONEachRow", '{"day": "2150-01-01"}', ["column day", "'2150-01-01'", "2149-06-06"]),
    "huge float": ("CSV", HEADER + "1,a,2020-01-01,1e40", ["row 1 (line 2)", "column price", "'1e40'", "Float32"]),
    "day or month": ("CSV", "1,a,01/02/2024,1", ["'01/02/2024'", "ambiguous", "input_format_date_order"]),
    "serial day": ("CSV", "1,a,44060.0,1", ["'44060.0'", "ambiguous", "spreadsheet"]),
    "decimal comma": ("CSV", "1;a;2020-01-01;12,5", ["'12,5'", "decimal point", "input_format_decimal_comma"]),
    "cut in a row": ("TSV", ROWS + "3\ta", ["row 3", "ends inside this row"]),
    "cut in quotes": ("CSV", BODY + '3,"a', ["row 3", "never closes"]),
    "cut in an object": ("JSONEachRow", OBJECTS[0] + OBJECTS[1][:20], ["row 2", "never closes"]),
    "cut in values": ("Values", "(1, 'a', '2020-01-01', 1), (2, 'b", ["row 2", "not complete"]),
    "extra field": ("CSV", BODY + "3,Li, Bo,2020-01-01,1\n", ["row 3", "Expected 4 fields, but found 5"]),
    "misspelt header": ("CSV", HEADER.replace("price", "prise") + BODY, ["'prise'", "column price"]),
    "misspelt key": ("JSONEachRow", OBJECTS[0].replace("price", "prise"), ["row 1", "'prise'", "column price"]),
    "missing header": ("CSVWithNames", BODY, ["names no column"]),
    "wrong type": ("CSVWithNamesAndTypes", HEADER + "UInt32,String,Date,Int8\n" + BODY, ["Float32, not 'Int8'"]),
    "bad JSON": ("JSONEachRow", '{"id" 1}', ["row 1", "not valid JSON"]),
    "Latin-1": ("CSV", BODY.encode("latin-1"), ["row 1", "UTF-8", "input_format_encoding"]),
    "cut in UTF-16": ("TSV", ROWS.encode("utf-16")[:-1], ["no character of UTF-16"]),
    "cut in an array": ("JSONEachRow", "[" + OBJECTS[0] + ",", ["array of objects never closes"]),
    "two documents": ("JSON", '{"data": []} {"data": []}', ["the end of the document"]),
    "uneven columns": ("JSONColumns", '{"id": [1, 2], "price": [1]}', ["as many values"]),
    "two rows of header": ("CSV", "Order,,Sale,\n\n" + HEADER + BODY, ["input_format_csv_skip_first_lines = 2"]),
    "semicolons as TSV": ("TSV", (HEADER + BODY).replace(",", ";"), ["read the file as CSV"]),
    "quotes in TSV": ("TSV", '"id"\t"full_name"\t"day"\t"price"\n' + ROWS, ["read the file as CSV"]),
    "31 February": ("CSV", "1,a,31.02.2020,1", ["row 1", "column day", "'31.02.2020'"]),
    "R's NULL": ("CSV", "1,a,NA,1", ["column day", "set format_csv_null_representation = 'NA'"]),
    "MySQL's NULL": ("TSV", "1\ta\t2020-01-01\tNULL", ["set format_tsv_null_representation = 'NULL'"]),
    "Sqoop's NULL": ("HiveText", "null", ["set input_format_hive_text_null_representation = 'null'"]),
    "gzip": ("CSV", gzip.compress(BODY.encode()), ["compressed"]),
}


@pytest.mark.parametrize(("format_name", "data", "phrases"), REFUSED.values(), ids=REFUSED)
def test_bad_file_is_refused_with_its_place_and_cause(orders, format_name, data, phrases):
    message = orders.error(f"INSERT INTO orders FORMAT {format_name}", data).text
    assert [phrase for phrase in phrases if phrase not in message] == [], message
    assert orders.value("SELECT count() FROM orders") == "0"


@pytest.mark.parametrize(
    ("settings", "data", "row"),
    [
        ({"input_format_date_order": "dmy"}, "1,a,01/02/2024,1", "1\ta\t2024-02-01\t1"),
        ({"date_time_input_format": "best_effort_us"}, "1,a,01/02/2024,1", "1\ta\t2024-01-02\t1"),
        ({"format_csv_delimiter": ":"}, "1:a,b:2024-01-02:1", "1\ta,b\t2024-01-02\t1"),
        ({"input_format_csv_skip_first_lines": 2}, "a,b\nc,d\n1,a,2024-01-02,1", "1\ta\t2024-01-02\t1"),
        ({"input_format_csv_allow_invalid_utf8": 1}, b"1,\xc5,2024-01-02,1", "1\t\udcc5\t2024-01-02\t1"),
        ({"input_format_encoding": "windows-1252"}, b"1,\x80\xc5,2024-01-02,1", "1\t€Å\t2024-01-02\t1"),
        ({"input_format_encoding": "GBK"}, "1,北京,2024-01-02,1".encode("gbk"), "1\t北京\t2024-01-02\t1"),
        ({"input_format_decimal_comma": 1}, "1 000;1,5;2024-01-02;-1.234,5", "1000\t1,5\t2024-01-02\t-1234.5"),
        ({"input_format_csv_allow_variable_number_of_columns": 1}, "1,a", "1\ta\t1970-01-01\t0"),
        ({"input_format_csv_allow_variable_number_of_columns": 1}, "1,a,2024-01-02,1,x", "1\ta\t2024-01-02\t1"),
        ({"format_csv_null_representation": "NA"}, "1,NA,2024-01-02,NA", "1\t\t2024-01-02\t0"),
    ],
)
def test_setting_says_how_to_read(orders, settings, data, row):
    orders.query("INSERT INTO orders FORMAT CSV", data, **settings)
    assert orders.value("SELECT * FROM orders") == row


def test_settings_make_reading_stricter(orders):
    insert = "INSERT INTO orders FORMAT JSONEachRow"
    assert "'extra'" in orders.error(insert, OBJECTS[1], input_format_skip_unknown_fields=0).text
    assert "cannot hold NULL" in orders.error(insert, '{"id": null}', input_format_null_as_default=0).text
    assert (
        "'1.5'"
        in orders.error("INSERT INTO orders FORMAT CSV", "1;a;2024-01-02;1.5", input_format_decimal_comma=1).text
    )


def test_rows_of_empty_strings_are_data(db):
    db.query("CREATE TABLE notes (a String, b String) ENGINE = MergeTree ORDER BY a")
    db.query("INSERT INTO notes FORMAT TSV", "\t\nx\t\n")
    db.query("INSERT INTO notes FORMAT CSV", '"",""\n')
    assert db.query("SELECT * FROM notes ORDER BY a") == "\t\n\t\nx\t\n"


def test_nested_json_values_and_defaults(db):
    db.query(
        "CREATE TABLE events (n UInt8 DEFAULT 9, raw String, tags Map(String, Array(Nullable(Int8))),"
        " at Tuple(time DateTime('UTC'), ok Bool)) ENGINE = MergeTree ORDER BY n"
    )
    db.query(
        "INSERT INTO events FORMAT JSONEachRow",
        '{"raw": {"a": [1]}, "tags": {"k": [1, null] } , "at": {"ok": true, "time": 60}}\n'
        '{"n": 1, "raw": [2] , "at": ["2020-08-07T12:00:00+02:00", false]}',
    )
    assert db.rows("SELECT * FROM events ORDER BY n") == [
        ["1", "[2]", "{}", "('2020-08-07 10:00:00',false)"],
        ["9", '{"a": [1]}', "{'k':[1,NULL]}", "('1970-01-01 00:01:00',true)"],
    ]


@pytest.mark.parametrize(
    ("columns", "data", "rows"),
    [
        ("a String", "x\n\ny\n", "x\n\ny\n"),
        ("a Nullable(Int8)", "1\n\n2\n", "1\n\\N\n2\n"),
        ("a Nullable(Int8), b Nullable(Date)", "1,\n,\n\n", "1\t\\N\n\\N\t\\N\n"),
    ],
)
def test_a_blank_row_is_data_where_every_column_can_be_blank(db, columns, data, rows):
    db.query(f"CREATE TABLE t ({columns}) ENGINE = Memory")
    db.query("INSERT INTO t FORMAT CSV", data)
    assert db.query("SELECT * FROM t") == rows


@pytest.mark.parametrize(
    "format_name",
    [
        "JSON",
        "JSONStrings",
        "JSONCompact",
        "JSONCompactStrings",
        "JSONColumns",
        "JSONCompactColumns",
        "JSONColumnsWithMetadata",
        "JSONObjectEachRow",
        "JSONStringsEachRow",
        "JSONCompactStringsEachRowWithNamesAndTypes",
        "PrettyJSONEachRow",
        "TSKV",
    ],
)
def test_output_is_read_back_unless_it_is_cut_off(db, format_name):
    rows = (
        "SELECT number AS n, if(n % 3 = 0, NULL, '}]\",:\\\\=\\t\\n' || repeat('x', n % 200)) AS `a=\"b`,"
        " [toString(n), '\\''] AS list FROM numbers(12000)"
    )
    db.query(f"CREATE TABLE t ENGINE = Memory EMPTY AS {rows}")
    db.query(f"INSERT INTO t FORMAT {format_name}", db.query(f"{rows} LIMIT 0 FORMAT {format_name}") or "\n")
    data = db.query(f"{rows} FORMAT {format_name}")
    db.error(f"INSERT INTO t FORMAT {format_name}", data.rstrip()[:-1])
    db.query(f"INSERT INTO t FORMAT {format_name}", data)
    assert db.query("SELECT * FROM t") == db.query(rows)


@pytest.mark.parametrize(
    ("format_name", "row", "bad_rows"),
    [
        ("CSV", '{},"[1]"\n', ['1,"[1,x]"\n', "1\n", "-1,[]\n"]),
        ("JSONEachRow", '{{"n": {}, "a": [1]}}\n', ['{"a": [1, "x"]}\n', "no object\n", '{"n" 1}\n']),
        ("Values", "({}, [1])\n", ["(1, [1, 'x'])\n", "(1)\n", "(-1, [])\n"]),
        ("HiveText", "{}\x011\n", ["1\x011\x02x\n", "x\n", "-1\n"]),
    ],
)
def test_bad_rows_are_skipped_up_to_a_number(db, format_name, row, bad_rows):
    db.query("CREATE TABLE t (n UInt32, a Array(UInt8)) ENGINE = Memory")
    rows = [row.format(n) for n in range(150_000)]
    data = "".join([bad_rows[0], *rows[:-1], bad_rows[1], rows[-1], bad_rows[2]])
    insert = f"INSERT INTO t FORMAT {format_name}"
    assert "In row 150003" in db.error(insert, data, input_format_allow_errors_num=2).text
    db.query(insert, data, input_format_allow_errors_num=3)
    assert db.value("SELECT count(), uniqExact(n), sum(length(a)) FROM t") == "150000\t150000\t150000"


@pytest.mark.parametrize("bad_at", [0, 50, 98])
def test_bad_rows_are_skipped_up_to_a_share_wherever_they_are(db, bad_at):
    db.query("CREATE TABLE t (n UInt32) ENGINE = MergeTree ORDER BY n")
    data = "1\n" * bad_at + "-1\n" * 2 + "1\n" * (98 - bad_at)
    insert = "INSERT INTO t FORMAT TSV"
    refusal = db.error(insert, data, input_format_allow_errors_ratio=0.019).text
    assert "2 of 100 rows are bad" in refusal and f"In row {bad_at + 1}" in refusal
    assert db.value("SELECT count() FROM t") == "0"
    db.query(insert, data, input_format_allow_errors_ratio=0.02, input_format_allow_errors_num=1)
    db.query(insert, data, input_format_allow_errors_ratio=0.001, input_format_allow_errors_num=2)
    assert db.value("SELECT count() FROM t") == "196"
    assert "a number from 0 to 1" in db.error(insert, data, input_format_allow_errors_ratio=5).text


def test_hive_text(db):
    db.query(
        "CREATE TABLE t (n Nullable(Int8), s Nullable(String), a Array(Array(Nullable(Int8))),"
        " m Map(String, Array(String)), p Tuple(x Int8, y Nullable(Date))) ENGINE = Memory"
    )
    insert = "INSERT INTO t FORMAT HiveText"
    db.query(
        insert,
        '1\x01"a\\b\x011\x03\\N\x022\x01k\x03v\x04w\x02e\x03\x017\x022020-08-19\x01extra\n\x01\x01\\N\x01\x017\n3\n',
    )
    custom = {"fields_delimiter": "|", "collection_items_delimiter": ",", "map_keys_delimiter": ":", "escaped": 1}
    settings = {f"input_format_hive_text_{name}": value for name, value in custom.items()}
    db.query(
        insert,
        "header\n-|a\\|b\\n|1:2|k\\::v\r\n",
        input_format_csv_skip_first_lines=1,
        input_format_hive_text_null_representation="-",
        **settings,
    )
    assert db.rows("SELECT * FROM t") == [
        ["1", '"a\\\\b', "[[1,NULL],[2]]", "{'k':['v','w'],'e':[]}", "(7,'2020-08-19')"],
        ["\\N", "", "[]", "{}", "(7,NULL)"],
        ["3", "\\N", "[]", "{}", "(0,NULL)"],
        ["\\N", "a|b\\n", "[[1,2]]", "{'k:':['v']}", "(0,NULL)"],
    ]
    assert "row 1, column a" in db.error(insert, "1\x01a\x01300").text
    assert "Expected 5 fields" in db.error(insert, "1", input_format_hive_text_allow_variable_number_of_columns=0).text
    assert "only for input" in db.error("SELECT 1 FORMAT HiveText").text
