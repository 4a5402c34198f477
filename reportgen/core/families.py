"""Each response family's names, and what a config may ask of it.

The mathematics of a family is in `engine/families`, under the same name.
"""

from dataclasses import dataclass
from typing import Literal

# How zeros may be treated apart. "truncated" describes the positive values alone.
ZeroPart = Literal["inflation", "hurdle", "truncated"]


@dataclass(frozen=True)
class FamilySpec:
    # In a config, in a sentence, and the variance in words.
    name: str
    title: str
    variance: str
    # The first is the default link, and the working scale on which the family is derived.
    links: tuple[str, ...]
    zero_parts: tuple[ZeroPart, ...] = ()
    counts: bool = False
    has_trials: bool = False
    dispersion_name: str | None = None
    # The dispersion times w to this power has the variance over w. None where no power does that.
    weight_power: float | None = None
    # Only for an exponential family whose mean fixes its variance.
    canonical_link: str | None = None
    # Other names that a config may use.
    aliases: tuple[str, ...] = ()
    # One more, in lower case, under which any zeros come from a hurdle, as they do in glmmTMB.
    zero_free_alias: str | None = None
    # A pattern for the unknown names that earn "Did you mean ...?".
    resembles: str | None = None
    # The family to name when this one is refused a hurdle.
    for_hurdle: str | None = None
    # Whether a Surv() response is refused, allowed or required.
    censoring: Literal["never", "may", "must"] = "never"
    # Whether a row may enter late, as in Surv(start, stop, status).
    late_entry: bool = False
    # Whether each stratum has a baseline that is conditioned away, in the place of an intercept.
    baseline: bool = False
    # Whether a change in the predictor multiplies the hazard by one factor at all times.
    proportional_hazards: bool = False


_COUNT_LINKS = ("log", "sqrt", "identity")
_TRIAL_LINKS = ("logit", "probit", "cloglog", "log")
_ANY_ZERO_PART: tuple[ZeroPart, ...] = ("inflation", "hurdle", "truncated")

