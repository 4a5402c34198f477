"""Random effects of small clusters, whose modes are far from the effects themselves."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from reportgen.analysis.answers.survival_figure import kaplan_meier
from reportgen.inference.frailties import frailties_of
from reportgen.inference.intervals import Intervals
from reportgen.inference.survival_curves import curves_of
from tests.support import checked, fit

FORMULA = "Surv(time, status) ~ arm + (1 | pair)"


def pairs(count, sd=1.0):
    rng, rows = np.random.default_rng(0), np.arange(2 * count)
    rates = 0.1 * np.exp(rng.normal(0, sd, count)[rows // 2] - 0.9 * (rows % 2))
    time, limit = rng.exponential(1 / rates), rng.uniform(8, 12, len(rows))
    columns = {"time": np.minimum(time, limit), "status": 1 * (time < limit)}
    return pd.DataFrame(columns | {"arm": rows % 2, "pair": rows // 2})


@pytest.mark.parametrize("sd", [1.0, 2.5])
@pytest.mark.parametrize("family", ["cox", "weibull"])
def test_the_average_curve_is_kaplan_and_meiers(family, sd):
    fitted, times = fit(pairs(500, sd), FORMULA, family), np.array([2.0, 7.0])
    curves, rows = curves_of(Intervals(fitted), 0.0), np.ones(1000, bool)
    risks = curves.risks(curves.standard(np.flatnonzero(rows), [(1.0, {})]), times)
    assert risks == approx(1 - kaplan_meier(fitted.model, rows, 0.0, times), abs=0.012)


def test_a_pairs_expected_hazard_is_that_of_its_exact_posterior():
    fitted = fit(pairs(100), FORMULA, "exponential")
    frame, effects = fitted.model.frame, np.linspace(-6, 6, 601)[:, None] * fitted.theta
    codes = pd.factorize(frame.pair)[0]
    events = np.bincount(codes, frame.status)
    hazards = np.bincount(codes, frame.time * np.exp(-fitted.population_predictors.m[0]))
    density = np.exp(
        events * effects - hazards * np.exp(effects) - (effects / fitted.theta) ** 2 / 2
    )
    exact = np.sum(density * np.exp(effects), axis=0) / density.sum(axis=0)
    frailties = frailties_of(fitted)
    centres = (fitted.predictors.m - fitted.population_predictors.m)[0] + frailties.shift
    assert np.exp(frailties.variance / 2 - centres) == approx(exact[codes], rel=0.03)


def test_many_pairs_with_normal_effects_are_not_flagged():
    finding = checked(pairs(700), FORMULA, "cox", replicates=39).checks["random_effects"]
    assert finding.p_value > 0.05


@pytest.mark.parametrize("family", ["cox", "exponential"])
@pytest.mark.parametrize("term", ["(1 + arm | pair)", "(1 | row)"])
def test_a_family_with_no_dispersion_takes_an_effect_for_each_row(family, term):
    data = pairs(30).assign(row=np.arange(60))
    fitted = fit(data, f"Surv(time, status) ~ arm + {term}", family)
    assert fitted.structure.noise is None
    assert (
        fitted.fit.log_likelihood
        > fit(data, "Surv(time, status) ~ arm", family).fit.log_likelihood - 1e-3
    )
