"""Is a smooth's basis too small for the shape in the data?

The test is a score statistic for the shapes that a larger basis of the same kind would add, from
the smoothest to those of four times the size. They are first cleared of all that the model's own
columns could fit with no penalty, so the amount of smoothing does not enter. Each row of the table
is one smooth of the mean, with an unadjusted p-value. `larger` is its `written` term with the
`larger_k` that would take in the shapes found.

Source: a score test for added variables (Pregibon 1982). The choice of shapes is our own.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable, table_of
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import p_value, standardised, strongest, surprise
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.absorbed import coefficient_scores
from reportgen.checks.statistics.parts import combined, strongest_part
from reportgen.checks.statistics.reference import Reference
from reportgen.checks.subject import Subject
from reportgen.core.approximations import BASIS_SIZE_CELLS
from reportgen.core.arrays import Array
from reportgen.core.limits import MAX_BASIS_SIZE
from reportgen.core.results.suggestions import LargerBasis
from reportgen.inference.smooths import FittedSmooth
from reportgen.inputs.formula.curves import Curve
from reportgen.inputs.formula.splines import learn_spline

_GROWTH = (1.3, 2, 4)
_WEIGHTS = dict(enumerate(policy.BASIS_PARTS))
_ROUNDING = 1e-7


class FinerShapes:
    """`shapes` (m, n) are orthonormal in the weights, the smoothest first. Each of `counts` is the
    number in one test."""

    def __init__(self, subject: Subject, smooth: FittedSmooth, bends: Array) -> None:
        self.smooth, curve = smooth, smooth.block.term.curve
        root, size = np.sqrt(subject.observed.weight[0]), curve.spline.size
        fitted = subject.absorbing_columns * root
        weighted = bends * (curve.multiplier * root)[:, None]
        left = weighted
        if subject.baselines:
            left = (subject.baselines.centred(bends.T * curve.multiplier) * root).T
        left = left - fitted.T @ (fitted @ left)
        _, lengths, axes = np.linalg.svd(np.linalg.qr(left, mode="r"), full_matrices=False)
        room = min(
            int(np.sum(lengths > _ROUNDING * np.linalg.norm(weighted))),
            bends.shape[1] - smooth.block.term.matrix.shape[1],
            # With every free direction in the test, the statistic would be a constant.
            (np.count_nonzero(curve.multiplier) - size) // 2,
        )
        self.counts = (
            sorted({min(round(size * (g - 1)), room) for g in _GROWTH}) if room > 0 else []
        )
        mixing = axes[: max(room, 0)] / lengths[: max(room, 0), None]
        self.shapes = mixing @ left.T / np.maximum(root, 1e-150)

    def statistics(self, scores: Array) -> list[Array]:
        """For each test, the mean squared score, which is near 1 where nothing is missed."""
        squares = standardised(scores) ** 2
        return [squares[:, :count].mean(axis=-1) for count in self.counts]

    def parts(self, scores: Array) -> dict[int, Array]:
        return {k: surprise(statistic) for k, statistic in enumerate(self.statistics(scores))}


def _larger_bends(curve: Curve, most_added: int) -> Array | None:
    """The penalised columns of a larger basis, if the variable has the values for one."""
    spline = curve.spline
    size = min(round(_GROWTH[-1] * spline.size), spline.size + most_added, _largest_k(curve))
    if size <= spline.size:
        return None
    ends = None if spline.cycle is None else np.array(spline.cycle)
    return learn_spline(curve.points, spline.kind, size, ends).bent(curve.points)


def _largest_k(curve: Curve) -> int:
    return min(len(np.unique(curve.points, axis=0)), MAX_BASIS_SIZE)


@dataclass(frozen=True)
class BasisRow:
    term: str
    label: str
    k: int
    effective_df: float
    written: str
    larger: str
    larger_k: int
    p_value: float


@dataclass(frozen=True)
class BasisSizeValues:
    worst: BasisRow
    untested: int


class BasisSize(Check):
    @classmethod
    def concerns(cls, subject: Subject) -> bool:
        return bool(subject.fitted) and any(design.smooths for design in subject.designs.values())

    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        smooths = [smooth for smooth in subject.smooths if smooth.block.part == "m"]
        if not smooths:
            raise NotApplicable("no_smooths")
        most_added = max(BASIS_SIZE_CELLS // (len(subject.y) * len(smooths)), 3)
        curves = {smooth.block.term.curve.call.node: smooth.block.term.curve for smooth in smooths}
        larger = {node: _larger_bends(curve, most_added) for node, curve in curves.items()}
        pairs = ((smooth, larger[smooth.block.term.curve.call.node]) for smooth in smooths)
        finer = (
            FinerShapes(subject, smooth, bends) for smooth, bends in pairs if bends is not None
        )
        self.tested = [shapes for shapes in finer if shapes.counts]
        if not self.tested:
            raise NotApplicable("no_larger_basis")

    def measure(self, batch: Batch) -> Measures:
        """Over the scatter that the model's columns could not fit. The whole scatter is smaller in
        the data than in replicates that are not refitted."""
        subject, weight = self.subject, self.subject.observed.weight[0]
        left = batch.score - weight * (
            coefficient_scores(subject, batch) @ subject.absorbing_columns
        )
        spare = max(1 - len(subject.absorbing_columns) / len(weight), 1 / len(weight))
        scale = np.sqrt(np.maximum(np.vecdot(left, left) / (spare * weight.sum()), 1e-300))[:, None]
        return {
            ("scores", index): batch.score @ finer.shapes.T / scale
            for index, finer in enumerate(self.tested)
        }

    def _by_smooth(self, measures: Measures) -> list[Array]:
        pairs = zip(self.tested, measures.values(), strict=True)
        return [surprise(combined(finer.parts(scores), _WEIGHTS)) for finer, scores in pairs]

    def evidence(self, measures: Measures) -> Array:
        return strongest(self._by_smooth(measures))

    def describe(self, measures: Measures) -> Description[BasisSizeValues]:
        by_smooth, rows, references, sizes = self._by_smooth(measures), [], [], []
        for finer, scores, evidence in zip(self.tested, measures.values(), by_smooth, strict=True):
            smooth, test = finer.smooth.block.term, strongest_part(finer.parts(scores), _WEIGHTS)
            curve, count = smooth.curve, finer.counts[test]
            size = curve.spline.size
            larger = min(size * (2 if count <= size else 4), _largest_k(curve))
            rows.append(
                BasisRow(
                    term=smooth.name,
                    label=curve.label,
                    k=size,
                    effective_df=finer.smooth.posterior.effective_df,
                    written=curve.call.node.text,
                    larger=curve.call.with_size(larger),
                    larger_k=larger,
                    p_value=p_value(evidence),
                )
            )
            references.append(Reference.plain(finer.statistics(scores)[test]))
            sizes.append(self._departure(scores[:, :count], curve))
        worst = int(np.argmax([evidence[0] for evidence in by_smooth]))
        clear = [k for k, row in enumerate(rows) if row.p_value <= self.subject.config.alpha]
        return Description(
            BasisSizeValues(rows[worst], len(self.subject.smooths) - len(rows)),
            max(sizes[k] for k in clear or [worst]) < policy.MISSING_CURVE,
            [table_of("basis_size", rows)],
            decisive=references[worst].decisive("score"),
            suggestions=[LargerBasis(rows[worst].written, rows[worst].larger)],
        )

    def _departure(self, scores: Array, curve: Curve) -> float:
        """The root mean square of the missed shape, beyond what noise gives, in residual SDs."""
        squares, rows = np.sum(scores**2, axis=-1), curve.multiplier != 0
        information = min(rows.sum(), self.subject.row_information[rows].sum())
        return float(np.sqrt(max(squares[0] - squares[1:].mean(), 0) / information))


CHECK = BasisSize
