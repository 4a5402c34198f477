"""Does one row move the mean's coefficients more than chance allows?

`cooks_distance` is the usual one-step approximation, with cluster effects adjusting too. `shift` is
the most that leaving the row out would move any combination of coefficients, in standard errors.
`count` rows pass `threshold`, which a share alpha of the replicates reach with any row at all. A
row can be influential and still be what the model expects; it is then listed, but not flagged.
`fitted_exactly` rows have a coefficient to themselves, so their influence cannot be measured.

Source: Cook's (1977) distance.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import surprise
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.extremes import ExtremeRow, Extremes
from reportgen.checks.statistics.leverage import Leverage
from reportgen.checks.statistics.reference import Reference
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.results.charts import Axis, Figure, Panel, Rule
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.model.censored import strata_codes

_FULL_LEVERAGE = 0.999


@dataclass(frozen=True)
class InfluentialRow(ExtremeRow):
    leverage: float
    cooks_distance: float
    shift: float


@dataclass(frozen=True)
class InfluenceValues:
    count: int
    threshold: float
    worst: InfluentialRow
    fitted_exactly: int

    @property
    def rests_on_a_row(self) -> bool:
        return bool(self.worst.shift >= policy.LARGE_INFLUENCE_SHIFT)


def _share_of_the_others(subject: Subject, batch: Batch) -> Array:
    """Of each row's stratum's weight."""
    strata = Grouping(strata_codes(subject.designs["m"]))
    return 1 - batch.weight / np.maximum(strata.spread(strata.sum(batch.weight)), 1e-150)


class Influence(Check):
    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        if subject.fitted is None:
            raise NotApplicable("needs_fit")
        if not isinstance(subject.observed, FittedBatch):
            raise NotApplicable("needs_modes")
        self.coefficients = len(subject.mean_columns)
        if not self.coefficients:
            raise NotApplicable("no_coefficients")
        (self.factor,), (self.leverage,) = self._factors(subject.observed)
        # Refitting barely moves the leverages, but new cluster effects move them a long way.
        # So do new limits.
        new_clusters = subject.refits and subject.fitted.structure.random is not None
        self.new_leverages = new_clusters or subject.limited

    def _factors(self, batch: Batch) -> tuple[Array, Array]:
        """What turns squared Pearson residuals into Cook's distances, and the leverages."""
        assert isinstance(batch, FittedBatch)
        fixed, leverage = Leverage(batch, self.subject.mean_columns).of_rows()
        free = np.where(leverage < _FULL_LEVERAGE, 1 - leverage, np.inf)
        return fixed / (self.coefficients * free * free), leverage

    def _distances(self, batch: Batch) -> Array:
        if self.subject.has_baseline:
            assert isinstance(batch, FittedBatch)
            shifts = Leverage(batch, self.subject.mean_columns).squared_shifts()
            if self.subject.binary:  # a matched set's other rows lose their comparison with it
                shifts = shifts / _share_of_the_others(self.subject, batch) ** 2
            return shifts / self.coefficients
        factor = self._factors(batch)[0] if self.new_leverages else self.factor
        return batch.squared_score * factor

    def measure(self, batch: Batch) -> Measures:
        return {"largest": self._distances(batch).max(axis=-1)}

    def evidence(self, measures: Measures) -> Array:
        return surprise(np.log(np.maximum(measures["largest"], 1e-12)))

    def describe(self, measures: Measures) -> Description[InfluenceValues]:
        distances, leverage = self._distances(self.subject.observed)[0], self.leverage
        shifts = np.sqrt(self.coefficients * distances)
        extremes = Extremes(self.subject, distances, measures["largest"])
        rows = extremes.rows(InfluentialRow, leverage, distances, shifts)
        values = InfluenceValues(
            count=extremes.count,
            threshold=extremes.threshold,
            worst=rows[0],
            fitted_exactly=int(np.sum(leverage >= _FULL_LEVERAGE)),
        )
        limit = Rule(y=extremes.threshold, role="reference", legend="Limit")
        layers = [limit, *extremes.points(leverage, distances)]
        figure = Figure("influence", [Panel(Axis("Leverage"), Axis("Cook's distance"), layers)])
        return Description(
            values,
            shifts.max() < policy.INFLUENCE_SHIFT,
            [extremes.table("influence", rows)],
            [figure],
            Reference.plain(measures["largest"]).decisive("cooks_distance"),
        )


CHECK = Influence
