"""Naming the rows that go beyond what any row reaches in most replicates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from reportgen.checks.check import row_of
from reportgen.checks.statistics.panels import thinned
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.privacy import Coarsening
from reportgen.core.results.charts import Layer, Points, Table
from reportgen.engine.model.frequencies import source_rows

_FEWEST_LISTED, _MOST_LISTED = 5, 50
_MOST_NAMED = 5
_ALWAYS_DRAWN = 200


@dataclass(frozen=True)
class ExtremeRow:
    """`beyond` says that the row passes the threshold, and `rounded` that `observed` is. That
    is null for a censored measurement. For event times it is the status, and `expected` is the
    cumulative hazard. Both are null for those and for matched sets, unless identifiers are shown.
    """

    row: int
    id: str | None
    observed: float
    expected: float
    beyond: bool
    rounded: bool


Row = TypeVar("Row", bound=ExtremeRow)


class Extremes:
    """`sizes` (n,) are the observed rows', and `maxima` are each data set's largest. `threshold`
    is passed by some row in only a share alpha of the replicates."""

    def __init__(self, subject: Subject, sizes: Array, maxima: Array) -> None:
        self.subject = subject
        order = np.argsort(-np.minimum(sizes, 1e38).astype(np.float32), kind="stable")
        # Under frequencies, a row of the source is named once for all its units.
        self.order = order[~source_rows(subject.frame.index)[order].duplicated()]
        self.threshold = float(np.quantile(maxima[1:], 1 - subject.config.alpha))
        self.beyond = sizes > self.threshold * (1 + 1e-9)
        self.count = int(self.beyond[self.order].sum())

    def rows(self, kind: type[Row], *columns: Array) -> list[Row]:
        """The most extreme rows. `columns` (n,) fill the fields that `kind` adds."""
        listed = self.order[: min(max(self.count, _FEWEST_LISTED), _MOST_LISTED)]
        y, mean = self.subject.observed.y[0], self.subject.observed.mean[0]
        rounding = self.subject.coarsening(y).beside(y - mean)
        if self.subject.ordered:
            rounding = Coarsening.none()  # a rank names a category
        if self._hides_outcomes:
            y = mean = np.full(len(y), np.nan)
        return [
            kind(
                *self.subject.identify(position),
                rounding.nearest(y[position]),
                float(mean[position]),
                bool(self.beyond[position]),
                not rounding.keeps(y[position]),
                *(float(column[position]) for column in columns),
            )
            for position in listed
        ]

    @property
    def _hides_outcomes(self) -> bool:
        """No rounding hides a person's status, and a cumulative hazard gives their time."""
        subject = self.subject
        timed = subject.fitted is not None and subject.fitted.model.has_event_times
        return (timed or subject.has_baseline) and subject.config.report.identifiers != "show"

    def table(self, name: str, rows: Sequence[ExtremeRow]) -> Table:
        cells = [row_of(row) for row in rows]
        for row in cells:
            row |= {key: row.pop(key) for key in ("beyond", "rounded")}  # the last columns
            if self.subject.ids is None:
                del row["id"]
        return Table(name, cells)

    def points(self, x: Array, y: Array) -> list[Layer]:
        # With one predictor, a fitted value or a leverage gives that predictor's value.
        moved = self.subject.coarsening(x).fine.scattered
        drawn = np.union1d(thinned(len(x)), self.order[:_ALWAYS_DRAWN])
        usual = drawn[~self.beyond[drawn]]
        layers: list[Layer] = [Points(moved(x[usual]), y[usual])]
        if self.count:
            unusual = self.order[: min(self.count, _ALWAYS_DRAWN)]
            known = (self.subject.identify(position) for position in unusual[:_MOST_NAMED])
            names = [name or str(row) for row, name in known]
            names += [""] * (len(unusual) - len(names))
            layers.append(Points(moved(x[unusual]), y[unusual], "alert", "Beyond the limit", names))
        return layers
