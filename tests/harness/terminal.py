"""A program on a real pseudo-terminal, and the screen that a person would see."""

import os
import select
import subprocess
import termios
from collections.abc import Mapping
from contextlib import suppress

import pyte

from harness.process import eventually
from harness.sanitizer import SLOWDOWN

COLUMNS = 110
LINES = 60


class Terminal:
    def __init__(self, command: list[str], env: Mapping[str, str]) -> None:
        self._keyboard, self._device = os.openpty()
        termios.tcsetwinsize(self._device, (LINES, COLUMNS))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "setpriv", "--pdeathsig", "KILL", *command],
            stdin=self._device,
            stdout=self._device,
            stderr=self._device,
            env={**env, "TERM": "xterm"},
        )
        self.received = b""
        self._screen = pyte.Screen(COLUMNS, LINES)
        self._emulator = pyte.ByteStream(self._screen)

    def type(self, keys: str) -> None:
        os.write(self._keyboard, keys.encode())

    @property
    def text(self) -> str:
        while select.select([self._keyboard], [], [], 0)[0]:
            data = os.read(self._keyboard, 1 << 16)
            self.received += data
            self._emulator.feed(data)
        return "\n".join(line.rstrip() for line in self._screen.display).rstrip()

    @property
    def echoes(self) -> bool:
        """As a shell expects to find it."""
        return bool(termios.tcgetattr(self._device)[3] & termios.ECHO)

    def expect(self, *pieces: str, last_line: str = "") -> str:
        """Waits until the screen has every piece, and ends with `last_line`."""

        def matches() -> bool:
            text = self.text
            return all(piece in text for piece in pieces) and text.endswith(last_line)

        with suppress(AssertionError):
            eventually(matches)
            return self.text
        raise AssertionError(f"Expected {pieces} and then {last_line!r}, but the screen is:\n{self.text}")

    def clear(self) -> None:
        """Keeps the cursor's column, from which the line editor counts."""
        column = self._screen.cursor.x
        self._screen.reset()
        self._screen.cursor.x = column

    def wait(self) -> int:
        return self.process.wait(30 * SLOWDOWN)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._keyboard)
        os.close(self._device)
