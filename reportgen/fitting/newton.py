"""Maximum likelihood for a batch of data sets, each with its own steps and its own stop."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Array
from reportgen.fitting.laplace import Point, evaluate, settle_modes
from reportgen.fitting.structure import Structure

_LONGEST_STEP = 2.0  # along any principal axis; a unit moves a predictor by 1 (root mean square)
_LOCAL_STEP = 0.35  # below this, the modes' linear prediction and a secant can be trusted
_SECANTS = 3
_SMALLEST_SCALE = 1e-4
_STALL_GAIN = 0.02  # where no step helps and no more than this is promised, the top is reached


class Solution(NamedTuple):
    """One entry for each data set. `value` omits the family's constant."""

    parameters: Array
    modes: Array
    value: Array
    converged: Array


@dataclass(frozen=True)
class Objective:
    """The log-likelihood, less `ridge` / 2 times the squared distance from `anchor`."""

    structure: Structure
    y: Array
    ridge: float = 0.0
    anchor: Array | None = None

    def at(self, chosen: Array, parameters: Array, modes: Array, settle: Array) -> Point:
        y = self.y[chosen]
        if self.structure.random and settle.any():
            modes = modes.copy()
            modes[settle] = settle_modes(
                self.structure, y[settle], parameters[settle], modes[settle]
            )
        point = evaluate(self.structure, y, parameters, modes)
        if self.anchor is not None:
            gap = parameters - self.anchor[chosen]
            point.value[:] -= self.ridge * np.vecdot(gap, gap) / 2
            point.gradient[:] -= self.ridge * gap
            point.information[:] += self.ridge * np.eye(gap.shape[-1])
        sound = np.isfinite(point.value + point.gradient.sum(-1) + point.information.sum((1, 2)))
        point.value[~sound] = -np.inf
        return point


@dataclass
class _Search:
    """The data sets still climbing. `moves` and `turns` (B, _SECANTS, P) are their latest steps
    and changes of gradient, newest first, and `scale` shortens a step that has been refused."""

    index: Array
    point: Point
    moves: Array
    turns: Array
    scale: Array

    def keep(self, chosen: Array) -> "_Search":
        if chosen.all():
            return self
        point = Point(*(part[chosen] for part in self.point))
        parts = self.moves[chosen], self.turns[chosen], self.scale[chosen]
        return _Search(self.index[chosen], point, *parts)


@np.errstate(all="ignore")  # a step may leave the parameter space; it is then refused
def maximise(
    objective: Objective, start: Array, modes: Array, tolerance: float, iterations: int = 100
) -> Solution:
    """Climb until less than `tolerance` in log-likelihood is left to gain."""
    batch, size = start.shape
    everyone = np.arange(batch)
    point = objective.at(everyone, start.copy(), modes.copy(), np.ones(batch, dtype=bool))
    solution = Solution(start.copy(), modes.copy(), np.full(batch, -np.inf), np.zeros(batch, bool))
    memory = np.zeros((batch, _SECANTS if objective.structure.random else 0, size))
    search = _Search(everyone, point, memory, memory.copy(), np.ones(batch))
    search = search.keep(np.isfinite(point.value))
    for remaining in reversed(range(iterations)):
        step, concave = _step(search)
        gain = np.vecdot(search.point.gradient, step) / 2 + search.point.slack
        left = gain * _left_after(objective.structure, step, concave)
        arrived = left < tolerance
        stalled = search.scale < _SMALLEST_SCALE
        done = arrived | stalled | (remaining == 0)
        last = arrived & concave & _stays_possible(objective.structure, search.point, step)
        _record(solution, search, step * last[:, None], done)
        solution.converged[search.index[done]] = (arrived | (gain < _STALL_GAIN))[done]
        if done.all():
            break
        search = search.keep(~done)
        _advance(objective, search, step[~done] * search.scale[:, None])
    return solution


def _step(search: _Search) -> tuple[Array, Array]:
    """A Newton step that is always uphill, with recent secants correcting the information."""
    curvature, axes = np.linalg.eigh(search.point.information)
    concave = np.all(curvature > -1e-6, axis=-1)
    moves, turns = search.moves, search.turns
    overlap = np.vecdot(moves, turns)
    weights = np.where(overlap > 0, 1 / overlap, 0)
    slope, shares = search.point.gradient, []
    for k in range(moves.shape[1]):
        shares.append(weights[:, k] * np.vecdot(moves[:, k], slope))
        slope = slope - shares[k][:, None] * turns[:, k]
    step = _along(axes, _along(axes.mT, slope) / np.maximum(np.abs(curvature), 1e-11))
    for k in reversed(range(moves.shape[1])):
        step += (shares[k] - weights[:, k] * np.vecdot(turns[:, k], step))[:, None] * moves[:, k]
    step = _along(axes, np.clip(_along(axes.mT, step), -_LONGEST_STEP, _LONGEST_STEP))
    # Clipping can turn a secant step downhill.
    return step * np.sign(np.vecdot(step, search.point.gradient))[:, None], concave


def _left_after(structure: Structure, step: Array, concave: Array) -> Array:
    """An upper guess at the share of the promised gain that the step itself will not deliver.

    With exact information, it shrinks with the square of the largest change in a predictor.
    """
    if structure.random:
        return np.where(concave, 1, 10)
    moves = (
        step[:, structure.places[part]] @ b.columns / b.unit for part, b in structure.bases.items()
    )
    largest = np.max([np.abs(move).max(axis=-1) for move in moves], axis=0)
    # The dispersion's score is quadratic in the residuals, so it feels the mean's step squared.
    return np.where(concave, np.minimum(largest**2 + np.vecdot(step, step), 1), 10)


def _stays_possible(structure: Structure, point: Point, step: Array) -> Array:
    """Under a link such as the identity, the best fit can lie at the edge of the possible means."""
    likelihood = structure.likelihood
    if likelihood.link == likelihood.family.links[0]:
        return np.ones(len(step), dtype=bool)
    modes = point.modes + _along(point.drift.mT, step)
    means = likelihood.parameters(structure.predictors(point.parameters + step, modes)).mu
    return np.isfinite(means.sum(axis=-1))


def _along(axes: Array, vectors: Array) -> Array:
    return (axes @ vectors[..., None])[..., 0]


def _advance(objective: Objective, search: _Search, step: Array) -> None:
    """Take the steps that climb, and shorten the others."""
    here = search.point
    local = (np.vecdot(step, step) < _LOCAL_STEP**2) & (search.scale == 1)
    modes = here.modes + _along(here.drift.mT, step)
    there = objective.at(search.index, here.parameters + step, modes, ~local)
    noise = 2 * here.slack + 1e-13 * np.abs(here.value)
    better = (there.value >= here.value - noise) & (there.slack < 1)
    useful = (better & local)[:, None, None]
    for memory, latest in (search.moves, step), (search.turns, here.gradient - there.gradient):
        shifted = np.concatenate([latest[:, None], memory], axis=1)[:, :-1]
        memory[:] = np.where(useful, shifted, 0)
    for current, trial in zip(here, there, strict=True):
        current[better] = trial[better]
    search.scale = np.where(better, np.minimum(4 * search.scale, 1), search.scale / 4)


def _record(solution: Solution, search: _Search, step: Array, done: Array) -> None:
    """The last step is too small to need checking, so it is taken for free."""
    point, where = search.point, search.index[done]
    solution.parameters[where] = (point.parameters + step)[done]
    solution.modes[where] = (point.modes + _along(point.drift.mT, step))[done]
    solution.value[where] = (point.value + np.vecdot(point.gradient, step) / 2)[done]
