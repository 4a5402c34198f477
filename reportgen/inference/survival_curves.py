"""A model's curve of survival, averaged over subjects, and the risks and times that it gives.

A Cox model's baseline is Breslow's, with Efron's rule for ties. It moves with the coefficients, and
has an error of its own, which under the model is independent of theirs (Tsiatis 1981).
Under random terms, each subject's curve is averaged over what its cluster's effects may be.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import optimize

from reportgen.core.arrays import Array
from reportgen.core.errors import FitError
from reportgen.engine.families.cox import Cox
from reportgen.engine.fitting.fitted import fit_model
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.fitting.partial.cox import CoxLikelihood
from reportgen.engine.model import Model
from reportgen.engine.model.censored import strata_codes
from reportgen.engine.model.follow_up import FollowUp, censoring_of, follow_ups, rows_by_code
from reportgen.engine.model.ties import Mixture
from reportgen.inference.averages import AverageResponse
from reportgen.inference.covariance import estimate_count
from reportgen.inference.delta_method import Estimand
from reportgen.inference.frailties import frailties_of
from reportgen.inference.intervals import Intervals, critical_value
from reportgen.inference.jackknife import BaselineError, LeaveOneOut
from reportgen.inference.leverage import FULL_LEVERAGE, leverages
from reportgen.inference.new_rows import (
    LinearPredictor,
    OverTime,
    PredictionRows,
    average_rows,
    in_own_clusters,
    measured_from,
    point_estimates,
    random_columns,
)
from reportgen.inference.predictions import linearise, predict
from reportgen.inference.refits import by_one_step
from reportgen.inputs.formula.design import Strata

_MOST_NODES = 600  # more distinct values are interpolated, to about five digits
_STEP = 1e-5  # as a share of a time


@dataclass(frozen=True)
class Standard:
    """The `rows` that a curve is averaged over, with their `weights` and `strata`."""

    weights: Array
    rows: PredictionRows
    strata: Array


@dataclass(frozen=True)
class Summary:
    """Of one curve. A median `is_open` if follow-up ends before its interval does. Where events are
    tied at it, it could move only by a whole `step`."""

    estimand: Estimand
    is_open: bool = False
    step: float = 0.0


def _shifted(rows: PredictionRows, added: Array) -> PredictionRows:
    mean = rows.linear["m"]
    return replace(rows, linear={**rows.linear, "m": replace(mean, offset=mean.offset + added)})


class Curves:
    """Of one fit, from the time `start`. This one is for a family that has a distribution."""

    def __init__(self, intervals: Intervals, start: float) -> None:
        self.intervals, self.fitted, self.start = intervals, intervals.fitted, start
        self._estimates, self._frailties = point_estimates(self.fitted), frailties_of(self.fitted)

    def standard(self, chosen: Array, mixture: Mixture) -> list[Standard]:
        """The `chosen` rows' subjects, with some columns set."""
        average = AverageResponse(Intervals(self.fitted), chosen, OverTime("risk"))
        strata = strata_codes(self.fitted.model.designs["m"])[average.chosen]
        return [
            Standard(share * weights, _shifted(rows, added[average.chosen]), strata)
            for weights, rows in average.weighted_rows(mixture)
            for share, added in self._frailties.points()
        ]

    def end(self, standard: Sequence[Standard]) -> float:
        """Of the follow-up of their shortest stratum."""
        return min(self._ends[code] for each in standard for code in np.unique(each.strata))

    @cached_property
    def _ends(self) -> list[float]:
        model = self.fitted.model
        return [f.end(self.start) for f in follow_ups(model, strata_codes(model.designs["m"]))]

    def risks(self, standard: Sequence[Standard], times: Array) -> Array:
        def by(time: float, each: Standard) -> float:
            rows = replace(each.rows, predicted=OverTime("risk", time, self.start))
            return float(each.weights @ predict(self._estimates, rows))

        return np.array([sum(by(time, each) for each in standard) for time in times])

    def summary(self, standard: Sequence[Standard], what: OverTime) -> Estimand:
        """A risk, or a restricted mean."""
        value, gradient = 0.0, np.zeros(len(self._estimates))
        for each in standard:
            prediction = linearise(self._estimates, replace(each.rows, predicted=what))
            value += each.weights @ prediction.values
            gradient += prediction.gradient_of_sum(each.weights)
        return Estimand(np.array([value]), gradient[None], {})

    def median(self, standard: Sequence[Standard], end: float) -> Summary:
        """Infinite if the risk is still under a half at the `end`. Its errors are those of the risk
        at that time, over the curve's slope."""
        (last,) = self.risks(standard, np.array([end]))
        if not last >= 0.5:
            risk = self.summary(standard, OverTime("risk", end, self.start))
            return Summary(risk.map(lambda value: value + np.inf))
        time = self._time_of_half(standard, end)
        risk = self.summary(standard, OverTime("risk", time, self.start))
        slope = self._slope(standard, time, risk, end)
        is_open = risk.baseline and last < 0.5 + self._margin(risk)
        median = risk.map(lambda value: time - (value - risk.values[0]) / slope)
        return Summary(median, bool(is_open), self._step_to(time))

    def _step_to(self, time: float) -> float:
        return 0.0

    def _margin(self, risk: Estimand) -> float:
        return critical_value(np.inf) * risk.wald_error(self.intervals)

    def _time_of_half(self, standard: Sequence[Standard], end: float) -> float:
        def excess(time: float) -> float:
            return float(self.risks(standard, np.array([time]))[0] - 0.5)

        return float(optimize.brentq(excess, self.start, end, xtol=1e-12 * end))

    def _slope(
        self, standard: Sequence[Standard], time: float, risk: Estimand, end: float
    ) -> float:
        times = time + (time - self.start) * _STEP * np.array([-1, 1])
        return float((np.diff(self.risks(standard, times)) / np.diff(times))[0])


