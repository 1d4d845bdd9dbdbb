"""Three replicas restart one at a time, while clients that turn to the next replica on any failure write and read."""

import http.client
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import QueryError, eventually
from harness.ddl_queue import ON_CLUSTER
from harness.replicated import create, sync

WRITERS = 3
ROWS_PER_INSERT = 4
PAUSE = 0.02


class Clients:
    def __init__(self, cluster):
        self.nodes = cluster.nodes
        self.stop = threading.Event()
        self.acknowledged = []
        self.failures = 0
        self._numbers = itertools.count()

    def send(self, sql, first, **params):
        turns = itertools.count(first)

        def attempt():
            try:
                return [self.nodes[next(turns) % len(self.nodes)].query(sql, **params)]
            except (OSError, http.client.HTTPException, QueryError):
                self.failures += 1
                raise

        return eventually(attempt, timeout=60)[0]

    def write(self, home):
        while not self.stop.wait(PAUSE):
            number = next(self._numbers)
            ids = range(number * ROWS_PER_INSERT, (number + 1) * ROWS_PER_INSERT)
            sql = "INSERT INTO t VALUES " + ", ".join(f"({id}, {id % 2})" for id in ids)
            self.send(sql, home)
            self.acknowledged.extend(ids)
            if number % 5 == 0:  # As if the reply had been lost.
                self.send(sql, home + 1)

    def read(self):
        for turn in itertools.count():
            if self.stop.wait(PAUSE):
                return
            at_least = len(self.acknowledged)
            answer = self.send("SELECT count(), uniqExact(id) FROM t", turn, select_sequential_consistency=1)
            rows, distinct = map(int, answer.split())
            assert rows == distinct >= at_least and rows % ROWS_PER_INSERT == 0

    def await_inserts(self, count):
        wanted = len(self.acknowledged) + count * ROWS_PER_INSERT
        eventually(lambda: len(self.acknowledged) >= wanted)


def restart_each(clients, halt):
    for node in clients.nodes:
        clients.await_inserts(10)
        halt(node)
        clients.await_inserts(20)
        node.start()
        sync(node)


def stop_cleanly(node):
    assert node.stop() == 0


@pytest.mark.long
def test_a_rolling_restart_loses_and_doubles_nothing(start_cluster):
    cluster = start_cluster(3)
    create(*cluster)
    cluster[0].query(
        f"CREATE TABLE sums {ON_CLUSTER} (p UInt8, id UInt64) ENGINE = ReplicatedSummingMergeTree ORDER BY p"
    )
    cluster[0].query(f"CREATE MATERIALIZED VIEW to_sums {ON_CLUSTER} TO sums AS SELECT p, id FROM t")

    clients = Clients(cluster)
    with ThreadPoolExecutor(WRITERS + 1) as pool:
        running = [pool.submit(clients.read), *(pool.submit(clients.write, home) for home in range(WRITERS))]
        try:
            restart_each(clients, stop_cleanly)
            restart_each(clients, lambda node: node.kill())
        finally:
            clients.stop.set()
            for client in running:
                client.result()

    assert clients.failures > 0
    for node in cluster:
        reader = node.with_params(select_sequential_consistency=1)
        assert list(map(int, reader.query("SELECT id FROM t ORDER BY id").split())) == sorted(clients.acknowledged)
        assert int(reader.value("SELECT sum(id) FROM sums")) == sum(clients.acknowledged)
