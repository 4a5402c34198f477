"""Every family, link and zero part: derivatives against differences, the rest against a twin."""

import numpy as np
import pytest
from scipy import special, stats

from reportgen.engine.families import FAMILIES
from reportgen.engine.families.base import Parameters
from reportgen.engine.families.derivatives import SHAPES, Depth, key
from reportgen.engine.families.likelihood import Likelihood, Predictors
from reportgen.engine.families.links import LINK
from reportgen.engine.families.responses import Responses
from reportgen.engine.families.special import log1p, log_rising
from tests.families import twins

SPREAD_OUT = np.linspace(0, 1, 7)  # a response from which to take ordinary shapes
# A variance cannot be measured from the draws unless these have a smaller log dispersion.
SKEWED_AT_LARGE_DISPERSION = {
    "lognormal": 1.7,
    "inverse_gaussian": 5,
    "weibull": 1.7,
    "exponential": 1.7,
    "loglogistic": 3.5,
}
CASES = [
    (name, link, zero_part)
    for name, family in FAMILIES.items()
    if not family.ordered  # in test_ordinal.py
    if not family.spec.baseline  # in tests/events
    for link in family.links
    for zero_part in (None, *family.spec.zero_parts)
]
DEFAULT_LINK_CASES = [case for case in CASES if case[1] == FAMILIES[case[0]].links[0]]
# The checks fit any family that has zeros to its positive values alone.
POSITIVES = [(name, f.links[0], "truncated") for name, f in FAMILIES.items() if f.point_masses]


def example(name, link, zero_part, rows=60, constant_dispersion=False):
    rng = np.random.default_rng(7)
    family = FAMILIES[name]
    if family.links[0] == "logit":
        mu = rng.uniform(0.05, 0.85, (1, rows))
    else:
        mu = np.exp(rng.uniform(-1, 2 if constant_dispersion else 5, (1, rows)))
    trials = rng.choice([3.0, 8.0, 40.0, 300.0], rows)
    likelihood = Likelihood(family, link, zero_part, trials)
    delta = rng.normal(0.7, 0.4, (1, 1 if constant_dispersion else rows))
    if name in SKEWED_AT_LARGE_DISPERSION:
        delta = delta - SKEWED_AT_LARGE_DISPERSION[name]
    shapes = tuple(np.full((1, 1), each + 0.3) for each in family.starting_shapes(SPREAD_OUT))
    predictors = Predictors(LINK[link](mu), rng.normal(-1, 0.5, (1, rows)), delta, shapes)
    own = Parameters(
        mu[0],
        np.exp(delta[0]),
        trials,
        tuple(s[0] for s in likelihood.parameters(predictors).shapes),
    )
    return (
        likelihood,
        predictors,
        likelihood.draw(rng, own, zero(predictors)[0])[None].astype(float),
    )


def twin_of(likelihood, predictors):
    p, family = likelihood.parameters(predictors), likelihood.family
    shapes = (
        shape.natural(value) for shape, value in zip(family.shapes, predictors.shapes, strict=True)
    )
    return getattr(twins, family.name)(p.mu, p.phi, p.trials, *shapes)


def zero(predictors):
    return special.expit(predictors.z)


def reference_cdf(y, base, zero_part, predictors):
    cdf, share = base.cdf(y), 0 if zero_part == "truncated" else zero(predictors)
    if zero_part in ("hurdle", "truncated"):
        cdf = (cdf - base.cdf(0)) / (1 - base.cdf(0))
    return np.where(y < 0, 0, share + (1 - share) * cdf) if zero_part else cdf


def moved(predictors, letter, step):
    if letter in "mzd":
        return predictors._replace(**{letter: getattr(predictors, letter) + step})
    shapes = (
        shape + step * (letter == own)
        for own, shape in zip(SHAPES, predictors.shapes, strict=False)
    )
    return predictors._replace(shapes=tuple(shapes))


@pytest.mark.parametrize("constant_dispersion", [False, True])
@pytest.mark.parametrize(("name", "link", "zero_part"), CASES + POSITIVES)
def test_derivatives_match_differences(name, link, zero_part, constant_dispersion):
    likelihood, predictors, y = example(name, link, zero_part, 60, constant_dispersion)
    derivatives, letters = (
        likelihood.derivatives(Responses(y), predictors, Depth.LAPLACE),
        "mzd" + SHAPES[: len(predictors.shapes)],
    )
    for letter in letters:
        step = 1e-5 * (
            np.abs(predictors.m) if letter == "m" and link in ("inverse", "1/mu^2") else 1
        )
        up, down = (
            likelihood.derivatives(Responses(y), moved(predictors, letter, s), Depth.LAPLACE)
            for s in (step, -step)
        )
        # Extra zeros also give a fourth derivative, with which the search finds their share.
        further = {"mz", "mmz"} if letter == "z" and zero_part == "inflation" else set()
        for lower in {"", *letters, "mm", *further} & derivatives.keys():
            difference = (up[lower] - down[lower]) / (2 * step)
            found = derivatives.get(key(*lower, letter), 0 * difference)
            rounding = 1e-14 * np.abs(up[lower]) / step
            allowed = 1e-4 * np.abs(difference) + 1e-5 + rounding
            assert np.all(np.abs(found - difference) <= allowed), lower + letter


