"""Do the residuals' location or spread differ between the levels of a factor?

Location cannot be tested for a factor whose levels the model already fits one by one, and spread
cannot for a binary response, or where each level has a variance of its own;
those p-values are null. `worst` has the factor, the `aspect`
(location or spread) and the level that departs most, and `term` is how a formula writes it.
Numeric predictors with two values count as factors, and as one where they exclude each other.
Mean residuals are 1/2 if all is well, and relative spread is as in the spread check. The tables'
p-values are unadjusted.

Source: for location, the scores for added variables (Pregibon 1982); for spread, as in the spread
check.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable, table_of
from reportgen.checks.covariates import Covariate
from reportgen.checks.diagnostics.spread import beyond_overall, relative_spread
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import p_value, standardised, strongest, surprise
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.absorbed import (
    SMALLEST_FREE_SHARE,
    GroupScores,
    coefficient_scores,
    implied_effects,
)
from reportgen.checks.statistics.panels import against_band, strongest_few
from reportgen.checks.statistics.reference import Reference
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.errors import CheckError
from reportgen.core.results.charts import Axis, Figure, Panel, Rule
from reportgen.core.results.suggestions import MissingLevels, Suggestion, UnequalSpread
from reportgen.engine.fitting.grouping import Grouping
from reportgen.inference.unit_search.predictors import crossing
from reportgen.inputs.config import ColumnOptions
from reportgen.inputs.formula import quote_name

Aspect = Literal["location", "spread"]

_MOST_LEVELS = 5000
_MOST_LEVELS_SHOWN = 30


class FactorTest(NamedTuple):
    """`deviates` (levels,) are the observed data's standardised departures."""

    factor: int
    aspect: Aspect
    statistic: Array
    evidence: Array
    deviates: Array


@dataclass(frozen=True)
class FactorRow:
    factor: str
    label: str
    levels: int
    in_model: bool
    location_p_value: float | None
    spread_p_value: float | None


@dataclass(frozen=True)
class LevelRow:
    factor: str
    label: str
    level: str
    rows: int
    observed: float
    expected: float
    mean_residual: float
    spread: float
    expected_spread: float


@dataclass(frozen=True)
class WorstLevel(LevelRow, FactorRow):
    aspect: Aspect
    by_row: bool
    term: str


@dataclass(frozen=True)
class CategoricalValues:
    worst: WorstLevel


def _has_variance_by_level(subject: Subject, factor: Covariate) -> bool:
    """As visits have under us(visit + 0 | id). Only a few far rows could then set a level apart."""
    if subject.fitted is None or subject.fitted.structure.noise is None:
        return False
    grouping = factor.grouping
    for term in subject.designs["m"].random:
        means = grouping.sum(term.matrix.T) / np.maximum(grouping.counts, 1)
        by_level = len(term.names) == grouping.size and np.allclose(
            grouping.spread(means), term.matrix.T
        )
        if by_level and crossing(Grouping(term.codes), grouping).size == len(term.codes):
            return True
    return False


