"""A turn is claimed only where the data have one."""

import numpy as np
import pytest

from tests.answers.asking import chosen


@pytest.mark.parametrize(("dip", "expected"), [(0, []), (1, ["trough"])])
def test_a_splines_overshoot_beside_a_steep_rise_is_no_turn(dip, expected):
    x = np.linspace(0, 10, 600)
    y = 3 / (1 + np.exp(6 * (6 - x))) + dip * np.maximum(3 - x, 0)
    y += np.random.default_rng(0).normal(0, 0.1, len(x))
    question, _ = chosen({"x": x, "y": y}, "y ~ ns(x, 5)")["x"]
    assert [note.values["shape"] for note in question.notes if note.code == "turns"] == expected
