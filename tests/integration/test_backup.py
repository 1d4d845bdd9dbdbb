"""BACKUP and RESTORE on one server: what comes back, increments, damage, and where a backup may be."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import Node, eventually
from harness.replicated import files
from harness.s3 import KEY_ID, SECRET, S3Server

pytestmark = pytest.mark.xdist_group("backup")

ODD = "`../a\\tb\\n'c`"
SHOP = f"""
    CREATE DATABASE shop COMMENT 'the shop';
    CREATE TABLE shop.orders (id UInt64, month UInt8, cents Int32, old String) PARTITION BY month ORDER BY id;
    CREATE TABLE shop.totals (month UInt8, ids AggregateFunction(uniqExact, UInt64))
        ENGINE = AggregatingMergeTree ORDER BY month;
    CREATE MATERIALIZED VIEW shop.to_totals TO shop.totals
        AS SELECT month, uniqExactState(id) AS ids FROM shop.orders GROUP BY month;
    CREATE MATERIALIZED VIEW shop.copies ENGINE = MergeTree ORDER BY id AS SELECT orders.id AS id FROM shop.orders;
    CREATE TABLE shop.wanted (id UInt64, tags Array(Nullable(String))) ENGINE = Memory;
    CREATE VIEW shop.picked AS SELECT shop.orders.id FROM shop.orders WHERE id IN (SELECT id FROM shop.wanted);
    CREATE TABLE shop.{ODD} (line String) ENGINE = Log;
    CREATE TABLE shop.latest (id UInt8, state String) ENGINE = ReplacingMergeTree ORDER BY id;
    SYSTEM STOP MERGES;
    INSERT INTO shop.orders SELECT number, number % 3, number * 7, 'x' FROM numbers(3000);
    INSERT INTO shop.wanted VALUES (5, ['a', NULL]), (6, []);
    INSERT INTO shop.{ODD} VALUES ('z');
    INSERT INTO shop.{ODD} VALUES ('a');
    INSERT INTO shop.latest VALUES (1, 'old');
    INSERT INTO shop.latest VALUES (1, 'new');
    ALTER TABLE shop.orders DROP COLUMN old, ADD COLUMN note String DEFAULT 'before';
    ALTER TABLE shop.orders MODIFY COLUMN note String DEFAULT 'after';
    ALTER TABLE shop.orders UPDATE cents = -1 WHERE id % 10 = 0;
    DELETE FROM shop.orders WHERE id % 100 = 1
