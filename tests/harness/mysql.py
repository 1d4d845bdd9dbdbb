"""Real MySQL servers: Debian's MariaDB, and MySQL 8.4 from conda-forge."""

import getpass
import os
import subprocess
from pathlib import Path
from typing import Any

from harness.node import Node
from harness.process import Process, free_port
from harness.sanitizer import SLOWDOWN

MYSQL_HOME = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "varve/mysql-8.4"

USER = "varve"
PASSWORD = "open-sesame-71"

QUICK_SETTINGS = {"max_flush_data_time": 10, "max_wait_time_when_mysql_unavailable": 50}


class MySqlServer(Process):
    """Has the user USER, who may only read and follow. `options` are the server's, and may change between starts."""

    flavor: str
    program: list[str]

    def __init__(self, folder: Path, *options: str) -> None:
        super().__init__(folder)
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.options = list(options)
        self.data_dir = folder / "data"
        self._common = [
            f"--user={getpass.getuser()}",
            f"--datadir={self.data_dir}",
            "--innodb-buffer-pool-size=64M",
            "--innodb-flush-log-at-trx-commit=2",
        ]

    def initialize(self) -> None:
        raise NotImplementedError

    def start(self) -> "MySqlServer":
        is_new = not self.data_dir.exists()
        if is_new:
            self.initialize()
        # After a kill it names a process id, which another process may have by now.
        (self.data_dir / "socket.lock").unlink(missing_ok=True)
        # A socket's path must be short, so it is relative to the data folder.
        network = ["--bind-address=127.0.0.1", f"--port={self.port}", "--socket=socket", "--pid-file=pid"]
        binlog = ["--server-id=1", "--log-bin=binlog", "--binlog-format=ROW", "--sync-binlog=0"]
        command = [*self.program, *self._common, *network, *binlog, f"--tmpdir={self.folder}", *self.options]
        self.spawn(command, lambda: self.value("SELECT 1") == 1)
        if is_new:
            self.execute(
                f"SET sql_log_bin = 0; CREATE USER {USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';"
                "GRANT SELECT, RELOAD, LOCK TABLES, SHOW VIEW, REPLICATION SLAVE, REPLICATION CLIENT"
                f" ON *.* TO {USER}@'127.0.0.1'"
            )
        return self

    def restart(self) -> None:
        """kill -9, and start again."""
        self.kill()
        self.start()

    def connect(self, database: str | None = None) -> Any:
        """A PyMySQL connection as root, with autocommit, that takes several statements at once."""
        import pymysql  # Here, so that running SQL files needs only the standard library.

        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user="root",
            database=database,
            autocommit=True,
            ssl_disabled=True,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
        )

    def execute(self, sql: str | bytes, database: str | None = None) -> list[tuple[Any, ...]]:
        """Runs statements in one new session, and returns the rows of the last."""
        with self.connect(database) as connection, connection.cursor() as cursor:
            cursor.execute(sql)
            rows = cursor.fetchall()
            while cursor.nextset():
                rows = cursor.fetchall()
            return list(rows)

    def value(self, sql: str, database: str | None = None) -> Any:
        return self.execute(sql, database)[0][0]

    def binlog_position(self) -> str:
        """Such as binlog.000003:1234."""
        file, offset, *_ = self.execute("SHOW MASTER STATUS" if self.flavor == "mariadb" else "SHOW BINARY LOG STATUS")[
            0
        ]
        return f"{file}:{offset}"

    def engine(self, database: str) -> str:
        """What follows ENGINE = in a CREATE DATABASE that follows `database`."""
        return f"MaterializedMySQL('{self.address}', '{database}', '{USER}', '{PASSWORD}')"


class MariaDb(MySqlServer):
    flavor = "mariadb"
    program = ["/usr/sbin/mariadbd", "--no-defaults", "--skip-name-resolve", "--innodb-log-file-size=16M"]

    def initialize(self) -> None:
        options = ["--auth-root-authentication-method=normal", "--skip-test-db", "--innodb-log-file-size=16M"]
        command = ["mariadb-install-db", "--no-defaults", *self._common, *options, f"--tmpdir={self.folder}"]
        subprocess.run(command, check=True, capture_output=True)


class MySql84(MySqlServer):
    flavor = "mysql"
    program = [
        str(MYSQL_HOME / "bin/mysqld"),
        "--no-defaults",
        "--mysqlx=OFF",
        "--performance-schema=OFF",
        "--gtid-mode=ON",
        "--enforce-gtid-consistency=ON",
    ]

    def initialize(self) -> None:
        command = [*self.program[:2], "--initialize-insecure", *self._common]
        subprocess.run(command, check=True, capture_output=True)


class Pair:
    """A new database on `source`, and the one of the same name on `node` that follow() creates."""

    def __init__(self, source: MySqlServer, node: Node, name: str) -> None:
        self.source = source
        self.node = node
        self.name = name
        self.varve = node.with_params(database=name)
        source.execute(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")

    def write(self, sql: str | bytes) -> list[tuple[Any, ...]]:
        return self.source.execute(sql, self.name)

    def follow(self, **settings: object) -> None:
        changes = ", ".join(f"{name} = {value!r}" for name, value in {**QUICK_SETTINGS, **settings}.items())
        self.node.query(f"CREATE DATABASE {self.name} ENGINE = {self.source.engine(self.name)} SETTINGS {changes}")

    def alter(self, command: str) -> None:
        self.node.query(f"ALTER DATABASE {self.name} {command}")

    def sync(self) -> None:
        self.alter(f"SYNC SETTINGS max_execution_time = {60 * SLOWDOWN}")

    def status(self, column: str) -> dict[str, str]:
        """One column of system.followed_tables, by table."""
        sql = f"SELECT table, {column} FROM system.followed_tables WHERE database = '{self.name}' FORMAT TSVRaw"
        return {row[0]: row[1] for row in self.node.rows(sql)}

    def assert_equal(self) -> None:
        """Waits for the follower, and compares all tables. Their values must be ones that both sides print alike."""
        self.sync()
        tables = sorted(row[0] for row in self.write("SHOW FULL TABLES WHERE Table_type = 'BASE TABLE'"))
        assert self.varve.query("SHOW TABLES").split() == tables
        for table in tables:
            columns = [row[0] for row in self.write(f"SHOW COLUMNS FROM {table}")]
            rows = [[r"\N" if v is None else str(v) for v in row] for row in self.write(f"SELECT * FROM {table}")]
            names, *followed = self.varve.rows(f"SELECT * FROM {table} FORMAT TSVWithNames")
            assert names == columns
            assert sorted(followed) == sorted(rows), table

    def drop(self) -> None:
        if self.node.is_running:
            self.node.query(f"DROP DATABASE IF EXISTS {self.name}")
        if self.source.is_running:
            self.source.execute(f"DROP DATABASE IF EXISTS {self.name}")


def numbers(count: int) -> str:
    """A derived table for the source whose column n goes from 0 to count - 1."""
    digit = " UNION ALL ".join(f"SELECT {d} AS d" for d in range(10))
    places = range(len(str(max(count - 1, 1))))
    total = " + ".join(f"p{place}.d * {10**place}" for place in places)
    joined = ", ".join(f"({digit}) p{place}" for place in places)
    return f"(SELECT {total} AS n FROM {joined} WHERE {total} < {count}) numbers"
