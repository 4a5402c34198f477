"""A response as a smooth, monotone function of something plainer: log(y + 1) as one of y.

The density of g(y), times |g'(y)|, is a density of y. So the sum of log |g'(y)| puts the
log-likelihood of a transformed response on the scale of the original (Box and Cox 1964).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.engine.model import Model
from reportgen.engine.model.frequencies import source_rows
from reportgen.engine.model.study import Study
from reportgen.inputs.formula import FormulaError, parse_expression, parse_formula
from reportgen.inputs.formula.expression import compute
from reportgen.inputs.formula.functions import bind
from reportgen.inputs.formula.syntax import Node
from reportgen.inputs.formula.values import numbers

# Each takes the function's argument and its value.
_DERIVATIVES: dict[str, Callable[[Array, Array], Array | float]] = {
    "I": lambda x, g: 1.0,
    "as.numeric": lambda x, g: 1.0,
    "abs": lambda x, g: np.sign(x),
    "log": lambda x, g: 1 / x,
    "log2": lambda x, g: 1 / (x * np.log(2)),
    "log10": lambda x, g: 1 / (x * np.log(10)),
    "log1p": lambda x, g: 1 / (1 + x),
    "exp": lambda x, g: g,
    "expm1": lambda x, g: np.exp(x),
    "sqrt": lambda x, g: 0.5 / g,
    "qlogis": lambda x, g: 1 / (x * (1 - x)),
    "plogis": lambda x, g: g * (1 - g),
    "asin": lambda x, g: 1 / np.sqrt(1 - x**2),
    "sin": lambda x, g: np.cos(x),
    "cos": lambda x, g: -np.sin(x),
    "tan": lambda x, g: 1 + g**2,
    "tanh": lambda x, g: 1 - g**2,
    "scale": lambda x, g: (g[np.nanargmax(x)] - g[np.nanargmin(x)]) / (np.nanmax(x) - np.nanmin(x)),
}
# With respect to the left operand and to the right one.
_PARTIALS: dict[str, Callable[[Array, Array], tuple[Array | float, Array | float]]] = {
    "+": lambda a, b: (1.0, 1.0),
    "-": lambda a, b: (1.0, -1.0),
    "*": lambda a, b: (b, a),
    "/": lambda a, b: (1 / b, -a / b**2),
    "^": lambda a, b: (b * a ** (b - 1), a**b * np.log(a)),
}


@dataclass(frozen=True)
class ResponseOrigin:
    """What a response is a function of: its `name`, its `values`, and the function's `slope`."""

    name: str
    values: Array
    slope: Array

    @property
    def log_jacobian(self) -> float | None:
        """None where the slope is zero or infinite in some row, as that of sqrt(y) is at 0."""
        with np.errstate(all="ignore"):
            total = float(np.log(np.abs(self.slope)).sum())
        return total if np.isfinite(total) else None


def origin_of(study: Study, model: Model) -> ResponseOrigin:
    """The response itself, unless it is a transformation. Rows are in the model's order."""
    response = model.response
    itself = ResponseOrigin(response.name, response.values, np.ones(len(response.values)))
    if response.trials is not None or response.event is not None or response.categories:
        return itself
    derived = study.config.data.derived if study.config.data else {}
    inputs = study.dataset.of(model.name).response_inputs
    formula = parse_formula(model.spec.formula, model.frame.columns)
    if formula.surv and formula.surv.time2:
        return itself
    left = formula.response_parts[0]
    try:
        with np.errstate(all="ignore"):
            origin = _Tracer(model.frame, derived, inputs).trace(left)
    except (FormulaError, RecursionError):
        return itself
    if not (origin and _is_monotone(origin, response.values)):
        return itself
    has_density = ~model.at_point_mass & (not model.family.spec.baseline)
    if response.censoring:
        if (origin.slope < 0).any():  # its limits would lie on the other side
            return itself
        has_density &= response.censoring.exact
    # A probability is the same on any scale.
    return replace(origin, slope=np.where(has_density, origin.slope, 1))


def _is_monotone(origin: ResponseOrigin, response: Array) -> bool:
    steps = np.diff(response[np.argsort(origin.values, kind="stable")])
    rounding = 1e-12 * np.abs(response).max()
    return any(
        not np.any(sign * origin.slope < 0) and np.all(sign * steps >= -rounding)
        for sign in (1, -1)
    )


@dataclass(frozen=True)
class _Tracer:
    """The chain rule over an expression in `frame`. `derived` columns were computed on `inputs`."""

    frame: pd.DataFrame
    derived: Mapping[str, str]
    inputs: pd.DataFrame

    def trace(self, node: Node) -> ResponseOrigin | None:
        """None for a constant, such as 1 or mean(y)."""
        node = node.bare
        value = compute(node, self.frame)
        if value.constant:
            return None
        values = numbers(value)
        return self._through(node, values) or ResponseOrigin(
            node.symbol if node.kind == "name" else node.text, values, np.ones(len(values))
        )

    def _through(self, node: Node, values: Array) -> ResponseOrigin | None:
        if node.kind == "name":
            return self._derivation(node.symbol, values) if node.symbol in self.derived else None
        if node.kind == "unary" and node.symbol in ("+", "-"):
            return self._chain([(node.children[0], -1.0 if node.symbol == "-" else 1.0)])
        if node.is_binary(*_PARTIALS):
            partials = _PARTIALS[node.symbol](*map(self._numbers, node.children))
            return self._chain(list(zip(node.children, partials, strict=True)))
        if not node.is_call(*_DERIVATIVES):
            return None
        (argument,), settings = bind(node)
        if compute(argument, self.frame).coded or any(map(self.trace, settings.values())):
            return None
        slope = _DERIVATIVES[node.symbol](self._numbers(argument), values)
        if "base" in settings:
            slope = slope / np.log(self._numbers(settings["base"]))
        return self._chain([(argument, slope)])

    def _chain(self, operands: list[tuple[Node, Array | float]]) -> ResponseOrigin | None:
        """None unless all the operands that vary have one origin."""
        traced = [(origin, slope) for node, slope in operands if (origin := self.trace(node))]
        if len({origin.name for origin, _ in traced}) != 1:
            return None
        return replace(traced[0][0], slope=np.sum([o.slope * slope for o, slope in traced], axis=0))

    def _derivation(self, name: str, values: Array) -> ResponseOrigin | None:
        root = parse_expression(self.derived[name]).root
        if root.bare.kind == "name" and self.inputs[root.bare.symbol].dtype.kind != "f":
            return None
        inner = replace(self, frame=self.inputs)
        rows = self.inputs.index.get_indexer(source_rows(self.frame.index))
        origin = inner.trace(root)
        if origin is None or not np.allclose(inner._numbers(root)[rows], values, 1e-9, 0, True):
            return None
        shown = name if origin.name == root.bare.text and root.bare.kind != "name" else origin.name
        return ResponseOrigin(shown, origin.values[rows], origin.slope[rows])

    def _numbers(self, node: Node) -> Array:
        return numbers(compute(node, self.frame))
