"""One local Spark session that does all the writing for test_spark.py, in the current folder. It prints JSON.

Usage: job.py PORT MANUAL [--connector]
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession

ROWS = 120_000
TOTALS = "count(*), sum(id), sum(price), sum(length(note)), count(note), count(city), sum(unix_seconds(at))"


def start_spark() -> SparkSession:
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "hive.exec.dynamic.partition.mode": "nonstrict",
    }
    return SparkSession.builder.master("local[2, 3]").config(map=settings).enableHiveSupport().getOrCreate()


def make_sales(spark: SparkSession) -> DataFrame:
    return spark.range(0, ROWS, 1, 2).selectExpr(
        "id",
        "cast(id / 100 AS decimal(12, 2)) AS price",
        "if(id % 7 = 0, NULL, concat('é,\"\\\\ ', id)) AS note",
        "timestamp_seconds(1596800000 + id) AS at",
        "array(id, 1) AS marks",
        "date_add('2020-08-07', cast(id % 2 AS int)) AS day",
        "element_at(array('a/b', 'c d', NULL), cast(id % 3 AS int) + 1) AS city",
    )


def totals(frame: DataFrame) -> list[str]:
    return [str(total) for total in frame.selectExpr(*TOTALS.split(", ")).first()]


def fail_at_first(rows: Iterator[Any]) -> Iterator[Any]:
    """By the time that it fails, the writer has sent its full batches."""
    yield from rows
    task = TaskContext.get()
    if task.partitionId() == 0 and task.attemptNumber() == 0:
        raise RuntimeError("This task fails on purpose.")


def main() -> None:
    port, manual, *has_connector = sys.argv[1:]
    spark = start_spark()
    sales = make_sales(spark)
    writer = sales.write.partitionBy("day", "city")
    writer.parquet("parquet")
    writer.orc("orc")
    writer.format("hive").option("fileFormat", "textfile").option("path", str(Path("text").absolute())).saveAsTable("t")

    plain = sales.drop("marks")
    rows = spark.createDataFrame(plain.rdd.mapPartitions(fail_at_first), plain.schema, verifySchema=False)
    page = Path(manual).read_text().replace("8123", port)
    by_jdbc, by_connector = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    exec(by_jdbc, {"rows": rows})
    report = {"written": totals(sales)}
    if has_connector:
        exec(by_connector, {"spark": spark, "rows": rows})
        report["read back"] = totals(spark.table("varve.default.by_connector"))
    print(json.dumps(report))


if __name__ == "__main__":
    main()
