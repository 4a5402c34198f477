"""Does the effect of one predictor depend on another?

For each pair that no term joins, the test is a score statistic for adding their product, divided
by the dispersion. `worst` is the pair with the smallest (unadjusted) p-value. Its `predictors` are
columns of the data, and `term` is what a formula would add. `departure` is the root mean square of
the missing term, as in the trend check. With many predictors, `left_out` of the weakest are not
tested.

Source: a score test for added variables (Pregibon 1982).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable, row_of
from reportgen.checks.covariates import Covariate
from reportgen.checks.predictors import Predictor, mean_predictors, within_budget
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import (
    has_covariance,
    joint_statistic,
    p_value,
    strongest,
    surprise,
)
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.absorbed import AddedColumns, coefficient_scores, implied_effects
from reportgen.checks.statistics.reference import Reference
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.results.charts import Axis, Figure, Layer, Line, Panel, Ranges, Rule, Table
from reportgen.core.results.suggestions import MissingInteraction
from reportgen.engine.fitting.grouping import Grouping

_MOST_PREDICTORS, _MOST_COLUMNS = 12, 24
_ROWS_AT_ONCE = 4096  # their products stay in cache
_MOST_LINES = 4


class Pair(NamedTuple):
    """`cells` are the pair's block of the matrix of all products."""

    first: Predictor
    second: Predictor
    cells: tuple[slice, slice]
    added: AddedColumns


@dataclass(frozen=True)
class InteractionRow:
    term: str
    first: str
    second: str
    df: int
    departure: float
    p_value: float


@dataclass(frozen=True)
class WorstInteraction(InteractionRow):
    predictors: Sequence[str]


@dataclass(frozen=True)
class InteractionValues:
    worst: WorstInteraction
    pairs: int
    left_out: int


def _unjoined(subject: Subject, predictors: Sequence[Predictor]) -> Iterator[tuple[int, int]]:
    design = subject.designs["m"]
    joined = [{*subject.predictors_in(term.variables)} for term in design.terms]
    joined += [{*subject.predictors_in(smooth.variables)} for smooth in design.smooths]
    for (j, first), (k, second) in combinations(enumerate(predictors), 2):
        if not any({first.name, second.name} <= variables for variables in joined):
            yield j, k


