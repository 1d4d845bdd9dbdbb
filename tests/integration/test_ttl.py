"""TTL in the background, on one node and on two replicas. tests/sql/ttl has the rules themselves."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import CLUSTER, eventually
from harness.replicated import ENGINE, IDS, TABLE_PATH, create, files, sync

COLUMNS = "(id UInt32, at DateTime, secret String DEFAULT 'gone' TTL at - 3600)"
CLAUSES = "ORDER BY id TTL at SETTINGS merge_with_ttl_timeout = 0"
LEVELS = "SELECT level FROM system.parts WHERE table = 't'"


@pytest.fixture(params=["plain", "replicated"])
def nodes(request, start_node):
    """Every node that has the table t."""
    if request.param == "plain":
        node = start_node()
        node.query(f"CREATE TABLE t {COLUMNS} ENGINE = MergeTree {CLAUSES}")
        return [node]
    first, second = request.getfixturevalue("start_cluster")()
    first.query(f"CREATE TABLE t ON CLUSTER {CLUSTER} {COLUMNS} ENGINE = {ENGINE} {CLAUSES}")
    return [first, second]


def test_a_lone_part_expires_when_its_time_comes(nodes):
    nodes[0].query("INSERT INTO t VALUES (1, now() + 2, 'a'), (2, now() + 3602, 'b'), (3, now() + 9000, 'c')")
    assert nodes[0].value("SELECT count() FROM t") == "3"
    for node in nodes:
        eventually(lambda node=node: node.rows("SELECT id, secret FROM t"), [["2", "gone"], ["3", "c"]])

    level = nodes[0].value(LEVELS)
    time.sleep(1.2)
    assert nodes[0].value(LEVELS) == level, "what has expired must not start more merges"


def test_expiry_goes_on_after_a_restart(nodes):
    nodes[0].query("INSERT INTO t VALUES (1, now() + 2, 'a')")
    for node in nodes:
        node.restart()
    for node in nodes:
        eventually(lambda node=node: node.value("SELECT count() FROM system.parts WHERE table = 't'"), "0")


def test_an_expired_part_is_dropped_unread(start_node):
    node = start_node()
    node.query("CREATE TABLE t (id UInt64, at DateTime) ORDER BY id TTL at SETTINGS ttl_only_drop_parts = 1")
    node.query("SYSTEM STOP TTL MERGES t")
    node.query("INSERT INTO t SELECT rand64(), '2001-01-01' FROM numbers(10000)")
    with files(node)[0].open("r+b") as part:
        part.write(b"\xff" * 1000)
    node.query("INSERT INTO t VALUES (1, '2001-01-01 00:00:00'), (2, '2100-01-01 00:00:00')")

    node.query("SYSTEM START TTL MERGES t")
    eventually(lambda: node.value("SELECT count() FROM t"), "2")
    assert node.query(IDS) == "1\n2\n"


def test_a_part_that_is_older_than_the_rule_expires_too(start_node):
    node = start_node()
    node.query("CREATE TABLE t (id UInt64, at DateTime) ORDER BY id")
    node.query("INSERT INTO t VALUES (1, now()), (2, now() + 9000)")
    node.query("ALTER TABLE t MODIFY TTL at + 3")
    assert node.value(LEVELS) == "0", "nothing has expired, so nothing is written"
    eventually(lambda: node.query(IDS), "2\n")


def test_a_late_replica_merges_as_of_the_log_entry(start_cluster):
    first, second = start_cluster()
    create(first, second, sql=f"CREATE TABLE t (id UInt32, at DateTime) ENGINE = {ENGINE} ORDER BY id TTL at")
    for node in (first, second):
        node.query("SYSTEM STOP MERGES t")
    first.query("INSERT INTO t VALUES (1, '2001-01-01 00:00:00'), (2, now() + 3), (3, now() + 9000)")
    sync(second)
    first.query("SYSTEM START MERGES t")
    eventually(lambda: first.query(IDS), "2\n3\n")
    first.query("ALTER TABLE t REMOVE TTL")
    assert "ttl time: 0" not in first.query(f"SELECT value FROM system.zookeeper WHERE path = '{TABLE_PATH}/log'")

    eventually(lambda: first.value("SELECT at < now() FROM t WHERE id = 2"), "1")
    first.stop()
    second.query("SYSTEM START MERGES t")
    eventually(lambda: second.query(IDS), "2\n3\n")


def test_modify_ttl_during_inserts_on_both_replicas(start_cluster):
    first, second = start_cluster()
    create(first, second, sql=f"CREATE TABLE t (id UInt32, at Date) ENGINE = {ENGINE} ORDER BY id")

    def write(node, ids):
        for id_ in ids:
            node.query(f"INSERT INTO t VALUES ({id_}, '2001-01-01'), ({id_}, '2100-01-01')")

    write(first, [0])
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, first, range(1, 20)), pool.submit(write, second, range(20, 40))]
        second.query(f"ALTER TABLE t ON CLUSTER {CLUSTER} MODIFY TTL at + INTERVAL 1 DAY")
        assert first.value("SELECT count() FROM t WHERE id = 0") == "1"
        for writer in writers:
            writer.result()
    for node in (first, second):
        eventually(
            lambda node=node: node.rows("SELECT count(), uniqExact(id), min(at) FROM t"), [["40", "40", "2100-01-01"]]
        )


def test_system_merges_lists_a_merge_while_it_runs(db):
    db.query("CREATE TABLE t (id UInt32, at DateTime) ORDER BY id")
    db.query("INSERT INTO t SELECT number, if(number % 2, now() + 9000, toDateTime(1000)) FROM numbers(5000000)")
    merges = "SELECT table, source_part_names, result_part_name FROM system.merges WHERE database = currentDatabase()"
    with ThreadPoolExecutor() as pool:
        alter = pool.submit(db.query, "ALTER TABLE t MODIFY TTL at")
        seen = []
        while not seen and not alter.done():
            seen = db.rows(merges)
        alter.result()
    assert seen == [["t", "['all_1_1_0']", "all_1_1_1"]]
    assert db.rows(merges) == []
