"""Cut a time series, a map or a tree into blocks that are nearly independent of each other."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.core.arrays import Array

# Long blocks hold more of the dependence, and many blocks give a sharper interval.
FEW_BLOCKS, MANY_BLOCKS = 6, 48
# Blocks of L times miss 2 rho / (L (1 - rho²)) of the variance of an AR(1) series' mean.
_MOST_MISSED = 0.1
_AT_A_COARSER_SCALE = 0.25  # of the level, since several scales are tried


@dataclass(frozen=True, eq=False)
class Places:
    """The distinct `positions` (places, dimensions) in order, and each row's place."""

    positions: Array
    codes: Array

    @classmethod
    def of(cls, positions: Array) -> "Places":
        """A row with no position joins the middle."""
        known = np.isfinite(positions)
        pairs = zip(positions.T, known.T, strict=True)
        middle = [np.median(axis[present]) if present.any() else 0.0 for axis, present in pairs]
        places, codes = np.unique(np.where(known, positions, middle), axis=0, return_inverse=True)
        return cls(places, codes.ravel())

    @property
    def count(self) -> int:
        return len(self.positions)

    def cut(self, count: int) -> Array:
        """Each row's block."""
        return self._blocks(count)[self.codes]

    def _blocks(self, count: int) -> Array:
        return _split(self.positions, np.bincount(self.codes), min(count, self.count))

    def needed_blocks(self, residuals: Array, level: float) -> int | None:
        """The most blocks that leave little dependence between them. None if the residuals of
        neighbouring places are not alike at any scale, by tests at about this `level`."""
        means = np.bincount(self.codes, residuals) / np.bincount(self.codes)
        if self.positions.shape[1] > 1:
            scales = {FEW_BLOCKS, 12, 24, MANY_BLOCKS, max(self.count // 2, 2)}
            tests = (_alike_within(self._blocks(scale), means) for scale in scales)
            return FEW_BLOCKS if min(tests) < level * _AT_A_COARSER_SCALE else None
        counts = [count for count in (MANY_BLOCKS, 24, 12) if count < self.count]
        needed = []
        for count in (self.count, *counts):
            blocks = self._blocks(count) if count < self.count else np.arange(count)
            correlation = _autocorrelation(np.bincount(blocks, means) / np.bincount(blocks))
            scale = 1 if count == self.count else _AT_A_COARSER_SCALE
            if correlation > special.ndtri(1 - level * scale) / np.sqrt(count):
                needed.append(count * _MOST_MISSED * (1 - correlation**2) / (2 * correlation))
        if not needed:
            return None
        return next((count for count in counts if count <= min(needed)), FEW_BLOCKS)


def _autocorrelation(series: Array) -> float:
    """At a lag of one, less the bias that a fitted level and trend give to independent errors."""
    centred = series - series.mean()
    correlation = centred[1:] @ centred[:-1] / max(centred @ centred, 1e-300)
    return float(min(correlation + 2 / len(series), 0.99))


def _alike_within(blocks: Array, values: Array) -> float:
    """The p-value of the analysis of variance."""
    sizes, centred = np.bincount(blocks), values - values.mean()
    between = np.sum(np.bincount(blocks, centred) ** 2 / sizes)
    df = len(sizes) - 1, len(values) - len(sizes)
    if min(df) < 1:
        return 1.0
    ratio = between / df[0] / max((centred @ centred - between) / df[1], 1e-300)
    return float(special.fdtrc(*df, ratio))


def _split(places: Array, sizes: Array, count: int) -> Array:
    """Into `count` compact blocks of about as many rows, by halving along the longest side."""
    if count > 200 and places.shape[1] == 1:
        return np.arange(len(places)) * count // len(places)
    count = min(count, 200)
    if count == 1:
        return np.zeros(len(places), dtype=int)
    order, first = np.argsort(places[:, np.argmax(places.std(axis=0))], kind="stable"), count // 2
    at = np.searchsorted(np.cumsum(sizes[order]), sizes.sum() * first / count, side="right")
    low, high = np.split(order, [np.clip(at, first, len(places) - (count - first))])
    blocks = np.empty(len(places), dtype=int)
    blocks[low] = _split(places[low], sizes[low], first)
    blocks[high] = first + _split(places[high], sizes[high], count - first)
    return blocks


def on_globe(degrees: Array) -> Array:
    """Longitudes and latitudes (n, 2), as points in space."""
    east, north = np.radians(degrees).T
    return np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )


def order_in_tree(parents: Array) -> Array:
    """A place for each node, such that every clade is one run of places."""
    sizes = np.ones(len(parents) + 1, dtype=int)  # the last stands for the root
    for node in reversed(range(len(parents))):
        sizes[parents[node]] += sizes[node]
    places, free = np.zeros(len(parents)), np.zeros(len(parents) + 1)
    for node, parent in enumerate(parents):
        places[node] = free[parent]
        free[parent] += sizes[node]
        free[node] = places[node] + 1
    return places


def order_by_distance(distances: Array) -> Array:
    """The same for species, from the tree that their distances imply."""
    from scipy.cluster.hierarchy import leaves_list, linkage  # slow to import

    if len(distances) < 2:
        return np.zeros(len(distances))
    pairs = distances[np.triu_indices(len(distances), 1)]
    return np.argsort(leaves_list(linkage(pairs, "average"))).astype(float)
