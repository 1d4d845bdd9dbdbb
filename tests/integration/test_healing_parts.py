"""Parts that are lost or damaged, damaged journals, gaps in the log, and disks that fill up or fail."""

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import eventually
from harness.cluster import CLUSTER
from harness.failing_disk import FailingDisk, build_library
from harness.proxy import Proxy
from harness.replicated import CREATE, IDS, TABLE_PATH, create, files, sync, znodes

PLAIN = "CREATE TABLE t (id UInt64, p UInt8) ENGINE = MergeTree PARTITION BY p ORDER BY id"
TOTAL = "SELECT count(), sum(id) FROM t WHERE id > 0"
ASIDE = "SELECT name, reason FROM system.detached_parts ORDER BY name"


def fill(node, seed, rows=4000, table="t"):
    """One part, whose file is mostly incompressible values."""
    node.query(f"INSERT INTO {table} (id, p) SELECT cityHash64(number, {seed}), 0 FROM numbers({rows})")


def path_of(node, part):
    return Path(node.value(f"SELECT path FROM system.parts WHERE table = 't' AND name = '{part}'"))


def flip(path, offset=5000):
    with path.open("r+b") as file:
        file.seek(offset, 0 if offset >= 0 else 2)
        byte = file.read(1)[0]
        file.seek(-1, 1)
        file.write(bytes([byte ^ 0x10]))


def replica(node, columns):
    return node.value(f"SELECT {columns} FROM system.replicas WHERE table = 't' FORMAT TSVRaw")


def write_alone(writer, other, *statements):
    """Leaves `writer` down, as the only holder of what the statements wrote, and `other` up."""
    other.stop()
    for statement in statements:
        writer.query(statement)
    writer.stop()
    other.start()


def drop_first_replica(node, table="t"):
    node.query(f"SYSTEM DROP REPLICA 'server1' FROM TABLE {table}")


def trim_whole_log(zookeeper):
    with zookeeper.client() as client:
        for name in client.get_children(f"{TABLE_PATH}/log"):
            client.delete(f"{TABLE_PATH}/log/{name}")


@pytest.fixture
def pair(start_cluster):
    a, b = start_cluster()
    create(a, b)
    return a, b


@pytest.fixture(scope="session")
def disk_library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("disk"))


# The only copy is gone.


def test_the_writers_disk_is_lost_right_after_the_reply(pair):
    a, b = pair
    rows = "".join(f"{n * 0x9E3779B97F4A7C15 % 2**64}\t{n % 40}\n" for n in range(100_000))
    assert a.request(rows, query="INSERT INTO t FORMAT TSV").headers["X-Varve-Copies"] == "2"
    a.kill()
    b.kill()
    shutil.rmtree(a.data_dir)
    sync(b.start())
    assert b.value("SELECT count(), uniqExact(p) FROM t") == "100000\t40"
    assert "fetched part" not in b.log


def test_a_part_is_lost_once_its_wiped_holder_denies_it_and_the_ddl_queue_goes_on(pair):
    a, b = pair
    a.query("INSERT INTO t VALUES (1, 0)")
    write_alone(a, b, "INSERT INTO t VALUES (2, 0), (3, 1)")
    b.query(f"ALTER TABLE t ON CLUSTER {CLUSTER} DELETE WHERE id = 9", distributed_ddl_task_timeout=0)
    eventually(lambda: "server1 may have" in replica(b, "behind_reason"))
    assert replica(b, "lost_part_count") == "0"

    shutil.rmtree(a.data_dir)
    a.start()
    eventually(lambda: replica(b, "lost_part_count"), "2")
    assert "Send the statement again" in replica(b, "loss_reason")
    assert "part 0_1_1_0 is lost" in b.log
    b.query(f"CREATE DATABASE later ON CLUSTER {CLUSTER}")
    b.query("INSERT INTO t VALUES (1, 0)")
    b.query("INSERT INTO t VALUES (2, 0), (3, 1)")
    b.query("OPTIMIZE TABLE t FINAL")
    sync(a, b)
    assert a.query(IDS) == b.query(IDS) == "1\n2\n3\n"


