"""The Varve that a benchmark measures."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.racing.clickhouse import CACHE
from bench.racing.workload import DATABASE
from harness import Client, Node

PATIENCE = 3600  # Seconds for one request.


@contextmanager
def new_server(**config: Any) -> Iterator[tuple[Node, Client]]:
    """A new node and its client. Its data lies on the disk that the peers use, since /tmp may be in memory."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        node = Node(Path(folder), **config).start()
        try:
            yield node, Client(node.url, PATIENCE, database=DATABASE)
        finally:
            node.kill()
