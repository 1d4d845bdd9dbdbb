"""SYSTEM COPY SCHEMA, on nodes that join a running cluster."""

from concurrent.futures import ThreadPoolExecutor

from harness import CLUSTER, eventually

COPY = "SYSTEM COPY SCHEMA FROM 'server1'"
SCHEMA = """SELECT database, name, create_table_query FROM system.tables
            WHERE database IN ('default', 'shop') ORDER BY database, name"""


def replicated(name, engine="ReplicatedMergeTree"):
    return f"{engine}('/tables/{{shard}}/{name}', '{{replica}}')"


def statuses(node):
    return {f"{database}.{table}": status for database, table, status, _ in node.rows(COPY)}


def list_shards(nodes, *shards):
    for node in nodes:
        node.config["clusters"] = {CLUSTER: {"shards": [{"replicas": replicas} for replicas in shards]}}
        node.reload()


def create_shop(node):
    for statement in [
        "CREATE DATABASE shop {on} COMMENT 'sales'",
        "CREATE TABLE shop.orders {on} (id UInt64, old UInt8, price UInt32) ENGINE = {orders} ORDER BY id",
        "ALTER TABLE shop.orders {on} DROP COLUMN old, ADD COLUMN city String DEFAULT 'Lund'",
        "CREATE TABLE shop.by_uuid {on} (id UInt8) ENGINE = {by_uuid} ORDER BY id",
        "RENAME TABLE shop.by_uuid TO shop.renamed {on}",
        "CREATE MATERIALIZED VIEW shop.totals {on} ENGINE = {totals} ORDER BY city"
        " AS SELECT city, sum(price) AS total FROM shop.orders GROUP BY city",
        "CREATE VIEW shop.big {on} AS SELECT id FROM shop.orders WHERE price > 10",
        "CREATE TABLE `odd 'name'` {on} (x UInt8) ENGINE = MergeTree ORDER BY x",
        "CREATE TABLE shop.dropped {on} (id UInt8) ENGINE = {dropped} ORDER BY id",
        "DROP TABLE shop.dropped {on}",
    ]:
        engines = {
            "orders": replicated("orders"),
            "by_uuid": replicated("{uuid}"),
            "totals": replicated("totals", "ReplicatedSummingMergeTree"),
            "dropped": replicated("dropped"),
        }
        node.query(statement.format(on=f"ON CLUSTER {CLUSTER}", **engines))
    node.query("INSERT INTO shop.orders (id, price) VALUES (1, 5), (2, 20)")
    node.query("INSERT INTO `odd 'name'` VALUES (1)")


def test_a_new_replica_gets_the_schema_and_then_the_rows(start_cluster):
    cluster = start_cluster(1)
    old = cluster[0]
    create_shop(old)
    new = cluster.add_node()
    assert statuses(new) == {
        "default.": "exists",
        "default.odd \\'name\\'": "created",
        "shop.": "created",
        "shop..inner.totals": "created",
        "shop.big": "created",
        "shop.orders": "created",
        "shop.renamed": "created",
        "shop.totals": "created",
    }
    assert new.rows(SCHEMA) == old.rows(SCHEMA)
    assert new.value("SHOW CREATE DATABASE shop") == old.value("SHOW CREATE DATABASE shop")
    eventually(lambda: new.value("SELECT * FROM shop.big"), "2")
    assert new.value("SELECT count() FROM `odd 'name'`") == "0"

    eventually(lambda: new.value("SELECT sum(total) FROM shop.totals"), "25")
    new.query("INSERT INTO shop.orders (id, price) VALUES (3, 100)")
    eventually(lambda: old.value("SELECT sum(total) FROM shop.totals"), "125")
    assert old.value("SELECT min(total_replicas) FROM system.replicas") == "2"
    assert {row[2] + row[3] for row in new.rows(COPY)} == {"exists"}

    new.query("DROP TABLE shop.renamed")
    new.restart()
    new.query("CREATE DATABASE after_the_mirror_was_read")
    assert new.value("EXISTS shop.renamed") == "0"
    assert new.value("EXISTS shop.orders") == "1"


