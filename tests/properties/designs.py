"""Random tables, each with a model that suits it. A seed fixes both."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import expit

import reportgen

COUNTS = "poisson", "negative_binomial", "nbinom1", "compois"
TRIALS = "binomial", "beta_binomial"
AMOUNTS = "gamma", "lognormal", "inverse_gaussian"
WEIGHTED = "gaussian", "student_t", "gamma", "inverse_gaussian", "tweedie"
# "binary" is the binomial with one trial a row.
FAMILIES = (
    *COUNTS,
    *TRIALS,
    *AMOUNTS,
    *("binary", "gaussian", "student_t", "tweedie", "beta", "ordered_beta", "ordinal"),
)
FIXED_TERMS = (
    "f + x",
    "f + x + u",
    "f * x",
    "f * b + x",
    "f + x + I(x^2)",
    "f + log(u) + x * b",
    "f + ns(x, df = 3)",
    "f + poly(x, 2) + b",
    "f + s(x, k = 6)",
)
RANDOM_TERMS = "", "", "", "(1 | g)", "(1 | g)", "(1 | g) + (1 | h)"
TIMED = "cox", "cox", "weibull", "exponential", "loglogistic", "lognormal"
EVENT_FAMILIES = (*TIMED, "tobit", "interval", "conditional_logistic")
EVENT_TERMS = "", "", "", "(1 | g)"
_OTHER_LINKS = {
    "binary": ("probit", "cloglog"),
    "binomial": ("probit", "cloglog"),
    "beta": ("probit",),
    "ordinal": ("probit", "cloglog"),
}


@dataclass(frozen=True)
class Analysis:
    """One model, called `m`, with its table and any other keys of the config."""

    frame: pd.DataFrame
    model: dict
    keys: dict = field(default_factory=dict)

    @property
    def config(self):
        return {"models": {"m": self.model}, "replicates": 19, "remedies": False, **self.keys}

    def report(self):
        return reportgen.analyse(self.config, self.frame, jobs=1)

    def with_frame(self, frame):
        return replace(self, frame=frame)

    def with_model(self, **keys):
        """A key whose value is None is removed."""
        return replace(self, model={k: v for k, v in (self.model | keys).items() if v is not None})

    def with_keys(self, **keys):
        return replace(self, keys=self.keys | keys)

    def rewritten(self, old, new):
        """With other text in the place of `old`, in each of the model's formulas."""
        formulas = {"formula", "zero_inflation", "hurdle", "dispersion"} & self.model.keys()
        return self.with_model(**{key: self.model[key].replace(old, new) for key in formulas})


def draw(seed, families=FAMILIES, fixed=FIXED_TERMS, random=RANDOM_TERMS, rows=120, extras=True):
    """The table has numbers x and u > 0, factors f (a, b, c) and b (no, yes), groupings g and h,
    and an exposure e. With `extras`, a zero part, dispersion formula or weights may be drawn."""
    rng = np.random.default_rng(seed)

    def one_of(options):
        return options[rng.integers(len(options))]

    def sometimes(chance=0.35):
        return bool(rng.random() < chance and extras)

    kind, terms, groupings = one_of(families), one_of(fixed), one_of(random)
    frame = _predictors(rng, rows)
    eta = 0.5 * frame.x - 0.15 * frame.x**2 + frame.f.map({"a": 0, "b": 0.6, "c": -0.3})
    eta += 0.3 * (frame.b == "yes") + 0.2 * np.log(frame.u)
    for grouping in (name for name in "gh" if f"| {name})" in groupings):
        codes, levels = pd.factorize(frame[grouping])
        eta += rng.normal(0, 0.6, len(levels))[codes]
    eta, parts = eta.to_numpy(float), [terms, groupings]
    model = {"family": "binomial" if kind == "binary" else kind}
    if kind in _OTHER_LINKS and sometimes():
        model["link"] = one_of(_OTHER_LINKS[kind])
    if kind in COUNTS and sometimes():
        parts.append("offset(log(e))")
        eta = eta + np.log(frame.e.to_numpy())
    if kind in WEIGHTED and sometimes():
        model["weights"], frame["w"] = "w", rng.integers(1, 6, rows).astype(float)
    if kind in ("negative_binomial", "gaussian", "gamma", "beta") and sometimes(0.25):
        model["dispersion"] = "~ b"
    y = _response(rng, kind, eta, frame)
    if kind in (*COUNTS, *TRIALS, *AMOUNTS, "beta") and sometimes():
        discrete = kind in (*COUNTS, *TRIALS)
        zero_part = one_of(("zero_inflation", "hurdle", "truncated") if discrete else ("hurdle",))
        if zero_part == "truncated":
            model["truncated"], y = True, np.maximum(y, 1)
        else:
            model[zero_part] = one_of(("~ 1", "~ b", "~ x"))
            y = y * (rng.random(rows) > 0.3)
    left = "cbind(y, n - y)" if kind in TRIALS else "y"
    model["formula"] = f"{left} ~ {' + '.join(filter(None, parts))}"
    return Analysis(frame.assign(y=y), model)


