"""Effect plots: the average response along each predictor, with its band and the data."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from reportgen.analysis.summaries.grid import ReferenceGrid, Setting
from reportgen.analysis.summaries.observed import Observed
from reportgen.analysis.summaries.plot_averages import PlotAverages
from reportgen.analysis.summaries.plot_plans import PanelPlan
from reportgen.analysis.summaries.scales import MeanScale
from reportgen.core.arrays import Array
from reportgen.core.results.charts import (
    Axis,
    Band,
    Figure,
    Layer,
    Line,
    Panel,
    Points,
    Ranges,
    Rule,
)
from reportgen.core.results.summaries import EffectPlots
from reportgen.engine.model.follow_up import time_label
from reportgen.inference.covariance import moves_freely
from reportgen.inference.estimates import Estimates
from reportgen.inference.new_rows import relative_quantity
from reportgen.inputs.config import Config
from reportgen.inputs.formula import FormulaError

MOST_PANELS = 9  # in one figure
_MOST_BANDS = 4
_CELLS_TRIED = 20
_WIDEST = 20  # the factor by which an axis of ratios may reach past the estimates
_TAIL = 0.025  # the share of rows that may lie beyond each end of the axis
_PLAIN_EVENTS = None, "TRUE"

# The number of each named series, which is the same in all of a figure's panels.
_Styles = Mapping[str, int]


@dataclass(frozen=True)
class _Drawn:
    """`limits` (3, settings) are the estimates and the ends of their intervals."""

    plan: PanelPlan
    limits: Array

    @property
    def known(self) -> int:
        return int(np.isfinite(self.limits[0]).sum())


def in_figures(plans: Sequence[PanelPlan]) -> dict[str, list[PanelPlan]]:
    """The first figure has what is of interest, and every curve, since nothing else shows one."""
    ranked = sorted(plans, key=lambda plan: (not plan.focus.of_interest, not plan.focus.curved))
    first = [plan for plan in ranked if plan.focus.of_interest or plan.focus.curved][:MOST_PANELS]
    chosen = set(map(id, first))
    rest = [plan for plan in ranked if id(plan) not in chosen][: 2 * MOST_PANELS]
    return {"effects": [plan for plan in plans if id(plan) in chosen], "other_effects": rest}


def effect_plots(
    estimates: Estimates,
    grid: ReferenceGrid,
    figures: Mapping[str, Sequence[PanelPlan]],
    config: Config,
) -> tuple[list[Figure], EffectPlots]:
    """Raises FormulaError where a term has no value, unless the grid has observed values only."""
    scale, averages = MeanScale.of(grid.fitted.model), PlotAverages(estimates, grid)
    model, relative = scale.model, relative_quantity(scale.model)
    # A censored row has no value to draw.
    observed = None if relative or model.family.censored else Observed.of(scale, config)
    by_figure = {
        name: [_with_fewest_gaps(averages, grid, scale, plan) for plan in plans]
        for name, plans in figures.items()
    }
    drawn = [panel for panels in by_figure.values() for panel in panels]
    known = [panel for panel in drawn if panel.known]
    values = observed.values if observed and known and not observed.binned else np.zeros(0)
    ends = _shared_limits(known, values) if len(values) else None
    y = Axis(_response_label(scale, config), ends, log=relative is not None)
    finished = []
    for name, evaluated in by_figure.items():
        names = [*dict.fromkeys(s.name for panel in evaluated for s in panel.plan.series if s.name)]
        styles, request = {name: k for k, name in enumerate(names)}, config.figures.get(name)
        panels = [
            _panel(panel, grid, observed, y, styles, named=not request)
            for panel in evaluated
            if panel.known
        ]
        if panels and request:
            finished.append(Figure(name, _on_the_same_axes(panels), request.width_in_points))
        elif panels:
            finished.append(Figure(name, panels))
    beyond = (values < ends[0]) | (values > ends[1]) if ends else np.zeros(0)
    plans = [panel.plan for panel in drawn]
    return finished, EffectPlots(
        data="none" if not observed else "bins" if observed.binned else "rows",
        relative=relative,
        rescaled=bool(observed and observed.rescaled),
        without_bands=any(len(p.series) > _MOST_BANDS and p.column in grid.numbers for p in plans),
        beyond=int(beyond.sum()),
        pinned={c: grid.text(c, value) for plan in plans for c, value in plan.pinned.items()},
        pinned_in=list(dict.fromkeys(plan.focus.label for plan in plans if plan.pinned)),
        not_drawn=list(dict.fromkeys(panel.plan.focus.label for panel in drawn if not panel.known)),
    )


def _with_fewest_gaps(
    averages: PlotAverages, grid: ReferenceGrid, scale: MeanScale, plan: PanelPlan
) -> _Drawn:
    """One empty cell spoils every average over rows that would fall in it. A panel that loses
    points in that way holds the other factors at a common combination instead."""
    best = _Drawn(plan, np.full((3, len(plan.settings)), np.nan))
    try:
        best = _Drawn(plan, scale.response(averages.limits(plan)))
    except FormulaError:
        if not grid.observed_only:
            raise
    if best.known < best.limits.shape[1] and (other := plan.with_pinned(_common_cell(grid))).pinned:
        with suppress(FormulaError):
            best = max(
                best, _Drawn(other, scale.response(averages.limits(other))), key=lambda d: d.known
            )
    return best


def _on_the_same_axes(panels: Sequence[Panel]) -> list[Panel]:
    """So that the levels which they show can be compared by eye."""
    heights = np.ravel([panel.y.limits or () for panel in panels])
    x, y = panels[0].x, replace(panels[0].y, limits=(heights.min(), heights.max()))
    if not x.categories:
        marks = (layer for panel in panels for layer in panel.layers)
        places = np.concatenate([mark.x for mark in marks if isinstance(mark, Points | Line)])
        x = replace(x, limits=(places.min(), places.max()))
    return [replace(panel, x=x, y=y) for panel in panels]


def _common_cell(grid: ReferenceGrid) -> Setting:
    """The commonest combination of levels whose mean has a finite estimate."""
    structure = grid.fitted.structure
    cells = np.zeros(structure.rows, dtype=int)
    for levels in grid.levels.values():
        cells = np.unique(cells * len(levels.names) + levels.codes, return_inverse=True)[1]
    _, first, counts = np.unique(cells, return_index=True, return_counts=True)
    rows = first[np.argsort(-counts, kind="stable")[:_CELLS_TRIED]]
    basis, gradients = structure.bases["m"], np.zeros((len(rows), structure.size))
    columns = basis.of_every_row(structure.rows)
    gradients[:, structure.places["m"]] = columns[:, rows].T
    row = rows[np.argmin(moves_freely(grid.fitted, gradients))]
    return {column: int(levels.codes[row]) for column, levels in grid.levels.items()}


def _band_limits(limits: Array, data: Array) -> tuple[float, float]:
    """The range of the intervals. An unusually wide one is cut short, well past the data."""
    fit = np.array([np.nanmin(limits[0]), np.nanmax(limits[0])])
    both = np.append(fit, [data.min(), data.max()])
    widths = limits[2] - limits[1]
    usual = np.median(widths[np.isfinite(widths)]) if np.isfinite(widths).any() else 0
    room = max(np.ptp(both) / 2, 3 * usual)
    low, high = np.clip(
        [np.nanmin(limits), np.nanmax(limits)], both.min() - room, both.max() + room
    )
    return float(low), float(high)


def _shared_limits(drawn: Sequence[_Drawn], rows: Array) -> tuple[float, float]:
    """Panels of single rows share an axis. It omits a long tail, which would flatten the fit."""
    bands = _band_limits(np.hstack([panel.limits for panel in drawn]), rows)
    data = np.quantile(rows, [0, _TAIL, 1 - _TAIL, 1])
    low, high = min(bands[0], data[1]), max(bands[1], data[2])
    slack = (high - low) / 3
    low = min(low, data[0]) if data[0] > low - slack else low
    return float(low), float(max(high, data[3]) if data[3] < high + slack else high)


def _response_label(scale: MeanScale, config: Config) -> str:
    model, labels = scale.model, config.labels
    if relative := relative_quantity(model):
        return f"{relative.capitalize()} ratio"
    if model.response.censoring and model.response.name not in labels:
        return time_label(model, config)
    name = scale.transformation.column if scale.transformation else model.response.name
    if model.family.has_trials:
        name = name if name in labels else model.response.variables[0]
        if model.response.trials is not None:
            return f"Proportion: {labels.get(name, name)}"
        event = model.response.event
        name = model.response.name
        return (
            f"Probability: {labels.get(name, name)}"
            + f" = {config.level_label(name, str(event))}" * (event not in _PLAIN_EVENTS)
        )
    return labels.get(name, name) + " (mean rank)" * model.family.ordered


def _panel(
    drawn: _Drawn,
    grid: ReferenceGrid,
    observed: Observed | None,
    y: Axis,
    styles: _Styles,
    *,
    named: bool,
) -> Panel:
    """An interaction's panel is `named` after it, unless it has a title."""
    plan, label = drawn.plan, drawn.plan.focus.label_of(drawn.plan.column)
    if plan.column in grid.levels:
        names = tuple(grid.shown(plan.column, level) for level in grid.cuts(plan.column))
        x, layers = Axis(label, categories=names), _means
    else:
        x, layers = Axis(label, log=plan.log), _lines
    drawn_layers = list(layers(drawn, grid, observed, styles))
    if y.log:
        centres, ends = drawn.limits[0], (np.nanmin(drawn.limits), np.nanmax(drawn.limits))
        low, high = np.clip(ends, np.nanmin(centres) / _WIDEST, np.nanmax(centres) * _WIDEST)
        y, drawn_layers = replace(y, limits=(low, high)), [Rule(y=1), *drawn_layers]
    elif observed is None:
        y = replace(
            y, limits=_band_limits(drawn.limits, drawn.limits[0][np.isfinite(drawn.limits[0])])
        )
    elif y.limits is None:
        means = np.concatenate([layer.y for layer in drawn_layers if isinstance(layer, Points)])
        low, high = _band_limits(drawn.limits, means)
        y = replace(y, limits=(min(low, means.min()), max(high, means.max())))
    crossed = named and len(plan.focus.columns) > 1
    return Panel(x, y, drawn_layers, plan.title or plan.focus.label * crossed)


