"""The command line of tools/tidy.py."""

import subprocess
import sys

from harness import ROOT


def tidy(*arguments):
    return subprocess.run([sys.executable, "tools/tidy.py", *arguments], cwd=ROOT, capture_output=True, text=True)


def test_help():
    result = tidy("--help")
    assert result.returncode == 0
    assert "Runs clang-tidy" in result.stdout


def test_a_file_that_the_build_does_not_compile():
    result = tidy("core/error.h")
    assert result.returncode == 2
    assert "./run build" in result.stderr
