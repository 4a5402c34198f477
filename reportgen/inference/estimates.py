"""All that one fit says about its effects: its coefficients, and average effects on request."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.errors import breakdown_as_fit_error
from reportgen.core.parallel import Workers
from reportgen.core.results import Coefficient, Interval, Note
from reportgen.core.results.answers import AnswerScale
from reportgen.core.results.effects import ConditionalEstimate, LogHazardRatio, WholeTest
from reportgen.engine.fitting import Fitted
from reportgen.engine.model import Model
from reportgen.engine.model.nuisance import nuisance_factors
from reportgen.engine.model.study import Study
from reportgen.inference.bounded_coefficients import coefficient_bounds, with_bound
from reportgen.inference.changes import Change, terms_with, value_in
from reportgen.inference.coefficients import coefficient_gradients, coefficients, gradients_by_term
from reportgen.inference.effects import Contrast, contrasts
from reportgen.inference.hypotheses import bounded
from reportgen.inference.intervals import Intervals, critical_value, t_interval, without_noise
from reportgen.inference.jackknife import Linearised
from reportgen.inference.new_rows import OverTime
from reportgen.inference.profiled_effects import (
    WeightedChanges,
    effect_function,
    profile_interval,
    spanning,
    stretched,
    widened_to,
)
from reportgen.inference.recoding import against_controls
from reportgen.inference.robust import Robust
from reportgen.inference.separation import Bound, Separation
from reportgen.inference.separation.constrained import Function
from reportgen.inference.strata import ConditionalFit, conditional_fit, other_units

_ROUNDS = 30
_PARALLEL = 1e-4  # an average has its gradient from finite differences

Contrasts = Mapping[Change, Contrast | None]


@dataclass(frozen=True)
class Quantity:
    """An estimate on a scale where no effect is zero. `robust` is None if it rests on one unit.
    One that has no jackknife brings its own `doubt`: why `robust` would not confirm the model.
    `robust` may be `over_missing_units`, which the model lacks."""

    estimate: float
    linearised: Linearised
    model: Interval
    robust: Interval | None
    doubt: Note | None = None
    over_missing_units: bool = False

    @classmethod
    def of(cls, bound: Bound) -> "Quantity":
        return cls(bound.estimate, Linearised(np.zeros(0)), bound.model, bound.robust, bound.doubt)

    def times(self, factor: float) -> "Quantity":
        return Quantity(
            factor * self.estimate,
            Linearised(factor * self.gradient),
            _rescaled(self.model, factor, 0),
            self.robust and _rescaled(self.robust, factor, 0),
            self.doubt,
            self.over_missing_units,
        )

    @property
    def to_confirm(self) -> Interval:
        """The interval that the robust one must agree with. A model that lacks the units has no say
        against it: its own interval for a comparison within them is too wide."""
        robust = self.robust if self.over_missing_units and not self.doubt else None
        return robust if robust and robust.width < self.model.width else self.model

    @property
    def gradient(self) -> Array:
        return self.linearised.gradient


@dataclass(frozen=True)
class Estimates:
    """It keeps its average effects, which every model of the same response asks for. The
    `nuisance` factors are only adjusted for."""

    intervals: Intervals
    nuisance: tuple[str, ...] = ()
    _contrasts: dict[tuple[Change, ...], Contrasts | None] = field(default_factory=dict, init=False)
    _effects: dict[tuple[Contrast, bool], Quantity] = field(default_factory=dict, init=False)

    @classmethod
    @breakdown_as_fit_error()
    def of(
        cls, study: Study, fitted: Fitted, workers: Workers, *, search: bool = True
    ) -> "Estimates":
        """Without the `search` for units, they are only those that the model or a check names."""
        intervals = Intervals(fitted, Robust.of(study, fitted, workers, search=search))
        return cls(intervals, nuisance_factors(fitted.model, study.config))

    @property
    def fitted(self) -> Fitted:
        return self.intervals.fitted

    @cached_property
    def coefficients(self) -> list[Coefficient]:
        return [
            replace(
                with_bound(self.fitted, each, self._bounds.get((each.part, each.term))),
                conditional=self._conditional_estimate(each),
                log_hazard_ratio=self._log_hazard_ratio(each),
            )
            for each in coefficients(self.fitted, self.intervals, self.nuisance)
        ]

    @cached_property
    def _recoded(self) -> "Estimates | None":
        if (fitted := against_controls(self.fitted)) is self.fitted:
            return None
        recoded = replace(self, intervals=self.intervals.of_recoded(fitted))
        vars(recoded).update(_contrasts=self._contrasts)  # averages are the same under any coding
        return recoded

    @property
    def against_controls(self) -> "Estimates":
        """Those that a reader sees. They are these very ones if R's references are the controls."""
        return self._recoded or self

    @property
    def codings(self) -> list["Estimates"]:
        """As in R, and then against the controls if that differs."""
        return [self, self._recoded] if self._recoded else [self]

    @cached_property
    def separation(self) -> Separation:
        """Of the maximum-likelihood fit, whatever the model's own estimation."""
        return Separation(self.fitted.by_likelihood, self.intervals.jackknife, self.nuisance)

    @cached_property
    def _bounds(self) -> dict[tuple[str, str], Bound]:
        return dict(coefficient_bounds(self.separation))

    @cached_property
    def conditional(self) -> ConditionalFit | None:
        """Where small fixed strata bias the fit, and can be conditioned on."""
        return conditional_fit(self.fitted)

    def _conditional_estimate(self, coefficient: Coefficient) -> ConditionalEstimate | None:
        if not self.conditional or coefficient.term not in self.conditional.terms:
            return None
        gradients, widening, df = self._gradients["mean", coefficient.term][None], 1.0, np.inf
        robust = coefficient.robust
        if robust and other_units(self.intervals, self.conditional.strata, gradients):
            df = robust.df or df
            widening = robust.width / (2 * critical_value(df) * (coefficient.std_error or np.nan))
        return self.conditional.estimate(coefficient.term, widening, df)

    def _log_hazard_ratio(self, coefficient: Coefficient) -> LogHazardRatio | None:
        """Where a model of times has proportional hazards too."""
        fitted, base = self.fitted, self.of_coefficient(coefficient)
        is_proportional = (
            fitted.model.family.spec.proportional_hazards and "d" not in fitted.model.designs
        )
        if not (is_proportional and base and coefficient.ratio_kind == "time"):
            return None
        scale = fitted.row_parameters.phi.item()
        of_log_scale = coefficient_gradients(fitted, "d")[0] if "d" in fitted.structure.bases else 0
        estimate, gradient = (
            -base.estimate / scale,
            (base.estimate * of_log_scale - base.gradient) / scale,
        )
        model, linearised = self.intervals.under_model(estimate, gradient), Linearised(gradient)
        plain = Quantity(estimate, linearised, model, self.intervals.robust(estimate, linearised))
        ratio, error = self._carried(plain, base), self.intervals.wald_errors(gradient[None]).item()
        return LogHazardRatio(estimate, error, ratio.model, ratio.robust)

    def evidence_on(self, coefficient: Coefficient) -> Quantity | None:
        """What its conclusion rests on: a conditional estimate, a likelihood bound, or its own."""
        bound = self._bounds.get((coefficient.part, coefficient.term))
        if (quantity := self.of_coefficient(coefficient)) is None:
            return Quantity.of(bound) if bound else None
        if conditional := coefficient.conditional:
            model, robust = conditional.interval, conditional.robust
            doubt = Note("robust_wider", {"ratio": robust.width / model.width})
            return Quantity(conditional.estimate, quantity.linearised, model, robust, doubt)
        return replace(quantity, doubt=bound.doubt) if bound else quantity

    def separated_effect(self, change: Change, scale: AnswerScale = "ratio") -> Bound | None:
        """For a change that has no contrast, because it makes the outcome certain."""
        return None if self.conditional else self.separation.effect(change, scale)

    def test_beyond_wald(
        self, whole: Array, higher: Array, columns: Collection[str], parts: Sequence[str]
    ) -> WholeTest | None:
        """That the `whole` quantities are zero, given the `higher`, where Wald's test of the fit
        would leave out a separated level of either, or be inflated by small strata."""
        flat = self.separation.fitted.fit.flat
        lost, lost_above = (len(each) - len(bounded(each, flat)) for each in (whole, higher))
        if lost > lost_above or (lost and not self.conditional):
            return self.separation.test(whole, higher, columns, parts, separated=lost > lost_above)
        if conditional := self.conditional:
            gradients = np.array([self._gradients["mean", term] for term in conditional.terms])
            return conditional.test(self.intervals, gradients, whole, higher)
        return None

    @cached_property
    def _gradients(self) -> dict[tuple[str, str], Array]:
        return {(part, term): own for (part, term), own in gradients_by_term(self.fitted).items()}

    @property
    def leads_with_robust(self) -> bool:
        jackknife = self.intervals.jackknife
        return self.fitted.model.spec.intervals == "robust" or bool(
            jackknife and jackknife.exposures
        )

    def leading(self, quantity: Quantity) -> Interval | None:
        """The interval that a reader sees first."""
        return quantity.robust if self.leads_with_robust else quantity.model

    def by_likelihood(
        self, gradient: Array, value: float
    ) -> tuple[Interval, Interval | None] | None:
        """The two intervals of a quantity that is a multiple of one coefficient, where that has
        too few events for Wald's. Tables then cannot disagree about it."""
        skewed = [each for each in self.coefficients if each.interval_method == "likelihood"]
        for coefficient, factor in self.multiples(gradient, skewed):
            if coefficient.interval and coefficient.estimate is not None:
                shift = value - factor * coefficient.estimate
                robust = coefficient.robust and _rescaled(coefficient.robust, factor, shift)
                return _rescaled(coefficient.interval, factor, shift), robust
        return None

    def multiples(
        self, gradient: Array, among: Sequence[Coefficient]
    ) -> Iterator[tuple[Coefficient, float]]:
        """Any coefficient that a quantity follows alone, with the factor."""
        for coefficient in (each for each in among if (each.part, each.term) in self._gradients):
            theirs = self._gradients[coefficient.part, coefficient.term]
            factor = float(gradient @ theirs / (theirs @ theirs))
            if np.linalg.norm(gradient - factor * theirs) < _PARALLEL * np.linalg.norm(gradient):
                yield coefficient, factor

    def by_delta_method(self, estimate: float, linearised: Linearised) -> Quantity:
        """With a coefficient's intervals, if it is just a multiple of one that needs its own."""
        intervals, gradient = self.intervals, linearised.gradient
        estimate = without_noise(estimate, intervals.wald_errors(gradient[None])[0])
        borrowed = None if linearised.baseline else self.by_likelihood(gradient, estimate)
        if borrowed and (borrowed[0].lower * borrowed[0].upper > 0) == (borrowed[0].p_value < 0.05):
            return self._quantity(estimate, linearised, *borrowed)
        model = self.under_model(estimate, linearised)
        return self._quantity(estimate, linearised, model, intervals.robust(estimate, linearised))

    def under_model(self, estimate: float, linearised: Linearised) -> Interval:
        error, df = self.intervals.small_sample.error_and_df(linearised.gradient)
        return t_interval(estimate, float(np.hypot(error, linearised.baseline_error)), df)

    def _quantity(
        self, estimate: float, linearised: Linearised, model: Interval, robust: Interval | None
    ) -> Quantity:
        jackknife, gradients = self.intervals.jackknife, linearised.guiding_gradient[None]
        missing = jackknife is not None and jackknife.is_over_missing_units(gradients)
        return Quantity(estimate, linearised, model, robust, over_missing_units=missing)

    def of_coefficient(self, own: Coefficient) -> Quantity | None:
        gradient = self._gradients.get((own.part, own.term))
        if own.estimate is None or (interval := own.interval) is None:
            return None
        gradient = np.zeros(len(self.intervals.wald_covariance)) if gradient is None else gradient
        return self._quantity(own.estimate, Linearised(gradient), interval, own.robust)

    def contrasts(
        self, changes: Sequence[Change], rows: pd.Index | None = None
    ) -> Contrasts | None:
        """Those of `effects.contrasts`. There are none where small strata were conditioned on,
        since an average would need their own coefficients."""
        if self.conditional:
            return {c: None for c in changes if terms_with(self.fitted.model, c.column)}
        if rows is not None and not self.fitted.model.frame.index.isin(rows).all():
            return contrasts(self.intervals, changes, rows)
        if (key := tuple(changes)) not in self._contrasts:
            known = {c: x for each in self._contrasts.values() for c, x in (each or {}).items()}
            if all(change in known for change in changes):
                return {change: known[change] for change in changes}
            self._contrasts[key] = contrasts(self.intervals, changes)
        return self._contrasts[key]

    @property
    def is_penalised(self) -> bool:
        return self.fitted.model.spec.estimation == "firth"

    def of_change(
        self, change: Change, contrast: Contrast, as_ratio: bool, *, of_odds: bool = False
    ) -> Quantity:
        """With `of_odds`, the contrast holds the odds of the change's averages."""
        if (contrast, as_ratio) not in self._effects:
            quantity = self._of_change(change, contrast, as_ratio)
            if self.is_penalised:
                scale: AnswerScale = (
                    "odds_ratio" if of_odds else "ratio" if as_ratio else "difference"
                )
                quantity = self.penalised([(1, change)], quantity, scale)
            self._effects[contrast, as_ratio] = quantity
        return self._effects[contrast, as_ratio]

    def penalised(
        self, changes: WeightedChanges, quantity: Quantity, scale: AnswerScale
    ) -> Quantity:
        """With the profile of Firth's likelihood. Where only the penalty keeps an effect finite,
        leaving out a unit hardly moves it, so the robust interval spans the likelihood's bound."""
        if (model := self._profile(changes, quantity, scale)) is None:
            return quantity
        (weight, change), plain = changes[0], self.separation.fitted
        if len(changes) == 1 and plain.fit.flat.size and change.predicted == "mean":
            finite = (contrasts(Intervals(plain), [change]) or {}).get(change)
            if not finite and (bound := self.separation.effect(change, scale)):
                robust = bound.robust and spanning(_rescaled(bound.robust, weight, 0), model)
                return replace(quantity, model=model, robust=robust, doubt=bound.doubt)
        if (robust := quantity.robust) is None:
            return replace(quantity, model=model)
        if np.isinf(robust.width):
            return replace(quantity, model=model, robust=spanning(robust, model))
        factor = robust.width / quantity.model.width
        carrier = self.carrier(change)
        if carrier and carrier.robust and carrier.interval and np.isfinite(carrier.robust.width):
            factor = carrier.robust.width / carrier.interval.width
        return replace(
            quantity, model=model, robust=stretched(model, quantity.estimate, factor, robust)
        )

    def with_few_events(self, changes: WeightedChanges, quantity: Quantity) -> Quantity:
        """A difference whose intervals reach at least as far as its profile. Wald's are too short
        there, which would pass for equivalence."""
        if (profile := self._profile(changes, quantity, "difference")) is None:
            return quantity
        robust = quantity.robust and widened_to(quantity.robust, profile)
        return replace(quantity, model=widened_to(quantity.model, profile), robust=robust)

    def function_of(
        self, changes: WeightedChanges, quantity: Quantity, scale: AnswerScale
    ) -> Function | None:
        """The quantity at any parameters. None if it is averaged over other rows than the fit's."""
        fit, gradients = self.fitted.fit, quantity.gradient[None]
        if changes[0][1].predicted == "odds":
            return lambda at: (quantity.estimate + gradients @ (at - fit.parameters), gradients)
        function = effect_function(self.fitted, changes, scale)
        is_same = function and np.isclose(function(fit.parameters)[0][0], quantity.estimate)
        return function if is_same else None

    def _profile(
        self, changes: WeightedChanges, quantity: Quantity, scale: AnswerScale
    ) -> Interval | None:
        function = self.function_of(changes, quantity, scale)
        error = float(self.intervals.wald_errors(quantity.gradient[None])[0])
        return profile_interval(self.fitted, function, error) if function and error else None

    def _of_change(self, change: Change, contrast: Contrast, as_ratio: bool) -> Quantity:
        """By the delta method. Where one coefficient carries the change, the intervals are made
        to exclude no effect exactly when that coefficient's do."""
        own = self.by_delta_method(*contrast.on_scale(as_ratio))
        carrier = self.carrier(change)
        if not carrier or contrast.may_tie or not (base := self.of_coefficient(carrier)):
            return own
        return self._carried(own, base, is_bounded=(carrier.part, carrier.term) in self._bounds)

    def _carried(self, own: Quantity, base: Quantity, *, is_bounded: bool = False) -> Quantity:
        """With Fieller's intervals, where it is the coefficient `base` over some factor."""
        intervals = self.intervals
        model = _through(own, base, base.model, self.under_model) or own.model
        if is_bounded:
            return replace(own, model=model)
        if base.robust is None:
            return replace(own, model=model, robust=None, linearised=Linearised(own.gradient))
        robust = _through(
            own,
            base,
            base.robust,
            lambda at, each: intervals.robust(at, replace(each, guide=base.gradient)),
        )
        return replace(own, model=model, robust=robust or own.robust)

    def carrier(self, change: Change) -> Coefficient | None:
        """The one coefficient that is zero exactly when the change has no effect, if any."""
        model, column = self.fitted.model, change.column
        design, terms = model.designs["m"], terms_with(model, column)
        if len(terms) != 1 or terms[0] not in design.terms or terms[0].variables != (column,):
            return None
        if isinstance(change.predicted, OverTime) and change.predicted.apart:
            return None
        # A middle category can gain from one neighbour what it loses to the other.
        if not _moves_alone(model, change) or change.predicted in range(
            1, len(model.response.categories) - 1
        ):
            return None
        if any(column in smooth.variables for smooth in design.smooths):
            return None
        own, values = list(terms[0].columns), model.frame[column]
        if len(own) > 1:
            ends = [
                np.flatnonzero(values == value_in(values, v)) for v in (change.before, change.after)
            ]
            if not all(map(len, ends)):
                return None
            moved = design.matrix[ends[1][0], own] != design.matrix[ends[0][0], own]
            own = np.array(own)[moved].tolist()
        names = [design.names[k] for k in own]
        varies = any(name in term.names for term in design.random for name in names)
        if len(own) != 1 or (varies and not self.fitted.structure.is_gaussian):
            return None
        return next((c for c in self.coefficients if (c.part, c.term) == ("mean", names[0])), None)


