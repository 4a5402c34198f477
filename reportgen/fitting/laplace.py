"""The log-likelihood of a batch of data sets, with random effects integrated out by Laplace.

With l the rows' log-likelihood, the value is l - u'u / 2 - log det(H) / 2 at the modes u. Its
gradient is exact. With no random effects, so is the information.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Array
from reportgen.families.jets import Depth, Jet
from reportgen.families.likelihood import Predictors
from reportgen.fitting.precision import Precision
from reportgen.fitting.random_effects import RandomEffects
from reportgen.fitting.structure import Structure

_MODE_ITERATIONS = 60
_LONGEST_MODE_STEP = 2.5  # on the link scale
_SETTLED_MODE_STEP = 0.08  # one more Newton step follows, inside `evaluate`


class Point(NamedTuple):
    """`value` (B,) omits the family's constant, and is good to about `slack`. `information`
    (B, P, P) approximates minus the Hessian. `drift` (B, P, q) is the modes' derivative."""

    parameters: Array
    value: Array
    gradient: Array
    information: Array
    modes: Array
    drift: Array
    slack: Array


def evaluate(structure: Structure, y: Array, parameters: Array, modes: Array) -> Point:
    """`modes` must be near their optimum: what is left is corrected to first order."""
    random = structure.random
    depth = Depth.LAPLACE if random else Depth.FIXED
    jet = structure.likelihood.jet(y, structure.predictors(parameters, modes), depth)
    value = jet[""].sum(axis=-1)
    information, coupling = _fixed_information(structure, jet, parameters)
    if random is None:
        gradient = _gradient(structure, jet)
        return Point(parameters, value, gradient, information, modes, coupling, 0 * value)

    theta = structure.theta(parameters)
    precision = Precision(random, theta, -jet["mm"])
    solved, leverage = precision.row_terms()
    # Each predictor also moves the log determinant, through the weights.
    leverage /= 2
    total = {
        part: jet[part] + leverage * jet["mm" + part] if "mm" + part in jet else jet[part]
        for part in structure.bases
    }
    scores = [effect.collect(jet["m"]) for effect in random.effects]
    theta_gradient = _add_theta(structure, jet, parameters, modes, scores, information, coupling)
    for index, (e, f) in enumerate(random.entries):
        effect = random.effects[e]
        shift = effect.collect(total["m"]) - scores[e]
        theta_gradient[:, index] += np.vecdot(shift, modes[:, random.effects[f].place])
        theta_gradient[:, index] += effect.collect(jet["mm"] * solved[f]).sum(axis=-1)

    residual = random.correlate(theta, jet["m"]) - modes
    pull = random.correlate(theta, total["m"]) - modes
    solutions = precision.solve(np.concatenate([residual[None], coupling]))
    correction, drift = solutions[0], solutions[1:].swapaxes(0, 1)
    slack = np.vecdot(residual, correction) / 2
    value += np.vecdot(pull, correction) - slack
    value -= (np.vecdot(modes, modes) + precision.log_determinant()) / 2
    gradient = np.concatenate([_gradient(structure, total), theta_gradient], axis=-1)
    gradient += np.vecdot(drift, pull[:, None])
    information -= drift @ coupling.transpose(1, 2, 0)
    _average_theta_information(random, theta, scores, gradient, information)
    return Point(parameters, value, gradient, information, modes + correction, drift, abs(slack))


def _gradient(structure: Structure, scores: Jet) -> Array:
    parts = [basis.correlate(scores[part]) for part, basis in structure.bases.items()]
    return np.concatenate(parts, axis=-1)


def _fixed_information(structure: Structure, jet: Jet, parameters: Array) -> tuple[Array, Array]:
    """The information with the modes held (B, P, P), and the derivative of the modes' score in
    each parameter (P, B, q). Theta's entries are left at zero."""
    batch, places, bases = len(parameters), structure.places, structure.bases
    information = np.zeros((batch, structure.size, structure.size))
    coupling = np.zeros((structure.size, batch, structure.mode_count))
    for a, b in combinations_with_replacement(bases, 2):
        if a + b not in jet:
            continue
        weighted = bases[b].columns[:, None] * jet[a + b]
        block = -bases[a].correlate(weighted).swapaxes(0, 1)
        information[:, places[b], places[a]] = block
        information[:, places[a], places[b]] = block.mT
        if a == "m" and structure.random:
            coupling[places[b]] = structure.random.correlate(structure.theta(parameters), weighted)
    return information, coupling if structure.random else coupling.swapaxes(0, 1)


