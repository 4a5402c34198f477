"""The variation that each effect is estimated from, and how it clusters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.model import Model
from reportgen.inputs.formula import Term
from reportgen.inputs.formula.values import combined_codes

_MOST_COLUMNS = 40
_NOTHING_LEFT = 1e-7


@dataclass(frozen=True, eq=False)
class Predictor:
    """The terms of these data `columns`, in one `part`. `places` are theirs in the design matrix.
    `variation` (k, n) has orthonormal rows, which span what the other terms leave of them."""

    columns: tuple[str, ...]
    part: str
    places: list[int]
    values: Array
    variation: Array

    @cached_property
    def levels(self) -> Grouping:
        """Rows that have the same values."""
        rows = pd.util.hash_pandas_object(pd.DataFrame(self.values + 0.0), index=False)
        return Grouping(pd.factorize(rows)[0])

    def clustering(self, grouping: Grouping, units: Sequence[Grouping]) -> "Clustering":
        """In this grouping, beyond the one of the known `units` that explains most of it."""
        total = _squares(grouping.sum(self.variation)).sum()
        options = [crossing(grouping, each) for each in units] or [_rows(grouping)]
        squares = [_squares(cells.sum(self.variation)) for cells in options]
        best = int(np.argmax([each.sum() for each in squares]))
        cells, by_cell = options[best], squares[best]
        groups = cells.within(grouping)
        assert groups is not None
        allowed = max(_squares(each.sum(self.variation)).sum() for each in (cells, *units))
        # The excess sums products of pairs of cells, whose signs are random if they are unrelated.
        variance = 2 * (np.sum(groups.sum(by_cell) ** 2) - by_cell @ by_cell) / len(self.variation)
        excess = total - by_cell.sum()
        return Clustering(
            1 + excess / max(allowed, len(self.variation)),
            excess / np.sqrt(max(variance, 1e-300)),
            cells,
            groups,
        )

    def persistence(self, series: Grouping, times: Array) -> float:
        """Like a clustering's `ratio`, for a correlation of one half between a series' rows at one
        time or at neighbouring times, and none beyond."""
        steps, cells = np.unique(series.codes * (times.max() + 1) + times, return_inverse=True)
        sums = Grouping(cells).sum(self.variation)
        neighbours = np.diff(steps // (times.max() + 1)) == 0
        products = np.sum(sums[:, 1:] * sums[:, :-1], axis=0) @ neighbours
        return float(0.5 + (_squares(sums).sum() / 2 + products) / len(sums))


@dataclass(frozen=True)
class Clustering:
    """`ratio` is by how much an effect's variance would grow if a group's errors were all the
    same, and `z` how far beyond chance that is. `cells` are the parts of the groups that were
    taken to be independent, and `groups` puts those together."""

    ratio: float
    z: float
    cells: Grouping
    groups: Grouping


def crossing(first: Grouping, second: Grouping) -> Grouping:
    return Grouping(combined_codes([first.codes, second.codes]))


def _rows(grouping: Grouping) -> Grouping:
    return Grouping(np.arange(len(grouping.codes)))


def _squares(sums: Array) -> Array:
    return np.sum(sums**2, axis=0)


def predictors_of(fitted: Fitted) -> Iterator[Predictor]:
    """Each is adjusted for the terms that do not contain it, as in a type II test, so that no
    coding of a factor changes it."""
    model = fitted.model
    for part in (part for part in "mz" if part in model.designs):
        design, basis = model.designs[part], fitted.structure.bases[part]
        if basis.columns.shape[1] == 1:
            continue
        coordinates = basis.columns @ design.matrix
        coordinates /= np.fmax(np.linalg.norm(coordinates, axis=0), 1e-300)
        places: dict[frozenset[str], list[int]] = defaultdict(list)
        for term in design.terms:
            places[_columns_of(model, term)] += term.columns
        for columns, chosen in places.items():
            if not columns or len(chosen) > _MOST_COLUMNS:
                continue
            others = [
                place
                for other, theirs in places.items()
                if not columns <= other.union(*(model.ties.nested.get(c, ()) for c in other))
                for place in theirs
            ]
            level = basis.columns.sum(axis=1, keepdims=True) / design.matrix.shape[0] / basis.unit
            rest = _span(np.hstack([coordinates[:, others], level]))
            left = _span(coordinates[:, chosen] - rest @ (rest.T @ coordinates[:, chosen]))
            variation = left.T @ basis.columns / (basis.unit * np.sqrt(len(design.matrix)))
            if len(variation):
                names = tuple(sorted(columns, key=list(model.frame).index))
                yield Predictor(names, part, chosen, design.matrix[:, chosen], variation)


def _columns_of(model: Model, term: Term) -> frozenset[str]:
    """One 0/1 column of a factor stands for them all."""
    columns = set(model.ties.free(term.variables))
    factors = (each.high for group in model.ties.linked for each in group.dummies)
    return frozenset(columns.union(*(each for each in factors if columns & each.keys())))


def _span(matrix: Array) -> Array:
    axes, sizes, _ = np.linalg.svd(matrix, full_matrices=False)
    return axes[:, sizes > _NOTHING_LEFT]
