"""What only tonight's fit can say of an earlier run. Results hold no fit, so it is made again."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reportgen.analysis.answers.measures import Measure
from reportgen.analysis.answers.planner import Planner
from reportgen.analysis.answers.plans import Comparison, Plan
from reportgen.analysis.risk import cluster_codes
from reportgen.core.arrays import Array
from reportgen.core.parallel import one_blas_thread
from reportgen.core.results.comparable_estimates import TermMix
from reportgen.engine.fitting import fit_model
from reportgen.engine.model import Model
from reportgen.engine.model.study import Study
from reportgen.engine.model.ties import Mixture
from reportgen.inference.averages import AverageResponse
from reportgen.inference.changes import rows_of
from reportgen.inference.covariance import moves_freely
from reportgen.inference.effects import mixture_of, mixtures_of
from reportgen.inference.intervals import Intervals
from reportgen.inference.new_rows import LinearPredictor, Predicted, point_estimates
from reportgen.inference.predictions import predict
from reportgen.inference.predictor_mix import columns_at_mix
from reportgen.inputs.formula import FormulaError
from reportgen.monitoring.gates.answers import StatedAnswer, about


@dataclass(frozen=True, eq=False)
class Refit:
    """Of the model with this `name`, in the `study` whose results were written."""

    study: Callable[[], Study]
    name: str
    _plans: dict[str, Plan] = field(default_factory=dict)

    @cached_property
    def _model(self) -> Model:
        model = self.study().models[self.name]
        assert isinstance(model, Model)
        return model

    @cached_property
    def _intervals(self) -> Intervals:
        with one_blas_thread():
            return Intervals(fit_model(self._model))

    def rise(
        self, gaps: Mapping[str, float], start: Sequence[TermMix], end: Sequence[TermMix]
    ) -> tuple[float, float] | None:
        """How the level rises, with its standard error, as the named columns move by their `gaps`
        and the learnt terms from one mix to another. None if this fit cannot tell."""
        if not gaps.keys() <= {*self._model.designs["m"].names}:
            return None
        try:
            step = columns_at_mix(self._model, gaps, end) - columns_at_mix(self._model, {}, start)
        except FormulaError:
            return None
        if not step.any():
            return 0.0, 0.0
        fitted = self._intervals.fitted
        linear = LinearPredictor.of(fitted, "m", step)
        rise = linear.at(point_estimates(fitted)).item()
        if np.isnan(rise) or moves_freely(fitted, linear.gradients).any():
            return None
        return rise, self._intervals.wald_errors(linear.gradients).item()

    def mix_error(self, answer: StatedAnswer) -> float:
        """An answer is an average over the rows, and its interval takes them as given. This is
        its standard error from which rows were drawn, by the delta method."""
        if self._model.has_event_times:
            return 0.0  # a ratio is between rows that are alike, and a risk's own error is larger
        plan = self._plan(answer.question)
        influence = np.zeros(len(self._model.frame))
        with suppress(FormulaError), np.errstate(all="ignore"):
            for comparison in (each for each in plan.comparisons if about(each) == answer.about):
                influence += self._influence(plan, comparison, answer)
        sums = (np.bincount(codes, influence) for codes in cluster_codes(self._model).values())
        return float(np.nan_to_num(max(map(np.linalg.norm, (influence, *sums)))))

    def _plan(self, question: str) -> Plan:
        if question not in self._plans:
            planner = Planner(self._model, config := self.study().config)
            self._plans[question] = planner.plan(question, config.questions[question])
        return self._plans[question]

    def _influence(self, plan: Plan, comparison: Comparison, answer: StatedAnswer) -> Array:
        model, influence = self._model, np.zeros(len(self._model.frame))
        if answer.scale == "value":
            (span,) = comparison.changes
            rows = np.flatnonzero(rows_of(model, span))
            solved = mixture_of(model, {**dict(span.held), span.column: answer.value})
            at = AverageResponse(self._intervals, rows).at(solved).estimand
            error = answer.estimate.error / (answer.estimate.widening or 1)
            per_mean = error / self._intervals.wald_errors(at.jacobian)
            influence[rows] = per_mean * self._departures(rows, solved, "mean")[1]
            return influence
        measure = next((each for each in plan.measures if each.name == answer.scale), None)
        if measure is None or measure.predicted == "odds":
            return influence  # odds are compared between rows that are alike
        predicted: Predicted = "mean"
        if answer.category is not None:
            predicted = model.response.categories.index(answer.category)
        for part in comparison.parts:
            rows = np.flatnonzero(rows_of(model, part.change))
            for sign, end in zip((-1, 1), mixtures_of(model, part.change) or (), strict=False):
                mean, parts = self._departures(rows, end, predicted)
                influence[rows] += sign * part.weight * _derivative(measure, mean) * parts
        return influence

    def _departures(self, rows: Array, at: Mixture, predicted: Predicted) -> tuple[float, Array]:
        """The average over these rows, and each one's weighted departure from it."""
        estimates = point_estimates(self._intervals.fitted)
        parts = AverageResponse(self._intervals, rows, predicted).weighted_rows(at)
        amounts = np.sum([weights * predict(estimates, each) for weights, each in parts], axis=0)
        return amounts.sum(), amounts - amounts.sum() * sum(weights for weights, _ in parts)


def _derivative(measure: Measure, mean: float) -> float:
    """Of an average, as it enters a difference or the logarithm of a ratio."""
    if measure.base:
        return float(np.log(measure.base) * measure.base ** (mean * (measure.name != "ratio")))
    return 1 / {"ratio": mean, "odds_ratio": mean * (1 - mean)}.get(measure.name, 1)
