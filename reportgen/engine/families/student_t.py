"""Measurements with heavy tails: mu, plus a scale times Student's t. The shape is log(df)."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.families import FAMILY_SPECS
from reportgen.engine.families.base import (
    Family,
    Limit,
    Parameters,
    Shape,
    Violation,
)
from reportgen.engine.families.derivatives import Depth, Derivatives, Shapes
from reportgen.engine.families.gaussian import Gaussian
from reportgen.engine.families.special import log_rising

# With 2 degrees of freedom or fewer there is no variance. What needs a finite one, to set a scale,
# gets that of this many.
_FEWEST_WITH_VARIANCE = 2.02


def _df(shapes: Shapes) -> Array:
    return np.exp(np.clip(shapes[0], -5, 60))


class StudentT(Family):
    spec = FAMILY_SPECS["student_t"]
    shape_limit = "gaussian"
    discounts_outliers = True
    fits_variance = True
    shape_count = 1
    other_starting_shapes = (0.0,)  # one degree of freedom
    shapes = (
        Shape(
            "df",
            np.exp,
            (None, Limit("normal_tails", "gaussian")),
            inside=(-np.inf, 3.0),
            variance_needs=2,
        ),
    )

    def derivatives(
        self, y: Array, eta: Array, delta: Array, trials: Array, depth: Depth, shapes: Shapes = ()
    ) -> Derivatives:
        df, residual = _df(shapes), y - eta
        unit = np.exp(-2 * delta) / df
        x = unit * residual**2
        q = 1 / (1 + x)
        p, log_spread, power = x * q, np.log1p(x), df + 1
        pull = unit * residual * q
        m, bend = power * pull, unit * q * (p - q)
        derivatives = {"": -power / 2 * log_spread - delta, "m": m, "mm": power * bend}
        if depth >= Depth.FIXED:
            normaliser, (first, second, _) = log_rising(df / 2, np.full(1, 0.5))
            derivatives[""] += normaliser
            derivatives["d"] = power * p - 1
            derivatives["md"] = -2 * m * q
            derivatives["dd"] = -2 * power * p * q
            derivatives["A"] = first + (power * p - df * log_spread) / 2
            derivatives["mA"] = pull * (df * p - q)
            derivatives["dA"] = p * (df * p - q)
            derivatives["AA"] = second + (df * (p - log_spread) + derivatives["dA"]) / 2
        if depth >= Depth.LAPLACE:
            # The slope of `bend` in the log of `unit`.
            stretch = unit * q * q * (3 * p - q)
            derivatives["mmm"] = 2 * m * unit * q * (p - 3 * q)
            derivatives["mmd"] = -2 * power * stretch
            derivatives["mmA"] = df * bend - power * stretch
        return derivatives

    def constant(self, y: Array, trials: Array) -> Array:
        return Gaussian().constant(y, trials)

    def moments(self, p: Parameters) -> tuple[Array, Array]:
        df = np.maximum(_df(p.shapes), _FEWEST_WITH_VARIANCE)
        return p.mu, p.phi**2 * df / (df - 2) + np.zeros(p.mu.shape)

    def information(self, p: Parameters) -> Array:
        df = _df(p.shapes)
        return (df + 1) / (df + 3) / p.phi**2

    def survival(self, y: Array, p: Parameters) -> Array:
        return special.stdtr(_df(p.shapes), (p.mu - y) / p.phi)

    def log_tails(self, y: Array, p: Parameters) -> tuple[Array, Array]:
        return np.log(self.survival(2 * p.mu - y, p)), np.log(self.survival(y, p))

    def draw(self, rng: np.random.Generator, p: Parameters) -> Array:
        return p.mu + p.phi * rng.standard_t(_df(p.shapes), p.mu.shape)

    def violations(self, y: Array, trials: Array) -> Iterator[Violation]:
        return Gaussian().violations(y, trials)

    def starting_dispersion(self, y: Array, mu: Array) -> float:
        sizes = np.abs(y - mu)
        return float(1.4 * np.median(sizes) or sizes.mean())

    def starting_shapes(self, y: Array) -> Sequence[float]:
        return [np.log(5)]
