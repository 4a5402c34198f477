"""Text to syntax tree, with R's grammar and precedence."""

import math
from collections.abc import Container, Iterator
from itertools import pairwise

from reportgen.core.limits import MAX_FORMULA_DEPTH, MAX_FORMULA_LENGTH
from reportgen.core.unsupported_models import unsupported_function
from reportgen.inputs.formula.errors import FormulaError, syntax_error
from reportgen.inputs.formula.syntax import (
    CONSTANTS,
    Node,
    binary_node,
    brackets_node,
    call_node,
    format_number,
    name_node,
    string_node,
)
from reportgen.inputs.formula.tokens import Token, tokenize

_PACKAGES = {"splines": ("ns", "bs"), "survival": ("Surv", "strata", "cluster")}
_COMPARISON = 5
_PRECEDENCE = {
    **dict.fromkeys(("|", "||"), 2),
    **dict.fromkeys(("&", "&&"), 3),
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), _COMPARISON),
    **dict.fromkeys(("+", "-"), 6),
    **dict.fromkeys(("*", "/"), 7),
    **dict.fromkeys(("%in%", "%%", "%/%"), 8),
    ":": 9,
    "^": 11,
}
_PREFIX_PRECEDENCE = {"!": 4, "-": 10, "+": 10}
# T and F are often columns (temperature, say), so they are truth values only in these places.
_SWITCHES = {"raw", "center", "scale", "intercept", "right", "include.lowest", "na.rm", "drop"}

_BACKTICKS = "Put a column name that has spaces or symbols in backticks: `body mass`."
_LISTS = 'Name columns on their own, and write a list of values as c("a", "b").'
_FIXES = {
    "=": "Compare with ==, and put ~ between a response and its predictors.",
    "~": "A formula has one ~, and a filter or derived column has none.",
    "and": "Write & for 'and'.",
    "or": "Write | for 'or'.",
    "in": 'Write x %in% c("a", "b").',
    ",": "Join terms with +, and write decimals with a point.",
    ")": "Remove it, or add the ( that it closes.",
    "%": "The operators with % are %in%, %% and %/%. " + _BACKTICKS,
    "$": "Name the column on its own, without its table.",
    "[": _LISTS,
    **dict.fromkeys("\"'`", "Close the quotation, with something inside it."),
    **dict.fromkeys("\u201c\u201d\u2018\u2019", "Use straight quotation marks."),
    **dict.fromkeys("\u2212\u2013\u2014", "Use a plain hyphen for minus."),
    **dict.fromkeys("\u223c\u02dc\uff5e", "Use the keyboard's tilde, ~."),
    "\u00d7": "Write * for an interaction with its main effects, or : for the interaction alone.",
}


def _formula_tokens(source: str) -> Iterator[Token]:
    """Refuses the characters that only a script can have."""
    for token in tokenize(source):
        if token.text == "<-":  # nothing is assigned here, so x<-1 compares x with -1
            yield token._replace(text="<")
            yield token._replace(text="-", position=token.position + 1)
        elif token.text == "**":
            yield token._replace(text="^")
        elif token.kind in ("number", "name", "string") or _is_operator(token.text):
            yield token
        else:
            character = token.text[0]
            message = f"The character {character!r} cannot stand here."
            raise syntax_error(message, source, token.position, _FIXES.get(character, _BACKTICKS))
    yield Token("end", "", position=len(source.rstrip()))


def _is_operator(text: str) -> bool:
    return text in _PRECEDENCE or text[0] in "-:~|!<(),="


def _refuse_other_models(source: str) -> None:
    """Before the grammar, whose complaint would not help: `y ~ stats::SSlogis(x, a, b, c)`."""
    for token, following in pairwise(tokenize(source)):
        if following.text == "(" and (lack := unsupported_function(token.text)):
            message = f"{token.text}() is for a kind of model that cannot be fitted here."
            raise syntax_error(message, source, token.position, lack)


def parse_sides(source: str, columns: Container[str] = ()) -> tuple[Node | None, Node]:
    """The two sides of `left ~ right`. The left may be absent."""
    parser = _Parser(source, columns)
    left = None if parser.next.text == "~" else parser.expression()
    if parser.next.kind == "end":
        fix = "Write response ~ predictors, or ~ predictors for a zero or dispersion part."
        raise syntax_error("The formula has no ~.", source, 0, fix)
    parser.expect("~")
    right = parser.expression()
    parser.expect("")
    return left, right


def parse_value(source: str, columns: Container[str] = ()) -> Node:
    parser = _Parser(source, columns)
    node = parser.expression()
    parser.expect("")
    return node


