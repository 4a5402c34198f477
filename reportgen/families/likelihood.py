"""A family with its link and zero part: all that the engine knows about the response."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from reportgen.arrays import Array
from reportgen.families import jets, zeros
from reportgen.families.base import CountFamily, Family, Parameters
from reportgen.families.distribution import Continuous, Counts, Distribution
from reportgen.families.jets import Depth, Jet
from reportgen.families.links import MEAN_FROM_WORKING, TO_WORKING

# "truncated" describes the positive counts alone.
ZeroPart = Literal["inflation", "hurdle", "truncated"]

NEAREST_ONE = 1 - 1e-15


class Predictors(NamedTuple):
    """Linear predictors. The last axis has length n, or 1 where a part is constant or absent."""

    m: Array
    z: Array
    d: Array


@dataclass(frozen=True)
class Likelihood:
    family: Family
    link: str
    zero_part: ZeroPart | None
    trials: Array

    def jet(self, y: Array, predictors: Predictors, depth: Depth) -> Jet:
        """`y` and the mean's predictor are (B, n)."""
        eta, slopes = self._working(predictors.m)
        jet = self.family.jet(y, eta, predictors.d, self.trials, depth)
        if self.zero_part == "inflation":
            jet = zeros.inflate(jet, y, predictors.z, depth)
        elif self.zero_part is not None:
            at_zero = self.family.jet(np.zeros((1, 1)), eta, predictors.d, self.trials, depth)
            jet = zeros.truncate(jet, at_zero, y, depth)
            if self.zero_part == "hurdle" and depth >= Depth.FIXED:
                jet = jets.add(jet, zeros.any_zero(y, predictors.z))
        return jet if slopes is None else jets.apply_inner(jet, slopes)

    def constant(self, y: Array) -> Array:
        return self.family.constant(y, self.trials).sum(axis=-1)

    def parameters(self, predictors: Predictors) -> Parameters:
        mu = MEAN_FROM_WORKING[self.family.links[0]](self._working(predictors.m)[0])
        # A separated level's mean, and a dispersion at its boundary, must stay safe to divide by.
        if self.family.links[0] == "logit":
            mu = np.clip(mu, 1e-80, NEAREST_ONE)
        elif self.family.counts:
            mu = np.maximum(mu, 1e-80)
        return Parameters(mu, np.exp(np.clip(predictors.d, -200, 200)), self.trials)

    def mean_slope(self, eta: Array) -> Array:
        """The derivative of mu in the mean's predictor."""
        scale = self.family.links[0]
        working, slopes = self._working(eta)
        mu = MEAN_FROM_WORKING[scale](working)
        slope = {"identity": np.ones_like(mu), "log": mu, "logit": mu * (1 - mu)}[scale]
        return slope if slopes is None else slope * slopes[0]

    def distribution(self, predictors: Predictors) -> Distribution:
        family, parameters = self.family, self.parameters(predictors)
        if not isinstance(family, CountFamily):
            return Continuous(family, parameters)
        if self.zero_part is None:
            return Counts(family, parameters, None)
        scale = np.ones(1) if self.zero_part == "truncated" else special.expit(-predictors.z)
        if self.zero_part != "inflation":
            scale = scale / -np.expm1(family.log_zero(parameters))
        return Counts(family, parameters, scale)

    def draw(self, rng: np.random.Generator, parameters: Parameters, zero: Array) -> Array:
        """One data set, (n,). `zero` is the zero part's probability."""
        if self.zero_part == "hurdle" and isinstance(self.family, CountFamily):
            y = zeros.draw_positive(self.family, rng, parameters)
        else:
            y = self.family.draw(rng, parameters)
        return y if self.zero_part is None else y * (rng.random(y.shape) >= zero)

    def _working(self, eta: Array) -> tuple[Array, jets.Slopes | None]:
        scale = self.family.links[0]
        return (eta, None) if self.link == scale else TO_WORKING[scale, self.link](eta)
