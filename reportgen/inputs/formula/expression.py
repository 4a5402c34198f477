"""Expressions over the columns of a table: terms, row filters and derived columns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.inputs.formula import operators
from reportgen.inputs.formula.errors import FormulaError, some_of, suggestion
from reportgen.inputs.formula.functions import (
    BASES,
    FACTORS,
    FUNCTIONS,
    NUMERIC,
    bind,
    check_calls,
    subject,
)
from reportgen.inputs.formula.parser import parse_value
from reportgen.inputs.formula.syntax import Node, unique
from reportgen.inputs.formula.values import (
    Value,
    as_factor,
    from_series,
    held_to,
    literal,
    to_series,
)

_DATE_SUMMARIES = ("mean", "median", "min", "max")
_ON_NUMBERS = {*operators.ARITHMETIC, *operators.ORDERINGS}


@dataclass(frozen=True)
class Expression:
    text: str
    root: Node

    @property
    def variables(self) -> tuple[str, ...]:
        return self.root.columns

    @property
    def optional_variables(self) -> tuple[str, ...]:
        return optional_columns([self.root])

    @property
    def numeric_variables(self) -> tuple[str, ...]:
        return numeric_columns([self.root])


def parse_expression(text: str) -> Expression:
    root = parse_value(text)
    check_calls(root, text)
    return Expression(text, root)


def evaluate(expression: Expression, frame: pd.DataFrame) -> pd.Series:
    """Numbers, truth values, categories or dates, with missing values passed on as in R."""
    value = per_row(compute(parse_value(expression.text, frame.columns), frame), len(frame))
    if value.kind == "matrix":
        raise FormulaError(f"{value.name} has several columns.", "Use it in a model's formula.")
    return to_series(value, frame.index)


def optional_columns(roots: Iterable[Node]) -> tuple[str, ...]:
    """Names that are a column if the data has one, and a constant otherwise."""
    nodes = (node for root in roots for node in root.walk())
    return unique(node.symbol for node in nodes if node.kind == "literal" and node.symbol == "pi")


def numeric_columns(roots: Iterable[Node]) -> tuple[str, ...]:
    """The columns that are computed with, and so cannot be text."""
    operands: list[Node] = []
    for node in (node for root in roots for node in root.walk()):
        if node.is_call(*NUMERIC):
            operands.append(subject(node))
        elif node.kind in ("unary", "binary") and node.symbol in _ON_NUMBERS:
            operands.extend(node.children)
    return unique(node.bare.symbol for node in operands if node.bare.kind == "name")


def factor_columns(roots: Iterable[Node]) -> tuple[str, ...]:
    """The columns that are turned into categories as they stand."""
    nodes = (node for root in roots for node in root.walk())
    calls = (node for node in nodes if node.is_call(*FACTORS, "interaction", "strata"))
    operands = (operand.bare for call in calls for operand in bind(call)[0])
    return unique(node.symbol for node in operands if node.kind == "name")


def compute(node: Node, frame: pd.DataFrame) -> Value:
    if node.levels:
        return held_to(compute(replace(node, levels=()), frame), node.levels)
    # A long sum leans to the left, so that side is followed by a loop and not by recursion.
    pending = []
    while node.kind == "binary":
        pending.append(node)
        node = node.children[0]
    with np.errstate(all="ignore"):
        value = replace(_operand(node, frame), name=node.text)
        for step in reversed(pending):
            value = operators.binary(step.symbol, value, compute(step.children[1], frame))
            value = replace(value, name=step.text)
    return value


def per_row(value: Value, rows: int) -> Value:
    if not value.constant:
        return value
    if len(value.data) != 1:
        raise FormulaError(f"{value.name} is a list of values, not one value for each row.")
    return replace(value, data=np.repeat(value.data, rows), constant=False)


def require_finite(value: Value, node: Node, frame: pd.DataFrame) -> None:
    wrong = value.missing if value.coded else ~np.isfinite(value.data)
    _refuse_rows(np.any(wrong, axis=1) if value.kind == "matrix" else wrong, node, frame)


def _operand(node: Node, frame: pd.DataFrame) -> Value:
    if node.kind == "name":
        return _column(node.symbol, frame)
    if node.kind == "literal":
        # A pinned summary, such as min(day), is a literal that still has its argument.
        dated = node.symbol in _DATE_SUMMARIES and compute(node.children[0], frame).kind == "date"
        return replace(literal(node.value), kind="date") if dated else literal(node.value)
    if node.kind == "brackets":
        return compute(node.children[0], frame)
    if node.kind == "unary":
        return operators.unary(node.symbol, compute(node.children[0], frame))
    unnamed, named = bind(node)
    values = [compute(argument, frame) for argument in unnamed]
    if values[0].kind in ("number", "date", "logical") and not values[0].constant:
        # One bad row would spoil every row of these, and hide which it was.
        if node.symbol in BASES:
            require_finite(values[0], unnamed[0], frame)
        elif node.symbol in ("scale", "mean", "sd"):
            _refuse_rows(np.isinf(values[0].data), unnamed[0], frame)
    settings = {name: compute(argument, frame) for name, argument in named.items()}
    return FUNCTIONS[node.symbol](*values, **settings)


def _column(name: str, frame: pd.DataFrame) -> Value:
    if name in frame:
        return from_series(frame[name])
    columns = [str(column) for column in frame.columns]
    fix = suggestion(name, [*columns, "TRUE", "FALSE"]) or (
        f"The columns are {some_of(columns, 12)}. Text values need quotation marks."
    )
    raise FormulaError(f"The data has no column '{name}'.", fix)


def _refuse_rows(wrong: Array, node: Node, frame: pd.DataFrame) -> None:
    if not wrong.any():
        return
    count, first = int(wrong.sum()), frame.iloc[[int(wrong.argmax())]]
    message = f"{node.text} is missing or not finite in {count:,} row{'s' * (count > 1)}"
    if node.columns and node.kind != "name":
        entries = " and ".join(f"'{name}' is {_entry(first[name])}" for name in node.columns[:4])
        message += f", {'as ' * (count > 1)}where {entries}"
    raise FormulaError(f"{message}.", _finite_fix(node), frame.index[wrong])


def _entry(cell: pd.Series) -> str:
    return next(iter(as_factor(from_series(cell)).levels), "missing")


def _finite_fix(root: Node) -> str:
    symbols = {node.symbol for node in root.walk() if node.kind in ("call", "binary")}
    if symbols & {"log", "log2", "log10"}:
        cause = "A logarithm needs values above 0. "
    elif "sqrt" in symbols:
        cause = "A square root needs values of 0 or more. "
    elif "cut" in symbols:
        return "Widen the breaks to cover every value, or set include.lowest = TRUE."
    else:
        cause = "Look for a division by zero. " if "/" in symbols else ""
    return f"{cause}Correct those rows, filter them out, or change the expression."
