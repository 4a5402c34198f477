"""The latent values' precision under a partial likelihood, whose rows are coupled by its baseline.

A few values get the whole matrix. With many, the coupling hardly moves the determinant, which is
then that of the sparse precision for a baseline that is known but for its level (compare Therneau,
Grambsch and Pankratz 2003). Solves are exact either way.
"""

from functools import cached_property

import numpy as np

from reportgen.core.approximations import COUPLED_LATENT_VALUES
from reportgen.core.arrays import Array
from reportgen.engine.fitting.dense import inverse_and_log_determinant
from reportgen.engine.fitting.partial.likelihood import CoupledDerivatives
from reportgen.engine.fitting.precision import Precision
from reportgen.engine.fitting.random_effects import RandomEffects
from reportgen.engine.fitting.terms.prior import Prior

_ITERATIONS = 100
_TOLERANCE = 1e-16  # of a squared residual, relative to the first


class CoupledPrecision(Precision):
    """Leverages are those for a known baseline."""

    def __init__(
        self,
        random: RandomEffects,
        theta: Array,
        derivatives: CoupledDerivatives,
        prior: Prior | None = None,
    ) -> None:
        super().__init__(random, theta, -derivatives["mm"], prior)
        self._derivatives = derivatives
        self._is_whole = random.drawn <= COUPLED_LATENT_VALUES

    def _unit_vectors(self, start: int = 0) -> Array:
        size = self._random.size
        return np.repeat(np.eye(size - start, size, start)[:, None], len(self._theta), axis=1)

    @cached_property
    def _inverse_and_log_determinant(self) -> tuple[Array, Array]:
        units = self._unit_vectors()
        from_data = self._derivatives.information(self._random.predict(self._theta, units))
        return inverse_and_log_determinant(
            from_data + self.prior.precision_times(units).swapaxes(0, 1)
        )

    def log_determinant(self) -> Array:
        if self._is_whole:
            return self._inverse_and_log_determinant[1]
        weights = -self._derivatives["mm"]
        with_level = self._random.crossprod(self._theta, weights)
        shared = np.vecdot(with_level, super().solve(with_level[None])[0]) / weights.sum(axis=-1)
        return super().log_determinant() + np.log1p(-shared)

    @property
    def smooth_covariance(self) -> Array:
        drawn = self._random.drawn
        return self.solve(self._unit_vectors(drawn))[..., drawn:].swapaxes(0, 1)

    def solve(self, vectors: Array) -> Array:
        if self._is_whole:
            return (vectors.swapaxes(0, 1) @ self._inverse_and_log_determinant[0]).swapaxes(0, 1)
        return self._by_conjugate_gradients(vectors)

    def _times(self, vectors: Array) -> Array:
        rows = self._derivatives.curvature_times(self._random.predict(self._theta, vectors))
        return self._random.crossprod(self._theta, rows) + self.prior.precision_times(vectors)

    def _by_conjugate_gradients(self, vectors: Array) -> Array:
        """With the sparse precision as the preconditioner. SciPy's would take one vector of one
        data set at a time."""
        solution, residual = np.zeros(vectors.shape), vectors
        direction = super().solve(residual)
        size = np.vecdot(residual, direction)
        enough = _TOLERANCE * size
        for _ in range(_ITERATIONS):
            if not (going := size > enough).any():
                break
            moved = self._times(direction)
            length = np.divide(size, np.vecdot(direction, moved), np.zeros(size.shape), where=going)
            solution += length[..., None] * direction
            residual = residual - length[..., None] * moved
            scaled = super().solve(residual)
            size, before = np.vecdot(residual, scaled), size
            kept = np.divide(size, before, np.zeros(size.shape), where=going)
            direction = scaled + kept[..., None] * direction
        return solution
