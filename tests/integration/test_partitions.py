"""Partition commands through crashes and on two replicas. tests/sql/partitions has the commands themselves."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import CLUSTER, eventually
from harness.replicated import CREATE, IDS, create, files, sync

PLAIN = "CREATE TABLE {} (id UInt64, p UInt8) PARTITION BY p ORDER BY id"
OTHER = CREATE.replace("TABLE t", "TABLE other").replace("/t'", "/other'")
DETACHED = "SELECT name FROM system.detached_parts ORDER BY name"


@pytest.fixture
def pair(start_cluster):
    first, second = start_cluster()
    create(first, second)
    first.query("INSERT INTO t VALUES (1, 1), (2, 2)")
    return first, second


def assert_ids(nodes, expected, table="t"):
    for node in nodes:
        ids = node.query(f"SELECT id FROM {table} ORDER BY id", select_sequential_consistency=1)
        assert [int(id_) for id_ in ids.split()] == expected


def test_detached_and_shared_files_last_through_a_crash(start_node):
    node = start_node()
    node.query(PLAIN.format("t"))
    node.query(PLAIN.format("other"))
    node.query("INSERT INTO t VALUES (1, 1), (2, 2), (3, 2)")
    node.query("DELETE FROM t WHERE id = 3")
    node.query("ALTER TABLE other ATTACH PARTITION 1 FROM t")
    node.query("ALTER TABLE t DROP PARTITION 1, DETACH PARTITION 2")
    node.kill()
    node.start()
    assert_ids([node], [1], "other")
    node.query("ALTER TABLE t ATTACH PARTITION 2")
    assert_ids([node], [2])

    node.query("ALTER TABLE t DETACH PARTITION 2")
    node.query("DROP TABLE t, other SYNC")
    eventually(lambda: files(node) == [])


def test_no_query_sees_half_of_a_move(db):
    db.query(PLAIN.format("t"))
    db.query(PLAIN.format("other"))
    db.query("INSERT INTO t SELECT number, 1 FROM numbers(100)")

    def move(source, target):
        for _ in range(15):
            db.query(f"ALTER TABLE {source} MOVE PARTITION 1 TO TABLE {target}")

    with ThreadPoolExecutor() as pool:
        movers = [pool.submit(move, "t", "other"), pool.submit(move, "other", "t")]
        while not all(mover.done() for mover in movers):
            assert db.value("SELECT count() FROM (SELECT id FROM t UNION ALL SELECT id FROM other)") == "100"
        for mover in movers:
            mover.result()


def test_a_dropped_partition_can_be_inserted_again(pair):
    first, second = pair
    first.query("INSERT INTO t VALUES (3, 3)")
    second.query("ALTER TABLE t DROP PARTITION 3")
    assert_ids(pair, [1, 2])
    first.query("INSERT INTO t VALUES (3, 3)")
    first.query("INSERT INTO t VALUES (1, 1), (2, 2)")
    assert_ids(pair, [1, 2, 3])


def test_one_replica_attaches_what_another_detached(pair):
    first, second = pair
    sync(second)
    first.query("ALTER TABLE t DETACH PARTITION 1")
    assert_ids(pair, [2])
    second.restart()
    assert first.query(DETACHED) == second.query(DETACHED) == "1_0_0_0\n"

    second.query("ALTER TABLE t ATTACH PART '1_0_0_0'")
    first.query("ALTER TABLE t ATTACH PARTITION 1")
    assert_ids(pair, [1, 2])
    assert first.query(DETACHED) == second.query(DETACHED) == ""


def test_on_cluster_runs_each_command_once(pair):
    first, second = pair
    create(*pair, sql=OTHER)
    second.query("INSERT INTO other VALUES (10, 1), (20, 2), (30, 3)")
    for command in ("REPLACE PARTITION 1 FROM other", "ATTACH PARTITION 2 FROM other", "DETACH PARTITION ALL"):
        first.query(f"ALTER TABLE t ON CLUSTER {CLUSTER} {command}")
    assert first.query(IDS) == second.query(IDS) == ""
    second.query(f"ALTER TABLE t ON CLUSTER {CLUSTER} ATTACH PARTITION ALL")
    assert first.query(IDS) == second.query(IDS) == "2\n10\n20\n"

    first.query(f"ALTER TABLE other ON CLUSTER {CLUSTER} MOVE PARTITION 3 TO TABLE t")
    assert_ids(pair, [2, 10, 20, 30])
    assert_ids(pair, [10, 20], "other")


def test_a_replica_that_was_down_catches_up(pair):
    first, second = pair
    create(*pair, sql=OTHER)
    first.query(PLAIN.format("staging"))
    first.query("INSERT INTO staging VALUES (10, 1)")
    second.stop()
    first.query("ALTER TABLE t REPLACE PARTITION 1 FROM staging")
    first.query("ALTER TABLE t ATTACH PARTITION 1 FROM staging")
    first.query("ALTER TABLE t MOVE PARTITION 2 TO TABLE other")
    assert first.error("ALTER TABLE t MOVE PARTITION 1 TO TABLE staging").code == 48
    second.start()
    assert_ids(pair, [10, 10])
    assert_ids(pair, [2], "other")
