"""Positive measurements whose logarithm is normal. `mu` is the median, and the dispersion is the
standard deviation of the logarithm. glmmTMB's family of this name has other parameters."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.families import FAMILY_SPECS
from reportgen.engine.families.base import Family, Parameters, Violation
from reportgen.engine.families.derivatives import Depth, Derivatives, Shapes
from reportgen.engine.families.gaussian import Gaussian


class Lognormal(Family):
    spec = FAMILY_SPECS["lognormal"]
    exponential_family = True
    support = (0, np.inf)
    mean_is_scale = True
    on_log_scale = True
    quadratic = True
    location_scale = True
    fits_variance = True

    def derivatives(
        self, y: Array, eta: Array, delta: Array, trials: Array, depth: Depth, shapes: Shapes = ()
    ) -> Derivatives:
        return Gaussian().derivatives(np.log(y), eta, delta, trials, depth)

    def constant(self, y: Array, trials: Array) -> Array:
        return Gaussian().constant(y, trials) - np.log(y)

    def moments(self, p: Parameters) -> tuple[Array, Array]:
        mean = p.mu * np.exp(p.phi**2 / 2)
        return mean, mean**2 * np.expm1(p.phi**2)

    def information(self, p: Parameters) -> Array:
        return 1 / p.phi**2

    def survival(self, y: Array, p: Parameters) -> Array:
        return special.ndtr(np.log(p.mu / np.maximum(y, 1e-300 * p.mu)) / p.phi)

    def log_tails(self, y: Array, p: Parameters) -> tuple[Array, Array]:
        return Gaussian().log_tails(np.log(np.maximum(y, 1e-300)), p._replace(mu=np.log(p.mu)))

    def exceeded(self, log_survival: Array, p: Parameters) -> Array:
        return np.exp(Gaussian().exceeded(log_survival, p._replace(mu=np.log(p.mu))))

    def draw(self, rng: np.random.Generator, p: Parameters) -> Array:
        return p.mu * np.exp(p.phi * rng.standard_normal(p.mu.shape))

    def violations(self, y: Array, trials: Array) -> Iterator[Violation]:
        yield Violation(y <= 0, "values that are zero or negative")

    def starting_dispersion(self, y: Array, mu: Array) -> float:
        return float(np.sqrt(np.mean(np.log(y / mu) ** 2)))
