"""Real Varve and ZooKeeper processes for tests, on free loopback ports and in temporary folders."""

from harness.client import Client, QueryError, Response, curl
from harness.cluster import CLUSTER, Cluster
from harness.node import Node
from harness.process import ROOT, VARVE, eventually, free_port
from harness.zookeeper import ZooKeeper

__all__ = [
    "CLUSTER",
    "ROOT",
    "VARVE",
    "Client",
    "Cluster",
    "Node",
    "QueryError",
    "Response",
    "ZooKeeper",
    "curl",
    "eventually",
    "free_port",
]
