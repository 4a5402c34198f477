"""Correlation that falls with distance: exact for small maps, by nearest neighbours for large."""

from functools import cached_property

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform

from reportgen.arrays import Array
from reportgen.fitting.solvers.dense import inverse_and_log_determinant
from reportgen.fitting.terms.markov import Markov, saturated
from reportgen.fitting.terms.prior import Correlation

MOST_EXACT_LOCATIONS = 400
NEIGHBOURS = 12
# A smooth field at close locations is singular to rounding error without this much noise.
_JITTER = 1e-6
_KNOTS = 300


class Kernel:
    """exp(-distance / range), or the Matern function of distance / range with a free smoothness."""

    def __init__(self, positions: Array, matern: bool) -> None:
        self._matern = matern
        self._unit = float(np.linalg.norm(positions.std(axis=0))) / 4 or 1.0
        self.starts = [[start, *[0.0] * matern] for start in (-1.5, 0.5)]

    def _range(self, parameters: Array) -> Array:
        return self._unit * np.exp(saturated(parameters[..., :1], 9))

    def _smoothness(self, parameters: Array) -> Array:
        return np.exp(saturated(parameters[..., 1:], 2.5))

    def __call__(self, parameters: Array, distances: Array) -> Array:
        """(B, k) and positive distances (m,) to correlations (B, m)."""
        if not self._matern:
            return (1 - _JITTER) * np.exp(-distances / self._range(parameters))
        # Bessel functions are slow, so they are taken at a few distances and interpolated.
        logs = np.log(distances)
        knots = np.linspace(logs.min() - 0.01, logs.max() + 0.01, _KNOTS)
        x, nu = np.exp(knots) / self._range(parameters), self._smoothness(parameters)
        log_values = np.log(special.kve(nu, x)) - x + nu * np.log(x / 2) - special.gammaln(nu)
        values = np.nan_to_num(2 * np.exp(log_values), nan=0.0, posinf=1.0)
        return (1 - _JITTER) * CubicSpline(knots, values, axis=1)(logs)

    def natural(self, parameters: Array) -> dict[str, float]:
        values = [*self._range(parameters).tolist(), *self._smoothness(parameters).tolist()]
        return dict(zip(("range", "smoothness"), values, strict=False))


def spatial_correlation(series: Array, positions: Array, matern: bool) -> Correlation:
    """`positions` (size, dimensions) are distinct within each `series`, an independent field."""
    form = Exact if len(series) <= MOST_EXACT_LOCATIONS else NearestNeighbours
    return form(series, positions, Kernel(positions, matern))


class Exact(Correlation):
    def __init__(self, series: Array, positions: Array, kernel: Kernel) -> None:
        self._kernel, self.starts = kernel, kernel.starts
        together = series[:, None] == series
        rows, columns = np.nonzero(np.tril(together))
        self.pattern = rows, columns
        apart = together & ~np.eye(len(series), dtype=bool)
        self._distances, index = np.unique(squareform(pdist(positions))[apart], return_inverse=True)
        self._index = np.where(together, -1, -2)
        self._index[apart] = index
        self.flat_pattern = rows * len(series) + columns

    def at(self, parameters: Array) -> "DenseMatrix":
        ends = np.broadcast_to([0.0, 1.0], (len(parameters), 2))
        values = np.hstack([self._kernel(parameters, self._distances), ends])
        return DenseMatrix(values.take(self._index, axis=1), self.flat_pattern)

    def natural(self, parameters: Array) -> dict[str, float]:
        return self._kernel.natural(parameters)


class DenseMatrix:
    def __init__(self, covariance: Array, pattern: Array) -> None:
        self._covariance, self._pattern = covariance, pattern
        self._precision, log_determinant = inverse_and_log_determinant(covariance)
        self.log_determinant = -log_determinant

    @cached_property
    def entries(self) -> Array:
        return self._precision.reshape(len(self._precision), -1).take(self._pattern, axis=1)

    def precision_times(self, vectors: Array) -> Array:
        return _times(self._precision, vectors)

    def covariance_times(self, vectors: Array) -> Array:
        return _times(self._covariance, vectors)

    def colour(self, normals: Array) -> Array:
        return _times(np.linalg.cholesky(self._covariance), normals)


def _times(matrices: Array, vectors: Array) -> Array:
    stacked = vectors.reshape(-1, *vectors.shape[-2:]).swapaxes(0, 1)
    return (stacked @ matrices.mT).swapaxes(0, 1).reshape(vectors.shape)


class NearestNeighbours(Markov):
    """Vecchia's (1988) approximation: each location depends on its nearest earlier ones. Locations
    come in order along the map's long axis, which keeps the precision within a narrow band."""

    def __init__(self, series: Array, positions: Array, kernel: Kernel) -> None:
        super().__init__(_earlier_neighbours(series, positions))
        self._kernel, self.starts = kernel, kernel.starts
        near = positions[self.members]
        distances = np.linalg.norm(near[:, :, None] - near[:, None], axis=-1)
        real = np.hstack([np.ones((len(series), 1), dtype=bool), self.present])
        identity = np.eye(real.shape[1], dtype=bool)
        apart = real[:, :, None] & real[:, None] & ~identity
        self._distances, index = np.unique(distances[apart], return_inverse=True)
        self._index = np.broadcast_to(np.where(identity, -1, -2), apart.shape).copy()
        self._index[apart] = index

    def regressions(self, parameters: Array) -> tuple[Array, Array]:
        ends = np.broadcast_to([0.0, 1.0], (len(parameters), 2))
        values = np.hstack([self._kernel(parameters, self._distances), ends])
        local = values.take(self._index, axis=1)
        coefficients = np.linalg.solve(local[..., 1:, 1:], local[..., 1:, :1])[..., 0]
        return coefficients, 1 - np.vecdot(coefficients, local[..., 0, 1:])

    def natural(self, parameters: Array) -> dict[str, float]:
        return self._kernel.natural(parameters)


def _earlier_neighbours(series: Array, positions: Array) -> Array:
    found = np.full((len(series), NEIGHBOURS), -1)
    for start, count in zip(
        *np.unique(series, return_index=True, return_counts=True)[1:], strict=True
    ):
        own = positions[start : start + count]
        tree, waiting, asked = KDTree(own), np.arange(1, count), 4 * NEIGHBOURS
        while len(waiting):
            nearest = tree.query(own[waiting], min(asked, count))[1]
            earlier = nearest < waiting[:, None]
            rank = np.cumsum(earlier, axis=1)
            rows, columns = np.nonzero(earlier & (rank <= NEIGHBOURS))
            found[start + waiting[rows], rank[rows, columns] - 1] = start + nearest[rows, columns]
            waiting, asked = waiting[rank[:, -1] < np.minimum(waiting, NEIGHBOURS)], 4 * asked
    return found
