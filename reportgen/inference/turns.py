"""Where a fitted curve clearly turns, which no one step along it can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.core.arrays import Array
from reportgen.inference.averages import AverageResponse
from reportgen.inference.changes import Change, has_rates, is_curved, is_settable, sizes_along
from reportgen.inference.effects import mixture_of
from reportgen.inference.estimates import Estimates
from reportgen.inference.intervals import critical_value
from reportgen.inference.steps import round_quantiles
from reportgen.inference.units import residuals_and_variances
from reportgen.inputs.formula import FormulaError

_SHARES = np.linspace(0.05, 0.95, 13).tolist()
# A spline overshoots beside a steep rise by a share of that rise, which its intervals do not show.
_OVERSHOOT = 0.1


@dataclass(frozen=True)
class Turn:
    """`sign` is 1 for a peak and -1 for a trough. It lies at the second of the three `knots`."""

    sign: int
    knots: tuple[Any, Any, Any]


def turn_of(estimates: Estimates, change: Change) -> Turn | None:
    """In the change's column, where the average response differs from that at both ends, in both
    intervals and in the rows themselves. Censored or ordinal rows have no mean to show that by."""
    model, column, intervals = estimates.fitted.model, change.column, estimates.intervals
    if not (is_curved(model, column) and is_settable(model, column)) or estimates.conditional:
        return None
    if model.is_survival or model.response.categories:
        return None
    values = sorted(round_quantiles(model, column, _SHARES))
    try:
        means, jacobian = AverageResponse(intervals).at_each(
            [mixture_of(model, {**dict(change.held), column: value}) for value in values]
        )
    except FormulaError:
        return None
    for sign in (1, -1):
        if 0 < (k := int(np.argmax(sign * means))) < len(values) - 1 and np.isfinite(means).all():
            heights, gradients = sign * (means[k] - means[[0, -1]]), jacobian[k] - jacobian[[0, -1]]
            spreads = (
                intervals.errors_and_dfs(gradients, robust=robust) for robust in (False, True)
            )
            margins = [errors * [critical_value(df) for df in dfs] for errors, dfs in spreads]
            is_clear = (heights > margins).all() and heights.min() > _OVERSHOOT * heights.max()
            if is_clear and _rows_show_it(estimates, column, values, means, k, sign):
                return Turn(sign, (values[0], values[k], values[-1]))
    return None


@np.errstate(all="ignore")
def _rows_show_it(
    estimates: Estimates, column: str, values: Sequence[Any], means: Array, turn: int, sign: int
) -> bool:
    """Whether the rows nearest to the turn differ clearly from those nearest to each end, by their
    own spread. A stiff curve can turn, with narrow intervals, where the data only level off."""
    fitted, model = estimates.fitted, estimates.fitted.model
    residuals, variances = residuals_and_variances(fitted, fitted.predictors)
    nearest = np.argmin([(model.frame[column] - value).abs() for value in values], axis=0)
    sizes = sizes_along(model, column)
    if has_rates(model):  # in units of the exposure that the `means` are for
        sizes = (model.response.values - residuals) / means[nearest]
    sums, squares, expected, totals = (
        np.bincount(nearest, each, len(values))
        for each in (residuals, residuals**2, variances, sizes)
    )
    observed, errors = means + sums / totals, np.sqrt(np.fmax(squares, expected)) / totals
    heights = sign * (observed[turn] - observed[[0, -1]])
    return bool((heights > 2 * np.hypot(errors[turn], errors[[0, -1]])).all())
