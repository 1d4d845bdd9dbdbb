"""What the clients do. Each activity has tables of its own, so another kind of table is one more activity."""

import math
import time
from collections.abc import Callable
from random import Random
from typing import Protocol

from chaos.client import Clients
from chaos.model import MAX_UPDATES, Batch, Deletion, Row, Span, TableModel
from harness import CLUSTER, Node

ON_CLUSTER = f"ON CLUSTER {CLUSTER}"
PARTITIONS = 3
MAX_ATTEMPTS = 4
KEPT_BATCHES = 100  # From one round to the next, so that checks stay cheap.

Statement = Callable[[Node, Random], None]


class Activity(Protocol):
    def statements(self, may_lose_parts: bool) -> dict[Statement, float]:
        """What a round may send, with weights."""

    def note_erased_disk(self, node: Node) -> None: ...

    def check_at_rest(self) -> None: ...


def parse_rows(text: str) -> list[Row]:
    numbers = list(map(int, text.split()))
    return list(zip(numbers[::3], numbers[1::3], numbers[2::3], strict=True))


class Rows:
    """A replicated table that is written, changed and read, and held to a TableModel."""

    def __init__(self, clients: Clients, table: str) -> None:
        self.clients = clients
        self.table = table
        self.model = TableModel()
        self.select = f"SELECT batch, item, marks FROM {table} ORDER BY ALL"
        self.create(table)

    def create(self, table: str) -> None:
        self.clients.nodes[0].query(
            f"CREATE TABLE {table} {ON_CLUSTER} (batch UInt32, item UInt8, marks UInt64, filling String) "
            f"ENGINE = ReplicatedMergeTree PARTITION BY item % {PARTITIONS} ORDER BY batch"
        )

    def statements(self, may_lose_parts: bool) -> dict[Statement, float]:
        weights: dict[Statement, float] = {self.insert: 20, self.read: 4, self.reshape: 1, self.drop_partition: 0.2}
        # Without its only copy, a change of rows is undone.
        return weights if may_lose_parts else {**weights, self.delete: 0.4, self.update: 0.6}

    def insert(self, node: Node, random: Random) -> None:
        number = next(self.clients.numbers)
        first = random.randrange(PARTITIONS)
        batch = self.model.batches[number] = Batch(set(range(first, first + random.randint(1, 4))))
        filling = random.randbytes(12000 if random.random() < 0.1 else 0).hex()  # Small parts take another path.
        rows = "".join(f"{number},{item},0,{filling}\n" for item in batch.items)
        sql = f"INSERT INTO {self.table} (batch, item, marks, filling) FORMAT CSV {rows}"
        self.send_until_stored(node, random, sql, [batch])

    def send_until_stored(self, node: Node, random: Random, sql: str, batches: list[Batch]) -> None:
        """Repeats an INSERT that fails, a few times and through any node."""
        quorum = "auto" if random.random() < 0.1 else 0
        was_in_doubt = False
        for _ in range(MAX_ATTEMPTS):
            for batch in batches:
                batch.attempts += 1
                batch.is_refused = False
            attempt = Span()
            reply = self.clients.attempt(node, sql, attempt, insert_quorum=quorum)
            was_in_doubt |= not attempt.is_refused
            for batch in batches:
                batch.is_refused = not was_in_doubt
                if not reply.error:
                    batch.only_holders = self.writers(node) if reply.copies < 2 else set()
                    batch.acknowledged = attempt.acknowledged
            if not reply.error:
                return
            time.sleep(random.uniform(0, 0.2))
            node = random.choice(self.clients.nodes)

    def writers(self, asked: Node) -> set[str]:
        """The nodes that may have written the rows of an INSERT."""
        return {asked.name}

    def read(self, node: Node, random: Random) -> None:
        """Even a read that may lag sees each statement whole."""
        is_sequential = random.randrange(2)
        since = time.monotonic() if is_sequential else math.ulp(0)
        reply = self.clients.send(node, self.select, select_sequential_consistency=is_sequential)
        if not reply.error:
            self.check(parse_rows(reply.text), since, f"A read of {self.table} on {node.name}")

    def check(self, rows: list[Row], since: float, place: str) -> None:
        fault = next(self.model.faults_in(rows, since), None)
        assert fault is None, f"{place} {fault}."

    def target(self, random: Random) -> str:
        return f"TABLE {self.table} {random.choice(['', ON_CLUSTER])}"

    def reshape(self, node: Node, random: Random) -> None:
        """Changes no row."""
        target = self.target(random)
        retype = f"ALTER {target} MODIFY COLUMN marks {random.choice(['Int64', 'UInt64'])}"
        self.clients.send(node, random.choice([retype, f"OPTIMIZE {target}", f"OPTIMIZE {target} FINAL"]))

    def drop_partition(self, node: Node, random: Random) -> None:
        partition = random.randrange(PARTITIONS)
        self.model.deletions.append(deletion := Deletion(lambda _, item: item % PARTITIONS == partition))
        self.clients.attempt(node, f"ALTER {self.target(random)} DROP PARTITION {partition}", deletion)

    def delete(self, node: Node, random: Random) -> None:
        rest = random.randrange(17)
        self.model.deletions.append(deletion := Deletion(lambda batch, item: (batch + item) % 17 == rest))
        self.clients.attempt(node, f"ALTER {self.target(random)} DELETE WHERE (batch + item) % 17 = {rest}", deletion)

    def update(self, node: Node, random: Random) -> None:
        self.model.updates.append(update := Span())
        number = next(number for number, each in enumerate(self.model.updates) if each is update)
        if number >= MAX_UPDATES:
            update.is_refused = True
            return
        self.clients.attempt(node, f"ALTER {self.target(random)} UPDATE marks = marks + {4**number} WHERE 1", update)

    def note_erased_disk(self, node: Node) -> None:
        for batch in self.model.batches.copy().values():
            batch.may_be_lost |= node.name in batch.only_holders or batch.acknowledged == math.inf

    def check_at_rest(self) -> None:
        self.check(parse_rows(self.clients.read_from_all(self.select)), time.monotonic(), self.table)
        self.clients.read_from_all(f"SELECT sum(cityHash64(batch, item, filling)) FROM {self.table}")
        first_kept = min(sorted(self.model.batches)[-KEPT_BATCHES:], default=0)
        self.start_afresh(f"DELETE WHERE batch < {first_kept}, UPDATE marks = 0 WHERE marks != 0")
        self.model.settle(parse_rows(self.clients.read_from_all(self.select)))

    def start_afresh(self, commands: str) -> None:
        self.clients.nodes[0].query(f"ALTER TABLE {self.table} {commands}", alter_sync=2)


