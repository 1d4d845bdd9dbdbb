"""UNDROP TABLE, and when a dropped table's files go."""

from harness import eventually
from harness.cluster import CLUSTER
from harness.replicated import CREATE, IDS, create, files, sync, znodes

ON_CLUSTER = f"ON CLUSTER {CLUSTER}"
PLAIN = "CREATE TABLE t (id UInt64, p UInt8) PARTITION BY p ORDER BY id"
DROPPED = "SELECT table FROM system.dropped_tables ORDER BY index, table"


def test_a_table_comes_back_as_it_was_also_after_a_crash(start_node):
    node = start_node()
    node.query(PLAIN)
    node.query("INSERT INTO t VALUES (1, 0), (2, 0), (3, 1)")
    node.query("DELETE FROM t WHERE id = 2")
    node.query("ALTER TABLE t DETACH PARTITION 1")
    identity = "SELECT uuid, create_table_query FROM system.tables WHERE name = 't'"
    (first,) = node.rows(identity)
    node.query("DROP TABLE t")
    node.query(PLAIN)
    node.query("INSERT INTO t VALUES (7, 0)")
    assert node.error("UNDROP TABLE t").name == "TABLE_ALREADY_EXISTS"
    node.query("DROP TABLE t")
    node.restart()
    node.restart()

    assert node.query(DROPPED) == "t\nt\n"
    node.query("UNDROP TABLE t")
    assert node.query(IDS) == "7\n"
    node.query("DROP TABLE t SYNC")
    node.query(f"UNDROP TABLE t UUID '{first[0]}'")
    node.query("ALTER TABLE t ATTACH PARTITION 1")
    node.restart()
    assert node.rows(identity) == [first] and node.query(IDS) == "1\n3\n"

    node.query("DROP TABLE t SYNC")
    assert node.error("UNDROP TABLE t").name == "UNKNOWN_TABLE"
    assert node.query(DROPPED) == "" and files(node) == []


def test_a_view_with_its_rows_and_the_tables_of_a_database(db):
    database = db.value("SELECT currentDatabase()")
    db.query(PLAIN)
    db.query("CREATE MATERIALIZED VIEW v ENGINE = MergeTree ORDER BY id AS SELECT id FROM t")
    db.query("INSERT INTO t VALUES (1, 0)")
    db.query(f"DROP DATABASE {database}")
    outside = db.with_params(database="default")
    assert outside.error(f"UNDROP TABLE {database}.t").name == "UNKNOWN_DATABASE"
    outside.query(f"CREATE DATABASE {database}")
    db.query("UNDROP TABLE t")
    db.query("UNDROP TABLE v")
    db.query("INSERT INTO t VALUES (2, 0)")
    assert db.query("SELECT id FROM v ORDER BY id") == "1\n2\n"


def test_the_files_go_when_the_time_is_up(start_node):
    node = start_node(keep_dropped_tables_ms=300)
    node.query(PLAIN)
    node.query("INSERT INTO t VALUES (1, 0)")
    node.query("DROP TABLE t")
    eventually(lambda: files(node), [])
    assert node.error("UNDROP TABLE t").name == "UNKNOWN_TABLE"


def test_replicas_come_back_together_with_their_view(start_cluster):
    nodes = a, b, c = start_cluster(3)
    create(*nodes)
    a.query(f"CREATE MATERIALIZED VIEW v {ON_CLUSTER} ENGINE = ReplicatedMergeTree ORDER BY id AS SELECT id FROM t")
    a.query("INSERT INTO t VALUES (1, 0), (2, 1)")
    b.query("INSERT INTO t VALUES (3, 0)")
    a.query(f"DROP TABLE v, t {ON_CLUSTER}")
    assert "t" not in znodes(a, "/clickhouse/tables/01")

    # The path is free at once, and the table that takes it is not disturbed.
    c.query(CREATE.replace("TABLE t", "TABLE other"))
    assert a.error("UNDROP TABLE t").name == "REPLICA_ALREADY_EXISTS"
    c.query("DROP TABLE other SYNC")

    for table in ("t", "v"):
        b.query(f"UNDROP TABLE {table} {ON_CLUSTER}")
    b.query("INSERT INTO t VALUES (3, 0)")  # A retry is still recognized.
    c.query("INSERT INTO t VALUES (4, 0)")
    for node in nodes:
        sync(node)
        assert node.query(IDS) == node.query("SELECT id FROM v ORDER BY id") == "1\n2\n3\n4\n"


def test_one_replica_catches_up_and_the_last_one_restores_the_table(start_cluster):
    a, b = start_cluster()
    create(a, b)
    a.query("INSERT INTO t VALUES (1, 0), (2, 0)")
    b.query("DROP TABLE t")
    a.query("DELETE FROM t WHERE id = 1")
    a.query("ALTER TABLE t ADD COLUMN extra UInt8 DEFAULT 5")
    b.query("UNDROP TABLE t")
    sync(b)
    assert b.query("SELECT * FROM t") == "2\t0\t5\n"

    b.query("DROP TABLE t")
    a.query("INSERT INTO t VALUES (3, 0, 0)")
    a.query("DROP TABLE t")
    a.restart()
    a.query("UNDROP TABLE t")
    a.query("INSERT INTO t VALUES (4, 0, 0)")
    b.query("UNDROP TABLE t")
    sync(b)
    assert a.query(IDS) == b.query(IDS) == "2\n3\n4\n"