class Interaction(Check):
    @classmethod
    def concerns(cls, subject: Subject) -> bool:
        return bool(subject.fitted) and any(_unjoined(subject, mean_predictors(subject)))

    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        everything = mean_predictors(subject)
        kept = within_budget(everything, _MOST_PREDICTORS, _MOST_COLUMNS)
        self.left_out = len(everything) - len(kept)
        design = subject.designs["m"]
        order = [name for term in design.terms for name in term.variables] + [*design.smoothed]
        order = [*subject.predictors_in(order)]
        kept.sort(key=lambda predictor: order.index(predictor.name))
        self.columns = np.vstack([predictor.columns() for predictor in kept])
        places = [slice(*ends) for ends in pairwise(np.cumsum([0, *(p.width for p in kept)]))]
        self.pairs = []
        for j, k in _unjoined(subject, kept):
            products = self.columns[places[j], None] * self.columns[places[k]]
            added = AddedColumns(subject, products.reshape(-1, len(subject.y)))
            if added.size:
                self.pairs.append(Pair(kept[j], kept[k], (places[j], places[k]), added))
        if not self.pairs:
            raise NotApplicable("no_pair_to_test", left_out=self.left_out)

    def measure(self, batch: Batch) -> Measures:
        products = np.zeros((len(batch.y), len(self.columns), len(self.columns)))
        for start in range(0, len(self.subject.y), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            products += (self.columns[:, rows] * batch.score[:, None, rows]) @ self.columns[
                :, rows
            ].T
        model_scores = coefficient_scores(self.subject, batch)
        return {
            index: pair.added.scores(
                batch, products[:, *pair.cells].reshape(len(model_scores), -1), model_scores
            )
            for index, pair in enumerate(self.pairs)
        }

    def _by_pair(self, measures: Measures) -> list[Array]:
        return [surprise(joint_statistic(scores)) for scores in measures.values()]

    def evidence(self, measures: Measures) -> Array:
        return strongest(self._by_pair(measures))

    def describe(self, measures: Measures) -> Description[InteractionValues]:
        by_pair = self._by_pair(measures)
        rows = [
            InteractionRow(
                term=f"{pair.first.term}:{pair.second.term}",
                first=pair.first.label,
                second=pair.second.label,
                df=pair.added.size,
                departure=self._departure(scores),
                p_value=p_value(evidence),
            )
            for pair, scores, evidence in zip(self.pairs, measures.values(), by_pair, strict=True)
        ]
        worst = int(np.argmax(np.round([evidence[0] for evidence in by_pair], 6)))
        pair = self.pairs[worst]
        columns = (
            self.subject.columns_of(predictor.name) for predictor in (pair.first, pair.second)
        )
        named = WorstInteraction(**vars(rows[worst]), predictors=sum(columns, ()))
        clear = [row for row in rows if row.p_value * len(rows) <= self.subject.config.alpha]
        suggestions = [
            MissingInteraction(
                (first.name, second.name),
                row.term,
                p_value=row.p_value,
                is_worst=row is rows[worst],
            )
            for (first, second, *_), row in zip(self.pairs, rows, strict=True)
        ]
        return Description(
            InteractionValues(named, len(rows), self.left_out),
            max(row.departure for row in [named, *clear]) < policy.MISSING_CURVE,
            [Table("interaction", [row_of(row) for row in rows])],
            [Figure("interaction", [self._panel(pair)])],
            Reference.plain(joint_statistic(measures[worst])).decisive("score"),
            suggestions,
        )

    def _departure(self, scores: Array) -> float:
        size = np.linalg.norm(implied_effects(scores, has_covariance(scores)))
        return float(size / np.sqrt(self.subject.information))

    def _panel(self, pair: Pair) -> Panel:
        """A line for each group of one predictor, across the groups of the other."""
        by, along = sorted(
            (pair.second.covariate, pair.first.covariate), key=lambda c: len(c.levels) or 2.5
        )
        (lines, names), (steps, ticks) = _groups(by, 2), _groups(along, 3)
        cells = Grouping(lines * len(ticks) + steps, len(names) * len(ticks))
        rank = self.subject.observed.rank[0]
        counts = cells.counts.reshape(len(names), -1)
        means = 0.5 + cells.sum(rank).reshape(counts.shape) / np.maximum(counts, 1)
        margins = 1.96 * rank.std() / np.sqrt(np.maximum(counts, 1))
        departures = np.sum(counts * (means - 0.5) ** 2, axis=-1).round(9)
        shown = np.sort(np.argsort(-departures, kind="stable")[:_MOST_LINES])
        layers: list[Layer] = [Rule(y=0.5)]
        for series, line in enumerate(shown):
            filled = np.flatnonzero(counts[line])
            x, y = filled + 0.08 * (series - (len(shown) - 1) / 2), means[line, filled]
            ends = np.clip([y - margins[line, filled], y + margins[line, filled]], 0, 1)
            layers.append(Ranges(x, ends[0], ends[1], y, role="summary", series=series))
            layers.append(Line(x, y, legend=f"{by.label}: {names[line]}", series=series))
        return Panel(Axis(along.label, categories=ticks), Axis("Mean quantile residual"), layers)


def _groups(covariate: Covariate, count: int) -> tuple[Array, Sequence[str]]:
    """Each row's level, or its place among about `count` ranges, with their names."""
    if covariate.levels:
        return covariate.grouping.codes, covariate.levels
    parts = covariate.parts(count)
    names = {1: ["all"], 2: ["low", "high"], 3: ["low", "middle", "high"]}[parts.size]
    return parts.codes[covariate.grouping.codes], names


CHECK = Interaction
