"""Every kind of statement is refused to each user who lacks its right, and runs for the first who has it."""

import re

import pytest

from harness import ROOT, QueryError
from harness.users import USERS

pytestmark = pytest.mark.xdist_group("access")

UNBUILT = "NOT_IMPLEMENTED"
TWIN = "CREATE TABLE shop.u AS shop.t"
VIEW = "CREATE MATERIALIZED VIEW shop.v ENGINE = Memory AS SELECT k FROM shop.t"
DETACHED = "ALTER TABLE shop.t DETACH PARTITION 1"
EXPIRY = "ALTER TABLE shop.t MODIFY TTL toDate('2100-01-01') + k"
CASES = []


def case(kind, user, sql, before=None, error=None):
    """`error` is how the statement fails once it is allowed, on a server that has no cluster and follows nothing."""
    CASES.append(pytest.param(kind, user, sql, before, error, id=sql))


def alter(kind, user, command, **more):
    case(f"AlterCommand.{kind}", user, f"ALTER TABLE shop.t {command}", **more)


def system(user, command, operand="", **more):
    case("System." + command.lower().replace(" ", "_"), user, f"SYSTEM {command} {operand}", **more)


case("Query", "nobody", "SELECT number FROM numbers(3)")
case("Query", "reader", "SELECT * FROM shop.t")
case("Query", "default", "SELECT * FROM file('a.csv', CSV, 'k UInt8')", error="FILE_DOESNT_EXIST")
case("Query", "default", "SELECT * FROM s3('http://127.0.0.1:1/lake/a.csv')", error="UNACCEPTABLE_URL")
case("Insert", "writer", "INSERT INTO shop.t VALUES (2, '')")
case("Insert", "default", "INSERT INTO shop.t SELECT * FROM vault.t")
case("Insert", "default", "INSERT INTO FUNCTION file('out.csv') SELECT 1")
case("Explain", "reader", "EXPLAIN SELECT * FROM shop.t")
case("Explain", "reader", "EXPLAIN ESTIMATE SELECT * FROM shop.t")
case("Describe", "reader", "DESCRIBE shop.t")
case("Describe", "reader", "DESCRIBE (SELECT * FROM shop.t)")
case("Set", "nobody", "SET max_threads = 1")
case("Use", "nobody", "USE default")
case("Use", "reader", "USE shop")
case("ShowCreate", "reader", "SHOW CREATE TABLE shop.t")
case("ShowCreate", "reader", "SHOW CREATE DATABASE shop")
case("Exists", "reader", "EXISTS shop.t")
case("Exists", "reader", "EXISTS shop.missing")
case("Exists", "reader", "EXISTS DATABASE shop")
case("Check", "reader", "CHECK TABLE shop.t")
case("Check", "default", "CHECK ALL TABLES")
case("KillQuery", "nobody", "KILL QUERY WHERE 0")
case("Optimize", "writer", "OPTIMIZE TABLE shop.t FINAL")

for listing in ("databases", "settings", "clusters", "functions", "engines", "processlist"):
    case(f"Show.{listing}", "nobody", f"SHOW {listing.upper()}" + (" LIKE '%'" if listing == "settings" else ""))
case("Show.tables", "reader", "SHOW TABLES FROM shop")
case("Show.columns", "reader", "SHOW COLUMNS FROM shop.t")
case("Show.indexes", "nobody", "SHOW INDEXES FROM shop.t", error=UNBUILT)
case("Show.merges", "nobody", "SHOW MERGES", error=UNBUILT)

