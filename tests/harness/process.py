"""Ports, waiting, and child processes that cannot outlive the tests."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from harness.sanitizer import SLOWDOWN

ROOT = Path(__file__).resolve().parents[2]
VARVE = Path(os.environ.get("VARVE_BINARY", ROOT / "build/varve"))

T = TypeVar("T")

PORTS = range(20000, 32000)  # Below the kernel's range for outgoing connections.
PORTS_PER_CLAIM = 40

_claims: list[socket.socket] = []
_claimed_ports: list[int] = []


def _claim_ports() -> None:
    """Takes a block of ports that no other test process has. The lock is a socket's name, so it ends with this one."""
    claim = socket.socket(socket.AF_UNIX)
    firsts = PORTS[::PORTS_PER_CLAIM]
    for first in random.SystemRandom().sample(firsts, len(firsts)):
        with suppress(OSError):
            claim.bind(f"\0varve-test-ports-{first}")
            _claims.append(claim)
            _claimed_ports.extend(range(first, first + PORTS_PER_CLAIM))
            return
    raise RuntimeError("Test processes have claimed all ports.")


def free_port() -> int:
    """A port that is given to nobody else, so it stays free while its server restarts."""
    while True:
        if not _claimed_ports:
            _claim_ports()
        port = _claimed_ports.pop()
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port


def eventually(probe: Callable[[], T], equals: T | None = None, timeout: float = 30) -> T:
    """Calls `probe` until it returns `equals`, or anything true if that is not given. An exception means not yet."""
    deadline = time.monotonic() + timeout * SLOWDOWN
    pause = 0.01
    while True:
        try:
            answer = probe()
            if answer if equals is None else answer == equals:
                return answer
            last = repr(answer)
        except Exception as failure:
            last = repr(failure)
        if time.monotonic() > deadline:
            wanted = "something true" if equals is None else repr(equals)
            raise AssertionError(f"After {timeout} s the answer is {last}, not {wanted}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)


class Process:
    """A server that can be stopped and started again. Its output collects in `folder`/log."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "log").touch()
        self.folder = folder
        self._child: subprocess.Popen[bytes] | None = None

    def spawn(self, command: list[str], is_ready: Callable[[], bool], env: dict[str, str] | None = None) -> None:
        assert not self.is_running
        with (self.folder / "log").open("ab") as log:
            self._child = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command],
                cwd=self.folder,
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        eventually(lambda: not self.is_running or is_ready(), timeout=90)
        assert self.is_running, f"{command[0]} did not start:\n{self.log}"

    @property
    def is_running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def pid(self) -> int:
        assert self._child
        return self._child.pid

    @property
    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def cpu_seconds(self) -> float:
        """Of all its threads since it started, in user and system mode."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def send_signal(self, number: signal.Signals) -> None:
        assert self._child
        self._child.send_signal(number)

    def wait(self, timeout: float = 60) -> int:
        assert self._child
        return self._child.wait(timeout * SLOWDOWN)

    def stop(self) -> int:
        """Sends SIGTERM and returns the exit status."""
        self.send_signal(signal.SIGTERM)
        return self.wait()

    def kill(self) -> None:
        """kill -9."""
        if self.is_running:
            self.send_signal(signal.SIGKILL)
            self.wait()
