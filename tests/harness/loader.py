"""`varve load` as a user runs it, and a relay between it and its server that fails at chosen moments."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from harness.client import Client
from harness.process import VARVE, free_port
from harness.sanitizer import SLOWDOWN

Argument = str | Path


class Loader:
    """Runs in `folder`, which is also its home, and loads into the current database of `client`."""

    def __init__(self, client: Client, folder: Path) -> None:
        self.client = client
        self.folder = folder
        foreign = ("AWS_", "VARVE_", "XDG_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
        self.env |= {
            "HOME": str(folder),
            "AWS_EC2_METADATA_DISABLED": "true",
            "VARVE_URL": self.url_through(client.url),
        }

    def url_through(self, url: str) -> str:
        return f"{url}/?{urlencode(self.client.params)}"

    def start(self, *arguments: Argument) -> subprocess.Popen[str]:
        command = ["setpriv", "--pdeathsig", "KILL", str(VARVE), "load", *arguments]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, cwd=self.folder, env=self.env, stdin=pipe, stdout=pipe, stderr=pipe, text=True)

    def run(self, *arguments: Argument, status: int = 0, stdin: str = "") -> str:
        """All that it printed."""
        return finish(self.start(*arguments), status, stdin)

    def interrupt(self, *arguments: Argument, at: int, stored: bool = True, by: int = signal.SIGKILL) -> str:
        """Sends the signal `by` during its INSERT number `at`, of which the loader never learns the outcome."""
        started = threading.Event()

        def strike() -> None:
            started.wait()
            process.send_signal(by)
            process.wait()

        with Relay(self.client.url, {at}, stored, strike) as relay:
            process = self.start(*arguments, "--url", self.url_through(relay.url))
            started.set()
            return finish(process, -signal.SIGKILL if by == signal.SIGKILL else 130)


def finish(process: subprocess.Popen[str], status: int, stdin: str = "") -> str:
    try:
        output, errors = process.communicate(stdin, timeout=120 * SLOWDOWN)
    finally:
        process.kill()
    assert process.returncode == status, f"exit status {process.returncode}:\n{errors}{output}"
    return errors + output


class Relay(ThreadingHTTPServer):
    """Passes requests on to `target`, but gives no answer to the INSERTs whose numbers, from 1, are in `lost`.

    If `delivers`, the server still gets those. `on_loss` is called for each. Use it as a context manager.
    """

    daemon_threads = False

    def __init__(self, target: str, lost: set[int], delivers: bool, on_loss: Callable[[], None] = lambda: None) -> None:
        super().__init__(("127.0.0.1", free_port()), RelayHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.target = Client(target)
        self.delivers = delivers
        self.on_loss = on_loss
        self._lost = lost
        self._inserts = 0
        self._lock = threading.Lock()

    def loses(self, path: str) -> bool:
        with self._lock:
            self._inserts += "query=INSERT" in path
            return "query=INSERT" in path and self._inserts in self._lost

    def __enter__(self) -> "Relay":
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Clients are killed on purpose."""


class RelayHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Relay

    def do_POST(self) -> None:
        body = self.read_body()
        is_lost = self.server.loses(self.path)
        if is_lost:
            if self.server.delivers:
                self.server.target.request(body, path=self.path)
            self.server.on_loss()
            self.close_connection = True
            return
        reply = self.server.target.request(body, path=self.path)
        self.send_response(reply.status)
        self.send_header("Content-Length", str(len(reply.body)))
        self.send_header("X-Varve-Deduplicated", reply.headers.get("X-Varve-Deduplicated", "0"))
        self.end_headers()
        self.wfile.write(reply.body)

    def read_body(self) -> bytes:
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:size])
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, format: str, *args: Any) -> None:
        """Says nothing."""
