"""Cox and conditional logistic models rebuilt in statsmodels, and censored ones from scipy's
distributions, since statsmodels has none."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import optimize, stats
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.duration.hazard_regression import PHReg

from reportgen.app.verification.twins import (
    LINKS,
    LinearPart,
    NoTwinError,
    Record,
    Twin,
    dispersion_of,
)
from reportgen.core.arrays import Array
from reportgen.engine.model import Model
from reportgen.engine.model.censored import event_rows, strata_codes
from reportgen.inputs.formula.risk_order import time_ranks

# Each from the inverse link of the mean's predictor, and the dispersion.
_DISTRIBUTIONS: dict[str, Callable[[Array, Array], Any]] = {
    "weibull": lambda mu, scale: stats.weibull_min(1 / scale, scale=mu),
    "exponential": lambda mu, _: stats.expon(scale=mu),
    "loglogistic": lambda mu, scale: stats.fisk(1 / scale, scale=mu),
    "lognormal": lambda mu, sd: stats.lognorm(sd, scale=mu),
    "gaussian": stats.norm,
    "gamma": lambda mu, shape: stats.gamma(shape, scale=mu / shape),
    "beta": lambda mu, precision: stats.beta(mu * precision, (1 - mu) * precision),
    "inverse_gaussian": lambda mu, phi: stats.invgauss(mu * phi, scale=1 / phi),
}
_LARGEST_SET = 200  # ConditionalLogit recurses once for each member


def survival_twin(model: Model, record: Record) -> Twin:
    design = model.designs["m"]
    if design.random:
        raise NoTwinError("has no random effects for a censored response or matched sets")
    if not model.family.spec.baseline:
        return _censored(model, record)
    centred = replace(design, matrix=design.matrix - design.matrix.mean(axis=0))
    mean, strata = LinearPart.of(centred, record, "mean"), strata_codes(design)
    events = event_rows(model.response)
    if censoring := model.response.censoring:
        twin = as_phreg(censoring.lower, events, mean.matrix, censoring.entry, strata, mean.offset)
    elif np.bincount(strata).max() > _LARGEST_SET:
        raise NoTwinError(f"is too slow for matched sets of over {_LARGEST_SET} rows")
    else:
        twin = ConditionalLogit(1.0 * events, mean.matrix, groups=strata, offset=mean.offset)

    def climb(from_ours: bool) -> float:
        start = mean.estimates if from_ours else np.zeros(len(mean.estimates))
        return _maximum(twin.loglike, start, lambda at: -twin.score(at))

    return Twin(lambda: twin.loglike(mean.estimates), climb)


def as_phreg(
    times: Array,
    events: Array,
    columns: Array,
    entry: Array | None,
    strata: Array | None,
    offset: Array | None,
) -> PHReg:
    """With Efron's ties. To PHReg a row is at risk at the very time of its entry, and to us only
    after it, so each entry is put between two ranks."""
    ranks = time_ranks(times if entry is None else np.concatenate([times, entry]))
    later = None if entry is None else ranks[len(times) :] + 0.5
    return PHReg(1.0 * ranks[: len(times)], columns, 1 * events, later, strata, offset, "efron")


def _maximum(
    function: Callable[[Array], float], start: Array, descent: Callable[..., Array] | None = None
) -> float:
    best = optimize.minimize(lambda at: -function(at), start, jac=descent, method="BFGS")
    return -float(best.fun)


def _censored(model: Model, record: Record) -> Twin:
    family, censoring, rows = model.family, model.response.censoring, len(model.frame)
    if (distribution := _DISTRIBUTIONS.get(family.name)) is None:
        raise NoTwinError(f"has no censored {family.title} model")
    assert censoring is not None
    lower, upper, exact = censoring.lower, censoring.upper, censoring.exact
    mean, link = LinearPart.of(model.designs["m"], record, "mean"), LINKS[str(model.spec.link)]()
    constant = [dispersion_of(record)] if family.dispersion_name else []
    spread = LinearPart(np.ones((rows, len(constant))), np.log(constant), np.zeros(rows))
    if model.spec.dispersion:
        spread = LinearPart.of(model.designs["d"], record, "dispersion")

    def log_likelihood(parameters: Array) -> float:
        of_mean, of_spread = np.split(parameters, [len(mean.estimates)])
        each = distribution(
            link.inverse(mean.matrix @ of_mean + mean.offset),
            np.exp(spread.matrix @ of_spread + spread.offset + model.weights_offset),
        )
        # A difference is taken in the tail where it keeps its digits.
        below, beyond = each.cdf(upper), each.sf(lower)
        between = np.where(below < beyond, below - each.cdf(lower), beyond - each.sf(upper))
        value = np.where(exact, each.logpdf(lower), np.log(between)).sum()
        return float(
            value if censoring.entry is None else value - each.logsf(censoring.entry).sum()
        )

    ours = np.append(mean.estimates, spread.estimates)

    def climb(from_ours: bool) -> float:
        """scipy has no start of its own, so one is made by moving every estimate."""
        return _maximum(log_likelihood, ours if from_ours else 0.9 * ours)

    return Twin(lambda: log_likelihood(ours), climb, "scipy")
