"""R's algebra of terms (Wilkinson and Rogers 1973), and lme4's random terms."""

from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass, replace
from typing import TypeVar

from reportgen.core.limits import MAX_TERMS
from reportgen.inputs.formula.errors import FormulaError, syntax_error
from reportgen.inputs.formula.functions import check_calls
from reportgen.inputs.formula.process_terms import ProcessCall, is_process, read_process
from reportgen.inputs.formula.smooth_terms import (
    as_random_term,
    is_random_effect,
    is_smooth,
    read_smooth,
)
from reportgen.inputs.formula.syntax import Node, binary_node, name_node

# While terms are combined, each is a set of bits: one a variable, in order of first mention.
_Terms = list[int]
_Sized = TypeVar("_Sized", bound=Sized)
OPERATORS = ("+", "-", "*", ":", "/", "^", "%in%")
COVARIANCES = ("us", "diag", "cs")


@dataclass(frozen=True)
class TermList:
    """Each term is the variables that it multiplies. Main effects come first, then pairs. Those
    that a baseline has `absorbed` get no columns, but decide the others' contrasts."""

    intercept: bool
    terms: tuple[tuple[Node, ...], ...]
    absorbed: tuple[tuple[Node, ...], ...] = ()

    @property
    def variables(self) -> list[Node]:
        return list({node.text: node for term in self.terms for node in term}.values())

    @property
    def text(self) -> str:
        names = (":".join(_protected(node) for node in term) for term in self.terms)
        return " + ".join(["1" if self.intercept else "0", *names])


@dataclass(frozen=True)
class Bar:
    """`(effects | group)`, where the group is the combination of `factors`. `covariance` is
    glmmTMB's name: the effects have any correlations, none (diag), or one in common (cs)."""

    effects: TermList
    group: str
    factors: tuple[Node, ...]
    covariance: str = "us"


@dataclass(frozen=True)
class Dependence:
    """A process, which is drawn anew for each combination of `factors`, if there are any."""

    call: ProcessCall
    group: str
    factors: tuple[Node, ...]


@dataclass(frozen=True)
class ExpandedTerms:
    """A formula's right side, sorted into its kinds of term."""

    fixed: TermList
    offsets: tuple[Node, ...]
    bars: tuple[Bar, ...]
    processes: tuple[Dependence, ...]
    strata: tuple[Node, ...] = ()
    clusters: tuple[Node, ...] = ()

    def with_baseline(self) -> "ExpandedTerms":
        """A baseline takes the intercept's place, whether or not the formula has one."""
        fixed = replace(self.fixed, intercept=False, absorbed=((), *self.fixed.absorbed))
        return replace(self, fixed=fixed)

    @property
    def expressions(self) -> list[Node]:
        """All that is computed from the data, in terms of any kind."""
        nodes = [*self.fixed.variables, *self.offsets, *self.strata]
        for bar in self.bars:
            nodes += [*bar.effects.variables, *bar.factors]
        for process in self.processes:
            nodes += [*process.call.axes, *process.factors]
        return nodes


def expand(right: Node, source: str, dot_columns: Sequence[str] | None) -> ExpandedTerms:
    """The terms of a formula's right side. `dot_columns` is None while the data is unknown."""
    expander = _Expander(source, dot_columns)
    fixed = expander.term_list(right)
    absorbed = tuple(t for t in fixed.terms if all(node.is_call("strata") for node in t))
    terms = tuple(term for term in fixed.terms if term not in absorbed)
    return ExpandedTerms(
        fixed=TermList(fixed.intercept, terms, absorbed),
        strata=tuple(node for node in fixed.variables if node.is_call("strata")),
        clusters=tuple(expander.clusters),
        offsets=tuple(expander.offsets.values()),
        bars=tuple(expander.bars.values()),
        processes=tuple(expander.processes.values()),
    )


def stands_apart(node: Node) -> bool:
    """Whether a term is of another kind than the fixed ones."""
    is_random = node.is_binary("|", "||") or node.is_call(*COVARIANCES) or is_random_effect(node)
    return is_random or node.is_call("offset", "strata", "cluster") or is_process(node)


def _protected(node: Node) -> str:
    return f"({node.text})" if node.kind in ("binary", "unary") else node.text


