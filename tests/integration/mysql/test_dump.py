"""`varve dump` writes Dumpling's layout from one snapshot, and `varve load` reads it, Dumpling's and mydumper's."""

import gzip
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from harness import eventually
from harness.loader import finish
from harness.mysql import PASSWORD, USER, numbers
from harness.mysql_types import create_table_of_all_types
from harness.process import VARVE
from harness.s3 import KEY_ID, SECRET, S3Server

pytestmark = pytest.mark.xdist_group("mysql")

FINISHED = "Started dump at: 2021-01-01 00:00:00\nFinished dump at: 2021-01-01 00:00:01\n"


def fill(pair, table="t", rows=1000):
    pair.write(f"CREATE TABLE {table} (id INT PRIMARY KEY, note VARCHAR(40))")
    pair.write(f"INSERT INTO {table} SELECT n, CONCAT('it''s \"', n, '\"\\\\\\n') FROM {numbers(rows)}")


def names(tools):
    return sorted(path.name.replace(tools.pair.name, "db") for path in (tools.folder / "out").iterdir())


def write_folder(tools, files):
    (tools.folder / "out").mkdir()
    for name, text in files.items():
        (tools.folder / "out" / name.replace("db", tools.pair.name)).write_text(text)


def test_the_layout_is_dumplings(pair, tools):
    fill(pair, "t1", 2)
    fill(pair, "t2", 0)
    fill(pair, "other", 1)
    tables = f"{pair.name}.t1,{pair.name}.t2"
    printed = tools.run("dump", "-T", tables, "-F", "1GiB", "-t", "4", "-r", "200000", "-o", "out/")
    assert "Dumped 2 rows of 2 tables" in printed and pair.source.binlog_position() in printed
    schemas = ["db-schema-create.sql", "db.t1-schema.sql", "db.t2-schema.sql"]
    assert names(tools) == sorted([*schemas, "db.t1.0000000000000.sql", "metadata"])
    rows = (tools.folder / f"out/{pair.name}.t1.0000000000000.sql").read_text()
    assert rows.endswith(
        "INSERT INTO `t1` VALUES\n" + r"(0,'it\'s \"0\"\\\n')," + "\n" + r"(1,'it\'s \"1\"\\\n');" + "\n"
    )
    file, offset = pair.source.binlog_position().split(":")
    metadata = (tools.folder / "out/metadata").read_text()
    assert f"SHOW MASTER STATUS:\n\tLog: {file}\n\tPos: {offset}\n\tGTID:" in metadata
    assert metadata.splitlines()[-1].startswith("Finished dump at: ")
    assert "already holds a dump" in tools.dump(status=1)


def test_all_connections_share_one_snapshot(pair, tools):
    for table in "ab":
        pair.write(
            f"CREATE TABLE {table} (id INT PRIMARY KEY, n INT); INSERT INTO {table} SELECT n, 0 FROM {numbers(50)}"
        )
    done = threading.Event()

    def count_up():
        while not done.is_set():
            pair.write("BEGIN; UPDATE a SET n = n + 1; UPDATE b SET n = n + 1; COMMIT")

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(count_up)
        try:
            eventually(lambda: pair.write("SELECT min(n) FROM a")[0][0] > 0)
            tools.dump("-r", "5", "--where", "SLEEP(0.005) = 0")
        finally:
            done.set()
        writer.result()
    tools.load()
    assert pair.varve.value("SELECT count(), uniqExact(n) FROM (SELECT n FROM a UNION ALL SELECT n FROM b)") == "100\t1"


def test_a_schema_has_the_counter_of_its_snapshot(pair, tools):
    pair.write("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 9")
    waiting = "SELECT count(*) FROM information_schema.PROCESSLIST WHERE info = 'FLUSH TABLES WITH READ LOCK'"
    with pair.source.connect(pair.name) as writer:
        writer.query("LOCK TABLES t WRITE")
        process = tools.start(VARVE, "dump", "-B", pair.name, "-o", "out")
        eventually(lambda: pair.source.value(waiting), 1)
        writer.query("INSERT INTO t VALUES (99)")
    finish(process, 0)
    schema = (tools.folder / f"out/{pair.name}.t-schema.sql").read_text()
    assert " AUTO_INCREMENT=100 " in schema and pair.write("SHOW CREATE TABLE t")[0][1] in schema


