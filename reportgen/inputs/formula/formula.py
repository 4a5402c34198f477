"""A parsed model formula, and what can be known of it without data."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import chain

from reportgen.inputs.formula.errors import syntax_error
from reportgen.inputs.formula.expression import factor_columns, numeric_columns, optional_columns
from reportgen.inputs.formula.functions import check_calls
from reportgen.inputs.formula.parser import parse_sides
from reportgen.inputs.formula.smooth_terms import SmoothCall, is_smooth, read_smooth
from reportgen.inputs.formula.surv import SurvCall, read_surv
from reportgen.inputs.formula.syntax import Node, unique
from reportgen.inputs.formula.terms import ExpandedTerms, expand


@dataclass(frozen=True)
class Formula:
    """In `predictors` a dot is still one term, since its columns depend on the data."""

    text: str
    left: Node | None
    right: Node
    predictors: ExpandedTerms

    @property
    def has_response(self) -> bool:
        return self.left is not None

    @property
    def has_dot(self) -> bool:
        return any(node.kind == "literal" and node.symbol == "." for node in self.right.walk())

    @property
    def has_random(self) -> bool:
        return bool(self.predictors.bars or self.predictors.processes)

    @property
    def smooths(self) -> list[SmoothCall]:
        return [read_smooth(node) for node in self.predictors.fixed.variables if is_smooth(node)]

    @property
    def surv(self) -> SurvCall | None:
        is_surv = self.left is not None and self.left.bare.is_call("Surv")
        return read_surv(self.left.bare, self.text) if self.left and is_surv else None

    @property
    def response_parts(self) -> tuple[Node, ...]:
        """Nothing, the response, its successes and failures, or its times and status."""
        if self.left is None:
            return ()
        if surv := self.surv:
            return surv.parts
        return self.left.bare.children if self.left.bare.is_call("cbind") else (self.left,)

    @property
    def response_variables(self) -> tuple[str, ...]:
        return self.left.columns if self.left else ()

    @property
    def variables(self) -> tuple[str, ...]:
        """Every data column that is named."""
        return unique(self.response_variables + self.right.columns)

    @property
    def optional_variables(self) -> tuple[str, ...]:
        """Names that are a column if the data has one, and a constant otherwise."""
        return optional_columns(self._expressions)

    @property
    def groupings(self) -> list[tuple[str, ...]]:
        """For each term with clusters, series or species, the columns that define them."""
        factors = [bar.factors for bar in self.predictors.bars]
        for process in self.predictors.processes:
            factors.append(process.call.axes if process.call.kind == "phylo" else process.factors)
        return [unique(name for node in nodes for name in node.columns) for nodes in factors]

    @property
    def grouping_variables(self) -> tuple[str, ...]:
        return unique(chain(*self.groupings))

    @property
    def numeric_variables(self) -> tuple[str, ...]:
        """The columns that cannot be text. Dates and truth values count as numbers."""
        parts = self.response_parts
        counts = self.surv.times if self.surv else parts if len(parts) == 2 else ()
        maps = (term.call.axes for term in self.predictors.processes if len(term.call.axes) > 1)
        curves = (smooth.axes for smooth in self.smooths)
        plain = (node.bare for node in chain(counts, self.predictors.offsets, *maps, *curves))
        names = tuple(node.symbol for node in plain if node.kind == "name")
        return unique(names + numeric_columns(self._expressions))

    @property
    def factor_variables(self) -> tuple[str, ...]:
        return factor_columns(self._expressions)

    @property
    def _expressions(self) -> list[Node]:
        return [*self.response_parts, *self.predictors.expressions]


def parse_formula(text: str, columns: Container[str] = ()) -> Formula:
    """`columns` are the data's, and matter only for `optional_variables`."""
    left, right = parse_sides(text, columns)
    formula = Formula(text, left, right, expand(right, text, None))
    if left and left.bare.is_call("cbind") and len(formula.response_parts) != 2:
        fix = "Write cbind(successes, failures)."
        raise syntax_error("cbind() takes two columns.", text, left.position, fix)
    for part in formula.response_parts:
        check_calls(part, text)
    return formula
