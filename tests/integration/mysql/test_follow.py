"""Following a source: reading, DDL, refusals, and the statements that steer a follower."""

import os
import re

import pytest

from harness import CLUSTER, ROOT, eventually
from harness.migration import Tools
from harness.mysql import PASSWORD, USER, numbers

pytestmark = pytest.mark.xdist_group("mysql")


@pytest.fixture
def two(pair):
    """The tables a and b, followed."""
    for name in "ab":
        pair.write(
            f"CREATE TABLE {name} (id INT PRIMARY KEY, v VARCHAR(20)); INSERT INTO {name} VALUES (1, 'x'), (2, 'y')"
        )
    pair.follow()
    pair.sync()
    return pair


@pytest.fixture
def own_source(mysql, tmp_path):
    """A server whose binlog the test may spoil."""
    source = type(mysql)(tmp_path / "source").start()
    yield source
    source.kill()


def copied_again(pair):
    return {table for table, note in pair.status("last_error").items() if note}


def reset_and_write(pair, keys):
    """Whenever it runs, the new file has the same time of creation."""
    reset = "RESET MASTER" if pair.source.flavor == "mariadb" else "RESET BINARY LOGS AND GTIDS"
    pair.write(";".join(["SET timestamp = 1700000000", reset, *(f"INSERT INTO t VALUES ({key})" for key in keys)]))


def test_reading(two):
    two.varve.query("SYSTEM STOP MERGES a")
    two.write("UPDATE a SET v = 'z' WHERE id = 1; UPDATE a SET id = 3 WHERE id = 2")
    two.assert_equal()
    assert two.varve.value("SELECT count() FROM a WHERE v = 'x'") == "0"
    assert two.varve.value("SELECT count() FROM a") == "2"
    assert two.varve.value("SELECT count() FROM numbers(5) WHERE number IN (SELECT id FROM a)") == "2"
    assert two.varve.rows("SELECT id, _sign FROM a ORDER BY id") == [["1", "1"], ["2", "-1"], ["3", "1"]]
    assert two.varve.value("SELECT groupArray(v) FROM (SELECT v FROM a WHERE id = 1 ORDER BY _version)") == "['x','z']"
    assert two.varve.rows("SELECT a.v, b._version FROM a JOIN b USING id") == [["z", "1"]]
    assert "ReplacingMergeTree(_version)" in two.varve.value("SHOW CREATE TABLE a")
    assert two.status("state") == {"a": "following", "b": "following"}
    assert two.status("position")["a"].startswith(two.source.binlog_position())
    eventually(lambda: two.status("lag_seconds")["a"], "0")


def test_statements_cannot_change_it(two):
    for sql in [
        "INSERT INTO a VALUES (5, 'n')",
        "TRUNCATE TABLE a",
        "DELETE FROM a WHERE 1",
        "ALTER TABLE a ADD COLUMN n UInt8",
        "ALTER TABLE a DROP PARTITION ALL",
        "DROP TABLE a",
        "DETACH TABLE a",
        "RENAME TABLE a TO default.taken",
        "CREATE TABLE c (id UInt8) ORDER BY id",
        "CREATE MATERIALIZED VIEW default.fed ORDER BY id AS SELECT id FROM a",
        "CREATE MATERIALIZED VIEW default.feeding TO a AS SELECT toInt32(dummy) AS id FROM system.one",
        f"RENAME DATABASE {two.name} TO other",
    ]:
        assert two.varve.error(sql).name == "NOT_IMPLEMENTED", sql
    two.varve.query("CREATE TEMPORARY TABLE mine AS SELECT * FROM a", session_id=two.name)
    two.assert_equal()


def test_deleted_rows_are_purged(two):
    two.alter("MODIFY SETTING purge_deleted_rows_after = 0")
    two.write("DELETE FROM a WHERE id = 1")
    two.assert_equal()
    eventually(lambda: two.varve.value("SELECT groupArray(id) FROM a WHERE _sign != 0 AND _version > 0"), "[2]")


