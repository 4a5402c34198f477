"""The names of a frozen model's values, which its covariance and its engine share.

Each value is on the scale on which it is drawn: a coefficient as it is, the dispersion as its
logarithm, a shape free of bounds, a random effect by its standard deviation and correlations.
"""

from itertools import pairwise

from reportgen.engine.families import Family
from reportgen.engine.model.model import Model

PREFIXES = {"m": "", "z": "zero: ", "d": "dispersion: "}
COEFFICIENT_KEYS = {"m": "coefficients", "z": "zero_coefficients", "d": "dispersion_coefficients"}


def in_part(part: str, name: str) -> str:
    """A coefficient, smooth or grouping of the mean, the zero part or the dispersion."""
    return PREFIXES[part] + name


def log_dispersion(family: Family) -> str:
    return f"log {family.dispersion_name}"


def free_shape(name: str) -> str:
    return f"{name}, unbounded"


def baseline_name(stratum: str, time: float) -> str:
    return f"log baseline hazard of {stratum} by {time:.15g}"


def sd_name(group: str, effect: str) -> str:
    return f"sd of {effect} | {group}"


def correlation_name(group: str, first: str, second: str) -> str:
    return f"correlation of {first}, {second} | {group}"


def threshold_names(model: Model) -> list[str]:
    return ["|".join(pair) for pair in pairwise(model.response.categories)]
