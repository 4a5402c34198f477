"""Data sets, each with the distribution that it is scored against.

The observed data is a batch of one, so it goes through the very code that replicates do.
Everything is computed on first use, and shared among the checks. Arrays are (B, n).
"""

from functools import cached_property

import numpy as np

from reportgen.checks.replication.streams import Purpose, Streams
from reportgen.core.arrays import Array
from reportgen.engine.families.distribution import Distribution, Placement

_SMALLEST_VARIANCE = 1e-200


class Batch:
    """`frequencies` is how many of the smallest counts need an expected frequency."""

    def __init__(
        self,
        y: Array,
        distribution: Distribution,
        indices: Array,
        streams: Streams,
        frequencies: int,
    ) -> None:
        self.y, self.distribution, self.indices = y, distribution, indices
        self.streams, self.frequencies = streams, frequencies
        self._along: tuple[Array, Array] | None = None

    @cached_property
    def mean(self) -> Array:
        return np.broadcast_to(self.distribution.moments[0], self.y.shape)

    @cached_property
    def variance(self) -> Array:
        variance = np.maximum(self.distribution.moments[1], _SMALLEST_VARIANCE)
        return np.broadcast_to(variance, self.y.shape)

    @cached_property
    def residual(self) -> Array:
        return self.y - self.mean

    @cached_property
    def squared_pearson(self) -> Array:
        return self.residual * self.residual / self.variance

    @cached_property
    def slope(self) -> Array:
        """How fast the mean moves with its linear predictor. Where there is no such predictor,
        this is the standard deviation, which makes `score` the Pearson residual."""
        return np.sqrt(self.variance)

    @cached_property
    def weight(self) -> Array:
        return self.slope * self.slope / self.variance

    @cached_property
    def total_weight(self) -> Array:
        return self.weight.sum(axis=-1)

    def group_weights(self, sums: Array) -> Array:
        """What to take for the variances of groups' scores, given the `sums` of their weights."""
        return np.maximum(sums, 1e-150)

    @cached_property
    def shrinkage(self) -> Array:
        """The share of a row's variance that fitted cluster effects take up, on average: (B,)."""
        return np.zeros(len(self.y))

    @cached_property
    def score(self) -> Array:
        """The quasi-score for the mean's predictor. Its variance is `weight`."""
        return self.residual * self.slope / self.variance

    def score_along(self, columns: Array) -> Array:
        """The scores' products with `columns` (p, n), which several checks ask for: (B, p)."""
        if self._along is None or self._along[0] is not columns:
            self._along = columns, self.score @ columns.T
        return self._along[1]

    @cached_property
    def squared_score(self) -> Array:
        """The score's square over its variance."""
        return self.squared_pearson

    @cached_property
    def score_scale(self) -> Array:
        """How much more the scores vary than the model says, as a standard deviation, (B, 1)."""
        ratio = np.vecdot(self.score, self.score) / self.total_weight
        return np.sqrt(np.maximum(ratio, 1e-12))[:, None]

    @cached_property
    def placement(self) -> Placement:
        return self.distribution.place(self.y, self.frequencies)

    @cached_property
    def mass(self) -> Array:
        """P(Y = y), which is zero for a continuous response."""
        return self.placement.at_most - self.placement.below

    @cached_property
    def rank(self) -> Array:
        """The quantile residual less 1/2, with its jitter averaged out. Its mean is zero."""
        return self.placement.below + (self.mass - 1) / 2

    @cached_property
    def spread(self) -> Array:
        """The same average of the residual's squared distance from 1/2, less its expectation."""
        return self.rank * self.rank + (self.mass * self.mass - 1) / 12

    @cached_property
    def randomised(self) -> Array:
        """Randomised quantile residuals (Dunn and Smyth 1996): for showing, never for deciding."""
        jitter = self.streams.uniforms(Purpose.JITTER, self.indices, self.y.shape[-1])
        return np.clip(self.placement.at_most - jitter * self.mass, 0, 1)

    @cached_property
    def is_zero(self) -> Array:
        return self.y == 0

    @cached_property
    def zero_probability(self) -> Array:
        return np.broadcast_to(self.distribution.at_zero(), self.y.shape)