def test_a_holder_that_only_lost_its_znodes_is_waited_for(pair, zookeeper):
    a, b = pair
    write_alone(a, b, "INSERT INTO t VALUES (1, 0)")
    with zookeeper.client() as client:
        client.delete(f"{TABLE_PATH}/replicas/server1", recursive=True)
    eventually(lambda: replica(b, "total_replicas"), "1")
    b.restart()
    eventually(lambda: "server1 may have" in replica(b, "behind_reason"))
    sync(a.start(), b)
    assert (b.query(IDS), replica(b, "lost_part_count")) == ("1\n", "0")


def test_a_lost_merge_keeps_the_sources_that_survive_and_a_returning_holder_sets_its_part_aside(pair):
    a, b = pair
    a.query("INSERT INTO t VALUES (1, 0)")
    sync(b)
    write_alone(a, b, "INSERT INTO t VALUES (2, 0)", "OPTIMIZE TABLE t FINAL")
    drop_first_replica(b)
    sync(b)
    assert (b.query(IDS), replica(b, "lost_part_count")) == ("1\n", "1")
    b.query("INSERT INTO t VALUES (1, 0)")
    b.query("INSERT INTO t VALUES (2, 0)")
    b.restart()
    assert (b.query(IDS), replica(b, "lost_part_count")) == ("1\n2\n", "1")

    sync(a.start())
    assert a.query(IDS) == "1\n2\n"
    assert a.rows(ASIDE) == [["lost_0_0_1_1", "lost"]]
    a.query("ALTER TABLE t ATTACH PART 'lost_0_0_1_1'")
    assert (a.query(IDS), a.query(ASIDE)) == ("1\n1\n2\n2\n", "")


def test_a_retry_that_waits_for_rows_that_are_lost_stores_them(pair):
    a, b = pair
    insert = "INSERT INTO t VALUES (1, 0)"
    write_alone(a, b, insert)
    eventually(lambda: "server1 may have" in replica(b, "behind_reason"))
    with ThreadPoolExecutor(1) as pool:
        retry = pool.submit(b.query, insert)
        eventually(lambda: b.value("SELECT count() FROM system.processes WHERE query LIKE 'INSERT%'"), "1")
        drop_first_replica(b)
        retry.result()
    assert b.query(IDS) == "1\n"


def test_a_holder_that_returns_after_the_log_was_trimmed_sets_its_lost_part_aside(pair, zookeeper):
    a, b = pair
    write_alone(a, b, "INSERT INTO t VALUES (1, 0)")
    drop_first_replica(b)
    sync(b)
    b.query("INSERT INTO t VALUES (2, 0)")
    trim_whole_log(zookeeper)
    sync(a.start())
    assert (a.query(IDS), a.rows(ASIDE)) == ("2\n", [["lost_0_0_0_0", "lost"]])
    a.query("ALTER TABLE t ATTACH PART 'lost_0_0_0_0'")
    assert a.query(IDS) == "1\n2\n"


def test_a_merge_whose_sources_all_survive_is_not_lost(pair):
    a, b = pair
    for n in (1, 2):
        a.query(f"INSERT INTO t VALUES ({n}, 0)")
    write_alone(a, b, "OPTIMIZE TABLE t FINAL")
    drop_first_replica(b)
    sync(b)
    assert (b.query(IDS), replica(b, "lost_part_count")) == ("1\n2\n", "0")


def test_a_lost_change_of_type_is_made_again_and_a_lost_update_leaves_the_old_rows(start_cluster):
    a, b = start_cluster()
    create(a, b, sql=CREATE.replace("p UInt8", "p UInt8, x UInt8"))
    a.query("INSERT INTO t VALUES (1, 0, 7)")
    sync(b)
    write_alone(a, b, "ALTER TABLE t UPDATE x = 8 WHERE 1", "ALTER TABLE t MODIFY COLUMN x String")
    drop_first_replica(b)
    b.query("INSERT INTO t VALUES (2, 0, '9')")
    sync(b)
    assert b.rows("SELECT id, x, toTypeName(x) FROM t ORDER BY id") == [["1", "7", "String"], ["2", "9", "String"]]
    assert replica(b, "lost_part_count") == "2"


