"""Nodes that share a ZooKeeper."""

from collections.abc import Iterator
from pathlib import Path

from harness.node import Node
from harness.zookeeper import ZooKeeper

CLUSTER = "cluster_1shards_1replicas"


class Cluster:
    """server1, server2 and so on. The first `size` of them are the replicas of CLUSTER's one shard.

    Keyword arguments replace keys in every node's configuration.
    """

    def __init__(self, folder: Path, zookeeper: ZooKeeper, size: int, /, **config: object) -> None:
        self.folder = folder
        self.zookeeper = zookeeper
        self.nodes: list[Node] = []
        self._size = size
        self._config = config

    def define(self) -> "Cluster":
        """Adds the first `size` nodes, and leaves them stopped."""
        for _ in range(self._size):
            self.define_node()
        return self

    def start(self) -> "Cluster":
        for node in self.define():
            node.start()
        return self

    def add_node(self, **config: object) -> Node:
        """Starts the next node. Beyond the first `size`, CLUSTER does not list it."""
        return self.define_node(**config).start()

    def define_node(self, **config: object) -> Node:
        """The same, but leaves the node stopped."""
        name = f"server{len(self.nodes) + 1}"
        defaults = {
            "zookeeper": {"hosts": [self.zookeeper.address], "session_timeout_ms": 10000},
            "cluster_secret": "test-secret",
            "macros": {"shard": "01", "replica": name},
            "clusters": {CLUSTER: {"shards": [{"replicas": [f"server{n + 1}" for n in range(self._size)]}]}},
        }
        self.nodes.append(Node(self.folder / name, name, **{**defaults, **self._config, **config}))
        return self.nodes[-1]

    def __getitem__(self, index: int) -> Node:
        return self.nodes[index]

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)
