"""ON CLUSTER, on real nodes and a real ZooKeeper."""

from concurrent.futures import ThreadPoolExecutor

from harness import curl, eventually
from harness.ddl_queue import ON_CLUSTER, QUEUE, entry_text, statuses

CREATE_ORDERS = (
    "CREATE TABLE my_order_local ON CLUSTER cluster_1shards_1replicas"
    "(id UInt32,uid UInt32,price Float64,create_time DateTime) "
    "engine = ReplicatedMergeTree('/clickhouse/tables/{shard}/my_order','{replica}') "
    "PARTITION BY toYYYYMM(create_time) ORDER BY id;"
)
INSERT_ORDER = "insert into table my_order_local values(2,101,3800,'2020-08-07 14:33:28');"
ORDER = "2\t101\t3800\t2020-08-07 14:33:28"


def post(node, sql, parameters=""):
    return curl(f"{node.url}/{parameters}", "--data-binary", sql).stdout


def children(node, path):
    return node.query(f"SELECT name FROM system.zookeeper WHERE path = '{path}' ORDER BY name").split()


def column_names(node, table):
    return [row[0] for row in node.rows(f"DESCRIBE {table}")]


def test_create_runs_once_on_each_listed_host(start_cluster):
    cluster = start_cluster()
    server1, server2 = cluster
    unlisted = cluster.add_node()

    rows = [line.split("\t") for line in post(server1, CREATE_ORDERS).splitlines()]
    assert sorted(row[0] for row in rows) == ["server1", "server2"]
    assert {row[0]: int(row[1]) for row in rows} == {"server1": server1.port, "server2": server2.port}
    assert [row[2:] for row in rows] == [["0", "", "1", "0"], ["0", "", "0", "0"]]
    assert children(server2, f"{QUEUE}/query-0000000000/finished") == ["server1", "server2"]
    assert children(server2, f"{QUEUE}/query-0000000000/active") == []
    assert statuses(unlisted, 0) == [["server1", "Finished", "0"], ["server2", "Finished", "0"]]
    assert children(server1, "/clickhouse/tables/01/my_order/replicas") == ["server1", "server2"]

    with cluster.zookeeper.client() as zookeeper:
        lines = zookeeper.get(f"{QUEUE}/query-0000000000")[0].decode().splitlines()
    assert lines[0] == "version: 1"
    assert lines[1].startswith(f"query: CREATE TABLE default.my_order_local {ON_CLUSTER} (")
    assert "{replica}" in lines[1]
    assert lines[2:4] == ["hosts: ['server1','server2']", "initiator: server1"]

    assert post(server1, INSERT_ORDER) == ""
    eventually(lambda: server2.value("SELECT * FROM my_order_local"), ORDER)

    again = post(server1, CREATE_ORDERS)
    assert again.startswith("Code: 57.")
    assert "server1" in again and "server2" in again
    assert unlisted.query("SHOW TABLES") == ""


def test_a_host_that_was_down_catches_up(start_cluster):
    server1, server2 = start_cluster()
    server2.kill()

    answer = post(server1, CREATE_ORDERS, "?distributed_ddl_task_timeout=2")
    assert answer.startswith("Code: 159.")
    assert "There are 1 unfinished hosts (0 of them are currently active)" in answer
    assert "Unfinished: server2." in answer
    assert statuses(server1, 0) == [["server1", "Finished", "0"], ["server2", "Inactive", "\\N"]]
    assert post(server1, INSERT_ORDER) == ""

    server2.start()
    eventually(lambda: statuses(server1, 0)[1], ["server2", "Finished", "0"])
    eventually(lambda: post(server2, "SELECT * FROM my_order_local"), ORDER + "\n")


def test_a_late_host_does_not_repeat_a_change_to_a_replicated_table(start_cluster):
    server1, server2 = start_cluster()
    server1.query(CREATE_ORDERS)
    server1.query("INSERT INTO my_order_local (id) VALUES (1)")
    server2.kill()

    hurried = server1.with_params(distributed_ddl_task_timeout=0)
    assert hurried.query(f"TRUNCATE TABLE my_order_local {ON_CLUSTER}") == ""
    hurried.query(f"ALTER TABLE my_order_local {ON_CLUSTER} ADD COLUMN note String DEFAULT 'none'")
    eventually(lambda: statuses(server1, 2)[0], ["server1", "Finished", "0"])
    server1.query("INSERT INTO my_order_local (id) VALUES (2)")

    server2.start()
    eventually(lambda: statuses(server1, 2)[1], ["server2", "Finished", "0"])
    for node in (server1, server2):
        node.query("SYSTEM SYNC REPLICA my_order_local")
        assert node.rows("SELECT id, note FROM my_order_local") == [["2", "none"]]


