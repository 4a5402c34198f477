"""A figure on ordinary matplotlib Axes, for a user of the Python interface to change and save."""

import io
import math
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as MatplotlibAxis
from matplotlib.ticker import MaxNLocator

from reportgen.core.results.charts import (
    Axis,
    Band,
    Bars,
    Figure,
    Layer,
    Line,
    Panel,
    Points,
    Ranges,
    Rule,
    Surface,
)
from reportgen.report.render.drawing.layers import side_by_side, stacking_order
from reportgen.report.render.drawing.scales import scale_for
from reportgen.report.render.drawing.style import Style, style_of

_MARKERS = {"circle": "o", "square": "s", "diamond": "D", "up": "^", "down": "v"}
_INCHES = 3.6, 2.9  # of one panel
_INCHES_FOR_A_NAME = 0.22


class NotebookFigure(matplotlib.figure.Figure):
    """A notebook learns to show a plain Figure only once pyplot has drawn something."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def to_matplotlib(figure: Figure) -> matplotlib.figure.Figure:
    """It belongs to no pyplot window, so it is freed like any other object."""
    count = len(figure.panels)
    columns = 2 if count == 4 else min(count, 3)
    rows, names = (
        math.ceil(count / columns),
        max(len(panel.y.categories) for panel in figure.panels),
    )
    size = (
        (_INCHES[0] + 2 * bool(names)) * columns,
        max(_INCHES[1], _INCHES_FOR_A_NAME * names) * rows,
    )
    if figure.width:
        size = figure.width / 72, size[1] * figure.width / 72 / size[0]
    canvas = NotebookFigure(size, layout="constrained")
    for place, panel in enumerate(figure.panels, 1):
        _fill(canvas.add_subplot(rows, columns, place), panel)
    return canvas


def _fill(axes: Axes, panel: Panel) -> None:
    layers = sorted(side_by_side(panel), key=stacking_order)
    for order, layer in enumerate(layers, 1):
        _draw(axes, layer, order)
    axes.set(xscale="log" if panel.x.log else "linear", yscale="log" if panel.y.log else "linear")
    axes.set(xlim=_limits(panel.x, panel, False), ylim=_limits(panel.y, panel, True))
    _label(axes.xaxis, panel.x)
    _label(axes.yaxis, panel.y)
    if sum(map(len, panel.x.categories)) > 30:
        axes.tick_params("x", labelrotation=90)
    axes.set_title(_literal(panel.title), loc="left", fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)
    if any(layer.legend for layer in layers if not isinstance(layer, Surface)):
        axes.legend(frameon=False, fontsize="small")


def _literal(text: str) -> str:
    """Matplotlib would read what stands between dollars as mathematics, and hide a legend's entry
    that starts with an underscore."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


def _limits(axis: Axis, panel: Panel, vertical: bool) -> tuple[float, float]:
    scale = scale_for(axis, panel.layers, vertical)
    return (10**scale.low, 10**scale.high) if scale.log else (scale.low, scale.high)


def _label(target: MatplotlibAxis, axis: Axis) -> None:
    target.set_label_text(_literal(axis.label))
    if axis.categories:
        target.set_ticks(
            range(len(axis.categories)), [_literal(category) for category in axis.categories]
        )
    elif axis.integers:
        target.set_major_locator(MaxNLocator("auto", integer=True))


def _draw(axes: Axes, layer: Layer, order: int) -> None:
    style = style_of(layer.role, series := getattr(layer, "series", None))
    common: dict[str, Any] = {"label": _literal(layer.legend), "zorder": order}
    dashes = (0, style.dashes) if style.dashes else "-"
    match layer:
        case Points(shade=None):
            faint = layer.role == "backdrop" or len(layer.x) > 60
            common |= {"markersize": 3 if faint else 4, "alpha": 0.4 if faint else 1}
            axes.plot(layer.x, layer.y, linestyle="none", **_marker(style), **common)
            for name, x, y in zip(layer.names, layer.x, layer.y, strict=False):
                axes.annotate(_literal(name), (x, y), (4, 0), textcoords="offset points", size=7)
        case Points():
            most = float(np.nanmax(np.abs(np.asarray(layer.shade))))
            axes.scatter(layer.x, layer.y, 12, layer.shade, cmap="coolwarm", vmin=-most, vmax=most)
        case Line() if layer.role == "backdrop":
            axes.plot(layer.x, layer.y, color=style.colour, alpha=0.35, **common)
        case Line():
            axes.plot(layer.x, layer.y, color=style.colour, linestyle=dashes, **common)
        case Band():
            colour, alpha = (style.fill, 0.85) if series is None else (style.colour, 0.15)
            axes.fill_between(
                layer.x, layer.lower, layer.upper, color=colour, alpha=alpha, lw=0, **common
            )
        case Bars():
            heights = np.subtract(layer.top, layer.bottom)
            axes.bar(layer.x, heights, layer.width, layer.bottom, color=style.fill, **common)
        case Ranges():
            _ranges(axes, layer, style, order)
        case Rule():
            rule, at = (axes.axhline, layer.y) if layer.x is None else (axes.axvline, layer.x)
            rule(at or 0, color=style.colour, linestyle=dashes, linewidth=style.width, **common)
        case Surface():
            axes.figure.colorbar(axes.contourf(layer.x, layer.y, layer.z), ax=axes)


def _ranges(axes: Axes, layer: Ranges, style: Style, order: int) -> None:
    broad = layer.role == "reference" and layer.series is None
    (axes.hlines if layer.horizontal else axes.vlines)(
        layer.position,
        layer.lower,
        layer.upper,
        colors=style.fill if broad else style.colour,
        linewidth=5 if broad else 1.3,
        label=_literal(layer.legend),
        zorder=order,
    )
    if layer.centre is not None:
        points = (layer.position, layer.centre)[:: -1 if layer.horizontal else 1]
        axes.plot(*points, linestyle="none", markersize=5, zorder=order, **_marker(style))


def _marker(style: Style) -> dict[str, Any]:
    face = "white" if style.marker.hollow else style.colour
    return {"marker": _MARKERS[style.marker.shape], "color": style.colour, "markerfacecolor": face}
