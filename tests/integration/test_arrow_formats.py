"""Parquet, ORC and Arrow: files that pyarrow writes, our own output, and damaged files."""

import datetime
import io
import random
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import orc, parquet

FORMATS = ["Parquet", "ORC", "Arrow", "ArrowStream"]


def encode(format_name, table, **options):
    table = pa.table(table)
    sink = io.BytesIO()
    if format_name == "Parquet":
        parquet.write_table(table, sink, **options)
    elif format_name == "ORC":
        orc.write_table(table, sink, **options)
    else:
        with (pa.ipc.new_file if format_name == "Arrow" else pa.ipc.new_stream)(sink, table.schema) as writer:
            writer.write_table(table)
    return sink.getvalue()


def decode(format_name, data):
    if format_name in ("Parquet", "ORC"):
        return (parquet.ParquetFile if format_name == "Parquet" else orc.ORCFile)(io.BytesIO(data)).read()
    return (pa.ipc.open_file if format_name == "Arrow" else pa.ipc.open_stream)(data).read_all()


def load(db, columns, format_name, data, **settings):
    db.query(f"CREATE OR REPLACE TABLE t ({columns}) ENGINE = Memory")
    db.query(f"INSERT INTO t FORMAT {format_name}", data, **settings)
    return db.query("SELECT * FROM t")


def refusal(db, columns, format_name, data, **settings):
    db.query(f"CREATE OR REPLACE TABLE t ({columns}) ENGINE = Memory")
    return db.error(f"INSERT INTO t FORMAT {format_name}", data, **settings).text


EVERY_TYPE = {
    "Bool": "true",
    "UInt8": "255",
    "UInt32": "4294967295",
    "UInt64": "18446744073709551615",
    "Int16": "-32768",
    "Int128": "-170141183460469231731687303715884105728",
    "Float32": "1.5",
    "Nullable(Float64)": "NULL",
    "Decimal(5, 2)": "-999.99",
    "Decimal(38, 10)": "1234567890123456789012345678.0123456789",
    "String": "'more than twelve bytes \\xFF\\0'",
    "LowCardinality(Nullable(String))": "'a'",
    "Nullable(FixedString(3))": "'ab'",
    "Date": "'2149-06-06'",
    "Date32": "'1900-01-01'",
    "DateTime('Asia/Tokyo')": "'2106-01-01 01:02:03'",
    "DateTime64(2, 'Europe/Paris')": "'1969-12-31 23:59:58.25'",
    "DateTime64(9)": "'2020-08-19 01:02:03.123456789'",
    "Enum8('a' = -1, '7' = 2)": "'7'",
    "UUID": "'00112233-4455-6677-8899-aabbccddeeff'",
    "IPv4": "'192.0.2.1'",
    "IPv6": "'2001:db8::1'",
    "Array(Array(Nullable(Int8)))": "[[1, NULL], []]",
    "Map(String, Array(UUID))": "{'k': ['00112233-4455-6677-8899-aabbccddeeff']}",
    "Tuple(a UInt16, b Tuple(String, Date))": "(1, ('x', '2020-01-01'))",
}


@pytest.mark.parametrize("format_name", FORMATS)
def test_every_type_comes_back(db, format_name):
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(EVERY_TYPE))
    rows = f"({', '.join(EVERY_TYPE.values())}), ({', '.join(['DEFAULT'] * len(EVERY_TYPE))})"
    expected = load(db, columns, "Values", rows)
    full, empty = (db.request(f"SELECT * FROM t LIMIT {limit} FORMAT {format_name}").body for limit in (2, 0))
    assert decode(format_name, full).select(["c3", "c8"]).to_pylist()[0] == {"c3": 2**64 - 1, "c8": Decimal("-999.99")}
    assert load(db, columns, format_name, full) == expected
    assert decode(format_name, empty).num_columns == len(EVERY_TYPE)
    assert load(db, columns, format_name, empty) == ""


