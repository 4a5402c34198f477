"""Likelihoods from which each stratum's baseline has been removed: Cox's, and the conditional one
of matched sets.

These are no sums over rows, so their second derivatives in the rows' predictors form a full matrix.
It is never built: multiplying by it costs no more than the first derivatives do.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.derivatives import Depth
from reportgen.engine.families.likelihood import Likelihood, Predictors
from reportgen.engine.families.responses import Responses


class CoupledDerivatives(dict[str, Array], ABC):
    """The value is shared out among the rows, and "m" is exact. But "mm" is only what each row's
    second derivative would be if the baseline were known. Columns are (k, B, n) or (k, 1, n)."""

    @abstractmethod
    def curvature_times(self, columns: Array) -> Array:
        """Minus the matrix of second derivatives, times each column."""

    @property
    def row_weights(self) -> Array:
        """Under which the information is about a weighted sum of squares of the columns, each less
        its mean among the rows that it is compared with."""
        return -self["mm"]

    def information(self, columns: Array) -> Array:
        """About the columns' coefficients, (B, k, k)."""
        return self.curvature_times(columns).swapaxes(0, 1) @ columns.transpose(1, 2, 0)

    @abstractmethod
    def scores(self, columns: Array) -> Array:
        """Each row's part in the score of each column, allowing for its pull on the baseline."""


@dataclass(frozen=True)
class PartialLikelihood(Likelihood, ABC):
    """`strata` (n,) are codes from zero, of rows that share a baseline."""

    strata: Array = field(kw_only=True)

    @property
    def can_be_summed(self) -> bool:
        return False

    def derivatives(
        self,
        responses: Responses,
        predictors: Predictors,
        depth: Depth = Depth.FIXED,
        latent: Sequence[str] = (),
    ) -> CoupledDerivatives:
        return self.at(self.prepared(responses), predictors.m)

    @abstractmethod
    def at(self, responses: Responses, eta: Array) -> CoupledDerivatives:
        """For `prepared` responses."""

    def constant(self, responses: Responses) -> Array:
        return np.zeros(len(responses))
