"""What the baselines of a partial likelihood absorb: anything that is constant within strata.

They act as a coefficient for each stratum would, but matched sets are too many to be columns.
"""

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.fitting.grouping import Grouping


class Baselines:
    """For rows with this `weight` (n,). Columns are (k, n)."""

    def __init__(self, strata: Grouping, weight: Array) -> None:
        self._strata, self._weight = strata, weight
        self._totals = np.maximum(strata.sum(weight), 1e-150)

    def centred(self, columns: Array) -> Array:
        means = self._strata.sum(columns * self._weight) / self._totals
        return columns - self._strata.spread(means)

    def overlap(self, columns: Array) -> Array:
        """The covariances (strata, k) of the columns' scores with each stratum's standard one."""
        return np.asarray((self._strata.sum(columns * self._weight) / np.sqrt(self._totals)).T)

    def absorbed(self, groups: Grouping) -> Array:
        """For each group's indicator, the sum of its squared overlaps."""
        size = self._strata.size
        cells, codes = np.unique(groups.codes * size + self._strata.codes, return_inverse=True)
        shares = np.bincount(codes, self._weight) ** 2 / self._totals[cells % size]
        return np.bincount(cells // size, shares, groups.size)
