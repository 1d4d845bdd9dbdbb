"""Replicated tables under kill -9, lost replies, expired sessions and an absent ZooKeeper."""

import http.client
import itertools
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import QueryError, eventually
from harness.proxy import Proxy
from harness.replicated import CREATE, IDS, TABLE_PATH, create, files, sync, znodes

COMMIT = b"source replica: "  # Only a request that appends to a log holds this.


def copies(node, n):
    reply = node.request(f"INSERT INTO t VALUES ({n}, 0)")
    assert reply.status == 200, reply.text
    return int(reply.headers["X-Varve-Copies"])


@pytest.fixture
def behind_proxy(start_cluster, zookeeper):
    """Two replicas, of which the first reaches ZooKeeper through the proxy."""
    with Proxy(zookeeper.port) as proxy:
        cluster = start_cluster(0)
        a = cluster.add_node(zookeeper={"hosts": [proxy.address]}, clusters={})
        b = cluster.add_node(clusters={})
        create(a, b)
        yield a, b, proxy


@pytest.mark.parametrize("deliver", [True, False], ids=["reply", "request"])
def test_a_lost_commit_is_settled_and_stored_once(behind_proxy, deliver):
    a, b, proxy = behind_proxy
    proxy.cut_at(COMMIT, deliver=deliver)
    a.query("INSERT INTO t VALUES (1, 0)", insert_deduplicate=0)
    assert proxy.cuts == 1
    sync(b)
    assert a.query(IDS) == b.query(IDS) == "1\n"
    assert znodes(a, f"{TABLE_PATH}/log") == ["log-0000000000"]


@pytest.mark.parametrize("deliver", [True, False], ids=["committed", "not_committed"])
def test_a_crash_with_the_outcome_unknown_keeps_the_only_copy_if_the_log_names_it(behind_proxy, deliver):
    a, b, proxy = behind_proxy
    b.stop()
    proxy.refusing = True
    proxy.cut_at(COMMIT, deliver=deliver)
    assert a.error("INSERT INTO t VALUES (1, 0), (2, 1)").name == "UNKNOWN_STATUS_OF_INSERT"
    a.kill()
    proxy.refusing = False
    sync(a.start(), b.start())
    assert a.query(IDS) == b.query(IDS) == ("1\n2\n" if deliver else "")
    eventually(lambda: len(files(a)), 2 if deliver else 0)
    a.query("INSERT INTO t VALUES (1, 0), (2, 1)")
    assert a.query(IDS) == "1\n2\n"


def test_a_restart_does_not_wait_for_the_old_session(start_cluster, zookeeper):
    a, b = start_cluster(zookeeper={"hosts": [zookeeper.address], "session_timeout_ms": 60000})
    create(a, b)
    b.kill()
    assert copies(a, 1) == 1
    sync(b.start())
    assert b.query(IDS) == "1\n"
    assert copies(a, 2) == copies(b, 3) == 2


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


def test_without_zookeeper_the_server_starts_and_reads_and_writes_resume(start_cluster, zookeeper):
    a, b = start_cluster()
    create(a, b)
    a.query("INSERT INTO t VALUES (1, 0)")
    a.kill()
    zookeeper.kill()
    a.start()
    assert a.query(IDS) == "1\n"
    refusal = a.error("INSERT INTO t VALUES (2, 0)")
    assert refusal.code == 242 and "no connection to ZooKeeper" in refusal.text
    assert b.rows("SELECT is_readonly, is_session_expired FROM system.replicas") == [["1", "1"]]
    assert b.stop() == 0

    zookeeper.start()
    eventually(lambda: a.query("INSERT INTO t VALUES (3, 0)"), "")
    sync(b.start())
    assert a.query(IDS) == b.query(IDS) == "1\n3\n"


def test_znodes_that_vanish(start_cluster, zookeeper):
    a, b = start_cluster()
    create(a, b)
    a.query("INSERT INTO t VALUES (1, 0)")
    b.stop()
    with zookeeper.client() as client:
        client.delete(f"{TABLE_PATH}/replicas/server2", recursive=True)
        b.start().query("INSERT INTO t VALUES (2, 0)")
        assert znodes(a, f"{TABLE_PATH}/replicas") == ["server1", "server2"]
        sync(a)
        a.stop()
        b.stop()
        client.delete(TABLE_PATH, recursive=True)

    create(a.start(), sql=CREATE.replace("TABLE t", "TABLE u").replace("{replica}", "new"))
    assert "no longer has this table" in a.error("INSERT INTO t VALUES (3, 0)").text
    a.query("INSERT INTO u SELECT * FROM t")
    a.query("DROP TABLE t")
    assert a.value("SELECT count() FROM u", select_sequential_consistency=1) == "2"


def test_a_wiped_node_can_create_its_replica_again(start_cluster):
    a, b = start_cluster()
    create(a, b)
    a.query("INSERT INTO t VALUES (1, 0)")
    b.kill()
    shutil.rmtree(b.data_dir)
    create(b.start())
    sync(b)
    assert b.query(IDS) == "1\n"


def test_a_second_server_cannot_take_a_live_name(start_cluster):
    cluster = start_cluster(1)
    create(cluster[0])
    twin = cluster.add_node(node="server1")
    assert "under this server's name" in twin.error(CREATE).text
    assert copies(cluster[0], 1) == 1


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
        a.query("DROP TABLE t")
        assert {writer.result() for writer in writers} <= {"UNKNOWN_TABLE", "TABLE_IS_DROPPED"}
    sync(b)
    assert znodes(b, f"{TABLE_PATH}/replicas") == ["server2"]
    eventually(lambda: files(a), [])


def test_a_server_stops_while_zookeeper_is_silent(start_cluster, zookeeper):
    (a,) = start_cluster(1)
    create(a)
    zookeeper.send_signal(signal.SIGSTOP)
    try:
        assert a.stop() == 0
    finally:
        zookeeper.send_signal(signal.SIGCONT)
