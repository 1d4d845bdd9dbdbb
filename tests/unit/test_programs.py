"""Each Catch2 case of the programs build/test_FOLDER is one test, in a process of its own."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import VARVE
from harness.node import STACK_BYTES
from harness.sanitizer import SANITIZER

# A sanitizer's frames are so large that the deepest SQL needs the stack that the server's threads have.
LAUNCHER = ["prlimit", f"--stack={STACK_BYTES}"] if SANITIZER else []


def names_in(program):
    if not program.exists():
        return []
    return subprocess.run([program, "--list-test-names-only"], capture_output=True, text=True).stdout.splitlines()


def cases():
    unit = Path(__file__).parent
    for folder in sorted({source.relative_to(unit).parts[0] for source in unit.glob("*/**/*.cpp")}):
        program = VARVE.parent / f"test_{folder}"
        for name in names_in(program) or ["*"]:  # A program that lists nothing fails as a whole.
            yield pytest.param(program, name, id=f"{folder}: {name}")


@pytest.mark.parametrize(("program", "name"), list(cases()))
def test_case(program, name):
    pattern = re.sub(r'([\\,\[\]*~"])', r"\\\1", name)
    run = subprocess.run(
        [*LAUNCHER, program, "--warn", "NoTests", pattern],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
    )
    if run.returncode != 0:
        pytest.fail(run.stdout + run.stderr, pytrace=False)
