"""The mean's columns as each data set's own fit sees them, with cluster effects adjusting too."""

from functools import cached_property

import numpy as np

from reportgen.arrays import Array
from reportgen.fitting.precision import Precision
from reportgen.replication.refitted import FittedBatch

# Rows of a separated level weigh nothing, which would leave the information singular.
_LEAST_RELATIVE_WEIGHT = 1e-10


class Leverage:
    """`columns` are (p, n). Results have an entry for each of the batch's fits."""

    def __init__(self, batch: FittedBatch, columns: Array) -> None:
        self._columns, self._random = columns, batch.structure.random
        self._theta = batch.structure.theta(batch.solution.parameters)
        weight = batch.weight[: len(self._theta)]
        self._weight = np.maximum(weight, _LEAST_RELATIVE_WEIGHT * weight.mean(-1, keepdims=True))

    @cached_property
    def _precision(self) -> Precision:
        assert self._random is not None
        return Precision(self._random, self._theta, self._weight)

    @cached_property
    def _adjusted(self) -> Array:
        """The columns, less what the cluster effects would take from them: (B or 1, p, n)."""
        if self._random is None:
            return self._columns[None]
        pull = self._random.correlate(self._theta, self._columns[:, None] * self._weight)
        soaked = self._random.predict(self._theta, self._precision.solve(pull))
        return self._columns - soaked.swapaxes(0, 1)

    @cached_property
    def information(self) -> Array:
        """About the columns' coefficients, (B, p, p)."""
        return (self._adjusted * self._weight[:, None]) @ self._columns.T

    def of_rows(self) -> tuple[Array, Array]:
        """Each row's leverage through the coefficients, and in all: (B, n) each."""
        solved = np.linalg.pinv(self.information, hermitian=True) @ self._adjusted
        fixed = self._weight * np.einsum("...pn,...pn->...n", solved, self._adjusted)
        if self._random is None:
            return fixed, fixed
        return fixed, fixed + self._weight * self._precision.row_terms()[1]
