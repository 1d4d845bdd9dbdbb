"""Counts ZooKeeper's commits, by its zxid, for each INSERT and each ON CLUSTER statement on two shards of two replicas.

The counts include all that follows from a statement: merges, the replicas' reports, and the trimming of logs.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from bench.support import await_each_other, print_table, replicated_engine, run_writers
from harness import Client, ZooKeeper
from harness.shards import SHARDS, ShardedCluster
from harness.zookeeper import start_ensemble

QUIET_SECONDS = 1
ON_CLUSTER = f"ON CLUSTER {SHARDS}"


def counts_at_rest(ensemble: Sequence[ZooKeeper]) -> tuple[int, int]:
    """All commits and all requests so far, once nothing has been committed for a while."""
    last = None
    while (zxid := ensemble[0].count_commits()) != last:
        last = zxid
        time.sleep(QUIET_SECONDS)
    return zxid, sum(member.count_requests() for member in ensemble)


def measure(ensemble: Sequence[ZooKeeper], title: str, statements: int, work: Callable[[], object]) -> list[str]:
    before, start = counts_at_rest(ensemble), time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    commits, requests = (now - then for now, then in zip(counts_at_rest(ensemble), before, strict=True))
    return [title, f"{statements / seconds:.0f}", f"{commits / statements:.2f}", f"{requests / statements:.1f}"]


def measure_statements(ensemble: Sequence[ZooKeeper], cluster: ShardedCluster, inserts: int) -> list[list[str]]:
    first = cluster[0]
    first.query(f"CREATE TABLE local {ON_CLUSTER} (n UInt64) ENGINE = {replicated_engine('local')} ORDER BY n")
    first.query(f"CREATE TABLE spread {ON_CLUSTER} AS local ENGINE = Distributed({SHARDS}, default, local, n)")
    for shard in (1, 2):
        await_each_other(cluster.shard(shard), "local")
    rows: list[list[str]] = []

    def add(title: str, count: int, sql: Callable[[int], str], writers: int = 1, pause: float = 0) -> None:
        offset = len(rows) * inserts

        def send(client: Client, number: int) -> None:
            client.query(sql(offset + number))
            time.sleep(pause)

        rows.append(measure(ensemble, title, count, lambda: run_writers(cluster.nodes, writers, count, send)))

    def into_both(number: int) -> str:
        return f"INSERT INTO spread VALUES ({2 * number}), ({2 * number + 1})"

    add("INSERT into 2 shards, a few a second", inserts // 10, into_both, pause=0.25)
    add("INSERT into 2 shards, one writer", inserts, into_both)
    add("INSERT into 2 shards, 32 writers", inserts, into_both, writers=32)
    entries = inserts // 20
    add("ALTER of the Distributed table", entries, lambda n: f"ALTER TABLE spread {ON_CLUSTER} ADD COLUMN c{n} UInt8")
    add("ALTER of the replicated table", entries, lambda n: f"ALTER TABLE local {ON_CLUSTER} ADD COLUMN c{n} UInt8")
    add(
        "CREATE of a replicated table",
        entries,
        lambda n: f"CREATE TABLE t{n} {ON_CLUSTER} (n UInt8) ENGINE = {replicated_engine(f't{n}')} ORDER BY n",
    )
    return rows


def commits_per_second(member: ZooKeeper, commits: int) -> float:
    """Of transactions the size of an INSERT's, with a hundred in flight, as from that many nodes."""
    with member.client() as client:
        client.create("/capacity")
        start = time.perf_counter()
        for first in range(0, commits, 100):
            replies = []
            for number in range(first, first + 100):
                transaction = client.transaction()
                transaction.set_data("/capacity", bytes(100))
                transaction.create(f"/capacity/log-{number}", bytes(200))
                transaction.create(f"/capacity/block-{number}")
                replies.append(transaction.commit_async())
            for reply in replies:
                reply.get()
        return commits / (time.perf_counter() - start)


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="zookeeper_commits", description=__doc__)
    parser.add_argument("--inserts", type=int, default=400)
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory(prefix="varve-bench-") as folder, ExitStack() as running:
        ensemble = start_ensemble(Path(folder), 3, syncs=True)
        for member in ensemble:
            running.callback(member.kill)
        cluster = ShardedCluster(Path(folder), ensemble[0], (2, 2))
        running.callback(cluster.kill)
        rows = measure_statements(ensemble, cluster.start(), options.inserts)
        print_table(["Statement", "A second", "Commits each", "Requests each"], rows)
        capacity = commits_per_second(ensemble[0], 20 * options.inserts)
        print(f"\nThe ensemble of three takes {capacity:,.0f} commits a second.")


if __name__ == "__main__":
    main(sys.argv[1:])