def test_ddl_is_followed_without_a_copy(two):
    for ddl in [
        "ALTER TABLE a ADD COLUMN n INT NOT NULL DEFAULT -7 FIRST, ADD d DECIMAL(5,2) DEFAULT '1.25' AFTER id",
        "ALTER TABLE a ADD (e ENUM('p', 'q') NOT NULL, s VARCHAR(9) DEFAULT 'å', day DATE), ALGORITHM = COPY",
        "/* tool */ ALTER TABLE `a` CHANGE v w TEXT COMMENT 'wider', RENAME COLUMN id TO k",
        "ALTER TABLE a DROP COLUMN n, ADD n BIGINT UNSIGNED NOT NULL, ADD INDEX (d)",
        "ALTER TABLE a MODIFY d DECIMAL(5,2) AFTER n, ALTER e SET DEFAULT 'q', DEFAULT CHARSET latin1",
        "ALTER TABLE a MODIFY e ENUM('p', 'q', 'ö') CHARSET utf8mb4 NOT NULL; UPDATE a SET e = 'ö' WHERE k = 1",
        "ALTER TABLE a ADD l VARCHAR(5); UPDATE a SET l = 'é'",
        "CREATE UNIQUE INDEX u ON a (k, e); DROP INDEX u ON a; OPTIMIZE TABLE a; CREATE TABLE IF NOT EXISTS a (z INT)",
        "CREATE VIEW seen AS SELECT 1; CREATE TEMPORARY TABLE b (z INT); INSERT INTO b VALUES (1); DROP TABLE b",
    ]:
        key = "k" if "k" in [row[0] for row in two.write("SHOW COLUMNS FROM a")] else "id"
        two.write(f"INSERT IGNORE INTO a ({key}) SELECT max({key}) + 1 FROM a; {ddl}")
        two.assert_equal()
    two.write("RENAME TABLE a TO c, b TO a, c TO b; INSERT INTO a VALUES (9, 'n'); ALTER TABLE b RENAME TO c")
    two.assert_equal()
    two.write("INSERT INTO a VALUES (10, 'gone'); TRUNCATE a; INSERT INTO a VALUES (11, 'new')")
    two.assert_equal()
    assert copied_again(two) == set()
    assert two.status("copied_rows") == {"a": "2", "c": "2"}


def test_the_upkeep_of_partitions_needs_no_copy(pair):
    parts = "(PARTITION {} VALUES LESS THAN ({}), PARTITION rest VALUES LESS THAN MAXVALUE)"
    pair.write(f"CREATE TABLE t (id INT PRIMARY KEY) PARTITION BY RANGE (id) {parts.format('a', 5)}")
    pair.write("INSERT INTO t VALUES (1), (7), (70)")
    pair.follow()
    pair.sync()
    pair.write(f"ALTER TABLE t REORGANIZE PARTITION rest INTO {parts.format('b', 10)}")
    pair.write("ALTER TABLE t ANALYZE PARTITION a, b; ALTER TABLE t REBUILD PARTITION a; INSERT INTO t VALUES (8)")
    pair.assert_equal()
    assert copied_again(pair) == set()
    pair.write("ALTER TABLE t DROP PARTITION b")
    pair.assert_equal()


def test_ddl_that_moves_the_key_unsaid(pair, tools):
    if pair.source.flavor == "mariadb":
        create = "CREATE TABLE t (a INT NOT NULL, b INT NOT NULL DEFAULT 0, UNIQUE u (a))"
        change = "CREATE OR REPLACE UNIQUE INDEX u ON t (b); INSERT INTO t VALUES (1, 2)"
    else:
        create = "SET sql_generate_invisible_primary_key = ON; CREATE TABLE t (a INT)"
        change = "ALTER TABLE t ADD b BIGINT UNSIGNED NOT NULL FIRST; UPDATE t SET b = 7"
    pair.write(f"{create}; INSERT INTO t (a) VALUES (1)")
    pair.follow()
    pair.sync()
    pair.write(change)
    pair.sync()
    assert "1 table equal" in tools.diff()


