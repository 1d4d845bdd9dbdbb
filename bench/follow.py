"""Measures a MySQL follower: its first copy, backlogs against the time that they took to write, and its lag."""

import argparse
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from bench.support import print_table
from harness import Node
from harness.mysql import MariaDb, MySql84, Pair, numbers

TABLE = """CREATE TABLE orders (
    id BIGINT PRIMARY KEY, customer INT NOT NULL, total DECIMAL(12, 2) NOT NULL, placed DATETIME(3) NOT NULL,
    status ENUM('new', 'paid', 'sent') NOT NULL, note VARCHAR(100))"""
STATEMENT_ROWS = 10_000
DEFAULT_COMMIT_MILLISECONDS = 200


def seconds_of(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def insert(pair: Pair, first: int, rows: int, statement_rows: int) -> None:
    for start in range(first, first + rows, statement_rows):
        pair.write(
            f"INSERT INTO orders SELECT n + {start}, n * 7919 % 100000, n % 99991 / 100,"
            " '2026-01-01' + INTERVAL n SECOND, n % 3 + 1, CONCAT('Leave it at door ', n * 31)"
            f" FROM {numbers(min(statement_rows, first + rows - start))}"
        )


def measure_backlog(pair: Pair, name: str, rows: int, write: Callable[[], object]) -> list[object]:
    pair.alter("PAUSE")
    written = seconds_of(write)
    pair.alter("RESUME")
    applied = seconds_of(lambda: pair.alter("SYNC"))
    peak = f"{pair.node.peak_memory() / 1e6:.0f} MB"
    return [name, f"{rows:,}", f"{written:.2f} s", f"{applied:.2f} s", f"{written / applied:.1f}", peak]


def update_one_by_one(pair: Pair, goes_on: Callable[[int], bool]) -> None:
    with pair.source.connect(pair.name) as session, session.cursor() as cursor:
        count = 0
        while goes_on(count):
            cursor.execute(f"UPDATE orders SET total = total + 1 WHERE id = {count % STATEMENT_ROWS}")
            count += 1


def measure_lags(pair: Pair, samples: int) -> list[float]:
    """The time from a commit on the source until a query in Varve sees it, while another session keeps writing."""

    def wait_for(marker: int) -> None:
        while pair.varve.value(f"SELECT count() FROM orders WHERE id = {marker}") == "0":
            time.sleep(0.005)

    done = threading.Event()
    writer = threading.Thread(target=update_one_by_one, args=(pair, lambda _: not done.is_set()))
    writer.start()
    try:
        lags = []
        for marker in range(-samples, 0):
            insert(pair, marker, 1, 1)
            started = time.monotonic()
            wait_for(marker)
            lags.append(time.monotonic() - started)
        return lags
    finally:
        done.set()
        writer.join()


def run(pair: Pair, rows: int) -> None:
    pair.write(TABLE)
    insert(pair, 0, rows, STATEMENT_ROWS)
    pair.follow(max_flush_data_time=DEFAULT_COMMIT_MILLISECONDS)
    print(f"The first copy of {rows:,} rows takes {seconds_of(lambda: pair.alter('SYNC')):.2f} s.")
    singles = rows // 20
    backlogs: list[tuple[str, int, Callable[[], object]]] = [
        (f"INSERTs of {STATEMENT_ROWS:,} rows", rows, lambda: insert(pair, rows, rows, STATEMENT_ROWS)),
        ("One UPDATE", rows, lambda: pair.write(f"UPDATE orders SET total = total + 1 WHERE id < {rows}")),
        ("UPDATEs of one row", singles, lambda: update_one_by_one(pair, lambda count: count < singles)),
    ]
    header = ["Backlog", "Rows", "Written in", "Applied in", "Times as fast", "Peak memory so far"]
    print_table(header, [measure_backlog(pair, *backlog) for backlog in backlogs])
    lags = measure_lags(pair, samples=20)
    print(f"Under steady writes the lag is {statistics.median(lags):.2f} s, and at most {max(lags):.2f} s.")
    count, total = pair.write("SELECT count(*), round(sum(total) * 100) FROM orders")[0]
    pair.alter("SYNC")
    assert pair.varve.rows("SELECT count(), toInt64(sum(total) * 100) FROM orders") == [[str(count), str(total)]]


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("./run bench follow", description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--source", choices=["mariadb", "mysql"], default="mariadb")
    options = parser.parse_args(argv)

    with tempfile.TemporaryDirectory(prefix="varve-bench-") as folder, ExitStack() as running:
        kind = MariaDb if options.source == "mariadb" else MySql84
        source = kind(Path(folder) / "source", "--innodb-buffer-pool-size=2G")
        node = Node(Path(folder) / "node")
        running.callback(source.kill)
        running.callback(node.kill)
        run(Pair(source.start(), node.start(), "shop"), options.rows)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
