"""ReplicatedMergeTree on real servers and a real ZooKeeper. test_replication_faults.py adds crashes and outages."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import curl, eventually
from harness.replicated import CREATE, IDS, TABLE_PATH, create, files, sync, znodes

PARTS = "SELECT name FROM system.parts WHERE table = 't' AND active ORDER BY name"


@pytest.fixture
def pair(start_cluster):
    first, second = start_cluster()
    create(first, second)
    return first, second


def test_user_order_with_curl(start_cluster):
    server1, server2 = start_cluster()

    def run(node, sql):
        result = curl("--fail-with-body", node.url, "--data-binary", sql)
        assert result.returncode == 0, result.stdout
        return result.stdout

    for node in (server1, server2):
        run(
            node,
            "CREATE TABLE user_order (`id` UInt32, `uid` UInt32, `price` Float64, `create_time` DateTime)\n"
            f"ENGINE = ReplicatedMergeTree('/clickhouse/tables/01/user_order', '{node.name}') "
            "PARTITION BY toYYYYMM(create_time) ORDER BY id",
        )
    read_log = "select * from system.zookeeper where path='/clickhouse/tables/01/user_order/log';"
    assert run(server1, read_log) == ""

    run(server1, "insert into table user_order values(2,101,3800,'2020-08-07 14:33:28');")
    eventually(lambda: run(server2, "select * from user_order"), "2\t101\t3800\t2020-08-07 14:33:28\n")
    log = run(server1, read_log)
    assert log.startswith("log-0000000000\t") and log.count("\n") == 1
    assert "source replica: server1\\n" in log and "get\\n202008_0_0_0\\n" in log
    assert run(server2, "select log_pointer from system.replicas") == "1\n"
    pointer = (
        "select value from system.zookeeper "
        "where path='/clickhouse/tables/01/user_order/replicas/server2' and name='log_pointer'"
    )
    eventually(lambda: run(server2, pointer), "1\n")


def test_fetch_prefers_the_largest_log_pointer_then_the_shortest_queue_then_the_next(start_cluster, zookeeper):
    server1, server2, server3 = start_cluster(3)
    create(server1, server2, server3)

    def source_of_next_fetch(partition, reports, broken=None):
        server3.stop()
        server1.query(f"INSERT INTO t VALUES (1, {partition})")
        sync(server1, server2)
        with zookeeper.client() as client:
            for name, (pointer, queue_size) in reports.items():
                client.set(f"{TABLE_PATH}/replicas/{name}/log_pointer", str(pointer).encode())
                client.delete(f"{TABLE_PATH}/replicas/{name}/queue", recursive=True)
                client.create(f"{TABLE_PATH}/replicas/{name}/queue")
                for n in range(queue_size):
                    client.create(f"{TABLE_PATH}/replicas/{name}/queue/waiting{n}")
        if broken:
            broken.kill()  # Its session lasts for seconds more, so it still looks active.
        server3.start()
        sync(server3)
        assert server3.value(f"SELECT count() FROM t WHERE p = {partition}") == "1"
        return re.search(rf"fetched part {partition}_0_0_0 from replica (\w+)\.(.*)", server3.log).groups()

    assert source_of_next_fetch(1, {"server1": (50, 0), "server2": (60, 3)}) == ("server2", "")
    assert source_of_next_fetch(2, {"server1": (60, 3), "server2": (50, 0)}) == ("server1", "")
    assert source_of_next_fetch(3, {"server1": (60, 3), "server2": (60, 1)}) == ("server2", "")
    assert source_of_next_fetch(4, {"server1": (60, 1), "server2": (60, 3)}) == ("server1", "")
    source, failures = source_of_next_fetch(5, {"server1": (50, 0), "server2": (60, 0)}, broken=server2)
    assert source == "server1" and "Tried replica server2" in failures


def test_create_refuses_a_replica_that_does_not_fit(start_cluster):
    a, b = start_cluster()
    create(a)
    assert b.error(CREATE.replace("ORDER BY id", "ORDER BY p")).code == 342
    assert b.error(CREATE.replace("Replicated", "ReplicatedReplacing")).code == 342
    assert b.error(CREATE.replace("p UInt8", "p UInt16")).code == 122
    assert b.error(CREATE.replace("{replica}", "server1")).code == 253
    assert a.error(CREATE.replace("TABLE t", "TABLE u")).code == 253
    assert "'zone'" in b.error(CREATE.replace("{shard}", "{zone}")).text
    for name in ("", "a/b", "..", "a\\nb"):
        assert b.error(CREATE.replace("{replica}", name)).code == 36
    assert b.error(CREATE.replace("'/clickhouse", "'clickhouse")).code == 36
    assert b.error(CREATE.replace(", '{replica}'", "")).code == 36
    assert b.query("SHOW TABLES") == ""
    assert znodes(a, f"{TABLE_PATH}/replicas") == ["server1"]
    create(b, sql=CREATE.replace("ORDER BY id", "PRIMARY KEY id ORDER BY (id)"))


def test_create_needs_zookeeper(db):
    assert db.error(CREATE).name == "NO_ZOOKEEPER"
    assert db.error("SELECT * FROM system.zookeeper WHERE path = '/'").name == "NO_ZOOKEEPER"


def test_the_default_path_outlasts_a_rename(start_cluster):
    a, b = start_cluster()
    create(a, b, sql="CREATE TABLE `x/y` (id UInt8) ENGINE = ReplicatedMergeTree ORDER BY id")
    a.query("RENAME TABLE `x/y` TO t")
    a.restart()
    assert a.value("SELECT zookeeper_path FROM system.replicas") == "/clickhouse/tables/01/default/x%2Fy"
    a.query("INSERT INTO t VALUES (7)")
    eventually(lambda: b.value("SELECT id FROM `x/y`"), "7")


def test_two_replicas_on_one_server(start_cluster):
    (a,) = start_cluster(1)
    create(a)
    create(a, sql=CREATE.replace("TABLE t", "TABLE u").replace("{replica}", "other"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: a.query(f"INSERT INTO {'tu'[n % 2]} VALUES ({n}, 0)"), range(40)))
    for table in "tu":
        assert a.value(f"SELECT count() FROM {table}", select_sequential_consistency=1) == "40"


def test_system_zookeeper_needs_a_path(pair):
    a, _ = pair
    assert a.error("SELECT * FROM system.zookeeper").code == 36
    assert a.error("SELECT * FROM system.zookeeper WHERE path = '/' OR name = 'x'").code == 36
    assert znodes(a, "/missing") == []
    assert znodes(a, f"{TABLE_PATH}/replicas/server1") == ["host", "is_active", "log_pointer", "queue"]
    both = f"SELECT name FROM system.zookeeper WHERE path IN ('/varve', '{TABLE_PATH}/replicas/') ORDER BY name"
    assert a.query(both).split() == ["nodes", "server1", "server2"]


def test_a_part_of_many_pieces_is_copied_and_fetched(start_cluster):
    cluster = start_cluster(3)
    create(*cluster)
    cluster[0].query("INSERT INTO t SELECT cityHash64(number), 0 FROM numbers(2000000)")
    cluster[0].query("OPTIMIZE TABLE t FINAL")
    create(cluster.add_node())
    sync(*cluster)
    answers = {node.value("SELECT count(), sum(id) FROM t") for node in cluster}
    assert len(answers) == 1 and answers.pop().startswith("2000000\t")


def test_an_insert_with_too_many_parts_for_one_entry(start_cluster):
    a, b = start_cluster()
    create(a, b, sql=CREATE.replace("PARTITION BY p", "PARTITION BY id"))
    a.query("INSERT INTO t VALUES (5, 0)")
    a.query("INSERT INTO t SELECT number, 1 FROM numbers(1001)")
    assert len(znodes(a, f"{TABLE_PATH}/chunks")) == 1
    sync(b)
    b.restart()
    assert "5_1_1_0" in b.query(PARTS) and a.query(PARTS) == b.query(PARTS)
    assert b.value("SELECT count(), sum(id) FROM t") == "1002\t500505"
    for node in (a, b):
        node.query("DROP TABLE t")
    assert znodes(a, "/clickhouse/tables/01") == []


def test_a_retry_is_stored_once_on_any_replica(pair):
    a, b = pair
    insert = "INSERT INTO t VALUES (1, 1), (2, 2)"
    assert "X-Varve-Deduplicated" not in a.request(insert).headers
    assert b.request(insert).headers["X-Varve-Deduplicated"] == "1"
    assert b.query(IDS) == "1\n2\n"
    assert len(znodes(a, f"{TABLE_PATH}/blocks")) == 1
    for node in pair:
        eventually(lambda node=node: len(files(node)), 2)

    b.query(insert, insert_deduplicate=0)
    assert b.value("SELECT count() FROM t") == "4"
    a.query("TRUNCATE TABLE t")
    eventually(lambda: znodes(a, f"{TABLE_PATH}/blocks"), [])
    b.query(insert)
    assert b.query(IDS) == "1\n2\n"


def test_racing_retries_are_stored_once(pair):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: pair[n % 2].query(f"INSERT INTO t VALUES ({n // 8}, 0)"), range(160)))
    sync(*pair)
    assert [node.value("SELECT count(), uniqExact(id) FROM t") for node in pair] == ["20\t20"] * 2


def test_a_token_matches_insert_select_and_refuses_other_data(pair):
    a, b = pair
    for node in pair:
        node.query("INSERT INTO t SELECT number, 0 FROM numbers(3)", insert_deduplication_token="batch")
    assert b.query(IDS) == "0\n1\n2\n"
    assert a.error("INSERT INTO t VALUES (9, 0)", insert_deduplication_token="batch").name == "INCORRECT_DATA"


def test_a_replacing_table_ends_with_the_last_write(start_cluster):
    a, b = start_cluster()
    create(a, b, sql="CREATE TABLE t (k UInt8, v String) ENGINE = ReplicatedReplacingMergeTree ORDER BY k")
    for node, value in ((a, "A"), (b, "B"), (a, "A")):
        node.query(f"INSERT INTO t VALUES (1, '{value}')")
    b.query("OPTIMIZE TABLE t", alter_sync=2)
    assert [node.value("SELECT v FROM t") for node in (a, b)] == ["A", "A"]


def test_a_merge_that_leaves_no_row(start_cluster):
    cluster = start_cluster()
    a, b = cluster
    sql = "CREATE TABLE t (id UInt8, sign Int8) ENGINE = ReplicatedCollapsingMergeTree(sign) ORDER BY id"
    create(a, b, sql=sql)
    a.query("INSERT INTO t VALUES (1, 1)")
    a.query("INSERT INTO t VALUES (1, -1)")
    a.query("OPTIMIZE TABLE t", alter_sync=2)
    b.restart()
    create(cluster.add_node(), sql=sql)
    b.query("INSERT INTO t VALUES (2, 1)")
    b.query("OPTIMIZE TABLE t", alter_sync=2)
    assert [node.query(PARTS) + node.query(IDS) for node in cluster] == ["all_0_2_2\n2\n"] * 3


def test_each_replica_merges_for_itself(pair):
    a, b = pair
    for n in range(30):
        pair[n % 2].query(f"INSERT INTO t VALUES ({n}, 0)")
    eventually(lambda: len(a.rows(PARTS)) < 8 and a.rows(PARTS) == b.rows(PARTS))
    b.query("OPTIMIZE TABLE t PARTITION 0 FINAL", alter_sync=2)
    assert re.fullmatch(r"0_0_29_\d+\n", a.query(PARTS)) and a.query(PARTS) == b.query(PARTS)
    assert a.query(IDS) == b.query(IDS) == "".join(f"{n}\n" for n in range(30))


def test_a_replica_whose_merges_are_stopped_queues_them_and_shows_the_rows(pair):
    a, b = pair
    b.query("SYSTEM STOP MERGES t")
    a.query("INSERT INTO t VALUES (1, 0)")
    a.query("INSERT INTO t VALUES (2, 0)")
    a.query("OPTIMIZE TABLE t")
    sync(b)
    assert b.query(PARTS) + b.query(IDS) == "0_0_0_0\n0_1_1_0\n1\n2\n"
    queue = b.rows("SELECT type, new_part_name, parts_to_merge FROM system.replication_queue")
    assert queue == [["MERGE_PARTS", "0_0_1_1", "['0_0_0_0','0_1_1_0']"]]
    assert znodes(a, f"{TABLE_PATH}/replicas/server2/queue") == ["queue-0000000002"]
    b.query("SYSTEM START MERGES t")
    sync(b)
    assert b.query(PARTS) == "0_0_1_1\n"
    assert znodes(a, f"{TABLE_PATH}/replicas/server2/queue") == []
    assert "fetched part" not in b.log


def test_a_late_merge_gives_the_same_rows_after_an_alter(start_cluster):
    a, b = start_cluster()
    create(a, b, sql="CREATE TABLE t (k UInt8, n UInt8) ENGINE = ReplicatedSummingMergeTree ORDER BY k")
    b.query("SYSTEM STOP MERGES t")
    a.query("INSERT INTO t VALUES (1, 1)")
    a.query("INSERT INTO t VALUES (1, 2)")
    a.query("OPTIMIZE TABLE t")
    a.query("ALTER TABLE t ADD COLUMN added UInt8 DEFAULT 5", alter_sync=2)
    b.query("SYSTEM START MERGES t")
    sync(b)
    assert a.query("SELECT * FROM t") == b.query("SELECT * FROM t") == "1\t3\t5\n"
    assert "fetched part" not in b.log


def test_alter_and_truncate_reach_every_replica(start_cluster):
    cluster = start_cluster()
    a, b = cluster
    create(a, b)
    a.query("INSERT INTO t VALUES (1, 0)")
    a.query("ALTER TABLE t ADD COLUMN old UInt8, ADD COLUMN note String DEFAULT 'none'")
    b.query("ALTER TABLE t DROP COLUMN old")
    assert b.error("ALTER TABLE t ADD COLUMN x UInt8, DROP COLUMN id").name
    b.query("INSERT INTO t VALUES (2, 0, 'new')")

    c = cluster.add_node()
    assert c.error(CREATE).code == 122
    create(c, sql=CREATE.replace("p UInt8", "p UInt8, note String DEFAULT 'none'"))
    sync(*cluster)
    assert [node.query("SELECT * FROM t ORDER BY id") for node in cluster] == ["1\t0\tnone\n2\t0\tnew\n"] * 3
    assert "{replica}" in b.value("SHOW CREATE TABLE t")

    c.query("TRUNCATE TABLE t", alter_sync=2)
    assert [node.query(IDS) for node in cluster] == [""] * 3
    b.stop()
    assert a.error("ALTER TABLE t DROP COLUMN note", alter_sync=2).name == "UNFINISHED"
    b.start()
    eventually(lambda: len(b.rows("DESCRIBE t")), 2)


def test_an_insert_that_began_before_an_alter(pair):
    a, b = pair
    a.query("ALTER TABLE t ADD COLUMN old String")

    def rows():
        yield b"1\t0\tgone\n" * 200_000
        eventually(lambda: a.value("SELECT count() FROM system.processes WHERE query LIKE 'INSERT%'"), "1")
        b.query("ALTER TABLE t DROP COLUMN old, ADD COLUMN twice UInt64 DEFAULT id * 2", alter_sync=2)
        yield b"2\t0\tgone\n"

    a.query("INSERT INTO t FORMAT TSV", rows())
    sync(b)
    assert [node.query("SELECT DISTINCT * FROM t ORDER BY id") for node in pair] == ["1\t0\t2\n2\t0\t4\n"] * 2


def test_a_new_replica_refuses_reads_until_it_is_whole(start_cluster):
    a, b = start_cluster()
    create(a)
    a.query("INSERT INTO t VALUES (1, 1), (2, 2)")
    a.stop()
    create(b)
    assert "no partial answer" in b.error("SELECT count() FROM t").text
    assert b.rows("SELECT is_readonly, inserts_in_queue FROM system.replicas") == [["1", "1"]]
    assert b.error("SYSTEM SYNC REPLICA t", receive_timeout=1).code == 159
    b.restart()
    assert "no partial answer" in b.error(IDS).text
    a.start()
    eventually(lambda: b.query(IDS), "1\n2\n")


def test_drop_leaves_nothing_and_frees_the_path(pair):
    a, b = pair
    a.query("INSERT INTO t VALUES (1, 0)")
    a.query("DROP TABLE t SYNC")
    assert znodes(a, f"{TABLE_PATH}/replicas") == ["server2"]
    b.query("INSERT INTO t VALUES (2, 0)")
    create(a)
    sync(a)
    assert a.query(IDS) == "1\n2\n"

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda node: node.query("DROP TABLE t SYNC"), pair))
        assert znodes(a, "/clickhouse/tables/01") == []
        eventually(lambda: files(a) + files(b), [])
        for key in ("p", "id") * 5:
            list(pool.map(lambda node, key=key: node.query(CREATE.replace("ORDER BY id", f"ORDER BY {key}")), pair))
            a.query("INSERT INTO t VALUES (1, 0)")
            assert b.query(IDS, select_sequential_consistency=1) == "1\n"
            list(pool.map(lambda node: node.query("DROP TABLE t"), pair))
    assert znodes(a, "/clickhouse/tables/01") == []
