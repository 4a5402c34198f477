"""Does one row move the mean's coefficients more than chance allows?

`cooks_distance` is the usual one-step approximation, with cluster effects adjusting too. `shift` is
the most that leaving the row out would move any combination of coefficients, in standard errors.
`count` rows pass `threshold`, which a share alpha of the replicates reach with any row at all. A
row can be influential and still be what the model expects; it is then listed, but not flagged.
`fitted_exactly` rows have a coefficient to themselves, so their influence cannot be measured.
"""

import numpy as np

from reportgen.arrays import Array
from reportgen.charts import Axis, Figure, Panel, Rule, Table
from reportgen.checks.base import Check, Description, NotApplicable
from reportgen.checks.extremes import Extremes
from reportgen.checks.subject import Subject
from reportgen.fitting import Fitted
from reportgen.fitting.precision import Precision
from reportgen.replication.batch import Batch
from reportgen.replication.evidence import surprise
from reportgen.replication.refitted import FittedBatch
from reportgen.replication.runner import Measures

_FULL_LEVERAGE = 0.999
_PRACTICAL_SHIFT = 0.5


def _precision(fitted: Fitted, weight: Array) -> Precision:
    assert fitted.structure.random is not None
    theta = fitted.structure.theta(fitted.fit.parameters[None])
    return Precision(fitted.structure.random, theta, weight[None])


def beyond_clusters(fitted: Fitted, columns: Array, weight: Array) -> Array:
    """Columns (p, n), less what the cluster effects would take from them."""
    random = fitted.structure.random
    if random is None:
        return columns
    theta = fitted.structure.theta(fitted.fit.parameters[None])
    soaked = _precision(fitted, weight).solve(random.correlate(theta, (columns * weight)[:, None]))
    return columns - random.predict(theta, soaked)[:, 0]


def leverages(fitted: Fitted, columns: Array, weight: Array) -> tuple[Array, Array]:
    """Each row's leverage through the coefficients, and in all. `columns` are orthonormal."""
    if fitted.structure.random is None:
        leverage = weight * np.vecdot(columns.T, columns.T)
        return leverage, leverage
    adjusted = beyond_clusters(fitted, columns, weight)
    information = (adjusted * weight) @ columns.T
    fixed = weight * np.sum(adjusted * (np.linalg.pinv(information) @ adjusted), axis=0)
    return fixed, fixed + weight * _precision(fitted, weight).row_terms()[1][0]


class Influence(Check):
    weight = 0.7

    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        if subject.fitted is None:
            raise NotApplicable("needs_fit")
        if not isinstance(subject.observed, FittedBatch):
            raise NotApplicable("needs_modes")
        self.coefficients = len(subject.mean_columns)
        if not self.coefficients:
            raise NotApplicable("no_coefficients")
        fixed, self.leverage = leverages(
            subject.fitted, subject.mean_columns, subject.observed.weight[0]
        )
        free = np.where(self.leverage < _FULL_LEVERAGE, 1 - self.leverage, np.inf)
        self.factor = fixed / (self.coefficients * free**2)

    def measure(self, batch: Batch) -> Measures:
        return {"largest": (batch.squared_pearson * self.factor).max(axis=-1)}

    def evidence(self, measures: Measures) -> Array:
        return surprise(np.log(np.maximum(measures["largest"], 1e-12)))

    def describe(self, measures: Measures) -> Description:
        distances = self.subject.observed.squared_pearson[0] * self.factor
        shifts = np.sqrt(self.coefficients * distances)
        extremes = Extremes(self.subject, distances, measures["largest"])
        rows = extremes.rows(
            {"leverage": self.leverage, "cooks_distance": distances, "shift": shifts}
        )
        values = {
            "count": extremes.count,
            "threshold": extremes.threshold,
            "worst": rows[0],
            "fitted_exactly": int(np.sum(self.leverage >= _FULL_LEVERAGE)),
        }
        limit = Rule(y=extremes.threshold, role="reference", legend="Limit")
        layers = [limit, *extremes.points(self.leverage, distances)]
        figure = Figure("influence", [Panel(Axis("Leverage"), Axis("Cook's distance"), layers)])
        return Description(
            values, shifts.max() < _PRACTICAL_SHIFT, [Table("influence", rows)], [figure]
        )
