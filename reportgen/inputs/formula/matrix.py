"""Model matrices, with R's treatment contrasts and column names (Chambers and Hastie 1992)."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.limits import MAX_COLUMNS, MAX_DESIGN_CELLS
from reportgen.inputs.formula.errors import FormulaError
from reportgen.inputs.formula.expression import compute, per_row, require_finite
from reportgen.inputs.formula.functions import BASES
from reportgen.inputs.formula.labels import basis_label, underlying, variable_label
from reportgen.inputs.formula.syntax import Node, unique
from reportgen.inputs.formula.terms import TermList
from reportgen.inputs.formula.values import Value, as_factor, numbers

INTERCEPT = "(Intercept)"
# A small table may well have one row a category; a long one that does has an identifier.
_FEWEST_IDENTIFIERS = 20


@dataclass(frozen=True)
class Term:
    """One term of a formula, and its columns in the matrix. The intercept is "(Intercept)".
    `nodes` are the expressions that it multiplies."""

    name: str
    columns: tuple[int, ...]
    variables: tuple[str, ...]
    nodes: tuple[Node, ...] = field(default=(), compare=False)

    @property
    def has_basis(self) -> bool:
        """Whether its columns come from a spline or a polynomial, and mean nothing one by one."""
        return any(inner.is_call(*BASES) for node in self.nodes for inner in node.walk())


@dataclass(frozen=True)
class ModelMatrix:
    values: Array
    names: tuple[str, ...]
    labels: tuple[str, ...]
    terms: tuple[Term, ...]
    reference_levels: dict[str, str]


@dataclass(frozen=True)
class _Coding:
    """One variable within one term. `first` is 1 where the reference level is left out."""

    node: Node
    value: Value
    first: int

    @property
    def columns(self) -> range:
        if self.value.coded:
            return range(self.first, len(self.value.levels))
        return range(self.value.data.shape[1] if self.value.kind == "matrix" else 1)

    def column(self, index: int) -> Array:
        data = self.value.data
        if self.value.coded:
            return data == index
        return data[:, index] if self.value.kind == "matrix" else data

    def name(self, index: int) -> str:
        if self.value.coded:
            return self.node.text + self.value.levels[index]
        return self.node.text + (str(index + 1) if len(self.columns) > 1 else "")

    def label(self, index: int, labels: Mapping[str, str]) -> str:
        if self.value.coded:
            return f"{variable_label(self.node, labels)}: {self.value.levels[index]}"
        if self.value.kind == "matrix":
            return basis_label(self.node, labels, index + 1)
        return variable_label(self.node, labels)


def finite_column(node: Node, frame: pd.DataFrame) -> Value:
    """A variable's value in every row."""
    value = compute(node, frame)
    if value.constant and not node.columns:
        raise FormulaError(f"{node.text} uses no column of the data.", "Name a column in it.")
    value = per_row(value, len(frame))
    require_finite(value, node, frame)
    return value


def offset_column(node: Node, frame: pd.DataFrame) -> Array:
    """Unlike a variable, an offset may be one number for all the rows."""
    value = per_row(compute(node, frame), len(frame))
    require_finite(value, node, frame)
    return numbers(value)


def model_matrix(terms: TermList, frame: pd.DataFrame, labels: Mapping[str, str]) -> ModelMatrix:
    codings = list(_codings(terms, _predictors(terms, frame)))
    width = sum(_width(term) for term in codings)
    _check_size(width, len(frame), codings)
    values = np.ones((len(frame), width))
    names: list[str] = []
    readable, spans = [], []
    for term in codings:
        start = len(names)
        # R lets the first variable of a term vary fastest.
        for indices in product(*(coding.columns for coding in reversed(term))):
            parts = list(zip(term, reversed(indices), strict=True))
            names.append(":".join(coding.name(index) for coding, index in parts) or INTERCEPT)
            label = " × ".join(coding.label(index, labels) for coding, index in parts)
            readable.append(label or "Intercept")
            values[:, len(names) - 1] = _product(parts, names[-1], frame)
        name = ":".join(coding.node.text for coding in term) or INTERCEPT
        variables = unique(column for coding in term for column in coding.node.columns)
        nodes = tuple(coding.node for coding in term)
        spans.append(Term(name, tuple(range(start, len(names))), variables, nodes))
    return ModelMatrix(values, tuple(names), tuple(readable), tuple(spans), _references(codings))


