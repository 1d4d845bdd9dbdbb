"""An INSERT happens whole or not at all, and one that was acknowledged survives kill -9."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import quote, urlsplit

import pytest

from harness import QueryError, eventually

CREATE = "CREATE TABLE events (id UInt32, kind UInt8, note String) ENGINE = MergeTree PARTITION BY kind ORDER BY id"
INSERT = "INSERT INTO events FORMAT TabSeparated"
ROWS = 3_000_000
LAST_ROW = b"7\t0\tlast\n"

# With this little memory an INSERT writes many parts long before its end.
SMALL_BATCHES = {"max_memory_usage": 150_000_000}


@pytest.fixture(scope="module")
def rows():
    return "".join(f"{i}\t{i % 3}\tnote {i}\n" for i in range(ROWS)).encode()


@pytest.fixture
def server(start_node):
    node = start_node()
    node.query(CREATE)
    return node


def part_files(node):
    return sorted(path.name for path in (node.data_dir / "parts").iterdir())


def begin_upload(node, data):
    """Sends all of an INSERT but its last row, and waits until parts of it are on disk."""
    address = urlsplit(node.url)
    connection = socket.create_connection((address.hostname, address.port))
    target = f"/?max_memory_usage={SMALL_BATCHES['max_memory_usage']}&query={quote(INSERT)}"
    head = f"POST {target} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: {len(data) + len(LAST_ROW)}\r\n\r\n"
    connection.sendall(head.encode() + data)
    eventually(lambda: any(name.endswith(".tmp") for name in part_files(node)), True)
    return connection


def finish_upload(connection):
    with connection:
        connection.sendall(LAST_ROW)
        return connection.recv(65536).decode()


def test_a_bad_last_line_leaves_no_row(server, rows):
    error = server.error(INSERT, rows + b"oops\t0\tbad\n", **SMALL_BATCHES)
    assert str(ROWS + 1) in error.text
    assert server.value("SELECT count() FROM events") == "0"
    assert part_files(server) == []

    server.query(INSERT, rows, **SMALL_BATCHES)
    server.restart()
    assert server.rows("SELECT count(), sum(id) FROM events") == [[str(ROWS), str(ROWS * (ROWS - 1) // 2)]]


def test_a_value_that_does_not_fit_is_refused_with_its_row_and_column(server):
    error = server.error(INSERT, b"1\t1\tfits\n2\t256\ttoo big\n")
    assert "row 2" in error.text.lower()
    assert "kind" in error.text
    assert server.value("SELECT count() FROM events") == "0"


def test_an_upload_cut_off_between_two_rows_leaves_no_row(server, rows):
    connection = begin_upload(server, rows)
    assert server.value("SELECT count() FROM events") == "0"
    connection.close()
    eventually(lambda: part_files(server), [])
    assert server.value("SELECT count() FROM events") == "0"


def test_kill_in_mid_insert_leaves_no_row_and_no_file(server, rows):
    server.query("INSERT INTO events VALUES (1, 1, 'acknowledged')")
    committed = part_files(server)
    with begin_upload(server, rows):
        server.restart()
    assert server.value("SELECT note FROM events") == "acknowledged"
    assert part_files(server) == committed
    assert not (server.data_dir / "detached").exists()


def test_an_insert_outlives_alter_and_truncate(server, rows):
    connection = begin_upload(server, rows)
    server.query("ALTER TABLE events DROP COLUMN note, ADD COLUMN next UInt64 DEFAULT id + 1")
    server.query("TRUNCATE TABLE events")
    assert finish_upload(connection).startswith("HTTP/1.1 200")
    assert server.rows("SELECT count(), sum(next - id) FROM events") == [[str(ROWS + 1)] * 2]


def test_an_insert_does_not_reach_a_new_table_of_the_same_name(server, rows):
    connection = begin_upload(server, rows)
    server.query("DROP TABLE events")
    server.query(CREATE)
    assert not finish_upload(connection).startswith("HTTP/1.1 200")
    assert server.value("SELECT count() FROM events") == "0"
    eventually(lambda: part_files(server), [])


def test_concurrent_inserts_and_merges_survive_kills(server):
    """Every INSERT has one row in each of three partitions."""
    acknowledged = set()

    def write(first_id, stop):
        with suppress(OSError, QueryError):
            for n in range(first_id, first_id + 100_000):
                server.query(f"INSERT INTO events VALUES ({n}, 0, ''), ({n}, 1, ''), ({n}, 2, '')")
                acknowledged.add(n)
                if stop.is_set():
                    return

    for round_ in range(3):
        stop = threading.Event()
        wanted = len(acknowledged) + 150
        with ThreadPoolExecutor() as pool:
            for writer in range(4):
                pool.submit(write, (round_ * 4 + writer) * 100_000, stop)
            try:
                while len(acknowledged) < wanted:
                    assert server.value("SELECT count() % 3 FROM events WHERE id + 1 > 0") == "0"
            finally:
                server.kill()
                stop.set()
        server.start()
        copies = {int(n): count for n, count in server.rows("SELECT id, count() FROM events GROUP BY id")}
        assert set(copies.values()) == {"3"}
        assert acknowledged <= copies.keys()
    eventually(lambda: len(part_files(server)) < 40, True)


def test_inserts_race_with_optimize_alter_and_stopped_merges(server):
    stop = threading.Event()

    def repeat(*statements):
        rounds = 0
        while not stop.is_set():
            for statement in statements:
                try:
                    server.query(statement)
                except QueryError as error:
                    assert statement.startswith("OPTIMIZE") and error.name == "ABORTED"
            rounds += 1
        return rounds

    with ThreadPoolExecutor(8) as pool:
        insert = "INSERT INTO events (id, kind) VALUES (1, 0), (2, 1)"
        writers = [pool.submit(repeat, insert) for _ in range(3)]
        others = [
            pool.submit(repeat, "OPTIMIZE TABLE events FINAL"),
            pool.submit(repeat, "ALTER TABLE events ADD COLUMN x DEFAULT id * 2", "ALTER TABLE events DROP COLUMN x"),
            pool.submit(
                repeat, "SYSTEM STOP MERGES events", "SYSTEM START MERGES events", "SELECT sum(id) FROM events"
            ),
        ]
        threading.Timer(3, stop.set).start()
    inserts = sum(writer.result() for writer in writers)
    assert all(other.result() > 0 for other in others)
    server.restart()
    assert server.rows("SELECT count(), sum(id) FROM events") == [[str(2 * inserts), str(3 * inserts)]]


def test_a_token_is_remembered_across_a_restart(server):
    server.query(INSERT, LAST_ROW, insert_deduplication_token="batch 1")
    server.restart()
    server.query(INSERT, LAST_ROW, insert_deduplication_token="batch 1")
    assert server.value("SELECT count() FROM events") == "1"
