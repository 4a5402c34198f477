"""Proportions strictly between 0 and 1, with variance mu (1 - mu) / (1 + precision)."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.families import FAMILY_SPECS
from reportgen.engine.families.base import Family, Parameters, Violation
from reportgen.engine.families.derivatives import (
    Depth,
    Derivatives,
    Shapes,
    Slopes,
    add_derivatives,
    apply_inner,
    of_sum,
)
from reportgen.engine.families.special import log_gamma, logistic

ShapeTerm = Callable[[Array], tuple[Array, Slopes]]


def beta_shapes(p: Parameters) -> tuple[Array, Array]:
    return np.maximum(p.mu * p.phi, 1e-300), np.maximum((1 - p.mu) * p.phi, 1e-300)


def derivatives_of_shapes(
    eta: Array, delta: Array, a: ShapeTerm, b: ShapeTerm, total: ShapeTerm
) -> Derivatives:
    """Of a(mu phi) + b((1 - mu) phi) - total(phi). Each gives slopes in its log shape."""
    p, q, _ = logistic(eta)
    phi = np.exp(delta)
    second, third = -p * q, -p * q * (q - p)
    value, (slope, bend, _) = total(phi)
    return add_derivatives(
        apply_inner(of_sum(*a(p * phi)), (q, second, third)),
        apply_inner(of_sum(*b(q * phi)), (-p, second, third)),
        {"": -value, "d": -slope, "dd": -bend},
    )


def _density_term(log_share: Array | float) -> ShapeTerm:
    def term(shape: Array) -> tuple[Array, Slopes]:
        value, (first, second, third) = log_gamma(shape)
        linear = shape * log_share
        return linear - value, (linear - first, linear - second, linear - third)

    return term


class Beta(Family):
    spec = FAMILY_SPECS["beta"]
    support = (0, 1)

    def derivatives(
        self, y: Array, eta: Array, delta: Array, trials: Array, depth: Depth, shapes: Shapes = ()
    ) -> Derivatives:
        terms = _density_term(np.log(y)), _density_term(np.log1p(-y)), _density_term(0.0)
        return derivatives_of_shapes(eta, delta, *terms)

    def constant(self, y: Array, trials: Array) -> Array:
        return -np.log(y) - np.log1p(-y)

    def moments(self, p: Parameters) -> tuple[Array, Array]:
        return p.mu, p.mu * (1 - p.mu) / (1 + p.phi)

    def survival(self, y: Array, p: Parameters) -> Array:
        return 1 - special.betainc(*beta_shapes(p), np.minimum(y, 1))

    def log_tails(self, y: Array, p: Parameters) -> tuple[Array, Array]:
        a, b = beta_shapes(p)
        return np.log(special.betainc(a, b, y)), np.log(special.betainc(b, a, 1 - y))

    def draw(self, rng: np.random.Generator, p: Parameters) -> Array:
        return np.clip(rng.beta(*beta_shapes(p)), 1e-300, 1 - 1e-16)

    def violations(self, y: Array, trials: Array) -> Iterator[Violation]:
        yield Violation((y <= 0) | (y >= 1), "values that are not strictly between 0 and 1")

    def starting_mean(self, y: Array, trials: Array) -> Array:
        return np.clip(y, 1e-3, 1 - 1e-3)

    def starting_dispersion(self, y: Array, mu: Array) -> float:
        return max(float(np.mean(mu * (1 - mu)) / np.mean((y - mu) ** 2)) - 1, 1.0)
