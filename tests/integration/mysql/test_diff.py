"""`varve diff` names exactly the rows that differ, also under writes, and its SQL repairs them."""

import random
import re
import signal
import subprocess
import threading
from contextlib import contextmanager

import pytest

from harness import ROOT, eventually
from harness.loader import finish
from harness.mysql import PASSWORD, numbers
from harness.mysql_types import create_table_of_all_types
from harness.process import VARVE

pytestmark = pytest.mark.xdist_group("mysql")

UNLOGGED = "SET sql_log_bin = 0; "


def copy(tools, follows=False):
    tools.dump()
    tools.load(*(["--follow", tools.source_url] if follows else []))


def assert_repaired(tools, *options):
    tools.run_repair()
    assert ", 0 different" in tools.diff(*options)
    assert tools.differences() == [] and (tools.folder / "diff-output/repair.sql").read_text() == ""


@contextmanager
def writes(pair, tables, rows):
    """Keeps changing, deleting and adding rows with an id below `rows`. It changes row 0 all the time."""
    done = threading.Event()
    changes = []

    def write():
        choices = random.Random(1)
        with pair.source.connect(pair.name) as session, session.cursor() as cursor:
            while not done.wait(0.003):
                table, key = choices.choice(tables), choices.randrange(1, rows)
                cursor.execute(f"UPDATE {table} SET total = total + 1 WHERE id = 0")
                cursor.execute(f"DELETE FROM {table} WHERE id = {key}")
                cursor.execute(f"REPLACE INTO {table} (id, total) VALUES ({choices.randrange(1, rows)}, {key})")
                changes.append(key)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        eventually(lambda: len(changes) > 0)
        yield
        assert writer.is_alive()
    finally:
        done.set()
        writer.join()


def create_totals(pair, tables, rows):
    for table in tables:
        pair.write(f"CREATE TABLE {table} (id INT PRIMARY KEY, total BIGINT NOT NULL)")
        pair.write(f"INSERT INTO {table} SELECT n, 100 FROM {numbers(rows)}")


