"""The fit to the observed data: several starts, a tight stop, and the exact information."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import FitError
from reportgen.fitting.laplace import Point
from reportgen.fitting.newton import Objective, Solution, maximise
from reportgen.fitting.starts import cold_starts
from reportgen.fitting.structure import Structure

_SCOUTING_TOLERANCE = 1e-4
_FINAL_TOLERANCE = 1e-10
_DIFFERENCE_STEP = 1e-4
_MOST_RESTARTS = 12
# Less information than this means a standard error above 30 on the link scale.
FLAT_CURVATURE = 1e-3


@dataclass(frozen=True)
class Fit:
    """`covariance` leaves out the `flat` directions (P, r), along which the likelihood has no
    maximum, or no unique one."""

    parameters: Array
    modes: Array
    log_likelihood: float
    covariance: Array
    flat: Array


def estimate(structure: Structure, y: Array) -> Fit:
    starts = cold_starts(structure, y)
    scouts = [
        _climb(structure, y, starts[first : first + structure.batch_size], _SCOUTING_TOLERANCE)
        for first in range(0, len(starts), structure.batch_size)
    ]
    scouted = Solution(*map(np.concatenate, zip(*scouts, strict=True)))
    if not np.isfinite(scouted.value).any():
        raise FitError(
            f"No starting values give valid means under the {structure.likelihood.link} link. "
            "Try the family's default link."
        )
    best = np.argmax(scouted.value - 1e3 * ~scouted.converged)
    start, modes = scouted.parameters[best], scouted.modes[best]
    for _ in range(_MOST_RESTARTS):
        solution = _climb(structure, y, start[None], _FINAL_TOLERANCE, modes)
        with np.errstate(all="ignore"):
            point, information = _exact_information(structure, y, solution)
        if not np.isfinite(point.value[0] + information.sum()):
            break
        curvature, axes = np.linalg.eigh(information)
        slopes = axes.T @ point.gradient[0]
        step = slopes / np.maximum(np.abs(curvature), FLAT_CURVATURE)
        saddle = curvature < -FLAT_CURVATURE
        if slopes @ step < 1e-4 and not saddle.any():
            firm = axes[:, curvature > FLAT_CURVATURE]
            covariance = firm / curvature[curvature > FLAT_CURVATURE] @ firm.T
            value = float(point.value[0] + structure.likelihood.constant(y))
            flat = axes[:, curvature <= FLAT_CURVATURE]
            return Fit(point.parameters[0], point.modes[0], value, covariance, flat)
        step = np.where(saddle, np.copysign(0.3, slopes), np.clip(step, -1, 1))
        start, modes = point.parameters[0] + axes @ step, point.modes[0]
    raise FitError(_why_not(structure))


def _why_not(structure: Structure) -> str:
    likelihood = structure.likelihood
    if likelihood.link != likelihood.family.links[0]:
        return (
            f"The fit did not converge. Under the {likelihood.link} link the best fit may lie at "
            f"the edge of the possible means: try the {likelihood.family.links[0]} link."
        )
    return (
        "The fit did not converge: no maximum of the likelihood was found. "
        "The model may have more parts than these data can tell apart; try a simpler one."
    )


def _climb(
    structure: Structure, y: Array, starts: Array, tolerance: float, modes: Array | None = None
) -> Solution:
    objective = Objective(structure, np.broadcast_to(y, (len(starts), len(y))))
    modes = np.zeros(structure.mode_count) if modes is None else modes
    return maximise(objective, starts, np.tile(modes, (len(starts), 1)), tolerance, 200)


def _exact_information(structure: Structure, y: Array, solution: Solution) -> tuple[Point, Array]:
    """For a mixed model, by central differences of the exact gradient."""
    objective = Objective(structure, y[None])
    first = np.zeros(1, dtype=int)
    point = objective.at(first, solution.parameters, solution.modes, first == 0)
    if structure.random is None:
        return point, point.information[0]
    steps = _DIFFERENCE_STEP * np.vstack([np.eye(structure.size), -np.eye(structure.size)])
    gradients = []
    for chunk in np.array_split(steps, -(-len(steps) // structure.batch_size)):
        first = np.zeros(len(chunk), dtype=int)
        modes = point.modes + chunk @ point.drift[0]
        gradients.append(objective.at(first, point.parameters + chunk, modes, first != 0).gradient)
    up, down = np.split(np.concatenate(gradients), 2)
    information = (down - up) / (2 * _DIFFERENCE_STEP)
    return point, (information + information.T) / 2
