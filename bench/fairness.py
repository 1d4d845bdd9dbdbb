"""Times lookups by key on an idle server, and while a heavy query, a load and a merge run without a pause."""

import argparse
import multiprocessing
import random
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from bench.racing.server import new_server
from bench.racing.workload import DATABASE, timed
from harness import Client

ROWS = 10_000_000
COLUMNS = "(id UInt64, owner UInt64, note String) ENGINE = MergeTree ORDER BY id"
SOURCE = "SELECT number, intHash64(number) % 3000000, concat('note ', toString(intHash32(number)))"
HEAVY_WORK = {
    "queries": ["SELECT owner, note, count() AS n FROM items GROUP BY owner, note ORDER BY n DESC LIMIT 10"],
    "loads": [f"INSERT INTO loaded {SOURCE} FROM numbers(1000000)"],
    "merges": [f"INSERT INTO merged {SOURCE} FROM numbers(10)", "OPTIMIZE TABLE merged FINAL"],
}


def look_up(server: Client, seconds: float, seed: int) -> list[float]:
    keys = random.Random(seed)
    end = time.monotonic() + seconds
    times = []
    with server.one_connection() as connection:
        while time.monotonic() < end:
            times.append(timed(connection.query, f"SELECT * FROM items WHERE id = {keys.randrange(ROWS)}"))
    return times


def report(title: str, server: Client, clients: int, seconds: float) -> None:
    with multiprocessing.get_context("forkserver").Pool(clients) as processes:
        each = processes.starmap(look_up, [(server, seconds, seed) for seed in range(clients)], chunksize=1)
    times = [lookup for own in each for lookup in own]
    percentiles = statistics.quantiles(times, n=100)
    print(
        f"{title:>5}, {clients:2} clients: {len(times) / seconds:6.0f} lookups a second,"
        f" median {percentiles[49] * 1e3:5.1f} ms, p99 {percentiles[98] * 1e3:5.1f} ms"
    )


def repeat_until(done: threading.Event, server: Client, statements: list[str]) -> int:
    rounds = 0
    while not done.is_set():
        for statement in statements:
            server.query(statement)
        rounds += 1
    return rounds


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("./run bench fairness", description=__doc__)
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--seconds", type=float, default=8)
    options = parser.parse_args(argv)

    with new_server() as (_, server), ThreadPoolExecutor() as background:
        server.query(f"CREATE DATABASE {DATABASE}", database="default")
        for table, rows in (("items", ROWS), ("merged", ROWS // 2), ("loaded", 0)):
            server.query(f"CREATE TABLE {table} {COLUMNS}")
            server.query(f"INSERT INTO {table} {SOURCE} FROM numbers({rows})")
        for clients in options.clients:
            report("idle", server, clients, options.seconds)

        done = threading.Event()
        work = {name: background.submit(repeat_until, done, server, steps) for name, steps in HEAVY_WORK.items()}
        try:
            for clients in options.clients:
                report("busy", server, clients, options.seconds)
        finally:
            done.set()
        print("Meanwhile: " + ", ".join(f"{rounds.result()} {name}" for name, rounds in work.items()))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
