"""Times `varve dump` against mydumper, and `varve load` against myloader, on one table in MariaDB."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from bench.follow import STATEMENT_ROWS, TABLE, insert, seconds_of
from bench.support import print_table
from harness import Node
from harness.migration import Tools
from harness.mysql import MariaDb, Pair

PARALLEL = ["-t", "4"]
CHUNKED = [*PARALLEL, "-r", "200000"]
DUMPS = 3


def time_dump(tools: Tools, dump: Callable[..., object]) -> float:
    shutil.rmtree(tools.folder / "out", ignore_errors=True)
    return seconds_of(lambda: dump(*CHUNKED))


def run(tools: Tools, rows: int) -> None:
    pair = tools.pair
    pair.write(TABLE)
    insert(pair, 0, rows, STATEMENT_ROWS)
    pair.write("ANALYZE TABLE orders")

    # In turns, the best of each. mydumper is last, so both loaders read its folder.
    turns = [(time_dump(tools, tools.dump), time_dump(tools, tools.mydumper)) for _ in range(DUMPS)]
    dump, mydumper = (min(times) for times in zip(*turns, strict=True))
    load = seconds_of(tools.load)
    diff = seconds_of(tools.diff)
    myloader = seconds_of(lambda: tools.myloader("restored", *PARALLEL))
    assert pair.source.value("SELECT count(*) FROM restored.orders") == rows

    results = [("dump, against mydumper", dump, mydumper, 1), ("load, against myloader", load, myloader, 0.2)]
    print_table(
        [f"{rows:,} rows", "Varve", "The other", "Ratio", "Goal"],
        [[name, f"{ours:.2f} s", f"{other:.2f} s", f"{ours / other:.2f}", goal] for name, ours, other, goal in results],
    )
    print(f"diff finds them equal in {diff:.2f} s.")


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("./run bench migration", description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    options = parser.parse_args(argv)

    with tempfile.TemporaryDirectory(prefix="varve-bench-") as folder, ExitStack() as running:
        # With the harness's small redo log, myloader would wait for checkpoints.
        source = MariaDb(Path(folder) / "source", "--innodb-buffer-pool-size=2G", "--innodb-log-file-size=512M")
        node = Node(Path(folder) / "node")
        running.callback(source.kill)
        running.callback(node.kill)
        run(Tools(Pair(source.start(), node.start(), "shop"), Path(folder)), options.rows)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
