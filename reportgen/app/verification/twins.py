"""Our models rebuilt in statsmodels, from their design matrices and reported estimates."""

from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from statsmodels.discrete.count_model import ZeroInflatedNegativeBinomialP, ZeroInflatedPoisson
from statsmodels.discrete.discrete_model import NegativeBinomialP
from statsmodels.discrete.truncated_model import TruncatedLFNegativeBinomialP, TruncatedLFPoisson
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.miscmodels.tmodel import TLinearModel
from statsmodels.othermod.betareg import BetaModel

from reportgen.app.verification.likelihoods import at_best_scale
from reportgen.app.verification.statsmodels_families import IN_STATSMODELS
from reportgen.core.arrays import Array
from reportgen.engine.families import FAMILIES
from reportgen.engine.model import Model
from reportgen.inputs.formula import Design

Record = Mapping[str, Any]

LINKS = {
    "log": families.links.Log,
    "logit": families.links.Logit,
    "probit": families.links.Probit,
    "cloglog": families.links.CLogLog,
    "identity": families.links.Identity,
    "inverse": families.links.InversePower,
    "sqrt": families.links.Sqrt,
    "1/mu^2": families.links.InverseSquared,
}
GLM_FAMILIES = {
    name: getattr(families, str(twin.kind))
    for name, twin in IN_STATSMODELS.items()
    if twin.model == "GLM" and not FAMILIES[name].on_log_scale and not FAMILIES[name].shapes
}
VARIANCE_POWERS = {
    name: twin.kind for name, twin in IN_STATSMODELS.items() if twin.model == "NegativeBinomialP"
}
# Below this, statsmodels' negative binomial likelihood is mostly rounding error.
_SMALLEST_ALPHA = 1e-7
# Below these, statsmodels' Tweedie density can be wrong in its first digit.
_SAFE_POWERS = (1.2, 1.99)
_POWER_REACH = 0.1


class NoTwinError(Exception):
    """statsmodels cannot fit this model. The message completes 'statsmodels ...'."""


@dataclass(frozen=True)
class Twin:
    """One factor of a likelihood. `climb` maximises it from our estimates (True) or from
    statsmodels' own start (False). Both give a log-likelihood."""

    at_ours: Callable[[], float]
    climb: Callable[[bool], float]
    source: str = "statsmodels"

    def plus(self, constant: float) -> "Twin":
        return Twin(lambda: self.at_ours() + constant, lambda ours: self.climb(ours) + constant)


@dataclass(frozen=True)
class LinearPart:
    """A linear predictor on orthogonal columns, which statsmodels' optimisers need.
    `estimates` are ours on those columns, and NaN if any has no finite value."""

    matrix: Array
    estimates: Array
    offset: Array

    @classmethod
    def of(cls, design: Design, record: Record, part: str) -> "LinearPart":
        rows = [row for row in record["coefficients"] if row["part"] == part]
        columns = iter(enumerate(design.names))
        kept = [next(k for k, name in columns if name == row["term"]) for row in rows]
        if not kept:
            raise NoTwinError("cannot fit a part that has no coefficients")
        q, r = np.linalg.qr(design.matrix[:, kept])
        root = np.sqrt(len(q))
        estimates = np.array([row["estimate"] for row in rows], dtype=float)
        offset = sum((term.values for term in design.offsets), np.zeros(len(q)))
        return cls(q * root, r @ estimates / root, offset)

    def on(self, rows: Array) -> "LinearPart":
        return replace(self, matrix=self.matrix[rows], offset=self.offset[rows])


def dispersion_of(record: Record) -> float:
    return (record["dispersion"] or {}).get("value") or np.nan


def fixed_twins(model: Model, record: Record, family: str, inflated: bool) -> list[Twin]:
    """`family` and `inflated` are the model's, or the simpler ones that its fit reduces to."""
    spec, y = model.spec, model.response.values
    mean, link = LinearPart.of(model.designs["m"], record, "mean"), str(spec.link)
    traits = FAMILIES[family]
    if (twin := IN_STATSMODELS.get(family)) is None:
        raise NoTwinError(f"has no {traits.title} model")
    scale = twin.scale_power and dispersion_of(record) ** twin.scale_power
    if spec.dispersion and family == spec.family and twin.model != "BetaModel":
        raise NoTwinError(f"has no dispersion formula for the {traits.title} family")
    rows, twins = np.ones(len(y), bool), []
    if spec.hurdle:
        rows, zero = y > 0, LinearPart.of(model.designs["z"], record, "zero")
        twins = (
            [] if rows.all() else [_glm(1.0 - rows, np.ones(1), zero, families.Binomial(), None)]
        )
    if not traits.counts:
        if inflated:
            raise NoTwinError(f"has no zero-inflated {traits.title} model")
        return [*twins, _continuous(model, record, mean.on(rows), rows, scale)]
    truncated = bool(spec.hurdle or spec.truncated)
    if twin.model == "GLM" and not (inflated or truncated):
        distribution = GLM_FAMILIES[family](LINKS[link](), check_link=False)
        return [_glm(y, model.trials, mean, distribution, scale)]
    if traits.has_trials:
        raise NoTwinError(f"has no {traits.title} model with a zero part or truncation")
    if link != "log":
        raise NoTwinError(f"has no {link} link for this model")
    power = VARIANCE_POWERS.get(family)
    ours = np.append(mean.estimates, [scale] if scale else [])
    options: dict[str, Any] = {"p": power} if power else {}
    if truncated:
        kind = TruncatedLFNegativeBinomialP if power else TruncatedLFPoisson
        positive = kind(y[rows], mean.matrix[rows], offset=mean.offset[rows], **options)
        return [*twins, _direct(positive, ours, bool(power))]
    if not inflated:
        return [_direct(NegativeBinomialP(y, mean.matrix, offset=mean.offset, p=power), ours, True)]
    zero = LinearPart.of(model.designs["z"], record, "zero")
    if zero.offset.any():
        raise NoTwinError("has no offset for zero inflation")
    kind = ZeroInflatedNegativeBinomialP if power else ZeroInflatedPoisson
    whole = kind(y, mean.matrix, exog_infl=zero.matrix, offset=mean.offset, **options)
    return [_direct(whole, np.append(zero.estimates, ours), bool(power))]