class _Parser:
    """`columns` are the data's, where known: a column called pi hides the constant."""

    def __init__(self, source: str, columns: Container[str]) -> None:
        if len(source) > MAX_FORMULA_LENGTH:
            raise FormulaError(
                f"The formula has {len(source):,} characters; the limit is {MAX_FORMULA_LENGTH:,}.",
                "Shorten it. A dot stands for all the other columns.",
            )
        _refuse_other_models(source)
        self.source = source
        self.columns = columns
        self.tokens = list(_formula_tokens(source))
        self.index = 0
        self.depth = 0

    @property
    def next(self) -> Token:
        return self.tokens[self.index]

    def take(self) -> Token:
        self.index += 1
        return self.tokens[self.index - 1]

    def expect(self, text: str) -> None:
        if self.next.text != text:
            raise self.unexpected()
        self.take()

    def error(self, message: str, fix: str) -> FormulaError:
        return syntax_error(message, self.source, self.next.position, fix)

    def unexpected(self) -> FormulaError:
        token = self.next
        if token.kind == "end":
            texts = [other.text for other in self.tokens]
            if texts.count("(") > texts.count(")"):
                return self.error("A bracket is not closed.", "Add the missing ).")
            return self.error("The formula ends too soon.", "Add what is missing at the end.")
        if token.kind == "symbol":
            fix = "Look for a missing term or a doubled operator."
        elif self.tokens[self.index - 1].text == "not":
            fix = "Write ! for 'not'."
        else:
            fix = f"Put an operator such as + before it. {_BACKTICKS}"
        return self.error(f"'{token.text}' was not expected here.", _FIXES.get(token.text, fix))

    def expression(self, floor: int = 0) -> Node:
        """Reads on for as long as the operators bind more tightly than `floor`."""
        self.depth += 1
        if self.depth > MAX_FORMULA_DEPTH:
            message = f"The formula is nested more than {MAX_FORMULA_DEPTH} deep."
            raise self.error(message, "Remove some brackets, or use a derived column.")
        left = self.operand()
        while (precedence := _PRECEDENCE.get(self.next.text, 0)) > floor:
            operator = self.take()
            right = self.expression(precedence - 1 if operator.text == "^" else precedence)
            left = binary_node(operator.text, left, right, operator.position)
            if precedence == _COMPARISON == _PRECEDENCE.get(self.next.text):
                fix = "Bracket each comparison, and join conditions with &: (1 < x) & (x < 5)."
                raise self.error("Comparisons cannot be chained.", fix)
        self.depth -= 1
        return left

    def operand(self) -> Node:
        token = self.next
        if token.kind in ("symbol", "end") and token.text not in ("(", *_PREFIX_PRECEDENCE):
            raise self.unexpected()
        self.take()
        if token.text == "(":
            inner = self.expression()
            self.expect(")")
            return brackets_node(inner, token.position)
        if token.kind == "symbol":
            inner = self.expression(_PREFIX_PRECEDENCE[token.text])
            text = token.text + inner.text
            return Node("unary", text, token.position, token.text, children=(inner,))
        if token.kind == "name" and self.next.text == "(":
            return self.call(token)
        if token.text in _PACKAGES and self.next.text == "::":
            return self.package_call(token)
        return _atom(token, self.columns)

    def package_call(self, package: Token) -> Node:
        """`splines::ns(x, 3)`, as R scripts often have it."""
        self.take()
        if self.next.text not in _PACKAGES[package.text]:
            raise self.unexpected()
        node = self.call(self.take())
        text = f"{package.text}::{node.text}"
        return Node("call", text, package.position, node.symbol, None, node.children, node.keywords)

    def call(self, function: Token) -> Node:
        self.expect("(")
        arguments: list[tuple[str, Node]] = []
        while self.next.text != ")":
            if arguments:
                self.expect(",")
            arguments.append(self.argument())
        self.take()
        return call_node(function.text, arguments, function.position)

    def argument(self) -> tuple[str, Node]:
        keyword = ""
        if self.next.kind == "name" and self.tokens[self.index + 1].text == "=":
            keyword = self.take().text
            self.take()
        node = self.expression()
        if keyword in _SWITCHES and node.text in ("T", "F"):
            node = Node("literal", node.text, node.position, value=node.text == "T")
        return keyword, node


def _atom(token: Token, columns: Container[str]) -> Node:
    kind, text, position = token.kind, token.text, token.position
    if kind == "number":
        value = float(text.removesuffix("L"))
        return Node("literal", format_number(value), position, value=value)
    if kind == "string":
        return string_node(token.unquoted, position)
    if text in CONSTANTS:
        return Node("literal", text, position, value=CONSTANTS[text])
    if text == ".":
        return Node("literal", text, position, symbol=text)
    if text == "pi" and text not in columns:
        return Node("literal", text, position, symbol=text, value=math.pi)
    return name_node(token.unquoted, position)
