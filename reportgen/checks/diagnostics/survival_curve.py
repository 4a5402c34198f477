"""Do the events come over time as a parametric family says?

The share of rows with no event yet is estimated with no model, by the `estimator` of Kaplan and
Meier, or by Turnbull's where events lie within intervals. The test is its mean squared standardised
distance from the same estimate in the replicates, once each is moved to the data's own location and
scale. It departs most at the time `at`, where the share is `observed` against `expected`. With late
entry, the shares are of those with no event by the time `start`.

Source: the estimates of Kaplan and Meier (1958) and Turnbull (1976). The distance is our own.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import standardised, surprise
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.runner import Measures
from reportgen.checks.replication.sources import Simulator
from reportgen.checks.replication.streams import OBSERVED, Purpose
from reportgen.checks.statistics.panels import BAND_LEGEND
from reportgen.checks.statistics.product_limit import kaplan_meier, turnbull
from reportgen.checks.statistics.reference import Reference, central_band
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.results.charts import Axis, Band, Figure, Layer, Line, Panel

_SHARES = np.linspace(0.03, 0.97, 16)  # of the events, at the times that are compared
_FEWEST_TIMES = 3  # a family's own location and scale can fit two
_ENTERED = 0.1  # before this share of the rows has entered, one event could end the curve


@dataclass(frozen=True)
class SurvivalCurveValues:
    estimator: Literal["kaplan_meier", "turnbull"]
    start: float | None
    at: float
    observed: float
    expected: float


class SurvivalCurve(Check):
    @classmethod
    def concerns(cls, subject: Subject) -> bool:
        timed = subject.estimated and subject.estimated.model.has_event_times
        return bool(timed) and not subject.has_baseline

    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        censoring, rounding = subject.response.censoring, subject.coarsening(subject.y).fine
        assert censoring is not None and isinstance(subject.source, Simulator)
        self.in_intervals = bool(np.any(np.isfinite(censoring.upper) & ~censoring.exact))
        self.start = 0.0
        if censoring.entry is not None:
            self.start = rounding.up(np.quantile(censoring.entry, _ENTERED, method="lower"))
        # Times that were chosen from the data would suit them better than the replicates.
        ends = subject.source.draw(np.array([OBSERVED]), Purpose.REPLICATE, False)[0].upper
        assert ends is not None
        ends = ends[np.isfinite(ends) & (ends > self.start)]
        if len(np.unique(ends)) < _FEWEST_TIMES:
            raise NotApplicable("few_times")
        self.times = np.unique(rounding.up(np.quantile(ends, _SHARES, method="lower")))

    def measure(self, batch: Batch) -> Measures:
        assert isinstance(batch, FittedBatch)
        m, d = batch.predictors.m, batch.predictors.d
        return {
            "curve": turnbull(batch.responses, self.times)
            if self.in_intervals
            else kaplan_meier(batch.responses, self.start, self.times),
            "fit": np.column_stack([m.mean(axis=-1), m.std(axis=-1), d.mean(axis=-1)]).round(9),
        }

    def _comparable(self, measures: Measures) -> Array:
        """The curves, each moved along their regression on the fits to the data's own fit."""
        curves = measures["curve"]
        fits = np.column_stack([np.ones(len(curves)), standardised(measures["fit"])])
        solver = np.linalg.pinv(fits, rtol=1e-3)
        expected, left = fits @ (solver @ curves), np.maximum(1 - np.vecdot(fits, solver.T), 1e-3)
        return np.asarray(expected[0] + (curves - expected) * np.sqrt(left[0] / left)[:, None])

    def _deviates(self, measures: Measures) -> Array:
        return standardised(self._comparable(measures).round(9))

    def evidence(self, measures: Measures) -> Array:
        return surprise(np.mean(self._deviates(measures) ** 2, axis=-1))

    def describe(self, measures: Measures) -> Description[SurvivalCurveValues]:
        curves, deviates = self._comparable(measures), self._deviates(measures)
        expected, worst = curves[1:].mean(axis=0), np.argmax(np.abs(deviates[0]).round(6))
        values = SurvivalCurveValues(
            estimator="turnbull" if self.in_intervals else "kaplan_meier",
            start=float(self.start) or None,
            at=float(self.times[worst]),
            observed=float(curves[0, worst]),
            expected=float(expected[worst]),
        )
        lower, upper = 100 * np.clip(central_band(curves), 0, 1)
        layers: list[Layer] = [
            Band(self.times, lower, upper, legend=BAND_LEGEND),
            Line(self.times, 100 * curves[0], legend="Observed"),
        ]
        # Against the share who have the event, so that a rare one is not always minor.
        gap = np.abs(curves[0] - expected).max() / max(1 - expected[-1], 1e-12)
        return Description(
            values,
            bool(gap < policy.CURVE_GAP),
            (),
            [
                Figure(
                    "survival_curve", [Panel(Axis("Time"), Axis("Without the event (%)"), layers)]
                )
            ],
            Reference.plain(np.mean(deviates**2, axis=-1)).decisive("distance"),
        )


CHECK = SurvivalCurve
