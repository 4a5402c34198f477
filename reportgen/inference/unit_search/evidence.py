"""Rough p-values for dependence in the residuals. They choose units, and are never reported."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.engine.fitting import Fitted
from reportgen.inference.unit_search.candidates import GroupingColumn
from reportgen.inference.unit_search.predictors import Clustering, Predictor
from reportgen.inference.units import pearson_residuals

# In a large table, a smaller rise in the variance is soon beyond chance, and still does no harm.
_NOTABLE_RATIO = 1.2
_NO_NOISE = 1e12
_OVERWHELMING = 1e-8
# Along a line through eight codes, neighbours show a twelfth of the variance between the groups.
_ROUGH_SHARE = 0.25


@dataclass(frozen=True)
class Evidence:
    fitted: Fitted

    @cached_property
    def residuals(self) -> Array:
        return pearson_residuals(self.fitted, self.fitted.predictors)

    @cached_property
    def _with_cluster_effects(self) -> Array:
        return pearson_residuals(self.fitted, self.fitted.population_predictors)

    @cached_property
    def _axes(self) -> Array:
        """The mean's columns, orthonormal."""
        basis, rows = self.fitted.structure.bases["m"], self.fitted.structure.rows
        return basis.of_every_row(rows) / (basis.unit * np.sqrt(rows))

    def alike(self, column: GroupingColumn, clustering: Clustering, *, rough: bool) -> float:
        """That the groups differ by no more than their cells do, by the analysis of variance. With
        `rough`, only differences between neighbouring codes count (von Neumann 1941), since a
        response may well follow a measurement along some curve."""
        return _upper_tail(*self._variance_ratio(column, clustering, rough))

    def is_overwhelming(self, column: GroupingColumn, clustering: Clustering) -> bool:
        """Whether the groups differ beyond all doubt, and not just along a curve in their codes."""
        plain, rough = (self._variance_ratio(column, clustering, each) for each in (False, True))
        return _upper_tail(*plain) < _OVERWHELMING and rough[0] >= _ROUGH_SHARE * plain[0]

    def shared_part(self, column: GroupingColumn, clustering: Clustering) -> float | None:
        """The residuals' correlation within the groups. None if the model fits each group's level,
        or nothing varies within them."""
        ratio, between_df, _ = self._variance_ratio(column, clustering, rough=False)
        if between_df < column.count / 2 or ratio > _NO_NOISE:
            return None
        return float((ratio - 1) / (ratio - 1 + clustering.groups.counts.mean()))

    def _variance_ratio(
        self, column: GroupingColumn, clustering: Clustering, rough: bool
    ) -> tuple[float, float, float]:
        """F, and its two degrees of freedom."""
        cells, groups = clustering.cells, clustering.groups
        # A modelled cluster's effect would otherwise take in that of the group around it.
        means = cells.sum(self._with_cluster_effects if self._encloses(column) else self.residuals)
        means = means / cells.counts
        centres = groups.sum(means) / groups.counts
        spent = np.sum(column.grouping.sum(self._axes) ** 2 / column.grouping.counts)
        spent_within = np.sum(cells.sum(self._axes) ** 2 / cells.counts) - spent
        between_df, within_df = groups.size - spent, cells.size - groups.size - spent_within
        if min(between_df, within_df) < 0.5:
            return 0.0, 0.0, 0.0
        between = groups.counts @ (centres - means.mean()) ** 2 / between_df
        if rough and column.numbers is not None:
            order = np.argsort(column.numbers)
            shares = 1 / groups.counts[order]
            between = np.mean(np.diff(centres[order]) ** 2 / (shares[1:] + shares[:-1]))
            between_df = min(between_df, 2 * (groups.size - 1) / 3)
        within = np.sum((means - groups.spread(centres)) ** 2) / within_df
        return between / max(within, 1e-300), between_df, within_df

    def _encloses(self, column: GroupingColumn) -> bool:
        terms = self.fitted.model.designs["m"].random
        codes = column.grouping.codes
        return any(len(np.unique(t.codes * column.count + codes)) == len(t.levels) for t in terms)

    def varies(self, predictor: Predictor, column: GroupingColumn, clustering: Clustering) -> float:
        """That the groups' own estimates of an effect differ by no more than their cells imply.
        Each group's level is taken out first, since levels that differ would hide that."""
        cells, groups, rows = clustering.cells, clustering.groups, column.grouping

        def within(values: Array) -> Array:
            return values - rows.spread(rows.sum(values) / rows.counts)

        scores = within(predictor.variation) * within(self.residuals)
        leverages = np.sum(within(self._axes) ** 2, axis=0) + rows.spread(1 / rows.counts)
        between = np.sum(rows.sum(scores) ** 2)
        unspent = np.maximum(1 - leverages, 0.1)
        shares = groups.sum(np.sum(cells.sum(scores / np.sqrt(unspent)) ** 2, axis=0))
        if not shares.any() or (count := shares.sum() ** 2 / (shares @ shares)) < 1.5:
            return 1.0
        ratio = between / shares.sum() * count / (count - 1)
        return _upper_tail(ratio, len(scores) * (count - 1), max(cells.size - groups.size, 1))


def _upper_tail(ratio: float, df: float, denominator_df: float) -> float:
    return float(special.fdtrc(df, denominator_df, ratio)) if ratio >= _NOTABLE_RATIO else 1.0
