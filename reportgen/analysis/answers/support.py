"""Whether the data and the formula reach where a question goes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from reportgen.analysis.answers.plans import Plan, in_own_groups, is_number
from reportgen.core.results import Note
from reportgen.engine.model import Model
from reportgen.inference.changes import (
    Change,
    Shift,
    is_curved,
    is_in_offset,
    partners,
    rows_of,
)
from reportgen.inference.effects import beyond_the_data, mixture_of
from reportgen.inference.new_rows import columns_at
from reportgen.inputs.config.fields import SpecError
from reportgen.inputs.config.suggest import quote
from reportgen.inputs.formula import FormulaError


def check_rows_exist(model: Model, plan: Plan) -> None:
    """That the formulas have a value wherever the question goes, and the data some support."""
    spec = plan.spec
    if all(beyond := [beyond_the_data(model, change) for change in plan.changes]):
        other = beyond[0][0]
        way = "within" if model.ties.is_categorical(other) else "at"
        raise SpecError(
            f"{quote(spec.column)} and {quote(other)} hardly overlap, so an average over all "
            "the rows would rest on rows that do not exist.",
            f"Say where to compare, by naming {quote(other)} under `{way}`.",
        )
    ends = dict.fromkeys(end for change in plan.changes for end in change.ends)
    if not any(mixture_of(model, dict(end)) for end in ends):
        raise SpecError("No row has these values together.", "Change `at`.", ("at",))
    for end in ends:
        numbers = {column: value for column, value in end if is_number(model, column)}
        rows = model.frame.assign(
            **{
                column: value.of(model.frame[column]) if isinstance(value, Shift) else value
                for column, value in numbers.items()
            }
        )
        try:
            if numbers:
                columns_at(model, model.ties.completed(rows, numbers))
        except FormulaError as error:
            message = f"The formula has no value where this question goes. {error.message}"
            raise SpecError(message, "Choose other values, or a smaller step.") from None


def notes_on(model: Model, predictors: Sequence[str], plan: Plan) -> Iterator[Note]:
    spec = plan.spec
    others = [*filter(None, [spec.within]), *filter(predictors.__contains__, spec.at)]
    if same := [column for column in others if column not in partners(model, spec.column)]:
        yield Note("no_interaction", {"columns": same})
    in_groups = (in_own_groups(model, spec, change) for change in plan.changes)
    outside = (c for change in in_groups for c in _outside(model, predictors, change))
    if columns := list(dict.fromkeys(outside)):
        yield Note("outside_data", {"columns": columns})
    is_confined = any(window[0] == spec.column for c in plan.changes for window in c.windows)
    is_told = any(note.code == "same_rows" for note in plan.notes)
    if is_confined and is_curved(model, spec.column) and not is_told:
        yield Note("within_data")
    if is_in_offset(model, spec.column):
        yield Note("in_offset", {"column": spec.column})


def _outside(model: Model, predictors: Sequence[str], change: Change) -> Iterator[str]:
    """The predictors that it sets beyond the values of its own rows, or moves by more than
    their range."""
    frame = model.frame
    for column, value in {*change.ends[0], *change.ends[1]}:
        if is_number(model, column) and column in predictors:
            others = tuple(window for window in change.windows if window[0] != column)
            values = frame[column][rows_of(model, replace(change, windows=others))]
            low, high = values.min(), values.max()
            ends = value.of(pd.Series([low, high])) if isinstance(value, Shift) else [value]
            if len(values) and not any(low <= end <= high for end in ends):
                yield column
