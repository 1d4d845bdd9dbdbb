"""What a table may hold, given only what its clients sent and were told. The rules of tests/simulator/model.h.

Each INSERT is a batch of rows (batch, item, marks). Statements that overlap in time may take effect in either order,
and one that is in doubt may take effect at any later time or never, but always whole.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

Row = tuple[int, int, int]
Key = tuple[int, int]  # A batch and an item.

MAX_UPDATES = 31  # Update number n adds 4^n to the marks of every row, so one that runs twice shows.


@dataclass(kw_only=True)
class Span:
    """A statement, from its first attempt to its last."""

    start: float = field(default_factory=time.monotonic)
    acknowledged: float = math.inf
    is_refused: bool = False  # Every attempt was told that it had no effect.

    def surely_follows(self, earlier: "Span", since: float) -> bool:
        return earlier.acknowledged < self.start and self.acknowledged < since

    def may_follow(self, earlier: "Span") -> bool:
        return not self.is_refused and self.acknowledged >= earlier.start


@dataclass
class Batch(Span):
    items: set[int]
    attempts: int = 0
    only_holders: set[str] = field(default_factory=set)  # If it had one copy when acknowledged, where that may be.
    may_be_lost: bool = False


@dataclass
class Deletion(Span):
    covers: Callable[[int, int], bool]


class TableModel:
    """Statements may be added and answered during a check: that only makes it allow more."""

    def __init__(self) -> None:
        self.settle([])

    def settle(self, rows: list[Row]) -> None:
        """Ends all doubt: the table has these rows, with no marks, and no statement is under way."""
        self.batches: dict[int, Batch] = {}
        self.deletions: list[Deletion] = []
        self.updates: list[Span] = []
        self._settled = Counter((batch, item) for batch, item, _ in rows)
        for batch, item in self._settled:
            self.batches.setdefault(batch, Batch(set(), start=0, acknowledged=0)).items.add(item)

    def faults_in(self, rows: list[Row], since: float) -> Iterator[str]:
        """Why `rows` cannot be the answer to a query that had to see all that was acknowledged before `since`."""
        counts = Counter((batch, item) for batch, item, _ in rows)
        batches = self.batches.copy()
        for number, item in counts:
            if number not in batches or batches[number].is_refused or item not in batches[number].items:
                yield f"has item {item} of batch {number}, which was refused or deleted"
                return
        possible = [deletion for deletion in self.deletions if not self._has_spared_a_row(deletion, counts)]
        for number, batch in batches.items():
            yield from self._faults_in_stored_items(number, counts, since)
            if missing := self._unexplained_items(number, counts, possible, since):
                yield f"lacks items {sorted(missing)} of batch {number}: {batch}"
        single_rows = [row for row in rows if counts[row[:2]] == 1]
        for number in range(len(self.updates)):
            yield from self._faults_in_update(number, single_rows, since)

    def _has_spared_a_row(self, deletion: Deletion, counts: Counter[Key]) -> bool:
        return any(self.batches[key[0]].acknowledged < deletion.start and deletion.covers(*key) for key in counts)

    def _faults_in_stored_items(self, number: int, counts: Counter[Key], since: float) -> Iterator[str]:
        batch = self.batches[number]
        # A deletion makes the table forget the INSERTs that it has seen, so a retry after one is stored as new.
        is_forgotten = any(each.may_follow(batch) and batch.may_follow(each) for each in self.deletions)
        later = [deletion for deletion in self.deletions if deletion.surely_follows(batch, since)]
        for item in batch.items:
            count = counts[number, item]
            if count > (self._settled[number, item] or (batch.attempts if is_forgotten else 1)):
                yield f"has item {item} of batch {number} {count} times"
            if count and any(deletion.covers(number, item) for deletion in later):
                yield f"has item {item} of batch {number}, which was deleted"

    def _unexplained_items(self, number: int, counts: Counter[Key], possible: list[Deletion], since: float) -> set[int]:
        batch = self.batches[number]
        missing = {item for item in batch.items if not counts[number, item]}
        if not missing or (missing == batch.items and (batch.acknowledged >= since or batch.may_be_lost)):
            return set()
        unexplained = missing.copy()
        for deletion in possible:
            covered = {item for item in batch.items if deletion.covers(number, item)}
            if deletion.may_follow(batch) and covered <= missing:
                unexplained -= covered
        return unexplained

    def _faults_in_update(self, number: int, rows: list[Row], since: float) -> Iterator[str]:
        update = self.updates[number]
        in_older_rows = set()
        for batch_number, item, marks in rows:
            batch = self.batches[batch_number]
            times = marks >> (2 * number) & 3
            if not update.surely_follows(batch, since) <= times <= update.may_follow(batch):
                yield f"has update {number} {times} times in item {item} of batch {batch_number}"
            if batch.acknowledged < update.start:
                in_older_rows.add(times)
        if len(in_older_rows) > 1:
            yield f"has update {number} in only some of the rows that were there before it"
