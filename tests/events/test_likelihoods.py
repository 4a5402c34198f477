"""Censored and partial likelihoods against their definitions, and their derivatives against
differences."""

from itertools import combinations

import numpy as np
import pytest
from scipy import special

from reportgen.engine.families import FAMILIES
from reportgen.engine.families.derivatives import Depth
from reportgen.engine.families.likelihood import Likelihood, Predictors
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.partial.cox import CoxLikelihood
from reportgen.engine.fitting.partial.matched import MatchedLikelihood
from tests.families.test_contracts import example, twin_of

ONE, STEP = np.ones(1), 1e-4
CENSORABLE = [n for n, f in FAMILIES.items() if f.spec.censoring != "never" and not f.spec.baseline]


def censored_example(name):
    """Exact, right-, left- and interval-censored rows in turn, some of which enter late."""
    plain, predictors, y = example(name, FAMILIES[name].links[0], None)
    twin, kind = twin_of(plain, predictors), np.arange(y.shape[-1]) % 4
    early, late = twin.ppf(0.3), twin.ppf(0.8)
    lower = np.choose(kind, [y, late, -np.inf, early])
    upper = np.choose(kind, [y, np.inf, early, late])
    entry = np.where(kind == 1, early, -np.inf) if plain.family.spec.late_entry else None
    responses = Responses(np.where(kind, early, y), None, lower, upper, entry)
    expected = np.choose(kind, [twin.logpdf(y), np.log(0.2), np.log(0.3), np.log(0.5)])
    expected -= (kind == 1) * np.log(0.7) * (entry is not None)
    likelihood = Likelihood(plain.family.with_censoring(), plain.link, None, ONE)
    return likelihood, predictors, responses, expected


def moved(predictors, part, step):
    if part == "A":
        return predictors._replace(shapes=(predictors.shapes[0] + step,))
    return predictors._replace(**{part: getattr(predictors, part) + step})


@pytest.mark.parametrize("name", CENSORABLE)
def test_a_censored_row_contributes_its_probability(name):
    likelihood, predictors, responses, expected = censored_example(name)
    kernel = likelihood.derivatives(responses, predictors, Depth.FIXED)[""]
    assert kernel.sum() + likelihood.constant(responses)[0] == pytest.approx(expected.sum())


@pytest.mark.parametrize("name", CENSORABLE)
def test_censored_derivatives_match_differences(name):
    likelihood, predictors, responses, _ = censored_example(name)
    for key, rows in likelihood.derivatives(responses, predictors, Depth.LAPLACE).items():
        if key:
            above, below = (
                likelihood.derivatives(responses, moved(predictors, key[-1], step), Depth.LAPLACE)
                for step in (STEP, -STEP)
            )
            difference = (above[key[:-1]] - below[key[:-1]]) / (2 * STEP)
            assert rows == pytest.approx(difference, abs=1e-4 * np.abs(rows).max() + 1e-9), key


def efron(times, events, entry, strata, weights, eta):
    total, risks = 0.0, weights * np.exp(eta)
    for stratum, time in {*zip(strata[events], times[events], strict=True)}:
        at_risk = (strata == stratum) & (entry < time) & (times >= time)
        tied = at_risk & (times == time) & events & (weights > 0)
        gone = np.arange(tied.sum()) / tied.sum() * risks[tied].sum() if tied.any() else ONE[:0]
        total += weights[tied] @ eta[tied]
        total -= (
            weights[tied].sum() / max(tied.sum(), 1) * np.log(risks[at_risk].sum() - gone).sum()
        )
    return total


def assert_derivatives_are_slopes(likelihood, responses, eta, rng):
    along = rng.normal(size=(2, *eta.shape))
    here, above, below = (
        likelihood.derivatives(responses, Predictors(eta + step * along[0], ONE, ONE))
        for step in (0, STEP, -STEP)
    )
    slope = (above[""] - below[""]).sum(-1) / (2 * STEP)
    assert np.vecdot(here["m"], along[0]) == pytest.approx(slope, abs=1e-6)
    bend = (below["m"] - above["m"]) / (2 * STEP)
    assert here.curvature_times(along)[0] == pytest.approx(bend, abs=1e-6)
    assert here.information(along)[:, 0, 1] == pytest.approx(np.vecdot(bend, along[1]), abs=1e-5)
    assert here.scores(along)[0].sum(-1) == pytest.approx(slope, abs=1e-6)
    return here[""].sum(-1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("distinct_times", [6, 10**6])
def test_coxs_likelihood_is_efrons_in_each_data_set_of_a_batch(distinct_times, late, weighted):
    rng, shape = np.random.default_rng(0), (3, 40)
    strata = np.concatenate([np.arange(5), rng.choice(4, 35, p=[0.5, 0.2, 0.2, 0.1])])
    times = rng.integers(1, distinct_times, shape).astype(float)
    events, eta = rng.random(shape) < 0.7, rng.normal(size=shape)
    entry = np.floor(times * rng.random(shape)) * late
    weights = rng.choice([0, 1, 2.5], shape) if weighted else np.ones(shape)
    upper = np.where(events, times, np.inf)
    responses = Responses(
        times, weights if weighted else None, times, upper, entry if late else None
    )
    likelihood = CoxLikelihood(FAMILIES["cox"], "log", None, ONE, strata=strata)
    values = assert_derivatives_are_slopes(likelihood, responses, eta, rng)
    expected = [efron(times[k], events[k], entry[k], strata, weights[k], eta[k]) for k in range(3)]
    assert values == pytest.approx(expected)


@pytest.mark.parametrize("spread", [1, 8])
def test_the_matched_likelihood_sums_over_every_choice_of_cases(spread):
    rng = np.random.default_rng(1)
    sets = rng.permutation(np.repeat(np.arange(7), [1, 2, 2, 3, 5, 8, 11]))
    y, eta = 1.0 * (rng.random((3, 32)) < 0.4), spread * rng.normal(size=(3, 32))
    kept = rng.random((3, 32)) < 0.9
    likelihood = MatchedLikelihood(
        FAMILIES["conditional_logistic"], "logit", None, ONE, strata=sets
    )
    values = assert_derivatives_are_slopes(likelihood, Responses(y, 1.0 * kept), eta, rng)
    for k, value in enumerate(values):
        members = [kept[k] & (sets == code) for code in range(7)]
        choices = (combinations(eta[k, rows], int(y[k, rows].sum())) for rows in members)
        totals = sum(special.logsumexp([sum(chosen) for chosen in each]) for each in choices)
        assert value == pytest.approx(y[k] * kept[k] @ eta[k] - totals)
