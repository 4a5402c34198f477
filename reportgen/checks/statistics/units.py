"""Residuals summed within units: times, locations, species or groups."""

from collections.abc import Sequence

import numpy as np

from reportgen.checks import policy
from reportgen.checks.covariates import Covariate
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import surprise, two_sided
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.statistics.absorbed import (
    SMALLEST_FREE_SHARE,
    GroupScores,
    coefficient_scores,
)
from reportgen.checks.statistics.reference import Reference, with_expectation
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.grouping import Grouping
from reportgen.inputs.formula import factor_codes


def combinations(keys: Sequence[Array]) -> tuple[Array, Array]:
    """Each row's code among the sorted combinations of `keys`, and a row for each code.
    A row with NaN in any key has the code -1."""
    rows = np.flatnonzero(np.isfinite(keys).all(axis=0))
    rows = rows[np.lexsort([key[rows] for key in reversed(keys)])]
    starts = np.any([np.diff(key[rows], prepend=np.nan) != 0 for key in keys], axis=0)
    codes = np.full(len(keys[0]), -1)
    codes[rows] = np.cumsum(starts) - 1
    return codes, rows[starts]


def label_keys(subject: Subject, columns: Sequence[str]) -> list[Array]:
    """Columns of labels, as keys for `combinations`."""
    codes = (factor_codes(subject.column(column))[0] for column in columns)
    return [np.where(labels < 0, np.nan, labels) for labels in codes]


def are_alike(first: Grouping, second: Grouping) -> bool:
    return bool(first.within(second) and second.within(first))


def scatter_ratio(scores: Array, variances: Array) -> Array:
    """The mean square of units' `scores` (B, G) over their `variances`, with its expectation and
    variance. The weights suit an extra variance that doubles an average unit's, so that no large
    unit decides alone."""
    weights = 1 / (variances + variances.mean(axis=-1, keepdims=True))
    shares = variances * weights
    total = shares.sum(axis=-1)
    spread = 2 * np.vecdot(shares, shares) / total**2
    return with_expectation(np.vecdot(scores * scores, weights) / total, np.ones(1), spread)


def tests_both_ways(subject: Subject) -> bool:
    """Fitting cluster effects evens out the data's residuals. Unless the replicates are fitted
    too, sums that are too small or correlations that are negative say nothing about the model."""
    return subject.refits or bool(subject.fitted and not subject.draws_effects)


def mostly_high(subject: Subject, statistic: Array) -> Array:
    if tests_both_ways(subject):
        return surprise(two_sided(statistic, policy.HIGH_TO_LOW))
    return surprise(statistic)


def excess(statistic: Array) -> float:
    reference = Reference.plain(statistic)
    return reference.observed - reference.expected


def _are_identified(fitted: Fitted) -> list[bool]:
    """For each ordinary random term, whether the design can tell its first variance."""
    blocks = fitted.random_blocks
    return [(k, 0, 0) not in fitted.identification.unidentified for k in range(len(blocks))]


class SummedUnits:
    """Rows with the code -1 are left out. A unit is `free` unless the model's coefficients fit its
    total exactly. `variance` is that of the model's random intercept for these units, or None."""

    def __init__(self, subject: Subject, codes: Array) -> None:
        self.subject, self.size = subject, int(codes.max()) + 1
        grouping = Grouping(np.where(codes < 0, self.size, codes))
        self.covariate = Covariate("", "", "cluster", grouping, self.size)
        self.scores = scores = GroupScores(subject, self.covariate)
        self.free = (scores.absorbed < (1 - SMALLEST_FREE_SHARE) * scores.weights) & (
            scores.weights > 1e-9 * scores.weights.mean()
        )
        self.random_groups = self._random_groups()
        self.variance = self._random_variance()

    def _random_groups(self) -> set[str]:
        """The groupings of the mean's random terms that are these very units."""
        present, mean = self.covariate.present, self.subject.designs.get("m")
        units = Grouping(self.covariate.grouping.codes[present])
        others = {t.group: Grouping(t.codes[present]) for t in (mean.random if mean else ())}
        return {name for name, other in others.items() if are_alike(units, other)}

    def _random_variance(self) -> float | None:
        fitted, same = self.subject.fitted, self.random_groups
        if fitted is None or not same:
            return None
        theta, blocks = fitted.theta, fitted.random_blocks
        # At the rows' average, since an intercept's own variance depends on where zero lies.
        loadings = [
            block.basis.columns.mean(axis=-1) @ block.factor(theta)
            for block, known in zip(blocks, _are_identified(fitted), strict=True)
            if known and block.part == "m" and block.term.group in same and block.has_level
        ]
        return float(sum(loading @ loading for loading in loadings)) if loadings else None

    @property
    def rows(self) -> int:
        return int(self.covariate.counts.sum())

    @property
    def rows_left_out(self) -> int:
        return len(self.subject.y) - self.rows

    def residuals(self, batch: Batch) -> Array:
        """Each unit's summed score over its standard deviation, (B, G), in units of the rows' own
        scatter. Where a unit has a random intercept, this is its standardised mode."""
        sums = self.scores.measure(batch, coefficient_scores(self.subject, batch))
        shrunk = (self.variance or 0) if isinstance(batch, FittedBatch) else 0
        weights = batch.group_weights(self.covariate.sum(batch.weight))
        return np.where(self.free, sums * np.sqrt(1 / weights + shrunk), 0)

    def centred(self, batch: Batch) -> Array:
        """The residuals, with a mean of 0 and a mean square of 1 over the free units."""
        residuals, count = self.residuals(batch), self.free.sum()
        residuals = (residuals - residuals.sum(axis=-1, keepdims=True) / count) * self.free
        return residuals / np.sqrt(np.vecdot(residuals, residuals) / count + 1e-300)[:, None]
