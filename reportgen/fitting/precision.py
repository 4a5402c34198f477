"""The precision of the random effects, H = I + A'WA, factorised for a whole batch at once.

Nested effects are eliminated in turn, finest first, and each step is a division. Crossed effects
are left as one dense Schur complement. So the cost is linear in the number of nested levels.
"""

from itertools import combinations_with_replacement

import numpy as np

from reportgen.arrays import Array
from reportgen.fitting.random_effects import RandomEffects

# Zero inflation can make weights negative. The floor keeps a Newton step uphill there.
_SMALLEST_PIVOT = 0.05

Blocks = dict[tuple[int, int], Array]


class Precision:
    """For chained effects j < k, `_ratio[j, k]` (B, levels of j) and `_edge[j]` (B, border, levels
    of j) are the multipliers of H = L D L'."""

    def __init__(self, random: RandomEffects, theta: Array, weights: Array) -> None:
        self._random = random
        self._loadings = random.loadings(theta)
        blocks = {
            (e, f): cells.sum(weights * (self._loadings[e] * self._loadings[f]))
            for (e, f), cells in random.cells.items()
        }
        edges, corner = self._border_blocks(blocks, len(weights))
        self._pivot: list[Array] = []
        self._edge: list[Array] = []
        self._ratio: Blocks = {}
        for j in range(random.chained):
            pivot = np.maximum(1 + blocks[j, j], _SMALLEST_PIVOT)
            self._pivot.append(pivot)
            self._edge.append(edges[j] / pivot[:, None])
            for k in self._after(j):
                self._ratio[j, k] = blocks[j, k] / pivot
                up = random.parents[j, k]
                edges[k] = edges[k] - up.sum(edges[j] * self._ratio[j, k][:, None])
                for i in range(k, random.chained):
                    blocks[k, i] = blocks[k, i] - up.sum(self._ratio[j, k] * blocks[j, i])
            corner = corner - self._edge[j] @ edges[j].mT
        self._corner = corner
        self._corner_inverse = np.linalg.inv(corner)

    def _after(self, j: int) -> range:
        return range(j + 1, self._random.chained)

    def _in_border(self, effect: int) -> slice:
        place, start = self._random.effects[effect].place, self._random.border_start
        return slice(place.start - start, place.stop - start)

    def _border_blocks(self, blocks: Blocks, batch: int) -> tuple[list[Array], Array]:
        random, size = self._random, self._random.border_size
        edges = [np.empty((batch, size, e.grouping.size)) for e in random.effects[: random.chained]]
        corner = np.empty((batch, size, size))
        for (e, f), block in blocks.items():
            if f < random.chained:
                continue
            matrix = block.reshape(batch, -1, random.effects[e].grouping.size)
            if e < random.chained:
                edges[e][:, self._in_border(f)] = matrix
            else:
                corner[:, self._in_border(f), self._in_border(e)] = matrix
                corner[:, self._in_border(e), self._in_border(f)] = matrix.mT
        return edges, corner + np.eye(size)

    def log_determinant(self) -> Array:
        sign, corner = np.linalg.slogdet(self._corner)
        chain = sum(np.log(pivot).sum(axis=-1) for pivot in self._pivot)
        return np.where(sign > 0, corner + chain, np.nan)

    def solve(self, vectors: Array) -> Array:
        """H^-1 v for vectors of shape (R, B, q)."""
        random = self._random
        result = vectors.copy()
        parts = [result[..., effect.place] for effect in random.effects[: random.chained]]
        border = result[..., random.border_start :].swapaxes(0, 1)
        for j, part in enumerate(parts):
            for k in self._after(j):
                parts[k] -= random.parents[j, k].sum(self._ratio[j, k] * part)
            if random.border_size:
                border -= part.swapaxes(0, 1) @ self._edge[j].mT
        border[:] = border @ self._corner_inverse
        for j, part in reversed(list(enumerate(parts))):
            part /= self._pivot[j]
            for k in self._after(j):
                part -= self._ratio[j, k] * random.parents[j, k].spread(parts[k])
            if random.border_size:
                part -= (border @ self._edge[j]).swapaxes(0, 1)
        return result

    def row_terms(self) -> tuple[list[Array], Array]:
        """For each row's loadings a: H^-1 a at the row's own effects, and a' H^-1 a."""
        solved = [np.zeros(1)] * len(self._loadings)
        for (e, f), block in self._selected_inverse().items():
            entry = self._random.cells[e, f].spread(block.reshape(len(block), -1))
            solved[e] = solved[e] + entry * self._loadings[f]
            if e != f:
                solved[f] = solved[f] + entry * self._loadings[e]
        terms = map(np.multiply, solved, self._loadings)
        return solved, sum(terms, next(terms))

    def _selected_inverse(self) -> Blocks:
        """The entries of H^-1 where H is not zero, by Takahashi's recurrence."""
        random, parents = self._random, self._random.parents
        crossed = range(random.chained, len(random.effects))
        inverse: Blocks = {
            (e, f): self._corner_inverse[:, self._in_border(f), self._in_border(e)]
            for e, f in combinations_with_replacement(crossed, 2)
        }
        edges: dict[int, Array] = {}
        for j in reversed(range(random.chained)):
            edge = -self._corner_inverse @ self._edge[j]
            own = 1 / self._pivot[j]
            for k in self._after(j):
                above = parents[j, k].spread(edges[k])
                edge -= self._ratio[j, k][:, None] * above
                entry = -(self._edge[j] * above).sum(axis=1)
                for i in self._after(j):
                    low, high = sorted((i, k))
                    entry -= self._ratio[j, i] * parents[j, low].spread(inverse[low, high])
                inverse[j, k] = entry
                own -= self._ratio[j, k] * entry
            edges[j] = edge
            inverse[j, j] = own - (self._edge[j] * edge).sum(axis=1)
            inverse |= {(j, f): edge[:, self._in_border(f)] for f in crossed}
        return inverse
