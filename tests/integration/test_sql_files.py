"""Each file under tests/sql is one test."""

import pytest

from harness import ROOT, sql_file

FOLDER = ROOT / "tests/sql"


@pytest.mark.parametrize("path", sorted(FOLDER.rglob("*.test")), ids=lambda path: str(path.relative_to(FOLDER)))
def test_sql_file(node, path):
    if failures := sql_file.run(path, node):
        pytest.fail("\n\n".join(failures), pytrace=False)
