"""Turn the plain figures of `reportgen.results.charts` into SVG, PDF and PNG files.

`layout` places the panels, `frame` and `layers` reduce them to a few `marks`, and `canvas` hands
those to matplotlib's backends. Matplotlib's Axes are left out: they cost several times as much to
build and to turn into a PDF, and cannot fit a panel to its labels without drawing it twice.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.render.drawing.canvas import save
from reportgen.render.drawing.frame import frame_marks
from reportgen.render.drawing.layers import panel_marks
from reportgen.render.drawing.layout import lay_out
from reportgen.render.drawing.legend import legend_marks
from reportgen.render.drawing.marks import Mark, Shape, boxes
from reportgen.results.charts import Figure


@dataclass(frozen=True)
class Drawing:
    """One figure's files by extension, and its size in points."""

    width: float
    height: float
    files: dict[str, bytes]


def compose(figure: Figure) -> tuple[list[Mark], float, float]:
    """All of a figure's marks, and its width and height."""
    plots, width, height = lay_out(figure.panels)
    marks: list[Mark] = []
    for plot in plots:
        marks += frame_marks(plot) + panel_marks(plot)
    legend, legend_height = legend_marks(figure.panels, width, height)
    height += legend_height
    paper = Shape(boxes(0, 0, width, height), fill="white")
    return [paper, *marks, *legend], width, height


def draw(formats: Sequence[str], figure: Figure) -> Drawing:
    marks, width, height = compose(figure)
    return Drawing(width, height, {name: save(marks, width, height, name) for name in formats})
