"""UPDATE, DELETE and MODIFY COLUMN: what they write, and what they do among INSERTs, replicas and crashes."""

import http.client
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import CLUSTER, QueryError, eventually
from harness.replicated import ENGINE, TABLE_PATH, create, files, sync, znodes

COLUMNS = "(id UInt64, p UInt8, v String, mark UInt8)"
PLAIN = f"CREATE TABLE t {COLUMNS} ENGINE = MergeTree PARTITION BY p ORDER BY id"
REPLICATED = PLAIN.replace("MergeTree", ENGINE)
FILL = "INSERT INTO t SELECT number, number % 2, toString(intHash32(number)), 0 FROM numbers({})"
DIGEST = "SELECT count(), sum(cityHash64(id, toString(v), mark)), any(toTypeName(v)) FROM t"
TYPE = "SELECT type FROM system.columns WHERE table = 't' AND name = 'v'"


@pytest.fixture
def pair(start_cluster):
    first, second = start_cluster()
    create(first, second, sql=REPLICATED)
    return first, second


@pytest.fixture(params=["plain", "replicated"])
def nodes(request, start_node):
    """Two servers to write to, which for a plain table are the same one."""
    if request.param == "replicated":
        return request.getfixturevalue("pair")
    node = start_node()
    node.query(PLAIN)
    return node, node


def settle(first, second):
    if first is not second:
        sync(first, second)


@contextmanager
def steady_inserts(nodes):
    """Yields the ids of the rows that have been acknowledged. Every INSERT must succeed."""
    acknowledged = []
    ids = itertools.count(1_000_000)
    stop = threading.Event()

    def write(node):
        while not stop.is_set():
            n = next(ids)
            node.query(f"INSERT INTO t VALUES ({n}, {n % 2}, '{n}', 0)")
            acknowledged.append(n)

    def await_more():
        wanted = len(acknowledged) + 10
        eventually(lambda: len(acknowledged) >= wanted or any(writer.done() for writer in writers), True)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, node) for node in nodes]
        try:
            await_more()
            yield acknowledged
            await_more()
        finally:
            stop.set()
        for writer in writers:
            writer.result()


def bytes_written_by(node, sql):
    before = set(files(node))
    node.query(sql, alter_sync=2)
    return sum(file.stat().st_size for file in set(files(node)) - before)


def test_a_small_change_writes_a_small_file(nodes):
    a, b = nodes
    table_bytes = bytes_written_by(a, FILL.format(300_000))
    settle(a, b)
    assert 0 < bytes_written_by(b, "DELETE FROM t WHERE id = 123456") < table_bytes / 200
    assert 0 < bytes_written_by(a, "UPDATE t SET mark = 1 WHERE id % 1000 = 1") < table_bytes / 100
    assert bytes_written_by(a, "UPDATE t SET v = '' WHERE id = 999999 OR mark = 2") == 0
    for node in nodes:
        assert sum(file.stat().st_size for file in files(node)) < table_bytes * 1.02
        node.restart()
        assert node.rows("SELECT count(), sum(mark) FROM t") == [["299999", "300"]]


def test_an_overlay_that_a_newer_one_hides_is_removed(start_node):
    node = start_node()
    node.query(PLAIN)
    node.query("INSERT INTO t SELECT number, 0, '', 0 FROM numbers(100)")
    for n in range(10):
        node.query(f"DELETE FROM t WHERE id = {n}")
        node.query(f"UPDATE t SET mark = {n} WHERE 1")
    eventually(lambda: len(files(node)), 3)
    node.query("OPTIMIZE TABLE t FINAL")
    eventually(lambda: len(files(node)), 1)
    assert node.rows("SELECT count(), min(id), min(mark) FROM t") == [["90", "10", "9"]]


def test_update_failing_alter_and_type_change_during_inserts_on_both_sides(nodes):
    a, b = nodes
    a.query(FILL.format(100_000))
    a.query("INSERT INTO t VALUES (999999, 1, 'not a number', 0)")
    with steady_inserts(nodes) as acknowledged:
        earlier = list(acknowledged)
        b.query("ALTER TABLE t UPDATE mark = mark + 1 WHERE 1")
        error = a.error("ALTER TABLE t UPDATE mark = 9 WHERE 1, MODIFY COLUMN v UInt64")
        assert "'not a number'" in str(error)
        assert a.value(TYPE) == b.value(TYPE) == "String"
        b.query("DELETE FROM t WHERE id = 999999")
        for node, type_name in [(a, "UInt64"), (b, "String"), (a, "Int64")]:
            node.query(f"ALTER TABLE t MODIFY COLUMN v {type_name}")

    settle(a, b)
    for node in nodes:
        assert node.value(TYPE) == "Int64"
        assert node.query("SELECT v FROM t WHERE id >= 999999 ORDER BY id").split() == [
            str(n) for n in sorted(acknowledged)
        ]
        assert node.value(f"SELECT count() FROM t WHERE mark = 1 AND (id < 100000 OR id IN {earlier})") == str(
            100_000 + len(earlier)
        )
        assert node.value("SELECT max(mark) FROM t") == "1"
    assert a.query(DIGEST) == b.query(DIGEST)


