"""Does each term have the same effect throughout follow-up?

For a Cox model, the test is the score for letting coefficients change with the Kaplan-Meier
estimate of the share who have had their event. For an accelerated model, it is the score for
letting the scale follow the term, so that the time ratio differs between early and late events.
Under the Weibull family that is the same as hazards that are not proportional. All terms are tested
together (`global_p_value`) and one by one, with unadjusted p-values.

Each of `terms` follows one `coefficient`, the one that changes most, or for a curve the contrast of
its predictor's quartiles. `common` is the model's estimate on the link scale, and `early` and
`late` are refitted. In a Cox model they lie either side of the time `split`. Otherwise they are for
the times by which the two `shares` of rows have had their event. An effect `reverses` if the two
have opposite signs. A term `changes` if it is the worst, or stands out among all the terms.

Source: the score test of Grambsch and Therneau (1994).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.events.batches import LimitedBatch
from reportgen.checks.replication.evidence import joint_statistic, p_value, strongest, surprise
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.changing_effects import (
    Contrast,
    Course,
    HazardRatios,
    time_ratios,
)
from reportgen.checks.statistics.panels import strongest_few
from reportgen.checks.statistics.product_limit import risk_table
from reportgen.checks.statistics.reference import Interval, Reference
from reportgen.checks.statistics.term_spaces import TermGroup, term_groups
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.results.charts import Axis, Figure, Layer, Panel, Ranges, Rule, Table
from reportgen.core.results.suggestions import ChangingEffect
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.partial.cox import CoxDerivatives
from reportgen.inputs.formula.values import as_numbers

Direction = Literal["fades", "grows", "reverses"]

_Z = 1.959964
_MOST_PANELS = 6
_MOST_PERIODS, _EVENTS_IN_A_PERIOD = 6, 25
_STAGES = 0.25, 0.75, 0.1, 0.5, 0.9  # of the events: early, late, and more for the figure
# Of the most who were ever at risk. A smaller risk set would make one event a leap in time.
_SMALLEST_RISK_SET = 0.05
_LEAST_INFORMATION = 1e-8
_LISTED = "term", "coefficient", "df", "p_value", "common", "early", "late"


def _share_with_events(responses: Responses) -> tuple[Array, Array]:
    """The distinct event times, and the share who have had their event before each and after."""
    entry = None if responses.entry is None else responses.entry[0]
    distinct, events, at_risk = risk_table(responses.values[0], responses.exact[0], entry)
    at_risk = np.maximum(at_risk, _SMALLEST_RISK_SET * at_risk.max())
    return distinct, np.append(0, 1 - np.cumprod(1 - events / at_risk))


def direction_of(early: float, late: float) -> Direction:
    if early * late < 0:
        return "reverses"
    return "fades" if abs(late) < abs(early) else "grows"


class TestedTerm(NamedTuple):
    """`places` are among the check's columns, and `whitening` makes theirs orthonormal."""

    group: TermGroup
    places: list[int]
    whitening: Array


@dataclass(frozen=True)
class TermOverTime:
    term: str
    variables: Sequence[str]
    df: int
    p_value: float
    changes: bool
    coefficient: str
    common: float
    early: float
    late: float
    early_interval: Interval
    late_interval: Interval
    direction: Direction

    @property
    def ratios(self) -> list[float]:
        """The common one, then the early and the late."""
        return np.exp(np.clip([self.common, self.early, self.late], -700, 700)).tolist()

    @property
    def decimals(self) -> int:
        """Enough to show how far the ratios lie from 1, as for one unit of a wide predictor."""
        return int(
            np.clip(1 - np.floor(np.log10(max(abs(self.early), abs(self.late), 1e-9))), 2, 8)
        )


@dataclass(frozen=True)
class ProportionalHazardsValues:
    worst: TermOverTime
    terms: Sequence[TermOverTime]
    global_p_value: float
    split: float | None
    shares: Interval | None
    can_be_strata: bool


