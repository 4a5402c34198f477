"""What a `Surv()` response says of each row: the limits within which its value lies."""

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.inputs.formula.design import Censoring
from reportgen.inputs.formula.errors import FormulaError, some_of
from reportgen.inputs.formula.expression import compute, per_row
from reportgen.inputs.formula.matrix import finite_column
from reportgen.inputs.formula.surv import SurvCall
from reportgen.inputs.formula.syntax import Node, format_number
from reportgen.inputs.formula.values import Value, as_factor, numbers

_INTERVAL_CODES = ("right-censored", "exact", "left-censored", "interval-censored")


def censoring_of(call: SurvCall, frame: pd.DataFrame) -> Censoring:
    times = [_times(node, frame, may_be_open=node in call.open_ends) for node in call.times]
    first, last = times[0], times[-1]
    if call.type == "interval2":
        lower, upper = np.where(np.isnan(first), -np.inf, first), _open_above(last)
    elif call.type == "interval":
        code = _interval_codes(call, frame)
        _refuse((code == 3) & np.isnan(last), f"{call.times[1].text} is missing", frame)
        lower = np.where(code == 2, -np.inf, first)
        upper = np.select([code == 0, code == 3], [np.inf, last], first)
    else:
        seen = _events(call.status, call, frame) if call.status else np.ones(len(frame), bool)
        lower = np.where(seen | (call.type != "left"), last, -np.inf)
        upper = np.where(seen | (call.type == "left"), last, np.inf)
    names = [node.text for node in call.times]
    _refuse(lower > upper, f"{names[-1]} is below {names[0]}", frame)
    _refuse(
        np.isinf(lower) & np.isinf(upper), f"Neither {names[0]} nor {names[-1]} is finite", frame
    )
    if call.type != "counting":
        return Censoring(call.type, lower, upper)
    fix = (
        "A row must stop after it starts. Correct those rows or filter them out. For an event on "
        "the day of entry, add part of a day to its stop."
    )
    _refuse(last <= first, f"{names[1]} is not after {names[0]}", frame, fix)
    return Censoring(call.type, lower, upper, first)


def _open_above(ends: Array) -> Array:
    return np.where(np.isnan(ends), np.inf, ends)


def _refuse(
    wrong: Array,
    what: str,
    frame: pd.DataFrame,
    fix: str = "Correct those rows, or filter them out.",
) -> None:
    if count := int(wrong.sum()):
        message = f"{what} in {count:,} row{'s' * (count > 1)}."
        raise FormulaError(message, fix, frame.index[wrong])


def _times(node: Node, frame: pd.DataFrame, *, may_be_open: bool) -> Array:
    """A constant serves as a common start, or as a limit."""
    is_plain = node.columns and not may_be_open
    value = finite_column(node, frame) if is_plain else per_row(compute(node, frame), len(frame))
    if value.kind == "date":
        raise FormulaError(
            f"'{node.text}' holds dates, but Surv() needs the time since each row's origin.",
            f"Subtract the origin's date, as in Surv({node.text} - entry_date, status).",
        )
    return numbers(value)


def _events(node: Node, call: SurvCall, frame: pd.DataFrame) -> Array:
    """As in R, a status is 0 and 1, or 1 and 2, or a truth value."""
    status = finite_column(node, frame)
    if not status.coded:
        codes = {*np.unique(numbers(status))}
        if codes <= {0, 1} or codes <= {1, 2}:
            return np.asarray(status.data == max(1, *codes))
    raise _unclear_status(node, status, call, frame)


def _unclear_status(node: Node, status: Value, call: SurvCall, frame: pd.DataFrame) -> FormulaError:
    factor = as_factor(status)
    last = f'"{factor.levels[-1]}"' if status.coded else format_number(status.data.max())
    times = ", ".join(time.text for time in call.times)
    kind = ', type = "left"' * (call.type == "left")
    example = f"Surv({times}, {node.text} == {last}{kind})"
    held = f"The status '{node.text}' holds {some_of(factor.levels)}"
    if len(factor.levels) <= 2:
        message = f"{held}, which does not say which is the event."
        meaning = "a value that was measured" if call.type == "left" else "the event"
        return FormulaError(message, f"If {last} marks {meaning}, write {example}.")
    rarest = factor.data == np.argmin(np.bincount(factor.data))
    return FormulaError(
        f"{held}, but a status has two values. Competing events cannot be modelled together.",
        f"Correct any slip in these rows, or pick one event, as in {example}. The others then "
        "count as censored, which gives that event's cause-specific hazard.",
        frame.index[rarest],
    )


def _interval_codes(call: SurvCall, frame: pd.DataFrame) -> Array:
    assert call.status is not None
    codes = numbers(finite_column(call.status, frame))
    meanings = ", ".join(f"{code} for {what}" for code, what in enumerate(_INTERVAL_CODES))
    unknown = ~np.isin(codes, range(len(_INTERVAL_CODES)))
    _refuse(unknown, f"{call.status.text} is no status", frame, f"Use {meanings}.")
    return codes