@pytest.mark.parametrize("value", ["7", "seven"])
def test_an_insert_that_an_alter_overtakes_is_converted_or_fails_whole(nodes, value):
    a, b = nodes

    def body():
        yield b"1\t0\t1\t0\n" + b"2\t0\t2\t0\n" * 300_000
        eventually(lambda: b.value("SELECT count() FROM system.processes WHERE query LIKE 'INSERT%'"), "1")
        a.query("ALTER TABLE t MODIFY COLUMN v UInt8")
        yield f"3\t1\t{value}\t0\n".encode()

    reply = b.request(body(), query="INSERT INTO t FORMAT TSV")
    settle(a, b)
    if value == "7":
        assert reply.status == 200, reply.text
        assert a.rows("SELECT count(), sum(v) FROM t") == [["300002", "600008"]]
    else:
        assert "'seven'" in reply.text
        assert a.value("SELECT count() FROM t") == "0"


def test_updates_on_both_replicas_take_turns(pair):
    a, b = pair
    a.query(FILL.format(1000))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda node: node.query("UPDATE t SET mark = mark + 1 WHERE 1"), [a, b] * 6))
    sync(a, b)
    assert a.query("SELECT DISTINCT mark FROM t") == b.query("SELECT DISTINCT mark FROM t") == "12\n"
    eventually(lambda: "hold" in znodes(a, TABLE_PATH), False)


def test_on_cluster_updates_once_and_a_deletion_forgets_only_its_partitions(pair):
    a, b = pair
    inserts = ["INSERT INTO t VALUES (1, 0, 'x', 0)", "INSERT INTO t VALUES (2, 1, 'y', 0)"]
    for insert in inserts:
        a.query(insert)
    a.query(f"ALTER TABLE t ON CLUSTER {CLUSTER} UPDATE mark = mark + 1 WHERE id IN (SELECT number FROM numbers(5))")
    a.query(f"DELETE FROM t ON CLUSTER {CLUSTER} WHERE id = 1")
    for insert in inserts:
        b.query(insert)
    sync(a, b)
    for node in pair:
        assert node.query("SELECT id, mark FROM t ORDER BY id") == "1\t0\n2\t1\n"
        assert node.value("SELECT count() FROM system.mutations WHERE is_done") == "2"


def test_a_replica_that_was_down_and_a_new_one_catch_up(start_cluster):
    a, b, c = start_cluster(3)
    create(a, b, sql=REPLICATED)
    a.query(FILL.format(100_000))
    a.query("OPTIMIZE TABLE t FINAL", alter_sync=2)
    b.stop()
    a.query("DELETE FROM t WHERE id % 7 = 0")
    a.query("INSERT INTO t VALUES (200000, 0, '1', 0)")
    a.query("ALTER TABLE t MODIFY COLUMN v UInt64")
    a.query("INSERT INTO t VALUES (200001, 0, 2, 0)")
    a.query("OPTIMIZE TABLE t PARTITION 0")
    a.query("UPDATE t SET mark = 3 WHERE id % 5 = 0")
    a.restart()  # It no longer has the parts that were replaced.

    create(c, sql=REPLICATED.replace("v String", "v UInt64"))
    sync(b.start(), c)
    assert a.query(DIGEST) == b.query(DIGEST) == c.query(DIGEST)


def test_a_replica_keeps_the_old_schema_until_it_has_the_converted_parts(pair):
    a, b = pair
    a.query(FILL.format(1000))
    sync(b)
    before = b.query(DIGEST)
    b.stop()
    a.query("ALTER TABLE t MODIFY COLUMN v UInt64")
    a.stop()

    b.start()
    eventually(lambda: b.value("SELECT queue_size FROM system.replicas"), "1")
    b.restart()
    assert b.query(DIGEST) == before
    sync(a.start(), b)
    assert b.query(DIGEST) == a.query(DIGEST) != before


def test_a_rewrite_outlives_its_writer(pair):
    a, b = pair
    a.query(FILL.format(1000))
    a.query("ALTER TABLE t MODIFY COLUMN v UInt64, DELETE WHERE id < 10")
    after = a.query(DIGEST)
    a.kill()
    eventually(lambda: b.query(DIGEST), after)


def test_kill_in_mid_alter_leaves_all_or_nothing(nodes):
    a, b = nodes
    a.query(FILL.format(1_000_000))
    started = time.monotonic()
    a.query("ALTER TABLE t MODIFY COLUMN v UInt64, UPDATE mark = mark + 1 WHERE 1")
    duration = time.monotonic() - started
    facts = "SELECT count(), sum(toUInt64(v)), uniqExact(mark), any(mark) % 2 = (any(toTypeName(v)) = 'UInt64') FROM t"
    expected = a.query(facts)

    for share in (0.2, 0.6, 0.95):
        other_type = "String" if a.value(TYPE) == "UInt64" else "UInt64"
        with ThreadPoolExecutor() as pool:
            alter = pool.submit(a.query, f"ALTER TABLE t MODIFY COLUMN v {other_type}, UPDATE mark = mark + 1 WHERE 1")
            time.sleep(duration * share)
            a.kill()
            assert isinstance(alter.exception(), OSError | http.client.HTTPException | QueryError | None)
        a.start()
        settle(a, b)
        assert a.query(facts) == b.query(facts) == expected
        assert alter.exception() or a.value(TYPE) == other_type
    b.query("UPDATE t SET mark = 0 WHERE 1")
    assert not list(a.data_dir.glob("parts/*.tmp"))
