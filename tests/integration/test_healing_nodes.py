"""Nodes that die, lose their data folder, come back with an old one, or never come back."""

import http.client
import itertools
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from harness import VARVE, QueryError, eventually, free_port
from harness.ddl_queue import ON_CLUSTER, QUEUE, entry_text, statuses
from harness.replicated import CREATE, ENGINE, IDS, TABLE_PATH, create, files, sync, znodes

CREATE_EVERYWHERE = CREATE.replace("TABLE t", f"TABLE t {ON_CLUSTER}")
PLAIN = "(id UInt64) ENGINE = MergeTree ORDER BY id"
CATALOG = """
    SELECT database, name, create_table_query FROM system.tables
    WHERE lower(database) NOT IN ('system', 'information_schema') ORDER BY ALL"""


def wipe(node):
    node.kill()
    shutil.rmtree(node.data_dir)


def mirror(node):
    path = f"/varve/nodes/{node.name}/catalog"
    return dict(node.rows(f"SELECT name, mzxid FROM system.zookeeper WHERE path = '{path}'"))


def test_replicas_that_are_created_at_the_same_moment(start_cluster):
    cluster = start_cluster(3)
    for turn in range(10):
        cluster[turn % 3].query(CREATE_EVERYWHERE)
        assert znodes(cluster[0], f"{TABLE_PATH}/replicas") == ["server1", "server2", "server3"]
        assert [node.value("SELECT count() FROM t") for node in cluster] == ["0"] * 3
        cluster[turn % 3].query(f"DROP TABLE t {ON_CLUSTER}")
    assert znodes(cluster[0], "/clickhouse/tables/01") == []

    refusal = cluster[0].error(CREATE_EVERYWHERE.replace("{replica}", "same"))
    assert refusal.name == "REPLICA_ALREADY_EXISTS"
    for node in cluster:
        assert (f"Succeeded on: {node.name}." in refusal.text) == (node.value("EXISTS t") == "1")


@pytest.mark.long
def test_an_erased_node_gets_everything_back_after_the_queue_was_trimmed(start_cluster, zookeeper):
    a, b = start_cluster()
    a.query(f"CREATE DATABASE shop {ON_CLUSTER}")
    a.query(CREATE_EVERYWHERE)
    a.query(
        f"CREATE MATERIALIZED VIEW shop.counts {ON_CLUSTER} ENGINE = ReplicatedSummingMergeTree ORDER BY p "
        "AS SELECT p, count() AS n FROM default.t GROUP BY p"
    )
    a.query("INSERT INTO t VALUES (1, 0), (2, 1)")
    a.query(f"ALTER TABLE t {ON_CLUSTER} ADD COLUMN x UInt8 DEFAULT 5")
    a.query(f"CREATE TABLE dropped {ON_CLUSTER} (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id")
    b.query("DROP TABLE dropped")
    b.query(f"CREATE TABLE shop.plain {PLAIN} AS SELECT 1")
    b.query("CREATE VIEW shop.big AS SELECT id FROM default.t WHERE id > 1")
    catalog = b.query(CATALOG)
    with zookeeper.client() as client:
        filler = client.transaction()
        for number in range(1000):
            filler.create(f"{QUEUE}/query-", entry_text("DROP TABLE t", number, hosts="'elsewhere'"), sequence=True)
        filler.commit()
        eventually(lambda: len(client.get_children(QUEUE)), 1000)

    wipe(b)
    a.stop()
    b.start()
    eventually(lambda: b.query(CATALOG), catalog)
    assert "no partial answer" in b.error(IDS).text
    assert b.request(method="GET", path="/replicas_status").status == 503
    eventually(lambda: "inactive (server1)" in b.value("SELECT behind_reason FROM system.replicas WHERE table = 't'"))
    assert b.value("SELECT count() FROM shop.plain") == "0"
    assert "shop.plain is not replicated, so it is back without its rows" in b.log

    a.start()
    eventually(lambda: b.query("SELECT id, x FROM t ORDER BY id"), "1\t5\n2\t5\n")
    eventually(lambda: b.query("INSERT INTO t (id, p) VALUES (3, 1)"), "")
    assert b.query("SELECT p, sum(n) FROM shop.counts GROUP BY p ORDER BY p") == "0\t1\n1\t2\n"
    assert b.request(method="GET", path="/replicas_status").text == "Ok.\n"
    assert "default.t:\tAbsolute delay: 0." in b.request(method="GET", path="/replicas_status", verbose=1).text
    a.query(f"DROP DATABASE shop {ON_CLUSTER}")
    assert b.query("SHOW TABLES") == "t\n"


