"""Rights hold through ON CLUSTER, replicated tables, Distributed tables and cluster()."""

import pytest

from harness import ZooKeeper
from harness.shards import ShardedCluster
from harness.users import USERS

pytestmark = pytest.mark.xdist_group("access")

DENIED = "ACCESS_DENIED"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rights")
    zookeeper = ZooKeeper(folder / "zookeeper")
    nodes = ShardedCluster(folder, zookeeper, (1, 1), users=USERS)
    try:
        zookeeper.start()
        nodes.start()
        for name in ("shop", "news", "vault"):
            nodes.on_each(f"CREATE DATABASE {name}")
            nodes.on_each(f"CREATE TABLE {name}.t (k UInt32) ENGINE = ReplicatedMergeTree ORDER BY k")
            nodes.on_each(f"INSERT INTO {name}.t VALUES (1)")
            nodes.on_each(f"CREATE TABLE shop.all_{name} AS {name}.t ENGINE = Distributed(sharded, {name}, t, k)")
        yield nodes
    finally:
        nodes.kill()
        zookeeper.kill()


@pytest.fixture
def owner(cluster):
    return cluster[0].with_params(user="owner", database="shop")


def test_on_cluster_needs_the_same_rights(owner):
    create = "CREATE TABLE made ON CLUSTER sharded (k UInt32) ENGINE = ReplicatedMergeTree ORDER BY k"
    assert owner.error(create, user="writer").name == DENIED
    owner.query(create)
    for sql in (
        "DROP TABLE vault.t ON CLUSTER sharded",
        "CREATE TABLE stolen ON CLUSTER sharded ORDER BY k AS SELECT * FROM vault.t",
        "CREATE MATERIALIZED VIEW stolen ON CLUSTER sharded TO made AS SELECT * FROM vault.t",
        "ALTER TABLE t ON CLUSTER sharded DELETE WHERE k IN (SELECT k FROM vault.t)",
        "SYSTEM RELOAD CONFIG ON CLUSTER sharded",
    ):
        assert owner.error(sql).name == DENIED, sql
    owner.query("CREATE MATERIALIZED VIEW fed ON CLUSTER sharded TO made AS SELECT * FROM news.t")


def test_a_new_table_cannot_become_a_replica_of_another_database(owner):
    create = "CREATE TABLE twin (k UInt32) ENGINE = ReplicatedMergeTree('{}', 'twin') ORDER BY k"
    assert owner.error(create.format("/clickhouse/tables/{shard}/vault/t")).name == DENIED
    assert owner.error(create.format("/clickhouse/tables/{shard}/shop/../vault/t")).name == "BAD_ARGUMENTS"
    assert owner.error("CREATE TABLE twin AS news.t").name == DENIED
    owner.query(create.format("/clickhouse/tables/{shard}/{database}/twin"))


def test_shards_are_read_with_the_rights_of_the_user(owner):
    assert owner.value("SELECT count() FROM all_news") == "2"
    assert owner.value("SELECT count() FROM cluster(sharded, system.replicas) WHERE database = 'vault'") == "0"
    for local in (0, 1):
        for source in (
            "all_vault",
            "cluster(sharded, vault.t)",
            "cluster(sharded, view(SELECT * FROM vault.t))",
            "clusterAllReplicas(sharded, system.errors)",
            "cluster(sharded, file('a.csv'))",
        ):
            assert owner.error(f"SELECT count() FROM {source}", prefer_localhost_replica=local).name == DENIED, source
    assert owner.error("CREATE TABLE door (k UInt32) ENGINE = Distributed(sharded, news, t)").name == DENIED
    owner.query("CREATE TABLE door (k UInt32) ENGINE = Distributed(sharded, shop, t)")


def test_shards_are_written_with_the_rights_of_the_user(cluster, owner):
    rows = "INSERT INTO {} SELECT number FROM numbers(10)"
    assert owner.error(rows.format("all_shop"), user="reader").name == DENIED
    for local in (0, 1):
        assert owner.error(rows.format("all_news"), prefer_localhost_replica=local).name == DENIED
    move = "ALTER TABLE {} MOVE PARTITION tuple() FROM SHARD 1 TO SHARD 2"
    assert owner.error(move.format("all_news")).name == DENIED
    assert owner.value("SELECT count() FROM all_news") == "2"

    owner.query(rows.format("all_shop"), user="writer")
    assert owner.error(move.format("all_shop"), user="writer").name == DENIED
    owner.query(move.format("all_shop"))
    assert cluster[1].value("SELECT count() FROM shop.t") == "12"


def test_each_node_applies_its_own_users(cluster, owner):
    other = cluster[1]
    try:
        for users in ({**USERS, "owner": {"rights": {}}}, {"default": {}}):
            other.config["users"] = users
            other.reload()
            assert owner.error("SELECT count() FROM all_shop").name == DENIED
            assert owner.error("DROP TABLE IF EXISTS missing ON CLUSTER sharded").name == DENIED
    finally:
        other.config["users"] = USERS
        other.reload()
