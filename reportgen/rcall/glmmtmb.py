"""The R code that fits the same model with glmmTMB."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from reportgen.config import ModelSpec
from reportgen.families import FAMILIES
from reportgen.formula import (
    Formula,
    evaluate,
    factor_codes,
    parse_expression,
    parse_formula,
    quote_name,
)
from reportgen.formula.functions import subject
from reportgen.formula.syntax import Node, binary_node, brackets_node, call_node
from reportgen.formula.terms import expand

if TYPE_CHECKING:
    from reportgen.data import Dataset

_R_FAMILIES = {
    "negative_binomial": "nbinom2",
    "beta_binomial": "betabinomial",
    "gamma": "Gamma",
    "beta": "beta_family",
}
_TRUNCATED = ("poisson", "negative_binomial", "nbinom1")
_MOST_LEVELS_LISTED = 30


def glmmtmb_call(spec: ModelSpec, data: "Dataset | None" = None) -> str | None:
    """R code for a data frame `d` of the analysed rows, or None where glmmTMB has no such model.

    With `data`, the code also fixes what R could read otherwise: the order of levels, the event
    of a text response, and the columns of a dot.
    """
    if spec.hurdle and spec.family not in _TRUNCATED:
        return None
    frame = data.frame if data else pd.DataFrame()
    dot_columns = data.dot_columns if data else ()
    texts = {
        "": spec.formula,
        "ziformula = ": spec.zero_inflation or spec.hurdle,
        "dispformula = ": spec.dispersion,
    }
    formulas = {key: parse_formula(text) for key, text in texts.items() if text}
    dots = [name for name in dot_columns if name not in formulas[""].response_variables]
    mean, *others = (key + _formula(each, frame, dots) for key, each in formulas.items())
    arguments = ",\n  ".join([mean, *others, f"family = {_family(spec)}", "data = d"])
    setup = _setup(list(formulas.values()), frame, dots)
    return "\n".join([*setup, f"glmmTMB(\n  {arguments}\n)"])


def _family(spec: ModelSpec) -> str:
    name = _R_FAMILIES.get(spec.family, spec.family)
    link = spec.link or FAMILIES[spec.family].links[0]
    return f'{"truncated_" if spec.hurdle else ""}{name}(link = "{link}")'


def _formula(formula: Formula, frame: pd.DataFrame, dots: Sequence[str]) -> str:
    right = _in_r(formula.right, dots)
    if formula.left is None:
        return f"~ {right}"
    left = _in_r(formula.left, ())
    if len(frame) and len(formula.response_parts) == 1:
        response = evaluate(parse_expression(formula.left.text), frame)
        if isinstance(response.dtype, pd.CategoricalDtype):
            left = f"as.numeric({left} == {_string(factor_codes(response)[1][-1])})"
        elif response.dtype == bool:
            left = f"as.numeric({left})"
    return f"{left} ~ {right}"


def _in_r(root: Node, dots: Sequence[str]) -> str:
    nodes = list(root.walk())
    in_calls = {each for call in nodes if call.kind == "call" for each in call.walk()}
    done: dict[Node, Node] = {}
    for node in reversed(nodes):
        children = [done.pop(child) for child in node.children]
        if node.is_binary("|", "||") and node in in_calls:
            # glmmTMB takes any bar for a random term, even one that means "or".
            neither = " & ".join(f"!({child.text})" for child in children)
            done[node] = replace(node, symbol="", text=f"!({neither})")
        else:
            done[node] = _translated(node, children, dots)
    return done[root].text


def _translated(node: Node, children: list[Node], dots: Sequence[str]) -> Node:
    if node.kind == "literal" and node.symbol == "." and dots:
        return replace(node, text=f"({' + '.join(map(quote_name, dots))})")
    if node.kind == "binary":
        operator = "&" if node.symbol == "&&" else node.symbol  # R's && takes one row only
        return binary_node(operator, children[0], children[1], node.position)
    if node.kind == "unary":
        return replace(node, text=node.symbol + children[0].text, children=tuple(children))
    if node.kind == "brackets":
        return _brackets(brackets_node(children[0], node.position))
    return _call(node, children) if node.kind == "call" else node


def _brackets(node: Node) -> Node:
    """glmmTMB and lme4 read `||` differently for factors, so lme4's terms are written out."""
    if not node.children[0].is_binary("||"):
        return node
    bars = expand(node, node.text, ()).bars
    return replace(node, text=" + ".join(f"({bar.effects.text} | {bar.group})" for bar in bars))


def _call(node: Node, children: list[Node]) -> Node:
    if node.symbol == "relevel":  # R's needs a factor, and read.csv gives text or numbers
        index = node.children.index(subject(node))
        if children[index].kind == "name":
            children[index] = call_node("factor", [("", children[index])], node.position)
    arguments = list(zip(node.keywords, children, strict=True))
    return call_node("factor" if node.symbol == "C" else node.symbol, arguments, node.position)


def _setup(formulas: list[Formula], frame: pd.DataFrame, dots: Sequence[str]) -> Iterator[str]:
    if any(node.is_call("ns", "bs") for formula in formulas for node in formula.right.walk()):
        yield "library(splines)"
    names: dict[str, None] = {}
    for formula in formulas:
        predictors = expand(formula.right, formula.text, dots if len(frame) else None)
        for terms in (predictors.fixed, *(bar.effects for bar in predictors.bars)):
            names.update(dict.fromkeys(name for node in terms.variables for name in node.columns))
    for name in names:
        if name in frame and (converted := _conversion(frame[name], f"d${quote_name(name)}")):
            yield f"d${quote_name(name)} <- {converted}"


def _conversion(column: pd.Series, code: str) -> str | None:
    """Code that gives a column its type and levels, where read.csv and sorting might not."""
    if column.dtype.kind == "M":
        if (column == column.dt.normalize()).all():
            return f"as.Date({code})"
        return f'as.numeric(as.POSIXct({code}, tz = "UTC")) / 86400'
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return None
    levels = list(factor_codes(column)[1])
    looks_numeric = pd.to_numeric(pd.Series(levels), errors="coerce").notna().all()
    if looks_numeric:
        levels = [f"{float(level):.15g}" for level in levels]
    elif _sorted_in_any_locale(levels):
        return None
    if len(levels) > _MOST_LEVELS_LISTED:
        return f"relevel(factor({code}), ref = {_string(levels[0])})"
    return f"factor({code}, levels = c({', '.join(map(_string, levels))}))"


def _sorted_in_any_locale(levels: list[str]) -> bool:
    plain = all(level.isascii() and level.isalnum() for level in levels)
    return plain and levels == sorted(levels) == sorted(levels, key=str.casefold)


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
