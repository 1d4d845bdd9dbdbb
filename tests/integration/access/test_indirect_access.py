"""Rights hold through views, subqueries, table functions, system tables and sessions."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import eventually

pytestmark = pytest.mark.xdist_group("access")

DENIED = "ACCESS_DENIED"


def test_no_way_of_reading_reaches_another_database(shop):
    shop.query("CREATE VIEW plain AS SELECT * FROM vault.t")
    shop.query("CREATE VIEW by_key AS SELECT * FROM vault.t WHERE k = {k:UInt32}")
    shop.query("CREATE MATERIALIZED VIEW feeder TO vault.t AS SELECT k, s FROM t")
    shop.query("CREATE VIEW vault.keys AS SELECT 1")
    for sql in (
        "SELECT * FROM plain",
        "SELECT * FROM by_key(k = 1)",
        "SELECT * FROM feeder",
        "INSERT INTO feeder VALUES (5, '')",
        "ALTER TABLE feeder DELETE WHERE 1",
        "SELECT (SELECT count() FROM vault.t)",
        "SELECT 1 IN vault.keys",
        "SELECT 1 IN vault.missing",
        "SELECT * FROM vault.missing",
        "SELECT * FROM vaul.t",
        "SELECT * FROM t JOIN vault.t AS v USING k",
        "WITH v AS (SELECT * FROM vault.t) SELECT * FROM v",
        "SELECT * FROM view(SELECT * FROM vault.t)",
        "SELECT * FROM merge(vault, '')",
        "SHOW TABLES WHERE name IN (SELECT s FROM vault.t)",
        "KILL QUERY WHERE query_id IN (SELECT s FROM vault.t)",
    ):
        assert shop.error(sql, user="owner").name == DENIED, sql
    assert shop.error("SELECT 1", user="owner", database="vault").name == DENIED
    assert shop.query("SELECT s FROM merge(REGEXP('.'), '^t$') ORDER BY s", user="owner") == "news\nshop\n"


def test_a_materialized_view_serves_users_who_could_not_run_it(shop):
    shop.query("CREATE TABLE totals (k UInt32) ORDER BY k")
    shop.query("CREATE MATERIALIZED VIEW vault.audit TO vault.t AS SELECT k, s FROM shop.t")
    shop.query("CREATE MATERIALIZED VIEW vault.publish TO shop.totals AS SELECT k FROM vault.t")
    shop.query("INSERT INTO t VALUES (7, 'new')", user="writer")
    assert shop.value("SELECT s FROM vault.t WHERE k = 7") == "new"
    assert shop.value("SELECT k FROM totals", user="reader") == "7"
    assert shop.error("ALTER TABLE totals RENAME COLUMN k TO n", user="owner").name == "ALTER_OF_COLUMN_IS_FORBIDDEN"


def test_a_definition_cannot_borrow_the_rights_of_a_materialized_view(shop):
    shop.query("CREATE VIEW of_admin AS SELECT * FROM vault.t")
    shop.query("CREATE VIEW lookup AS SELECT * FROM news.t", user="owner")
    joined = "CREATE MATERIALIZED VIEW copy ENGINE = Memory AS SELECT l.s AS s FROM t JOIN {} AS l USING k"
    for sql in (
        joined.format("vault.t"),
        joined.format("of_admin"),
        joined.format("merge(REGEXP('.'), '^t$')"),
        joined.format("(SELECT 1 AS k, query AS s FROM system.query_log)"),
        joined.format("(SELECT 1 AS k, table_name AS s FROM information_schema.tables)"),
        "CREATE MATERIALIZED VIEW copy TO news.t AS SELECT k, s FROM t",
        "CREATE OR REPLACE VIEW lookup AS SELECT * FROM vault.t",
        "CREATE OR REPLACE VIEW lookup AS SELECT * FROM vault.t WHERE k = {k:UInt32}",
        "CREATE OR REPLACE VIEW lookup AS WITH unused AS (SELECT * FROM vault.t) SELECT * FROM news.t",
        "CREATE OR REPLACE TABLE lookup AS merge(REGEXP('.'), '^t$')",
        "EXCHANGE TABLES lookup AND of_admin",
        "RENAME TABLE lookup TO old, of_admin TO lookup",
    ):
        assert shop.error(sql, user="owner").name == DENIED, sql
    shop.query(joined.format("lookup"), user="owner")
    shop.query("INSERT INTO t VALUES (1, '')", user="writer")
    assert shop.value("SELECT s FROM copy", user="reader") == "news"


def test_system_tables_show_nothing_of_other_databases(shop):
    shop.query("CREATE MATERIALIZED VIEW vault.audit ENGINE = Memory AS SELECT k FROM shop.t")
    shop.query("ALTER TABLE vault.t UPDATE s = 'x' WHERE 1")
    shop.query("INSERT INTO vault.t VALUES (2, '')")
    shop.query("ALTER TABLE vault.t DETACH PARTITION 2")
    closed = {"backups", "disks", "distributed_ddl_queue", "errors", "zookeeper"}
    endless = {"numbers", "numbers_mt", "zeros", "zeros_mt"}
    for (name,) in shop.rows("SHOW TABLES FROM system"):
        if name in closed:
            assert shop.error(f"SELECT * FROM system.{name}", user="reader").name == DENIED
        elif name not in endless | {"query_log"}:  # Which has this user's own attempts.
            assert "vault" not in shop.query(f"SELECT * FROM system.{name}", user="reader"), name
    for (name,) in shop.rows("SHOW TABLES FROM information_schema"):
        assert "vault" not in shop.query(f"SELECT * FROM information_schema.{name}", user="reader"), name
    assert shop.query("SHOW DATABASES", user="reader") == "INFORMATION_SCHEMA\ninformation_schema\nshop\nsystem\n"
    assert shop.value("SELECT count() FROM system.parts WHERE active", user="reader") == "1"
    assert shop.value("SELECT count() FROM system.parts WHERE NOT throwIf(database = 'vault')", user="reader") == "1"
    assert shop.request(method="GET", path="/replicas_status", verbose=1, user="reader").status == 403


def test_users_see_and_kill_only_their_own_queries(shop):
    with ThreadPoolExecutor() as pool:
        endless = "SELECT sum(number) FROM system.numbers SETTINGS max_threads = 1, max_execution_time = 60"
        running = pool.submit(shop.error, endless, user="reader", query_id="long")
        count = "SELECT count() FROM system.processes WHERE query_id = 'long'"
        eventually(lambda: shop.value(count, user="reader"), "1")
        assert shop.value(count, user="owner") == "0"
        assert shop.query("KILL QUERY WHERE query_id = 'long'", user="owner") == ""
        assert shop.query("KILL QUERY WHERE query_id = 'long'", user="reader") != ""
        assert running.result().name == "QUERY_WAS_CANCELLED"
    shop.query("SYSTEM FLUSH LOGS")
    assert shop.query("SELECT DISTINCT user FROM system.query_log", user="owner") == "owner\n"


def test_a_temporary_table_gives_no_right_on_its_namesake(shop):
    session = shop.with_params(user="reader", session_id="mine")
    session.query("CREATE TEMPORARY TABLE t AS SELECT 5 AS k")
    session.query("INSERT INTO t VALUES (6)")
    assert session.value("SELECT sum(k) FROM t") == "11"
    assert session.query("SHOW TEMPORARY TABLES") == "t\n"
    assert shop.value("SELECT sum(k) FROM t", user="writer", session_id="mine") == "1"
    for sql in ("DETACH TABLE t", "CREATE OR REPLACE TABLE t (k UInt8) ORDER BY k", "TRUNCATE t ON CLUSTER c"):
        assert session.error(sql).name == DENIED, sql
    session.query("DROP TABLE t")
    for sql in ("DROP TABLE t", "TRUNCATE TEMPORARY TABLE t"):
        assert session.error(sql).name == DENIED, sql


def test_names_never_become_paths(shop, guarded_node):
    name = "../../../escaped"
    shop.query(f"CREATE DATABASE `{name}`")
    table = f"`{name}`.`{name}`"
    shop.query(f"CREATE TABLE {table} (`{name}` String) PARTITION BY `{name}` ORDER BY tuple()")
    shop.query(f"INSERT INTO {table} VALUES ('{name}')")
    for verb in ("DETACH", "ATTACH"):
        shop.query(f"ALTER TABLE {table} {verb} PARTITION '{name}'")
    shop.error(f"ALTER TABLE {table} ATTACH PART '{name}'")
    assert shop.value(f"SELECT * FROM {table}") == name
    assert not list(guarded_node.data_dir.parent.rglob("*escaped*"))
    assert not [path for folder in guarded_node.data_dir.parents[:4] for path in folder.glob("*escaped*")]
    shop.query(f"DROP DATABASE `{name}`")
