"""Every limit at its edge, on a server whose memory and CPU time the kernel caps. Slow clients starve nobody."""

import gzip
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest

from harness import QueryError, eventually
from harness.sanitizer import SLOWDOWN

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
MEMORY = 256 * MIB
SECONDS = 20 * SLOWDOWN  # For a whole test, on a busy machine. Less than idle_timeout_ms, so none passes by waiting.
LIMITS = {"max_form_size": 2 * MIB, "max_value_size": 3 * MIB, "max_decompressed_size": 5 * MIB}
TABLE = "CREATE TABLE t (s String) ENGINE = MergeTree ORDER BY tuple()"
LONGEST_STRING = f"repeat(repeat(toString(number), {KIB}), {MIB})"
INSERT = "INSERT INTO t FORMAT TSV"
FORM = {"Content-Type": "multipart/form-data; boundary=b"}


@pytest.fixture
def start_capped(start_node):
    """A test fails if the server passes its memory, takes too long, or does not answer afterwards."""
    started = []

    def start(memory=MEMORY, connections=6, seconds=SECONDS, **config):
        node = start_node(**{"max_server_memory": memory, **config})
        node.cap(memory, connections, seconds)
        started.append((node, memory, time.monotonic() + seconds))
        return node

    yield start
    for node, memory, deadline in started:
        assert node.value("SELECT 1") == "1"
        assert time.monotonic() < deadline
        assert node.peak_memory() < memory


@pytest.fixture
def capped(start_capped):
    node = start_capped(limits=LIMITS)
    node.query(TABLE)
    return node


def connect(node):
    return socket.create_connection(("127.0.0.1", node.port), timeout=SECONDS)


def reply_to(node, request):
    with connect(node) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read().decode()


def ping(target=b"/ping", headers=b""):
    return b"GET " + target + b" HTTP/1.1\r\nConnection: close\r\n" + headers + b"\r\n"