def test_an_insert_is_lost_whole_with_its_views(pair):
    a, b = pair
    create(a, b, sql=CREATE.replace("TABLE t", "TABLE u").replace("/t'", "/u'"))
    for node in pair:
        node.query("CREATE MATERIALIZED VIEW v TO u AS SELECT * FROM t")
    insert = "INSERT INTO t VALUES (1, 0), (2, 1)"
    write_alone(a, b, insert)
    drop_first_replica(b)
    eventually(lambda: "server1 may have" in b.error("SYSTEM SYNC REPLICA u", receive_timeout=0.1).text)
    drop_first_replica(b, "u")
    sync(b)
    b.query(insert)
    assert b.query(IDS) == b.query("SELECT id FROM u ORDER BY id") == "1\n2\n"


def test_a_lost_attach_does_not_cost_the_detached_part(pair):
    a, b = pair
    a.query("INSERT INTO t VALUES (1, 0)")
    a.query("ALTER TABLE t DETACH PARTITION 0", alter_sync=2)
    write_alone(a, b, "ALTER TABLE t ATTACH PARTITION 0")
    eventually(lambda: b.rows(ASIDE), [["attaching_0_0_0_0", "attaching"]])
    drop_first_replica(b)
    sync(b)
    assert b.rows(ASIDE) == [["lost_0_0_0_0", "lost"]]
    b.query("ALTER TABLE t ATTACH PART 'lost_0_0_0_0'")
    assert b.query(IDS) == "1\n"


# A part is damaged.

DAMAGE = {
    "body": flip,
    "footer": lambda path: flip(path, -40),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:9000]),
    "missing": Path.unlink,
}


def test_a_damaged_part_never_gives_a_wrong_answer_and_is_fetched_again(pair):
    a, b = pair
    a.query("SYSTEM STOP MERGES")
    b.query("SYSTEM STOP MERGES")
    for seed in range(len(DAMAGE)):
        fill(a, seed)
    sync(b)
    expected = a.value(TOTAL)
    paths = [path_of(b, f"0_{n}_{n}_0") for n in range(len(DAMAGE))]
    b.stop()
    a.stop()
    for damage, path in zip(DAMAGE.values(), paths, strict=True):
        damage(path)

    b.start()
    eventually(lambda: len(b.rows(ASIDE)) >= 3)  # The start finds all but the flipped value.
    assert b.error("SELECT count() FROM t").name == b.error(TOTAL).name == "CORRUPTED_DATA"
    eventually(lambda: "Start a replica that has it" in replica(b, "damage_reason"))
    a.start()
    assert eventually(lambda: b.value(TOTAL)) == expected
    assert b.rows(ASIDE) == [[f"broken_0_{n}_{n}_0", "broken"] for n in range(len(DAMAGE))]
    assert [path.exists() for path in paths] == [True, True, True, False]
    eventually(lambda: replica(b, "damage_reason"), "")

    b.restart()
    b.query("ALTER TABLE t DROP DETACHED PART 'broken_0_0_0_0'")
    assert "cannot be attached" in b.error("ALTER TABLE t ATTACH PART 'broken_0_1_1_0'").text
    b.query("ALTER TABLE t DROP DETACHED PARTITION ALL")
    assert (b.query(ASIDE), b.value(TOTAL)) == ("", expected)
    eventually(lambda: [path for path in paths if path.exists()], [])


