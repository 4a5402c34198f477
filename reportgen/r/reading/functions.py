"""R's modelling functions: their parameters in order, and the defaults that shape a fit."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Function:
    """`family` is its default, or its only one. `weights` multiply the log-likelihood if they are
    `frequencies`, and otherwise divide the variance in a family that allows it. `terms` are
    the special ones that it takes. A function that is for `survival` names its family as a config
    does."""

    parameters: str
    family: str = "gaussian"
    weights: Literal["precisions", "frequencies"] = "precisions"
    reml: bool = False
    additive: bool = False
    terms: str = ""
    survival: bool = False


_MIXED = "subset weights na.action offset contrasts"
_GLMER = f"formula data family control start verbose nAGQ {_MIXED} mustart etastart devFunOnly"
_GAM = "formula family data weights subset na.action offset method"

FUNCTIONS = {
    "lm": Function(
        "formula data subset weights na.action method model x y qr singular.ok contrasts offset"
    ),
    "glm": Function(
        "formula family data weights subset na.action start etastart mustart offset control model "
        "method x y singular.ok contrasts ... maxit epsilon trace"
    ),
    "glm.nb": Function(
        "formula data weights subset na.action start etastart mustart control method model x y "
        "contrasts ... init.theta link offset maxit epsilon trace",
        "nbinom2",
    ),
    "lmer": Function(
        f"formula data REML control start verbose {_MIXED} devFunOnly", reml=True, terms="|"
    ),
    "glmer": Function(_GLMER, terms="|"),
    "glmer.nb": Function(
        _GLMER.replace("family ", "") + " ... interval tol nb.control initCtrl",
        "nbinom2",
        terms="|",
    ),
    "glmmTMB": Function(
        "formula data family ziformula dispformula weights offset contrasts na.action se verbose "
        "doFit control REML start map sparseX priors subset",
        weights="frequencies",
        terms="| s us cs diag ar1 ou exp mat",
    ),
    "gam": Function(
        f"{_GAM} optimizer control scale select knots sp min.sp H gamma fit paraPen G in.out "
        "drop.unused.levels drop.intercept nei discrete",
        additive=True,
        terms="s re",
    ),
    "bam": Function(
        f"{_GAM} control select scale gamma knots sp min.sp paraPen chunk.size rho AR.start "
        "discrete cluster nthreads gc.level use.chol samfrac coef drop.unused.levels G fit "
        "drop.intercept in.out nei",
        additive=True,
        terms="s re",
    ),
    "clm": Function(
        "formula scale nominal data weights start subset doFit na.action contrasts model control "
        "link threshold",
        "cumulative",
    ),
    "clmm": Function(
        "formula data weights start subset na.action contrasts Hess model link doFit control nAGQ "
        "threshold",
        "cumulative",
        terms="|",
    ),
    "polr": Function(
        "formula data weights start ... subset na.action contrasts Hess model method", "cumulative"
    ),
    "coxph": Function(
        "formula data weights subset na.action init control ties singular.ok robust model x y tt "
        "method id cluster istate statedata nocenter ... iter.max eps",
        "cox",
        terms="Surv strata cluster",
        survival=True,
    ),
    "coxme": Function(
        "formula data weights subset na.action init control ties varlist vfixed vinit x y refine.n "
        "random fixed variance",
        "cox",
        terms="Surv strata |",
        survival=True,
    ),
    "clogit": Function(
        "formula data weights subset na.action method ... control iter.max eps model x y",
        "conditional_logistic",
        terms="strata cluster",
        survival=True,
    ),
    "survreg": Function(
        "formula data weights subset na.action dist init scale control parms model x y robust "
        "cluster score ... maxiter iter.max",
        "weibull",
        weights="frequencies",
        terms="Surv strata cluster",
        survival=True,
    ),
    "tobit": Function(
        "formula left right dist subset data ... weights na.action control robust maxiter iter.max",
        weights="frequencies",
        terms="Surv cluster",
        survival=True,
    ),
}

# These steer R's search or what it keeps, and not the model.
INESSENTIAL = {
    *("start", "etastart", "mustart", "init.theta", "control", "nb.control", "initCtrl"),
    *("interval", "tol", "maxit", "epsilon", "trace", "verbose", "optimizer", "in.out", "coef"),
    *("model", "x", "y", "qr", "singular.ok", "se", "Hess", "sparseX"),
    *("chunk.size", "cluster", "nthreads", "gc.level", "use.chol", "samfrac"),
    *("iter.max", "maxiter", "eps", "nocenter", "score", "vinit"),
}
# Values that ask for what happens here anyway.
USUAL_VALUES = {
    "na.action": ("na.omit", "na.exclude", "na.fail"),
    "method": ("qr", "glm.fit"),
    "select": ("FALSE", "F"),
    "discrete": ("FALSE", "F"),
    "drop.intercept": ("FALSE", "F"),
    "drop.unused.levels": ("TRUE", "T"),
    "threshold": ("flexible",),
    "devFunOnly": ("FALSE", "F"),
    "doFit": ("TRUE", "T"),
    "fit": ("TRUE", "T"),
    "gamma": ("1",),
    "scale": ("0",),
    "rho": ("0",),
}
# These fit or choose a model too, so a script that has one is not passed over in silence.
OTHER_FITTERS = {
    *("step", "stepAIC", "dredge", "model.avg", "get.models", "refit", "refitML", "allFit"),
    *("aov", "gls", "lme", "nlme", "nls", "nlmer", "gamm", "gamm4", "glmmPQL", "rlm", "rq"),
    *("zeroinfl", "hurdle", "betareg", "multinom", "geeglm"),
    *("cph", "psm", "flexsurvreg", "flexsurvspline", "aftreg", "phreg", "coxreg", "censReg"),
    *("svyglm", "brm", "stan_glm", "stan_glmer", "MCMCglmm", "feols", "lm_robust", "vglm"),
}
