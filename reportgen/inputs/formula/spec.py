"""One stored design, which makes a model's columns for any rows, as formulaic's ModelSpec does.

A fitted model's is learnt from its rows, and a frozen model's is read from its config.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.inputs.formula.curves import Curve, FrozenCurve
from reportgen.inputs.formula.errors import FormulaError, some_of
from reportgen.inputs.formula.expression import compute
from reportgen.inputs.formula.formula import Formula, parse_formula
from reportgen.inputs.formula.learnt import NO_LEVEL, Learnt, learn, pinned, unseen_levels
from reportgen.inputs.formula.matrix import model_matrix, offset_column
from reportgen.inputs.formula.smooth_terms import is_smooth
from reportgen.inputs.formula.smooths import multiplier_at, points_at, without_smooths
from reportgen.inputs.formula.syntax import Node, unique
from reportgen.inputs.formula.terms import TermList, expand


@dataclass(frozen=True)
class Columns:
    """What a prediction needs of some rows. `matrix` has the fixed columns, then the smooths'
    penalised ones, and then those that need no coefficient, such as offsets. `random` has each
    random term's effects."""

    matrix: Array
    random: Sequence[Array] = ()


@dataclass(frozen=True)
class DesignSpec:
    """In the `formula`, a dot is replaced by the data's columns. Once the spec is pinned, what was
    `learnt` is written into the formula's expressions, so that a row's columns no longer depend on
    the other rows. `curves` are the smooths', in the order of their columns."""

    formula: Formula
    learnt: Learnt = field(default_factory=Learnt)
    curves: Sequence[Curve | FrozenCurve] = ()

    @classmethod
    def of(
        cls,
        formula: Formula,
        frame: pd.DataFrame,
        dot_columns: Sequence[str],
        *,
        baseline: bool = False,
    ) -> "DesignSpec":
        """Not yet pinned. A dot stands for `dot_columns`, less those in the response."""
        formula = parse_formula(formula.text, frame.columns)
        others = [name for name in dot_columns if name not in formula.response_variables]
        terms = expand(formula.right, formula.text, others)
        return cls(replace(formula, predictors=terms.with_baseline() if baseline else terms))

    @property
    def variables(self) -> list[Node]:
        """The predictors that enter as categories if they hold any."""
        predictors = self.formula.predictors
        term_lists = [without_smooths(predictors.fixed), *(bar.effects for bar in predictors.bars)]
        plain = [node for terms in term_lists for node in terms.variables]
        return [*plain, *(call.by for call in self.formula.smooths if call.by)]

    @property
    def expressions(self) -> list[Node]:
        """All but the groupings and processes, whose levels are new in each data set."""
        return [*self.formula.response_parts, *self._predictor_expressions]

    @property
    def _predictor_expressions(self) -> list[Node]:
        axes = [axis for call in self.formula.smooths for axis in call.axes]
        return [*self.variables, *self.formula.predictors.offsets, *axes]

    @property
    def needed_columns(self) -> tuple[str, ...]:
        """The columns of the data that `columns_at` reads."""
        return unique(column for node in self._predictor_expressions for column in node.columns)

    def factors(self, frame: pd.DataFrame) -> list[Node]:
        """The predictors that these rows make categories."""
        kinds = ("text", "factor", "logical")
        return [node for node in self.variables if compute(node, frame).kind in kinds]

    def pinned_to_rows(self, frame: pd.DataFrame, *, ordered: bool) -> "DesignSpec":
        """With the centres, scales, knots and levels that `frame` gives. An `ordered` response
        has levels even if it holds numbers."""
        factors, response = self.factors(frame), self.formula.response_parts
        if (
            len(response) == 1
            and not self.formula.surv
            and (ordered or compute(response[0], frame).coded)
        ):
            factors += response
        texts = {node.text for node in factors}
        by_expression = {
            node.text: learn(node, frame, as_categories=node.text in texts)
            for node in self.expressions
        }
        return self._pinned(by_expression)

    def pinned_to(self, learnt: Learnt) -> "DesignSpec":
        """Raises FormulaError if an expression needs more than was `learnt`."""
        return self._pinned({node.text: learnt for node in self.expressions})

    def _pinned(self, by_expression: Mapping[str, Learnt]) -> "DesignSpec":
        def pin(node: Node, as_categories: bool = True) -> Node:
            if is_smooth(node) or node.bare.is_call("cbind", "Surv"):
                arguments = zip(node.bare.keywords, node.bare.children, strict=True)
                children = tuple(pin(child, keyword == "by") for keyword, child in arguments)
                return replace(node.bare, children=children)
            return pinned(node, by_expression.get(node.text, Learnt()), as_categories=as_categories)

        def pin_terms(terms: TermList) -> TermList:
            variables = {node.text: pin(node) for node in terms.variables}
            products = (tuple(variables[node.text] for node in term) for term in terms.terms)
            return replace(terms, terms=tuple(products))

        left, predictors = self.formula.left, self.formula.predictors
        predictors = replace(
            predictors,
            fixed=pin_terms(predictors.fixed),
            offsets=tuple(pin(node, False) for node in predictors.offsets),
            bars=tuple(replace(bar, effects=pin_terms(bar.effects)) for bar in predictors.bars),
        )
        formula = replace(self.formula, left=left and pin(left), predictors=predictors)
        return replace(self, formula=formula, learnt=Learnt.merged(by_expression.values()))

    def columns_at(self, rows: pd.DataFrame) -> Columns:
        """Raises FormulaError for a level that the model has not seen, or a term with no value."""
        self._refuse_unseen_levels(rows)
        predictors = self.formula.predictors
        fixed, penalised = [model_matrix(without_smooths(predictors.fixed), rows, {}).values], []
        offsets = [offset_column(node, rows) for node in predictors.offsets]
        for straight, known, bent in self.smooth_columns(rows):
            fixed.append(straight)
            penalised.append(bent)
            offsets.append(known)
        random: list[Array] = []
        for bar in predictors.bars:
            effects = model_matrix(bar.effects, rows, {}).values
            random += np.hsplit(effects, effects.shape[1] if bar.covariance == "diag" else 1)
        return Columns(np.column_stack([*fixed, *penalised, *offsets]), random)

    def smooth_columns(self, rows: pd.DataFrame) -> Iterator[tuple[Array, ...]]:
        """For each curve: its fixed columns, those that need no coefficient, and its penalised
        ones."""
        calls = {call.node.text: call for call in self.formula.smooths}
        for term, curves in groupby(self.curves, lambda curve: curve.term):
            first, *others = curves
            points = points_at(calls[term], rows)
            bent = first.bent_at(points)  # the levels of a `by` share their basis
            for curve in first, *others:
                multiplier = multiplier_at(calls[term], curve.level, rows)[:, None]
                yield tuple(
                    multiplier * columns for columns in (*curve.unpenalised_at(points), bent)
                )

    def _refuse_unseen_levels(self, rows: pd.DataFrame) -> None:
        for root in self._predictor_expressions:
            # A row with no level at all gets its own message, when its term is computed.
            unseen = [(text, level) for text, level, _ in unseen_levels(root, rows)]
            if unseen := [pair for pair in unseen if pair[1] != NO_LEVEL]:
                variable = unseen[0][0]
                levels = some_of(level for text, level in unseen if text == variable)
                raise FormulaError(f"The model has not seen {levels} in '{variable}'.")