def test_tables_come_and_go(two):
    two.write(
        "CREATE TABLE c (id INT PRIMARY KEY) AS SELECT 4 AS id"
        if two.source.flavor == "mysql"
        else "CREATE TABLE c (PRIMARY KEY (id)) SELECT id FROM a"
    )
    two.write(
        "CREATE TABLE d LIKE a; INSERT INTO d SELECT * FROM a; DROP TABLE a, b; CREATE TABLE b (z INT PRIMARY KEY)"
    )
    two.assert_equal()
    two.write(f"DROP DATABASE {two.name}; CREATE DATABASE {two.name}; CREATE TABLE {two.name}.d (y INT PRIMARY KEY)")
    two.write("INSERT INTO d VALUES (8)")
    two.assert_equal()


def test_what_cannot_be_followed_is_copied_again(two):
    for change in [
        "ALTER TABLE a MODIFY id BIGINT UNSIGNED",
        "ALTER TABLE a ADD at DATETIME DEFAULT CURRENT_TIMESTAMP",
        "ALTER TABLE a ADD twice BIGINT AS (id * 2)",
        "SET sql_mode = ''; UPDATE a SET v = 'long text'; ALTER TABLE a MODIFY v VARCHAR(2)",
        "ALTER TABLE a DROP PRIMARY KEY, ADD PRIMARY KEY (v, id)",
        "SET binlog_row_image = MINIMAL; UPDATE a SET at = '2001-01-01'",
        "SET sql_log_bin = 0; ALTER TABLE a ADD unlogged INT DEFAULT 3; SET sql_log_bin = 1; UPDATE a SET v = 'u'",
    ]:
        two.alter("RELOAD TABLE a")
        two.sync()
        two.write(change)
        two.sync()
        two.write("INSERT INTO a (id, v) SELECT max(id) + 1, 'n' FROM a; UPDATE b SET id = id + 2")
        two.assert_equal()
        assert copied_again(two) == {"a"}, change


def test_a_new_column_holds_what_the_source_gave_it(pair, tools):
    changes = [
        "ALTER TABLE {} ADD x DOUBLE DEFAULT -0.0, ADD y DECIMAL(50, 3) DEFAULT -0",
        "ALTER TABLE {} ADD x ENUM('中', 'b') CHARACTER SET latin1 NOT NULL",
        "ALTER TABLE {} ADD x INT, ALTER COLUMN x SET DEFAULT 5",
        "ALTER TABLE {} ADD x INT NOT NULL DEFAULT 3, ALTER x DROP DEFAULT",
        "SET sql_mode = ORACLE; ALTER TABLE {} ADD x DATE DEFAULT '2020-01-02'",
        "SET sql_mode = EMPTY_STRING_IS_NULL; ALTER TABLE {} ADD x VARCHAR(4) DEFAULT ''",
    ][: None if pair.source.flavor == "mariadb" else 1]
    for i in range(len(changes)):
        pair.write(f"CREATE TABLE t{i} (id INT PRIMARY KEY); INSERT INTO t{i} VALUES (1)")
    pair.follow()
    pair.sync()
    for i, change in enumerate(changes):
        pair.write(change.format(f"t{i}"))
    pair.sync()
    assert "0 different" in tools.diff()


@pytest.mark.parametrize(
    "change", ["TRUNCATE a", "ALTER TABLE a DROP v", "ALTER TABLE a RENAME c", "CREATE INDEX i ON a (v); DROP TABLE a"]
)
def test_a_temporary_table_is_not_taken_for_the_real_one(two, change):
    two.write(f"SET binlog_format = MIXED; CREATE TEMPORARY TABLE a (id INT, v INT); {change}")
    two.assert_equal()


@pytest.mark.parametrize("later_transactions", [1, 20])
def test_a_reset_binlog(make_pair, node, own_source, later_transactions):
    """With 20, the new GTIDs have passed the old ones."""
    pair = make_pair(node, own_source)
    pair.write("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (100); FLUSH BINARY LOGS")
    pair.follow()
    pair.sync()
    pair.alter("PAUSE")
    reset_and_write(pair, range(later_transactions))
    pair.alter("RESUME")
    pair.assert_equal()
    assert "has reset its binlog" in pair.status("last_error")["t"]


