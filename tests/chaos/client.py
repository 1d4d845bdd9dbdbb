"""How statements are sent, and which errors they may get. The rules of tests/simulator/client.cpp."""

import http.client
import itertools
import time
from collections import Counter
from dataclasses import dataclass

from chaos.model import Span
from chaos.testbed import Testbed
from harness import Node, QueryError

# The errors that a fault may cause. Any other one is a bug.
REFUSALS = {
    "ALL_CONNECTION_TRIES_FAILED",
    "ALL_REPLICAS_ARE_STALE",
    "NETWORK_ERROR",
    "NOT_LISTENING",
    "TABLE_IS_READ_ONLY",
    "TOO_FEW_LIVE_REPLICAS",
}
DOUBTS = {
    "CONNECTION_BROKE",
    "KEEPER_EXCEPTION",
    "NO_REPLICA_HAS_PART",
    "TIMEOUT_EXCEEDED",
    "UNFINISHED",
    "UNKNOWN_STATUS_OF_INSERT",
}
DOUBTS_AT_SIGTERM = {"ABORTED", "QUERY_WAS_CANCELLED"}

TIMEOUTS = {"distributed_ddl_task_timeout": 5, "receive_timeout": 5, "insert_quorum_timeout": 3000}


@dataclass
class Reply:
    error: str | None
    text: str = ""
    copies: int = 0


def execute(node: Node, sql: str, **settings: object) -> Reply:
    """A statement that gets no answer in two minutes raises TimeoutError."""
    try:
        response = node.with_params(**TIMEOUTS, **settings).request(sql)
    except ConnectionRefusedError:
        return Reply("NOT_LISTENING")
    except (ConnectionError, http.client.HTTPException):
        return Reply("CONNECTION_BROKE")
    if response.status != 200:
        return Reply(QueryError(response.text).name or "UNNAMED", response.text)
    if not response.complete:
        return Reply("CONNECTION_BROKE")
    return Reply(None, response.text, int(response.headers.get("X-Varve-Copies", 0)))


class Clients:
    """Many threads may use it at once."""

    def __init__(self, testbed: Testbed) -> None:
        self.testbed = testbed
        self.nodes = testbed.nodes
        self.numbers = itertools.count(1)  # For batches, columns and tables.
        self.outcomes: Counter[str] = Counter()
        self.refusals = REFUSALS  # A disaster adds its own for one round.

    def send(self, node: Node, sql: str, /, own_error: str | None = None, **settings: object) -> Reply:
        """`own_error` is one that the statement deserves."""
        self.testbed.tell(f"{node.name} is sent: {sql[:160]}")
        reply = execute(node, sql, **settings)
        outcome = f"{node.name} answers {reply.error or 'well'} to {sql[:160]}"
        self.testbed.tell(f"{outcome}: {reply.text}" if reply.error else outcome)
        self.outcomes[reply.error or "done"] += 1
        assert reply.error in {None, own_error, *self.refusals, *DOUBTS, *DOUBTS_AT_SIGTERM}, f"{outcome}: {reply.text}"
        return reply

    def attempt(self, node: Node, sql: str, span: Span, **settings: object) -> Reply:
        """Sends a statement, and records in `span` what it was told."""
        reply = self.send(node, sql, None, **settings)
        span.is_refused = reply.error in self.refusals
        if not reply.error:
            span.acknowledged = time.monotonic()
        return reply

    def read_from_all(self, sql: str) -> str:
        """For when there is no fault. All nodes must give the same answer."""
        first, *others = (node.query(sql, select_sequential_consistency=1) for node in self.nodes)
        for node, answer in zip(self.nodes[1:], others, strict=True):
            difference = sorted(set(first.splitlines()) ^ set(answer.splitlines()))
            assert answer == first, f"{node.name} and {self.nodes[0].name} differ on {sql}: {difference[:20]}"
        return first
