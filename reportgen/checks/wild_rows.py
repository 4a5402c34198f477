"""Far-out rows whose predictions swamp a frozen model's expected total, as a slip of typing can."""

from typing import NamedTuple

import numpy as np

from reportgen.checks.replication.frozen import Frozen
from reportgen.core.arrays import Array
from reportgen.engine.model.frozen import FrozenModel
from reportgen.inference.predictions import expected_in_new_cluster

_SHARE_OF_TOTAL = 0.1  # of what the other rows are expected to have
_TIMES_TOO_LARGE = 10
# Where a column's first range is not known, its central rows stand in, with a wider margin.
_CENTRAL, _WIDTHS_BEYOND_CENTRAL = (0.05, 0.95), 3


class WildRows(NamedTuple):
    """`rows` (n,) are those of any column, and `expected` (n,) is every row's prediction."""

    by_column: dict[str, Array]
    rows: Array
    expected: Array


def wild_rows(source: Frozen) -> WildRows:
    fit, rows = source.fitted.fit, np.zeros(source.structure.rows, bool)
    if source.fitted.model.is_survival:  # no row's risk can swamp the others'
        return WildRows({}, rows, source.risks if source.frozen.horizon else 1.0 * rows)
    expected = expected_in_new_cluster(source.fitted, fit.parameters, fit.modes)
    by_column = _by_column(source.frozen, expected)
    rows = np.any([rows, *by_column.values()], axis=0)
    return WildRows(by_column, rows, expected)


def _by_column(frozen: FrozenModel, expected: Array) -> dict[str, Array]:
    """By the column that is far out in them, the rows (n,). Empty unless what they are `expected`
    to have, beyond the extremes of the other rows, is a real share of the total."""
    nowhere = np.zeros(len(expected), bool)
    outside, far = frozen.beyond(widths=0), frozen.beyond(widths=1)
    # A large exposure is often real, and then the response is large too.
    refuted = np.abs(expected) > _TIMES_TOO_LARGE * (np.abs(frozen.model.response.values) + 1)
    far |= {column: rows & refuted for column, rows in _far_from_the_rest(frozen).items()}
    ordinary = expected[~np.any([nowhere, *outside.values(), *far.values()], axis=0)]
    if 2 * len(ordinary) < len(expected):
        return {}
    excess = np.abs(expected - np.clip(expected, ordinary.min(), ordinary.max()))
    # A curve can run away just past its range. A row that is far out elsewhere is not its fault.
    runaway = refuted & (excess > _TIMES_TOO_LARGE * np.abs(ordinary).max())
    runaway &= ~np.any([nowhere, *far.values()], axis=0)
    wild = {
        column: (far.get(column, nowhere) & (excess > 0)) | (outside.get(column, nowhere) & runaway)
        for column in {**outside, **far}
    }
    supplied = excess[np.any([nowhere, *wild.values()], axis=0)].sum()
    if supplied <= _SHARE_OF_TOTAL * np.abs(ordinary).sum():
        return {}
    return {column: rows for column, rows in wild.items() if rows.any()}


def _far_from_the_rest(frozen: FrozenModel) -> dict[str, Array]:
    """For exposures, and the predictors of a model that was typed by hand."""
    model, rows = frozen.model, {}
    columns = [column for design in model.designs.values() for column in design.numerics]
    columns += [column for offset in model.designs["m"].offsets for column in offset.variables]
    for column in columns:
        if column in frozen.stored.training.ranges or model.frame[column].dtype.kind != "f":
            continue
        x = model.frame[column].to_numpy()
        lower, upper = np.quantile(x, _CENTRAL, method="nearest")
        if upper > lower:
            rows[column] = np.maximum(lower - x, x - upper) > _WIDTHS_BEYOND_CENTRAL * (
                upper - lower
            )
    return rows
