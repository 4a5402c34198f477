"""Whether the earlier rows still stand in their places, with other values in some columns.

A short digest of each column tells which ones changed. Rows are also counted into buckets, by
their place and content. A changed row leaves one bucket for another, so the squared differences
between two runs' counts add up to about twice the number of changed rows.
"""

import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from reportgen.core.arrays import Array

OUTCOME = ""  # stands for the response among the columns
_BUCKETS = 128
_FEWEST_CHANGES = 16  # down a column, for fresh values not to repeat it
# Fresh responses on a fixed design differ in fewer rows than shuffled ones, but seldom this few.
_SHARE_OF_SHUFFLED = 0.25
_UNDERCOUNT = 1.5  # four standard errors of the count from the buckets


@dataclass(frozen=True)
class Placement:
    """The `digests` are too short to give a column back."""

    rows: int
    digests: Mapping[str, int]
    buckets: str

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Placement | None":
        if len(table) < _BUCKETS:
            return None
        table = table[sorted(table)].reset_index(drop=True)
        digests = {
            name: zlib.crc32(pd.util.hash_pandas_object(table[name]).to_numpy().tobytes()) >> 16
            for name in table
        }
        hashes = pd.util.hash_array(pd.util.hash_pandas_object(table).to_numpy())
        counts = np.bincount((hashes % _BUCKETS).astype(int), minlength=_BUCKETS)
        return cls(len(table), digests, " ".join(map(str, counts)))

    def rows_unlike(self, other: "Placement") -> int:
        counts = [np.array(run.buckets.split(), dtype=int) for run in (self, other)]
        return min(int(np.sum((counts[0] - counts[1]) ** 2)) // 2, self.rows)


@dataclass(frozen=True, eq=False)
class Overwrite:
    """About so many `rows` differ, in these `columns`. `outcome` is that of all the earlier rows,
    as they are now, and `part` says where they stand."""

    rows: int
    columns: Collection[str]
    outcome: Array
    part: slice

    @property
    def is_of_most(self) -> bool:
        """`rows` is too rough to be shown, but can tell that much."""
        return 2 * self.rows > _UNDERCOUNT * len(self.outcome)

    def p_value(self, net: int, effect: float) -> float:
        """For fresh responses at the same predictors. At some value, `net` more rows crossed one
        way than the other, which is a sign test under a design `effect`."""
        if OUTCOME not in self.columns:
            return 0.0
        shares = np.unique(self.outcome, return_counts=True)[1] / len(self.outcome)
        shuffled = len(self.outcome) * (1 - shares @ shares)
        if len(shares) > 2 and self.rows < _SHARE_OF_SHUFFLED * shuffled:
            return 0.0
        if 2 * net < self.rows:
            return 1.0
        return 2 * float(special.ndtr(-net / np.sqrt(_UNDERCOUNT * max(self.rows, net) * effect)))


def overwrites(before: Placement, table: pd.DataFrame) -> Iterator[Overwrite]:
    """The earlier rows are looked for at both ends of the `table`. They are known by the response
    or, if that changed, by any other column that did not."""
    if len(table) < before.rows or set(table) != set(before.digests):
        return
    for start in dict.fromkeys([0, len(table) - before.rows]):
        rows = table.iloc[(part := slice(start, start + before.rows))]
        now = Placement.of(rows)
        assert now is not None
        changed = [name for name in rows if now.digests[name] != before.digests[name]]
        anchors = set(rows).difference(changed) if OUTCOME in changed else {OUTCOME}
        varied = (np.count_nonzero(np.diff(pd.factorize(rows[name])[0])) for name in anchors)
        if not changed:
            return
        if max(varied, default=0) >= _FEWEST_CHANGES:
            yield Overwrite(now.rows_unlike(before), changed, rows[OUTCOME].to_numpy(), part)
