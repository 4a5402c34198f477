"""A formula applied to a table: response, fixed terms, offsets and random terms."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from reportgen.core.limits import (
    FEW_RANDOM_EFFECTS,
    MAX_CORRELATED_EFFECTS,
    MAX_DESIGN_CELLS,
    MAX_RANDOM_EFFECTS,
)
from reportgen.inputs.formula.censoring import censoring_of
from reportgen.inputs.formula.design import Design, Offset, RandomTerm, Response, Strata
from reportgen.inputs.formula.errors import FormulaError, some_of
from reportgen.inputs.formula.expression import factor_columns
from reportgen.inputs.formula.formula import Formula
from reportgen.inputs.formula.labels import underlying
from reportgen.inputs.formula.matrix import finite_column, model_matrix, offset_column
from reportgen.inputs.formula.orders import NO_ORDERS, Orders
from reportgen.inputs.formula.processes import build_process
from reportgen.inputs.formula.smooths import matrix_and_smooths, without_smooths
from reportgen.inputs.formula.spec import DesignSpec
from reportgen.inputs.formula.syntax import Node, unique
from reportgen.inputs.formula.terms import Bar, ExpandedTerms, TermList
from reportgen.inputs.formula.values import as_factor, cross, numbers


def build_design(
    formula: Formula,
    frame: pd.DataFrame,
    labels: Mapping[str, str] | None = None,
    dot_columns: Sequence[str] = (),
    *,
    ordered: bool = False,
    baseline: bool = False,
    orders: Orders = NO_ORDERS,
) -> Design:
    """A dot stands for `dot_columns`, less those in the formula's own response. An `ordered`
    response is read as the ranks of its distinct values. A `baseline` replaces the intercept."""
    if not len(frame):
        raise FormulaError("The data has no rows.", "Check the filter and the missing values.")
    spec = DesignSpec.of(formula, frame, dot_columns, baseline=baseline)
    design = design_of(spec, frame, labels or {}, ordered=ordered, orders=orders)
    spec = replace(spec, curves=[smooth.curve for smooth in design.smooths])
    return replace(design, spec=spec.pinned_to_rows(frame, ordered=ordered))


def design_of(
    spec: DesignSpec,
    frame: pd.DataFrame,
    labels: Mapping[str, str],
    *,
    ordered: bool = False,
    frozen: bool = False,
    orders: Orders = NO_ORDERS,
) -> Design:
    """A `frozen` model estimates no variance, so it may have one cluster only."""
    formula, predictors = spec.formula, spec.formula.predictors
    _check_response_is_apart(formula, predictors)
    response = _response(formula, frame, ordered)
    fixed, smooths = matrix_and_smooths(predictors.fixed, frame, labels, orders)
    factors, numerics = roles(predictors.fixed, frame)
    return Design(
        spec=spec,
        response=response,
        matrix=fixed.values,
        names=fixed.names,
        labels=fixed.labels,
        terms=fixed.terms,
        offsets=tuple(
            Offset(node.text, node.columns, offset_column(node, frame))
            for node in predictors.offsets
        ),
        random=_random_terms(predictors.bars, frame, frozen),
        reference_levels=fixed.reference_levels,
        factors=factors,
        numerics=numerics,
        smooths=smooths,
        processes=tuple(build_process(term, frame, orders) for term in predictors.processes),
        strata=strata_of(predictors, frame),
        column_labels=labels,
    )


def with_first_levels(design: Design, frame: pd.DataFrame, firsts: Mapping[str, str]) -> Design:
    """With the fixed terms coded against these levels of their columns. It is the `design` itself
    if they come first already."""

    def releveled(node: Node) -> Node:
        column = underlying(node)
        first = firsts.get(column.symbol) if column.kind == "name" else None
        if first not in node.levels[1:]:
            return node
        return replace(node, levels=tuple(sorted(node.levels, key=lambda level: level != first)))

    formula, terms = design.spec.formula, design.spec.formula.predictors.fixed
    if all(releveled(node) is node for node in terms.variables):
        return design
    terms = replace(terms, terms=tuple(tuple(map(releveled, term)) for term in terms.terms))
    fixed = model_matrix(without_smooths(terms), frame, design.column_labels)
    formula = replace(formula, predictors=replace(formula.predictors, fixed=terms))
    of_smooths = slice(len(fixed.names), None)
    return replace(
        design,
        spec=replace(design.spec, formula=formula),
        matrix=np.column_stack([fixed.values, design.matrix[:, of_smooths]]),
        names=fixed.names + design.names[of_smooths],
        labels=fixed.labels + design.labels[of_smooths],
        reference_levels=fixed.reference_levels,
    )


def strata_of(predictors: ExpandedTerms, frame: pd.DataFrame) -> Strata | None:
    if not (nodes := predictors.strata):
        return None
    cells = cross([as_factor(finite_column(node, frame)) for node in nodes], ", ")
    return Strata(unique(name for node in nodes for name in node.columns), cells.levels, cells.data)


def _check_response_is_apart(formula: Formula, predictors: ExpandedTerms) -> None:
    """A response made of several columns may share one with a predictor, as trials often do."""
    parts = formula.surv.outcome if formula.surv else formula.response_parts[:1]
    outcomes = (part.columns for part in parts if len(part.columns) == 1)
    for outcome, node in product(outcomes, predictors.expressions):
        alone = formula.surv or formula.response_variables == outcome
        if node.columns == outcome or (alone and outcome[0] in node.columns):
            raise FormulaError(
                f"The response '{outcome[0]}' is also among the predictors.",
                f"Remove {node.text} from the right of the ~.",
            )


def _response(formula: Formula, frame: pd.DataFrame, ordered: bool) -> Response | None:
    if formula.left is None:
        return None
    left, variables = formula.left.bare, formula.response_variables
    name = left.symbol if left.kind == "name" else left.text
    if surv := formula.surv:
        censoring = censoring_of(surv, frame)
        return Response(name, censoring.stand_ins, None, None, variables, censoring=censoring)
    value, *failures = (finite_column(node, frame) for node in formula.response_parts)
    if failures:
        return Response(name, numbers(value), value.data + numbers(failures[0]), None, variables)
    if ordered:
        ranked = as_factor(value)
        return Response(name, ranked.data + 1.0, None, None, variables, ranked.levels)
    if not value.coded:
        event = "TRUE" if value.kind == "logical" else None
        return Response(name, numbers(value), None, event, variables)
    factor = as_factor(value)
    if len(factor.levels) == 1:
        raise FormulaError(
            f"The response '{name}' is '{factor.levels[0]}' in every row.",
            "Check the filter and the missing values.",
        )
    if len(factor.levels) > 2:
        raise FormulaError(
            f"The response '{name}' has {len(factor.levels):,} categories "
            f"({some_of(factor.levels)}), but must hold numbers or two categories.",
            f'Correct the entries, or name the event: {left.text} == "{factor.levels[-1]}" ~ ... '
            "If the categories have an order, use `family: ordinal`.",
        )
    return Response(name, factor.data.astype(float), None, factor.levels[1], variables)


def _random_terms(bars: Sequence[Bar], frame: pd.DataFrame, frozen: bool) -> tuple[RandomTerm, ...]:
    terms: list[RandomTerm] = []
    for bar in bars:
        if sum(term.matrix.size for term in terms) > MAX_DESIGN_CELLS:
            raise FormulaError(
                f"The random terms pass the limit of {MAX_DESIGN_CELLS:,} cells.",
                "Use fewer random terms.",
            )
        group = cross([as_factor(finite_column(node, frame)) for node in bar.factors], ":")
        if len(group.levels) == 1 and not frozen:
            raise FormulaError(
                f"The grouping '{bar.group}' has one level only, '{group.levels[0]}'.",
                "Remove its random term, or check the filter and the missing values.",
            )
        effects = model_matrix(bar.effects, frame, {})
        if not frozen:
            _check_width(bar, effects.values.shape, len(group.levels), terms)
        variables = unique(name for node in bar.factors for name in node.columns)
        term = RandomTerm(
            bar.group, variables, group.levels, group.data, effects.names, effects.values
        )
        terms += _structured(term, bar.covariance)
    return tuple(terms)


def _check_width(
    bar: Bar, shape: Sequence[int], levels: int, earlier: Sequence[RandomTerm]
) -> None:
    """A fit handles every pair of a row's effects, once for each variance parameter. With many
    effects it takes longest where the rows cannot tell them apart."""
    (rows, width), correlated = shape, bar.covariance == "us"
    total = width + sum(len(term.names) for term in earlier)
    per_level = f"each of the {levels:,} levels of '{bar.group}' {width:,} effects"
    if correlated and width > MAX_CORRELATED_EFFECTS:
        what = f"{per_level}, all correlated; the limit is {MAX_CORRELATED_EFFECTS}"
    elif total > MAX_RANDOM_EFFECTS:
        what = f"each row {total:,} random effects in all; the limit is {MAX_RANDOM_EFFECTS}"
    elif width > FEW_RANDOM_EFFECTS and correlated and width > levels:
        what = f"{per_level}, whose correlations so few levels cannot show"
    elif width > FEW_RANDOM_EFFECTS and width * levels > 2 * rows:
        what = f"{per_level}, which is over twice as many in all as the {rows:,} rows"
    else:
        return
    fix = "Use fewer random terms."
    if len(variables := bar.effects.variables) == 1 and width > 2:
        name = variables[0].text
        fix = (
            f"The grouping belongs after the bar: write (1 | {name}) for an effect of each of its "
            f"levels, or (1 | {bar.group}:{name}) for one of each combination."
        )
    left = bar.effects.text.removeprefix("1 + ")
    raise FormulaError(f"({left} | {bar.group}) gives {what}.", fix)


def _structured(term: RandomTerm, covariance: str) -> list[RandomTerm]:
    if covariance == "diag":
        names = enumerate(term.names)
        return [replace(term, names=(name,), matrix=term.matrix[:, [k]]) for k, name in names]
    # Two effects have only one correlation to share.
    return [replace(term, compound=covariance == "cs" and len(term.names) > 2)]


def roles(fixed: TermList, frame: pd.DataFrame) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The columns that enter as categories, and those that enter as numbers."""
    factors: list[str] = []
    numerics: list[str] = []
    for node in fixed.variables:
        declared = () if underlying(node).is_call("as.numeric") else factor_columns([node])
        for name in node.columns:
            measured = frame[name].dtype.kind in "fiuM" and name not in declared
            (numerics if measured else factors).append(name)
    return unique(factors), unique(numerics)
