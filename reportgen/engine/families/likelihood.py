"""A family with its link and zero part: all that the engine knows about the response."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.families import ZeroPart
from reportgen.engine.families import zeros
from reportgen.engine.families.base import CountFamily, Family, Parameters
from reportgen.engine.families.by_pattern import PatternCounts
from reportgen.engine.families.censoring import censored_derivatives
from reportgen.engine.families.derivatives import (
    Depth,
    Derivatives,
    Slopes,
    add_derivatives,
    apply_inner,
    key,
)
from reportgen.engine.families.distribution import Continuous, Counts, Distribution
from reportgen.engine.families.edge import Edge
from reportgen.engine.families.grid import Grid
from reportgen.engine.families.links import MEAN_FROM_WORKING, TO_WORKING
from reportgen.engine.families.responses import Responses
from reportgen.engine.families.totals import OneZero, PatternTotals, SummableFamily, SummedResponses

NEAREST_ONE = 1 - 1e-15
_STEP = 1e-4
_ANY_POSITIVE = 0.5  # stands in for a zero that the family has no density at, and is then ignored


class Predictors(NamedTuple):
    """Linear predictors. The last axis has length n, or 1 where a part is constant or absent."""

    m: Array
    z: Array
    d: Array
    shapes: tuple[Array, ...] = ()

    def select(self, chosen: Array) -> "Predictors":
        """Some of the data sets."""
        shapes = tuple(shape[chosen] for shape in self.shapes)
        return Predictors(self.m[chosen], self.z[chosen], self.d[chosen], shapes)


@dataclass(frozen=True)
class Likelihood:
    """`edge` bounds the mean's predictor, under a link that needs it. Draws and residuals follow
    the `grid`, and the likelihood does not."""

    family: Family
    link: str
    zero_part: ZeroPart | None
    trials: Array
    edge: Edge | None = None
    grid: Grid | None = None

    @property
    def is_quadratic(self) -> bool:
        return self.family.quadratic and self.link == self.family.links[0] and not self.zero_part

    @property
    def can_be_summed(self) -> bool:
        """Whether rows with the same predictors can be taken together, by `summed`."""
        return isinstance(self.family, SummableFamily) and not self.edge

    def prepared(self, responses: Responses) -> Responses:
        """With whatever every evaluation would otherwise work out anew."""
        return responses

    def summed(self, responses: Responses, codes: Array, patterns: int) -> Responses:
        """The same responses, for predictors with an entry for each of the `patterns`. `codes` (n,)
        give each row's. Their `derivatives` are then the sums over each pattern's rows."""
        return SummedResponses.of(PatternTotals.of(responses, codes, patterns))

    def distribution_by_pattern(self, predictors: Predictors, codes: Array) -> Distribution:
        """Of every row, from such predictors."""
        by_pattern = self.distribution(predictors)
        assert isinstance(by_pattern, Counts)
        return PatternCounts(by_pattern, codes)

    def derivatives(
        self,
        responses: Responses,
        predictors: Predictors,
        depth: Depth,
        latent: Sequence[str] = (),
    ) -> Derivatives:
        """Of each row's weighted log-likelihood, less `constant`. The mean's predictor is (B, n).
        Each `latent` predictor gets every third derivative that it enters."""
        derivatives = self._analytic_derivatives(responses, predictors, depth)
        for part in (part for part in latent if part != "m" and depth >= Depth.LAPLACE):
            derivatives = self._third_derivatives(responses, predictors, part) | derivatives
        if isinstance(responses, SummedResponses):  # whose totals are weighted already
            return derivatives
        return {name: responses.weighted(rows) for name, rows in derivatives.items()}

    def _third_derivatives(
        self, responses: Responses, predictors: Predictors, part: str
    ) -> Derivatives:
        """By central differences, so that no family need derive what so few models use."""
        steps = (getattr(predictors, part) + step for step in (_STEP, -_STEP))
        above, below = (
            self._analytic_derivatives(responses, predictors._replace(**{part: moved}), Depth.FIXED)
            for moved in steps
        )
        seconds = (pair for pair in above if len(pair) == 2)
        return {key(*p, part): (above[p] - below[p]) / (2 * _STEP) for p in seconds}

    def _analytic_derivatives(
        self, responses: Responses, predictors: Predictors, depth: Depth
    ) -> Derivatives:
        eta, slopes = self._working(predictors.m)
        working = predictors._replace(m=eta)
        if isinstance(responses, SummedResponses):
            derivatives = self._derivatives_of_totals(responses.totals, working, depth)
        elif self.family.censored:
            derivatives = censored_derivatives(
                self.family, responses, eta, working.d, working.shapes, depth
            )
        else:
            derivatives = self._derivatives_of_rows(responses.values, working, depth)
        derivatives = derivatives if slopes is None else apply_inner(derivatives, slopes)
        if self.edge and self.edge.width and self.edge.is_near(predictors.m).any():
            derivatives = add_derivatives(derivatives, self.edge.barrier(predictors.m))
        return derivatives

    def _derivatives_of_rows(self, y: Array, working: Predictors, depth: Depth) -> Derivatives:
        def at(values: Array) -> Derivatives:
            return self.family.derivatives(
                values, working.m, working.d, self.trials, depth, working.shapes
            )

        if self.zero_part is None:
            return at(y)
        if self.zero_part == "inflation":
            return zeros.inflate(at(y), y, working.z, depth)
        if self.family.has_zeros:
            derivatives = zeros.truncate(at(y), at(np.zeros((1, 1))), y, depth)
        else:
            whole = at(np.where(y > 0, y, _ANY_POSITIVE))
            derivatives = {name: np.where(y > 0, part, 0) for name, part in whole.items()}
        if self.zero_part == "hurdle" and depth >= Depth.FIXED:
            derivatives = add_derivatives(derivatives, zeros.any_zero(1.0 * (y == 0), 1, working.z))
        return derivatives

    def _derivatives_of_totals(
        self, totals: PatternTotals, working: Predictors, depth: Depth
    ) -> Derivatives:
        family, rest = self.family, (working.m, working.d, self.trials, depth)
        assert isinstance(family, SummableFamily)
        if self.zero_part is None:
            return family.summed_derivatives(totals, *rest)
        positives = family.summed_derivatives(totals.positives, *rest)
        at_zero = family.summed_derivatives(OneZero(), *rest)
        if self.zero_part == "inflation":
            return zeros.inflate_totals(positives, at_zero, totals, working.z, depth)
        derivatives = zeros.truncate_totals(positives, at_zero, totals.positives.rows, depth)
        if self.zero_part == "hurdle" and depth >= Depth.FIXED:
            derivatives = add_derivatives(
                derivatives, zeros.any_zero(totals.zeros, totals.rows, working.z)
            )
        return derivatives

    def constant(self, responses: Responses) -> Array:
        """The part of each data set's log-likelihood that holds no parameter, (B,)."""
        y = responses.values
        if self.zero_part and not self.family.has_zeros:
            rows = self.family.constant(np.where(y > 0, y, _ANY_POSITIVE), self.trials) * (y > 0)
        elif self.family.censored:
            rows = self.family.constant(y, self.trials) * responses.exact
        else:
            rows = self.family.constant(y, self.trials)
        return responses.weighted(rows).sum(axis=-1)

    def parameters(self, predictors: Predictors) -> Parameters:
        eta = self._working(predictors.m)[0]
        mu = MEAN_FROM_WORKING[self.family.links[0]](eta)
        # A separated level's mean, and a dispersion at its boundary, must stay safe to divide by.
        if self.family.links[0] == "logit":
            mu = np.clip(mu, 1e-80, NEAREST_ONE)
        elif self.family.has_zeros:
            mu = np.maximum(mu, 1e-80)
        phi = np.exp(np.clip(predictors.d, -200, 200))
        return Parameters(mu, phi, self.trials, self.family.shapes_at(eta, predictors.shapes))

    def natural_parameter(self, eta: Array) -> tuple[Array, Array]:
        """The working predictor, which is Poisson's and the binomial's, and its slope in `eta`."""
        working, slopes = self._working(eta)
        return working, np.ones_like(eta) if slopes is None else slopes[0]

    def mean_slope(self, eta: Array) -> Array:
        """The derivative of mu in the mean's predictor."""
        scale = self.family.links[0]
        working, slopes = self._working(eta)
        mu = MEAN_FROM_WORKING[scale](working)
        slope = {"identity": np.ones_like(mu), "log": mu, "logit": mu * (1 - mu)}[scale]
        return slope if slopes is None else slope * slopes[0]

    def working_slope(self, eta: Array) -> Array:
        """The derivative of the family's working predictor in the mean's."""
        slopes = self._working(eta)[1]
        return np.ones(1) if slopes is None else slopes[0]

    def distribution(self, predictors: Predictors) -> Distribution:
        family, parameters = self.family, self.parameters(predictors)
        scale = None
        if self.zero_part is not None:
            scale = np.ones(1) if self.zero_part == "truncated" else special.expit(-predictors.z)
            if self.zero_part != "inflation" and family.has_zeros:
                scale = scale / family.positive(parameters)
        if isinstance(family, CountFamily):
            return Counts(family, parameters, scale)
        return Continuous(family, parameters, self.grid, scale)

    def draw(self, rng: np.random.Generator, parameters: Parameters, zero: Array) -> Array:
        """One data set, (n,). `zero` is the zero part's probability."""
        if self.zero_part in ("hurdle", "truncated") and isinstance(self.family, CountFamily):
            y = zeros.draw_positive(self.family, rng, parameters)
        else:
            y = self.family.draw(rng, parameters)
        y = self.grid.round(y) if self.grid else y
        return y if self.zero_part in (None, "truncated") else y * (rng.random(y.shape) >= zero)

    def _working(self, eta: Array) -> tuple[Array, Slopes | None]:
        scale = self.family.links[0]
        return (eta, None) if self.link == scale else TO_WORKING[scale, self.link](eta)
