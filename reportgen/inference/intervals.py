"""95% intervals for any quantity of one fit: under the model, and robust to its variance."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.results import Interval
from reportgen.engine.fitting import Fitted
from reportgen.inference.covariance import moves_freely, wald_covariance
from reportgen.inference.jackknife import Linearised
from reportgen.inference.robust import Robust
from reportgen.inference.small_sample import SmallSample, small_sample
from reportgen.inference.smoothing_bias import SmoothingBias, smoothing_bias

_NOISE = 1e-9  # in standard errors


def critical_values(dfs: Array, alpha: float = 0.05) -> Array:
    """Of t, two-sided. Infinite degrees of freedom give the normal's."""
    return np.where(
        np.isinf(dfs), special.ndtri(1 - alpha / 2), special.stdtrit(dfs, 1 - alpha / 2)
    )


def two_sided_ps(statistics: Array, dfs: Array) -> Array:
    below = -np.abs(statistics)
    tails = np.where(np.isinf(dfs), special.ndtr(below), special.stdtr(dfs, below))
    return np.maximum(2 * tails, np.finfo(float).tiny)


def critical_value(df: float) -> float:
    return float(critical_values(np.asarray(df)))


def two_sided_p(statistic: float, df: float) -> float:
    return float(two_sided_ps(np.asarray(statistic), np.asarray(df)))


def without_noise(estimate: float, error: float) -> float:
    """Zero, for one that differs from it only by the rounding of arithmetic."""
    return 0.0 if abs(estimate) < _NOISE * error < np.inf else estimate


def t_interval(estimate: float, error: float, df: float) -> Interval:
    margin = critical_value(df) * error
    finite = float(df) if np.isfinite(df) else None
    p_value = two_sided_p(estimate / error, df) if error > 0 else float(estimate == 0)
    return Interval(
        float(error), float(estimate - margin), float(estimate + margin), p_value, finite
    )


@dataclass(frozen=True)
class Intervals:
    """Gradients run over the estimates that `covariance.py` describes."""

    fitted: Fitted
    jackknife: Robust | None = None

    @cached_property
    def wald_covariance(self) -> Array:
        return wald_covariance(self.fitted)

    @cached_property
    def small_sample(self) -> SmallSample:
        return small_sample(self.fitted)

    @cached_property
    def smoothing_bias(self) -> SmoothingBias | None:
        if not self.fitted.smooth_blocks:
            return None
        return smoothing_bias(self.fitted, self.wald_covariance)

    def of_recoded(self, fitted: Fitted) -> "Intervals":
        """For the same fit under other reference levels, which needs no second restricted fit."""
        recoded, small = Intervals(fitted, self.jackknife), self.small_sample
        if small.restricted is self.fitted:
            small = replace(small, restricted=fitted)
        vars(recoded).update(small_sample=small, smoothing_bias=self.smoothing_bias)
        return recoded

    def under_model(self, estimate: float, gradient: Array) -> Interval:
        return t_interval(estimate, *self.small_sample.error_and_df(gradient))

    def robust(self, estimate: float, quantity: Linearised) -> Interval | None:
        """None where leaving out one unit leaves no estimate."""
        if self.jackknife is None:
            return None
        if (known := self.jackknife.for_quantity(quantity).errors_and_df(quantity)) is None:
            return None
        plain, unbiased, df = known
        if self.smoothing_bias and unbiased > 0:
            widened = self.smoothing_bias.widened(np.array([unbiased]), quantity.gradient[None])
            plain, unbiased = plain * widened.item() / unbiased, widened.item()
        return replace(t_interval(estimate, unbiased, df), std_error=plain)

    def clear_but_for_smoothing(self, estimate: float, quantity: Linearised) -> bool:
        """Whether the robust interval would exclude zero if it trusted the smooths' penalties."""
        if not (self.jackknife and self.smoothing_bias):
            return False
        known = self.jackknife.for_quantity(quantity).errors_and_df(quantity)
        return known is not None and t_interval(estimate, *known[1:]).p_value < 0.05

    def errors_and_dfs(self, gradients: Array, *, robust: bool) -> tuple[Array, Array]:
        """For many linear quantities (k, estimates). An error is NaN where there is no interval."""
        if not robust:
            errors, dfs = self.small_sample.errors_and_dfs(gradients)
        elif self.jackknife:
            errors, dfs = self.jackknife.errors_and_dfs(gradients)
            if self.smoothing_bias:
                errors = self.smoothing_bias.widened(errors, gradients)
        else:
            errors, dfs = np.full((2, len(gradients)), np.nan)
        return np.where(moves_freely(self.fitted, gradients), np.nan, errors), dfs

    def wald_errors(self, gradients: Array) -> Array:
        return np.sqrt(np.maximum(np.vecdot(gradients @ self.wald_covariance, gradients), 0))
