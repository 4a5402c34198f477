"""Rows that share their predictors are summed, which must give what the rows themselves give."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats

from reportgen.checks.replication.sources import Refit
from reportgen.checks.replication.streams import Purpose
from reportgen.engine.families.by_pattern import PatternCounts
from reportgen.engine.families.responses import Responses
from reportgen.engine.families.totals import SummedResponses
from reportgen.engine.fitting import fit_model
from reportgen.engine.fitting.fitted import build_structure
from reportgen.engine.fitting.integrators import evaluate
from reportgen.engine.fitting.newton import Objective
from tests.support import fit, study_of

ROWS = 480
MIXED = "y ~ x + f + (1 | g)"
SHARE = "cbind(s, t - s) ~ x + (1 | g)"
CASES = {
    "poisson": (MIXED, "poisson", {}),
    "two patterns": ("y ~ f", "nbinom1", {}),
    "offset": ("y ~ f + offset(log(t))", "negative_binomial", {}),
    "slopes, crossed": ("y ~ x + (x | g) + (1 | f)", "negative_binomial", {}),
    "smooth": ("y ~ s(x, k = 4) + (1 | f)", "poisson", {}),
    "series": ("y ~ f + ar1(g)", "poisson", {}),
    "large counts": ("many ~ x + (1 | g)", "negative_binomial", {}),
    "large counts, linear variance": ("many ~ x + (1 | g)", "nbinom1", {}),
    "dispersion": (MIXED, "negative_binomial", {"dispersion": "~ x"}),
    "inflated": (MIXED, "negative_binomial", {"zero_inflation": "~ f"}),
    "inflated by cluster": (MIXED, "poisson", {"zero_inflation": "~ 1 + (1 | g)"}),
    "hurdle": (MIXED, "nbinom1", {"hurdle": "~ x"}),
    "trials": (SHARE, "binomial", {}),
    "trials, inflated": (SHARE, "binomial", {"link": "cloglog", "zero_inflation": "~ 1"}),
}


def data_of(seed):
    rng = np.random.default_rng(seed)
    x, g = rng.integers(5, size=ROWS) / 4, rng.integers(8, size=ROWS)
    t, f = 2 + g % 3, np.array(["a", "b"])[rng.integers(2, size=ROWS)]
    y = rng.poisson(rng.gamma(2, np.exp(x + g / 8) / 2)) * (rng.random(ROWS) > 0.2)
    many = rng.poisson(rng.gamma(3, 400, ROWS))
    return {"y": y, "many": many, "s": rng.binomial(t, 0.3), "t": t, "x": x, "g": g, "f": f}


def model_of(case, seed=1):
    formula, family, parts = CASES[case]
    return study_of(data_of(seed), {"m": {"formula": formula, "family": family, **parts}}).models[
        "m"
    ]


@cache
def fitted_of(case):
    return fit_model(model_of(case))


def batch_of(case):
    """The data and two of its replicates, each at a point near the fit."""
    fitted, rng = fitted_of(case), np.random.default_rng(2)
    structure, fit = fitted.structure, fitted.fit
    assert structure.by_pattern.rows <= ROWS / 2
    others = Refit(fitted, 2, 1).draw(np.array([1, 2]), Purpose.CONDITIONAL, False)[0].values
    parameters = fit.parameters + rng.normal(0, 0.03, (3, structure.size))
    modes = fit.modes + rng.normal(0, 0.1, (3, structure.mode_count))
    return structure, np.vstack([fitted.model.response.values, others]), parameters, modes


def assert_same_points(structure, y, parameters, modes, weights=None):
    responses = Responses(y, weights)
    summed = Objective(structure, responses).at(np.arange(len(y)), parameters, modes, settle=False)
    assert np.isfinite(summed.value).all()
    for own, by_row in zip(summed, evaluate(structure, responses, parameters, modes), strict=True):
        np.testing.assert_allclose(own, by_row, 1e-8, 1e-8 * np.abs(by_row).max(initial=1))


@pytest.mark.parametrize("case", CASES)
def test_totals_give_the_rows_likelihood_and_its_derivatives(case):
    assert_same_points(*batch_of(case))


@pytest.mark.parametrize("case", ["poisson", "inflated", "hurdle", "trials", "dispersion"])
@pytest.mark.parametrize("variant", ["weighted", "quadrature", "restricted", "truncated"])
def test_so_do_the_models_variants(case, variant):
    structure, y, parameters, modes = batch_of(case)
    likelihood, weights = structure.likelihood, None
    if variant == "weighted":
        weights = np.random.default_rng(4).uniform(0.2, 2, y.shape)
        weights[:, data_of(1)["g"] == 3] = weights[1, ::7] = 0
    changes = {
        "weighted": {},
        "quadrature": {"points": 5},
        "restricted": {"restriction": "profile"},
        "truncated": {"likelihood": replace(likelihood, zero_part="truncated")},
    }
    assert_same_points(replace(structure, **changes[variant]), y, parameters, modes, weights)


@pytest.mark.parametrize("case", CASES)
def test_each_patterns_distribution_is_its_rows(case):
    structure, y, parameters, modes = batch_of(case)
    for fits in slice(None), slice(1):
        own = structure.distribution(parameters[fits], modes[fits])
        plain = structure.likelihood.distribution(
            structure.predictors(parameters[fits], modes[fits])
        )
        assert isinstance(own, PatternCounts)
        for ask in (lambda d: d.moments), (lambda d: d.place(y, 6)), (lambda d: [d.at_least(2)]):
            for found, expected in zip(ask(own), ask(plain), strict=True):
                np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-10)


def test_the_summed_fit_has_scipys_likelihood():
    fitted = fitted_of("offset")
    mu, size, *_ = fitted.structure.likelihood.parameters(fitted.predictors)
    expected = stats.nbinom.logpmf(fitted.model.response.values, size, size / (size + mu)).sum()
    assert fitted.fit.log_likelihood == pytest.approx(expected, abs=1e-8)


def test_rows_that_differ_in_any_part_are_not_summed():
    data = data_of(3) | {"u": np.random.default_rng(0).random(ROWS) + 1}
    for formula, parts in [
        ("y ~ u", {}),
        ("y ~ f + offset(u)", {}),
        ("y ~ f + (0 + u | g)", {}),
        ("y ~ f", {"zero_inflation": "~ u"}),
        ("y ~ f", {"dispersion": "~ u"}),
    ]:
        spec = {"formula": formula, "family": "negative_binomial", **parts}
        structure = build_structure(study_of(data, {"m": spec}).models["m"])
        assert not isinstance(structure.summed(Responses(data["y"][None])), SummedResponses)


def test_a_changed_design_finds_its_patterns_anew():
    structure, *_ = batch_of("poisson")
    assert replace(structure, points=5).patterns is structure.patterns
    moved = replace(structure.bases["m"], offset=np.linspace(0, 1, ROWS))
    assert replace(structure, bases={"m": moved}).patterns is None


@pytest.mark.parametrize("case", ["poisson", "slopes, crossed", "series"])
def test_replicates_do_not_depend_on_the_signs_of_the_scales(case):
    fitted = fitted_of(case)
    parameters, random = fitted.fit.parameters.copy(), fitted.structure.random
    fitted.structure.theta(parameters)[: len(random.entries)] *= -1
    mirrored = replace(
        fitted, fit=replace(fitted.fit, parameters=parameters, modes=-fitted.fit.modes)
    )
    first, second = (Refit(own, 5, 1).replicates(np.arange(1, 6)).y for own in (fitted, mirrored))
    np.testing.assert_array_equal(first, second)


def test_rows_in_a_few_patterns_are_refitted_exactly():
    rng = np.random.default_rng(1)
    level = rng.integers(4, size=25_000)
    data = {"f": np.array(list("abcd"))[level], "y": rng.poisson(np.exp(0.5 + 0.15 * level))}
    fitted = fit(data, "y ~ f")
    batch = Refit(fitted, 1, 1).replicates(np.array([1]))
    level = np.unique(fitted.model.frame["f"], return_inverse=True)[1]  # in the model's order
    # A Poisson model of one factor fits each level's mean.
    level_means = np.bincount(level, batch.y[0]) / np.bincount(level)
    np.testing.assert_allclose(batch.mean[0], level_means[level], rtol=1e-4)