def test_a_damaged_overlay_is_fetched_again_after_check_table(start_cluster):
    a, b = start_cluster()
    create(a, b, sql=CREATE.replace("p UInt8", "p UInt8, x UInt64"))
    fill(a, 1)
    a.query("ALTER TABLE t UPDATE x = cityHash64(id) WHERE 1", alter_sync=2)
    flip(path_of(b, "0_0_0_1"))
    assert b.value("CHECK TABLE t", check_query_single_value_result=1) == "0"
    assert eventually(lambda: b.value("SELECT countIf(x = cityHash64(id)) FROM t")) == "4000"
    eventually(lambda: b.rows("CHECK TABLE t"), [["0_0_0_1", "1", ""]])


def test_a_merge_finds_damage_and_the_replica_heals(pair):
    a, b = pair
    fill(a, 1)
    fill(a, 2)
    sync(b)
    flip(path_of(b, "0_0_0_0"))
    b.query("OPTIMIZE TABLE t FINAL")
    assert b.value(TOTAL) == a.value(TOTAL)
    eventually(lambda: b.rows(ASIDE), [["broken_0_0_0_0", "broken"]])


def test_a_fetch_tells_the_lender_of_its_damage(start_cluster):
    a, b, c = start_cluster(3)
    create(a, b)
    fill(a, 1)
    sync(b)
    expected = b.value(TOTAL)
    b.stop()
    flip(path_of(a, "0_0_0_0"))
    c.query(CREATE)
    eventually(lambda: a.rows(ASIDE), [["broken_0_0_0_0", "broken"]])
    assert c.error(TOTAL).name == "NO_REPLICA_HAS_PART"
    b.start()
    assert [eventually(lambda node=node: node.value(TOTAL)) for node in (a, c)] == [expected] * 2


def test_a_replica_that_diverges_keeps_what_it_had_set_aside(pair, zookeeper):
    a, b = pair
    fill(a, 1)
    sync(b)
    damaged = path_of(b, "0_0_0_0")
    flip(damaged)
    b.query("CHECK TABLE t")
    eventually(lambda: path_of(b, "0_0_0_0") != damaged)
    a.stop()
    b.query("INSERT INTO t VALUES (1, 1)")
    b.stop()
    with zookeeper.client() as client:
        client.delete(TABLE_PATH, recursive=True)
    a.start().query("SYSTEM DROP REPLICA 'server2' FROM TABLE t")
    a.query("SYSTEM RESTORE REPLICA t")
    b.start()
    b.query("ATTACH TABLE " + eventually(lambda: b.log.split("ATTACH TABLE ")[1].split()[0]))
    assert b.rows(ASIDE) == [["broken_0_0_0_0", "broken"]] and damaged.exists()


def test_the_scrub_finds_damage_that_no_query_reads(start_cluster):
    a, b = start_cluster(scrub={"interval_ms": 100})
    create(a, b)
    fill(a, 1)
    sync(b)
    damaged = path_of(b, "0_0_0_0")
    flip(damaged)
    eventually(lambda: path_of(b, "0_0_0_0") != damaged)
    assert (b.value(TOTAL), b.rows(ASIDE)) == (a.value(TOTAL), [["broken_0_0_0_0", "broken"]])


def test_with_no_replica_the_error_names_the_part_and_a_statement_that_works(start_node):
    node = start_node()
    node.query(PLAIN)
    node.query("CREATE TABLE other ENGINE = Log AS SELECT 1 AS n")
    fill(node, 1)
    good = node.value(TOTAL)
    fill(node, 2)
    path = path_of(node, "0_2_2_0")
    flip(path)
    remedy = "ALTER TABLE default.t DETACH PART '0_2_2_0'"
    error = node.error(TOTAL)
    assert error.name == "CORRUPTED_DATA" and path.name in error.text and remedy in error.text
    assert node.value("SELECT n FROM other") == "1"
    assert [row[:4] for row in node.rows("CHECK ALL TABLES") if row[1] == "t"] == [
        ["default", "t", "0_1_1_0", "1"],
        ["default", "t", "0_2_2_0", "0"],
    ]

    flip(path)  # As a backup has it.
    assert node.rows("CHECK TABLE t PART '0_2_2_0'") == [["0_2_2_0", "1", ""]]
    assert (node.value("SELECT count() FROM t WHERE id > 0"), node.query(ASIDE)) == ("8000", "")

    flip(path)
    node.query(remedy)
    node.query("OPTIMIZE TABLE t FINAL")
    assert node.value(TOTAL) == good and path.exists()


