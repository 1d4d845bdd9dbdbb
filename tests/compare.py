#!/usr/bin/env python3
"""Runs generated queries on build/varve and on a ClickHouse server, and prints those whose answers differ."""

import argparse
import difflib
import sys
import tempfile
from pathlib import Path

from harness import Client, Node, sql_file
from harness.client import QueryError
from harness.generator import Generator


def answer(session: Client, query: str) -> str:
    try:
        return session.query(f"{query} FORMAT TabSeparatedWithNamesAndTypes")
    except QueryError as error:
        return error.text


def compare(seed: int, count: int, varve: Client, clickhouse: Client) -> tuple[int, int]:
    """How many queries differ, and how many ClickHouse refused."""
    generator = Generator(seed)
    different = refused = 0
    with sql_file.scratch_session(varve) as ours, sql_file.scratch_session(clickhouse) as theirs:
        for statement in generator.tables():
            ours.query(statement)
            theirs.query(statement)
        for _ in range(count):
            query = generator.query()
            wanted, got = answer(theirs, query), answer(ours, query)
            if wanted.startswith("Code: "):
                refused += 1
            elif wanted != got:
                different += 1
                lines = difflib.unified_diff(
                    wanted.splitlines(), got.splitlines(), "ClickHouse", "Varve", lineterm="", n=0
                )
                print(f"seed {seed}: {query}", *list(lines)[2:10], "", sep="\n")
    return different, refused


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="of the ClickHouse server")
    parser.add_argument("--seeds", type=int, nargs=2, default=[1, 10], metavar=("FIRST", "LAST"))
    parser.add_argument("--queries", type=int, default=80, help="for each seed")
    arguments = parser.parse_args()
    seeds = range(arguments.seeds[0], arguments.seeds[1] + 1)
    with tempfile.TemporaryDirectory() as folder:
        varve = Node(Path(folder)).start()
        try:
            counts = [compare(seed, arguments.queries, varve, Client(arguments.url)) for seed in seeds]
        finally:
            varve.kill()
    different, refused = map(sum, zip(*counts, strict=True))
    print(f"{len(seeds) * arguments.queries} queries: {different} differ, {refused} refused by ClickHouse")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
