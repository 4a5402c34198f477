"""Designs with weights, frequencies or an ordinal response. They draw with NumPy alone."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

from benchmarks.scenarios import Columns, Scenario

_ERRORS = {
    "logit": lambda rng, n: rng.logistic(size=n),
    "probit": lambda rng, n: rng.normal(size=n),
    "cloglog": lambda rng, n: -rng.gumbel(size=n),
}


def ratings(
    rng: Generator,
    link: str = "logit",
    thresholds: tuple[float, ...] = (-1.5, -0.3, 0.6, 1.7),
    sd: float = 0.0,
    change: float = 0.0,
) -> Columns:
    """The treatment's effect runs from 0.5 - `change` at the first threshold to 0.5 + `change`."""
    g, treated, x = np.arange(160) // 8, np.arange(160) % 2, rng.normal(size=160)
    latent = 0.6 * x + rng.normal(0, sd, 20)[g] + _ERRORS[link](rng, 160)
    effects = np.outer(treated, 0.5 + change * np.linspace(-1, 1, len(thresholds)))
    y = 1 + (latent[:, None] + effects > thresholds).sum(axis=1)
    return {"x": x, "g": g, "treated": treated, "y": y}


def tallied(rng: Generator) -> Columns:
    x, arm = rng.integers(0, 4, 200), rng.choice(["a", "b"], 200)
    units = pd.DataFrame({"x": x, "arm": arm, "y": rng.poisson(np.exp(0.3 * x + (arm == "b") / 4))})
    table = units.value_counts().reset_index()
    return {name: table[name].to_numpy() for name in table}


def averages(rng: Generator, kind: str, sd: float = 0.0, wrong: bool = False) -> Columns:
    """Each response averages `w` values. With `wrong`, the weights given are other rows'."""
    g, x, w = np.arange(150) // 10, rng.normal(size=150), 1 + rng.geometric(0.15, 150)
    eta = 0.3 * x + rng.normal(0, sd, 15)[g]
    y = {
        "gaussian": rng.normal(eta, 1 / np.sqrt(w)),
        "gamma": rng.gamma(w, np.exp(eta) / w),
        "binomial": rng.binomial(w, expit(eta)) / w,
    }[kind]
    return {"x": x, "g": g, "y": y, "w": rng.permutation(w) if wrong else w}


_ordinal = partial(Scenario, formula="y ~ x + treated", family="ordinal")
_weighted = partial(Scenario, formula="y ~ x", parts={"weights": "w"})

WEIGHTED_SCENARIOS = {
    "ordinal": _ordinal("Ordinal, five categories", ratings),
    "ordinal_mixed": _ordinal(
        "Ordinal probit, 20 clusters of 8",
        partial(ratings, link="probit", sd=0.7),
        formula="y ~ x + treated + (1 | g)",
        parts={"link": "probit"},
    ),
    "ordinal_sparse": _ordinal(
        "Ordinal cloglog, three of seven categories rare",
        partial(ratings, link="cloglog", thresholds=(-4, -1.5, -0.5, -0.45, 0.5, 2.5)),
        parts={"link": "cloglog"},
    ),
    "weights_gamma": _weighted("Gamma averages", partial(averages, kind="gamma"), family="gamma"),
    "weights_gaussian": _weighted(
        "Gaussian averages, 15 clusters of 10",
        partial(averages, kind="gaussian", sd=0.4),
        formula="y ~ x + (1 | g)",
        family="gaussian",
    ),
    "weights_trials": _weighted(
        "Proportions with their trials", partial(averages, kind="binomial"), family="binomial"
    ),
    "frequencies": Scenario(
        "Poisson, tallied", tallied, "y ~ x + arm", "poisson", {"frequencies": "count"}
    ),
    "ordinal_changing": _ordinal(
        "An effect that runs from -0.3 to 1.3 over the thresholds",
        partial(ratings, change=0.8),
        matching="proportional_odds",
    ),
    "weights_wrong": _weighted(
        "Gamma averages, with other rows' weights",
        partial(averages, kind="gamma", wrong=True),
        family="gamma",
        matching="spread",
    ),
}
