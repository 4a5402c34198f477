"""The common kinds of model that reportgen cannot fit, by the names that a user may try."""

# For each kind: the R functions that fit or specify it, and other words for it as a `family`.
_KINDS = {
    "models of competing events, such as Fine and Gray's": ("crr finegray", "fine_gray competing"),
    "nonlinear least squares or other models that are nonlinear in their parameters": (
        "nls nlsLM nlme nlmer gnls drm SSlogis SSfpl SSgompertz SSmicmen SSweibull SSbiexp SSfol "
        "SSasymp SSasympOff SSasympOrig",
        "nonlinear non_linear",
    ),
    "multinomial models, for more than two categories that have no order": (
        "multinom multinomial mlogit mblogit",
        "categorical nominal",
    ),
    "quantile regression": ("rq rqss lqmm qgam", "quantile quantile_regression"),
    "generalised estimating equations (GEE)": ("gee geeglm geese geem", ""),
    "survey designs, with sampling weights and strata": (
        "svydesign svrepdesign as_survey_design svyglm svyolr svycoxph",
        "survey",
    ),
    "multiple imputation": ("mice amelia aregImpute", ""),
    "Bayesian models": ("brm stan_glm stan_lmer stan_glmer MCMCglmm inla", "bayesian"),
    "robust regression by M-estimation": ("rlm lmrob glmrob rlmer", ""),
    "instrumental variables": ("ivreg iv_robust", ""),
    "models of several responses at once": ("manova adonis adonis2 manyglm gllvm mvn", ""),
    "penalised regression, such as the lasso": ("glmnet cv.glmnet", "lasso ridge"),
}
_OF_FUNCTION = {name: kind for kind, (names, _) in _KINDS.items() for name in names.split()}
_OF_FAMILY = {
    name.lower().replace(".", "_"): kind
    for kind, names in _KINDS.items()
    for name in " ".join(names).split()
}


def unsupported_function(name: str) -> str | None:
    """A sentence on the kind of model that this R function is for, if reportgen lacks it."""
    return _sentence(_OF_FUNCTION.get(name))


def unsupported_family(name: str) -> str | None:
    """The same for a family, in any letter case and with or without its arguments."""
    return _sentence(_OF_FAMILY.get(name.partition("(")[0].lower().replace(".", "_")))


def _sentence(kind: str | None) -> str | None:
    return kind and f"reportgen does not support {kind}."
