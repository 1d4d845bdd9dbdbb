"""Replicated tables whose writers race with kill -9, silent peers, expired sessions and one another."""

import http.client
import itertools
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import QueryError, eventually
from harness.replicated import IDS, TABLE_PATH, create, files, sync, znodes


def copies(node, n):
    reply = node.request(f"INSERT INTO t VALUES ({n}, 0)")
    assert reply.status == 200, reply.text
    return int(reply.headers["X-Varve-Copies"])


def test_a_silent_peer_is_passed_over_until_it_has_caught_up(start_cluster, zookeeper):
    a, b = start_cluster(zookeeper={"hosts": [zookeeper.address], "session_timeout_ms": 60000})
    create(a, b)
    b.send_signal(signal.SIGSTOP)
    assert [copies(a, n) for n in range(5)] == [1] * 5
    assert a.log.count("passed over") == 1
    b.send_signal(signal.SIGCONT)
    numbers = itertools.count(5)
    eventually(lambda: copies(a, next(numbers)), 2)
    sync(b)
    assert a.query(IDS) == b.query(IDS)


def test_a_part_whose_only_holder_is_down_blocks_nothing_else(start_cluster):
    a, b = start_cluster()
    create(a, b)
    b.stop()
    a.query("INSERT INTO t VALUES (1, 0), (1, 1)")
    a.stop()
    b.start()
    for n in range(2, 12):
        b.query(f"INSERT INTO t VALUES ({n}, 0)")
    b.query("ALTER TABLE t ADD COLUMN x UInt8")
    assert b.value("SELECT count(), min(id) FROM t") == "10\t2"
    eventually(lambda: int(b.value("SELECT count() FROM system.parts WHERE table = 't' AND active")) < 5)
    assert "No active replica" in b.value("SELECT last_exception FROM system.replication_queue LIMIT 1")
    a.start()
    sync(a, b)
    assert a.value("SELECT count() FROM t") == b.value("SELECT count() FROM t") == "12"


def test_concurrent_writers_lose_and_double_nothing(start_cluster, zookeeper):
    nodes = start_cluster(zookeeper={"hosts": [zookeeper.address], "session_timeout_ms": 2000}).nodes
    create(*nodes)
    numbers = itertools.count()
    acknowledged = []
    done = threading.Event()

    def write(first_node):
        """Each INSERT has a row in three partitions, and is sent to one node after the other until it succeeds."""
        while not done.is_set():
            n = next(numbers)
            for attempt in itertools.count(first_node):
                try:
                    nodes[attempt % 2].query(f"INSERT INTO t VALUES ({n}, 0), ({n}, 1), ({n}, 2)")
                    break
                except (QueryError, OSError, http.client.HTTPException):
                    assert attempt < 300
                    time.sleep(0.1)
            acknowledged.append(n)

    def write_some_more():
        goal = len(acknowledged) + 60
        eventually(lambda: len(acknowledged) >= goal, timeout=60)
        for node in nodes:
            assert node.query("SELECT id FROM t GROUP BY id HAVING count() != 3") == ""

    def expire_session(node, witness):
        node.send_signal(signal.SIGSTOP)
        eventually(lambda: witness.value("SELECT active_replicas FROM system.replicas"), "1")
        node.send_signal(signal.SIGCONT)
        eventually(lambda: witness.value("SELECT active_replicas FROM system.replicas"), "2")

    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(write, n % 2) for n in range(6)]
        try:
            for node, other in (nodes, nodes[::-1]):
                write_some_more()
                node.restart()
                write_some_more()
                expire_session(node, other)
            zookeeper.kill()
            zookeeper.start()
            write_some_more()
        finally:
            done.set()
        for writer in writers:
            writer.result()

    sync(*nodes)
    expected = "".join(f"{n}\n" * 3 for n in sorted(acknowledged))
    assert nodes[0].query(IDS) == nodes[1].query(IDS) == expected


def test_replicas_agree_after_changes_race_with_inserts_and_a_crash(start_cluster):
    nodes = start_cluster(3).nodes
    create(*nodes)
    numbers = itertools.count()
    done = threading.Event()

    def write(node):
        while not done.is_set():
            n = next(numbers)
            node.query(f"INSERT INTO t (id, p) VALUES ({n}, 0), ({n}, 1)")

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, node) for node in nodes[:2] * 2]
        try:
            for turn in range(9):
                node = nodes[turn % 3]
                node.query(f"ALTER TABLE t ADD COLUMN c{turn} UInt64 DEFAULT id + {turn}")
                node.query("OPTIMIZE TABLE t FINAL")
                node.query(f"ALTER TABLE t DROP COLUMN c{turn}" if turn % 2 else "TRUNCATE TABLE t")
                if turn % 4 == 1:
                    nodes[2].restart()
                for reader in nodes:
                    assert reader.query("SELECT id FROM t GROUP BY id HAVING count() != 2") == ""
            eventually(lambda: int(nodes[2].value("SELECT count() FROM t")) > 50)
        finally:
            done.set()
        for writer in writers:
            writer.result()

    sync(*nodes)
    assert len({node.query("SELECT * FROM t ORDER BY id, p") for node in nodes}) == 1
    assert nodes[2].value("SELECT countIf(c0 != id OR c8 != id + 8) FROM t") == "0"


def test_drop_ends_the_inserts_that_race_with_it(start_cluster):
    a, b = start_cluster()
    create(a, b)
    numbers = itertools.count()

    def write_until_refused():
        while True:
            try:
                a.query(f"INSERT INTO t VALUES ({next(numbers)}, 0)")
            except QueryError as refusal:
                return refusal.name

    with ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write_until_refused) for _ in range(4)]
        eventually(lambda: int(b.value("SELECT count() FROM t")) > 30)
        a.query("DROP TABLE t SYNC")
        assert {writer.result() for writer in writers} <= {"UNKNOWN_TABLE", "TABLE_IS_DROPPED"}
    sync(b)
    assert znodes(b, f"{TABLE_PATH}/replicas") == ["server2"]
    eventually(lambda: files(a), [])
