#!/usr/bin/env python3
"""Runs a command against a new build/varve, whose address it gets as --url."""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Node

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        node = Node(Path(folder)).start()
        try:
            sys.exit(subprocess.call([*sys.argv[1:], "--url", node.url]))
        finally:
            node.kill()
