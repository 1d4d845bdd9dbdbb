"""A follower stays exact while the source is written and either side is killed."""

import random
import threading
from contextlib import suppress

import pymysql
import pytest

from harness import QueryError, eventually
from harness.migration import Tools
from harness.mysql import PASSWORD, USER, MariaDb, MySql84, numbers

pytestmark = pytest.mark.xdist_group("mysql")

ACCOUNTS = 200
TOTAL = 2 * ACCOUNTS * 100


class Bank:
    """Random changes that keep the sum of the balances in two tables, and a reader that checks it in Varve."""

    def __init__(self, pair, seed):
        self.pair = pair
        self.random = random.Random(seed)
        self.is_open = True
        self.changes = 0
        self.readings = []
        for table in ("checking", "savings"):
            pair.write(f"CREATE TABLE {table} (id INT PRIMARY KEY, balance BIGINT NOT NULL, note VARCHAR(20))")
            pair.write(f"INSERT INTO {table} SELECT n, 100, NULL FROM {numbers(ACCOUNTS)}")
        self.threads = [threading.Thread(target=work) for work in (self.write, self.write, self.read)]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *error):
        self.is_open = False
        for thread in self.threads:
            thread.join()

    def pick(self, cursor):
        table = self.random.choice(["checking", "savings"])
        start = self.random.randrange(10 * ACCOUNTS)
        cursor.execute(f"SELECT id, balance FROM {table} ORDER BY id < {start}, id LIMIT 1 FOR UPDATE")
        return table, *cursor.fetchone()

    def change(self, cursor):
        roll = self.random.random()
        if roll < 0.02:
            return cursor.execute(self.some_ddl())
        cursor.execute("BEGIN")
        table, key, balance = self.pick(cursor)
        new_key = self.random.randrange(10 * ACCOUNTS)
        if roll < 0.2:
            cursor.execute(f"UPDATE {table} SET id = {new_key} WHERE id = {key}")
        elif roll < 0.4:
            cursor.execute(f"DELETE FROM {table} WHERE id = {key}")
            cursor.execute(f"INSERT INTO {table} (id, balance) VALUES ({new_key}, {balance})")
        else:
            amount = self.random.randrange(50)
            cursor.execute(f"UPDATE {table} SET balance = balance - {amount} WHERE id = {key}")
            table, key, _ = self.pick(cursor)
            cursor.execute(f"UPDATE {table} SET balance = balance + {amount}, note = 'paid' WHERE id = {key}")
        return cursor.execute("COMMIT" if roll < 0.95 else "ROLLBACK")

    def some_ddl(self):
        table = self.random.choice(["checking", "savings"])
        column = f"extra{self.random.randrange(3)}"
        followed = [
            f"ALTER TABLE {table} ADD {column} INT DEFAULT {self.random.randrange(9)} AFTER id",
            f"ALTER TABLE {table} DROP {column}",
            "RENAME TABLE checking TO swap, savings TO checking, swap TO savings",
            "CREATE TABLE side (id INT PRIMARY KEY)",
            "DROP TABLE side",
        ]
        copied = [f"ALTER TABLE {table} MODIFY balance {self.random.choice(['INT', 'BIGINT'])} NOT NULL"]
        return self.random.choice(followed * 3 + copied)

    def write(self):
        while self.is_open:
            # A lost connection, a deadlock, a taken key or a missing column changes nothing.
            with suppress(pymysql.Error), self.pair.source.connect(self.pair.name) as session:
                while self.is_open and not self.pause.wait(0.002):
                    self.change(session.cursor())
                    self.changes += 1
            self.pause.wait(0.01)

    def read(self):
        sql = "SELECT sum(balance) FROM (SELECT balance FROM checking UNION ALL SELECT balance FROM savings)"
        while self.is_open and not self.pause.wait(0.01):
            try:
                self.readings.append(self.pair.varve.value(sql))
            except QueryError as error:
                if error.name != "UNKNOWN_TABLE" and self.pair.node.is_running:
                    self.readings.append(error.text)
            except OSError:
                pass

    def go_on(self):
        """Waits for more changes, and for Varve to answer again."""
        changes, readings = self.changes, len(self.readings)
        eventually(lambda: self.changes > changes + 100 and len(self.readings) > readings + 5, timeout=90)

    pause = threading.Event()  # Never set.


def run_bank(pair, rounds, seed):
    bank = Bank(pair, seed)
    pair.follow(max_rows_in_copy_chunk=50, purge_deleted_rows_after=0)
    with bank:
        for _ in range(rounds):
            for victim in (pair.node, pair.source):
                bank.go_on()
                victim.restart()
        bank.go_on()
    assert set(bank.readings) == {str(TOTAL)}
    pair.assert_equal()
    assert " equal, 0 different" in Tools(pair, pair.node.folder).diff()