class CoxCurves(Curves):
    """Arrays by row give an event's part in its stratum's baseline."""

    def __init__(self, intervals: Intervals, start: float) -> None:
        super().__init__(intervals, start)
        fitted, censoring = self.fitted, censoring_of(self.fitted.model)
        self._times, self._strata = censoring.lower, strata_codes(fitted.model.designs["m"])
        own = in_own_clusters(fitted, np.arange(fitted.structure.rows))
        own, self._origins = _shifted(own, self._frailties.log_mean), average_rows(fitted)
        self._own = measured_from(own, self._origins[self._strata]).linear["m"]
        likelihood = fitted.structure.likelihood
        assert isinstance(likelihood, CoxLikelihood)
        derivatives = likelihood.at(fitted.responses, self._own.at(self._estimates)[None])
        self._derivatives = derivatives
        self._increments = derivatives.risk_sets.by_row(derivatives.increments)[0]
        counts = censoring.exact & ((self._times > start) | (censoring.entry is None))
        self._events = [
            rows[counts[rows]][np.argsort(self._times[rows[counts[rows]]], kind="stable")]
            for rows in rows_by_code(self._strata)
        ]

    def _linear(self, each: Standard) -> LinearPredictor:
        return measured_from(each.rows, self._origins[each.strata]).linear["m"]

    def _by_stratum(self, each: Standard) -> Iterator[tuple[Array, Array, Array, "_Survivals"]]:
        """The places and predictors of its rows, and the stratum's events in order."""
        eta = self._linear(each).at(self._estimates)
        for places in rows_by_code(each.strata):
            events = self._events[each.strata[places[0]]]
            hazards = np.append(0, np.cumsum(self._increments[events]))
            yield (
                places,
                eta[places],
                events,
                _Survivals(eta[places], each.weights[places], hazards),
            )

    def risks(self, standard: Sequence[Standard], times: Array) -> Array:
        return 1 - np.sum(
            [
                survivals.averages[np.searchsorted(self._times[events], times, "right")]
                for each in standard
                for _, _, events, survivals in self._by_stratum(each)
            ],
            axis=0,
        )

    def summary(self, standard: Sequence[Standard], what: OverTime) -> Estimand:
        value, gradient = 0.0, np.zeros(len(self._estimates))
        by_increment = np.zeros(len(self._times))
        for each in standard:
            by_eta = np.zeros(len(each.weights))
            for places, _, events, survivals in self._by_stratum(each):
                times = self._times[events]
                if what.kind == "risk":
                    last = np.searchsorted(times, what.horizon, "right")
                    widths = 1.0 * (np.arange(len(times) + 1) == last)
                else:
                    widths = np.diff(np.minimum([self.start, *times, np.inf], what.horizon))
                value += widths @ survivals.averages
                by_eta[places], by_hazard = survivals.slopes(widths)
                by_increment[events] += np.cumsum(by_hazard[::-1])[::-1][1:]
            linear = self._linear(each)
            gradient += by_eta @ linear.columns @ linear.to_coefficients
        pulls, influence = self._pulls(by_increment)
        gradient -= pulls @ self._own.columns @ self._own.to_coefficients
        error = self._error(by_increment * self._increments, pulls, influence)
        total = Estimand(np.array([value]), gradient[None], {}, baseline=error)
        return total.map(lambda survival: 1 - survival) if what.kind == "risk" else total

    def _pulls(self, by_increment: Array) -> tuple[Array, Array]:
        """How far each row lowers the quantity by being at risk, and its influence in all."""
        derivatives, risk_sets = self._derivatives, self._derivatives.risk_sets
        amounts = risk_sets.by_slot(by_increment[None]) * derivatives.increments
        pulls = (derivatives.risks * risk_sets.exposures(amounts / derivatives.at_risk))[0]
        return pulls, risk_sets.by_row(risk_sets.tie_means(amounts))[0] - pulls

    def _error(self, noise: Array, pulls: Array, influence: Array) -> BaselineError:
        """The clusters' fitted effects take up most of the error in the baseline's level, which a
        new draw of clusters would bring. That is put back, as the error of a weighted mean."""
        expected, levels = self._derivatives.expected[0], []
        residuals = self._derivatives["m"][0]
        for block, term in zip(
            self.fitted.random_blocks, random_columns(self.fitted), strict=False
        ):
            events = np.bincount(block.term.codes, expected)
            weights = events / (1 + events * term.variance(self._estimates).mean())
            levels.append(max(1 / weights.sum() - 1 / events.sum(), 0))
        of_level = pulls.sum() * sum(levels) * residuals
        changes = {
            clustering: self._without_each(clustering, noise, pulls, influence)
            - np.bincount(clustering.codes, of_level)
            for clustering in (
                self.intervals.jackknife.clusterings if self.intervals.jackknife else ()
            )
        }
        return BaselineError(
            np.append(noise, pulls.sum() * np.sqrt(levels))[None],
            {clustering: each[None] for clustering, each in changes.items()},
        )

    @np.errstate(all="ignore")
    def _without_each(
        self, clustering: LeaveOneOut, noise: Array, pulls: Array, influence: Array
    ) -> Array:
        """A unit's influence on a stratum grows with its share of those at risk there. One that is
        a whole stratum shows nothing of that baseline's error, so the model's stands in."""
        count = self._strata.max() + 1
        cells, pairs = pd.factorize(clustering.codes * count + self._strata)
        units, strata = np.divmod(pairs, count)
        shares = np.bincount(cells, pulls) / np.bincount(self._strata, pulls)[strata]
        whole = np.sqrt(np.bincount(cells, noise**2))
        part = -np.bincount(cells, influence) / (1 - np.nan_to_num(shares))
        return np.bincount(units, np.where(shares > FULL_LEVERAGE, whole, part))

    def _step_to(self, time: float) -> float:
        times = self._times[np.concatenate(self._events)]
        is_tied = np.count_nonzero(times == time) > 1
        return float(time - times[times < time].max(initial=self.start)) * bool(is_tied)

    def _steps(self, standard: Sequence[Standard], end: float) -> tuple[Array, Array]:
        times = np.unique(self._times[np.concatenate(self._events)])
        return times[times <= end], self.risks(standard, times[times <= end])

    def _time_of_half(self, standard: Sequence[Standard], end: float) -> float:
        times, risks = self._steps(standard, end)
        return float(times[np.argmax(risks >= 0.5)])

    def _slope(
        self, standard: Sequence[Standard], time: float, risk: Estimand, end: float
    ) -> float:
        """A curve of steps has none, so it is taken across the risk's own interval (Woodruff
        1952)."""
        times, risks = self._steps(standard, end)
        margin = self._margin(risk)
        ends = np.clip([0.5 - margin, 0.5 + margin], 0, risks[-1])
        span = np.diff(np.interp(ends, [0, *risks], [self.start, *times]))
        return float((np.diff(ends) / span)[0])


