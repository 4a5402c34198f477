"""Paint marks with matplotlib's backends, to the same bytes every time."""

import io
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from reportgen.render.drawing.marks import Cloud, Label, Mark, Shape
from reportgen.render.drawing.text import in_default_font

_SETTINGS = {
    "svg.hashsalt": "reportgen",
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans"],
}
_METADATA: dict[str, dict[str, None]] = {
    "svg": {"Creator": None, "Date": None, "Format": None, "Type": None},
    "pdf": {"Creator": None, "Producer": None, "CreationDate": None},
    "png": {"Software": None},
}
_DOTS_PER_INCH = {"svg": 200, "pdf": 300, "png": 300}


def save(marks: Sequence[Mark], width: float, height: float, extension: str) -> bytes:
    painter = _Painter(marks, extension)
    with matplotlib.rc_context(_all_settings()):
        if extension != "svg":
            return _through_figure(painter, width, height, extension)
        # Every report needs SVG, and matplotlib's Figure would add half as much time again.
        file = io.StringIO()
        dpi, metadata = _DOTS_PER_INCH["svg"], _METADATA["svg"]
        renderer = RendererSVG(width, height, file, image_dpi=dpi, metadata=metadata)
        painter.draw(renderer)
        renderer.finalize()
        return file.getvalue().encode()


def _through_figure(painter: Artist, width: float, height: float, extension: str) -> bytes:
    from matplotlib.figure import Figure

    file, figure = io.BytesIO(), Figure((width / 72, height / 72))
    figure.add_artist(painter)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        dpi, metadata = _DOTS_PER_INCH[extension], _METADATA[extension]
        figure.savefig(file, format=extension, dpi=dpi, metadata=metadata)
    return file.getvalue()


@cache
def _all_settings() -> dict[Any, Any]:
    """Ours over the defaults, so that nothing is left of the user's matplotlibrc."""
    defaults = matplotlib.rcParamsDefault
    return {key: defaults[key] for key in defaults if key != "backend"} | _SETTINGS


@cache
def _font_with(character: str) -> str:
    """An installed font for a character that the default font lacks, such as a Chinese one."""
    for entry in sorted(fontManager.ttflist, key=lambda entry: (entry.name, entry.fname)):
        if "Last Resort" not in entry.name and FT2Font(entry.fname).get_char_index(ord(character)):
            return entry.name
    return "DejaVu Sans"


@cache
def _font(families: tuple[str, ...], size: float, bold: bool) -> FontProperties:
    return FontProperties(family=list(families), size=size, weight="bold" if bold else "normal")


class _Painter(Artist):
    """In an SVG file, text stays text, and the viewer picks the font and aligns it."""

    def __init__(self, marks: Sequence[Mark], extension: str) -> None:
        super().__init__()
        self._marks = marks
        self._extension = extension
        self._anchor = Text(rotation_mode="anchor")

    def draw(self, renderer: Any) -> None:
        for mark in self._marks:
            match mark:
                case Shape() if len(mark.path):
                    self._paint_shape(renderer, mark)
                case Cloud():
                    self._paint_cloud(renderer, mark)
                case Label():
                    self._paint_label(renderer, mark)

    def _paint_shape(self, renderer: Any, shape: Shape) -> None:
        pen = renderer.new_gc()
        pen.set_foreground(shape.stroke or "black")
        pen.set_alpha(shape.opacity)
        pen.set_linewidth(shape.width if shape.stroke else 0)
        pen.set_capstyle("round" if shape.round_ends else "butt")
        pen.set_dashes(0, shape.dashes or None)
        pen.set_snap(False)
        fill = to_rgba(shape.fill) if shape.fill else None
        renderer.draw_path(pen, shape.path, Affine2D().scale(renderer.points_to_pixels(1)), fill)
        pen.restore()

    def _paint_cloud(self, renderer: Any, cloud: Cloud) -> None:
        dpi = _DOTS_PER_INCH[self._extension]
        corner = np.floor(cloud.centres.min(axis=0) - 1)
        width, height = np.ceil((cloud.centres.max(axis=0) + 1 - corner) * dpi / 72).astype(int)
        pixels = RendererAgg(width, height, dpi)
        pen = pixels.new_gc()
        pen.set_linewidth(0)
        dot, places = Affine2D().scale(cloud.radius * dpi / 72), Affine2D().scale(dpi / 72)
        centres, colour = Path(cloud.centres - corner), to_rgba(cloud.colour, cloud.opacity)
        pixels.draw_markers(pen, Path.unit_circle(), dot, centres, places, colour)
        image = np.array(pixels.buffer_rgba())[::-1]
        # One colour, in 16 strengths, compresses to a fraction of the size.
        image[..., :3] = np.round(np.multiply(colour[:3], 255))
        image[..., 3] = np.round(image[..., 3] / 17) * 17
        pen = renderer.new_gc()
        renderer.draw_image(pen, *(corner * renderer.points_to_pixels(1)), image)
        pen.restore()

    def _paint_label(self, renderer: Any, label: Label) -> None:
        x, y = (renderer.points_to_pixels(round(each, 1)) for each in (label.x, label.y))
        if self._extension == "svg":
            font, anchor = _font(("sans-serif",), label.size, label.bold), self._anchor
            anchor.set_position((x, y))
            anchor.set_horizontalalignment(label.align)
        else:
            extra = sorted({_font_with(each) for each in label.text if not in_default_font(each)})
            font, anchor = _font(("DejaVu Sans", *extra), label.size, label.bold), None
            length = renderer.get_text_width_height_descent(label.text, font, False)[0]
            shift = length * {"left": 0, "center": 0.5, "right": 1}[label.align]
            x, y = (x, y - shift) if label.angle else (x - shift, y)
        if renderer.flipy():
            y = renderer.get_canvas_width_height()[1] - y
        pen = renderer.new_gc()
        pen.set_foreground(label.colour)
        renderer.draw_text(pen, x, y, label.text, font, label.angle, False, anchor)
        pen.restore()