def test_the_only_copy_can_be_given_up_while_a_logged_merge_needs_it(start_cluster):
    (a,) = start_cluster(1)
    create(a)
    fill(a, 1)
    good = a.value(TOTAL)
    fill(a, 2)
    flip(path_of(a, "0_1_1_0"))
    a.query("OPTIMIZE TABLE t FINAL", alter_sync=0)
    eventually(lambda: "Part 0_1_1_0 is damaged" in replica(a, "damage_reason"))
    assert a.error(TOTAL).name == "CORRUPTED_DATA"
    a.query("ALTER TABLE t DETACH PART '0_1_1_0'")
    sync(a)
    assert (a.value(TOTAL), a.rows(ASIDE)) == (good, [["broken_0_1_1_0", "broken"]])


def test_a_lack_of_descriptors_is_not_damage(start_node, disk_library):
    node = start_node()
    node.query(PLAIN)
    fill(node, 1)
    disk = FailingDisk(node, disk_library)
    disk.run_out_of_descriptors()
    node.restart()
    assert node.error(TOTAL).name == node.error("CHECK TABLE t").name == "CANNOT_OPEN_FILE"
    disk.mend()
    assert (node.value("SELECT count() FROM t WHERE id > 0"), node.query(ASIDE)) == ("4000", "")


# The journal is damaged.


def journal(node):
    return sorted(node.data_dir.glob("journal/0*"))


def write_history(node):
    """Returns the journal's size at a point that some of every kind of change follow, and the table's rows."""
    node.query("CREATE TABLE t (k UInt8, v UInt32) ENGINE = ReplacingMergeTree ORDER BY k")
    node.query("INSERT INTO t VALUES (1, 1), (2, 1), (3, 1)")
    middle = journal(node)[0].stat().st_size
    node.query("INSERT INTO t VALUES (1, 2)")
    node.query("OPTIMIZE TABLE t")
    node.query("SYSTEM STOP MERGES")
    node.query("ALTER TABLE t ADD COLUMN s String")
    for n in range(3, 6):
        node.query(f"INSERT INTO t VALUES (1, {n}, 'new')")
    node.query("ALTER TABLE t UPDATE v = 9 WHERE k = 2")
    node.query("DELETE FROM t WHERE k = 3")
    node.query("CREATE TABLE later ENGINE = Log AS SELECT 42 AS n")
    node.stop()
    return middle, "1\t5\tnew\n2\t9\t\n"


def test_one_damaged_copy_of_the_journal_costs_nothing(start_node):
    node = start_node()
    _, rows = write_history(node)
    for copy, damage in itertools.product((0, 1), (lambda path: flip(path, 60), Path.unlink)):
        damage(journal(node)[copy])
        node.start()
        assert (node.query("SELECT * FROM t FINAL ORDER BY k"), node.query(ASIDE)) == (rows, "")
        node.stop()


def test_with_both_copies_damaged_one_command_rebuilds_plain_tables(start_node):
    node = start_node()
    middle, rows = write_history(node)
    parts = {path.name for path in files(node)}
    for copy in journal(node):
        flip(copy, middle + 20)
    node.start()
    node.restart()
    for sql in ("SELECT count() FROM t", "INSERT INTO t VALUES (7, 7)", "SELECT * FROM later"):
        assert "SYSTEM RESTORE TABLES" in node.error(sql).text
    aside = {path.name for path in node.data_dir.glob("detached/*.part")}
    assert aside >= parts  # The records before the damage may hold a small part that a later merge replaced.
    assert node.value("SELECT count() FROM system.detached_parts WHERE reason = 'unexpected'") == str(len(aside))

    report = {row[0]: row for row in node.rows("SYSTEM RESTORE TABLES")}
    node.restart()
    assert node.query("SELECT * FROM t FINAL ORDER BY k") == rows
    assert node.value(f"SELECT n FROM recovered.{report['recovered'][1]}") == "42"
    assert node.query(ASIDE) == node.query("SYSTEM RESTORE TABLES") == ""


