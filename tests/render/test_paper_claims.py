"""What the paragraphs for a paper say was done is what was done."""

import numpy as np
import pytest

from tests.render.samples import render, visible
from tests.support import results_of


def reported(y, family):
    models = {"m": {"formula": "y ~ x", "family": family}}
    results = results_of({"x": np.tile([0, 1], len(y) // 2), "y": y}, models, 39)
    return results.models["m"], visible(render(results).files["report.html"])


def test_an_overdispersed_poisson_model():
    model, text = reported(np.random.default_rng(0).negative_binomial(1, 0.1, 80), "poisson")
    assert "dispersion" in model.leading and model.r_squared
    assert "R² was" not in text
    assert "Fieller’s method where one coefficient carries" in text
    assert "used only 39 simulated data sets" in text
    assert model.checks["dispersion"].borderline
    assert "is borderline" not in text and "Borderline:" not in text


def test_the_residual_sd_that_the_interval_belongs_to():
    y = np.random.default_rng(0).normal(size=12)
    model, text = reported(y, "gaussian")
    sd = np.sqrt(y.reshape(6, 2).var(axis=0, ddof=1).mean())
    assert model.dispersion["restricted"] == pytest.approx(sd, rel=1e-4)
    assert f"by maximum likelihood, or {sd:.3f} by REML (95% CI" in text
    assert "R² was" in text
