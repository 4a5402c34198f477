"""Truth tables for a remedy: which step is taken, what is offered, and what it does to answers."""

from types import SimpleNamespace

import pytest

from reportgen.analysis.remedies import stage as remedies
from reportgen.analysis.remedies.bearing import bearing_on
from reportgen.analysis.remedies.moves import Move
from reportgen.analysis.remedies.search import CandidateMove, StepwiseSearch
from reportgen.core.results import Interval, OtherEstimate
from reportgen.engine.model.update import Update

ANSWERS = "direct", "second", "remote"


def taken(candidates, flagged, lasting=False, rows=100, full_gains=None):
    """The subject of the step that is taken. A full fit gains as a quick one, unless listed."""
    gains = {name: gain for name, gain, _ in candidates} | (full_gains or {})
    fits = SimpleNamespace(
        sample=SimpleNamespace(frame=range(rows)),
        after=lambda move, current: SimpleNamespace(criterion=-gains[move.subject]),
    )
    structure = SimpleNamespace(rows=rows)
    current = SimpleNamespace(criterion=0, fitted=SimpleNamespace(structure=structure))
    offered = [
        CandidateMove(Move("curve", name, ANSWERS, Update()), *rest) for name, *rest in candidates
    ]
    step = StepwiseSearch(fits, None, None)._best(current, offered, {flagged}, lasting)
    return step and step.move.subject


@pytest.mark.parametrize(
    ("flagged", "lasting", "rows", "needed"),
    [
        ("direct", False, 100, 2),
        ("remote", False, 100_000, 2),
        ("other", False, 100, 8),
        ("other", False, 100_000, 100),
        ("second", True, 100, 0),
        ("remote", True, 100, 8),
    ],
)
def test_the_gain_that_a_step_needs(flagged, lasting, rows, needed):
    outcomes = [taken([("a", needed + more, 1)], flagged, lasting, rows) for more in (-0.1, 0.1)]
    assert outcomes == [None, "a"]


@pytest.mark.parametrize(
    ("candidates", "full_gains", "step"),
    [
        ([("a", 10, 1), ("b", 11, 1)], {}, "b"),
        ([("a", 10, 1), ("b", 13, 3)], {}, "a"),  # each parameter costs 2 more
        ([("a", 10, 1), ("b", 15, 3)], {}, "b"),
        ([("a", 10, 1), ("b", 11, 1)], {"b": 1}, "a"),
        ([("a", 10, 1)], {"a": 1}, None),
    ],
)
def test_the_best_step_must_gain_in_a_full_fit_too(candidates, full_gains, step):
    assert taken(candidates, "direct", full_gains=full_gains) == step


@pytest.mark.parametrize(
    ("verdicts", "logged", "order"),
    [
        (["pass", "pass"], False, [1]),
        (["error", "pass"], False, [1]),
        (["flag"], False, [1]),
        (["flag", "pass"], False, [2, 1]),
        (["flag", "flag", "pass"], False, [2, 1]),
        (["flag", "error"], False, [1, 2]),
        (["pass", "pass"], True, [1]),
        (["flag", "flag", "pass"], True, [3, 2, 1]),
    ],
)
def test_the_remedies_that_are_checked_with_the_best_first(verdicts, logged, order, monkeypatch):
    """`verdicts` are those of the paths of one step, two steps and so on."""
    step = SimpleNamespace(move="move")
    monkeypatch.setattr(remedies, "offsets_logged", lambda fits: [step] * logged)
    monkeypatch.setattr(remedies, "stratified", lambda fits, findings: [])
    searcher = SimpleNamespace(
        flagged=SimpleNamespace(checks={}),
        already_made=(),
        _budget=SimpleNamespace(share=lambda work: 0),
        _work=len,
        _extended=lambda search, path, result: [*path, step][: len(verdicts)],
        _checked=lambda path: SimpleNamespace(
            path=path, diagnosis=SimpleNamespace(verdict=verdicts[len(path) - 1])
        ),
    )
    found = remedies.Remedies._checked_paths(searcher, SimpleNamespace(fits=None, tried={}))
    assert [len(each.path) for each in found] == order


