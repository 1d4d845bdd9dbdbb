"""clickhouse-connect, with pandas and SQLAlchemy."""

import datetime
import ipaddress
import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import clickhouse_connect
import pandas
import pyarrow
import pytest
import sqlalchemy
from clickhouse_connect.cc_sqlalchemy import engines, types
from clickhouse_connect.driver.exceptions import DatabaseError, StreamFailureError
from clickhouse_connect.driver.external import ExternalData
from every_type import COLUMNS, NAMES, assert_copied, create_tables

from harness import ROOT, eventually

pytestmark = pytest.mark.xdist_group("python-client")

FAILS_LATE = "SELECT number, throwIf(number = 900000, 'late') FROM numbers(1000000)"


@pytest.fixture
def connect(node, db):
    def connect(**options):
        return clickhouse_connect.get_client(
            host="127.0.0.1", port=node.port, database=db.params["database"], **options
        )

    return connect


@pytest.fixture
def client(connect):
    return connect()


@pytest.mark.parametrize("compress", [True, False, "lz4", "zstd", "gzip"])
def test_every_type_is_read_and_written_back(db, connect, compress):
    create_tables(db)
    client = connect(compress=compress)
    result = client.query("SELECT * FROM source")
    assert [column.name for column in result.column_types] == [type_name for _, type_name, _ in COLUMNS]
    assert client.insert("copy", result.result_rows, column_names=NAMES).written_rows == 2
    assert_copied(db)


def test_values_mean_the_same_in_python(db, client):
    create_tables(db)
    empty, row = client.query("SELECT * FROM source ORDER BY id").named_results()
    expected = {
        "u128": 2**128 - 1,
        "i128": 1 - 2**127,
        "d32": Decimal("-1234567.89"),
        "text": "Växjö 'q' \t tab \\ and \n line",
        "old_day": datetime.date(1950, 6, 1),
        "zoned": datetime.datetime(2024, 2, 29, 23, tzinfo=datetime.UTC),
        "e16": "many",
        "uid": uuid.UUID("00112233-4455-6677-8899-aabbccddeeff"),
        "ip4": ipaddress.ip_address("192.0.2.1"),
        "ip6": ipaddress.ip_address("2001:db8::1"),
        "labels": ["a", "", "a"],
        "grid": [["x", None], []],
        "counts": {"k": 5},
    }
    assert {name: row[name] for name in expected} == expected
    assert (empty["maybe"], empty["maybe_label"], empty["label"], empty["labels"]) == (None, None, "", [])


def test_a_data_frame_of_many_blocks(client):
    client.command(
        "CREATE TABLE t (n Int64, x Nullable(Float64), s LowCardinality(String)) ENGINE = MergeTree ORDER BY n"
    )
    rows = range(150_000)
    frame = pandas.DataFrame({"n": rows, "x": [n / 2 if n % 3 else None for n in rows], "s": map(str, rows)})
    client.insert_df("t", frame)
    pandas.testing.assert_frame_equal(client.query_df("SELECT * FROM t ORDER BY n"), frame, check_dtype=False)
    assert client.query_np("SELECT sum(n) FROM t")[0][0] == sum(rows)


def test_arrow(client):
    client.command("CREATE TABLE t (n Int64, s Nullable(String)) ENGINE = MergeTree ORDER BY n")
    columns = {"n": [1, 2], "s": ["one", None]}
    client.insert_arrow("t", pyarrow.table(columns))
    assert client.query_arrow("SELECT * FROM t").to_pydict() == columns
    assert client.query_arrow("SELECT s FROM t", use_strings=True).to_pydict() == {"s": columns["s"]}
    with client.query_arrow_stream("SELECT n FROM t") as batches:
        assert [batch.to_pydict() for batch in batches] == [{"n": [1, 2]}]


def test_results_without_rows(client):
    assert client.query("SELECT 1 AS one WHERE 0").result_rows == []
    assert client.query("SELECT 1 AS one LIMIT 0").column_names == ("one",)


