"""Races two replicas of Varve against two of Debian's ClickHouse 18.16, on one ZooKeeper that syncs its log.

Varve also syncs every INSERT on both replicas. That ClickHouse syncs nothing, and its limits on parts are raised.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from bench.debian_clickhouse import ClickHouse
from bench.support import await_each_other, print_table, replicated_engine, run_writers, two_replicas
from harness import CLUSTER, Client

Replicas = Sequence[Client]

CREATES = 10
LONE_INSERTS = 50
BURST_INSERTS = 800
BURST_WRITERS = 16
PAUSE_SECONDS = 0.03  # Between two timed statements, so that neither pays for the other's background work.
PATIENCE_SECONDS = 300


def create(replicas: Replicas, table: str) -> None:
    columns = "(id UInt64, note String)"
    replicas[0].query(
        f"CREATE TABLE default.{table} ON CLUSTER {CLUSTER} {columns} ENGINE = {replicated_engine(table)} ORDER BY id"
    )


def insert(client: Client, table: str, number: int) -> None:
    client.query(f"INSERT INTO {table} VALUES ({number}, 'row {number}')")


def await_answer(client: Client, query: str, answer: str, pause: float) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while client.value(query) != answer:
        if time.monotonic() > deadline:
            raise SystemExit(f"{client.url} never answered {query} with {answer}.")
        time.sleep(pause)


def seconds_of(action: Callable[..., object], *arguments: object) -> float:
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def time_create(replicas: Replicas, table: str) -> float:
    return statistics.median(seconds_of(create, replicas, f"{table}_{number}") for number in range(CREATES))


def time_lone_insert(replicas: Replicas, table: str) -> float:
    create(replicas, table)
    await_each_other(replicas, table)
    with replicas[0].one_connection() as writer, replicas[1].one_connection() as reader:

        def insert_and_see(number: int) -> None:
            insert(writer, table, number)
            await_answer(reader, f"SELECT count() FROM {table} WHERE id = {number}", "1", pause=0.0005)

        return statistics.median(seconds_of(insert_and_see, number) for number in range(LONE_INSERTS))


def time_burst(replicas: Replicas, table: str) -> float:
    create(replicas, table)
    await_each_other(replicas, table)
    totals = f"{BURST_INSERTS}\t{sum(range(BURST_INSERTS))}"

    def burst() -> None:
        run_writers(replicas, BURST_WRITERS, BURST_INSERTS, lambda client, number: insert(client, table, number))
        for replica in replicas:
            await_answer(replica, f"SELECT count(), sum(id) FROM {table}", totals, pause=0.01)

    return seconds_of(burst)


RACES = {
    "CREATE ON CLUSTER": time_create,
    "One-row INSERT until the peer shows it": time_lone_insert,
    f"{BURST_INSERTS} one-row INSERTs from {BURST_WRITERS} writers": time_burst,
}


def time_all(replicas: Replicas, rounds: int) -> list[float]:
    return [
        statistics.median(race(replicas, f"{race.__name__}_{turn}") for turn in range(rounds))
        for race in RACES.values()
    ]


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="replication", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="of each race; the median counts")
    rounds = parser.parse_args(argv).rounds
    with two_replicas() as cluster, ExitStack() as running:
        # Each engine runs while the other is down, and the JVM has warmed up for the peer.
        ours = time_all(cluster.nodes, rounds)
        for node in cluster:
            node.stop()
        peers = [ClickHouse(cluster.folder / name) for name in ("clickhouse1", "clickhouse2")]
        for peer in peers:
            running.callback(peer.kill)
            peer.start(cluster.zookeeper, peers)
        theirs = time_all(peers, rounds)
    print_table(
        ["Work", "Varve, ms", "ClickHouse 18.16, ms", "Ratio"],
        [
            [name, f"{our * 1000:.1f}", f"{their * 1000:.1f}", f"{our / their:.2f}"]
            for name, our, their in zip(RACES, ours, theirs, strict=True)
        ],
    )


if __name__ == "__main__":
    main(sys.argv[1:])
