"""Checks that no two C++ files define a type of the same name, outside an unnamed namespace.

The linker silently keeps the members of one and uses them for both, wherever they were not inlined.
"""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator

from sources import ROOT

# clang-format puts namespaces and their types at the start of a line, and names the brace that closes a namespace.
OPENING = re.compile(r"namespace (?:([\w:]+) )?\{$")
CLOSING = re.compile(r"\}  // namespace")
DEFINITION = re.compile(
    r"(?:template <.*> )?(?:struct|class|union|enum class|enum) (?:\[\[\w+\]\] |alignas\(\w+\) )?([\w:]+) [^;]*\{"
)


def shared_types(source: str) -> Iterator[str]:
    """The full names of the types that `source` defines for the whole program."""
    namespaces: list[str | None] = []
    for line in source.splitlines():
        if opening := OPENING.match(line):
            namespaces.append(opening[1])
        elif CLOSING.match(line):
            namespaces.pop()
        elif (definition := DEFINITION.match(line)) and None not in namespaces:
            yield "::".join(filter(None, [*namespaces, definition[1]]))


def main() -> int:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cpp", "*.h"]
    definers = defaultdict(set)
    for file in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        for name in shared_types((ROOT / file).read_text(errors="replace")):
            definers[name].add(file)
    clashes = {name: files for name, files in definers.items() if len(files) > 1}
    for name, files in sorted(clashes.items()):
        print(f"{name} is defined in {' and '.join(sorted(files))}. Rename one, or give it an unnamed namespace.")
    return 1 if clashes else 0


if __name__ == "__main__":
    sys.exit(main())
