"""Rows that a model fits exactly, such as the only row of a level.

Coefficients, contrasts and averages all give such a row's measurement back, so withholding some of
them hides nothing. In a table about people it is rounded before the fit. The row has a leverage of
one, so in that model it informs no other row's fitted value, nor the residual variance.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import linalg

from reportgen.core.privacy import Coarsening
from reportgen.engine.model import Model
from reportgen.engine.model.identifiers import coarsening
from reportgen.engine.model.people import is_about_people
from reportgen.inputs.config import Config
from reportgen.inputs.data import Dataset

# By column, the rounded value of each such row.
Roundings = Mapping[str, Mapping[int, float]]


def lone_roundings(config: Config, dataset: Dataset, models: Sequence[Model]) -> Roundings:
    """An audit of `claims` needs the very numbers that were published."""
    asked = config.report.identifiers == "show" or any(model.spec.claims for model in models)
    roundings: dict[str, dict[int, float]] = {}
    if asked or not is_about_people(dataset):
        return roundings
    for model in (model for model in models if not model.family.discrete):
        for column in _measured_columns(model):
            if model.frame[column].dtype.kind in "fi" and (rows := _rounded(config, model, column)):
                roundings[column] = rows | roundings.get(column, {})
    return roundings


def _measured_columns(model: Model) -> Sequence[str]:
    """A Cox model gives no time back, and a rounded one would change every risk set."""
    if (surv := model.spec.formulas()["formula"].surv) is None:
        return model.response.variables[:1]
    return () if model.family.spec.baseline or surv.open_ends else surv.times[-1].columns[:1]


def with_roundings(dataset: Dataset, roundings: Roundings) -> Dataset:
    """Every model sees the same values, so that they can still be compared."""
    frame = dataset.frame.copy()
    for column in roundings.keys() & set(frame):
        rows = frame.index.intersection(pd.Index(list(roundings[column])))
        frame[column] = frame[column].astype(float)
        frame.loc[rows, column] = [roundings[column][row] for row in rows]
    by_model = {
        name: with_roundings(part, roundings) if isinstance(part, Dataset) else part
        for name, part in dataset.by_model.items()
    }
    # The exact mean of all rows, less those of the other levels, would give the value too.
    columns = [
        replace(column, summary={**column.summary, "mean": float(frame[column.name].mean())})
        if column.name in roundings and "mean" not in column.rounded
        else column
        for column in dataset.summary.columns
    ]
    summary = replace(dataset.summary, columns=columns)
    return replace(dataset, frame=frame, summary=summary, by_model=by_model)


def _rounded(config: Config, model: Model, column: str) -> dict[int, float]:
    matrix, values = model.designs["m"].matrix, model.frame[column].to_numpy(float)
    if not matrix.size:
        return {}
    basis = linalg.orth(matrix / np.maximum(np.abs(matrix).max(axis=0), 1e-300))
    lone = (np.sum(basis**2, axis=1) > 1 - 1e-9) & (model.ties.sizes == 1)
    floors = np.full(len(values), -np.inf)
    if censoring := model.response.censoring:
        lone &= censoring.exact
        floors[:] = values[np.isinf(censoring.lower)].max(initial=model.family.support[0])
        floors = floors if censoring.entry is None else censoring.entry
    if not lone.any() or lone.all():
        return {}
    # A step is at most half a residual SD, so an estimate moves by under half its standard error.
    residuals = values - basis @ (basis.T @ values)
    rounding = coarsening(config, model.frame, values).beside(residuals[~lone])
    rows = zip(model.frame.index[lone], values[lone], floors[lone], strict=True)
    new = {row: (value, _within(rounding, value, floor)) for row, value, floor in rows}
    return {int(row): rounded for row, (value, rounded) in new.items() if rounded != value}


def _within(rounding: Coarsening, value: float, floor: float) -> float:
    """The nearest round value that the family allows too: a share stays below one, and a value
    stays above the `floor` of its entry or its detection limit."""
    if (nearest := rounding.nearest(value)) <= floor < value:
        return float(rounding.up(value))
    return float(rounding.down(value) if value < 1 <= nearest else nearest)
