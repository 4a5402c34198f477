"""Truth tables for an effect's conclusion, as docs/conclusions.md states the rule."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

from reportgen.analysis.conclusions.alternatives import Alternative
from reportgen.analysis.conclusions.rule import Vote, judge, judge_whole, sign_of
from reportgen.core.results import Interval
from reportgen.core.results.effects import JointTest, WholeTest
from reportgen.inference.estimates import Quantity
from reportgen.inference.jackknife import Jackknife, LeaveOneOut, Linearised
from reportgen.inference.robust import Robust
from reportgen.inference.units import Units

CLEAR, UNCLEAR = (0.5, 1.5), (-0.5, 2.5)
EVEN_SHIFTS = np.resize([0.1, -0.1], 20)


def interval(limits, sign=1):
    lower, upper = sorted(sign * limit for limit in limits)
    return Interval((upper - lower) / 4, lower, upper, 0.5)


def quantity(model, robust, sign=1):
    """An estimate of 1 or -1."""
    robust = robust and interval(robust, sign)
    return Quantity(float(sign), Linearised(np.ones(1)), interval(model, sign), robust)


def judged(model, robust, votes=(), bias=0.0, unmended=False, sign=1, shifts=EVEN_SHIFTS):
    """Under a `sign` of -1 everything is mirrored, which must change no conclusion."""
    units = Units("cluster", "site", np.arange(len(shifts)), [f"s{k}" for k in range(len(shifts))])
    lost = {} if robust else {3: np.ones((1, 1))}
    jackknife = Jackknife([LeaveOneOut(units, sign * np.asarray(shifts)[:, None], lost)])
    estimates = SimpleNamespace(
        intervals=SimpleNamespace(
            jackknife=Robust(jackknife), clear_but_for_smoothing=lambda *_: False
        ),
        fitted=SimpleNamespace(model=SimpleNamespace(source_rows=np.arange(len(shifts)))),
    )
    votes = [Vote(name, sign * side, name == "mended") for name, side in dict(votes).items()]
    return judge(estimates, quantity(model, robust, sign), votes, sign * bias, unmended)


@pytest.mark.parametrize(
    ("limits", "sign"),
    [((0.1, 2), 1), ((-2, -0.1), -1), ((-1, 1), 0), ((0, 1), 0), ((-1, 0), 0), (None, 0)],
)
def test_an_interval_has_a_sign_only_if_it_leaves_out_zero(limits, sign):
    assert sign_of(limits and interval(limits)) == sign


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("model", "robust", "votes", "bias", "unmended", "conclusion", "reason"),
    [
        (CLEAR, CLEAR, {}, 0, False, "holds", "agree"),
        (CLEAR, CLEAR, {"a": 1, "mended": 1}, 0, False, "holds", "agree"),
        (CLEAR, CLEAR, {"a": -1}, 0, False, "fragile", "rivals_differ"),
        (CLEAR, CLEAR, {"a": 0}, 0, False, "fragile", "rivals_differ"),
        (CLEAR, CLEAR, {"a": 1, "b": -1}, 0, False, "fragile", "rivals_differ"),
        (CLEAR, CLEAR, {"a": 1, "mended": -1}, 0, False, "fragile", "rivals_differ"),
        (CLEAR, CLEAR, {"mended": 0}, 0, False, "fragile", "rivals_differ"),
        (CLEAR, CLEAR, {}, 0.4, False, "holds", "agree"),
        (CLEAR, CLEAR, {}, -1.0, False, "holds", "agree"),
        (CLEAR, CLEAR, {}, 0.6, False, "fragile", "biased"),
        (CLEAR, CLEAR, {}, 2.0, False, "fragile", "biased"),
        (CLEAR, CLEAR, {}, 0, True, "fragile", "unmended"),
        (CLEAR, CLEAR, {}, 0.6, True, "fragile", "biased"),
        (CLEAR, CLEAR, {"a": 0}, 0.6, True, "fragile", "rivals_differ"),
        (CLEAR, UNCLEAR, {}, 0, False, "fragile", "robust_wider"),
        (CLEAR, UNCLEAR, {"a": 1}, 0, False, "fragile", "robust_wider"),
        (CLEAR, None, {}, 0, False, "fragile", "rests_on_one"),
        (UNCLEAR, CLEAR, {}, 0, False, "fragile", "robust_only"),
        (UNCLEAR, CLEAR, {"a": 0}, 0, False, "fragile", "robust_only"),
        (UNCLEAR, UNCLEAR, {"a": 1}, 0, False, "fragile", "rivals_only"),
        (UNCLEAR, UNCLEAR, {"a": 0, "b": -1}, 0, False, "fragile", "rivals_only"),
        (UNCLEAR, UNCLEAR, {"mended": 1}, 0, False, "fragile", "rivals_only"),
        (UNCLEAR, UNCLEAR, {}, 0, False, "none", "unclear"),
        (UNCLEAR, UNCLEAR, {"a": 0}, 0.6, True, "none", "unclear"),
        (UNCLEAR, None, {}, 0, False, "none", "unclear"),
    ],
)
def test_the_conclusion(model, robust, votes, bias, unmended, conclusion, reason, sign):
    found, why = judged(model, robust, votes, bias, unmended, sign)
    assert (found, why.code) == (conclusion, reason)


@pytest.mark.parametrize(
    ("model", "shapes", "reason"),
    [
        (CLEAR, [True], "other_shape"),
        (CLEAR, [True, False], "rivals_differ"),
        (UNCLEAR, [True], "rivals_only"),
        (UNCLEAR, [False], "unclear"),
    ],
)
def test_a_step_that_a_clear_curve_does_not_confirm(model, shapes, reason):
    votes = [Vote("other", 0, other_shape=shape) for shape in shapes]
    assert judge(None, quantity(model, model), votes)[1].code == reason


def test_of_every_combination_only_full_agreement_holds():
    votes = [{}, {"a": 1}, {"a": 0}, {"a": -1}, {"mended": 1}, {"mended": 0}, {"mended": -1}]
    cases = product([CLEAR, UNCLEAR], [CLEAR, UNCLEAR, None], votes, [0, 1], [False, True])
    assert [case for case in cases if judged(*case)[0] == "holds"] == [
        (CLEAR, CLEAR, agreeing, 0, False) for agreeing in ({}, {"a": 1}, {"mended": 1})
    ]


def test_the_reason_tells_opposite_models_from_unclear_ones():
    _, why = judged(CLEAR, CLEAR, {"same": 1, "against": -1, "vague": 0, "mended": 0})
    assert why.values == {"opposite": ["against"], "unclear": ["vague"], "mended": True}


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("shifts", "reason", "level"),
    [
        ([0.1, -0.1, 0.1, -0.1, 0.1], "few_units", None),
        ([0.1, -0.1, 0.1, -0.1, 0.1, -0.1], "robust_wider", None),
        ([0.01, 0.01, -0.25, 0.01, 0.01, 0.01], "carried", "s2"),
        ([0.01, 0.01, -0.15, 0.01, 0.01, 0.01], "robust_wider", None),  # too small a share
        ([0.01, 0.01, 0.25, 0.01, 0.01, 0.01], "robust_wider", "s2"),  # it holds the effect back
        ([0.2, -0.2, -0.25, 0.2, 0.01, 0.01], "robust_wider", None),  # one among several
    ],
)
def test_why_the_robust_interval_is_unclear(shifts, reason, level, sign):
    _, why = judged(CLEAR, UNCLEAR, sign=sign, shifts=shifts)
    assert (why.code, why.values.get("level")) == (reason, level)


@pytest.mark.parametrize(
    ("model", "robust", "mended", "direction", "sign"),
    [
        (CLEAR, CLEAR, False, 1, 1),
        (CLEAR, CLEAR, False, -1, -1),
        (CLEAR, UNCLEAR, False, 1, 1),
        (UNCLEAR, CLEAR, False, 1, 0),
        (CLEAR, CLEAR, True, 1, 1),
        (CLEAR, UNCLEAR, True, 1, 0),
        (CLEAR, None, True, 1, 0),
    ],
)
def test_an_unchecked_rival_needs_both_intervals(model, robust, mended, direction, sign):
    estimates = SimpleNamespace(leading=lambda quantity: quantity.model)
    candidate = Alternative("other", estimates, has_say=True, mended=mended)
    assert candidate.vote(quantity(model, robust), direction).sign == sign


def joint(p_value):
    return p_value and JointTest(1.0, None, p_value)


@pytest.mark.parametrize(
    ("model", "robust", "votes", "unbounded", "unmended", "conclusion", "reason"),
    [
        (0.04, 0.04, {}, False, False, "holds", "agree"),
        (0.04, 0.04, {"a": 1, "mended": 1}, False, False, "holds", "agree"),
        (0.04, 0.04, {}, True, False, "holds", "agree"),
        (0.04, 0.04, {"a": 0}, False, False, "fragile", "rivals_differ"),
        (0.04, 0.04, {"a": -1}, False, False, "fragile", "rivals_differ"),
        (0.04, 0.04, {}, False, True, "fragile", "unmended"),
        (0.04, 0.06, {}, False, False, "fragile", "robust_test"),
        (0.04, None, {}, False, False, "fragile", "no_robust_test"),
        (0.06, 0.04, {}, False, False, "fragile", "robust_only"),
        (0.06, 0.06, {"a": 1}, False, False, "fragile", "rivals_only"),
        (0.04, 0.06, {}, True, False, "fragile", "unbounded"),
        (0.06, 0.06, {}, True, False, "fragile", "unbounded"),
        (None, None, {}, True, False, "fragile", "unbounded"),
        (0.06, 0.06, {"a": 0}, False, True, "none", "unclear"),
    ],
)
def test_a_factor_as_a_whole(model, robust, votes, unbounded, unmended, conclusion, reason):
    test = model and WholeTest(2, joint(model), joint(robust))
    votes = [Vote(name, sign, name == "mended") for name, sign in votes.items()]
    judged, note = judge_whole(test, votes, unbounded=unbounded, unmended=unmended)
    assert (judged, note.code) == (conclusion, reason)


@pytest.mark.parametrize(
    ("model", "robust", "votes", "conclusion", "reason"),
    [
        ((-1, 3), CLEAR, [], "holds", "agree"),
        ((-1, 3), CLEAR, [0], "fragile", "rivals_differ"),
        ((-2, 4), (-1, 3), [], "none", "unclear"),
        ((-1, 3), None, [], "none", "unclear"),
    ],
)
def test_over_units_that_the_model_lacks(model, robust, votes, conclusion, reason):
    lacking = replace(quantity(model, robust), over_missing_units=True)
    judged, note = judge(None, lacking, [Vote("other", sign) for sign in votes])
    assert (judged, note.code) == (conclusion, reason)


@pytest.mark.parametrize(
    ("model", "robust", "conclusion"),
    [(0.6, 0.04, "holds"), (0.04, 0.06, "fragile"), (0.04, None, "fragile"), (0.6, 0.06, "none")],
)
def test_a_factor_over_units_that_the_model_lacks(model, robust, conclusion):
    test = WholeTest(2, joint(model), joint(robust), over_missing_units=True)
    assert judge_whole(test, [], unbounded=False, unmended=False)[0] == conclusion