def test_without_a_journal_the_footers_alone_give_the_rows_back(start_node):
    node = start_node()
    node.query(PLAIN)
    for n in range(2):
        node.query(f"INSERT INTO t VALUES ({n}, 0), ({n + 10}, 1)")
    node.stop()
    shutil.rmtree(node.data_dir / "journal")
    assert "journal is missing" in node.start().error(IDS).text
    ((database, table, _, rows, _),) = node.rows("SYSTEM RESTORE TABLES")
    node.query(f"OPTIMIZE TABLE {database}.{table} FINAL")
    node.query(PLAIN)
    node.query(f"INSERT INTO t SELECT * FROM {database}.{table} WHERE id < 100")
    assert (rows, node.query(IDS)) == ("4", "0\n1\n10\n11\n")


@pytest.mark.parametrize("is_merged", [False, True])
@pytest.mark.parametrize("target", ["new", "existing", "t"])
def test_without_a_journal_rows_from_a_backup_stay_in_the_table_that_got_them(start_node, target, is_merged):
    node = start_node()
    for name in ("t", "existing"):
        node.query(f"CREATE TABLE {name} (id UInt8, a UInt8, b UInt8) ORDER BY id")
    node.query("INSERT INTO t SELECT number, 0, 0 FROM numbers(3)")
    for change in ("UPDATE a = 1, b = 1 WHERE id > 0", "UPDATE a = 2 WHERE id = 2"):
        node.query(f"ALTER TABLE t {change}")
    node.query("BACKUP TABLE t TO File('b')")
    node.query("INSERT INTO t VALUES (3, 3, 3)")
    if is_merged:  # The result names the part in the backup as one that it has replaced.
        node.query("OPTIMIZE TABLE t FINAL")
    node.query("SYSTEM STOP MERGES")
    node.query(f"RESTORE TABLE t AS {target} FROM File('b') SETTINGS allow_non_empty_tables = 1")
    node.query(f"ALTER TABLE {target} UPDATE b = 9 WHERE id = 1")

    def contents(database):
        tables = node.rows(f"SELECT DISTINCT table FROM system.parts WHERE database = '{database}'")
        return sorted(node.query(f"SELECT id, a, b FROM {database}.{table} ORDER BY ALL") for (table,) in tables)

    before = contents("default")
    assert "".join(before).count("\n") == 7
    node.stop()
    shutil.rmtree(node.data_dir / "journal")
    node.start().query("SYSTEM RESTORE TABLES")
    assert contents("recovered") == before


def test_a_replica_without_a_journal_rebuilds_and_keeps_the_rows_that_only_it_has(pair):
    a, b = pair
    a.query("CREATE TABLE plain ENGINE = Log AS SELECT 42 AS n")
    a.query("INSERT INTO t VALUES (1, 0)")
    write_alone(a, b, "INSERT INTO t VALUES (2, 0)", "OPTIMIZE TABLE t FINAL", "INSERT INTO t VALUES (3, 1)")
    for copy in journal(a):
        flip(copy, 60)
    a.start()
    assert eventually(lambda: a.query(IDS)) == "1\n2\n3\n"
    sync(b)
    assert (b.query(IDS), replica(b, "lost_part_count")) == ("1\n2\n3\n", "0")
    assert "SYSTEM RESTORE TABLES" in a.error("SELECT n FROM plain").text
    a.query("SYSTEM RESTORE TABLES")
    assert a.value("SELECT n FROM plain") == "42"