def test_an_older_copy_of_the_folder_is_brought_up_to_date(start_cluster, tmp_path):
    a, b = start_cluster()
    create(a, b)
    for name in ("dropped", "renamed", "altered"):
        b.query(f"CREATE TABLE {name} {PLAIN} AS SELECT 7")
    a.query(f"CREATE TABLE gone {ON_CLUSTER} (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id")
    b.stop()
    shutil.copytree(b.data_dir, tmp_path / "copy")

    b.start()
    a.query(f"CREATE TABLE newer {ON_CLUSTER} ENGINE = ReplicatedMergeTree ORDER BY id EMPTY AS SELECT 1 AS id")
    a.query("INSERT INTO newer VALUES (1)")
    b.query("INSERT INTO t VALUES (1, 0)")
    b.query("DROP TABLE dropped, gone")
    b.query("RENAME TABLE renamed TO dropped")
    b.query("ALTER TABLE altered ADD COLUMN x UInt8 DEFAULT 5")
    catalog = b.query(CATALOG)
    sync(a)

    wipe(b)
    shutil.copytree(tmp_path / "copy", b.data_dir)
    b.start()
    eventually(lambda: b.query(CATALOG), catalog)
    eventually(lambda: b.query("SELECT * FROM newer") + b.query(IDS), "1\n1\n")
    assert b.query("SELECT * FROM altered") == "7\t5\n"
    eventually(lambda: znodes(a, "/clickhouse/tables/01/default/gone/replicas"), ["server1"])
    aside = eventually(lambda: b.log.split("ATTACH TABLE ")[1].split()[0])
    b.query(f"ATTACH TABLE {aside}")
    assert b.query(f"SELECT * FROM {aside}") == "7\n"


def test_changes_made_without_zookeeper_reach_the_mirror(start_cluster, zookeeper):
    (a,) = start_cluster(1)
    a.query(f"CREATE TABLE dropped {PLAIN}")
    before = mirror(a)
    zookeeper.kill()
    a.query("DROP TABLE dropped")
    a.query(f"CREATE TABLE added {PLAIN}")
    a.restart()
    zookeeper.start()
    eventually(lambda: mirror(a).keys() != before.keys())
    assert a.query("SHOW TABLES") == "added\n"
    wipe(a)
    a.start()
    eventually(lambda: a.query("SHOW TABLES"), "added\n")


@pytest.mark.long
def test_a_large_catalog_is_mirrored_and_a_change_writes_only_itself(start_cluster):
    (a,) = start_cluster(1, running=False)
    zookeeper = a.config.pop("zookeeper")
    with a.start().one_connection() as client:
        for number in range(1000):
            client.query(f"CREATE TABLE t{number} (id UInt64) ENGINE = Memory COMMENT '{'c' * 1000}'")
        client.query(f"CREATE VIEW huge AS SELECT length('{'x' * 1_200_000}') AS n", max_query_size=2_000_000)
    a.stop()
    a.config["zookeeper"] = zookeeper
    a.start()
    eventually(lambda: len(mirror(a)) > 1005)
    a.query("ALTER TABLE t0 ADD COLUMN x UInt8")
    before = mirror(a)
    a.query("ALTER TABLE t1 ADD COLUMN x UInt8")
    eventually(lambda: len(mirror(a).items() ^ before.items()), 2)

    catalog = a.query(CATALOG)
    wipe(a)
    a.start()
    eventually(lambda: a.query(CATALOG) == catalog)
    assert a.value("SELECT n FROM huge") == "1200000"