class RowsWithView(Rows):
    """A materialized view copies its rows. No query may see one of the two tables ahead of the other."""

    def __init__(self, clients: Clients, table: str) -> None:
        super().__init__(clients, table)
        self.rebuilding: set[Node] = set()  # Such a node catches up in each table apart.
        self.copies = f"{table}_copies"
        self.create(self.copies)
        clients.nodes[0].query(
            f"CREATE MATERIALIZED VIEW {table}_copier {ON_CLUSTER} TO {self.copies} AS SELECT * FROM {table}"
        )
        self.differences = (
            f"SELECT batch, item, sum(side) AS excess FROM (SELECT batch, item, 1 AS side FROM {table} UNION ALL "
            f"SELECT batch, item, -1 FROM {self.copies}) GROUP BY ALL HAVING excess != 0 ORDER BY ALL"
        )

    def statements(self, may_lose_parts: bool) -> dict[Statement, float]:
        return {self.insert: 12, self.read: 1, self.compare: 3, self.reshape: 0.3}

    def compare(self, node: Node, random: Random) -> None:
        reply = self.clients.send(node, self.differences, select_sequential_consistency=random.randrange(2))
        if not reply.error and node not in self.rebuilding:
            assert not reply.text, f"On {node.name}, {self.table} and its view differ:\n{reply.text}"

    def note_erased_disk(self, node: Node) -> None:
        self.rebuilding.add(node)
        super().note_erased_disk(node)

    def check_at_rest(self) -> None:
        differences = self.clients.read_from_all(self.differences)
        assert not differences, f"{self.table} and its view differ:\n{differences}"
        self.rebuilding.clear()
        super().check_at_rest()

    def start_afresh(self, commands: str) -> None:
        super().start_afresh(commands)
        self.clients.nodes[0].query(f"ALTER TABLE {self.copies} {commands}", alter_sync=2)


class Definitions:
    """Columns and tables that come and go ON CLUSTER. Each statement fails if it runs twice."""

    def __init__(self, clients: Clients, replicated_table: str) -> None:
        self.clients = clients
        self.tables = [replicated_table, "plain"]
        self.lives: dict[str, tuple[Span, Span, str]] = {}  # By "table.column": its addition, its drop, and how.
        clients.nodes[0].query(f"CREATE TABLE plain {ON_CLUSTER} (n UInt8) ENGINE = MergeTree ORDER BY n")

    def statements(self, may_lose_parts: bool) -> dict[Statement, float]:
        return {self.add_and_drop_column: 0.6, self.create_and_drop_table: 0.3}

    def add_and_drop_column(self, node: Node, random: Random) -> None:
        table, column = random.choice(self.tables), f"c{next(self.clients.numbers)}"
        alter = f"ALTER TABLE {table} {ON_CLUSTER}"
        self.live(
            node, random, f"{table}.{column}", f"{alter} ADD COLUMN {column} UInt8", f"{alter} DROP COLUMN {column}"
        )

    def create_and_drop_table(self, node: Node, random: Random) -> None:
        table = f"table{next(self.clients.numbers)}"
        create = f"CREATE TABLE {table} {ON_CLUSTER} (n UInt8) ENGINE = ReplicatedMergeTree ORDER BY n"
        self.live(node, random, f"{table}.n", create, f"DROP TABLE {table} {ON_CLUSTER}")

    def live(self, node: Node, random: Random, name: str, add_sql: str, drop_sql: str) -> None:
        addition, drop = Span(), Span(is_refused=True)
        self.lives[name] = addition, drop, drop_sql
        if not self.clients.attempt(node, add_sql, addition).error and random.random() < 0.7:
            self.clients.attempt(random.choice(self.clients.nodes), drop_sql, drop)

    def note_erased_disk(self, node: Node) -> None:
        """No definition may be lost."""

    def check_at_rest(self) -> None:
        sql = "SELECT concat(table, '.', name) FROM system.columns WHERE database = 'default' ORDER BY 1"
        columns = self.clients.read_from_all(sql).split()
        for name, (addition, drop, drop_sql) in self.lives.items():
            if name in columns:
                assert not addition.is_refused and drop.acknowledged == math.inf, f"{name} was refused or dropped."
                self.clients.nodes[0].query(drop_sql)
            else:
                assert addition.acknowledged == math.inf or not drop.is_refused, f"{name} was added, but is missing."
        self.lives.clear()
