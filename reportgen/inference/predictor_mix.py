"""The mix of predictors at which a fit's overall level is taken, in a form that a fit to other
rows can be taken at too.

A term such as `scale(x)` or `s(x)` learns its columns from the rows, so their averages would mean
nothing to another fit. Its variables are moved to a few round values, whose shares are kept.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.privacy import FEWEST_SHARING, Coarsening
from reportgen.core.results.comparable_estimates import TermMix
from reportgen.engine.model import Model
from reportgen.inference.levels import named_levels
from reportgen.inputs.formula import FormulaError, factor_codes
from reportgen.inputs.formula.functions import BASES

_LEARNING = (*BASES, "scale", "mean", "median", "min", "max", "sum", "sd", "s")
# Fewer where numbers share a term, so that its cells do not come to be single rows.
_VALUES_ALONE, _VALUES_TOGETHER = 16, 5


def learnt_columns(model: Model) -> list[str]:
    formulas = model.spec.formulas().values()
    variables = (node for formula in formulas for node in formula.predictors.fixed.variables)
    calls = (call for node in variables for call in node.walk() if call.is_call(*_LEARNING))
    columns = dict.fromkeys(column for call in calls for column in call.columns)
    return [column for column in columns if model.frame[column].dtype.kind in "fM"]


def in_seconds_if_dated(column: pd.Series) -> pd.Series:
    """Dates as seconds."""
    return (column - _epoch(column)).dt.total_seconds() if column.dtype.kind == "M" else column


def mix_of(model: Model, weights: Array) -> tuple[dict[str, float], list[TermMix]]:
    """The averages of the columns that learn nothing, by name, and the mix of each other term.
    Each row has a weight. Raises FormulaError where a term has no value at the round ones."""
    design, learnt = model.designs["m"], set(learnt_columns(model))
    terms = dict.fromkeys(term.variables for term in design.terms if learnt & {*term.variables})
    rows, weights = model.frame[weights > 0].copy(), weights[weights > 0]
    stored = pd.DataFrame(index=rows.index)
    for column in dict.fromkeys(column for term in terms for column in term):
        if column in design.factors:
            codes, levels = factor_codes(rows[column])
            stored[column] = np.array(levels)[codes]
            # A rare level comes and goes, and a fit that lacks it could not be taken there.
            weights = weights * (np.bincount(codes)[codes] >= FEWEST_SHARING)
        else:
            numbers = max(len({*term} - {*design.factors}) for term in terms if column in term)
            most = _VALUES_ALONE if numbers == 1 else _VALUES_TOGETHER
            stored[column] = _at_round_values(in_seconds_if_dated(rows[column]).to_numpy(), most)
            rows[column] = _as_in_data(model, column, stored[column].tolist())
    if not weights.any():
        return {}, []
    shares = pd.Series(weights / weights.sum(), rows.index)
    matrix = (
        design.spec.columns_at(rows).matrix
        if terms
        else design.matrix[model.frame.index.get_indexer(rows.index)]
    )
    averages = shares.to_numpy() @ matrix
    settled = (k for term in design.terms if term.variables not in terms for k in term.columns)
    centre = {design.names[k]: float(averages[k]) for k in settled}
    return centre, list(_tabulated(stored, shares, [*terms]))


def columns_at_mix(model: Model, centre: Mapping[str, float], mixes: Sequence[TermMix]) -> Array:
    """The average (1, c) of this model's columns over any fit's mix, with no offsets. Raises
    FormulaError for a level that it has not seen, or a term with no value."""
    design = model.designs["m"]
    average = np.zeros((1, max((span.stop for _, span in design.spans), default=0)))
    average[0, : len(design.names)] = [centre.get(name, 0) for name in design.names]
    spans = design.spans[: len(design.spans) - len(design.offsets)]
    for mix in mixes:
        rows = model.frame.iloc[[0] * len(mix.shares)].reset_index(drop=True)
        values = {name: _as_in_data(model, name, stored) for name, stored in mix.values.items()}
        matrix = design.spec.columns_at(rows.assign(**values)).matrix
        for span in (span for variables, span in spans if {*variables} == {*mix.values}):
            average[0, span] = np.array(mix.shares) @ matrix[:, span]
    return average


def _tabulated(
    stored: pd.DataFrame, shares: pd.Series, terms: Sequence[Sequence[str]]
) -> Iterator[TermMix]:
    for columns in dict.fromkeys(tuple(sorted(term)) for term in terms):
        cells = shares.groupby([stored[column] for column in columns]).sum()
        cells = cells[cells > 0]
        yield TermMix({c: cells.index.get_level_values(c).tolist() for c in columns}, [*cells])


def _at_round_values(numbers: Array, most: int) -> Array:
    """Each at the nearest of a few rounded quantiles, which lie within the data if any can."""
    count = int(np.clip(len(numbers) // FEWEST_SHARING, 2, most))
    rounding = replace(Coarsening.of(numbers), shared=np.empty(0))
    values = np.unique(rounding.nearest(np.quantile(numbers, (np.arange(count) + 0.5) / count)))
    inside = (values >= numbers.min()) & (values <= numbers.max())
    values = values[inside] if inside.any() else values
    return values[np.searchsorted((values[1:] + values[:-1]) / 2, numbers)]


def _as_in_data(model: Model, name: str, stored: Sequence[float | str]) -> Any:
    column, is_factor = model.frame[name], name in model.designs["m"].factors
    levels = {text: value for value, text in named_levels(column)} if is_factor else {}
    if any(value not in levels for value in stored if is_factor or isinstance(value, str)):
        raise FormulaError(f"The model has not seen all these values of '{name}'.")
    if is_factor:
        return pd.Series([levels[str(value)] for value in stored], dtype=column.dtype).array
    numbers = np.array(stored, dtype=float)
    if column.dtype.kind == "M":
        return (_epoch(column) + pd.to_timedelta(numbers, unit="s")).array
    return numbers


def _epoch(dates: pd.Series) -> pd.Timestamp:
    return pd.Timestamp(0, tz=dates.dt.tz)
