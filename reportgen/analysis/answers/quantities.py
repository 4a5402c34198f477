"""What one fit says of a question's comparisons, through its average effects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.analysis.answers.measures import Measure, is_of_shares, is_share
from reportgen.analysis.answers.plans import Comparison
from reportgen.core.arrays import Array
from reportgen.core.results import Interval
from reportgen.core.results.answers import Adjustment
from reportgen.inference.averages import AverageResponse
from reportgen.inference.changes import Change, rows_of
from reportgen.inference.delta_method import Estimand
from reportgen.inference.effects import Contrast, mixtures_of, widening_of
from reportgen.inference.estimates import Estimates, Quantity
from reportgen.inference.intervals import Intervals
from reportgen.inference.multiplicity import holm, simultaneous
from reportgen.inference.new_rows import RELATIVE, Predicted
from reportgen.inference.profiled_effects import has_few_events
from reportgen.inference.separation.constrained import Function

_CANCELLED = 1e-5  # of the parts' own gradients


@dataclass(frozen=True)
class Measured:
    """`std_error` is the fit's own, and `plain_p_value` is before any adjustment. One that is
    `separated` has its limits from the likelihood, and brings its two averages. One of a
    penalised fit is this `function` of the parameters. None can be larger than its `reach`."""

    quantity: Quantity
    std_error: float
    plain_p_value: float
    separated: Sequence[float] = ()
    function: Function | None = None
    reach: float = np.inf

    @property
    def has_gradient(self) -> bool:
        """Whether its errors follow from the fit's covariance."""
        quantity = self.quantity
        return not (quantity.doubt or quantity.linearised.baseline) and quantity.gradient.size > 0


def contrasts_of(
    estimates: Estimates, comparisons: Sequence[Comparison], predicted: Predicted
) -> dict[Change, Contrast | None]:
    changes = {c: replace(c, predicted=predicted) for each in comparisons for c in each.changes}
    contrasts = estimates.contrasts(list(changes.values())) or {}
    return {change: contrasts.get(predicting) for change, predicting in changes.items()}


def measured(
    estimates: Estimates, comparisons: Sequence[Comparison], measure: Measure
) -> list[Measured | None]:
    """None for one that the data do not settle."""
    contrasts = contrasts_of(estimates, comparisons, measure.predicted)
    of_risks = is_of_shares(measure.predicted, estimates.fitted.model)
    most = 1 if of_risks and measure.name == "difference" else np.inf
    family = []
    for each in comparisons:
        one = _measured(estimates, each, [contrasts[change] for change in each.changes], measure)
        family.append(one and replace(one, reach=most * sum(abs(p.weight) for p in each.parts)))
    return family


def _measured(
    estimates: Estimates,
    comparison: Comparison,
    contrasts: Sequence[Contrast | None],
    measure: Measure,
) -> Measured | None:
    as_ratio, (first, *rest) = measure.scale.of_ratios, comparison.parts
    if len(known := [measure.of(each) for each in contrasts if each]) < len(contrasts):
        return _without_contrast(estimates, comparison, measure)
    effects = Estimand.stack([contrast.effect(as_ratio) for contrast in known])
    weights = np.array([part.weight for part in comparison.parts])
    total = effects.map(lambda each: weights @ each)
    sizes = [_size(each) for each in (total, effects)]
    if not (np.isfinite(total.values[0]) and sizes[0] > _CANCELLED * sizes[1]):
        return None
    changes = [(p.weight, replace(p.change, predicted=measure.predicted)) for p in comparison.parts]
    if not rest and first.weight == 1:
        of_odds = measure.name == "odds_ratio"
        quantity = estimates.of_change(changes[0][1], known[0], as_ratio, of_odds=of_odds)
        is_of_risks = not as_ratio and is_share(estimates.fitted.model)
        if is_of_risks and not estimates.is_penalised:
            quantity = _drawn_in(quantity, estimates.by_delta_method(*known[0].on_scale(False)))
    else:
        widening = widening_of(estimates.intervals, total)
        widening = max([widening, *(each.widening for each in known if each.in_steps)])
        quantity = estimates.by_delta_method(float(total.values[0]), total.linearised(0, widening))
        if estimates.is_penalised:
            quantity = estimates.penalised(changes, quantity, measure.name)
    function = None
    if estimates.is_penalised:
        function = estimates.function_of(changes, quantity, measure.name)
    elif not as_ratio and any(has_few_events(estimates.intervals, c.averages) for c in known):
        quantity = estimates.with_few_events(changes, quantity)
    sides = weights[:, None] * [-1, 1] * [each.open_above for each in known]
    if sides.any():
        model, robust = quantity.model, quantity.robust
        quantity = replace(
            quantity, model=_opened(model, sides), robust=robust and _opened(robust, sides)
        )
    error = total.wald_error(estimates.intervals)
    return Measured(quantity, error, quantity.model.p_value, function=function)


