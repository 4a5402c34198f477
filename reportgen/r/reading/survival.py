"""What only the models of survival, coxme and AER's tobit() need: their responses and strata."""

import numpy as np
import pandas as pd

from reportgen.inputs.config.suggest import listing, quote
from reportgen.inputs.formula.parser import parse_sides
from reportgen.inputs.formula.surv import SurvCall, read_surv
from reportgen.inputs.formula.syntax import Node, name_node
from reportgen.r.reading.calls import is_literal, shown, unfollowed
from reportgen.r.reading.expressions import Reading, learns, substituted
from reportgen.r.reading.frames import CATEGORIES, Frame, RColumn, Type
from reportgen.r.reading.tokens import Code, refusal, text_of, word_of
from reportgen.r.survreg_families import SURVREG_FAMILIES, SYNONYMS


def distribution_of(code: Code) -> str:
    """The family for survreg()'s `dist`."""
    name = SYNONYMS.get(word_of(code), word_of(code))
    if name not in SURVREG_FAMILIES:
        fix = f"Those that can are {listing(SURVREG_FAMILIES, 9)}."
        raise refusal(f"{shown(code, 'dist')} cannot be fitted.", fix)
    return name


def surv_column(text: str, frame: Frame) -> RColumn:
    """A stored Surv(). Its values only show where one of its columns is missing."""
    node = parse_sides(f"{text} ~ 1", frame.columns)[0]
    assert node is not None
    read_surv(node, text)
    if any(map(learns, node.walk())):
        raise refusal(f"`{text}` cannot be followed.", "Make its time and status columns first.")
    is_whole = frame.table(node.columns).notna().all(axis=1)
    return RColumn("", Type("other"), is_whole.astype(float).where(is_whole), node, frame)


def is_surv_column(column: object) -> bool:
    return isinstance(column, RColumn) and bool(column.node and column.node.is_call("Surv"))


def written_out(stored: RColumn, reading: Reading) -> Node:
    """The call of a stored Surv(), on its columns as they were when it was made."""
    assert stored.node is not None and stored.frame is not None
    renamed = {}
    for name in stored.node.columns:
        column, free = stored.frame.column(name), name
        while reading.frame.columns.get(free, column) is not column:
            free += "_old"
        reading.frame, renamed[name] = reading.frame.with_column(free, column), name_node(free)
    return substituted(stored.node, lambda n: renamed.get(n.symbol) if n.kind == "name" else None)


def tobit_response(response: str, lower: Code, upper: Code) -> str:
    """A value at or beyond a limit is censored there."""
    for code in (code for code in (lower, upper) if code and text_of(code) not in ("Inf", "-Inf")):
        if not (is_literal(code) and code[-1].kind == "number"):
            raise unfollowed(code, "Give each limit of tobit() as one number.")
    left, right = text_of(lower) or "0", text_of(upper) or "Inf"
    y = response if response.isidentifier() else f"({response})"
    if left == "-Inf":
        return response if right == "Inf" else f"Surv(pmin({y}, {right}), {y} < {right})"
    if right == "Inf":
        return f'Surv(pmax({y}, {left}), {y} > {left}, type = "left")'
    status = f"ifelse({y} >= {right}, 0, ifelse({y} <= {left}, 2, 1))"
    return f'Surv(pmin(pmax({y}, {left}), {right}), {right}, {status}, type = "interval")'


def require_same_events(
    surv: SurvCall, reading: Reading, coded_on: Frame | None, rows: pd.Index
) -> None:
    """R decides between 0 and 1 or 1 and 2 before it drops rows: on those of `coded_on`, for a
    stored Surv(). A config decides on the model's `rows`."""
    if surv.status is None or surv.type == "interval":
        return
    name = quote(surv.status.text)
    if reading.read(surv.status)[1].kind in CATEGORIES:
        fix = f'Name the event, as in {surv.status.text} == "dead".'
        raise refusal(
            f"The status {name} is text or a factor, which to R means several states.", fix
        )
    frame = reading.frame
    everywhere = Reading(Frame(frame.source, (coded_on or frame).rows, frame.columns))
    codes = everywhere.values(surv.status).dropna().astype(float)
    if (codes.max() == 2) != (codes.loc[rows].max() == 2) or (
        codes.max() == 2 and not np.isin(codes.loc[rows], (1, 2)).all()
    ):
        fix = f"Name the event, as in {surv.status.text} == 2."
        raise refusal(f"R takes 2 for the event in {name}, 1 for none, and drops other rows.", fix)
