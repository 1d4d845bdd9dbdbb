"""Runs a workload's queries several at a time on a server with little memory, beside a writer, and checks them."""

import argparse
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from bench.racing import workload as workloads
from bench.racing.answers import Answer
from bench.racing.server import new_server
from bench.racing.workload import Workload
from harness import Client, QueryError


def write_until(done: threading.Event, server: Client) -> int:
    """The rows written. Any failure ends the run."""
    server.query("CREATE TABLE written (id UInt64, note String) ENGINE = MergeTree ORDER BY id")
    batch = "".join(f"{row * 7919 % 100_003}\tnote number {row}\n" for row in range(100_000))
    batches = 0
    while not done.wait(0.1):
        server.query("INSERT INTO written FORMAT TabSeparated", batch)
        batches += 1
    assert int(server.query("SELECT count() FROM written")) == batches * 100_000
    return batches * 100_000


def is_right(answer: Answer, server: Client) -> bool:
    try:
        fault = "" if answer.is_given_by(server.query) else "a wrong answer"
    except QueryError as error:
        fault = error.text[:300]
    if fault:
        print(f"FAILED with {fault}: {answer.sql}")
    return not fault


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("./run bench memory", description=__doc__)
    parser.add_argument("workload", nargs="?", default="logs")
    workloads.add_options(parser)
    parser.add_argument("--limit", default="1GB", help="max_server_memory")
    parser.add_argument("--at-once", type=int, default=4)
    options = parser.parse_args(argv)

    with Workload(options.workload, options.rows, options.seed) as workload:
        workload.load_clickhouse()
        answers = [Answer(workload.clickhouse, sql) for sql in workload.queries]
        with new_server(max_server_memory=options.limit) as (node, server), ThreadPoolExecutor() as background:
            print(f"Loaded in {workload.load_server(server):.1f} s, at a peak of {node.peak_memory() / 1e6:.0f} MB")
            done = threading.Event()
            writer = background.submit(write_until, done, server)
            start = time.perf_counter()
            try:
                with ThreadPoolExecutor(options.at_once) as clients:
                    right = sum(clients.map(lambda answer: is_right(answer, server), answers))
            finally:
                done.set()
            print(f"{right} of {len(answers)} answers are right, in {time.perf_counter() - start:.1f} s.")
            print(f"The writer stored {writer.result():,} rows with no error.")
            print(f"The process peaked at {node.peak_memory() / 1e6:.0f} MB.")
    return int(right < len(answers))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
