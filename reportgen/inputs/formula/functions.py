"""The fixed table of functions. Nothing outside it can be called."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import cache, reduce

import numpy as np

from reportgen.core.arrays import Array
from reportgen.inputs.formula import arithmetic, bases, categories
from reportgen.inputs.formula.arguments import match_arguments
from reportgen.inputs.formula.errors import FormulaError, some_of, suggestion, syntax_error
from reportgen.inputs.formula.operators import as_date
from reportgen.inputs.formula.syntax import Node
from reportgen.inputs.formula.values import (
    Value,
    aligned,
    as_factor,
    level_numbers,
    numbers,
    setting,
    switch,
    whole_number,
)

Function = Callable[..., Value]


def _number(x: Value, data: Array) -> Value:
    return Value("number", data, constant=x.constant)


def _present(x: Value) -> Array:
    return numbers(x)[~x.missing]


def _elementwise(function: Callable[[Array], Array]) -> Function:
    return lambda x: _number(x, function(numbers(x)))


def _parallel(function: Callable[[Array, Array], Array]) -> Function:
    def apply(*values: Value) -> Value:
        same = aligned(*values)
        return _number(same[0], reduce(function, map(numbers, same)))

    return apply


def _summary(function: Callable[[Array], float], least: int = 1) -> Function:
    def apply(x: Value, *, na_rm: Value | None = None) -> Value:
        data = _present(x) if switch(na_rm, "na.rm", False) else numbers(x)
        summary = function(data) if len(data) >= least else np.nan
        kind = x.kind if x.kind == "date" and least == 1 else "number"
        return Value(kind, np.array([summary]), constant=True)

    return apply


def _log(x: Value, base: Value | None = None) -> Value:
    if base is None:
        return _number(x, np.log(numbers(x)))
    x, base = aligned(x, base)
    return _number(x, arithmetic.logarithm(numbers(x), numbers(base)))


def _round(x: Value, digits: Value | None = None) -> Value:
    places = whole_number(digits, "digits", -15, 15) if digits else 0
    return _number(x, arithmetic.round_to(numbers(x), places))


def _signif(x: Value, digits: Value | None = None) -> Value:
    figures = whole_number(digits, "digits", 1, 15) if digits else 6
    return _number(x, arithmetic.round_significant(numbers(x), figures))


def _scale(x: Value, center: Value | None = None, scale: Value | None = None) -> Value:
    settings = scale_settings(x, center, scale)
    return _number(x, (x.data - settings["center"]) / settings["scale"])


def scale_settings(
    x: Value, center: Value | None = None, scale: Value | None = None
) -> dict[str, Array]:
    sample = _present(x)
    middle = _amount(center, "center", sample.sum() / len(sample), 0.0)
    spread = np.sqrt(((sample - middle) ** 2).sum() / max(1, len(sample) - 1))
    divisor = _amount(scale, "scale", spread, 1.0)
    given = scale is not None and scale.kind == "number"
    if divisor == spread and not given and len(np.unique(sample)) == 1:
        raise FormulaError(f"'{x.name}' has one value only, so it cannot be scaled.", "Remove it.")
    return {"center": np.array([middle]), "scale": np.array([divisor])}


def _amount(value: Value | None, what: str, if_true: float, if_false: float) -> float:
    if value and value.kind == "number" and len(value.data) == 1:
        return setting(value, what)[0]
    return if_true if switch(value, what, True) else if_false


def _as_numeric(x: Value) -> Value:
    if not x.coded:
        return _number(x, numbers(x))
    spelt = level_numbers(x)
    if x.kind == "factor" or np.isnan(spelt).all():
        return _number(x, x.by_level(np.arange(len(spelt)) + 1.0, np.nan))
    if np.isnan(spelt).any():
        raise FormulaError(
            f"'{x.name}' mixes numbers with text: {some_of(np.array(x.levels)[np.isnan(spelt)])}.",
            "Correct those entries, or declare them as missing values.",
        )
    return _number(x, x.by_level(spelt, np.nan))


def _is_na(x: Value) -> Value:
    (x,) = aligned(x)
    return Value("logical", x.missing.astype(float), constant=x.constant)


def _ifelse(test: Value, yes: Value, no: Value) -> Value:
    test, yes, no = aligned(test, yes, no)
    yes, no = _same_kind([yes, no])
    chosen = np.where(numbers(test) != 0, yes.data, no.data)
    return replace(yes, data=np.where(test.missing, -1 if yes.coded else np.nan, chosen))


def _combine(*values: Value) -> Value:
    for value in values:
        if not value.constant:
            raise FormulaError(
                f"c() lists values, but {value.name} is a column.", "Put text in quotation marks."
            )
    same = _same_kind(list(values))
    return replace(same[0], data=np.concatenate([value.data for value in same]))


def _same_kind(values: list[Value]) -> list[Value]:
    if any(value.coded for value in values):
        return categories.merge_text(values)
    kinds = {value.kind for value in values if not value.missing.all()}
    kind = kinds.pop() if len(kinds) == 1 else "number"
    return [replace(value, kind=kind) for value in values]


BASES: dict[str, Function] = {"poly": bases.poly, "ns": bases.ns, "bs": bases.bs}
# These need numbers in their first argument.
NUMERIC: dict[str, Function] = {
    **{
        name: _elementwise(getattr(np, name))
        for name in ("log1p", "log2", "log10", "exp", "expm1", "sqrt", "abs", "sign", "floor")
    },
    **{name: _elementwise(getattr(np, name)) for name in ("sin", "cos", "tan", "tanh")},
    **{name: _summary(getattr(np, name)) for name in ("median", "min", "max")},
    **BASES,
    "mean": _summary(arithmetic.mean),
    "sum": _summary(arithmetic.total),
    "sd": _summary(lambda data: data.std(ddof=1), least=2),
    "asin": _elementwise(np.arcsin),
    "ceiling": _elementwise(np.ceil),
    "qlogis": _elementwise(lambda p: np.log(p) - np.log1p(-p)),
    "plogis": _elementwise(lambda x: 1 / (1 + np.exp(-x))),
    "pmin": _parallel(np.minimum),
    "pmax": _parallel(np.maximum),
    "log": _log,
    "round": _round,
    "signif": _signif,
    "scale": _scale,
    "cut": categories.cut,
}
# These only arrange the categories of their first argument.
FACTORS: dict[str, Function] = {
    "factor": categories.factor,
    "C": categories.factor,
    "as.factor": lambda x: as_factor(x),
    "relevel": categories.relevel,
}
FUNCTIONS: dict[str, Function] = {
    **NUMERIC,
    **FACTORS,
    "I": lambda x: x,
    "c": _combine,
    "interaction": categories.interaction,
    "strata": categories.interaction,
    "ifelse": _ifelse,
    "is.na": _is_na,
    "as.numeric": _as_numeric,
    "as.integer": lambda x: _number(x, np.trunc(_as_numeric(x).data)),
    "as.character": lambda x: categories.merge_text([x])[0],
    "as.Date": as_date,
}

_NOT_SUPPORTED = {
    **dict.fromkeys(("lo", "cr", "rcs", "pspline"), "For a curve, use s(x) or ns(x, df = 4)."),
    **dict.fromkeys(
        ("te", "ti", "t2"),
        "For a surface, use s(x, y), or s(scale(x), scale(y)) where their units differ. "
        "For an effect of y that changes with x, use s(x, by = y).",
    ),
    **dict.fromkeys(
        ("s", "ar1", "ou", "spatial", "mat", "phylo", "us", "cs", "diag"),
        "It is a term of its own, added to the predictors with +.",
    ),
    **dict.fromkeys(
        ("toep", "homtoep", "hetar1"),
        "This covariance cannot be fitted. The nearest are ar1(time | g) and us(time + 0 | g).",
    ),
    **dict.fromkeys(
        ("rr", "equalto"),
        "This covariance cannot be fitted. The nearest are us(), cs() and diag().",
    ),
    "gau": 'This covariance cannot be fitted. The nearest is spatial(x, y, covariance = "matern").',
    "homdiag": "For one variance over the levels of f, write (1 | g:f).",
    "homcs": "For one variance and one positive correlation, write (1 | g) + (1 | g:f).",
    "propto": "For a tree's covariance, write phylo(species) and give the model a `tree`.",
    "numFactor": "It gives the positions in ou(), exp() or mat(), as in ou(numFactor(t) + 0 | g).",
    "Error": "Random effects are written (1 | g), (1 + x | g) or (1 + x || g).",
    "offset": "offset() is a term of its own, added to the predictors with +.",
    "cbind": "cbind(successes, failures) can only be the whole response.",
    "Surv": "Surv(time, status) can only be the whole response.",
    "cluster": "cluster(id) is a term of its own, added to the predictors with +.",
    **dict.fromkeys(
        ("frailty", "frailty.gamma", "frailty.gaussian"),
        "A normal frailty on the scale of the log hazard is written (1 | group).",
    ),
    "tt": "For an effect that changes with time, split each row at set times into start-stop rows, "
    "and write x:strata(period).",
    "trials": "Write the response as cbind(successes, trials - successes).",
    "ordered": "Use factor(x, levels = c(...)). Categories have treatment contrasts.",
    "Treatment": 'Choose a reference level with relevel(x, ref = "level").',
    "Q": "Put a column name that has spaces or symbols in backticks.",
    "ln": "The natural logarithm is log().",
}


def check_calls(root: Node, source: str) -> None:
    """Refuses unknown functions and wrong arguments, before there is any data."""
    for node in root.walk():
        if node.kind == "literal" and node.symbol == ".":
            raise syntax_error("A dot can only stand among the fixed terms.", source, node.position)
        if node.kind != "call":
            continue
        if node.symbol not in FUNCTIONS:
            fix = (
                _NOT_SUPPORTED.get(node.symbol)
                or suggestion(node.symbol.rpartition(".")[2], FUNCTIONS)
                or f"The functions are {', '.join(sorted(FUNCTIONS, key=str.lower))}."
            )
            message = f"The function {node.symbol}() is not available here."
            raise syntax_error(message, source, node.position, fix)
        try:
            bind(node)
        except FormulaError as error:
            raise syntax_error(error.message, source, node.position, error.fix) from None


def bind(call: Node) -> tuple[list[Node], dict[str, Node]]:
    """The values that a call works on, and its other arguments by parameter."""
    first, *_ = parameters = _parameters(call.symbol)
    names = [p.name for p in parameters if p.kind != p.VAR_POSITIONAL]
    usage = f"It takes {', '.join(name.replace('_', '.') for name in names) or 'no names'}."
    typed = {keyword.lower().replace(".", "_"): keyword for keyword in call.keywords}
    keywords = (keyword.lower().replace(".", "_") for keyword in call.keywords)
    named, rest = match_arguments(
        list(zip(keywords, call.children, strict=True)),
        names,
        abbreviable=names,
        positional=[p.name for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD],
    )
    if stray := next((keyword for keyword, _ in rest if keyword), None):
        raise FormulaError(f"{call.symbol}() cannot take '{typed[stray]}' here.", usage)
    if first.kind == first.VAR_POSITIONAL:
        if not rest:
            raise FormulaError(f"{call.symbol}() is empty.", "Give it at least one value.")
        return [node for _, node in rest], named
    if rest:
        raise FormulaError(f"{call.symbol}() has too many unnamed arguments.", usage)
    for parameter in parameters:
        if parameter.default is parameter.empty and parameter.name not in named:
            raise FormulaError(f"{call.symbol}() needs its argument '{parameter.name}'.", usage)
    return [named.pop(first.name)], named


def subject(call: Node) -> Node:
    """The argument that a function works on."""
    return bind(call)[0][0]


@cache
def _parameters(function: str) -> list[inspect.Parameter]:
    return list(inspect.signature(FUNCTIONS[function]).parameters.values())
