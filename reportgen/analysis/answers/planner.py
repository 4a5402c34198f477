"""From a question's keys to its plan.

Nothing here needs a fit, so a wrong question is found before any is made.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, islice, pairwise, product
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis.answers.event_measures import EventMeasures
from reportgen.analysis.answers.event_words import limit_note
from reportgen.analysis.answers.like_for_like import on_the_same_rows
from reportgen.analysis.answers.measures import Measure, is_on_link, is_share, measures_of
from reportgen.analysis.answers.plans import Comparison, Part, Plan, is_number, named
from reportgen.analysis.answers.support import check_rows_exist, notes_on
from reportgen.analysis.conclusions.judgement import averaged_over
from reportgen.analysis.conclusions.scale import Scale
from reportgen.core.results import Note
from reportgen.core.results.answers import Held, Named, QuestionKind, Step
from reportgen.engine.model import Model
from reportgen.inference.changes import (
    Change,
    PredictorColumns,
    Setting,
    Shift,
    apart_from,
    has_rates,
    is_curved,
    is_in_offset,
    is_settable,
    partners,
    rows_of,
    written_value,
)
from reportgen.inference.effects import has_ratios
from reportgen.inference.levels import Level, levels_of, reference_level, stray_levels
from reportgen.inference.steps import (
    is_straight,
    round_quantiles,
    shift_of,
    slid_inside,
    step_of,
    usual_step,
)
from reportgen.inputs.config import Config, QuestionSpec
from reportgen.inputs.config.fields import Keys, SpecError
from reportgen.inputs.config.suggest import listing, quote, suggest
from reportgen.inputs.data.numerals import parse_number

_MOST_COMPARISONS = 500


@dataclass(frozen=True)
class Group:
    """The `rows` of one level. A number has no rows of its own, and is `held` at a value."""

    level: Named | None = None
    rows: tuple[Setting, ...] = ()
    held: tuple[Setting, ...] = ()

    @property
    def label(self) -> str:
        return self.level.label if self.level else ""

    def narrowed(self, change: Change) -> Change:
        return replace(change, within=change.within + self.rows, held=change.held + self.held)


@dataclass(frozen=True)
class Planner:
    """Of one model's questions. `over_time` has the columns whose effects change as time passes."""

    model: Model
    config: Config
    over_time: Mapping[str, Note] = field(default_factory=dict)

    def plan(
        self,
        name: str,
        spec: QuestionSpec,
        *,
        stated: bool = True,
        as_detail: bool = False,
        knots: Sequence[Any] = (),
    ) -> Plan:
        """Raises SpecError where this model cannot answer. A question that is not `stated` may
        be within or across a number, which it then takes at two round values. One that is asked
        `as_detail` of an interaction has its groups compared as the interaction's are. A curve
        with no stated step goes between the `knots`, or else between round quantiles."""
        for key, column in spec.columns:
            self._check_column(key, column, stated)
        measures, notes = self._measures(spec)
        at = {column: self._value(column, text, ("at", column)) for column, text in spec.at.items()}
        base, held = self._base(spec, at)
        if spec.solve:
            comparisons = list(self._ranges(spec, base))
        else:
            grouped = self._grouped(spec, list(self._compared(spec, base, knots)))
            comparisons = list(islice(grouped, _MOST_COMPARISONS + 1))
        if len(comparisons) > _MOST_COMPARISONS:
            message = f"This asks for more than the limit of {_MOST_COMPARISONS} comparisons."
            raise SpecError(message, "Name the levels that matter, with `contrast` or `at`.")
        comparisons = [self._feasible(comparison, held) for comparison in comparisons]
        kind = self._kind(spec, comparisons)
        plan = Plan(name, spec, kind, comparisons, measures, held, notes=())
        factor = spec.within if as_detail else spec.across
        if factor and self.model.ties.is_categorical(factor):
            plan = on_the_same_rows(self.model, plan, factor)
        plan = replace(plan, comparisons=[self._inside(plan, each) for each in plan.comparisons])
        if stated:
            check_rows_exist(self.model, plan)
        return replace(
            plan, notes=[*plan.notes, *notes_on(self.model, self.predictors, plan), *notes]
        )

    def _measures(self, spec: QuestionSpec) -> tuple[list[Measure], list[Note]]:
        if not self.model.has_event_times:
            return measures_of(spec, self.model, self.config), list(limit_note(self.model))
        varying = [note for column, note in self.over_time.items() if column == spec.column]
        of_events = EventMeasures(spec, self.model, self.config, next(iter(varying), None))
        return of_events.measures, [*varying, *of_events.notes()]

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        ties = self.model.ties
        return ties.free(column for term in ties.terms for column in term.variables)

    @cached_property
    def _columns(self) -> PredictorColumns:
        return PredictorColumns([self.model], self.model.frame.index, self.config.labels)

    def _check_column(self, key: str, column: str, stated: bool) -> None:
        model, ties, keys = self.model, self.model.ties, (key, column)[: 1 + (key == "at")]
        names = f"`{key}` names {quote(column)}, which"
        if column in ties.followers:
            sources = listing(map(quote, ties.free([column])))
            raise SpecError(f"{names} is a function of {sources}.", f"Ask about {sources}.", keys)
        if key == "effect" and (strata := model.designs["m"].strata) and column in strata.variables:
            message = f"{names} is in strata(), so model {quote(model.name)} gives it no effect."
            fix = "Make it a predictor. The answer allows for hazards that are not proportional."
            raise SpecError(
                message, "Ask about another column." if model.family.has_trials else fix, keys
            )
        if column not in self.predictors and not (key == "at" and is_in_offset(model, column)):
            message = f"{names} is not a fixed predictor of the mean of model {quote(model.name)}."
            raise SpecError(message, suggest(column, self.predictors, "predictors"), keys)
        if key in ("within", "across"):
            if stated and not ties.is_categorical(column):
                fix = "Ask at chosen values with `at`, or write it as factor() in the formula."
                raise SpecError(f"{names} is a number and has no levels.", fix, keys)
        elif not is_settable(model, column):
            why = "cannot change while the other predictors stay as they are"
            if outer := ties.nested.get(column):
                why = f"is nested in {listing(map(quote, outer))}, and so {why}"
            raise SpecError(f"{names} {why}.", "Ask about another column.", keys)

    def _named(self, column: str, level: Level) -> Named:
        return Named(level.name, self.config.level_label(column, level.name))

    def _value(self, column: str, text: str, keys: Keys) -> Level:
        """What a config's text stands for in this column."""
        series, number = self.model.frame[column], parse_number(text, ".")
        if not is_number(self.model, column):
            levels = levels_of(self.model, column)
            exact = [each for each in levels if each.name == text]
            alike = [
                each
                for each in levels
                if each.name.casefold() == text.casefold()
                or (number is not None and parse_number(each.name, ".") == number)
            ]
            if len(matches := exact or alike) == 1:
                return matches[0]
            fix = suggest(text, [each.name for each in levels], "levels")
            raise SpecError(f"{quote(column)} has no level {quote(text)}.", fix, keys)
        if series.dtype.kind == "M":
            date = pd.to_datetime(text, format="ISO8601", errors="coerce")
            if pd.isna(date):
                message = f"{quote(column)} holds dates, and {quote(text)} is not one."
                raise SpecError(message, "Write it as 2024-01-31.", keys)
            return Level(date.tz_localize(None).tz_localize(series.dt.tz), text)
        if number is None or not np.isfinite(number):
            message = f"{quote(column)} holds numbers, and {quote(text)} is not one."
            raise SpecError(message, "Write digits only, with a point for decimals.", keys)
        return Level(number, _written(number))

    def _base(self, spec: QuestionSpec, at: Mapping[str, Level]) -> tuple[Change, list[Held]]:
        """A change of the question's column with no ends yet, and what it holds. An amount moves
        only in the level that has any."""
        column, frame, rows = spec.column, self.model.frame, {}
        owner = self.model.ties.amounts.get(column)
        if owner and all(owner != name for _, name in spec.columns):
            rows[owner] = self._level_at(owner, frame[owner][frame[column] != 0].iloc[0])
        held, within = (tuple((c, level.value) for c, level in d.items()) for d in (at, rows))
        base = Change(column, named(self.config, column).label, None, None, ("", ""), held)
        shown = [Held(named(self.config, c), self._named(c, v)) for c, v in {**at, **rows}.items()]
        return replace(base, within=within), shown

    def _level_at(self, column: str, value: Any) -> Level:
        if self.model.ties.is_categorical(column):
            return next(each for each in levels_of(self.model, column) if each.value == value)
        series = self.model.frame[column]
        ends = [series.min(), series.max()]
        return Level(value, written_value(value, ends, series.dtype.kind == "M"))

    def _compared(
        self, spec: QuestionSpec, base: Change, knots: Sequence[Any]
    ) -> Iterator[Comparison]:
        column, series = spec.column, self.model.frame[spec.column]
        has_levels = self.model.ties.is_categorical(column)
        if spec.contrast and not has_levels:
            message = f"`contrast` compares levels, and {quote(column)} is a number."
            raise SpecError(message, "Use `per`, or `from` and `to`.", ("contrast",))
        for key in filter(spec.has, ("per", "times")):
            if not is_number(self.model, column) or (key == "times" and series.dtype.kind == "M"):
                message = f"`{key}` is a step in a number, and {quote(column)} is not one."
                raise SpecError(message, "Remove it, or use `from` and `to`.", (key,))
        if spec.from_ and spec.to:
            ends = self._value(column, spec.from_, ("from",)), self._value(column, spec.to, ("to",))
            if ends[0].value == ends[1].value:
                raise SpecError("`from` and `to` are the same.", "Give two values.", ("to",))
            yield self._between(base, *ends)
        elif spec.times:
            yield self._stepped(base, Step("times", spec.times))
        # One more than a 0/1 column's own value would be 2.
        elif spec.per and not (has_levels and spec.per == series.max() - series.min()):
            yield self._stepped(base, step_of(self.model, column, spec.per))
        elif has_levels:
            yield from self._of_levels(spec, base)
        elif is_curved(self.model, column) and not apart_from(self.model, column):
            groups = filter(
                self.model.ties.is_categorical, filter(None, (spec.within, spec.across))
            )
            values = knots or round_quantiles(self.model, column, [0.1, 0.5, 0.9], list(groups))
            places = (self._level_at(column, value) for value in values)
            yield from (self._between(base, *ends) for ends in pairwise(places))
        else:
            yield self._stepped(base, usual_step(self.model, column))

    def lone_levels(self, column: str) -> set[str]:
        """The stray levels of one observation. They are compared only where a question names
        them, or the config makes one the reference. One row of a rate may hold many."""
        if has_rates(self.model) or not self.model.ties.is_categorical(column):
            return set()
        lone = {name for name, size in stray_levels(self.model, column).items() if size <= 1}
        return lone and lone - {reference_level(self.model, column).name}

    def _of_levels(self, spec: QuestionSpec, base: Change) -> Iterator[Comparison]:
        lone = self.lone_levels(spec.column)
        levels = [level for level in levels_of(self.model, spec.column) if level.name not in lone]
        if isinstance(spec.contrast, Mapping):
            yield self._weighted(base, spec.contrast)
            return
        reference = reference_level(self.model, spec.column)
        others = [level for level in levels if level != reference]
        pairs = {
            None: [(reference, level) for level in others],
            "pairs": combinations([reference, *others], 2),
            "consecutive": pairwise(levels),
        }
        yield from (self._between(base, *pair) for pair in pairs[spec.contrast])

    def _part(self, base: Change, before: Level, after: Level, weight: float = 1.0) -> Part:
        texts = before.name, after.name
        first, second = (self.config.level_label(base.column, text) for text in texts)
        change = replace(base, before=before.value, after=after.value, texts=texts)
        return Part(weight, change, (first, second))

    def _feasible(self, comparison: Comparison, held: Sequence[Held]) -> Comparison:
        """Over the rows, or at the values, at which its levels can be compared at all."""
        parts = [replace(p, change=self._columns.feasible(p.change)) for p in comparison.parts]
        if len(places := {part.change.where for part in parts}) > 1:
            message = "These levels occur in different parts of the data, and share no one range."
            raise SpecError(message, "Say where to compare them with `at`, or compare pairs.")
        where = places.pop()
        values = listing(f"{each.column.label} {each.value.label}" for each in held)
        label = comparison.label + f", at {values}" * bool(held) + f", where {where}" * bool(where)
        return replace(comparison, parts=tuple(parts), label=label, where=where)

    def _inside(self, plan: Plan, comparison: Comparison) -> Comparison:
        """With its step kept within the values of each part's rows. Those that it would carry
        further are left out under a curve, or where that cannot change this model's answer.
        Otherwise every row counts, and only a step that was chosen is slid back."""
        model, spec, step = self.model, plan.spec, comparison.step
        if step is None or step.kind == "between":
            return comparison
        column, parts = spec.column, []
        if any(window[0] == column for window in comparison.changes[0].windows):
            return comparison
        is_uniform = is_straight(model, column, step) and all(
            is_on_link(measure, model) for measure in plan.measures
        )
        is_uniform &= column not in model.ties.slope_columns or model.spec.link == "identity"
        shift = shift_of(step, model.frame[column])
        for part in comparison.parts:
            change, values = part.change, model.frame[column][rows_of(model, part.change)]
            starts = values[shift.of(values).between(values.min(), values.max())]
            may_leave_out = is_curved(model, column) or (
                is_uniform and not averaged_over(model, change)
            )
            if may_leave_out and len(starts) and column in model.ties.numbers:
                window = column, starts.min(), starts.max()
                change = replace(change, windows=(*change.windows, window))
            elif not (spec.per or spec.times):
                before, after = slid_inside(shift, values if len(starts) else model.frame[column])
                change = replace(change, before=before, after=after)
            parts.append(replace(part, change=change))
        return replace(comparison, parts=tuple(parts))

    def _between(self, base: Change, before: Level, after: Level) -> Comparison:
        part, column = self._part(base, before, after), base.column
        label = f"{base.name}: {part.labels[1]} against {part.labels[0]}"
        step = Step("between", ends=part.labels) if is_number(self.model, column) else None
        if not self.model.ties.is_categorical(column):
            return Comparison((part,), label, step=step)
        level, reference = self._named(column, after), self._named(column, before)
        return Comparison((part,), label, level, reference, step)

    def _stepped(self, base: Change, step: Step) -> Comparison:
        assert step.size is not None
        size = _written(step.size) + f" {step.unit}{'s' * (step.size != 1)}" * bool(step.unit)
        words = f"{size} times as much" if step.kind == "times" else f"per {size}"
        shift = shift_of(step, self.model.frame[base.column])
        change = replace(base, before=Shift(), after=shift, texts=("", words))
        return Comparison((Part(1.0, change, change.texts),), f"{base.name}: {words}", step=step)

    def _weighted(self, base: Change, written: Mapping[str, float]) -> Comparison:
        """Weights that add up to zero are a sum of changes from any one of their levels."""
        levels = [self._value(base.column, text, ("contrast", text)) for text in written]
        if len(set(levels)) < len(levels):
            raise SpecError("`contrast` names one level twice.", "Give each once.", ("contrast",))
        weights = np.array(list(written.values()))
        sizes = weights[weights > 0].sum(), -weights[weights < 0].sum()
        whole = min(sizes, key=lambda size: abs(size - round(size)))  # 0.33 stood for a third
        weights *= whole / np.where(weights > 0, *sizes)
        ordered = sorted(zip(weights.tolist(), levels, strict=True), key=lambda pair: pair[0])
        (_, first), *rest = (pair for pair in ordered if pair[0])
        parts = tuple(self._part(base, first, level, weight) for weight, level in rest)
        sides = (
            listing(self._named(base.column, level).label for w, level in ordered if w * sign > 0)
            for sign in (1, -1)
        )
        return Comparison(parts, f"{base.name}: {' against '.join(sides)}")

    def _groups(self, column: str | None) -> list[Group]:
        """The reference first."""
        if column is None:
            return [Group()]
        if not self.model.ties.is_categorical(column):
            quartiles = round_quantiles(self.model, column, [0.25, 0.75])
            values = [self._level_at(column, value) for value in quartiles]
            return [Group(self._named(column, v), held=((column, v.value),)) for v in values]
        reference = reference_level(self.model, column)
        levels = sorted(levels_of(self.model, column), key=lambda level: level != reference)
        return [Group(self._named(column, each), ((column, each.value),)) for each in levels]

    def _grouped(self, spec: QuestionSpec, compared: Sequence[Comparison]) -> Iterator[Comparison]:
        if spec.across and spec.across not in partners(self.model, spec.column):
            raise SpecError(
                f"Model {quote(self.model.name)} takes the effect of {quote(spec.column)} to be "
                f"the same whatever {quote(spec.across)} is, so it cannot say how that differs.",
                "Add their interaction to the formula.",
                ("across",),
            )
        reference, *others = self._groups(spec.across)
        if not compared or (spec.across and not others):
            raise SpecError("The rows have one level only, so there is nothing to compare.")
        for within, comparison in product(self._groups(spec.within), compared):
            inside = self._in_group(comparison, spec.within, within)
            if reference.level is None:
                yield inside
            for other in others:
                parts = *_narrowed(inside, reference, -1), *_narrowed(inside, other, 1)
                across = named(self.config, spec.across or "").label
                yield replace(
                    inside,
                    parts=parts,
                    label=f"{inside.label}; {across}: {other.label} against {reference.label}",
                    group=other.level,
                    reference_group=reference.level,
                )

    def _in_group(self, comparison: Comparison, column: str | None, group: Group) -> Comparison:
        if column is None or group.level is None:
            return comparison
        is_labelled = group.level.label != group.level.name
        which = "for" if is_labelled else f"where {named(self.config, column).label} is"
        return replace(
            comparison,
            parts=tuple(_narrowed(comparison, group, 1)),
            label=f"{comparison.label}, {which} {group.level.label}",
            group=group.level,
            within=group.level,
        )

    def _ranges(self, spec: QuestionSpec, base: Change) -> Iterator[Comparison]:
        model, column, target = self.model, spec.column, spec.response or 0.0
        if not is_number(self.model, column) or model.frame[column].dtype.kind != "f":
            message = f"`solve` finds the value of a number, and {quote(column)} is not one."
            raise SpecError(message, "To compare its levels, use `effect`.", ("solve",))
        if model.response.categories:
            message = "An ordinal response has no one expected value to solve for."
            raise SpecError(message, "Model the risk of reaching one category.", ("solve",))
        if is_share(model) and not 0 < target < 1:
            message = f"An expected proportion lies between 0 and 1, and {target:g} does not."
            raise SpecError(message, "For half, write `response: 0.5`.", ("response",))
        if target <= 0 and (has_ratios(model) or Scale.of(model).base):
            message = f"The expected {quote(model.response.name)} is always above {target:g}."
            raise SpecError(message, "Give a positive `response`.", ("response",))
        label = f"{base.name} for a response of {_written(target)}"
        for group in self._groups(spec.within):
            values = model.frame[column][rows_of(model, group.narrowed(base))]
            change = replace(base, before=float(values.min()), after=float(values.max()))
            spanning = Comparison((Part(1.0, change, ("", "")),), label)
            yield self._in_group(spanning, spec.within, group)

    def _kind(self, spec: QuestionSpec, comparisons: Sequence[Comparison]) -> QuestionKind:
        if spec.solve or isinstance(spec.contrast, Mapping):
            return "solve" if spec.solve else "contrast"
        if comparisons[0].level:
            return "levels"
        return "curve" if any(c.step != comparisons[0].step for c in comparisons) else "step"


def _narrowed(comparison: Comparison, group: Group, sign: int) -> Iterator[Part]:
    for part in comparison.parts:
        yield Part(sign * part.weight, group.narrowed(part.change), part.labels, group.label)


def _written(number: float) -> str:
    return np.format_float_positional(number, precision=12, fractional=False, trim="-")
