"""A model's formulas as glmmTMB must be given them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from reportgen.engine.model import Model
from reportgen.inputs.formula import Formula, Response
from reportgen.inputs.formula.syntax import Node, binary_node, name_node
from reportgen.inputs.formula.terms import Bar, expand, stands_apart
from reportgen.r.printing import code
from reportgen.r.printing.expressions import Translator
from reportgen.r.printing.processes import ProcessWriter

_TERM_OPERATORS = ("+", "-", "*", ":", "/", "^", "%in%")


@dataclass
class FormulaWriter:
    """`dots` are the columns that a dot stands for. `made` collects, by code, the names of columns
    to make first: in a random term, glmmTMB takes no backticks or ::, and no call as a group.
    One that `joins_groups` also makes a column of `a:b`, which clmm() takes only of factors."""

    translator: Translator
    dots: Sequence[str]
    taken: Sequence[str]
    made: dict[str, str] = field(default_factory=dict)
    joins_groups: bool = False

    def response(self, formula: Formula, response: Response) -> str:
        parts = [self.translator.translate(node) for node in formula.response_parts]
        if len(parts) == 2:
            return code.call("cbind", *(part.text for part in parts))
        if response.categories:
            levels = f", levels = {code.vector(response.categories)}" if parts[0].coded else ""
            return f"ordered({parts[0].text}{levels})"
        if parts[0].coded:
            return f"as.numeric({parts[0].text} == {code.value(response.event)})"
        return f"as.numeric({parts[0].text})" if parts[0].kind == "logical" else parts[0].text

    def predictors(self, formula: Formula, *, constant: bool = False) -> str:
        """Offsets and random terms go last, since glmmTMB loses a `- 1` that follows one.
        `constant` puts an intercept in place of the fixed terms."""
        predictors = expand(formula.right, formula.text, self.dots)
        fixed = None if constant else self._fixed(formula.right)
        added = [f"offset({self.translator.variable(node)})" for node in predictors.offsets]
        added += map(self._random, predictors.bars)
        return " + ".join([fixed or "1", *added])

    def processes(self, formula: Formula, model: Model, part: str) -> str:
        """What to add to `predictors` for the processes of one `part` of the model."""
        writer = ProcessWriter(model, self.translator, self._column)
        pairs = zip(formula.predictors.processes, model.designs[part].processes, strict=True)
        return "".join(
            " + " + writer.term(written, term, ":".join(map(self._grouping, written.factors)))
            for written, term in pairs
        )

    def _fixed(self, root: Node) -> str | None:
        """The terms as they were written, or None if there are only offsets and random terms."""
        nodes, stack = [], [root]
        while stack:
            nodes.append(node := stack.pop())
            stack.extend(node.children if _combines_terms(node) else ())
        done: dict[Node, str | None] = {}
        for node in reversed(nodes):
            if _combines_terms(node):
                done[node] = _combined(node, [done.pop(child) for child in node.children])
            elif stands_apart(node) and not node.is_call("strata"):
                done[node] = None
            elif node.kind == "literal" and node.symbol == ".":
                done[node] = f"({' + '.join(self._term(name_node(name)) for name in self.dots)})"
            else:
                done[node] = self._term(node)
        return done[root]

    def _term(self, node: Node) -> str:
        text = self.translator.variable(node)
        return f"({text})" if node.kind in ("binary", "unary") else text

    def _random(self, bar: Bar) -> str:
        """`||` and `/` are written out, since glmmTMB and lme4 read `||` differently."""
        terms = [":".join(map(self._effect, term)) for term in bar.effects.terms]
        effects = " + ".join(["1" if bar.effects.intercept else "0", *terms])
        covariance = bar.covariance.removeprefix("us")
        groups = [*map(self._grouping, bar.factors)]
        if self.joins_groups and len(groups) > 1:
            groups = [self._column("group", code.call("interaction", *groups, drop="TRUE"))]
        return f"{covariance}({effects} | {':'.join(groups)})"

    def _effect(self, node: Node) -> str:
        text = self._term(node)
        return self._column("slope", text) if "`" in text or "::" in text else text

    def _grouping(self, node: Node) -> str:
        if node.kind == "name" and code.name(node.symbol) == node.symbol:
            return node.symbol
        # The order of a grouping's levels does not matter.
        return self._column("group", self.translator.translate(node).text)

    def _column(self, stem: str, text: str) -> str:
        if text not in self.made:
            name = f"{stem}{len(self.made) + 1}"
            while name in self.taken:
                name += "_"
            self.made[text] = name
        return self.made[text]


def _combines_terms(node: Node) -> bool:
    is_sign = node.kind == "unary" and node.symbol != "!"
    return is_sign or node.kind == "brackets" or node.is_binary(*_TERM_OPERATORS)


def _combined(node: Node, parts: list[str | None]) -> str | None:
    if node.kind == "brackets":
        is_bracketed = not _combines_terms(node.children[0])
        return parts[0] and (parts[0] if is_bracketed else f"({parts[0]})")
    if node.kind == "unary":
        return parts[0] and node.symbol + parts[0]
    left, right = parts
    if left is None or right is None:
        return f"-{right}" if node.symbol == "-" else left or right
    return binary_node(node.symbol, Node("literal", left, 0), Node("literal", right, 0), 0).text