def _drawn_in(quantity: Quantity, plain: Quantity) -> Quantity:
    """Fieller's limit on the side of zero agrees with the coefficient's test. His other limit takes
    no account of the bounds of a risk, so it goes no further than the `plain` delta method's."""

    def nearer(interval: Interval, other: Interval | None) -> Interval:
        if other and quantity.estimate > 0:
            return replace(interval, upper=min(interval.upper, other.upper))
        return replace(interval, lower=max(interval.lower, other.lower)) if other else interval

    robust = quantity.robust and nearer(quantity.robust, plain.robust)
    return replace(quantity, model=nearer(quantity.model, plain.model), robust=robust)


def _opened(interval: Interval, sides: Array) -> Interval:
    """With no limit on any of these `sides`, which are signs."""
    lower = -np.inf if sides.min() < 0 else interval.lower
    upper = np.inf if sides.max() > 0 else interval.upper
    is_lost = lower <= 0 <= upper and not interval.lower <= 0 <= interval.upper
    return replace(interval, lower=lower, upper=upper, p_value=1.0 if is_lost else interval.p_value)


def _size(estimand: Estimand) -> float:
    noise = estimand.baseline.noise if estimand.baseline else 0
    return float(np.hypot(np.linalg.norm(estimand.jacobian), np.linalg.norm(noise)))


def _within_reach(each: Measured) -> Measured:
    def cut(interval: Interval) -> Interval:
        lower, upper = np.clip([interval.lower, interval.upper], -each.reach, each.reach).tolist()
        # Across zero, the other average would bound it far sooner. No limit was found there.
        if each.separated and lower == -each.reach and each.quantity.estimate > 0:
            lower = -np.inf
        if each.separated and upper == each.reach and each.quantity.estimate < 0:
            upper = np.inf
        return replace(interval, lower=lower, upper=upper)

    model, robust = each.quantity.model, each.quantity.robust
    quantity = replace(each.quantity, model=cut(model), robust=robust and cut(robust))
    return replace(each, quantity=quantity)


def _without_contrast(
    estimates: Estimates, comparison: Comparison, measure: Measure
) -> Measured | None:
    """Where an outcome is certain, or the strata of a matched study were conditioned on."""
    if measure.predicted in RELATIVE:
        return _from_a_coefficient(estimates, comparison, measure.predicted)
    first, *rest = comparison.parts
    if rest or first.weight != 1 or measure.predicted != "mean" or measure.name == "value":
        return None
    if (bound := estimates.separated_effect(first.change, measure.name)) is None:
        return None
    return Measured(Quantity.of(bound), np.nan, bound.model.p_value, bound.averages)


def _from_a_coefficient(
    estimates: Estimates, comparison: Comparison, predicted: Predicted
) -> Measured | None:
    """Log odds, hazards and times may be a multiple of just one coefficient."""
    model, gradients = estimates.fitted.model, []
    for part in comparison.parts:
        rows = np.flatnonzero(rows_of(model, part.change))
        if not (len(rows) and (ends := mixtures_of(model, part.change))):
            return None
        average = AverageResponse(Intervals(estimates.fitted), rows, predicted)
        before, after = (average.at(end).estimand.map(np.log).jacobian[0] for end in ends)
        gradients.append(part.weight * (after - before))
    for coefficient, factor in estimates.multiples(
        np.sum(gradients, axis=0), estimates.coefficients
    ):
        sound = coefficient.conditional or not estimates.conditional
        if sound and (evidence := estimates.evidence_on(coefficient)):
            quantity = evidence.times(factor)
            return Measured(quantity, quantity.model.std_error, quantity.model.p_value)
    return None


def adjusted(
    estimates: Estimates, family: Sequence[Measured | None], method: Adjustment
) -> list[Measured | None]:
    """Both intervals of each, with allowance for the others of its `family`."""
    known = {k: each.quantity for k, each in enumerate(family) if each}
    if method == "none" or len(known) < 2:
        return [each and _within_reach(each) for each in family]
    covariance: Array = np.eye(len(known))  # which errs on the wide side
    if all(each.has_gradient for each in family if each):
        gradients = np.array([quantity.gradient for quantity in known.values()])
        covariance = gradients @ estimates.intervals.small_sample.covariance @ gradients.T

    def widened(intervals: dict[int, Interval]) -> dict[int, Interval]:
        values, plain = [known[k].estimate for k in intervals], list(intervals.values())
        if method == "holm":
            return dict(zip(intervals, holm(values, plain, len(known)), strict=True))
        return dict(zip(intervals, simultaneous(values, plain, covariance), strict=True))

    model = widened({k: quantity.model for k, quantity in known.items()})
    robust = widened({k: quantity.robust for k, quantity in known.items() if quantity.robust})
    return [
        each
        and _within_reach(
            replace(each, quantity=replace(known[k], model=model[k], robust=robust.get(k)))
        )
        for k, each in enumerate(family)
    ]
