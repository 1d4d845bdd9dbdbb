#!/usr/bin/env python3
"""Stores a cluster that uses every format, and its answers, for the upgrade test. Run it once for each release:

    VARVE_BINARY=that/varve PYTHONPATH=tests ~/.cache/varve/venv/bin/python tests/upgrade/make_release.py 0.1.0

The servers run far in the future, since they recognize a repeated INSERT only for an hour.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import CLUSTER, Cluster, Node, ZooKeeper, eventually, sql_file
from harness.proxy import Proxy
from upgrade.stored_cluster import RELEASES, save

INDEXED_VALUE = "cityHash64(toUInt64(1))"
INDEXED_CONDITIONS = [
    f"n % 1000 = {INDEXED_VALUE} % 1000",
    "bitXor(id, 1) = 9000",
    f"n = {INDEXED_VALUE}",
    f"has(tags, toString({INDEXED_VALUE}))",
    f"hasToken(text, toString({INDEXED_VALUE}))",
    f"lower(text) LIKE concat('%', toString({INDEXED_VALUE}), '%')",
    f"hasToken(upper(text), toString({INDEXED_VALUE}))",
]

QUESTIONS = [
    "SELECT name, engine FROM system.tables WHERE database = 'old'",
    "SELECT table, name, type, default_kind, default_expression FROM system.columns WHERE database = 'old'",
    "SELECT table, name FROM system.detached_parts",
    "SELECT table, command FROM system.mutations",
    "SELECT count(), sum(sipHash64(toString(tuple(*)))) FROM old.encodings",
    "SELECT *, twice, next, _partition_id FROM old.definitions",
    "SELECT * FROM old.events_of(page = '/')",
    "SELECT k FROM old.types WHERE id = '61f0c404-5cb3-11e7-907b-a6006ad3dba0' AND v6 > '::1' AND d128 < 0",
    *(f"SELECT count(), min(id) FROM old.indexed WHERE {condition}" for condition in INDEXED_CONDITIONS),
    *(f"EXPLAIN ESTIMATE SELECT id FROM old.indexed WHERE {condition}" for condition in INDEXED_CONDITIONS),
    *(f"SELECT * FROM old.{table} FINAL" for table in ["replacing", "summing", "collapsing", "versioned"]),
    *(f"SELECT * FROM old.{table}" for table in ["types", "old_form", "log", "tiny_log", "stripe_log", "memory"]),
    *(f"SELECT * FROM old.{table}" for table in ["changed", "moved", "plain", "sharing", "three", "`second name/é`"]),
    *(f"SHOW CREATE TABLE old.{table}" for table in ["definitions", "indexed", "expiring", "changed", "per_page"]),
]


def store_aggregates(node: Node) -> None:
    """A column for the state of each aggregate function, made from its example."""
    examples = node.query("SELECT examples FROM system.functions WHERE is_aggregate AND alias_to = '' FORMAT TSVRaw")
    calls = re.findall(r"SELECT (\w+)(\(.*\)).* FROM numbers", examples)
    assert len(calls) == examples.count("\n")
    states = ", ".join(f"{name}State{arguments} AS of_{name}" for name, arguments in calls)
    select = f"SELECT 1 AS k, {states} FROM numbers(5)"
    node.query(f"CREATE TABLE states ENGINE = AggregatingMergeTree ORDER BY k AS {select}")


def questions_on_states(node: Node) -> list[str]:
    columns = "SELECT table, name FROM system.columns WHERE database = 'old' AND type LIKE 'AggregateFunction%'"
    return [f"SELECT finalizeAggregation({name}) FROM old.{table}" for table, name in node.rows(columns)]


def leave_a_fetch_queued(first: Node, second: Node) -> None:
    second.stop()
    first.query("INSERT INTO events VALUES (4, '/queued')")
    first.stop()
    second.start()
    eventually(lambda: second.value("SELECT queue_size FROM system.replicas WHERE table = 'events'"), "1")
    second.stop()
    first.start()


def leave_entries_unread(first: Node) -> None:
    """One of each kind, which the second replica has not seen."""
    for sql in [
        "INSERT INTO events VALUES (5, '/unread')",
        "OPTIMIZE TABLE events FINAL",
        "ALTER TABLE changed ADD COLUMN late UInt8 DEFAULT 7",
        "ALTER TABLE changed MODIFY COLUMN price UInt32, UPDATE price = price + 1 WHERE p = 1",
        "INSERT INTO scattered SELECT number FROM numbers(1001)",
        "TRUNCATE TABLE scattered",
        f"CREATE TABLE owed ON CLUSTER {CLUSTER} (k UInt8) ENGINE = ReplicatedMergeTree ORDER BY k",
        f"ALTER TABLE counter ON CLUSTER {CLUSTER} UPDATE runs = runs + 1 WHERE 1",
    ]:
        first.query(sql, distributed_ddl_task_timeout=0)
    unfinished = "SELECT count() FROM system.distributed_ddl_queue WHERE host = 'server1' AND status != 'Finished'"
    eventually(lambda: first.value(unfinished), "0")


def leave_an_insert_in_doubt(first: Node, proxy: Proxy) -> None:
    """It is committed, but the server dies before it knows."""
    proxy.refusing = True
    proxy.cut_at(b"block_id: ", deliver=True)
    assert first.error("INSERT INTO events VALUES (6, '/in doubt')").name == "UNKNOWN_STATUS_OF_INSERT"
    first.kill()


def remove_last_ddl_marker(zookeeper: ZooKeeper) -> None:
    """As if server1 had died between the statement and its marker."""
    with zookeeper.client() as client:
        queue = "/clickhouse/task_queue/ddl"
        client.delete(f"{queue}/{max(client.get_children(queue))}/finished/server1")


def write_answers(node: Node, path: Path) -> None:
    path.write_text("".join(f"query rowsort\n{sql}\n\n" for sql in QUESTIONS + questions_on_states(node))[:-1])
    failures = sql_file.fill(path, node)
    assert not failures, "\n".join(failures)


def make(folder: Path, cluster: Cluster, proxy: Proxy) -> None:
    first, second = cluster.define_node(zookeeper={"hosts": [proxy.address]}), cluster.define_node()
    clock = cluster.folder / "future_clock.so"
    subprocess.run(["g++", "-shared", "-fPIC", Path(__file__).with_name("future_clock.cpp"), "-o", clock], check=True)
    for node in cluster:
        node.env["LD_PRELOAD"] = str(clock)
        node.start()
    first.query(f"CREATE DATABASE old ON CLUSTER {CLUSTER}")
    first.params.update(database="old", alter_sync=2)
    for sql in Path(__file__).with_name("settled.sql").read_text().replace("'{cluster}'", CLUSTER).split(";\n")[:-1]:
        first.query(sql)
    store_aggregates(first)
    first.params.pop("alter_sync")

    leave_a_fetch_queued(first, second)
    leave_entries_unread(first)
    write_answers(first, folder / "answers.test")
    leave_an_insert_in_doubt(first, proxy)
    remove_last_ddl_marker(cluster.zookeeper)
    save(cluster, folder)


if __name__ == "__main__":
    release = RELEASES / sys.argv[1]
    release.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        zookeeper = ZooKeeper(Path(scratch, "zookeeper")).start()
        with Proxy(zookeeper.port) as proxy:
            make(release, Cluster(Path(scratch), zookeeper, 2), proxy)
        zookeeper.kill()
