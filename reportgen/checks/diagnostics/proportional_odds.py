"""Does each term of an ordinal model have the same effect at every threshold?

For each term, a score test of letting its coefficients change from threshold to threshold, along a
polynomial of degree at most five. It uses each data set's own expected information. `effects` has
the `worst` term's coefficient that changes most, at each threshold, by one scoring step.

Source: the score test of Peterson and Harrell (1990), on polynomial contrasts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable, table_of
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import p_value, strongest, surprise
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.panels import against_band, strongest_few
from reportgen.checks.statistics.reference import Reference
from reportgen.checks.statistics.term_spaces import columns_of, term_groups
from reportgen.checks.statistics.threshold_scores import threshold_scores
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.results.charts import Axis, Figure, Panel, Rule
from reportgen.inference.recoding import against_controls

_HIGHEST_DEGREE = 5  # any change at all, up to seven categories
_MOST_DIRECTIONS = 150  # a design with many columns gets a lower degree
_MOST_PANELS = 3
# Added to the information. It steadies a level that has no rows near some threshold.
_RIDGE = 0.25


@dataclass(frozen=True)
class ProportionalOddsRow:
    term: str
    statistic: float
    df: int
    p_value: float


@dataclass(frozen=True)
class ThresholdEffect:
    threshold: str
    estimate: float


@dataclass(frozen=True)
class ProportionalOddsValues:
    worst: ProportionalOddsRow
    coefficient: str
    common: float
    effects: Sequence[ThresholdEffect]


class ProportionalOdds(Check):
    @classmethod
    def concerns(cls, subject: Subject) -> bool:
        return subject.ordered

    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        assert subject.fitted is not None
        fitted = subject.fitted if subject.frozen else against_controls(subject.fitted)
        design = fitted.model.designs["m"]
        basis, self.link = fitted.structure.bases["m"], fitted.structure.likelihood.link
        kept = [k for k in basis.kept if design.names[k] != "(Intercept)"]
        groups = term_groups(subject)
        matrix = design.matrix[:, kept] - design.matrix[:, kept].mean(axis=0)
        self.columns, self.labels = matrix.copy(), [design.labels[k] for k in kept]
        self.terms: dict[str, Array] = {}
        self.to_original: dict[str, Array] = {}
        for group in groups:
            lower = columns_of([other for other in groups if other.predictors < group.predictors])
            of_term, beneath = (
                np.flatnonzero(np.isin(kept, columns)) for columns in (group.columns, lower)
            )
            if len(of_term):
                # Orthonormal, and apart from the terms that it contains, so that no coding matters.
                axes, triangle = np.linalg.qr(
                    matrix[:, [*beneath, *of_term]] / np.sqrt(len(matrix))
                )
                last = slice(len(beneath), None)
                self.columns[:, of_term] = axes[:, last] * np.sqrt(len(matrix))
                self.terms[group.name] = of_term
                self.to_original[group.name] = np.linalg.inv(triangle[last, last])
        if not self.terms:
            raise NotApplicable("no_terms")
        estimates = basis.to_original @ fitted.fit.parameters[fitted.structure.places["m"]]
        self.common = estimates[[basis.kept.index(k) for k in kept]]
        self.names = ["|".join(pair) for pair in pairwise(subject.response.categories)]
        count = len(self.names)
        degree = max(min(count - 1, _HIGHEST_DEGREE, _MOST_DIRECTIONS // len(kept)), 1)
        powers = np.vander(np.linspace(-1, 1, count), degree + 1, increasing=True)
        self.patterns = np.linalg.qr(powers).Q * np.sqrt(count)

    def measure(self, batch: Batch) -> Measures:
        """Each term's statistic, and its columns' changes at each threshold (B, columns, K - 1)."""
        scores = threshold_scores(batch, self.link, self.columns, self.patterns)
        degree = self.patterns.shape[1] - 1
        measures: Measures = {}
        for name, of_term in self.terms.items():
            places = (of_term[:, None] * degree + np.arange(degree)).ravel()
            score = scores.score[:, places]
            information = scores.information[:, places[:, None], places]
            step = np.linalg.solve(information + _RIDGE * np.eye(len(places)), score[..., None]).mT
            measures["statistic", name] = np.vecdot(score, step[:, 0])
            common = step @ scores.absorbed[:, places[:, None], of_term]
            changes = step.reshape(len(step), len(of_term), degree) @ self.patterns[:, 1:].T
            changes -= common.mT * self.patterns[:, 0]
            measures["changes", name] = changes
        return measures

    def _by_term(self, measures: Measures) -> list[Array]:
        return [surprise(measures["statistic", name]) for name in self.terms]

    def evidence(self, measures: Measures) -> Array:
        return strongest(self._by_term(measures))

    def describe(self, measures: Measures) -> Description[ProportionalOddsValues]:
        by_term, degree = self._by_term(measures), self.patterns.shape[1] - 1
        rows = [
            ProportionalOddsRow(
                name, measures["statistic", name][0], len(of_term) * degree, p_value(e)
            )
            for (name, of_term), e in zip(self.terms.items(), by_term, strict=True)
        ]
        strengths = [evidence[0] for evidence in by_term]
        worst = rows[int(np.argmax(np.round(strengths, 6)))]
        column, effects = self._most_changed(measures, worst.term)
        values = ProportionalOddsValues(
            worst,
            self.labels[column],
            self.common[column],
            [ThresholdEffect(*pair) for pair in zip(self.names, effects[0], strict=True)],
        )
        of_term = self.terms[worst.term]
        shifts = self.columns[:, of_term] @ measures["changes", worst.term][0]
        negligible = np.sqrt(shifts.var(axis=-1).mean()) < policy.THRESHOLD_SHIFT
        shown = strongest_few(list(self.terms), strengths, _MOST_PANELS)
        return Description(
            values,
            bool(negligible),
            [table_of("proportional_odds", rows)],
            [Figure("proportional_odds", [self._panel(measures, name) for name in shown])],
            Reference.plain(measures["statistic", worst.term]).decisive("score"),
        )

    def _most_changed(self, measures: Measures, term: str) -> tuple[int, Array]:
        """That column of the term, and its coefficient at each threshold in each data set."""
        changes = self.to_original[term] @ measures["changes", term]
        deviates = changes[0] / np.maximum(changes[1:].std(axis=0), 1e-12)
        k = int(np.argmax(np.round(np.vecdot(deviates, deviates), 6)))
        column = int(self.terms[term][k])
        return column, self.common[column] + changes[:, k]

    def _panel(self, measures: Measures, term: str) -> Panel:
        column, effects = self._most_changed(measures, term)
        ranges = against_band(np.arange(len(self.names)), effects, horizontal=True)
        layers = [Rule(x=self.common[column]), *ranges]
        thresholds = Axis("Threshold", categories=self.names)
        return Panel(Axis("Coefficient"), thresholds, layers, self.labels[column])


CHECK = ProportionalOdds
