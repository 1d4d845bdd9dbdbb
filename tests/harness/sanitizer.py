"""What the tests do differently under `./run test --sanitize`."""

import os
from pathlib import Path

SANITIZER = os.environ.get("VARVE_SANITIZER", "")  # "address", "thread" or nothing.
SLOWDOWN = 5 if SANITIZER else 1  # The harness multiplies its timeouts by this.

SUPPRESSIONS = Path(__file__).with_name("thread_sanitizer.supp")
KNOWN_LEAKS = Path(__file__).with_name("leak_sanitizer.supp")


class Reports:
    """Collects the reports of every program that this process starts from now on.

    A sanitizer writes each to a file at once, so those of a server that is later killed are not lost.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lengths_taken: dict[Path, int] = {}
        log = f"log_path={folder}/report"
        os.environ["ASAN_OPTIONS"] = f"{log}:handle_abort=1:quarantine_size_mb=64"
        os.environ["LSAN_OPTIONS"] = f"suppressions={KNOWN_LEAKS}:print_suppressions=0"
        os.environ["UBSAN_OPTIONS"] = f"{log}:print_stacktrace=1"
        os.environ["TSAN_OPTIONS"] = f"{log}:second_deadlock_stack=1:suppressions={SUPPRESSIONS}"

    def take_new(self) -> str:
        """All that was reported since the last call."""
        new = ""
        for path in sorted(self._folder.iterdir()):
            text = path.read_text(errors="replace")
            if "Sanitizer:" in text or "runtime error:" in text:  # Otherwise it is only a notice.
                new += text[self._lengths_taken.get(path, 0) :]
                self._lengths_taken[path] = len(text)
        return new