_SPECS = (
    FamilySpec(
        "poisson",
        title="Poisson",
        variance="equal to the mean",
        links=_COUNT_LINKS,
        zero_parts=_ANY_ZERO_PART,
        counts=True,
        canonical_link="log",
        zero_free_alias="truncated_poisson",
    ),
    FamilySpec(
        "negative_binomial",
        title="negative binomial",
        variance="the mean, plus its square over the size",
        links=_COUNT_LINKS,
        zero_parts=_ANY_ZERO_PART,
        counts=True,
        dispersion_name="size",
        aliases=("nbinom2",),
        zero_free_alias="truncated_nbinom2",
        resembles="nb$|neg_?bin",
    ),
    FamilySpec(
        "nbinom1",
        title="negative binomial (linear variance)",
        variance="the mean, times one plus the dispersion parameter",
        links=_COUNT_LINKS,
        zero_parts=_ANY_ZERO_PART,
        counts=True,
        dispersion_name="phi",
        zero_free_alias="truncated_nbinom1",
    ),
    FamilySpec(
        "binomial",
        title="binomial",
        variance="the trials times p(1 - p), for a probability p",
        links=_TRIAL_LINKS,
        zero_parts=_ANY_ZERO_PART,
        counts=True,
        has_trials=True,
        canonical_link="logit",
        resembles="logistic|logit|bernoulli|binary",
    ),
    FamilySpec(
        "beta_binomial",
        title="beta-binomial",
        variance="the binomial variance, times (precision + trials) / (precision + 1)",
        links=_TRIAL_LINKS,
        zero_parts=_ANY_ZERO_PART,
        counts=True,
        has_trials=True,
        dispersion_name="precision",
        aliases=("betabinomial",),
    ),
    FamilySpec(
        "gaussian",
        title="Gaussian",
        variance="independent of the mean",
        links=("identity", "log", "inverse"),
        dispersion_name="sd",
        weight_power=-0.5,
        resembles="normal|linear|ols|tobit|censored",
        censoring="may",
        late_entry=True,
    ),
    FamilySpec(
        "gamma",
        title="gamma",
        variance="the square of the mean, over the shape",
        links=("log", "inverse", "identity"),
        zero_parts=("hurdle",),
        dispersion_name="shape",
        weight_power=1.0,
        zero_free_alias="zigamma",
        censoring="may",
    ),
    FamilySpec(
        "beta",
        title="beta",
        variance="m(1 - m) / (1 + precision), for a mean m",
        links=("logit", "probit", "cloglog"),
        zero_parts=("hurdle",),
        dispersion_name="precision",
        zero_free_alias="beta_family",
        censoring="may",
    ),
    FamilySpec(
        "compois",
        title="COM-Poisson",
        variance="about the mean times the dispersion parameter, which may be below one",
        links=("log",),
        zero_parts=_ANY_ZERO_PART,
        counts=True,
        dispersion_name="phi",
        aliases=("com_poisson",),
        zero_free_alias="truncated_compois",
        resembles="conway|cmp|genpois|generali[sz]ed_poisson",
    ),
    FamilySpec(
        "student_t",
        title="Student t",
        variance="the square of the scale, times df / (df - 2)",
        links=("identity", "log", "inverse"),
        dispersion_name="scale",
        weight_power=-0.5,
        aliases=("t_family", "t", "student"),
        resembles="scat|robust|student",
        censoring="may",
    ),
    FamilySpec(
        "lognormal",
        title="lognormal",
        variance="the square of the mean, times exp(sd²) - 1",
        links=("log",),
        zero_parts=("hurdle",),
        dispersion_name="log_scale_sd",
        aliases=("log_normal",),
        censoring="may",
        late_entry=True,
    ),
    FamilySpec(
        "inverse_gaussian",
        title="inverse Gaussian",
        variance="the cube of the mean, times the dispersion parameter",
        links=("log", "inverse", "identity", "1/mu^2"),
        zero_parts=("hurdle",),
        dispersion_name="phi",
        weight_power=-1.0,
        resembles="wald|inv_?gauss|inversegauss",
        censoring="may",
    ),
    FamilySpec(
        "tweedie",
        title="Tweedie",
        variance="the mean raised to the power, times the dispersion parameter",
        links=("log",),
        zero_parts=("inflation",),
        dispersion_name="phi",
        weight_power=-1.0,
        aliases=("tw",),
        resembles="compound",
        for_hurdle="gamma",
    ),
    FamilySpec(
        "ordered_beta",
        title="ordered beta",
        variance="that of a beta distribution, mixed with zeros and ones",
        links=("logit",),
        dispersion_name="precision",
        aliases=("ordbeta",),
        resembles="zoib|zero_one|ordbeta|orderedbeta",
        for_hurdle="beta",
    ),
    FamilySpec(
        "ordinal",
        title="ordinal",
        variance="set by the thresholds",
        links=("logit", "probit", "cloglog"),
        aliases=("cumulative",),
        resembles="ordered$|ordered_(logi|probit)|polr|clmm?$|proportional_odds",
    ),
    FamilySpec(
        "weibull",
        title="Weibull",
        proportional_hazards=True,
        variance="a fixed multiple of the square of the mean",
        links=("log",),
        dispersion_name="scale",
        resembles="aft|survreg|accelerated",
        censoring="must",
        late_entry=True,
    ),
    FamilySpec(
        "exponential",
        title="exponential",
        proportional_hazards=True,
        variance="the square of the mean",
        links=("log",),
        censoring="must",
        late_entry=True,
    ),
    FamilySpec(
        "loglogistic",
        title="log-logistic",
        variance="a fixed multiple of the square of the mean",
        links=("log",),
        dispersion_name="scale",
        aliases=("log_logistic",),
        censoring="must",
        late_entry=True,
    ),
    FamilySpec(
        "cox",
        title="Cox",
        proportional_hazards=True,
        variance="set by the baseline hazard",
        links=("log",),
        aliases=("coxph", "cox_ph"),
        resembles="cox|cph|survival|proportional_hazard",
        censoring="must",
        late_entry=True,
        baseline=True,
    ),
    FamilySpec(
        "conditional_logistic",
        title="conditional logistic",
        variance="p(1 - p), for a row's probability p of being a case in its set",
        links=("logit",),
        counts=True,
        has_trials=True,
        aliases=("clogit",),
        resembles="conditional|matched",
        baseline=True,
    ),
)
FAMILY_SPECS = {spec.name: spec for spec in _SPECS}
ALIASES = {alias: spec.name for spec in _SPECS for alias in spec.aliases}
WITHOUT_ZEROS = {spec.zero_free_alias: spec for spec in _SPECS if spec.zero_free_alias}
