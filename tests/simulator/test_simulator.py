"""Runs build/simulator. docs/reliability.md says what it does."""

import subprocess

import pytest

from harness import VARVE


def simulate(*arguments):
    command = [VARVE.parent / "simulator", *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=1800)
    if run.returncode != 0:
        pytest.fail((run.stdout + run.stderr)[-6000:], pytrace=False)
    return run.stdout


@pytest.mark.long
def test_seeds():
    assert simulate(1, 200, 2) == "0 of 200 seeds failed.\n"


@pytest.mark.parametrize("seed", [286, 1341, 5994])
def test_a_seed_that_found_a_fault(seed):
    assert simulate(seed, seed) == "0 of 1 seeds failed.\n"


@pytest.mark.slow
def test_more_seeds():
    assert simulate(201, 2000, 2) == "0 of 1800 seeds failed.\n"


@pytest.mark.parametrize("seed", [3320, 5229])
def test_an_erased_server_loses_an_insert_together_with_its_view(seed):
    assert "All is well." in simulate(seed)


def test_a_view_gives_up_an_insert_that_its_restored_source_has_lost():
    trace = simulate(7578)
    assert "is withdrawn" in trace
    assert "All is well." in trace


def test_a_delete_does_not_overtake_the_one_before_it():
    assert "All is well." in simulate(4506)


def test_a_replica_may_lag_again_after_a_power_cut():
    assert "All is well." in simulate(3940)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_seed_replays_exactly(seed):
    trace = simulate(seed)
    assert "All is well." in trace
    assert simulate(seed) == trace


def test_the_fake_coordinator_keeps_the_contract():
    assert simulate("contract") == ""


def test_zookeeper_keeps_the_contract(zookeeper):
    assert simulate("contract", zookeeper.address) == ""
