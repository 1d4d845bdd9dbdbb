"""Benchmarks. Each module has a `main(argv)`, starts its own servers on loopback, and prints a table."""

import sys
from pathlib import Path

# They start servers with the harness of the tests.
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
