"""Are the quantile residuals uniform?

Decided on the Anderson-Darling distance of the non-randomised PIT (Czado, Gneiting and Held 2009)
from its average over the replicates. `ks_distance`, `extreme_share` (outside 0.05 to 0.95) and the
figure use the randomised residuals. `largest_gap` is the greatest distance, as a share of rows,
between the residuals' distribution function and the replicates' average; it is at `gap_at`.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.arrays import Array
from reportgen.diagnostics import policy
from reportgen.diagnostics.check import Check, Description
from reportgen.diagnostics.statistics.reference import (
    Interval,
    Reference,
    central_band,
)
from reportgen.diagnostics.statistics.shrinkage import at_observed_shrinkage
from reportgen.diagnostics.subject import Subject
from reportgen.replication.batch import Batch
from reportgen.replication.evidence import surprise
from reportgen.replication.runner import Measures
from reportgen.results.charts import Axis, Band, Figure, Layer, Line, Panel, Points

_STEPS = 100
_GRID = np.arange(1, _STEPS) / _STEPS
# How residuals that are too small bend the curve, with unit length in the statistic's weights.
_NARROWING = special.ndtri(_GRID) * np.exp(-(special.ndtri(_GRID) ** 2) / 2)
_NARROWING /= np.sqrt(np.sum(_NARROWING**2 / (_GRID * (1 - _GRID))))
_MOST_POINTS = 150


def averaged_distribution(below: Array, mass: Array) -> Array:
    """The residuals' distribution function on the grid, averaged over the jitter: (B, grid).

    Each row adds a ramp from `below` to `below + mass`, so running sums of hinges give it all.
    """
    batch, rows = below.shape
    start = np.clip(below, 0, 1) * _STEPS
    width = np.maximum(mass * _STEPS, 1e-5)
    steepness = 1 / width
    offsets = (_STEPS + 2) * np.arange(batch)[:, None]
    slope, level = np.zeros((2, batch * (_STEPS + 2)))
    for sign, knot in (1, start), (-1, start + width):
        cells = np.clip(knot.astype(np.intp), 0, _STEPS + 1) + offsets
        slope += sign * np.bincount(cells.ravel(), steepness.ravel(), len(slope))
        level += sign * np.bincount(cells.ravel(), (steepness * knot).ravel(), len(slope))
    slope, level = (
        np.cumsum(a.reshape(batch, -1)[:, : _STEPS - 1], axis=-1) for a in (slope, level)
    )
    return (slope * np.arange(1, _STEPS) - level) / rows


@dataclass(frozen=True)
class UniformityValues:
    ks_distance: float
    extreme_share: float
    extreme_share_interval: Interval
    largest_gap: float
    gap_at: float


class Uniformity(Check):
    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        rows = len(subject.y)
        self.ranks = np.unique(np.linspace(0, rows - 1, _MOST_POINTS).round().astype(int))

    def measure(self, batch: Batch) -> Measures:
        residuals = np.sort(batch.randomised.astype(np.float32), axis=-1)
        return {
            "curve": averaged_distribution(batch.placement.below, batch.mass),
            "quantiles": residuals[:, self.ranks],
            "extreme": np.mean((residuals < 0.05) | (residuals > 0.95), axis=-1),
            "shrinkage": batch.shrinkage,
        }

    def _comparable(self, measures: Measures) -> Measures:
        return {
            name: np.clip(at_observed_shrinkage(measures[name], measures["shrinkage"]), 0, 1)
            for name in ("curve", "quantiles", "extreme")
        }

    def _distance(self, measures: Measures) -> Array:
        gaps = measures["curve"] - measures["curve"].mean(axis=0)
        if self.subject.hides_modes:
            gaps -= np.outer(np.maximum((gaps / (_GRID * (1 - _GRID))) @ _NARROWING, 0), _NARROWING)
        distance = len(self.subject.y) * np.mean(gaps**2 / (_GRID * (1 - _GRID)), axis=-1)
        # Some fits make the curve exact, and what is left is the optimiser's noise.
        return np.maximum(distance, 1e-3)

    def evidence(self, measures: Measures) -> Array:
        return surprise(self._distance(self._comparable(measures)))

    def describe(self, measures: Measures) -> Description[UniformityValues]:
        measures = self._comparable(measures)
        residuals = np.sort(self.subject.observed.randomised[0])
        rows = len(residuals)
        above = np.arange(1, rows + 1) / rows - residuals
        gaps = measures["curve"][0] - measures["curve"][1:].mean(axis=0)
        worst = np.argmax(np.abs(gaps))
        values = UniformityValues(
            ks_distance=max(above.max(), (1 / rows - above).max()),
            extreme_share=measures["extreme"][0],
            extreme_share_interval=Reference.plain(measures["extreme"]).interval,
            largest_gap=gaps[worst],
            gap_at=_GRID[worst],
        )
        # Fitting draws residuals towards the middle, so a sound model's are not quite uniform.
        expected, unit = np.sort(measures["quantiles"][1:].mean(axis=0)), np.array([0.0, 1.0])
        layers: list[Layer] = [
            Band(expected, *central_band(measures["quantiles"]), legend="95% of replicates"),
            Line(unit, unit, role="guide"),
            Points(expected, measures["quantiles"][0], legend="Observed"),
        ]
        panel = Panel(
            Axis("Average in replicates", (0, 1)), Axis("Quantile residual", (0, 1)), layers
        )
        return Description(
            values,
            abs(gaps[worst]) < policy.DISTRIBUTION_GAP,
            (),
            [Figure("qq", [panel])],
            Reference.plain(self._distance(measures)).decisive("anderson_darling"),
        )


CHECK = Uniformity
