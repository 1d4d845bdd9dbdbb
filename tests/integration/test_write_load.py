"""The write path under load: small INSERTs that share parts, merges that keep up, and INSERTs of many partitions."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.small_inserts import send_single_rows
from bench.support import run_writers
from harness import eventually
from harness.replicated import ENGINE, TABLE_PATH, create, sync, znodes

WRITERS = 32
ARGUMENTS = "'/clickhouse/tables/{shard}/t', '{replica}'"


@pytest.fixture(params=["plain", "replicated"])
def nodes(request, start_node):
    return [start_node()] if request.param == "plain" else request.getfixturevalue("start_cluster")().nodes


def create_table(nodes, columns, family="MergeTree", arguments=(), keys="ORDER BY id"):
    """The table t, which is replicated if there are several nodes."""
    engine = f"{family}({', '.join(arguments)})"
    if len(nodes) > 1:
        engine = f"Replicated{family}({', '.join([ARGUMENTS, *arguments])})"
    create(*nodes, sql=f"CREATE TABLE t ({columns}) ENGINE = {engine} {keys}")


def answers(nodes, query):
    return {node.value(query, select_sequential_consistency=1) for node in nodes}


@pytest.mark.parametrize("inserts", [1500, pytest.param(20_000, marks=pytest.mark.slow)])
def test_one_row_inserts_share_parts_and_never_fail(nodes, inserts):
    figures = send_single_rows(nodes, "t", WRITERS, inserts)
    assert figures.most_active_parts < 150
    assert figures.parts_written < inserts


def test_each_insert_gets_its_own_answer_whatever_its_company(nodes):
    create_table(nodes, "id UInt64, sign Int8", "CollapsingMergeTree", ["sign"])
    first = nodes[0]
    first.query("CREATE MATERIALIZED VIEW copy ENGINE = MergeTree ORDER BY id AS SELECT id FROM t")
    retried, reused, invalid, count = range(0, 400, 10), range(1, 400, 10), range(2, 400, 10), 400

    def insert(client, number, sign=1, row=None):
        return client.request(f"INSERT INTO t VALUES ({row or number}, {sign})", insert_deduplication_token=number)

    for number in [*retried, *reused]:
        assert insert(first, number).status == 200

    def send(client, number):
        if number in reused:
            assert "other data" in insert(client, number, row=count + number).text
        elif number in invalid:
            assert "must be 1 or -1" in insert(client, number, sign=5).text
        else:
            reply = insert(client, number)
            assert reply.status == 200, reply.text
            assert (reply.headers.get("X-Varve-Deduplicated") == "1") == (number in retried)

    run_writers([first], WRITERS, count, send)
    stored = [number for number in range(count) if number not in invalid]
    totals = f"{len(stored)}\t{sum(stored)}"
    assert answers(nodes, "SELECT count(), sum(id) FROM t") == {totals}
    assert first.value("SELECT count(), sum(id) FROM copy") == totals

    first.restart()
    run_writers([first], WRITERS, len(stored), lambda client, place: insert(client, stored[place]))
    assert first.value("SELECT (SELECT count() FROM t), (SELECT count() FROM copy)") == f"{len(stored)}\t{len(stored)}"


def test_twins_that_arrive_together_are_stored_once(nodes):
    create_table(nodes, "id UInt64")

    def send(client, number):
        client.query(f"INSERT INTO t VALUES ({number // 8})", insert_deduplication_token=number // 8)

    run_writers(nodes, WRITERS, 320, send)
    assert answers(nodes, "SELECT count(), uniqExact(id) FROM t") == {"40\t40"}


def test_the_last_write_of_each_writer_wins(nodes):
    create_table(nodes, "id UInt64, value UInt64", "ReplacingMergeTree")
    values = [1, 2, 1, 3, 2, 1]

    def send(client, number):
        client.query(f"INSERT INTO t VALUES ({number % WRITERS}, {values[number // WRITERS]})")

    run_writers(nodes, WRITERS, WRITERS * len(values), send)
    assert answers(nodes, "SELECT count(), groupUniqArray(value) FROM t FINAL") == {f"{WRITERS}\t[1]"}


def test_a_deletion_forgets_only_the_sharers_that_wrote_to_its_partition(start_cluster):
    a, b = start_cluster()
    create(a, b)
    rows = [f"({number}, {number % 2})" for number in range(12)]
    # The first INSERT waits for the silent peer, and the others gather behind it.
    b.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(len(rows)) as pool:
        list(pool.map(lambda row: a.query(f"INSERT INTO t VALUES {row}"), rows))
    b.send_signal(signal.SIGCONT)
    assert len(znodes(a, f"{TABLE_PATH}/blocks")) == len(rows)
    assert "\\ninsert: " in a.query(f"SELECT value FROM system.zookeeper WHERE path = '{TABLE_PATH}/log'")

    a.query("ALTER TABLE t DROP PARTITION 1")
    sync(b)
    b.restart()
    repeated = [b.request(f"INSERT INTO t VALUES {row}").headers.get("X-Varve-Deduplicated") == "1" for row in rows]
    assert repeated == [number % 2 == 0 for number in range(12)]
    assert answers([a, b], "SELECT count(), uniqExact(id) FROM t") == {"12\t12"}


def test_one_insert_spans_a_year_of_daily_partitions(nodes):
    create_table(nodes, "id UInt64, day Date", keys="PARTITION BY day ORDER BY id")
    nodes[0].query("INSERT INTO t SELECT number, toDate('2020-01-01') + number % 366 FROM numbers(10000)")
    assert answers(nodes, "SELECT count(), uniqExact(_partition_id) FROM t") == {"10000\t366"}


def test_a_crowd_of_large_inserts_waits_for_memory(start_node):
    node = start_node(max_server_memory=200 << 20)
    node.query("CREATE TABLE t (id UInt64, text String) ENGINE = MergeTree ORDER BY id")
    rows = "".join(f"{n}\t{n:0200}\n" for n in range(50_000))
    with ThreadPoolExecutor(WRITERS) as pool:
        replies = list(pool.map(lambda _: node.request(rows, query="INSERT INTO t FORMAT TSV"), range(WRITERS)))
    assert [reply.text for reply in replies] == [""] * WRITERS
    assert node.value("SELECT count() FROM t") == str(50_000 * WRITERS)


def test_a_small_part_that_a_crash_lost_comes_back_from_the_journal(start_node):
    node = start_node()
    create_table([node], "id UInt64")
    node.query("INSERT INTO t VALUES (7)")
    node.kill()
    (part,) = node.data_dir.glob("parts/*")
    part.unlink()
    assert node.start().value("SELECT id FROM t") == "7"


def test_a_large_merge_is_done_once_and_fetched(start_cluster):
    a, b = start_cluster()
    create(a, b, sql=f"CREATE TABLE t (id UInt64) ENGINE = {ENGINE} ORDER BY tuple()")
    for _ in range(2):
        a.query("INSERT INTO t SELECT rand64() FROM numbers(100000)")
    a.query("OPTIMIZE TABLE t")
    eventually(lambda: b.value("SELECT groupArray(name) FROM system.parts WHERE active"), "['all_0_1_1']")
    assert "fetched part all_0_1_1" in b.log
    assert len(answers([a, b], "SELECT count(), sum(id) FROM t")) == 1
