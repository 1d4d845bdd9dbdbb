#!/usr/bin/env python3
"""Runs SQL test files, or fills in their expected answers. tests/harness/sql_file.py describes the format."""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import Client, Node, sql_file


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help=".test files, or folders of them")
    parser.add_argument("--url", help="a running Varve or ClickHouse server; without it, build/varve is started")
    parser.add_argument("--fill", action="store_true", help="write the server's answers into the files")
    arguments = parser.parse_args()
    files = [file for path in arguments.paths for file in (sorted(path.rglob("*.test")) if path.is_dir() else [path])]
    action = sql_file.fill if arguments.fill else sql_file.run

    failed = 0
    with ExitStack() as stack:
        if arguments.url:
            server = Client(arguments.url)
        else:
            server = Node(Path(stack.enter_context(tempfile.TemporaryDirectory()))).start()
            stack.callback(server.kill)
        for file in files:
            failures = action(file, server)
            failed += bool(failures)
            for failure in failures:
                print(failure, end="\n\n")
    print(f"{len(files) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
