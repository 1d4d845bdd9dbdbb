"""The HTTP interface: requests as curl and the drivers send them, responses, sessions and cancellation."""

import json
import re
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import curl, eventually

ENDLESS = "SELECT count() FROM system.numbers WHERE number % 7 = 9"
FAILS_LATE = "SELECT number, intDiv(1, 3000000 - number) FROM numbers(4000000)"


def connect(node):
    return socket.create_connection(("127.0.0.1", node.port), timeout=30)


def exchange(node, request):
    """All that the server sends until it closes the connection."""
    with connect(node) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read().decode()


def post(sql, target="/"):
    return f"POST {target} HTTP/1.1\r\nContent-Length: {len(sql)}\r\n\r\n{sql}".encode()


def is_running(node, query_id):
    return node.value(f"SELECT count() FROM system.processes WHERE query_id = '{query_id}'") == "1"


@pytest.fixture
def table(db):
    db.query("CREATE TABLE t (id UInt32, word String) ENGINE = MergeTree ORDER BY id")
    return db


@pytest.fixture
def session(node):
    return node.with_params(session_id=uuid.uuid4().hex)


@pytest.mark.parametrize("path", ["/", "/ping"])
def test_probes(node, path):
    assert curl(node.url + path).stdout == "Ok.\n"


def test_unknown_paths_and_methods(node):
    assert node.request(method="GET", path="/nothing").status == 404
    assert node.request("SELECT 1", method="PUT").status == 405


def test_sql_may_be_in_the_url_the_body_or_both(node):
    assert curl(f"{node.url}/?query=SELECT+1%2B1").stdout == "2\n"
    assert curl(node.url, "-d", "SELECT '%41+b';").stdout == "%41+b\n"
    assert curl(f"{node.url}/query?query=SELECT", "-d", "3").stdout == "3\n"
    assert curl("-X", "POST", f"{node.url}/?query=SELECT+4").stdout == "4\n"
    assert curl(f"{node.url}/?query=SELECT+'50%'").stdout == "50%\n"


def test_head_has_no_body(node):
    answer = exchange(node, b"HEAD /?query=SELECT+12 HTTP/1.1\r\nConnection: close\r\n\r\n")
    assert "Content-Length: 3\r\n" in answer
    assert answer.endswith("\r\n\r\n")


def test_pipelined_requests_share_a_connection_even_after_an_error(node):
    requests = post("SELECT 41") + post("SELECT nothing") + b"GET /ping HTTP/1.1\r\nConnection: close\r\n\r\n"
    assert re.findall(r"HTTP/1.1 (\d+)", exchange(node, requests)) == ["200", "404", "200"]


def test_http_1_0_gets_a_long_result_without_chunks(node):
    answer = exchange(node, b"GET /?query=SELECT+number+FROM+numbers(400000) HTTP/1.0\r\n\r\n")
    assert answer.partition("\r\n\r\n")[2] == "".join(f"{n}\n" for n in range(400000))


def test_response_headers(node):
    reply = node.request("SELECT number FROM numbers(5) FORMAT JSONEachRow", query_id="my query")
    assert reply.headers["Content-Type"] == "application/x-ndjson; charset=UTF-8"
    assert reply.headers["X-ClickHouse-Format"] == "JSONEachRow"
    assert reply.headers["X-ClickHouse-Query-Id"] == "my query"
    assert reply.headers["X-ClickHouse-Timezone"] == "UTC"
    assert reply.headers["X-ClickHouse-Server-Display-Name"] == "server1"
    summary = json.loads(reply.headers["X-ClickHouse-Summary"])
    assert (summary["read_rows"], summary["result_rows"]) == ("5", "5")