NOON = datetime.datetime(2020, 8, 19, 12, tzinfo=datetime.UTC)
FOREIGN = [
    (pa.array([1.5, None]).cast(pa.float16()), "Nullable(Float32)", "1.5 \\N"),
    (pa.array(["a" * 13, "b"], pa.string_view()), "Nullable(String)", "aaaaaaaaaaaaa b"),
    (pa.array(["x", "a", None], pa.large_string())[1:], "Nullable(String)", "a \\N"),
    (pa.array(["a", None, "a"]).dictionary_encode(), "LowCardinality(Nullable(String))", "a \\N a"),
    (pa.array([None], pa.string()).dictionary_encode(), "LowCardinality(Nullable(String))", "\\N"),
    (pa.array([Decimal("-1.5")], pa.decimal256(50, 2)), "Nullable(Decimal(38, 2))", "-1.5"),
    (pa.array([Decimal("-1.5")], pa.decimal32(4, 1)), "Nullable(Decimal(4, 1))", "-1.5"),
    (
        pa.array([NOON], pa.timestamp("ms", "Asia/Tokyo")),
        "Nullable(DateTime64(3, 'Asia/Tokyo'))",
        "2020-08-19 21:00:00.000",
    ),
    (pa.array([NOON], pa.timestamp("s")), "Nullable(DateTime64(0, 'UTC'))", "2020-08-19 12:00:00"),
    (pa.array([uuid.UUID(int=255).bytes], pa.uuid()), "Nullable(UUID)", str(uuid.UUID(int=255))),
    (pa.array([[1, 2], None, [3, None]], pa.list_(pa.int8(), 2)), "Array(Nullable(Int8))", "[1,2] [] [3,NULL]"),
    (pa.array([{"a": 1}, None]), "Tuple(\n    a Nullable(Int64))", "(1) (NULL)"),
    (pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int8())), "Map(String, Nullable(Int8))", "{'k':1} {}"),
    (pa.nulls(1), "Nullable(Nothing)", "\\N"),
]


@pytest.mark.parametrize(("array", "type_name", "values"), FOREIGN, ids=[str(case[0].type) for case in FOREIGN])
def test_arrow_types(node, array, type_name, values):
    source = f"format(ArrowStream, unhex('{encode('ArrowStream', {'v': array}).hex()}'))"
    assert node.value(f"SELECT any(toTypeName(v)) FROM {source} FORMAT TSVRaw") == type_name
    assert node.value(f"SELECT * FROM {source}").replace("\n", " ") == values


@pytest.mark.parametrize("format_name", FORMATS)
def test_fields_match_by_name_or_position(db, format_name):
    data = encode(format_name, {"extra": [[1], []], "At": [{"Y": "2020-08-19", "x": 1}, None], "USER_ID": [7, None]})
    columns = "userId UInt8 DEFAULT 9, at Tuple(x Int8, y Date), note String DEFAULT 'none'"
    assert load(db, columns, format_name, data) == "7\t(1,'2020-08-19')\tnone\n9\t(0,'1970-01-01')\tnone\n"
    assert "column price gets no value" in refusal(db, "user_id UInt8, price Float32", format_name, data)
    assert "are not those of" in refusal(db, "at Tuple(x Int8, z Date)", format_name, data)
    assert "row 2, column user_id" in refusal(db, "user_id UInt8", format_name, data, input_format_null_as_default=0)
    assert load(db, "b String, a Int8", format_name, encode(format_name, {"_col0": ["x"], "_col1": [1]})) == "x\t1\n"