class Categorical(Check):
    def __init__(self, subject: Subject, options: ColumnOptions) -> None:
        super().__init__(subject, options)
        self.factors = subject.factors(options.columns)
        if not self.factors:
            raise NotApplicable("no_factor")
        for factor in self.factors:
            if factor.size > _MOST_LEVELS:
                raise CheckError(
                    f"'{factor.name}' has {factor.size:,} levels; the limit is {_MOST_LEVELS:,}."
                )
        self.scores = [GroupScores(subject, factor) for factor in self.factors]
        self.free = [
            (s.absorbed < (1 - SMALLEST_FREE_SHARE) * s.weights)
            & (s.weights > 1e-6 * (1 if subject.counts else s.weights.mean()))
            for s in self.scores
        ]
        self.has_spread = [
            subject.has_spread and not _has_variance_by_level(subject, f) for f in self.factors
        ]
        if not any(self.has_spread) and not any(free.any() for free in self.free):
            raise NotApplicable("levels_are_fitted")

    def measure(self, batch: Batch) -> Measures:
        model_scores = coefficient_scores(self.subject, batch)
        measures: Measures = {}
        for index, factor in enumerate(self.factors):
            scores = self.scores[index]
            if self.free[index].any():
                scaled = scores.comparable(batch, model_scores) / np.sqrt(scores.weights)
                measures["location", index] = np.where(self.free[index], scaled, 0)
            measures["rank", index] = factor.sum(batch.rank)
            measures["spread", index] = factor.sum(batch.spread)
        return measures

    def _tests(self, measures: Measures) -> list[FactorTest]:
        tests = []
        for index in range(len(self.factors)):
            aspects: dict[Aspect, Array] = {}
            if self.free[index].any():
                aspects["location"] = measures["location", index]
            if self.has_spread[index]:
                sums = measures["spread", index]
                # A level that is fitted exactly has only rounding error to show.
                sums = np.where(sums.std(axis=0) > 1e-5, sums, 0)
                aspects["spread"] = beyond_overall(sums, sums.sum(axis=-1))
            for aspect, sums in aspects.items():
                deviates = standardised(sums)
                statistic = np.sum(deviates**2, axis=-1)
                tests.append(FactorTest(index, aspect, statistic, surprise(statistic), deviates[0]))
        return tests

    def evidence(self, measures: Measures) -> Array:
        return strongest([test.evidence for test in self._tests(measures)])

    def describe(self, measures: Measures) -> Description[CategoricalValues]:
        tests = self._tests(measures)
        alpha = self.subject.config.alpha
        clear = [test for test in tests if p_value(test.evidence) <= alpha]
        # A shifted level also looks spread out, so location wins a near tie.
        worst = max(clear or tests, key=lambda t: t.evidence[0] + 2 * (t.aspect == "location"))
        p_values = {(test.factor, test.aspect): p_value(test.evidence) for test in tests}
        factors = [
            FactorRow(
                factor.name,
                factor.label,
                factor.size,
                self.subject.in_model(factor.name),
                p_values.get((index, "location")),
                p_values.get((index, "spread")),
            )
            for index, factor in enumerate(self.factors)
        ]
        levels = [self._levels(measures, index) for index in range(len(self.factors))]
        level = int(np.argmax(np.abs(worst.deviates).round(6)))
        cells = vars(factors[worst.factor]) | vars(levels[worst.factor][level])
        by_row = self.factors[worst.factor].name in self.subject.hidden_columns
        term = " + ".join(map(quote_name, self.subject.columns_of(self.factors[worst.factor].name)))
        named = WorstLevel(**cells, aspect=worst.aspect, by_row=by_row, term=term)
        values = CategoricalValues(named)
        tables = [
            table_of("factors", factors),
            table_of("levels", [row for of_factor in levels for row in of_factor]),
        ]
        return Description(
            values,
            all(self._is_small(measures, test) for test in clear or [worst]),
            tables,
            [self._figure(measures, tests)],
            Reference.plain(worst.statistic).decisive(worst.aspect),
            [self._suggestion(test, test is worst) for test in tests],
        )

    def _suggestion(self, test: FactorTest, is_worst: bool) -> Suggestion:
        factor, p = self.factors[test.factor], p_value(test.evidence)
        if test.aspect == "spread":
            return UnequalSpread(factor.name, is_factor=True, p_value=p, is_worst=is_worst)
        by_row = factor.name in self.subject.hidden_columns
        return MissingLevels(factor.name, factor.size, by_row, p_value=p, is_worst=is_worst)

    def _is_small(self, measures: Measures, test: FactorTest) -> bool:
        """Judged on the levels that stand out, since small levels are noisy."""
        sizes = np.abs(test.deviates)
        clear = sizes >= min(3, sizes.max())
        if test.aspect == "location":
            effects = implied_effects(measures["location", test.factor], jointly=False)
            shifts = effects / np.sqrt(np.maximum(self.scores[test.factor].information, 1e-12))
            return bool(np.abs(shifts[clear]).max() < policy.LEVEL_SHIFT)
        spreads = self._spreads(measures, test.factor)
        return bool(
            np.abs(spreads[0] - spreads[1:].mean(axis=0))[clear].max() < policy.LEVEL_SPREAD
        )

    def _locations(self, measures: Measures, index: int) -> Array:
        return 0.5 + measures["rank", index] / self.factors[index].counts

    def _spreads(self, measures: Measures, index: int) -> Array:
        return relative_spread(measures["spread", index], self.factors[index].counts)

    def _levels(self, measures: Measures, index: int) -> list[LevelRow]:
        factor, observed = self.factors[index], self.subject.observed
        spreads, counts = self._spreads(measures, index), factor.counts
        y = observed.y[0]
        means, rounding = factor.sum(y) / counts, self.subject.coarsening(y)
        # The mean of a level with one row is that row's value.
        fitted = factor.sum(observed.mean[0]) / counts
        alone = rounding.beside(y - observed.mean[0]).nearest(means)
        columns = {
            "rows": counts,
            "observed": np.where(counts == 1, alone, means),
            "expected": np.where(counts == 1, rounding.nearest(fitted), fitted),
            "mean_residual": self._locations(measures, index)[0],
            "spread": spreads[0],
            "expected_spread": np.median(spreads[1:], axis=0),
        }
        return [
            LevelRow(
                factor.name,
                factor.label,
                level,
                **{key: column[k].item() for key, column in columns.items()},
            )
            for k, level in enumerate(factor.levels)
        ]

    def _figure(self, measures: Measures, tests: list[FactorTest]) -> Figure:
        indices = range(len(self.factors))
        names = [f"{factor.label}: {level}" for factor in self.factors for level in factor.levels]
        sizes = [np.zeros(factor.size) for factor in self.factors]
        for test in tests:
            sizes[test.factor] = np.maximum(sizes[test.factor], np.abs(test.deviates))
        shown = strongest_few(range(len(names)), np.concatenate(sizes).tolist(), _MOST_LEVELS_SHOWN)
        axis = Axis(categories=[names[k] for k in shown])
        aspects = [("Mean quantile residual", 0.5, self._locations)]
        if self.subject.has_spread:
            aspects.append(("Relative spread", 1.0, self._spreads))
        panels = []
        for label, centre, summary in aspects:
            values = np.hstack([summary(measures, index) for index in indices])[:, shown]
            layers = against_band(np.arange(len(shown)), values, horizontal=True)
            panels.append(Panel(Axis(label), axis, [Rule(x=centre), *layers]))
        return Figure("categorical", panels)


CHECK = Categorical
