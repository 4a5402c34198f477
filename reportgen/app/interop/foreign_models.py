"""What a fitted statsmodels result says of its model, or why we cannot represent it."""

from typing import Any

import numpy as np
from statsmodels.discrete import count_model, discrete_model, truncated_model
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.regression.linear_model import OLS, WLS
from statsmodels.regression.mixed_linear_model import MixedLM

from reportgen.app.interop.foreign_fit import ForeignFit, refusal
from reportgen.app.interop.foreign_glm import read_glm, read_wls
from reportgen.app.interop.foreign_mixed import mixed_log_likelihood
from reportgen.app.interop.foreign_survival import read_conditional_logit, read_phreg
from reportgen.app.verification.ordered_twin import DISTRIBUTIONS
from reportgen.app.verification.twins import VARIANCE_POWERS

_SUPPORTED = (
    "diagnose takes OLS, WLS, GLM, MixedLM, Logit, Probit, OrderedModel, PHReg, ConditionalLogit, "
    "Poisson, NegativeBinomial and NegativeBinomialP, and the counts' zero-inflated, hurdle and "
    "truncated forms."
)
_USE_A_CONFIG = "Describe the model to reportgen.analyse instead"
_OTHER_WAYS = {
    "GEE": f"GEE has no likelihood to simulate from. {_USE_A_CONFIG}, with (1 | group).",
    "GLS": f"{_USE_A_CONFIG}, with a `dispersion` formula or a random term.",
    "BetaModel": f"{_USE_A_CONFIG}, with the beta family.",
}
_PLAIN = {
    OLS: ("gaussian", "identity"),
    discrete_model.Logit: ("binomial", "logit"),
    discrete_model.Probit: ("binomial", "probit"),
    discrete_model.Poisson: ("poisson", "log"),
}
_INFLATED = (count_model.ZeroInflatedPoisson, count_model.ZeroInflatedNegativeBinomialP)
_COUNTS = (discrete_model.NegativeBinomial, discrete_model.NegativeBinomialP)
_TRUNCATED = (truncated_model.TruncatedLFPoisson, truncated_model.TruncatedLFNegativeBinomialP)


def read_fit(result: Any) -> ForeignFit:
    _check_result(result)
    model = result.model
    kind = type(model)  # exactly, since GEE, GAMs and penalised models are subclasses
    if kind is GLM:
        fit = read_glm(result)
    elif kind is WLS:
        fit = read_wls(result)
    elif kind is MixedLM:
        value = mixed_log_likelihood(result)
        fit = ForeignFit(*_PLAIN[OLS], value, model.endog, reml=bool(result.reml))
    elif kind is OrderedModel:
        fit = _read_ordered(result)
    elif kind is PHReg:
        fit = read_phreg(result)
    elif kind is ConditionalLogit:
        fit = read_conditional_logit(result)
    elif kind in _TRUNCATED:
        if model.truncation != 0:
            raise refusal(f"reportgen truncates counts at 0, and yours are at {model.truncation}.")
        family = _count_family(model.model_main)
        # statsmodels hands the logarithm of the exposure to an inner model, which logs it again.
        outer, inner = (getattr(layer, "exposure", None) for layer in (model, model.model_main))
        twice = outer is not None and inner is not None and not np.array_equal(outer, inner)
        fit = ForeignFit(
            family, "log", result.llf, model.endog, truncated=True, exposure_logged_twice=twice
        )
    elif kind in _PLAIN:
        fit = ForeignFit(*_PLAIN[kind], result.llf, model.endog)
    elif kind in _COUNTS:
        fit = ForeignFit(_count_family(model), "log", result.llf, model.endog)
    elif kind in _INFLATED:
        if model.inflation != "logit":
            raise refusal("Zero inflation needs the logit link.", "Refit with inflation='logit'.")
        family = _count_family(model.model_main)
        fit = ForeignFit(family, "log", result.llf, model.endog, zero_part="zero_inflation")
    elif kind is truncated_model.HurdleCountModel:
        family = _count_family(model.model2.model_main)
        fit = ForeignFit(family, "log", result.llf, model.endog, zero_part="hurdle")
    else:
        fix = _OTHER_WAYS.get(kind.__name__, _SUPPORTED)
        raise refusal(f"reportgen cannot represent a {kind.__name__} model.", fix)
    if fit.family == "binomial" and (fit.response % 1).any():
        raise refusal(
            "The response holds proportions with no numbers of trials.",
            "Fit a binomial GLM to two columns, successes and failures.",
        )
    return fit


def _check_result(result: Any) -> None:
    if not (hasattr(result, "model") and hasattr(result, "params")):
        fix = "Call its fit() first." if hasattr(result, "endog") else _SUPPORTED
        raise refusal(f"Expected a fitted statsmodels result, not {type(result).__name__}.", fix)
    name = type(result).__name__
    if name.startswith(("L1", "Regularized")) or getattr(result, "regularized", False):
        raise refusal("reportgen cannot repeat a regularised fit.", "Pass the result of fit().")
    if hasattr(result, "constraints"):
        raise refusal("reportgen cannot repeat a constrained fit.", "Pass the result of fit().")
    if getattr(result.model, "endog", None) is None:
        raise refusal("The result no longer holds its data.", "Refit it, without remove_data().")
    if result.model.exog is None:
        raise refusal("The model has no predictors.", "Give it at least a constant.")


def _count_family(model: Any) -> str:
    if type(model) is discrete_model.Poisson:
        return "poisson"
    method = getattr(model, "loglike_method", None) or f"nb{model.parameterization:g}"
    for family, power in VARIANCE_POWERS.items():
        if method == f"nb{power}":
            return family
    raise refusal(f"reportgen has no '{method}' count family.", "Refit with NB1 or NB2.")


def _read_ordered(result: Any) -> ForeignFit:
    model = result.model
    links = {type(distribution): link for link, distribution in DISTRIBUTIONS.items()}
    if (link := links.get(type(model.distr))) is None:
        raise refusal(
            "reportgen has no link for this OrderedModel's distribution.",
            "Refit with distr='logit', 'probit' or scipy.stats.gumbel_l, which is cloglog.",
        )
    present, ranks = np.unique(model.endog, return_inverse=True)
    labels = [str(model.labels[code]) for code in present]
    return ForeignFit("ordinal", link, result.llf, ranks + 1.0, categories=labels)
