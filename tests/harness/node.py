"""One `varve server` process, which is also a client of itself."""

import json
import math
import resource
from pathlib import Path
from typing import Any

from harness.client import Client
from harness.process import VARVE, Process, free_port
from harness.sanitizer import SANITIZER

STACK_BYTES = 32 << 20  # Of each of the server's threads.


class Node(Process, Client):
    """Keyword arguments are keys of its configuration. `config` and `env` may be changed between starts."""

    def __init__(self, folder: Path, name: str = "server1", **config: object) -> None:
        self.name = name
        self.data_dir = folder / "data"
        self.config_path = folder / "config.yaml"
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
        Client.__init__(self, f"{'https' if 'tls' in config else 'http'}://127.0.0.1:{self.port}")

    def start(self) -> "Node":
        """Returns once the node answers."""
        self.write_config()
        self.spawn([str(VARVE), "server", "--config", str(self.config_path)], self.answers_ping, self.env)
        return self

    def write_config(self) -> None:
        self.config_path.write_text(json.dumps(self.config, indent=2))

    def reload(self) -> None:
        """Puts the changes to `config` in force, as far as that needs no restart."""
        self.write_config()
        self.query("SYSTEM RELOAD CONFIG")

    def restart(self) -> None:
        """kill -9, and start again."""
        self.kill()
        self.start()

    def answers_ping(self) -> bool:
        return Client(self.url).request(method="GET", path="/ping").text == "Ok.\n"

    def metrics(self) -> dict[str, float]:
        """The samples of /metrics, by their names and labels."""
        reply = self.request(method="GET", path="/metrics")
        assert reply.status == 200, reply.text
        samples = (line.rsplit(" ", 1) for line in reply.text.splitlines() if not line.startswith("#"))
        return {series: float(value) for series, value in samples}

    def peak_memory(self) -> int:
        """The most bytes that the process has held. Zero under a sanitizer, whose own memory would hide that."""
        return 0 if SANITIZER else self._status("VmHWM") * 1024

    def cap(self, memory: int, connections: int, cpu_seconds: float) -> None:
        """From now on the kernel refuses it more than `memory`, and ends it after so much more CPU time.

        The kernel counts what is mapped, touched or not, so the threads' stacks come on top. A sanitizer maps
        terabytes, and gets only the cap on time.
        """
        caps = {resource.RLIMIT_CPU: math.ceil(self.cpu_seconds() + cpu_seconds)}
        if not SANITIZER:
            caps[resource.RLIMIT_DATA] = memory + (self._status("Threads") + connections) * STACK_BYTES
        for kind, cap in caps.items():
            resource.prlimit(self.pid, kind, (cap, resource.getrlimit(kind)[1]))

    def _status(self, key: str) -> int:
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        return int(status[key].split()[0])
