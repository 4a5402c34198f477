"""Event times whose logarithm has a location and a scale: log(y) = predictor + scale * error.

These are accelerated failure time models (Kalbfleisch and Prentice 2002, chapter 2). `mu` is the
exponential of the predictor, and the dispersion is the scale.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.families import FAMILY_SPECS
from reportgen.engine.families.base import Family, Parameters, Violation
from reportgen.engine.families.derivatives import Depth, Derivatives, Shapes, Slopes

_LARGEST_EXPONENT = 300


class AcceleratedTime(Family):
    support = (0, np.inf)
    on_log_scale = True
    location_scale = True
    fits_variance = True
    # The error's standard deviation, and the information in its location.
    error_sd: float
    error_information: float

    @abstractmethod
    def error_log_density(self, z: Array) -> tuple[Array, Slopes]: ...

    @abstractmethod
    def error_log_tails(self, z: Array) -> tuple[Array, Array]: ...

    @abstractmethod
    def error_exceeded(self, log_survival: Array) -> Array: ...

    def derivatives(
        self, y: Array, eta: Array, delta: Array, trials: Array, depth: Depth, shapes: Shapes = ()
    ) -> Derivatives:
        rate = np.exp(-delta)
        z = (np.log(y) - eta) * rate
        value, (first, second, third) = self.error_log_density(z)
        stretch = first + z * second
        derivatives = {
            "": value - delta,
            "m": -rate * first,
            "mm": rate**2 * second,
            "d": -z * first - 1,
            "md": rate * stretch,
            "dd": z * stretch,
        }
        if depth >= Depth.LAPLACE:
            derivatives["mmm"] = -(rate**3) * third
            derivatives["mmd"] = -(rate**2) * (2 * second + z * third)
        return derivatives

    def constant(self, y: Array, trials: Array) -> Array:
        return -np.log(y)

    def information(self, p: Parameters) -> Array:
        return self.error_information / p.phi**2

    def log_tails(self, y: Array, p: Parameters) -> tuple[Array, Array]:
        return self.error_log_tails(np.log(np.maximum(y / p.mu, 1e-300)) / p.phi)

    def survival(self, y: Array, p: Parameters) -> Array:
        return np.exp(self.log_tails(y, p)[1])

    def exceeded(self, log_survival: Array, p: Parameters) -> Array:
        return np.maximum(p.mu * np.exp(p.phi * self.error_exceeded(log_survival)), 1e-300)

    def draw(self, rng: np.random.Generator, p: Parameters) -> Array:
        return self.exceeded(-rng.standard_exponential(p.mu.shape), p)

    def violations(self, y: Array, trials: Array) -> Iterator[Violation]:
        yield Violation(y <= 0, "values that are zero or negative")

    def starting_dispersion(self, y: Array, mu: Array) -> float:
        return float(np.sqrt(np.mean(np.log(y / mu) ** 2))) / self.error_sd


class Weibull(AcceleratedTime):
    """The error is the logarithm of a standard exponential, and the shape is one over the scale."""

    spec = FAMILY_SPECS["weibull"]
    special_case: ClassVar[str | None] = "exponential"
    error_sd = np.pi / np.sqrt(6)
    error_information = 1.0

    def error_log_density(self, z: Array) -> tuple[Array, Slopes]:
        hazard = np.exp(np.minimum(z, _LARGEST_EXPONENT))
        return z - hazard, (1 - hazard, -hazard, -hazard)

    def error_log_tails(self, z: Array) -> tuple[Array, Array]:
        hazard = np.exp(np.clip(z, -2 * _LARGEST_EXPONENT, _LARGEST_EXPONENT))
        return np.log(-np.expm1(-hazard)), -hazard

    def error_exceeded(self, log_survival: Array) -> Array:
        return np.log(np.maximum(-log_survival, 1e-300))

    def moments(self, p: Parameters) -> tuple[Array, Array]:
        first, second = special.gamma(1 + p.phi), special.gamma(1 + 2 * p.phi)
        return p.mu * first, p.mu**2 * (second - first**2)


class Exponential(Weibull):
    """With no dispersion of its own, the scale is 1."""

    spec = FAMILY_SPECS["exponential"]
    special_case = None
    fits_variance = False


class LogLogistic(AcceleratedTime):
    spec = FAMILY_SPECS["loglogistic"]
    error_sd = np.pi / np.sqrt(3)
    error_information = 1 / 3

    def error_log_density(self, z: Array) -> tuple[Array, Slopes]:
        size = np.abs(z)
        value, slope = -size - 2 * np.log1p(np.exp(-size)), -np.tanh(z / 2)
        bend = -2 * np.exp(value)
        return value, (slope, bend, bend * slope)

    def error_log_tails(self, z: Array) -> tuple[Array, Array]:
        return special.log_expit(z), special.log_expit(-z)

    def error_exceeded(self, log_survival: Array) -> Array:
        return np.log(np.maximum(-np.expm1(log_survival), 1e-300)) - log_survival

    def moments(self, p: Parameters) -> tuple[Array, Array]:
        """The mean is infinite from a scale of 1, and the variance from a half."""
        first = np.where(p.phi < 1, 1 / np.sinc(p.phi), np.inf)
        spread = np.where(p.phi < 0.5, 1 / np.sinc(2 * p.phi) - first**2, np.inf)
        return p.mu * first, p.mu**2 * spread