def _add_theta(
    structure: Structure,
    jet: Jet,
    parameters: Array,
    modes: Array,
    scores: list[Array],
    information: Array,
    coupling: Array,
) -> Array:
    """Fill in theta's entries of the information and coupling, and return its gradient, all with
    the modes held. Each theta then acts as the coefficient of one more column of the mean."""
    random, place = structure.random, structure.places["theta"]
    assert random is not None
    own_modes = [modes[:, random.effects[f].place] for _, f in random.entries]
    pairs = list(zip(random.entries, own_modes, strict=True))
    columns = np.stack([random.effects[e].expand(own) for (e, _), own in pairs])
    for part, basis in structure.bases.items():
        if "m" + part in jet:
            block = -basis.correlate(columns * jet["m" + part]).swapaxes(0, 1)
            information[:, place, structure.places[part]] = block
            information[:, structure.places[part], place] = block.mT
    weighted = columns * jet["mm"]
    information[:, place, place] = -weighted.swapaxes(0, 1) @ columns.transpose(1, 2, 0)
    coupling[place] = random.correlate(structure.theta(parameters), weighted)
    for index, (e, f) in enumerate(random.entries):
        coupling[place.start + index, :, random.effects[f].place] += scores[e]
    return np.stack([np.vecdot(scores[e], own) for (e, _), own in pairs], axis=-1)


def _average_theta_information(
    random: RandomEffects, theta: Array, scores: list[Array], gradient: Array, information: Array
) -> None:
    """Allow for the log determinant in theta's block, which is the last.

    The average of observed and expected information (Gilmour, Thompson and Cullis 1995) needs no
    traces. It vanishes with theta, where the curvature is the gradient over theta instead.
    """
    count = len(random.entries)
    block = information[:, -count:, -count:]
    slopes = np.abs(gradient[:, -count:] / np.where(theta == 0, 1, theta))
    for row, (e, f) in enumerate(random.entries):
        for column, (g, h) in enumerate(random.entries):
            if f == h:
                block[:, row, column] += np.vecdot(scores[e], scores[g])
        block[:, row, row] += 2 * slopes[:, row] * (e == f)
    block /= 2


def settle_modes(structure: Structure, y: Array, parameters: Array, modes: Array) -> Array:
    """Newton's method for the modes at fixed parameters. Data sets leave as they converge."""
    random = structure.random
    if random is None:
        return modes
    fixed, theta = structure.predictors(parameters), structure.theta(parameters)
    quadratic = structure.likelihood.link == structure.likelihood.family.links[0] == "identity"
    modes, step = modes.copy(), np.zeros_like(modes)
    best = np.full(len(y), -np.inf)
    live = np.arange(len(y))
    for _ in range(_MODE_ITERATIONS):
        u = modes[live]
        eta = fixed.m[live] + random.predict(theta[live], u)
        predictors = Predictors(eta, fixed.z[live], fixed.d[live])
        jet = structure.likelihood.jet(y[live], predictors, Depth.MODES)
        value = jet[""].sum(axis=-1) - np.vecdot(u, u) / 2
        better = value >= best[live]
        residual = random.correlate(theta[live], jet["m"]) - u
        newton = Precision(random, theta[live], -jet["mm"]).solve(residual[None])[0]
        moves = sum(np.abs(b).max(axis=-1) for b in random.levels(theta[live], newton))
        if not quadratic:
            newton *= np.minimum(1, _LONGEST_MODE_STEP / moves)[:, None]
        # After a step that went downhill, go half of the way back.
        step[live] = np.where(better[:, None], newton, step[live] / 2)
        modes[live] += np.where(better[:, None], step[live], -step[live])
        best[live] = np.where(better, value, best[live])
        live = live[np.where(better, moves > _SETTLED_MODE_STEP, np.isfinite(best[live]))]
        if not len(live):
            break
    return modes
