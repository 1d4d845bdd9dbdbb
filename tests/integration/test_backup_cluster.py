"""BACKUP and RESTORE of replicated tables and of shards."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import eventually
from harness.cluster import CLUSTER
from harness.replicated import CREATE, IDS, create, files, sync, znodes
from harness.shards import SHARDS, ShardedCluster

ON_CLUSTER = f"ON CLUSTER {CLUSTER}"
SHOP = f"""
    CREATE DATABASE shop {ON_CLUSTER};
    CREATE TABLE shop.events {ON_CLUSTER} (batch UInt64, n UInt64) ENGINE = ReplicatedMergeTree ORDER BY (batch, n);
    ALTER TABLE shop.events {ON_CLUSTER} ADD COLUMN note String DEFAULT 'none';
    CREATE MATERIALIZED VIEW shop.totals {ON_CLUSTER} ENGINE = ReplicatedAggregatingMergeTree ORDER BY batch
        AS SELECT batch, countState() AS rows FROM shop.events GROUP BY batch
"""
CHECKSUM = "SELECT count(), sum(cityHash64(batch, n, note)) FROM shop.events"
COUNTED = "SELECT countMerge(rows) FROM shop.totals"
SEQUENTIAL = {"select_sequential_consistency": 1}


def insert(node, batch):
    node.query(f"INSERT INTO shop.events (batch, n) SELECT {batch}, number FROM numbers(100)")


def test_a_backup_during_inserts_restores_into_a_new_cluster(start_cluster, zookeeper, tmp_path):
    a, b = start_cluster(backups_path=str(tmp_path / "backups"))
    for sql in SHOP.split(";"):
        a.query(sql)
    insert(a, 0)
    a.query("ALTER TABLE shop.events UPDATE note = 'changed' WHERE n < 10")
    acknowledged = [0]
    stop = threading.Event()

    def keep_inserting():
        for batch in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(1)):
            insert(b, batch)
            acknowledged.append(batch)

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(keep_inserting)
        try:
            eventually(lambda: len(acknowledged) > 10)
            before = acknowledged[-1]
            a.query("BACKUP ALL TO File('live')")
            after = len(acknowledged)
            eventually(lambda: len(acknowledged) > after + 1)
        finally:
            stop.set()
        writer.result()
    prefixes = {n: b.value(f"{CHECKSUM} WHERE batch <= {n}") for n in range(before, after + 1)}
    a.kill()
    b.kill()
    zookeeper.erase()

    # Only the node that is asked has the backup.
    new = start_cluster(3, running=False)
    new[1].config["backups_path"] = str(tmp_path / "backups")
    for node in new:
        node.start()
    eventually(lambda: new[1].value(f"SELECT count() FROM clusterAllReplicas({CLUSTER}, system.one)"), "3")
    assert new[1].value(f"RESTORE ALL {ON_CLUSTER} FROM File('live')").endswith("RESTORED")
    last = int(new[0].value("SELECT max(batch) FROM shop.events"))
    for node in new:
        assert node.value(CHECKSUM) == prefixes[last]
        assert node.value(COUNTED) == str((last + 1) * 100)
    insert(new[2], 10**6)
    assert new[0].value(COUNTED, **SEQUENTIAL) == str((last + 2) * 100)


def test_replicas_get_the_rows_once_and_a_copy_has_its_own_path(start_cluster, tmp_path):
    a, b = start_cluster(backups_path=str(tmp_path / "backups"))
    create(a, b)
    a.query("INSERT INTO t VALUES (1, 0), (2, 1), (3, 1)")
    a.query("DELETE FROM t WHERE id = 3")
    b.query("BACKUP TABLE t TO File('t')")

    a.query("RESTORE TABLE t AS u FROM File('t')")
    assert b.error("RESTORE TABLE t AS u FROM File('t')").name == "CANNOT_RESTORE_TABLE"
    assert b.value("EXISTS u") == "0"
    b.query("RESTORE TABLE t AS u FROM File('t') SETTINGS structure_only = 1")
    b.query("INSERT INTO u VALUES (9, 0)")
    assert a.query("SELECT id FROM u ORDER BY id", **SEQUENTIAL) == "1\n2\n9\n"
    assert a.query(IDS, **SEQUENTIAL) == "1\n2\n"
    assert znodes(a, "/clickhouse/tables/01") == ["t", "t_as_default.u"]

    a.query("TRUNCATE TABLE t")
    a.query("RESTORE TABLE t FROM File('t')")
    sync(b)
    assert b.query(IDS) == "1\n2\n"


@pytest.fixture
def sharded(tmp_path, zookeeper):
    cluster = ShardedCluster(tmp_path / "cluster", zookeeper, (1, 2), backups_path=str(tmp_path / "backups"))
    yield cluster.start()
    cluster.kill()


def test_each_shard_is_backed_up_once_and_all_restore_or_none(sharded, tmp_path):
    first, second, third = sharded
    on_cluster = f"ON CLUSTER {SHARDS}"
    sharded.on_each(CREATE)
    sharded.on_each(f"CREATE TABLE everywhere AS t ENGINE = Distributed({SHARDS}, default, t, id)")
    sharded.on_each(
        "CREATE TABLE names (name String) ENGINE = ReplicatedMergeTree('/names', '{replica}') ORDER BY name"
    )
    first.query("INSERT INTO names VALUES ('once')")
    first.query("INSERT INTO t VALUES (2, 0)")
    third.query("INSERT INTO t VALUES (1, 0)")
    first.query(f"BACKUP DATABASE default {on_cluster} TO File('full')")
    first.query("INSERT INTO t VALUES (4, 1)")
    first.query(f"BACKUP DATABASE default {on_cluster} TO File('later') SETTINGS base_backup = File('full')")
    assert [len(list(tmp_path.glob(f"backups/later/shard{n}/*.part"))) for n in (1, 2)] == [1, 0]

    restore = f"RESTORE DATABASE default AS copy {on_cluster} FROM File('later')"
    whole = {file: file.read_bytes() for file in tmp_path.glob("backups/full/shard2/*.part")}
    for file, content in whole.items():
        file.write_bytes(content[::-1])
    before = files(first)
    assert first.error(restore).name == "BACKUP_DAMAGED"
    assert not any("copy" in node.query("SHOW DATABASES") for node in sharded) and files(first) == before
    for file, content in whole.items():
        file.write_bytes(content)

    first.query(restore)
    first.query("TRUNCATE TABLE t")
    assert [node.query(IDS, database="copy") for node in sharded] == ["2\n4\n", "1\n", "1\n"]
    assert third.query("SELECT id FROM copy.everywhere ORDER BY id") == "1\n2\n4\n"
    assert {node.query("SELECT * FROM copy.names") for node in sharded} == {"once\n"}
    assert "later/shard1" in first.error("RESTORE TABLE t AS u FROM File('later')").text

    second.kill()
    first.query(f"BACKUP TABLE t {on_cluster} TO File('without one')")
    third.config["backups_path"] = str(tmp_path / "its own")
    third.restart()
    eventually(lambda: "does not see" in first.error(f"BACKUP TABLE t {on_cluster} TO File('apart')").text)
    assert list(tmp_path.glob("*/apart/**/.*")) == []
