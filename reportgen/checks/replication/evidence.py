"""From statistics to p-values, and from many p-values to one verdict.

Arrays have a leading axis over data sets, with the observed data first. Each function treats every
data set alike, so under a correct model the observed one ranks anywhere with equal chance.
"""

from collections.abc import Sequence

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.results.records import is_far_below

_DIGITS = 9  # statistics that agree this far are ties
_GROSS = 5.0  # on the scale of `surprise`
# A count of replicates is about Poisson, so its square root has a standard error of 1/2.
_PLAIN = 3 / 2
_REPLICATES_FOR_A_COLUMN = 20


def p_value(statistic: Array) -> float:
    """(1 + replicates at least as large) / (1 + replicates)."""
    return float(np.mean(statistic >= statistic[0]))


def surprise(statistic: Array) -> Array:
    """-log of each data set's upper-tail p-value: a scale on which any two statistics compare.

    Ranks cannot tell 'the largest' from 'far beyond all others'. So the top few are placed by an
    exponential tail, whose scale for each comes from the others. This breaks ties between
    statistics, and lets a check with little weight flag a gross fault.
    """
    values = np.round(np.nan_to_num(statistic, nan=1e100, posinf=1e100, neginf=-1e100), _DIGITS)
    count, ordered = len(values), np.sort(values)
    result = np.log(count / (count - np.searchsorted(ordered, values)))
    top = min(count // 2, max(10, count // 40))
    excess = values - ordered[-top - 1]
    beyond = excess > 0
    if beyond.any():
        excess = excess[beyond]
        others = (excess.sum() - excess) / max(len(excess) - 1, 1)
        spans = excess / np.maximum(others, excess.max() / 1000)
        result[beyond] = np.log(count / len(excess)) + 20 * np.log1p(spans / 20)
    return result


def strongest(evidence: Sequence[Array], weights: Sequence[float] | None = None) -> Array:
    """Weighted min-p over surprises."""
    shares = np.ones(len(evidence)) if weights is None else np.array(weights)
    return np.max(np.array(evidence) + np.log(shares / shares.sum())[:, None], axis=0)


def two_sided(statistic: Array, upper: float = 1.0) -> Array:
    """`upper` is the weight of the upper tail, where the lower tail's is 1."""
    return strongest([surprise(statistic), surprise(-statistic)], [upper, 1.0])


def standardised(vectors: Array) -> Array:
    """Each column, centred and scaled over the data sets."""
    centred = vectors - vectors.mean(axis=0)
    return centred / np.maximum(centred.std(axis=0), 1e-12)


def squared_length(vectors: Array) -> Array:
    """The Mahalanobis distance of each short vector, (N, k), from the others."""
    axes, lengths, _ = np.linalg.svd(standardised(vectors), full_matrices=False)
    return len(vectors) * np.sum(axes[:, lengths > 1e-6 * lengths.max()] ** 2, axis=-1)


def has_covariance(scores: Array) -> bool:
    """Whether the data sets (N, k) are enough for their covariance to help."""
    return bool(len(scores) >= _REPLICATES_FOR_A_COLUMN * scores.shape[1])


def joint_statistic(scores: Array) -> Array:
    """Of scores (N, k) that are about uncorrelated, and alike in variance."""
    if has_covariance(scores):
        return squared_length(scores)
    return np.sum((scores - scores.mean(axis=0)) ** 2, axis=-1)


def adjusted_p_values(evidence: Sequence[Array], weights: Sequence[float]) -> Array:
    """Westfall and Young's (1993) step-down min-p, weighted."""
    scores = _scores(evidence, weights)
    order = np.argsort(-scores[:, 0], kind="stable")
    remaining = np.maximum.accumulate(scores[order[::-1]], axis=0)[::-1]
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate([p_value(row) for row in remaining])
    return adjusted


def flag_margins(
    evidence: Sequence[Array], weights: Sequence[float], level: float
) -> tuple[Array, Array]:
    """For each check, whether the data clears what a flag at `level` needs in each of two ways.

    By count, it is beaten by plainly fewer replicates than the check would flag. A check with
    little weight flags too few for that. It is gross if it is over a hundred times rarer than is
    needed, going by the exponential tail, whose scale rests on few replicates.
    """
    scores = _scores(evidence, weights)
    critical = np.quantile(scores[:, 1:].max(axis=0), 1 - level)
    beaten_by, flagged = (np.sum(scores >= least, axis=-1) for least in (scores[:, :1], critical))
    return np.sqrt(flagged) - np.sqrt(beaten_by) >= _PLAIN, scores[:, 0] > critical + _GROSS


def _scores(evidence: Sequence[Array], weights: Sequence[float]) -> Array:
    return np.array([surprise(statistic) for statistic in evidence]) + np.log(weights)[:, None]


def is_borderline(p: float, adjusted: float, alpha: float, replicates: int) -> bool:
    """Whether another seed could well move the adjusted p-value across alpha.

    The result hangs on how many replicates beat the observed statistic.
    """
    beaten_by = p * (replicates + 1)
    at_threshold = beaten_by * alpha / adjusted
    if beaten_by < 1.5 and is_far_below(adjusted, alpha):
        return False  # far beyond every replicate, which the count cannot show
    return bool(abs(np.sqrt(beaten_by) - np.sqrt(at_threshold)) < _PLAIN)
