"""What the clients do through Distributed tables.

A shard commits its share of an INSERT whole, so each share is a batch of the model.
"""

from random import Random

from chaos.activities import PARTITIONS, Rows, Statement
from chaos.model import Batch
from chaos.testbed import SHARDED, SHARDS
from harness import Node

MOST_SHARES = 6  # Of one INSERT. It is a multiple of the number of shards.
BAD_ITEM = 200


class ShardedRows(Rows):
    """One table on two shards, and two Distributed tables over it: by the batch's number, and at random."""

    def create(self, table: str) -> None:
        self.local = f"{table}_local"
        columns = "batch UInt32, item UInt8, marks UInt64, filling String"
        for definition in (
            f"{self.local} ON CLUSTER {SHARDED} ({columns}, CONSTRAINT good CHECK item != {BAD_ITEM}) "
            f"ENGINE = ReplicatedMergeTree('/clickhouse/tables/{{half}}/{self.local}', '{{replica}}') "
            f"PARTITION BY item % {PARTITIONS} ORDER BY batch",
            f"{table} ON CLUSTER {SHARDED} ({columns}) ENGINE = Distributed({SHARDED}, default, {self.local}, batch)",
            f"{table}_at_random ON CLUSTER {SHARDED} ({columns}) "
            f"ENGINE = Distributed({SHARDED}, default, {self.local}, rand())",
        ):
            self.clients.nodes[0].query(f"CREATE TABLE {definition}")

    def statements(self, may_lose_parts: bool) -> dict[Statement, float]:
        return {self.insert: 7, self.insert_at_random: 4, self.insert_bad_row: 1, self.read: 4}

    def writers(self, asked: Node) -> set[str]:
        return {node.name for node in self.clients.nodes}

    def new_insert(self, table: str, random: Random, shares: list[set[int]]) -> tuple[str, list[Batch]]:
        first = next(self.clients.numbers) * MOST_SHARES
        batches = {first + offset: Batch(items) for offset, items in enumerate(shares)}
        self.model.batches.update(batches)
        filling = random.randbytes(12000 if random.random() < 0.1 else 0).hex()
        rows = "".join(f"{number},{item},0,{filling}\n" for number, batch in batches.items() for item in batch.items)
        return f"INSERT INTO {table} FORMAT CSV {rows}", list(batches.values())

    def insert(self, node: Node, random: Random) -> None:
        shares = [set(range(random.randint(1, 4))) for _ in SHARDS]
        self.send_until_stored(node, random, *self.new_insert(self.table, random, shares))

    def insert_at_random(self, node: Node, random: Random) -> None:
        """Any row may be alone on its shard."""
        shares = [{random.randrange(PARTITIONS)} for _ in range(random.randint(1, MOST_SHARES))]
        self.send_until_stored(node, random, *self.new_insert(f"{self.table}_at_random", random, shares))

    def insert_bad_row(self, node: Node, random: Random) -> None:
        """Only the shard that gets the row knows the constraint."""
        shares = [{0, 1} for _ in SHARDS]
        random.choice(shares).add(BAD_ITEM)
        sql, batches = self.new_insert(self.table, random, shares)
        for batch in batches:
            batch.is_refused = True
        assert self.clients.send(node, sql, own_error="VIOLATED_CONSTRAINT").error, f"{sql[:160]} was accepted."

    def start_afresh(self, commands: str) -> None:
        for node in self.clients.nodes:
            if any(node.name == names[0] for names in SHARDS):
                node.query(f"ALTER TABLE {self.local} {commands}", alter_sync=2)


class MovingRows(ShardedRows):
    """Partitions go to and fro. Reads fail while a move is cut off, so the rows are counted only at rest."""

    def statements(self, may_lose_parts: bool) -> dict[Statement, float]:
        return {self.insert: 3} if may_lose_parts else {self.insert: 3, self.move: 1}

    def move_sql(self, partition: int, source: int) -> str:
        target = source % len(SHARDS) + 1
        return f"ALTER TABLE {self.table} MOVE PARTITION {partition} FROM SHARD {source} TO SHARD {target}"

    def move(self, node: Node, random: Random) -> None:
        self.clients.send(node, self.move_sql(random.randrange(PARTITIONS), random.randint(1, len(SHARDS))))

    def check_at_rest(self) -> None:
        """A move first completes the one that was cut off."""
        for source in range(1, len(SHARDS) + 1):
            self.clients.nodes[0].query(self.move_sql(0, source))
        super().check_at_rest()
