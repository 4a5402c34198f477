"""A small, seeded version of the study in benchmarks/. Bounds allow three standard errors."""

from collections import Counter

import pytest

from benchmarks.calibration import Run, tally
from benchmarks.scenarios import SCENARIOS


def total(name, datasets, replicates):
    run = Run(name, SCENARIOS[name], replicates, seed=1)
    return sum((tally(run, index) for index in range(datasets)), Counter())


def test_false_alarms_are_near_five_percent():
    names = "a", "c", "poisson_30", "gaussian_mixed", "threes"
    found = sum((total(name, 80, 39) for name in names), Counter())
    assert 7 <= found["flagged"] <= 33
    assert found["errors"] == 0


@pytest.mark.parametrize(("name", "least"), [("d", 23), ("e", 24), ("f", 11), ("g", 22)])
def test_matching_check_has_power(name, least):
    assert total(name, 40, 59)[SCENARIOS[name].matching] >= least