def test_parameters(client):
    values = {"s": "it's\t\\", "day": datetime.date(2024, 2, 29), "ids": [1, 2], "none": None}
    typed = "SELECT {s:String}, {day:Date}, {ids:Array(UInt8)}, {none:Nullable(Int8)}"
    assert client.query(typed, values).first_row == tuple(values.values())
    assert client.query("SELECT %(s)s, toDate(%(day)s), %(ids)s, %(none)s", values).first_row == tuple(values.values())
    too_long_for_a_url = list(range(30_000))
    assert client.query("SELECT {ids:Array(UInt32)}", {"ids": too_long_for_a_url}).first_row == (too_long_for_a_url,)


def test_external_data(client):
    names = ExternalData(
        file_name="names.csv", data=b"1,one\n3,three\n", fmt="CSV", structure=["id UInt64", "name String"]
    )
    joined = client.query("SELECT name FROM numbers(3) JOIN names ON number = id", external_data=names)
    assert joined.result_rows == [("one",)]


def test_an_error_before_the_result(client):
    with pytest.raises(DatabaseError, match="UNKNOWN_TABLE"):
        client.query("SELECT * FROM absent")
    with pytest.raises(DatabaseError, match="late"):
        client.query(FAILS_LATE)
    assert client.command("SELECT 1") == 1


@pytest.mark.parametrize("compress", [True, False, "lz4", "gzip"])
def test_an_error_in_the_middle_of_a_result(connect, compress):
    with connect(compress=compress).query_column_block_stream(FAILS_LATE) as blocks:
        assert next(blocks)[0][0] == 0
        with pytest.raises(StreamFailureError, match="Code: 395.*late"):
            list(blocks)


def test_an_insert_that_fails_in_the_client_stores_nothing(client):
    client.command("CREATE TABLE t (n UInt8, s String) ENGINE = MergeTree ORDER BY n")
    with pytest.raises(Exception, match="300|range|Unable"):
        client.insert("t", [[1, "x" * 100]] * 100_000 + [[300, ""]])
    assert client.command("SELECT count() FROM t") == 0


def test_another_client_kills_a_query(connect):
    killer = connect()
    running = "SELECT count() FROM system.processes WHERE query_id = 'python-victim'"
    with ThreadPoolExecutor() as pool:
        endless = "SELECT count() FROM system.numbers WHERE number % 7 = 9"
        victim = pool.submit(connect().query, endless, settings={"query_id": "python-victim"})
        eventually(lambda: killer.command(running) == 1)
        killer.command("KILL QUERY WHERE query_id = 'python-victim' SYNC")
        with pytest.raises(DatabaseError, match="QUERY_WAS_CANCELLED"):
            victim.result()


def test_the_summary_and_a_session(client):
    client.command("CREATE TEMPORARY TABLE t (n UInt8)")
    client.raw_insert("t", insert_block=json.dumps({"n": 4}), fmt="JSONEachRow")
    assert client.query("SELECT n FROM t").summary["result_rows"] == "1"


def test_sqlalchemy(node, db):
    create_tables(db)
    engine = sqlalchemy.create_engine(f"clickhousedb://default@127.0.0.1:{node.port}/{db.params['database']}")
    people = sqlalchemy.Table(
        "people",
        sqlalchemy.MetaData(),
        sqlalchemy.Column("id", types.UInt32),
        sqlalchemy.Column("name", types.Nullable(types.String)),
        engines.MergeTree(order_by="id"),
    )
    with engine.begin() as connection:
        people.metadata.create_all(connection)
        connection.execute(people.insert(), [{"id": 1, "name": "O'Hara"}, {"id": 2, "name": None}])
        assert connection.execute(sqlalchemy.select(people).where(people.c.name == "O'Hara")).all() == [(1, "O'Hara")]

    inspector = sqlalchemy.inspect(engine)
    assert db.params["database"] in inspector.get_schema_names()
    assert inspector.get_table_names() == ["copy", "people", "source"]
    assert inspector.get_view_names() == []
    assert inspector.get_clickhouse_indexes("people") == inspector.get_clickhouse_projections("people") == []
    assert sqlalchemy.Table("source", sqlalchemy.MetaData(), autoload_with=engine).columns.keys() == NAMES


def test_the_examples_in_the_manual(start_node, capsys):
    page = (ROOT / "docs/clients.md").read_text().replace("8123", str(start_node().port))
    examples = re.findall(r"^```python\n(.*?)^```\n```text\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert examples
    for code, printed in examples:
        exec(code, {})
        assert capsys.readouterr().out == printed
