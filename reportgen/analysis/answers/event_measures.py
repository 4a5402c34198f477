"""The measures that answer a question about event times, and the span of time that they cover."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.analysis.answers.measures import Measure, check_margin
from reportgen.core.privacy import Coarsening
from reportgen.core.results import Note
from reportgen.core.results.answers import AnswerScale
from reportgen.engine.model import Model
from reportgen.engine.model.censored import strata_codes
from reportgen.engine.model.follow_up import (
    FollowUp,
    follow_ups,
    has_other_events,
    has_parallel_rows,
    start_of,
    time_unit,
    usual_horizon,
    why_no_curve,
)
from reportgen.inference.changes import only_modifies
from reportgen.inference.effects import can_predict
from reportgen.inference.new_rows import OverTime, Relative, relative_quantity
from reportgen.inference.survival_curves import can_be_separated
from reportgen.inputs.config import Config, QuestionSpec
from reportgen.inputs.config.fields import SpecError
from reportgen.inputs.config.suggest import quote

_RATIOS: dict[AnswerScale, Relative] = {"hazard_ratio": "hazard", "time_ratio": "time"}
_NO_CURVE = {
    "changing": "a subject's predictors change from row to row",
    "recurring": "a subject can have the event again",
    "short": "some stratum or level never has enough subjects at risk",
}


@dataclass(frozen=True)
class EventMeasures:
    """`varying` is the note of a check that found the effect to change over time."""

    spec: QuestionSpec
    model: Model
    config: Config
    varying: Note | None = None

    @cached_property
    def measures(self) -> list[Measure]:
        """Raises SpecError for a scale or a horizon that the model or the data cannot give."""
        spec = self.spec
        if spec.solve:
            message = "Event times have no one expected value to solve for."
            raise SpecError(message, "Ask about the column with `effect`.", ("solve",))
        measures = [self._measure(name) for name in spec.scale or self._usual_scales()]
        if spec.margin is not None:
            if not spec.scale:
                message = f"A `margin` of {spec.margin:g} could be on any of several scales."
                raise SpecError(message, "Add, for example, `scale: hazard_ratio`.", ("margin",))
            check_margin(spec, spec.margin, measures[0].name, self.model, "risk")
        return measures

    def _usual_scales(self) -> Sequence[AnswerScale]:
        """Unasked, risks are given only for levels, and only where they are what they seem."""
        spec, model = self.spec, self.model
        ratios = [name for name, of in _RATIOS.items() if can_predict(model, of)]
        suits = model.ties.is_categorical(spec.column) and not (spec.across or self._obstacle)
        suits &= not has_other_events(model) and (self._apart is not None or not self.varying)
        if spec.within and only_modifies(model, spec.within):  # a round value has no baseline
            suits &= model.ties.is_categorical(spec.within)
        if ratios and not (suits or spec.horizon):
            return ratios
        if self._apart:
            return ["restricted_mean", "difference", *ratios[:1]]
        return [*ratios, "difference"]

    def _measure(self, name: AnswerScale) -> Measure:
        model, keys = self.model, ("scale",) if self.spec.scale else ("horizon",)
        if name in _RATIOS:
            if can_predict(model, _RATIOS[name]):
                return Measure(name, _RATIOS[name])
            message = f"Model {quote(model.name)} has no one {name.replace('_', ' ')}."
            others = [other for other, of in _RATIOS.items() if can_predict(model, of)]
            raise SpecError(message, f"Use `{[*others, 'restricted_mean'][0]}`.", keys)
        obstacle = why_no_curve(model) or ("short" if self._start is None else None)
        if obstacle or self._start is None:
            message = f"No risk, mean or median can be given, since {_NO_CURVE[str(obstacle)]}."
            ratio = f"{relative_quantity(model) or 'time'}_ratio"
            raise SpecError(message, f"Use `scale: {ratio}`, with no `horizon`.", keys)
        if name == "median":
            return Measure(name, OverTime("median", np.inf, self._start, self._apart))
        horizon = self._horizon(self._start)
        if name == "restricted_mean":
            return Measure(name, OverTime("restricted_mean", horizon, self._start, self._apart))
        return Measure(name, OverTime("risk", horizon, self._start, self._apart))

    def _horizon(self, start: float) -> float:
        horizon = self.spec.horizon or self._usual_horizon
        if horizon is None:
            message = "Some stratum or level has too few subjects at risk to choose a horizon."
            raise SpecError(message, "Add `horizon`.", ("scale",))
        end = min(group.end(start) for group in self._groups(None))
        if not start < horizon <= end:
            exits = np.concatenate([group.exits for group in self._groups(None)])
            why = f"is not after {start:g}, from when enough subjects are at risk"
            if horizon > end:
                whose = "some stratum or level" if len(self._groups(None)) > 1 else "the subjects"
                why = f"is past the follow-up of {whose}"
            fix = f"Give one above {start:g} and up to {Coarsening.of(exits).fine.down(end):g}."
            raise SpecError(f"The `horizon` of {horizon:g} {why}.", fix, ("horizon",))
        return horizon

    @cached_property
    def _apart(self) -> str | None:
        """A measure that is chosen after a flag is a second chance of a clear result, so it is
        taken only where this column's own hazards were shown not to be proportional."""
        column = self.spec.column
        is_shown = self.varying and not self.varying.values.get("in_doubt")
        if not (is_shown and can_be_separated(self.model, column)):
            return None
        cells = pd.crosstab(
            strata_codes(self.model.designs["m"]), pd.factorize(self.model.frame[column])[0]
        )
        return column if cells.to_numpy().all() else None

    def _groups(self, apart: str | None) -> list[FollowUp]:
        """Each stratum, and each of the groups that the question compares."""
        frame, strata = self.model.frame, strata_codes(self.model.designs["m"])
        named = (column for key, column in self.spec.columns if key != "at")
        factors = list(filter(self.model.ties.is_categorical, named))
        groups = [strata]
        if factors:
            groups.append(frame.groupby(factors, observed=True).ngroup().to_numpy())
        if apart:
            groups.append(pd.factorize(frame[apart])[0] * (strata.max() + 1) + strata)
        return [group for codes in groups for group in follow_ups(self.model, codes)]

    @cached_property
    def _start(self) -> float | None:
        return start_of(self._groups(self._apart))

    @cached_property
    def _usual_horizon(self) -> float | None:
        if self._start is None:
            return None
        unit = time_unit(self.model, self.config)
        return usual_horizon(self._groups(self._apart), self._start, unit)

    @cached_property
    def _obstacle(self) -> str | None:
        return why_no_curve(self.model) or ("short" if self._usual_horizon is None else None)

    def notes(self) -> Iterator[Note]:
        model, spec = self.model, self.spec
        over_time = any(isinstance(each.predicted, OverTime) for each in self.measures)
        if has_other_events(model):
            yield Note("other_events", {"over_time": over_time})
        elif not (over_time or spec.scale) and (why := self._obstacle):
            yield from [Note("no_curve", {"why": why})] * model.ties.is_categorical(spec.column)
        if over_time and has_parallel_rows(model):
            yield Note("per_row")
        spread = model.designs.get("d")
        in_spread = spread and any(spec.column in term.variables for term in spread.terms)
        if in_spread and any(each.predicted == "time" for each in self.measures):
            yield Note("spread_differs")
