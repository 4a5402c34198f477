"""Are the quantile residuals uniform?

Decided on the non-randomised PIT (Czado, Gneiting and Held 2009): its Anderson-Darling distance
from its average over the replicates, and the skewness and kurtosis of its normal scores. `shape` is
what the strongest of the three points to, and is null for the distance. `binary`,
`plain_amounts` and `amounts_with_zeros` say which other families could take the response. Under
`person_time`, the residuals are those of the times to the events.

`ks_distance`, `extreme_share` (outside 0.05 to 0.95) and the
figure use the randomised residuals. `largest_gap` is the greatest distance, as a share of rows,
between the residuals' distribution function and the replicates' average; it is at `gap_at`.

Source: the distance is that of Anderson and Darling (1954), and the randomised residuals are those
of Dunn and Smyth (1996).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from reportgen.checks import policy
from reportgen.checks.check import Check, Description
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import p_value, surprise, two_sided
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.parts import combined, strongest_part
from reportgen.checks.statistics.reference import (
    Interval,
    Reference,
    central_band,
)
from reportgen.checks.statistics.shrinkage import at_observed_shrinkage
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.results.charts import Axis, Band, Figure, Layer, Line, Panel, Points

_STEPS = 100
_GRID = np.arange(1, _STEPS) / _STEPS
# How residuals that are too small bend the curve, with unit length in the statistic's weights.
_NARROWING = special.ndtri(_GRID) * np.exp(-(special.ndtri(_GRID) ** 2) / 2)
_NARROWING /= np.sqrt(np.sum(_NARROWING**2 / (_GRID * (1 - _GRID))))
_MOST_POINTS = 150
_SKEW_OVER_TAILS = 1.5

Shape = Literal["right_skew", "left_skew", "heavy_tails", "light_tails"]
_SHAPES: dict[str, tuple[Shape, Shape]] = {
    "skewness": ("left_skew", "right_skew"),
    "tails": ("light_tails", "heavy_tails"),
}


def _hermite_contrast(degree: int) -> Array:
    """Weights on the distribution function that give the mean of a Hermite polynomial in the normal
    scores, apart from a constant. Degrees 3 and 4 give the skewness and the excess kurtosis."""
    z = special.ndtri(_GRID)
    integral = -special.eval_hermitenorm(degree - 1, z) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    means = _STEPS * np.diff(integral, prepend=0, append=0)
    # The grid lumps each far tail together, and so keeps only this share of a small departure.
    kept = np.mean(means**2) / special.factorial(degree)
    return -np.diff(means) / kept


_CONTRASTS = {"skewness": _hermite_contrast(3), "tails": _hermite_contrast(4)}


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
    shape: Shape | None
    binary: bool
    plain_amounts: bool
    amounts_with_zeros: bool
    person_time: bool = False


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

    def _statistics(self, measures: Measures) -> dict[str, Array]:
        statistics = {"anderson_darling": self._distance(measures)}
        if self.subject.has_spread and not self.subject.hides_modes:
            gaps = measures["curve"] - _GRID
            statistics |= {
                name: np.round(gaps @ contrast, 3) for name, contrast in _CONTRASTS.items()
            }
        return statistics

    def _parts(self, statistics: dict[str, Array]) -> dict[str, Array]:
        return {
            name: surprise(two_sided(statistic) if name in _SHAPES else statistic)
            for name, statistic in statistics.items()
        }

    def evidence(self, measures: Measures) -> Array:
        parts = self._parts(self._statistics(self._comparable(measures)))
        return combined(parts, policy.UNIFORMITY_PARTS)

    def _most_telling(self, statistics: dict[str, Array]) -> str:
        """A named shape says more than the distance, and skew brings some kurtosis with it."""
        parts, alpha = self._parts(statistics), self.subject.config.alpha
        clear = [name for name in _SHAPES if name in parts and p_value(parts[name]) <= alpha / 2]
        if not clear:
            return strongest_part(parts, policy.UNIFORMITY_PARTS)

        def size(name: str) -> float:
            statistic = statistics[name]
            z = abs(statistic[0] - statistic[1:].mean()) / max(statistic[1:].std(), 1e-9)
            return float(z * (_SKEW_OVER_TAILS if name == "skewness" else 1))

        return max(clear, key=size)

    def describe(self, measures: Measures) -> Description[UniformityValues]:
        measures = self._comparable(measures)
        residuals = np.sort(self.subject.observed.randomised[0])
        rows = len(residuals)
        above = np.arange(1, rows + 1) / rows - residuals
        gaps = measures["curve"][0] - measures["curve"][1:].mean(axis=0)
        worst = np.argmax(np.abs(gaps))
        statistics = self._statistics(measures)
        tested = self._most_telling(statistics)
        decisive = Reference.plain(statistics[tested]).decisive(tested)
        is_high = int(decisive.observed > decisive.expected)
        values = UniformityValues(
            ks_distance=max(above.max(), (1 / rows - above).max()),
            extreme_share=measures["extreme"][0],
            extreme_share_interval=Reference.plain(measures["extreme"]).interval,
            largest_gap=gaps[worst],
            gap_at=_GRID[worst],
            shape=_SHAPES[tested][is_high] if tested in _SHAPES else None,
            binary=bool(self.subject.binary),
            plain_amounts=self.subject.plain_amounts,
            amounts_with_zeros=not self.subject.transformed and bool(self.subject.y.min() == 0),
            person_time=bool(self.subject.person_time and self.subject.limited),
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
            decisive,
        )


CHECK = Uniformity
