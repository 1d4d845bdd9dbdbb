"""Measures the start of a server that has many parts or many tables, after kill -9, and its CPU while it is idle."""

import argparse
import sys
import time
from collections.abc import Callable, Sequence

from bench.support import print_table, replicated_engine, run_writers, two_replicas
from harness import Client, Cluster, Node, eventually

PARTS_PER_INSERT = 500
SETTLE_SECONDS = 3
PATIENCE_SECONDS = 600


def replicas_of(cluster: Cluster, is_replicated: bool) -> list[Node]:
    return cluster.nodes if is_replicated else cluster.nodes[:1]


def create(client: Client, table: str, is_replicated: bool) -> None:
    engine = replicated_engine(table) if is_replicated else "MergeTree"
    client.query(f"CREATE TABLE {table} (id UInt64, note String) ENGINE = {engine} PARTITION BY id ORDER BY id")


def make_parts(cluster: Cluster, count: int, is_replicated: bool) -> None:
    """Each in a partition of its own, so that none is merged."""
    for node in replicas_of(cluster, is_replicated):
        create(node, "t0", is_replicated)
    for first in range(0, count, PARTS_PER_INSERT):
        rows = min(PARTS_PER_INSERT, count - first)
        cluster[0].query(f"INSERT INTO t0 SELECT number + {first}, 'note' FROM numbers({rows})")


def make_tables(cluster: Cluster, count: int, is_replicated: bool) -> None:
    """With one part each."""
    for node in replicas_of(cluster, is_replicated):
        run_writers([node], 4, count, lambda client, number: create(client, f"t{number}", is_replicated))
    run_writers(
        [cluster[0]], 4, count, lambda client, number: client.query(f"INSERT INTO t{number} VALUES (1, 'note')")
    )


def measure(make: Callable[[Cluster, int, bool], None], count: int, is_replicated: bool, idle: float) -> list[str]:
    with two_replicas() as cluster:
        node = cluster[0]
        make(cluster, count, is_replicated)
        node.kill()
        start = time.perf_counter()
        node.start().query("SELECT count() FROM t0")
        readable = time.perf_counter() - start
        eventually(lambda: node.value("SELECT sum(is_readonly) FROM system.replicas"), "0", timeout=PATIENCE_SECONDS)
        writable = time.perf_counter() - start
        if (parts := int(node.value("SELECT count() FROM system.parts WHERE active"))) != count:
            raise SystemExit(f"The server has {parts} parts in place of {count}.")

        time.sleep(SETTLE_SECONDS)
        start_cpu = node.cpu_seconds()
        time.sleep(idle)
        idle_share = (node.cpu_seconds() - start_cpu) / idle
        memory = node.peak_memory() // 10**6
    return [f"{readable:.2f}", f"{writable:.2f}", f"{start_cpu:.2f}", f"{idle_share:.1%}", str(memory)]


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="startup", description=__doc__)
    parser.add_argument("--parts", type=int, default=10_000)
    parser.add_argument("--tables", type=int, default=1_000)
    parser.add_argument("--idle", type=float, default=10, help="the seconds for which the idle server is watched")
    options = parser.parse_args(argv)
    print_table(
        ["Server with", "Reads after, s", "Writes after, s", "CPU to start, s", "Idle CPU", "Memory, MB"],
        [
            [f"{count:,} {kind} {things}", *measure(make, count, kind == "replicated", options.idle)]
            for things, make, count in (("parts", make_parts, options.parts), ("tables", make_tables, options.tables))
            for kind in ("plain", "replicated")
        ],
    )


if __name__ == "__main__":
    main(sys.argv[1:])