@pytest.mark.parametrize("follows", [False, True])
@pytest.mark.parametrize("rows", [5000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_one_bit_one_json_field_one_float_and_one_blob(pair, tools, rows, follows):
    pair.write("CREATE TABLE t (id INT PRIMARY KEY, flags BIT(9), doc JSON, ratio DOUBLE, bytes BLOB)")
    pair.write(f"INSERT INTO t SELECT n, n % 512, JSON_OBJECT('n', n), n / 7e0, UNHEX(HEX(n)) FROM {numbers(rows)}")
    copy(tools, follows)
    pair.write(
        f"{UNLOGGED} UPDATE t SET flags = flags ^ 256 WHERE id = 7;"
        "UPDATE t SET doc = JSON_SET(doc, '$.n', '1234') WHERE id = 1234;"
        "UPDATE t SET ratio = ratio * 1.0000000000000002e0 WHERE id = 3000;"
        f"UPDATE t SET bytes = CONCAT(bytes, X'00') WHERE id = {rows - 1}"
    )
    printed = tools.diff(status=1)
    assert "0 missing, 0 extra and 4 changed" in printed
    assert printed.endswith((tools.folder / "diff-output/summary.txt").read_text())
    assert tools.differences() == [f"t changed id = {key}" for key in (7, 1234, 3000, rows - 1)]
    assert_repaired(tools)


def test_the_repair_spells_every_type(pair, tools):
    create_table_of_all_types(pair)
    copy(tools)
    pair.varve.query("TRUNCATE TABLE typed")
    tools.diff(status=1)
    assert tools.differences() == [f"typed missing id = {key}" for key in range(6)]
    assert_repaired(tools)


KEYS = {
    "VARCHAR(9) CHARACTER SET latin1": ["'B'", "'é'", "'a'"],
    "VARCHAR(9) CHARACTER SET utf16": ["'😀'", "'z '", "''"],
    "BINARY(2)": ["X'00'", "X'FF0A'", "X'27'"],
    "BIGINT UNSIGNED": [str(2**64 - 1), str(2**64 - 2), "0"],
    "DECIMAL(30, 20)": ["1.00000000000000000001", "1.00000000000000000002", "-1"],
    "FLOAT": ["0.1", "1.2345678", "-3"],
    "DATE": ["'1000-01-01'", "'2020-02-29'", "'9999-12-31'"],
    "DATETIME(3)": ["'1000-01-01 00:00:00.001'", "'2020-10-25 02:30:00'", "'9999-12-31'"],
    "TIMESTAMP": ["'2020-01-01'", "'2020-10-25 00:30:00'", "'2020-10-25 01:30:00'"],
    "TIME(1)": ["'-838:00:00'", "'-00:00:00.5'", "'25:00:00'"],
    "ENUM('z', 'y', 'x')": ["'z'", "'y'", "'x'"],
    "BIT(9)": ["0", "256", "511"],
}


def test_keys_of_every_kind(pair, tools):
    for i, (kind, (extra, changed, _)) in enumerate(KEYS.items()):
        pair.write(f"CREATE TABLE t{i:02} (k {kind} NOT NULL, n INT, v INT, PRIMARY KEY (k, n))")
        pair.write(f"INSERT INTO t{i:02} VALUES ({extra}, 1, 1), ({changed}, 1, 2), ({changed}, 2, 3)")
    copy(tools)
    for i, (_, _, missing) in enumerate(KEYS.values()):
        pair.write(f"DELETE FROM t{i:02} WHERE v = 1; UPDATE t{i:02} SET v = NULL WHERE v = 2")
        pair.write(f"INSERT INTO t{i:02} VALUES ({missing}, 1, 4)")
    assert tools.diff(status=1).count("1 missing, 1 extra and 1 changed") == len(KEYS)
    assert_repaired(tools)


def test_what_a_collation_or_an_xor_would_hide(pair, tools):
    pair.write("CREATE TABLE words (word VARCHAR(9) PRIMARY KEY); INSERT INTO words VALUES ('a'), ('B'), ('c')")
    pair.write("CREATE TABLE heap (a TEXT, b TEXT); INSERT INTO heap VALUES ('x', NULL), ('y', ''), ('1,2', '3')")
    copy(tools)
    pair.write("UPDATE words SET word = 'A' WHERE word = 'a'; INSERT INTO heap VALUES ('x', NULL), ('x', NULL)")
    pair.write("UPDATE heap SET b = NULL WHERE a = 'y'; UPDATE heap SET a = '1', b = '2,3' WHERE b = '3'")
    pair.varve.query("INSERT INTO words VALUES ('c')")
    assert "heap: DIFFERENT: 4 missing, 2 extra" in tools.diff(status=1)
    assert tools.differences()[-3:] == ["words missing word = 'A'", "words extra word = 'a'", "words extra word = 'c'"]
    tools.run_repair()
    assert_repaired(tools)


def test_structure_and_choices(pair, tools):
    create_totals(pair, ["altered", "dropped", "rows_differ"], 10)
    copy(tools)
    pair.write("ALTER TABLE altered MODIFY total INT NOT NULL, ADD more INT; RENAME TABLE dropped TO created")
    pair.write("UPDATE rows_differ SET total = 0 WHERE id = 9")
    printed = tools.diff(status=1)
    assert "total is Int32 in the source, and Int64 in the target; the target lacks the column more" in printed
    assert "created: DIFFERENT: only the source" in printed and "dropped: DIFFERENT: only the target" in printed
    tools.diff("--skip-non-existing-table", "--ignore-columns", "total,more")
    for option in (["--where", "id < 9"], ["--check-struct-only"]):
        tools.diff("-f", "*.rows_*", *option)
    assert "FAILED" in tools.diff("-f", "*.rows_*", "--where", "no_such_column", status=1)
    assert "extra: id = 9" in tools.diff("-f", "*.rows_*", "--where", "total > 0", "--repair", status=1)
    tools.diff("-f", "*.rows_*")
    assert "has no table" in tools.diff("-T", f"{pair.name}.absent", status=1)
    tools.diff("-f", "no dot", status=2)


def test_two_varve_servers(pair, tools, start_node):
    source = start_node()
    source.query("CREATE DATABASE old")
    pair.node.query(f"CREATE DATABASE {pair.name}")
    for side in (source.with_params(database="old"), pair.varve):
        side.query(
            "CREATE TABLE t (id UInt32, tags Array(LowCardinality(String))) ENGINE = ReplacingMergeTree ORDER BY id"
        )
        side.query("CREATE TABLE events (day Date, size Nullable(Float32)) ORDER BY day")
        side.query("INSERT INTO t SELECT number, [toString(number)] FROM numbers(1000)")
        side.query("INSERT INTO events SELECT '2020-01-01', number % 10 FROM numbers(1000)")
    source.query("INSERT INTO old.t VALUES (5, ['5']), (6, ['it''s', '\\n'])")
    source.query("INSERT INTO old.events VALUES ('2020-01-01', nan), ('2020-01-01', 3)")
    command = ["diff", source.url, "-B", "old", "--into", pair.name]
    assert "events: DIFFERENT: 2 missing, 0 extra" in tools.run(*command, status=1)
    assert tools.differences()[2:] == ["t changed id = 6"]
    tools.run_repair()
    assert "2 tables equal" in tools.run(*command)


def test_under_writes_only_the_real_difference_is_named(pair, tools):
    create_totals(pair, ["t"], 2000)
    pair.follow(purge_deleted_rows_after=0)
    pair.sync()
    with writes(pair, ["t"], 1000):
        tools.diff()
        pair.write(f"{UNLOGGED} UPDATE t SET total = 0 WHERE id = 1500; DELETE FROM t WHERE id = 1600")
        tools.diff(status=1)
        assert tools.differences() == ["t changed id = 1500", "t extra id = 1600"]
        assert_repaired(tools)


def test_ctrl_c(pair, tools):
    create_totals(pair, ["t"], 1)
    copy(tools)
    process = tools.start(VARVE, "diff", tools.source_url, "-B", pair.name, "--where", "SLEEP(100) = 0")
    sleepers = "SELECT id FROM information_schema.PROCESSLIST WHERE state = 'User sleep'"
    eventually(lambda: len(pair.write(sleepers)), 1)
    process.send_signal(signal.SIGINT)
    assert "Stopped" in finish(process, 130)
    assert list((tools.folder / "diff-output").iterdir()) == []
    for (sleeper,) in pair.write(sleepers):
        pair.write(f"KILL {sleeper}")


def test_the_two_nights_of_the_manual(pair, tools):
    """Runs the commands of docs/migration.md. Their output may differ in its numbers."""
    tables = ["orders", "order_lines", "customers", "products"]
    create_totals(pair, tables, 3000)
    page = (ROOT / "docs/migration.md").read_text().replace("shop", pair.name).replace("-r 200000", "-r 500")
    page = page.replace("db:3306", pair.source.address).replace("-h db ", "-h 127.0.0.1 ")
    examples = "".join(re.findall(r"^```console\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    env = tools.env | {"PATH": f"{VARVE.parent}:{tools.env['PATH']}"}

    def without_numbers(text):
        return re.sub(r"\d[\d.,]*( \w*B\b)?", "N", text)

    with writes(pair, tables, 3000):
        for example in re.split(r"^\$ ", examples, flags=re.MULTILINE)[1:]:
            command, *expected = example.splitlines()
            run = subprocess.run(["bash", "-c", command], cwd=tools.folder, env=env, capture_output=True, text=True)
            printed = run.stderr + run.stdout
            assert run.returncode == 0 and PASSWORD not in printed, printed
            assert all(without_numbers(line) in without_numbers(printed) for line in expected), printed
    assert pair.status("copied_rows") == dict.fromkeys(tables, "0")
    assert pair.status("state") == dict.fromkeys(tables, "following")
    pair.assert_equal()
