"""The replicated table `t` that the tests of replication share."""

from pathlib import Path

from harness.node import Node
from harness.process import eventually

TABLE_PATH = "/clickhouse/tables/01/t"
ENGINE = "ReplicatedMergeTree('/clickhouse/tables/{shard}/t', '{replica}')"
CREATE = f"CREATE TABLE t (id UInt64, p UInt8) ENGINE = {ENGINE} PARTITION BY p ORDER BY id"
IDS = "SELECT id FROM t ORDER BY id"


def create(*nodes: Node, sql: str = CREATE) -> None:
    """Returns once the nodes know of each other, so that the first INSERT already has its second copy."""
    for node in nodes:
        node.query(sql)
    if len(nodes) > 1:
        knows_all = f"SELECT max(active_replicas) >= {len(nodes)} FROM system.replicas"
        eventually(lambda: [node.value(knows_all) for node in nodes], ["1"] * len(nodes))


def sync(*nodes: Node) -> None:
    for node in nodes:
        node.query("SYSTEM SYNC REPLICA t", receive_timeout=60)


def znodes(node: Node, path: str) -> list[str]:
    return node.query(f"SELECT name FROM system.zookeeper WHERE path = '{path}' ORDER BY name").split()


def files(node: Node) -> list[Path]:
    """The files of all its parts, whether or not queries see them."""
    return sorted(node.data_dir.glob("parts/*"))
