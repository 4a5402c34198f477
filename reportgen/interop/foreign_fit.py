"""What a fitted statsmodels result says of its model, or why we cannot represent it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from statsmodels.discrete import count_model, discrete_model, truncated_model
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS

from reportgen.arrays import Array
from reportgen.errors import InputError, Problem
from reportgen.families import FAMILIES
from reportgen.verification.likelihoods import at_best_scale
from reportgen.verification.twins import GLM_FAMILIES, LINKS, VARIANCE_POWERS

_SUPPORTED = (
    "diagnose takes OLS, GLM, Logit, Probit, Poisson, NegativeBinomial, NegativeBinomialP, "
    "ZeroInflatedPoisson, ZeroInflatedNegativeBinomialP and HurdleCountModel."
)
_USE_A_CONFIG = "Describe the model to reportgen.analyse instead"
_OTHER_WAYS = {
    "MixedLM": f"{_USE_A_CONFIG}, with a term such as (1 | group).",
    "GEE": f"GEE has no likelihood to simulate from. {_USE_A_CONFIG}, with (1 | group).",
    "WLS": f"{_USE_A_CONFIG}, with a `dispersion` formula for the unequal variances.",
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


@dataclass(frozen=True)
class ForeignFit:
    """`zero_part` is the config's key for it. `fixed_alpha` is a negative binomial GLM's."""

    family: str
    link: str
    log_likelihood: float
    response: Array
    failures: Array | None = None
    zero_part: str | None = None
    fixed_alpha: float | None = None


def refusal(message: str, fix: str = "") -> InputError:
    return InputError(Problem(message, "diagnose", fix))


def read_fit(result: Any) -> ForeignFit:
    _check_result(result)
    model = result.model
    kind = type(model)  # exactly, since GEE, GAMs and penalised models are subclasses
    if kind is GLM:
        fit = _read_glm(result)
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


def _read_glm(result: Any) -> ForeignFit:
    model = result.model
    known = {**GLM_FAMILIES, "negative_binomial": families.NegativeBinomial}
    family = next((name for name, kind in known.items() if type(model.family) is kind), None)
    if family is None:
        fix = f"The GLM families are {', '.join(kind.__name__ for kind in known.values())}."
        raise refusal(f"reportgen has no {type(model.family).__name__} family.", fix)
    link = _link(model.family.link, family)
    fit = _with_trials(ForeignFit(family, link, result.llf, model.endog), result)
    if family in ("gaussian", "gamma"):
        if isinstance(model.scaletype, int | float):
            raise refusal("reportgen estimates the scale, and yours is fixed.", "Refit without it.")
        return replace(fit, log_likelihood=at_best_scale(model, np.asarray(result.params)))
    if result.scale != 1:
        raise refusal(
            f"This is a quasi-likelihood fit (scale {result.scale:.3g}), with no distribution to "
            "simulate from.",
            f"{_USE_A_CONFIG}: nbinom1 has the quasi-Poisson variance, and beta_binomial suits "
            "overdispersed proportions.",
        )
    return replace(fit, fixed_alpha=getattr(model.family, "alpha", None))


def _link(link: Any, family: str) -> str:
    # The lower-case aliases are subclasses of the links, but so are some different links.
    name = type(link).__name__.replace("_", "").lower()
    for ours in FAMILIES[family].links:
        kind = LINKS[ours]
        same_power = type(link) is families.links.Power and link.power == vars(kind()).get("power")
        if same_power or (isinstance(link, kind) and name == kind.__name__.lower()):
            return ours
    raise refusal(
        f"reportgen has no {type(link).__name__} link for the {family} family.",
        f"Its links are {', '.join(FAMILIES[family].links)}.",
    )


def _with_trials(fit: ForeignFit, result: Any) -> ForeignFit:
    """Trials come from a response of two columns, or from var_weights on proportions."""
    model = result.model
    trials, weights = model.n_trials, model.var_weights
    if fit.family == "binomial" and (fit.response % 1).any() and (trials == 1).all():
        trials, weights = weights, np.ones(1)
    if (weights != 1).any() or (model.freq_weights != 1).any():
        raise refusal(
            "reportgen cannot represent weights.",
            "Refit with one row an observation, with successes and failures, or with an exposure.",
        )
    if (trials == 1).all():
        return fit
    successes = fit.response * trials
    counts = np.column_stack([successes, trials - successes])
    if not np.allclose(counts, counts.round(), rtol=0, atol=1e-6):
        raise refusal(
            "The successes and failures are not whole numbers.",
            "Fit the GLM to two columns of counts, successes and failures.",
        )
    counts = counts.round()
    whole = families.Binomial()
    shares, _ = whole.initialize(counts, np.ones(len(counts)))
    return ForeignFit(fit.family, fit.link, whole.loglike(shares, result.mu), *counts.T)
