"""ZooKeeper is down, loses replies, loses znodes or all its data, goes back in time, or is shared with others."""

import itertools
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Cluster, eventually
from harness.ddl_queue import ON_CLUSTER
from harness.proxy import Proxy
from harness.replicated import CREATE, IDS, TABLE_PATH, create, files, sync, znodes
from harness.zookeeper import start_ensemble

COMMIT = b"source replica: "  # Only a request that appends to a log holds this.
READONLY_REASON = "SELECT readonly_reason FROM system.replicas WHERE table = 't'"
UNFINISHED = "SELECT count() FROM system.distributed_ddl_queue WHERE status != 'Finished' OR exception_code != 0"


def insert(node, *ids):
    for n in ids:
        node.query(f"INSERT INTO t (id, p) VALUES ({n}, 0)")


def assert_all_have(nodes, ids):
    for node in nodes:
        eventually(lambda node=node: node.query(IDS), "".join(f"{n}\n" for n in ids))


def remove(zookeeper, path):
    with zookeeper.client() as client:
        eventually(lambda: client.delete(path, recursive=True) or True)


def await_loss(*nodes):
    for node in nodes:
        eventually(lambda node=node: "SYSTEM RESTORE REPLICA" in node.value(READONLY_REASON))


@pytest.fixture
def pair(start_cluster, zookeeper):
    """Two replicas with the row 1, whose sessions are short."""
    a, b = start_cluster(zookeeper={"hosts": [zookeeper.address], "session_timeout_ms": 3000})
    create(a, b)
    insert(a, 1)
    sync(b)
    return a, b


@pytest.fixture
def set_back(zookeeper, tmp_path):
    """Call it to copy ZooKeeper's data, and call what it returns to restart ZooKeeper from that copy."""
    data = zookeeper.folder / "data"

    def restore():
        zookeeper.kill()
        shutil.rmtree(data)
        shutil.copytree(tmp_path / "backup", data)
        zookeeper.start()

    def copy():
        zookeeper.send_signal(signal.SIGSTOP)
        shutil.copytree(data, tmp_path / "backup")
        zookeeper.send_signal(signal.SIGCONT)
        return restore

    return copy


@pytest.fixture
def behind_proxy(start_cluster, zookeeper):
    """Two replicas, of which the first reaches ZooKeeper through the proxy."""
    with Proxy(zookeeper.port) as proxy:
        cluster = start_cluster(0)
        a = cluster.add_node(zookeeper={"hosts": [proxy.address]}, clusters={})
        b = cluster.add_node(clusters={})
        create(a, b)
        yield a, b, proxy


@pytest.mark.parametrize("deliver", [True, False], ids=["reply", "request"])
def test_a_lost_commit_is_settled_and_stored_once(behind_proxy, deliver):
    a, b, proxy = behind_proxy
    proxy.cut_at(COMMIT, deliver=deliver)
    a.query("INSERT INTO t VALUES (1, 0)", insert_deduplicate=0)
    assert proxy.cuts == 1
    sync(b)
    assert a.query(IDS) == b.query(IDS) == "1\n"
    assert znodes(a, f"{TABLE_PATH}/log") == ["log-0000000000"]


def test_a_commit_whose_reply_and_znodes_are_lost_is_not_written_again(behind_proxy, zookeeper):
    a, b, proxy = behind_proxy
    proxy.refusing = True
    proxy.cut_at(COMMIT, deliver=True)
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(a.error, "INSERT INTO t VALUES (1, 0)", insert_deduplicate=0)
        assert_all_have([b], [1])
        eventually(lambda: zookeeper.erase() or True)
        await_loss(b)
        b.query("SYSTEM RESTORE REPLICA t")
        proxy.refusing = False
        assert answer.result().name == "UNKNOWN_STATUS_OF_INSERT"
    eventually(lambda: insert(a, 2) or True)
    assert_all_have([a, b], [1, 2])


@pytest.mark.parametrize("deliver", [True, False], ids=["committed", "not_committed"])
def test_a_crash_with_the_outcome_unknown_keeps_the_only_copy_if_the_log_names_it(behind_proxy, deliver):
    a, b, proxy = behind_proxy
    b.stop()
    proxy.refusing = True
    proxy.cut_at(COMMIT, deliver=deliver)
    assert a.error("INSERT INTO t VALUES (1, 0), (2, 1)").name == "UNKNOWN_STATUS_OF_INSERT"
    a.kill()
    proxy.refusing = False
    sync(a.start(), b.start())
    assert a.query(IDS) == b.query(IDS) == ("1\n2\n" if deliver else "")
    eventually(lambda: len(files(a)), 2 if deliver else 0)
    a.query("INSERT INTO t VALUES (1, 0), (2, 1)")
    assert a.query(IDS) == "1\n2\n"


