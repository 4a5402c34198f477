"""A hazard that acts only at the times when the data had events, and draws from it."""

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.cox import Cox
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.partial.cox import CoxLikelihood

_WIDEST_LOG_RISK = 15.0  # further out, one row's steps would swamp the digits of all the others'


def cox_likelihood(strata: Array) -> CoxLikelihood:
    return CoxLikelihood(Cox().with_censoring(), "log", None, np.ones(1), strata=strata)


def right_censored(times: Array, events: Array, entry: Array | None) -> Responses:
    """From `times` and `events` (B, n), and an `entry` that broadcasts to them."""
    entry = None if entry is None else np.broadcast_to(entry, times.shape)
    return Responses(times, None, times, np.where(events, times, np.inf), entry)


def _risks(eta: Array) -> Array:
    return np.exp(np.clip(eta, -_WIDEST_LOG_RISK, _WIDEST_LOG_RISK))


class StepHazard:
    """The baseline of proportional hazards in each stratum, for one data set with the log relative
    hazards `eta` (1, n). Its steps stand in order of stratum and then of time. Each has one of
    `times`, and is `tied` if it had several events.

    Tied events give Efron's increment. A lone event gives the one at which its likelihood peaks,
    which does not fall short in small risk sets. A step that took all who were at risk is certain.
    """

    def __init__(self, strata: Array, responses: Responses, eta: Array) -> None:
        events, risks = responses.exact[0], _risks(eta)
        fit = cox_likelihood(strata).at(responses, np.log(risks))
        self._distinct, places = np.unique(responses.values[0, events], return_inverse=True)
        self._strata = strata * len(self._distinct)
        self._keys, steps = np.unique(self._strata[events] + places, return_inverse=True)
        self.times = self._distinct[self._keys % len(self._distinct)]
        counts, taken = np.bincount(steps), np.bincount(steps, risks[0, events])
        self.tied = counts > 1
        at_risk = np.zeros(len(counts))
        np.maximum.at(at_risk, steps, fit.risk_sets.by_row(fit.at_risk)[0, events])
        certain = taken >= at_risk * (1 - 1e-9)
        efron = np.bincount(steps, fit.risk_sets.by_row(fit.increments)[0, events])
        lone = -np.log1p(-np.where(certain, 0, taken / at_risk)) / taken
        self._cumulative = np.append(0, np.cumsum(np.where(self.tied, efron, lone)))
        self._sizes = efron
        stops = np.append(np.where(certain, np.arange(len(counts)), len(counts)), len(counts))
        self._next_certain = np.minimum.accumulate(stops[::-1])[::-1]
        self._ends = self.first_after(np.full(len(strata), np.inf))

    def first_after(self, times: Array) -> Array:
        """For each row, the first step of its stratum that is later than its one of `times`."""
        places = np.searchsorted(self._distinct, times, "right")
        return np.searchsorted(self._keys, self._strata + places)

    def draw(self, first: Array, eta: Array, exponentials: Array) -> tuple[Array, Array]:
        """The step (B, n) at which each row fails if it is at risk from its `first` on, or -1 if
        it outlasts them all. Also a number from 0 to 1 that orders the rows within a step."""
        reached = self._cumulative[first] + exponentials / _risks(eta)
        order, steps = np.argsort(reached, axis=None), np.empty(reached.shape, np.intp)
        # A search in order stays in cache, which more than pays for the sorting.
        steps.ravel()[order] = np.searchsorted(self._cumulative, reached.take(order), "right") - 1
        steps = np.minimum(steps, self._next_certain[first])
        steps = np.where(steps < self._ends, steps, -1)
        spent = np.abs(reached - self._cumulative[steps]) / self._sizes[steps]
        return steps, spent / (1 + spent)
