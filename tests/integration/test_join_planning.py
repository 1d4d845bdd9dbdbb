"""Joins of tables that are large enough to be reordered and filtered by each other's keys."""

import itertools
import json
import random

import pytest

from harness import sql_file

UNOPTIMIZED = {"query_plan_enable_optimizations": 0}
KINDS = ["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "RIGHT SEMI", "LEFT ANTI", "RIGHT ANTI"]

TABLES = {
    "sales": "number AS id, toUInt32(intDiv(number, 2)) AS basket, toInt32(cityHash64(number) % 3000) - 50 AS item,"
    " nullIf(toUInt16(cityHash64(number, 1) % 500), 7) AS shop, concat('sku-', toString(item)) AS sku,"
    " number % 11 AS amount FROM numbers(240000)",
    "baskets": "number AS id, toUInt32(cityHash64(number) % 20000) AS buyer, number % 50 AS day FROM numbers(110000)",
    "items": "toInt64(number) - 100 AS id, concat('sku-', toString(id)) AS sku, number % 40 AS brand"
    " FROM numbers(3000)",
    "shops": "number AS id, number % 25 AS town FROM numbers(480)",
}


@pytest.fixture(scope="module")
def shop(shared_node):
    with sql_file.scratch_session(shared_node) as db:
        for name, rows in TABLES.items():
            db.query(f"CREATE TABLE {name} ENGINE = MergeTree ORDER BY id AS SELECT {rows}")
        yield db


def plan(db, sql):
    return db.query(f"EXPLAIN {sql} FORMAT TSVRaw")


def random_join(seed):
    """Up to three tables around `sales`, of which any may be filtered, grouped or joined in any way."""
    rng = random.Random(seed)
    sales = rng.choice(
        [
            "sales",
            "(SELECT * FROM sales WHERE id % 5000 < 3)",
            "(SELECT min(id) AS id, basket, item, shop, sku, sum(amount) AS amount FROM sales GROUP BY ALL)",
            "(SELECT * FROM sales WHERE id < 1000 UNION ALL SELECT * FROM sales WHERE id > 2000)",
            "(SELECT * FROM sales ORDER BY id DESC LIMIT 150000)",
            "(SELECT id, basket, item, shop, sku, count() OVER (PARTITION BY item) AS amount FROM sales)",
        ]
    )
    others = [
        ("baskets", "s.basket = baskets.id", rng.choice(["buyer < 30", "day = 3", "id < 40", "buyer > 99999"])),
        ("items", rng.choice(["s.item = items.id", "s.sku = items.sku"]), rng.choice(["brand = 1", "id < 0"])),
        ("shops", rng.choice(["s.shop = shops.id", "s.shop <=> shops.id"]), "town = 7"),
    ]
    joins, columns = "", ["s.id", "s.amount"]
    for table, on, condition in rng.sample(others, rng.randint(1, 3)):
        kind = rng.choice(["INNER", "INNER", rng.choice(KINDS[:4])])
        source = rng.choice([table, f"(SELECT * FROM {table} WHERE {condition}) AS {table}"])
        joins += f" {kind} JOIN {source} ON {on}"
        columns.append(f"{table}.id")
    where = rng.choice(["1", "s.amount < 3", f"(s.amount = 1 AND {columns[-1]} < 90) OR (s.amount = 2 AND s.id > 9)"])
    return f"SELECT count(), sum(cityHash64({', '.join(columns)})) FROM {sales} AS s{joins} WHERE {where}"


def test_random_joins_give_the_same_rows_without_the_optimizer(shop):
    filtered = 0
    for seed in range(80):
        sql = random_join(seed)
        assert shop.query(sql) == shop.query(sql, **UNOPTIMIZED), sql
        filtered += "join's keys" in plan(shop, sql)
    assert filtered > 20


@pytest.mark.parametrize("kind", [*KINDS, "LEFT ANY"])
@pytest.mark.parametrize("small_side", ["left", "right"])
def test_only_a_side_whose_lone_rows_vanish_is_filtered_by_the_other_side(shop, kind, small_side):
    sides = ["(SELECT id + 109990 AS k FROM baskets WHERE id < 30000 AND day = 5)", "(SELECT basket AS k FROM sales)"]
    left, right = sides if small_side == "left" else reversed(sides)
    counted = "b.k" if kind.startswith("RIGHT") else "a.k"
    sql = f"SELECT count(), sum({counted}) FROM {left} AS a {kind} JOIN {right} AS b ON a.k = b.k"
    assert shop.query(sql) == shop.query(sql, **UNOPTIMIZED)
    gives_lone_sales = kind == "FULL" or (not kind.lower().startswith((small_side, "inner")) and "SEMI" not in kind)
    assert ("join's keys: CAST(basket" in plan(shop, sql)) != gives_lone_sales


def test_a_side_with_far_more_rows_than_its_sample_said_is_joined_whole(shop):
    """The estimate does not count what ARRAY JOIN adds."""
    left = "(SELECT id * 2000 + n AS k FROM baskets ARRAY JOIN range(2000) AS n WHERE id < 100)"
    sql = f"SELECT count(), sum(b.basket) FROM {left} AS a LEFT ANY JOIN sales AS b ON a.k = b.basket"
    assert "join's keys" in plan(shop, sql)
    assert shop.rows(sql) == [["200000", str(sum(range(120000)))]]


def test_the_keys_of_a_few_rows_skip_granules(shop):
    sql = "SELECT count() FROM sales JOIN baskets ON sales.basket = baskets.id WHERE baskets.id % 100000 = 99999"
    answer = json.loads(shop.query(f"{sql} FORMAT JSON"))
    assert answer["data"] == [{"count()": 2}]
    assert answer["statistics"]["rows_read"] <= 110000 + 8192


@pytest.mark.parametrize("tables", list(itertools.permutations(TABLES))[::4])
def test_no_order_of_the_tables_makes_a_cross_join(shop, tables):
    sql = (
        f"SELECT count(), sum(amount) FROM {', '.join(tables)}"
        " WHERE basket = baskets.id AND item = items.id AND shop = shops.id AND brand < 30"
    )
    assert "NestedLoopJoin" not in plan(shop, f"PIPELINE {sql}")
    assert shop.query(sql) == shop.query(
        "SELECT count(), sum(amount) FROM sales WHERE basket < 110000 AND item < 2900 AND shop < 480"
        " AND (item + 100) % 40 < 30"
    )


def test_a_key_that_can_throw_sees_only_the_rows_that_earlier_joins_leave(shop):
    sql = (
        "SELECT count() FROM sales JOIN (SELECT * FROM baskets WHERE id > 0) AS b ON basket = b.id"
        " JOIN (SELECT * FROM shops WHERE id = 1) AS t ON intDiv(100, basket) = t.id"
    )
    assert shop.value(sql) == "100"


def test_a_key_filter_does_not_overtake_its_guard(shop):
    guarded = "SELECT intDiv(basket, amount) AS k FROM sales WHERE arrayExists(x -> intDiv(x, 1) > 0, [amount])"
    sql = f"SELECT count() FROM ({guarded}) AS s JOIN shops ON k = shops.id"
    assert shop.query(sql) == shop.query(sql, **UNOPTIMIZED)


@pytest.mark.parametrize("more", ["", "JOIN shops ON s.shop = shops.id"])
def test_the_order_of_a_subquery_survives_a_join(shop, more):
    latest = "SELECT id, shop FROM sales WHERE amount = 0 AND shop < 400 ORDER BY id DESC"
    sql = f"SELECT s.id FROM ({latest}) AS s JOIN sales AS again ON s.id = again.id {more} LIMIT 3"
    assert shop.query(sql) == shop.query(f"SELECT id FROM ({latest} LIMIT 3)")


@pytest.mark.parametrize("on", ["a.f = b.f OR a.k = b.k", "(a.f = b.f AND a.k = 1) OR (a.f = b.f AND b.k = 7)"])
def test_zero_equals_minus_zero_in_an_or(db, on):
    side = "(SELECT materialize({}) AS f, materialize({}) AS k)".format
    assert db.value(f"SELECT count() FROM {side('-0.0', 1)} AS a JOIN {side('0.0', 2)} AS b ON {on}") == "1"


def test_shortcuts_give_way_when_memory_is_short(shop):
    on = "shops.id = sales.id OR shops.id = basket OR town = item"
    few_shops = "(SELECT * FROM shops WHERE id < 20) AS shops"
    assert (
        shop.value(f"SELECT count() FROM {few_shops} LEFT SEMI JOIN sales ON {on}", max_memory_usage=20 << 20) == "20"
    )
    lone_rows = "SELECT count() FROM (SELECT id FROM sales ORDER BY amount DESC, id LIMIT 250 BY id)"
    assert shop.value(lone_rows, max_memory_usage=6 << 20) == "240000"


def test_an_equality_in_every_branch_of_an_or_is_a_key(shop):
    sql = (
        "SELECT count() FROM sales, items"
        " WHERE (item = items.id AND brand = 1 AND amount = 2) OR (item = items.id AND brand = 3 AND amount > 8)"
    )
    steps = plan(shop, sql)
    assert "Key: " in steps
    assert "Filter: (brand = 1) OR (brand = 3)" in steps
    assert shop.value(sql) == shop.value(
        "SELECT count() FROM sales WHERE item < 2900"
        " AND (((item + 100) % 40 = 1 AND amount = 2) OR ((item + 100) % 40 = 3 AND amount > 8))"
    )


CONDITIONS = {
    "a.x = b.x OR a.y = b.y": lambda a, b: a % 17 == b % 17 or a % 5 == b % 5 != 0,
    "(a.x = b.x AND a.n < b.n) OR a.n = b.n + 1": lambda a, b: (a % 17 == b % 17 and a < b) or a == b + 1,
    "a.n >= b.n * 3 AND a.x < b.y": lambda a, b: a >= b * 3 and a % 17 < b % 5,
}


@pytest.mark.parametrize("on", CONDITIONS)
@pytest.mark.parametrize(("left_rows", "right_rows"), [(3000, 40), (30, 9000), (1300, 1000), (5, 0)])
def test_a_join_without_keys_gives_the_pairs_that_meet_its_condition(db, on, left_rows, right_rows):
    pairs = [(a, b) for a in range(left_rows) for b in range(right_rows) if CONDITIONS[on](a, b)]
    first_matches = dict(reversed(pairs))
    lone_left = [(a, 0) for a in range(left_rows) if a not in first_matches]
    matched_right = {b for _, b in pairs}
    lone_right = [(0, b) for b in range(right_rows) if b not in matched_right]
    wanted = {
        "INNER": pairs,
        "FULL": pairs + lone_left + lone_right,
        "LEFT ANY": [*first_matches.items(), *lone_left],
        "LEFT ANTI": lone_left,
        "RIGHT ANTI": lone_right,
    }
    side = "(SELECT number AS n, n % 17 AS x, nullIf(n % 5, 0) AS y FROM numbers({}))".format
    for kind, rows in wanted.items():
        sql = (
            f"SELECT count(), sum(a.n * 10000 + b.n) FROM {side(left_rows)} a {kind} JOIN {side(right_rows)} b ON {on}"
        )
        assert db.rows(sql) == [[str(len(rows)), str(sum(a * 10000 + b for a, b in rows))]], kind


@pytest.mark.parametrize("order", ["amount DESC, id", "id DESC", "shop NULLS FIRST, id", "sku DESC, id", "-id / 7"])
@pytest.mark.parametrize("group", ["item", "amount, shop", "sku", "tuple()"])
def test_the_first_rows_of_each_group_are_the_same_without_the_optimizer(shop, group, order):
    ranked = f"SELECT id, {{}}() OVER (PARTITION BY {group} ORDER BY {order}) AS place FROM sales".format
    for sql in (
        f"SELECT count(), sum(id * place) FROM ({ranked('row_number')}) WHERE place <= 3",
        f"SELECT count(), sum(id) FROM ({ranked('rank').replace(', id)', ')')}) WHERE place = 1",
        f"SELECT count(), sum(id) FROM (SELECT id FROM sales ORDER BY {order} LIMIT 2 OFFSET 1 BY {group})",
    ):
        assert shop.query(sql) == shop.query(sql, **UNOPTIMIZED), sql
    assert "among the first 3" in plan(shop, sql)


def test_a_window_that_looks_at_later_rows_keeps_them(shop):
    sql = (
        "SELECT sum(next) FROM (SELECT row_number() OVER w AS place, lead(id) OVER w AS next FROM sales"
        " WINDOW w AS (PARTITION BY amount ORDER BY id)) WHERE place = 1"
    )
    assert shop.value(sql) == str(sum(range(11, 22)))
