"""Numeric columns that are a factor in all but type."""

from collections.abc import Mapping

import numpy as np

from reportgen.arrays import Array


def indicator_sets(columns: Mapping[str, Array]) -> dict[tuple[str, ...], Array]:
    """The columns that take two values, in sets of which at most one is high in any row. With each
    set come the rows' codes: k where its k-th column is high, counting from 1, and 0 where none is.
    """
    sets: dict[tuple[str, ...], Array] = {}
    for name in sorted(columns):
        values = columns[name]
        high = values == values.max()
        if high.all() or not np.all(high | (values == values.min())):
            continue
        names = next((names for names, codes in sets.items() if not codes[high].any()), ())
        sets[*names, name] = sets.pop(names, 0) + (len(names) + 1) * high
    return sets