def _moves_alone(model: Model, change: Change) -> bool:
    """Not so for a factor with something nested in it, or a dummy whose reference is another."""
    ties = model.ties
    dummies = (each for group in ties.linked for each in group.dummies if each.reference)
    outer = (column for columns in ties.nested.values() for column in columns)
    return change.column not in {
        *outer,
        *ties.amounts.values(),
        *(column for each in dummies for column in each.high),
    }


def _rescaled(interval: Interval, factor: float, shift: float) -> Interval:
    lower, upper = sorted(shift + factor * end for end in (interval.lower, interval.upper))
    return replace(interval, std_error=abs(factor) * interval.std_error, lower=lower, upper=upper)


def _through(
    effect: Quantity,
    base: Quantity,
    interval: Interval,
    interval_of: Callable[[float, Linearised], Interval | None],
) -> Interval | None:
    """Fieller's interval for an effect that is a coefficient over a factor: the values e for which
    coefficient - e * factor could be zero. None where that has no ends."""
    if not abs(base.estimate) > 0.01 * interval.std_error > 0 or not effect.estimate:
        return None
    factor = base.estimate / effect.estimate
    slope = (base.gradient - factor * effect.gradient) / effect.estimate
    baseline, ends = effect.linearised.baseline, []
    for limit in interval.lower, interval.upper:
        end = limit / factor
        for _ in range(_ROUNDS):
            share = np.array([[end * factor / effect.estimate]])
            excess = Linearised(
                base.gradient - end * slope, baseline=baseline and baseline.combined(share)
            )
            if (found := interval_of(0.0, excess)) is None:
                return None
            margin = (limit - base.estimate) * found.std_error / interval.std_error
            end, before = (base.estimate + margin) / factor, end
            if abs(end - before) <= 1e-6 * abs(end - effect.estimate):
                break
        else:
            return None
        ends.append(end)
    own = interval_of(0.0, Linearised(effect.gradient, baseline=baseline))
    return own and replace(interval, std_error=own.std_error, lower=min(ends), upper=max(ends))
