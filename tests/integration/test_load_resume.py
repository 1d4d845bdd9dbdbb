"""Whatever interrupts `varve load`, and whatever happens before it runs again, each row is stored once."""

import signal

import pytest

from harness import CLUSTER, eventually
from harness.loader import Loader, Relay, finish

ROWS = 3000
COMMAND = ["t.csv", "--piece-size=3k"]  # About ten pieces.
COLUMNS = "id UInt64, p UInt8"


def lines(ids):
    return [f"{n},{n % 3}\n" for n in ids]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("".join(lines(range(ROWS))))
    return path


@pytest.fixture
def load(db, tmp_path, file):
    db.query(f"CREATE TABLE t ({COLUMNS}) PARTITION BY p ORDER BY id")
    return Loader(db, tmp_path)


def assert_each_row(client, times=1, rows=ROWS):
    totals = client.value("SELECT count(), uniqExact(id), sum(id) FROM t", select_sequential_consistency=1)
    assert totals == f"{rows * times}\t{rows}\t{sum(range(rows)) * times}"


@pytest.mark.parametrize("stored", [True, False])
def test_kills_before_and_after_a_commit(db, load, stored):
    db.query("CREATE MATERIALIZED VIEW v ORDER BY tuple() AS SELECT count() AS n FROM t")
    for piece_size in ("3k", "1k", "2k"):
        load.interrupt("t.csv", "--piece-size", piece_size, at=2, stored=stored)
    load.run("t.csv")
    assert_each_row(db)
    assert db.value("SELECT sum(n) FROM v") == str(ROWS)


def test_ctrl_c(db, load):
    assert "Run the same command to continue" in load.interrupt(*COMMAND, at=3, by=signal.SIGINT)
    load.run(*COMMAND)
    assert_each_row(db)


def test_lost_answers_are_tried_again(db, load):
    with Relay(db.url, lost={1, 4, 5}, delivers=True) as relay:
        said = load.run(*COMMAND, "--url", load.url_through(relay.url))
    assert "Trying again" in said and "Loaded 3,000 rows" in said
    assert_each_row(db)


def test_a_server_that_is_killed_meanwhile(start_node, tmp_path, file):
    node = start_node()
    load = Loader(node, tmp_path)
    process = load.start("t.csv", "--schema", COLUMNS, "--piece-size=100")
    eventually(lambda: node.value("SELECT count() > 0 FROM t"), "1")
    node.restart()
    finish(process, 0)
    assert_each_row(node)


def test_a_piece_in_doubt_outlives_deletions_and_new_types(db, load):
    db.query(f"CREATE OR REPLACE TABLE t ({COLUMNS}) ORDER BY id")
    load.interrupt(*COMMAND, "--threads=1", at=2)
    db.query("INSERT INTO t VALUES (1000000, 0), (1000001, 1), (1000002, 2)")
    db.query("DELETE FROM t WHERE id >= 1000000")
    db.query("ALTER TABLE t MODIFY COLUMN p Float64")
    load.run(*COMMAND)
    assert_each_row(db)


def test_a_finished_load_is_repeated_only_on_request(db, load, file):
    load.run(*COMMAND)
    file.touch()
    assert "Earlier runs had loaded 3,000 rows" in load.run(file, "-t", "t")
    assert_each_row(db)
    load.interrupt(*COMMAND, "--again", at=5)
    load.run(*COMMAND, "--again")
    assert_each_row(db, times=2)
    load.run(*COMMAND, "--again")
    assert_each_row(db, times=3)


def test_two_runs_at_once(db, load):
    for process in [load.start(*COMMAND), load.start(*COMMAND)]:
        finish(process, 0)
    assert_each_row(db)


@pytest.mark.parametrize("statement", ["TRUNCATE TABLE t", "ALTER TABLE t DROP PARTITION ALL", "DROP TABLE t"])
def test_an_emptied_table_starts_over(db, load, statement):
    load.interrupt(*COMMAND, "--threads=1", at=4)
    db.query(statement)
    load.run(*COMMAND, "--schema", COLUMNS)
    assert_each_row(db)


def test_missing_rows_need_a_decision(db, load):
    load.interrupt(*COMMAND, "--threads=1", at=4)
    db.query("DELETE FROM t WHERE id BETWEEN 1 AND 499")
    assert "--resume" in load.run(*COMMAND, status=1)
    load.run(*COMMAND, "--resume")
    assert db.value("SELECT count(), uniqExact(id) FROM t") == f"{ROWS - 499}\t{ROWS - 499}"


def test_a_corrected_or_longer_file_continues(db, load, file):
    rows = lines(range(ROWS))
    file.write_text("".join([*rows[:2000], "3000000,7\n", *rows[2001:]]))
    db.query("ALTER TABLE t ADD CONSTRAINT small CHECK p < 3")
    assert "so far" in load.run(*COMMAND, status=1)
    file.write_text("".join(rows))
    load.run(*COMMAND)
    assert_each_row(db)
    file.write_text("".join(lines(range(ROWS + 10))))
    assert "Loaded 10 rows" in load.run(*COMMAND)
    assert_each_row(db, rows=ROWS + 10)


@pytest.mark.parametrize("at", [1, 4], ids=["in doubt", "stored"])
def test_a_change_to_loaded_rows_is_refused(db, load, file, at):
    load.interrupt(*COMMAND, "--threads=1", at=at)
    before = db.value("SELECT count() FROM t")
    file.write_text("".join(lines(range(1, ROWS))))
    assert "no longer gives the rows" in load.run(*COMMAND, "--threads=1", status=1)
    assert db.value("SELECT count() FROM t") == before


def test_a_damaged_checkpoint_is_not_guessed_at(db, load, tmp_path):
    load.interrupt(*COMMAND, at=4)
    (checkpoint,) = tmp_path.glob(".local/state/varve/load/*.checkpoint")
    whole = checkpoint.read_text()
    checkpoint.write_text(whole.replace("piece\t", "pi#ce\t", 1))
    assert "damaged" in load.run(*COMMAND, status=1)
    checkpoint.write_text(whole + "piece\tcut sho")
    load.run(*COMMAND)
    assert_each_row(db)


def test_replace_is_one_commit(db, load, file):
    db.query("INSERT INTO t VALUES (7000, 0), (7001, 1), (7005, 5)")
    load.interrupt(*COMMAND, "--replace", at=3)
    file.write_text("".join(lines(range(ROWS + 1))))
    load.interrupt(*COMMAND, "--replace", at=3)
    assert db.value("SELECT count() FROM t") == "3"
    for _ in range(2):
        assert "Replaced 3 partitions" in load.run(*COMMAND, "--replace")
        assert db.value("SELECT count(), sumIf(id, id > 5000) FROM t") == f"{ROWS + 2}\t7005"
        assert db.query("SHOW TABLES") == "t\n"


def test_replicas(start_cluster, tmp_path, file):
    first, second = start_cluster()
    command = [*COMMAND, "--table=shop.t", "--schema", COLUMNS, "--cluster", CLUSTER]
    Loader(first, tmp_path).interrupt(*command, "--threads=1", at=4)
    first.restart()
    load = Loader(second, tmp_path)
    assert "on another server" in load.run(*command, status=1)
    load.run(*command, "--resume")
    assert_each_row(first.with_params(database="shop"))

    file.write_text("".join(lines(range(10))))
    load.run(*command, "--replace")
    assert_each_row(first.with_params(database="shop"), rows=10)
