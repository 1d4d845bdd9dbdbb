"""`varve dump`, `varve load` and `varve diff` between one source and one node, as a user runs them."""

import subprocess
from pathlib import Path

from harness.client import Client
from harness.loader import Argument, Loader, finish
from harness.mysql import PASSWORD, USER, Pair
from harness.process import VARVE


class Tools:
    """Runs in `folder`. Both servers and the password are in the environment, so no command falls back on a default."""

    def __init__(self, pair: Pair, folder: Path) -> None:
        self.pair = pair
        self.folder = folder
        self.source_url = f"mysql://{USER}@{pair.source.address}"
        self.loader = Loader(Client(pair.node.url), folder)
        self.env = self.loader.env
        self.env |= {
            "MYSQL_HOST": "127.0.0.1",
            "MYSQL_TCP_PORT": str(pair.source.port),
            "MYSQL_USER": USER,
            "MYSQL_PWD": PASSWORD,
        }

    def start(self, *command: Argument) -> subprocess.Popen[str]:
        """Any program."""
        pipe = subprocess.PIPE
        guarded = ["setpriv", "--pdeathsig", "KILL", *command]
        return subprocess.Popen(guarded, cwd=self.folder, env=self.env, stdin=pipe, stdout=pipe, stderr=pipe, text=True)

    def run(self, *arguments: Argument, status: int = 0) -> str:
        """All that varve printed."""
        printed = finish(self.start(VARVE, *arguments), status)
        assert PASSWORD not in printed
        return printed

    def dump(self, *arguments: Argument, status: int = 0) -> str:
        """To the folder `out`."""
        return self.run("dump", "-B", self.pair.name, "-o", "out", *arguments, status=status)

    def mydumper(self, *arguments: Argument) -> None:
        """To the folder `out`."""
        login = ["-h", "127.0.0.1", "-P", str(self.pair.source.port), "-u", USER, "-p", PASSWORD]
        finish(self.start("mydumper", *login, "-B", self.pair.name, "-o", "out", *arguments), 0)

    def myloader(self, database: str, *arguments: Argument) -> None:
        """From the folder `out` into another database of the source."""
        login = ["-h", "127.0.0.1", "-P", str(self.pair.source.port), "-u", "root"]
        command = ["myloader", *login, "-d", "out", "-B", database, *arguments]
        subprocess.run(command, cwd=self.folder, env=self.env | {"MYSQL_PWD": ""}, check=True, capture_output=True)

    def load(self, *arguments: Argument, status: int = 0) -> str:
        return self.run("load", "out", *arguments, status=status)

    def diff(self, *arguments: Argument, status: int = 0) -> str:
        return self.run("diff", self.source_url, "-B", self.pair.name, *arguments, status=status)

    def differences(self) -> list[str]:
        """Those of the last diff, such as "orders changed id = 7"."""
        lines = (self.folder / "diff-output/differences.tsv").read_text().splitlines()
        return [line.split(".", 1)[1].replace("\t", " ") for line in lines]

    def run_repair(self) -> None:
        for statement in (self.folder / "diff-output/repair.sql").read_bytes().splitlines():
            self.pair.node.query(statement.decode())