def test_restore_tables_is_refused_until_zookeeper_has_given_the_definitions(start_cluster, zookeeper):
    (a,) = start_cluster(1)
    create(a)
    a.query("CREATE TABLE plain ENGINE = Log AS SELECT 42 AS n")
    a.query("INSERT INTO t VALUES (1, 0)")
    a.stop()
    shutil.rmtree(a.data_dir / "journal")
    zookeeper.kill()
    assert a.start().error("SYSTEM RESTORE TABLES").name == "KEEPER_EXCEPTION"
    zookeeper.start()
    eventually(lambda: a.query("SYSTEM RESTORE TABLES"))
    assert a.value("SELECT n FROM plain") == "42"
    eventually(lambda: a.query(IDS), "1\n")


def test_the_only_replica_gets_its_rows_back_without_its_journal_and_its_log(start_cluster, zookeeper):
    (a,) = start_cluster(1)
    create(a)
    a.query("INSERT INTO t VALUES (1, 0), (2, 1)")
    a.stop()
    trim_whole_log(zookeeper)
    shutil.rmtree(a.data_dir / "journal")
    a.start()
    eventually(lambda: "SYSTEM RESTORE TABLES" in replica(a, "behind_reason"))
    a.query("DROP TABLE t")
    ((database, table, *_),) = a.rows("SYSTEM RESTORE TABLES")
    assert a.query(f"SELECT id FROM {database}.{table} ORDER BY id") == "1\n2\n"


# The log has been trimmed.


@pytest.mark.long
def test_replicas_behind_the_trimmed_log_adopt_a_state(start_cluster):
    cluster = start_cluster()
    a, b = cluster
    create(a, b)
    a.stop()
    b.query("INSERT INTO t VALUES (0, 1)")  # Only b has this row.
    b.stop()
    a.start()
    a.query("ALTER TABLE t ADD COLUMN x UInt8 DEFAULT 5")
    with a.one_connection() as writer:  # One by one, since INSERTs that wait together share an entry.
        for n in range(1, 1200):
            writer.query(f"INSERT INTO t (id, p) VALUES ({n}, 0)")
    eventually(lambda: "log-0000000099" not in znodes(a, f"{TABLE_PATH}/log"))
    assert 1000 <= len(znodes(a, f"{TABLE_PATH}/log")) < 1200

    b.start()
    c = cluster.add_node()
    create(c, sql=CREATE.replace("p UInt8", "p UInt8, x UInt8 DEFAULT 5"))
    sync(*cluster)
    assert [node.value("SELECT count(), uniqExact(id), min(x) FROM t") for node in cluster] == ["1200\t1200\t5"] * 3
    assert "adopts the state" in b.log and "adopts the state" in c.log
    c.restart()
    assert c.request("INSERT INTO t (id, p) VALUES (1, 0)").headers["X-Varve-Deduplicated"] == "1"


def test_adoption_follows_what_was_attached_and_detached_in_the_gap(pair, zookeeper):
    a, b = pair
    a.query("INSERT INTO t VALUES (1, 0), (2, 1)")
    sync(b)
    a.query("ALTER TABLE t DETACH PARTITION 0", alter_sync=2)
    b.stop()
    a.query("ALTER TABLE t ATTACH PARTITION 0")
    a.query("ALTER TABLE t DETACH PARTITION 1")
    trim_whole_log(zookeeper)
    sync(b.start())
    assert b.rows(ASIDE) == [["1_0_0_0", ""], ["ignored_0_0_0_0", "ignored"]]
    b.query("ALTER TABLE t ATTACH PARTITION ALL")
    assert b.query(IDS) == "1\n2\n"


