"""Reading Distributed tables and cluster(): the answers of one big table, from work that is done on the shards."""

import json
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import QueryError, ZooKeeper, eventually
from harness.generator import Generator
from harness.shards import SHARDS, ShardedCluster

pytestmark = pytest.mark.xdist_group("shards")

# SHARDS is server1 and server2, then server3, then server4. `three` leaves out server2, for tables without replicas.
THREE = {"shards": [{"replicas": [name]} for name in ("server1", "server3", "server4")]}
COLUMNS = "(user UInt64, day Date, kind LowCardinality(String), amount Nullable(Int32), tags Array(String))"
ROWS = 30_000
VALUES = f"""SELECT number % 1000 AS user, toDate('2024-01-01') + number % 50, ['a', 'b', 'c'][number % 7 % 3 + 1],
    if(number % 11 = 0, NULL, number % 97), arrayMap(x -> toString(x), range(number % 4)) FROM numbers({ROWS})"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    zookeeper = ZooKeeper(folder / "zookeeper")
    nodes = ShardedCluster(folder, zookeeper, (2, 1, 1), clusters={"three": THREE})
    try:
        zookeeper.start()
        yield nodes.start()
    finally:
        nodes.kill()
        zookeeper.kill()


class Database:
    """A new database on every node. `here` is on shard 1 of `three`, and `outside` is no part of that cluster."""

    def __init__(self, cluster):
        self.name = f"db_{uuid.uuid4().hex[:8]}"
        cluster.on_each(f"CREATE DATABASE {self.name}")
        self.nodes = [node.with_params(database=self.name) for node in cluster]
        self.here, self.outside = self.nodes[:2]
        self.shards = [self.here, *self.nodes[2:]]

    def distribute(self, table, definition, key, cluster="three"):
        """Makes `table`_local on every node, and `table` over them."""
        for node in self.nodes:
            node.query(f"CREATE TABLE {table}_local {definition}")
            engine = f"Distributed({cluster}, currentDatabase(), {table}_local, {key})"
            node.query(f"CREATE TABLE {table} AS {table}_local ENGINE = {engine}")

    def fill(self, table, select, split):
        for position, shard in enumerate(self.shards):
            shard.query(f"INSERT INTO {table}_local SELECT * FROM ({select}) WHERE {split} % 3 = {position}")

    def with_events(self):
        self.distribute("events", f"{COLUMNS} ENGINE = MergeTree ORDER BY (day, user)", "user")
        self.fill("events", VALUES, "user")
        self.here.query("CREATE TABLE whole AS events_local")
        self.here.query(f"INSERT INTO whole {VALUES}")
        return self


@pytest.fixture
def db(cluster):
    return Database(cluster)


@pytest.fixture(scope="module")
def events(cluster):
    """For tests that only read."""
    return Database(cluster).with_events()


@contextmanager
def stopped(cluster, *nodes):
    for node in nodes:
        node.kill()
    try:
        yield
    finally:
        for node in nodes:
            node.start()
        cluster.await_each_other()


def shard_steps(client, sql, **settings):
    """The first word of each step that EXPLAIN shows under the first Gather."""
    below = client.query(f"EXPLAIN {sql}", **settings).split("Gather from")[1].split("\n", 1)[1]
    return [line.split()[0] for line in below.splitlines() if line.split()[0] not in ("-", "Output", "Compute")]


def bytes_received(client):
    return int(client.value("SELECT sum(value) FROM system.events WHERE event = 'DistributedReceivedBytes'"))


def check_generated_queries(db, seed, count):
    """The rows lie by a column, by its hash, or not as the key says. Every other seed leaves `few` unsharded."""
    key, split = [("id", "id"), ("intHash32(small)", "intHash32(small)"), ("id", "intDiv(id, 7)")][seed % 3]
    generator = Generator(seed)
    statements = list(generator.tables())
    plain = f"{db.name}_plain"
    for shard in db.shards:
        shard.query(f"CREATE DATABASE {plain}")
        for statement in statements:
            shard.query(statement, database=plain)
    for table in ("big", "few"):
        for position, shard in enumerate(db.shards):
            shard.query(f"CREATE TABLE {table}_local AS {plain}.{table}")
            shard.query(f"INSERT INTO {table}_local SELECT * FROM {plain}.{table} WHERE {split} % 3 = {position}")
        if table == "few" and seed % 2:
            db.here.query(f"CREATE VIEW few AS SELECT * FROM {plain}.few")
        else:
            db.here.query(f"CREATE TABLE {table} ENGINE = Distributed(three, {db.name}, {table}_local, {key})")
    for number in range(count):
        query = generator.query()
        settings = {"query_plan_enable_optimizations": int(number % 10 > 0), "prefer_localhost_replica": number % 2}
        assert db.here.query(query, **settings) == db.here.query(query, database=plain), query


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_generated_queries_give_the_answers_of_one_table(db, seed):
    check_generated_queries(db, seed, 75)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5, 41))
def test_many_more_generated_queries(db, seed):
    check_generated_queries(db, seed, 100)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(), min(day), max(kind), sum(amount), avg(amount), uniq(user), uniqExact(user) FROM {t}",
        "SELECT count(), min(user), any(amount), avg(user), uniqExact(kind) FROM {t} WHERE amount > 1000",
        "SELECT min(user), max(-user) FROM {t} WHERE user + 0 = 5",
        "SELECT kind, quantilesExact(0.1, 0.9)(amount), sumDistinct(amount), uniqExactIf(user, amount = 3),"
        " argMax(user, (day, user)), arraySort(groupUniqArray(amount % 3)) FROM {t} GROUP BY kind ORDER BY kind",
        "SELECT sumMerge(s), avgMerge(a) FROM (SELECT sumState(user) s, avgState(user) a FROM {t} GROUP BY user, day)",
        "SELECT kind, user % 2, count() FROM {t} GROUP BY CUBE(kind, user % 2) ORDER BY ALL",
        "SELECT user, kind, uniqExact(day), avg(amount), min(amount) FROM {t} GROUP BY ROLLUP(user, kind) ORDER BY ALL",
        "SELECT user, sum(amount) s FROM {t} GROUP BY user WITH TOTALS HAVING s > 1400 ORDER BY s, user LIMIT 3",
        "SELECT day FROM {t} WHERE user < 10 ORDER BY day LIMIT 2 WITH TIES",
        "SELECT kind, user FROM {t} ORDER BY user DESC, kind LIMIT 1, 2 BY kind LIMIT 1, 4",
        "SELECT DISTINCT ON (day) day, user FROM {t} ORDER BY user, day LIMIT 5",
        "SELECT count() FROM (SELECT DISTINCT user FROM {t} LIMIT 990)",
        "SELECT tag, count() FROM {t} LEFT ARRAY JOIN tags AS tag GROUP BY tag ORDER BY tag",
        "SELECT max(n), uniqExact(n) FROM (SELECT rowNumberInAllBlocks() AS n FROM {t})",
        "SELECT sum(cityHash64(day + 1, toDateTime(day) - 5, toDecimal32(user, 2) * 3, map(kind, tags),"
        " accurateCastOrNull(user, 'Int8') IS NULL, CAST(kind AS Enum8('a' = 1, 'b' = 2, 'c' = 3)))) FROM {t}",
        "SELECT count() FROM {t} WHERE (amount, kind) IN ((NULL, 'a'), (1, 'b')) SETTINGS transform_null_in = 1",
        "SELECT count() FROM {t} WHERE user + 1 IN (SELECT user FROM {t} WHERE amount = 5)",
        "SELECT count() FROM {t} WHERE user + 1 GLOBAL NOT IN (SELECT user FROM {t} WHERE amount = 5)",
        "SELECT count() FROM {t} WHERE amount > (SELECT avg(amount) FROM {t})",
        "SELECT count(), sum(b.user) FROM {t} a GLOBAL JOIN {t} b ON a.user + 1 = b.user AND a.amount = b.amount",
        "SELECT count() FROM {t} a ANY INNER JOIN (SELECT DISTINCT kind FROM {t}) b USING kind",
        "SELECT count(), sum(number) FROM numbers(990, 20) n LEFT JOIN {t} e ON n.number = e.user",
        "SELECT sum(b.number) FROM {t} a ASOF JOIN (SELECT number, 'a' kind FROM numbers(0, 900, 9)) b"
        " ON a.kind = b.kind AND a.user >= b.number",
        "SELECT sum(r * user) FROM (SELECT user, rank() OVER (PARTITION BY kind ORDER BY day) r FROM {t})",
        "SELECT count() FROM {t} WHERE user = 7 OR user IN (8, 11) OR (user = 14 AND kind = 'a')",
        "SELECT count() FROM {t} WHERE user = 7 OR kind = 'a'",
    ],
)
def test_query_gives_the_answer_of_one_table(events, query):
    wanted = events.here.query(query.format(t="whole"))
    assert events.here.query(query.format(t="events")) == wanted
    assert events.outside.query(query.format(t="events")) == wanted


@pytest.mark.parametrize(
    ("query", "steps"),
    [
        ("SELECT kind, avg(amount) FROM events WHERE amount > 3 GROUP BY kind", ["Aggregate", "Scan"]),
        ("SELECT * FROM events ORDER BY day LIMIT 5", ["Limit", "Sort", "Scan"]),
        ("SELECT DISTINCT kind FROM events LIMIT 5", ["Limit", "Limit", "Scan"]),
        ("SELECT user, count() c FROM events GROUP BY user ORDER BY c LIMIT 5", ["Limit", "Sort", "Aggregate", "Scan"]),
        ("SELECT count() FROM events JOIN numbers(5) n ON user = number", ["Aggregate", "Join", "Scan", "Values"]),
    ],
)
def test_explain_shows_what_the_shards_run(events, query, steps):
    assert shard_steps(events.here, query) == steps


def test_few_groups_move_kilobytes(events):
    def received(sql):
        before = bytes_received(events.outside)
        events.outside.query(sql)
        return bytes_received(events.outside) - before

    assert 0 < received("SELECT kind, count(), avg(amount), uniqExact(user) FROM events GROUP BY kind") < 2000
    assert 0 < received("SELECT user, sum(amount) s FROM events GROUP BY user ORDER BY s DESC LIMIT 10") < 2000
    assert 0 < received("SELECT * FROM events ORDER BY amount LIMIT 10") < 4000
    assert received("SELECT * FROM events") > ROWS * 20


@pytest.mark.parametrize(
    ("key", "are_proved"),
    [
        ("toUInt32(exp(user / 80 + intHash32(n) % 100 / 100))", True),  # A few groups stand out, on all shards.
        ("n % 20000", False),  # None does.
        ("if(n % 4000 < 9, n % 4000, n + 10)", False),  # Each that does is on one shard.
        # The largest group is small on every shard but one, which the next ones beat.
        (
            "multiIf(n < 30 AND user % 3 = 0, 0, n < 32 AND n > 28, 0, n > 29966, 1 + user % 3,"
            " 9 + intDiv(n, 6) * 3 + user % 3)",
            False,
        ),
    ],
)
def test_largest_groups_are_exact_however_few_the_shards_send(db, key, are_proved):
    rows = f"SELECT number AS n, n % 1000 AS user, {key} AS k FROM numbers({ROWS})"
    db.distribute("t", "(n UInt32, user UInt32, k UInt32) ENGINE = MergeTree ORDER BY n", "user")
    db.fill("t", rows, "user")
    query = "SELECT k, count() AS c, avg(n) FROM {t} GROUP BY k ORDER BY c DESC, k LIMIT 3"
    wanted = db.outside.query(query.format(t=f"({rows})"))
    assert db.outside.query(query.format(t="t")) == wanted
    assert ("their largest groups" in db.outside.query("EXPLAIN " + query.format(t="t"))) == are_proved


def test_rows_that_shards_read_are_counted(events):
    reply = json.loads(events.here.query("SELECT sum(user) FROM events FORMAT JSON"))
    assert reply["statistics"]["rows_read"] == ROWS


@pytest.mark.parametrize("query", ["SELECT -user FROM {t} ORDER BY 1", "SELECT user FROM {t} GROUP BY user ORDER BY 1"])
def test_rows_before_limit_are_those_of_all_shards(events, query):
    replies = [json.loads(events.here.query(query.format(t=t) + " LIMIT 2 FORMAT JSON")) for t in ("events", "whole")]
    assert replies[0]["rows_before_limit_at_least"] == replies[1]["rows_before_limit_at_least"]


def test_shards_own_table_on_the_right_means_all_its_rows_unless_global(events):
    for query in (
        "SELECT count() FROM events WHERE user {} IN (SELECT user FROM events_local)",
        "SELECT count() FROM events {} JOIN (SELECT DISTINCT user FROM events_local) b USING user",
        "SELECT count() FROM events {} SEMI LEFT JOIN events_local USING user",
    ):
        assert [events.here.value(query.format(word)) for word in ("", "GLOBAL")] == [str(ROWS), "10020"]
    assert events.here.value("SELECT count() FROM events_local WHERE user IN (SELECT user FROM events)") == "10020"


def test_shards_own_table_in_a_correlated_subquery_means_all_its_rows(events):
    same_user = "FROM events_local AS other WHERE other.user = events.user"
    for condition, count in (
        (f"EXISTS (SELECT 1 {same_user})", ROWS),
        (f"NOT EXISTS (SELECT 1 {same_user})", 0),
        (f"(SELECT count() {same_user}) = 30", ROWS),
    ):
        assert events.here.value(f"SELECT count() FROM events WHERE {condition}") == str(count)
    assert events.here.value("SELECT (SELECT count() FROM events_local) FROM events LIMIT 1") == "10020"


def test_null_does_not_become_zero_under_a_type_without_it(events):
    events.outside.query("CREATE TABLE strict (amount Int64) ENGINE = Distributed(three, '', events_local)")
    assert events.outside.error("SELECT sum(amount) FROM strict").name == "CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN"
    events.outside.query("DROP TABLE strict")


def test_only_the_shards_that_work_log_their_part(events):
    events.outside.query("SELECT count() FROM events WHERE user = 4", query_id="logged")

    def parts(shard):
        shard.query("SYSTEM FLUSH LOGS")
        wanted = "initial_query_id = 'logged' AND NOT is_initial_query AND type = 'QueryFinish'"
        return shard.value(f"SELECT count() FROM system.query_log WHERE {wanted}")

    eventually(lambda: [parts(shard) for shard in events.shards], ["0", "1", "0"])


def test_large_result_streams_in_little_memory(events):
    rows = "SELECT number, toString(number) AS text FROM cluster(three, numbers(2000000))"
    numbered = f"SELECT count(), sum(length(text)) FROM ({rows}) WHERE rowNumberInAllBlocks() >= 0"
    assert events.here.rows(numbered, max_memory_usage=30_000_000) == [["6000000", str(3 * 12_888_890)]]
    assert len(events.here.rows("SELECT * FROM cluster(three, system.numbers) LIMIT 7")) == 7


def test_key_filter_skips_shards_only_while_rows_lie_where_the_key_says(db):
    db.with_events()
    by_key = "SELECT count() FROM events WHERE user = 4"
    groups = "SELECT count() FROM (SELECT user FROM events GROUP BY user)"
    assert "Gather from 1 of 3 shards of three (2)" in db.here.query(f"EXPLAIN {by_key}")
    assert db.here.value(by_key) == "30"

    db.shards[2].query("INSERT INTO events_local (user) VALUES (4)")
    assert "Gather from 3 of 3 shards" in db.here.query(f"EXPLAIN {by_key}")
    assert db.here.value(by_key) == "31"
    assert db.here.value(groups) == db.here.value("SELECT uniqExact(user) FROM events") == "1000"
    assert db.here.value(by_key, optimize_skip_unused_shards=1) == "30"

    db.shards[2].query("DELETE FROM events_local WHERE user = 4")
    assert "Gather from 1 of 3 shards" in db.here.query(f"EXPLAIN {by_key}")

    forced = {"optimize_skip_unused_shards": 1, "force_optimize_skip_unused_shards": 1}
    assert db.here.value(by_key, **forced) == "30"
    assert db.here.error("SELECT count() FROM events", **forced).name == "QUERY_IS_PROHIBITED"


def test_negative_keys_and_keys_of_several_columns(db):
    db.distribute("t", "(a Int8, b String) ENGINE = MergeTree ORDER BY a", "a")
    db.fill("t", "SELECT toInt8(number - 50) AS a, 'x' FROM numbers(100)", "toUInt32(a)")
    db.distribute("u", "(a Int8, b String) ENGINE = MergeTree ORDER BY a", "cityHash64(a, b)")
    db.fill("u", "SELECT toInt8(number - 50) AS a, 'x' AS b FROM numbers(100)", "cityHash64(a, b)")
    for query in (
        "SELECT a FROM t WHERE a = -7",
        "SELECT a FROM t WHERE (b, a) IN (('x', -7), ('y', -7), ('x', 1000), ('x', NULL))",
        "SELECT a FROM u WHERE a = -7 AND b = 'x'",
        "SELECT a FROM u WHERE (a, b) IN (SELECT -7, toNullable('x'))",
    ):
        assert "Gather from 1 of 3" in db.here.query(f"EXPLAIN {query}")
        assert db.here.value(query) == "-7"
    assert db.here.value("SELECT a FROM u WHERE a = -7") == "-7"
    assert db.here.value("SELECT sum(a) FROM u WHERE (a, b) IN ((1, 'x'), (2, 'y'), (4, 'x'), (8, 'x'))") == "13"
    assert db.here.value("SELECT count() FROM u WHERE (a, b) NOT IN ((1, 'x'), (2, 'y'))") == "99"


@pytest.mark.parametrize(
    "engine",
    [
        "ReplacingMergeTree(version)",
        "ReplacingMergeTree(version, deleted)",
        "SummingMergeTree(amount)",
        "AggregatingMergeTree",
        "CollapsingMergeTree(sign)",
        "VersionedCollapsingMergeTree(sign, version)",
    ],
)
def test_final_gives_the_answer_of_one_table(db, engine):
    """A state, the row that cancels it for every second key, and a new state for every fourth."""
    definition = (
        "(k UInt32, version UInt8, deleted UInt8, sign Int8, amount SimpleAggregateFunction(sum, Int64))"
        f" ENGINE = {engine} ORDER BY (k % 5, k)"
    )
    db.distribute("by_key", definition, "k")
    db.distribute("scattered", definition, "k")
    db.here.query(f"CREATE TABLE whole {definition}")
    cancel_version = 1 if "Collapsing" in engine else 2
    batches = [(1, "1, 0, 1, 5"), (2, f"{cancel_version}, {cancel_version - 1}, -1, 5"), (4, "3, 0, 1, -10")]
    for number, (step, values) in enumerate(batches):
        names = ("version", "deleted", "sign", "amount")
        listed = ", ".join(f"{value} AS {name}" for value, name in zip(values.split(", "), names, strict=True))
        rows = f"SELECT number AS k, {listed} FROM numbers(0, 5000, {step})"
        db.here.query(f"INSERT INTO whole {rows}")
        db.fill("by_key", rows, "k")
        # Two states that meet on one shard without the row between them collapse there, as in any merge.
        split = f"(k + {number})" if engine.startswith("Collapsing") else f"cityHash64(k, {number})"
        db.fill("scattered", rows, split)

    selected = "k, amount" if engine.startswith(("Summing", "Aggregating")) else "*"
    for tail in ("", "WHERE amount != 5", "WHERE k IN (4, 6, 7)"):
        query = f"SELECT count(), sum(cityHash64({selected})) FROM {{t}} FINAL {tail}"
        wanted = db.here.query(query.format(t="whole"))
        assert [db.here.query(query.format(t=table)) for table in ("by_key", "scattered")] == [wanted] * 2, query
    assert db.outside.query("SELECT count() FROM scattered", final=1) == db.here.query(
        "SELECT count() FROM whole FINAL"
    )
    assert "Combine" in db.here.query("EXPLAIN SELECT count() FROM scattered FINAL")
    assert shard_steps(db.here, "SELECT count() FROM by_key FINAL") == ["Aggregate", "Scan"]


def test_final_needs_an_engine_that_combines(events):
    assert events.here.error("SELECT count() FROM events FINAL").name == "ILLEGAL_FINAL"
    assert events.here.value("SELECT count() FROM events PREWHERE amount = 1", final=1) == events.here.value(
        "SELECT count() FROM whole WHERE amount = 1"
    )


def test_sample_is_taken_on_the_shards(db):
    definition = "(k UInt32) ENGINE = MergeTree ORDER BY intHash32(k) SAMPLE BY intHash32(k)"
    db.distribute("t", definition, "k")
    db.fill("t", "SELECT number AS k FROM numbers(3000)", "k")
    db.here.query(f"CREATE TABLE whole {definition} AS SELECT number AS k FROM numbers(3000)")
    query = "SELECT count(), sum(k), any(_sample_factor) FROM {t} SAMPLE 1/4 OFFSET 1/2"
    assert db.here.query(query.format(t="t")) == db.here.query(query.format(t="whole"))


def test_each_row_knows_its_shard_and_node(events):
    where = "SELECT _shard_num, hostName(), getMacro('replica'), _table, count() FROM events GROUP BY ALL ORDER BY 1"
    assert events.outside.rows(where) == [
        ["1", "server1", "server1", "events_local", "10020"],
        ["2", "server3", "server3", "events_local", "9990"],
        ["3", "server4", "server4", "events_local", "9990"],
    ]
    assert events.outside.rows("SELECT hostName(), count() FROM events") == [["server2", str(ROWS)]]
    assert "Gather from 1 of 3" in events.here.query("EXPLAIN SELECT count() FROM events WHERE _shard_num = 3")


def test_shard_num_and_shard_count(events):
    by_shard = "SELECT shardNum(), shardCount(), count() FROM events WHERE shardNum() != 2 GROUP BY ALL ORDER BY 1"
    assert events.outside.rows(by_shard) == [["1", "3", "10020"], ["3", "3", "9990"]]
    assert events.here.value("SELECT DISTINCT shardNum(), shardCount() FROM events_local") == "0\t0"


@pytest.mark.parametrize("fallback", [0, 1])
def test_settings_about_stale_replicas_are_accepted(events, fallback):
    settings = f"fallback_to_stale_replicas_for_distributed_queries = {fallback}"
    settings += ", max_replica_delay_for_distributed_queries = 1"
    assert events.here.value(f"SELECT count() FROM events SETTINGS {settings}") == str(ROWS)


def test_cluster_functions(events):
    here, name = events.here, events.name
    for table in (f"{name}.events_local", f"'{name}.events_local'", f"{name}, events_local", "events_local"):
        assert here.value(f"SELECT count() FROM cluster(three, {table})") == str(ROWS)
    keyed = "SELECT * FROM cluster('three', currentDatabase(), 'events_local', user) WHERE user = 1"
    assert "Gather from 1 of 3" in here.query(f"EXPLAIN {keyed}")
    assert here.rows(f"SELECT _shard_num, hostName() FROM clusterAllReplicas({SHARDS}, system.one) ORDER BY 1") == [
        [str(n), f"server{n}"] for n in range(1, 5)
    ]
    tables = f"SELECT count() FROM clusterAllReplicas({SHARDS}, system.tables) WHERE database = currentDatabase()"
    assert here.value(tables) == "9"
    assert here.value("SELECT sum(number) FROM cluster(three, numbers(10))") == "135"
    assert here.value("SELECT sum(n) FROM cluster(three, view(SELECT count() AS n FROM events_local))") == str(ROWS)
    assert here.value("SELECT count() FROM cluster(three, events)") == str(3 * ROWS)
    assert events.nodes[3].value(f"SELECT count() FROM cluster(three, {name}.whole)", skip_unavailable_shards=1) == str(
        ROWS
    )
    assert here.error("SELECT * FROM cluster(tree, system.one)").name == "CLUSTER_DOESNT_EXIST"
    misspelt = here.error("SELECT * FROM cluster(three, events_locl)")
    assert misspelt.name == "UNKNOWN_TABLE" and "'events_local'? Correct the name" in misspelt.text


def test_create_on_cluster_and_alter(db):
    db.here.query("CREATE TABLE l ON CLUSTER three (k UInt8, twice UInt16 ALIAS k * 2) ENGINE = MergeTree ORDER BY k")
    engine = "Distributed(three, currentDatabase(), l, rand(), 'default') SETTINGS fsync_after_insert = 0"
    db.here.query(f"CREATE TABLE d ON CLUSTER three AS l ENGINE = {engine}")
    for shard in db.shards:
        shard.query("INSERT INTO l VALUES (7)")
    other = db.shards[2]
    assert f"Distributed('three', '{db.name}', 'l', rand(), 'default')" in other.query("SHOW CREATE d FORMAT TSVRaw")
    assert other.value("SELECT sum(twice) FROM d") == other.value("SELECT sum(twice) FROM cluster(three, l)") == "42"

    db.here.query("ALTER TABLE d ON CLUSTER three ADD COLUMN note String, MODIFY COLUMN k Int64")
    assert other.rows("SELECT toTypeName(k), sum(k) FROM d GROUP BY 1") == [["Int64", "21"]]
    missing = other.error("SELECT note FROM d")
    assert missing.name == "UNKNOWN_IDENTIFIER" and "of the cluster 'three', at server" in missing.text
    db.here.query("ALTER TABLE l ON CLUSTER three ADD COLUMN note String DEFAULT 'new'")
    assert other.value("SELECT DISTINCT note FROM d") == "new"
    for statement in (
        "ALTER TABLE d DELETE WHERE 1",
        "DELETE FROM d WHERE k = 7",
        "ALTER TABLE d UPDATE note = '' WHERE 1",
        "ALTER TABLE d DROP PARTITION tuple()",
        "TRUNCATE d",
        "OPTIMIZE TABLE d FINAL",
    ):
        refusal = other.error(statement)
        assert refusal.name == "NOT_IMPLEMENTED" and f"{db.name}.l ON CLUSTER three" in refusal.text


@pytest.mark.parametrize(
    ("engine", "error"),
    [
        ("Distributed(three, default)", "NUMBER_OF_ARGUMENTS_DOESNT_MATCH"),
        ("Distributed(tree, default, l)", "CLUSTER_DOESNT_EXIST"),
        ("Distributed(three, 1, l)", "BAD_ARGUMENTS"),
        ("Distributed(three, default, l, text)", "TYPE_MISMATCH"),
        ("Distributed(three, default, l, other)", "UNKNOWN_IDENTIFIER"),
        ("Distributed(three, default, l) ORDER BY text", "BAD_ARGUMENTS"),
        ("Distributed(three, default, l) SETTINGS speed = 1", "UNKNOWN_SETTING"),
        ("Distributed(three, currentDatabase(), bad)", "INFINITE_LOOP"),
    ],
)
def test_bad_engine_is_refused(events, engine, error):
    assert events.here.error(f"CREATE TABLE bad (text String) ENGINE = {engine}").name == error


def test_loop_of_distributed_tables_is_refused(db):
    for node in db.shards:
        node.query("CREATE TABLE a (k UInt8) ENGINE = Distributed(three, '', b)")
        node.query("CREATE TABLE b (k UInt8) ENGINE = Distributed(three, '', a)")
    assert db.here.error("SELECT * FROM a").name == "TOO_LARGE_DISTRIBUTED_DEPTH"


SLOW = "SELECT sum(sleep(0.05)) FROM cluster(three, system.numbers)"


def running(client, query_id):
    return client.value(f"SELECT count() FROM system.processes WHERE startsWith(query_id, '{query_id}:')")


def test_shards_work_at_once_and_stop_when_the_query_is_killed(events):
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(events.outside.error, SLOW, query_id="doomed")
        eventually(lambda: [running(shard, "doomed") for shard in events.shards], ["1"] * 3)
        events.outside.query("KILL QUERY WHERE query_id = 'doomed'")
        assert reply.result().name == "QUERY_WAS_CANCELLED"
    eventually(lambda: [running(shard, "doomed") for shard in events.shards], ["0"] * 3)


@pytest.mark.parametrize("ending", ["GROUP BY n", "ORDER BY n LIMIT 1", "GROUP BY n ORDER BY count() DESC LIMIT 1"])
def test_a_node_reads_its_own_shard_without_waiting_for_the_others(events, ending):
    """The other shards never finish, and the first row of its own is an error."""
    endless = "SELECT number % 7 AS n FROM cluster(three, system.numbers) WHERE NOT throwIf(_shard_num + number = 1)"
    error = events.here.error(f"{endless} {ending}", max_execution_time=20)
    assert error.name == "FUNCTION_THROW_IF_VALUE_IS_NON_ZERO"


def test_limits_reach_the_shards(events):
    assert events.outside.error(SLOW, query_id="late", max_execution_time=0.3).name == "TIMEOUT_EXCEEDED"
    eventually(lambda: [running(shard, "late") for shard in events.shards], ["0"] * 3)
    greedy = "SELECT length(groupArray(number)) FROM cluster(three, numbers(50000000))"
    error = events.outside.error(greedy, max_memory_usage=5_000_000)
    assert error.name == "MEMORY_LIMIT_EXCEEDED" and "of the cluster 'three', at server" in error.text


@pytest.fixture
def replicated(db):
    """The table `r` over SHARDS, with the number of each shard in it."""
    db.distribute("r", "(k UInt32) ENGINE = ReplicatedMergeTree ORDER BY k", "k - 1", SHARDS)
    for number, shard in enumerate(db.shards, 1):
        shard.query(f"INSERT INTO r_local VALUES ({number})")
    return db


def test_every_replica_shows_an_insert_at_once(replicated):
    for count in range(4, 20):
        replicated.nodes[count % 2].query(f"INSERT INTO r_local VALUES ({count})")
        assert replicated.nodes[1 - count % 2].value("SELECT count() FROM r") == str(count)


def test_another_replica_takes_over_and_a_shard_with_none_is_an_error(cluster, replicated):
    asker = replicated.nodes[3]
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(asker.value, "SELECT sum(k + sleep(2)) FROM r", query_id="moved")
        (busy,) = eventually(lambda: [node for node in cluster.shard(1) if running(node, "moved") == "1"])
        with stopped(cluster, busy):
            assert reply.result() == "6"
            assert {asker.value("SELECT sum(k) FROM r") for _ in range(4)} == {"6"}

    with stopped(cluster, cluster[2]):
        error = asker.error("SELECT sum(k) FROM r")
        assert error.name == "ALL_CONNECTION_TRIES_FAILED"
        assert f"Shard 2 of the cluster '{SHARDS}'" in error.text and "server3" in error.text
        assert asker.value("SELECT sum(k) FROM r", skip_unavailable_shards=1) == "4"
        assert asker.value("SELECT k FROM r WHERE k = 1", optimize_skip_unused_shards=1) == "1"
        assert asker.error("SELECT k FROM r WHERE k = 1").name == "ALL_CONNECTION_TRIES_FAILED"
    assert asker.value("SELECT sum(k) FROM r") == "6"


def test_replica_that_lacks_rows_gives_no_partial_answer(cluster, replicated):
    first, second = cluster.shard(1)
    asker = replicated.nodes[3]
    second.kill()
    replicated.here.query("INSERT INTO r_local VALUES (10)")
    with stopped(cluster, first):
        second.start()
        eventually(lambda: second.value("SELECT sum(is_readonly) FROM system.replicas"), "0")
        with ThreadPoolExecutor(2) as pool:
            queries = ["SELECT sum(k) FROM r", f"SELECT sum(k) FROM cluster({SHARDS}, view(SELECT k FROM r_local))"]
            assert all("lacks rows that were committed" in error.text for error in pool.map(asker.error, queries))
    assert asker.value("SELECT sum(k) FROM r") == "16"


@pytest.mark.slow
def test_frozen_replica_is_passed_over(cluster, replicated):
    cluster[0].send_signal(signal.SIGSTOP)
    try:
        assert {replicated.nodes[3].value("SELECT sum(k) FROM r") for _ in range(4)} == {"6"}
    finally:
        cluster[0].send_signal(signal.SIGCONT)


def test_shard_that_dies_after_sending_rows_fails_the_query(cluster, events):
    endless = "SELECT count() FROM cluster(three, system.numbers) WHERE rowNumberInAllBlocks() >= number * 0"
    read = "SELECT read_rows > 1000000 FROM system.processes WHERE query_id = 'cut'"
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(
            events.outside.query, f"{endless} AND _shard_num = 3", query_id="cut", skip_unavailable_shards=1
        )
        eventually(lambda: events.outside.value(read), "1")
        with stopped(cluster, cluster[3]), pytest.raises(QueryError, match=r"Shard 3 .* failed after it had sent rows"):
            reply.result()


def test_reads_go_on_without_zookeeper_even_after_a_restart(cluster, replicated):
    asker = replicated.nodes[3]
    assert {asker.value("SELECT sum(k) FROM r") for _ in range(2)} == {"6"}
    cluster.zookeeper.kill()
    try:
        assert asker.value("SELECT sum(k) FROM r") == "6"
        cluster[3].restart()
        assert asker.value("SELECT sum(k) FROM r") == "6"
    finally:
        cluster.zookeeper.start()


def test_node_without_zookeeper_reads_the_shards_that_it_holds(start_node):
    node = start_node(clusters={"twice": {"shards": [{"replicas": ["server1"]}, {"replicas": ["server1"]}]}})
    assert node.value("SELECT sum(number * _shard_num) FROM cluster(twice, numbers(4))") == "18"
