"""Profile-likelihood bounds and likelihood-ratio tests for what has no finite estimate."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.errors import FitError, breakdown_as_fit_error
from reportgen.core.results import Interval, Note
from reportgen.core.results.answers import AnswerScale
from reportgen.core.results.effects import WholeTest
from reportgen.engine.fitting import Fitted
from reportgen.engine.model.censored import informative_events
from reportgen.inference.changes import Change, rows_of, terms_with
from reportgen.inference.coefficients import PART_NAMES, gradients_by_term
from reportgen.inference.covariance import moves_freely
from reportgen.inference.effects import MOST_EFFECTS, has_ratios
from reportgen.inference.robust import Robust
from reportgen.inference.separation.averages import TwoAverages, on_scale
from reportgen.inference.separation.constrained import Constrained, Function, constrained, linear
from reportgen.inference.separation.evidence import Scaling, Support, support
from reportgen.inference.strata import small_strata

_STIFFNESS, _STIFFNESS_OF_TESTS = 1e3, 1e6
_DOUBLINGS = 8  # of a search's first step, after which the likelihood is taken to set no limit
_PRECISION = 2e-4  # as a share of that step
_NEGLIGIBLE = 1e-3
_BESIDE_ZERO = 1e-12  # keeps an end on the side of zero that the test puts it


@dataclass(frozen=True)
class Bound:
    """On a scale where no effect is zero. The `estimate` and an end of each interval may be
    infinite. `doubt` is why the robust interval would not confirm the model's. A ratio has the two
    `averages`."""

    estimate: float
    model: Interval
    robust: Interval | None
    doubt: Note | None
    averages: Sequence[float] = ()


@dataclass(frozen=True)
class Separation:
    """`fitted` is by maximum likelihood. Each answer is None if a search fails. Its `columns` are
    the data's, which choose the units, and its `parts` are the model's."""

    fitted: Fitted
    jackknife: Robust | None
    nuisance: Collection[str] = ()
    _effects: dict[tuple[Change, AnswerScale], Bound | None] = field(
        default_factory=dict, init=False
    )

    def concerns(self, columns: Collection[str], parts: Sequence[str], size: int = 1) -> bool:
        """Whether a term of that `size` is worth its searches. Strata are not, nor is a zero part
        that has vanished altogether."""
        if any(column in self.nuisance for column in columns):
            return False
        strata = small_strata(self.fitted.model)
        if (
            not columns
            or size > MOST_EFFECTS
            or (strata and {*columns} == {*strata.term.variables})
        ):
            return False
        return list(parts) != ["z"] or bool(self.fitted.predictors.z.max() > np.log(_NEGLIGIBLE**2))

    def coefficient(
        self, gradient: Array, step: float, columns: Collection[str], part: str
    ) -> Bound | None:
        """`step` is a change in it that moves the linear predictor by about 1."""
        gradients = gradient[None, : self.fitted.structure.size]
        estimate = np.copysign(np.inf, gradients[0] @ self.fitted.fit.parameters)
        return self.bound(linear(gradients), float(estimate), step, columns, [part])

    def effect(self, change: Change, scale: AnswerScale = "ratio") -> Bound | None:
        """A change's difference of averages, or the logarithm of their ratio or odds ratio."""
        if (change, scale) not in self._effects:
            wanted = self.fitted.fit.flat.size and self.concerns([change.column], "m")
            function = TwoAverages.of(self.fitted, change) if wanted else None
            self._effects[change, scale] = (
                self._compared(function, change, scale) if function else None
            )
        return self._effects[change, scale]

    @np.errstate(all="ignore")
    def _compared(self, function: TwoAverages, change: Change, scale: AnswerScale) -> Bound | None:
        """None too where the scale has no value, as for a ratio of two zeros."""
        model, column = self.fitted.model, change.column
        means, gradients = function.averages(self.fitted.fit.parameters)
        if not (has_ratios(model) and np.isfinite(means).all()):
            return None
        free = moves_freely(self.fitted, gradients) & (means < _NEGLIGIBLE * means.max())
        free |= means < _NEGLIGIBLE**4 * means.max()  # where no gradient is left
        usual = model.response.values.sum() / model.ties.sizes.sum()
        means = np.where(free, 0, np.where(np.abs(means - 1) < _NEGLIGIBLE**2, 1, means))
        if means.max() < _NEGLIGIBLE**2 * usual:
            means = np.zeros(2)
        both_certain = not means.any() or (model.family.has_trials and (means == 1).all())
        if not (both_certain or abs(np.diff(np.log(means))[0]) > _NEGLIGIBLE**2):
            return None
        terms = terms_with(model, column)
        parts = [p for p, d in model.designs.items() if any(term in d.terms for term in terms)]
        estimate = float(np.diff(on_scale(means, scale)[0])[0])
        if np.isnan(estimate):
            return None
        one_event = 1 / model.ties.sizes[rows_of(model, change)].sum()
        step = 1.0 if np.isinf(estimate) else abs(estimate) or float(one_event)
        bound = self.bound(partial(function, scale=scale), estimate, step, [column], parts)
        return bound and replace(bound, averages=means.tolist())

    def bound(
        self,
        function: Function,
        estimate: float,
        step: float,
        columns: Collection[str],
        parts: Sequence[str],
    ) -> Bound | None:
        """For any one function of the parameters, of which `step` is a notable change."""
        with suppress(FitError), breakdown_as_fit_error():
            profile = _Profile(self.fitted, function, estimate, step)
            model = profile.interval(self._under_model(columns))
            if (weakest := self._weakest(profile.null, columns, parts)) is None:
                return Bound(estimate, model, None, None)
            robust = profile.interval(weakest.scaling) if weakest.scaling else None
            return Bound(estimate, model, robust, weakest.doubt)
        return None

    def test(
        self,
        whole: Array,
        higher: Array,
        columns: Collection[str],
        parts: Sequence[str],
        *,
        separated: bool,
    ) -> WholeTest | None:
        """That the quantities with the gradients `whole` are zero, given that the `higher` are.
        They are `separated` if they then still have no finite estimate."""
        if not self.concerns(columns, parts):
            return None
        with suppress(FitError), breakdown_as_fit_error():
            null, count = self._without(whole), len(whole) - len(higher)
            fall = max(null.fall - (self._without(higher).fall if len(higher) else 0), 0)
            weakest = self._weakest(null, columns, parts)
            # Williams' correction, since chi-squared rejects too often with few events a level.
            factor = 1 + (count + 2) / (6 * self._events) * (count > 1)
            scaling = weakest.scaling if weakest else None
            robust = scaling.test(fall / factor, count, separated=separated) if scaling else None
            return WholeTest(
                count,
                self._under_model(columns).test(fall, count, separated=separated),
                robust,
                by_likelihood=True,
            )
        return None

    def _without(self, gradients: Array) -> Constrained:
        axes = np.linalg.qr(gradients[:, : self.fitted.structure.size].T).Q.T
        return constrained(self.fitted, linear(axes), 0, _STIFFNESS_OF_TESTS)

    @property
    def _events(self) -> float:
        """Of the rarer kind, where there are two."""
        model, y = self.fitted.model, self.fitted.model.response.values
        if model.family.censored:
            return max(float(informative_events(model.response)), 1)
        rarer = min(y.sum(), np.sum(model.trials - y)) if model.family.has_trials else np.sum(y > 0)
        return max(float(rarer), 1)

    def _under_model(self, columns: Collection[str]) -> Scaling:
        """Small fixed strata inflate a likelihood ratio as they do an estimate. So do other
        predictors' slopes that have run off, since enough of those can separate any few events."""
        fitted, model = self.fitted, self.fitted.model
        design, gradients = model.designs["m"], gradients_by_term(fitted)
        slopes = [
            gradients[key]
            for term in design.terms
            if not {*columns} & {*term.variables}
            if not all(map(model.ties.is_categorical, term.variables))
            for k in term.columns
            if (key := (PART_NAMES["m"], design.names[k])) in gradients
        ]
        inflation = strata.inflation if (strata := small_strata(model)) else 1.0
        if not slopes:
            return Scaling(inflation)
        free = int(moves_freely(fitted, np.array(slopes)).sum())
        return Scaling(inflation * (1 + free / self._events))

    def _weakest(
        self, null: Constrained, columns: Collection[str], parts: Sequence[str]
    ) -> Support | None:
        if self.jackknife is None:
            return None
        exposed = (e for e in self.jackknife.exposures if {*e.predictor.columns} & {*columns})
        jackknives = [each.jackknife for each in exposed] or [self.jackknife.modelled]
        units = dict.fromkeys(c.units for each in jackknives for c in each.clusterings)
        weakest = max(
            (support(self.fitted, null, each, parts) for each in units),
            key=lambda each: each.scaling.critical_fall if each.scaling else np.inf,
        )
        if (scaling := weakest.scaling) is None:
            return weakest
        dispersion = max(scaling.dispersion, self._under_model(columns).dispersion)
        return replace(weakest, scaling=replace(scaling, dispersion=dispersion))