@pytest.mark.parametrize("deliver", [True, False], ids=["committed", "not_committed"])
def test_a_crash_in_populate_leaves_the_view_with_its_rows_or_neither(behind_proxy, deliver):
    a, b, proxy = behind_proxy
    a.query("CREATE TABLE source ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id, 0 AS p")
    proxy.refusing = True
    proxy.cut_at(COMMIT, deliver=deliver)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(a.query, "CREATE MATERIALIZED VIEW v TO t POPULATE AS SELECT id, p FROM source")
        eventually(lambda: proxy.cuts, 1)
        a.kill()
    if deliver:
        eventually(lambda: znodes(b, f"{TABLE_PATH}/log"))
    proxy.refusing = False
    sync(a.start(), b)
    eventually(lambda: (a.value("EXISTS v"), b.query(IDS)), ("1", "1\n") if deliver else ("0", ""))
    eventually(lambda: znodes(a, "/varve"), ["nodes"])


def test_without_zookeeper_the_server_starts_and_reads_and_writes_resume(start_cluster, zookeeper):
    a, b = start_cluster()
    create(a, b)
    a.query("INSERT INTO t VALUES (1, 0)")
    a.kill()
    zookeeper.kill()
    a.start()
    assert a.query(IDS) == "1\n"
    refusal = a.error("INSERT INTO t VALUES (2, 0)")
    assert refusal.code == 242 and "no connection to ZooKeeper" in refusal.text
    assert b.rows("SELECT is_readonly, is_session_expired FROM system.replicas") == [["1", "1"]]
    assert b.stop() == 0

    zookeeper.start()
    eventually(lambda: a.query("INSERT INTO t VALUES (3, 0)"), "")
    sync(b.start())
    assert a.query(IDS) == b.query(IDS) == "1\n3\n"


def test_a_server_stops_while_zookeeper_is_silent(start_cluster, zookeeper):
    (a,) = start_cluster(1)
    create(a)
    zookeeper.send_signal(signal.SIGSTOP)
    try:
        assert a.stop() == 0
    finally:
        zookeeper.send_signal(signal.SIGCONT)


def test_a_replica_whose_znodes_are_gone_registers_again(pair, zookeeper):
    a, b = pair
    remove(zookeeper, f"{TABLE_PATH}/replicas/server1")
    b.stop()
    remove(zookeeper, f"{TABLE_PATH}/replicas/server2")
    insert(a, 2)
    insert(b.start(), 3)
    assert znodes(a, f"{TABLE_PATH}/replicas") == ["server1", "server2"]
    assert_all_have(pair, [1, 2, 3])


def test_create_works_over_the_znodes_that_a_drop_left(start_cluster):
    (a,) = start_cluster(1)
    create(a)
    insert(a, 1)
    a.stop()
    zookeeper = a.config.pop("zookeeper")
    a.start().query("DROP TABLE t")
    a.stop()
    a.config["zookeeper"] = zookeeper
    a.start()
    eventually(lambda: znodes(a, f"{TABLE_PATH}/replicas"), ["server1"])
    create(a, sql=CREATE.replace("p UInt8", "p UInt8, x String"))
    insert(a, 2)
    assert a.query(IDS) == "2\n"


def test_no_table_lives_inside_another(pair):
    a, _ = pair
    for inside in ("replicas/x", "log/log-9999999999", "other"):
        nested = CREATE.replace("TABLE t", "TABLE u").replace("/t'", f"/t/{inside}'")
        assert "inside that of another table" in a.error(nested).text
    insert(a, 2)


def test_a_table_whose_znodes_are_gone_is_restored_from_the_replica_that_read_most(pair, zookeeper):
    a, b = pair
    a.stop()
    insert(b, 2, 3)
    b.query("ALTER TABLE t ADD COLUMN x UInt8 DEFAULT 5")
    b.stop()
    remove(zookeeper, TABLE_PATH)

    await_loss(a.start())
    assert a.query(IDS) == "1\n"
    refusal = a.error("SYSTEM RESTORE REPLICA t")
    assert refusal.code == 285 and "SYSTEM DROP REPLICA 'server2'" in refusal.text
    b.start()
    a.query("SYSTEM RESTORE REPLICA t")
    assert a.value("SELECT count(), min(x) FROM t") == "3\t5"
    insert(a, 3, 4)  # The first is a retry.
    insert(b, 5)
    b.query("SYSTEM RESTORE REPLICA t")
    a.restart()
    insert(a, 6)
    assert_all_have(pair, [1, 2, 3, 4, 5, 6])


