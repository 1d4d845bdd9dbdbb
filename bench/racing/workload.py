"""A workload is a folder of SQL:

  setup.sql         statements, one a line, that make the tables
  TABLE.rows.sql    a ClickHouse query that gives the rows of TABLE, which are loaded from a TabSeparated file
  queries.sql       the queries to time, one a line
  duckdb.sql        optional: loads the same files into DuckDB

In all of them {rows} and {seed} are the options of those names, {folder} is where the files of rows are, and
{workload} is the workload's own folder.
"""

import argparse
import hashlib
import re
import time
from collections.abc import Callable
from pathlib import Path

from bench.racing.clickhouse import CACHE, ClickHouse
from harness import Client

BUNDLED = Path(__file__).resolve().parents[1] / "workloads"
DATABASE = "bench"


def timed(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=1)


class Workload:
    """Use it in a `with` block, which holds its ClickHouse open."""

    def __init__(self, name: str, rows: int, seed: int) -> None:
        self.folder = BUNDLED / name if (BUNDLED / name).is_dir() else Path(name).resolve()
        self.name = self.folder.name
        if not (self.folder / "queries.sql").exists():
            bundled = ", ".join(sorted(path.name for path in BUNDLED.iterdir()))
            raise SystemExit(f"{name} is not a folder with a queries.sql, nor one of {bundled}")
        self._recipes = sorted(self.folder.glob("*.rows.sql"))
        digest = hashlib.sha256(b"".join(recipe.read_bytes() for recipe in self._recipes)).hexdigest()
        self.cache = CACHE / f"{self.name}-{rows}-{seed}-{digest[:8]}"
        self._values = {"folder": self.cache, "workload": self.folder, "rows": rows, "seed": seed}
        self.queries = self._statements("queries.sql")

    def __enter__(self) -> "Workload":
        self.cache.mkdir(parents=True, exist_ok=True)
        self.clickhouse = ClickHouse(self.cache / "clickhouse")
        self.files = {recipe.name.split(".")[0]: self._generate(recipe) for recipe in self._recipes}
        return self

    def __exit__(self, *_: object) -> None:
        self.clickhouse.query(f"DROP DATABASE IF EXISTS {DATABASE} SYNC")
        self.clickhouse.close()

    def text(self, name: str) -> str:
        template = (self.folder / name).read_text()
        return re.sub(r"\{(folder|workload|rows|seed)\}", lambda found: str(self._values[found[1]]), template)

    def load_clickhouse(self) -> float:
        """Seconds, as for load_server()."""
        query = self.clickhouse.query
        query(f"DROP DATABASE IF EXISTS {DATABASE} SYNC")
        query(f"CREATE DATABASE {DATABASE}")
        query(f"USE {DATABASE}")
        return self._load(query, lambda table, file: query(f"INSERT INTO {table} SELECT * FROM file('{file}', TSV)"))

    def load_server(self, server: Client) -> float:
        """The seconds that setup.sql and the files take. Then, untimed, each loaded table is merged to one part."""
        server.query(f"CREATE DATABASE {DATABASE}", database="default")

        def send(table: str, file: Path) -> None:
            with file.open("rb") as rows:
                server.query(f"INSERT INTO {table} FORMAT TabSeparated", iter(lambda: rows.read(1 << 20), b""))

        return self._load(server.query, send)

    def _load(self, query: Callable[[str], str], insert: Callable[[str, Path], object]) -> float:
        seconds = sum(timed(query, statement) for statement in self._statements("setup.sql"))
        seconds += sum(timed(insert, table, file) for table, file in self.files.items())
        for table in self.files:
            query(f"OPTIMIZE TABLE {table} FINAL")
        return seconds

    def _statements(self, name: str) -> list[str]:
        return [line.rstrip(";") for line in self.text(name).splitlines() if line and not line.startswith("--")]

    def _generate(self, recipe: Path) -> Path:
        file = self.cache / f"{recipe.name.split('.')[0]}.tsv"
        if not file.exists():
            print(f"Generating {file}", flush=True)
            self.clickhouse.query(f"{self.text(recipe.name)} INTO OUTFILE '{file}.part' TRUNCATE FORMAT TabSeparated")
            Path(f"{file}.part").rename(file)
        return file