def test_changes_to_a_replicated_table_are_visible_everywhere_at_the_answer(start_cluster):
    cluster = start_cluster(3)
    cluster[0].query(CREATE_ORDERS)
    for number in range(9):
        cluster[number % 3].query(f"ALTER TABLE my_order_local {ON_CLUSTER} ADD COLUMN c{number} UInt8")
        assert [column_names(node, "my_order_local")[-1] for node in cluster] == [f"c{number}"] * 3
    assert len(children(cluster[0], "/clickhouse/tables/01/my_order/log")) == 9

    error = cluster[0].error(f"ALTER TABLE my_order_local {ON_CLUSTER} ADD COLUMN c0 UInt8")
    assert error.name == "DUPLICATE_COLUMN"
    assert "Succeeded" not in error.text

    for number, node in enumerate(cluster):
        node.query(f"INSERT INTO my_order_local (id) VALUES ({number})")
    cluster[0].query(f"SYSTEM SYNC REPLICA {ON_CLUSTER} my_order_local")
    cluster[0].query(f"OPTIMIZE TABLE my_order_local {ON_CLUSTER} FINAL")
    assert [node.query("SELECT rows FROM system.parts WHERE active") for node in cluster] == ["3\n"] * 3
    cluster[1].query(f"TRUNCATE TABLE my_order_local {ON_CLUSTER}")
    assert [node.value("SELECT count() FROM my_order_local") for node in cluster] == ["0"] * 3
    cluster[2].query(f"DROP TABLE my_order_local {ON_CLUSTER} SYNC")
    assert [node.query("SHOW TABLES") for node in cluster] == [""] * 3


def test_replicas_of_different_tables_each_change_their_own(start_cluster):
    cluster = start_cluster()
    cluster[0].query(
        f"CREATE TABLE t {ON_CLUSTER} (a Int8) ENGINE = ReplicatedMergeTree('/t/{{replica}}', 'r') ORDER BY a"
    )
    cluster[0].query(f"ALTER TABLE t {ON_CLUSTER} ADD COLUMN b Int8")
    assert [column_names(node, "t") for node in cluster] == [["a", "b"]] * 2


def test_a_failure_on_one_host_is_reported_and_the_queue_moves_on(start_cluster):
    server1, server2 = start_cluster()
    server2.query("CREATE DATABASE shop")
    error = server1.error(f"CREATE DATABASE shop {ON_CLUSTER}")
    assert error.name == "DATABASE_ALREADY_EXISTS"
    assert "There was an error on server2" in error.text
    assert "Succeeded on: server1." in error.text

    in_shop = server1.with_params(database="shop")
    in_shop.query(f"CREATE TABLE t {ON_CLUSTER} ENGINE = MergeTree ORDER BY number AS SELECT * FROM numbers(3)")
    in_shop.query(f"RENAME TABLE t TO u {ON_CLUSTER}")
    in_shop.query(f"CREATE VIEW total {ON_CLUSTER} AS SELECT sum(number) FROM u")
    assert server2.value("SELECT * FROM shop.total") == "3"


def test_the_initiator_refuses_a_bad_statement_before_it_is_queued(start_cluster, node):
    (server1,) = start_cluster(1)
    assert server1.error("DROP TABLE t ON CLUSTER nowhere").name == "CLUSTER_DOESNT_EXIST"
    assert server1.error(f"CREATE TABLE t {ON_CLUSTER} (a Intt) ENGINE = MergeTree ORDER BY a").name == "UNKNOWN_TYPE"
    filled = (
        f"CREATE TABLE t {ON_CLUSTER} ENGINE = ReplicatedMergeTree('/t', '{{replica}}') ORDER BY a AS SELECT 1 AS a"
    )
    assert server1.error(filled).name == "NOT_IMPLEMENTED"
    assert server1.value("SELECT count() FROM system.distributed_ddl_queue") == "0"
    assert node.error(f"DROP TABLE t {ON_CLUSTER}").name == "NO_ZOOKEEPER"


