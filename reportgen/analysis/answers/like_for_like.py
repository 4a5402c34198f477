"""Groups whose effects are set against each other, compared on the same rows.

An effect that is averaged over each group's own rows differs wherever their other values do, even
under one curve for all. So the rows are pooled, and are set to each group in turn.
"""

from dataclasses import replace

import pandas as pd

from reportgen.analysis.answers.measures import is_on_link
from reportgen.analysis.answers.plans import Comparison, Plan
from reportgen.analysis.conclusions.judgement import averaged_over
from reportgen.core.results import Note
from reportgen.engine.model import Model
from reportgen.inference.changes import (
    Change,
    Window,
    is_settable,
    lacking_overlap,
    rows_of,
)
from reportgen.inference.steps import is_straight, shift_of
from reportgen.inputs.config.fields import SpecError
from reportgen.inputs.config.suggest import quote


def on_the_same_rows(model: Model, plan: Plan, factor: str) -> Plan:
    """Raises SpecError where a step's effect depends on its start, and the levels of the `factor`
    cannot be given the same starts."""
    column, step = plan.spec.column, plan.comparisons[0].step
    moving = step if step and step.kind != "between" else None
    others = {c for term in model.ties.terms for c in model.ties.free(term.variables)}
    others -= {name for _, name in plan.spec.columns}
    is_uniform = (
        all(is_on_link(measure, model) for measure in plan.measures)
        and not (model.zero_part or averaged_over(model, plan.changes[0]))
        and (moving is None or is_straight(model, column, moving))
    )
    # Even then, another model may bend the number or cross the effect with another predictor.
    if is_uniform and not (moving or others):
        return plan
    windows = {each: _shared_starts(model, each, factor) for each in plan.comparisons}
    if _can_be_set(model, plan, factor) and None not in windows.values():
        pooled = [_pooled(each, factor, windows[each] or ()) for each in plan.comparisons]
        columns = [column] * bool(moving)
        note = Note("same_rows", {"columns": columns, "others": bool(others)})
        is_told = not is_uniform and bool(moving or others)
        return replace(plan, comparisons=pooled, notes=[*plan.notes, *[note] * is_told])
    if is_uniform:
        return plan
    if moving and factor == plan.spec.across:
        raise SpecError(
            f"The effect of {quote(column)} depends on where its step starts, and the levels of "
            f"{quote(factor)} cannot be compared at the same values.",
            "Ask `within` them, or use a scale on which the effect is one slope.",
            ("across",),
        )
    return replace(plan, notes=[*plan.notes, *[Note("own_rows")] * (factor == plan.spec.across)])


def _can_be_set(model: Model, plan: Plan, factor: str) -> bool:
    """Whether a row of one level could be of another, with its other values as they are."""
    asked = {name for _, name in plan.spec.columns}
    is_free = is_settable(model, factor) and factor not in model.ties.amounts.values()
    return is_free and {*lacking_overlap(model, factor)} <= asked


def _shared_starts(model: Model, comparison: Comparison, factor: str) -> tuple[Window, ...] | None:
    """The values from which its step stays in the range of every level, or failing that, the range
    itself. None if they share none."""
    step, change = comparison.step, _set_to_group(comparison.changes[0], factor)
    column = change.column
    if step is None or step.kind == "between" or column not in model.ties.numbers:
        return ()
    rows = model.frame[rows_of(model, change)]
    values, groups = rows[column], rows.groupby(factor, observed=True)[column]
    ends = groups.min().max(), groups.max().min()
    if (shared := values[values.between(*ends)]).empty:
        return None
    starts: pd.Series = shared[shift_of(step, values).of(shared).between(*ends)]
    starts = shared if starts.empty else starts
    return ((column, starts.min(), starts.max()),)


def _pooled(comparison: Comparison, factor: str, windows: tuple[Window, ...]) -> Comparison:
    parts = []
    for part in comparison.parts:
        change = _set_to_group(part.change, factor)
        parts.append(replace(part, change=replace(change, windows=change.windows + windows)))
    return replace(comparison, parts=tuple(parts))


def _set_to_group(change: Change, factor: str) -> Change:
    group = tuple(setting for setting in change.within if setting[0] == factor)
    rest = tuple(setting for setting in change.within if setting[0] != factor)
    return replace(change, within=rest, held=change.held + group)
