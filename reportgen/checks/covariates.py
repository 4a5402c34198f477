"""Columns to set residuals against, with their rows in groups: levels, or narrow bins."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.privacy import FEWEST_SHARING, Coarsening
from reportgen.engine.fitting.grouping import Grouping

# Statistics work on sums within bins, so their cost and memory do not grow with the basis.
_MOST_BINS = 400

Kind = Literal["fitted", "numeric", "offset", "factor", "cluster"]


def _nothing() -> Array:
    return np.zeros(0)


@dataclass(frozen=True)
class Covariate:
    """Rows with a missing value sit in one extra, last group, which sums leave out.

    A factor has `levels`. Otherwise `centres` are the bins' means, and `shown` (n,) and
    `shown_centres` are the rows and bins on the scale that figures use.
    """

    name: str
    label: str
    kind: Kind
    grouping: Grouping
    size: int
    levels: Sequence[str] = ()
    centres: Array = field(default_factory=_nothing)
    shown: Array = field(default_factory=_nothing)
    shown_centres: Array = field(default_factory=_nothing)

    def sum(self, rows: Array) -> Array:
        return self.grouping.sum(rows)[..., : self.size]

    @property
    def counts(self) -> Array:
        return self.grouping.counts[: self.size]

    @property
    def present(self) -> Array:
        return self.grouping.codes < self.size

    @property
    def positions(self) -> Array:
        """Each bin's mid-rank among the rows, from 0 to 1."""
        counts = self.counts
        return (np.cumsum(counts) - counts / 2) / counts.sum()

    def parts(self, count: int) -> Grouping:
        """The bins, grouped into at most `count` ranges with about equal numbers of rows."""
        if self.size <= count:
            return Grouping(np.arange(self.size))
        return Grouping(np.unique((self.positions * count).astype(int), return_inverse=True)[1])

    def shown_parts(self, count: int) -> Grouping:
        """The same for a table or figure. A part with so few rows that its totals would tell one
        person's values joins its smaller neighbour."""
        parts = self.parts(count)
        codes, rows = parts.codes.copy(), parts.sum(self.counts).tolist()
        while len(rows) > 1 and min(rows) < FEWEST_SHARING:
            thin = int(np.argmin(rows))
            neighbours = (k for k in (thin - 1, thin + 1) if 0 <= k < len(rows))
            first = min(thin, min(neighbours, key=rows.__getitem__))
            rows[first : first + 2] = [rows[first] + rows[first + 1]]
            codes -= codes > first
        return Grouping(codes)

    def ranges(self, parts: Grouping, rounding: Coarsening) -> list[tuple[float, float]]:
        """The least and greatest shown value in each part, rounded outward."""
        part_of_row = np.append(parts.codes, -1)[self.grouping.codes]
        inside = (self.shown[part_of_row == part] for part in range(parts.size))
        return [rounding.outward(values.min(), values.max()) for values in inside]


def from_codes(name: str, label: str, kind: Kind, codes: Array, levels: Sequence[str]) -> Covariate:
    grouping = Grouping(np.where(codes < 0, len(levels), codes))
    return Covariate(name, label, kind, grouping, len(levels), levels)


def binned(
    name: str, label: str, values: Array, shown: Array | None = None, kind: Kind = "numeric"
) -> Covariate:
    shown = values if shown is None else shown
    present = np.isfinite(values)
    known = values[present]
    # Rounding keeps rows whose fitted values differ only in the last bits together.
    span = np.ptp(known) if len(known) else 0
    keys = np.round((known - known[:1]) / span, 9) if span else np.zeros(len(known))
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    if len(counts) > _MOST_BINS:
        middle = (np.cumsum(counts) - counts / 2) / len(known)
        inverse = np.unique((middle * _MOST_BINS).astype(int), return_inverse=True)[1][inverse]
    counts = np.bincount(inverse)
    codes = np.full(len(values), len(counts))
    codes[present] = inverse
    centres, shown_centres = (np.bincount(inverse, v[present]) / counts for v in (values, shown))
    grouping = Grouping(codes)
    return Covariate(name, label, kind, grouping, len(counts), (), centres, shown, shown_centres)


def natural_spline(x: Array, counts: Array, df: int) -> Array:
    """A constant and a natural cubic spline in the increasing `x`, as (len(x), at most df + 1).

    Knots sit at quantiles, from the 5th to the 95th percentile, so that a far point bends nothing.
    """
    scaled = (x - x[0]) / (np.ptp(x) or 1)
    positions = (np.cumsum(counts) - counts / 2) / counts.sum()
    knots = np.interp(np.linspace(0.05, 0.95, df + 1), positions, scaled)
    knots = scaled if len(x) <= df + 1 else np.unique(knots)
    cubes = np.maximum(scaled[:, None] - knots, 0) ** 3
    divided = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([np.ones(len(x)), scaled, divided[:, :-1] - divided[:, -1:]])


def orthonormal(basis: Array, weights: Array) -> Array:
    """Columns with the same span, orthonormal in `weights`."""
    root = np.sqrt(weights)[:, None]
    basis = basis / np.maximum(np.linalg.norm(basis * root, axis=0), 1e-150)
    _, sizes, axes = np.linalg.svd(basis * root, full_matrices=False)
    kept = sizes > 1e-9 * sizes.max()
    return basis @ (axes[kept].T / sizes[kept])