@pytest.mark.parametrize(("later_rows", "has_read"), [(3, True), (20, False), (20, True)])
def test_a_reset_binlog_that_has_reached_the_old_position(make_pair, start_node, own_source, later_rows, has_read):
    """With 3, it ends at the very same offset and GTID. Both files are of the same second."""
    pair = make_pair(start_node(), own_source)
    pair.write("CREATE TABLE t (id INT PRIMARY KEY)")
    reset_and_write(pair, [] if has_read else range(3))
    pair.follow()
    pair.sync()
    pair.write(";".join(f"INSERT IGNORE INTO t VALUES ({key})" for key in range(3)))
    pair.sync()
    pair.alter("PAUSE")
    pair.node.restart()
    reset_and_write(pair, range(10, 10 + later_rows))
    pair.alter("RESUME")
    pair.assert_equal()
    assert "has reset its binlog" in pair.status("last_error")["t"]


@pytest.mark.parametrize("afterwards", ["DO 0", "FLUSH BINARY LOGS; INSERT INTO t VALUES (99)"])
def test_a_reset_under_a_running_stream(make_pair, node, own_source, afterwards):
    pair = make_pair(node, own_source)
    pair.write("CREATE TABLE t (id INT PRIMARY KEY)")
    reset_and_write(pair, range(3))
    pair.follow()
    pair.sync()
    reset_and_write(pair, [10])
    pair.write(afterwards)
    pair.assert_equal()
    assert "has reset its binlog" in pair.status("last_error")["t"]


def test_a_crash_that_takes_the_end_of_the_binlog(make_pair, node, own_source):
    """The transactions after it get the GTIDs of the lost ones."""
    pair = make_pair(node, own_source)
    pair.write("CREATE TABLE t (id INT PRIMARY KEY) ENGINE = MyISAM")
    pair.follow()
    pair.sync()
    file, offset = own_source.binlog_position().split(":")
    pair.write("INSERT INTO t VALUES (1)")
    pair.sync()
    pair.alter("PAUSE")
    pair.write("SET sql_log_bin = 0; DELETE FROM t; FLUSH TABLES")
    own_source.kill()
    os.truncate(own_source.data_dir / file, int(offset))
    own_source.start()
    pair.write("INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)")
    pair.alter("RESUME")
    pair.assert_equal()


def test_a_dump_from_before_a_reset(make_pair, node, own_source, tmp_path):
    pair = make_pair(node, own_source)
    tools = Tools(pair, tmp_path)
    pair.write("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1); FLUSH BINARY LOGS")
    tools.dump()
    reset_and_write(pair, [2])
    tools.load("--follow", tools.source_url)
    pair.assert_equal()
    assert "has not reached" in pair.status("last_error")["t"]


@pytest.fixture
def counted(make_pair, node, mysql, request):
    """A followed table t on a MariaDB of its own, whose GTIDs have passed 20."""
    if mysql.flavor != "mariadb":
        pytest.skip("Only MariaDB repeats a GTID")
    pair = make_pair(node, request.getfixturevalue("own_source"))
    pair.write("CREATE TABLE t (id INT PRIMARY KEY, v INT)")
    pair.write(";".join(f"INSERT INTO t VALUES ({i}, 0)" for i in range(20)))
    pair.follow()
    pair.sync()
    return pair


def test_gtids_that_repeat(counted):
    last = counted.source.value("SELECT @@gtid_binlog_pos").split("-")[2]
    counted.alter("PAUSE")
    counted.write(f"SET gtid_seq_no = {last}; UPDATE t SET v = 1 WHERE id = 1; FLUSH BINARY LOGS")
    counted.alter("RESUME")
    counted.assert_equal()
    counted.write("SET gtid_seq_no = 2; UPDATE t SET v = 2")
    counted.assert_equal()
    counted.alter("PAUSE")
    counted.alter("RESUME")
    counted.write("UPDATE t SET v = 3 WHERE id = 3")
    counted.assert_equal()
    assert copied_again(counted) == set()
    counted.alter("RELOAD TABLE t")
    counted.assert_equal()


def test_gtids_that_go_back_under_a_copy(counted):
    counted.alter("MODIFY SETTING max_copy_rows_per_second = 1")
    counted.alter("RELOAD TABLE t")
    eventually(lambda: int(counted.status("copied_rows")["t"]) > 0)
    counted.write("SET gtid_seq_no = 2; UPDATE t SET v = 1 WHERE id = 0; UPDATE t SET v = 2 WHERE id = 1")
    eventually(lambda: "out of order" in counted.status("last_error")["t"])
    counted.alter("MODIFY SETTING max_copy_rows_per_second = 0")
    counted.assert_equal()


