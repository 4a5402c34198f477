"""Do the coefficients vary more than the model's standard errors allow?

For each of the mean's terms, `ratio` is its sandwich variance over its variance under the model
(White 1980), divided by the dispersion, which has a check of its own. A term is taken after those
that do not contain it, and one with several `df` by its contrast with the largest ratio, so no
reference level or origin matters. The sandwich sums scores within `units`, which are those of the
robust intervals: clusters, or rows where that is null. It is biased low with few units, so the
replicates say what to expect. `worst` is the table's row with the smallest (unadjusted) p-value.
With many coefficients, `left_out` of them are not tested: those of wide terms, and of the weakest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable, row_of
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import p_value, strongest, surprise
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.leverage import Leverage
from reportgen.checks.statistics.panels import against_band, strongest_few
from reportgen.checks.statistics.reference import Reference
from reportgen.checks.statistics.term_spaces import (
    TermGroup,
    added_space,
    columns_of,
    strength,
    term_groups,
)
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.results.charts import Axis, Figure, Panel, Rule, Table
from reportgen.engine.fitting.grouping import Grouping
from reportgen.inference.units import FEW_UNITS, Units, independent_units

_MOST_COEFFICIENTS = 8
_MOST_SHOWN = 6
_LEAST_RATIO = 1e-3  # below this, a coefficient fits its own units exactly


@dataclass(frozen=True)
class RatioRow:
    term: str
    label: str
    df: int
    ratio: float
    expected: float
    p_value: float


@dataclass(frozen=True)
class WorstRatio(RatioRow):
    predictors: Sequence[str]


@dataclass(frozen=True)
class RobustVarianceValues:
    worst: WorstRatio
    units: str | None
    left_out: int


def _units(subject: Subject) -> Units | None:
    """None unless there is one set of them, which holds all that the model lets rows share."""
    assert subject.fitted is not None
    units, *crossed = independent_units(subject.fitted, subject.config, None)
    if crossed or units.kind not in ("row", "cluster") or units.count < FEW_UNITS:
        return None
    terms = (term for design in subject.designs.values() for term in design.random)
    return units if all(Grouping(t.codes).within(Grouping(units.codes)) for t in terms) else None


def _estimated(subject: Subject) -> dict[TermGroup, int]:
    """The terms, each with its number of coefficients that are not aliased."""
    assert subject.fitted is not None
    kept = set(subject.fitted.structure.bases["m"].kept)
    return {g: count for g in term_groups(subject) if (count := len(kept.intersection(g.columns)))}


def _influences(subject: Subject, observed: FittedBatch) -> Iterator[tuple[TermGroup, Array]]:
    """How far each row's score moves each of a term's contrasts, (df, n): for the simplest and
    then the strongest terms, as far as there is room."""
    basis, design = observed.structure.bases["m"], subject.designs["m"]
    columns = basis.of_every_row(len(subject.y))
    sizes, axes = np.linalg.eigh(Leverage(observed, columns).information[0])
    roots = np.sqrt(np.maximum(sizes, 1e-12 * sizes.max()))[:, None]
    # The design's columns and a constant, in axes along which the estimates are independent.
    whitened = roots * (axes.T @ (columns @ design.matrix))
    constant = np.linalg.norm(columns.mean(axis=-1)) > 0.999999 * basis.unit
    level = (roots * (axes.T @ columns.sum(axis=-1, keepdims=True)))[:, : int(constant)]
    groups, room = term_groups(subject), _MOST_COEFFICIENTS

    def priority(group: TermGroup) -> tuple[int, float]:
        involved = [other for other in groups if group.predictors <= other.predictors]
        return len(group.predictors), -strength(subject, columns_of(involved))

    estimated = _estimated(subject)
    for group in sorted(estimated, key=priority):
        if estimated[group] > room + 1 or not room:  # one more, since a constant may be among them
            continue
        others = columns_of([other for other in groups if not group.predictors <= other.predictors])
        space = added_space(np.hstack([level, whitened[:, others]]), whitened[:, group.columns])
        if 0 < space.shape[1] <= room:
            room -= space.shape[1]
            yield group, (axes @ (space / roots)).T @ columns


def _largest_ratio(robust: Array, model: Array) -> Array:
    """Over all the contrasts, given the two covariances (B, df, df) of some that span them."""
    sizes, axes = np.linalg.eigh(model)
    axes = axes / np.sqrt(np.maximum(sizes, 1e-12 * sizes[..., -1:] + 1e-300))[..., None, :]
    return np.asarray(np.linalg.eigvalsh(np.nan_to_num(axes.mT @ robust @ axes))[..., -1])


class RobustVariance(Check):
    @classmethod
    def concerns(cls, subject: Subject) -> bool:
        """Beside a zero part or thresholds, the mean's scores alone do not give the variance."""
        if not subject.estimated or subject.zero_part or subject.ordered:
            return False
        latent = any(design.smooths or design.processes for design in subject.designs.values())
        return not latent and bool(_estimated(subject)) and _units(subject) is not None

    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        fitted, units, observed = subject.fitted, _units(subject), subject.observed
        assert fitted and units
        if not isinstance(observed, FittedBatch) or (subject.draws_effects and not subject.refits):
            raise NotApplicable("needs_refit")
        influences = dict(_influences(subject, observed))
        self.terms = [group for group in term_groups(subject) if group in influences]
        if not self.terms:
            raise NotApplicable("terms_too_wide", most=_MOST_COEFFICIENTS)
        self.influence = np.vstack([influences[group] for group in self.terms])
        ends = np.cumsum([0, *(len(influences[group]) for group in self.terms)])
        self.places = [slice(*pair) for pair in pairwise(ends)]
        self.left_out = sum(n for g, n in _estimated(subject).items() if g not in influences)
        # The pairs of contrasts that share a term, and each row's product for them.
        self.pairs = np.hstack(
            [np.add(np.tril_indices(p.stop - p.start), p.start) for p in self.places]
        )
        self.products = self.influence[self.pairs[0]] * self.influence[self.pairs[1]]
        self.units = units
        self.clusters = Grouping(units.codes) if units.kind == "cluster" else None

    def measure(self, batch: Batch) -> Measures:
        assert isinstance(batch, FittedBatch)
        if self.clusters:
            sums = self.clusters.sum(batch.score[:, None] * self.influence)
            robust = sums @ sums.mT
        else:
            robust = self._summed(batch.score**2)
        if batch.structure.random:
            model = Leverage(batch, self.influence).information
        else:
            model = self._summed(batch.weight)
        model = np.nan_to_num(model)
        ratios = [_largest_ratio(robust[:, p, p], model[:, p, p]) for p in self.places]
        return {"ratios": np.stack(ratios, axis=-1) / batch.score_scale**2}

    def _summed(self, rows: Array) -> Array:
        """Each term's block of the contrasts' covariance, given the rows' variances (B, n)."""
        blocks = np.zeros((len(rows), len(self.influence), len(self.influence)))
        blocks[:, *self.pairs] = blocks[:, *self.pairs[::-1]] = rows @ self.products.T
        return blocks

    def _by_term(self, measures: Measures) -> list[Array]:
        return [surprise(ratios) for ratios in np.maximum(measures["ratios"], _LEAST_RATIO).T]

    def evidence(self, measures: Measures) -> Array:
        return strongest(self._by_term(measures))

    def describe(self, measures: Measures) -> Description[RobustVarianceValues]:
        by_term = self._by_term(measures)
        references = [Reference.plain(ratios) for ratios in measures["ratios"].T]
        rows = [
            RatioRow(
                term.name,
                " × ".join(
                    " / ".join(map(self.subject.label, self.subject.columns_of(predictor)))
                    for predictor in self.subject.predictors_in(term.variables)
                ),
                int(place.stop - place.start),
                reference.observed,
                reference.expected,
                p_value(evidence),
            )
            for term, place, reference, evidence in zip(
                self.terms, self.places, references, by_term, strict=True
            )
        ]
        strengths = [evidence[0] for evidence in by_term]
        worst = int(np.argmax(np.round(strengths, 6)))
        named = WorstRatio(**vars(rows[worst]), predictors=self.terms[worst].variables)
        shown = strongest_few(range(len(rows)), strengths, _MOST_SHOWN)
        layers = against_band(np.arange(len(shown)), measures["ratios"][:, shown], horizontal=True)
        axes = Axis("Sandwich over model variance"), Axis(categories=[rows[k].label for k in shown])
        return Description(
            RobustVarianceValues(named, self.units.name or None, self.left_out),
            named.ratio < policy.VARIANCE_RATIO * named.expected,
            [Table("robust_variance", [row_of(row) for row in rows])],
            [Figure("robust_variance", [Panel(*axes, [Rule(x=1), *layers])])],
            references[worst].decisive("ratio"),
        )


CHECK = RobustVariance