case("CreateDatabase", "owner", "CREATE DATABASE shop", before="DROP DATABASE shop")
case(
    "CreateDatabase",
    "default",
    "CREATE DATABASE shop ENGINE = MaterializedMySQL",
    before="DROP DATABASE shop",
    error="BAD_ARGUMENTS",
)
case("AlterDatabase", "default", "ALTER DATABASE shop SYNC", error=UNBUILT)
case("CreateTable.table", "owner", "CREATE TABLE shop.u (k UInt8) ORDER BY k")
case("CreateTable.table", "owner", "CREATE OR REPLACE TABLE shop.t ORDER BY k AS SELECT k FROM news.t")
case("CreateTable.table", "default", "CREATE TABLE shop.u AS vault.t")
case("CreateTable.table", "default", "CREATE TABLE shop.u ORDER BY k AS SELECT k FROM vault.t")
case("CreateTable.table", "nobody", "CREATE TEMPORARY TABLE u AS SELECT 1")
case("CreateTable.table", "default", "CREATE TEMPORARY TABLE u (k UInt8) ENGINE = Log")
case("CreateTable.view", "owner", "CREATE VIEW shop.v AS SELECT * FROM news.t")
case("CreateTable.materialized_view", "owner", VIEW)
case("Rename", "owner", "RENAME TABLE shop.t TO shop.u")
case("Rename", "owner", "EXCHANGE TABLES shop.t AND shop.u", before=TWIN)
case("Rename", "default", "RENAME TABLE news.t TO shop.u")
case("Rename", "default", "RENAME TABLE shop.t TO news.u")
case("Rename", "default", "RENAME DATABASE vault TO shop", before="DROP DATABASE shop")
case("Drop.drop", "owner", "DROP TABLE shop.t")
case("Drop.drop", "owner", "DROP DATABASE shop")
case("Drop.drop", "default", "DROP TABLE shop.t, news.t")
case("Undrop", "owner", "UNDROP TABLE shop.t", before="DROP TABLE shop.t")
case("Backup", "default", "BACKUP TABLE shop.t TO File('rights')")
case("Backup", "default", "RESTORE TABLE shop.t FROM File('missing')", error="BACKUP_NOT_FOUND")
case("Drop.detach", "owner", "DETACH TABLE shop.t")
case("Drop.attach", "owner", "ATTACH TABLE shop.t", before="DETACH TABLE shop.t")
case("Drop.truncate", "writer", "TRUNCATE TABLE shop.t")
case("Drop.truncate", "default", "TRUNCATE TABLE system.query_log")

alter("update", "writer", "UPDATE s = 'x' WHERE 1")
alter("update", "default", "UPDATE s = (SELECT any(s) FROM vault.t) WHERE 1")
alter("delete_", "writer", "DELETE WHERE k = 1")
alter("delete_", "default", "DELETE WHERE k IN (SELECT k FROM vault.t)")
alter("drop_partition", "writer", "DROP PARTITION 1")
alter("detach_partition", "writer", "DETACH PARTITION 1")
alter("drop_detached", "writer", "DROP DETACHED PARTITION 1 SETTINGS allow_drop_detached = 1", before=DETACHED)
alter("attach_partition", "writer", "ATTACH PARTITION 1", before=DETACHED)
alter("attach_partition", "default", "ATTACH PARTITION 1 FROM vault.t")
alter("replace_partition", "owner", "REPLACE PARTITION 1 FROM news.t")
alter("move_partition", "writer", "MOVE PARTITION 1 TO TABLE shop.u", before=TWIN)
alter("move_partition", "default", "MOVE PARTITION 1 TO TABLE news.t")
alter("move_to_shard", "owner", "MOVE PARTITION 1 FROM SHARD 1 TO SHARD 2", error=UNBUILT)
alter("add_column", "owner", "UPDATE s = '' WHERE 0, ADD COLUMN n UInt8")
alter("drop_column", "owner", "DROP COLUMN IF EXISTS n")
alter("clear_column", "owner", "CLEAR COLUMN s")
alter("rename_column", "owner", "RENAME COLUMN IF EXISTS n TO m")
alter("comment_column", "owner", "COMMENT COLUMN s 'text'")
alter("modify_column", "owner", "MODIFY COLUMN s String DEFAULT 'x'")
alter("remove_column_property", "owner", "MODIFY COLUMN s REMOVE DEFAULT")
alter("materialize_column", "owner", "MATERIALIZE COLUMN s")
alter("add_index", "owner", "ADD INDEX j k TYPE minmax")
alter("drop_index", "owner", "DROP INDEX i")
alter("clear_index", "owner", "CLEAR INDEX i")
alter("materialize_index", "owner", "MATERIALIZE INDEX i")
alter("add_constraint", "owner", "ADD CONSTRAINT d CHECK k > 0")
alter("drop_constraint", "owner", "DROP CONSTRAINT c")
alter("add_projection", "owner", "ADD PROJECTION p (SELECT s ORDER BY s)", error=UNBUILT)
for verb in ("drop", "clear", "materialize"):
    alter(f"{verb}_projection", "owner", f"{verb.upper()} PROJECTION p", error=UNBUILT)
