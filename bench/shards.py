"""Times two shards, each pinned to a core, against one node on one core, and checks that their answers are equal.

Each table that has the columns of --key is split by it, behind a Distributed table. The first shard takes the queries,
and keeps the other tables whole. A time is the best of --runs after a warm-up. A speed-up is
(one node + 2 ms) / (two shards + 2 ms), and the headline is the geometric mean of them.
"""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.racing import workload as workloads
from bench.racing.answers import Answer
from bench.racing.clickhouse import CACHE
from bench.racing.server import PATIENCE, new_server
from bench.racing.workload import DATABASE, Workload, timed
from harness import Client, QueryError, ZooKeeper
from harness.shards import SHARDS, ShardedCluster

SLACK = 0.002  # Seconds, as in the race.
LOCAL = f"{DATABASE}_local"


@contextmanager
def on_core(core: int) -> Iterator[None]:
    """A process that starts meanwhile stays on that core, and sizes its pool for one."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextmanager
def new_shards(cores: Sequence[int]) -> Iterator[list[Client]]:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder, ExitStack() as running:
        zookeeper = ZooKeeper(Path(folder) / "zookeeper")
        running.callback(zookeeper.kill)
        cluster = ShardedCluster(Path(folder), zookeeper.start(), (1,) * len(cores))
        running.callback(cluster.kill)
        for node, core in zip(cluster.define(), cores, strict=True):
            with on_core(core):
                node.start()
        cluster.await_each_other()
        yield [Client(node.url, PATIENCE, database=DATABASE) for node in cluster]


def has_key(server: Client, table: str, key: str) -> bool:
    try:
        server.query(f"SELECT {key} FROM {table} LIMIT 0")
    except QueryError as error:
        if error.name != "UNKNOWN_IDENTIFIER":
            raise
        return False
    return True


def load_shards(workload: Workload, shards: Sequence[Client], key: str) -> None:
    """The first shard loads the workload, and then deals out its tables. Each shard's are merged to one part."""
    first = shards[0]
    workload.load_server(first)
    stored = first.rows(
        "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree'"
    )
    tables = [table for (table,) in stored if has_key(first, table, key)]
    if not tables:
        raise SystemExit(f"No table of {workload.name} has the columns of the key {key}")
    for shard in shards:
        shard.query(f"CREATE DATABASE {LOCAL}", database="default")
    for table in tables:
        create = first.query(f"SHOW CREATE {table} FORMAT TabSeparatedRaw").replace(f"{DATABASE}.", f"{LOCAL}.", 1)
        for shard in shards:
            shard.query(create, database=LOCAL)
        first.query(f"RENAME TABLE {table} TO whole")
        first.query(f"CREATE TABLE {table} AS whole ENGINE = Distributed({SHARDS}, {LOCAL}, {table}, {key})")
        first.query(f"INSERT INTO {table} SELECT * FROM whole")
        first.query("DROP TABLE whole SYNC")
        for shard in shards:
            shard.query(f"OPTIMIZE TABLE {table} FINAL", database=LOCAL)


def compare(workload: Workload, one: Client, sharded: Client, options: argparse.Namespace) -> tuple[list[float], int]:
    """Each query's speed-up, and how many answers were wrong."""
    speed_ups = []
    wrong = 0
    print(f"query{'one node ms':>15}{'two shards ms':>15}{'speed-up':>10}")
    for number, sql in enumerate(workload.queries, 1):
        if options.only and number not in options.only:
            continue
        try:
            fault = "" if Answer(one, sql).is_given_by(sharded.query) else "a wrong answer"
        except QueryError as error:
            fault = error.text[:300]
        if fault:
            wrong += 1
            print(f"{number:5}  FAILED with {fault}: {sql}")
            continue
        laps = [[timed(server.query, sql) for server in (one, sharded)] for _ in range(1 + options.runs)]
        alone, split = (min(times) for times in zip(*laps[1:], strict=True))
        speed_ups.append((alone + SLACK) / (split + SLACK))
        print(f"{number:5}{alone * 1e3:15.1f}{split * 1e3:15.1f}{speed_ups[-1]:10.2f}  {sql[:60]}", flush=True)
    return speed_ups, wrong


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "./run bench shards",
        description=__doc__,
        epilog=workloads.__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("workload", help="a name under bench/workloads, or a folder")
    parser.add_argument("--key", required=True, help="the sharding key, such as UserID or 'cityHash64(origin)'")
    workloads.add_options(parser)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="the queries to run, from 1")
    options = parser.parse_args(argv)
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        raise SystemExit("This benchmark needs two cores")

    with ExitStack() as running:
        workload = running.enter_context(Workload(options.workload, options.rows, options.seed))
        with on_core(cores[0]):
            _, one = running.enter_context(new_server())
        shards = running.enter_context(new_shards(cores))
        workload.load_server(one)
        load_shards(workload, shards, options.key)
        os.sync()
        clients = [running.enter_context(server.one_connection()) for server in (one, shards[0])]
        speed_ups, wrong = compare(workload, clients[0], clients[1], options)
    if speed_ups:
        print(
            f"{workload.name}: two shards are {statistics.geometric_mean(speed_ups):.2f} times as fast as one node,"
            f" from {min(speed_ups):.2f} to {max(speed_ups):.2f}"
        )
    print(f"{wrong} wrong answers")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