def test_a_second_server_cannot_take_a_live_name_or_folder(start_cluster):
    cluster = start_cluster(1)
    (a,) = cluster
    create(a)
    twin = cluster.add_node(node="server1")
    eventually(lambda: "under this server's name" in twin.log)
    a.query(f"CREATE DATABASE once {ON_CLUSTER}")
    assert twin.value("EXISTS DATABASE once") == twin.value("EXISTS t") == "0"
    twin.kill()

    other = cluster.add_node(macros={"shard": "01", "replica": "server1"})
    assert other.error(CREATE).name == "REPLICA_ALREADY_EXISTS"

    config = a.folder / "second.yaml"
    config.write_text(f"data_dir: {a.data_dir}\nhttp_port: {free_port()}\n")
    second = subprocess.run([VARVE, "server", "--config", config], capture_output=True, text=True, timeout=60)
    assert second.returncode != 0 and "Another server is using the data folder" in second.stderr + second.stdout
    a.query("INSERT INTO t VALUES (1, 0)")


def test_a_node_that_dies_under_inserts_does_not_wait_for_its_old_session(start_cluster, zookeeper):
    a, b = start_cluster(zookeeper={"hosts": [zookeeper.address], "session_timeout_ms": 60000})
    create(a, b)
    numbers = itertools.count()
    acknowledged = []
    done = threading.Event()

    def write(node):
        while not done.is_set():
            n = next(numbers)
            node.query(f"INSERT INTO t (id, p) VALUES ({n}, 0)")
            acknowledged.append(n)

    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(write, node) for node in (a, a, a, a, b, b)]
        try:
            eventually(lambda: len(acknowledged) > 100)
            b.kill()
            a.query(f"ALTER TABLE t {ON_CLUSTER} ADD COLUMN x UInt8", distributed_ddl_task_timeout=0)
            a.query(f"CREATE DATABASE missed {ON_CLUSTER}", distributed_ddl_task_timeout=0)
            goal = len(acknowledged) + 100
            eventually(lambda: len(acknowledged) > goal)
            b.start()
            eventually(lambda: b.value("EXISTS DATABASE missed"), "1")
        finally:
            done.set()
    for writer in writers[:4]:
        writer.result()
    for writer in writers[4:]:
        with suppress(QueryError, OSError, http.client.HTTPException):
            writer.result()

    sync(a, b)
    ids = [int(line) for line in b.query(IDS).split()]
    assert set(acknowledged) <= set(ids) and len(ids) == len(set(ids))
    assert a.query("SELECT * FROM t ORDER BY id") == b.query("SELECT * FROM t ORDER BY id")
    eventually(lambda: b.request(f"INSERT INTO t (id) VALUES ({next(numbers)})").headers["X-Varve-Copies"], "2")


def test_a_lost_marker_or_a_repeated_entry_does_not_run_the_statement_again(start_cluster):
    cluster = start_cluster()
    server1, server2 = cluster
    server1.query(f"DROP TABLE IF EXISTS t {ON_CLUSTER}")
    server1.query(f"CREATE TABLE t {ON_CLUSTER} (a Int8) ENGINE = MergeTree ORDER BY a")
    server1.query(f"TRUNCATE TABLE t {ON_CLUSTER}")
    server2.query("INSERT INTO t VALUES (1)")
    server2.kill()

    with cluster.zookeeper.client() as zookeeper:
        for entry in range(3):
            zookeeper.delete(f"{QUEUE}/query-{entry:010}/finished/server2")
        zookeeper.create(f"{QUEUE}/query-", zookeeper.get(f"{QUEUE}/query-0000000002")[0], sequence=True)
    server2.start()

    for entry in range(4):
        eventually(lambda entry=entry: statuses(server1, entry)[1], ["server2", "Finished", "0"])
    assert server2.value("SELECT a FROM t") == "1"