def draw_events(seed, families=EVENT_FAMILIES, fixed=FIXED_TERMS, random=EVENT_TERMS, rows=120):
    """As `draw`, with a time y that ends in an event if it is `seen`. The `set`s have four rows,
    and one `case` each."""
    rng = np.random.default_rng([seed, 2])
    kind = families[rng.integers(len(families))]
    analysis = draw(seed, ["gamma"], fixed, random, rows, extras=False)
    frame, right = analysis.frame, analysis.model["formula"].split("~")[1]
    ends, sets = rng.exponential(2 * frame.y.mean(), rows), np.arange(rows) // 4
    first = frame.y == frame.y.groupby(sets).transform("min")
    frame = frame.assign(
        y=np.minimum(frame.y, ends), seen=(frame.y < ends) * 1, set=sets, case=first * 1
    )
    left, family = "Surv(y, seen)", {"tobit": "gaussian", "interval": "weibull"}.get(kind, kind)
    if kind == "tobit":
        limit = analysis.frame.y.quantile(0.3)
        frame = frame.assign(y=analysis.frame.y.clip(limit), seen=(analysis.frame.y > limit) * 1)
        left = 'Surv(y, seen, type = "left")'
    elif kind == "interval":
        frame["until"], left = (
            (1.5 * frame.y).where(frame.seen == 1),
            'Surv(y, until, type = "interval2")',
        )
    elif kind == "conditional_logistic":
        left, right = "case", right + " + strata(set)"
    elif kind == "cox" and rng.random() < 0.4:
        right += " + strata(h)"
    return Analysis(frame, {"formula": f"{left} ~{right}", "family": family})


def _predictors(rng, rows):
    def spread(levels):
        return rng.permutation(np.resize(levels, rows))

    return pd.DataFrame(
        {
            "x": rng.normal(size=rows).round(3),
            "u": rng.lognormal(1, 0.5, rows).round(3),
            "f": spread(list("aaabbcc")),
            "b": spread(["no", "yes"]),
            "g": spread([f"g{k:02}" for k in range(12)]),
            "h": spread([f"h{k}" for k in range(7)]),
            "e": rng.uniform(0.5, 3, rows).round(2),
            "n": rng.integers(3, 13, rows),
        }
    )


def _response(rng, kind, eta, frame):
    weights = frame["w"].to_numpy() if "w" in frame else 1.0
    mean, chance = np.exp(1.2 + eta), expit(eta)
    match kind:
        case "poisson" | "compois":
            return rng.poisson(mean)
        case "negative_binomial":
            return rng.poisson(rng.gamma(3, mean / 3))
        case "nbinom1":
            return rng.poisson(rng.gamma(mean / 1.5, 1.5))
        case "binary":
            return rng.binomial(1, chance)
        case "binomial":
            return rng.binomial(frame.n, chance)
        case "beta_binomial":
            return rng.binomial(frame.n, rng.beta(6 * chance, 6 * (1 - chance)))
        case "gaussian":
            return 5 + eta + rng.normal(size=len(eta)) / np.sqrt(weights)
        case "student_t":
            return 5 + eta + rng.standard_t(3, len(eta)) / np.sqrt(weights)
        case "gamma":
            return rng.gamma(4 * weights, mean / (4 * weights))
        case "lognormal":
            return rng.lognormal(np.log(mean), 0.5)
        case "inverse_gaussian":
            return rng.wald(mean, 20 * weights)
        case "tweedie":
            amounts = rng.poisson(weights * np.sqrt(mean))
            return rng.gamma(amounts, np.sqrt(mean) / weights)
        case "beta":
            return np.clip(rng.beta(10 * chance, 10 * (1 - chance)), 1e-4, 1 - 1e-4)
        case "ordered_beta":
            inner = np.clip(rng.beta(10 * chance, 10 * (1 - chance)), 1e-4, 1 - 1e-4)
            latent = eta + rng.logistic(size=len(eta))
            return np.select([latent < -1.8, latent > 2.2], [0, 1], inner)
        case "ordinal":
            return 1 + np.digitize(eta + rng.logistic(size=len(eta)), [-1, 0.2, 1.4])
    raise ValueError(kind)
