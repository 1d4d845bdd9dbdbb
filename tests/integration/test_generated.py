"""Generated queries give one answer however they are planned and however the rows are stored."""

import random

import pytest

from harness import sql_file
from harness.generator import Generator


def check_plans_and_encodings(node, seed):
    generator = Generator(seed)
    with sql_file.scratch_session(node) as db, sql_file.scratch_session(node) as flat:
        for statement in generator.tables():
            db.query(statement)
        for statement in generator.tables("Memory"):
            flat.query(statement)
        for _ in range(80):
            query = generator.query()
            answer = db.query(query)
            assert db.query(query, query_plan_enable_optimizations=0) == answer, query
            assert flat.query(query, max_threads=1) == answer, query


@pytest.mark.parametrize("seed", range(1, 7))
def test_plans_and_encodings_agree(node, seed):
    check_plans_and_encodings(node, seed)


@pytest.mark.slow
def test_plans_and_encodings_agree_on_many_seeds(node):
    for seed in range(7, 100):
        check_plans_and_encodings(node, seed)


ENGINES = [
    "ReplacingMergeTree",
    "ReplacingMergeTree(version)",
    "ReplacingMergeTree(version, deleted)",
    "SummingMergeTree(amount)",
    "AggregatingMergeTree",
    "CollapsingMergeTree(sign)",
    "VersionedCollapsingMergeTree(sign, version)",
]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_final_gives_what_a_full_merge_leaves(db, engine, seed):
    choose = random.Random(f"{engine}{seed}")
    key = choose.choice(["k", "(k % 3, k)", "toString(k)"])
    db.query(
        "CREATE TABLE t (k UInt32, version UInt8, deleted UInt8, sign Int8, amount SimpleAggregateFunction(sum, Int64))"
        f" ENGINE = {engine} ORDER BY {key}"
    )
    db.query("SYSTEM STOP MERGES t")
    for part in range(choose.randint(2, 5)):
        first, step, rows = choose.randrange(30_000), choose.choice([1, 2, 7]), choose.choice([3, 900, 70_000])
        db.query(
            f"INSERT INTO t WITH intHash32(number * 8 + {part}) AS r SELECT {first} + number * {step}, r % 3,"
            f" r % 11 = 0, if(r % 5 < 2, -1, 1), toInt64(r % 7) - 3 FROM numbers({rows})"
        )
    queries = [
        f"SELECT count(), sum(cityHash64(k, version, sign, amount)) FROM t FINAL WHERE {condition}"
        for condition in ("1", "amount > 0", "k BETWEEN 9000 AND 31000", "version = 1 AND k % 2 = 0")
    ]
    before = [db.query(query) for query in queries]
    db.query("SYSTEM START MERGES t")
    db.query("OPTIMIZE TABLE t FINAL")
    assert db.value("SELECT count() FROM system.parts WHERE database = currentDatabase() AND active") == "1"
    assert [db.query(query) for query in queries] == before
