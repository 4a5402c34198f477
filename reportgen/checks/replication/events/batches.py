"""Batches whose rows are censored, or share a baseline. Scores and weights are the likelihood's
own, and a censored row is placed over the part of its distribution that is left.

For event times, `y` is whether a row had its event, and `mean` is its cumulative hazard: the number
of events that the fit expects of it. For a measurement, `y` is NaN where it was censored.
"""

from functools import cached_property

import numpy as np

from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.streams import Streams
from reportgen.core.arrays import Array
from reportgen.engine.families.censoring import log_tails_at
from reportgen.engine.families.derivatives import Depth, Derivatives
from reportgen.engine.families.distribution import Placement
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.newton import Solution
from reportgen.engine.fitting.structure import Structure

_LARGEST_HAZARD = 700.0
_EVENTS_IN_A_SMALL_GROUP = 5


class LimitedBatch(FittedBatch):
    """The rows' weights depend on their responses, and so differ between data sets that share a
    fit. Each therefore gets its own entry in `solution`."""

    def __init__(
        self,
        responses: Responses,
        structure: Structure,
        solution: Solution,
        indices: Array,
        streams: Streams,
    ) -> None:
        self._responses, count = structure.likelihood.prepared(responses), len(responses)
        solution = Solution(*(np.broadcast_to(s, (count, *s.shape[1:])) for s in solution))
        super().__init__(self._outcomes(responses), structure, solution, indices, streams, 0)

    def _outcomes(self, responses: Responses) -> Array:
        return responses.values

    @property
    def responses(self) -> Responses:
        return self._responses

    @cached_property
    def derivatives(self) -> Derivatives:
        return self.structure.likelihood.derivatives(self.responses, self.predictors, Depth.FIXED)

    @cached_property
    def score(self) -> Array:
        return self.derivatives["m"]

    @cached_property
    def weight(self) -> Array:
        """The observed information, since the expected one depends on limits that are unknown."""
        return np.maximum(-self.derivatives["mm"], 0)

    @cached_property
    def total_weight(self) -> Array:
        """Never quite zero, though a replicate may have no event."""
        return np.maximum(self.weight.sum(axis=-1), 1e-150)

    @cached_property
    def squared_score(self) -> Array:
        return self.score**2 / self.fit_weight


class EventsBatch(LimitedBatch):
    def group_weights(self, sums: Array) -> Array:
        """A small group's weight is its time at risk, which its own events cut short. Dividing by
        that would let one early event decide, so such groups count alike."""
        per_event = self.total_weight / np.maximum(self.y.sum(axis=-1), 1)
        return np.maximum(sums, _EVENTS_IN_A_SMALL_GROUP * per_event[:, None])


class MatchedBatch(LimitedBatch):
    @cached_property
    def mean(self) -> Array:
        return np.clip(self.y - self.score, 0, 1)

    @cached_property
    def placement(self) -> Placement:
        control = 1 - self.mean
        return Placement(control * self.y, np.where(self.y > 0, 1, control))


class HazardBatch(EventsBatch):
    """The mean's predictor is a log hazard, so a row's weight is its cumulative hazard."""

    def _outcomes(self, responses: Responses) -> Array:
        return 1.0 * (responses.values > 0 if responses.lower is None else responses.exact)

    @cached_property
    def mean(self) -> Array:
        return self.weight

    @cached_property
    def placement(self) -> Placement:
        below = -np.expm1(-self.mean)
        return Placement(below, np.where(self.y > 0, below, 1))


class MeasurementBatch(LimitedBatch):
    def _outcomes(self, responses: Responses) -> Array:
        return np.where(responses.exact, responses.values, np.nan)

    @cached_property
    def _hazards(self) -> tuple[Array, Array]:
        """The cumulative hazard from any entry to each end of a row's interval, or of its cell."""
        responses, likelihood = self.responses, self.structure.likelihood
        parameters = likelihood.parameters(self.predictors)

        def up_to(limits: Array | None) -> Array:
            limits = np.full(1, -np.inf) if limits is None else limits
            return -log_tails_at(likelihood.family, limits, parameters)[1]

        assert responses.lower is not None and responses.upper is not None
        ends = responses.lower, responses.upper
        if likelihood.grid:
            cells = likelihood.grid.limits(responses.values)
            ends = (
                np.where(responses.exact, cells[0], ends[0]),
                np.where(responses.exact, cells[1], ends[1]),
            )
        entered = up_to(responses.entry)
        lower, upper = (np.clip(up_to(end) - entered, 0, _LARGEST_HAZARD) for end in ends)
        return np.broadcast_to(lower, self.y.shape), np.broadcast_to(upper, self.y.shape)

    @cached_property
    def placement(self) -> Placement:
        lower, upper = self._hazards
        return Placement(-np.expm1(-lower), -np.expm1(-upper))


class TimesBatch(EventsBatch, MeasurementBatch):
    def _outcomes(self, responses: Responses) -> Array:
        assert responses.upper is not None
        return 1.0 * np.isfinite(responses.upper)

    @cached_property
    def mean(self) -> Array:
        """For an event within an interval, the hazard's average over where it may have been."""
        lower, upper = self._hazards
        width = np.maximum(upper - lower, 1e-12)
        return lower + self.y * np.maximum(1 - width / np.expm1(width), 0)


def batch_kind(fitted: Fitted) -> type[LimitedBatch]:
    """For a model whose sampler is not `Uncensored`."""
    family = fitted.model.family
    if family.has_trials:
        return MatchedBatch
    if family.spec.baseline or not family.censored:
        return HazardBatch
    return TimesBatch if fitted.model.has_event_times else MeasurementBatch
