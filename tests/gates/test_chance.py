"""The gates' allowances for chance, against simulation and closed forms."""

import numpy as np
import pytest
from scipy import stats

from reportgen.checks.adjusted import p_value_for, tail_p_value
from reportgen.core.results.records import Decisive, Finding, ModelResult, Replicates
from reportgen.monitoring.gates.estimates import Estimate
from reportgen.monitoring.gates.fingerprint import Overlap
from reportgen.monitoring.gates.moves import variance_of_move
from reportgen.monitoring.gates.new_flags import Seen, new_flags, remembered
from reportgen.monitoring.gates.snapshot import Evidence, strength


@pytest.mark.parametrize(
    ("before", "now", "most_slack"),
    [
        (range(200), range(200, 450), 1),
        (range(200), range(210), 1),
        (range(200), range(150), 1),
        (range(200), range(20, 220), 3),
    ],
)
def test_the_variance_of_a_move_covers_a_mean_and_a_trend_in_time(before, now, most_slack):
    """A least-squares estimate is linear in the responses, so the true variance is exact."""
    shared = len(set(before) & set(now))
    for power in 0, 1:
        weights = np.zeros((2, 450))
        for own, rows in zip(weights, (before, now), strict=True):
            own[rows] = np.linalg.pinv(np.vander(np.array(rows), power + 1))[0]
        old, new = (Estimate("mean", "", 0, np.linalg.norm(own)) for own in weights)
        found = variance_of_move(old, new, Overlap(len(before), len(now), shared))[0]
        assert 0.999 <= found / np.sum(np.diff(weights, axis=0) ** 2) <= most_slack + 0.001


def finding(observed, distribution=stats.norm, replicates=39, symptom=False):
    p = max(distribution.sf(observed), 1 / (replicates + 1))
    extreme = int(p * (replicates + 1) > 1)
    decisive = Decisive(
        "", float(observed), distribution.median(), distribution.interval(0.95), extreme
    )
    return Finding("flag", p, p, weight=0.25, symptom=symptom, decisive=decisive)


def flagged_by(checks, replicates):
    used = Replicates("refit", replicates, replicates, 0)
    return ModelResult({}, "y", "flag", 100, replicates=used, checks=checks, leading=list(checks))


def test_the_tail_is_exact_for_an_exponential_and_errs_upwards_for_a_normal():
    assert tail_p_value(finding(9, stats.expon)) == pytest.approx(stats.expon.sf(9))
    assert stats.norm.sf(5) < tail_p_value(finding(5)) < 1e-3


def test_a_p_value_is_extrapolated_only_where_the_replicates_cannot_reach_the_level():
    assert p_value_for(0.025, finding(9), 39) == 0.025
    assert p_value_for(0.001, finding(9), 39) < 0.001
    assert p_value_for(0.001, finding(2.5), 39) > 0.001


def alarms(strengths, shared):
    """The nights on which one check alarms, given its normal statistic on each."""
    seen, nights = None, []
    for night, z in enumerate(strengths):
        p = stats.norm.sf(z)
        now = Evidence(4 * p <= 0.05, max(z, 0))
        model = flagged_by(
            {"c": Finding("flag", p, 4 * p, weight=0.25)} if now.flagged else {}, 10**9
        )
        alarmed = seen is not None and bool(list(new_flags(model, {"c": now}, {"c": seen}, 0.02)))
        seen = remembered(seen, now, alarmed=alarmed, shared=shared and night > 0, runs=7)
        nights += [night] * alarmed
    return nights


@pytest.mark.parametrize("size", [0, 1.5, 2.2, 3, 6])
def test_a_steady_fault_of_any_size_alarms_within_its_share_of_alpha(size):
    assert len(alarms(np.random.default_rng(0).normal(size, 1, 1000), shared=False)) <= 20


def test_a_new_fault_alarms_once_whether_it_jumps_or_builds_up():
    assert alarms([0.5, 0, 6, 6, 7], shared=False) == [2]
    assert len(alarms(np.linspace(0, 8, 100), shared=True)) == 1


def test_a_flag_is_forgotten_after_some_runs():
    assert alarms([6, 0, 6], shared=False) == []
    assert alarms([6, *[0] * 8, 6], shared=False) == [9]


def test_beside_a_known_fault_a_cause_alarms_more_readily_than_a_symptom():
    checks = {"old": finding(20), "cause": finding(20), "sign": finding(20, symptom=True)}
    model = flagged_by(checks, 39)
    now = dict.fromkeys(checks, Evidence(True, 6))
    assert list(new_flags(model, now, {"old": Seen(6, True, 0)}, 0.02)) == ["cause"]


def test_few_replicates_do_not_make_an_old_fault_seem_stronger():
    """One middling fault, measured against 99 replicates and then against 19. Its score has a
    chi-squared distribution, whose tail so few replicates often make out to be too short."""
    rng, alarms = np.random.default_rng(0), 0

    def measured(replicates):
        null, observed = rng.chisquare(1, replicates), rng.normal(2.5) ** 2
        extreme = int(np.sum(null >= observed))
        interval = tuple(np.quantile(null, [0.025, 0.975]))
        p = (extreme + 1) / (replicates + 1)
        decisive = Decisive("", observed, np.median(null), interval, extreme)
        return Finding("flag", p, p, weight=1, decisive=decisive)

    for _ in range(1000):
        before, now = Seen(strength(measured(99), 99)), measured(19)
        evidence = {"trend": Evidence(True, strength(now, 19))}
        model = flagged_by({"trend": now}, 19)
        alarms += bool(list(new_flags(model, evidence, {"trend": before}, 0.0125)))
    assert alarms <= 0.0125 * 1000
