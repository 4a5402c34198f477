"""Each predictor's effect on the average response, which means the same under every model.

Coefficients do not: a zero part, a link or a random effect each changes what they measure. So the
predictor is set to one value in every row and then to another, and the expected response is
averaged over the rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.errors import FitError
from reportgen.engine.fitting import Fitted
from reportgen.engine.model import Model
from reportgen.engine.model.follow_up import why_no_curve
from reportgen.engine.model.ties import Mixture
from reportgen.inference.averages import Average, AverageResponse
from reportgen.inference.changes import (
    Change,
    Shift,
    is_settable,
    lacking_overlap,
    partners,
    rows_of,
    rows_within,
    terms_with,
    value_in,
)
from reportgen.inference.covariance import moves_freely
from reportgen.inference.delta_method import Estimand
from reportgen.inference.intervals import Intervals
from reportgen.inference.jackknife import Linearised
from reportgen.inference.new_rows import OverTime, Predicted, relative_quantity
from reportgen.inference.overlap import outruns_smooth
from reportgen.inference.survival_curves import Summary, curves_of, over_time
from reportgen.inputs.config import Config
from reportgen.inputs.formula import FormulaError

MOST_EFFECTS = 30
# Where a change makes the outcome certain, its interval treats that as known. One empty cell among
# many does little harm, but beyond this share of the data the interval would be false.
_MOST_UNBOUNDED = 0.25
_STEPS_APART = 2.5  # more than two, whatever a float's last digits
_MOST_CRAMPED = 7  # the root of a variance inflation factor


def has_ratios(model: Model) -> bool:
    """Whether its means are always positive, so that an effect is best given as a ratio."""
    return model.family.support[0] >= 0


def has_unknown_risks(model: Model, config: Config) -> bool:
    """Where cases and controls were sampled apart, a fitted risk says only how many of each."""
    is_of_risks = model.family.has_trials and not model.family.spec.baseline
    return config.design.sampling == "case_control" and is_of_risks


@dataclass(frozen=True, eq=False)
class Contrast:
    """The `averages` of the response before and after a change. Its errors are `widening` times
    those that these give. It is `cramped` if the other predictors all but determine the one that
    moves, so that no row could take both values. A median is `open_above` if follow-up ends before
    its interval does. Medians that move `in_steps`, and lie within two steps of each other,
    `may_tie` even where the hazards differ."""

    averages: Estimand
    widening: float = 1.0
    cramped: bool = False
    open_above: tuple[bool, ...] = (False, False)
    in_steps: bool = False
    may_tie: bool = False

    @property
    def means(self) -> Array:
        return self.averages.values

    def effect(self, as_ratio: bool) -> Estimand:
        """The difference, or the logarithm of the ratio."""
        return self.averages.map(_log_ratio if as_ratio else _difference)

    def on_scale(self, as_ratio: bool) -> tuple[float, Linearised]:
        effect = self.effect(as_ratio)
        return float(effect.values[0]), effect.linearised(widening=self.widening)


def _difference(means: Array) -> Array:
    return means[1] - means[0]


def _log_ratio(means: Array) -> Array:
    return np.log(means[1]) - np.log(means[0])


def contrasts(
    intervals: Intervals, changes: Sequence[Change], rows: pd.Index | None = None
) -> dict[Change, Contrast | None] | None:
    """For each change that moves one of the model's terms, averaged over the source `rows` or
    over all its own. None stands for an effect that the data do not settle, or for the whole where
    the model cannot be evaluated at new values."""
    model = intervals.fitted.model
    wanted = [c for c in changes if terms_with(model, c.column) and _can_set(model.frame, c)]
    possible = [c for c in wanted if is_settable(model, c.column) and not beyond_the_data(model, c)]
    chosen = np.full(len(model.frame), True) if rows is None else model.frame.index.isin(rows)
    by_change: dict[Change, Contrast | None] = dict.fromkeys(wanted)
    by_rows: dict[object, list[Change]] = {}
    for change in possible:
        by_rows.setdefault((change.windows, change.within, change.predicted), []).append(change)
    for alike in by_rows.values():
        if len(within := np.flatnonzero(chosen & rows_of(model, alike[0]))):
            try:
                by_change |= _averaged(intervals, alike, within)
            except FormulaError:
                return None
    return by_change


def mixtures_of(model: Model, change: Change) -> list[Mixture] | None:
    """Its two ends, if the model's rows can be set to them."""
    if not (terms_with(model, change.column) and _can_set(model.frame, change)):
        return None
    if not is_settable(model, change.column) or beyond_the_data(model, change):
        return None
    mixtures = [mixture_of(model, dict(end)) for end in change.ends]
    return mixtures if all(mixtures) else None


