"""Quantities of a fit that mean the same in another data set, for comparing runs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.core.approximations import Approximations
from reportgen.core.arrays import Array
from reportgen.core.results.comparable_estimates import (
    ComparableEstimate,
    ComparableEstimates,
    TermMix,
)
from reportgen.engine.model import Model
from reportgen.engine.model.censored import event_rows
from reportgen.inference.coefficients import PART_NAMES
from reportgen.inference.intervals import Intervals
from reportgen.inference.levels import named_levels, stray_levels
from reportgen.inference.new_rows import LinearPredictor, point_estimates
from reportgen.inference.predictor_mix import (
    columns_at_mix,
    in_seconds_if_dated,
    learnt_columns,
    mix_of,
)
from reportgen.inputs.formula import FormulaError, factor_codes

_MOST_STEPS = 200
_STRAIGHT = 1e-7  # the share by which a line's slopes may differ through rounding
# So many counts above zero all but never share a divisor by chance.
_FEWEST_FOR_A_DIVISOR = 20

# A column's value, and how a label writes it.
_Value = tuple[Any, str]


class _Step(NamedTuple):
    """Those of one `line` move the same number, with the same values held."""

    label: str
    start: dict[str, Any]
    stop: dict[str, Any]
    line: str
    length: float


def comparable_estimates(intervals: Intervals) -> ComparableEstimates:
    model = intervals.fitted.model
    learnt = learnt_columns(model)
    sample = slice(
        None, None, Approximations.for_size(len(model.frame)).comparable_estimates_stride
    )
    columns = model.designs["m"].columns.matrix[sample]
    gradients = LinearPredictor.of(intervals.fitted, "m", columns).gradients
    errors = intervals.errors_and_dfs(gradients, robust=False)[0]
    known = errors > 0  # not the rows that are predicted perfectly
    weights = np.zeros(len(model.frame))
    weights[sample][known] = errors[known] ** -2.0
    level, centre, mixes = _level(intervals, weights)
    steps, slopes = _steps_and_slopes(intervals, learnt)
    response = model.response
    seen = event_rows(response) if response.censoring else response.values / model.trials
    outcomes = pd.Series(seen)[sample]
    return replace(
        comparable_counts(model),
        terms={PART_NAMES[part]: _terms(model, part) for part in model.designs},
        level=level,
        centre=centre,
        learnt={column: _mean_and_sd(model.frame[column]) for column in learnt},
        mixes=mixes,
        slopes=slopes,
        steps=steps,
        separation_p_value=float(
            outcomes[~known].map(outcomes.value_counts(normalize=True)).prod()
        ),
    )


def comparable_counts(model: Model) -> ComparableEstimates:
    """The part that needs no fit, which is all that a frozen model has."""
    factors = (column for design in model.designs.values() for column in design.factors)
    return ComparableEstimates(
        {column: _counts(model.frame[column]) for column in factors}, _divisor(model)
    )


def _terms(model: Model, part: str) -> list[list[str]]:
    distinct = dict.fromkeys(term.variables for term in model.designs[part].terms)
    return [list(columns) for columns in distinct if columns]


def _mean_and_sd(column: pd.Series) -> tuple[float, float]:
    values = in_seconds_if_dated(column)
    return float(values.mean()), float(values.std())


def _counts(column: pd.Series) -> dict[str, int]:
    codes, levels = factor_codes(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels)).tolist()
    return {level: count for level, count in zip(levels, counts, strict=True) if count}


def _divisor(model: Model) -> int | None:
    y = model.response.values
    if not model.family.counts or np.count_nonzero(y) < _FEWEST_FOR_A_DIVISOR:
        return None
    return int(np.gcd.reduce(y.astype(np.int64)))


def _level(
    intervals: Intervals, weights: Array
) -> tuple[ComparableEstimate | None, dict[str, float], list[TermMix]]:
    """The intercept is often an extrapolation, or one level's alone. This is far better known."""
    model = intervals.fitted.model
    if model.family.spec.baseline:  # which takes the level's place
        return None, {}, []
    try:
        centre, mixes = mix_of(model, weights)
        linear = LinearPredictor.of(intervals.fitted, "m", columns_at_mix(model, centre, mixes))
    except FormulaError:
        return None, {}, []
    return next(_measured(intervals, linear, ["level"]), None), centre, mixes


