"""A design matrix in orthonormal form, so that no column's units can upset the optimiser."""

import math
from dataclasses import dataclass, replace

import numpy as np

from reportgen.core.arrays import Array, of_rows
from reportgen.engine.fitting.grouping import Grouping

_ALIAS_TOLERANCE = 1e-9


def _triangle(matrix: Array) -> Array:
    """R of the QR decomposition: a small matrix whose columns have the same lengths and angles."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def independent_columns(matrix: Array) -> list[int]:
    """The columns that earlier columns do not determine. R keeps the same ones."""
    norms = np.linalg.norm(matrix, axis=0)
    compact = _triangle(matrix / np.where(norms > 0, norms, 1))
    span = np.zeros((len(compact), 0))
    kept = []
    for index, column in enumerate(compact.T):
        for _ in range(2):  # a second pass removes the first one's rounding error
            column = column - span @ (span.T @ column)
        length = np.linalg.norm(column)
        if length > _ALIAS_TOLERANCE:
            span = np.column_stack([span, column / length])
            kept.append(index)
    return kept


def centred(matrix: Array, groups: Grouping) -> Array:
    """Each column (n, p) less its groups' means. One that they explain becomes exactly zero."""
    left = matrix - groups.spread(groups.sum(matrix.T) / np.maximum(groups.counts, 1)).T
    return left * (np.abs(left).max(axis=0) > _ALIAS_TOLERANCE * np.abs(matrix).max(axis=0))


@dataclass(frozen=True)
class Basis:
    """`columns` (p, n) are orthogonal, each with root mean square `unit`. A lone intercept is
    stored as (1, 1). `to_original` (p, p) gives the coefficients of the `kept` original columns."""

    columns: Array
    to_original: Array
    kept: tuple[int, ...]
    offset: Array
    unit: float

    @classmethod
    def of(cls, matrix: Array, offset: Array | None = None) -> "Basis":
        kept = independent_columns(matrix)
        matrix = matrix[:, kept]
        if len(kept) <= 1 and np.all(matrix == matrix[:1]):
            matrix = matrix[:1]
        triangle = _triangle(matrix)
        triangle *= np.sign(np.diag(triangle))[:, None]
        transform = np.linalg.inv(triangle) * np.sqrt(len(matrix))
        columns = np.ascontiguousarray(transform.T @ matrix.T)
        return cls(columns, transform, tuple(kept), np.zeros(1) if offset is None else offset, 1.0)

    def scaled(self, unit: float) -> "Basis":
        return Basis(self.columns * unit, self.to_original * unit, self.kept, self.offset, unit)

    def of_rows(self, rows: Array) -> "Basis":
        """With the same coefficients. Its columns are no longer orthogonal, as `nearest` needs."""
        return replace(self, columns=of_rows(self.columns, rows), offset=of_rows(self.offset, rows))

    @property
    def size(self) -> int:
        return len(self.columns)

    def of_every_row(self, rows: int) -> Array:
        """The columns (p, n), even where they are stored as one constant."""
        return np.broadcast_to(self.columns, (self.size, rows))

    def predict(self, coefficients: Array) -> Array:
        """(..., p) to (..., n), or to (..., 1) where the predictor is constant."""
        linear = coefficients @ self.columns
        return linear + self.offset if self.offset.any() else linear

    def crossprod(self, rows: Array) -> Array:
        """X'v for each v along the last axis: (..., n) to (..., p)."""
        if self.columns.shape[1] == 1:
            rows = rows.sum(axis=-1, keepdims=True)
        flat = rows.reshape(math.prod(rows.shape[:-1]), rows.shape[-1]) @ self.columns.T
        return flat.reshape(*rows.shape[:-1], self.size)

    def weighted_crossprod(self, weights: Array, other: "Basis") -> Array:
        """X'WY for the `other` basis Y, and each data set's `weights` (B, n): (B, p, q)."""
        if len(weights) <= self.size or other.columns.shape[1] == 1:
            return self.crossprod(other.columns[:, None] * weights).transpose(1, 2, 0)
        # With more data sets than columns, the products of the columns are the smaller array.
        products = (self.columns[:, None] * other.columns).reshape(-1, other.columns.shape[1])
        return (weights @ products.T).reshape(len(weights), self.size, other.size)

    def nearest(self, predictor: Array) -> Array:
        """The least-squares coefficients for linear predictors, (..., n) or (..., 1)."""
        target = predictor - self.offset
        rows = max(target.shape[-1], self.columns.shape[1])
        target = np.broadcast_to(target, (*target.shape[:-1], rows))
        return self.crossprod(target) / (rows * self.unit**2)