def hand_over(pair, table, columns, rows, position):
    pair.node.query(
        f"CREATE TABLE default.loaded (id Int32, {columns}, _sign Int8 MATERIALIZED 1,"
        " _version UInt64 MATERIALIZED 1) ENGINE = ReplacingMergeTree(_version) ORDER BY id"
    )
    pair.node.query(f"INSERT INTO default.loaded VALUES {rows}")
    create = pair.write(f"SHOW CREATE TABLE {table}")[0][1].replace("'", "''")
    pair.alter(f"ATTACH TABLE {table} FROM default.loaded AT '{position}' AS '{create}'")


def test_gtids_that_went_back_after_a_dump(counted):
    counted.alter("MODIFY SETTING materialized_mysql_tables_list = 't'")
    counted.write("CREATE TABLE u LIKE t; INSERT INTO u VALUES (1, 0)")
    counted.sync()  # A table that is still joining the stream would be copied again.
    position = f"{counted.source.binlog_position()};{counted.source.value('SELECT @@gtid_binlog_pos')}"
    counted.write("SET gtid_seq_no = 2; UPDATE u SET v = 1")
    counted.sync()
    hand_over(counted, "u", "v Nullable(Int32)", "(1, 0)", position)
    counted.assert_equal()
    assert copied_again(counted) == set()


@pytest.mark.parametrize("charset", ["utf8mb4", "utf16"])
def test_members_that_a_definition_hides(pair, tools, charset):
    members = f"('😀', 'b', '?', 'x😎') CHARACTER SET {charset} COLLATE {charset}_bin"
    pair.write(f"CREATE TABLE t (id INT PRIMARY KEY, e ENUM{members}, s SET{members})")
    pair.write("INSERT INTO t VALUES (1, 1, 15), (2, 3, 4), (3, 4, 10)")
    pair.follow()
    pair.sync()
    pair.write("INSERT INTO t SELECT id + 3, e, s FROM t")
    pair.sync()
    assert pair.varve.rows("SELECT e, s FROM t ORDER BY id") == [["😀", "15"], ["?", "4"], ["x😎", "10"]] * 2
    assert "1 table equal, 0 different" in tools.diff()


def test_a_hidden_member_that_no_row_holds(pair):
    pair.write("CREATE TABLE t (id INT PRIMARY KEY, e ENUM('😀', 'b'))")
    pair.follow()
    pair.sync()
    pair.write("INSERT INTO t VALUES (1, '😀')")
    if pair.source.flavor == "mysql":
        assert "The ENUM `e` has a member with ?" in pair.varve.error("SELECT * FROM t").text
        pair.alter("RELOAD TABLE t")
    pair.assert_equal()


def test_a_hidden_member_of_a_loaded_table(pair):
    pair.write("CREATE TABLE t (id INT PRIMARY KEY, e ENUM('😀', 'b') NOT NULL); INSERT INTO t VALUES (1, 'b')")
    position = pair.source.binlog_position()
    pair.write("INSERT INTO t VALUES (2, '😀')")
    pair.follow(table_filter="!*.*")
    hand_over(pair, "t", "e Enum8('' = 0, '?' = 1, 'b' = 2)", "(1, 'b')", position)
    pair.assert_equal()


def test_a_statement_that_writes_through_another_database(two, make_pair):
    other = make_pair(two.node)
    other.write(f"CREATE VIEW seen AS SELECT * FROM {two.name}.a; CREATE TABLE beat (n INT)")
    two.alter(f"MODIFY SETTING unrelated_databases = 'x, {other.name}'")
    other.write("SET binlog_format = STATEMENT; INSERT INTO beat VALUES (1)")
    two.sync()
    assert copied_again(two) == set()
    two.alter("MODIFY SETTING unrelated_databases = 'x'")
    other.write("SET binlog_format = STATEMENT; UPDATE seen SET v = 'unseen'")
    two.assert_equal()
    assert "binlog_format = ROW" in two.status("last_error")["a"]


