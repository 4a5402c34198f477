"""Where a fitted curve clearly turns, which no one step along it can show."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from reportgen.analysis.answers.answering import Answering
from reportgen.analysis.answers.steps import round_quantiles
from reportgen.analysis.conclusions.alternatives import Alternative, direction
from reportgen.core.arrays import Array
from reportgen.core.results import Note
from reportgen.inference.averages import AverageResponse
from reportgen.inference.changes import Change, is_curved, is_settable, sizes_along, written_value
from reportgen.inference.effects import mixture_of
from reportgen.inference.estimates import Estimates
from reportgen.inference.intervals import critical_value
from reportgen.inference.units import residuals_and_variances
from reportgen.inputs.formula import FormulaError

_SHARES = np.linspace(0.05, 0.95, 13).tolist()
# A spline overshoots beside a steep rise by a share of that rise, which its intervals do not show.
_OVERSHOOT = 0.1


def turn_note(answering: Answering) -> Note | None:
    """Of the model's own curve, or if it has none, that of the curved models with a say, if all
    turn alike. Groups may each turn elsewhere, so a question about them gets none."""
    model, plan = answering.model, answering.plan
    if plan.kind not in ("step", "curve") or plan.spec.within or plan.spec.across:
        return None
    fits = [Alternative(model.name, answering.estimates, has_say=True)]
    if not is_curved(model, plan.spec.column):
        fits = [other for other in answering.judgement.others if other.has_say]
    notes = [_note(answering, fit) for fit in fits if is_curved(fit.model, plan.spec.column)]
    shapes = {note and note.values["shape"] for note in notes}
    return notes[0] if len(shapes) == 1 else None


def _note(answering: Answering, fit: Alternative) -> Note | None:
    model, plan = answering.model, answering.plan
    for sign, place in _turns(fit.estimates, plan.changes[0]):
        rises = (sign * direction(model, fit.model) > 0) != plan.measures[0].is_turned(model)
        shape = "peak" if rises else "trough"
        return Note("turns", {"model": fit.name, "mended": fit.mended, "shape": shape, "at": place})
    return None


def _turns(estimates: Estimates, change: Change) -> Iterator[tuple[int, str]]:
    """1 for a peak or -1 for a trough, with its place, where the average response there differs
    from that at both ends in both intervals."""
    model, column, intervals = estimates.fitted.model, change.column, estimates.intervals
    if not (is_curved(model, column) and is_settable(model, column)) or estimates.conditional:
        return
    values = sorted(round_quantiles(model, column, _SHARES))
    try:
        means, jacobian = AverageResponse(intervals).at_each(
            [mixture_of(model, {**dict(change.held), column: value}) for value in values]
        )
    except FormulaError:
        return
    for sign in (1, -1):
        if 0 < (k := int(np.argmax(sign * means))) < len(values) - 1 and np.isfinite(means).all():
            heights, gradients = sign * (means[k] - means[[0, -1]]), jacobian[k] - jacobian[[0, -1]]
            spreads = (
                intervals.errors_and_dfs(gradients, robust=robust) for robust in (False, True)
            )
            margins = [errors * [critical_value(df) for df in dfs] for errors, dfs in spreads]
            shortfalls = _shortfalls(estimates, column, values, k, sign)
            is_clear = (heights - shortfalls > np.array(margins)).all()
            if is_clear and heights.min() > _OVERSHOOT * heights.max():
                ends = values[0], values[-1]
                yield sign, written_value(values[k], ends, model.frame[column].dtype.kind == "M")


@np.errstate(all="ignore")
def _shortfalls(
    estimates: Estimates, column: str, values: Sequence[Any], turn: int, sign: int
) -> Array:
    """How far the rows nearest to the turn and to each end fall short of the curve's height between
    them, where that is beyond chance. A stiff curve can turn where the data only level off."""
    fitted, model = estimates.fitted, estimates.fitted.model
    if model.is_survival or model.response.categories:  # these have no residuals on this scale
        return np.zeros(2)
    residuals = residuals_and_variances(fitted, fitted.predictors)[0]
    nearest = np.argmin([(model.frame[column] - value).abs() for value in values], axis=0)
    sums, squares, sizes = (
        np.bincount(nearest, each, len(values))
        for each in (residuals, residuals**2, sizes_along(model, column))
    )
    means, variances = sums / sizes, squares / sizes**2
    gaps = sign * (means[[0, -1]] - means[turn])
    return np.where(gaps > 2 * np.sqrt(variances[[0, -1]] + variances[turn]), gaps, 0)
