"""Naming the rows that go beyond what any row reaches in most replicates."""

from collections.abc import Mapping

import numpy as np

from reportgen.arrays import Array
from reportgen.diagnostics.statistics.panels import thinned
from reportgen.diagnostics.subject import Subject
from reportgen.results.charts import Cell, Layer, Points

_FEWEST_LISTED, _MOST_LISTED = 5, 50
_MOST_NAMED = 5
_ALWAYS_DRAWN = 200


class Extremes:
    """`sizes` (n,) are the observed rows', and `maxima` are each data set's largest. `threshold`
    is passed by some row in only a share alpha of the replicates."""

    def __init__(self, subject: Subject, sizes: Array, maxima: Array) -> None:
        self.subject = subject
        self.order = np.argsort(-sizes.astype(np.float32), kind="stable")
        self.threshold = float(np.quantile(maxima[1:], 1 - subject.config.alpha))
        self.beyond = sizes > self.threshold * (1 + 1e-9)
        self.count = int(self.beyond.sum())

    def rows(self, columns: Mapping[str, Array]) -> list[dict[str, Cell]]:
        listed = self.order[: min(max(self.count, _FEWEST_LISTED), _MOST_LISTED)]
        observed = self.subject.observed
        columns = {"observed": observed.y[0], "expected": observed.mean[0], **columns}
        return [
            self.subject.identify(position)
            | {key: float(column[position]) for key, column in columns.items()}
            | {"beyond": bool(self.beyond[position])}
            for position in listed
        ]

    def points(self, x: Array, y: Array) -> list[Layer]:
        drawn = np.union1d(thinned(len(x)), self.order[:_ALWAYS_DRAWN])
        usual = drawn[~self.beyond[drawn]]
        layers: list[Layer] = [Points(x[usual], y[usual])]
        if self.count:
            unusual = self.order[: min(self.count, _ALWAYS_DRAWN)]
            known = (self.subject.identify(position) for position in unusual[:_MOST_NAMED])
            names = [str(row.get("id") or row["row"]) for row in known]
            names += [""] * (len(unusual) - len(names))
            layers.append(Points(x[unusual], y[unusual], "alert", "Beyond the limit", names))
        return layers