def _averaged(
    intervals: Intervals, changes: Sequence[Change], rows: Array
) -> dict[Change, Contrast | None]:
    """The data settle a risk or a median only where they settle the relative hazard or time."""
    model, wanted = intervals.fitted.model, changes[0].predicted
    if not can_predict(model, wanted):
        return {}
    average = AverageResponse(intervals, rows, "mean" if isinstance(wanted, OverTime) else wanted)
    mixtures = {end: mixture_of(model, dict(end)) for change in changes for end in change.ends}
    averages = {end: average.at(mixture) for end, mixture in mixtures.items() if mixture}
    by_change = {
        change: _contrast(intervals, change, *(averages[end] for end in change.ends))
        for change in changes
        if all(end in averages for end in change.ends)
    }
    if not isinstance(wanted, OverTime):
        return by_change
    try:
        curves = curves_of(intervals, wanted.start, wanted.apart)
    except FitError:
        return {}
    summaries = {end: over_time(curves, rows, mixtures[end], wanted) for end in averages}
    return {
        change: _over_time(intervals, contrast, [summaries[end] for end in change.ends])
        for change, contrast in by_change.items()
        if contrast and not any(np.isnan(summaries[e].estimand.values[0]) for e in change.ends)
    }


def _over_time(intervals: Intervals, relative: Contrast, ends: Sequence[Summary]) -> Contrast:
    """A median of tied times is rounded up to a step, and so is the true one. Each rounding has a
    variance of a twelfth of the step's square."""
    guide, widening = relative.averages.map(np.log).jacobian, relative.widening
    averages = replace(Estimand.stack([end.estimand for end in ends]), guide=guide)
    rounding = sum(end.step**2 for end in ends) / 6
    if rounding and (error := averages.map(_difference).wald_error(intervals)) > 0:
        widening *= float(np.sqrt(1 + rounding / error**2))
    open_above = tuple(end.is_open for end in ends)
    gap = abs(float(averages.values[1]) - float(averages.values[0]))
    may_tie = rounding > 0 and gap <= _STEPS_APART * max(end.step for end in ends)
    return Contrast(averages, widening, relative.cramped, open_above, rounding > 0, may_tie)


def can_predict(model: Model, predicted: Predicted) -> bool:
    if isinstance(predicted, OverTime):
        return model.has_event_times and not why_no_curve(model)
    if predicted == "time":
        return relative_quantity(model) is not None and not model.family.spec.baseline
    return predicted != "hazard" or relative_quantity(model) == "hazard"


def _contrast(
    intervals: Intervals, change: Change, before: Average, after: Average
) -> Contrast | None:
    fitted, averages = intervals.fitted, Estimand.stack([before.estimand, after.estimand])
    effect = averages.map(_log_ratio if has_ratios(fitted.model) else _difference)
    gradient, steps = effect.jacobian[0], after.columns - before.columns
    if not (np.isfinite(effect.values[0] + gradient.sum()) and gradient.any()):
        return None
    if fitted.fit.flat.size:  # some coefficient has run off to infinity
        unbounded = after.shares @ moves_freely(fitted, steps @ after.to_coefficients)
        if unbounded >= _MOST_UNBOUNDED or moves_freely(fitted, effect.jacobian):
            return None
    step = (after.shares @ steps @ after.to_coefficients)[fitted.structure.places["m"]]
    return Contrast(averages, widening_of(intervals, effect), _is_cramped(fitted, change, step))


def widening_of(intervals: Intervals, effect: Estimand) -> float:
    """What its errors must be multiplied by, where it rests on the clusters' own slopes."""
    if not effect.without_cluster:
        return 1.0
    error = intervals.small_sample.error_and_df(effect.jacobian[0])[0]
    return max(effect.error_between_clusters() / error, 1)


def _is_cramped(fitted: Fitted, change: Change, step: Array) -> bool:
    """`step` is in standard deviations of what the other columns leave free."""
    column = fitted.model.frame[change.column]
    if fitted.model.ties.is_categorical(change.column) or isinstance(change.after, Shift):
        return False
    usual = max(abs(change.after - change.before) / column.std(), 1)
    return bool(np.linalg.norm(step) / fitted.structure.bases["m"].unit > _MOST_CRAMPED * usual)


def beyond_the_data(model: Model, change: Change) -> list[str]:
    """The columns over whose range the change would carry a level far past its own rows."""
    if isinstance(change.after, Shift):  # each row stays near its own value
        return []
    column, apart = change.column, lacking_overlap(model, change.column)
    limited = [number for number, *_ in change.windows]
    if limited and not rows_within(model, change.windows).any():
        return limited
    held = {*dict(change.held), *dict(change.within), *limited}
    levels = [value_in(model.frame[column], end) for end in (change.before, change.after)]
    is_factor = any(column in design.factors for design in model.designs.values())
    return [
        other
        for other in dict.fromkeys([*apart, *partners(model, column)])
        if other not in held
        and (
            other in apart
            or (is_factor and any(outruns_smooth(model, column, other, level) for level in levels))
        )
    ]


def _can_set(frame: pd.DataFrame, change: Change) -> bool:
    settings = (setting for end in change.ends for setting in end if setting[0] in frame)
    return all(value_in(frame[column], value) is not None for column, value in settings)


def mixture_of(model: Model, values: Mapping[str, object]) -> Mixture:
    frame = model.frame
    return model.ties.mixture({c: value_in(frame[c], v) for c, v in values.items() if c in frame})
