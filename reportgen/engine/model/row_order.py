"""An order for a model's rows that follows from what they hold, and from nothing else.

Replicates are drawn row by row, so the order decides them. It must therefore be the same whatever
the order of the file's rows, the names and order of a factor's levels, and the unit or origin of a
number. Numbers count by their ranks, and a level by a hash of the rows that it holds.
"""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.inputs.formula.values import combined_codes

_MOST_ROWS_WITH_TIE_BREAKERS = 20_000  # beyond this, a second sort would slow the run
_ROUNDS = 2  # of telling alike levels apart by the other factors' levels that they meet


def canonical_order(
    frame: pd.DataFrame,
    response: Sequence[str],
    predictors: Collection[str] = (),
    groupings: Iterable[Sequence[str]] = (),
    factors: Collection[str] = (),
    ignored: str | None = None,
) -> pd.DataFrame:
    """By cluster, then by the numeric predictors, the others, and the response. Each of the
    `groupings` is the columns whose combinations are clusters, and `factors` are columns that
    serve as labels even if they hold numbers. Further columns only settle ties."""
    ranks = {name: _ranks(frame[name]) for name in sorted(frame) if name != ignored}
    named = [[name for name in columns if name in ranks] for columns in groupings]
    grouped = {name for columns in named for name in columns}

    def is_label(name: str) -> bool:
        return name in factors or frame[name].dtype.kind not in "fiuM" or ranks[name].max() < 2

    free = [name for name in ranks if name not in response and name not in grouped]
    # A stored square has no more values than its source, so it comes too late to count.
    free.sort(key=lambda name: -ranks[name].max())
    numbers, labels, other_numbers, other_labels = (
        [ranks[name] for name in free if (name in predictors, is_label(name)) == kind]
        for kind in ((True, False), (True, True), (False, False), (False, True))
    )
    outcome = [ranks[name] for name in response if name in ranks]
    clusters = [combined_codes([ranks[name] for name in columns]) for columns in named if columns]

    plain = _mixed(combined_codes([np.zeros(len(frame), int), *outcome, *numbers]))
    cells = [combined_codes(labels)] if labels else []
    # The cells stand for the factors, so that 0/1 columns give the order that their factor gives.
    joint = _refined(plain, [*clusters, *cells])
    separate = _refined(joint, labels) if len(labels) > 1 else joint
    others = _mixed(combined_codes([np.zeros(len(frame), int), *other_numbers]))
    whole = _refined(separate + _mixed(others), other_labels)

    def by_content(codes: Array) -> Array:
        contents = [_totals(codes, hashes) for hashes in (whole, separate, joint)]
        return np.argsort(np.lexsort(contents))[codes]

    clusters.sort(key=lambda codes: (codes.max(), _totals(codes, joint).min()))
    keys = [*map(by_content, clusters), *numbers, *map(by_content, cells), *outcome]
    keys += [*other_numbers, *([by_content(combined_codes(other_labels))] if other_labels else [])]
    return frame.take(np.lexsort(keys[::-1]))


def tie_breakers(frame: pd.DataFrame, others: pd.DataFrame) -> list[str]:
    """The `others` that could be groupings, and tell apart some rows that the model cannot. The
    checks may use them, so the order of such rows must not be left to the file."""
    if others.empty or len(frame) > _MOST_ROWS_WITH_TIE_BREAKERS:
        return []
    alike = pd.util.hash_pandas_object(frame, index=False)
    if not (tied := alike.duplicated(keep=False)).any():
        return []
    others = others.reindex(frame.index)
    repeats = 2 * others.nunique() <= len(frame)
    differs = others[tied].groupby(alike).nunique().max() > 1
    return [name for name in others if name not in frame and repeats[name] and differs[name]]


def _ranks(column: pd.Series) -> Array:
    """From 0, with no gaps."""
    return np.asarray(pd.factorize(column, sort=True, use_na_sentinel=False)[0])


def _mixed(values: Array) -> Array:
    return np.asarray(pd.util.hash_array(values.astype(np.uint64) + np.uint64(1)))


def _totals(codes: Array, hashes: Array) -> Array:
    totals = np.zeros(codes.max() + 1, np.uint64)
    np.add.at(totals, codes, hashes)
    return totals


def _refined(hashes: Array, partitions: Sequence[Array]) -> Array:
    """Each row's hash, joined with those of the rows that share a level with it."""
    for _ in range(_ROUNDS if partitions else 0):
        hashes = _mixed(sum((_mixed(_totals(c, hashes))[c] for c in partitions), hashes))
    return hashes
