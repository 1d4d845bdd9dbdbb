"""Views and engines as a user meets them, on one node and on two replicas."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import eventually
from harness.proxy import Proxy

ON_CLUSTER = "ON CLUSTER cluster_1shards_1replicas"
COMMIT = b"source replica: "  # Only a request that appends to a log holds this.


class Servers:
    """One node with plain tables, or two with replicated ones."""

    def __init__(self, nodes):
        self.nodes = list(nodes)
        self.is_replicated = len(self.nodes) > 1

    def spell(self, sql):
        return sql.format(on=ON_CLUSTER if self.is_replicated else "", R="Replicated" if self.is_replicated else "")

    def ddl(self, *statements):
        for sql in statements:
            self.nodes[0].query(self.spell(sql))

    def answers(self, sql):
        """The different answers of the nodes, once each has all that was committed."""
        return {node.query(sql, select_sequential_consistency=1).strip() for node in self.nodes}


@pytest.fixture(params=["one_node", "two_replicas"])
def servers(request):
    if request.param == "one_node":
        return Servers([request.getfixturevalue("start_node")()])
    return Servers(request.getfixturevalue("start_cluster")())


@pytest.fixture
def replicas(start_cluster):
    return Servers(start_cluster())


SOURCE = "CREATE TABLE source {on} (n UInt64) ENGINE = {R}MergeTree ORDER BY n"
COPY = "CREATE MATERIALIZED VIEW copy {on} ENGINE = {R}MergeTree ORDER BY n AS SELECT n FROM source"
DIVIDED = "CREATE MATERIALIZED VIEW divided {on} ENGINE = {R}MergeTree ORDER BY q AS SELECT intDiv(1, n) q FROM source"


def counts(*tables):
    return "SELECT " + ", ".join(f"(SELECT count() FROM {table})" for table in tables)


@contextmanager
def steady_inserts(nodes):
    """Two writers on each node insert different numbers. Yields the list of those that were acknowledged."""
    written, numbers, stop = [], itertools.count(10**9), threading.Event()

    def write(node):
        while not stop.is_set():
            n = next(numbers)
            node.query(f"INSERT INTO source VALUES ({n})")
            written.append(n)

    with ThreadPoolExecutor(2 * len(nodes)) as pool:
        writers = [pool.submit(write, node) for node in nodes * 2]
        try:
            await_more(written)
            yield written
            await_more(written)
        finally:
            stop.set()
            for writer in writers:
                writer.result()


def await_more(written):
    enough = len(written) + 20
    eventually(lambda: len(written) >= enough, True)


UPSERTS = [
    "CREATE TABLE test_a(user_id UInt64, score String, deleted UInt8 DEFAULT 0, "
    "create_time DateTime DEFAULT toDateTime(0))ENGINE= ReplacingMergeTree(create_time) ORDER BY user_id",
    "INSERT INTO TABLE test_a(user_id,score) WITH(SELECT ['A','B','C','D','E','F','G'])AS dict "
    "SELECT number AS user_id, dict[number%7+1] FROM numbers(10000000)",
    "INSERT INTO TABLE test_a(user_id,score,create_time) WITH(SELECT ['AA','BB','CC','DD','EE','FF','GG'])AS dict "
    "SELECT number AS user_id, dict[number%7+1], now() AS create_time FROM numbers(500000)",
    "CREATE VIEW view_test_a AS SELECT user_id, argMax(score, create_time) AS score, argMax(deleted, create_time) "
    "AS deleted, max(create_time) AS ctime FROM test_a GROUP BY user_id HAVING deleted = 0",
]


def test_upserts_are_read_with_final_through_a_view_and_after_optimize(servers):
    create, *inserts, view = UPSERTS
    for node in servers.nodes:
        node.query(create.replace("ENGINE= ", servers.spell("ENGINE= {R}")))
        node.query("SYSTEM STOP MERGES test_a")
    for node, insert in zip(itertools.cycle(servers.nodes), inserts):
        node.query(insert)
    for node in servers.nodes:
        node.query(view)

    assert servers.answers("SELECT COUNT() FROM test_a") == {"10500000"}
    assert servers.answers("SELECT COUNT() FROM test_a FINAL") == {"10000000"}
    assert servers.answers("SELECT COUNT(), countIf(length(score) = 2) FROM view_test_a") == {"10000000\t500000"}
    servers.ddl("SYSTEM START MERGES {on} test_a", "OPTIMIZE TABLE test_a {on} FINAL")
    assert servers.answers("SELECT COUNT(), countIf(length(score) = 2) FROM test_a") == {"10000000\t500000"}


def test_a_view_that_divides_by_zero_leaves_all_three_tables_empty(servers):
    servers.ddl(SOURCE, COPY, DIVIDED)
    for node in servers.nodes:
        assert node.error("INSERT INTO source VALUES (1), (0)").name == "ILLEGAL_DIVISION"
    assert servers.answers(counts("source", "copy", "divided")) == {"0\t0\t0"}


def test_a_retry_on_any_node_counts_once_in_every_view(servers):
    servers.ddl(SOURCE, COPY, DIVIDED)
    token = {} if servers.is_replicated else {"insert_deduplication_token": "batch"}
    for node in servers.nodes * 2:
        node.query("INSERT INTO source VALUES (5), (6)", **token)
    servers.nodes[-1].query("INSERT INTO source VALUES (7), (8)")  # It gives `divided` the same rows.
    assert servers.answers(counts("source", "copy", "divided")) == {"4\t4\t4"}


@pytest.mark.parametrize("waits", [0, 1])
def test_no_query_sees_a_table_ahead_of_its_views(servers, waits):
    servers.ddl(SOURCE, COPY, DIVIDED)
    with steady_inserts(servers.nodes):
        for node in servers.nodes * 50:
            answer = node.query(counts("source", "copy", "divided"), select_sequential_consistency=waits)
            assert len(set(answer.split())) == 1


@pytest.mark.parametrize("storage", ["ENGINE = {R}MergeTree ORDER BY n", "TO target"], ids=["inner", "to"])
def test_populate_during_inserts_misses_and_doubles_nothing(servers, storage):
    servers.ddl(SOURCE, SOURCE.replace("source", "target"))
    servers.nodes[0].query("INSERT INTO source SELECT number FROM numbers(1000000)")
    with steady_inserts(servers.nodes) as written:
        servers.ddl(f"CREATE MATERIALIZED VIEW v {{on}} {storage} POPULATE AS SELECT n FROM source")
    rows = 1_000_000 + len(written)
    for table in ("source", "v"):
        assert servers.answers(f"SELECT count(), uniqExact(n) FROM {table}") == {f"{rows}\t{rows}"}


def test_failing_and_dropped_views_fail_no_insert(servers):
    servers.ddl(SOURCE)
    servers.nodes[0].query("INSERT INTO source VALUES (0)")
    with steady_inserts(servers.nodes):
        failing = servers.spell(DIVIDED.replace(" AS SELECT", " POPULATE AS SELECT"))
        assert servers.nodes[0].error(failing).name == "ILLEGAL_DIVISION"
        servers.ddl(COPY, "DROP VIEW copy {on}")
    assert servers.answers("SHOW TABLES") == {"source"}


def test_an_insert_that_began_before_a_view_goes_through_it(servers):
    servers.ddl(SOURCE)
    first = servers.nodes[0]
    has_view = threading.Event()

    def rows():
        yield "".join(f"{n}\n" for n in range(100_000)).encode()
        has_view.wait()
        yield b"100000\n"

    with ThreadPoolExecutor() as pool:
        insert = pool.submit(first.query, "INSERT INTO source FORMAT TSV", rows())
        try:
            eventually(lambda: first.value("SELECT count() FROM system.processes WHERE query LIKE 'INSERT%'"), "1")
            servers.ddl(COPY.replace(" AS SELECT", " POPULATE AS SELECT"))
        finally:
            has_view.set()
        insert.result()
    assert servers.answers(counts("source", "copy")) == {"100001\t100001"}


def test_a_huge_insert_through_views_takes_little_memory(start_node):
    node = start_node()
    Servers([node]).ddl(SOURCE, COPY, "CREATE MATERIALIZED VIEW total ENGINE = Log AS SELECT count() n FROM copy")
    node.query("INSERT INTO source SELECT number FROM numbers(30000000)", max_memory_usage=100_000_000)
    assert node.value("SELECT sum(n) FROM total") == "30000000"


def test_a_restart_keeps_views_and_ends_what_is_temporary(start_node):
    node = start_node()
    Servers([node]).ddl(SOURCE, COPY, DIVIDED, "DETACH VIEW copy", "DETACH VIEW divided PERMANENTLY")
    node.query("CREATE TEMPORARY TABLE scratch ENGINE = Log AS SELECT 1", session_id="mine")
    assert node.error("SELECT * FROM scratch", session_id="other").name == "UNKNOWN_TABLE"
    node.kill()
    node.start()
    eventually(lambda: list(node.data_dir.glob("parts/*")), [])
    node.query("INSERT INTO source VALUES (0)")
    node.query("ATTACH VIEW divided")
    assert node.query(counts("copy", "divided")) == "1\t0\n"


def test_a_replica_that_was_down_gets_the_view_and_populates_nothing(replicas):
    a, b = replicas.nodes
    replicas.ddl(SOURCE, SOURCE.replace("source", "target"))
    a.query("INSERT INTO source VALUES (1)")
    b.stop()
    create = f"CREATE MATERIALIZED VIEW v {ON_CLUSTER} TO target POPULATE AS SELECT n FROM source"
    a.query(create, distributed_ddl_task_timeout=0)
    eventually(lambda: a.value("EXISTS v"), "1")
    a.query("INSERT INTO source VALUES (2)")
    b.start().query("INSERT INTO source VALUES (3)")
    assert replicas.answers("SELECT count(), sum(n) FROM target") == {"3\t6"}


def test_populate_is_exact_when_a_replica_dies_during_it(replicas):
    a, b = replicas.nodes
    replicas.ddl(SOURCE, SOURCE.replace("source", "target"))
    a.query("INSERT INTO source SELECT number FROM numbers(2000000)")
    with steady_inserts([a]) as written:
        create = f"CREATE MATERIALIZED VIEW v {ON_CLUSTER} TO target POPULATE AS SELECT n FROM source"
        b.query(create, distributed_ddl_task_timeout=0)
        b.kill()
        b.start()
        eventually(lambda: replicas.answers("EXISTS v"), {"1"})
    rows = 2_000_000 + len(written)
    assert replicas.answers("SELECT count(), uniqExact(n) FROM target") == {f"{rows}\t{rows}"}


def test_an_insert_of_over_a_thousand_parts_reaches_a_target_whose_type_was_changed(replicas):
    replicas.ddl(SOURCE.replace("ORDER BY", "PARTITION BY n ORDER BY"))
    replicas.ddl("CREATE TABLE target {on} (n UInt32) ENGINE = {R}MergeTree ORDER BY tuple()")
    replicas.ddl("CREATE MATERIALIZED VIEW v {on} TO target AS SELECT n FROM source")
    replicas.ddl("ALTER TABLE target {on} MODIFY COLUMN n String")
    replicas.nodes[0].query("INSERT INTO source SELECT number FROM numbers(1001)")
    assert replicas.answers(counts("source", "target")) == {"1001\t1001"}


def test_a_new_replica_takes_no_insert_until_it_has_the_view(start_cluster):
    cluster = start_cluster()
    replicas = Servers(cluster)
    replicas.ddl(SOURCE, COPY)
    new = cluster.add_node()
    new.query(SOURCE.format(on="", R="Replicated"))
    refusal = new.error("INSERT INTO source VALUES (1)", receive_timeout=0.2)
    assert refusal.name == "METADATA_MISMATCH"
    assert "default.copy" in str(refusal)
    new.query(COPY.format(on="", R="Replicated"))
    new.query("INSERT INTO source VALUES (1)")
    assert replicas.answers(counts("source", "copy")) == {"1\t1"}


@pytest.mark.parametrize("deliver", [True, False], ids=["committed", "not_committed"])
def test_a_plain_view_of_a_replicated_table_follows_the_log_through_a_crash(start_cluster, zookeeper, deliver):
    with Proxy(zookeeper.port) as proxy:
        node = start_cluster(0).add_node(zookeeper={"hosts": [proxy.address]}, clusters={})
        node.query(SOURCE.format(on="", R="Replicated"))
        node.query(COPY.format(on="", R=""))
        proxy.refusing = True
        proxy.cut_at(COMMIT, deliver=deliver)
        assert node.error("INSERT INTO source VALUES (1)").name == "UNKNOWN_STATUS_OF_INSERT"
        node.kill()
        proxy.refusing = False
        node.start().query("SYSTEM SYNC REPLICA source")
        assert node.query(counts("source", "copy")) == ("1\t1\n" if deliver else "0\t0\n")
        eventually(lambda: len(list(node.data_dir.glob("parts/*"))), 2 if deliver else 0)
