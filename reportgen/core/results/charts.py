"""Figures and tables as plain data. Checks fill them in; only `render` draws them.

Captions and alt text are sentences, so they live in the templates, keyed by `id`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from reportgen.core.arrays import Array

# observed: the user's data. reference: what the model expects. summary: a smooth or a mean of the
# data. alert: something outside its reference. guide: a quiet line, such as zero.
# backdrop: the user's data, faint, behind a fit.
Role = Literal["observed", "reference", "summary", "alert", "guide", "backdrop"]


@dataclass(frozen=True)
class Points:
    """A scatter. With `shade`, signed values set each marker, as on a map of residuals."""

    x: Array
    y: Array
    role: Role = "observed"
    legend: str = ""
    names: Sequence[str] = ()
    shade: Array | None = None
    series: int | None = None


@dataclass(frozen=True)
class Line:
    """Each `series` number has its own colour and dash, and if `marked` its own marker."""

    x: Array
    y: Array
    role: Role = "summary"
    legend: str = ""
    series: int | None = None
    marked: bool = True


@dataclass(frozen=True)
class Band:
    x: Array
    lower: Array
    upper: Array
    role: Role = "reference"
    legend: str = ""
    series: int | None = None


@dataclass(frozen=True)
class Bars:
    x: Array
    bottom: Array
    top: Array
    width: float = 0.9
    role: Role = "reference"
    legend: str = ""


@dataclass(frozen=True)
class Ranges:
    """An interval at each position, with an optional marker. Vertical unless `horizontal`."""

    position: Array
    lower: Array
    upper: Array
    centre: Array | None = None
    horizontal: bool = False
    role: Role = "reference"
    legend: str = ""
    series: int | None = None


@dataclass(frozen=True)
class Rule:
    """A line across the whole panel, at `x` or at `y`."""

    x: float | None = None
    y: float | None = None
    role: Role = "guide"
    legend: str = ""


@dataclass(frozen=True)
class Surface:
    """Heights `z` (len(y), len(x)) over a grid, drawn as contours. NaN is left blank."""

    x: Array
    y: Array
    z: Array
    role: Role = "summary"
    legend: str = ""


Layer = Points | Line | Band | Bars | Ranges | Rule | Surface


@dataclass(frozen=True)
class Axis:
    """With `categories`, positions 0, 1, 2... carry those names; a y axis lists them top down."""

    label: str = ""
    limits: tuple[float, float] | None = None
    categories: Sequence[str] = ()
    log: bool = False
    integers: bool = False


@dataclass(frozen=True)
class Counts:
    """A table under the x axis, whose ticks are then at `x`. It has a row for each series."""

    title: str
    x: Array
    rows: Mapping[str, Sequence[int]]


@dataclass(frozen=True)
class Panel:
    x: Axis
    y: Axis
    layers: Sequence[Layer]
    title: str = ""
    counts: Counts | None = None


@dataclass(frozen=True)
class Figure:
    """A `width`, in points, is kept exactly. Without one the panels take what they need."""

    id: str
    panels: Sequence[Panel]
    width: float | None = None


Cell = str | float | int | bool | None


@dataclass(frozen=True)
class Table:
    """Rows map column keys to raw values. The templates give headings and number formats. The CSV
    file has the `csv_rows`, where programs need others than a reader does."""

    id: str
    rows: Sequence[dict[str, Cell]]
    csv_rows: Sequence[dict[str, Cell]] = ()