def upload_start(size):
    """An INSERT of which only `size` bytes have come."""
    head = f"POST /?query={INSERT.replace(' ', '+')} HTTP/1.1\r\nContent-Length: {1 << 30}\r\n\r\n"
    return head.encode() + (b"x" * 1023 + b"\n") * (size // KIB)


@contextmanager
def crowd(node, count, first_bytes, trickle=b""):
    """Connections that send `first_bytes`, and then `trickle` ten times a second."""
    is_over = threading.Event()

    def act(connection):
        with suppress(OSError):
            connection.sendall(first_bytes)
            while trickle and not is_over.wait(0.1):
                connection.sendall(trickle)

    with ExitStack() as stack:
        connections = [stack.enter_context(connect(node)) for _ in range(count)]
        stack.callback(is_over.set)
        for connection in connections:
            threading.Thread(target=act, args=(connection,), daemon=True).start()
        yield connections


def form(sizes):
    head = b'--b\r\nContent-Disposition: form-data; name="param_x%d"\r\n\r\n'
    return b"".join(head % n + b"x" * size + b"\r\n" for n, size in enumerate(sizes)) + b"--b--"


def post_form(node, sizes):
    """Answers with the size of the first field."""
    return node.request(form(sizes), query="SELECT length({x0:String})", headers=FORM).text


def running_inserts(node):
    return int(node.value("SELECT count() FROM system.processes WHERE query LIKE 'INSERT%'"))


def test_query_size(capped):
    def sql(size):
        return "SELECT length('" + "x" * (size - 17) + "')"

    assert capped.value(sql(256 * KIB)) == str(256 * KIB - 17)
    assert "max_query_size" in capped.error(sql(256 * KIB + 1)).text


def test_raising_the_query_size_cannot_take_the_servers_memory(capped):
    long_list = "SELECT 1 IN (" + "1," * 4_000_000 + "1)"
    assert "max_server_memory" in capped.error(long_list, max_query_size=1 << 30).text


@pytest.mark.parametrize(
    ("opening", "core", "closing"),
    [("abs(", "1", ")"), ("[", "1", "]"), ("(SELECT ", "1", ")"), ("NOT ", "1", ""), ("1 + ", "1", "")],
)
def test_nesting_far_past_the_limit(capped, opening, core, closing):
    assert "max_parser_depth" in capped.error("SELECT " + opening * 20_000 + core + closing * 20_000).text


def test_nesting(capped):
    def sql(calls):
        return "SELECT " + "abs(" * calls + "1" + ")" * calls

    assert capped.value(sql(998)) == "1"
    assert "max_parser_depth" in capped.error(sql(999)).text


def test_header_size(capped):
    def request(size):
        return ping(b"/ping?a=" + b"x" * (size - len(ping(b"/ping?a="))))

    assert reply_to(capped, request(MIB)).endswith("Ok.\n")
    assert re.match("HTTP/1.1 413 .*limits.max_header_size", reply_to(capped, request(MIB + 1)), re.DOTALL)


@pytest.mark.parametrize(
    ("request_with", "most"),
    [
        (lambda count: ping(headers=b"A: b\r\n" * (count - 1)), 1000),
        (lambda count: ping(b"/ping?" + b"&".join([b"a=b"] * count)), 1000),
        (lambda size: ping(headers=b"A: " + b"b" * size + b"\r\n"), 65_533),
    ],
    ids=["headers", "parameters", "one header"],
)
def test_fields(capped, request_with, most):
    assert reply_to(capped, request_with(most)).endswith("Ok.\n")
    assert reply_to(capped, request_with(most + 1)).startswith("HTTP/1.1 413 ")


def test_a_crowd_of_long_unfinished_heads_cannot_take_the_memory(start_capped):
    node = start_capped(connections=202)
    with crowd(node, 200, b"GET /?a=" + b"x" * (MIB - 100)) as connections:
        assert node.value("SELECT 1") == "1"
        for connection in connections:
            connection.setblocking(False)

        def is_refused(connection):
            with suppress(BlockingIOError):
                return connection.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 503"
            return False

        eventually(lambda: sum(map(is_refused, connections)) >= 200 - 32)


def test_a_rows_size(capped):
    most = LIMITS["max_value_size"]
    capped.query(INSERT, b"a\n" + b"x" * (most - 1) + b"\nb\n")
    assert "limits.max_value_size" in capped.error(INSERT, b"a\n" + b"x" * most + b"\nb\n").text


def test_a_binary_strings_size(capped):
    most = LIMITS["max_value_size"]
    capped.query("INSERT INTO t FORMAT RowBinary", b"\x80\x80\xc0\x01" + b"x" * most)
    assert "limits.max_value_size" in capped.error("INSERT INTO t FORMAT RowBinary", b"\x81\x80\xc0\x01").text


def test_decompressed_size(capped):
    rows = (b"x" * 1023 + b"\n") * (LIMITS["max_decompressed_size"] // KIB)

    def insert(body):
        return capped.request(body, query=INSERT, headers={"Content-Encoding": "gzip"})

    packed = gzip.compress(rows)
    assert insert(packed).status == 200
    for bomb in (packed + gzip.compress(b"\n"), packed * 1000):
        assert "limits.max_decompressed_size" in insert(bomb).text
    assert int(capped.value("SELECT count() FROM t")) == len(rows) // KIB


def test_compression_window(capped):
    def select(window_log):
        frame = bytes.fromhex("28b52ffd 00") + bytes([(window_log - 10) << 3]) + b"\x41\0\0SELECT 1"
        return capped.request(frame, headers={"Content-Encoding": "zstd"}).text

    assert select(27) == "1\n"
    assert "128.00 MiB" in select(28)


def test_form_size(capped):
    most = LIMITS["max_form_size"] - len(form([0]))
    assert post_form(capped, [most]) == f"{most}\n"
    assert "limits.max_form_size" in post_form(capped, [most + 1])


def test_form_parts(capped):
    assert post_form(capped, [1] * 1000) == "1\n"
    assert "more than 1000 parts" in post_form(capped, [1] * 1001)


def test_form_fields(start_capped):
    node = start_capped(2 * MEMORY)
    assert post_form(node, [16 * MIB]) == f"{16 * MIB}\n"
    for sizes in ([16 * MIB + 1], [16 * MIB, 1]):
        assert "at most 16 MiB in all" in post_form(node, sizes)


def test_the_copies_of_a_forms_fields_count_against_the_memory(start_capped):
    node = start_capped(max_server_memory=88 * MIB)
    assert post_form(node, [4 * MIB]) == f"{4 * MIB}\n"
    assert "max_server_memory" in post_form(node, [8 * MIB])
    assert "the queries' 70%" in post_form(node, [64 * MIB])


@pytest.mark.parametrize("name", [b"param_x0", b"log_comment"])
def test_large_fields_at_once_stay_within_the_memory(start_node, name):
    node = start_node(max_server_memory=2 * MEMORY)  # Not capped: what the kernel refused would not show in the peak.
    body = form([16 * MIB]).replace(b"param_x0", name)
    sql = "SELECT length({x0:String})" if name == b"param_x0" else f"SELECT {16 * MIB}"

    def post(_):
        with suppress(ConnectionError):  # A refusal may come before the upload has ended.
            answer = node.request(body, query=sql, headers=FORM).text
            assert answer == f"{16 * MIB}\n" or "max_server_memory" in answer

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(post, range(16)))
    assert node.peak_memory() < 2 * MEMORY
    eventually(lambda: node.request(body, query=sql, headers=FORM).text, f"{16 * MIB}\n")


@pytest.mark.parametrize("use", ["{x:String}", "{`x`:String}", "{{name:Identifier}:String}", "{x:Identifier}"])
def test_each_use_of_a_parameter_counts_against_the_memory(capped, use):
    parameters = {"param_x": "x" * (MIB // 2), "param_name": "x"}
    assert capped.value("SELECT length({x:String}) + length({x:String})", **parameters) == str(MIB)
    assert "max_server_memory is 256.00 MiB" in capped.error(f"SELECT [{', '.join([use] * 1000)}]", **parameters).text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("string", "answer"),
    [
        (LONGEST_STRING, f"{GIB}\n"),
        (f"concat({LONGEST_STRING}, 'x')", "TOO_LARGE_STRING_SIZE"),
        (f"repeat(repeat(toString(number), {KIB + 1}), {MIB})", "TOO_LARGE_STRING_SIZE"),
    ],
    ids=["at the limit", "a byte more", "repeated past it"],
)
def test_a_strings_size(start_capped, string, answer):
    node = start_capped(memory=8 * GIB, seconds=3 * SECONDS)
    assert answer in node.request(f"SELECT length({string}) FROM numbers(1)").text


@pytest.mark.slow
def test_sessions(start_capped):
    node = start_capped(memory=GIB, seconds=6 * SECONDS)

    def session(client, number):
        return client.with_params(session_id=number, session_timeout=3600)

    with node.one_connection() as client:
        for number in range(100_000):
            session(client, number).query("USE system")
    assert "100000 sessions" in session(node, 100_000).error("SELECT 1").text
    assert session(node, 0).value("SELECT currentDatabase()", close_session=1) == "system"
    eventually(lambda: session(node, 100_000).value("SELECT currentDatabase()"), "default")


@pytest.mark.parametrize(
    "sql",
    ["USE system", *(f"SET {name} = '{'x' * 200_000}'" for name in ("log_comment", "param_x"))],
    ids=["many", "setting", "parameter"],
)
def test_sessions_cannot_take_the_memory(start_capped, sql):
    capped = start_capped(seconds=10 * SECONDS)  # It takes tens of thousands of requests.
    with capped.one_connection() as client, pytest.raises(QueryError, match="an eighth of max_server_memory"):
        for number in range(MEMORY // 8 // max(len(sql), KIB) + 1):
            client.query(sql, session_id=f"{number:01024}", session_timeout=3600)
    assert number > MEMORY // 8 // (len(sql) + 3 * KIB)
    capped.query("SELECT 1", session_id=f"{0:01024}", close_session=1)
    eventually(lambda: capped.query(sql, session_id=f"{number:01024}"), "")


def test_idle_time(start_capped):
    node = start_capped(idle_timeout_ms=1500)
    with connect(node) as connection:
        for piece in (b"POST / HTTP/1.1\r\nContent-Length: 8\r\n\r\nSE", b"LE", b"CT", b" "):
            connection.sendall(piece)
            last_sent = time.monotonic()
            time.sleep(0.6)
        assert "idle_timeout_ms" in connection.makefile().read()
        assert 1.4 < time.monotonic() - last_sent < SECONDS


def test_connections_that_are_all_at_work_keep_their_places(start_capped):
    node = start_capped(max_connections=3)
    at_work = b"GET /?send_progress_in_http_headers=1&query=SELECT+sleep(3) HTTP/1.0\r\n\r\n"
    with crowd(node, 3, at_work) as connections:
        assert [connection.recv(12) for connection in connections] == [b"HTTP/1.1 200"] * 3
        assert re.match("HTTP/1.1 503 .*max_connections", reply_to(node, ping()), re.DOTALL)
        assert all(connection.makefile().read().endswith("\n0\n") for connection in connections)
    eventually(node.answers_ping)


@pytest.mark.parametrize(
    ("first_bytes", "trickle"),
    [
        (b"", b""),
        (b"GET /ping HTTP/1.1\r\n\r\n", b""),
        (b"GET /ping HTTP/1.1\r\nSlow: ", b"x"),
        (upload_start(KIB), b"x"),
        (b"GET /?query=SELECT+repeat('x',1000)+FROM+system.numbers HTTP/1.1\r\n\r\n", b""),
    ],
    ids=["silent", "kept alive", "slow head", "slow body", "slow reader"],
)
def test_a_full_table_of_slow_clients_lets_a_new_one_in(start_capped, first_bytes, trickle):
    node = start_capped(max_connections=4)
    node.query(TABLE)
    with crowd(node, 4, first_bytes, trickle):
        eventually(lambda: node.value("SELECT count() FROM t"), "0", timeout=15)


def test_a_slow_upload_keeps_none_of_the_shared_threads(capped):
    """Each of the two sleeps has a morsel of its own, so they overlap only if a thread of the pool is free."""

    def seconds():
        started = time.monotonic()
        capped.query("SELECT sum(x) FROM (SELECT sleep(0.5) AS x UNION ALL SELECT sleep(0.5))", max_threads=2)
        return time.monotonic() - started

    with crowd(capped, 4, upload_start(3 * MIB // 2), b"\n"):
        eventually(lambda: running_inserts(capped), 4)
        eventually(lambda: seconds() < 0.95, timeout=10)


@pytest.mark.long
def test_slow_uploads_give_up_their_turns_to_one_that_waits_for_memory(start_capped):
    node = start_capped(connections=14, seconds=3 * SECONDS, max_server_memory=96 * MIB, idle_timeout_ms=2000)
    node.query(TABLE)
    with crowd(node, 12, upload_start(3 * MIB), b"\n"):
        eventually(lambda: running_inserts(node) == 12 or "trickled" in node.log)
        node.query("INSERT INTO t SELECT 'prompt'", max_execution_time=SECONDS * 2)
        assert node.query("SELECT * FROM t") == "prompt\n"
        eventually(lambda: "trickled for more than idle_timeout_ms" in node.log)  # The prompt one may have been first.