@pytest.mark.parametrize(
    ("values", "type_name", "shown"),
    [
        ([1, 4294967297], "UInt32", "4294967297"),
        ([[1, 2], [3, -1]], "Array(UInt8)", "-1"),
        ([1, 2], "Bool", "2"),
        ([1.0, 1e40], "Float32", "1e40"),
        ([Decimal(1), Decimal(1000)], "Decimal(4, 2)", "1000"),
        ([NOON.date(), datetime.date(9999, 12, 31)], "Date32", "9999-12-31"),
        ([NOON, NOON.replace(year=1960)], "DateTime", "1960-08-19"),
        (["2020-02-28", "2020-02-31"], "Date", "2020-02-31"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(db, values, type_name, shown):
    message = refusal(db, f"v {type_name}", "Parquet", encode("Parquet", {"v": values}, row_group_size=1))
    assert "row 2, column v" in message and shown in message


def test_int96_keeps_nanoseconds_and_never_wraps(db):
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    precise = encode("Parquet", {"v": pa.array([1_000_000_001], pa.timestamp("ns"))}, **options)
    late = encode("Parquet", {"v": [datetime.datetime(9999, 12, 31)]}, **options)
    assert load(db, "v DateTime64(9, 'UTC')", "Parquet", precise) == "1970-01-01 00:00:01.000000001\n"
    assert load(db, "v DateTime64(0, 'UTC')", "Parquet", late) == "9999-12-31 00:00:00\n"
    assert "9999-12-31" in refusal(db, "v DateTime64(9, 'UTC')", "Parquet", late)


@pytest.mark.parametrize(
    ("format_name", "options"), [("Parquet", {"row_group_size": 9999}), ("ORC", {"stripe_size": 65536})]
)
def test_row_groups_keep_their_order(db, node, format_name, options):
    rows = 200_000
    noise = pa.FixedSizeBinaryArray.from_buffers(
        pa.binary(16), rows, [None, pa.py_buffer(random.Random(1).randbytes(16 * rows))]
    )
    data = encode(format_name, {"n": pa.array(range(rows)), "noise": noise}, **options)
    expected = "".join(f"{n}\n" for n in range(rows))
    assert load(db, "n UInt32", format_name, data) == expected
    assert "row 65537," in refusal(db, "n UInt16", format_name, data)
    path = node.data_dir / "user_files" / uuid.uuid4().hex
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    assert db.query(f"SELECT n FROM file('{path}')") == expected
    assert db.value(f"SELECT count() FROM file('{path}')") == str(rows)


def test_memory_is_bounded_and_counted(db):
    block = pa.array(["x" * 1000] * 1000)
    data = encode("Parquet", {"s": pa.chunked_array([block] * 200)})
    db.query("CREATE TABLE t (s String) ENGINE = Null")
    db.query("INSERT INTO t FORMAT Parquet", data, max_memory_usage="100M")
    assert db.error("INSERT INTO t FORMAT Parquet", data, max_memory_usage="2M").name == "MEMORY_LIMIT_EXCEEDED"


def test_a_failed_result_has_no_footer(node):
    reply = node.request("SELECT rand64(), throwIf(number = 3000000) FROM numbers(4000000) FORMAT Parquet")
    assert not reply.complete and reply.body.count(b"parquet-cpp-arrow") == 0


@pytest.mark.parametrize("format_name", FORMATS)
def test_damaged_files_give_errors(db, format_name):
    table = {"s": ["long enough to be apart", None] * 9, "a": [[1, 2], []] * 9, "t": [{"x": 1.5}, None] * 9}
    data = encode(format_name, table)
    columns = "s String, a Array(Int64), t Tuple(x Float64)"
    for broken in (data[: len(data) * 2 // 3], b"id,name\n1,a\n"):
        assert "Check that the file is whole" in refusal(db, columns, format_name, broken)
    chance = random.Random(1)
    with db.one_connection() as client:
        for _ in range(150):
            damaged = bytearray(data)
            damaged[chance.randrange(len(data))] = chance.choice([0, 0x7F, 0xFF, chance.randrange(256)])
            reply = client.request(bytes(damaged), query=f"INSERT INTO t FORMAT {format_name}", max_memory_usage="1G")
            assert reply.status == 200 or ("Code: " in reply.text and "LOGICAL_ERROR" not in reply.text), reply.text


@pytest.mark.parametrize("method", ["none", "snappy", "lz4", "zlib", "zstd"])
def test_orc_compression(db, method):
    names = [f"column_number_{i}" for i in range(50)]
    values = ", ".join(f"7 AS {name}" for name in names)
    data = db.request(f"SELECT {values} FORMAT ORC", output_format_orc_compression_method=method).body
    assert load(db, f"{names[-1]} UInt8", "ORC", data) == "7\n"


def test_orc_types_that_would_overflow_the_stack_are_refused(db):
    def varint(number):
        return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)

    def field(number, data):
        return varint(number * 8 + 2) + varint(len(data)) + data

    struct, array, integer = b"\x08\x0c", b"\x08\x0a", b"\x08\x03"
    arrays = [array + field(2, varint(child)) for child in range(2, 100_000)]
    footer = b"".join(field(4, entry) for entry in [struct + field(2, b"\x01") + field(3, b"a"), *arrays, integer])
    postscript = b"\x08" + varint(len(footer)) + field(8000, b"ORC")
    assert "levels" in refusal(db, "a String", "ORC", b"ORC" + footer + postscript + bytes([len(postscript)]))


def test_long_rows_come_in_small_batches(db):
    data = encode("Parquet", {"s": ["x" * 50_000] * 2000}, use_dictionary=False, write_batch_size=8)
    db.query("CREATE TABLE t (s String) ENGINE = Null")
    db.query("INSERT INTO t FORMAT Parquet", data, max_memory_usage="80M")
