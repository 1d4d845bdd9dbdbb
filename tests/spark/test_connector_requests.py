"""The kinds of request that the ClickHouse Spark connector 0.10 makes, without Spark."""

import json
from datetime import datetime

import pyarrow as pa

LOOKED_UP = {
    "clusters": "cluster shard_num shard_weight replica_num host_name host_address port is_local user "
    "default_database errors_count estimated_recovery_time",
    "macros": "macro substitution",
    "databases": "name engine data_path metadata_path uuid",
    "tables": "database name uuid engine is_temporary data_paths metadata_path metadata_modification_time "
    "dependencies_database dependencies_table create_table_query engine_full partition_key sorting_key primary_key "
    "sampling_key storage_policy total_rows total_bytes lifetime_rows lifetime_bytes",
    "columns": "database table name type position default_kind default_expression data_compressed_bytes "
    "data_uncompressed_bytes marks_bytes comment is_in_partition_key is_in_sorting_key is_in_primary_key "
    "is_in_sampling_key compression_codec",
    "parts": "partition partition_id rows bytes_on_disk active",
}


def framed(node, data):
    """In compressed frames, as the server itself makes them."""
    return node.request(f"SELECT toFixedString(unhex('{data.hex()}'), {len(data)}) FORMAT RowBinary", compress=1).body


def test_metadata_a_repeated_batch_and_a_read(start_cluster):
    node = start_cluster(1)[0]
    node.query("CREATE TABLE t (id Int64, at DateTime) ENGINE = ReplicatedMergeTree PARTITION BY id % 2 ORDER BY id")
    batch = pa.record_batch({"id": [1, 2], "at": pa.array([1596800000_000000, 0], pa.timestamp("us", "UTC"))})
    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, batch.schema) as writer:
        writer.write(batch)
    for _ in range(2):
        node.query(
            "INSERT INTO `default`.`t` FORMAT ArrowStream", framed(node, stream.getvalue().to_pybytes()), decompress=1
        )

    found = {}
    for table, columns in LOOKED_UP.items():
        sql = f"SELECT {', '.join(f'`{column}`' for column in columns.split())} FROM `system`.`{table}`"
        reply = node.request(sql, headers={"X-ClickHouse-Format": "JSONEachRow"})
        found[table] = [json.loads(line) for line in reply.text.splitlines()]
        assert list(found[table][0]) == columns.split()
    (spec,) = (row for row in found["tables"] if row["name"] == "t")
    assert datetime.strptime(spec["metadata_modification_time"], "%Y-%m-%d %H:%M:%S").year >= 1970
    assert spec["total_rows"] == 2
    assert node.error("SELECT * FROM `default`.`absent` WHERE 1=0").code == 60
    read = "SELECT `id`, `at` FROM `default`.`t` WHERE (_partition_id = '1') AND (1=1)"
    assert node.query(read, default_format="JSONCompactEachRowWithNamesAndTypes").endswith(
        '[1, "2020-08-07 11:33:20"]\n'
    )
