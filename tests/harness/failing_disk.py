"""A data folder that fills up or fails, for any user. failing_disk.cpp is what the server loads for that."""

import os
import subprocess
from pathlib import Path

from harness.node import Node


def build_library(folder: Path) -> Path:
    library = folder / "failing_disk.so"
    source = Path(__file__).with_suffix(".cpp")
    subprocess.run(["g++", "-std=c++20", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


class FailingDisk:
    """Restarts `node` on a disk that works until told otherwise."""

    def __init__(self, node: Node, library: Path) -> None:
        self._folder = node.data_dir.resolve()
        self._fault = self._folder.with_suffix(".fault")
        node.env.update(
            LD_PRELOAD=str(library),
            FAILING_DISK=str(self._folder),
            ASAN_OPTIONS=os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        )
        node.stop()
        node.start()

    def leave_room(self, room: int) -> None:
        used = sum(path.stat().st_size for path in self._folder.rglob("*") if path.is_file())
        self._set(f"size {used + room}")

    def fail_syncs(self) -> None:
        self._set("sync")

    def run_out_of_descriptors(self) -> None:
        self._set("open")

    def mend(self) -> None:
        self._fault.unlink(missing_ok=True)

    def _set(self, fault: str) -> None:
        self.mend()
        self._fault.symlink_to(fault)
