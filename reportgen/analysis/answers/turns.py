"""Where a fitted curve clearly turns, which no one step along it can show."""

from collections.abc import Iterator

import numpy as np

from reportgen.analysis.answers.answering import Answering
from reportgen.analysis.answers.steps import round_quantiles
from reportgen.analysis.conclusions.alternatives import Alternative, direction
from reportgen.core.results import Note
from reportgen.inference.averages import AverageResponse
from reportgen.inference.changes import Change, is_curved, is_settable, written_value
from reportgen.inference.effects import mixture_of
from reportgen.inference.estimates import Estimates
from reportgen.inference.intervals import critical_value
from reportgen.inputs.formula import FormulaError

_SHARES = np.linspace(0.05, 0.95, 13).tolist()


def turn_note(answering: Answering) -> Note | None:
    """Of the model's own curve, or if it has none, that of the first model with a say whose curve
    turns. Groups may each turn elsewhere, so a question about them gets none."""
    model, plan = answering.model, answering.plan
    if plan.kind not in ("step", "curve") or plan.spec.within or plan.spec.across:
        return None
    fits = [Alternative(model.name, answering.estimates, has_say=True)]
    if not is_curved(model, plan.spec.column):
        fits = [other for other in answering.judgement.others if other.has_say]
    for fit in fits:
        for sign, place in _turns(fit.estimates, plan.changes[0]):
            rises = (sign * direction(model, fit.model) > 0) != plan.measures[0].is_turned(model)
            shape = "peak" if rises else "trough"
            return Note(
                "turns", {"model": fit.name, "mended": fit.mended, "shape": shape, "at": place}
            )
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
            if (heights > np.array(margins)).all():
                ends = values[0], values[-1]
                yield sign, written_value(values[k], ends, model.frame[column].dtype.kind == "M")
