"""Does the mean follow a curve that the model misses?

For the fitted value, each numeric predictor, each offset and each named column, the test is a score
statistic for adding a natural spline, divided by the dispersion. `worst` is the row of the table
with the smallest p-value, and `thirds` splits the rows by that covariate: mean quantile residual
(1/2 if all is well), and mean observed and expected response. A row's p-value is unadjusted, and is
null where the model already has all the freedom that the spline would add. A `smoothed` covariate
has a smooth in the model, and is tested only for what that smooth's basis lacks. The
worst is `curved` if the model gives it several columns, and has `distinct` values, up to 400.
`other_link` says whether the family has one, for a response that is neither transformed nor
negative.

Source: a score test for added variables (Pregibon 1982).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable, table_of
from reportgen.checks.covariates import Covariate, Kind, natural_spline, orthonormal
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import p_value, squared_length, strongest, surprise
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.absorbed import (
    SMALLEST_FREE_SHARE,
    GroupScores,
    coefficient_scores,
    implied_effects,
)
from reportgen.checks.statistics.panels import (
    BAND_LEGEND,
    covariate_axis,
    strongest_few,
    thinned,
)
from reportgen.checks.statistics.parts import combined, strongest_part
from reportgen.checks.statistics.reference import Reference, central_band
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.results.charts import (
    Axis,
    Band,
    Figure,
    Layer,
    Line,
    Panel,
    Points,
    Rule,
)
from reportgen.core.results.records import Decisive
from reportgen.core.results.suggestions import MissingCurve
from reportgen.inputs.config import ColumnOptions

_SPLINE_DFS = (1, 2, 4)  # a slope, one bend, and a free curve
_WEIGHTS = dict(enumerate(policy.TREND_PARTS))
_SMOOTH_POINTS = 40
_MOST_PANELS = 12


class CurveTest:
    """The tests and the smooth for one covariate."""

    def __init__(self, subject: Subject, covariate: Covariate) -> None:
        self.covariate = covariate
        self.scores = GroupScores(subject, covariate)
        by_rank: dict[int, Array] = {}
        for df in _SPLINE_DFS:
            directions = self._free_directions(df)
            by_rank.setdefault(directions.shape[1], directions)
        self.contrasts = np.hstack(list(by_rank.values()))
        ends = np.cumsum([0, *by_rank])
        self.tests = [slice(start, stop) for start, stop in pairwise(ends) if stop > start]
        counts = covariate.counts
        self.smoother = orthonormal(natural_spline(covariate.centres, counts, 4), counts)

    def _free_directions(self, df: int) -> Array:
        weights = self.scores.weights
        basis = natural_spline(self.covariate.centres, self.covariate.counts, df)[:, 1:]
        basis = orthonormal(basis - weights @ basis / weights.sum(), weights)
        overlap = self.scores.overlap_of(basis)
        shares, axes = np.linalg.eigh(np.eye(basis.shape[1]) - overlap.T @ overlap)
        free = shares > SMALLEST_FREE_SHARE
        return basis @ (axes[:, free] / np.sqrt(shares[free]))

    def _parts(self, scores: Array) -> dict[int, Array]:
        return {k: surprise(squared_length(scores[:, test])) for k, test in enumerate(self.tests)}

    def evidence(self, scores: Array) -> Array:
        return surprise(combined(self._parts(scores), _WEIGHTS))

    def decisive(self, scores: Array) -> Decisive:
        test = self.tests[strongest_part(self._parts(scores), _WEIGHTS)]
        return Reference.plain(squared_length(scores[:, test])).decisive("score")

    def departure(self, scores: Array) -> float:
        """The root mean square of the missing curve, in residual SDs or on the link scale."""
        effects = implied_effects(scores[:, self.tests[-1]])
        return float(np.linalg.norm(effects) / np.sqrt(self.scores.information.sum()))


@dataclass(frozen=True)
class TrendRow:
    covariate: str
    label: str
    kind: Kind
    in_model: bool
    smoothed: bool
    rows: int
    departure: float | None
    p_value: float | None


@dataclass(frozen=True)
class TrendThird:
    from_: float
    to: float
    mean_residual: float
    observed: float
    expected: float


@dataclass(frozen=True)
class TrendValues:
    worst: TrendRow
    thirds: Sequence[TrendThird]
    covariates_shown: int
    points_shown: int
    curved: bool
    distinct: int
    other_link: bool

    @property
    def suits_a_spline(self) -> bool:
        return self.distinct >= policy.FEWEST_VALUES_FOR_A_SPLINE


class Trend(Check):
    def __init__(self, subject: Subject, options: ColumnOptions) -> None:
        super().__init__(subject, options)
        covariates = [subject.fitted_value, *subject.numeric_covariates(options.columns)]
        if subject.hides_modes and not subject.fitted and not (covariates := covariates[1:]):
            raise NotApplicable("hidden_modes")
        self.curves = [
            CurveTest(subject, covariate) for covariate in covariates if covariate.size > 1
        ]
        if not any(curve.tests for curve in self.curves):
            raise NotApplicable("no_curve_to_test")

    def measure(self, batch: Batch) -> Measures:
        model_scores = coefficient_scores(self.subject, batch)
        measures: Measures = {}
        for index, curve in enumerate(self.curves):
            measures["scores", index] = (
                curve.scores.comparable(batch, model_scores) @ curve.contrasts
            )
            measures["smooth", index] = curve.covariate.sum(batch.rank) @ curve.smoother
        return measures

    def _by_curve(self, measures: Measures) -> dict[int, Array]:
        tested = ((index, curve) for index, curve in enumerate(self.curves) if curve.tests)
        return {index: curve.evidence(measures["scores", index]) for index, curve in tested}

    def evidence(self, measures: Measures) -> Array:
        return strongest(list(self._by_curve(measures).values()))

    def describe(self, measures: Measures) -> Description[TrendValues]:
        by_curve = self._by_curve(measures)
        rows: list[TrendRow] = []
        for index, curve in enumerate(self.curves):
            covariate, tested = curve.covariate, index in by_curve
            rows.append(
                TrendRow(
                    covariate=covariate.name,
                    label=covariate.label,
                    kind=covariate.kind,
                    in_model=covariate.kind != "numeric" or self.subject.in_model(covariate.name),
                    smoothed=covariate.kind == "numeric"
                    and self.subject.is_smoothed(covariate.name),
                    rows=int(covariate.counts.sum()),
                    departure=curve.departure(measures["scores", index]) if tested else None,
                    p_value=p_value(by_curve[index]) if tested else None,
                )
            )
        # A named predictor says more than the fitted value, so it wins a near tie.
        strengths = {
            i: evidence[0] - (rows[i].kind == "fitted") for i, evidence in by_curve.items()
        }
        clear = [i for i in by_curve if p_value(by_curve[i]) <= self.subject.config.alpha]
        worst = max(clear or strengths, key=strengths.__getitem__)
        indices = range(len(rows))
        shown = strongest_few(indices, [strengths.get(i, -2.0) for i in indices], _MOST_PANELS)
        values = TrendValues(
            worst=rows[worst],
            thirds=self._thirds(self.curves[worst].covariate),
            covariates_shown=len(shown),
            points_shown=len(thinned(len(self.subject.y))),
            curved=self._columns_of(rows[worst].covariate) > 1,
            distinct=self.curves[worst].covariate.size,
            other_link=self._has_other_link(),
        )
        largest = max(self.curves[i].departure(measures["scores", i]) for i in clear or [worst])
        panels = [self._panel(self.curves[i], measures["smooth", i]) for i in shown]
        tables, figures = [table_of("trend", rows)], [Figure("trend", panels)]
        suggestions = [
            MissingCurve(
                row.covariate,
                row.kind,
                p_value=row.p_value,
                is_worst=row.covariate == values.worst.covariate,
            )
            for row in rows
            if row.p_value is not None
        ]
        return Description(
            values,
            largest < policy.MISSING_CURVE,
            tables,
            figures,
            self.curves[worst].decisive(measures["scores", worst]),
            suggestions,
        )

    def _columns_of(self, name: str) -> int:
        terms = self.subject.designs["m"].terms if self.subject.designs else ()
        alone = (term for term in terms if self.subject.predictors_in(term.variables) == (name,))
        return sum(len(term.columns) for term in alone)

    def _has_other_link(self) -> bool:
        subject = self.subject
        if subject.fitted is None:
            return True
        return len(subject.fitted.model.family.links) > 1 and bool(
            not subject.transformed and subject.y.min() >= 0
        )

    def _thirds(self, covariate: Covariate) -> list[TrendThird]:
        observed, parts = self.subject.observed, covariate.shown_parts(3)
        columns = np.stack([observed.rank[0] + 0.5, observed.y[0], observed.mean[0]])
        means = parts.sum(covariate.sum(columns)) / parts.sum(covariate.counts)
        rounding = self.subject.coarsening(covariate.shown).fine
        return [
            TrendThird(*limits, *averages)
            for limits, averages in zip(covariate.ranges(parts, rounding), means.T, strict=True)
        ]

    def _panel(self, curve: CurveTest, coefficients: Array) -> Panel:
        covariate = curve.covariate
        bins = np.unique(np.linspace(0, covariate.size - 1, _SMOOTH_POINTS).round().astype(int))
        rounding, centres = (
            self.subject.coarsening(covariate.shown).fine,
            covariate.shown_centres[bins],
        )
        # A bin can be one person's value, so the curve is read off at round ones.
        x, order = np.unique(rounding.nearest(centres)), np.argsort(centres)
        basis = [np.interp(x, centres[order], column[order]) for column in curve.smoother[bins].T]
        smooths = np.clip(0.5 + coefficients @ np.array(basis), 0, 1)
        rows = np.flatnonzero(covariate.present)
        rows = rows[thinned(len(rows))]
        layers: list[Layer] = [
            Points(
                rounding.scattered(covariate.shown[rows]), self.subject.observed.randomised[0, rows]
            ),
            Band(x, *central_band(smooths), legend=BAND_LEGEND),
            Rule(y=0.5),
            Line(x, smooths[0], legend="Smooth"),
        ]
        return Panel(covariate_axis(covariate), Axis("Quantile residual", (0, 1)), layers)


CHECK = Trend
