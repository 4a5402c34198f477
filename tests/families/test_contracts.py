"""Every family, link and zero part: derivatives against differences, and the rest against SciPy."""

import numpy as np
import pytest
from scipy import special, stats

from reportgen.families import FAMILIES
from reportgen.families.base import Parameters
from reportgen.families.jets import Depth
from reportgen.families.likelihood import Likelihood, Predictors
from reportgen.families.links import LINK
from reportgen.families.special import log_rising
from tests.families import twins

CASES = [
    (name, link, zero_part)
    for name, family in FAMILIES.items()
    if not family.ordered  # in test_ordinal.py
    for link in family.links
    for zero_part in ((None, "inflation", "hurdle") if family.counts else (None,))
]
DEFAULT_LINK_CASES = [case for case in CASES if case[1] == FAMILIES[case[0]].links[0]]


def example(name, link, zero_part, rows=60, constant_dispersion=False):
    rng = np.random.default_rng(7)
    family = FAMILIES[name]()
    if family.links[0] == "logit":
        mu = rng.uniform(0.05, 0.85, (1, rows))
    else:
        mu = np.exp(rng.uniform(-1, 2 if constant_dispersion else 5, (1, rows)))
    trials = rng.choice([3.0, 8.0, 40.0, 300.0], rows)
    likelihood = Likelihood(family, link, zero_part, trials)
    delta = rng.normal(0.7, 0.4, (1, 1 if constant_dispersion else rows))
    predictors = Predictors(LINK[link](mu), rng.normal(-1, 0.5, (1, rows)), delta)
    y = likelihood.draw(rng, Parameters(mu[0], np.exp(delta[0]), trials), zero(predictors)[0])
    return (
        likelihood,
        predictors,
        y[None].astype(float),
        getattr(twins, name)(mu, np.exp(delta), trials),
    )


def zero(predictors):
    return special.expit(predictors.z)


def reference_cdf(y, base, zero_part, predictors):
    cdf, share = base.cdf(y), zero(predictors)
    if zero_part == "hurdle":
        cdf = (cdf - base.cdf(0)) / base.sf(0)
    return np.where(y < 0, 0, share + (1 - share) * cdf) if zero_part else cdf


@pytest.mark.parametrize("constant_dispersion", [False, True])
@pytest.mark.parametrize(("name", "link", "zero_part"), CASES)
def test_derivatives_match_differences(name, link, zero_part, constant_dispersion):
    likelihood, predictors, y, _ = example(name, link, zero_part, 60, constant_dispersion)
    jet = likelihood.jet(y, predictors, Depth.LAPLACE)
    for key in set(jet) - {""}:
        start = getattr(predictors, key[-1])
        step = 1e-5 * (np.abs(start) if key[-1] == "m" and link == "inverse" else 1)
        up, down = (
            likelihood.jet(y, predictors._replace(**{key[-1]: moved}), Depth.LAPLACE)[key[:-1]]
            for moved in (start + step, start - step)
        )
        difference = (up - down) / (2 * step)
        np.testing.assert_allclose(jet[key], difference, rtol=1e-4, atol=1e-5, err_msg=key)


@pytest.mark.parametrize(("name", "link", "zero_part"), CASES)
def test_density_and_distribution_match_scipy(name, link, zero_part):
    likelihood, predictors, y, base = example(name, link, zero_part)
    at_most = reference_cdf(y, base, zero_part, predictors)
    counts = likelihood.family.counts
    below = reference_cdf(y - 1, base, zero_part, predictors) if counts else at_most
    placed = likelihood.distribution(predictors).place(y, frequencies=3)
    np.testing.assert_allclose(placed.at_most, at_most, atol=1e-9)
    np.testing.assert_allclose(placed.below, below, atol=1e-9)
    value = likelihood.jet(y, predictors, Depth.FIXED)[""].sum() + likelihood.constant(y)[0]
    expected = np.log(at_most - below) if counts else base.logpdf(y)
    assert value == pytest.approx(expected.sum(), abs=1e-6)
    if counts:
        cdf = np.array(
            [reference_cdf(y * 0 + j, base, zero_part, predictors) for j in range(-1, 3)]
        )
        np.testing.assert_allclose(placed.frequencies[0], np.diff(cdf.sum(axis=(1, 2))))
        for count in (1, 4, 120):
            tail = 1 - reference_cdf(y * 0 + count - 1, base, zero_part, predictors)
            at_least = likelihood.distribution(predictors).at_least(count)
            np.testing.assert_allclose(at_least, tail, atol=1e-9)


@pytest.mark.parametrize(("name", "link", "zero_part"), DEFAULT_LINK_CASES)
def test_sampler_matches_distribution_and_moments(name, link, zero_part):
    likelihood, predictors, y, _ = example(name, link, zero_part, rows=20_000)
    distribution = likelihood.distribution(predictors)
    below, at_most, _ = distribution.place(y)
    residuals = below + np.random.default_rng(1).random(y.shape) * (at_most - below)
    assert stats.kstest(residuals[0], "uniform").pvalue > 1e-4
    mean, variance = distribution.moments
    pearson = (y - mean) / np.sqrt(variance)
    assert abs(pearson.mean()) < 0.03
    assert pearson.var() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("name", ["poisson", "negative_binomial", "nbinom1"])
def test_truncated_draws_at_a_tiny_mean(name):
    likelihood = Likelihood(FAMILIES[name](), "log", "hurdle", np.ones(1))
    parameters = Parameters(np.full(5000, 1e-8), np.ones(1), np.ones(1))
    y = likelihood.draw(np.random.default_rng(3), parameters, np.zeros(1))
    # nbinom1 tends to the logarithmic series, and the others to a certain 1.
    assert y.min() == 1
    assert y.mean() == pytest.approx(1 / np.log(2) if name == "nbinom1" else 1, abs=0.05)


@pytest.mark.parametrize("y", [0, 1, 5, 3000])
def test_log_rising_keeps_its_slopes_up_to_the_poisson_limit(y):
    a = np.array([0.01, 7, 1e3, 9.9e3, 1.1e4, 1e7, 1e12, 1e18])
    ratio = np.arange(y)[:, None] / a
    p = ratio / (1 + ratio)
    terms = np.log1p(ratio), -p, p * (1 - p), p * (1 - p) * (2 * p - 1)
    value, slopes = log_rising(a, np.full(len(a), float(y)))
    np.testing.assert_allclose([value, *slopes], np.sum(terms, axis=1), rtol=1e-7, atol=1e-8)


def test_beta_binomial_tail_with_very_many_trials():
    parameters = Parameters(np.array([0.3]), np.array([40.0]), np.array([20_000.0]))
    y = np.array([4500.0, 6000.0, 8000.0])
    tail = FAMILIES["beta_binomial"]().survival(y, parameters)
    np.testing.assert_allclose(tail, stats.betabinom(20_000, 12, 28).sf(y), atol=1e-4)
