"""Two average responses compared, as a function of the parameters that can be profiled."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from reportgen.core.arrays import Array, of_rows
from reportgen.core.results.answers import AnswerScale
from reportgen.engine.fitting import Fitted
from reportgen.inference.averages import AverageResponse
from reportgen.inference.changes import Change, rows_of
from reportgen.inference.effects import mixtures_of
from reportgen.inference.intervals import Intervals
from reportgen.inference.new_rows import PredictionRows, point_estimates, relative_quantity
from reportgen.inference.predictions import linearise
from reportgen.inputs.formula import FormulaError

# Rows with their weights, as `AverageResponse.weighted_rows` gives them.
WeightedRows = Sequence[tuple[Array, PredictionRows]]


class TwoAverages:
    """The average `after` against that `before`. Smooths and clusters keep their fitted effects."""

    def __init__(self, fitted: Fitted, before: WeightedRows, after: WeightedRows) -> None:
        self._ends = [[_distinct(*each) for each in end] for end in (before, after)]
        self._smooths = point_estimates(fitted)[fitted.structure.size :]

    @classmethod
    def of(cls, fitted: Fitted, change: Change) -> "TwoAverages | None":
        """None if the rows cannot be set to both its ends, or the model has no mean."""
        if not relative_quantity(fitted.model) and (ends := mixtures_of(fitted.model, change)):
            average = AverageResponse(
                Intervals(fitted), np.flatnonzero(rows_of(fitted.model, change))
            )
            with suppress(FormulaError):
                return cls(fitted, *map(average.weighted_rows, ends))
        return None

    def averages(self, parameters: Array) -> tuple[Array, Array]:
        """The two, and the gradients (2, P) of their logarithms."""
        estimates = np.concatenate([parameters, self._smooths])
        means, gradients = np.zeros(2), np.zeros((2, len(estimates)))
        for k, end in enumerate(self._ends):
            for weights, rows in end:
                prediction = linearise(estimates, rows)
                means[k] += weights @ prediction.values
                gradients[k] += prediction.gradient_of_sum(weights)
        return means, gradients[:, : len(parameters)] / means[:, None]

    def __call__(self, parameters: Array, scale: AnswerScale) -> tuple[Array, Array]:
        means, gradients = self.averages(parameters)
        values, slopes = on_scale(means, scale)
        return np.diff(values), np.diff(slopes[:, None] * gradients, axis=0)


def on_scale(means: Array, scale: AnswerScale) -> tuple[Array, Array]:
    """What is subtracted to compare them, and its slope in their logarithms."""
    if scale == "difference":
        return means, means
    if scale == "odds_ratio":
        return np.log(means / (1 - means)), 1 / (1 - means)
    return np.log(means), np.ones(2)


def _distinct(weights: Array, rows: PredictionRows) -> tuple[Array, PredictionRows]:
    """Like rows as one. Rows that differ all but surely differ in a sum with arbitrary factors."""
    assert rows.trials is not None
    rng, keys = np.random.default_rng(0), rows.trials.astype(float)
    for part in rows.linear.values():
        keys = keys + part.columns @ rng.random(part.columns.shape[1]) + rng.random() * part.offset
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    linear = {
        name: replace(p, columns=of_rows(p.columns.T, first).T, offset=of_rows(p.offset, first))
        for name, p in rows.linear.items()
    }
    return np.bincount(codes, weights), replace(rows, linear=linear, trials=rows.trials[first])