def test_entries_that_a_node_cannot_run_do_not_stop_it(start_cluster):
    cluster = start_cluster(1)
    cluster[0].query(f"CREATE DATABASE first {ON_CLUSTER}")
    with cluster.zookeeper.client() as zookeeper:
        for text in (b"\xff", entry_text("CREATE DATABASE later", "a", version=2), entry_text("CREATE (", "b")):
            zookeeper.create(f"{QUEUE}/query-", text, sequence=True)
    cluster[0].query(f"CREATE DATABASE last {ON_CLUSTER}")
    assert statuses(cluster[0], 2)[0] == ["server1", "Finished", "48"]
    assert statuses(cluster[0], 3)[0] == ["server1", "Finished", "62"]


def test_statements_from_many_clients_run_in_one_order(start_cluster):
    cluster = start_cluster()
    cluster[0].query(f"CREATE TABLE t {ON_CLUSTER} (a Int8) ENGINE = MergeTree ORDER BY a")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: cluster[n % 2].query(f"ALTER TABLE t {ON_CLUSTER} ADD COLUMN c{n} Int8"), range(40)))
    assert len(column_names(cluster[0], "t")) == 41
    assert column_names(cluster[0], "t") == column_names(cluster[1], "t")


def test_the_initiator_keeps_waiting_while_zookeeper_restarts(start_cluster):
    cluster = start_cluster()
    server1, server2 = cluster
    server2.kill()
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(server1.rows, CREATE_ORDERS, distributed_ddl_task_timeout=60)
        eventually(lambda: statuses(server1, 0)[:1], [["server1", "Finished", "0"]])
        cluster.zookeeper.kill()
        server2.start()
        cluster.zookeeper.start()
        assert [row[0] for row in answer.result()] == ["server1", "server2"]


def test_each_statement_takes_effect_once_on_a_host_that_keeps_dying(start_cluster):
    server1, server2 = start_cluster()
    server1.query(f"CREATE TABLE plain {ON_CLUSTER} (a Int8) ENGINE = MergeTree ORDER BY a")
    server1.query(CREATE_ORDERS)
    hurried = server1.with_params(distributed_ddl_task_timeout=0)
    for number in range(60):
        hurried.query(f"ALTER TABLE plain {ON_CLUSTER} ADD COLUMN c{number} Int8")
        hurried.query(f"ALTER TABLE my_order_local {ON_CLUSTER} ADD COLUMN c{number} Int8")
        hurried.query(f"CREATE TABLE t{number} {ON_CLUSTER} ENGINE = MergeTree ORDER BY a AS SELECT 1 AS a")
        if number % 6 == 0:
            server2.restart()

    server1.query(f"CREATE DATABASE last {ON_CLUSTER}")
    # A statement that ran twice would have failed the second time.
    assert server1.rows("SELECT DISTINCT status, exception_code FROM system.distributed_ddl_queue") == [
        ["Finished", "0"]
    ]
    tables = "SELECT create_table_query, total_rows FROM system.tables WHERE database = 'default' ORDER BY name"
    assert server2.rows(tables) == server1.rows(tables)


def test_a_statement_that_needs_too_much_memory_fails_and_the_queue_moves_on(start_cluster):
    server1, server2 = start_cluster()
    hungry = "SELECT length(groupArray(number)) FROM numbers(3000000)"
    create = f"CREATE TABLE t {ON_CLUSTER} ENGINE = MergeTree ORDER BY tuple() AS {hungry}"
    assert server1.error(create, max_memory_usage=5_000_000).name == "MEMORY_LIMIT_EXCEEDED"

    server1.query(f"CREATE TABLE t {ON_CLUSTER} ENGINE = MergeTree ORDER BY tuple() AS SELECT 1 AS n")
    delete = f"ALTER TABLE t {ON_CLUSTER} DELETE WHERE n < ({hungry})"
    assert server1.error(delete, max_memory_usage=5_000_000).name == "MEMORY_LIMIT_EXCEEDED"
    assert server2.value("SELECT n FROM t") == "1"


def test_no_table_lives_in_the_queue(start_cluster):
    server1, _ = start_cluster()
    create = f"CREATE TABLE t (n UInt8) ENGINE = ReplicatedMergeTree('{QUEUE}', 'r') ORDER BY n"
    assert "is reserved" in server1.error(create).text
