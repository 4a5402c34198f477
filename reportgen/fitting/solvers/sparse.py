"""The precision of effects in any pattern: time series, trees and maps, with ordinary terms.

Every data set has the same pattern, so each step of the elimination is one array operation over
the batch. Entries of the lower triangle are stored in numbered slots, as (slots, B).
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement, pairwise

import numpy as np
from scipy import sparse

from reportgen.arrays import Array
from reportgen.errors import FitError
from reportgen.fitting.dense import inverse_and_log_determinant
from reportgen.fitting.solvers import ordering
from reportgen.fitting.solvers.base import SMALLEST_PIVOT, Pairs
from reportgen.fitting.terms.effects import Effect
from reportgen.fitting.terms.prior import CorrelatedTerm
from reportgen.limits import MAX_CROSSED_CELLS


class _Sums:
    """Adds items into their `targets`, along the first axis."""

    def __init__(self, targets: Array) -> None:
        self.targets, rows = np.unique(targets, return_inverse=True)
        entries = np.ones(len(rows)), (rows, np.arange(len(rows)))
        self._matrix = sparse.csr_array(entries, (len(self.targets), len(rows)))

    def add(self, totals: Array, items: Array) -> None:
        if len(items):
            sums = self._matrix @ items.reshape(len(items), -1)
            totals[self.targets] += sums.reshape(-1, *items.shape[1:])


class _Round:
    """An *edge* joins a pivot (its `owner`) to a neighbour. Each pair of one pivot's edges, `first`
    and `second`, meets in the slot `meeting`."""

    def __init__(self, chosen: ordering.Round, layout: "SparseLayout") -> None:
        self.pivots = np.array(list(chosen))
        degrees = np.array([len(neighbours) for neighbours in chosen.values()])
        self.owner = np.repeat(np.arange(len(degrees)), degrees)
        self.neighbours = np.array([n for own in chosen.values() for n in own], dtype=np.intp)
        partners = degrees[self.owner]
        self.first = np.repeat(np.arange(len(partners)), partners)
        within = np.arange(len(self.first)) - (np.cumsum(partners) - partners)[self.first]
        self.second = (np.cumsum(degrees) - degrees)[self.owner[self.first]] + within
        self.diagonal = layout.slots(self.pivots, self.pivots)
        self.edges = layout.slots(self.pivots[self.owner], self.neighbours)
        self.meeting = layout.slots(self.neighbours[self.first], self.neighbours[self.second])
        lower = self.first >= self.second
        self.lower = self.first[lower], self.second[lower]
        self.into_meeting, self.into_edge = _Sums(self.meeting[lower]), _Sums(self.first)
        self.into_neighbour, self.into_owner = _Sums(self.neighbours), _Sums(self.owner)


class _Block:
    """The stored entries of one dense block: their `slots`, and their `places` in it."""

    def __init__(self, rows: Array, columns: Array, layout: "SparseLayout") -> None:
        slots = layout.slots(rows[:, None], columns).ravel()
        self.shape, self.places = (len(rows), len(columns)), np.flatnonzero(slots >= 0)
        self.slots = slots[self.places]

    def read(self, values: Array) -> Array:
        block = np.zeros((values.shape[1], self.shape[0] * self.shape[1]))
        block[:, self.places] = values.take(self.slots, axis=0).T
        return block.reshape(-1, *self.shape)

    def write(self, values: Array, block: Array) -> None:
        values[self.slots] = block.reshape(len(block), -1).take(self.places, axis=1).T


class SparseLayout:
    def __init__(self, effects: Sequence[Effect], terms: Sequence[CorrelatedTerm]) -> None:
        self.size = effects[-1].place.stop
        nodes = [effect.place.start + effect.grouping.codes for effect in effects]
        pairs = {
            (e, f): (nodes[e], nodes[f])
            for e, f in combinations_with_replacement(range(len(effects)), 2)
        }
        patterns = [[t.place.start + index for index in t.correlation.pattern] for t in terms]
        rows, columns = np.hstack([*pairs.values(), *patterns])
        graph = ordering.graph_of(rows, columns, self.size)
        rounds, left = ordering.eliminate_in_rounds(graph)
        self.block_nodes = ordering.tridiagonal_blocks(graph, left)
        dense = sum(len(block) ** 2 for block in self.block_nodes)
        if dense > MAX_CROSSED_CELLS:
            raise FitError(
                f"The random terms tie {max(map(len, self.block_nodes)):,} effects together, "
                "which is more than can be fitted."
            )
        # An eliminated value keeps the neighbours that it had then, so this covers the fill-in.
        everyone = np.arange(self.size)
        rows = np.repeat(everyone, [len(own) for own in graph])
        columns = np.array([other for own in graph for other in own], dtype=np.intp)
        self._keys = np.union1d(self._key(rows, columns), self._key(everyone, everyone))
        self.slot_count = len(self._keys)
        self.rounds = [_Round(chosen, self) for chosen in rounds]
        self.blocks = [_Block(own, own, self) for own in self.block_nodes]
        self.links = [_Block(after, own, self) for own, after in pairwise(self.block_nodes)]
        self.row_slots = {pair: self.slots(*ends) for pair, ends in pairs.items()}
        self.prior_slots = [self.slots(*pattern) for pattern in patterns]
        self.into_slots = [_Sums(s) for s in (*self.row_slots.values(), *self.prior_slots)]
        independent = np.ones(self.size, dtype=bool)
        for term in terms:
            independent[term.place] = False
        self.unit_slots = self.slots(everyone[independent], everyone[independent])
        self.cells = 10 * dense + 6 * sum(map(len, self.prior_slots)) + 4 * self.slot_count

    def _key(self, rows: Array, columns: Array) -> Array:
        return np.maximum(rows, columns).astype(np.int64) * self.size + np.minimum(rows, columns)

    def slots(self, rows: Array, columns: Array) -> Array:
        """-1 for an entry that is always zero."""
        keys = self._key(rows, columns)
        found = np.searchsorted(self._keys, keys)
        return np.where(self._keys[found] == keys, found, -1)

    def factorise(self, products: Pairs, priors: Sequence[Array]) -> "SparseFactorisation":
        items = [*(products[pair] for pair in self.row_slots), *priors]
        values = np.zeros((self.slot_count, len(items[0])))
        values[self.unit_slots] = 1
        for sums, own in zip(self.into_slots, items, strict=True):
            sums.add(values, own.T)
        return SparseFactorisation(self, values)


class SparseFactorisation:
    """H = L D L'. `_ratios` and `_multipliers` hold L for the rounds and for the blocks."""

    def __init__(self, layout: SparseLayout, values: Array) -> None:
        self._layout, self._log = layout, np.zeros(values.shape[1])
        self._pivots: list[Array] = []
        self._ratios: list[Array] = []
        for step in layout.rounds:
            pivots, edges = np.maximum(values[step.diagonal], SMALLEST_PIVOT), values[step.edges]
            ratios = edges / pivots[step.owner]
            step.into_meeting.add(values, -ratios[step.lower[0]] * edges[step.lower[1]])
            self._pivots.append(pivots)
            self._ratios.append(ratios)
            self._log += np.log(pivots).sum(axis=0)
        self._inverses: list[Array] = []
        self._multipliers: list[Array] = []
        for k, block in enumerate(layout.blocks):
            schur = block.read(values)
            if k:
                link = layout.links[k - 1].read(values)
                self._multipliers.append(link @ self._inverses[-1])
                schur -= self._multipliers[-1] @ link.mT
            inverse, log_determinant = inverse_and_log_determinant(schur)
            self._inverses.append(inverse)
            self._log += log_determinant

    def log_determinant(self) -> Array:
        return self._log

    def solve(self, vectors: Array) -> Array:
        layout, x = self._layout, np.array(vectors.transpose(2, 0, 1), order="C")
        steps = list(zip(layout.rounds, self._pivots, self._ratios, strict=True))
        for step, _, ratios in steps:
            step.into_neighbour.add(x, -ratios[:, None] * x[step.pivots[step.owner]])
        parts = [x[nodes].T.copy() for nodes in layout.block_nodes]  # each (B, R, block)
        for k, multiplier in enumerate(self._multipliers):
            parts[k + 1] -= parts[k] @ multiplier.mT
        for k in reversed(range(len(parts))):
            parts[k] = parts[k] @ self._inverses[k]
            if k < len(self._multipliers):
                parts[k] -= parts[k + 1] @ self._multipliers[k]
            x[layout.block_nodes[k]] = parts[k].T
        for step, pivots, ratios in reversed(steps):
            own = x[step.pivots] / pivots[:, None]
            step.into_owner.add(own, -ratios[:, None] * x[step.neighbours])
            x[step.pivots] = own
        return np.ascontiguousarray(x.transpose(1, 2, 0))

    def selected_inverse(self) -> tuple[Pairs, Sequence[Array]]:
        """By Takahashi's recurrence, which needs only the entries in the pattern."""
        layout = self._layout
        inverse = np.zeros((layout.slot_count, len(self._log)))
        after = np.zeros(0)
        for k in reversed(range(len(layout.blocks))):
            own = self._inverses[k]
            if k < len(self._multipliers):
                link = -after @ self._multipliers[k]
                layout.links[k].write(inverse, link)
                own = own - self._multipliers[k].mT @ link
            layout.blocks[k].write(inverse, own)
            after = own
        steps = list(zip(layout.rounds, self._pivots, self._ratios, strict=True))
        for step, pivots, ratios in reversed(steps):
            edges, diagonal = np.zeros(ratios.shape), 1 / pivots
            step.into_edge.add(edges, -ratios[step.second] * inverse[step.meeting])
            step.into_owner.add(diagonal, -ratios * edges)
            inverse[step.edges], inverse[step.diagonal] = edges, diagonal
        by_data_set = np.ascontiguousarray(inverse.T)
        rows = {pair: by_data_set.take(s, axis=1) for pair, s in layout.row_slots.items()}
        return rows, [by_data_set.take(slots, axis=1) for slots in layout.prior_slots]
