"""Positive measurements with variance mu^2 / shape."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.families import FAMILY_SPECS
from reportgen.engine.families.base import Family, Parameters, Violation
from reportgen.engine.families.derivatives import Depth, Derivatives, Shapes
from reportgen.engine.families.special import log_gamma


class Gamma(Family):
    spec = FAMILY_SPECS["gamma"]
    exponential_family = True
    support = (0, np.inf)
    mean_is_scale = True
    pearson_scale = True

    def derivatives(
        self, y: Array, eta: Array, delta: Array, trials: Array, depth: Depth, shapes: Shapes = ()
    ) -> Derivatives:
        shape = np.exp(delta)
        log_ratio = np.log(y) - eta
        scaled = shape * np.exp(log_ratio)
        kernel = shape * (delta + log_ratio) - scaled
        normaliser, (first, second, _) = log_gamma(shape)
        m = scaled - shape
        return {
            "": kernel - normaliser,
            "m": m,
            "mm": -scaled,
            "mmm": scaled,
            "d": kernel + (shape - first),
            "md": m,
            "dd": kernel + (2 * shape - second),
            "mmd": -scaled,
        }

    def constant(self, y: Array, trials: Array) -> Array:
        return -np.log(y)

    def moments(self, p: Parameters) -> tuple[Array, Array]:
        return p.mu, p.mu**2 / p.phi

    def survival(self, y: Array, p: Parameters) -> Array:
        return special.gammaincc(p.phi, p.phi * y / p.mu)

    def log_tails(self, y: Array, p: Parameters) -> tuple[Array, Array]:
        return np.log(special.gammainc(p.phi, p.phi * y / p.mu)), np.log(self.survival(y, p))

    def draw(self, rng: np.random.Generator, p: Parameters) -> Array:
        return np.maximum(rng.standard_gamma(p.phi, size=p.mu.shape) * p.mu / p.phi, 1e-300)

    def violations(self, y: Array, trials: Array) -> Iterator[Violation]:
        yield Violation(y <= 0, "values that are zero or negative")

    def starting_dispersion(self, y: Array, mu: Array) -> float:
        return max(float(1 / np.mean((y / mu - 1) ** 2)), 0.5)
