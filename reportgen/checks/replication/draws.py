"""Responses drawn from a family, with every value seen."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.engine.families.base import Parameters
from reportgen.engine.families.likelihood import NEAREST_ONE, Likelihood, Predictors


def draw_responses(
    likelihood: Likelihood, predictors: Predictors, generators: Sequence[np.random.Generator]
) -> Array:
    """One data set from each generator. Each predictor has one entry for each, or one for all."""
    mu, phi, trials, shapes = likelihood.parameters(predictors)
    # Under a link such as the identity, a new cluster can have an impossible mean.
    if (impossible := np.isnan(mu)).any():
        unit = 1.0 if likelihood.family.discrete or impossible.all() else np.nanmedian(mu)
        mu = np.where(impossible, NEAREST_ONE if likelihood.family.has_trials else 1e-12 * unit, mu)
    zero = special.expit(predictors.z)
    y = np.empty((len(generators), mu.shape[-1]))
    for k, rng in enumerate(generators):
        parameters = Parameters(
            mu[k % len(mu)], phi[k % len(phi)], trials, tuple(s[k % len(s)] for s in shapes)
        )
        y[k] = likelihood.draw(rng, parameters, zero[k % len(zero)])
    return y