class _Profile:
    """The fall in log-likelihood at each value of one function. Every search starts from the
    `null` fit, where the function is zero. If zero is the estimate, that fit has no slope. Searches
    then start afresh, and `null` is a `step` away."""

    def __init__(self, fitted: Fitted, function: Function, estimate: float, step: float) -> None:
        self._fitted, self._function, self._estimate, self._step = fitted, function, estimate, step
        self.null = constrained(fitted, function, 0 if estimate else step, _STIFFNESS / step**2)
        self._falls = {0.0: self.null.fall, estimate: 0.0}

    def interval(self, scaling: Scaling) -> Interval:
        side, critical = float(np.sign(self._estimate)), scaling.critical_fall
        if not side:
            lower, upper = (self._end(0.0, direction, critical) for direction in (-1, 1))
            return Interval(np.nan, lower, upper, 1.0)
        clear = self.null.fall > critical
        near, far = self._end(0.0, side if clear else -side, critical), self._estimate
        if np.isfinite(far):
            far = self._end(far, side, scaling.usual_fall)
        test = scaling.test(self.null.fall)
        return Interval(np.nan, min(near, far), max(near, far), test.p_value, test.denominator_df)

    def _fall(self, target: float) -> float:
        if target not in self._falls:
            stiffness = _STIFFNESS / min(self._step, abs(target - self._estimate)) ** 2
            near = self.null if self._estimate else None
            fit = constrained(self._fitted, self._function, target, stiffness, near)
            self._falls[target] = fit.fall
        return self._falls[target]

    def _end(self, start: float, direction: float, fall: float) -> float:
        """The first value in that direction at which the log-likelihood has fallen so far."""
        from scipy.optimize import brentq  # slow to import, and most models never need it

        def excess(target: float) -> float:
            return float(np.sqrt(self._fall(target)) - np.sqrt(fall))

        inner = start
        with suppress(FitError):
            for outer in start + direction * self._step * 2.0 ** np.arange(_DOUBLINGS):
                if excess(inner) * excess(outer) <= 0:
                    end = brentq(excess, inner, outer, xtol=_PRECISION * self._step)
                    return float(end or direction * _BESIDE_ZERO)
                inner = outer
        # Where the search gives out, the last value that it ruled out is still a safe bound.
        return float(inner or direction * _BESIDE_ZERO) if excess(inner) > 0 else direction * np.inf
