"""A mixed model's distribution for a row in a new cluster, with the random effects averaged out."""

from functools import cached_property

import numpy as np

from reportgen.arrays import Array
from reportgen.families.distribution import Distribution, Placement
from reportgen.fitting import Fitted

# The trapezoid rule on a normal density. Even spacing suits a distribution function's steep rise.
_NODES = np.linspace(-5, 5, 41)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


class Marginal(Distribution):
    def __init__(self, fitted: Fitted) -> None:
        self._likelihood = fitted.structure.likelihood
        self._fixed = fitted.population_predictors
        assert fitted.structure.random is not None
        theta = fitted.structure.theta(fitted.fit.parameters)
        self._sd = np.sqrt(fitted.structure.random.row_variance(theta))
        self._tails: dict[float, Array] = {}

    def _at(self, node: float) -> Distribution:
        return self._likelihood.distribution(
            self._fixed._replace(m=self._fixed.m + node * self._sd)
        )

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        mean, within, between = np.zeros((3, *self._fixed.m.shape))
        centre = self._at(0).moments[0]
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            own_mean, own_variance = self._at(node).moments
            mean += weight * own_mean
            within += weight * own_variance
            between += weight * (own_mean - centre) ** 2
        return mean, within + between - (mean - centre) ** 2

    def at_zero(self) -> Array:
        return self._zero

    @cached_property
    def _zero(self) -> Array:
        zeros = (w * self._at(z).at_zero() for z, w in zip(_NODES, _WEIGHTS, strict=True))
        return sum(zeros, np.zeros(1))

    def at_least(self, count: float) -> Array:
        if count not in self._tails:
            tails = (w * self._at(z).at_least(count) for z, w in zip(_NODES, _WEIGHTS, strict=True))
            self._tails[count] = sum(tails, np.zeros(1))
        return self._tails[count]

    def place(self, y: Array, frequencies: int = 0) -> Placement:
        totals = [np.zeros(1)] * 3
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            parts = self._at(node).place(y, frequencies)
            totals = [
                t if p is None else t + weight * p for t, p in zip(totals, parts, strict=True)
            ]
        return Placement(*totals)