def test_an_insert_reports_what_it_wrote(table):
    reply = table.request("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    assert json.loads(reply.headers["X-ClickHouse-Summary"])["written_rows"] == "2"
    assert reply.headers["X-Varve-Copies"] == "1"
    assert "X-ClickHouse-Format" not in reply.headers
    assert "X-Varve-Deduplicated" not in reply.headers


def test_a_skipped_retry_is_reported(table):
    client = table.with_params(insert_deduplication_token="first")
    client.query("INSERT INTO t VALUES (1, 'a')")
    reply = client.request("INSERT INTO t VALUES (1, 'a')")
    assert reply.headers["X-Varve-Deduplicated"] == "1"
    assert json.loads(reply.headers["X-ClickHouse-Summary"])["written_rows"] == "0"


def test_the_format_comes_from_the_clause_then_the_header_then_the_url(node):
    client = node.with_params(default_format="CSV")
    header = {"X-ClickHouse-Format": "Values"}
    assert client.request("SELECT 1, 'a'").text == '1,"a"\n'
    assert client.request("SELECT 1, 'a'", headers=header).text == "(1,'a')"
    assert client.request("SELECT 1, 'a' FORMAT TSV", headers=header).text == "1\ta\n"


@pytest.mark.parametrize(
    ("sql", "params", "status", "code", "name"),
    [
        ("SELEC 1", {}, 400, 62, "SYNTAX_ERROR"),
        ("", {}, 400, 62, "SYNTAX_ERROR"),
        ("SELECT * FROM absent", {}, 404, 60, "UNKNOWN_TABLE"),
        ("SELECT 1", {"database": "absent"}, 404, 81, "UNKNOWN_DATABASE"),
        ("SELECT 1", {"max_treads": 1}, 404, 115, "UNKNOWN_SETTING"),
        ("SELECT 1 FORMAT Absent", {}, 404, 73, "UNKNOWN_FORMAT"),
        (ENDLESS, {"max_execution_time": 0.1}, 408, 159, "TIMEOUT_EXCEEDED"),
        ("SELECT 1", {"extremes": 1}, 501, 48, "NOT_IMPLEMENTED"),
        ("SELECT {x:UInt8}", {}, 500, 456, "UNKNOWN_QUERY_PARAMETER"),
        ("SELECT 1", {"session_id": ""}, 500, 744, "SESSION_ID_EMPTY"),
        ("SELECT 1", {"session_id": "new", "session_check": 1}, 500, 372, "SESSION_NOT_FOUND"),
        ("SELECT 1", {"session_id": "s", "session_timeout": 3601}, 500, 374, "INVALID_SESSION_TIMEOUT"),
    ],
)
def test_errors(node, sql, params, status, code, name):
    reply = node.request(sql, **params)
    assert (reply.status, reply.headers["X-ClickHouse-Exception-Code"]) == (status, str(code))
    assert re.fullmatch(rf"Code: {code}\. DB::Exception: .+[.?] \({name}\) \(version [\d.]+\)\n", reply.text, re.DOTALL)


def test_an_error_in_mid_result_is_tagged_and_leaves_the_body_unfinished(node):
    reply = node.request(FAILS_LATE)
    assert (reply.status, reply.complete) == (200, False)
    tag = reply.headers["X-ClickHouse-Exception-Tag"]
    rows, block = reply.text.split(f"\r\n__exception__\r\n{tag}\r\n")
    message, length = re.fullmatch(rf"(.*\n)(\d+) {tag}\r\n__exception__\r\n", block, re.DOTALL).groups()
    assert rows.startswith("0\t0\n1\t0\n")
    assert "ILLEGAL_DIVISION" in message
    assert int(length) == len(message)
    assert curl(node.url, "-d", FAILS_LATE, "-o", "/dev/null").returncode == 18


def test_wait_end_of_query_gives_a_late_error_its_status(node):
    reply = node.request(FAILS_LATE, wait_end_of_query=1)
    assert (reply.status, reply.text[:10]) == (500, "Code: 153.")


def test_a_held_back_result_counts_as_memory(node):
    error = node.error("SELECT number FROM system.numbers", wait_end_of_query=1, max_memory_usage="30M")
    assert error.name == "MEMORY_LIMIT_EXCEEDED"


def test_rows_may_follow_the_sql_or_be_the_whole_body(table):
    table.query("INSERT INTO t FORMAT CSV\n1,inline\n")
    table.query("INSERT INTO t FORMAT CSV", "2,body\n")
    table.query("INSERT INTO t FORMAT CSV", "")
    table.request(iter([b"INSERT INTO t FOR", b"MAT CSV\n3,chu", b"nks\n"]))
    assert table.query("SELECT word FROM t ORDER BY id") == "inline\nbody\nchunks\n"


@pytest.mark.parametrize("framing", [[], ["-H", "Transfer-Encoding: chunked"]], ids=["length", "chunks"])
def test_a_large_upload_with_expect_continue(table, framing):
    rows = "".join(f"{n}\tword {n}\n" for n in range(500000))
    url = f"{table.url}/?database={table.params['database']}&query=INSERT+INTO+t+FORMAT+TSV"
    upload = curl("--verbose", "--fail", *framing, url, "--data-binary", "@-", stdin=rows)
    assert upload.returncode == 0
    assert "< HTTP/1.1 100 Continue" in upload.stderr
    assert table.query("SELECT * FROM t ORDER BY id") == rows


@pytest.mark.slow
def test_an_upload_of_more_than_4_gib_streams_in_bounded_memory(start_node):
    node = start_node()
    node.query("CREATE TABLE sink (line String) ENGINE = Null")
    mebibyte, count = (b"x" * 1023 + b"\n") * 1024, 4200
    length = {"Content-Length": str(len(mebibyte) * count)}
    reply = node.request((mebibyte for _ in range(count)), headers=length, query="INSERT INTO sink FORMAT TSV")
    assert json.loads(reply.headers["X-ClickHouse-Summary"])["written_rows"] == str(1024 * count)
    assert node.peak_memory() < 1 << 30


def test_a_client_that_is_still_sending_gets_its_error(table):
    error = table.error("INSERT INTO absent FORMAT TSV", b"1\tword\n" * 5_000_000)
    assert error.name == "UNKNOWN_TABLE"


@pytest.mark.parametrize(
    "body",
    ["Content-Length: 100\r\n\r\n1\ta\n", "Transfer-Encoding: chunked\r\n\r\n4\r\n1\ta\n\r\n"],
    ids=["length", "chunks"],
)
def test_an_upload_cut_off_at_the_end_of_a_row_is_an_error(node, table, body):
    with connect(node) as connection:
        target = f"/?database={table.params['database']}&query=INSERT+INTO+t+FORMAT+TSV"
        connection.sendall(f"POST {target} HTTP/1.1\r\n{body}".encode())
        connection.shutdown(socket.SHUT_WR)
        assert b"cut off" in connection.makefile("rb").read()
    assert table.value("SELECT count() FROM t") == "0"


def test_an_insert_with_no_declared_body_is_refused(table):
    url = f"{table.url}/?database={table.params['database']}&query=INSERT+INTO+t+FORMAT+TSV"
    assert "HTTP_LENGTH_REQUIRED" in curl("-X", "POST", url).stdout


def test_max_query_size_limits_the_sql_and_not_the_data(table):
    long_sql = f"SELECT length('{'x' * 300000}')"
    assert "max_query_size" in table.error(long_sql).text
    assert table.value(long_sql, max_query_size=400000) == "300000"
    table.query("INSERT INTO t VALUES " + "(1, 'a')," * 1000 + "(2, 'b')", max_query_size=50)
    assert table.value("SELECT count() FROM t") == "1001"


def test_deep_sql_runs_up_to_the_limit_and_is_refused_past_it(node):
    assert node.value("SELECT " + "abs(" * 300 + "materialize(1)" + ")" * 300) == "1"
    assert node.error("SELECT " + "(" * 50000 + "1" + ")" * 50000).name == "TOO_DEEP_RECURSION"


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"GET /?query=SELECT 1 HTTP/1.1\r\n\r\n", 400),
        (b"\x16\x03\x01\x02\x00\r\n\r\n", 400),
        (b"POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400),
        (b"POST / HTTP/1.1\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        (b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
        (b"GET /" + b"x" * 2_000_000 + b" HTTP/1.1\r\n\r\n", 413),
        (b"GET / HTTP/1.1\r\nLong: " + b"x" * 70_000 + b"\r\n\r\n", 413),
        (b"GET / HTTP/1.1\r\n" + b"Many: x\r\n" * 1001 + b"\r\n", 413),
        (b"GET /?" + b"a&" * 1001 + b" HTTP/1.1\r\n\r\n", 413),
        (b"POST / HTTP/1.1\r\nContent-Encoding: rar\r\nContent-Length: 1\r\n\r\nx", 501),
    ],
    ids=["space", "tls", "length", "two framings", "chunk", "long url", "long header", "headers", "parameters", "rar"],
)
def test_bad_requests_are_refused(node, request_bytes, status):
    assert exchange(node, request_bytes).startswith(f"HTTP/1.1 {status} ")


