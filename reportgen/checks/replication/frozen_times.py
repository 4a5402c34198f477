"""Event times from a frozen Cox model, and the risk that a data set shows by its horizon."""

from typing import NamedTuple

import numpy as np

from reportgen.checks.replication.events.limits import UpperLimits
from reportgen.checks.replication.events.samplers import Generators, Sampler
from reportgen.checks.replication.events.step_hazard import right_censored
from reportgen.core.arrays import Array
from reportgen.engine.families.derivatives import Derivatives
from reportgen.engine.families.likelihood import Predictors
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.partial.likelihood import CoupledDerivatives
from reportgen.engine.model import Model
from reportgen.engine.model.follow_up import censoring_of


class TimesByHorizon(Sampler):
    """The predictor is the logarithm of a row's cumulative hazard by the horizon, at which the
    `model`'s follow-up is cut. How that hazard is spread over time is no part of the frozen model,
    so it is spread as in the data: by Breslow's estimate, with one more event's worth laid evenly.
    """

    def __init__(self, model: Model, hazards: Array) -> None:
        times, events = censoring_of(model).lower, censoring_of(model).exact
        self._limits, self._last = UpperLimits(model, times, ~events), times.max()
        distinct, places = np.unique(times, return_inverse=True)
        at_risk = np.cumsum(np.bincount(places, hazards)[::-1])[::-1]
        steps = np.bincount(places, events) / at_risk
        self._times = np.concatenate([[0], distinct[steps > 0], [self._last]])
        shares = np.cumsum([0, *steps[steps > 0], 0]) / (steps.sum() or 1)
        self._shares = (events.sum() * shares + self._times / (self._last or 1)) / (
            events.sum() + 1
        )

    def draw(self, predictors: Predictors, generators: Generators) -> Responses:
        rows = predictors.m.shape[-1]
        for_event, for_limit = np.stack([g.standard_exponential((2, rows)) for g in generators], 1)
        times = np.interp(
            for_event * np.exp(-predictors.m), self._shares, self._times, right=np.inf
        )
        limits = np.minimum(self._limits.draw(for_limit), self._last)
        return right_censored(np.minimum(times, limits), times <= limits, None)


class ObservedRisk(NamedTuple):
    """The squares of the rows' `influence` add up to Greenwood's variance."""

    value: float
    influence: Array


def observed_risk(times: Array, events: Array, horizon: float) -> ObservedRisk:
    """One less Kaplan and Meier's (1958) survival, which stays level after the last time."""
    events = events & (times <= horizon)
    places = np.unique(times, return_inverse=True)[1]
    failed, at_risk = np.bincount(places, events), np.cumsum(np.bincount(places)[::-1])[::-1]
    survival, left = np.prod(1 - failed / at_risk), np.maximum(at_risk - failed, 1)
    influence = events / left[places] - np.cumsum(failed / at_risk / left)[places]
    return ObservedRisk(float(1 - survival), survival * influence)


def observed_risks(responses: Responses, horizon: float) -> Array:
    pairs = zip(responses.values, responses.exact, strict=True)
    return np.array([observed_risk(times, events, horizon).value for times, events in pairs])


def information_in(derivatives: Derivatives, columns: Array) -> Array:
    """The observed information (B, k, k) in the coefficients of the mean's `columns` (k, n)."""
    if isinstance(derivatives, CoupledDerivatives):
        return derivatives.information(columns[:, None])
    return (columns * np.maximum(-derivatives["mm"], 0)[:, None]) @ columns.T
