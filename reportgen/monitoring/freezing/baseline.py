"""A Cox model's baseline survival at a few round times, and the horizon of any event times.

Several events lie between one time and the next, so the values give nobody's own time.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from reportgen.checks.replication.events.step_hazard import cox_likelihood
from reportgen.core.arrays import Array
from reportgen.core.privacy import FEWEST_SHARING, to_within
from reportgen.engine.fitting import Fitted
from reportgen.engine.model import Model
from reportgen.engine.model import frozen_names as names
from reportgen.engine.model.censored import strata_codes
from reportgen.engine.model.follow_up import censoring_of, follow_ups, time_unit, usual_horizon
from reportgen.engine.model.frozen_events import has_plain_follow_up, stratum_names
from reportgen.inference.new_rows import LinearPredictor, point_estimates
from reportgen.inputs.config import Config

_MOST_STRATA = 20
_TIMES_TO_THE_HORIZON = 3  # at least, where there are events enough
_DIGITS = 4


@dataclass(frozen=True)
class Baseline:
    """`keys` go into the config. Each log cumulative hazard has its `gradients` in the estimates,
    and `noise` is the covariance that they would have if those were known."""

    keys: dict[str, Any] = field(default_factory=dict)
    gradients: dict[str, Array] = field(default_factory=dict)
    noise: Array = field(default_factory=lambda: np.zeros((0, 0)))


def baseline_of(fitted: Fitted, config: Config, private: Collection[str]) -> Baseline:
    """Empty where no time has enough rows at risk in every stratum, or strata cannot be named."""
    model, design = fitted.model, fitted.model.designs["m"]
    strata, levels = strata_codes(design), stratum_names(design)
    is_private = design.strata and not set(private).isdisjoint(design.strata.variables)
    if not has_plain_follow_up(model) or is_private or len(levels) > _MOST_STRATA:
        return Baseline()
    horizon = usual_horizon(follow_ups(model, strata), 0.0, time_unit(model, config))
    if horizon and not model.family.spec.baseline:
        return Baseline({"horizon": horizon})
    if not (times := _round_times(model, horizon) if horizon else []):
        return Baseline()
    linear = LinearPredictor.of(fitted, "m", design.columns.matrix)
    predictor = linear.gradients @ point_estimates(fitted) + linear.offset
    centre = round(float(predictor.mean()), 2)
    fit = cox_likelihood(strata).at(fitted.responses, (predictor - centre)[None])
    slots = fit.risk_sets
    steps, at_risk = (slots.by_row(values)[0] for values in (fit.increments, fit.at_risk))
    survivals, gradients, noises = {}, {}, []
    for code, level in enumerate(levels):
        passed = (strata == code) & (censoring_of(model).upper <= np.array(times)[:, None])
        hazards, variances = passed @ steps, passed @ steps**2
        # Rounded as a hazard, since a survival near 1 would lose it.
        digits = _DIGITS - np.floor(np.log10(np.minimum(hazards, np.exp(-hazards)))).astype(int) - 1
        survivals[level] = [*map(round, np.exp(-hazards).tolist(), digits.tolist())]
        for time, rows, hazard in zip(times, passed, hazards, strict=True):
            amounts = slots.by_slot(np.divide(steps, at_risk, 0 * steps, where=rows)[None])
            pulls = (fit.risks * slots.exposures(amounts))[0]
            gradients[names.baseline_name(level, time)] = -pulls @ linear.gradients / hazard
        noises.append(np.minimum.outer(variances, variances) / np.outer(hazards, hazards))
    keys = {
        "horizon": horizon,
        "baseline_times": times,
        "baseline_survival": survivals if design.strata else survivals[levels[0]],
        "baseline_predictor": centre,
    }
    return Baseline(keys, gradients, block_diag(*noises))


def _round_times(model: Model, horizon: float) -> list[float]:
    """The horizon and some earlier times. Each stratum has several events between any two, and
    before the first."""
    strata, events = strata_codes(model.designs["m"]), censoring_of(model).upper
    step = to_within(width := horizon / _TIMES_TO_THE_HORIZON, width / 2)
    earlier = (float(f"{k * step:.6g}") for k in range(int(horizon / step - 0.5), 0, -1))

    def events_by(time: float) -> Array:
        return np.bincount(strata, events <= time)

    times = [horizon] if events_by(horizon).min() >= FEWEST_SHARING else []
    for time in earlier if times else ():
        if (
            min(events_by(time).min(), (events_by(times[0]) - events_by(time)).min())
            >= FEWEST_SHARING
        ):
            times.insert(0, time)
    return times
