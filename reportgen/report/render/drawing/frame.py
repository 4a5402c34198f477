"""What surrounds the data: axes, ticks, grid and titles."""

from collections.abc import Iterator

import numpy as np

from reportgen.report.render.drawing.layout import COUNT_INDENT, COUNT_PITCH, GAP, Plot, count_names
from reportgen.report.render.drawing.marks import Label, Mark, Outline, boxes, segments
from reportgen.report.render.drawing.style import GRID, LEADING, MUTED, SMALL_SIZE, style_of


def frame_marks(plot: Plot) -> list[Mark]:
    return [
        _grid(plot),
        _x_axis(plot),
        *_x_labels(plot),
        *_y_labels(plot),
        *_titles(plot),
        *_counts(plot),
    ]


def _grid(plot: Plot) -> Outline:
    x, y = plot.x, plot.y
    if not plot.panel.y.categories:
        heights = y(plot.y_ticks.values)
        return Outline(segments(x.start, heights, x.end, heights), stroke=GRID, width=0.5)
    rows = np.arange(0, len(plot.panel.y.categories), 2)
    left, right = np.full(len(rows), x.start), np.full(len(rows), x.end)
    return Outline(boxes(left, y(rows - 0.5), right, y(rows + 0.5)), fill="#f3f5f8")


def _x_axis(plot: Plot) -> Outline:
    places, base = plot.x(plot.x_ticks.values), plot.y.start
    ends = np.append(np.full(len(places), base - 2.5), base)
    path = segments(np.append(places, plot.x.start), base, np.append(places, plot.x.end), ends)
    return Outline(path, stroke=MUTED, width=0.5)


def _x_labels(plot: Plot) -> Iterator[Label]:
    ticks, top = plot.x_ticks, plot.y.start - GAP
    step = ticks.size * LEADING
    for place, lines in zip(plot.x(ticks.values), ticks.labels, strict=True):
        for index, line in enumerate(lines):
            if ticks.upright:
                x = place + (index - (len(lines) - 1) / 2) * step + 0.35 * ticks.size
                yield Label(x, top, line, ticks.size, "right", 90, MUTED)
            else:
                y = top - 0.85 * ticks.size - index * step
                yield Label(place, y, line, ticks.size, "center", colour=MUTED)


def _y_labels(plot: Plot) -> Iterator[Label]:
    ticks = plot.y_ticks
    for place, lines in zip(plot.y(ticks.values), ticks.labels, strict=True):
        for index, line in enumerate(lines):
            y = place + ((len(lines) - 1) / 2 - index) * ticks.size * LEADING - 0.35 * ticks.size
            yield Label(plot.x.start - GAP, y, line, ticks.size, "right", colour=MUTED)


def _counts(plot: Plot) -> Iterator[Label]:
    if not (counts := plot.panel.counts):
        return
    (title, *names), right = count_names(plot.panel), plot.x.start - COUNT_INDENT
    top = plot.bottom + GAP + len(names) * COUNT_PITCH
    yield Label(right, top, title, SMALL_SIZE, "right", colour=MUTED)
    for k, (name, row) in enumerate(zip(names, counts.rows.values(), strict=True)):
        y, colour = top - (k + 1) * COUNT_PITCH, style_of("summary", k).colour
        yield Label(right, y, name, SMALL_SIZE, "right", colour=colour)
        for place, count in zip(plot.x(counts.x), row, strict=True):
            yield Label(place, y, f"{count:,}", SMALL_SIZE, "center", colour=colour)


def _titles(plot: Plot) -> Iterator[Label]:
    x, y, size = plot.x, plot.y, plot.label_size
    step = size * LEADING
    below = y.start - GAP - plot.x_ticks.depth - step
    for index, line in enumerate(plot.x_label):
        yield Label((x.start + x.end) / 2, below - index * step, line, size, "center")
    beside = x.start - plot.y_ticks.width - 2.5 * GAP
    for index, line in enumerate(reversed(plot.y_label)):
        yield Label(beside - index * step, (y.start + y.end) / 2, line, size, "center", 90)
    for index, line in enumerate(plot.title):
        height = y.end + GAP + (len(plot.title) - 1 - index) * step
        yield Label(x.start, height, line, size, bold=True)