def test_a_new_shard_starts_empty_and_takes_part_after_a_reload(start_cluster):
    cluster = start_cluster(1)
    old = cluster[0]
    create_shop(old)
    old.query(f"CREATE TABLE shop.every AS shop.orders ENGINE = Distributed({CLUSTER}, shop, orders, id)")
    first, second = (cluster.add_node(macros={"shard": "02", "replica": name}) for name in ("server2", "server3"))
    assert ["shop", "orders", "created", "A replica of /tables/02/orders"] in first.rows(COPY)
    second.query(COPY)
    list_shards(cluster, ["server1"], ["server2", "server3"])
    eventually(lambda: second.value("SELECT count() FROM shop.orders"), "0")

    old.query("INSERT INTO shop.every (id, price) VALUES (10, 1000), (11, 2000)")
    assert second.value("SELECT sum(price) FROM shop.every") == "3025"
    for node in (first, second):
        eventually(lambda node=node: node.value("SELECT sum(total) FROM shop.totals"), "2000")

    assert len(old.rows(f"ALTER TABLE shop.orders ON CLUSTER {CLUSTER} ADD COLUMN note String")) == 3
    assert first.rows(SCHEMA) == second.rows(SCHEMA) == old.rows(SCHEMA)


def test_what_exists_stays_and_a_failed_copy_can_be_repeated(start_cluster):
    cluster = start_cluster(1)
    old = cluster[0]
    old.query("CREATE TABLE a (x UInt8) ENGINE = MergeTree ORDER BY x")
    old.query("CREATE TABLE b (x UInt8) ENGINE = ReplicatedMergeTree('/b', 'fixed') ORDER BY x")
    old.query(f"CREATE TABLE c (x UInt8) ENGINE = {replicated('c')} ORDER BY x")
    old.query(
        f"CREATE MATERIALIZED VIEW paused ON CLUSTER {CLUSTER} ENGINE = {replicated('paused')} ORDER BY x"
        " AS SELECT x FROM c"
    )
    old.query("CREATE TABLE hidden (x UInt8) ENGINE = MergeTree ORDER BY x")
    for name in ("paused", "hidden"):
        old.query(f"DETACH TABLE {name} PERMANENTLY")
    new = cluster.add_node()
    new.query("CREATE TABLE a ENGINE = MergeTree ORDER BY y AS SELECT 'mine' AS y")

    error = new.error(COPY)
    assert error.name == "REPLICA_ALREADY_EXISTS"
    assert "stopped at default.b" in error.text
    new.query("CREATE TABLE b (x UInt8) ENGINE = ReplicatedMergeTree('/b', 'other') ORDER BY x")
    outcomes = {table: (status, note) for _, table, status, note in new.rows(COPY)}
    assert outcomes["a"] == ("exists", "Its definition here differs, and was left as it is.")
    assert outcomes["hidden"] == ("skipped", "It is detached.")
    assert outcomes["paused"] == ("created", "It is detached.")
    assert new.value("SELECT * FROM a") == "mine"
    new.query("SYSTEM SYNC REPLICA c")
    new.query("INSERT INTO c VALUES (1)")


def test_only_another_running_node_can_be_the_source(start_cluster, node):
    old, new = start_cluster()
    assert "Did you mean 'server1'?" in new.error("SYSTEM COPY SCHEMA FROM 'sever1'").text
    assert old.error(COPY).name == "BAD_ARGUMENTS"
    assert new.error("SYSTEM COPY SCHEMA").name == "SYNTAX_ERROR"
    assert "each new node" in new.error(f"{COPY} ON CLUSTER {CLUSTER}").text
    assert node.error(COPY).name == "NO_ZOOKEEPER"
    old.stop()
    eventually(lambda: new.error(COPY).name, "NO_ACTIVE_REPLICAS")


def test_a_table_whose_drop_is_still_queued_is_not_copied(start_cluster):
    cluster = start_cluster(1)
    old = cluster[0]
    old.query("CREATE TABLE doomed (x UInt8) ENGINE = MergeTree ORDER BY x")
    new = cluster.add_node()
    queueing = old.with_params(distributed_ddl_task_timeout=0)
    queueing.query(f"CREATE TABLE slow ON CLUSTER {CLUSTER} ENGINE = MergeTree ORDER BY x AS SELECT sleep(2) AS x")
    queueing.query(f"DROP TABLE doomed ON CLUSTER {CLUSTER}")
    assert statuses(new) == {"default.": "exists", "default.slow": "created"}


def test_a_copy_during_ddl_leaves_the_nodes_alike(start_cluster):
    old, new = start_cluster()

    def churn():
        for n in range(8):
            old.query(f"CREATE TABLE t{n} ON CLUSTER {CLUSTER} (x UInt8) ENGINE = MergeTree ORDER BY x")
            old.query(f"ALTER TABLE t{n} ON CLUSTER {CLUSTER} ADD COLUMN y UInt8")
            if n % 2:
                old.query(f"DROP TABLE t{n} ON CLUSTER {CLUSTER}")

    with ThreadPoolExecutor() as pool:
        churning = pool.submit(churn)
        while not churning.done():
            assert "created" not in new.request(COPY).text
        churning.result()
    assert set(statuses(new).values()) == {"exists"}
    assert new.rows(SCHEMA) == old.rows(SCHEMA)
