"""Which family to try next: after a check fails, or for a response that one cannot describe."""

from typing import NamedTuple

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.base import Family


class Alternatives(NamedTuple):
    """The families to try in place of one, by what is wrong with it."""

    wider: tuple[str, ...] = ()  # for more spread
    narrower: str | None = None  # for less
    other_variance: str | None = None  # for a variance that grows otherwise with the mean
    skewed: str | None = None
    heavier: str | None = None  # for heavy tails
    for_zeros: str | None = None  # for amounts that start at exact zeros


ALTERNATIVES = {
    "poisson": Alternatives(wider=("negative_binomial", "nbinom1"), narrower="compois"),
    "negative_binomial": Alternatives(narrower="compois", other_variance="nbinom1"),
    "nbinom1": Alternatives(narrower="compois", other_variance="negative_binomial"),
    "binomial": Alternatives(wider=("beta_binomial",)),
    "gaussian": Alternatives(skewed="gamma", heavier="student_t", for_zeros="tweedie"),
    "gamma": Alternatives(other_variance="inverse_gaussian", heavier="lognormal"),
    "compois": Alternatives(other_variance="negative_binomial"),
    "student_t": Alternatives(skewed="lognormal"),
    "lognormal": Alternatives(other_variance="inverse_gaussian"),
    "exponential": Alternatives(wider=("weibull",)),
    "inverse_gaussian": Alternatives(other_variance="gamma"),
}


def alternatives_to(family: Family) -> Alternatives:
    return ALTERNATIVES.get(family.name, Alternatives())


def families_for(y: Array, name: str, refused: Family) -> str:
    """A sentence or two. `name` is the response as a formula spells it."""
    zeros, whole = bool((y == 0).any()), bool((y == np.round(y)).all())
    if y.min() < 0:
        return "For measurements of either sign, use `family: gaussian` or `student_t`."
    if np.isin(y, (0, 1)).all():
        return "For two outcomes, use `family: binomial`."
    if y.max() <= 1:
        return f"For a measured proportion, use {_for_proportions(y)}."
    if refused.support == (0, 1) and not refused.counts and y.max() <= 100:
        return (
            f"For percentages, write the response as I({name} / 100), and use "
            f"{_for_proportions(y / 100)}. For counts out of a total, use `binomial`."
        )
    amounts = "For positive amounts, use `family: gamma` or `lognormal`."
    if zeros:
        amounts = (
            "For amounts with exact zeros, use `family: tweedie`, "
            "or `gamma` or `lognormal` with `hurdle: ~ 1`."
        )
    if whole and not refused.counts:
        return f"{amounts} For counts, use `negative_binomial`."
    return amounts


def _for_proportions(shares: Array) -> str:
    if (shares == 1).any():
        ends = "zeros and ones" if (shares == 0).any() else "ones"
        return f"`family: ordered_beta`, which allows exact {ends}"
    if (shares == 0).any():
        return "`family: ordered_beta`, or `beta` with `hurdle: ~ 1`, which allow exact zeros"
    return "`family: beta`"
