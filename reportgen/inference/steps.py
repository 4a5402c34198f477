"""The step that a number takes where a question gives none: one that a reader can say aloud."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.results.answers import Step, TimeUnit
from reportgen.engine.model import Model
from reportgen.inference.changes import Shift, is_curved, quantile_rows, sizes_along, terms_with
from reportgen.inputs.formula.syntax import Node

_DAYS: dict[TimeUnit, float] = {"year": 365.25, "month": 365.25 / 12, "week": 7.0, "day": 1.0}
_YEAR = re.compile(r"(^|[\W_])(year|yr)$", re.IGNORECASE)
_CALENDAR = 1500, 2200
_CENTRAL, _WIDTHS_BEYOND = (0.05, 0.95), 3


def usual_step(model: Model, column: str) -> Step:
    """A doubling where it is logged, or 10% more if its values span less. Otherwise the largest
    power of ten, or unit of the calendar, within its standard deviation."""
    series, sizes = model.frame[column], sizes_along(model, column)
    if is_logged(model, column):
        return Step("times", 2.0 if series.max() >= 2 * series.min() else 1.1)
    if series.dtype.kind == "M":
        days = _spread((series - series.min()) / pd.Timedelta(days=1), sizes)
        return step_of(model, column, next((n for n in _DAYS.values() if n <= days), 1.0))
    size = _power_of_ten(_spread(series, sizes))
    return step_of(model, column, max(size, 1.0) if (series % 1 == 0).all() else size)


def step_of(model: Model, column: str, size: float) -> Step:
    """`size` is in days for a date."""
    series = model.frame[column]
    if series.dtype.kind == "M":
        unit = next(unit for unit, days in _DAYS.items() if size % days == 0 or days == 1)
        return Step("per", size / _DAYS[unit], unit)
    is_year = _YEAR.search(column) and series.between(*_CALENDAR).all()
    return Step("per", size, "year" if is_year else None)


def shift_of(step: Step, series: pd.Series) -> Shift:
    assert step.size is not None
    if step.kind == "times":
        return Shift(times=step.size)
    if series.dtype.kind == "M":
        return Shift(plus=pd.Timedelta(days=step.size * _DAYS[step.unit or "day"]))
    return Shift(plus=step.size)


def slid_inside(shift: Shift, series: pd.Series) -> tuple[Shift, Shift]:
    """The two ends of a step up. A row that it would carry past the largest value takes the step
    that ends there, so every row still counts, and by a whole step."""
    low, high = series.min(), series.max()
    starts = low, max(low, high / shift.times if shift.plus is None else high - shift.plus)
    first, last = shift.of(pd.Series(starts))
    return Shift(limits=starts), replace(shift, limits=(first, last))


def round_quantiles(
    model: Model, column: str, shares: list[float], factors: Sequence[str] = ()
) -> list[float | pd.Timestamp]:
    """Round values near these quantiles, of the range that all levels of the `factors` reach, if
    that has room for them. Those that coincide are one."""
    series, sizes = model.frame[column], sizes_along(model, column)
    if factors:
        groups = model.frame.groupby(list(factors), observed=True)[column]
        shared = series.between(groups.min().max(), groups.max().min()).to_numpy()
        if series[shared].nunique() >= len(shares):
            series, sizes = series[shared], sizes[shared]
    rows = quantile_rows(series.to_numpy(), sizes, shares)
    if series.iloc[rows].nunique() < len(shares):
        distinct = np.unique(series)
        series = pd.Series(distinct)
        rows = quantile_rows(distinct, np.ones(len(distinct)), shares)
    values = series.iloc[rows].drop_duplicates()
    if len(values) < 2:
        return [series.min(), series.max()]
    gaps = np.minimum(values.diff().bfill(), -values.diff(-1).ffill())
    if series.dtype.kind == "M":
        days = gaps.min() / pd.Timedelta(days=1)
        period = "Y" if days > 3 * _DAYS["year"] else "M" if days > 3 * _DAYS["month"] else "D"
        starts = values.dt.tz_localize(None).dt.to_period(period).dt.start_time
        rounded = starts.dt.tz_localize(values.dt.tz) if days >= 1 else values
    else:
        sizes = np.minimum(gaps, values) if is_logged(model, column) else gaps
        units = np.array([max(_power_of_ten(s / 3), 5 * _power_of_ten(s / 15)) for s in sizes])
        rounded = ((values / units).round() * units).map(lambda value: float(f"{value:.12g}"))
    return list(rounded.where(rounded.between(series.min(), series.max()), values).unique())


def is_logged(model: Model, column: str) -> bool:
    """Whether the formulas use nothing of it but its logarithm."""

    def only_logged(node: Node) -> bool:
        if node.is_call("log", "log2", "log10") and node.children[0].bare.kind == "name":
            return True
        if node.kind == "name":
            return column not in model.ties.free(node.columns)
        return all(map(only_logged, node.children))

    return all(only_logged(node) for term in terms_with(model, column) for node in term.nodes)


def is_straight(model: Model, column: str, step: Step) -> bool:
    """Whether the step moves the mean alike from every value, on the scale of its link."""
    terms = terms_with(model, column)
    if model.zero_part not in (None, "inflation"):
        return False
    if is_curved(model, column) or any(term not in model.designs["m"].terms for term in terms):
        return False
    if step.kind == "times":
        return is_logged(model, column)
    nodes = (n for term in terms for n in term.nodes if column in model.ties.free(n.columns))
    return all(
        (node.children[0] if node.is_call("scale") else node).bare.kind == "name"
        and column in node.columns
        for node in nodes
    )


def _spread(series: pd.Series, sizes: Array) -> float:
    """Without the far rows, since one mistyped value would set it."""
    values = series.to_numpy(float)
    lower, upper = values[quantile_rows(values, sizes, _CENTRAL)]
    margin = _WIDTHS_BEYOND * (upper - lower) or np.inf
    near = (values >= lower - margin) & (values <= upper + margin)
    return float(np.sqrt(np.cov(values, aweights=sizes * near, ddof=0)))


def _power_of_ten(size: float) -> float:
    return float(10.0 ** np.floor(np.log10(size) + 1e-9)) if size > 0 else 1.0
