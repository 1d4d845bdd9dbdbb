"""Whether the server's answer is ClickHouse's or another server's, where ties and rounding leave some of it open."""

import itertools
import math
import re
from collections.abc import Callable

from bench.racing.clickhouse import ClickHouse
from harness import Client


def without_ties(sql: str, columns: int, direction: str = "") -> str:
    """The same query with a total order, so that two engines must give the same rows."""
    limit = re.search(r"( LIMIT \d+(?: OFFSET \d+)?)?$", sql)
    assert limit
    head = sql[: limit.start()].removesuffix(" ORDER BY ALL")
    is_ordered = "ORDER BY" in head.rsplit("FROM", 1)[-1]
    positions = ", ".join(f"{position + 1}{direction}" for position in range(columns))
    return head + (", " if is_ordered else " ORDER BY ") + positions + limit[0]


class Answer:
    def __init__(self, reference: ClickHouse | Client, sql: str) -> None:
        self.sql = sql
        columns = reference.query(f"DESCRIBE ({sql})").splitlines()
        self._is_float = ["Float" in column.split("\t")[1] for column in columns]
        self.ordered_sql = without_ties(sql, len(columns))

        exact = with_wide_averages(reference, sql) if isinstance(reference, ClickHouse) else sql
        self._rows = reference.query(without_ties(exact, len(columns)))
        self._has_ties = not self.matches(reference.query(without_ties(exact, len(columns), " DESC")))

    def matches(self, rows: str) -> bool:
        """For the answer to ordered_sql."""
        wanted, given = (re.split(r"[\t\n]", text) for text in (self._rows, rows))
        cells = zip(wanted, given, itertools.cycle(self._is_float))
        return len(wanted) == len(given) and all(same_cell(*cell) for cell in cells)

    def is_given_by(self, query: Callable[[str], str]) -> bool:
        plain = query(self.sql)
        plain_is_right = plain.count("\n") == self._rows.count("\n") if self._has_ties else self.matches(plain)
        return plain_is_right and self.matches(query(self.ordered_sql))


def same_cell(wanted: str, given: str, is_float: bool) -> bool:
    return wanted == given or (is_float and "\\N" not in (wanted, given) and math.isclose(float(wanted), float(given)))


def with_wide_averages(clickhouse: ClickHouse, sql: str) -> str:
    """ClickHouse's avg() of 64-bit integers wraps around and Varve's does not, so the answer is asked in 128 bits."""
    integers = "SELECT name FROM system.columns WHERE database = currentDatabase() AND type IN ('Int64', 'UInt64')"
    for name in clickhouse.query(integers).splitlines():
        sql = re.sub(rf"(?i:avg)\({re.escape(name)}\)", f"avg(toInt128({name}))", sql)
    return sql
