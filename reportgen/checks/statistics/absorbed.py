"""Scores for groups or for added columns, less what the model's coefficients could absorb.

These are the efficient scores of a score test for added variables (Pregibon 1982).
"""

import numpy as np

from reportgen.checks.covariates import Covariate
from reportgen.checks.replication.batch import Batch
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array

# A direction that the model already spans to within this share cannot be tested.
SMALLEST_FREE_SHARE = 0.002


class GroupScores:
    """`weights` (G,) are the sums' variances before absorption, and `overlap` (p, G) is their
    covariance with the scores of the model's own columns."""

    def __init__(self, subject: Subject, covariate: Covariate) -> None:
        self.covariate, self._subject = covariate, subject
        weight = subject.observed.weight[0]
        self.weights, self._total_weight = covariate.sum(weight), weight.sum()
        overlap = [covariate.sum(column * weight) for column in subject.absorbing_columns]
        self.overlap = np.reshape(overlap, (len(overlap), covariate.size))
        self.information = np.minimum(covariate.counts, covariate.sum(subject.row_information))

    @property
    def absorbed(self) -> Array:
        """How much of each group's weight the model's coefficients and baselines could take."""
        absorbed = np.sum(self.overlap**2, axis=0)
        if baselines := self._subject.baselines:
            absorbed = absorbed + baselines.absorbed(self.covariate.grouping)[: self.covariate.size]
        return absorbed

    def overlap_of(self, basis: Array) -> Array:
        """That of columns (G, k) that are constant within groups, with any baselines' beneath."""
        if not (baselines := self._subject.baselines):
            return self.overlap @ basis
        columns = np.pad(basis, [(0, 1), (0, 0)]).T[:, self.covariate.grouping.codes]
        return np.vstack([self.overlap @ basis, baselines.overlap(columns)])

    def measure(self, batch: Batch, model_scores: Array) -> Array:
        """(B, G), given `coefficient_scores`. Overdispersion alone does not enlarge them."""
        return (self.covariate.sum(batch.score) - model_scores @ self.overlap) / batch.score_scale

    def comparable(self, batch: Batch, model_scores: Array) -> Array:
        """The same, in the observed fit's units. Each refit has a dispersion of its own, and its
        bias would otherwise make every replicate's scores a little larger than the data's."""
        units = np.sqrt(self._total_weight / batch.total_weight)
        return self.measure(batch, model_scores) * units[:, None]


class AddedColumns:
    """Scores for `columns` (k, n) that a model might gain. `directions` (k, size) combine them into
    what the model does not span already, each with a variance of one."""

    def __init__(self, subject: Subject, columns: Array) -> None:
        weight = subject.observed.weight[0]
        self._total_weight, weighted = weight.sum(), columns * weight
        self._overlap = subject.absorbing_columns @ weighted.T
        whole = weighted @ columns.T
        lengths = np.sqrt(np.maximum(np.diag(whole), 1e-300))
        sizes, axes = np.linalg.eigh(whole / np.outer(lengths, lengths))
        spanned = sizes > 1e-10 * sizes.max()
        # Orthonormal first, so that which directions count as free does not follow the coding.
        whitening = axes[:, spanned] / np.sqrt(sizes[spanned]) / lengths[:, None]
        overlap = self._overlap @ whitening
        if subject.baselines:
            overlap = np.vstack([overlap, subject.baselines.overlap(columns) @ whitening])
        shares, axes = np.linalg.eigh(np.eye(spanned.sum()) - overlap.T @ overlap)
        free = shares > SMALLEST_FREE_SHARE
        self.directions = whitening @ axes[:, free] / np.sqrt(shares[free])
        self.size = int(free.sum())

    def scores(self, batch: Batch, sums: Array, model_scores: Array) -> Array:
        """(B, size), from the columns' `sums` with the rows' scores, as in `comparable`."""
        units = np.sqrt(self._total_weight / batch.total_weight)[:, None] / batch.score_scale
        return (sums - model_scores @ self._overlap) @ self.directions * units


def coefficient_scores(subject: Subject, batch: Batch) -> Array:
    """The scores of the columns that the model already has, (B, p)."""
    return batch.score_along(subject.absorbing_columns)


def implied_effects(scores: Array, jointly: bool = True) -> Array:
    """The observed scores over their variance: what adding those columns would estimate. Scores
    alone would understate an effect that cluster modes have absorbed."""
    centred = scores - scores[1:].mean(axis=0)
    if not jointly:
        return centred[0] / np.maximum(centred[1:].var(axis=0), 1e-12)
    return np.linalg.pinv(centred[1:].T @ centred[1:] / (len(scores) - 1)) @ centred[0]
