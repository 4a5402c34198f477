"""A fit's number of rows, log-likelihood and criteria, in the ways that programs print them."""

from collections.abc import Iterator

import numpy as np

from reportgen.engine.families.derivatives import Depth
from reportgen.engine.families.likelihood import Predictors
from reportgen.engine.families.links import LINK
from reportgen.engine.fitting import Fitted
from reportgen.engine.model import Model
from reportgen.engine.model.censored import event_rows
from reportgen.inference.small_sample_aic import corrected_aic, sample_size


def row_counts(model: Model) -> Iterator[tuple[str, float]]:
    """By method, the report's own first."""
    yield "reported", len(model.frame)
    yield "source_rows", model.source_rows.nunique()
    if model.response.trials is not None:
        yield "trials", int(model.trials.sum())
    if model.subjects.column:
        yield "subjects", model.subjects.count


def event_counts(model: Model) -> Iterator[tuple[str, float]]:
    """None for a response that counts nothing."""
    if model.has_event_times:
        yield "reported", int(event_rows(model.response).sum())
    elif censoring := model.response.censoring:
        yield "reported", int(censoring.exact.sum())
    elif model.family.counts:
        yield "reported", int(model.response.values.sum())


def criteria(fitted: Fitted, quantity: str, *, corrected: bool) -> Iterator[tuple[str, float]]:
    """The log-likelihood, AIC or BIC by method. `corrected` adds, as a form of the AIC, the AICc
    with the rows, or a Cox model's events, as its observations."""
    rows, count = sample_size(fitted), fitted.parameter_count
    for method, value in _log_likelihoods(fitted):
        aic = 2 * count - 2 * value
        bic = float(np.log(rows)) * count - 2 * value
        yield method, {"log_likelihood": value, "aic": aic, "bic": bic}[quantity]
        if quantity == "bic" and fitted.model.spec.frequencies:
            yield "source_rows", np.log(fitted.model.source_rows.nunique()) * count - 2 * value
        if corrected and quantity == "aic" and (aicc := corrected_aic(aic, count, rows)):
            yield "aicc", aicc


def _log_likelihoods(fitted: Fitted) -> Iterator[tuple[str, float]]:
    yield "reported", fitted.by_likelihood.fit.log_likelihood
    structure, model = fitted.structure, fitted.model
    if structure.restriction:
        # lme4 and glmmTMB integrate over the user's coefficients, and not the orthonormal ones.
        basis = structure.bases["m"]
        volume = np.linalg.slogdet(basis.to_original).logabsdet + basis.size * np.log(2 * np.pi) / 2
        yield "restricted", float(fitted.fit.log_likelihood + volume)
    plain = structure.is_exact and model.designs.keys() == {"m"} and not model.spec.weights
    if plain and model.family.pearson_scale and not model.family.quadratic:
        yield "mean_deviance", _at_the_mean_deviance(fitted)


@np.errstate(all="ignore")
def _at_the_mean_deviance(fitted: Fitted) -> float:
    """R's glm() puts the deviance over n in place of the scale's estimate."""
    likelihood, estimated = fitted.structure.likelihood, fitted.predictors
    y = fitted.model.response.values
    assert likelihood.family.weight_power is not None
    power = -1 / likelihood.family.weight_power  # the scale is the dispersion to this power

    def value(predictors: Predictors) -> float:
        rows = likelihood.derivatives(fitted.responses, predictors, Depth.FIXED)[""]
        return float(rows.sum() + likelihood.constant(fitted.responses)[0])

    saturated = value(estimated._replace(m=LINK[likelihood.link](y)[None]))
    log_scale = estimated.d * power + np.log(2 * (saturated - value(estimated)) / len(y))
    return value(estimated._replace(d=log_scale / power))
