"""Runs two replicas under a steady mix of queries, inserts and DDL, and checks that what they hold stays flat.

The warm-up fills what is bounded: the last 10,000 identities of INSERTs, 1,000 entries of the log and of the DDL queue,
and the query log. A gauge is flat if its median in the last third of the remaining time is no higher than in the first
third, give or take its allowance. A run that is too short for that only shows its samples.
"""

import argparse
import itertools
import random
import statistics
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.support import await_each_other, print_table, replicated_engine, two_replicas
from harness import CLUSTER, Client, Cluster, Node

ON_CLUSTER = f"ON CLUSTER {CLUSTER}"
WARM_UP_SECONDS = 15 * 60
SHORTEST_JUDGED_SECONDS = 5 * 60
SAMPLE_SECONDS = 5
MIB = 1 << 20

# Each is sent this often in a second.
INSERT_PACE = 13
QUERY_PACE = 8
CLUSTER_DDL_PACE = 1.3
LOCAL_DDL_PACE = 0.5

# On a slow machine the warm-up goes on until it has seen these.
INSERTS_TO_FILL = 10_200
DDL_TO_FILL = 1_020

KEYS = 5_000
SETUP = [
    f"CREATE TABLE events {ON_CLUSTER} (id UInt64, kind LowCardinality(String), amount UInt32, time DateTime)"
    f" ENGINE = {replicated_engine('events')} ORDER BY id TTL time + INTERVAL 5 MINUTE"
    " SETTINGS merge_with_ttl_timeout = 60",
    f"CREATE TABLE totals {ON_CLUSTER} (kind String, amount UInt64) ENGINE = ReplicatedSummingMergeTree ORDER BY kind",
    f"CREATE MATERIALIZED VIEW to_totals {ON_CLUSTER} TO totals AS SELECT kind, amount FROM events",
    f"CREATE TABLE latest {ON_CLUSTER} (key UInt32, note String) ENGINE = ReplacingMergeTree ORDER BY key",
]

Step = Callable[[Client], object]


def statement(sql: str, **params: object) -> Step:
    return lambda client: client.query(sql, None, **params)


def mistake(sql: str) -> Step:
    return lambda client: client.error(sql)


def inserts() -> Iterator[Step]:
    for n in itertools.count():
        rows = ", ".join(f"({n * 5 + row}, 'kind {row}', 1, {int(time.time())})" for row in range(5))
        yield statement(f"INSERT INTO events VALUES {rows}")


def queries() -> Iterator[Step]:
    """Names, patterns and sessions are new each time, so that whatever remembers them shows."""
    for n in itertools.count():
        key = random.randrange(KEYS)
        yield statement(f"SELECT note FROM latest FINAL WHERE key = {key}")
        yield statement("SELECT kind, count(), uniq(id), quantile(amount) FROM events GROUP BY kind FORMAT JSON")
        yield statement(f"SELECT id AS name{n} FROM events WHERE match(kind, '{n}|3$') ORDER BY id DESC LIMIT 10")
        yield statement("SELECT count() FROM events JOIN totals USING kind", select_sequential_consistency=1)
        yield statement(f"INSERT INTO latest VALUES ({key}, 'note {n}')")
        yield statement(f"CREATE TEMPORARY TABLE kept AS SELECT {n} AS n", session_id=n, session_timeout=1)
        yield mistake(f"SELECT * FROM missing{n}")
        yield statement("SELECT count(), sum(rows) FROM system.parts")
        yield lambda client: Client(client.url).query("SELECT 'a connection of its own'")


def cluster_ddl() -> Iterator[Step]:
    def create_and_fill(client: Client, table: str) -> None:
        engine = "ReplicatedMergeTree('/clickhouse/tables/{uuid}/{shard}', '{replica}')"
        client.query(f"CREATE TABLE {table} {ON_CLUSTER} (id UInt32, price UInt32) ENGINE = {engine} ORDER BY id")
        client.query(f"INSERT INTO {table} SELECT number, 1 FROM numbers(100)")

    for n in itertools.count():
        table = f"db{n}.t"
        yield statement(f"CREATE DATABASE db{n} {ON_CLUSTER}")
        yield partial(create_and_fill, table=table)
        yield statement(f"ALTER TABLE {table} {ON_CLUSTER} ADD COLUMN note String")
        yield statement(f"ALTER TABLE {table} {ON_CLUSTER} UPDATE price = 2 WHERE id < 50")
        yield statement(f"RENAME TABLE {table} TO {table}2 {ON_CLUSTER}")
        yield statement(f"DROP DATABASE db{n} {ON_CLUSTER} SYNC")


def local_ddl() -> Iterator[Step]:
    def whole_life(client: Client, table: str) -> None:
        client.query(f"CREATE TABLE {table} ENGINE = MergeTree ORDER BY id AS SELECT number AS id FROM numbers(100)")
        client.query(f"DELETE FROM {table} WHERE id % 2 = 0")
        client.query(f"DROP TABLE {table} SYNC")

    for n in itertools.count():
        yield partial(whole_life, table=f"scratch{n}")
        yield statement(f"ALTER TABLE latest UPDATE note = 'changed' WHERE key = {random.randrange(KEYS)}")


