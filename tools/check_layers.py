"""Checks that each folder includes only itself and the folders that CMakeLists.txt lists before it."""

import re
import sys

from sources import ROOT, includes


def main() -> int:
    folders = re.findall(r"^varve_folder\((\w+)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)
    faults = [
        f"{file.relative_to(ROOT)} includes {header.relative_to(ROOT)}, which does not come before {folder}/"
        for position, folder in enumerate(folders)
        for file in sorted([*(ROOT / folder).rglob("*.h"), *(ROOT / folder).rglob("*.cpp")])
        for header in includes(file)
        if header.relative_to(ROOT).parts[0] not in folders[: position + 1]
    ]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