class _Survivals:
    """Of rows with predictors `eta`, at each of a baseline's cumulative `hazards`."""

    def __init__(self, eta: Array, weights: Array, hazards: Array) -> None:
        self._eta, self._weights, self._hazards = eta, weights, hazards
        self._etas, self._levels = _nodes(eta), _nodes(hazards)
        self._rates, self._shares = np.exp(self._etas), _shared_out(eta, weights, self._etas)
        self._table = np.exp(-np.outer(self._rates, self._levels))
        self.averages = np.interp(hazards, self._levels, self._shares @ self._table)

    def slopes(self, widths: Array) -> tuple[Array, Array]:
        """Of `widths @ averages`, in each predictor and in each cumulative hazard."""
        spans = _shared_out(self._hazards, widths, self._levels) * self._levels
        by_eta = np.interp(self._eta, self._etas, self._rates * (self._table @ spans))
        by_hazard = np.interp(self._hazards, self._levels, self._shares * self._rates @ self._table)
        return -self._weights * by_eta, -widths * by_hazard


def _nodes(values: Array) -> Array:
    """Half are spread evenly, and half as the values are."""
    distinct = np.unique(values)
    if len(distinct) <= _MOST_NODES:
        return distinct
    shares = np.linspace(0, 1, _MOST_NODES // 2)
    return np.union1d(np.quantile(distinct, shares), distinct[0] + shares * np.ptp(distinct))


def _shared_out(values: Array, weights: Array, nodes: Array) -> Array:
    """Each value's weight, split between the two nodes beside it."""
    places = np.nan_to_num(np.interp(values, nodes, np.arange(len(nodes))))
    below, size = places.astype(int), len(nodes) + 1
    above = weights * (places - below)
    return (np.bincount(below, weights - above, size) + np.bincount(below + 1, above, size))[:-1]


class SeparateCurves(CoxCurves):
    """From a Cox model with the same terms, in which each level of a factor has its own baseline.
    They do not take that factor's hazards to be proportional. Its coefficients are not the model's
    own, so their errors count with the baselines'."""

    def __init__(self, intervals: Intervals, start: float, factor: str) -> None:
        model, self._factor = intervals.fitted.model, factor
        self._levels = pd.Index(model.frame[factor].unique())
        outer, self._size = (
            strata_codes(model.designs["m"]),
            estimate_count(intervals.fitted.structure),
        )
        codes = outer * len(self._levels) + self._levels.get_indexer(model.frame[factor])
        if len(np.unique(codes)) < (outer.max() + 1) * len(self._levels):
            raise FitError("Some stratum lacks a level.")
        strata = Strata((factor,), tuple(map(str, range(codes.max() + 1))), codes)
        stratified = replace(
            model,
            spec=model.spec.model_copy(update={"family": Cox.spec.name}),
            designs={"m": replace(model.designs["m"], strata=strata)},
        )
        super().__init__(Intervals(fit_model(stratified), intervals.jackknife), start)

    def standard(self, chosen: Array, mixture: Mixture) -> list[Standard]:
        def moved(each: Standard, level: object) -> Standard:
            outer = each.strata - each.strata % len(self._levels)
            return replace(each, strata=outer + self._levels.get_indexer([level])[0])

        pairs = zip(super().standard(chosen, mixture), mixture, strict=True)
        return [
            moved(each, values[self._factor]) if self._factor in values else each
            for each, (_, values) in pairs
        ]

    def summary(self, standard: Sequence[Standard], what: OverTime) -> Estimand:
        total = super().summary(standard, what)
        assert total.baseline is not None
        variances, axes = np.linalg.eigh(self.fitted.fit.covariance)
        noise = total.jacobian @ axes * np.sqrt(np.maximum(variances, 0))
        changes = {
            c: x + total.jacobian @ self._shifts[c].T for c, x in total.baseline.changes.items()
        }
        error = BaselineError(np.hstack([total.baseline.noise, noise]), changes)
        return Estimand(total.values, np.zeros((1, self._size)), {}, baseline=error)

    def _margin(self, risk: Estimand) -> float:
        return critical_value(np.inf) * risk.linearised().baseline_error

    @cached_property
    def _shifts(self) -> dict[LeaveOneOut, Array]:
        robust, fitted = self.intervals.jackknife, self.fitted
        groupings = {each: Grouping(each.codes) for each in (robust.clusterings if robust else ())}
        return {c: by_one_step(fitted, g, leverages(fitted, g))[0] for c, g in groupings.items()}


def can_be_separated(model: Model, column: str) -> bool:
    """Whether `SeparateCurves` can give each of its levels a baseline."""
    design, censoring = model.designs["m"], censoring_of(model)
    is_plain = model.designs.keys() == {"m"} and not (
        design.random or design.smooths or design.processes
    )
    has_levels = model.ties.is_categorical(column)
    is_signed_alike = model.family.spec.baseline or not design.offsets
    return is_plain and has_levels and is_signed_alike and censoring.type in ("right", "counting")


def curves_of(intervals: Intervals, start: float, apart: str | None = None) -> Curves:
    """Raises FitError if the levels of `apart` cannot each have a baseline."""
    if apart is None:
        return (CoxCurves if intervals.fitted.structure.is_partial else Curves)(intervals, start)
    if not can_be_separated(intervals.fitted.model, apart):
        raise FitError("The model cannot be stratified.")
    return SeparateCurves(intervals, start, apart)


@np.errstate(all="ignore")
def over_time(curves: Curves, chosen: Array, mixture: Mixture, what: OverTime) -> Summary:
    """NaN beyond the follow-up of a stratum, or of a level that is set. A median that lies there is
    infinite."""
    model, standard = curves.fitted.model, curves.standard(chosen, mixture)
    levels = (
        (model.frame[column] == value).to_numpy()
        for _, values in mixture
        for column, value in values.items()
        if model.ties.is_categorical(column)
    )
    ends = (FollowUp.of(model, rows).end(curves.start) for rows in levels if rows.any())
    end = min([curves.end(standard), *ends])
    if what.kind == "median":
        return curves.median(standard, end)
    known = 1 if what.horizon <= end else np.nan
    return Summary(curves.summary(standard, what).map(lambda value: known * value))