def _continuous(
    model: Model, record: Record, mean: LinearPart, rows: Array, scale: float | None
) -> Twin:
    """Of the `rows` that the family describes, to which `mean` is already cut."""
    family, y, link = model.family, model.response.values[rows], LINKS[str(model.spec.link)]()
    weights, twin = np.broadcast_to(model.weights, len(rows))[rows], IN_STATSMODELS[family.name]
    if twin.model == "BetaModel":
        return _beta(model, record, mean, rows)
    if family.on_log_scale:
        return _glm(np.log(y), np.ones(1), mean, families.Gaussian(), scale).plus(-np.log(y).sum())
    if not family.shapes:
        distribution = GLM_FAMILIES[family.name](link, check_link=False)
        return _glm(y, np.ones(1), mean, distribution, scale, weights)
    (shape,) = record["shapes"]
    if shape["value"] is None:
        raise NoTwinError(f"cannot fit the {family.title} family with its shape at a boundary")
    if twin.model == "TLinearModel":
        if model.spec.link != family.links[0] or model.spec.weights:
            raise NoTwinError(f"has no other link, and no weights, for the {family.title} family")
        return _student(y - mean.offset, mean, shape["value"], dispersion_of(record))

    def at_power(power: float) -> Twin:
        return _glm(y, np.ones(1), mean, families.Tweedie(var_power=power), scale, weights)

    def climb(from_ours: bool) -> float:
        ends = np.clip(shape["value"] + np.array([-1, 1]) * _POWER_REACH, *_SAFE_POWERS)
        best = minimize_scalar(
            lambda p: -at_power(p).climb(from_ours), bounds=ends, options={"xatol": 1e-4}
        )
        return -float(best.fun)

    if not _SAFE_POWERS[0] < shape["value"] < _SAFE_POWERS[1]:
        raise NoTwinError("cannot compute this density accurately at a power this near 1 or 2")
    return Twin(at_power(shape["value"]).at_ours, climb)


def _student(y: Array, mean: LinearPart, df: float, scale: float) -> Twin:
    """In units of the scale, which its optimiser needs."""
    ours = np.append(mean.estimates / scale, [df, 1])
    with redirect_stdout(None):  # it prints a line as it starts
        model = TLinearModel(y / scale, mean.matrix)
    return _direct(model, ours, has_alpha=False).plus(-len(y) * np.log(scale))


def _glm(
    y: Array,
    trials: Array,
    part: LinearPart,
    distribution: Any,
    scale: float | None,
    weights: Array | float = 1.0,
) -> Twin:
    rows = np.broadcast_to(trials > 0, len(y))
    response = (
        np.column_stack([y, trials - y]) if isinstance(distribution, families.Binomial) else y
    )
    known = {"offset": part.offset[rows], "var_weights": np.broadcast_to(weights, len(y))[rows]}
    glm = GLM(response[rows], part.matrix[rows], distribution, **known)

    def at_ours() -> float:
        mean = glm.predict(part.estimates)
        return distribution.loglike(glm.endog, mean, glm.var_weights, scale=scale or 1.0)

    def climb(from_ours: bool) -> float:
        fit = glm.fit(start_params=part.estimates if from_ours else None)
        return at_best_scale(glm, fit.mu) if scale else fit.llf

    return Twin(at_ours, climb)


def _direct(model: Any, ours: Array, has_alpha: bool) -> Twin:
    def climb(from_ours: bool) -> float:
        start = ours if from_ours else None
        estimates = model.fit(start_params=start, method="bfgs", maxiter=500, disp=0).params
        return np.nan if has_alpha and estimates[-1] < _SMALLEST_ALPHA else model.loglike(estimates)

    return Twin(lambda: model.loglike(ours), climb)


def _beta(model: Model, record: Record, mean: LinearPart, rows: Array) -> Twin:
    precision = LinearPart(
        np.ones((len(mean.matrix), 1)), np.log([dispersion_of(record)]), np.zeros(1)
    )
    if model.spec.dispersion:
        precision = LinearPart.of(model.designs["d"], record, "dispersion").on(rows)
    if mean.offset.any() or precision.offset.any():
        raise NoTwinError("has no offset for beta regression")
    link = LINKS[str(model.spec.link)]()
    beta = BetaModel(model.response.values[rows], mean.matrix, precision.matrix, link=link)
    return _direct(beta, np.append(mean.estimates, precision.estimates), has_alpha=False)
