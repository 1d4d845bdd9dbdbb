#!/usr/bin/env bash
# Usage: install.sh PIP FOLDER. Fetches PySpark, the ClickHouse JDBC driver and the Spark connector into FOLDER.
set -euo pipefail
pip=$1
into=$2
cmp -s "$0" "$into/installed-by" && exit

fetch_jar() {
  mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
    -Dartifact="$1" -DoutputDirectory="$into/jars"
}

echo "Installing Spark into $into"
rm -rf "$into"
"$pip" install --quiet --target "$into/python" pyspark==3.5.10 py4j==0.10.9.7
fetch_jar com.clickhouse:clickhouse-jdbc:0.9.5:jar:all
fetch_jar com.clickhouse.spark:clickhouse-spark-runtime-3.5_2.12:0.10.0 > /dev/null ||
  echo "Maven did not find the Spark connector, so its tests are skipped."
cp "$0" "$into/installed-by"