def _by_series(drawn: _Drawn, styles: _Styles) -> Iterator[tuple[int | None, Array]]:
    """Each series' number, which a lone one lacks, and its limits."""
    series = drawn.plan.series
    pieces = np.split(drawn.limits, np.cumsum([len(line.x) for line in series])[:-1], axis=1)
    return ((styles.get(series[k].name), limits) for k, limits in enumerate(pieces))


def _means(
    drawn: _Drawn, grid: ReferenceGrid, observed: Observed | None, styles: _Styles
) -> Iterator[Layer]:
    plan, codes = drawn.plan, grid.levels[drawn.plan.column].codes
    slot = 1 / (len(plan.series) + 1)
    for k, (series, (style, limits)) in enumerate(
        zip(plan.series, _by_series(drawn, styles), strict=True)
    ):
        shift = (k - (len(plan.series) - 1) / 2) * slot
        if observed:
            x, y = observed.by_level(codes, series.rows, 0.8 * slot)
            yield Points(x + shift, y, "backdrop", series=style)
        alone = [grid.is_one_person({**series.held, plan.column: code}) for code in series.x]
        estimate, lower, upper = np.where(alone, np.nan, limits)
        yield Ranges(series.x + shift, lower, upper, estimate, False, "summary", series.name, style)


def _lines(
    drawn: _Drawn, grid: ReferenceGrid, observed: Observed | None, styles: _Styles
) -> Iterator[Layer]:
    plan, column = drawn.plan, drawn.plan.column

    def shown(x: Array) -> Array:
        return 1970 + x / 365.2425 if grid.is_date(column) else x

    for series, (style, limits) in zip(plan.series, _by_series(drawn, styles), strict=True):
        if observed:
            x, y = observed.along(grid.numbers[column], series.rows, plan.log)
            yield Points(shown(x), y, "backdrop", series=style)
        if len(plan.series) <= _MOST_BANDS:
            yield Band(shown(series.x), limits[1], limits[2], series=style)
        yield Line(shown(series.x), limits[0], legend=series.name, series=style, marked=False)
