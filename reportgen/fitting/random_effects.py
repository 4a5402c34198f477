"""The random part of a model, in spherical form: b = L u, where u is standard normal.

An *effect* is one column of one term, with a value for each level of the term's grouping. `theta`
holds the lower triangle of each term's L. Its signs are free, so a variance of zero is an ordinary
point, and needs no bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import FitError
from reportgen.fitting.basis import Basis
from reportgen.fitting.grouping import Grouping
from reportgen.formula.design import RandomTerm
from reportgen.limits import MAX_CROSSED_CELLS


@dataclass(frozen=True)
class Effect:
    """`column` is (n,), or (1,) for an intercept. `place` is its slice of u."""

    grouping: Grouping
    column: Array
    place: slice

    def collect(self, rows: Array) -> Array:
        """Z'v: (..., n) to (..., levels)."""
        if len(self.column) == 1:
            return self.grouping.sum(rows) * self.column
        return self.grouping.sum(rows * self.column)

    def expand(self, levels: Array) -> Array:
        """Z b: (..., levels) to (..., n)."""
        if len(self.column) == 1:
            return self.grouping.spread(levels * self.column)
        return self.grouping.spread(levels) * self.column


@dataclass(frozen=True)
class Block:
    """One term: the indices of its effects, and its slice of theta."""

    term: RandomTerm
    basis: Basis
    effects: range
    theta: slice

    def factor(self, theta: Array) -> Array:
        """L, (..., k, k)."""
        k = len(self.effects)
        factor = np.zeros((*theta.shape[:-1], k, k))
        factor[(..., *np.tril_indices(k))] = theta[..., self.theta]
        return factor


class RandomEffects:
    """The first `chained` effects are each nested in the next, so they can be eliminated with no
    fill-in. The others are crossed with them, and form a dense border."""

    def __init__(self, terms: Sequence[RandomTerm], unit: float) -> None:
        chain, border = _split(terms)
        self.effects: list[Effect] = []
        self.blocks: list[Block] = []
        self.entries: list[tuple[int, int]] = []  # the row and column of L for each theta
        self.size = 0
        for term, grouping in chain + border:
            self._add(term, grouping, unit)
        self.chained = sum(len(block.effects) for block in self.blocks[: len(chain)])
        self.border_start = self.effects[self.chained - 1].place.stop
        self.border_size = self.size - self.border_start
        if self.size * self.border_size > MAX_CROSSED_CELLS:
            raise FitError(
                f"The random terms cross {self.border_start:,} effects with "
                f"{self.border_size:,} others, which is more than can be fitted."
            )
        pairs = list(combinations_with_replacement(range(len(self.effects)), 2))
        self.cells = {pair: self._cells(*pair) for pair in pairs}
        self.parents = {
            (e, f): parent
            for e, f in pairs
            if f < self.chained
            and (parent := self.effects[e].grouping.within(self.effects[f].grouping))
        }
        self.diagonal = np.array([e == f for e, f in self.entries])

    def _add(self, term: RandomTerm, grouping: Grouping, unit: float) -> None:
        basis = Basis.of(term.matrix).scaled(unit)
        if basis.size < len(term.names):
            raise FitError(f"The random effects for {term.group} duplicate each other.")
        effects = range(len(self.effects), len(self.effects) + basis.size)
        for column in basis.columns:
            self.effects.append(
                Effect(grouping, column, slice(self.size, self.size + grouping.size))
            )
            self.size += grouping.size
        start = len(self.entries)
        self.entries += [(e, f) for e in effects for f in effects if f <= e]
        self.blocks.append(Block(term, basis, effects, slice(start, len(self.entries))))

    def _cells(self, e: int, f: int) -> Grouping:
        """Where each row lands in the stored block of the precision matrix, for e <= f."""
        first, second = self.effects[e], self.effects[f]
        if f < self.chained:
            return first.grouping
        cells = second.grouping.codes * first.grouping.size + first.grouping.codes
        return Grouping(cells, second.grouping.size * first.grouping.size)

    def loadings(self, theta: Array) -> list[Array]:
        """Each row's non-zero entries of A = Z L: (B, n) or (B, 1) for each effect."""
        loadings = [np.zeros(1)] * len(self.effects)
        for index, (e, f) in enumerate(self.entries):
            loadings[f] = loadings[f] + theta[:, index, None] * self.effects[e].column
        return loadings

    def levels(self, theta: Array, u: Array) -> list[Array]:
        """b = L u, an array for each effect."""
        levels = [np.zeros(1)] * len(self.effects)
        for index, (e, f) in enumerate(self.entries):
            levels[e] = levels[e] + theta[..., index, None] * u[..., self.effects[f].place]
        return levels

    def predict(self, theta: Array, u: Array) -> Array:
        """A u: (..., q) to (..., n)."""
        parts = map(Effect.expand, self.effects, self.levels(theta, u))
        return sum(parts, next(parts))

    def correlate(self, theta: Array, rows: Array) -> Array:
        """A'v: (..., B, n) to (..., B, q)."""
        collected = [effect.collect(rows) for effect in self.effects]
        result = np.zeros((*rows.shape[:-1], self.size))
        for index, (e, f) in enumerate(self.entries):
            result[..., self.effects[f].place] += theta[:, index, None] * collected[e]
        return result


_Grouped = list[tuple[RandomTerm, Grouping]]


def _split(terms: Sequence[RandomTerm]) -> tuple[_Grouped, _Grouped]:
    chain: _Grouped = []
    border: _Grouped = []
    for term in sorted(terms, key=lambda term: (-len(term.levels), term.group)):
        grouping = Grouping(term.codes, len(term.levels))
        nested = not chain or chain[-1][1].within(grouping)
        (chain if nested else border).append((term, grouping))
    return chain, border
