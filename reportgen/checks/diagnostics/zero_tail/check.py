"""Variation in rates raises both the zeros and the tail, so zeros alone show no separate process.

Warton (2005) makes that case. The table that reads the two together is our own.

`pattern` is the decision table's row, from `zeros` and `broader` (each high, low or typical). It is
`undecided` where only the zeros are high, but overdispersion could well have given that result.
`summaries` has each summary with its deciding interval (`lower`, `upper`, `side`), and the plain
`conditional_*` and `unconditional_*` ones, which are the same unless the model is `mixed`.
`plain_patterns` are what those plain intervals would read. Under refit the broader summaries are
judged as one group, so one of them can cross its own interval while `broader` is typical; they take
the zeros as given; and `positive_spread` (variance over what the model allows) decides in place of
`positive_sd`. The `where` table and figure are added when any check flags the model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description
from reportgen.checks.covariates import Covariate, from_codes
from reportgen.checks.diagnostics.dispersion import overdispersion_score
from reportgen.checks.diagnostics.zero_tail.locate import locate
from reportgen.checks.diagnostics.zero_tail.reading import (
    Pattern,
    broader_evidence,
    broader_side,
    read_pattern,
    strongest_summary,
)
from reportgen.checks.diagnostics.zero_tail.summaries import (
    ZEROS,
    Summaries,
    Summary,
    automatic_threshold,
    continuous_threshold,
    fitted_threshold,
)
from reportgen.checks.diagnostics.zeros import (
    is_small_gap,
    require_zeros,
    zeros_evidence,
)
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.empirical import Supplied
from reportgen.checks.replication.evidence import surprise
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.runner import Measures
from reportgen.checks.replication.sources import Simulator
from reportgen.checks.replication.streams import OBSERVED, Purpose
from reportgen.checks.statistics.parts import combined, strongest_part
from reportgen.checks.statistics.reference import Reference, Side
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.results.charts import Cell, Figure, Table
from reportgen.inputs.config import ZeroTailOptions

_PLAIN_TARGETS = ("conditional", "unconditional")
_SCORE = "overdispersion", "score"
_ROW_COUNTS = ("zeros", "tail")
_WHOLE = (*_ROW_COUNTS, "cluster_total", "cluster_zeros")
_ORDER = (
    *_ROW_COUNTS,
    "positive_spread",
    "positive_sd",
    "cluster_total",
    "cluster_zeros",
    "cluster_sd",
)


@dataclass(frozen=True)
class TestedSummary:
    summary: str
    threshold: float | None


@dataclass(frozen=True)
class ZeroTailValues:
    counts: bool
    tested: TestedSummary
    pattern: Pattern
    zeros: Side
    broader: Side
    plain_patterns: Mapping[str, Pattern]
    mixed: bool
    thresholds: Sequence[float]
    automatic_threshold: bool
    cluster: str | None


class ZeroTail(Check):
    def __init__(self, subject: Subject, options: ZeroTailOptions) -> None:
        super().__init__(subject, options)
        require_zeros(subject)
        self.automatic = not options.thresholds
        thresholds = options.thresholds or [self._threshold()]
        self.summaries = Summaries(tuple(sorted(thresholds)), self._cluster(options.cluster))
        self.mixed = subject.draws_effects

    def _threshold(self) -> float:
        source = self.subject.source
        if isinstance(source, Supplied) and not self.subject.counts:
            return continuous_threshold(source.model.replicates)
        if not self.subject.counts:
            return fitted_threshold(self.subject.observed.distribution)
        return automatic_threshold(self.subject.observed.distribution)

    def _cluster(self, column: str | None) -> Covariate | None:
        subject = self.subject
        if column:
            cluster = subject.factor(column)
            return cluster if cluster.size > 1 else None
        terms = subject.designs["m"].random if subject.designs else ()
        for term in sorted(terms, key=lambda term: (-len(term.levels), term.group)):
            if len(term.levels) < len(subject.y):
                levels = subject.shown_levels(term.levels, term.codes)
                return from_codes(
                    term.group, subject.label(term.group), "cluster", term.codes, levels
                )
        return None

    def measure(self, batch: Batch) -> Measures:
        by_target = {
            target: self.summaries.plain(y) for target, y in self._plain_data(batch).items()
        }
        measures: Measures = {}
        if self.subject.refits:
            assert isinstance(batch, FittedBatch)
            by_target["refit"] = self.summaries.centred(batch)
            if not self.subject.zero_part and (score := overdispersion_score(batch)) is not None:
                measures[_SCORE] = score
        return measures | {
            (t, name): summary for t in by_target for name, summary in by_target[t].items()
        }

    def _plain_data(self, batch: Batch) -> dict[str, Array]:
        source = self.subject.source
        drawn_as = "conditional" if source.target == "conditional" else "unconditional"
        if not self.mixed or not isinstance(source, Simulator):
            return {drawn_as: batch.y}
        if batch.indices[0] == OBSERVED:
            return dict.fromkeys(_PLAIN_TARGETS, batch.y)
        if drawn_as == "conditional":
            return {
                drawn_as: batch.y,
                "unconditional": source.draw(batch.indices, Purpose.REPLICATE, True)[0].values,
            }
        return {
            drawn_as: batch.y,
            "conditional": source.draw(batch.indices, Purpose.CONDITIONAL, False)[0].values,
        }

    def _references(self, measures: Measures, target: str) -> dict[Summary, Reference]:
        references = {}
        for (measured_as, name), measured in measures.items():
            if measured_as != target:
                continue
            whole = name.kind in _WHOLE and (self.subject.counts or name.kind != "cluster_total")
            if target != "refit":
                references[name] = Reference.plain(measured, whole)
            elif name.kind in _ROW_COUNTS:
                references[name] = Reference.centred(measured, whole)
            else:
                references[name] = Reference.plain(
                    self._possible(name, Reference.centred(measured).values), whole
                )
        return references

    def _possible(self, name: Summary, values: Array) -> Array:
        """Carrying a departure over from another fit can give a value that no data could have."""
        cluster = self.summaries.cluster
        return np.clip(
            values, 0, cluster.counts.max() if cluster and name.kind == "cluster_zeros" else None
        )

    def _parts(self, references: dict[Summary, Reference]) -> dict[str, Array]:
        return {
            "zeros": surprise(zeros_evidence(references[ZEROS])),
            "high": surprise(broader_evidence(references, 1)),
            "low": surprise(broader_evidence(references, -1)),
        }

    def evidence(self, measures: Measures) -> Array:
        references = self._references(measures, self.subject.source.target)
        return combined(self._parts(references), policy.ZERO_TAIL_PARTS)

    def describe(self, measures: Measures) -> Description[ZeroTailValues]:
        refits, cluster = self.subject.refits, self.summaries.cluster
        deciding = self._references(measures, self.subject.source.target)
        plain = {
            t: references for t in _PLAIN_TARGETS if (references := self._references(measures, t))
        }
        if self.subject.fitted and not self.mixed:
            plain = dict.fromkeys(_PLAIN_TARGETS, next(iter(plain.values())))
        names = dict.fromkeys([*deciding, *next(iter(plain.values()))])
        rows = [
            self._row(name, deciding, plain)
            for name in sorted(names, key=lambda n: _ORDER.index(n.kind))
        ]
        part = strongest_part(self._parts(deciding), policy.ZERO_TAIL_PARTS)
        tested = (
            ZEROS if part == "zeros" else strongest_summary(deciding, 1 if part == "high" else -1)
        )
        score = Reference.centred(measures[_SCORE]).values if _SCORE in measures else None
        values = ZeroTailValues(
            counts=self.subject.counts,
            tested=TestedSummary(*tested),
            pattern=read_pattern(deciding, refits, score),
            zeros=deciding[ZEROS].side,
            broader=broader_side(deciding, refits),
            plain_patterns={
                target: read_pattern(references, False) for target, references in plain.items()
            },
            mixed=self.mixed,
            thresholds=self.summaries.thresholds,
            automatic_threshold=self.automatic,
            cluster=cluster.name if cluster else None,
        )
        crossed = (name for name in deciding if deciding[name].side != "typical")
        return Description(
            values,
            all(self._is_small(name, deciding[name]) for name in crossed),
            [Table("summaries", rows)],
            decisive=deciding[tested].decisive(tested.kind),
        )

    def _row(
        self,
        name: Summary,
        deciding: dict[Summary, Reference],
        plain: dict[str, dict[Summary, Reference]],
    ) -> dict[str, Cell]:
        row: dict[str, Cell] = {"summary": name.kind, "threshold": name.threshold}
        row |= {"observed": None, "expected": deciding[name].expected if name in deciding else None}
        columns = {"": deciding} | {
            f"{target}_": plain.get(target, {}) for target in _PLAIN_TARGETS
        }
        for prefix, references in columns.items():
            cells: tuple[Cell, ...] = (None, None, None)
            if reference := references.get(name):
                row["observed"], cells = reference.observed, (*reference.interval, reference.side)
            row |= {
                prefix + key: cell
                for key, cell in zip(("lower", "upper", "side"), cells, strict=True)
            }
        return row

    def _is_small(self, name: Summary, reference: Reference) -> bool:
        gap = reference.observed - reference.expected
        if name.kind in _ROW_COUNTS:
            return is_small_gap(gap, reference.expected, len(self.subject.y))
        return abs(gap) < (policy.VARIANCE_RATIO - 1) * reference.expected

    def locate(self) -> tuple[Table, Figure] | None:
        return locate(self.subject, self.summaries)


CHECK = ZeroTail
