"""Normal measurements. The dispersion parameter is the standard deviation."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.families import FAMILY_SPECS
from reportgen.engine.families.base import Family, Parameters, Violation
from reportgen.engine.families.derivatives import Depth, Derivatives, Shapes


class Gaussian(Family):
    spec = FAMILY_SPECS["gaussian"]
    exponential_family = True
    fits_variance = True
    quadratic = True
    location_scale = True
    pearson_scale = True

    def derivatives(
        self, y: Array, eta: Array, delta: Array, trials: Array, depth: Depth, shapes: Shapes = ()
    ) -> Derivatives:
        residual = y - eta
        precision = np.broadcast_to(np.exp(-2 * delta), residual.shape)
        m = residual * precision
        square = m * residual
        return {
            "": -square / 2 - delta,
            "m": m,
            "mm": -precision,
            "mmm": np.zeros_like(m),
            "d": square - 1,
            "md": -2 * m,
            "dd": -2 * square,
            "mmd": 2 * precision,
        }

    def constant(self, y: Array, trials: Array) -> Array:
        return np.full_like(y, -np.log(2 * np.pi) / 2)

    def moments(self, p: Parameters) -> tuple[Array, Array]:
        return p.mu, np.broadcast_to(p.phi**2, p.mu.shape)

    def survival(self, y: Array, p: Parameters) -> Array:
        return special.ndtr((p.mu - y) / p.phi)

    def log_tails(self, y: Array, p: Parameters) -> tuple[Array, Array]:
        z = (y - p.mu) / p.phi
        return special.log_ndtr(z), special.log_ndtr(-z)

    def exceeded(self, log_survival: Array, p: Parameters) -> Array:
        return p.mu - p.phi * special.ndtri_exp(log_survival)

    def draw(self, rng: np.random.Generator, p: Parameters) -> Array:
        return p.mu + p.phi * rng.standard_normal(p.mu.shape)

    def violations(self, y: Array, trials: Array) -> Iterator[Violation]:
        yield Violation(np.abs(y) > 1e100, "values above 1e100", "Use a larger unit.")

    def starting_dispersion(self, y: Array, mu: Array) -> float:
        return float(np.sqrt(np.mean((y - mu) ** 2)))