class ProportionalHazards(Check):
    @classmethod
    def concerns(cls, subject: Subject) -> bool:
        if not (subject.estimated and subject.estimated.model.has_event_times):
            return False
        model = subject.estimated.model
        accelerated = model.family.location_scale and model.spec.link == model.family.links[0]
        return subject.has_baseline or accelerated

    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        assert subject.fitted is not None and isinstance(subject.observed, LimitedBatch)
        self.fitted, observed = subject.fitted, subject.observed
        matrix, basis = subject.designs["m"].matrix, self.fitted.structure.bases["m"]
        self.kept = [k for k in basis.kept if np.ptp(matrix[:, k])]
        if not self.kept:
            raise NotApplicable("no_terms")
        self.centres, self.sds = matrix[:, self.kept].mean(0), matrix[:, self.kept].std(0)
        self.columns = np.ascontiguousarray(((matrix[:, self.kept] - self.centres) / self.sds).T)
        if isinstance(observed.derivatives, CoxDerivatives):
            self.times, self.stages = _share_with_events(observed.responses)
            if len(self.times) < 2:
                raise NotApplicable("one_time")
            self.information = observed.derivatives.information(self.columns[:, None])[0]
        else:
            self.information = self.columns @ self.columns.T
        self.terms = list(self._tested_terms())
        if not self.terms:
            raise NotApplicable("no_terms")
        self.together = self._whitening([k for term in self.terms for k in term.places])

    def _whitening(self, places: list[int]) -> Array:
        sizes, axes = np.linalg.eigh(self.information[np.ix_(places, places)])
        known = sizes > _LEAST_INFORMATION * np.trace(self.information)
        return np.eye(len(self.kept))[:, places] @ (axes[:, known] / np.sqrt(sizes[known]))

    def _tested_terms(self) -> Iterator[TestedTerm]:
        """Not those that the scale follows already."""
        scale = self.subject.designs.get("d")
        followed = {*scale.numerics, *scale.factors} if scale else set()
        for group in term_groups(self.subject):
            places = [k for k, column in enumerate(self.kept) if column in group.columns]
            if places and not followed.issuperset(group.variables):
                term = TestedTerm(group, places, self._whitening(places))
                yield from [term] if term.whitening.size else []

    def measure(self, batch: Batch) -> Measures:
        assert isinstance(batch, LimitedBatch)
        at = batch.derivatives
        if not isinstance(at, CoxDerivatives):
            rows = at["d"] - at["d"].mean(axis=-1, keepdims=True)
            return {"scores": rows @ self.columns.T / np.sqrt(batch.y.sum(-1, keepdims=True) + 1)}
        stage = self.stages[np.searchsorted(self.times, batch.responses.values)]
        stage -= (np.vecdot(stage, at.events) / np.maximum(at.events.sum(axis=-1), 1))[:, None]
        expected = at.risks * at.risk_sets.exposures(at.increments * at.risk_sets.by_slot(stage))
        spread = np.sqrt(np.maximum(np.vecdot(stage * stage, at.events), 1e-12))
        return {"scores": (at.events * stage - expected) @ self.columns.T / spread[:, None]}

    def _statistics(self, measures: Measures) -> list[Array]:
        """Each term's, and then that of them all."""
        whitenings = (*(term.whitening for term in self.terms), self.together)
        return [joint_statistic(measures["scores"] @ whitening) for whitening in whitenings]

    def evidence(self, measures: Measures) -> Array:
        weights = [1 / len(self.terms)] * len(self.terms) + [policy.ALL_TO_SINGLE_TERMS]
        return strongest([surprise(each) for each in self._statistics(measures)], weights)

    def describe(self, measures: Measures) -> Description[ProportionalHazardsValues]:
        *statistics, together = self._statistics(measures)
        strengths = [surprise(statistic)[0] for statistic in statistics]
        worst, alpha = int(np.argmax(np.round(strengths, 6))), self.subject.config.alpha
        contrasts = [self._contrast(term, measures["scores"]) for term in self.terms]
        rows = []
        for k, (term, contrast) in enumerate(zip(self.terms, contrasts, strict=True)):
            p = p_value(statistics[k])
            rows.append(self._row(term, contrast, p, k == worst or p * len(self.terms) <= alpha))
        cox = self.subject.has_baseline
        values = ProportionalHazardsValues(
            worst=rows[worst],
            terms=rows,
            global_p_value=p_value(together),
            split=float(self._cuts(2)[0]) if cox else None,
            shares=None if cox else (float(self._shares[0]), float(self._shares[1])),
            can_be_strata=cox and self._can_be_strata(self.terms[worst].group),
        )
        sizes = (
            abs(row.late - row.early)
            * contrast.units
            / np.linalg.norm(contrast.high - contrast.low)
            for row, contrast in zip(rows, contrasts, strict=True)
            if row.changes
        )
        shown = strongest_few(range(len(rows)), strengths, _MOST_PANELS)
        panels = [self._panel(self.terms[k], contrasts[k], rows[k]) for k in shown]
        fired = statistics[worst]
        if surprise(together)[0] > strengths[worst] + 1e-6 and p_value(fired) > alpha:
            fired = together
        suggestions = [
            ChangingEffect(
                term.group.variables,
                self._can_be_strata(term.group),
                p_value=row.p_value,
                is_worst=row is rows[worst],
            )
            for term, row in zip(self.terms, rows, strict=True)
            if row.changes
        ]
        return Description(
            values,
            bool(max(sizes) < policy.CHANGE_OVER_TIME),
            [Table("effects_over_time", [{k: vars(row)[k] for k in _LISTED} for row in rows])],
            [Figure("proportional_hazards", panels)],
            Reference.plain(fired).decisive("all_terms" if fired is together else "score"),
            suggestions,
        )

    def _can_be_strata(self, group: TermGroup) -> bool:
        """Whether it is one factor, in no other term, and is not known to be asked about, as the
        only predictor is."""
        subject, (column, *others) = self.subject, group.variables
        design = subject.designs["m"]
        elsewhere = sum(column in term.variables for term in design.terms) > 1
        elsewhere |= any(column in smooth.variables for smooth in design.smooths)
        is_factor = column in design.factors or column in subject.indicators
        is_asked = column in subject.config.focus or not (self.terms[1:] or design.smooths)
        return is_factor and not (others or elsewhere or is_asked)

    def _contrast(self, term: TestedTerm, scores: Array) -> Contrast:
        """On the scale of the check's columns."""
        design, places, (name, *others) = (
            self.subject.designs["m"],
            term.places,
            term.group.variables,
        )
        if len(places) > 1 and not others and name not in design.factors:
            order = np.argsort(as_numbers(self.subject.frame[name]), kind="stable")
            low, high = self.columns[places][:, order[[len(order) // 4, 3 * len(order) // 4]]].T
            if np.any(low != high):
                label = f"{self.subject.label(name)}, upper against lower quartile"
                return Contrast(label, low, high)
        # The changes that the scores imply, in their standard deviations.
        implied = (scores @ term.whitening @ term.whitening.T)[:, places]
        deviates = np.abs(implied[0] - implied.mean(axis=0)) / (implied.std(axis=0) + 1e-300)
        k = int(np.argmax(deviates.round(6)))
        label, step = design.labels[self.kept[places[k]]], np.eye(len(places))[k]
        sd = float(self.sds[places[k]])
        if np.isin(design.matrix[:, [self.kept[j] for j in places]], (0, 1)).all():
            zero = -self.centres[places] / self.sds[places]
            return Contrast(label, zero, zero + step / sd)
        return Contrast(label, -step / 2, step / 2, sd)

    def _common(self, term: TestedTerm, contrast: Contrast) -> float:
        structure = self.fitted.structure
        basis = structure.bases["m"]
        estimates = basis.to_original @ self.fitted.fit.parameters[structure.places["m"]]
        scaled = estimates[[basis.kept.index(k) for k in self.kept]] * self.sds
        return float((contrast.high - contrast.low) @ scaled[term.places] / contrast.units)

    @cached_property
    def _event_times(self) -> Array:
        return self.subject.y[self.subject.observed.y[0] > 0]

    def _cuts(self, periods: int) -> Array:
        """Round times that leave about as many events in each period, and some in every one."""
        times = self._event_times
        exact = np.quantile(times, np.arange(1, periods) / periods, method="lower")
        cuts = np.unique(self.subject.coarsening(self.subject.y).nearest(exact))
        before = np.searchsorted(np.sort(times), cuts, "right")
        cuts = cuts[(np.diff(before, prepend=0) > 0) & (before < len(times))]
        return cuts if len(cuts) else np.array([(times.min() + times.max()) / 2])

    @cached_property
    def _halves(self) -> HazardRatios:
        return HazardRatios(self.fitted, self.columns, self._cuts(2))

    @cached_property
    def _periods(self) -> tuple[HazardRatios, Array]:
        """With the mean time of each one's events."""
        times = self._event_times
        cuts = self._cuts(min(max(len(times) // _EVENTS_IN_A_PERIOD, 2), _MOST_PERIODS))
        periods = np.searchsorted(cuts, times)
        middles = np.bincount(periods, times) / np.bincount(periods)
        rounded = self.subject.coarsening(self.subject.y).fine.nearest(middles)
        return HazardRatios(self.fitted, self.columns, cuts), rounded

    @cached_property
    def _shares(self) -> Array:
        """Of like rows, the share who had had their event by the time of each of `_STAGES`."""
        events, fitted = self.subject.observed.y[0] > 0, self.fitted
        below = fitted.model.family.log_tails(self.subject.y, fitted.row_parameters)[0][0]
        shares = np.clip(np.quantile(np.exp(below[events]), _STAGES), 1e-4, 0.99)
        return np.array([float(f"{share:.2g}") for share in shares])

    def _course(self, term: TestedTerm, contrast: Contrast, *, halves: bool) -> Course:
        if not self.subject.has_baseline:
            shares = self._shares[:2] if halves else self._shares
            return time_ratios(self.fitted, self.columns, term.places, contrast, shares)
        changes, covariances = (self._halves if halves else self._periods[0]).of_term(term.places)
        weights = (contrast.high - contrast.low) / contrast.units
        return Course(changes @ weights, np.sqrt(covariances @ weights @ weights))

    def _row(self, term: TestedTerm, contrast: Contrast, p: float, changes: bool) -> TermOverTime:
        common, course = self._common(term, contrast), self._course(term, contrast, halves=True)
        (early, late), errors = (common + course.changes).tolist(), course.std_errors.tolist()
        return TermOverTime(
            term=term.group.name,
            variables=term.group.variables,
            df=term.whitening.shape[1],
            p_value=p,
            changes=changes,
            coefficient=contrast.label,
            common=common,
            early=early,
            late=late,
            early_interval=(early - _Z * errors[0], early + _Z * errors[0]),
            late_interval=(late - _Z * errors[1], late + _Z * errors[1]),
            direction=direction_of(early, late),
        )

    def _panel(self, term: TestedTerm, contrast: Contrast, row: TermOverTime) -> Panel:
        course = self._course(term, contrast, halves=False)
        if self.subject.has_baseline:
            x, axes = self._periods[1], (Axis("Time"), Axis("Log hazard ratio"))
        else:
            x, axes = self._shares, (Axis("Share who have had the event"), Axis("Log time ratio"))
        centres, margins = row.common + course.changes, _Z * course.std_errors
        layers: list[Layer] = [
            Rule(y=0),
            Rule(y=row.common, role="reference", legend="The model"),
            Ranges(x, centres - margins, centres + margins, centres, role="summary"),
        ]
        return Panel(*axes, layers, contrast.label)


CHECK = ProportionalHazards