"""
QUESTIONS = [
    "SELECT * FROM orders ORDER BY id",
    "SELECT month, uniqExactMerge(ids) FROM totals GROUP BY month ORDER BY month",
    "SELECT count(), sum(id) FROM copies",
    "SELECT * FROM wanted",
    "SELECT * FROM picked ORDER BY 1",
    f"SELECT * FROM {ODD}",
    "SELECT * FROM latest FINAL",
    "SHOW TABLES",
]


class StallingS3(BaseHTTPRequestHandler):
    """Passes requests on to the S3 server, but holds each upload of a part until `resume` is set."""

    def pass_on(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command == "PUT" and self.path.endswith(".part"):
            self.server.stalled.set()
            self.server.resume.wait(60)
        reply = self.server.s3.request(self.command, self.path, body)
        self.send_response(reply.status)
        for name in ("Content-Length", "ETag"):
            if name in reply.headers:
                self.send_header(name, reply.headers[name])
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_HEAD = do_PUT = do_DELETE = pass_on  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    server = S3Server(tmp_path_factory.mktemp("s3"))
    server.create_bucket("vault")
    yield server
    server.kill()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("backups")


@pytest.fixture(scope="module")
def source(tmp_path_factory, folder):
    """Has the database shop, and its backup File('shop')."""
    node = Node(tmp_path_factory.mktemp("source"), backups_path=str(folder)).start()
    for sql in SHOP.split(";"):
        node.query(sql)
    node.query("BACKUP DATABASE shop TO File('shop')")
    yield node
    node.kill()


@pytest.fixture
def empty(start_node, source, folder):
    return start_node(backups_path=str(folder))


def answers(node, database="shop"):
    return [node.query(sql, database=database) for sql in QUESTIONS]


def parts_in(backup):
    return sorted(backup.glob("*.part"))


def test_everything_comes_back_on_an_empty_server(source, empty):
    ((backup_id, status),) = source.rows("BACKUP ALL TO Disk('backups', 'nightly/all')")
    listed = source.rows(f"SELECT status, num_files = num_entries, error FROM system.backups WHERE id = '{backup_id}'")
    assert listed == [[status, "1", ""]] and status == "BACKUP_CREATED"

    assert empty.value("RESTORE ALL FROM File('nightly/all') SETTINGS id = 'mine'") == "mine\tRESTORED"
    assert answers(empty) == answers(source)
    for sql in ("SHOW CREATE DATABASE shop", "SHOW CREATE TABLE shop.orders", "SHOW CREATE TABLE shop.copies"):
        assert empty.query(sql) == source.query(sql)
    empty.restart()
    assert empty.query(QUESTIONS[0], database="shop") == answers(source)[0]


def test_a_database_under_another_name_refers_to_its_own_tables(source, empty):
    empty.query("RESTORE DATABASE shop AS copy FROM File('shop')")
    assert answers(empty, "copy") == answers(source)
    empty.query("INSERT INTO copy.orders (id, month) VALUES (9000, 7)")
    assert empty.value("SELECT max(id) FROM copy.copies") == "9000"
    assert empty.value("SELECT uniqExactMerge(ids) FROM copy.totals WHERE month = 7") == "1"

    empty.query("RESTORE TABLE shop.orders AS o, TABLE shop.copies AS c FROM File('shop')")
    empty.query("INSERT INTO o (id) VALUES (9001)")
    assert empty.value("SELECT count(), max(id) FROM c") == "3001\t9001"
    assert "shop" not in empty.query("SHOW DATABASES")


def test_choosing_partitions_tables_and_structure(source, empty):
    months = "SELECT arraySort(groupUniqArray(month)) FROM {}"
    source.query("BACKUP TABLE shop.orders AS some PARTITIONS 0, ID '2', TABLE shop.latest TO File('some')")
    empty.query("RESTORE TABLE some, TABLE shop.latest FROM File('some')")
    assert empty.value(months.format("some")) == "[0,2]"
    empty.query("RESTORE TABLE some AS one PARTITION 2 FROM File('some')")
    assert empty.value(months.format("one")) == "[2]"

    empty.query("RESTORE DATABASE shop AS bare EXCEPT TABLES copies, picked FROM File('shop') SETTINGS structure_only")
    assert empty.value("SELECT count(), sum(total_rows) FROM system.tables WHERE database = 'bare'") == "6\t0"
    source.query("BACKUP ALL EXCEPT DATABASES shop TO File('nothing')")
    assert empty.error("RESTORE DATABASE shop FROM File('nothing')").name == "CANNOT_RESTORE_DATABASE"
    assert empty.error("RESTORE TABLE shop.absent FROM File('shop')").name == "CANNOT_RESTORE_TABLE"


def test_a_table_that_exists_must_fit_and_be_empty(source, empty):
    restore = "RESTORE TABLE shop.orders AS t FROM File('shop')"
    empty.query("CREATE TABLE t (id UInt64) ORDER BY id")
    assert "another definition" in empty.error(restore).text
    assert empty.error(restore + " SETTINGS allow_different_table_def = 1").name == "INCOMPATIBLE_COLUMNS"

    # These columns have no history, so the parts cannot be taken as they are.
    columns = "id UInt64, month UInt8, cents Int32, note String DEFAULT 'after'"
    empty.query(f"CREATE OR REPLACE TABLE t ({columns}) PARTITION BY month ORDER BY id")
    empty.query("CREATE MATERIALIZED VIEW seen ENGINE = Memory AS SELECT id FROM t")
    empty.query(restore)
    assert empty.query("SELECT * FROM t ORDER BY id") == answers(source)[0]
    assert empty.error(restore).name == "CANNOT_RESTORE_TABLE"
    empty.query(restore + " SETTINGS allow_non_empty_tables = true")
    assert empty.value("SELECT count(), (SELECT count() FROM seen) FROM t") == "5940\t0"


def test_a_chain_of_increments_stores_each_file_once(empty, folder):
    empty.query("CREATE TABLE t (id UInt64, p UInt8) PARTITION BY p ORDER BY id")
    changes = ["INSERT INTO t SELECT number, 0 FROM numbers(1000)", "INSERT INTO t VALUES (1, 1)"]
    for n, change in enumerate([*changes, "DELETE FROM t WHERE id = 5"]):
        empty.query(change)
        empty.query(f"BACKUP TABLE t TO File('day{n}')" + (f" SETTINGS base_backup = File('day{n - 1}')" if n else ""))
        assert len(parts_in(folder / f"day{n}")) == 1
    for n, count in enumerate(["1000", "1001", "1000"]):
        empty.query(f"RESTORE TABLE t AS t{n} FROM File('day{n}')")
        assert empty.value(f"SELECT count() FROM t{n}") == count

    restore = "RESTORE TABLE t AS u FROM File('day2')"
    (folder / "day1").rename(folder / "moved")
    assert empty.error(restore).name == "NO_BASE_BACKUP"
    assert empty.error(restore + " SETTINGS base_backup = File('day0')").name == "WRONG_BASE_BACKUP"
    empty.query(restore + " SETTINGS base_backup = File('moved')")
    assert empty.query("SELECT * FROM u ORDER BY ALL") == empty.query("SELECT * FROM t ORDER BY ALL")

    parts_in(folder / "day0")[0].unlink()
    assert empty.error("RESTORE TABLE t AS v FROM File('moved')").name == "BACKUP_DAMAGED"
    empty.query("BACKUP TABLE t TO File('healed') SETTINGS base_backup = File('moved')")
    empty.query("RESTORE TABLE t AS v FROM File('healed')")
    assert empty.value("SELECT count() FROM v") == "1000"


def test_damage_to_any_file_is_refused_and_leaves_nothing(empty, folder):
    backup = shutil.copytree(folder / "shop", folder / "damaged")
    restore = "RESTORE ALL FROM File('damaged')"
    for file in sorted(backup.iterdir()):
        whole = file.read_bytes()
        middle = len(whole) // 2
        for damaged in (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], whole[:-1], b""):
            file.write_bytes(damaged)
            error = empty.error(restore)
            assert error.name == "BACKUP_DAMAGED" and file.name in error.text
        file.unlink()
        assert empty.error(restore).name == ("BACKUP_NOT_FOUND" if file.name == ".backup" else "BACKUP_DAMAGED")
        file.write_bytes(whole)
    manifest = backup / ".backup"
    manifest.write_bytes(manifest.read_bytes().replace(b"varve backup\t1", b"varve backup\t2"))
    assert empty.error(restore).name == "BACKUP_VERSION_NOT_SUPPORTED"

    assert "shop" not in empty.query("SHOW DATABASES") and files(empty) == []
    assert empty.value("SELECT DISTINCT status FROM system.backups") == "RESTORE_FAILED"


def test_a_damaged_table_gives_no_backup(empty, folder):
    empty.query("CREATE TABLE t ORDER BY number AS SELECT number, cityHash64(number) FROM numbers(10000)")
    with files(empty)[0].open("r+b") as part:
        part.seek(1000)
        part.write(b"damage")
    assert empty.error("BACKUP TABLE t TO File('of damage')").name == "CORRUPTED_DATA"
    assert not (folder / "of damage").exists()


def test_what_is_refused(source, folder, tmp_path):
    (folder / "link").symlink_to(tmp_path)
    before = sorted(folder.iterdir())
    for rest, code in [
        ("ALL TO File('shop')", "BACKUP_ALREADY_EXISTS"),
        ("ALL TO File('../out')", "BAD_ARGUMENTS"),
        (f"ALL TO File('{tmp_path}/out')", "BAD_ARGUMENTS"),
        ("ALL TO File('link/out')", "BAD_ARGUMENTS"),
        ("ALL TO File('')", "BAD_ARGUMENTS"),
        ("ALL TO Disk('other', 'x')", "BAD_ARGUMENTS"),
        ("ALL TO Tape('x')", "BAD_ARGUMENTS"),
        (f"ALL TO S3('{source.url}/unlisted/x')", "UNACCEPTABLE_URL"),
        ("ALL TO File('x') SETTINGS password = 'p'", "NOT_IMPLEMENTED"),
        ("ALL TO File('x') SETTINGS no_such_setting = 1", "UNKNOWN_SETTING"),
        ("ALL TO File('x') SETTINGS base_backup = File('absent')", "BACKUP_NOT_FOUND"),
        ("TABLE shop.absent TO File('x')", "UNKNOWN_TABLE"),
        ("DATABASE absent TO File('x')", "UNKNOWN_DATABASE"),
        ("TABLE system.parts TO File('x')", "CANNOT_BACKUP_TABLE"),
        ("TABLE shop.wanted PARTITION 1 TO File('x')", "BAD_ARGUMENTS"),
        ("TABLE shop.orders AS t, TABLE shop.latest AS t TO File('x')", "BAD_ARGUMENTS"),
    ]:
        assert source.error(f"BACKUP {rest}").name == code, rest
    assert source.error("BACKUP ALL TO File('x')", readonly=1).name == "READONLY"
    assert sorted(folder.iterdir()) == before and list(tmp_path.iterdir()) == []


def test_s3_with_increments_and_hidden_keys(s3, start_node, folder, source):
    node = start_node(backups_path=str(folder), s3=[{"url": f"{s3.url}/vault/", "access": "write"}], log_level="debug")
    node.query("RESTORE DATABASE shop FROM File('shop')")
    full, later = (f"S3('{s3.url}/vault/{name}', '{KEY_ID}', '{SECRET}')" for name in ("full", "later"))
    node.query(f"BACKUP DATABASE shop TO {full}")
    assert node.error(f"BACKUP DATABASE shop TO {full}").name == "BACKUP_ALREADY_EXISTS"
    node.query("INSERT INTO shop.orders (id) VALUES (9000)")
    node.query(f"BACKUP DATABASE shop TO {later} SETTINGS base_backup = {full}, id = 'later'")
    assert node.value("SELECT num_entries < num_files FROM system.backups WHERE id = 'later'") == "1"
    node.query(f"RESTORE DATABASE shop AS again FROM {later}")
    assert answers(node, "again") == answers(node)

    node.query("SYSTEM FLUSH LOGS")
    tables = [node.query(f"SELECT * FROM system.{table}") for table in ("backups", "query_log")]
    kept = [*tables, node.log, s3.get("vault/later/.backup").decode()]
    assert all("vault/full" in text and SECRET not in text for text in kept)


def test_a_backup_that_is_cancelled_or_cut_off_is_none(s3, start_node):
    with ThreadingHTTPServer(("127.0.0.1", 0), StallingS3) as slow, ThreadPoolExecutor() as pool:
        slow.s3, slow.stalled, slow.resume = s3, threading.Event(), threading.Event()
        url = f"http://127.0.0.1:{slow.server_port}/vault/"
        node = start_node(s3=[{"url": url, "access": "write", "access_key_id": KEY_ID, "secret_access_key": SECRET}])
        node.query("CREATE TABLE t PARTITION BY number ORDER BY number AS SELECT number FROM numbers(3)")
        backup = f"BACKUP TABLE t TO S3('{url}slow') SETTINGS id = 'slow' ASYNC"
        pool.submit(slow.serve_forever, 0.05)
        try:
            assert node.value(backup) == "slow\tCREATING_BACKUP"
            assert slow.stalled.wait(60)
            node.query("INSERT INTO t VALUES (7)")
            node.query("KILL QUERY WHERE query_id = 'slow'")
            slow.resume.set()
            eventually(lambda: node.value("SELECT status FROM system.backups"), "BACKUP_CANCELLED")

            slow.stalled.clear()
            slow.resume.clear()
            node.query(backup)
            assert slow.stalled.wait(60)
            node.restart()
            assert "cut off" in node.error(f"RESTORE TABLE t AS u FROM S3('{url}slow')").text
        finally:
            slow.resume.set()
            slow.shutdown()