def test_a_write_that_is_logged_as_a_statement(two):
    two.write("SET binlog_format = STATEMENT; UPDATE a SET v = 'unseen'")
    two.assert_equal()
    assert "binlog_format = ROW" in two.status("last_error")["a"]


def test_savepoints_and_xa(two):
    two.write("BEGIN; DELETE FROM a; SAVEPOINT s; DELETE FROM b; ROLLBACK TO s; COMMIT")
    for key, outcome in [(5, "COMMIT"), (6, "ROLLBACK")]:
        two.write(f"XA START 'x'; INSERT INTO a VALUES ({key}, 'xa'); XA END 'x'; XA PREPARE 'x'")
        two.assert_equal()
        eventually(lambda outcome=outcome: two.write(f"XA {outcome} 'x'") == [])
        two.assert_equal()
    two.write("XA START 'y'; INSERT INTO a VALUES (7, 'xa'); XA END 'y'; XA COMMIT 'y' ONE PHASE")
    two.assert_equal()
    assert copied_again(two) == set()


def test_rows_that_the_binlog_takes_back(two):
    if two.source.flavor == "mysql":
        pytest.skip("GTIDs forbid a transaction over both kinds of table")
    two.write("CREATE TABLE m (id INT PRIMARY KEY) ENGINE = MyISAM")
    two.sync()
    two.write("BEGIN; DELETE FROM b; SAVEPOINT s; DELETE FROM a; INSERT INTO m VALUES (1); ROLLBACK TO s; COMMIT")
    two.assert_equal()


def test_compressed_and_tagged_events(two):
    rows = f"INSERT INTO a SELECT n + 10, 'long' FROM {numbers(5000)}; UPDATE a SET v = 'c'; DELETE FROM a LIMIT 900"
    if two.source.flavor == "mariadb":
        two.write("SET GLOBAL log_bin_compress = 1, GLOBAL log_bin_compress_min_len = 10")
        two.write(f"{rows}; ALTER TABLE a ADD n INT; SET GLOBAL log_bin_compress = 0")
    else:
        two.write(f"SET binlog_transaction_compression = ON, gtid_next = 'AUTOMATIC:night'; {rows}")
    two.assert_equal()
    two.alter("PAUSE")
    two.write(
        "SET GLOBAL binlog_checksum = NONE; DELETE FROM b LIMIT 1; SET GLOBAL binlog_checksum = CRC32; DELETE FROM b"
    )
    two.alter("RESUME")
    two.assert_equal()
    assert copied_again(two) == set()


def test_tables_that_are_refused(two):
    two.write(
        "CREATE TABLE keyless (n INT);"
        "CREATE TABLE child (id INT PRIMARY KEY, CONSTRAINT up FOREIGN KEY (id) REFERENCES a (id) ON DELETE CASCADE);"
        "CREATE TABLE only_unique (n INT NOT NULL, UNIQUE (n)); INSERT INTO only_unique VALUES (1)"
    )
    two.sync()
    assert {table for table, state in two.status("state").items() if state == "refused"} == {"keyless", "child"}
    assert "no primary key" in two.varve.error("SELECT * FROM keyless").text
    assert "`up` with ON DELETE CASCADE" in two.varve.error("SELECT * FROM child").text
    two.write("ALTER TABLE keyless ADD PRIMARY KEY (n); ALTER TABLE child DROP FOREIGN KEY up")
    two.assert_equal()
    two.write("ALTER TABLE b ADD FOREIGN KEY (id) REFERENCES a (id) ON UPDATE CASCADE")
    eventually(lambda: two.status("state")["b"], "refused")


def test_a_zero_date_in_a_key_is_refused(pair):
    pair.write("CREATE TABLE t (day DATE PRIMARY KEY); SET sql_mode = ''; INSERT INTO t VALUES (0), ('1970-01-01')")
    pair.follow()
    eventually(lambda: pair.status("state"), {"t": "refused"})
    assert "0000-00-00" in pair.varve.error("SELECT * FROM t").text


def test_a_key_that_unicode_lacks_is_refused(pair):
    pair.write("CREATE TABLE t (k VARCHAR(2) PRIMARY KEY) CHARSET gbk; INSERT INTO t VALUES ('?'), ('中?')")
    pair.follow()
    pair.assert_equal()
    pair.write("INSERT INTO t VALUES (_gbk X'A140')")
    eventually(lambda: pair.status("state"), {"t": "refused"})
    assert "Unicode lacks" in pair.varve.error("SELECT * FROM t").text


