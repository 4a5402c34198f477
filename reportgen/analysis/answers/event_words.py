"""What the sentences about censored values need, besides the answers."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.analysis.answers.plans import Plan, named
from reportgen.core.results import ModelResult, Note
from reportgen.core.results.answers import EventTimes, LevelEvents, Named
from reportgen.engine.model import Model
from reportgen.engine.model.censored import event_rows
from reportgen.engine.model.follow_up import (
    censoring_of,
    first_rows,
    has_parallel_rows,
    surv_call,
    time_label,
    time_unit,
    why_no_curve,
)
from reportgen.inference.levels import levels_of
from reportgen.inference.new_rows import OverTime, relative_quantity
from reportgen.inputs.config import Config

_EVENTS = re.compile(r"(?i)death|relapse|recurrence|progression|infection|failure|germination")
_MOST_LEVELS = 4
_NO_EFFECT = 1e-8


def censored_response(model: Model, config: Config) -> Named:
    """The measurement, or else the event, by the label of its status."""
    call, name = surv_call(model), model.response.name
    if name in config.labels:
        return named(config, name)
    if not model.has_event_times:
        return Named(name, config.labels.get(call.time.text, call.time.text))
    status = call.status.bare if call.status else None
    if status and status.kind == "name" and status.symbol in config.labels:
        return Named(name, config.labels[status.symbol])
    says_so = status and (status.kind == "name" or status.is_binary("=="))
    words = [str(node.value or node.symbol) for node in status.walk()] if status and says_so else []
    if status and status.is_binary("==") and isinstance(status.children[1].value, float | bool):
        words = words if status.children[1].value == 1 else []
    return Named(name, next(filter(_EVENTS.fullmatch, words), "the event").lower())


def event_times(model: Model, config: Config, plan: Plan | None = None) -> EventTimes | None:
    if not model.has_event_times:
        return None
    measures = plan.measures if plan else ()
    spans = [each.predicted for each in measures if isinstance(each.predicted, OverTime)]
    return EventTimes(
        time_label(model, config),
        time_unit(model, config),
        "hazard" if relative_quantity(model) == "hazard" else "time",
        spans[0].start if spans else None,
        next((span.horizon for span in spans if span.kind != "median"), None),
        any(span.apart for span in spans),
        list(_level_events(model, plan)) if plan else [],
    )


def _level_events(model: Model, plan: Plan) -> Iterator[LevelEvents]:
    spec, events = plan.spec, event_rows(model.response)
    if plan.kind != "levels" or spec.within or spec.across:
        return
    compared = [each.level for each in plan.comparisons] + [c.reference for c in plan.comparisons]
    levels = {level.name: level.value for level in levels_of(model, spec.column)}
    shown = [level for level in dict.fromkeys(compared) if level and level.name in levels]
    are_rows = has_parallel_rows(model)
    for level in shown if len(shown) <= _MOST_LEVELS else ():
        rows = (model.frame[spec.column] == levels[level.name]).to_numpy()
        subjects = None if why_no_curve(model) else int(first_rows(model)[rows].sum())
        yield LevelEvents(level, int(events[rows].sum()), subjects, are_rows)


def limit_note(model: Model) -> Iterator[Note]:
    if model.response.censoring and not model.has_event_times:
        censoring = censoring_of(model)
        below, above = (int(np.isinf(end).sum()) for end in (censoring.lower, censoring.upper))
        between = int(np.count_nonzero(~censoring.exact)) - below - above
        counts = {"below": below, "above": above, "between": between, "rows": len(model.frame)}
        yield from [Note("true_values", counts)] * bool(below + above + between)


def changes_over_time(result: ModelResult, alpha: float) -> dict[str, Note]:
    """By column, for those whose effects the check found to change. The direction is one
    coefficient's, so it is given only where that is all of the column's effect. A parametric
    check is of time ratios, which a wrong family moves too, so it shows nothing of the hazards."""
    check = result.checks.get("proportional_hazards")
    if check is None or check.status != "flag":
        return {}
    notes: dict[str, Note] = {}
    changing = [term for term in check.values.terms if term.changes]
    if check.values.shares:
        note = Note("time_ratio_differs", {"in_doubt": True})
        return {column: note for term in changing for column in term.variables}
    shown = {column for term in changing if term.p_value <= alpha for column in term.variables}
    for term in changing:
        alone = term.df == 1 and len(term.variables) == 1
        values: dict[str, Any] = {"direction": term.direction if alone else None}
        if alone and abs(term.common) > _NO_EFFECT:
            powers = [term.early / term.common, term.late / term.common]
            values |= {"split": check.values.split, "powers": powers}
        for column in term.variables:
            notes[column] = Note("not_proportional", values | {"in_doubt": column not in shown})
    return notes