def test_a_statement_whose_marker_is_missing_does_not_run_again_on_an_erased_node(start_cluster, zookeeper):
    (a,) = start_cluster(1)
    a.query(f"CREATE VIEW one {ON_CLUSTER} AS SELECT 1")
    a.query(f"CREATE VIEW two {ON_CLUSTER} AS SELECT 2")
    a.query(f"EXCHANGE TABLES one AND two {ON_CLUSTER}")
    wipe(a)
    with zookeeper.client() as client:
        client.delete(f"{QUEUE}/query-0000000002/finished/server1")
    a.start()
    eventually(lambda: statuses(a, 2), [["server1", "Finished", "0"]])
    assert a.value("SELECT * FROM one") == "2"


def test_old_entries_go_once_every_host_has_finished_them(start_cluster):
    cluster = start_cluster()
    server1, server2 = cluster
    server1.query(f"CREATE DATABASE done {ON_CLUSTER}")
    server2.kill()
    server1.query(f"CREATE DATABASE owed {ON_CLUSTER}", distributed_ddl_task_timeout=0)

    with cluster.zookeeper.client() as zookeeper:
        filler = zookeeper.transaction()
        for number in range(1000):
            filler.create(f"{QUEUE}/query-", entry_text("DROP TABLE t", number, hosts="'elsewhere'"), sequence=True)
        filler.commit()
        eventually(lambda: min(zookeeper.get_children(QUEUE)), "query-0000000001")
        server2.start()
        eventually(lambda: len(zookeeper.get_children(QUEUE)), 1000)
    assert server2.value("EXISTS DATABASE owed") == "1"


def test_drop_replica_in_all_its_forms(start_cluster):
    a, b = start_cluster()
    a.query(f"CREATE DATABASE shop {ON_CLUSTER}")
    for name in ("default.t", "shop.u", "default.v"):
        a.query(f"CREATE TABLE {name} {ON_CLUSTER} (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id")
    b.query("CREATE TABLE w (id UInt64) ENGINE = ReplicatedMergeTree('/only/w', '{replica}') ORDER BY id")
    assert a.rows("SELECT host_address, port FROM system.clusters") == [["127.0.0.1", str(n.port)] for n in (a, b)]
    assert "Use DROP TABLE" in a.error("SYSTEM DROP REPLICA 'server1'").text
    assert "is active" in a.error("SYSTEM DROP REPLICA 'server2'").text
    assert a.error("SYSTEM DROP REPLICA '../log'").name == "BAD_ARGUMENTS"
    b.stop()
    a.query(f"CREATE DATABASE owed {ON_CLUSTER}", distributed_ddl_task_timeout=0)

    counts = "SELECT groupArray(total_replicas) FROM (SELECT * FROM system.replicas ORDER BY table)"
    a.query("SYSTEM DROP REPLICA 'server2' FROM TABLE t")
    eventually(lambda: a.value(counts), "[1,2,2]")
    a.query("SYSTEM DROP REPLICA 'server2' FROM DATABASE shop")
    eventually(lambda: a.value(counts), "[1,1,2]")
    a.query("SYSTEM DROP REPLICA 'server2' FROM ZKPATH '/only/w'")
    assert znodes(a, "/only") == []
    assert statuses(a, 4)[1] == ["server2", "Inactive", "\\N"]
    a.query("SYSTEM DROP REPLICA 'server2'")
    eventually(lambda: a.value(counts), "[1,1,1]")
    assert statuses(a, 4)[1] == ["server2", "Finished", "341"]
    assert znodes(a, "/varve/nodes") == ["server1"]
    a.query("INSERT INTO t VALUES (1)", insert_quorum="auto")


def test_insert_quorum(start_cluster):
    a, b, c = start_cluster(3)
    create(a, b, c)
    assert a.request("INSERT INTO t VALUES (1, 0)", insert_quorum=3).headers["X-Varve-Copies"] == "3"
    assert b.query(IDS) == c.query(IDS) == "1\n"

    c.send_signal(signal.SIGSTOP)
    assert a.error("INSERT INTO t VALUES (2, 0)", insert_quorum=3, insert_quorum_timeout=500).code == 285
    c.send_signal(signal.SIGCONT)
    c.stop()
    assert a.error("INSERT INTO t VALUES (3, 0)", insert_quorum=3).code == 285
    a.query("INSERT INTO t VALUES (4, 0)", insert_quorum="auto")
    assert a.query(IDS) == b.query(IDS) == "1\n4\n"
    eventually(lambda: len(files(a)) + len(files(b)), 4)