def test_an_erased_replica_does_not_restore_an_empty_table(pair, zookeeper):
    a, b = pair
    a.stop()
    shutil.rmtree(a.data_dir)
    remove(zookeeper, TABLE_PATH)
    await_loss(a.start(), b)
    assert a.error("SYSTEM RESTORE REPLICA t").name == "TOO_FEW_LIVE_REPLICAS"
    b.query("SYSTEM RESTORE REPLICA t")
    assert_all_have(pair, [1])


def test_a_replica_that_was_given_up_sets_aside_what_the_others_lack(pair, zookeeper):
    a, b = pair
    a.stop()
    insert(b, 2)
    b.stop()
    remove(zookeeper, TABLE_PATH)
    a.start().query("SYSTEM DROP REPLICA 'server2' FROM TABLE t")
    a.query("SYSTEM RESTORE REPLICA t")
    insert(a, 3, 4)

    b.start()
    assert_all_have(pair, [1, 3, 4])
    aside = eventually(lambda: b.log.split("ATTACH TABLE ")[1].split()[0])
    b.query(f"ATTACH TABLE {aside}")
    b.query(f"INSERT INTO t SELECT * FROM {aside} WHERE id NOT IN (SELECT id FROM t)")
    assert_all_have(pair, [1, 2, 3, 4])


def test_a_log_that_was_trimmed_past_every_replica_that_is_left(pair, zookeeper):
    a, b = pair
    a.stop()
    insert(b, 2, 3)
    b.stop()
    remove(zookeeper, f"{TABLE_PATH}/log/log-0000000001")
    await_loss(a.start())
    a.query("SYSTEM DROP REPLICA 'server2'")
    eventually(lambda: a.value("SELECT total_replicas FROM system.replicas"), "1")
    a.query("SYSTEM RESTORE REPLICA t", receive_timeout=30)
    insert(a, 2)
    assert a.query(IDS) == "1\n2\n"


@pytest.mark.parametrize("how", ["removed", "restarted_empty"])
def test_all_data_is_lost_under_running_servers(pair, zookeeper, how):
    a, b = pair
    a.query(f"CREATE TABLE u {ON_CLUSTER} (id UInt64) ENGINE = ReplicatedMergeTree ORDER BY id")
    if how == "removed":
        eventually(lambda: zookeeper.erase() or True)
    else:
        zookeeper.kill()
        shutil.rmtree(zookeeper.folder / "data")
        zookeeper.start()
    await_loss(a, b)
    assert a.query(IDS) == b.query(IDS) == "1\n"

    b.query("SYSTEM RESTORE REPLICA")
    for node in pair:
        eventually(lambda node=node: node.value("SELECT min(active_replicas) FROM system.replicas"), "2")
    insert(a, 2)
    a.query("INSERT INTO u VALUES (1)")
    a.query(f"CREATE DATABASE after {ON_CLUSTER}")
    a.query(f"SYSTEM RESTORE REPLICA {ON_CLUSTER} t")
    assert a.value(UNFINISHED) == "0"

    b.kill()
    shutil.rmtree(b.data_dir)
    b.start()
    assert_all_have(pair, [1, 2])
    eventually(lambda: b.value("SELECT count() FROM u") + b.value("EXISTS DATABASE after"), "11")


@pytest.mark.long
def test_zookeeper_is_set_back_and_no_statement_runs_twice_or_is_skipped(pair, set_back):
    a, b = pair
    a.query(f"CREATE TABLE plain {ON_CLUSTER} (id UInt64) ENGINE = MergeTree ORDER BY id")
    b.stop()
    restore = set_back()
    hurried = a.with_params(distributed_ddl_task_timeout=0)
    hurried.query(f"TRUNCATE TABLE t {ON_CLUSTER}")
    hurried.query(f"TRUNCATE TABLE plain {ON_CLUSTER}")
    hurried.query(f"CREATE DATABASE owed {ON_CLUSTER}")
    eventually(lambda: a.value(UNFINISHED), "3")
    insert(a, 2, 3)
    a.query("INSERT INTO plain VALUES (1)")

    a.stop()
    restore()
    a.start()
    b.start()
    await_loss(a, b)
    b.query("SYSTEM RESTORE REPLICA t")
    b.query(f"CREATE TABLE owed.later {ON_CLUSTER} (id UInt64) ENGINE = Memory")
    insert(b, 4)
    assert_all_have(pair, [2, 3, 4])
    assert a.value("SELECT count() FROM plain") == "1"
    assert a.value(UNFINISHED) == "0"


