"""Confidence limits for an expected response, which stay inside its range."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.engine.families.links import LINK, inverse_link
from reportgen.engine.fitting import Fitted
from reportgen.inference.covariance import moves_freely
from reportgen.inference.intervals import Intervals, critical_values
from reportgen.inference.new_rows import PredictionRows, point_estimates, relative_quantity
from reportgen.inference.predictions import Prediction, linearise

_NEAREST_EDGE = 1e-12
_STEP = 1e-4  # as a share of the distance to zero, or to the end of the range


def link_gives_the_mean(fitted: Fitted) -> bool:
    """Whether a row's expected response is simply the inverse link of its mean's predictor."""
    family = fitted.model.family
    both_ends = len(family.point_masses) == 2
    return not (fitted.model.zero_part or family.ordered or family.on_log_scale or both_ends)


@dataclass(frozen=True)
class IntervalScale:
    """The scale on which an expected response is taken to be normal: the link's where that gives
    the mean, and otherwise one that stretches its range, `low` to `high`, over the whole line."""

    link: str | None
    low: float
    high: float

    @classmethod
    def of(cls, fitted: Fitted) -> "IntervalScale":
        model = fitted.model
        if relative_quantity(model):
            return cls("log", 0, np.inf)
        low, high = (0, 1) if model.family.has_trials else model.family.support
        if model.family.ordered:
            low, high = 1, len(model.response.categories)
        elif model.spec.truncated and not model.family.has_trials:
            low = 1
        link = fitted.structure.likelihood.link if link_gives_the_mean(fitted) else None
        return cls(link, low, high)

    def forward(self, means: Array) -> Array:
        if self.link:
            return LINK[self.link](means)
        if np.isinf(self.high):
            return np.log(np.maximum(means - self.low, _NEAREST_EDGE * self.low))
        shares = (means - self.low) / (self.high - self.low)
        return special.logit(np.clip(shares, _NEAREST_EDGE, 1 - _NEAREST_EDGE))

    @np.errstate(all="ignore")
    def back(self, values: Array, centre: Array | None = None) -> Array:
        if self.link:
            return np.clip(inverse_link(self.link, values, centre), self.low, self.high)
        if np.isinf(self.high):
            return self.low + np.exp(values)
        return self.low + (self.high - self.low) * special.expit(values)

    @np.errstate(all="ignore")
    def with_slopes(self, means: Array) -> tuple[Array, Array]:
        """The `means` on this scale, and its slope at each. One at an end of the range is NaN."""
        if self.link == "identity":
            return means, np.ones(len(means))
        step = _STEP * np.min([means - self.low, self.high - means, np.abs(means)], axis=0)
        slopes = (self.forward(means + step) - self.forward(means - step)) / (2 * step)
        return np.where(np.isfinite(slopes) & (slopes != 0), self.forward(means), np.nan), slopes

    def linearise(self, parameters: Array, rows: PredictionRows) -> Prediction:
        """The rows' expected responses on this scale, with their Jacobian."""
        if not self.link or rows.averaged:
            return linearise(parameters, rows, self.forward)
        # The mean's predictor itself keeps its digits where a probability rounds to 0 or 1.
        values = rows.linear["m"].at(parameters)
        slopes = {part: np.full(len(values), float(part == "m")) for part in rows.linear}
        return Prediction(values, slopes, [(slopes["m"], rows.linear["m"])])

    def limits(self, values: Array, errors: Array, dfs: Array) -> Array:
        """The expected responses, and their lower and upper 95% limits: (3, k)."""
        ends = self.back(values + np.outer([-1, 1], critical_values(dfs) * errors), values)
        return np.array([self.back(values), ends.min(axis=0), ends.max(axis=0)])


def confidence_limits(
    intervals: Intervals,
    rows: PredictionRows,
    *,
    robust: bool,
    of_clusters: Callable[[Mapping[str, Array]], tuple[Array, Array]] | None = None,
) -> Array:
    """A fit's expected responses and their limits, (3, k). What has no finite estimate is NaN.

    For rows in known clusters, `of_clusters` takes the slopes in each predictor to what those
    clusters' effects add: to the Jacobian, and to the variance.
    """
    fitted, scale = intervals.fitted, IntervalScale.of(intervals.fitted)
    prediction = scale.linearise(point_estimates(fitted), rows)
    drift, variances = of_clusters(prediction.slopes) if of_clusters else (0.0, 0.0)
    jacobian = prediction.jacobian + drift
    return limits_from(intervals, prediction.values, jacobian, variances, robust=robust)


def limits_from(
    intervals: Intervals,
    values: Array,
    jacobian: Array,
    variances: Array | float = 0.0,
    *,
    robust: bool,
) -> Array:
    """The same from `values` on the `IntervalScale`. Known clusters add their `variances`."""
    fitted, scale = intervals.fitted, IntervalScale.of(intervals.fitted)
    errors, dfs = intervals.errors_and_dfs(jacobian, robust=robust)
    with np.errstate(all="ignore"):
        total = errors**2 + variances
        # Satterthwaite's (1946) rule, with the clusters' share of the variance taken as known.
        dfs = np.where(errors > 0, dfs * (total / errors**2) ** 2, np.inf)
    values = np.where(moves_freely(fitted, jacobian), np.nan, values)
    return scale.limits(values, np.sqrt(total), dfs)
