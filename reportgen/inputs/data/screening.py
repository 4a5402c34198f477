"""Refuses rows and values that would read without fault, but are not observations."""

import numpy as np
import pandas as pd

from reportgen.core.errors import InputError, Problem
from reportgen.core.results import DroppedRows, Note
from reportgen.inputs.data.selection import Selection
from reportgen.inputs.data.sentinels import refuse_sentinels
from reportgen.inputs.data.totals import closing_rows, find_totals, totals_error
from reportgen.inputs.formula import FormulaError, evaluate, parse_expression


def without_totals(selection: Selection) -> tuple[Selection, list[DroppedRows]]:
    """Applies `totals: drop` to the whole table."""
    if selection.plan.spec.totals != "drop":
        return selection, []
    rows = list(find_totals(selection.table, selection.notation.decimal or "."))
    dropped = DroppedRows(Note("totals", {}), selection.index[rows].tolist())
    return selection.narrowed(np.delete(selection.positions, rows)), [dropped]


def doubtful_rows(selection: Selection) -> dict[int, str]:
    """The totals about which the config says nothing."""
    spec, table = selection.plan.spec, selection.table
    totals = {} if spec.totals else find_totals(table, selection.notation.decimal or ".")
    kept = closing_rows(totals, len(table.rows)) if spec.footer_rows == 0 else []
    return {row: reason for row, reason in totals.items() if row not in kept}


def refuse_totals(selection: Selection, totals: dict[int, str], positions: np.ndarray) -> None:
    """Only totals at these `positions` do harm, but the message names all."""
    if np.isin(list(totals), positions).any():
        raise totals_error(totals, selection.table, selection.plan.spec.footer_rows)


def refuse_codes(selection: Selection, rows: pd.Index) -> None:
    """Looks for undeclared missing-value codes in the `rows` that are analysed."""
    problems: list[Problem] = []
    inside = selection.index.isin(rows)
    for name in selection.plan.measured_columns(selection.dot_columns):
        try:
            values = selection.frame([name])[name]
            if values.dtype.kind == "f":
                numbers = np.where(inside, values, np.nan)
                refuse_sentinels(selection.column(name), numbers, selection.real_values(name))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)


def refuse_turned_status(selection: Selection, frame: pd.DataFrame) -> None:
    """A status of 1 is an event beside 0, and censored beside 2. The rows of the `frame` must not
    give it another meaning than it has in the whole table."""
    (name,) = selection.plan.config.models
    keys, rows = ("models", name, "formula"), len(selection.table.rows)
    for status in selection.plan.statuses if len(frame) < rows else ():
        try:
            values = evaluate(parse_expression(status), frame)
        except FormulaError:
            continue  # the formula's own error says more
        if values.dtype.kind != "f" or 1 not in (codes := {*values}) or not codes <= {1, 2}:
            continue
        try:
            whole = {*selection.narrowed(np.arange(rows)).evaluate(status, *keys)}
        except InputError:
            whole = set()
        held = (
            f"The status '{status}' is {'1 or 2' if 2 in codes else '1'} in all {len(frame):,} rows"
        )
        if codes == {1} and 2 in whole and 0 not in whole:
            message = f"{held} of this model, and 2 in others. So it has no events."
            fix = (
                f"Check the filter or the group. If 1 is the event, write {status} == 1 in Surv()."
            )
        elif 0 in whole if 2 in codes else 1 not in whole:
            message = f"{held} of this model, and the other rows leave it unclear what 1 means."
            fix = f"Name the event in Surv(), as {status} == 1 or {status} == 2."
        else:
            continue
        raise InputError(Problem(message, selection.plan.config.place(*keys), fix))
