"""Nodes that form a cluster of several shards."""

from pathlib import Path
from typing import Any

from harness.cluster import Cluster
from harness.node import Node
from harness.process import eventually
from harness.zookeeper import ZooKeeper

SHARDS = "sharded"


class ShardedCluster(Cluster):
    """The cluster SHARDS, whose shards have as many replicas as `layout` says: (2, 1) is server1 and 2, and server3.

    The macro {shard} is a shard's number. `clusters` adds further clusters, and other keyword arguments replace keys.
    """

    def __init__(
        self,
        folder: Path,
        zookeeper: ZooKeeper,
        layout: tuple[int, ...],
        /,
        weights: tuple[int, ...] = (),
        clusters: dict[str, Any] | None = None,
        **config: object,
    ) -> None:
        names = (f"server{n + 1}" for n in range(sum(layout)))
        self._replicas = [[next(names) for _ in range(size)] for size in layout]
        shards = [
            {"replicas": replicas, "weight": weight}
            for replicas, weight in zip(self._replicas, weights or [1] * len(layout), strict=True)
        ]
        all_clusters = {SHARDS: {"shards": shards}, **(clusters or {})}
        super().__init__(folder, zookeeper, sum(layout), clusters=all_clusters, **config)

    def define_node(self, **config: object) -> Node:
        """A node that the layout does not list gets the number of the next shard."""
        name = f"server{len(self.nodes) + 1}"
        numbers = (number for number, replicas in enumerate(self._replicas, 1) if name in replicas)
        macros = {"shard": str(next(numbers, len(self._replicas) + 1)), "replica": name}
        return super().define_node(**{"macros": macros, **config})

    def start(self) -> "ShardedCluster":
        super().start()
        self.await_each_other()
        return self

    def await_each_other(self) -> None:
        """Returns once every node reaches all those of SHARDS."""
        everyone = f"SELECT count() FROM clusterAllReplicas({SHARDS}, system.one)"
        eventually(lambda: {node.value(everyone) for node in self}, {str(self._size)})

    def shard(self, number: int) -> list[Node]:
        """Its replicas. Shards count from 1."""
        return [node for node in self if node.name in self._replicas[number - 1]]

    def on_each(self, sql: str, **params: object) -> None:
        for node in self:
            node.query(sql, None, **params)

    def kill(self) -> None:
        for node in self:
            node.kill()