def test_a_user_who_may_not_read_the_binlog_is_refused(pair):
    pair.write(f"REVOKE REPLICATION SLAVE ON *.* FROM {USER}@'127.0.0.1'")
    try:
        error = pair.node.error(f"CREATE DATABASE {pair.name} ENGINE = {pair.source.engine(pair.name)}")
    finally:
        pair.write(f"GRANT REPLICATION SLAVE ON *.* TO {USER}@'127.0.0.1'")
    assert "needs REPLICATION SLAVE" in error.text


def test_unsafe_settings_are_refused(pair):
    create = f"CREATE DATABASE {pair.name} ENGINE = {pair.source.engine(pair.name)}"
    for name, unsafe, safe in [("binlog_format", "MIXED", "ROW"), ("binlog_row_image", "MINIMAL", "FULL")]:
        pair.write(f"SET GLOBAL {name} = {unsafe}")
        try:
            error = pair.node.error(create)
        finally:
            pair.write(f"SET GLOBAL {name} = {safe}")
        assert error.name == "ILLEGAL_MYSQL_VARIABLE"
        assert f"{name} = {unsafe}" in error.text
    assert pair.node.error(create + " SETTINGS nothing = 1").name == "UNKNOWN_SETTING"
    assert pair.node.error(create.replace(PASSWORD, "wrong")).name == "AUTHENTICATION_FAILED"
    assert "Unknown database" in pair.node.error(f"CREATE DATABASE d ENGINE = {pair.source.engine('absent')}").text
    if pair.source.flavor == "mariadb":
        assert "TLS is required" in pair.node.error(create + " SETTINGS ssl_mode = 'required'").text
    assert pair.node.error(create + " SETTINGS ssl_mode = 'verify_identity'").name == "NETWORK_ERROR"
    pair.node.query(create.replace("Materialized", "Materialize"))


def test_filters(two):
    two.alter("MODIFY SETTING table_filter = '*.*, !*.b*'")
    two.write("CREATE TABLE b2 LIKE b; CREATE TABLE c LIKE b")
    two.sync()
    assert two.varve.query("SHOW TABLES").split() == ["a", "c"]
    two.alter("MODIFY SETTING materialized_mysql_tables_list = 'b, b2'")
    two.assert_equal()


def test_a_purged_binlog(two):
    two.alter("PAUSE")
    assert two.status("state")["a"] == "paused"
    two.write("DELETE FROM a WHERE id = 1; CREATE TABLE c LIKE a; DROP TABLE b; FLUSH BINARY LOGS")
    newest = two.source.binlog_position().split(":")[0]
    eventually(lambda: len(two.write(f"PURGE BINARY LOGS TO '{newest}'; SHOW BINARY LOGS")), 1)
    assert two.varve.value("SELECT count() FROM a") == "2"
    two.alter("RESUME")
    two.assert_equal()
    assert "is gone" in two.status("last_error")["a"]


def test_loaded_tables_are_handed_over(two):
    """Each joins from its own position, one of them by file and offset, with writes and DDL since."""
    two.alter("MODIFY SETTING table_filter = '!*.*', materialized_mysql_tables_list = 'a'")
    two.write("CREATE TABLE c LIKE b; INSERT INTO c VALUES (1, 'x'), (2, 'y')")
    gtids = "SELECT @@gtid_binlog_pos" if two.source.flavor == "mariadb" else "SELECT @@gtid_executed"
    dumps = {}
    for table, position in [("b", two.source.binlog_position), ("c", lambda: two.source.value(gtids))]:
        dumps[table] = (position(), two.write(f"SHOW CREATE TABLE {table}")[0][1])
        two.write(f"UPDATE {table} SET id = 5 WHERE id = 1; ALTER TABLE {table} ADD n INT")
        two.write("INSERT INTO a SELECT max(id) + 1, 'n' FROM a")
    two.sync()
    for table, (position, create) in dumps.items():
        two.node.query(
            "CREATE TABLE default.loaded (id Int32, v Nullable(String), _sign Int8 MATERIALIZED 1,"
            " _version UInt64 MATERIALIZED 1) ENGINE = ReplacingMergeTree(_version) ORDER BY id"
        )
        two.node.query("INSERT INTO default.loaded VALUES (1, 'x'), (2, 'y')")
        attach = f"ALTER DATABASE {two.name} ATTACH TABLE {table} FROM default.loaded AT '{position}' AS "
        assert two.node.error(attach + "'CREATE TABLE t (id INT PRIMARY KEY)'").name == "INCOMPATIBLE_COLUMNS"
        two.node.query(f"{attach} '{create}'")
    two.assert_equal()
    two.write("DELETE FROM b WHERE id = 2; DELETE FROM c WHERE id = 5")
    two.assert_equal()
    assert two.status("copied_rows") == {"a": "2", "b": "0", "c": "0"}
    assert len(set(two.status("position").values())) == 1


