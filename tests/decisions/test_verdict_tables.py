"""Truth tables for a check's status, a model's verdict, a run's, and the reading of the zeros."""

from types import SimpleNamespace

import numpy as np
import pytest

from reportgen.analysis.assembly import overall_verdict
from reportgen.analysis.diagnosis import Diagnosis
from reportgen.checks.check import Description
from reportgen.checks.diagnostics.zero_tail.reading import read_pattern
from reportgen.checks.diagnostics.zero_tail.summaries import POSITIVE_SPREAD, ZEROS, Summary
from reportgen.checks.replication.runner import Measured
from reportgen.checks.statistics.reference import Reference
from reportgen.checks.verdict import CheckRun
from reportgen.core.results import Finding

REPLICATES = 999
NULL = np.arange(1.0, REPLICATES + 1)


def check(p_value, negligible=False, explains=False, certain=False, shuffle=0):
    """One whose unadjusted p-value is as given. With None it only describes."""
    null = np.random.default_rng(shuffle).permutation(NULL)
    evidence = p_value and np.append(REPLICATES + 1.5 - p_value * (REPLICATES + 1), null)
    return SimpleNamespace(
        modelled=False,
        explains=explains,
        certain=certain,
        evidence=lambda measures: evidence,
        describe=lambda measures: Description(None, negligible),
        locate=lambda: None,
    )


def judged(checks, rows=100, skipped=()):
    subject = SimpleNamespace(
        config=SimpleNamespace(alpha=0.05),
        y=np.zeros(rows),
        has_spread=True,
        zero_part=False,
        censored=False,
        fitted=None,
        observed=None,
        source=SimpleNamespace(target="refit"),
    )
    measured = Measured(dict.fromkeys(checks, ()), {}, REPLICATES, REPLICATES)
    others = {name: Finding(status) for name, status in dict(skipped).items()}
    run = CheckRun(subject, checks, others, measured)
    return Diagnosis.of(run)


@pytest.mark.parametrize(
    ("p_value", "negligible", "rows", "status", "verdict"),
    [
        (0.5, False, 100, "pass", "pass"),
        (0.051, False, 100, "pass", "pass"),
        (0.05, False, 100, "flag", "flag"),
        (0.001, True, 1999, "flag", "flag"),  # too few rows to detect what does not matter
        (0.001, True, 2000, "minor", "pass"),
        (0.001, False, 2000, "flag", "flag"),
        (0.5, True, 2000, "pass", "pass"),
        (None, True, 100, "pass", "pass"),
        (None, False, 100, "minor", "pass"),
    ],
)
def test_a_checks_status(p_value, negligible, rows, status, verdict):
    result = judged({"uniformity": check(p_value, negligible)}, rows)
    assert (result.checks["uniformity"].status, result.verdict) == (status, verdict)
    assert result.p_value == (p_value and pytest.approx(p_value))


@pytest.mark.parametrize(
    ("first", "second", "leading"),
    [(0.04, 0.5, []), (0.01, 0.5, ["deviance"]), (0.04, 0.01, ["deviance", "rootogram"])],
)
def test_two_checks_of_one_weight_share_alpha_by_steps(first, second, leading):
    checks = {"deviance": check(first), "rootogram": check(second, shuffle=1)}
    assert judged(checks).leading == leading


@pytest.mark.parametrize(("heavy", "light", "verdict"), [(0.03, 0.5, "flag"), (0.5, 0.03, "pass")])
def test_a_heavier_check_has_more_of_alpha(heavy, light, verdict):
    checks = {"zeros": check(heavy), "heaping": check(light, shuffle=1)}
    assert judged(checks).verdict == verdict


@pytest.mark.parametrize(("p_value", "status"), [(0.5, "minor"), (0.001, "flag")])
def test_a_cause_that_only_describes_shares_anothers_flag(p_value, status):
    result = judged({"dropout": check(None, explains=True), "uniformity": check(p_value)})
    assert result.checks["dropout"].status == status


