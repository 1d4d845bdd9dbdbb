"""system.query_log: its rows, its secrets, its limits, and restarts."""

import json
import os
import time
import uuid

import pytest

from harness import eventually


def rows_of(node, query_id):
    sql = "SELECT * FROM system.query_log WHERE query_id = {id:String} ORDER BY type FORMAT JSONEachRow"
    return [json.loads(line) for line in node.query(sql, param_id=query_id).splitlines()]


def logged(client, sql, **params):
    """The rows of one statement, whether or not it fails."""
    query_id = uuid.uuid4().hex
    client.request(sql, query_id=query_id, headers={"User-Agent": "tester"}, **params)
    return rows_of(client, query_id)


def pick(row, expected):
    return {name: row[name] for name in expected}


def files(node):
    return sorted(node.data_dir.glob("query_log/*"))


def count(node, comment):
    return int(node.value(f"SELECT count() FROM system.query_log WHERE log_comment = '{comment}' AND type = 2"))


def test_a_select_through_a_view(db):
    database = db.value("SELECT currentDatabase()")
    db.query("CREATE TABLE t ENGINE = MergeTree ORDER BY id AS SELECT number AS id FROM numbers(1000)")
    db.query("CREATE VIEW v AS SELECT id FROM t")
    sql = "SELECT id FROM v WHERE id % 100 = 0 AND sleep(0.05) = 0 SETTINGS log_comment = 'report', max_threads = 1"
    start, finish = logged(db, sql)
    assert (start["type"], start["query"], start["read_rows"], start["query_duration_ms"]) == ("QueryStart", sql, 0, 0)
    expected = {
        "type": "QueryFinish",
        "query": sql,
        "query_kind": "Select",
        "current_database": database,
        "databases": [database],
        "tables": [f"{database}.t", f"{database}.v"],
        "read_rows": 1000,
        "result_rows": 10,
        "exception_code": 0,
        "exception": "",
        "user": "default",
        "address": "::ffff:127.0.0.1",
        "http_method": 2,
        "http_user_agent": "tester",
        "log_comment": "report",
        "Settings": {"log_comment": "report", "max_threads": "1"},
    }
    assert pick(finish, expected) == expected
    assert finish["query_duration_ms"] >= 50
    assert finish["event_time_microseconds"] > finish["query_start_time_microseconds"]
    timely = "event_time BETWEEN now() - 600 AND now() AND event_date = toDate(event_time)"
    assert db.value(f"SELECT min({timely}) FROM system.query_log WHERE query_id = '{start['query_id']}'") == "1"


def test_an_insert_is_logged_without_its_rows(db):
    assert logged(db, "CREATE TABLE t (note String) ENGINE = Log")[1]["tables"][0].endswith(".t")
    expected = {"query": "INSERT INTO t VALUES", "query_kind": "Insert", "written_rows": 2}
    assert pick(logged(db, "INSERT INTO t VALUES ('private'), ('too')")[1], expected) == expected
    assert logged(db, "INSERT INTO t VALUES ('private')", readonly=1)[0]["query"] == "INSERT INTO t VALUES"


@pytest.mark.parametrize(
    "sql, types, code",
    [
        ("SELEC 1", ["ExceptionBeforeStart"], 62),
        ("SELECT * FROM missing", ["ExceptionBeforeStart"], 60),
        ("SELECT throwIf(number = 5) FROM numbers(10)", ["QueryStart", "ExceptionWhileProcessing"], 395),
    ],
)
def test_failures(db, sql, types, code):
    rows = logged(db, sql)
    assert [row["type"] for row in rows] == types
    assert (rows[-1]["query"], rows[-1]["exception_code"]) == (sql, code)
    assert rows[-1]["exception"].startswith(f"Code: {code}. DB::Exception: ")


def test_log_queries_turns_it_off(db):
    assert logged(db, "SELECT 1", log_queries=0) == []
    assert logged(db, "SELEC 1", log_queries=0) == []
    assert logged(db, "SELECT 1 SETTINGS log_queries = 0") == []


def test_statements_of_one_shape_share_a_hash(db):
    alike = ["SELECT 1 IN (1, 2) AND 'a' = 'b'", "SELECT  7 IN (3) /* why */ AND 'c'='d'"]
    first, second, other = (logged(db, sql)[0]["normalized_query_hash"] for sql in [*alike, "SELECT 1 IN (1, 2)"])
    assert first == second != other