def test_filters_chunks_and_names(pair, tools):
    fill(pair, "`a.b-schema`", 25)
    fill(pair, "tmp_1", 1)
    pair.write("CREATE TABLE sparse (id BIGINT PRIMARY KEY); INSERT INTO sparse VALUES (-9e18), (0), (9e18)")
    pair.write("CREATE VIEW v AS SELECT 1")
    tools.dump("-f", "*.*", "-f", "!*.TMP_*", "-r", "10", "--filetype", "csv", "--where", "id != 3")
    chunks = [f"db.a%2Eb%2Dschema.00000000{n}.csv" for n in range(3)]
    assert [name for name in names(tools) if name.endswith("csv")] == [*chunks, "db.sparse.000000000.csv"]
    assert (tools.folder / "out" / chunks[0].replace("db", pair.name)).read_bytes().startswith(b'"id","note"\r\n0,"it')
    assert "--where" in tools.load("--follow", tools.source_url, status=1)
    assert "would load 24 rows" in tools.load("--dry-run")
    tools.load("--filter", "*.a*")
    assert pair.varve.query("SHOW TABLES") == "a.b-schema\n"
    assert pair.varve.value("SELECT count() FROM `a.b-schema`") == "24"


@pytest.mark.parametrize(
    "options",
    [
        "-r 2 -c gzip",
        "--escape-backslash=false -F 1KiB -s 10",
        "--filetype csv -c zstd",
        "--filetype csv --escape-backslash=false --no-header --csv-separator |+| -c snappy",
        "--filetype csv --csv-separator \\t --csv-delimiter  --csv-line-terminator \\n",
    ],
)
def test_every_type_arrives(pair, tools, options):
    create_table_of_all_types(pair)
    pair.write("CREATE TABLE b (id INT PRIMARY KEY, bytes LONGBLOB) ENGINE = MyISAM")
    pair.write(
        f"INSERT INTO b VALUES (1, REPEAT(X'{bytes(range(256)).hex()}', 9000)), (2, '\\\\N'), (3, NULL), (4, '')"
    )
    tools.dump(*options.split(" "))
    assert tools.load().count("verified by checksum") == 2
    assert "2 tables equal" in tools.diff()
    assert pair.varve.query("SELECT length(bytes) FROM b ORDER BY id") == "2304000\n2\n\\N\n0\n"


@pytest.mark.parametrize("filetype", ["sql", "csv"])
def test_a_mark_is_escaped_at_any_place_of_a_text(pair, tools, filetype):
    pair.write("CREATE TABLE t (id INT PRIMARY KEY, note TEXT)")
    mark = "ELT(n % 3 + 1, CHAR(34), CHAR(39), CHAR(92))"
    note = f"CONCAT(REPEAT('x', n DIV 3 % 35), {mark}, REPEAT('y', n DIV 105))"
    pair.write(f"INSERT INTO t SELECT n, {note} FROM {numbers(3 * 35 * 35)}")
    tools.dump("--filetype", filetype)
    tools.load()
    assert "1 table equal" in tools.diff()


def test_mysql_reads_the_dump_back(pair, tools, make_pair):
    create_table_of_all_types(pair)
    pair.write("CREATE TABLE g (id INT AUTO_INCREMENT PRIMARY KEY, a INT, twice INT AS (2 * a))")
    pair.write("SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'; INSERT INTO g (id, a) VALUES (0, 21)")
    tools.dump()
    copy = make_pair(pair.node)
    for path in sorted((tools.folder / "out").glob(f"{pair.name}.*")):
        copy.write(path.read_bytes())
    assert copy.write("SELECT * FROM g") == [(0, 21, 42)]
    restored, original = (side.write("SELECT *, c10 * 1e0 FROM typed") for side in (copy, pair))
    for rows in zip(restored, original, strict=True):
        assert [(i, left, right) for i, (left, right) in enumerate(zip(*rows, strict=True)) if left != right] == []

    assert "the follower copies it" in tools.load("--follow", tools.source_url)
    assert pair.varve.value("SELECT twice FROM g") == "42"
    assert "2 tables equal" in tools.diff()


