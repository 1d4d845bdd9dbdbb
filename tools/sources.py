"""The project's C++ files and what they include."""

import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


@cache
def includes(file: Path) -> list[Path]:
    """The project's headers that `file` names, from the root or else from its own folder."""
    names = INCLUDE.findall(file.read_text(errors="replace"))
    return [ROOT / name if (ROOT / name).exists() else (file.parent / name).resolve() for name in names]


def with_all_includes(file: Path) -> set[Path]:
    found = {file}
    pending = [file]
    while pending:
        new = {header for header in includes(pending.pop()) if header.exists()} - found
        found |= new
        pending += new
    return found
