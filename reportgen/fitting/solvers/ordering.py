"""The order in which to eliminate a sparse symmetric matrix, found from its graph alone.

Values with few neighbours go in rounds, as many at once as do not touch each other. That takes a
time series or a tree apart in about log(size) rounds, with little fill-in. What remains is cut into
blocks that each touch only the next.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from reportgen.arrays import Array

_MOST_NEIGHBOURS = 20  # beyond this, dense blocks are quicker than scattered updates
_FEWEST_LEFT = 6
_SMALLEST_BLOCK = 32

# Each pivot of one round, with its neighbours at that time.
Round = dict[int, list[int]]


def graph_of(rows: Array, columns: Array, size: int) -> list[set[int]]:
    apart = rows != columns
    matrix = sparse.csr_array((np.ones(apart.sum()), (rows[apart], columns[apart])), (size, size))
    matrix = (matrix + matrix.T).tocsr()
    return [set(matrix.indices[start:stop].tolist()) for start, stop in pairwise(matrix.indptr)]


def eliminate_in_rounds(graph: list[set[int]]) -> tuple[list[Round], list[int]]:
    """The rounds, and the values that remain. `graph` is changed to that of the remainder."""
    rounds: list[Round] = []
    left = list(range(len(graph)))
    while len(left) > _FEWEST_LEFT:
        by_degree = sorted(left, key=lambda node: len(graph[node]))
        most = min(2 * len(graph[by_degree[len(left) // 20]]) + 1, _MOST_NEIGHBOURS)
        chosen: Round = {}
        touched: set[int] = set()
        for node in by_degree:
            if len(graph[node]) <= most and node not in touched:
                chosen[node] = sorted(graph[node])
                touched |= graph[node]
        if len(chosen) < max(len(left) / 40, 2):
            break
        for node, neighbours in chosen.items():
            for neighbour in neighbours:
                graph[neighbour].update(neighbours)
                graph[neighbour] -= {node, neighbour}
        rounds.append(chosen)
        left = [node for node in left if node not in chosen]
    return rounds, left


def tridiagonal_blocks(graph: list[set[int]], left: list[int]) -> list[Array]:
    """In the values' own order or in Cuthill and McKee's, whichever is less work."""
    if not left:
        return []
    nodes = np.array(left)
    rows = np.repeat(np.arange(len(left)), [len(graph[node]) for node in left])
    columns = np.searchsorted(nodes, [other for node in left for other in graph[node]])
    matrix = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(left), len(left)))
    orders = np.arange(len(left)), reverse_cuthill_mckee(matrix, symmetric_mode=True)
    options = (np.split(nodes[order], _cuts(order, rows, columns)) for order in orders)
    return min(options, key=lambda blocks: sum(len(block) ** 3 for block in blocks))


def _cuts(order: Array, rows: Array, columns: Array) -> list[int]:
    position, reach = np.argsort(order), np.arange(len(order))
    np.maximum.at(reach, position[rows], position[columns])
    reach = np.maximum.accumulate(reach)
    cuts, end = [], max(int(reach[0]) + 1, _SMALLEST_BLOCK)
    while end < len(order):
        cuts.append(end)
        end = max(int(reach[end - 1]) + 1, end + _SMALLEST_BLOCK)
    return cuts