def bearing(before, after, leads_with_robust=False, flagged=False):
    """Each is an estimate, and the margins of its model and robust intervals."""
    estimate, margin, robust_margin, scale = (*before, "difference")[:4]
    others = []
    if after:
        at, *margins = after[:3]
        clear = sum(abs(at - (scale == "ratio")) > each for each in margins)
        others = [OtherEstimate("remedy", False, at, at - margins[0], at + margins[0], clear)]
    robust = Interval(0, estimate - robust_margin, estimate + robust_margin, 0.5)
    limits = {"lower": estimate - margin, "upper": estimate + margin, "robust": robust}
    answer = SimpleNamespace(
        conclusion=None, label="x", scale=scale, estimate=estimate, others=others, **limits
    )
    return bearing_on(answer, "remedy", leads_with_robust, flagged)


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        ((1, 0.3, 0.3), (1.1, 0.3, 0.3), "alike"),
        ((1, 0.3, 0.3), (-1, 0.3, 0.3), "reversed"),
        ((1, 0.3, 2), (-1, 0.3, 2), "reversed"),  # though robustly clear under neither
        ((1, 0.3, 0.3), (-0.1, 2, 2), "reversed"),
        ((0.1, 2, 2), (-0.1, 2, 2), "alike"),
        ((1, 0.3, 0.3), (1, 0.3, 2), "lost"),
        ((1, 0.3, 2), (1, 2, 2), "lost"),
        ((1, 0.3, 2), (1, 0.3, 0.3), "gained"),
        ((1, 2, 2), (1, 0.3, 2), "narrower"),
        ((1, 0.6, 0.6), (1.5, 0.6, 0.6), "resized"),
        ((1, 0.01, 0.01), (1.15, 0.01, 0.01), "resized"),
        ((1, 0.01, 0.01), (1.05, 0.01, 0.01), "resized"),  # slight, but outside its interval
        ((0.95, 0.02, 0.08, "ratio"), (1.07, 0.05, 0.2, "ratio"), "reversed"),
        ((1.1, 0.05, 0.05, "ratio"), (1.2, 0.05, 0.05, "ratio"), "resized"),
        ((1, 0.3, 0.1), (1.2, 0.3, 0.3), "resized"),  # outside the robust interval alone
        ((1, 0.2, 0.2), (1, 0.6, 0.6), "wider"),
        ((1, 0.6, 0.6), (1, 0.2, 0.2), "narrower"),
        ((120, 10, 10, "value"), (135, 30, 30), "resized"),
        ((120, 10, 10, "value"), (125, 30, 30), "wider"),
        ((1, 3, 3, "value"), (-1, 3, 3), "alike"),  # zero is a value like any other
        ((1, 0.3, 0.3), None, "not_compared"),
    ],
)
def test_the_bearing_on_an_answer(before, after, kind):
    assert bearing(before, after).kind == kind


@pytest.mark.parametrize(
    ("before", "after", "flagged", "kind"),
    [
        ((1, 0.3, 2), (1, 1.8, 1.8), False, "alike"),  # the interval that leads was never clear
        ((1, 0.3, 0.9), (1, 1.2, 1.2), False, "lost"),
        ((1, 0.3, 2), (1, 0.3, 2), False, "narrower"),
        ((1, 0.3, 2), (1, 0.3, 2), True, "alike"),
        ((1, 0.3, 2), (1, 0.3, 0.3), True, "alike"),
        ((1, 0.3, 0.3), (1, 2, 2), True, "lost"),
    ],
)
def test_the_bearing_where_the_robust_interval_leads(before, after, flagged, kind):
    assert bearing(before, after, True, flagged).kind == kind
