"""A term's effect at several stages of follow-up, by refitting the model with it free to change.

Random effects and the bends of smooths stay as they were fitted, and the errors take them as known.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.checks.replication.events.step_hazard import right_censored
from reportgen.core.arrays import Array
from reportgen.engine.families.base import Parameters
from reportgen.engine.families.derivatives import Depth, key
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.basis import Basis
from reportgen.engine.fitting.newton import Objective, Ridge, maximise
from reportgen.engine.fitting.partial.cox import CoxLikelihood
from reportgen.engine.fitting.structure import Structure

# For columns with a root mean square of 1. It bounds a level that has no events in some period.
_RIDGE = 0.1
_MOST_STEPS = 15
_LAST_STEP = 0.1  # the error that is left after it is about half its square
_TOLERANCE = 1e-3


class Contrast(NamedTuple):
    """Between two settings of a term's columns, (k,) each, which lie so many `units` apart."""

    label: str
    low: Array
    high: Array
    units: float = 1.0


class Course(NamedTuple):
    """How far a contrast lies from the model's one estimate at each stage, with standard errors."""

    changes: Array
    std_errors: Array


class HazardRatios:
    """In a Cox model, within each of the periods into which `cuts` divide time. `columns` (p, n)
    are the model's own, with a root mean square of 1."""

    def __init__(self, fitted: Fitted, columns: Array, cuts: Array) -> None:
        likelihood, observed = fitted.structure.likelihood, fitted.responses
        assert isinstance(likelihood, CoxLikelihood)
        self._likelihood, self._columns, self._eta = likelihood, columns, fitted.predictors.m
        period = np.searchsorted(cuts, observed.values)
        self._periods = [
            likelihood.prepared(
                right_censored(observed.values, observed.exact & (period == k), observed.entry)
            )
            for k in range(len(cuts) + 1)
        ]
        self._at_start = [self._slopes(k, np.zeros(len(columns))) for k in range(len(cuts) + 1)]

    def _slopes(self, period: int, changes: Array) -> tuple[Array, Array]:
        at = self._likelihood.at(self._periods[period], self._eta + changes @ self._columns)
        return self._columns @ at["m"][0], at.information(self._columns[:, None])[0]

    def of_term(self, places: Sequence[int]) -> tuple[Array, Array]:
        """The changes in these columns' coefficients (periods, k), and their covariances."""
        size, count = len(self._columns), len(self._periods)
        others = np.delete(np.eye(size), places, axis=1)
        # From the other columns' common changes and this term's by period, to one period's.
        maps = [np.hstack([others, np.kron(k, np.eye(size)[:, places])]) for k in np.eye(count)]
        changes, slopes = np.zeros(maps[0].shape[1]), self._at_start
        for _ in range(_MOST_STEPS):
            pairs = list(zip(maps, slopes, strict=True))
            score = sum(m.T @ first for m, (first, _) in pairs) - _RIDGE * changes
            information = sum(m.T @ second @ m for m, (_, second) in pairs)
            covariance = np.linalg.inv(information + _RIDGE * np.eye(len(changes)))
            length = np.abs(step := covariance @ score).max()
            changes = changes + step / max(length, 1)
            if length < _LAST_STEP:
                break
            slopes = [self._slopes(k, m @ changes) for k, m in enumerate(maps)]
        picked = np.array([m[places] for m in maps])
        return picked @ changes, picked @ covariance @ picked.mT


def time_ratios(
    fitted: Fitted, columns: Array, places: Sequence[int], contrast: Contrast, shares: Array
) -> Course:
    """In an accelerated model whose scale may follow the term's columns too: the log ratio of the
    times by which each of these `shares` of rows have had their event. `columns` and the
    `contrast` are centred, and scaled as for `HazardRatios`."""
    likelihood, at, ones = fitted.structure.likelihood, fitted.predictors, np.ones(len(columns.T))
    of_mean, of_scale = np.vstack([ones, columns]), np.vstack([ones, columns[places]])
    plain = Basis.of(np.ones((1, 1)))
    bases = {
        "m": replace(plain, columns=of_mean, offset=at.m[0]),
        "d": replace(plain, columns=of_scale, offset=at.d[0]),
    }
    structure = Structure(likelihood, bases, None, len(ones))
    start, modes = np.zeros((1, structure.size)), np.zeros((1, 0))
    objective = Objective(structure, fitted.responses, Ridge(_RIDGE, start))
    changes = maximise(objective, start, modes, _TOLERANCE).parameters
    second = likelihood.derivatives(fitted.responses, structure.predictors(changes), Depth.FIXED)
    parts = ("m", of_mean), ("d", of_scale)
    information = -np.block(
        [[(x * second[key(a, b)]) @ y.T for b, y in parts] for a, x in parts]
    ) + _RIDGE * np.eye(structure.size)

    standard = Parameters(np.ones(1), np.ones(1), np.ones(1))
    quantiles = np.log(likelihood.family.exceeded(np.log1p(-shares), standard))
    ends = np.column_stack([np.ones(2), [contrast.low, contrast.high]])
    scales = np.exp(at.d.mean() + ends @ changes[0, len(of_mean) :]) * [-1, 1]
    location = np.zeros(len(of_mean))
    location[np.add(places, 1)] = contrast.high - contrast.low
    gradients = np.hstack([np.tile(location, (len(shares), 1)), np.outer(quantiles, scales @ ends)])
    variances = np.vecdot(gradients @ np.linalg.pinv(information, hermitian=True), gradients)
    moved = location @ changes[0, : len(of_mean)] + quantiles * scales.sum()
    return Course(moved / contrast.units, np.sqrt(np.abs(variances)) / contrast.units)
