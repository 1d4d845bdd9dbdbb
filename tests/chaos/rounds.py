"""The course of a run. In each round, clients send statements while faults strike. Then the faults stop, and the
cluster must come to rest in a state that the models allow.
"""

import math
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

from chaos.activities import Activity, Definitions, Rows, RowsWithView, Statement
from chaos.client import REFUSALS, Clients
from chaos.faults import Course, Fault, Faults
from chaos.shards import MovingRows, ShardedRows
from chaos.testbed import Testbed, running_testbed
from harness import Node, eventually

ROUND_SECONDS = 15
CLIENTS = 12
LONGEST_PAUSE = 0.35  # Of a client. It keeps the whole run at about a third of a core.
LONGEST_CALM = 2.5
LONGEST_RECOVERY = 90

# An ON CLUSTER statement may have failed only for lack of time (159) or on damage (246), and then on every host.
DDL_LEFT = """SELECT any(query), groupArray((host, status, exception_text)) FROM system.distributed_ddl_queue
GROUP BY entry
HAVING countIf(status != 'Finished') OR uniqExact(exception_code) > 1 OR max(exception_code) NOT IN (0, 159, 246)"""
REPLICATION_LEFT = """SELECT table, queue_size, log_pointer, readonly_reason, damage_reason FROM system.replicas
WHERE is_readonly OR queue_size > 0 OR damage_reason != '' OR log_pointer < log_max_index"""
STATEMENTS_LEFT = "SELECT query FROM system.processes WHERE query_id != queryID()"  # A shard may outlast its caller.
LOSSES = "SELECT sum(lost_part_count) FROM system.replicas"


@dataclass
class Disaster:
    """A loss of stored state. Unlike a fault it does not pass, so the servers must repair it. A round has one."""

    strike: Fault
    refusals: set[str]  # The errors that it may cause.
    under_load: bool = False  # Otherwise it strikes as the round begins, when every replica has every part.


class Chaos:
    def __init__(self, testbed: Testbed, seed: int) -> None:
        self.testbed = testbed
        self.random = Random(seed)
        self.faults = Faults(testbed, Random(self.random.random()))
        self.clients = Clients(testbed)
        self.activities: list[Activity] = [
            Definitions(self.clients, "events"),
            Rows(self.clients, "events"),
            RowsWithView(self.clients, "facts"),
            ShardedRows(self.clients, "spread"),
            MovingRows(self.clients, "moving"),
        ]
        self.disasters = [
            Disaster(self.faults.kill, set()),
            Disaster(self.erase_disk, {"UNKNOWN_TABLE"}),
            Disaster(self.erase_disk, {"UNKNOWN_TABLE"}, under_load=True),
            Disaster(self.faults.damage_part, {"CORRUPTED_DATA"}),
            Disaster(self.faults.damage_journal_copy, set()),
        ]
        self.losses = 0  # As last reported.

    def run_round(self) -> None:
        disaster = self.random.choice(self.disasters)
        victim = self.random.choice(self.testbed.nodes)
        self.testbed.tell("ROUND begins")
        self.clients.refusals = REFUSALS | disaster.refusals
        if not disaster.under_load:
            self.faults.begin(disaster.strike, victim, victim)

        weights: dict[Statement, float] = {}
        for activity in self.activities:
            weights |= activity.statements(may_lose_parts=disaster.under_load)
        stop = threading.Event()
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(self.send, weights, Random(self.random.random()), stop) for _ in range(CLIENTS)]
            try:
                self.inject_faults(ROUND_SECONDS / 2, stop)
                if disaster.under_load:
                    self.faults.begin(disaster.strike, victim, victim)
                self.inject_faults(ROUND_SECONDS / 2, stop)
            finally:
                stop.set()
                self.faults.mend_those_due(math.inf)
        for client in clients:
            client.result()
        self.check_at_rest(disaster, victim)

    def erase_disk(self, node: Node) -> Course:
        node.kill()
        for activity in self.activities:
            activity.note_erased_disk(node)
        yield from self.faults.erase_disk(node)

    def send(self, weights: dict[Statement, float], random: Random, stop: threading.Event) -> None:
        try:
            while not stop.wait(random.uniform(0, LONGEST_PAUSE)):
                (statement,) = random.choices(list(weights), list(weights.values()))
                statement(random.choice(self.testbed.nodes), random)
        finally:
            stop.set()

    def inject_faults(self, seconds: float, stop: threading.Event) -> None:
        end = time.monotonic() + seconds
        next_fault = 0.0
        while not stop.wait(0.05) and (now := time.monotonic()) < end:
            self.faults.mend_those_due(now)
            if now >= next_fault:
                self.faults.begin_any()
                next_fault = now + self.faults.random.uniform(0, LONGEST_CALM)

    def check_at_rest(self, disaster: Disaster, victim: Node) -> None:
        self.testbed.tell("ROUND has ended")
        self.await_rest()
        if disaster.strike == self.faults.damage_part:
            victim.query("CHECK ALL TABLES")  # For damage that nothing has read yet.
            self.await_rest()
        for activity in self.activities:
            activity.check_at_rest()

        # Healing would otherwise hide a bug that loses a part.
        losses = max(int(node.value(LOSSES)) for node in self.testbed.nodes)
        assert disaster.under_load or losses <= self.losses, "A part was lost, though no only copy was destroyed."
        self.losses = losses
        for node in self.testbed.nodes:
            bug = re.search("(Broken invariant|A background task ended).*", node.log)
            assert not bug, f"{node.name} has logged: {bug[0]}"

    def await_rest(self) -> None:
        def work_left() -> str:
            questions = (STATEMENTS_LEFT, DDL_LEFT, REPLICATION_LEFT)
            return "".join(node.query(sql) for node in self.testbed.nodes for sql in questions)

        eventually(work_left, "", timeout=LONGEST_RECOVERY)


def run_chaos(folder: Path, seed: int, minutes: float) -> Chaos:
    """Raises AssertionError if a check fails. `folder` then has the story of the run, the logs and the data."""
    end = time.monotonic() + 60 * minutes
    with running_testbed(folder) as testbed:
        chaos = Chaos(testbed, seed)
        while time.monotonic() + ROUND_SECONDS / 2 < end:
            chaos.run_round()
        return chaos
