"""Loads and queries a workload at two sizes, to show how time and memory grow with the rows."""

import argparse
import statistics
import sys
from dataclasses import dataclass

from bench.racing.server import new_server
from bench.racing.workload import Workload, timed


@dataclass
class Costs:
    load_seconds: float
    load_memory: int
    query_seconds: list[float]


def measure(name: str, rows: int) -> Costs:
    with Workload(name, rows, seed=1) as workload, new_server() as (node, server):
        costs = Costs(workload.load_server(server), node.peak_memory(), [])
        for sql in workload.queries:
            costs.query_seconds.append(min(timed(server.query, sql) for _ in range(3)))
    print(
        f"{rows:>12,} rows: load {costs.load_seconds:.1f} s at a peak of {costs.load_memory / 1e6:.0f} MB,"
        f" all queries {sum(costs.query_seconds):.2f} s"
    )
    return costs


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("./run bench growth", description=__doc__)
    parser.add_argument("workload", nargs="?", default="logs")
    parser.add_argument("--rows", type=int, nargs=2, default=[3_000_000, 30_000_000], metavar=("FEW", "MANY"))
    options = parser.parse_args(argv)

    few, many = (measure(options.workload, rows) for rows in options.rows)
    factors = [large / small for small, large in zip(few.query_seconds, many.query_seconds, strict=True)]
    print(
        f"For {options.rows[1] / options.rows[0]:.0f} times the rows, the load takes"
        f" {many.load_seconds / few.load_seconds:.1f} times as long and {many.load_memory / few.load_memory:.1f} times"
        f" the memory. Queries take {statistics.geometric_mean(factors):.1f} times as long (geometric mean), and at"
        f" worst {max(factors):.1f} times (query {factors.index(max(factors)) + 1})."
    )
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
