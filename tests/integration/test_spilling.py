"""Work that does not fit in memory goes to disk by itself, and gives the answer that it gives in memory."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import sql_file

SMALL = {"max_memory_usage": 24 << 20, "max_threads": 2}


def fill(db, rows):
    db.query(
        "CREATE TABLE t (id UInt64, k UInt64, text String, maybe Nullable(Int32), tags Array(Nullable(String)),"
        " pair Tuple(Int128, String), price Decimal(12, 2)) ENGINE = MergeTree ORDER BY id"
    )
    db.query(
        f"INSERT INTO t WITH intHash64(number) % intDiv({rows} * 2, 3) AS k SELECT number, k,"
        " concat('a text that is not inline ', toString(k)), if(k % 3 = 0, NULL, k), [toString(k % 99), NULL],"
        f" (k, toString(k)), k % 1000 / 4 FROM numbers({rows})"
    )


@pytest.fixture(scope="module")
def table(shared_node):
    with sql_file.scratch_session(shared_node) as db:
        fill(db, 300_000)
        yield db


def as_a_set(query):
    return f"SELECT count(), sum(cityHash64(toString(tuple(*)))) FROM ({query})"


def in_order(query):
    """Weighs each id by its place, so any two rows that change places change the answer."""
    return f"SELECT length(groupArray(id) AS ids), cityHash64(ids) FROM ({query})"


def joined(kind, right="t", on="a.maybe = b.maybe"):
    return as_a_set(f"SELECT a.id, b.id, b.text, b.tags FROM t a {kind} JOIN {right} b ON {on}")


NEWEST_FIRST = "(SELECT * FROM t ORDER BY id DESC)"

QUERIES = {
    "group by": as_a_set(
        "SELECT text, maybe, tags, count(), sum(price), max(text), argMax(pair, id) FROM t GROUP BY ALL"
    ),
    "large states": as_a_set(
        "SELECT k % 500, uniqExact(text), arraySort(groupArray(text)), median(k) FROM t GROUP BY 1"
    ),
    "states in order": as_a_set(
        "SELECT text, tags, groupArray(id) FROM (SELECT * FROM t ORDER BY price, id) GROUP BY ALL"
    ),
    "distinct": as_a_set("SELECT DISTINCT text, pair, tags FROM t"),
    "order by": as_a_set("SELECT * FROM (SELECT * FROM t ORDER BY maybe DESC, text, id) LIMIT 280000"),
    "equal rows keep their order": in_order("SELECT id, text FROM t ORDER BY price, substring(text, 1, 27), tags"),
    "top": in_order("SELECT id FROM t ORDER BY text, pair, id LIMIT 90000 OFFSET 7"),
    "limit by": in_order("SELECT id FROM t LIMIT 1 OFFSET 1 BY text, tags, pair, maybe"),
    "window": as_a_set("SELECT *, sum(k) OVER w, rank() OVER w FROM t WINDOW w AS (PARTITION BY k % 40 ORDER BY text)"),
    "inner join": joined("INNER"),
    "full join": joined("FULL"),
    "join with a condition": joined("LEFT", on="a.text = b.text AND a.id < b.id"),
    "any join": joined("LEFT ANY", NEWEST_FIRST),
    "anti join": joined("RIGHT ANTI", on="a.id = b.k"),
    "asof join": joined("ASOF LEFT", on="a.k = b.k AND a.id > b.id"),
}


@pytest.mark.parametrize("name", QUERIES)
def test_the_answer_is_the_same_on_disk(table, name):
    assert table.query(QUERIES[name], **SMALL) == table.query(QUERIES[name])


def test_each_of_those_queries_needs_the_disk(start_node):
    node = start_node()
    fill(node, 300_000)
    (node.data_dir / "tmp").write_text("A file is in the folder's place.")
    for name, query in QUERIES.items():
        assert "temporary file" in node.error(query, **SMALL).text, name


def test_data_hundreds_of_times_the_limit(db):
    rows = "SELECT intHash64(number) AS k, concat(repeat('x', 80), toString(k)) AS text FROM numbers(2000000)"
    tiny = {"max_memory_usage": 6 << 20, "max_threads": 2}
    assert db.value(f"SELECT count() FROM (SELECT text FROM ({rows}) GROUP BY text)", **tiny) == "2000000"
    last = f"SELECT text FROM ({rows}) ORDER BY k LIMIT 1 OFFSET 1999999"
    assert db.value(last, **tiny) == db.value(f"SELECT argMax(text, k) FROM ({rows})")


def test_what_cannot_be_divided_names_the_limit(table):
    error = table.error("SELECT groupArray(repeat(text, 9)) FROM t", **SMALL)
    assert error.code == 241 and "max_memory_usage" in error.text


def test_queries_share_a_small_server_with_a_writer(start_node):
    limit = 300 << 20
    node = start_node(max_server_memory=limit)
    fill(node, 1_000_000)
    node.query("CREATE TABLE log (n UInt64, text String) ENGINE = MergeTree ORDER BY n")
    done = threading.Event()

    def write():
        batches = 0
        while not done.wait(0.05):
            node.query("INSERT INTO log SELECT number, toString(number) FROM numbers(50000)")
            batches += 1
        return batches

    queries = [QUERIES[name] for name in ("group by", "order by", "window", "full join")]
    with ThreadPoolExecutor(5) as pool:
        writer = pool.submit(write)
        try:
            together = list(pool.map(node.query, queries))
        finally:
            done.set()
    assert node.value("SELECT count() FROM log") == str(writer.result() * 50000)
    assert node.peak_memory() < limit * 1.15
    assert together == [node.query(query) for query in queries]
    assert not any((node.data_dir / "tmp").iterdir())
