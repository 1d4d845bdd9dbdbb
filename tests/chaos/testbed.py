"""The processes of a chaos run, and the links between them."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from chaos.link import Link
from harness import Cluster, Node, ZooKeeper, free_port

SHARDED = "two_shards"  # Besides CLUSTER, in which all the nodes are replicas of one shard.
SHARDS = [["server1", "server2"], ["server3", "server4"]]
SESSION_TIMEOUT_MS = 3000
LOOPBACK = "127.0.0.1"
PROXY_HOST = "127.0.0.2"  # The nodes advertise this, so their peers reach them through a link.


@dataclass
class Testbed:
    zookeeper: ZooKeeper
    story: TextIO
    nodes: list[Node] = field(default_factory=list)
    to_zookeeper: dict[Node, Link] = field(default_factory=dict)
    from_peers: dict[Node, Link] = field(default_factory=dict)

    def tell(self, text: str) -> None:
        """Adds a line to the story of the run. Its times are those of the servers' logs."""
        now = time.time()
        self.story.write(f"{time.strftime('%H:%M:%S', time.gmtime(now))}.{int(now % 1 * 1000):03} {text[:500]}\n")


@contextmanager
def running_testbed(folder: Path) -> Iterator[Testbed]:
    with ExitStack() as cleanup:
        zookeeper = ZooKeeper(folder / "zookeeper")
        cleanup.callback(zookeeper.kill)
        testbed = Testbed(zookeeper.start(), cleanup.enter_context((folder / "story").open("w", buffering=1)))
        shard_of = {name: number for number, names in enumerate(SHARDS, 1) for name in names}
        for node in Cluster(folder, zookeeper, len(shard_of), advertise=PROXY_HOST).define():
            node.config["clusters"][SHARDED] = {"shards": [{"replicas": names} for names in SHARDS]}
            node.config["macros"]["half"] = str(shard_of[node.name])
            port, fetch_port = free_port(), node.config["fetch_port"]
            node.config["zookeeper"] = {"hosts": [f"{LOOPBACK}:{port}"], "session_timeout_ms": SESSION_TIMEOUT_MS}
            testbed.to_zookeeper[node] = Link((LOOPBACK, port), (LOOPBACK, zookeeper.port))
            testbed.from_peers[node] = Link((PROXY_HOST, fetch_port), (LOOPBACK, fetch_port))
            cleanup.callback(testbed.to_zookeeper[node].close)
            cleanup.callback(testbed.from_peers[node].close)
            cleanup.callback(node.kill)
            testbed.nodes.append(node.start())
        yield testbed