@pytest.mark.parametrize(("name", "link", "zero_part"), CASES)
def test_density_and_distribution_match_the_twin(name, link, zero_part):
    likelihood, predictors, y = example(name, link, zero_part)
    family, base = likelihood.family, twin_of(likelihood, predictors)

    def cdf(values):
        return reference_cdf(values + 0 * y, base, zero_part, predictors)

    at_most, below = cdf(y), cdf(y - 1 if family.counts else y)
    massed = np.isin(y, [*family.point_masses, 0] if zero_part else family.point_masses)
    if not family.counts and massed.any():
        continuous = np.where(y == 1, base.not_one, 0) if (y == 1).any() else 0
        below = np.where(massed, continuous, below)
    distribution = likelihood.distribution(predictors)
    placed = distribution.place(y, frequencies=3)
    np.testing.assert_allclose(placed.at_most, at_most, atol=1e-9)
    np.testing.assert_allclose(placed.below, below, atol=1e-9)
    value = (
        likelihood.derivatives(Responses(y), predictors, Depth.FIXED)[""].sum()
        + likelihood.constant(Responses(y))[0]
    )
    with np.errstate(all="ignore"):
        expected = np.log(at_most - below)
    if not family.counts:
        density = base.logpdf(np.where(massed, 0.5, y)) + np.log1p(
            -zero(predictors) * bool(zero_part)
        )
        expected = np.where(massed, expected, density)
    assert value == pytest.approx(expected.sum(), abs=1e-6)
    if zero_part or family.has_zeros:
        np.testing.assert_allclose(distribution.at_zero(), cdf(0), atol=1e-9)
    if family.counts:
        np.testing.assert_allclose(
            placed.frequencies[0], np.diff([cdf(j).sum() for j in range(-1, 3)]), atol=1e-9
        )
    for least in (1, 4, 120) if family.counts else (0.4,):
        np.testing.assert_allclose(
            distribution.at_least(least), 1 - cdf(least - family.counts), atol=1e-9
        )


@pytest.mark.parametrize(("name", "link", "zero_part"), DEFAULT_LINK_CASES)
def test_sampler_matches_distribution_and_moments(name, link, zero_part):
    likelihood, predictors, y = example(name, link, zero_part, rows=20_000)
    distribution = likelihood.distribution(predictors)
    below, at_most, _ = distribution.place(y)
    residuals = below + np.random.default_rng(1).random(y.shape) * (at_most - below)
    assert stats.kstest(residuals[0], "uniform").pvalue > 1e-4
    mean, variance = distribution.moments
    pearson = (y - mean) / np.sqrt(variance)
    assert abs(pearson.mean()) < 0.03
    assert pearson.var() == pytest.approx(1, abs=0.1)
    information = likelihood.family.information(distribution.parameters)
    if information is not None and not zero_part:
        score = likelihood.derivatives(Responses(y), predictors, Depth.MODES)["m"]
        assert np.mean(score**2 / information) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("name", ["poisson", "negative_binomial", "nbinom1"])
def test_truncated_draws_at_a_tiny_mean(name):
    likelihood = Likelihood(FAMILIES[name], "log", "hurdle", np.ones(1))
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
    for shape in (len(a),), (1, len(a)), (len(a), 1):  # each takes another way
        value, slopes = log_rising(a.reshape(shape), np.full(shape, float(y)))
        found = np.reshape([value, *slopes], (4, -1))
        np.testing.assert_allclose(found, np.sum(terms, axis=1), rtol=1e-7, atol=1e-8)


def test_the_quick_log1p_keeps_full_precision():
    x = np.append(0, np.logspace(-300, 300, 6001))
    np.testing.assert_allclose(log1p(x), np.log1p(x), rtol=5e-16)


def test_beta_binomial_tail_with_very_many_trials():
    parameters = Parameters(np.array([0.3]), np.array([40.0]), np.array([20_000.0]))
    y = np.array([4500.0, 6000.0, 8000.0])
    tail = FAMILIES["beta_binomial"].survival(y, parameters)
    np.testing.assert_allclose(tail, stats.betabinom(20_000, 12, 28).sf(y), atol=1e-4)
