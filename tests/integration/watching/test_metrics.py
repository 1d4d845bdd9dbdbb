"""/metrics, the system tables with the same figures, and the sample alerts."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import ROOT, eventually
from harness.ddl_queue import ON_CLUSTER
from harness.replicated import TABLE_PATH, create, znodes

ALERTS = ROOT / "config/alerts.yaml"
PROMTOOL = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "varve/prometheus/usr/bin/promtool"


def promtool(*arguments, stdin=None):
    if not PROMTOOL.exists():
        pytest.skip("promtool is not unpacked; ./run test --all does that with apt")
    run = subprocess.run([PROMTOOL, *arguments], input=stdin, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stdout + run.stderr


def await_metric(node, name, value):
    eventually(lambda: node.metrics()[f"varve_{name}"], value)


@pytest.mark.slow
def test_promtool_accepts_the_page(node):
    node.error("SELECT missing")
    promtool("check", "metrics", stdin=node.request(method="GET", path="/metrics").text)


@pytest.mark.slow
def test_each_alert_fires_when_it_should():
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", Path(__file__).with_name("alert_cases.yaml"))


def test_the_alerts_use_served_metrics_and_are_explained_and_tested(node):
    rules = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
    manual = (ROOT / "docs/operating.md").read_text()
    named = set(re.findall(r"\bvarve_\w+", manual + " ".join(rule["expr"] for rule in rules)))
    node.error("SELECT missing")
    assert named and named <= {series.split("{")[0] for series in node.metrics()}
    for rule in rules:
        assert f"`{rule['alert']}`" in manual
        assert f"alertname: {rule['alert']}" in Path(__file__).with_name("alert_cases.yaml").read_text()


def test_the_page_needs_a_password_and_a_failed_login_is_only_counted(start_node):
    node = start_node(users={"ann": {"password": "open-sesame"}})
    assert node.request(method="GET", path="/metrics").status == 401
    assert node.request(method="GET", path="/metrics", user="ann", password="guess").status == 403
    assert node.error("SELECT 1", user="ann", password="guess").name == "AUTHENTICATION_FAILED"

    node.params = {"user": "ann", "password": "open-sesame"}
    assert node.metrics()['varve_errors_total{name="AUTHENTICATION_FAILED"}'] == 1
    assert node.value("SELECT count() FROM system.query_log") == "0"


def test_the_page_and_the_tables_count_the_same(start_node):
    node = start_node()
    node.query("CREATE TABLE payroll (id UInt32) ENGINE = MergeTree PARTITION BY id % 2 ORDER BY id")
    node.query("SYSTEM STOP MERGES payroll")
    for rows in ("(1), (2)", "(3)", "(5)"):
        node.query(f"INSERT INTO payroll VALUES {rows}")
    node.query("SELECT sum(id) FROM payroll")
    node.error("SELECT * FROM payrol", query_id="misspelt")

    expected = [
        ("queries_total", "events", "Query", 7),
        ("insert_queries_total", "events", "InsertQuery", 3),
        ("failed_select_queries_total", "events", "FailedSelectQuery", 1),
        ("inserted_rows_total", "events", "InsertedRows", 4),
        ("tables", "metrics", "AttachedTable", 1),
        ("parts", "metrics", "PartsActive", 4),
        ("max_parts_in_partition", "asynchronous_metrics", "MaxPartCountForPartition", 3),
        ('errors_total{name="UNKNOWN_TABLE"}', "errors", "UNKNOWN_TABLE", 1),
    ]
    page = node.metrics()
    for series, table, name, value in expected:
        assert page[f"varve_{series}"] == value
        assert node.value(f"SELECT value FROM system.{table} WHERE name = '{name}'") == str(value)
    assert page["varve_selected_rows_total"] == 4
    assert page['varve_query_duration_seconds_bucket{kind="insert",le="+Inf"}'] == 3
    assert page['varve_query_duration_seconds_sum{kind="insert"}'] == page["varve_insert_seconds_total"] > 0
    assert node.value("SELECT value FROM system.metrics WHERE metric = 'Query'") == "1"
    assert (
        node.value("SELECT code, query_id, last_error_message LIKE '%payrol%' FROM system.errors") == "60\tmisspelt\t1"
    )
    assert "payrol" not in node.request(method="GET", path="/metrics").text

    size = shutil.disk_usage(node.data_dir).total
    assert page["varve_disk_size_bytes"] == size > page["varve_disk_available_bytes"] > 0
    assert node.rows("SELECT name, path, total_space FROM system.disks") == [
        ["default", f"{node.data_dir}/", str(size)]
    ]


def test_the_alerts_metrics_move_when_a_cluster_is_in_trouble(start_cluster, zookeeper):
    a, b = start_cluster()
    create(a, b)
    quiet = b.metrics()
    for name in ("readonly_replicas", "max_replica_delay_seconds", "pending_ddl_tasks"):
        assert quiet[f"varve_{name}"] == 0
    assert (quiet["varve_zookeeper_connected"], quiet["varve_replicated_tables"]) == (1, 1)

    assert b.stop() == 0
    a.query("INSERT INTO t VALUES (1, 0)")
    assert a.stop() == 0
    b.start()
    eventually(lambda: b.metrics()["varve_max_replica_delay_seconds"] > 0)
    b.query(f"SYSTEM SYNC REPLICA {ON_CLUSTER} t", distributed_ddl_task_timeout=0)
    await_metric(b, "pending_ddl_tasks", 1)
    a.start()
    for name, value in (("max_replica_delay_seconds", 0), ("pending_ddl_tasks", 0), ("finished_ddl_tasks_total", 1)):
        await_metric(b, name, value)
    assert b.metrics()["varve_part_fetches_total"] == 1
    a.query(f"SYSTEM FLUSH LOGS {ON_CLUSTER}")

    zookeeper.kill()
    await_metric(b, "readonly_replicas", 1)
    await_metric(b, "zookeeper_connected", 0)


def test_dropped_tables_leave_no_znodes_and_few_watches(start_cluster, zookeeper):
    (node,) = start_cluster(1)
    create(node)
    for n in range(60):
        engine = f"ReplicatedMergeTree('/clickhouse/tables/{n}/a/b', 'r')"
        node.query(f"CREATE TABLE brief (id UInt8) ENGINE = {engine} ORDER BY id")
        node.query("DROP TABLE brief SYNC")
    assert znodes(node, "/clickhouse/tables") == ["01"]
    assert zookeeper.count_watches() < 40

    with zookeeper.client() as client:  # The watches that are still wanted work.
        client.delete(f"{TABLE_PATH}/replicas/server1/is_active")
        eventually(lambda: client.exists(f"{TABLE_PATH}/replicas/server1/is_active"))
