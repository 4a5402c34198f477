"""Estimates on the user's own scale: coefficients, the dispersion and variance components."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy import special

from reportgen.arrays import Array
from reportgen.families.base import Parameters
from reportgen.fitting.fitted import Fitted
from reportgen.inference.thresholds import thresholds
from reportgen.results import Coefficient, Part

PART_NAMES: dict[str, Part] = {"m": "mean", "z": "zero", "d": "dispersion"}
_FLAT_SHARE = 1e-3


def moves_freely(fitted: Fitted, gradients: Array) -> Array:
    """Which quantities, given their gradients (k, P), change along a flat direction."""
    along = np.linalg.norm(gradients @ fitted.fit.flat, axis=-1)
    return along > _FLAT_SHARE * np.linalg.norm(gradients, axis=-1)


def uses_pearson_scale(fitted: Fitted) -> bool:
    """Whether standard errors take their scale from the Pearson statistic."""
    plain = not fitted.structure.random and "d" not in fitted.model.designs
    return fitted.model.family.pearson_scale and plain


def sampling_covariance(fitted: Fitted) -> tuple[Array, float]:
    """The parameters' covariance, and the degrees of freedom for intervals.

    Gaussian and gamma models with no other parts follow R's glm(): expected information, the
    Pearson scale, and the t distribution.
    """
    structure, likelihood = fitted.structure, fitted.structure.likelihood
    if not uses_pearson_scale(fitted):
        return fitted.fit.covariance, np.inf
    basis, predictors = structure.bases["m"], fitted.predictors
    mu = likelihood.parameters(predictors).mu[0]
    variance = likelihood.family.moments(Parameters(mu, np.ones(1), np.ones(1)))[1]
    variance = variance / fitted.model.weights
    df = structure.rows - basis.size
    scale = np.sum((fitted.model.response.values - mu) ** 2 / variance) / df
    weights = likelihood.mean_slope(predictors.m[0]) ** 2 / variance
    covariance = fitted.fit.covariance.copy()
    place = structure.places["m"]
    information = basis.crossprod(basis.columns * weights)
    covariance[place, place] = scale * np.linalg.pinv(information, rtol=1e-13, hermitian=True)
    return covariance, df


def critical_value(df: float) -> float:
    return float(special.ndtri(0.975) if np.isinf(df) else special.stdtrit(df, 0.975))


def coefficient_gradients(fitted: Fitted, part: str) -> Array:
    basis = fitted.structure.bases[part]
    gradients = np.zeros((basis.size, fitted.structure.size))
    gradients[:, fitted.structure.places[part]] = basis.to_original
    return gradients


def coefficients(fitted: Fitted) -> Iterator[Coefficient]:
    covariance, df = sampling_covariance(fitted)
    for part in PART_NAMES:
        if (design := fitted.model.designs.get(part)) is None:
            continue
        gradients = coefficient_gradients(fitted, part)
        estimates = gradients @ fitted.fit.parameters
        variances = np.vecdot(gradients @ covariance, gradients)
        free = moves_freely(fitted, gradients)
        for index, column in enumerate(fitted.structure.bases[part].kept):
            names = PART_NAMES[part], design.names[column], design.labels[column]
            if fitted.model.family.ordered and names[1] == "(Intercept)":
                continue
            if free[index]:
                yield Coefficient(*names, None, None, None, None, None, unbounded=True)
            else:
                kind = _ratio_kind(fitted, part) if names[1] != "(Intercept)" else None
                yield _coefficient(names, estimates[index], np.sqrt(variances[index]), df, kind)
    if fitted.model.family.ordered:
        for name, estimate, gradient in thresholds(fitted, coefficient_gradients(fitted, "m")[0]):
            error = np.sqrt(gradient @ covariance @ gradient)
            if moves_freely(fitted, gradient[None])[0]:
                yield Coefficient(
                    "threshold", name, name, None, None, None, None, None, unbounded=True
                )
            else:
                yield _coefficient(("threshold", name, name), estimate, error, df, None)


RatioKind = Literal["rate", "odds", "mean", "risk"]


def _ratio_kind(fitted: Fitted, part: str) -> RatioKind | None:
    family, link = fitted.model.family, fitted.structure.likelihood.link
    if part == "z" or (part == "m" and link == "logit"):
        return "odds"
    if part == "m" and link == "log":
        return "risk" if family.has_trials else "rate" if family.counts else "mean"
    return None


def _coefficient(
    names: tuple[Part, str, str], estimate: float, error: float, df: float, kind: RatioKind | None
) -> Coefficient:
    margin = critical_value(df) * error
    limits = estimate - margin, estimate + margin
    t = -abs(estimate / error)
    tail = special.ndtr(t) if np.isinf(df) else special.stdtr(df, t)
    p_value = max(2 * float(tail), float(np.finfo(float).tiny))
    if kind is None or max(map(abs, limits)) > 700:
        return Coefficient(*names, estimate, error, *limits, p_value)
    return Coefficient(
        *names, estimate, error, *limits, p_value, kind, *np.exp([estimate, *limits])
    )
