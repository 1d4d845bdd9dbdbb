"""What the optimizer and the sort do only for large tables, against the same queries done the long way."""

import itertools
import json

import pytest

from harness import sql_file

UNOPTIMIZED = {"query_plan_enable_optimizations": 0}
CREATE_VISITS = """
CREATE TABLE visits ENGINE = MergeTree PARTITION BY (toYYYYMM(at), site % 2) ORDER BY (site, at) AS SELECT
    number AS id,
    toDateTime('2024-01-01 00:00:00', 'UTC') + number * 40 AS at,
    toInt8(cityHash64(number) % 9 - 4) AS site,
    toDecimal64(cityHash64(number, 1) % 99999, 2) AS paid,
    nullIf(concat('/a/long/common/start/', toString(cityHash64(number, 2) % 700)), '/a/long/common/start/5') AS page,
    if(number % 1000 = 0, nan, cityHash64(number, 3) % 5000 / 7) AS seconds
FROM numbers(200000)
"""


@pytest.fixture(scope="module")
def visits(shared_node):
    with sql_file.scratch_session(shared_node) as db:
        db.query(CREATE_VISITS)
        yield db


def reads_the_table(db, sql):
    assert sorted(db.rows(sql)) == sorted(db.rows(sql, **UNOPTIMIZED))
    return "Scan visits" in db.query(f"EXPLAIN {sql}")


@pytest.mark.parametrize(
    ("sql", "reads"),
    [
        ("SELECT min(at), max(at), count(), min(site), max(paid) FROM visits", False),
        ("SELECT toYYYYMM(at) AS month, site % 2 AS half, count(), max(id) FROM visits GROUP BY ALL", False),
        ("SELECT intDiv(toYYYYMM(at), 100) AS year, min(paid) FROM visits WHERE site % 2 = -1 GROUP BY year", False),
        ("SELECT count(), max(at) FROM visits WHERE toYYYYMM(at) = 199901", False),
        ("SELECT site, count() FROM visits GROUP BY site", True),
        ("SELECT max(id) FROM visits WHERE toDate(at) < '2024-01-20'", True),
        ("SELECT max(page), count() FROM visits", True),
        ("SELECT max(seconds) FROM visits", True),
        ("SELECT max(-site) FROM visits", True),
    ],
)
def test_extremes_and_counts_by_partition_come_from_the_bounds(visits, sql, reads):
    assert reads_the_table(visits, sql) == reads


def test_bounds_give_no_deleted_or_outdated_value(db):
    db.query(CREATE_VISITS)
    db.query("ALTER TABLE visits ADD COLUMN late UInt32 DEFAULT id * 2")
    assert db.value("SELECT max(late) FROM visits") == "399998"
    db.query("ALTER TABLE visits UPDATE paid = 1 WHERE paid > 1", mutations_sync=1)
    assert db.value("SELECT max(paid) FROM visits") == "1"
    db.query("DELETE FROM visits WHERE id > 199990")
    assert db.rows("SELECT max(id), count() FROM visits") == [["199990", "199991"]]


@pytest.mark.parametrize("direction", ["", "DESC", "DESC NULLS FIRST"])
@pytest.mark.parametrize("key", ["paid", "site * 100 + id % 77", "toDate(at)", "seconds * 2", "length(page)"])
def test_the_top_rows_by_an_expression_or_through_other_steps(visits, key, direction):
    for source in (
        "visits",
        "(SELECT * FROM visits WHERE site > 0 UNION ALL SELECT * FROM visits WHERE site < -1)",
        "visits LEFT JOIN (SELECT toInt8(number) AS site, number FROM numbers(3)) AS sites USING site",
    ):
        sql = f"SELECT id, page, paid FROM {source} ORDER BY {key} {direction}, id LIMIT 30"
        assert visits.query(sql) == visits.query(sql, **UNOPTIMIZED), sql


@pytest.mark.parametrize(
    "key", ["if(id > 9, NULL, id) + 1", "if(id > 9, nan, id)", "toLowCardinality(if(id > 9, NULL, 'a'))"]
)
def test_the_top_rows_by_an_expression_end_with_its_gaps(visits, key):
    assert visits.rows(f"SELECT id FROM (SELECT id, paid FROM visits ORDER BY {key}, id, paid LIMIT 30)") == [
        [str(n)] for n in range(30)
    ]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("order", "descending"), [("page", False), ("page DESC NULLS FIRST", True)])
def test_strings_that_repeat_sort_as_text(visits, order, descending, threads):
    by_id = visits.rows("SELECT page, id FROM visits ORDER BY id")
    wanted = sorted(by_id, key=lambda row: row[0], reverse=descending)  # NULL is written \N, which sorts after /.
    assert visits.rows(f"SELECT page, id FROM visits ORDER BY {order}, id", max_threads=threads) == wanted


def test_a_long_fill_follows_uneven_steps_and_ends_where_its_type_does(db):
    months = db.rows(
        "SELECT toDate('2000-01-31') AS d ORDER BY d WITH FILL TO toDate('2100-01-01') STEP INTERVAL 1 MONTH"
    )
    assert [len(months), months[1], months[2], months[-1]] == [1200, ["2000-02-29"], ["2000-03-29"], ["2099-12-28"]]
    filled = "SELECT toInt16(arrayJoin([-32000, 5, 32767])) AS n ORDER BY n WITH FILL STEP 7"
    assert [int(n) for (n,) in db.rows(filled)] == sorted({*range(-32000, 32768, 7), 5, 32767})


