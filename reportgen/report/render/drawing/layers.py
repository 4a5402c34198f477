"""The marks for each kind of layer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.results.charts import (
    Band,
    Bars,
    Layer,
    Line,
    Panel,
    Points,
    Ranges,
    Rule,
    Surface,
)
from reportgen.report.render.drawing.contours import surface_marks
from reportgen.report.render.drawing.layout import Plot
from reportgen.report.render.drawing.marks import (
    Cloud,
    Label,
    Mark,
    Outline,
    boxes,
    markers,
    segments,
    strokes,
)
from reportgen.report.render.drawing.scales import AxisScale
from reportgen.report.render.drawing.style import (
    BLUE,
    MUTED,
    SMALL_SIZE,
    VERMILION,
    Marker,
    style_of,
)
from reportgen.report.render.drawing.text import one_line, shorten, width_of

_MOST_VECTOR_POINTS = 1500
_MOST_BOLD_POINTS = 60
_STACKING = (Surface, Band, Bars, Rule, Ranges, Points, Line)


def panel_marks(plot: Plot) -> list[Mark]:
    """Areas go under lines and points, and what is observed over what is expected."""
    layers = side_by_side(plot.panel)
    layers.sort(key=stacking_order)
    marks = [mark for layer in layers for mark in layer_marks(layer, plot.x, plot.y)]
    named = [layer for layer in layers if isinstance(layer, Points) and len(layer.names)]
    return [*marks, *_names(named, plot.x, plot.y)]


def stacking_order(layer: Layer) -> tuple[bool, int]:
    return layer.role == "alert", _STACKING.index(Bars if layer.role == "backdrop" else type(layer))


def side_by_side(panel: Panel) -> list[Layer]:
    """Move apart the series of ranges that share their categories."""
    layers = list(panel.layers)
    movable = {
        index: layer
        for index, layer in enumerate(layers)
        if isinstance(layer, Ranges)
        and layer.series is not None
        and (panel.y if layer.horizontal else panel.x).categories
        and not np.mod(layer.position, 1).any()
    }
    series = list(dict.fromkeys(layer.series for layer in movable.values()))
    for index, layer in movable.items():
        shift = (series.index(layer.series) - (len(series) - 1) / 2) / (len(series) + 1)
        layers[index] = replace(layer, position=np.add(layer.position, shift))
    return layers


def layer_marks(layer: Layer, x: AxisScale, y: AxisScale) -> list[Mark]:
    match layer:
        case Points():
            return _points(layer, x, y)
        case Line():
            return _line(layer, x, y)
        case Band():
            return _band(layer, x, y)
        case Bars():
            return _bars(layer, x, y)
        case Ranges():
            return _ranges(layer, x, y)
        case Rule():
            return _rule(layer, x, y)
        case Surface():
            return surface_marks(layer, x, y)


def _known(*columns: Array) -> list[Array]:
    table = np.array(np.broadcast_arrays(*columns), dtype=float).reshape(len(columns), -1)
    return list(table[:, ~np.isnan(table).any(axis=0)])


def _distinct(across: Array, up: Array, spacing: float) -> Array:
    """The first point in each cell of a fine grid. More would not show."""
    cells = np.round(across / spacing) * 2**20 + np.round(up / spacing)
    return np.sort(np.unique(cells, return_index=True)[1])


def _points(layer: Points, x: AxisScale, y: AxisScale) -> list[Mark]:
    shown = x.shows(layer.x) & y.shows(layer.y)
    across, up = x(layer.x)[shown], y(layer.y)[shown]
    if layer.shade is not None:
        return _shaded(across, up, np.asarray(layer.shade)[shown])
    style, count = style_of(layer.role, layer.series), len(across)
    if layer.role == "backdrop":
        radius, opacity = (1.0, 0.4) if count > _MOST_BOLD_POINTS / 2 else (1.5, 0.6)
        return markers(across, up, style.marker, radius, style.colour, opacity)
    colour = MUTED if layer.role == "observed" else style.colour
    if count > _MOST_VECTOR_POINTS:
        opacity = float(np.clip(15 / np.sqrt(count), 0.06, 0.4))
        centres = np.column_stack([across, up])[_distinct(across, up, 0.15)]
        return [Cloud(centres, 0.7, colour, opacity)]
    if count <= _MOST_BOLD_POINTS or layer.role != "observed":
        radius = 2.1 if count <= _MOST_BOLD_POINTS / 2 else 1.6
        return markers(across, up, style.marker, radius, style.colour)
    kept = _distinct(across, up, 0.7)
    radius = float(np.clip(14 / np.sqrt(count), 0.8, 1.5))
    return markers(across[kept], up[kept], style.marker, radius, colour, 0.65)


def _shaded(across: Array, up: Array, shade: Array) -> list[Mark]:
    """Filled triangles point up for positive values, and hollow ones down for negative."""
    kept = _distinct(across, up, 3.5) if len(shade) > _MOST_VECTOR_POINTS else slice(None)
    across, up, shade = _known(across[kept], up[kept], shade[kept])
    largest = 4.0 if len(shade) < 300 else 2.2
    radius = largest * (0.25 + 0.75 * np.abs(shade) / (np.abs(shade).max(initial=0) or 1))
    high = shade >= 0
    return [
        *markers(across[~high], up[~high], Marker("down", hollow=True), radius[~high], BLUE),
        *markers(across[high], up[high], Marker("up"), radius[high], VERMILION, 0.85),
    ]


def _line(layer: Line, x: AxisScale, y: AxisScale) -> list[Mark]:
    across, up = _known(x(layer.x), y(layer.y))
    if len(across) > _MOST_VECTOR_POINTS:
        kept = _distinct(across, up, 0.5)
        across, up = across[kept], up[kept]
    style = style_of(layer.role, layer.series)
    if layer.role == "backdrop" and layer.series is not None:
        return [Outline(strokes(across, up), stroke=style.colour, width=1.8, opacity=0.35)]
    line = Outline(strokes(across, up), stroke=style.colour, width=style.width, dashes=style.dashes)
    if layer.series is None or not layer.marked:
        return [line]
    step = max(len(across) // 12, 1)
    return [line, *markers(across[::step], up[::step], style.marker, 2.1, style.colour)]


def _band(layer: Band, x: AxisScale, y: AxisScale) -> list[Mark]:
    across, lower, upper = _known(x(layer.x), y(layer.lower), y(layer.upper))
    path = strokes(np.append(across, across[::-1]), np.append(lower, upper[::-1]), closed=True)
    if layer.series is not None:  # pale, since the bands of several series overlap
        return [Outline(path, fill=style_of(layer.role, layer.series).colour, opacity=0.15)]
    return [Outline(path, fill=style_of(layer.role).fill, opacity=0.85)]


def _bars(layer: Bars, x: AxisScale, y: AxisScale) -> list[Mark]:
    left, right = (x(np.add(layer.x, side * layer.width)) for side in (-0.5, 0.5))
    path = boxes(*_known(left, y(layer.bottom), right, y(layer.top)))
    style = style_of(layer.role)
    return [Outline(path, fill=style.fill, stroke=style.colour, width=0.3, opacity=0.85)]


def _ranges(layer: Ranges, x: AxisScale, y: AxisScale) -> list[Mark]:
    """A reference interval is a broad pale bar; any other is a thin line."""
    along, aside = (x, y) if layer.horizontal else (y, x)
    style = style_of(layer.role, layer.series)
    places, lower, upper = _known(aside(layer.position), along(layer.lower), along(layer.upper))
    turn = slice(None, None, -1 if layer.horizontal else 1)
    if layer.role == "reference" and layer.series is None:
        half = np.clip(0.35 * abs(aside.end - aside.start) / max(len(places), 1), 0.4, 3.5)
        path = boxes(*(places - half, lower - 0.3)[turn], *(places + half, upper + 0.3)[turn])
        marks: list[Mark] = [Outline(path, fill=style.fill, stroke=style.colour, width=0.3)]
    else:
        path = segments(*(places, lower)[turn], *(places, upper)[turn])
        marks = [Outline(path, stroke=style.colour, width=1.0)]
    if layer.centre is None:
        return marks
    shown = along.shows(layer.centre)
    places, centres = aside(layer.position)[shown], along(layer.centre)[shown]
    across, up = (places, centres)[turn]
    return marks + markers(across, up, style.marker, 2.0, style.colour)


def _rule(layer: Rule, x: AxisScale, y: AxisScale) -> list[Mark]:
    if layer.x is not None and x.shows(layer.x):
        path = segments(x(layer.x), y.start, x(layer.x), y.end)
    elif layer.y is not None and y.shows(layer.y):
        path = segments(x.start, y(layer.y), x.end, y(layer.y))
    else:
        return []
    style = style_of(layer.role)
    return [Outline(path, stroke=style.colour, width=style.width, dashes=style.dashes)]


def _names(layers: Sequence[Points], x: AxisScale, y: AxisScale) -> Iterator[Label]:
    """Names go on the side with more room. One that would cover another is left out."""
    taken: list[tuple[float, float, float]] = []
    for layer in layers:
        for name, across, up in zip(layer.names, x(layer.x), y(layer.y), strict=False):
            if not name or np.isnan(across + up):
                continue
            text = shorten(one_line(name), SMALL_SIZE, (x.end - x.start) / 2 - 5)
            width, on_left = width_of(text, SMALL_SIZE), across > (x.start + x.end) / 2
            left = across - 5 - width if on_left else across + 5
            base = float(np.clip(up - 2.3, y.start + 1.5, y.end - 4))
            if any(a < left + width and left < b and abs(c - base) < 6.5 for a, b, c in taken):
                continue
            taken.append((left - 4, left + width + 4, base))
            yield Label(
                left + width * on_left, base, text, SMALL_SIZE, "right" if on_left else "left"
            )
