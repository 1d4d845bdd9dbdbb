"""A new database on the source, and its follower."""

import itertools

import pytest

from harness.migration import Tools
from harness.mysql import Pair

NUMBERS = itertools.count()


@pytest.fixture
def make_pair(mysql):
    """make_pair(node, source=mysql) gives a Pair whose databases are dropped after the test."""
    pairs = []

    def make(node, source=mysql):
        pairs.append(Pair(source, node, f"shop{next(NUMBERS)}"))
        return pairs[-1]

    yield make
    for pair in pairs:
        pair.drop()


@pytest.fixture
def pair(make_pair, node):
    return make_pair(node)


@pytest.fixture
def tools(pair, tmp_path):
    return Tools(pair, tmp_path)
