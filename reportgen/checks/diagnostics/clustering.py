"""Are rows alike within a grouping that the model lacks?

The groupings tried are the model's `cluster` and the design's units; the cells of two crossed
groupings; the table's `column`s that look like units; and rows that share a `value` of a numeric
predictor, as the rows of one site share its altitude. `ratio` is the mean square of the groups'
summed scores over their variance, divided by the dispersion. `worst` is the table's row with the
smallest (unadjusted) p-value, and `group_term` is how a formula writes its grouping. It is not
`a_grouping` if its values tie only as those of a rounded measurement do.

Source: adapted from Lin's (1997) score test for a variance component.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, row_of
from reportgen.checks.implied import options_of, stated_units
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import p_value, strongest, surprise
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics import units
from reportgen.checks.statistics.absorbed import coefficient_scores
from reportgen.checks.statistics.reference import Reference
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.results.charts import Figure, Table
from reportgen.core.results.suggestions import MissingGrouping
from reportgen.engine.fitting.grouping import Grouping
from reportgen.inference.unit_search.candidates import FEW, ties_are_groups
from reportgen.inference.unit_search.shortlist import ends_at_an_event
from reportgen.inputs.config import GroupedOptions, TemporalOptions
from reportgen.inputs.formula import quote_name
from reportgen.inputs.formula.values import as_numbers

Source = Literal["cluster", "crossing", "column", "value"]

_FEWEST_GROUPS = 8  # with fewer values, the trend's spline is nearly free in each
_FEWEST_ROWS_IN_A_GROUP = 2.0
_MOST_GROUPINGS = 4
_MOST_VALUES_ON_A_GRID = 5000  # fewer may well be days, or whole metres of altitude


class CandidateGrouping(NamedTuple):
    source: Source
    columns: tuple[str, ...]
    groups: units.SummedUnits


def _named(subject: Subject) -> Iterator[tuple[Source, tuple[str, ...]]]:
    assert subject.fitted is not None
    design = subject.designs["m"]
    for column in (*subject.fitted.model.spec.cluster_columns, *stated_units(subject)):
        yield "cluster", (column,)
    for first, second in combinations(dict.fromkeys(t.variables for t in design.random), 2):
        yield "crossing", tuple(dict.fromkeys([*first, *second]))
    yield from (("column", columns) for columns in subject.shortlist.groupings)
    for column in sorted({*design.numerics} & {*subject.numerics}):
        values = as_numbers(subject.frame[column])
        is_shared = len(np.unique(values)) * _FEWEST_ROWS_IN_A_GROUP <= len(values)
        if is_shared and not _ties_by_chance(values):
            yield "value", (column,)


def _ties_by_chance(values: Array) -> bool:
    """Whether a measurement fills the grid of its last digit, so that unrelated rows must tie."""
    gaps = np.diff(np.unique(values))
    return len(gaps) > _MOST_VALUES_ON_A_GRID and bool(np.median(gaps) < 1.5 * gaps.min())


def _candidates(subject: Subject) -> Iterator[CandidateGrouping]:
    if subject.estimated is None:
        return
    design, timed = subject.designs["m"], subject.limited and not subject.binary
    # Groups that lie around a random term's own vary as it lets them, or as its own check asks.
    modelled = [Grouping(term.codes) for term in design.random]
    modelled += [Grouping(process.codes) for process in design.processes]
    others: list[Sequence[str]] = []
    if isinstance(grouped := options_of(subject, "grouped"), GroupedOptions):
        others.append(grouped.by)
    if isinstance(temporal := options_of(subject, "temporal"), TemporalOptions):
        others.append([temporal.time])
    tried = [Grouping(units.combinations(units.label_keys(subject, by))[0] + 1) for by in others]
    for source, columns in _named(subject):
        codes = units.combinations(units.label_keys(subject, columns))[0]
        # A row with no value belongs with no other.
        codes[codes < 0] = codes.max() + 1 + np.arange(np.count_nonzero(codes < 0))
        grouping, listed = Grouping(codes), source == "column"
        fewest = FEW if listed else _FEWEST_GROUPS
        if not fewest <= grouping.size <= len(codes) / (1 if listed else _FEWEST_ROWS_IN_A_GROUP):
            continue
        if any(units.are_alike(grouping, other) for other in (*modelled, *tried)):
            continue
        if timed and ends_at_an_event(subject.estimated.model, grouping):
            continue
        if source == "value" and any(other.within(grouping) for other in modelled):
            continue
        tried.append(grouping)
        if (groups := units.SummedUnits(subject, codes)).free.sum() >= fewest:
            yield CandidateGrouping(source, columns, groups)


@dataclass(frozen=True)
class ClusteringRow:
    source: Source
    group_term: str
    groups: int
    ratio: float
    p_value: float


@dataclass(frozen=True)
class WorstClustering(ClusteringRow):
    predictors: Sequence[str]
    a_grouping: bool = True


@dataclass(frozen=True)
class ClusteringValues:
    worst: WorstClustering


class Clustering(Check):
    @classmethod
    def concerns(cls, subject: Subject) -> bool:
        return any(_candidates(subject))

    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        self.candidates = sorted(
            _candidates(subject), key=lambda c: (c.source == "value", c.groups.size, c.columns)
        )[:_MOST_GROUPINGS]

    def measure(self, batch: Batch) -> Measures:
        model_scores = coefficient_scores(self.subject, batch)
        return {
            index: units.scatter_ratio(
                groups.scores.measure(batch, model_scores)[:, groups.free],
                batch.group_weights(groups.covariate.sum(batch.weight)[:, groups.free]),
            )
            for index, (_, _, groups) in enumerate(self.candidates)
        }

    def _references(self, measures: Measures) -> list[Reference]:
        return [Reference.plain(ratios[:, 0]) for ratios in measures.values()]

    def evidence(self, measures: Measures) -> Array:
        return strongest([surprise(reference.values) for reference in self._references(measures)])

    def describe(self, measures: Measures) -> Description[ClusteringValues]:
        references = self._references(measures)
        rows = [
            ClusteringRow(
                source,
                ":".join(map(quote_name, columns)),
                groups.size,
                reference.observed / max(reference.expected, 1e-12),
                p_value(reference.values),
            )
            for (source, columns, groups), reference in zip(
                self.candidates, references, strict=True
            )
        ]
        worst = int(
            np.argmax(np.round([surprise(reference.values)[0] for reference in references], 6))
        )
        are_groupings = [self._is_a_grouping(candidate) for candidate in self.candidates]
        columns = self.candidates[worst].columns
        named = WorstClustering(
            **vars(rows[worst]), predictors=columns, a_grouping=are_groupings[worst]
        )
        return Description(
            ClusteringValues(named),
            named.ratio < policy.VARIANCE_RATIO,
            [Table("clustering", [row_of(row) for row in rows])],
            [Figure("clustering", [references[worst].histogram("Variance ratio of group sums")])],
            references[worst].decisive("ratio"),
            [
                MissingGrouping(
                    self.candidates[k].columns, p_value=row.p_value, is_worst=k == worst
                )
                for k, row in enumerate(rows)
                if are_groupings[k]
            ],
        )

    def _is_a_grouping(self, candidate: CandidateGrouping) -> bool:
        name = candidate.columns[0]
        if candidate.source != "value" or (column := self.subject.frame[name]).dtype.kind == "M":
            return True
        return ties_are_groups(name, as_numbers(column))


CHECK = Clustering
