"""INSERTs into Distributed tables, and moves of partitions between shards.

In the cluster SHARDS, server1 and server2 are shard 1 and server3 is shard 2. So with insert_quorum = 2, shard 1
commits and shard 2 refuses to.
"""

import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import eventually
from harness.loader import Loader
from harness.shards import SHARDS, ShardedCluster

pytestmark = pytest.mark.xdist_group("shard_writes")

WEIGHTS = {"server1": 2, "server2": 0, "server3": 5}
CLUSTERS = {
    "weighted": {"shards": [{"replicas": [name], "weight": weight} for name, weight in WEIGHTS.items()]},
    "pair": {"shards": [{"replicas": ["server1"]}, {"replicas": ["server3"]}]},
    "twice": {"shards": [{"replicas": ["server3"]}, {"replicas": ["server3"]}]},
}
REPLICATED = "ReplicatedMergeTree('/tables/{shard}/{database}/{table}', '{replica}')"
COLUMNS = "n Int64, s String"
DATABASES = (f"writes{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def servers(tmp_path_factory, shared_zookeeper):
    if not shared_zookeeper.is_running:
        shared_zookeeper.start()
    shared_zookeeper.erase()
    cluster = ShardedCluster(tmp_path_factory.mktemp("shard_writes"), shared_zookeeper, (2, 1), clusters=CLUSTERS)
    yield cluster.start()
    cluster.kill()


class Tables:
    """A database on all three servers, in which `spread` is a Distributed table over `local`."""

    def __init__(self, servers):
        self.servers = servers
        self.database = next(DATABASES)
        servers.on_each(f"CREATE DATABASE {self.database}")
        self.nodes = [node.with_params(database=self.database, select_sequential_consistency=1) for node in servers]
        self.first, self.second, self.third = self.nodes

    def on_each(self, sql):
        for node in self.nodes:
            node.query(sql)

    def create(self, key="n", engine=REPLICATED, columns=COLUMNS, cluster=SHARDS, spread_columns=None, clauses=""):
        self.on_each(f"CREATE TABLE local ({columns}) ENGINE = {engine} {clauses} ORDER BY tuple()")
        self.distribute("spread", key, cluster, f"({spread_columns})" if spread_columns else "AS local")
        if engine == REPLICATED:
            self.await_replicas()

    def distribute(self, name, key, cluster=SHARDS, columns="AS local"):
        arguments = ", ".join(filter(None, [cluster, self.database, "local", key]))
        self.on_each(f"CREATE TABLE {name} {columns} ENGINE = Distributed({arguments})")

    def await_replicas(self):
        active = f"SELECT min(active_replicas) FROM system.replicas WHERE database = '{self.database}'"
        eventually(lambda: [self.first.value(active), self.second.value(active)], ["2", "2"])

    def held(self, table="local", column="n"):
        """By each server."""
        return [[int(n) for n in node.query(f"SELECT {column} FROM {table} ORDER BY 1").split()] for node in self.nodes]

    def stored(self):
        """By the shards of SHARDS or of `pair`."""
        first, _, third = self.held()
        return sorted(first + third)


@pytest.fixture
def tables(servers):
    tables = Tables(servers)
    yield tables
    for node in servers:
        if not node.is_running:
            node.start()
    servers.await_each_other()
    servers.on_each(f"DROP DATABASE {tables.database}")


def csv(numbers):
    return "".join(f"{n},row {n}\n" for n in numbers)


INSERT = "INSERT INTO spread FORMAT CSV"


@pytest.mark.parametrize(("key", "bits"), [("toInt8(n)", 32), ("toInt16(n)", 32), ("toInt32(n)", 32), ("n", 64)])
def test_a_key_wraps_around_and_is_taken_modulo_the_total_weight(tables, key, bits):
    tables.create(key, "MergeTree", cluster="weighted")
    numbers = range(-20, 20)
    tables.second.query(INSERT, csv(numbers))
    slots = [name for name, weight in WEIGHTS.items() for _ in range(weight)]
    assert tables.held() == [[n for n in numbers if slots[n % 2**bits % len(slots)] == name] for name in WEIGHTS]


def test_defaults_and_types_reach_the_shards(tables):
    columns = (
        "n Int64, raw String EPHEMERAL, size UInt64 MATERIALIZED length(raw), s LowCardinality(String) DEFAULT 'none', "
        "a Array(Nullable(Decimal(9, 2))), m Map(String, Tuple(UUID, DateTime64(3, 'UTC')))"
    )
    tables.create("size", columns=columns)
    tables.on_each("ALTER TABLE local ADD COLUMN IF NOT EXISTS later Int64 DEFAULT n * 10")
    tables.first.query("INSERT INTO spread (n, raw, a) VALUES (1, 'ab', [1.5, NULL]), (2, 'abc', [])")
    select = "SELECT n, size, s, a, m, later FROM local"
    assert tables.second.value(select) == "1\t2\tnone\t[1.5,NULL]\t{}\t10"
    assert tables.third.value(select) == "2\t3\tnone\t[]\t{}\t20"


def test_a_table_without_columns_takes_the_defaults_of_its_shards(tables):
    columns = """n Int64, s String DEFAULT 'unset', raw String EPHEMERAL '', bytes UInt64 MATERIALIZED length(raw),
        twice Int64 ALIAS n * 2"""
    tables.create(columns=columns)
    tables.distribute("inferred", "bytes", columns="")
    assert tables.third.query("DESCRIBE inferred") == tables.third.query("DESCRIBE local")
    tables.first.query("INSERT INTO inferred (n, raw) VALUES (1, 'ab'), (2, 'abc')")
    assert tables.first.rows("SELECT *, bytes, twice, _shard_num FROM inferred ORDER BY n") == [
        ["1", "unset", "2", "2", "1"],
        ["2", "unset", "3", "4", "2"],
    ]


def test_bad_input_stores_nothing_anywhere(tables):
    tables.create(columns=f"{COLUMNS}, CONSTRAINT small CHECK n != 7", spread_columns=COLUMNS)
    tables.on_each("CREATE TABLE sums (n Int64) ENGINE = MergeTree ORDER BY n")
    tables.on_each("CREATE MATERIALIZED VIEW summer TO sums AS SELECT n + throwIf(n = 9) AS n FROM local")
    error = tables.first.error(INSERT, csv([2, 4, 7]))
    assert error.name == "VIOLATED_CONSTRAINT" and "Shard 2 on server3" in error.text
    assert tables.first.error(INSERT, csv([2, 4, 9])).name == "FUNCTION_THROW_IF_VALUE_IS_NON_ZERO"
    assert "200001" in tables.first.error(INSERT, csv(range(10, 200_010)) + "x,y\n").text
    assert tables.held() == tables.held("sums") == [[], [], []]

    tables.first.query(INSERT, csv([2, 3]))
    assert tables.held("sums") == [[2], [], [3]]


def test_shards_match_the_whole_statement(tables):
    tables.create()
    assert tables.first.request(csv([2, 3]), query=INSERT).headers["X-Varve-Copies"] == "1"
    tables.first.query(INSERT, csv([2, 5]))
    assert tables.third.request(csv([2, 3]), query=INSERT).headers["X-Varve-Deduplicated"] == "1"
    assert tables.held() == [[2, 2], [2, 2], [3, 5]]
    tables.first.query(INSERT, csv([2, 3]), insert_deduplicate=0)
    assert tables.stored() == [2, 2, 2, 3, 3, 5]


@pytest.mark.parametrize("key", ["n", "rand()", "rand64() % 6"])
def test_repeating_completes_an_insert_that_failed_at_its_commit(tables, key):
    tables.create(key)
    numbers = list(range(100_000))  # Several chunks.
    error = tables.first.error(INSERT, csv(numbers), insert_quorum=2)
    assert error.name == "UNKNOWN_STATUS_OF_INSERT"
    assert "hold their rows: shard 1 on server1. These did not store theirs: shard 2 on server3. Repeat" in error.text
    assert tables.third.value("SELECT count() FROM local") == "0"

    rows = "".join(f'{{"s": "row {n}", "n": {n}}}\n' for n in numbers)
    tables.third.query("INSERT INTO spread FORMAT JSONEachRow", rows, max_threads=1)
    assert tables.stored() == numbers
    assert 48_000 < int(tables.third.value("SELECT count() FROM local")) < 52_000


def test_a_select_with_a_token_may_give_its_rows_in_another_order(tables):
    tables.create("rand()")
    for node, order in [(tables.first, "number"), (tables.third, "-number")]:
        node.query(f"CREATE TABLE source ENGINE = Memory AS SELECT number AS n FROM numbers(500) ORDER BY {order}")
    insert = "INSERT INTO spread (n) SELECT n FROM source"
    assert tables.first.error(insert, insert_deduplication_token="t", insert_quorum=2).code == 319
    tables.third.query(insert, insert_deduplication_token="t")
    assert tables.stored() == list(range(500))
    assert "twice" in tables.first.error(insert, insert_quorum=2).text


def test_a_key_that_cannot_be_repeated_loses_no_row(tables):
    tables.create("cityHash64(id)", columns=f"{COLUMNS}, id UUID DEFAULT generateUUIDv4()")
    insert = "INSERT INTO spread (n, s) FORMAT CSV"
    assert "elsewhere next time" in tables.first.error(insert, csv(range(100)), insert_quorum=2).text
    tables.first.query(insert, csv(range(100)))
    assert set(tables.stored()) == set(range(100))
    assert tables.first.error("INSERT INTO spread (n) SELECT 1", insert_deduplication_token="t").code == 48


def test_plain_tables_need_a_token_and_each_replica_is_sent_the_rows(tables):
    tables.create(engine="MergeTree")
    for _ in range(2):
        tables.third.query(INSERT, csv([2, 3]))
        tables.third.query(INSERT, csv([4, 5]), insert_deduplication_token="t")
    assert "other data" in tables.third.error(INSERT, csv([6, 7]), insert_deduplication_token="t").text
    assert tables.held() == [[2, 2, 4], [2, 2, 4], [3, 3, 5]]

    tables.servers[1].kill()
    error = tables.third.error(INSERT, csv([8, 9]))
    assert error.name == "ALL_CONNECTION_TRIES_FAILED" and "server2" in error.text
    assert [node.value("SELECT max(n) FROM local") for node in (tables.first, tables.third)] == ["4", "5"]


def test_a_null_table_that_feeds_replicated_ones_is_sent_the_rows_once(tables):
    tables.on_each(f"CREATE TABLE local ({COLUMNS}) ENGINE = Null")
    tables.on_each(f"CREATE MATERIALIZED VIEW kept ENGINE = {REPLICATED} ORDER BY n AS SELECT n FROM local")
    tables.distribute("spread", "n")
    tables.third.query(INSERT, csv([2, 3]))
    assert tables.held("kept") == [[2], [2], [3]]


def test_one_table_may_be_two_shards(tables):
    tables.create(cluster="twice")
    for _ in range(2):
        tables.first.query(INSERT, csv([2, 3]))
        tables.first.query(INSERT, csv([4, 5]), insert_deduplication_token="t")
    assert tables.held()[2] == [2, 3, 4, 5]


def test_a_shard_is_written_through_any_replica_that_is_up(tables):
    tables.create()
    tables.servers[0].kill()
    for n in (2, 4):
        tables.third.query(INSERT, csv([n, n + 1]))
    tables.servers[2].kill()
    error = tables.second.error(INSERT, csv([6, 7]))
    assert error.name == "ALL_CONNECTION_TRIES_FAILED" and "Shard 2" in error.text
    tables.second.query(INSERT, csv([8]))
    assert tables.second.query("SELECT n FROM local ORDER BY n").split() == ["2", "4", "8"]


def test_what_is_refused_and_what_is_accepted(tables):
    tables.create()
    node = tables.first
    tables.distribute("keyless", None)
    assert node.error("INSERT INTO keyless VALUES (1, '')").name == "STORAGE_REQUIRES_PARAMETER"
    for view in ("TO spread AS SELECT * FROM local", "ENGINE = Memory AS SELECT * FROM spread"):
        assert "reads or fills a Distributed table" in node.error(f"CREATE MATERIALIZED VIEW v {view}").text
    assert node.error("INSERT INTO spread VALUES (1, '')", insert_shard_id=1).code == 48
    assert node.error("SYSTEM STOP DISTRIBUTED SENDS spread").code == 48
    assert node.error("SYSTEM FLUSH DISTRIBUTED local").name == "BAD_ARGUMENTS"

    node.query(
        "INSERT INTO spread SETTINGS distributed_foreground_insert = 0, insert_distributed_sync = 1 SELECT 1, ''"
    )
    node.query("SYSTEM FLUSH DISTRIBUTED spread")
    assert tables.stored() == [1]


@pytest.mark.slow
def test_a_large_insert_fits_in_little_memory(tables):
    tables.create("rand()", "MergeTree", cluster="pair")
    select = "SELECT number, repeat(toString(number), 30) FROM numbers(4000000)"  # 800 MB.
    tables.second.query(f"INSERT INTO spread {select}", max_memory_usage=150_000_000)
    assert tables.second.value("SELECT count(), uniqExact(n) FROM spread") == "4000000\t4000000"


def test_varve_load_fills_the_shards(tables, tmp_path):
    tables.create()
    (tmp_path / "rows.csv").write_text("n,s\n" + csv(range(6)))
    assert "Loaded 6 rows" in Loader(tables.second, tmp_path).run("rows.csv", "--table", "spread")
    assert tables.held() == [[0, 2, 4], [0, 2, 4], [1, 3, 5]]


def move(partition, source, target):
    return f"ALTER TABLE spread MOVE PARTITION {partition} FROM SHARD {source} TO SHARD {target}"


def create_partitioned(tables, **options):
    tables.create(clauses="PARTITION BY intDiv(n, 100)", **options)
    tables.first.query(INSERT, csv([2, 3, 4, 102, 103]))


def detached(tables):
    count = f"SELECT count() FROM system.detached_parts WHERE database = '{tables.database}'"
    return sum(int(node.value(count)) for node in tables.nodes)


def test_a_move_takes_the_rows_past_the_views(tables):
    create_partitioned(tables)
    tables.on_each("CREATE MATERIALIZED VIEW seen ENGINE = MergeTree ORDER BY n AS SELECT n FROM local")
    tables.first.query("DELETE FROM local WHERE n = 4")
    tables.first.query(INSERT, csv([6, 7]))
    for _ in range(2):
        tables.third.query(move(0, 1, 2))
        tables.first.query(INSERT, csv([6, 7]))  # Its retry is still recognized.
        assert tables.held() == [[102], [102], [2, 3, 6, 7, 103]]
    assert tables.held("seen") == [[6], [], [7]]
    assert tables.first.value("SELECT s FROM spread WHERE n = 2") == "row 2"

    tables.third.query(move("ALL", 2, 1))
    assert tables.held() == [[2, 3, 6, 7, 102, 103]] * 2 + [[]]
    assert detached(tables) == 0


def test_moves_among_inserts_lose_and_double_nothing(tables):
    tables.create(clauses="PARTITION BY 0 * n")
    stop = threading.Event()

    def insert():
        for n in itertools.count(step=2):
            if stop.is_set():
                return n
            tables.second.query(INSERT, csv([n, n + 1]))

    def move_often(source, target):
        for _ in range(6):
            tables.first.query(move(0, source, target))

    with ThreadPoolExecutor(3) as pool:
        inserted = pool.submit(insert)
        try:
            list(pool.map(move_often, (1, 2), (2, 1)))
        finally:
            stop.set()
    assert tables.stored() == list(range(inserted.result()))


def test_another_replica_finishes_a_move_that_was_cut_off(tables):
    create_partitioned(tables)
    assert tables.first.error(move(0, 1, 2), insert_quorum=2).name == "UNFINISHED"
    assert tables.held() == [[102], [102], [3, 103]]
    tables.first.query(INSERT, csv([6]))
    for node in (tables.first, tables.third):
        node.query("ALTER TABLE local MODIFY COLUMN s Nullable(String)")
    tables.second.query("SYSTEM SYNC REPLICA local")
    tables.servers[0].stop()
    tables.third.query(move(0, 1, 2))
    assert tables.third.query("SELECT n FROM local ORDER BY n").split() == ["2", "3", "4", "6", "103"]
    assert tables.second.value("SELECT n FROM local") == "102"


def test_a_source_that_never_heard_of_the_commit_does_not_send_the_rows_twice(tables, tmp_path):
    tables.third.query(f"CREATE TABLE local ({COLUMNS}) ENGINE = MergeTree ORDER BY n")
    for node in (tables.first, tables.second):
        node.query(f"CREATE TABLE local ({COLUMNS}) ENGINE = {REPLICATED} ORDER BY n")
    tables.distribute("spread", "n")
    tables.first.query(INSERT, csv([2, 3]))
    assert tables.first.error(move("tuple()", 2, 1), insert_quorum=3).name == "UNFINISHED"

    source = tables.servers[2]
    source.kill()
    shutil.copytree(source.data_dir, tmp_path / "before")
    source.start()
    tables.first.query(move("tuple()", 2, 1))
    source.kill()
    shutil.rmtree(source.data_dir)
    shutil.move(tmp_path / "before", source.data_dir)
    source.start()
    assert detached(tables) == 1
    tables.first.query(move("tuple()", 2, 1))
    assert tables.held() == [[2, 3], [2, 3], []]
    assert detached(tables) == 0


def test_a_move_is_given_up_once_its_parts_were_attached_again(tables):
    create_partitioned(tables)
    assert tables.first.error(move(0, 1, 2), insert_quorum=2).name == "UNFINISHED"
    tables.first.query("ALTER TABLE local ATTACH PARTITION 0", alter_sync=2)
    eventually(lambda: detached(tables), 0)
    assert "given up" in tables.first.error(move(0, 1, 2)).text
    tables.first.query(move(0, 1, 2))
    assert tables.held() == [[102], [102], [2, 3, 4, 103]]


def test_a_move_that_is_refused_changes_nothing(tables):
    create_partitioned(tables, engine="MergeTree")
    before = tables.held()
    assert tables.first.error(move(0, 1, 2)).code == 48  # Its two nodes do not replicate.
    assert tables.first.error(move(0, 2, 3)).name == "INVALID_SHARD_ID"
    assert tables.first.error(move(0, 2, 2)).name == "BAD_ARGUMENTS"
    assert tables.first.error(move(0, 2, 1).replace("spread", "local")).code == 48
    tables.second.query("ALTER TABLE local ADD COLUMN more UInt8")
    assert tables.first.error(move(0, 2, 1)).name == "INCOMPATIBLE_COLUMNS"
    assert tables.held() == before


ROWS = 600
EXACT = {
    "SELECT count() FROM spread": f"{ROWS}",
    "SELECT count(), sum(n) FROM cluster({cluster}, currentDatabase(), local)": f"{ROWS}\t{sum(range(ROWS))}",
    "SELECT n FROM spread": " ".join(map(str, range(ROWS))),  # It streams.
    "SELECT count() FROM spread WHERE n = 2": "1",  # It skips a shard while the rows lie where their key says.
    "SELECT uniqExact(n), (SELECT count() FROM spread) FROM spread": f"{ROWS}\t{ROWS}",
    "SELECT count() FROM cluster({cluster}, currentDatabase(), viewed)": f"{ROWS}",
}


@pytest.mark.parametrize(("engine", "cluster"), [(REPLICATED, SHARDS), ("MergeTree", "pair")], ids=["copied", "plain"])
def test_queries_are_exact_while_a_partition_goes_to_and_fro(tables, engine, cluster):
    tables.create("n", engine, cluster=cluster, clauses="PARTITION BY n % 2")
    tables.on_each("CREATE VIEW viewed AS SELECT * FROM local")
    tables.first.query(INSERT, csv(range(ROWS)))
    stop = threading.Event()

    def read(node):
        while not stop.is_set():
            for sql, expected in EXACT.items():
                answer = node.query(sql.format(cluster=cluster), select_sequential_consistency=0)
                assert sorted(answer.split()) == sorted(expected.split()), sql

    with ThreadPoolExecutor(6) as pool:
        readers = [pool.submit(read, node) for node in tables.nodes * 2]
        try:
            for _ in range(25):
                tables.second.query(move(0, 1, 2))
                tables.second.query(move(0, 2, 1))
        finally:
            stop.set()
    for reader in readers:
        reader.result()


def assert_queries_name_the_move(tables):
    with ThreadPoolExecutor(3) as pool:
        errors = pool.map(
            lambda node: node.error("SELECT count() FROM spread", skip_unavailable_shards=1), tables.nodes
        )
    for error in errors:
        assert error.name == "PART_IS_TEMPORARILY_LOCKED"
        assert "repeat the ALTER TABLE ... MOVE PARTITION" in error.text


@pytest.mark.parametrize(("source", "target"), [(1, 2), (2, 1)], ids=["copied", "plain"])
def test_queries_fail_after_a_crash_until_the_move_is_repeated(tables, source, target):
    if source == 1:
        tables.create()
    else:
        tables.third.query(f"CREATE TABLE local ({COLUMNS}) ENGINE = MergeTree ORDER BY n")
        for node in (tables.first, tables.second):
            node.query(f"CREATE TABLE local ({COLUMNS}) ENGINE = {REPLICATED} ORDER BY n")
        tables.distribute("spread", "n")
    tables.servers[1].kill()  # It never gets the parts, so only the note tells it of them.
    tables.first.query(INSERT, csv([2, 3, 4, 5]))
    assert tables.first.error(move("tuple()", source, target), insert_quorum=3).name == "UNFINISHED"
    tables.servers.kill()
    for node in tables.servers:
        node.start()
    tables.servers.await_each_other()

    assert_queries_name_the_move(tables)
    tables.third.query(move("tuple()", source, target))
    assert [node.value("SELECT count(), sum(n) FROM spread") for node in tables.nodes] == ["4\t14"] * 3


def test_without_zookeeper_only_parts_that_were_detached_unseen_stop_a_query(tables, shared_zookeeper):
    create_partitioned(tables)
    count = "SELECT count() FROM spread SETTINGS select_sequential_consistency = 0"
    tables.third.query("ALTER TABLE local DETACH PARTITION 1")
    assert [node.value(count) for node in tables.nodes] == ["4"] * 3
    shared_zookeeper.stop()
    try:
        assert tables.first.value(count) == "4"
        tables.servers[2].kill()
        tables.servers[2].start()
        assert "whether they are on their way to another shard" in tables.first.error(count).text
    finally:
        shared_zookeeper.start()
    eventually(lambda: tables.first.value(count), "4")
    eventually(lambda: {node.value("SELECT max(is_readonly) FROM system.replicas") for node in tables.nodes}, {"0"})
