"""The mean's columns as each data set's own fit sees them, with cluster effects adjusting too."""

from functools import cached_property

import numpy as np

from reportgen.checks.replication.events.batches import LimitedBatch
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.core.arrays import Array
from reportgen.engine.fitting.partial.likelihood import CoupledDerivatives


class Leverage:
    """`columns` are (p, n). Results have an entry for each of the batch's fits."""

    def __init__(self, batch: FittedBatch, columns: Array) -> None:
        self._batch, self._columns, self._weight = batch, columns, batch.fit_weight
        self._random, self._codes = batch.structure.random, None
        patterns = batch.structure.patterns
        if patterns and patterns.share(columns):
            self._random, self._codes = patterns.random, patterns.codes
            self._columns = columns[:, patterns.first]
            self._weight = self._weight[:, patterns.first] * np.bincount(patterns.codes)

    @cached_property
    def _adjusted(self) -> Array:
        """The columns, less what the cluster effects would take from them: (B or 1, p, n)."""
        if (random := self._random) is None:
            return self._columns[None]
        theta = self._batch.structure.theta(self._batch.solution.parameters)
        cross_products = random.weighted_crossprod(theta, self._weight, self._columns)
        absorbed = random.predict(theta, self._batch.precision.solve(cross_products))
        return self._columns - absorbed.swapaxes(0, 1)

    @cached_property
    def information(self) -> Array:
        """About the columns' coefficients, (B, p, p)."""
        return (self._adjusted * self._weight[:, None]) @ self._columns.T

    def squared_shifts(self) -> Array:
        """For a partial likelihood, the square of how far each row's own score moves the
        coefficients, in standard errors: (B, n)."""
        batch = self._batch
        assert isinstance(batch, LimitedBatch)
        derivatives = batch.derivatives
        assert isinstance(derivatives, CoupledDerivatives)
        columns = self._adjusted.swapaxes(0, 1)
        information = self.information if self._random else derivatives.information(columns)
        scores = derivatives.scores(columns).swapaxes(0, 1)
        solved = np.linalg.pinv(information, hermitian=True) @ scores
        return np.einsum("bpn,bpn->bn", solved, scores)

    def of_rows(self) -> tuple[Array, Array]:
        """Each row's leverage through the coefficients, and in all: (B, n) each."""
        solved = np.linalg.pinv(self.information, hermitian=True) @ self._adjusted
        variance = np.einsum("...pn,...pn->...n", solved, self._adjusted)
        if self._codes is not None:
            variance = variance.take(self._codes, axis=-1)
        fixed = self._batch.fit_weight * variance / self._batch.noise_share
        return fixed, fixed + self._batch.cluster_leverage
