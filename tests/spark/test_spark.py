"""A real Spark job writes Hive tables for `varve load`, and writes to replicas as docs/loading.md shows."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import CLUSTER, ROOT, Cluster, ZooKeeper
from harness.loader import Loader

pytestmark = [pytest.mark.slow, pytest.mark.long, pytest.mark.xdist_group("spark")]

SPARK = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "varve/spark"
COLUMNS = "id Int64, price Decimal(12, 2), note Nullable(String), at DateTime"
TOTALS = (
    "count(), sum(id), toDecimalString(sum(price), 2), sum(lengthUTF8(note)), count(note), count(city), "
    "sum(toUnixTimestamp(at))"
)
HAS_CONNECTOR = any(SPARK.glob("jars/clickhouse-spark-runtime-*.jar"))
needs_connector = pytest.mark.skipif(not HAS_CONNECTOR, reason="Maven did not find the ClickHouse Spark connector")


def run_job(folder, port):
    env = os.environ | {
        "PYTHONPATH": str(SPARK / "python"),
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_HOME": str(SPARK / "python/pyspark"),
        "SPARK_DIST_CLASSPATH": f"{SPARK}/jars/*",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(folder / "scratch"),
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # A short job gains nothing from more.
        "TZ": "UTC",
    }
    command = [sys.executable, ROOT / "tests/spark/job.py", str(port), ROOT / "docs/loading.md"]
    command += ["--connector"] if HAS_CONNECTOR else []
    job = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=900)
    (folder / "spark.log").write_text(job.stderr)
    causes = [line for line in job.stderr.splitlines() if not line.startswith("\t") and "Hive" not in line]
    assert job.returncode == 0, "\n".join(causes)[-4000:]
    return json.loads(job.stdout.splitlines()[-1]), job.stderr


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    zookeeper = ZooKeeper(folder / "zookeeper")
    cluster = Cluster(folder, zookeeper, 2)
    try:
        zookeeper.start()
        cluster.start()
        for table in ("by_jdbc", "by_connector"):
            cluster[0].query(
                f"CREATE TABLE {table} ON CLUSTER {CLUSTER} ({COLUMNS}, day Date, city Nullable(String)) "
                "ENGINE = ReplicatedMergeTree ORDER BY id"
            )
        totals, log = run_job(folder, cluster[0].port)
        yield SimpleNamespace(folder=folder, cluster=cluster, totals=totals, log=log)
    finally:
        for process in (*cluster, zookeeper):
            process.kill()


@pytest.mark.parametrize("kills", [0, 3])
@pytest.mark.parametrize("kind", ["text", "parquet", "orc"])
def test_a_table_that_spark_wrote_loads(job, db, tmp_path, kind, kills):
    load = Loader(db, tmp_path)
    command = [job.folder / kind, "--piece-size=300k"]
    if kind == "text":
        command += ["--schema", f"{COLUMNS}, marks Array(Int64)"]
    for kill in range(kills):
        load.interrupt(*command, at=4, stored=kill != 1)
    load.run(*command)
    assert db.rows(f"SELECT {TOTALS} FROM {kind}") == [job.totals["written"]]
    assert db.value(f"SELECT countIf(marks[1] != id), uniqExact(day), max(city) FROM {kind}") == "0\t2\tc d"


@pytest.mark.parametrize("table", ["by_jdbc", pytest.param("by_connector", marks=needs_connector)])
def test_a_task_that_fails_adds_no_duplicate(job, table):
    assert "This task fails on purpose" in job.log
    assert f"default.{table} repeats an earlier one" in job.cluster[0].log
    for node in job.cluster:
        assert node.rows(f"SELECT {TOTALS} FROM {table}", select_sequential_consistency=1) == [job.totals["written"]]


@needs_connector
def test_the_connector_reads_too(job):
    assert job.totals["read back"] == job.totals["written"]