@pytest.mark.parametrize("key", ["toInt32(cityHash64(number) % 300000) - 150000", "cityHash64(number) % (number + 1)"])
def test_ids_of_a_wide_range_make_the_same_groups_as_their_text(db, key):
    groups = "SELECT {} AS k, count() AS n FROM numbers(1500000) GROUP BY k"
    summary = f"SELECT count(), sum(n * n), sum(toInt64(k)) FROM ({groups})".format
    assert db.query(summary(key)) == db.query(summary(f"toString({key})"))


def test_several_exact_counts_share_one_table(visits):
    sql = "SELECT count(DISTINCT page), count(DISTINCT site), uniqExact(seconds), uniqExact(id % 1000) FROM visits"
    assert visits.rows(sql) == [["699", "9", "5001", "1000"]]
    assert "Repeat" in visits.query(f"EXPLAIN {sql}")
    assert visits.rows(f"{sql} WHERE page = ''") == [["0", "0", "0", "0"]]


@pytest.mark.parametrize(
    ("calls", "grouping", "aggregations"),
    [
        ("count(), count(page), sum(paid), min(page), max(at), sumIf(id, site > 0)", "CUBE (site, page, id % 3)", 2),
        ("avg(paid), uniqExact(page), quantileExact(0.9)(id), maxIf(page, site = 1)", "ROLLUP (site, id % 7)", 2),
        ("grouping(site, page), sumOrNull(NULL), sumMap([site], [1]), count()", "site, page WITH ROLLUP", 2),
        ("count()", "GROUPING SETS ((site), (site, page), ())", 2),
        ("uniqExact(page)", "ROLLUP (site, id % 3)", 3),
        ("uniqExact(site)", "CUBE (site, id % 3)", 3),
        ("sum(DISTINCT id % 11)", "ROLLUP (site)", 3),
        ("count()", "GROUPING SETS ((site), (page))", 1),
        ("count()", "site WITH ROLLUP WITH TOTALS", 1),
        ("groupBitmapOr(bitmapBuild([id % 9]))", "ROLLUP (site)", 1),
        ("any(site > -9)", "ROLLUP (site)", 1),
    ],
)
def test_subtotals_are_made_of_the_finest_groups(visits, calls, grouping, aggregations):
    sql = f"SELECT site, {calls} FROM visits GROUP BY {grouping}"
    assert sorted(visits.rows(sql)) == sorted(visits.rows(sql, **UNOPTIMIZED))
    assert visits.query(f"EXPLAIN {sql}").count("Aggregate\n") == aggregations


def test_random_values_stay_distinct_beside_a_column(visits):
    bits = "(SELECT number % 2 AS bit FROM numbers(200000))"
    assert visits.query(f"SELECT uniqExact(bit), uniqExact(rand64()) FROM {bits}").split() == ["2", "200000"]
    by_bit = f"SELECT uniqExact(rand64()) AS found FROM {bits} GROUP BY ROLLUP (bit) ORDER BY found"
    assert visits.query(by_bit).split() == ["100000", "100000", "200000"]


@pytest.mark.parametrize("call", ["sum(DISTINCT paid)", "avg(DISTINCT id % 1000)", "sum(DISTINCT length(page))"])
@pytest.mark.parametrize("rest", ["", "GROUP BY site", "WHERE id > 1e9"])
def test_sums_of_distinct_values(visits, call, rest):
    assert reads_the_table(visits, f"SELECT {call} FROM visits {rest}")


@pytest.mark.parametrize("run", [1, 15, 17, 500, 30000])
def test_groups_whose_keys_come_in_runs(visits, run):
    groups = f"SELECT cityHash64(intDiv(number, {run}) % 1000) AS key, sum(number) AS total FROM numbers(200000)"
    totals = [0] * 1000
    for number in range(200_000):
        totals[number // run % 1000] += number
    found = visits.query(f"SELECT total FROM ({groups} GROUP BY key) ORDER BY total").split()
    assert [int(total) for total in found] == sorted(total for total in totals if total)


@pytest.mark.parametrize("second", ["at", "paid", "page", "seconds", "id % 1000", "[id]"])
@pytest.mark.parametrize("first", ["site", "site DESC", "page", "toYYYYMM(at) DESC", "seconds"])
def test_the_top_rows_by_two_keys(visits, first, second):
    sources = ["visits", "(SELECT * FROM visits WHERE id % 2 UNION ALL SELECT * FROM visits WHERE id % 2 = 0)"]
    for source, direction in itertools.product(sources, ["", "DESC", "NULLS FIRST", "DESC NULLS FIRST"]):
        sql = f"SELECT id FROM {source} ORDER BY {first}, {second} {direction}, id LIMIT 40"
        assert visits.query(sql) == visits.query(sql, **UNOPTIMIZED), sql


@pytest.mark.parametrize("order", ["tenant, at", "tenant DESC, at DESC", "tenant, at DESC"])
def test_the_second_key_of_the_top_rows_spares_reading(db, order):
    rows = "SELECT toString(number % 2) AS tenant, number AS at FROM numbers(2000000)"
    db.query(f"CREATE TABLE t ENGINE = MergeTree ORDER BY (tenant, at) AS {rows}")
    sql = f"SELECT * FROM t ORDER BY {order} LIMIT 5 FORMAT JSON"
    reply = json.loads(db.query(sql, max_threads=1))
    assert reply["data"] == json.loads(db.query(sql, **UNOPTIMIZED))["data"]
    assert reply["statistics"]["rows_read"] < 300_000
