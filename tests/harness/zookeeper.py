"""Debian's ZooKeeper server."""

import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.process import Process, eventually, free_port

JAVA = [
    "java",
    "-Xmx256m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Dzookeeper.jmx.log4j.disable=true",
    "-cp",
    "/usr/share/java/zookeeper.jar",
    "org.apache.zookeeper.server.quorum.QuorumPeerMain",  # Standalone unless its configuration lists servers.
]

CONFIG = """\
dataDir={folder}/data
clientPortAddress=127.0.0.1
clientPort={port}
tickTime=200
maxSessionTimeout=60000
maxClientCnxns=0
preAllocSize=1024
forceSync={force_sync}
admin.enableServer=false
4lw.commands.whitelist=srvr,wchs
"""


class ZooKeeper(Process):
    def __init__(self, folder: Path, *, syncs: bool = False) -> None:
        super().__init__(folder)
        self.syncs = syncs
        self.more_config = ""
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"

    def start(self, *, wait: bool = True) -> "ZooKeeper":
        path = self.folder / "zoo.cfg"
        config = CONFIG.format(folder=self.folder, port=self.port, force_sync="yes" if self.syncs else "no")
        path.write_text(config + self.more_config)
        self.spawn([*JAVA, str(path)], lambda: not wait or self.mode() != "")
        return self

    @contextmanager
    def client(self) -> Iterator[Any]:
        """A connected KazooClient, to read and change znodes behind the servers' backs."""
        from kazoo.client import KazooClient  # Here, so that running SQL files needs only the standard library.

        client = KazooClient(self.address)
        client.start(timeout=30)
        try:
            yield client
        finally:
            client.stop()
            client.close()

    def texts(self) -> list[str]:
        """What every znode holds. It may fail if they change meanwhile."""
        with self.client() as client:
            paths = ["/"]
            for path in paths:
                paths += [f"{path.rstrip('/')}/{child}" for child in client.get_children(path)]
            return [repr(client.get(path)[0]) for path in paths]

    def erase(self) -> None:
        with self.client() as client:
            for name in set(client.get_children("/")) - {"zookeeper"}:
                client.delete(f"/{name}", recursive=True)

    def mode(self) -> str:
        """One of standalone, leader and follower; or nothing while it does not serve."""
        return self._ask("srvr", r"Mode: (\w+)")

    def count_znodes(self) -> int:
        return int(self._ask("srvr", r"Node count: (\d+)"))

    def count_commits(self) -> int:
        """Its zxid, which also jumps when a leader is elected."""
        return int(self._ask("srvr", r"Zxid: (\w+)"), 16)

    def count_requests(self) -> int:
        return int(self._ask("srvr", r"Received: (\d+)"))

    def count_watches(self) -> int:
        """Those on znodes' data and existence. ZooKeeper leaves out those on children."""
        return int(self._ask("wchs", r"Total watches:(\d+)"))

    def _ask(self, command: str, pattern: str) -> str:
        with socket.create_connection(("127.0.0.1", self.port), timeout=2) as connection:
            connection.sendall(command.encode())
            found = re.search(pattern, connection.makefile().read())
        return found[1] if found else ""


def start_ensemble(folder: Path, size: int, *, syncs: bool = False) -> list[ZooKeeper]:
    """Returns once they have a leader."""
    members = [ZooKeeper(folder / f"zookeeper{n}", syncs=syncs) for n in range(size)]
    servers = "".join(f"server.{n}=127.0.0.1:{free_port()}:{free_port()}\n" for n in range(size))
    for n, member in enumerate(members):
        member.more_config = f"initLimit=100\nsyncLimit=25\n{servers}"
        (member.folder / "data").mkdir()
        (member.folder / "data/myid").write_text(str(n))
        member.start(wait=False)
    eventually(lambda: all(member.mode() for member in members), timeout=90)
    return members
