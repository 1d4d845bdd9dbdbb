"""The optimizer changes plans and never answers, and a query that expands without bound is refused."""

import random

import pytest

from harness.sanitizer import SLOWDOWN

UNOPTIMIZED = {"query_plan_enable_optimizations": 0}
JOINS = ["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI", "RIGHT ANTI"]


@pytest.fixture
def events(db):
    db.query("CREATE TABLE events (id UInt32, k Int8, n Nullable(UInt8), s String) ENGINE = MergeTree ORDER BY id")
    db.query(
        "INSERT INTO events SELECT number, number % 7 - 3, nullIf(number % 5, 2), repeat('x', number % 4)"
        " FROM numbers(60)"
    )
    return db


class QueryMaker:
    """Random queries that all have the columns of `events`, so that any can stand inside any other."""

    def __init__(self, seed):
        self.pick = random.Random(seed).choice

    def condition(self, prefix=""):
        column = prefix + self.pick(["id", "k", "n"])
        return self.pick(
            [
                f"{column} {self.pick(['<', '>=', '=', '!='])} {self.pick([0, 1, 3, 20])}",
                f"{column} IN (0, 1, 4)",
                f"{prefix}n IS NULL",
                f"{prefix}s != ''",
                f"{prefix}k != 0 AND intDiv(6, {prefix}k) > 1",
            ]
        )

    def join(self, source):
        kind = self.pick(JOINS)
        own, other = ("b", "a") if kind.startswith("RIGHT") else ("a", "b")
        if "SEMI" in kind or "ANTI" in kind:
            other = own
        return (
            f"SELECT {own}.id AS id, {other}.k AS k, {own}.n AS n, {other}.s AS s"
            f" FROM {source} AS a {kind} JOIN (SELECT * FROM events WHERE id % 9 < 2) AS b"
            f" ON a.{self.pick(['id = b.id', 'k = b.k', 'n = b.n'])} AND {self.condition(self.pick(['a.', 'b.']))}"
        )

    def query(self, depth):
        source = f"({self.query(depth - 1)})" if depth else "events"
        shape = self.pick(
            [
                f"SELECT * FROM {source}",
                f"SELECT t.id + 1 AS id, length(t.s) AS k, n, '' AS s FROM {source} AS t",
                f"SELECT DISTINCT t.id % 3 AS id, k, n, s FROM {source} AS t",
                f"SELECT * FROM {source} ORDER BY {self.pick(['id', 'n DESC', 's'])}, id, k, n, s LIMIT 9 OFFSET 2",
                f"SELECT sum(t.id + 2) + sum(1 - t.id) AS id, k, n, max(t.s) AS s FROM {source} AS t GROUP BY k, n",
                f"SELECT uniqExact(t.n) AS id, k, k % 2 AS n, '' AS s FROM {source} AS t GROUP BY k, n",
                f"SELECT count() AS id, k, n, '' AS s FROM {source} AS t GROUP BY ROLLUP (k, n)",
                f"SELECT count() OVER (PARTITION BY k) AS id, k, n, s FROM {source}",
                f"SELECT id, arrayJoin([t.k, 1]) AS k, n, s FROM {source} AS t",
                f"SELECT toInt32(id) AS id, toInt8(k) AS k, toInt8(n) AS n, s FROM {source}"
                " UNION ALL SELECT 1, 0, NULL, ''",
                self.join(source),
                self.join(source),
            ]
        )
        return f"SELECT * FROM ({shape}) WHERE {self.pick([self.condition(), '1'])}"


def test_random_queries_give_the_same_rows_without_the_optimizer(events):
    answered = 0
    for seed in range(400):
        sql = QueryMaker(seed).query(seed % 3)
        rows = sorted(events.query(sql).splitlines())
        assert rows == sorted(events.query(sql, **UNOPTIMIZED).splitlines()), sql
        answered += bool(rows)
    assert answered > 200


@pytest.mark.parametrize(
    ("sql", "wanted", "unwanted"),
    [
        ("SELECT count() FROM events", "Values", "Scan"),
        ("SELECT k FROM (SELECT * FROM events) WHERE id = 3", "- Filter: id = 3", "Columns: id, k, n"),
        ("SELECT s FROM events ORDER BY k LIMIT 2", "Skips by the top rows of: k", "Sort"),
        ("SELECT count() FROM events GROUP BY k, k + 1", "Keys: k\n", "Keys: k,"),
        ("SELECT sum(k + 1), sum(k + 2) FROM events", "Aggregates: sum(k), count()", "Aggregates: sum(k +"),
        ("SELECT uniqExact(n) FROM events GROUP BY k", "Keys: k, n", "Aggregates: uniqExact"),
        ("SELECT max(length(s)) FROM events", "Columns: length(s)", "Columns: s"),
        ("SELECT DISTINCT number FROM numbers(1000000)", "Aggregate", "Distinct"),
        ("SELECT 1 FROM events AS a, events AS b WHERE a.id = b.id", "Key: id, id", "Filter"),
    ],
)
def test_a_rule_shows_in_the_plan_unless_it_is_turned_off(events, sql, wanted, unwanted):
    plan = events.query(f"EXPLAIN {sql} FORMAT TSVRaw")
    assert wanted in plan
    assert unwanted not in plan
    assert wanted not in events.query(f"EXPLAIN {sql} FORMAT TSVRaw", **UNOPTIMIZED)


def test_explain_shows_indexes_and_threads(db):
    db.query("CREATE TABLE wide (id UInt32) ENGINE = MergeTree ORDER BY id AS SELECT number AS id FROM numbers(40000)")
    assert "Parts: 1/1, Granules: 1/5" in db.query("EXPLAIN indexes = 1 SELECT * FROM wide WHERE id = 9000")
    assert "HashAggregate × 2" in db.query("EXPLAIN PIPELINE SELECT count() FROM wide GROUP BY id", max_threads=2)


def chain(first, step, count):
    return ", ".join([first, *(step.format(i + 1, i) for i in range(count))])


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        (f"SELECT {chain('number AS a0', 'a{1} + a{1} AS a{0}', 60)} FROM numbers(1)", 168),
        (f"WITH {chain('number AS a0', 'a{1} + 1 AS a{0}', 5000)} SELECT a5000 FROM numbers(1)", 167),
        (f"WITH {chain('c0 AS (SELECT 1)', 'c{0} AS (SELECT 1 FROM c{1} x, c{1} y)', 60)} SELECT * FROM c60", 168),
        (f"WITH {chain('c0 AS (SELECT 1)', 'c{0} AS (SELECT *, * FROM c{1})', 60)} SELECT * FROM c60", 168),
        (f"WITH {chain('c0 AS (SELECT 1)', 'c{0} AS (SELECT * FROM c{1})', 500)} SELECT * FROM c500", 162),
        (f"SELECT {chain('1', 'arrayJoin([{0}])', 2000)}", 162),
        ("WITH x -> again(x) AS again SELECT again(1)", 167),
    ],
    ids=["doubling aliases", "deep aliases", "doubling CTEs", "doubling asterisks", "deep CTEs", "steps", "lambda"],
)
def test_a_query_that_expands_too_far_is_refused(db, sql, code):
    assert db.error(sql, max_execution_time=10 * SLOWDOWN).code == code


def test_doubling_aliases_of_a_constant_are_each_computed_once(db):
    assert db.value(f"WITH {chain('1 AS a0', 'a{1} + a{1} AS a{0}', 60)} SELECT a60") == str(2**60)