def test_the_password_stays_secret(make_pair, start_cluster, zookeeper):
    node = start_cluster(1)[0]
    pair = make_pair(node)
    pair.write("CREATE TABLE t (id INT PRIMARY KEY)")
    engine = pair.source.engine(pair.name)
    refusal = node.error(f"CREATE DATABASE d ON CLUSTER {CLUSTER} ENGINE = {engine}")
    assert refusal.name == "NOT_IMPLEMENTED"
    pair.follow()
    pair.alter(f"MODIFY ENGINE = {engine}")
    pair.assert_equal()
    eventually(lambda: any("MaterializedMySQL" in text for text in zookeeper.texts()))
    shown = [
        refusal.text,
        node.error(f"CREATE DATABASE d ENGINE = {engine[:-1]}, 5)").text,
        node.error(f"CREATE DATABASE d ENGINE = {engine.replace(', ', ' ')}").text,
        node.error(f"CREATE DATABASE d ENGINE = {engine[:-2]}").text,
        node.error(f"CREATE DATABASE d ENGINE = {engine} oops").text,
        node.query(f"SHOW CREATE DATABASE {pair.name}"),
        node.query("SELECT * FROM system.databases"),
        node.query("SELECT * FROM system.followed_tables"),
        node.log,
        *eventually(zookeeper.texts),
    ]
    assert [text for text in shown if PASSWORD in text] == []


def test_the_examples_of_the_manual(pair):
    pair.write("CREATE TABLE orders (id INT PRIMARY KEY, total BIGINT); INSERT INTO orders VALUES (1, 250)")
    examples = re.findall(r"^```mysql\n(.*?);\n```", (ROOT / "docs/mysql.md").read_text(), re.MULTILINE | re.DOTALL)
    real = {
        "shop": pair.name,
        "127.0.0.1:3306": pair.source.address,
        "password": PASSWORD,
        "binlog.000003:1234": pair.source.binlog_position(),
    }
    assert len(examples) == 2
    for example in examples:
        for sql in re.sub("|".join(real), lambda found: real[found[0]], example).split(";\n"):
            pair.node.query(sql)
        pair.assert_equal()
        pair.node.query(f"DROP DATABASE {pair.name}")


def test_a_backup_has_the_live_rows_and_no_password(two):
    two.write("UPDATE a SET v = 'z' WHERE id = 1; DELETE FROM a WHERE id = 2; DELETE FROM b")
    two.sync()
    copy = f"{two.name}_copy"
    two.node.query(f"BACKUP DATABASE {two.name} TO File('{copy}')")
    stored = [file.read_bytes() for file in (two.node.data_dir / "backups" / copy).iterdir()]
    assert stored and not any(PASSWORD.encode() in content for content in stored)
    assert two.node.error(f"RESTORE ALL FROM File('{copy}')").name == "CANNOT_RESTORE_DATABASE"

    two.node.query(f"RESTORE DATABASE {two.name} AS {copy} FROM File('{copy}')")
    two.node.query(f"INSERT INTO {copy}.b VALUES (3, 'mine')")
    assert [two.node.query(f"SELECT * FROM {copy}.{table}") for table in "ab"] == ["1\tz\n", "3\tmine\n"]
    two.node.query(f"DROP DATABASE {copy}")