def _predictors(terms: TermList, frame: pd.DataFrame) -> dict[str, Value]:
    values: dict[str, Value] = {}
    cells = 0
    for node in terms.variables:
        value = finite_column(node, frame)
        cells += value.data.size
        _check_size(cells // len(frame), len(frame), [])
        values[node.text] = categories(value) if value.coded or value.kind == "logical" else value
    return values


def categories(value: Value) -> Value:
    """A predictor as a factor, which must have levels that can be compared."""
    factor = as_factor(value)
    if factor.held:
        return factor
    count = len(factor.levels)
    if count == 1:
        raise FormulaError(
            f"'{value.name}' is '{factor.levels[0]}' in every row, so its effect cannot be "
            "estimated.",
            "Remove it from the formula, or check the filter and the missing values.",
        )
    if count == len(factor.data) >= _FEWEST_IDENTIFIERS:
        raise FormulaError(
            f"'{value.name}' has a different category in each of the {count:,} rows, "
            "as an identifier has.",
            _identifier_fix(value),
        )
    return factor


def _identifier_fix(value: Value) -> str:
    return (
        f"Remove it, or make it a random effect: (1 | {value.name}). "
        "If it should hold numbers, correct the entries that are text."
    )


def _codings(terms: TermList, values: dict[str, Value]) -> Iterator[list[_Coding]]:
    """A factor drops its reference level where an earlier term spans the rest of its term.
    Without an intercept, the first factor keeps every level."""
    earlier = [set[str](), *({node.text for node in term} for term in terms.absorbed)]
    needs_constant = not (terms.intercept or terms.absorbed)
    if terms.intercept:
        yield []
    for term in terms.terms:
        members = {node.text for node in term}
        codings = []
        for node in term:
            value, rest = values[node.text], members - {node.text}
            contrasts = value.coded and any(rest <= other for other in earlier)
            if value.coded and needs_constant:
                contrasts = needs_constant = False
            codings.append(_Coding(node, value, int(contrasts)))
        earlier.append(members)
        yield codings


def _width(term: list[_Coding]) -> int:
    return math.prod(len(coding.columns) for coding in term)


def _check_size(width: int, rows: int, codings: list[list[_Coding]]) -> None:
    if width > MAX_COLUMNS:
        message = f"The formula gives {width:,} columns; the limit is {MAX_COLUMNS:,}."
    elif width * rows > MAX_DESIGN_CELLS:
        message = (
            f"The formula gives {width:,} columns on {rows:,} rows; "
            f"the limit is {MAX_DESIGN_CELLS:,} cells."
        )
    else:
        return
    fix = "Use fewer terms or interactions."
    factors = [coding.value for term in codings for coding in term if coding.value.coded]
    largest = max(factors, key=lambda value: len(value.levels), default=None)
    if largest and len(largest.levels) >= _FEWEST_IDENTIFIERS:
        message += f" '{largest.name}' has {len(largest.levels):,} categories."
        fix = _identifier_fix(largest)
    raise FormulaError(message, fix)


def _product(parts: list[tuple[_Coding, int]], name: str, frame: pd.DataFrame) -> Array:
    column = np.ones(len(frame))
    with np.errstate(all="ignore"):
        for coding, index in parts:
            column *= coding.column(index)
    overflowed = ~np.isfinite(column)
    if overflowed.any():
        message = f"{name} is too large to compute."
        raise FormulaError(message, "Rescale its variables.", frame.index[overflowed])
    return column


def _references(codings: list[list[_Coding]]) -> dict[str, str]:
    references = {}
    for coding in (coding for term in codings for coding in term if coding.first):
        node = underlying(coding.node)
        references[node.symbol if node.kind == "name" else node.text] = coding.value.levels[0]
    return references