@pytest.mark.long
@pytest.mark.parametrize("rounds", [2, pytest.param(12, marks=pytest.mark.slow)])
def test_a_total_never_wavers(make_pair, start_node, rounds):
    run_bank(make_pair(start_node()), rounds, seed=rounds)


@pytest.mark.slow
def test_a_total_never_wavers_without_gtids(make_pair, start_node, mysql, tmp_path):
    if not isinstance(mysql, MySql84):
        pytest.skip("MariaDB always has GTIDs")
    source = MySql84(tmp_path / "source", "--gtid-mode=OFF", "--innodb-flush-log-at-trx-commit=1").start()
    try:
        pair = make_pair(start_node(), source)
        run_bank(pair, rounds=3, seed=1)
        assert ";" not in pair.status("position")["savings"]
    finally:
        source.kill()


def test_a_copy_is_throttled_hidden_and_resumed(make_pair, start_node):
    pair = make_pair(start_node())
    pair.write(f"CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t SELECT n, n FROM {numbers(5000)}")
    pair.follow(max_copy_rows_per_second=20, max_rows_in_copy_chunk=2)
    eventually(lambda: int(pair.status("copied_rows")["t"]) >= 4)
    pair.write("DELETE FROM t WHERE id IN (0, 4000); UPDATE t SET v = -1 WHERE id IN (2, 4001)")
    pair.node.restart()
    assert int(pair.status("copied_rows")["t"]) >= 4
    assert pair.status("state") == {"t": "copying"}
    assert "still arriving" in pair.varve.error("SELECT count() FROM t").text
    pair.alter("MODIFY SETTING max_copy_rows_per_second = DEFAULT, max_rows_in_copy_chunk = 1000")
    pair.assert_equal()
    assert pair.status("copied_rows") == {"t": "4999"}  # Row 0 was not read again.


def test_a_lost_source_shows_and_a_pause_lasts(make_pair, start_node):
    pair = make_pair(start_node())
    pair.write("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    pair.follow()
    pair.sync()
    pair.source.kill()
    eventually(lambda: pair.status("state"), {"t": "stalled"})
    assert pair.source.address in pair.status("last_error")["t"]
    pair.alter("PAUSE")
    pair.node.restart()
    pair.source.start()
    pair.write("INSERT INTO t VALUES (2)")
    assert pair.status("state") == {"t": "paused"}
    assert pair.varve.value("SELECT count() FROM t") == "1"
    pair.alter("RESUME")
    pair.assert_equal()
    assert pair.status("last_error") == {"t": ""}


@pytest.mark.slow
def test_a_huge_transaction_is_one_commit_in_flat_memory(make_pair, start_node):
    pair = make_pair(start_node())
    pair.write("CREATE TABLE t (id INT PRIMARY KEY, body LONGTEXT)")
    pair.follow()
    pair.sync()
    pair.node.query("SYSTEM STOP MERGES")  # They begin at the commit, and their memory is not the follower's.
    pair.write(f"INSERT INTO t SELECT n, CONCAT(n, REPEAT('x', 10000)) FROM {numbers(100000)}")
    counts = set()
    eventually(lambda: counts.add(pair.varve.value("SELECT count() FROM t")) or "100000" in counts, timeout=120)
    assert counts <= {"0", "100000"}
    assert pair.node.peak_memory() < 500_000_000, "half of the transaction"


def test_it_goes_on_from_a_replica(make_pair, node, mysql, tmp_path):
    if mysql.flavor != "mariadb":
        pytest.skip("It sets up a replica as MariaDB does")
    replica = MariaDb(tmp_path / "replica", "--server-id=2", "--log-bin=other").start()
    try:
        replica.execute(
            f"SET GLOBAL gtid_slave_pos = '{mysql.value('SELECT @@gtid_binlog_pos')}';"
            f"CHANGE MASTER TO master_host = '127.0.0.1', master_port = {mysql.port}, master_user = '{USER}',"
            f" master_password = '{PASSWORD}', master_use_gtid = slave_pos; START SLAVE"
        )
        pair = make_pair(node)
        pair.write("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
        pair.follow()
        pair.sync()
        move = f"ALTER DATABASE {pair.name} MODIFY ENGINE = {replica.engine(pair.name)}"
        eventually(lambda: replica.value("SELECT count(*) FROM t", pair.name), 1)
        assert "log_slave_updates" in node.error(move).text

        replica.stop()
        replica.options.append("--log-slave-updates")
        replica.start()
        pair.write("INSERT INTO t VALUES (2)")
        pair.sync()
        pair.alter("PAUSE")
        pair.write("INSERT INTO t VALUES (3)")
        eventually(lambda: replica.value("SELECT count(*) FROM t", pair.name), 3)
        node.query(move)
        pair.alter("RESUME")
        pair.assert_equal()
        assert pair.status("position")["t"].startswith("other.")
        assert pair.status("copied_rows") == {"t": "1"}
    finally:
        replica.kill()
