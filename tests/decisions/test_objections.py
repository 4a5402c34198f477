"""When a flagged model makes an effect fragile."""

from types import SimpleNamespace

import numpy as np
import pytest

from reportgen.analysis.conclusions.alternatives import Alternative
from reportgen.analysis.conclusions.scale import Scale
from reportgen.inference.estimates import Quantity
from reportgen.inference.intervals import t_interval
from tests.support import results_of


def quantity(estimate, error):
    interval = t_interval(estimate, error, np.inf)
    return Quantity(estimate, None, interval, interval)


@pytest.mark.parametrize(
    ("ours", "theirs", "gain", "objects"),
    [
        ((1, 0.2), (0, 0.1), 50, True),
        ((1, 0.2), (-1, 0.1), 50, True),
        ((1, 0.2), (0, 0.1), 5, False),
        ((1, 0.2), (0.5, 0.1), 50, False),
        ((1, 0.2), (0.5, 0.5), 50, False),
        ((1, 2), (0, 0.1), 50, False),
    ],
)
def test_it_must_fit_far_better_and_rule_out_the_estimate(ours, theirs, gain, objects):
    other = Alternative("other", SimpleNamespace(leading=lambda q: q.model), False, gain=gain)
    assert bool(other.objections(quantity(*ours), quantity(*theirs), Scale(False))) == objects


@pytest.mark.parametrize("levels", ["ab", "abc"])
def test_a_difference_between_states_that_vanishes_within_them_is_fragile(levels):
    rng, state = np.random.default_rng(0), np.arange(400) // 10
    level = rng.normal(size=40)[state]
    law = np.digitize(level + rng.normal(0, 0.5, 400), [0, 0.7][: len(levels) - 1])
    data = {"state": state, "law": np.array([*levels])[law]}
    data["y"] = level + 0.05 * rng.standard_t(1.5, 400).clip(-20, 20)
    models = {
        "m": {"formula": "y ~ law", "family": "gaussian", "role": "primary"},
        "mixed": {"formula": "y ~ law + (1 | state)", "family": "gaussian"},
    }
    results = results_of(data, models, replicates=39)
    model, asked = results.models["m"], [*results.questions, *results.answers]
    judged = [*model.effects, *model.coefficients[1:], *(a for a in asked if a.model == "m")]
    assert results.models["mixed"].verdict == "flag"
    assert {(each.conclusion, each.reason.code) for each in judged} == {("fragile", "overturned")}