@pytest.mark.parametrize(("charset", "filetype"), [("utf8mb4", "sql"), ("utf16", "csv")])
def test_members_and_defaults_that_a_definition_hides(pair, tools, make_pair, charset, filetype):
    text = f"CHARACTER SET {charset} COLLATE {charset}_bin NOT NULL"
    members = rf"('😀', 'it''s\\', '?', '😎', 'x''🙂') {text}"
    pair.write(
        f"CREATE TABLE t (e ENUM{members} DEFAULT '😎' PRIMARY KEY, s SET{members} DEFAULT '😀,?' COMMENT 'why?',"
        f" v VARCHAR(5) {text} DEFAULT 'a😀'); INSERT INTO t (e, s) VALUES (1, 15), (2, 4), (3, 8), (4, 0)"
    )
    if pair.source.flavor == "mysql":
        assert f"{pair.name}.t: The ENUM `e` has a member with ?" in tools.dump(status=1)
        pair.write(f"GRANT CREATE TEMPORARY TABLES ON {pair.name}.* TO {USER}@'127.0.0.1'")
    position = pair.source.binlog_position()
    assert position in tools.dump("-r", "1", "--filetype", filetype)
    copy = make_pair(pair.node)
    copy.write((tools.folder / f"out/{pair.name}.t-schema.sql").read_bytes())
    copy.write("INSERT INTO t VALUES (); INSERT INTO t VALUES (5, 31, '')")
    assert copy.write("SELECT * FROM t") == [("😎", "😀,?", "a😀"), ("x'🙂", "😀,it's\\,?,😎,x'🙂", "")]

    pair.write("INSERT INTO t (e, s) VALUES (5, 16)")
    tools.load("--follow", tools.source_url)
    assert pair.status("copied_rows") == {"t": "0"}
    assert (
        pair.varve.query("SELECT e, s FROM t ORDER BY e FORMAT TSVRaw") == "😀\t15\nit's\\\t4\n?\t8\n😎\t0\nx'🙂\t16\n"
    )
    assert "1 table equal" in tools.diff()


@pytest.mark.parametrize("options", [[], ["-r", "300", "-c"]])
def test_folders_of_mydumper(pair, tools, options):
    create_table_of_all_types(pair, exact_in_mydumper=True)
    fill(pair, "`a.b`")
    pair.write("CREATE VIEW v AS SELECT 1")
    tools.mydumper(*options)
    if pair.source.flavor == "mariadb":
        pair.write("DELETE FROM `a.b` WHERE id < 10")
        tools.load("--follow", tools.source_url)
    else:
        assert "no binlog position" in tools.load("--follow", tools.source_url, status=1)
        tools.load()
    assert "2 tables equal" in tools.diff()


def test_tables_that_mydumper_names_like_definitions(pair, tools):
    names = ["a-schema", "b-schema-view", "c-schema-create", "d-schema-post", "e-schema-triggers"]
    for name in names:
        pair.write(f"CREATE TABLE `{name}` (id int PRIMARY KEY); INSERT INTO `{name}` VALUES (1), (2)")
    tools.mydumper()
    assert tools.load().count("loaded 2 rows") == len(names)
    assert f"{len(names)} tables equal" in tools.diff()


def test_a_column_that_mydumper_leaves_out_is_explained(pair, tools):
    pair.write("CREATE TABLE t (id int PRIMARY KEY, secret int INVISIBLE); INSERT INTO t (id, secret) VALUES (1, 2)")
    tools.mydumper()
    assert "If one is INVISIBLE, mydumper left it out" in tools.load(status=1)


