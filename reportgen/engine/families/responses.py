"""What the engine fits: the response's values in a batch of data sets, and each row's weight."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reportgen.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Responses:
    """`values` and `weights` are (B, n). Without weights, every row counts once.

    A row's weight multiplies its log-likelihood, so a whole number repeats the row, and zero leaves
    it out. Such a row still needs a value that the family allows. The config's `weights` are
    another thing: they divide a row's variance, through the dispersion.

    Censored values lie above `lower` and up to `upper`, and `values` then only stand in for them.
    A row with an `entry` was watched from then on.
    """

    values: Array
    weights: Array | None = None
    lower: Array | None = None
    upper: Array | None = None
    entry: Array | None = None

    @property
    def exact(self) -> Array:
        """Which values were seen."""
        if self.lower is None:
            return np.ones(self.values.shape, dtype=bool)
        return np.asarray(self.lower == self.upper)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: Array | tuple[None, Array]) -> "Responses":
        """Some of the data sets, by an index that each array takes alike."""
        return replace(self, **{name: rows[chosen] for name, rows in self._arrays().items()})

    def reordered(self, rows: Array) -> "Responses":
        """With these `rows`, and nothing that a likelihood has prepared."""
        arrays = self.weights, self.lower, self.upper, self.entry
        return Responses(self.values[:, rows], *(a if a is None else a[:, rows] for a in arrays))

    def repeated(self, count: int) -> Self:
        """A batch of one, as `count` data sets that share its memory."""
        arrays = self._arrays().items()
        return replace(self, **{k: np.broadcast_to(a, (count, a.shape[-1])) for k, a in arrays})

    def reweighted(self, factors: Array) -> "Responses":
        """From a batch of one, a data set for each row of `factors` (B, n)."""
        batch = self.repeated(len(factors))
        return replace(batch, weights=batch.weighted(factors.astype(float)))

    def weighted(self, contributions: Array) -> Array:
        """Each row's contribution times its weight. A row that is left out gives zero, even where
        the parameters make it impossible and its contribution is not finite."""
        if self.weights is None:
            return contributions
        return self.weights * np.where(self.weights > 0, contributions, 0)

    def _arrays(self) -> dict[str, Array]:
        return {name: rows for name, rows in vars(self).items() if rows is not None}
