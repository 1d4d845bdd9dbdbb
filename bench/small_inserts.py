"""Sends one-row INSERTs from many writers into a plain table, and into a replicated one through both its replicas."""

import argparse
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

from bench.support import await_each_other, print_table, replicated_engine, run_writers, two_replicas, watch_parts
from harness import Client, Node


@dataclass
class Figures:
    seconds: float
    cpu_seconds: float
    parts_written: int
    most_active_parts: int


def send_single_rows(nodes: Sequence[Node], table: str, writers: int, inserts: int) -> Figures:
    """Into a new table: a replicated one if there are several nodes. Fails unless each then has every row once."""
    engine = replicated_engine(table) if len(nodes) > 1 else "MergeTree"
    for node in nodes:
        node.query(f"CREATE TABLE {table} (id UInt64, note String) ENGINE = {engine} ORDER BY id")
    if len(nodes) > 1:
        await_each_other(nodes, table)

    def send(client: Client, number: int) -> None:
        client.query(f"INSERT INTO {table} VALUES ({number}, 'row {number}')")

    start, cpu = time.perf_counter(), sum(node.cpu_seconds() for node in nodes)
    with watch_parts(nodes, table) as parts:
        run_writers(nodes, writers, inserts, send)
    seconds, cpu = time.perf_counter() - start, sum(node.cpu_seconds() for node in nodes) - cpu
    for node in nodes:
        totals = node.value(f"SELECT count(), uniqExact(id) FROM {table}", select_sequential_consistency=1)
        if totals != f"{inserts}\t{inserts}":
            raise AssertionError(f"After {inserts} INSERTs, {node.name} has these rows and distinct ids: {totals}")
    blocks = f"SELECT max(max_block_number) - min(min_block_number) + 1 FROM system.parts WHERE table = '{table}'"
    return Figures(seconds, cpu, int(nodes[0].value(blocks)), max(parts))


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="small_inserts", description=__doc__)
    parser.add_argument("--inserts", type=int, default=20_000)
    parser.add_argument("--writers", type=int, default=32)
    options = parser.parse_args(argv)
    with two_replicas() as cluster:
        results = {
            table: send_single_rows(nodes, table, options.writers, options.inserts)
            for table, nodes in (("plain", cluster.nodes[:1]), ("replicated", cluster.nodes))
        }
    print_table(
        ["Table", "Seconds", "INSERTs a second", "Servers' CPU seconds", "Parts written", "Most active parts"],
        [
            [
                table,
                f"{figures.seconds:.1f}",
                f"{options.inserts / figures.seconds:,.0f}",
                f"{figures.cpu_seconds:.1f}",
                figures.parts_written,
                figures.most_active_parts,
            ]
            for table, figures in results.items()
        ],
    )


if __name__ == "__main__":
    main(sys.argv[1:])
