"""A script's formulas: what update() and a dot make of them, and which terms R means as we do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from reportgen.inputs.config.suggest import quote
from reportgen.inputs.formula import Formula, parse_formula, quote_name
from reportgen.inputs.formula.editing import formula_text
from reportgen.inputs.formula.parser import parse_sides
from reportgen.inputs.formula.smooth_terms import is_random_effect, is_smooth, read_smooth
from reportgen.inputs.formula.syntax import Node, binary_node, name_node
from reportgen.inputs.formula.terms import COVARIANCES, stands_apart
from reportgen.r.reading.calls import as_call, shown, split, unfollowed
from reportgen.r.reading.expressions import Reading, called, substituted
from reportgen.r.reading.frames import CATEGORIES, Type
from reportgen.r.reading.functions import FUNCTIONS
from reportgen.r.reading.tokens import Code, code_of, refusal, text_of

Role = str  # "response", "term", "time", "grouping", or "unused" for one that is subtracted
_MOST_THIN_PLATE_KNOTS = 2000
_SPECIALS = ("s", "spatial", "phylo", "ar1", "ou", "mat", "Surv", "strata", "cluster")


def formula_code(code: Code) -> Code:
    """Without `as.formula()` or quotation marks round it."""
    call = as_call(code)
    if call and call.function in ("formula", "as.formula") and len(call.arguments) == 1:
        code = call.arguments[0][1]
    is_text = len(code) == 1 and code[0].kind == "string" and "~" in code[0].text
    is_text = is_text and "\\" not in code[0].text  # R has more escapes than are read here
    return code_of(code[0].unquoted) if is_text else code


def with_dot_filled(text: str, columns: Sequence[str]) -> str:
    """In a config, a dot would stand for other columns than in the script's data frame."""
    left, right = parse_sides(text, columns)
    if not any(node.symbol == "." for node in right.walk()):
        return text
    others = [quote_name(name) for name in columns if not (left and name in left.columns)]
    *response, terms = split(code_of(text), "~")
    return f"{text_of(response[0])} ~ {_filled(terms, ' + '.join(others) or '1')}"


def updated_formula(change: Code, old: str) -> Code:
    """As update() simplifies it, so that a term that is taken out no longer drops rows."""
    if len(sides := split(formula_code(change), "~")) != 2 or not sides[1]:
        raise refusal(f"{shown(change)} is not a formula.")
    old_left, old_right = map(text_of, split(code_of(old), "~"))
    response = _filled(sides[0], old_left) if sides[0] else old_left
    text = f"{response} ~ {_filled(sides[1], old_right)}"
    if all(token.text != "-" for token in sides[1]):
        return code_of(text)
    left, right = parse_sides(text)
    apart: dict[str, None] = {}
    fixed = []
    for sign, node in _summands(right, "+"):
        if not stands_apart(node.bare):
            fixed.append(f"{sign} {node.text}")
        elif sign == "+":
            apart[node.text] = None
        elif node.bare.is_call("offset"):
            raise refusal("An offset cannot be taken out by update() here.", "Write the call out.")
        else:
            apart.pop(node.text, None)
    predictors = parse_formula(f"~ 1 {' '.join(fixed)}").predictors
    if predictors.offsets or predictors.bars or predictors.processes:
        raise unfollowed(change, "Write the call out.")
    terms = predictors.fixed.text.removeprefix("1 + ")
    return code_of(f"{left.text if left else ''} ~ {' + '.join([terms, *apart])}")


def without_offsets(right: Node) -> str:
    """What a dot stands for in glmmTMB's zero formula."""
    kept = (f"{sign} {n.text}" for sign, n in _summands(right, "+") if not n.is_call("offset"))
    return " ".join(kept).removeprefix("+ ") or "1"


def strata_apart(text: str) -> tuple[str, str | None]:
    """To survreg(), strata have a scale each. So this gives the formula without them, and the
    dispersion formula that does the same."""
    formula = parse_formula(text)
    if not (strata := formula.predictors.strata):
        return text, None
    summands = list(_summands(formula.right, "+"))
    kept = [f"{sign} {n.text}" for sign, n in summands if sign == "-" or not n.is_call("strata")]
    if any("strata(" in term for term in kept):
        raise refusal("In survreg(), strata() can be followed only as a term of its own.")
    factors = [child for node in strata for child in node.children]
    scales = called("interaction" if factors[1:] else "factor", *factors)
    right = " ".join(kept).removeprefix("+ ") or "1"
    return f"{formula.left.text if formula.left else ''} ~ {right}", f"~ {scales.text}"


def _filled(side: Code, text: str) -> str:
    leads = side[0].text == "." and text_of(side[1:2]) in ("", "+", "-")
    filling = text if leads else f"({text})"
    return text_of(tuple(t._replace(text=filling) if t.text == "." else t for t in side))


def _summands(node: Node, sign: str) -> Iterator[tuple[str, Node]]:
    if node.is_binary("+", "-"):
        yield from _summands(node.children[0], sign)
        yield from _summands(node.children[1], "+" if node.symbol == sign else "-")
    elif node.kind == "brackets" and sign == "+" and _only_adds(node.bare):
        yield from _summands(node.bare, sign)
    else:
        yield sign, node


def _only_adds(node: Node) -> bool:
    return node.is_binary("+") and not any(inner.is_binary("-") for inner in node.walk())


@dataclass(frozen=True)
class RVariable:
    node: Node
    type: Type
    role: Role