class _Expander:
    def __init__(self, source: str, dot_columns: Sequence[str] | None) -> None:
        self.source = source
        self.dot_columns = dot_columns
        self.intercept = True
        self.adding = True
        self.bits: dict[str, tuple[int, Node]] = {}
        self.offsets: dict[str, Node] = {}
        self.bars: dict[tuple[str, frozenset[str]], Bar] = {}
        self.processes: dict[tuple[str, str], Dependence] = {}
        self.clusters: list[Node] = []
        self.specials = 0

    def error(self, message: str, node: Node, fix: str = "") -> FormulaError:
        return syntax_error(message, self.source, node.position, fix)

    def term_list(self, root: Node) -> TermList:
        if root.is_binary("|", "||"):
            fix = "Write it as in y ~ x + (1 | group)."
            raise self.error("A random term needs brackets round it.", root, fix)
        terms = sorted(self.terms(root), key=int.bit_count)
        members = (tuple(node for bit, node in self.bits.values() if term & bit) for term in terms)
        return TermList(self.intercept, tuple(members))

    def terms(self, node: Node) -> _Terms:
        pending = []
        while node.is_binary(*OPERATORS):
            pending.append(node)
            node = node.children[0]
        specials = self.specials
        terms = self.operand(node)
        for step in reversed(pending):
            terms = self.combine(step, terms, specials)
        return terms

    def combine(self, step: Node, left: _Terms, specials: int) -> _Terms:
        operator, operand = step.symbol, step.children[1]
        if operator == "+":
            return _distinct(left + self.terms(operand))
        if operator == "-":
            removed = set(self.subtracted(operand))
            return [term for term in left if term not in removed]
        right = left if operator == "^" else self.terms(operand)
        if self.specials > specials:
            if any(is_smooth(node) for node in step.walk()):
                fix = "For a curve in each level of f, write f + s(x, by = f)."
                raise self.error(f"A smooth cannot be combined with '{operator}'.", step, fix)
            message = f"An offset or random term cannot be combined with '{operator}'."
            raise self.error(message, step, "Add it to the other terms with +.")
        if not (left and right):
            fix = "For arithmetic, wrap it in I(), as in I(1/x)."
            raise self.error(f"'{operator}' needs a term on each side.", step, fix)
        if operator == "^":
            return self.power(left, operand)
        if operator == "%in%":
            return _products(left, [_union(right)])
        if operator == "/":
            return _distinct(left + _products(right, [_union(left)]))
        products = _products(left, right)
        return products if operator == ":" else _distinct(left + right + products)

    def subtracted(self, node: Node) -> _Terms:
        self.adding = not self.adding
        specials = self.specials
        terms = self.terms(node)
        if self.specials > specials:
            if any(is_smooth(inner) for inner in node.walk()):
                raise self.error("A smooth cannot be subtracted.", node, "Delete it.")
            fix = "Delete it, or for a negative offset write + offset(-x)."
            raise self.error("An offset or random term cannot be subtracted.", node, fix)
        self.adding = not self.adding
        return terms

    def power(self, base: _Terms, exponent: Node) -> _Terms:
        order = exponent.value
        if not isinstance(order, float) or order < 1 or not order.is_integer():
            fix = "For arithmetic, wrap it in I(), as in I(x^0.5)."
            raise self.error("The power of a set of terms must be a whole number.", exponent, fix)
        terms = base
        for _ in range(min(int(order), len(base)) - 1):
            terms = _products(base, terms)
        return terms

    def operand(self, node: Node) -> _Terms:
        if node.kind == "brackets":
            inner = node.children[0]
            return self.random(inner) if inner.is_binary("|", "||") else self.terms(inner)
        if node.kind == "unary" and node.symbol == "+":
            return self.terms(node.children[0])
        if node.kind == "unary" and node.symbol == "-":
            self.subtracted(node.children[0])
            return []
        if node.is_call("offset"):
            return self.offset(node)
        if node.is_call("cluster"):
            return self.cluster(node)
        if node.is_call(*COVARIANCES):
            return self.structured(node)
        if is_process(node):
            return self.process(node)
        if node.is_call("s"):
            return self.smooth(node)
        if node.kind == "literal" and node.symbol != "pi":
            return self.literal(node)
        self.check_variable(node)
        return [self.bit(node)]

    def check_variable(self, node: Node) -> None:
        if node.kind in ("binary", "unary") and any(side.is_binary("+") for side in node.children):
            raise self.error(
                f"'{node.symbol}' takes in the terms beside it.",
                node,
                "Wrap the condition in I(), as in x + I(z > 1).",
            )
        check_calls(node, self.source)

    def bit(self, node: Node) -> int:
        return self.bits.setdefault(node.text, (1 << len(self.bits), node))[0]

    def literal(self, node: Node) -> _Terms:
        if node.symbol == ".":
            if self.dot_columns is None:
                return [self.bit(node)]
            if not self.dot_columns:
                raise self.error("The dot stands for no columns.", node, "Name the predictors.")
            return [self.bit(name_node(name)) for name in _limited(list(self.dot_columns))]
        if node.text not in ("0", "1"):
            fix = "Put a column's name in backticks, and arithmetic in I(), as in I(2 * x)."
            raise self.error(f"{node.text} is not a term.", node, fix)
        self.intercept = (node.text == "1") == self.adding
        return []

    def offset(self, node: Node) -> _Terms:
        if len(node.children) != 1:
            raise self.error("offset() takes one value.", node, "Write offset(log(exposure)).")
        check_calls(node.children[0], self.source)
        self.offsets[node.text] = node.children[0]
        self.specials += 1
        return []

    def cluster(self, call: Node) -> _Terms:
        if len(call.children) != 1 or call.children[0].kind != "name":
            raise self.error("cluster() takes one column.", call, "Write cluster(id).")
        self.clusters.append(call.children[0])
        self.specials += 1
        return []

    def smooth(self, call: Node) -> _Terms:
        """A smooth stays among the fixed terms, as one variable that nothing multiplies."""
        if is_random_effect(call):
            term = as_random_term(call, self.source)
            return self.structured(term) if term.kind == "call" else self.random(term)
        read_smooth(call, self.source)
        self.specials += 1
        return [self.bit(call)]

    def structured(self, call: Node) -> _Terms:
        if any(call.keywords) or len(call.children) != 1 or not call.children[0].is_binary("|"):
            fix = f"Write {call.symbol}(1 + x | group)."
            raise self.error(f"{call.symbol}() takes one random term.", call, fix)
        return self.random(call.children[0], call.symbol)

    def process(self, node: Node) -> _Terms:
        call = read_process(node, self.source)
        if call.series is None or call.series.text == "1":
            self.processes[call.name, ""] = Dependence(call, "", ())
        else:
            for group in self.groups(call.series):
                process = Dependence(call, group.text, self.factors(group))
                self.processes[call.name, group.text] = process
        self.specials += 1
        return []

    def random(self, bar: Node, covariance: str = "us") -> _Terms:
        left, right = bar.children
        inner = _Expander(self.source, ())
        effects = inner.term_list(left)
        if any(is_smooth(node) for node in effects.variables):
            fix = "For a curve in each level, write g + s(x, by = g), or (ns(x, df = 2) | g)."
            raise self.error("A random term cannot hold a smooth.", bar, fix)
        if inner.specials:
            raise self.error("A random term cannot hold an offset or another random term.", bar)
        if not (effects.intercept or effects.terms):
            raise self.error("This random term has no effects.", bar, "Write (1 | group).")
        blocks = [effects]
        if bar.symbol == "||":
            blocks = [TermList(True, ())] if effects.intercept else []
            blocks += [TermList(False, (term,)) for term in effects.terms]
        for block in blocks:
            for group in self.groups(right):
                factors = self.factors(group)
                key = (block.text, frozenset(node.text for node in factors))
                self.bars.setdefault(key, Bar(block, group.text, factors, covariance))
            _limited(list(self.bars))
        self.specials += 1
        return []

    def groups(self, node: Node) -> list[Node]:
        """`a/b` is `b:a` and `a`, the innermost first."""
        nested = []
        while (node := node.bare).is_binary("/"):
            nested.append(node.children[1])
            node = node.children[0]
        groups = [node]
        for inner in reversed(_limited(nested)):
            groups.insert(0, binary_node(":", inner, groups[0], inner.position))
        return groups

    def factors(self, group: Node) -> tuple[Node, ...]:
        factors, stack = [], [group]
        while stack:
            node = stack.pop().bare
            if node.is_binary(":"):
                stack.extend(reversed(node.children))
            elif node.kind in ("name", "call"):
                check_calls(node, self.source)
                factors.append(node)
            else:
                fix = "Write (1 | a), (1 | a:b) or (1 | a/b); crossed groups are (1 | a) + (1 | b)."
                raise self.error(f"{node.text} is not a grouping.", node, fix)
        return tuple(factors)


def _union(terms: Iterable[int]) -> int:
    union = 0
    for term in terms:
        union |= term
    return union


def _products(left: _Terms, right: _Terms) -> _Terms:
    products: dict[int, None] = {}
    for first in left:
        products.update(dict.fromkeys(first | second for second in right))
        _limited(products)
    return list(products)


def _distinct(terms: _Terms) -> _Terms:
    return _limited(list(dict.fromkeys(terms)))


def _limited(terms: _Sized) -> _Sized:
    if len(terms) > MAX_TERMS:
        raise FormulaError(
            f"The formula expands to more than {MAX_TERMS:,} terms, which is the limit.",
            "Use fewer interactions: (a + b + c)^2 stops at pairs.",
        )
    return terms
