"""Kaplan and Meier's (1958) curves for the groups of an answer, under the model's own."""

from contextlib import suppress
from itertools import pairwise, product

import numpy as np

from reportgen.checks.statistics.product_limit import risk_table
from reportgen.core.arrays import Array
from reportgen.core.errors import FitError
from reportgen.core.privacy import FEWEST_SHARING
from reportgen.core.results.answers import Question
from reportgen.core.results.charts import Axis, Counts, Figure, Layer, Line, Panel, Rule
from reportgen.engine.model import Model
from reportgen.engine.model.follow_up import FollowUp, censoring_of, start_of, why_no_curve
from reportgen.engine.model.identifiers import coarsening
from reportgen.inference.changes import written_value
from reportgen.inference.intervals import Intervals
from reportgen.inference.levels import levels_of, reference_level
from reportgen.inference.steps import round_quantiles
from reportgen.inference.survival_curves import curves_of
from reportgen.inputs.config import Config

_MOST_CURVES = 6
_MOST_STEPS = 150
_MOST_TICKS = 6


def survival_figure(intervals: Intervals, config: Config, question: Question) -> Figure | None:
    """A fitted curve is the average over its group's own subjects, so that it can be set beside
    theirs. Both are read only at rounded times, and stop while a few are still at risk."""
    model, times = intervals.fitted.model, question.event_times
    if not times or censoring_of(model).type not in ("right", "counting") or why_no_curve(model):
        return None
    groups = _groups(model, config, question)
    watched = [FollowUp.of(model, rows) for rows in groups.values()]
    if not 1 < len(groups) <= _MOST_CURVES or (start := start_of(watched)) is None:
        return None
    start = start if times.start is None else times.start
    exits = censoring_of(model).lower
    grid = np.unique(coarsening(config, model.frame, exits).fine.up(exits))
    grid = np.append(start, grid[grid > start][:: len(grid) // _MOST_STEPS + 1])
    spans = [
        grid[(f.at_risk(grid, start) >= FEWEST_SHARING) & (grid <= f.end(start))] for f in watched
    ]
    if min(map(len, spans)) < 3:
        return None
    layers: list[Layer] = [Rule(x=times.horizon)] if times.horizon else []
    for k, (rows, span) in enumerate(zip(groups.values(), spans, strict=True)):
        steps = 100 * kaplan_meier(model, rows, start, span)
        layers.append(Line(span.repeat(2)[1:], steps.repeat(2)[:-1], "backdrop", "", k, False))
    with suppress(FitError):
        curves = curves_of(intervals, start, question.predictor.name if times.apart else None)
        for k, ((name, rows), span) in enumerate(zip(groups.items(), spans, strict=True)):
            standard = curves.standard(np.flatnonzero(rows), [(1.0, {})])
            span = span[span <= curves.end(standard)]
            fitted = 100 * (1 - curves.risks(standard, span))
            layers.append(Line(span, fitted, legend=name, series=k, marked=False))
    end = max(span[-1] for span in spans)
    ticks = _ticks(start, end, times.unit)
    at_risk = {n: f.at_risk(ticks, start).tolist() for n, f in zip(groups, watched, strict=True)}
    x = Axis(times.label[:1].upper() + times.label[1:], (start, end))
    counts = Counts("At risk", ticks, at_risk)
    return Figure("survival", [Panel(x, Axis("Without the event (%)"), layers, counts=counts)])


def kaplan_meier(model: Model, rows: Array, start: float, times: Array) -> Array:
    """The share of the `rows` with no event at these `times`, of those with none at the `start`."""
    censoring = censoring_of(model)
    counted = censoring.exact & ((censoring.lower > start) | (censoring.entry is None))
    entry = None if censoring.entry is None else censoring.entry[rows]
    moments, events, at_risk = risk_table(censoring.lower[rows], counted[rows], entry)
    lasting = np.cumprod(1 - events / at_risk)
    return np.append(1, lasting)[np.searchsorted(moments, times, "right")]


def _groups(model: Model, config: Config, question: Question) -> dict[str, Array]:
    """The rows of each that has any, by its label."""
    columns = [each for each in (question.predictor, question.across or question.within) if each]
    if any(column.name not in model.frame for column in columns):
        return {}
    cuts = [_cut(model, config, each.name, each.label, len(columns)) for each in columns]
    cells = (zip(*cell, strict=True) for cell in product(*(cut.items() for cut in cuts)))
    groups = {", ".join(names): np.all(rows, axis=0) for names, rows in cells}
    return {name: rows for name, rows in groups.items() if rows.any()}


def _cut(model: Model, config: Config, column: str, label: str, crossed: int) -> dict[str, Array]:
    """A factor's levels, or a number's thirds, or its halves beside another column."""
    values = model.frame[column]
    if model.ties.is_categorical(column):
        reference = reference_level(model, column)
        levels = sorted(levels_of(model, column), key=lambda level: level != reference)
        texts = [config.level_label(column, level.name) for level in levels]
        return {
            text if len(text) > 3 and text[0].isalpha() else f"{label} {text}": (
                values == level.value
            ).to_numpy()
            for text, level in zip(texts, levels, strict=True)
        }
    edges = sorted(
        round_quantiles(model, column, [1 / 3, 2 / 3] if crossed == 1 else [0.1, 0.5, 0.9])
    )
    edges = edges if crossed == 1 else [edges[len(edges) // 2]]
    ends, dated = (values.min(), values.max()), values.dtype.kind == "M"
    texts = [written_value(edge, ends, dated) for edge in edges]
    inner = (f"{low} to under {high}" for low, high in pairwise(texts))
    codes = np.sum([values >= edge for edge in edges], axis=0)
    names = f"under {texts[0]}", *inner, f"{texts[-1]} or more"
    return {f"{label} {name}": codes == k for k, name in enumerate(names)}


def _ticks(start: float, end: float, unit: str | None) -> Array:
    power = 10 ** np.floor(np.log10((end - start) / _MOST_TICKS))
    steps = [power * k for k in (1, 2, 5, 10)]
    steps = [6, 12, 24, 60, *steps] if unit == "months" and end - start > 18 else steps
    step = next(step for step in steps if (end - start) / step < _MOST_TICKS + 1e-9)
    return np.round(step * np.arange(np.ceil(start / step - 1e-9), end / step + 1e-9), 12) + 0.0
