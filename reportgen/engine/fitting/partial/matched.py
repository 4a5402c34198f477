"""Logistic regression given the number of cases in each matched set (Breslow and Day 1980).

Take the rows as independent trials. The likelihood is their probability over that of the set's
total, which is the inverse Fourier transform of a product over the rows (Hong 2013). That needs no
recursion, so all sets and data sets are worked together.
"""

from functools import cached_property

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.fitting.partial.likelihood import CoupledDerivatives, PartialLikelihood

_ITERATIONS = 100
_LONGEST_STEP = 3.0
_NEAR_ENOUGH = 0.2  # cases; any intercept gives the same likelihood, and a near one its digits


class MatchedDerivatives(CoupledDerivatives):
    """`chances` are the rows' probabilities of being a case, given their set's total. A weight may
    only leave a row out. A set that is all cases, or has none, says nothing."""

    def __init__(self, sets: Grouping, responses: Responses, eta: Array) -> None:
        self._sets = sets
        counted = responses.weighted(np.ones(eta.shape)) > 0
        cases, sizes = sets.sum(counted * responses.values), sets.sum(counted.astype(float))
        mixed = (cases > 0) & (cases < sizes)
        counted &= sets.spread(mixed)
        cases, sizes, y = cases * mixed, sizes * mixed, counted * responses.values
        self.logits = eta + sets.spread(_intercepts(sets, eta, counted, cases))
        p = counted * special.expit(self.logits)

        # Totals that differ by the number of frequencies are confused, so those must be impossible
        # or 8 standard deviations off. With an odd number, no row's factor can be zero.
        fewer = np.minimum(cases, sizes - cases)
        half = int(np.minimum(sizes - fewer, 8 * np.sqrt(fewer) + 10).max() + 1) // 2
        angles = 2 * np.pi * np.arange(half + 1)[:, None, None] / (2 * half + 1)
        factors = 1 + p * np.expm1(1j * angles)
        terms = np.exp(sets.sum(np.log(factors)) - 1j * angles * cases) * (1 + (angles > 0))
        total = terms.real.sum(axis=0)
        self._shares, self._tilted = sets.spread(terms / total), 1 - (1 - p) / factors
        self.chances = np.sum(self._shares * self._tilted, axis=0).real

        trials = counted * special.log_expit((2 * y - 1) * self.logits)
        value = trials - sets.spread(np.log(total / (2 * half + 1)) / np.maximum(sets.counts, 1))
        variances = np.maximum(self.chances * (1 - self.chances), 0)
        super().__init__({"": value, "m": y - self.chances, "mm": -variances})

    @property
    def row_weights(self) -> Array:
        """Exact in a set with one case."""
        cases, sizes = self._in_set(self.chances), self._sets.spread(self._sets.counts)
        return np.where(cases < 1.5, self.chances, -self["mm"] * sizes / np.maximum(sizes - 1, 1))

    def _in_set(self, rows: Array) -> Array:
        return self._sets.spread(self._sets.sum(rows))

    def curvature_times(self, columns: Array) -> Array:
        product = -self.chances * self._in_set(self.chances * columns)
        for share, tilted in zip(self._shares, self._tilted, strict=True):
            weighted = tilted * columns
            product += (share * tilted * (columns - weighted + self._in_set(weighted))).real
        return product

    def scores(self, columns: Array) -> Array:
        weights = -self["mm"]
        centres = self._in_set(weights * columns) / np.maximum(self._in_set(weights), 1e-300)
        return self["m"] * (columns - centres)


def _intercepts(sets: Grouping, eta: Array, counted: Array, cases: Array) -> Array:
    """Those at which each set expects about as many cases as it has."""
    sizes = np.maximum(sets.sum(counted.astype(float)), 1)
    intercepts = special.logit(np.where(cases > 0, cases / sizes, 0.5))
    intercepts -= sets.sum(counted * eta) / sizes
    longest, last = np.full(cases.shape, _LONGEST_STEP), np.zeros(cases.shape)
    for _ in range(_ITERATIONS):
        p = counted * special.expit(eta + sets.spread(intercepts))
        shortfall = cases - sets.sum(p)
        if not (far := np.abs(shortfall) > _NEAR_ENOUGH).any():
            break
        longest /= 1 + (shortfall * last < 0)  # halved after each step that went too far
        last = np.clip(shortfall / np.maximum(sets.sum(p * (1 - p)), 1e-12), -longest, longest)
        intercepts += far * last
    return intercepts


class MatchedLikelihood(PartialLikelihood):
    @cached_property
    def sets(self) -> Grouping:
        return Grouping(self.strata)

    def at(self, responses: Responses, eta: Array) -> MatchedDerivatives:
        return MatchedDerivatives(self.sets, responses, eta)