@pytest.mark.long
@pytest.mark.parametrize("later_ids", [[4], [4, 5, 6]], ids=["fewer", "more"])
def test_replicas_that_wrote_on_both_sides_of_a_set_back_end_equal(pair, set_back, later_ids):
    a, b = pair
    b.stop()
    restore = set_back()
    insert(a, 2, 3)
    a.stop()
    restore()
    insert(b.start(), *later_ids)
    a.start()
    if len(later_ids) < 2:
        await_loss(a, b)
        a.query("SYSTEM RESTORE REPLICA t")
    loser, kept, set_aside = (b, [2, 3], later_ids) if len(later_ids) < 2 else (a, later_ids, [2, 3])
    assert_all_have(pair, [1, *kept])
    aside = eventually(lambda: loser.log.split("ATTACH TABLE ")[1].split()[0])
    loser.query(f"ATTACH TABLE {aside}")
    assert loser.query(f"SELECT id FROM {aside} ORDER BY id").split() == [str(n) for n in [1, *set_aside]]


def test_a_log_in_a_newer_format_is_refused_by_name(pair, zookeeper):
    a, _ = pair
    with zookeeper.client() as client:
        assert "log format: " in client.get("/varve/nodes/server2")[0].decode()
        head = client.get(f"{TABLE_PATH}/log")[0]
        commit = client.transaction()
        commit.create(f"{TABLE_PATH}/log/log-0000000001", b"format version: 99\n")
        commit.set_data(f"{TABLE_PATH}/log", head.replace(b"entries: 1", b"entries: 2"))
        commit.commit()
    eventually(lambda: "has format version 99" in a.value(READONLY_REASON))
    assert "Upgrade this server" in a.value("SELECT behind_reason FROM system.replicas")
    assert a.query(IDS) == "1\n"


def test_a_root_and_an_identity_keep_others_out(start_cluster, zookeeper):
    from kazoo.exceptions import NoAuthError

    config = {"hosts": [zookeeper.address], "root": "/teams/analytics", "identity": "varve:open-sesame"}
    cluster = start_cluster(zookeeper=config, log_level="debug")
    a, b = cluster
    with zookeeper.client() as client:
        try:
            a.query(CREATE.replace("TABLE t", f"TABLE t {ON_CLUSTER}"))
            insert(a, 1)
            assert_all_have([b], [1])
            assert znodes(a, "/") == ["clickhouse", "varve"]
            assert sorted(client.get_children("/")) == ["teams", "zookeeper"]
            for path in ("", f"{TABLE_PATH}/metadata", "/varve/nodes/server1/catalog"):
                with pytest.raises(NoAuthError):
                    client.get(f"/teams/analytics{path}")
            stranger = cluster.add_node(zookeeper={**config, "identity": "varve:wrong-guess"})
            eventually(lambda: "zookeeper.identity" in stranger.log)
            assert "open-sesame" not in a.log + b.log and "wrong-guess" not in stranger.log
        finally:
            for node in cluster:
                node.kill()
            client.add_auth("digest", config["identity"])
            client.delete("/teams", recursive=True)


@pytest.mark.long
def test_an_ensemble_loses_its_leader(tmp_path):
    ensemble = start_ensemble(tmp_path, 3)
    cluster = Cluster(tmp_path, ensemble[0], 2, zookeeper={"hosts": [member.address for member in ensemble]})
    numbers = itertools.count()
    acknowledged = []
    done = threading.Event()

    def write(node):
        while not done.is_set():
            n = next(numbers)
            eventually(lambda n=n: insert(node, n) or True, timeout=60)
            acknowledged.append(n)

    def write_some_more():
        goal = len(acknowledged) + 50
        eventually(lambda: len(acknowledged) >= goal, timeout=60)

    try:
        create(*cluster.start())
        with ThreadPoolExecutor(4) as pool:
            writers = [pool.submit(write, node) for node in cluster.nodes * 2]
            try:
                write_some_more()
                next(member for member in ensemble if member.mode() == "leader").kill()
                write_some_more()
                cluster[0].query(f"ALTER TABLE t {ON_CLUSTER} ADD COLUMN x UInt8")
            finally:
                done.set()
        for writer in writers:
            writer.result()
        assert_all_have(cluster, sorted(acknowledged))
    finally:
        for process in (*cluster, *ensemble):
            process.kill()


def test_the_identities_that_truncate_forgets_leave_zookeeper(pair):
    a, _ = pair
    insert(a, 2, 3)
    assert len(znodes(a, f"{TABLE_PATH}/blocks")) == 3
    a.query("TRUNCATE TABLE t")
    eventually(lambda: znodes(a, f"{TABLE_PATH}/blocks"), [])


@pytest.mark.slow
def test_the_log_and_the_identities_stay_bounded(start_cluster):
    a, b = start_cluster()
    create(a, b)
    b.stop()  # It holds nothing back.
    with a.one_connection() as client:
        insert(client, *range(10_500))
    eventually(lambda: len(znodes(a, f"{TABLE_PATH}/log")) <= 1100)
    eventually(lambda: len(znodes(a, f"{TABLE_PATH}/blocks")) <= 10_100)
    sync(b.start())
    assert b.value("SELECT count() FROM t") == "10500"