@pytest.mark.parametrize("merged", [False, True], ids=["as_inserted", "merged"])
def test_a_plain_views_rows_wait_through_an_unknown_outcome_an_alter_and_an_adoption(start_cluster, zookeeper, merged):
    with Proxy(zookeeper.port) as proxy:
        cluster = start_cluster(0)
        a = cluster.add_node(zookeeper={"hosts": [proxy.address]}, clusters={})
        b = cluster.add_node(clusters={})
        create(a, b)
        a.query("CREATE TABLE target (id UInt64) ENGINE = MergeTree ORDER BY tuple()")
        a.query("CREATE MATERIALIZED VIEW v TO target AS SELECT id FROM t")
        proxy.refusing = True
        proxy.cut_at(b"source replica: ", deliver=True)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(a.query, "INSERT INTO t VALUES (1, 0)")
            eventually(lambda: b.query(IDS), "1\n")
            a.restart()
        alter = "ALTER TABLE target MODIFY COLUMN id String"
        assert "outcome is not yet known" in a.error(alter, receive_timeout=0.1).text
        a.kill()
        sync(b)
        b.query("OPTIMIZE TABLE t FINAL" if merged else "INSERT INTO t VALUES (2, 1)")
        trim_whole_log(zookeeper)
        proxy.refusing = False
        a.start().query(alter)
        assert a.rows("SELECT id, toTypeName(id) FROM target") == [["1", "String"]]


# The disk fills up or fails.


def test_on_a_full_disk_reads_and_drop_work_and_writes_resume(start_node, disk_library):
    node = start_node()
    disk = FailingDisk(node, disk_library)
    node.query(PLAIN)
    node.query(PLAIN.replace("TABLE t", "TABLE big"))
    fill(node, 1, 500_000, "big")
    fill(node, 1)
    node.query("SYSTEM STOP MERGES")
    expected = node.value(TOTAL)
    disk.leave_room(20_000)
    spread = "INSERT INTO t SELECT cityHash64(number), number % 8 FROM numbers(8000)"
    assert node.error(spread).name == "NOT_ENOUGH_SPACE"
    assert node.value(TOTAL) == expected

    # Small INSERTs take the last bytes, and then must not use up the journal's reserve.
    replies = [node.request(f"INSERT INTO t VALUES ({n + 1}, 0)") for n in range(150)]
    stored = sum(reply.status == 200 for reply in replies)
    assert 0 < stored < 100 and "NOT_ENOUGH_SPACE" in replies[-1].text
    node.restart()
    assert node.value("SELECT count() FROM t") == str(4000 + stored)
    node.query("DROP TABLE big")
    eventually(lambda: node.query(spread), "")
    node.restart()
    assert node.value("SELECT count() FROM t") == str(12000 + stored)


def test_a_failed_sync_fails_the_statement_whole(start_node, disk_library):
    node = start_node()
    disk = FailingDisk(node, disk_library)
    node.query(PLAIN)
    node.query("INSERT INTO t VALUES (1, 0)")
    disk.fail_syncs()
    for sql in ("INSERT INTO t VALUES (2, 0), (3, 1)", "ALTER TABLE t ADD COLUMN x UInt8", "TRUNCATE TABLE t"):
        assert "Input/output error" in node.error(sql).text
    assert node.query("SELECT * FROM t") == "1\t0\n"
    disk.mend()
    node.query("INSERT INTO t VALUES (4, 0)")
    node.restart()
    assert node.query("SELECT * FROM t ORDER BY id") == "1\t0\n4\t0\n"


def test_a_replica_with_a_full_disk_holds_nobody_up_and_catches_up(pair, disk_library):
    a, b = pair
    disk = FailingDisk(b, disk_library)
    for node in pair:
        node.query(CREATE.replace("TABLE t", "TABLE big").replace("/t'", "/big'"))
    fill(b, 1, 500_000, "big")
    b.query("INSERT INTO t VALUES (1, 0)")
    disk.leave_room(0)
    assert b.error("INSERT INTO t VALUES (2, 0)").name == "NOT_ENOUGH_SPACE"
    fill(a, 1, 200_000)
    eventually(lambda: "No space left" in replica(b, "behind_reason"))
    assert b.query(IDS) == "1\n"
    b.query("DROP TABLE big")
    sync(b)
    b.query("INSERT INTO t VALUES (2, 0)")
    sync(a)
    assert a.value("SELECT count() FROM t") == b.value("SELECT count() FROM t") == "200002"