def test_a_folder_of_dumpling_has_utf8_and_local_times(pair, tools):
    schema = "CREATE TABLE `t` (id int PRIMARY KEY, word varchar(9) CHARACTER SET latin1, at timestamp(1) NULL);"
    rows = "/*!40101 SET NAMES binary*/;\nINSERT INTO `t` VALUES\n(1,'é','2021-07-01 12:00:00.5');\n"
    position = "SHOW MASTER STATUS:\n\tLog: binlog.000001\n\tPos: 4\n\tGTID:\n\n"
    files = {
        "db.t-schema.sql": schema,
        "db.t.000000000.sql": rows,
        "db.t.000000001.csv": '"at","id","word"\n\\N,2,"ü"\n',
    }
    write_folder(tools, files | {"metadata": position + FINISHED})
    assert "Give --time-zone" in tools.load("--follow", tools.source_url, status=1)
    pair.node.query(f"DROP DATABASE {pair.name}")
    tools.load("--time-zone", "Europe/Oslo")
    loaded = pair.varve.rows("SELECT id, word, toTimeZone(at, 'UTC') FROM t ORDER BY id")
    assert loaded == [["1", "é", "2021-07-01 10:00:00.5"], ["2", "ü", r"\N"]]


def test_parquet_with_and_without_a_schema(pair, tools):
    schema = "CREATE TABLE t (id bigint PRIMARY KEY, price decimal(9, 2), span time, tags set('a', 'b'), at datetime);"
    write_folder(tools, {"db.t-schema.sql": schema})
    columns = {"ID": [1], "price": [Decimal("-1.5")], "span": ["-00:00:01"], "tags": ["b"]}
    rows = pa.table(columns | {"at": [datetime(2021, 1, 1, tzinfo=UTC)]})
    for name in ("t.0001.gz.parquet", "bare.0001.parquet"):
        parquet.write_table(rows, tools.folder / f"out/{pair.name}.{name}")
    assert "--no-metadata" in tools.load(status=1)
    tools.load("--no-metadata")
    assert pair.varve.rows("SELECT * FROM t") == [["1", "-1.5", "-1000000", "2", "2021-01-01 00:00:00"]]
    assert pair.varve.value("SELECT span FROM bare") == "-00:00:01"


def test_a_damaged_dump_is_refused_by_name(pair, tools):
    fill(pair)
    tools.dump("-r", "500")
    path = tools.folder / f"out/{pair.name}.t.000000001.sql"
    whole = path.read_bytes()
    damages = {
        "is damaged": whole.replace(b"(777,", b"(778,"),
        "does not have the checksum": whole[:-200],
        "is empty": b"",
    }
    for cause, damaged in damages.items():
        path.write_bytes(damaged)
        printed = tools.load(status=1)
        assert path.name in printed and cause in printed
        assert pair.varve.value("SELECT count() FROM t") == "0"
    path.rename(path.with_name(f"{pair.name}.t.000000002.sql"))
    assert f"{path.name} is missing" in tools.load(status=1)
    path.with_name(path.name + ".gz").write_bytes(gzip.compress(whole))
    assert "000000002.sql is not in the dump's metadata" in tools.load(status=1)
    path.with_name(f"{pair.name}.t.000000002.sql").unlink()
    tools.load()
    assert pair.varve.query("SHOW TABLES") == "t\n"
    assert "1 table equal" in tools.diff()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("db.t.sql", "INSERT INTO t VALUES (1),\n(2),\n", "cut off"),
        ("db.t.sql", "INSERT INTO t VALUES (1, 2);", "2 values for 1 columns"),
        ("db.t.sql", "INSERT INTO t VALUES (1),('x');", "near row 2: The column `id`"),
        ("db.t.sql", "DROP TABLE t;", "Expected INSERT"),
        ("db.t.csv", "id\n1\n2", "cut off"),
        ("db.t.csv", "1\n2\n", "--no-header"),
    ],
)
def test_a_bad_file_fails_only_its_table(pair, tools, name, text, cause):
    schemas = {f"db.{table}-schema.sql": f"CREATE TABLE {table} (id int);" for table in "tu"}
    write_folder(tools, schemas | {"metadata": FINISHED, name: text, "db.u.sql": "INSERT INTO u VALUES (1);"})
    printed = tools.load(status=1)
    assert name.replace("db", pair.name) in printed and cause in printed
    assert pair.varve.value("SELECT (SELECT count() FROM t), (SELECT count() FROM u)") == "0\t1"


