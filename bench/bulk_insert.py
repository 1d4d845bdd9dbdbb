"""Sends TabSeparated batches from many writers into two replicas, each batch spread over 30 daily partitions."""

import argparse
import datetime
import random
import sys
import time
from collections.abc import Sequence

from bench.support import await_each_other, print_table, replicated_engine, run_writers, two_replicas, watch_parts
from harness import CLUSTER, Client

PARTITIONS = 30
CREATE = f"""
CREATE TABLE visits ON CLUSTER {CLUSTER} (
    id UInt64, user_id UInt64, day Date, seen DateTime, site UInt32, status UInt16, price Float64,
    city String, url String, note String)
ENGINE = {replicated_engine("visits")} PARTITION BY day ORDER BY (site, id)"""
TOTALS = "SELECT count(), sum(site), sum(cityHash64(id, user_id, day)), sum(length(city) + length(url) + length(note))"


class Batches:
    """Makes each row from four prepared pieces, in a new combination, so that the servers get the CPU.

    The id and the url each span two pieces, so they are hardly ever repeated.
    """

    def __init__(self, rows: int, seed: int) -> None:
        self._rows = rows
        self._random = random.Random(seed)
        self._words = [self._word() for _ in range(20_000)]
        makers = [self._id_start, self._id_end_to_seen, self._site_to_url_start, self._url_end_and_note]
        self._pools = [[make().encode() for _ in range(3 * rows)] for make in makers]

    def batch(self, number: int) -> bytes:
        starts = random.Random(number)
        pieces = [b""] * (self._rows * len(self._pools))
        for place, pool in enumerate(self._pools):
            start = starts.randrange(len(pool) - self._rows)
            pieces[place :: len(self._pools)] = pool[start : start + self._rows]
        return b"".join(pieces)

    def _word(self) -> str:
        return "".join(self._random.choices("abcdefghijklmnopqrstuvwxyz", k=self._random.randint(3, 10)))

    def _common_word(self, among: int) -> str:
        return self._words[self._random.randrange(among)]

    def _id_start(self) -> str:
        return str(self._random.randrange(10**9, 10**10))

    def _id_end_to_seen(self) -> str:
        below = self._random.randrange
        seen = datetime.datetime(2020, 8, 1) + datetime.timedelta(seconds=below(PARTITIONS * 86_400))
        return f"{below(10**9):09}\t{below(10**12)}\t{seen.date()}\t{seen}\t"

    def _site_to_url_start(self) -> str:
        site, price = self._random.randrange(10_000), self._random.randrange(100_000) / 100
        status = self._random.choice([200, 200, 200, 301, 404, 500])
        return (
            f"{site}\t{status}\t{price}\t{self._common_word(500).title()}\thttps://{self._common_word(2000)}.example/"
        )

    def _url_end_and_note(self) -> str:
        note = " ".join(self._random.choices(self._words, k=self._random.randrange(6)))
        return f"{self._random.choice(self._words)}/{self._random.randrange(10**8)}\t{note}\n"


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="bulk_insert", description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000_000)
    parser.add_argument("--batch", type=int, default=50_000)
    parser.add_argument("--writers", type=int, default=16)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(argv)
    batches = Batches(options.batch, options.seed)
    inserts = options.rows // options.batch
    waits: list[float] = []

    def send(client: Client, number: int) -> None:
        batch = batches.batch(number)
        sent = time.perf_counter()
        client.query("INSERT INTO visits FORMAT TabSeparated", batch)
        waits.append(time.perf_counter() - sent)

    with two_replicas() as cluster:
        cluster[0].query(CREATE)
        await_each_other(cluster.nodes, "visits")
        start, own_cpu = time.perf_counter(), time.process_time()
        with watch_parts(cluster.nodes, "visits", pause=2) as parts:
            run_writers(cluster.nodes, options.writers, inserts, send)
            counts = [
                int(node.value("SELECT count() FROM visits", select_sequential_consistency=1)) for node in cluster
            ]
        seconds, own_cpu = time.perf_counter() - start, time.process_time() - own_cpu
        server_cpu = sum(node.cpu_seconds() for node in cluster)
        totals = {node.value(f"{TOTALS} FROM visits") for node in cluster}
        if counts != [inserts * options.batch] * 2 or len(totals) != 1:
            raise SystemExit(f"The replicas have {counts} rows, and these totals: {totals}")
        stored = int(cluster[0].value("SELECT sum(bytes_on_disk) FROM system.parts WHERE active"))
        figures: list[list[object]] = [
            ["Rows on each replica", f"{counts[0]:,}"],
            ["Seconds until both have all", f"{seconds:.1f}"],
            ["Rows a second", f"{counts[0] / seconds:,.0f}"],
            ["Slowest INSERT, seconds", f"{max(waits):.1f}"],
            ["CPU seconds of both servers", f"{server_cpu:.1f}"],
            ["CPU seconds of the writers", f"{own_cpu:.1f}"],
            ["Most active parts", max(parts)],
            ["Most memory of a server, MB", max(node.peak_memory() for node in cluster) // 10**6],
            ["Stored on each replica, MB", stored // 10**6],
        ]
    print_table(["Bulk INSERT into two replicas", "Varve"], figures)


if __name__ == "__main__":
    main(sys.argv[1:])
