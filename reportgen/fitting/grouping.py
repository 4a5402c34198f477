"""Sums within groups along the last axis of a batch, and the reverse."""

import numpy as np

from reportgen.arrays import Array


class Grouping:
    """`codes` (n,) puts each row in one of `size` groups, some of which may be empty."""

    def __init__(self, codes: Array, size: int | None = None) -> None:
        self.codes = np.asarray(codes, dtype=np.intp)
        self.size = int(self.codes.max()) + 1 if size is None else size
        self._present, self._counts = np.unique(self.codes, return_counts=True)
        self._starts = np.cumsum(self._counts) - self._counts
        in_order = bool(np.all(np.diff(self.codes) >= 0))
        self._order = None if in_order else np.argsort(self.codes, kind="stable")
        self._runs = in_order and len(self._present) == self.size

    @property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=self.size)

    def sum(self, rows: Array) -> Array:
        """(..., n) to (..., size). The result may be `rows` itself."""
        if self._order is not None:
            rows = rows.take(self._order, axis=-1)
        if len(self._present) < len(self.codes):
            rows = np.add.reduceat(rows, self._starts, axis=-1)
        if len(self._present) == self.size:
            return rows
        totals = np.zeros((*rows.shape[:-1], self.size))
        totals[..., self._present] = rows
        return totals

    def spread(self, groups: Array) -> Array:
        """(..., size) to (..., n): each row gets its group's value."""
        if self._runs and 8 * self.size < len(self.codes):
            return np.repeat(groups, self._counts, axis=-1)
        return groups.take(self.codes, axis=-1)

    def within(self, coarser: "Grouping") -> "Grouping | None":
        """These groups, grouped by `coarser`; None unless each lies inside one of its groups."""
        parents = np.zeros(self.size, dtype=np.intp)
        parents[self.codes] = coarser.codes
        nested = np.array_equal(parents[self.codes], coarser.codes)
        return Grouping(parents, coarser.size) if nested else None