@pytest.mark.parametrize("follows", [False, True])
def test_a_killed_load_resumes(pair, tools, follows):
    fill(pair, rows=3000)
    tools.dump("-r", "1000")
    options = ["--piece-size", "8KiB", *(["--follow", tools.source_url] if follows else [])]
    tools.loader.interrupt("out", *options, at=9)
    assert "Stopped" in tools.loader.interrupt("out", *options, at=3, stored=False, by=signal.SIGINT)
    assert "loaded 3,000 rows, verified" in tools.load(*options)
    assert "already" in tools.load(*options)
    assert "equal, 3,000 rows" in tools.diff()


def test_a_table_that_exists(pair, tools):
    fill(pair, rows=10)
    tools.dump()
    pair.node.query(f"CREATE DATABASE {pair.name}")
    pair.varve.query("CREATE TABLE t (n UInt8 DEFAULT 7, note LowCardinality(String), id UInt64) ORDER BY id")
    pair.varve.query("INSERT INTO t (id) VALUES (99)")
    assert "holds other rows" in tools.load(status=1)
    assert "does not follow" in tools.load("--follow", tools.source_url, status=1)
    tools.load("--replace")
    assert pair.varve.value("SELECT sum(n), max(id) FROM t") == "70\t9"
    pair.varve.query("CREATE OR REPLACE TABLE t (id Int32, note String) ENGINE = ReplacingMergeTree ORDER BY id % 2")
    assert "The dump has 10 rows with the checksum" in tools.load(status=1)


def test_ctrl_c_leaves_an_unfinished_dump(pair, tools):
    fill(pair, rows=1)
    process = tools.start(VARVE, "dump", "-B", pair.name, "-o", "out", "--where", "SLEEP(100) = 0")
    sleepers = "SELECT id FROM information_schema.PROCESSLIST WHERE state = 'User sleep'"
    eventually(lambda: len(pair.write(sleepers)), 1)
    process.send_signal(signal.SIGINT)
    assert "Stopped" in finish(process, 130)
    assert "The dump is unfinished" in tools.load(status=1)
    for (sleeper,) in pair.write(sleepers):
        pair.write(f"KILL {sleeper}")
    assert "Dumped 1 row" in tools.dump()


@pytest.mark.long
def test_to_s3_and_back(pair, tools):
    fill(pair)
    s3 = S3Server(tools.folder / "s3")
    try:
        s3.create_bucket("dumps")
        tools.env |= {"AWS_ENDPOINT_URL": s3.url, "AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
        tools.run("dump", "-B", pair.name, "-r", "400", "-c", "zstd", "-o", "s3://dumps/night1")
        tools.run("load", "s3://dumps/night1")
    finally:
        s3.kill()
    assert "equal, 1,000 rows" in tools.diff()


def test_mistakes(pair, tools):
    assert "has no table" in tools.dump("-T", f"{pair.name}.absent", status=1)
    assert "exclude each other" in tools.dump("-T", "a.b", "-f", "*.*", status=2)
    assert "sql, csv" in tools.dump("--filetype", "xml", status=2)
    assert "Access denied" in tools.dump("-p", PASSWORD + "!", status=1)
    assert "mysql://user@host" in tools.run("diff", f"mysql://varve:{PASSWORD}@{pair.source.address}/db", status=2)