@pytest.mark.parametrize(("negligible", "verdict"), [(True, "pass"), (False, "flag")])
def test_a_certain_fault_needs_no_test(negligible, verdict):
    assert judged({"coverage": check(None, negligible, certain=True)}).verdict == verdict


@pytest.mark.parametrize(
    ("p_value", "other", "verdict"),
    [
        (0.5, "not_applicable", "pass"),
        (0.5, "error", "error"),
        (0.001, "error", "flag"),
        (0.001, "not_applicable", "flag"),
    ],
)
def test_a_check_that_did_not_run(p_value, other, verdict):
    assert judged({"uniformity": check(p_value)}, skipped={"zeros": other}).verdict == verdict


@pytest.mark.parametrize(
    ("p_value", "borderline"), [(0.001, False), (0.04, True), (0.06, True), (0.2, False)]
)
def test_a_verdict_near_alpha_is_borderline(p_value, borderline):
    assert judged({"uniformity": check(p_value)}).borderline == borderline


@pytest.mark.parametrize(
    ("verdicts", "overall"),
    [
        (["pass", "pass"], "pass"),
        (["pass", "flag"], "flag"),
        (["pass", "error"], "error"),
        (["flag", "error"], "error"),
    ],
)
def test_a_runs_verdict(verdicts, overall):
    assert overall_verdict(verdicts) == overall


NOISE = np.random.default_rng(0).normal(size=(6, REPLICATES))
SIDES = {"low": -5.0, "typical": 0.0, "high": 5.0}


def summary(z, noise):
    return Reference.plain(np.append(z, noise))


@pytest.mark.parametrize("as_group", [False, True])
@pytest.mark.parametrize(
    ("zeros", "broader", "pattern"),
    [
        ("high", "high", "both"),
        ("high", "typical", "zero_specific"),
        ("high", "low", "zero_specific"),
        ("typical", "high", "broad"),
        ("typical", "typical", "typical"),
        ("typical", "low", "deficit"),
        ("low", "high", "broad"),
        ("low", "typical", "deficit"),
        ("low", "low", "deficit"),
    ],
)
def test_the_reading_of_the_zeros(zeros, broader, pattern, as_group):
    references = {
        ZEROS: summary(SIDES[zeros], NOISE[0]),
        POSITIVE_SPREAD: summary(SIDES[broader], NOISE[1]),
    }
    assert read_pattern(references, as_group) == pattern


@pytest.mark.parametrize(("as_group", "pattern"), [(False, "broad"), (True, "typical")])
def test_one_summary_among_many_must_do_more_than_cross_its_interval(as_group, pattern):
    references = {ZEROS: summary(0, NOISE[0]), POSITIVE_SPREAD: summary(0, NOISE[1])}
    references |= {Summary("tail", k): summary(2.2 * (k == 2), NOISE[k]) for k in range(2, 6)}
    assert read_pattern(references, as_group) == pattern


def test_a_high_summary_is_read_before_a_low_one():
    sides = {ZEROS: 0, POSITIVE_SPREAD: -5, Summary("tail", 3): 5}
    references = {name: summary(z, NOISE[k]) for k, (name, z) in enumerate(sides.items())}
    assert read_pattern(references, True) == "broad"


@pytest.mark.parametrize(
    ("zeros", "spread", "moves_spread", "pattern"),
    [
        (2.5, 1.5, True, "undecided"),
        (2.5, 0.5, True, "undecided"),
        (4.0, 0.0, True, "zero_specific"),  # overdispersion would have raised the spread
        (2.5, 1.5, False, "zero_specific"),
    ],
)
def test_high_zeros_are_undecided_where_overdispersion_would_do(
    zeros, spread, moves_spread, pattern
):
    references = {ZEROS: summary(zeros, NOISE[0]), POSITIVE_SPREAD: summary(spread, NOISE[1])}
    score = np.append(0, NOISE[0] + (1 if moves_spread else -1) * NOISE[1])
    assert read_pattern(references, True, score) == pattern
