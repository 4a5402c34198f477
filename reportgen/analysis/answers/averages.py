"""The average responses that an answer compares, each with the interval that leads."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from reportgen.analysis.answers.measures import (
    is_of_shares,
    on_link,
)
from reportgen.analysis.answers.plans import Comparison, Plan
from reportgen.analysis.answers.quantities import contrasts_of
from reportgen.analysis.conclusions.scale import Scale
from reportgen.core.results import Interval
from reportgen.core.results.answers import AverageAt
from reportgen.inference.delta_method import Estimand
from reportgen.inference.effects import has_ratios
from reportgen.inference.estimates import Estimates
from reportgen.inference.intervals import t_interval
from reportgen.inference.new_rows import Predicted


def averages_behind(
    estimates: Estimates, plan: Plan, comparison: Comparison, predicted: Predicted, *, robust: bool
) -> Iterator[AverageAt]:
    """A median that is not reached is left out."""
    contrasts = contrasts_of(estimates, plan.comparisons, predicted)
    weights: dict[tuple[str, str | None], float] = {}
    averages: dict[tuple[str, str | None], tuple[Estimand, int]] = {}
    for part in comparison.parts:
        if (contrast := contrasts[part.change]) is None:
            return
        for end, label in enumerate(part.labels):
            key = label, part.group or None
            weights[key] = weights.get(key, 0) + (2 * end - 1) * part.weight
            averages[key] = contrast.averages, end
    share = is_of_shares(predicted, estimates.fitted.model)
    for key, (both, end) in averages.items():
        if np.isfinite(both.values[end]):
            estimate, lower, upper = _average(estimates, both, end, share, robust)
            yield AverageAt(*key, estimate, lower, upper, weights[key])


def _average(
    estimates: Estimates, both: Estimand, end: int, share: bool, robust: bool
) -> tuple[float, float | None, float | None]:
    model = estimates.fitted.model
    scale, positive = Scale.of(model), has_ratios(model)
    linked = both.map(lambda means: on_link(means[end], share=share, positive=positive))
    (estimate,) = scale.averages([float(both.values[end])])
    if not (interval := _interval(estimates, linked, robust)) or np.isnan(interval.width):
        return estimate, None, None
    ends = np.array([interval.lower, interval.upper])
    with np.errstate(over="ignore"):
        ends = special.expit(ends) if share else np.exp(ends) if positive else ends
    lower, upper = scale.averages(ends.tolist())
    return estimate, lower, upper


def _interval(estimates: Estimates, average: Estimand, robust: bool) -> Interval | None:
    value = float(average.values[0])
    if average.baseline:
        interval_of = estimates.intervals.robust if robust else estimates.under_model
        return interval_of(value, average.linearised()) if np.isfinite(value) else None
    errors, dfs = estimates.intervals.errors_and_dfs(average.jacobian, robust=robust)
    return t_interval(value, float(errors[0]), float(dfs[0])) if np.isfinite(errors[0]) else None
