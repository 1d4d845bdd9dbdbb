"""Skip indexes rule out granules, and give the answers that a table without them gives."""

import pytest

from harness import sql_file

GRANULES = 20
COLUMNS = """id UInt32, user UInt64, kind LowCardinality(String), line String, url Nullable(String), tags Array(String),
    labels Map(String, String), low Int32, high Int32"""
INDEXES = """INDEX by_user user TYPE bloom_filter(0.001), INDEX by_kind kind TYPE set(10),
    INDEX by_word line TYPE tokenbf_v1(4096, 3, 0), INDEX by_lower lower(line) TYPE text(tokenizer = splitByNonAlpha),
    INDEX by_url url TYPE ngrambf_v1(4, 4096, 3, 0), INDEX by_tag tags TYPE bloom_filter,
    INDEX by_key mapKeys(labels) TYPE bloom_filter, INDEX by_value mapValues(labels) TYPE bloom_filter,
    INDEX by_span high - low TYPE minmax"""

# Each granule has values of its own, between others that keep the columns' bounds from telling.
ROWS = f"""WITH intDiv(number, 8192) AS g, cityHash64(g) AS h
    SELECT number, if(number % 100 = 0, number, cityHash64(number) % 1000000 + 1000000) * (number % 8192 > 0),
        ['a', concat('m', toString(g)), 'z'][number % 3 + 1],
        concat(toString(number % 10), ' Job', toString(g), ' failed, node', toString(g)),
        if(number % 7 = 0, NULL, concat(toString(number % 10), '/page', toString(1000 + g * 111), 'x')),
        ['any', concat('tag', toString(g))],
        map('any', 'one', concat('key', toString(g)), concat('value', toString(g))),
        number % 1000, number % 1000 + g
    FROM numbers({GRANULES * 8192})"""

SELECTIVE = [
    "user = 40000",
    "user IN (100, 40000)",
    "kind = 'm7'",
    "kind LIKE '%17'",
    "kind > 'm8' AND kind != 'z'",
    "hasToken(line, 'node7')",
    "hasTokenCaseInsensitive(line, 'JOB7')",
    "line = '3 Job7 failed, node7'",
    "line LIKE '% Job7 %'",
    "endsWith(line, ', node7')",
    "url LIKE '%ge1777%'",
    "url IN ('3/page1777x', '4/page1888x')",
    "startsWith(url, '3/page1777')",
    "multiSearchAny(url, ['e1777', 'e1888'])",
    "match(url, '^..page1777.*')",
    "has(tags, 'tag7')",
    "hasAny(tags, ['tag7', 'tag8'])",
    "hasAll(tags, ['any', 'tag7'])",
    "tags[2] = 'tag7'",
    "mapContains(labels, 'key7')",
    "labels['key7'] = 'value7'",
    "high - low = 7",
    "high - low >= 18",
    "hasToken(line, 'node7') OR user = 100 OR id = 160000",
]


def granules(db, condition, table="indexed"):
    return int(db.rows(f"EXPLAIN ESTIMATE SELECT sum(id) FROM {table} WHERE {condition}")[0][4])


def answer(db, condition, table):
    return db.rows(f"SELECT count(), sum(id) FROM {table} WHERE {condition}")[0]


@pytest.fixture(scope="module")
def twins(shared_node):
    with sql_file.scratch_session(shared_node) as db:
        db.query(f"CREATE TABLE bare ({COLUMNS}) ORDER BY id")
        db.query(f"CREATE TABLE indexed ({COLUMNS}, {INDEXES}) ORDER BY id")
        db.query(f"INSERT INTO bare {ROWS}")
        db.query("INSERT INTO indexed SELECT * FROM bare")
        yield db


@pytest.mark.parametrize("condition", SELECTIVE)
def test_an_index_skips_granules_and_no_rows(twins, condition):
    assert granules(twins, condition) <= 4 < granules(twins, condition, "bare")
    assert answer(twins, condition, "indexed") == answer(twins, condition, "bare") != ["0", "0"]
    assert answer(twins, f"NOT ({condition})", "indexed") == answer(twins, f"NOT ({condition})", "bare")


def test_explain_names_the_indexes(twins):
    plan = twins.query("EXPLAIN indexes = 1 SELECT id FROM indexed WHERE kind = 'm7' AND has(tags, 'any')")
    assert f"Skip indexes by_kind, by_tag: Parts: 1/1, Granules: 1/{GRANULES}" in plan


def test_old_parts_gain_and_lose_an_index(start_node):
    node = start_node()
    node.query("CREATE TABLE indexed (id UInt32, word String) ORDER BY id")
    node.query(
        "INSERT INTO indexed SELECT number, concat(toString(number % 10), ' w', toString(number)) FROM numbers(80000)"
    )
    size = "SELECT data_compressed_bytes > 0 FROM system.data_skipping_indices"
    wanted = "hasToken(word, 'w500')"

    node.query("ALTER TABLE indexed ADD INDEX words word TYPE tokenbf_v1(256, 2, 0)")
    assert (granules(node, wanted), node.value(size)) == (10, "0")
    node.query("ALTER TABLE indexed MATERIALIZE INDEX words")
    node.restart()
    assert granules(node, wanted) <= 2 and node.value(size) == "1"

    node.query("ALTER TABLE indexed RENAME COLUMN word TO text")
    wanted = "hasToken(text, 'w500')"
    assert granules(node, wanted) <= 2
    node.query("ALTER TABLE indexed CLEAR INDEX words IN PARTITION tuple()")
    assert (granules(node, wanted), node.value(size)) == (10, "0")
    node.query("OPTIMIZE TABLE indexed FINAL")
    assert granules(node, wanted) <= 2

    node.query("ALTER TABLE indexed UPDATE text = 'w500' WHERE id = 70000")
    assert answer(node, wanted, "indexed") == ["2", "70500"]