@dataclass
class RFormula:
    """One of a model's formulas, with all that it computes from the data."""

    left: Node | None
    right: Node
    variables: list[RVariable] = field(default_factory=list)

    @property
    def formula(self) -> Formula:
        return parse_formula(formula_text(self.left, self.right))

    def substitute(self, replacements: dict[str, Node]) -> None:
        def replacement(node: Node) -> Node | None:
            return replacements.get(node.text)

        self.left = self.left and substituted(self.left, replacement)
        self.right = substituted(self.right, replacement)
        self.variables = [replace(v, node=replacement(v.node) or v.node) for v in self.variables]


def read_part(text: str, function: str, reading: Reading) -> RFormula:
    left, right = parse_sides(text, reading.frame.columns)
    left = left and substituted(left, reading.foreign_apart)
    right = substituted(right, reading.foreign_apart)
    if function == "glmmTMB":
        right = substituted(right, _as_diagonal)
    formula = parse_formula(formula_text(left, right), reading.frame.columns)
    _require_known_terms(formula, function)
    part, replacements = RFormula(left, right), {}
    for node, role in _roles(formula):
        replacements[node.text], kind = reading.read(node)
        part.variables.append(RVariable(node, kind, role))
    types = {variable.node.text: variable.type.kind for variable in part.variables}
    part.substitute(replacements)
    for variable in part.variables:
        if variable.type.kind == "ordered" and variable.role == "term":
            message = f"{quote(variable.node.text)} is ordered, so R gives it polynomial contrasts."
            raise refusal(message, "Make it a plain factor, with `ordered = FALSE`.")
    _require_same_meaning(formula, types)
    for smooth in part.formula.smooths:
        axes = [reading.frame.compute(axis).data for axis in smooth.axes]
        if smooth.kind == "tp" and len(set(zip(*axes, strict=True))) > _MOST_THIN_PLATE_KNOTS:
            message = f"R draws the knots of {smooth.name} at random from its many values."
            raise refusal(message, 'Use bs = "cr".')
    return part


def _as_diagonal(node: Node) -> Node | None:
    """Unlike lme4's, glmmTMB's || also parts the levels of a factor."""
    if not (node.kind == "brackets" and node.bare.is_binary("||")):
        return None
    effects, group = node.bare.children
    return called("diag", binary_node("|", effects, group, 0))


def _roles(formula: Formula) -> Iterator[tuple[Node, Role]]:
    predictors = formula.predictors
    roles = [(node, "response") for node in formula.response_parts]
    roles += [(node, "term") for node in predictors.offsets]
    for node in predictors.fixed.variables:
        smooth = read_smooth(node) if is_smooth(node) else None
        roles += [(n, "term") for n in ((*smooth.axes, smooth.by) if smooth else [node]) if n]
    crossed = {node.text for node in predictors.fixed.variables}
    roles = [(node, role) for node, role in roles if not node.is_call("strata")]
    for node in predictors.strata:
        roles += [(n, "term" if node.text in crossed else "grouping") for n in node.children]
    roles += [(node, "grouping") for node in predictors.clusters]
    for bar in predictors.bars:
        roles += [(node, "term") for node in bar.effects.variables]
        roles += [(node, "grouping") for node in bar.factors]
    for process in predictors.processes:
        roles += [(node, "time") for node in process.call.axes]
        roles += [(node, "grouping") for node in process.factors]
    used = {name for node, _ in roles for name in node.columns}
    yield from roles
    yield from ((name_node(name), "unused") for name in formula.variables if name not in used)


def _require_known_terms(formula: Formula, function: str) -> None:
    """To lm(), for one, `(1 | g)` is a logical or."""
    known = FUNCTIONS[function].terms.split()
    for node in [*formula.right.walk(), *([formula.left.bare] if formula.left else [])]:
        if node.is_call(*_SPECIALS, *COVARIANCES):
            name = "re" if is_random_effect(node) else node.symbol
        elif node.is_call("exp") and stands_apart(node):
            name = "exp"
        else:
            continue
        if name not in known:
            raise refusal(f"`{node.text}` cannot be followed in {function}().")
    has_bar = any(not is_random_effect(n) and n.bare.is_binary("|", "||") for n in _terms(formula))
    if has_bar and "|" not in known:
        fix = "Use lmer(), glmer() or glmmTMB(), or coxme() for a Cox model."
        raise refusal(f"{function}() takes no random terms.", fix)
    if function == "coxme" and any(bar.effects.text != "1" for bar in formula.predictors.bars):
        raise refusal("Of coxme()'s random terms, only intercepts can be followed.")


def _terms(formula: Formula) -> Iterator[Node]:
    stack = [formula.right]
    while stack:
        yield (node := stack.pop().bare)
        stack.extend(node.children if node.is_binary("+", "-", "*", ":", "/") else ())


def _require_same_meaning(formula: Formula, kinds: Mapping[str, str]) -> None:
    for node in formula.right.walk():
        if is_random_effect(node) and kinds[node.children[0].text] not in ("factor", "ordered"):
            raise refusal(f"To R, `{node.text}` is no grouping unless it is a factor.")
    for smooth in formula.smooths:
        if smooth.by and kinds[smooth.by.text] not in ("factor", "number"):
            raise refusal(f"The `by` of {smooth.name} is neither a factor nor a number.")
    for process in formula.predictors.processes:
        call = process.call
        spelt = call.by_level and kinds[call.axes[0].text] in CATEGORIES
        if not (spelt if call.kind == "ar1" else "numFactor(" in call.name):
            fix = "glmmTMB takes ar1(factor(t) + 0 | g), and numFactor() in the others."
            raise refusal(f"`{call.name}` cannot be followed.", fix)