def _steps_and_slopes(
    intervals: Intervals, learnt: Sequence[str]
) -> tuple[list[ComparableEstimate], list[ComparableEstimate]]:
    model = intervals.fitted.model
    if not (wanted := list(islice(_settings(model, learnt), _MOST_STEPS))):
        return [], []
    ends = [end for step in wanted for end in (step.start, step.stop)]
    rows = model.frame.iloc[[0] * len(ends)].reset_index(drop=True)
    for column in {column for end in ends for column in end}:
        values = [end.get(column, rows[column][0]) for end in ends]
        rows[column] = pd.Series(values, dtype=rows[column].dtype)
    try:
        matrix = model.designs["m"].spec.columns_at(rows).matrix
    except FormulaError:
        return [], []
    at, starts = LinearPredictor.of(intervals.fitted, "m", matrix), np.arange(0, len(ends), 2)
    rises = at.differences(starts + 1, starts)
    per_unit = rises.columns / np.array([[step.length] for step in wanted])
    lines = pd.Series(range(len(wanted))).groupby([step.line for step in wanted]).indices
    straight = {
        str(line): places[0]
        for line, places in lines.items()
        if len(places) > 1
        and np.ptp(per_unit[places], axis=0).max() <= _STRAIGHT * np.abs(per_unit[places]).max()
    }
    repeats = {step.label for step in wanted if step.line in straight}
    steps = _measured(intervals, rises, [step.label for step in wanted])
    slopes = replace(rises, columns=per_unit[[*straight.values()]], offset=np.zeros(len(straight)))
    return (
        [replace(step, straight=step.label in repeats) for step in steps],
        list(_measured(intervals, slopes, [*straight])) if straight else [],
    )


def _settings(model: Model, learnt: Sequence[str]) -> Iterator[_Step]:
    """Each step in a learnt column, or in one that interacts with one."""
    terms = _terms(model, "m")
    for column in dict.fromkeys(c for term in terms if set(term) & set(learnt) for c in term):
        others = sorted({c for term in terms if column in term for c in term} - {column})
        for held in product(*(_held_values(model, other) for other in others)):
            fixed = {other: value for other, (value, _) in zip(others, held, strict=True)}
            where = "".join(f", {c} {text}" for c, (_, text) in zip(others, held, strict=True))
            for (start, first), (stop, second) in _pairs(model, column):
                label = f"{column} from {first} to {second}{where}"
                ends = fixed | {column: start}, fixed | {column: stop}
                if column in model.designs["m"].factors:
                    yield _Step(label, *ends, label, 1.0)
                else:
                    unit = pd.Timedelta(days=1) if isinstance(start, pd.Timestamp) else 1
                    yield _Step(label, *ends, column + where, (stop - start) / unit)


def _pairs(model: Model, column: str) -> list[tuple[_Value, _Value]]:
    """Steps of three lengths, so that one is shared with data over another range."""
    if column in model.designs["m"].factors:
        strays = stray_levels(model, column)
        first, *rest = sorted(named_levels(model.frame[column]), key=lambda v: v[1] in strays)
        return [(first, level) for level in rest]
    return [
        pair for size in (2, 1, 0.5) for pair in pairwise(_round_values(model.frame[column], size))
    ]


def _held_values(model: Model, column: str) -> list[_Value]:
    values = model.frame[column]
    if column in model.designs["m"].factors:
        return named_levels(values)
    middle = values.median()
    return sorted(_round_values(values, 1), key=lambda value: abs(value[0] - middle))[:2]


def _round_values(column: pd.Series, size: float) -> list[_Value]:
    """The multiples of a power of two that lie within the middle 90% of the numbers or days."""
    if column.dtype.kind == "M":
        epoch, day = pd.Timestamp(0, tz=column.dt.tz), pd.Timedelta(days=1)
        moments = (epoch + days * day for days, _ in _round_values((column - epoch) / day, size))
        return [(t.round("s"), f"{t:%Y-%m-%d %H:%M}".removesuffix(" 00:00")) for t in moments]
    low, high = column.quantile([0.05, 0.95])
    if not low < high:
        return []
    step = size * 2 ** np.floor(np.log2((high - low) / 3))
    values = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1) + 0.0
    return [(value, f"{value:.12g}") for value in values.tolist()]


def _measured(
    intervals: Intervals, linear: LinearPredictor, labels: Sequence[str]
) -> Iterator[ComparableEstimate]:
    errors, dfs = intervals.errors_and_dfs(linear.gradients, robust=False)
    robust = intervals.errors_and_dfs(linear.gradients, robust=True)
    estimates = linear.at(point_estimates(intervals.fitted)) - linear.offset
    numbers = np.column_stack([estimates, errors, robust[0], dfs, robust[1]])
    for label, (estimate, error, *rest) in zip(labels, numbers.tolist(), strict=True):
        if np.isfinite(estimate) and error > 0:
            robust_error, df, robust_df = (v if np.isfinite(v) else None for v in rest)
            yield ComparableEstimate(label, estimate, error, robust_error, df, robust_df)
