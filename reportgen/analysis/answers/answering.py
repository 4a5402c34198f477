"""One model's answers to one question, each judged beside the other models' answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.analysis.answers.averages import averages_behind
from reportgen.analysis.answers.extrapolation import extrapolation_note
from reportgen.analysis.answers.margins import judge_margin
from reportgen.analysis.answers.measures import (
    Measure,
    has_common_odds,
    outcome_in,
    usual_measure,
)
from reportgen.analysis.answers.medians import with_rounded_medians
from reportgen.analysis.answers.plans import Comparison, Plan, depends_alike, in_own_groups
from reportgen.analysis.answers.quantities import Measured, adjusted, contrasts_of, measured
from reportgen.analysis.answers.solving import Solution, leading_interval, other_solutions, solve
from reportgen.analysis.comparison.nesting import same_response
from reportgen.analysis.conclusions.alternatives import Alternative
from reportgen.analysis.conclusions.effect_notes import why_unsettled
from reportgen.analysis.conclusions.judgement import Judgement, detectable
from reportgen.analysis.conclusions.rule import UNBOUNDED, Vote, sign_of
from reportgen.analysis.conclusions.scale import Scale
from reportgen.core.results import Conclusion, Interval, Note, OtherEstimate
from reportgen.core.results.answers import Answer, AverageAt, Named, NumberNeeded, Outcome
from reportgen.engine.model import Model
from reportgen.engine.model.follow_up import has_parallel_rows
from reportgen.inference.changes import is_of_one_row, partners, rows_of
from reportgen.inference.effects import can_predict
from reportgen.inference.estimates import Estimates, Quantity
from reportgen.inference.new_rows import RELATIVE, OverTime, relative_quantity

# One answer's comparison, and the category that it is for, if any.
Item = tuple[Comparison, int | None]


@dataclass(frozen=True)
class AlternativeFamily:
    """An alternative model's quantities for a family of answers. They are `alike` if they are on
    the same scale, and otherwise have only their signs to give. Those are `turned` where one
    measure or the other runs against its model's average effects, as a time does against
    a hazard."""

    alternative: Alternative
    family: Sequence[Measured | None]
    alike: bool
    turned: bool = False

    def vote(self, judgement: Judgement, theirs: Quantity, column: str | None, sign: int) -> Vote:
        quantity = theirs.times(-1) if self.turned else theirs
        return judgement.vote(self.alternative, quantity, column, sign)


@dataclass(frozen=True)
class Answering:
    judgement: Judgement
    plan: Plan
    stated: bool = True
    doubted: bool = False

    @property
    def leads_with_robust(self) -> bool:
        """As the model does, or where a flag has its variance or independence `doubted`."""
        has_robust = self.estimates.intervals.jackknife is not None
        return self.estimates.leads_with_robust or (self.doubted and has_robust)

    @property
    def model(self) -> Model:
        return self.judgement.model

    @property
    def estimates(self) -> Estimates:
        return self.judgement.estimates

    @property
    def outcome(self) -> Outcome:
        return outcome_in(self.estimates, self.judgement.config)

    def answers(self) -> list[Answer]:
        if self.plan.kind == "solve":
            return [self._solved(comparison) for comparison in self.plan.comparisons]
        return [
            with_rounded_medians(answer, each.predicted, self.model, self.judgement.config)
            for each in self.plan.measures
            for answer in self.on(each, self._items(each))
        ]

    def _items(self, measure: Measure) -> list[Item]:
        count = 0 if measure.predicted == "odds" else len(self.model.response.categories)
        return [(each, k) for each in self.plan.comparisons for k in range(count) or [None]]

    def on(self, measure: Measure, items: Sequence[Item]) -> Iterator[Answer]:
        """The answers of one scale are the family that `adjust` allows for."""
        family = self.family(self.estimates, measure, items)
        alternatives = self.alternatives(measure, items)
        for k, (comparison, category) in enumerate(items):
            blank = self._blank(comparison, measure, category)
            if self._is_private(comparison) or (self.is_cramped and not self.stated):
                why = "one_row" if self._is_private(comparison) else "cramped"
                yield replace(blank, reason=Note("withheld", {"why": why, "columns": []}))
            elif (ours := family[k]) is None:
                conclusion, reason = self._why_none(comparison, measure)
                reached = reason.values.get("why") == "not_reached"
                averages = self._averages(comparison, measure, category) if reached else []
                yield replace(blank, conclusion=conclusion, reason=reason, averages=averages)
            else:
                theirs = [
                    (each, other.quantity) for each in alternatives if (other := each.family[k])
                ]
                averages = self._averages(comparison, measure, category) or [
                    AverageAt(label, part.group or None, mean, None, None, weight)
                    for part in comparison.parts[:1]
                    for label, mean, weight in zip(
                        part.labels, ours.separated, (-1, 1), strict=False
                    )
                ]
                yield self._judged(
                    replace(blank, averages=averages), comparison, measure, ours, theirs
                )

    def family(
        self, estimates: Estimates, measure: Measure, items: Sequence[Item]
    ) -> list[Measured | None]:
        by_item: dict[Item, Measured | None] = {}
        for category in dict.fromkeys(category for _, category in items):
            comparisons = [comparison for comparison, k in items if k == category]
            of_one = measure if category is None else replace(measure, predicted=category)
            quantities = measured(estimates, comparisons, of_one)
            by_item |= {(c, category): q for c, q in zip(comparisons, quantities, strict=True)}
        return adjusted(estimates, [by_item[item] for item in items], self.plan.spec.adjust)

    def alternatives(self, measure: Measure, items: Sequence[Item]) -> list[AlternativeFamily]:
        """A single change has a sign under any form of the response. A sum of changes or a
        category means the same only under the same one."""
        alternatives = []
        is_ordinal = bool(self.model.response.categories)
        has_sign = (measure.predicted == "mean" or is_ordinal or self.outcome == "risk") and all(
            len(comparison.parts) == 1 and category is None for comparison, category in items
        )
        for other in self._others:
            alike = same_response(self.model, other.model)
            alike &= other.model.response.categories == self.model.response.categories
            alike &= measure.predicted != "odds" or (
                other.has_scale_of(self.model)
                and (has_common_odds(other.model) if is_ordinal else not other.model.zero_part)
            )
            alike &= can_predict(other.model, measure.predicted)
            alike &= measure.predicted != "mean" or not relative_quantity(other.model)
            if alike or has_sign:
                theirs = measure if alike else Measure("difference")
                family = self.family(other.estimates, theirs, items)
                turned = measure.is_turned(self.model) != theirs.is_turned(other.model)
                alternatives.append(AlternativeFamily(other, family, alike, turned))
        return alternatives

    @cached_property
    def _others(self) -> list[Alternative]:
        return [
            other
            for other in self.judgement.others
            if depends_alike(self.model, other.model, self.plan.spec)
            and (self.is_cramped or not self._is_cramped_in(other.estimates))
        ]

    @property
    def extrapolation(self) -> list[Note]:
        """In this model, or in another whose answer may be quoted beside it."""
        others = [(other.name, other.estimates) for other in self._others if not other.mended]
        return extrapolation_note(self.plan, [(self.model.name, self.estimates), *others])

    @cached_property
    def is_cramped(self) -> bool:
        """As its average effect is, since a step can be too small to tell."""
        return self._is_cramped_in(self.estimates)

    def _is_cramped_in(self, estimates: Estimates) -> bool:
        contrasts = (estimates.contrasts(self.judgement.changes) or {}).items()
        cramped = [
            each.cramped for c, each in contrasts if each and c.column == self.plan.spec.column
        ]
        return bool(cramped) and all(cramped)

    def _is_private(self, comparison: Comparison) -> bool:
        """Whether an average of it could be one person's measurement."""
        model = self.model
        if self.judgement.config.report.identifiers == "show" or model.family.discrete:
            return False
        changes = (in_own_groups(model, self.plan.spec, each) for each in comparison.changes)
        return any(
            is_of_one_row(model, change) or model.ties.sizes[rows_of(model, change)].sum() == 1
            for change in changes
        )

    def _blank(self, comparison: Comparison, measure: Measure, category: int | None) -> Answer:
        """What it is about, with no numbers."""
        level, group, response = comparison.level, comparison.group, self.model.response
        label, named = comparison.label, None
        if category is not None:
            name, column = response.categories[category], response.variables[0]
            named = Named(name, self.judgement.config.level_label(column, name))
            label += f"; category {named.label}"
        return Answer(
            question=self.plan.name,
            model=self.model.name,
            level=level.name if level and not comparison.step else None,
            group=group.name if group else None,
            scale=measure.name,
            estimate=None,
            std_error=None,
            lower=None,
            upper=None,
            p_value=None,
            robust=None,
            conclusion="none",
            reason=Note("unclear"),
            label=label,
            where=comparison.where,
            level_label=level.label if level else None,
            reference=comparison.reference,
            group_label=group.label if group else None,
            reference_group=comparison.reference_group,
            within=comparison.within,
            category=named,
            step=comparison.step,
            marginal=measure.name == "odds_ratio" and measure.predicted != "odds",
        )

    def _why_none(self, comparison: Comparison, measure: Measure) -> tuple[Conclusion, Note]:
        contrasts = contrasts_of(self.estimates, self.plan.comparisons, "mean")
        unsettled = [change for change in comparison.changes if contrasts[change] is None]
        if not unsettled and isinstance(measure.predicted, OverTime):
            return "none", Note("withheld", {"why": self._why_none_over_time(comparison, measure)})
        if not unsettled:
            means = [contrast.means for c in comparison.changes if (contrast := contrasts[c])]
            negative = measure.scale.of_ratios and np.min(means) <= 0
            return "none", Note("withheld", {"why": "negative" if negative else "assumed"})
        why, *columns = why_unsettled(self.estimates, unsettled[0])
        if why == "unbounded":
            return UNBOUNDED
        return "none", Note("withheld", {"why": why, "columns": columns})

    def _why_none_over_time(self, comparison: Comparison, measure: Measure) -> str:
        contrasts = contrasts_of(self.estimates, self.plan.comparisons, measure.predicted)
        means = [each.means for c in comparison.changes if (each := contrasts[c])]
        if len(means) < len(comparison.changes):
            return "past_follow_up"
        return "not_reached" if np.isinf(means).any() else "no_events"

    def _judged(
        self,
        answer: Answer,
        comparison: Comparison,
        measure: Measure,
        ours: Measured,
        theirs: Sequence[tuple[AlternativeFamily, Quantity]],
    ) -> Answer:
        judgement, scale, quantity, spec = (
            self.judgement,
            measure.scale,
            ours.quantity,
            self.plan.spec,
        )
        changes, sign = comparison.changes, sign_of(quantity.to_confirm)
        # The test of a whole curve says nothing of one group's.
        picked = {*dict(changes[0].within), *dict(changes[0].held)}
        is_overall = picked.isdisjoint(partners(self.model, spec.column))
        is_overall &= len(changes) == 1 and answer.category is None
        bending = spec.column if is_overall else None
        votes = [
            each.vote(judgement, other, bending, sign)
            for each, other in theirs
            if each.alternative.has_say
        ]
        for each, other in theirs:
            votes += each.alternative.objections(quantity, other, scale) if each.alike else []
        conclusion, reason = judgement.verdict(changes, quantity, votes, scale)
        alike = [
            (each.alternative, other, interval)
            for each, other in theirs
            if each.alike and (interval := each.alternative.estimates.leading(other))
        ]
        model, (estimate,) = scale.interval(quantity.model), scale.effects([quantity.estimate])
        leading = (self.leads_with_robust and quantity.robust) or quantity.model
        answer = replace(
            answer,
            estimate=estimate,
            std_error=scale.interval(replace(leading, std_error=ours.std_error)).std_error,
            lower=model.lower,
            upper=model.upper,
            p_value=model.p_value,
            df=model.df,
            robust=quantity.robust and scale.interval(quantity.robust),
            conclusion=conclusion,
            reason=reason,
            unadjusted_p_value=ours.plain_p_value if spec.adjust != "none" else None,
            detectable=scale.effects([detectable(quantity)])[0],
            others=[_other_estimate(*each, scale) for each in alike],
            **self._in_words(comparison, measure, quantity.estimate, leading),
        )
        if spec.margin is None or measure.name != self.plan.measures[0].name:
            return answer
        size = (
            abs(np.log(spec.margin) / np.log(scale.base or np.e)) if scale.is_ratio else spec.margin
        )
        margin = judge_margin(
            float(size),
            spec.better,
            scale,
            (quantity.to_confirm, quantity.robust),
            [interval for other, _, interval in alike if other.has_say],
            unmended=any(map(judgement.is_unmended, changes)),
        )
        return replace(answer, margin=margin)

    def _in_words(
        self, comparison: Comparison, measure: Measure, estimate: float, leading: Interval
    ) -> dict[str, Any]:
        """A ratio as a change in percent, or a difference of two risks as a number of people."""
        if measure.scale.is_ratio:
            ratios = measure.scale.effects([estimate, leading.lower, leading.upper])
            return {"percent": [100 * (ratio - 1) for ratio in ratios]}
        is_risk = self.outcome == "risk" and measure.name == "difference"
        is_risk &= not (self.model.has_event_times and has_parallel_rows(self.model))
        if not (is_risk and comparison.level and len(comparison.parts) == 1 and estimate):
            return {}
        lower, upper = None, None
        if sign_of(leading):
            lower, upper = sorted(1 / abs(end) for end in (leading.lower, leading.upper))
        return {"number_needed": NumberNeeded(1 / abs(estimate), estimate < 0, lower, upper)}

    def _averages(
        self, comparison: Comparison, measure: Measure, category: int | None
    ) -> list[AverageAt]:
        predicted = measure.predicted if category is None else category
        if predicted == "odds" and self.outcome == "risk":
            predicted = "mean"
        if self.outcome == "odds" or predicted in RELATIVE:
            return []
        robust = self.leads_with_robust
        return list(
            averages_behind(self.estimates, self.plan, comparison, predicted, robust=robust)
        )

    def _solved(self, comparison: Comparison) -> Answer:
        """It holds if the response clearly moves along the stretch that crosses the target, both
        intervals end within the data, and the models that have a say agree on where."""
        (span,), target = comparison.changes, self.plan.spec.response or 0.0
        blank = self._blank(comparison, Measure("value"), None)
        if self.estimates.conditional or not span.before < span.after:
            why = "strata" if self.estimates.conditional else "one_value"
            return replace(blank, reason=Note("withheld", {"why": why}))
        if isinstance(ours := self.solutions[comparison], Note):
            conclusion: Conclusion = UNBOUNDED[0] if ours == UNBOUNDED[1] else "none"
            return replace(blank, conclusion=conclusion, reason=ours)
        stretch = replace(span, before=ours.stretch[0], after=ours.stretch[1])
        along = replace(comparison, parts=(replace(comparison.parts[0], change=stretch),))
        rise = replace(self, plan=replace(self.plan, comparisons=[along]))
        (trend,) = rise.on(usual_measure(self.model), [(along, None)])
        conclusion, reason = trend.conclusion, trend.reason
        if reason.code == "carried":  # its size without that unit is the trend's
            reason = Note(
                "carried_trend", {k: v for k, v in reason.values.items() if k != "without"}
            )
        leading = leading_interval(self.estimates, ours) or ours.model
        alike = [other for other in self._others if same_response(self.model, other.model)]
        others, apart = other_solutions(alike, span, target, leading)
        ends = [end for i in (ours.model, ours.robust) if i for end in (i.lower, i.upper)]
        if conclusion == "holds" and apart:
            names = [other.name for other in apart if not other.mended]
            values = {"models": names, "mended": len(names) < len(apart)}
            conclusion, reason = "fragile", Note("solutions_differ", values)
        elif conclusion == "holds" and (not ours.robust or np.isinf(ends).any()):
            conclusion, reason = "fragile", Note("open_ended")
        return replace(
            blank,
            estimate=ours.value,
            std_error=ours.std_error,
            lower=ours.model.lower,
            upper=ours.model.upper,
            df=ours.model.df,
            robust=ours.robust,
            conclusion=conclusion,
            reason=reason,
            others=others,
        )

    @cached_property
    def solutions(self) -> dict[Comparison, Solution | Note]:
        if (target := self.plan.spec.response) is None or self.estimates.conditional:
            return {}
        spans = {comparison: comparison.changes[0] for comparison in self.plan.comparisons}
        intervals = self.estimates.intervals
        return {c: solve(intervals, s, target) for c, s in spans.items() if s.before < s.after}


def _other_estimate(
    other: Alternative, quantity: Quantity, leading: Interval, scale: Scale
) -> OtherEstimate:
    estimate, lower, upper = scale.effects([quantity.estimate, leading.lower, leading.upper])
    clear = abs(sign_of(quantity.to_confirm)) + abs(sign_of(quantity.robust))
    return OtherEstimate(other.name, other.mended, estimate, lower, upper, clear)
