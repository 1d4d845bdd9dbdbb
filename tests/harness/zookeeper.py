"""Debian's ZooKeeper server."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.process import Process, free_port

JAVA = [
    "java",
    "-Xmx256m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-Dzookeeper.jmx.log4j.disable=true",
    "-cp",
    "/usr/share/java/zookeeper.jar",
    "org.apache.zookeeper.server.ZooKeeperServerMain",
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
"""


class ZooKeeper(Process):
    def __init__(self, folder: Path, *, syncs: bool = False) -> None:
        super().__init__(folder)
        self.syncs = syncs
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"

    def start(self) -> "ZooKeeper":
        path = self.folder / "zoo.cfg"
        path.write_text(CONFIG.format(folder=self.folder, port=self.port, force_sync="yes" if self.syncs else "no"))
        self.spawn([*JAVA, str(path)], self._is_serving)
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

    def erase(self) -> None:
        with self.client() as client:
            for name in set(client.get_children("/")) - {"zookeeper"}:
                client.delete(f"/{name}", recursive=True)

    def _is_serving(self) -> bool:
        with socket.create_connection(("127.0.0.1", self.port), timeout=2) as connection:
            connection.sendall(b"srvr")
            return b"Mode: standalone" in connection.makefile("rb").read()
