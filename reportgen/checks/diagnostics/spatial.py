"""Are residuals at neighbouring locations alike?

Rows at one location are summed. `morans_i` is over each location's `neighbours` nearest others, by
straight line or, if `sphere`, by great circle. `neighbours` is at most half the other locations.
`direction` is the sign of the departure from the replicates. A `masked` map gives no position.

Source: Moran's (1950) I.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.fitted_dependence import (
    at_observed_dependence,
    fitted_dependence,
)
from reportgen.checks.statistics.neighbours import morans_i, nearest_neighbours
from reportgen.checks.statistics.panels import thinned
from reportgen.checks.statistics.reference import Interval, Reference
from reportgen.checks.statistics.units import (
    SummedUnits,
    combinations,
    excess,
    mostly_high,
)
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.errors import CheckError
from reportgen.core.limits import MAX_NEIGHBOUR_LINKS
from reportgen.core.privacy import Coarsening
from reportgen.core.results.charts import Axis, Figure, Panel, Points
from reportgen.core.results.suggestions import SpatialCorrelation
from reportgen.engine.model.frequencies import source_rows
from reportgen.inputs.config import SpatialOptions

_FEWEST_LOCATIONS = 5


def on_sphere(longitude: Array, latitude: Array) -> list[Array]:
    """Points on the unit sphere, whose chords rank as great circles do. Rounding makes one place
    of 180 east and 180 west, and of each pole."""
    around, up = np.radians(np.round(longitude % 360, 11) % 360), np.radians(latitude)
    radius = np.where(np.abs(latitude) == 90, 0, np.cos(up))
    return [radius * np.cos(around), radius * np.sin(around), np.sin(up)]


def _unbroken(longitude: Array) -> Array:
    """Longitudes that keep a study area in one piece on the map, even across 180 degrees."""
    around_greenwich, around_dateline = (longitude + 180) % 360 - 180, longitude % 360
    narrower = np.ptp(around_dateline) < np.ptp(around_greenwich) - 90
    return around_dateline if narrower else around_greenwich


def _masked(coordinate: Array) -> Array:
    """A location may be a home. The map keeps the pattern, but not where it lies."""
    distances = coordinate - coordinate.min()
    return replace(Coarsening.of(distances).fine, one_sign=False).scattered(distances)


def _require_degrees(name: str, values: Array, rows: pd.Index, noun: str, limit: int) -> None:
    beyond = source_rows(rows)[np.abs(values) > limit]
    if len(beyond):
        raise CheckError(
            f"'{name}' in row {beyond.min()} is not a {noun} in degrees. Check that latitude "
            "and longitude are not swapped. For projected coordinates, use `x` and `y`."
        )


@dataclass(frozen=True)
class SpatialValues:
    morans_i: float
    expected: float
    interval: Interval
    direction: Literal["positive", "negative"]
    coordinates: Sequence[str]
    sphere: bool
    neighbours: int
    locations: int
    locations_shown: int
    rows: int
    rows_left_out: int
    masked: bool


class Spatial(Check):
    def __init__(self, subject: Subject, options: SpatialOptions) -> None:
        super().__init__(subject, options)
        self.sphere = options.latitude is not None
        self.columns = [str(options.longitude or options.x), str(options.latitude or options.y)]
        x, y = (np.asarray(subject.column(column), dtype=float) for column in self.columns)
        if self.sphere:
            _require_degrees(self.columns[1], y, subject.frame.index, "latitude", 90)
            _require_degrees(self.columns[0], x, subject.frame.index, "longitude", 360)
        coordinates = on_sphere(x, y) if self.sphere else [x, y]
        codes, examples = combinations(coordinates)
        if len(examples) < _FEWEST_LOCATIONS:
            raise CheckError(
                f"It needs {_FEWEST_LOCATIONS} different locations, and there are {len(examples)}."
            )
        self.locations = SummedUnits(subject, codes)
        examples = examples[self.locations.free]
        if len(examples) < _FEWEST_LOCATIONS:
            raise NotApplicable("units_are_fitted", columns=self.columns)
        self.neighbours = min(options.neighbours, (len(examples) - 1) // 2)
        if len(examples) * self.neighbours > MAX_NEIGHBOUR_LINKS:
            raise CheckError(
                f"{len(examples):,} locations with {self.neighbours} neighbours each pass the "
                f"limit of {MAX_NEIGHBOUR_LINKS:,} links. Lower `neighbours`."
            )
        self.weights = nearest_neighbours(np.column_stack(coordinates)[examples], self.neighbours)
        self.x, self.y = _unbroken(x[examples]) if self.sphere else x[examples], y[examples]

    def _residuals(self, batch: Batch) -> Array:
        return self.locations.centred(batch)[:, self.locations.free]

    def measure(self, batch: Batch) -> Measures:
        measures = {"morans_i": morans_i(self.weights, self._residuals(batch))}
        return measures | fitted_dependence(self.subject, batch)

    def evidence(self, measures: Measures) -> Array:
        return mostly_high(self.subject, at_observed_dependence(measures)["morans_i"])

    def describe(self, measures: Measures) -> Description[SpatialValues]:
        measures = at_observed_dependence(measures)
        reference, gap = Reference.plain(measures["morans_i"]), excess(measures["morans_i"])
        shown, masked = thinned(len(self.x)), self.subject.config.report.identifiers == "hide"
        values = SpatialValues(
            morans_i=reference.observed,
            expected=reference.expected,
            interval=reference.interval,
            direction="positive" if gap > 0 else "negative",
            coordinates=self.columns,
            sphere=self.sphere,
            neighbours=self.neighbours,
            locations=len(self.x),
            locations_shown=len(shown),
            rows=self.locations.rows,
            rows_left_out=self.locations.rows_left_out,
            masked=masked,
        )
        shade = self._residuals(self.subject.observed)[0, shown]
        suffix = " (relative)" * masked
        across, up = (Axis(self.subject.label(column) + suffix) for column in self.columns)
        x, y = (_masked(coordinate) if masked else coordinate for coordinate in (self.x, self.y))
        panels = [
            Panel(across, up, [Points(x[shown], y[shown], shade=shade)]),
            reference.histogram("Moran’s I"),
        ]
        return Description(
            values,
            abs(gap) < policy.CORRELATION,
            (),
            [Figure("spatial", panels)],
            reference.decisive("morans_i"),
            [SpatialCorrelation(tuple(self.columns), self.sphere, len(self.x))],
        )


CHECK = Spatial
