"""Paint marks on a matplotlib Figure, to the same bytes every time.

Only documented interfaces are used: artists, and the methods of `RendererBase`.
"""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from reportgen.render.drawing.fonts import font_for
from reportgen.render.drawing.marks import Cloud, Label, Mark, Shape
from reportgen.render.scripts import isolated

_SETTINGS = {
    "svg.hashsalt": "reportgen",
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
}
_METADATA: dict[str, dict[str, None]] = {
    "svg": {"Creator": None, "Date": None, "Format": None, "Type": None},
    "pdf": {"Creator": None, "Producer": None, "CreationDate": None},
    "png": {"Software": None},
}
_DOTS_PER_INCH = {"svg": 200, "pdf": 300, "png": 300}


def save(marks: Sequence[Mark], width: float, height: float, extension: str) -> bytes:
    file = io.BytesIO()
    with _own_settings():
        figure = Figure((width / 72, height / 72), frameon=False)
        figure.add_artist(_Painter(marks, extension, figure))
        dpi, metadata = _DOTS_PER_INCH[extension], _METADATA[extension]
        figure.savefig(file, format=extension, dpi=dpi, metadata=metadata)
    return file.getvalue()


def outline(label: Label) -> Shape:
    """The shapes of a label's letters, joined and in reading order."""
    with _own_settings():
        font = font_for(label.text, label.size, label.bold)
        letters = TextPath((0, 0), label.text.replace("$", r"\$"), prop=font)
    shift = letters.get_extents().x1 * {"left": 0, "center": 0.5, "right": 1}[label.align]
    place = Affine2D().translate(-shift, 0).rotate_deg(label.angle).translate(label.x, label.y)
    return Shape(Path(place.transform(letters.vertices).round(2), letters.codes), label.colour)


@contextmanager
def _own_settings() -> Iterator[None]:
    """Nothing is left of the user's matplotlibrc. Missing glyphs are reported once, by script."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def _from_points(renderer: RendererBase) -> Affine2D:
    return Affine2D().scale(cast(float, renderer.points_to_pixels(1)))


class _Painter(Artist):
    """One artist for all the marks, at a fraction of the cost of one for each."""

    def __init__(self, marks: Sequence[Mark], extension: str, figure: Figure) -> None:
        super().__init__()
        self._marks = marks
        self._extension = extension
        self._text = Text(rotation_mode="anchor", verticalalignment="baseline", parse_math=False)
        self._text.set_figure(figure)

    def draw(self, renderer: RendererBase) -> None:
        self._text.set_transform(_from_points(renderer))
        for mark in self._marks:
            match mark:
                case Shape() if len(mark.path):
                    self._paint_shape(renderer, mark)
                case Cloud():
                    self._paint_cloud(renderer, mark)
                case Label():
                    self._paint_label(renderer, mark)

    def _paint_shape(self, renderer: RendererBase, shape: Shape) -> None:
        pen = renderer.new_gc()
        pen.set_foreground(shape.stroke or "black")
        pen.set_alpha(shape.opacity)
        pen.set_linewidth(shape.width if shape.stroke else 0)
        pen.set_capstyle("round" if shape.round_ends else "butt")
        pen.set_dashes(0, shape.dashes or None)
        pen.set_snap(False)
        fill = to_rgba(shape.fill) if shape.fill else None
        renderer.draw_path(pen, shape.path, _from_points(renderer), fill)
        pen.restore()

    def _paint_cloud(self, renderer: RendererBase, cloud: Cloud) -> None:
        corner = np.floor(cloud.centres.min(axis=0) - 1)
        width, height = np.ceil(cloud.centres.max(axis=0) + 1 - corner) / 72
        figure = Figure((width, height), _DOTS_PER_INCH[self._extension], frameon=False)
        dots = Line2D(*((cloud.centres - corner).T / 72), transform=figure.dpi_scale_trans)
        dots.set(linestyle="none", marker="o", markersize=2 * cloud.radius, markeredgewidth=0)
        dots.set(color=cloud.colour, alpha=cloud.opacity, snap=False)
        figure.add_artist(dots)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        image = np.array(canvas.buffer_rgba())[::-1]
        # One colour, in 16 strengths, compresses to a fraction of the size.
        image[..., :3] = np.round(np.multiply(to_rgba(cloud.colour)[:3], 255))
        image[..., 3] = np.round(image[..., 3] / 17) * 17
        pen = renderer.new_gc()
        left, bottom = _from_points(renderer).transform(corner)
        renderer.draw_image(pen, left, bottom, image)
        pen.restore()

    def _paint_label(self, renderer: RendererBase, label: Label) -> None:
        text = self._text
        if self._extension == "svg":
            # It stays text, and the viewer picks the font and aligns it.
            weight = "bold" if label.bold else "normal"
            font = FontProperties(family=["sans-serif"], size=label.size, weight=weight)
            text.set_text(label.text if label.text.isalpha() else isolated(label.text))
        else:
            font = font_for(label.text, label.size, label.bold)
            text.set_text(label.text)
        text.set_fontproperties(font)
        text.set_position((round(label.x, 1), round(label.y, 1)))
        text.set_horizontalalignment(label.align)
        text.set_rotation(label.angle)
        text.set_color(label.colour)
        text.draw(renderer)
