"""The two series far from ordinary values, and point masses beside a rounding grid."""

import numpy as np
import pytest
from scipy import special, stats

from reportgen.checks.replication.draws import draw_responses
from reportgen.engine.families import FAMILIES
from reportgen.engine.families.derivatives import Depth
from reportgen.engine.families.grid import Grid
from reportgen.engine.families.likelihood import Likelihood, Predictors
from reportgen.engine.families.responses import Responses
from reportgen.engine.families.tweedie import HIGHEST_POWER, LOWEST_POWER
from tests.families import twins


def drawn(name, eta, phi, shapes=(), link="log", zero_part=None, grid=None):
    likelihood = Likelihood(FAMILIES[name], link, zero_part, np.ones(1), grid=grid)
    constants = (np.full((1, 1), float(value)) for value in (-1, np.log(phi), *shapes))
    predictors = Predictors(eta[None], next(constants), next(constants), tuple(constants))
    return (
        likelihood,
        predictors,
        draw_responses(likelihood, predictors, [np.random.default_rng(2)]),
    )


def log_density(likelihood, predictors, y):
    return likelihood.derivatives(Responses(y), predictors, Depth.FIXED)[
        ""
    ] + likelihood.family.constant(y, 1)


@pytest.mark.parametrize("amounts", [0.05, 5, 70, 2000])
@pytest.mark.parametrize("power", [1.011, 1.1, 1.5, 1.95])
def test_tweedie_series_match_every_term_summed(power, amounts):
    eta, phi = np.linspace(-0.3, 0.3, 25), 1 / (amounts * (2 - power))
    shape = special.logit((power - LOWEST_POWER) / (HIGHEST_POWER - LOWEST_POWER))
    likelihood, predictors, y = drawn("tweedie", eta, phi, [shape])
    y = np.where(y > 0, y, 1 / amounts)
    twin = twins.tweedie(np.exp(eta)[None], phi, 1, power, terms=int(2 * amounts) + 100)
    np.testing.assert_allclose(log_density(likelihood, predictors, y), twin.logpdf(y), atol=1e-8)
    at_most = likelihood.distribution(predictors).place(y).at_most
    np.testing.assert_allclose(at_most, twin.cdf(y), atol=1e-10)


@pytest.mark.parametrize("mean", [0.01, 3.4, 55, 400])
@pytest.mark.parametrize("phi", [0.02, 0.5, 8, 200, 1e9])
def test_compois_series_match_every_term_summed(mean, phi):
    eta = np.log(mean) + np.linspace(-0.1, 0.1, 6)
    likelihood, predictors, y = drawn("compois", eta, phi)
    twin = twins.compois(np.exp(eta), phi, 1, terms=int(45 * mean) + 50)
    masses = twin.masses[np.arange(6), y[0].astype(int)]
    np.testing.assert_allclose(log_density(likelihood, predictors, y)[0], np.log(masses), atol=1e-7)
    for frequencies in (0, 70):  # by the tail's sum, and by the recurrence
        placed = likelihood.distribution(predictors).place(y, frequencies)
        np.testing.assert_allclose(placed[:2], [twin.cdf(y - 1), twin.cdf(y)], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "link", "zero_part", "shapes"),
    [
        ("tweedie", "log", None, [0]),
        ("gamma", "log", "hurdle", []),
        ("ordered_beta", "logit", None, [-1.5, 1.5]),
    ],
)
def test_cells_and_point_masses_share_out_all_the_probability(name, link, zero_part, shapes):
    top = FAMILIES[name].support[1]
    values = np.arange(1, 5 if top == 1 else 2000) / 5
    grid = Grid(0.2, values, np.concatenate([[0], values[:-1] + 0.1, [top]]))
    likelihood, predictors, y = drawn(name, np.zeros(20_000), 2, shapes, link, zero_part, grid)
    seen, first, counts = np.unique(y, return_index=True, return_counts=True)
    below, at_most, _ = likelihood.distribution(predictors).place(y)
    below, at_most = below[0, first], at_most[0, first]
    assert (seen[0], below[0]) == (0, 0)
    np.testing.assert_allclose(below[1:6], at_most[:5], atol=1e-12)
    if top == 1:
        assert (seen[-1], at_most[-1]) == (1, 1)
    expected = np.diff([*below[:6], 1]) * y.size
    assert stats.chisquare([*counts[:5], counts[5:].sum()], expected).pvalue > 1e-3
