"""Censoring and late entry, around any continuous family.

A row that is known only to lie between two limits contributes the probability of that. One that
was watched only from some time on is divided by its probability of lasting until then.
"""

from itertools import combinations

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.base import Family, Parameters
from reportgen.engine.families.derivatives import (
    SHAPES,
    Depth,
    Derivatives,
    Shapes,
    add_derivatives,
    apply_outer,
    key,
)
from reportgen.engine.families.links import MEAN_FROM_WORKING
from reportgen.engine.families.responses import Responses

_STEP = 2e-3  # in notable changes; third differences then keep about six digits
_ONE = np.ones(1)
_LOG_SLOPES = (_ONE, -_ONE, 2 * _ONE)  # of the logarithm, at 1


def censored_derivatives(
    family: Family, responses: Responses, eta: Array, delta: Array, shapes: Shapes, depth: Depth
) -> Derivatives:
    """As `family.derivatives`, for responses that have limits."""
    assert responses.lower is not None
    assert responses.upper is not None
    size = np.broadcast_shapes(responses.values.shape, eta.shape)
    derivatives = family.derivatives(responses.values, eta, delta, _ONE, depth, shapes)
    derivatives = {name: np.broadcast_to(rows, size).copy() for name, rows in derivatives.items()}

    def between(rows: Array, lower: Array, upper: Array) -> Derivatives:
        arrays = lower, upper, eta, delta, *shapes
        lower, upper, mean, scale, *others = (np.broadcast_to(a, size)[rows] for a in arrays)
        method = _exactly if family.location_scale else _by_differences
        return method(family, lower, upper, [mean, scale, *others], depth)

    if (rows := np.broadcast_to(~responses.exact, size)).any():
        known = between(rows, responses.lower, responses.upper)
        for name, values in derivatives.items():
            values[rows] = known.get(name, 0)
    entry = responses.entry
    if entry is not None and (rows := np.broadcast_to(entry > family.support[0], size)).any():
        lasting = between(rows, entry, np.full(1, np.inf))
        for name, values in derivatives.items():
            values[rows] -= lasting.get(name, 0)
    return derivatives


def log_probability(family: Family, lower: Array, upper: Array, p: Parameters) -> Array:
    """Of a value above `lower` and up to `upper`, from whichever tail keeps the precision."""
    (below, beyond), (up_to, above) = (log_tails_at(family, end, p) for end in (lower, upper))
    larger, smaller = np.where(beyond < up_to, (beyond, above), (up_to, below))
    return np.asarray(larger + np.log(-np.expm1(smaller - larger)))


def _inside(family: Family, limits: Array) -> Array:
    low, high = family.support
    return (limits > low) & (limits < high)


def log_tails_at(family: Family, limits: Array, p: Parameters) -> tuple[Array, Array]:
    """As `family.log_tails`, for limits that may be open ends."""
    inside, at_top = _inside(family, limits), limits >= family.support[1]
    ends = np.where(at_top, 0, -np.inf), np.where(at_top, -np.inf, 0)
    if not inside.any():
        return ends
    below, above = family.log_tails(np.where(inside, limits, p.mu), p)
    return np.where(inside, below, ends[0]), np.where(inside, above, ends[1])


def _parameters(family: Family, predictors: list[Array]) -> Parameters:
    eta, delta, *shapes = predictors
    return Parameters(MEAN_FROM_WORKING[family.links[0]](eta), np.exp(delta), _ONE, tuple(shapes))


def _exactly(
    family: Family, lower: Array, upper: Array, predictors: list[Array], depth: Depth
) -> Derivatives:
    """Under a location and a scale, the chance of exceeding a limit rises with the location by the
    density there, and with the log scale by that times the limit's distance from the location. So
    the density's own derivatives give all the rest."""
    (eta, delta), p = predictors, _parameters(family, predictors)
    value = log_probability(family, lower, upper, p)
    relative: Derivatives = {"m": np.zeros(1), "mm": np.zeros(1), "mmm": np.zeros(1)}
    for limits, sign in (lower, 1), (upper, -1):
        if not (inside := _inside(family, limits)).any():
            continue
        y = np.where(inside, limits, p.mu)
        located = np.log(y) if family.on_log_scale else y
        at, distance = family.derivatives(y, eta, delta, _ONE, Depth.FIXED), located - eta
        log_density = at[""] + family.constant(y, _ONE) + located * family.on_log_scale
        density = sign * np.exp(np.where(inside, log_density - value, -np.inf))
        factors = {"m": _ONE, "mm": at["m"], "d": distance, "md": at["d"], "dd": distance * at["d"]}
        if depth >= Depth.LAPLACE:
            factors |= {"mmm": at["mm"] + at["m"] ** 2, "mmd": at["md"] + at["m"] * at["d"]}
        relative = add_derivatives(relative, {k: density * f for k, f in factors.items()})
    return apply_outer(relative, value, _LOG_SLOPES, depth)


def _by_differences(
    family: Family, lower: Array, upper: Array, predictors: list[Array], depth: Depth
) -> Derivatives:
    """For a family whose distribution function has no simple derivatives."""
    names = ("md" + SHAPES)[: len(predictors)]
    p = _parameters(family, predictors)
    mean, variance = family.moments(p)
    rise = _parameters(family, [predictors[0] + _STEP, *predictors[1:]]).mu - mean
    # The mean's step is a share of the response's spread, but never large on a log or logit scale.
    most = np.inf if family.links[0] == "identity" else 1
    steps = dict.fromkeys(names, _STEP * _ONE)
    steps["m"] = _STEP * np.fmin(np.sqrt(variance) * _STEP / rise, most)
    known: dict[tuple[int, ...], Array] = {}

    def difference(name: str, moves: tuple[int, ...]) -> Array:
        if not name:
            if moves not in known:
                moved = [x + k * steps[n] for x, k, n in zip(predictors, moves, names, strict=True)]
                known[moves] = log_probability(family, lower, upper, _parameters(family, moved))
            return known[moves]
        along, twice = names.index(name[0]), name[:2] == name[0] * 2
        weights = {1: 1, 0: -2, -1: 1} if twice else {1: 0.5, -1: -0.5}
        terms = (
            weight
            * difference(name[1 + twice :], (*moves[:along], moves[along] + k, *moves[along + 1 :]))
            for k, weight in weights.items()
        )
        return sum(terms, np.zeros(1)) / steps[name[0]] ** (1 + twice)

    wanted = ["", "m", "mm"]
    if depth >= Depth.FIXED:
        wanted += [
            *names[1:],
            *(2 * n for n in names[1:]),
            *(key(*c) for c in combinations(names, 2)),
        ]
    if depth >= Depth.LAPLACE:
        wanted += ["mm" + name for name in names]
    return {name: difference(name, (0,) * len(names)) for name in wanted}
