"""Place panels in rows, with margins measured from their labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.results.charts import Axis, Panel, Ranges, Surface
from reportgen.report.render.drawing.scales import AxisScale, number_ticks, scale_for
from reportgen.report.render.drawing.style import LABEL_SIZE, LEADING, SMALL_SIZE, TICK_SIZE
from reportgen.report.render.drawing.text import one_line, shorten, width_of, wrap

FULL_WIDTH = 480
GAP = 4.0
_RIGHT_MARGIN = 10.0
_TALLEST = 540.0
_SURFACE_HEIGHT = 180.0
_WIDEST_NAME = 180.0
_LONGEST_UPRIGHT_NAME = 90.0
_NARROWEST_SLOT = 7.0
_BESIDE_NAMES = 140.0
_MOST_SMALL_COLUMNS = 4
_SMALL_HEIGHT = 46.0
_NARROWEST_CELL, _CELL_ASPECT = 115.0, 0.6
_WIDEST_COUNT_NAME = 72.0
COUNT_PITCH, COUNT_INDENT = 8.0, 11.0
BOLD_SIZE = LABEL_SIZE * 1.1  # to measure bold text by


@dataclass(frozen=True)
class Ticks:
    """Each label is a list of lines. `upright` labels are turned to read from bottom to top."""

    values: Array
    labels: Sequence[Sequence[str]]
    size: float = TICK_SIZE
    upright: bool = False

    @property
    def width(self) -> float:
        return max(
            (width_of(line, self.size) for label in self.labels for line in label), default=0
        )

    @property
    def depth(self) -> float:
        """The room that the labels of a horizontal axis take below it."""
        lines = max(map(len, self.labels), default=0)
        return self.width if self.upright else lines * self.size * LEADING


@dataclass(frozen=True)
class Plot:
    """A panel with its place on the page. Its row of panels begins at the height `bottom`."""

    panel: Panel
    x: AxisScale
    y: AxisScale
    x_ticks: Ticks
    y_ticks: Ticks
    x_label: Sequence[str]
    y_label: Sequence[str]
    title: Sequence[str]
    label_size: float = LABEL_SIZE
    bottom: float = 0.0


def lay_out(panels: Sequence[Panel]) -> tuple[list[Plot], float, float]:
    """The plots, and the width and height that they cover."""
    columns = 2 if len(panels) in (1, 2, 4) else 3
    rows = _pack(panels, columns)
    widths = [sum(width for _, width in row) for row in rows]
    full = widths != [FULL_WIDTH / 2]
    plots: list[Plot] = []
    top = 0.0
    for row, width in reversed(list(zip(rows, widths, strict=True))):
        leave_gap = len(rows) > 1 and all(span == FULL_WIDTH / columns for _, span in row)
        extra = ((FULL_WIDTH if full else FULL_WIDTH / 2) - width) / len(row)
        widened = [(panel, span + (0 if leave_gap else extra)) for panel, span in row]
        placed, top = _place_row(widened, 92 if columns == 2 else 84, top)
        plots = placed + plots
    return plots, FULL_WIDTH if full else FULL_WIDTH / 2, max(top, 1)


def lay_out_within(panels: Sequence[Panel], width: float) -> tuple[list[Plot], float, float]:
    """Like `lay_out`, in equal cells that fill a given `width`. The text keeps its size."""
    rows = math.ceil(len(panels) / max(int(width / _NARROWEST_CELL), 1))
    columns = math.ceil(len(panels) / rows)
    cell, plots, top = width / columns, list[Plot](), 0.0
    for first in reversed(range(0, len(panels), columns)):
        row = [(panel, cell) for panel in panels[first : first + columns]]
        placed, top = _place_row(row, _CELL_ASPECT * cell, top)
        plots = placed + plots
    return plots, width, top


def lay_out_small(panels: Sequence[Panel]) -> tuple[list[Plot], float, float]:
    """Like `lay_out`, in rows of equal cells. The rows are as evenly filled as they can be."""
    rows = math.ceil(len(panels) / _MOST_SMALL_COLUMNS)
    columns = max(math.ceil(len(panels) / rows), 3)
    width = FULL_WIDTH / columns
    plots: list[Plot] = []
    top = 0.0
    for first in reversed(range(0, len(panels), columns)):
        row = enumerate(panels[first : first + columns])
        placed, top = _lined_up(
            [_small_plot(p, k * width, width) for k, p in row], _SMALL_HEIGHT, top
        )
        plots = placed + plots
    return plots, FULL_WIDTH, top


def _small_plot(panel: Panel, left: float, width: float) -> Plot:
    """Names of categories would not fit, so such an axis has no ticks."""
    no_ticks, size = Ticks(np.empty(0), []), SMALL_SIZE
    y = scale_for(panel.y, panel.layers, vertical=True)
    y_ticks = no_ticks if panel.y.categories else _number_ticks(y, panel.y, 3, size)
    y_label = wrap(panel.y.label or "Levels", size, _SMALL_HEIGHT + 24, 2)
    start = left + len(y_label) * size * LEADING + y_ticks.width + 2.5 * GAP
    x = scale_for(panel.x, panel.layers, vertical=False)
    x = replace(x, start=start, end=left + width - 2 * GAP)
    x_ticks = no_ticks if panel.x.categories else _spaced_ticks(x, panel.x, size)
    x_label = wrap(panel.x.label or "Levels", size, x.end - x.start + 4 * GAP, 2)
    title = wrap(panel.title, size * BOLD_SIZE / LABEL_SIZE, left + width - start, 2)
    x_ticks = _within(x_ticks, x, left, left + width)
    return Plot(panel, x, y, x_ticks, y_ticks, x_label, y_label, title, size)


def _pack(panels: Sequence[Panel], columns: int) -> list[list[tuple[Panel, float]]]:
    """Rows of panels, each with the width that it needs."""
    rows: list[list[tuple[Panel, float]]] = []
    for panel in panels:
        if rows and (beside := rows[-1][-1][0]) and _may_share_a_row(panel, beside):
            width = _BESIDE_NAMES if _shares_names(panel, beside) else _wanted_width(panel, columns)
            if width + sum(taken for _, taken in rows[-1]) <= FULL_WIDTH:
                rows[-1].append((panel, width))
                continue
        rows.append([(panel, _wanted_width(panel, columns))])
    return rows


def _may_share_a_row(panel: Panel, other: Panel) -> bool:
    return abs(_height(panel, 100) - _height(other, 100)) < 80


def _shares_names(panel: Panel, other: Panel) -> bool:
    return bool(panel.y.categories) and list(panel.y.categories) == list(other.y.categories)


def _wanted_width(panel: Panel, columns: int) -> float:
    column = FULL_WIDTH / columns
    if panel.y.categories:
        return _name_ticks(panel, _height(panel, 0)).width + _BESIDE_NAMES
    needed = 50 + (_NARROWEST_SLOT + 2) * len(panel.x.categories)
    return column * min(math.ceil(needed / column), columns)


def _height(panel: Panel, usual: float) -> float:
    names = panel.y.categories
    if any(isinstance(layer, Surface) for layer in panel.layers):
        return _SURFACE_HEIGHT
    if not names:
        return usual
    series = {layer.series for layer in panel.layers if isinstance(layer, Ranges)}
    wrapped = any(width_of(name, TICK_SIZE) > _WIDEST_NAME for name in names)
    pitch = max(19 if wrapped else 11, 5 * len(series) + 5)
    return min(max(pitch * len(names), 30), _TALLEST)


def _name_ticks(panel: Panel, height: float) -> Ticks:
    names = panel.y.categories
    pitch = height / len(names)
    size = TICK_SIZE if pitch >= 9 else SMALL_SIZE
    shown = np.arange(0, len(names), math.ceil(_NARROWEST_SLOT / pitch))
    lines = min(max(int(pitch / (size * LEADING)), 1), 3)
    return Ticks(
        shown, [wrap(names[int(index)], size, _WIDEST_NAME, lines) for index in shown], size
    )


def _y_ticks(panel: Panel, scale: AxisScale, height: float, beside: Panel | None) -> Ticks:
    if beside and _shares_names(panel, beside):
        return Ticks(np.empty(0), [])
    if panel.y.categories:
        return _name_ticks(panel, height)
    return _number_ticks(scale, panel.y, 5, TICK_SIZE)


def _number_ticks(scale: AxisScale, axis: Axis, most: int, size: float) -> Ticks:
    values, labels = number_ticks(scale, axis.integers, most)
    return Ticks(values, [[label] for label in labels], size)


def _x_ticks(panel: Panel, scale: AxisScale) -> Ticks:
    width = scale.end - scale.start
    if panel.counts:
        return Ticks(panel.counts.x, [[f"{x:,.12g}"] for x in panel.counts.x])
    if panel.x.categories:
        return _category_ticks(panel.x.categories, width / len(panel.x.categories))
    return _spaced_ticks(scale, panel.x, TICK_SIZE)


def _spaced_ticks(scale: AxisScale, axis: Axis, size: float) -> Ticks:
    """As many numbers as fit side by side."""
    width = scale.end - scale.start
    for most in range(max(min(int(width / 24), 8), 2), 0, -1):
        ticks = _number_ticks(scale, axis, most, size)
        if np.diff(scale(ticks.values)).min(initial=width) >= ticks.width + GAP:
            break
    return ticks


def _category_ticks(names: Sequence[str], slot: float) -> Ticks:
    words = [word for name in names for word in one_line(name).split()]
    for size in (TICK_SIZE, SMALL_SIZE):
        labels = [wrap(name, size, slot - 1, 3) for name in names]
        if [word for label in labels for line in label for word in line.split()] == words:
            return Ticks(np.arange(len(names)), labels, size)
    shown = np.arange(0, len(names), math.ceil(_NARROWEST_SLOT / slot))
    size = TICK_SIZE if slot >= 9 else SMALL_SIZE
    lines = min(max(int(slot / (size * LEADING) - 0.3), 1), 3)
    labels = [wrap(names[int(index)], size, _LONGEST_UPRIGHT_NAME, lines) for index in shown]
    return Ticks(shown, labels, size, upright=True)


def _place_row(
    row: Sequence[tuple[Panel, float]], usual_height: float, bottom: float
) -> tuple[list[Plot], float]:
    height = max(_height(panel, usual_height) for panel, _ in row)
    plots: list[Plot] = []
    left = 0.0
    for panel, width in row:
        beside = plots[-1].panel if plots else None
        plots.append(_plot(panel, beside, left, left + width, height))
        left += width
    return _lined_up(plots, height, bottom)


def _lined_up(plots: Sequence[Plot], height: float, bottom: float) -> tuple[list[Plot], float]:
    """A row's plots, with their axes in line, and the row's top edge."""
    line = plots[0].label_size * LEADING
    base = bottom + max(plot.x_ticks.depth + line * len(plot.x_label) for plot in plots) + 3 * GAP
    base += max(len(count_names(plot.panel)) for plot in plots) * COUNT_PITCH
    placed = [
        replace(plot, y=replace(plot.y, start=base, end=base + height), bottom=bottom)
        for plot in plots
    ]
    return placed, math.ceil(base + height + line * max(len(plot.title) for plot in plots) + 6)


def _plot(panel: Panel, beside: Panel | None, left: float, right: float, height: float) -> Plot:
    y = scale_for(panel.y, panel.layers, vertical=True)
    y_ticks = _y_ticks(panel, y, height, beside)
    y_label = wrap(panel.y.label, LABEL_SIZE, height + 14, 3) if y_ticks.labels else []
    start = left + len(y_label) * LABEL_SIZE * LEADING + y_ticks.width + 2.5 * GAP
    names = (width_of(name, SMALL_SIZE) + GAP + COUNT_INDENT for name in count_names(panel))
    start = max(start, left + max(names, default=0))
    x = scale_for(panel.x, panel.layers, vertical=False)
    x = replace(x, start=start, end=right - _RIGHT_MARGIN)
    x_label = wrap(panel.x.label, LABEL_SIZE, x.end - x.start + 2 * _RIGHT_MARGIN - GAP, 3)
    title = wrap(panel.title, BOLD_SIZE, right - start, 3)
    x_ticks = _within(_x_ticks(panel, x), x, left, right)
    return Plot(panel, x, y, x_ticks, y_ticks, x_label, y_label, title)


def count_names(panel: Panel) -> list[str]:
    """The title of its table of counts, and the name of each row."""
    names = [panel.counts.title, *panel.counts.rows] if panel.counts else []
    return [shorten(one_line(name), SMALL_SIZE, _WIDEST_COUNT_NAME) for name in names]


def _within(ticks: Ticks, scale: AxisScale, left: float, right: float) -> Ticks:
    """Without the labels that would reach past the panel's own space."""
    if ticks.upright:
        return ticks
    labels = []
    for place, label in zip(scale(ticks.values), ticks.labels, strict=True):
        half = max((width_of(line, ticks.size) for line in label), default=0) / 2
        labels.append(label if left <= place - half and place + half <= right else [])
    return replace(ticks, labels=labels)