def test_long_texts_are_cut(db):
    row = logged(db, f"SELECT length('{'x' * 50_000}') AS n SETTINGS log_comment = '{'y' * 50_000}'")[1]
    assert (len(row["query"]), len(row["log_comment"])) == (10_000, 10_000)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM s3('http://127.0.0.1:1/b/k', 'id', 'hunter2', 'CSV')",
        "SELECT * FROM s3('http://127.0.0.1:1/b/k', 'id', 'hunter2' 'CSV'",
        "SELECT * FROM s3('http://127.0.0.1:1/b/k', 'id', 'hunter2",
        "SELECT * FROM s3('http://127.0.0.1:1/b/k', 'id', 'hunter2', 'CSV') SETTINGS no_such_setting = 1",
        "CREATE DATABASE shop ENGINE = MaterializedMySQL('127.0.0.1:1', 'shop', 'user', 'hunter2') oops",
        "CREATE DATABASE shop ENGINE = MaterializedMySQL('127.0.0.1:1', 'shop', 'user' 'hunter2')",
        "CREATE DATABASE shop ENGINE = MaterializedMySQL('127.0.0.1:1', 'user', 'hunter2')",
        "CREATE DATABASE shop ENGINE = MaterializedMySQL(password = 'hunter2', host = '127.0.0.1')",
        "CREATE DATABASE shop ENGINE = MaterializedMySQL('mysql://user:hunter2@127.0.0.1:1', 'shop', 'user', '')",
        "CREATE USER ann IDENTIFIED WITH sha256_password BY 'hunter2'",
        "CREATE TABLE t (id UInt8) ENGINE = PostgreSQL('127.0.0.1:1', 'shop', 't', 'user', 'hunter2')",
        "INSERT INTO t SELECT * FROM mysql('127.0.0.1:1', 'shop', 't', 'user', 'hunter2')",
        "SELECT * FROM mysql('127.0.0.1:1', 'shop', 't', 'user' 'hunter2')",
        "SELECT * FROM remote('127.0.0.1:1', shop.t, 'user', 'hunter2')",
        "SELECT * FROM remoteSecure('127.0.0.1:1', 'shop', 't', 'user', 'hunter2')",
        "SELECT * FROM s3(bucket, secret_access_key = 'hunter2')",
        "CREATE NAMED COLLECTION bucket AS url = 'http://user:hunter2@127.0.0.1:1/b'",
        "BACKUP ALL TO File('all.zip') SETTINGS password = 'hunter2'",
        "CREATE TABLE t (id UInt8) ENGINE = Kafka SETTINGS kafka_sasl_password='hunter2'",
    ],
)
def test_secrets_are_hidden(node, db, sql):
    rows = logged(db, sql)
    assert "[HIDDEN]" in rows[-1]["query"] and rows[-1]["exception_code"] != 0
    assert "hunter2" not in json.dumps(rows) + db.query("SELECT * FROM system.errors")


def test_it_outlives_a_stop_a_crash_and_a_torn_file(start_node):
    node = start_node()
    node.query("SELECT 1", log_comment="stopped")
    assert node.stop() == 0
    node.start().query("SELECT 1", log_comment="flushed")
    node.query("SYSTEM FLUSH LOGS", log_queries=0)
    whole = files(node)[-1].stat().st_size
    node.query("SELECT 1", log_comment="torn")
    eventually(lambda: files(node)[-1].stat().st_size > whole)  # By the timer.
    node.kill()
    os.truncate(files(node)[-1], whole + 20)

    node.start().query("SELECT 1", log_comment="later")
    node.query("SYSTEM FLUSH LOGS")
    assert [count(node, comment) for comment in ("stopped", "flushed", "torn", "later")] == [1, 1, 0, 1]


def test_the_oldest_rows_make_room(start_node):
    node = start_node(query_log={"max_bytes": 20_000})
    for n in range(40):
        node.query(f"SELECT '{os.urandom(1000).hex()}' FORMAT Null", log_comment=n)
        node.query("SYSTEM FLUSH LOGS")
    assert 10_000 < sum(path.stat().st_size for path in files(node)) <= 20_000
    assert (count(node, 0), count(node, 39)) == (0, 1)

    assert node.stop() == 0
    node.config["query_log"] = {"max_bytes": 0}
    node.start().query("SYSTEM FLUSH LOGS")
    assert (files(node), node.value("SELECT count() FROM system.query_log")) == ([], "0")


def test_old_files_expire(start_node):
    node = start_node(query_log={"max_days": 2})
    for comment in ("old", "recent"):
        node.query("SELECT 1", log_comment=comment)
        assert node.stop() == 0
        node.start()
    assert node.stop() == 0
    for path, days in zip(files(node), (3.5, 1), strict=True):
        path.rename(path.with_stem(str(int((time.time() - days * 86400) * 1e6))))
    node.start().query("SYSTEM FLUSH LOGS")
    assert (count(node, "old"), count(node, "recent")) == (0, 1)


def test_a_log_that_cannot_be_written_fails_no_statement(start_node):
    node = start_node()
    obstacle = node.data_dir / "query_log"
    obstacle.write_text("A file is in the folder's place.")
    node.query("SELECT 1", log_comment="kept")
    eventually(lambda: "Cannot write the query log" in node.log)
    assert count(node, "kept") == 1
    with node.one_connection() as client:
        for _ in range(450):
            client.query(f"SELECT 1 -- {'x' * 10_000}")
    assert node.metrics()["varve_dropped_query_log_rows_total"] > 0

    obstacle.unlink()
    node.query("SYSTEM FLUSH LOGS")
    node.restart()
    assert count(node, "kept") == 1
