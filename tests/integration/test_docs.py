"""The ```sql examples of each page run, in order, on the first node of a new cluster.

A statement ends with a semicolon at the end of a line. A ```text block that directly follows an example is the answer
of its last statement. A sketch that is not meant to run needs a fence other than ```sql.
"""

import re

import pytest

from harness import ROOT
from harness.shards import ShardedCluster

EXAMPLE = re.compile(r"^```sql\n(.*?)^```\n(?:\n?```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
STATEMENT_END = re.compile(r";[ \t]*(?:--.*)?$", re.MULTILINE)
PAGES = [page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]) if EXAMPLE.search(page.read_text())]


@pytest.fixture
def cluster(page, start_cluster, tmp_path, zookeeper):
    if page.name != "sharding.md":
        yield start_cluster()
        return
    sharded = ShardedCluster(tmp_path, zookeeper, (2, 2))
    yield sharded.start()
    sharded.kill()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(cluster, page):
    session = cluster[0].with_params(session_id="reader")
    for example in EXAMPLE.finditer(page.read_text()):
        answers = [session.query(sql.strip()) for sql in STATEMENT_END.split(example[1]) if sql.strip()]
        if example[2] is not None:
            assert answers[-1] == example[2], example[1]
