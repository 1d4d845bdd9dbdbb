"""What a release has stored opens whole. make_release.py made each folder of releases/ with that release's binary."""

import pytest

from harness import CLUSTER, eventually, sql_file
from upgrade.stored_cluster import RELEASES, restore

REPLICATED = ["types", "replacing FINAL", "changed", "moved", "scattered", "owed", "events", "per_page FINAL"]
EVENTS = "SELECT groupArray(id) FROM (SELECT id FROM {} ORDER BY id)"


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def stored(start_cluster, release):
    """Its two nodes, not yet started."""
    cluster = start_cluster(2, running=False)
    restore(release, cluster)
    for node in cluster:
        node.params["database"] = "old"
    return cluster


@pytest.fixture
def upgraded(stored):
    """Both nodes, once they have finished what the release left undone."""
    first, second = (node.start() for node in stored)
    eventually(lambda: first.value("SELECT countIf(status != 'Finished') FROM system.distributed_ddl_queue"), "0")
    sync(first, second)
    return first, second


def sync(*nodes):
    for node in nodes:
        for table in node.query("SELECT table FROM system.replicas").split():
            node.query(f"SYSTEM SYNC REPLICA `{table}`", receive_timeout=60)


def assert_equal_replicas(first, second):
    for table in REPLICATED:
        assert sorted(first.rows(f"SELECT * FROM {table}")) == sorted(second.rows(f"SELECT * FROM {table}")), table


def is_recognized(node, insert, **settings):
    reply = node.request(insert, **settings)
    assert reply.status == 200, reply.text
    return reply.headers["X-Varve-Deduplicated"] == "1"


def test_every_answer_is_the_same_without_zookeeper_and_after_a_restart(stored, release, zookeeper):
    zookeeper.kill()
    first = stored[0].start()
    assert sql_file.run(release / "answers.test", first) == []
    first.restart()
    assert sql_file.run(release / "answers.test", first) == []


def test_replication_retries_and_ddl_go_on(upgraded):
    first, second = upgraded
    assert_equal_replicas(first, second)
    assert second.value(EVENTS.format("events")) == "[1,2,3,4,5,6]"
    assert first.value(EVENTS.format("seen_here")) == "[3,4,5,6]"
    assert [node.value("SELECT runs FROM counter") for node in upgraded] == ["1", "1"]
    assert second.value("SELECT max(exception_code) FROM system.distributed_ddl_queue") == "0"

    assert is_recognized(second, "INSERT INTO events VALUES (1, '/'), (2, '/about')")
    assert is_recognized(first, "INSERT INTO events VALUES (6, '/in doubt')")
    assert is_recognized(second, "INSERT INTO types (k) VALUES (0)")
    assert is_recognized(second, "INSERT INTO events VALUES (3, '/')", insert_deduplication_token="replicated token")
    assert is_recognized(first, "INSERT INTO log VALUES (9)", insert_deduplication_token="plain token")

    second.query("INSERT INTO events VALUES (7, '/')")
    second.query(f"ALTER TABLE counter ON CLUSTER {CLUSTER} UPDATE runs = runs + 1 WHERE 1")
    second.query("ALTER TABLE changed ATTACH PARTITION 3")
    second.query(f"OPTIMIZE TABLE changed ON CLUSTER {CLUSTER} FINAL")
    for node in upgraded:
        node.restart()
    sync(first, second)
    assert_equal_replicas(first, second)
    assert first.value("SELECT sum(hits), sumIf(hits, page = '/') FROM per_page") == "7\t3"
    assert first.value("SELECT count(), sum(price), sum(late) FROM changed") == "10\t833\t70"
    assert [node.value("SELECT runs FROM counter") for node in upgraded] == ["2", "2"]


def test_old_rows_combine_with_new_ones(stored):
    first = stored[0].start()
    before = first.value("SELECT uniqMerge(many), uniqExactMerge(pairs), uniqMerge(texts) FROM sketches")
    first.query(
        "INSERT INTO sketches (k, many, pairs, texts) SELECT 1, uniqState(number), "
        "uniqExactState(toString(number % 7), number % 2), uniqState(toString(number % 7)) FROM numbers(70000)"
    )
    first.query("OPTIMIZE TABLE sketches FINAL")
    assert first.value("SELECT uniqMerge(many), uniqExactMerge(pairs), uniqMerge(texts) FROM sketches") == before

    first.query("INSERT INTO definitions (id, region, at) VALUES (3, 'north', 1596812401)")
    assert first.value("SELECT uniqExact(_partition_id) FROM definitions") == "2"
    assert first.error("INSERT INTO definitions (id) VALUES (0)").name == "VIOLATED_CONSTRAINT"
    eventually(lambda: first.query("SELECT id, address FROM expiring ORDER BY id"), "4\t\n5\td\n")

    first.query("ATTACH TABLE hidden")
    assert first.value("SELECT k FROM hidden") == "5"
    first.query("ALTER TABLE plain ATTACH PARTITION 1")
    first.query("OPTIMIZE TABLE plain FINAL")
    assert first.query("SELECT * FROM plain ORDER BY id") == "1\t1\n2\t12\n"
    assert first.value("SELECT * FROM sharing") == "2\t12"
