"""The queue of ON CLUSTER, as tests read and write it."""

from harness.cluster import CLUSTER
from harness.node import Node

QUEUE = "/clickhouse/task_queue/ddl"
ON_CLUSTER = f"ON CLUSTER {CLUSTER}"


def statuses(node: Node, entry: int) -> list[list[str]]:
    return node.rows(
        "SELECT host, status, exception_code FROM system.distributed_ddl_queue "
        f"WHERE entry = 'query-{entry:010}' ORDER BY host"
    )


def entry_text(query: str, identity: object, hosts: str = "'server1','server2'", version: int = 1) -> bytes:
    lines = [f"version: {version}", f"query: {query}", f"hosts: [{hosts}]", "initiator: server1", f"id: {identity}"]
    return "\n".join([*lines, f"cluster: {CLUSTER}", "database: default", ""]).encode()