alter("modify_order_by", "owner", "ADD COLUMN n UInt8, MODIFY ORDER BY (k, n)")
alter("modify_sample_by", "owner", "MODIFY SAMPLE BY k", error=UNBUILT)
alter("remove_sample_by", "owner", "REMOVE SAMPLE BY", error=UNBUILT)
case("AlterCommand.modify_ttl", "owner", EXPIRY)
alter("remove_ttl", "owner", "REMOVE TTL", before=EXPIRY)
alter("materialize_ttl", "owner", "MATERIALIZE TTL", before=EXPIRY)
alter("modify_setting", "owner", "MODIFY SETTING parts_to_throw_insert = 999")
alter("reset_setting", "owner", "RESET SETTING parts_to_throw_insert")
alter("modify_comment", "owner", "MODIFY COMMENT 'text'")
case("AlterCommand.modify_query", "owner", "ALTER TABLE shop.v MODIFY QUERY SELECT k FROM news.t", before=VIEW)
case("AlterCommand.modify_query", "default", "ALTER TABLE shop.v MODIFY QUERY SELECT k FROM vault.t", before=VIEW)

for verb in ("STOP", "START"):
    for work in ("MERGES", "TTL MERGES"):
        system("owner", f"{verb} {work}", "shop.t")
        system("default", f"{verb} {work}")
    for work in ("FETCHES", "REPLICATED SENDS", "REPLICATION QUEUES"):
        system("default", f"{verb} {work}", "shop.t", error=UNBUILT)
system("default", "STOP DISTRIBUTED SENDS", "shop.t", error=UNBUILT)
system("writer", "START DISTRIBUTED SENDS", "shop.t", error="BAD_ARGUMENTS")
system("writer", "FLUSH DISTRIBUTED", "shop.t", error="BAD_ARGUMENTS")
system("writer", "SYNC REPLICA", "shop.t", error="BAD_ARGUMENTS")
system("default", "RESTART REPLICA", "shop.t", error=UNBUILT)
system("default", "RESTORE REPLICA", "shop.t", error="NO_ZOOKEEPER")
system("default", "DROP REPLICA", "'r' FROM TABLE shop.t", error="NO_ZOOKEEPER")
system("default", "RESTORE TABLES")
system("default", "FLUSH LOGS")
system("default", "RELOAD CONFIG")
system("default", "COPY SCHEMA", "FROM 'server2'", error="NO_ZOOKEEPER")


def outcome(client, sql, user):
    try:
        client.query(sql, user=user, database="default")
    except QueryError as error:
        return error.name
    return None


@pytest.mark.parametrize(("kind", "user", "sql", "before", "error"), CASES)
def test_a_statement_needs_its_right(shop, kind, user, sql, before, error):
    if before:
        shop.query(before)
    weaker = list(USERS)[: list(USERS).index(user)]
    assert [outcome(shop, sql, other) for other in weaker] == ["ACCESS_DENIED"] * len(weaker)
    assert outcome(shop, sql, user) == error


def test_every_kind_in_the_syntax_tree_has_a_case():
    headers = "".join((ROOT / "sql/ast" / name).read_text() for name in ("statement.h", "definition.h"))
    tree = re.sub(r"//.*", "", headers)

    def names(pattern):
        return re.findall(r"\w+", re.search(pattern, tree, re.DOTALL)[1])

    kinds = set(names(r"struct Statement \{\s*std::variant<(.*?)>")) - {"Alter"}
    for node in ("AlterCommand", "CreateTable", "Drop", "Show", "System"):
        kinds.discard(node)
        kinds.update(f"{node}.{kind}" for kind in names(rf"struct {node} \{{\s*enum class \w+ \{{(.*?)\}}"))
    assert kinds == {case.values[0] for case in CASES}