def test_parameters_stay_values(table):
    hostile = "x'); DROP TABLE t; --"
    assert table.value("SELECT length({s:String}), {n:UInt8} + 1", param_s=hostile, param_n=4) == f"{len(hostile)}\t5"
    table.query("INSERT INTO t VALUES ({n:UInt32}, {s:String})", param_n=7, param_s="seven")
    assert table.value("SELECT * FROM {name:Identifier}", param_name="t") == "7\tseven"


def test_a_session_keeps_set_and_use(node, session):
    probe = "SELECT currentDatabase(), value FROM system.settings WHERE name = 'max_threads'"
    session.query("SET max_threads = 3")
    session.query("USE system")
    assert session.value(probe) == "system\t3"
    assert session.value(probe, max_threads=5, database="default") == "default\t5"
    assert session.error("SET max_threads = 7, max_treads = 1").code == 115
    assert session.value(probe, close_session=1) == "system\t3"
    assert session.value(probe) == node.value(probe) == "default\t0"


def test_a_session_keeps_parameters(node, session):
    session.query(
        r"SET param_n = -1.5, max_threads = 3, param_s = 'a\\tb', param_list = ['x', NULL], param_table = one"
    )
    session.query("SET param_map = {'k': (1, true)}, param_copy = {n:String}", readonly=1)
    probe = "SELECT {n:Float64}, length({s:String}), {list:Array(Nullable(String))} FROM system.{table:Identifier}"
    assert session.value(probe) == "-1.5\t3\t['x',NULL]"
    assert session.value("SELECT {map:Map(String, Tuple(UInt8, Bool))}, {copy:String}") == "{'k':(1,true)}\t-1.5"
    assert session.value("SELECT {n:UInt8}, getSetting('max_threads')", param_n=7) == "7\t3"
    assert session.error("SET param_n = 2, max_treads = 1").code == 115
    assert session.value("SELECT {n:Float64}") == "-1.5"
    session.query("SET param_n = 2")
    assert session.value("SELECT {n:UInt8}") == "2"
    assert session.error("SET param_ = 1").name == "SYNTAX_ERROR"
    assert session.error("SELECT 1 SETTINGS param_n = 1").code == 115
    assert node.error("SELECT {n:UInt8}").code == 456


