"""Positive measurements with variance phi mu^3."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.families import FAMILY_SPECS
from reportgen.engine.families.base import Family, Parameters, Violation
from reportgen.engine.families.derivatives import Depth, Derivatives, Shapes


class InverseGaussian(Family):
    spec = FAMILY_SPECS["inverse_gaussian"]
    exponential_family = True
    support = (0, np.inf)
    pearson_scale = True

    def derivatives(
        self, y: Array, eta: Array, delta: Array, trials: Array, depth: Depth, shapes: Shapes = ()
    ) -> Derivatives:
        ratio, unit = y * np.exp(-eta), np.exp(-delta) / y
        half_deviance = unit * (ratio - 1) ** 2 / 2
        linear = unit * ratio
        m, mm = linear * (ratio - 1), linear * (1 - 2 * ratio)
        return {
            "": -half_deviance - delta / 2,
            "m": m,
            "mm": mm,
            "mmm": linear * (4 * ratio - 1),
            "d": half_deviance - 0.5,
            "md": -m,
            "dd": -half_deviance,
            "mmd": -mm,
        }

    def constant(self, y: Array, trials: Array) -> Array:
        return -np.log(2 * np.pi) / 2 - 1.5 * np.log(y)

    def moments(self, p: Parameters) -> tuple[Array, Array]:
        return p.mu, p.phi * p.mu**3

    def survival(self, y: Array, p: Parameters) -> Array:
        return self._tails(y, p)[1]

    def log_tails(self, y: Array, p: Parameters) -> tuple[Array, Array]:
        below, above = self._tails(y, p)
        return np.log(below), np.log(above)

    def _tails(self, y: Array, p: Parameters) -> tuple[Array, Array]:
        root = np.sqrt(np.maximum(p.phi * y, 1e-300))
        below, above = (y / p.mu - 1) / root, (y / p.mu + 1) / root
        # exp(2 / (phi mu)) Phi(-above), in a form that cannot overflow
        mirrored = np.exp(-(below**2) / 2) * special.erfcx(above / np.sqrt(2)) / 2
        return special.ndtr(below) + mirrored, np.maximum(special.ndtr(-below) - mirrored, 0)

    def draw(self, rng: np.random.Generator, p: Parameters) -> Array:
        return np.maximum(p.mu * rng.wald(1, 1 / (p.phi * p.mu)), 1e-300)

    def violations(self, y: Array, trials: Array) -> Iterator[Violation]:
        yield Violation(y <= 0, "values that are zero or negative")

    def starting_dispersion(self, y: Array, mu: Array) -> float:
        return float(np.mean((y / mu - 1) ** 2 / y))
