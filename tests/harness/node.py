"""One `varve server` process, which is also a client of itself."""

import json
from pathlib import Path
from typing import Any

from harness.client import Client
from harness.process import VARVE, Process, free_port
from harness.sanitizer import SANITIZER


class Node(Process, Client):
    """Keyword arguments are keys of its configuration. `config` and `env` may be changed between starts."""

    def __init__(self, folder: Path, name: str = "server1", **config: object) -> None:
        self.name = name
        self.data_dir = folder / "data"
        self.env: dict[str, str] = {}
        self.config: dict[str, Any] = {
            "node": name,
            "data_dir": str(self.data_dir),
            "http_port": free_port(),
            "fetch_port": free_port(),
            "timezone": "UTC",
            **config,
        }
        self.port: int = self.config["http_port"]
        Process.__init__(self, folder)
        Client.__init__(self, f"http://127.0.0.1:{self.port}")

    def start(self) -> "Node":
        """Returns once the node answers."""
        path = self.folder / "config.yaml"
        path.write_text(json.dumps(self.config, indent=2))
        self.spawn([str(VARVE), "server", "--config", str(path)], self.answers_ping, self.env)
        return self

    def restart(self) -> None:
        """kill -9, and start again."""
        self.kill()
        self.start()

    def answers_ping(self) -> bool:
        return Client(self.url).request(method="GET", path="/ping").text == "Ok.\n"

    def peak_memory(self) -> int:
        """The most bytes that the process has held. Zero under a sanitizer, whose own memory would hide that."""
        if SANITIZER:
            return 0
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        return int(status["VmHWM"].split()[0]) * 1024
