"""What system.functions and docs/functions.md say of the functions is true."""

import json
import subprocess
import sys

from harness import ROOT


def test_the_page_is_current(node):
    written = subprocess.check_output([sys.executable, ROOT / "tools/write_function_docs.py", node.url], text=True)
    is_current = written == (ROOT / "docs/functions.md").read_text()
    assert is_current, "With a server running: tools/write_function_docs.py > docs/functions.md"


def test_each_aggregate_gives_the_result_of_its_example(node):
    listing = node.query(
        "SELECT examples FROM system.functions WHERE is_aggregate AND alias_to = '' FORMAT JSONEachRow"
    )
    examples = [json.loads(line)["examples"].split(" -- ") for line in listing.splitlines()]
    assert len(examples) > 50
    for query, result in examples:
        assert node.value(query).replace("\\N", "NULL") == result, query
