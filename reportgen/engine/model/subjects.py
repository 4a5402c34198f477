"""Which rows of event times follow one subject.

Follow-up can be split into any number of start-stop rows, so a row is then no unit of anything.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from reportgen.core.arrays import Array
from reportgen.engine.model.censored import strata_codes
from reportgen.inputs.config import Config
from reportgen.inputs.data import Dataset
from reportgen.inputs.data.column_names import names_people, names_units
from reportgen.inputs.formula.design import Censoring, Design

_SAME_TIME = 1e-9  # relative
_DIGITS = 9
_MOST_GO_ON = 0.6


@dataclass(frozen=True, eq=False)
class Subjects:
    """`codes` (n,) run from zero, and come from a `column` if the table has one. Events `recur` if
    some subject has several."""

    codes: Array
    column: str | None = None
    recur: bool = False

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @classmethod
    def of(cls, design: Design, column: pd.Series | None) -> "Subjects":
        """Without a `column`, each row is a subject unless it only goes on where another stops."""
        censoring = design.response.censoring if design.response else None
        if censoring is None or (column is None and censoring.entry is None):
            return cls(np.arange(len(design.matrix)))
        if column is None:
            return cls(
                _joined(*continuations(design, np.isinf(censoring.upper)), len(design.matrix))
            )
        codes = pd.factorize(column)[0]
        events = np.bincount(codes, np.isfinite(censoring.upper))
        return cls(codes, str(column.name), bool(events.max() > 1))


def subject_column(
    censoring: Censoring, frame: pd.DataFrame, dataset: Dataset, config: Config
) -> pd.Series | None:
    """Codes, under the name of a column that repeats and is named for subjects. Or else that of the
    column within whose levels most rows start as the last one stops."""
    others = dataset.others.reindex(frame.index)
    columns = {**dict(others.items()), **dict(frame.items())}
    identifier = config.data.id if config.data else None
    if identifier and dataset.ids is not None:
        columns.setdefault(identifier, dataset.ids.mask(dataset.ids == "").reindex(frame.index))
    ranked = []
    for name in sorted(columns):
        is_named = name == identifier or names_people(name)
        if censoring.entry is None and not is_named:
            continue
        codes, levels = pd.factorize(columns[name])
        codes = np.where(codes < 0, len(levels) + np.arange(len(codes)), codes)  # each apart
        if not 1 < len(levels) < columns[name].count():
            continue
        joins = _joins(censoring, codes, is_named or names_units(name))
        if joins is not None or is_named:
            rank = joins is not None, is_named, joins or 0, names_units(name), len(levels)
            ranked.append((rank, pd.Series(codes, frame.index, name=name)))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _joins(censoring: Censoring, codes: Array, is_trusted: bool) -> int | None:
    """How many rows start as the last of their level stops. None if a level is in two rows at once,
    or if its rows might follow each other by chance."""
    if (entry := censoring.entry) is None:
        return None
    order = np.lexsort([entry, codes])
    follows = np.diff(codes[order]) == 0
    starts, stops = entry[order][1:][follows], censoring.lower[order][:-1][follows]
    meets = np.isclose(starts, stops, rtol=_SAME_TIME, atol=0)
    if np.any((starts < stops) & ~meets):
        return None
    could_meet = np.isin(entry[entry > entry.min()], censoring.lower).sum()
    is_clear = 2 * meets.sum() >= max(len(meets), could_meet)
    return int(meets.sum()) if is_trusted or is_clear else None


def continuations(design: Design, ending: Array) -> tuple[Array, Array]:
    """Pairs of rows with the same predictors, of which the second starts as the first stops. The
    first is one of the `ending`. Which of several such rows are paired makes no difference.

    There are none unless most late rows start so. Subjects who enter at a whole age do by chance.
    """
    assert design.response is not None
    censoring = design.response.censoring
    assert censoring is not None
    assert censoring.entry is not None
    rows = pd.DataFrame({"kind": predictor_patterns(design)}).reset_index()

    def paired(chosen: Array) -> pd.DataFrame:
        ends, starts = (
            each.assign(turn=each.groupby(["kind", "time"]).cumcount())
            for each in (
                rows.assign(time=censoring.lower)[chosen],
                rows.assign(time=censoring.entry),
            )
        )
        return ends.merge(starts, on=["kind", "time", "turn"])

    late = np.sum(censoring.entry > censoring.entry.min())
    is_split = len(paired(np.ones(len(rows), bool))) >= _MOST_GO_ON * late
    pairs = paired(ending & is_split)
    return pairs["index_x"].to_numpy(), pairs["index_y"].to_numpy()


def predictor_patterns(design: Design) -> Array:
    """Codes for the rows that the model cannot tell apart. A basis such as poly() can differ
    between those in its last digits."""
    matrix = design.columns.matrix
    scaled = np.round(matrix / np.maximum(np.abs(matrix).max(axis=0), 1e-300), _DIGITS) + 0.0
    groups = [term.codes for term in design.random]
    columns = pd.DataFrame(np.column_stack([scaled, *groups, strata_codes(design)]))
    return np.asarray(pd.factorize(pd.util.hash_pandas_object(columns, index=False))[0])


def _joined(first: Array, second: Array, rows: int) -> Array:
    links = sparse.coo_array((np.ones(len(first)), (first, second)), shape=(rows, rows))
    return np.asarray(connected_components(links, directed=False)[1])