class Load:
    """One writer or reader, which sends its steps at a steady pace, each to one of the replicas."""

    def __init__(self, steps: Iterator[Step], pace: float) -> None:
        self.steps = steps
        self.pace = pace
        self.done = 0

    def run(self, cluster: Cluster, stop: threading.Event) -> None:
        with ExitStack() as connections:
            connections.callback(stop.set)  # A failure ends the others too.
            clients = [connections.enter_context(node.one_connection()) for node in cluster]
            start = time.monotonic()
            while not stop.wait(start + self.done / self.pace - time.monotonic()):
                next(self.steps)(clients[self.done // 5 % len(clients)])
                self.done += 1


@dataclass(frozen=True)
class Gauge:
    name: str
    slack: float  # It may grow by this much,
    share: float = 0  # and by this share of its size.


def folder_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def sample_node(node: Node) -> dict[Gauge, float]:
    process = Path(f"/proc/{node.pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return {
        Gauge(f"{node.name} resident MiB", 4, 0.1): int(status["VmRSS"].split()[0]) / 1024,
        Gauge(f"{node.name} allocated MiB", 1, 0.05): node.metrics()["varve_memory_allocated_bytes"] / MIB,
        Gauge(f"{node.name} threads", 2): int(status["Threads"]),
        Gauge(f"{node.name} open files", 10, 0.1): len(list((process / "fd").iterdir())),
        Gauge(f"{node.name} disk MiB", 4, 0.1): folder_bytes(node.data_dir) / MIB,
    }


def sample(cluster: Cluster) -> dict[Gauge, float]:
    values = {gauge: value for node in cluster for gauge, value in sample_node(node).items()}
    values[Gauge("znodes", 100)] = cluster.zookeeper.count_znodes()
    values[Gauge("watches", 30)] = cluster.zookeeper.count_watches()
    return values


def judge(samples: dict[Gauge, list[float]]) -> bool:
    """Prints a line for each gauge, and says whether all are flat."""
    rows = []
    for gauge, values in samples.items():
        third = len(values) // 3
        first, last = statistics.median(values[:third]), statistics.median(values[-third:])
        verdict = "flat" if last <= first * (1 + gauge.share) + gauge.slack else "GROWS"
        rows.append([gauge.name, f"{first:,.1f}", f"{last:,.1f}", f"{max(values):,.1f}", verdict])
    print_table(["Gauge", "First third", "Last third", "Highest", "Verdict"], rows)
    return all(row[-1] == "flat" for row in rows)


def check_totals(cluster: Cluster, inserts_done: int) -> None:
    for node in cluster:
        total = int(node.value("SELECT sum(amount) FROM totals", select_sequential_consistency=1))
        if total != inserts_done * 5:
            raise AssertionError(f"{inserts_done * 5} rows were inserted, but the view on {node.name} counts {total}")


def soak(cluster: Cluster, seconds: float) -> dict[Gauge, list[float]]:
    """Returns the samples from after the warm-up."""
    writer, definer = Load(inserts(), INSERT_PACE), Load(cluster_ddl(), CLUSTER_DDL_PACE)
    loads = [writer, definer, Load(queries(), QUERY_PACE), Load(local_ddl(), LOCAL_DDL_PACE)]
    samples: dict[Gauge, list[float]] = defaultdict(list)
    stop = threading.Event()
    start = time.monotonic()
    with ThreadPoolExecutor(len(loads)) as pool, ExitStack() as stopping:
        stopping.callback(stop.set)
        running = [pool.submit(load.run, cluster, stop) for load in loads]
        for tick in range(1, int(seconds / SAMPLE_SECONDS) + 1):
            if stop.wait(start + tick * SAMPLE_SECONDS - time.monotonic()):
                break
            values = sample(cluster)
            is_full = writer.done >= INSERTS_TO_FILL and definer.done >= DDL_TO_FILL
            if is_full and tick * SAMPLE_SECONDS >= WARM_UP_SECONDS:
                for gauge, value in values.items():
                    samples[gauge].append(value)
            if tick * SAMPLE_SECONDS == 60:
                print("Each minute:", ", ".join(gauge.name for gauge in values))
            if tick * SAMPLE_SECONDS % 60 == 0:
                print(f"{tick * SAMPLE_SECONDS // 60:3}", *(f"{value:7.0f}" for value in values.values()), flush=True)
    for load in running:
        load.result()
    check_totals(cluster, writer.done)
    cores = sum(node.cpu_seconds() for node in cluster) / (time.monotonic() - start)
    print(f"{writer.done:,} INSERTs, {definer.done:,} ON CLUSTER statements and {loads[2].done:,} queries.")
    print(f"The two servers took {cores:.2f} of a core.")
    return samples


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    options = parser.parse_args(argv)
    with two_replicas(query_log={"max_bytes": "256KiB"}) as cluster:
        for sql in SETUP:
            cluster[0].query(sql)
        for node in cluster:
            node.query(f"INSERT INTO latest SELECT number, 'first' FROM numbers({KEYS})")
        await_each_other(cluster.nodes, "events")
        samples = soak(cluster, options.minutes * 60)
    if len(next(iter(samples.values()), [])) * SAMPLE_SECONDS < SHORTEST_JUDGED_SECONDS:
        print("No verdict: the run ended less than 5 minutes after its warm-up of 15.")
        return 2
    return 0 if judge(samples) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