def test_sequential_consistency_sees_every_acknowledged_insert(start_cluster):
    a, _, c = cluster = start_cluster(3)
    create(*cluster)
    for n in range(1, 40):
        a.query(f"INSERT INTO t VALUES ({n}, 0)")
        assert c.value("SELECT count() FROM t", select_sequential_consistency=1) == str(n)


@pytest.mark.parametrize("quorum", [2, "auto"])
def test_concurrent_writers_each_get_their_quorum(start_cluster, quorum):
    cluster = start_cluster(3)
    create(*cluster)

    def write(n):
        reply = cluster[n % 3].request(f"INSERT INTO t VALUES ({n}, 0)", insert_quorum=quorum)
        assert reply.status == 200 and int(reply.headers["X-Varve-Copies"]) >= 2, reply.text
        reader = cluster[(n + 2) % 3]
        return reader.value(f"SELECT count() FROM t WHERE id = {n}", select_sequential_consistency=1)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(write, range(60))) == ["1"] * 60


def test_uuid_gives_the_replicas_of_one_statement_one_path(start_cluster):
    a, b = start_cluster()
    table = "(id UInt64) ENGINE = ReplicatedMergeTree('/clickhouse/tables/{uuid}/{shard}', '{replica}') ORDER BY id"
    assert "ON CLUSTER" in a.error(f"CREATE TABLE t {table}").text
    assert a.error(f"CREATE TABLE t UUID '../x' {table}").name == "CANNOT_PARSE_UUID"
    a.query(f"CREATE TABLE t {ON_CLUSTER} {table}")
    a.query(f"CREATE TABLE u {ON_CLUSTER} {table}")
    for node in (a, b):
        node.query(f"CREATE TABLE v UUID '00112233-4455-6677-8899-aabbccddeeff' {table}")
    paths = "SELECT zookeeper_path FROM system.replicas ORDER BY table"
    assert a.query(paths) == b.query(paths) and len(set(a.query(paths).split())) == 3
    assert a.query(paths).endswith("/clickhouse/tables/00112233-4455-6677-8899-aabbccddeeff/01\n")


def test_a_crash_early_in_populate_leaves_no_inner_table(start_cluster):
    (a,) = start_cluster(1)
    a.query("CREATE TABLE source ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id")
    view = f"CREATE MATERIALIZED VIEW t ENGINE = {ENGINE} ORDER BY id POPULATE AS SELECT id FROM source"
    with ThreadPoolExecutor(1) as pool:
        pool.submit(a.query, f"{view} WHERE id IN (SELECT number FROM numbers(1e12) WHERE sipHash64(number) = 0)")
        eventually(lambda: a.query("SELECT 1 FROM system.processes WHERE query LIKE 'CREATE%' AND read_rows > 0"))
        assert znodes(a, f"{TABLE_PATH}/replicas") == ["server1"]
        a.restart()
    eventually(lambda: znodes(a, "/clickhouse/tables/01"), [])
    a.query(view)
    assert a.query(IDS) == "1\n"


def test_a_crash_in_create_as_select_leaves_no_table(start_cluster):
    (a,) = start_cluster(1)
    filled = f"CREATE TABLE t ENGINE = {ENGINE} ORDER BY id AS SELECT number AS id FROM numbers"
    with ThreadPoolExecutor(1) as pool:
        pool.submit(a.query, f"{filled}(1000000000000) WHERE sipHash64(number) = 0")
        eventually(lambda: znodes(a, f"{TABLE_PATH}/replicas"), ["server1"])
        eventually(lambda: a.query("SELECT table FROM system.replicas"))
        a.restart()
    assert a.query("SHOW TABLES") == ""
    a.query(f"{filled}(2)")
    assert a.query(IDS) == "0\n1\n"
