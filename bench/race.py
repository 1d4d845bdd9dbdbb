"""Races Varve against ClickHouse 26.7, and DuckDB where the workload loads it, and checks every answer.

The engines take turns. A time is the best of --runs after a warm-up: over HTTP for Varve, in process for the peers.
A ratio is (Varve + 2 ms) / (peer + 2 ms), and the headline is the geometric mean of them. Below 1, Varve is ahead.
"""

import argparse
import json
import os
import statistics
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import duckdb

from bench.racing import workload as workloads
from bench.racing.answers import Answer
from bench.racing.server import new_server
from bench.racing.workload import BUNDLED, DATABASE, Workload, timed
from harness import Client, QueryError

SLACK = 0.002  # Seconds, so that round trips do not decide a ratio.
LONGEST_PEER_TURN_MS = 3_600_000  # The connection to Varve is idle while a peer loads or answers.
STORED_BYTES = f"SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = '{DATABASE}'"


@dataclass
class Figures:
    """Of one engine."""

    load_seconds: float
    stored_bytes: int
    query_seconds: list[float] = field(default_factory=list)


@dataclass
class Engine:
    query: Callable[[str], object]
    figures: Figures


def load_duckdb(workload: Workload) -> Engine:
    file = workload.cache / "duckdb"
    file.unlink(missing_ok=True)
    connection = duckdb.connect(file, config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    seconds = timed(connection.execute, workload.text("duckdb.sql"))

    def query(sql: str) -> object:
        return connection.execute(sql.replace("length(", "strlen(")).fetchall()  # Bytes, as ClickHouse counts.

    return Engine(query, Figures(seconds, file.stat().st_size))


def load_engines(workload: Workload, server: Client) -> dict[str, Engine]:
    os.sync()
    theirs = Figures(workload.load_clickhouse(), int(workload.clickhouse.query(STORED_BYTES)))
    os.sync()
    ours = Figures(workload.load_server(server), int(server.query(STORED_BYTES)))
    engines = {"Varve": Engine(server.query, ours), "ClickHouse": Engine(workload.clickhouse.query, theirs)}
    if (workload.folder / "duckdb.sql").exists():
        engines["DuckDB"] = load_duckdb(workload)
    for name, engine in engines.items():
        print(
            f"{name:>10} loads in {engine.figures.load_seconds:.1f} s, into {engine.figures.stored_bytes / 1e6:.0f} MB"
        )
    return engines


def ratios(ours: Figures, theirs: Figures) -> list[float]:
    pairs = zip(ours.query_seconds, theirs.query_seconds, strict=True)
    return [(mine + SLACK) / (peer + SLACK) for mine, peer in pairs]


def time_query(sql: str, engines: list[Engine], runs: int) -> list[float]:
    laps = [[timed(engine.query, sql) for engine in engines] for _ in range(1 + runs)]
    return [min(times) for times in zip(*laps[1:], strict=True)]


def race(workload: Workload, server: Client, options: argparse.Namespace) -> tuple[dict[str, Figures], int]:
    """Each engine's figures, and how many answers were wrong."""
    engines = load_engines(workload, server)
    wrong = 0
    print("query" + "".join(f"{name + ' ms':>15}" for name in engines))
    for number, sql in enumerate(workload.queries, 1):
        if options.only and number not in options.only:
            continue
        try:
            fault = "" if Answer(workload.clickhouse, sql).is_given_by(server.query) else "a wrong answer"
        except QueryError as error:
            fault = error.text[:300]
        if fault:
            wrong += 1
            print(f"{number:5}  FAILED with {fault}: {sql}")
            continue
        times = time_query(sql, list(engines.values()), options.runs)
        for engine, seconds in zip(engines.values(), times, strict=True):
            engine.figures.query_seconds.append(seconds)
        print(f"{number:5}" + "".join(f"{seconds * 1e3:15.1f}" for seconds in times) + f"  {sql[:60]}", flush=True)
    return {name: engine.figures for name, engine in engines.items()}, wrong


def print_summary(name: str, figures: dict[str, Figures]) -> None:
    ours = figures["Varve"]
    for peer, theirs in figures.items():
        if theirs is ours or not theirs.query_seconds:
            continue
        each = ratios(ours, theirs)
        print(
            f"{name} against {peer}: queries {statistics.geometric_mean(each):.2f}, worst {max(each):.2f},"
            f" load {ours.load_seconds / theirs.load_seconds:.2f}, size {ours.stored_bytes / theirs.stored_bytes:.2f}"
        )


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "./run bench race", description=__doc__, epilog=workloads.__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", help="names under bench/workloads, or folders; by default all of those")
    workloads.add_options(parser)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="the queries to run, from 1")
    parser.add_argument("--json", type=Path, metavar="FILE", help="where to write all the figures")
    options = parser.parse_args(argv)

    results = {}
    wrong = 0
    for name in options.workloads or sorted(path.name for path in BUNDLED.iterdir()):
        workload = Workload(name, options.rows, options.seed)
        with workload, new_server(idle_timeout_ms=LONGEST_PEER_TURN_MS) as (_, server):
            with server.one_connection() as connection:
                results[workload.name], failures = race(workload, connection, options)
            wrong += failures
    for name, figures in results.items():
        print_summary(name, figures)
    print(f"{wrong} wrong answers")
    if options.json:
        options.json.write_text(json.dumps(results, default=asdict))
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
