#!/usr/bin/env python3
"""Runs clang-tidy on the given C++ files, or on all that the build compiles.

A file that passed is not checked again until it, a project header that it includes, its flags or the checks change.
That record is kept outside the checkout and names no path, so every checkout shares it.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sources import ROOT, with_all_includes

PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "varve/tidy"

# The flags are g++'s, and clang does not know all of them.
TIDY = [
    "clang-tidy-22",
    "-p=build",
    "--quiet",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-unused-command-line-argument",
    "--extra-arg=-Wno-ignored-gch",
    "--extra-arg=-Wno-ignored-optimization-argument",
]


def record_of(file: Path, command: str, tidy_version: str) -> Path:
    digest = hashlib.sha256(f"{tidy_version} {TIDY} {command.replace(str(ROOT), '')}".encode())
    configurations = {folder / ".clang-tidy" for folder in file.parents if folder.is_relative_to(ROOT)}
    for source in sorted(with_all_includes(file) | {path for path in configurations if path.exists()}):
        digest.update(bytes(source.relative_to(ROOT)) + hashlib.sha256(source.read_bytes()).digest())
    return PASSED / digest.hexdigest()


def passes(file: Path, record: Path) -> bool:
    # g++ reports real deprecations; clang also reports one inside libstdc++ 12's stable_sort.
    command = [*TIDY, "--extra-arg=-Wno-deprecated-declarations", str(file)]
    tidy = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    if tidy.returncode == 0:
        record.touch()
    else:
        print(tidy.stdout or tidy.stderr, flush=True)
    return tidy.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="a .cpp file that the build compiles")
    named = parser.parse_args().files
    database = ROOT / "build/compile_commands.json"
    if not database.exists():
        parser.error("there is no build/compile_commands.json. Run ./run build first.")
    entries = json.loads(database.read_text())
    commands = {
        Path(entry["file"]).resolve(): entry["command"] for entry in entries if "cmake_pch" not in entry["file"]
    }
    if unknown := [str(file) for file in named if file.resolve() not in commands]:
        parser.error(
            f"the build does not compile {', '.join(unknown)}. "
            "For a header, name a .cpp file that includes it. For a new file, run ./run build first."
        )
    files = [file.resolve() for file in named] or sorted(commands)
    version = subprocess.check_output([TIDY[0], "--version"], text=True).splitlines()[0]
    records = {file: record_of(file, commands[file], version) for file in files}
    unchecked = {file: record for file, record in records.items() if not record.exists()}

    print(f"clang-tidy: checking {len(unchecked)} of {len(files)} files; the others have not changed", flush=True)
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(passes, unchecked, unchecked.values()))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
