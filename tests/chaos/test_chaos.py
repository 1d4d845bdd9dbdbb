"""A minute of chaos, and proof that its model objects to each kind of wrong answer."""

import pytest

from chaos.model import Batch, Deletion, Span, TableModel
from chaos.rounds import run_chaos


@pytest.mark.long
def test_a_minute_of_chaos(tmp_path):
    chaos = run_chaos(tmp_path, seed=1, minutes=1)
    assert chaos.clients.outcomes["done"] > 0 and chaos.faults.counts


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ([(1, 0, 1), (1, 1, 1)], None),
        ([(1, 0, 1), (1, 1, 1), (2, 0, 0), (2, 1, 0)], None),
        ([], "lacks items [0, 1] of batch 1"),
        ([(1, 0, 1), (1, 1, 1), (2, 0, 0)], "lacks items [1] of batch 2"),
        ([(1, 0, 1), (1, 1, 1), (1, 1, 1)], "has item 1 of batch 1 2 times"),
        ([(1, 0, 1), (1, 1, 1), (1, 2, 1)], "has item 2 of batch 1, which was deleted"),
        ([(1, 0, 1), (1, 1, 1), (3, 0, 0)], "has item 0 of batch 3, which was refused"),
        ([(1, 0, 2), (1, 1, 2)], "has update 0 2 times"),
        ([(1, 0, 0), (1, 1, 0)], "has update 0 0 times"),
    ],
)
def test_the_model(rows, fault):
    model = TableModel()
    model.batches[1] = Batch({0, 1, 2}, attempts=1, start=1, acknowledged=2)
    model.updates.append(Span(start=3, acknowledged=4))
    model.deletions.append(Deletion(lambda _, item: item == 2, start=5, acknowledged=6))
    model.batches[2] = Batch({0, 1}, attempts=1, start=7)
    model.batches[3] = Batch({0}, attempts=1, start=7, is_refused=True)
    found = next(model.faults_in(rows, since=8), None)
    assert found is None if fault is None else found.startswith(fault)