def test_a_get_does_not_leave_its_session_read_only(db):
    session = db.with_params(session_id=uuid.uuid4().hex)
    assert session.request(method="GET", query="SET max_threads = 1").status == 200
    session.query("CREATE TABLE t (id UInt8) ENGINE = Memory")


def test_a_hang_up_cancels_the_query_and_frees_its_session_and_id(node, session):
    name = session.params["session_id"]
    with connect(node) as connection:
        connection.sendall(post(ENDLESS, f"/?query_id={name}&session_id={name}"))
        eventually(lambda: is_running(node, name))
        assert session.error("SELECT 1").name == "SESSION_IS_LOCKED"
        assert node.error("SELECT 1", query_id=name).code == 216
    eventually(lambda: session.value("SELECT 1", query_id=name), "1", timeout=5)


def test_a_hang_up_in_mid_result_cancels_the_query(node):
    with connect(node) as connection:
        connection.sendall(post("SELECT number FROM system.numbers", "/?query_id=streaming"))
        assert connection.recv(12) == b"HTTP/1.1 200"
    eventually(lambda: not is_running(node, "streaming"), timeout=5)


def test_many_clients_at_once(node):
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda n: node.value(f"SELECT sum(number) FROM numbers({n})"), range(300)))
    assert answers == [str(n * (n - 1) // 2) for n in range(300)]


def test_idle_and_slow_clients_are_dropped(start_node):
    node = start_node(idle_timeout_ms=300)
    assert exchange(node, b"") == ""
    assert "idle_timeout_ms" in exchange(node, b"GET /ping HTT")
    assert "idle_timeout_ms" in exchange(node, b"POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nSELECT")
