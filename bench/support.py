"""What the benchmarks of writing share: servers, concurrent writers, and the table of results."""

import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import Client, Cluster, Node, ZooKeeper, eventually

POLL_SECONDS = 0.02


def replicated_engine(table: str) -> str:
    return f"ReplicatedMergeTree('/clickhouse/tables/{{shard}}/{table}', '{{replica}}')"


@contextmanager
def two_replicas(**config: object) -> Iterator[Cluster]:
    """In a temporary folder, with a ZooKeeper that syncs its log. Keyword arguments are configuration keys."""
    with tempfile.TemporaryDirectory(prefix="varve-bench-") as folder, ExitStack() as running:
        zookeeper = ZooKeeper(Path(folder) / "zookeeper", syncs=True)
        running.callback(zookeeper.kill)
        cluster = Cluster(Path(folder), zookeeper.start(), 2, **config)
        for node in cluster.define():
            running.callback(node.kill)
            node.start()
        yield cluster


def await_each_other(replicas: Sequence[Client], table: str) -> None:
    """Until then an INSERT would be acknowledged without its second copy."""
    active = f"SELECT active_replicas FROM system.replicas WHERE table = '{table}'"
    eventually(lambda: [replica.value(active) for replica in replicas], [str(len(replicas))] * len(replicas))


def run_writers(servers: Sequence[Client], writers: int, inserts: int, send: Callable[[Client, int], object]) -> None:
    """Calls send(client, number) for each number below `inserts`. A writer has one connection to one of the servers."""

    def write(writer: int) -> None:
        with servers[writer % len(servers)].one_connection() as client:
            for number in range(writer, inserts, writers):
                send(client, number)

    with ThreadPoolExecutor(writers) as pool:
        list(pool.map(write, range(writers)))


@contextmanager
def watch_parts(nodes: Sequence[Node], table: str, pause: float = POLL_SECONDS) -> Iterator[list[int]]:
    """Collects each node's number of active parts, again and again, while the block runs."""
    counts: list[int] = []
    done = threading.Event()

    def watch(node: Node) -> None:
        with node.one_connection() as client:
            while True:
                counts.append(int(client.value(f"SELECT count() FROM system.parts WHERE table = '{table}' AND active")))
                if done.wait(pause):
                    return

    with ThreadPoolExecutor(len(nodes)) as pool:
        watchers = [pool.submit(watch, node) for node in nodes]
        try:
            yield counts
        finally:
            done.set()
        for watcher in watchers:
            watcher.result()


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    for first, *others in lines:
        cells = (cell.rjust(width) for cell, width in zip(others, widths[1:], strict=True))
        print(first.ljust(widths[0]), *cells, sep="   ")
