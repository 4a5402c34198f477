"""One model's coefficients and average effects, each judged beside the same effect elsewhere."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from reportgen.analysis.comparison.nesting import averages_alike
from reportgen.analysis.conclusions.alternatives import Alternative, direction
from reportgen.analysis.conclusions.effect_notes import effect_notes
from reportgen.analysis.conclusions.rule import UNBOUNDED, Vote, is_clear, judge, sign_of
from reportgen.analysis.conclusions.scale import Scale
from reportgen.analysis.conclusions.separated import separated_effect
from reportgen.analysis.conclusions.tallies import Tallies, is_of_interest, term_of
from reportgen.analysis.conclusions.wholes import whole_of
from reportgen.checks.bias import Biases
from reportgen.core.results import (
    Coefficient,
    Conclusion,
    Effect,
    Note,
    OtherEstimate,
    Tally,
)
from reportgen.engine.model import Model
from reportgen.inference.changes import (
    Change,
    PredictorColumns,
    is_curved,
    is_of_one_row,
    partners,
    terms_with,
)
from reportgen.inference.effects import MOST_EFFECTS, Contrast, beyond_the_data, has_unknown_risks
from reportgen.inference.estimates import Estimates, Quantity
from reportgen.inference.intervals import critical_value
from reportgen.inference.new_rows import relative_quantity, rises_with_time
from reportgen.inference.separation import Bound
from reportgen.inference.strata import MODEST, SMALL, small_strata
from reportgen.inference.turns import turn_of
from reportgen.inputs.config import Config

# The normal quantile for a power of 80%.
_POWER = 0.8416
_FALLING_LINKS = {"inverse", "1/mu^2"}


@dataclass(frozen=True)
class ModelConclusions:
    """The fields are those of `ModelResult`, which stores the `tallies` as its `conclusions`. The
    `judgement` that made them also judges the answers to questions."""

    coefficients: Sequence[Coefficient] = ()
    tallies: Sequence[Tally] = ()
    effects: Sequence[Effect] = ()
    effects_unavailable: Sequence[str] = ()
    effect_notes: Sequence[Note] = ()
    nuisance: Mapping[str, int] = field(default_factory=dict)
    mended_with: Sequence[str] = ()
    notes: Sequence[Note] = ()
    judgement: "Judgement | None" = None
    against_controls: Sequence[Coefficient] = ()


@dataclass(frozen=True)
class Judgement:
    """`others` are the other models of the response, and this one with its mean mended.
    `unmended` says that its mean is flagged, and that no mending was tried."""

    config: Config
    estimates: Estimates
    others: Sequence[Alternative]
    biases: Biases
    unmended: bool = False

    @property
    def model(self) -> Model:
        return self.estimates.fitted.model

    @cached_property
    def _scale(self) -> Scale:
        return Scale.of(self.model)

    @cached_property
    def _all_changes(self) -> list[Change]:
        return changes_of(self.estimates, self.config)

    @cached_property
    def changes(self) -> list[Change]:
        return self._all_changes[:MOST_EFFECTS]

    def conclusions(self, mended_with: Sequence[str]) -> ModelConclusions:
        contrasts = self.estimates.contrasts(self.changes) or {}
        effects, carried = {}, {}
        for change, contrast in contrasts.items():
            if contrast is not None:
                ours = self.estimates.of_change(change, contrast, self._scale.of_ratios)
                votes, elsewhere = self._elsewhere(change, ours, self.changes)
                effects[change] = self._effect(change, contrast, votes, elsewhere)
                if carrier := self.estimates.carrier(change):
                    flip = np.sign(contrast.on_scale(False)[0] * (carrier.estimate or 0))
                    carried[carrier.term] = [replace(r, sign=int(r.sign * flip)) for r in votes]
            elif bound := self.estimates.separated_effect(change):
                votes = self._elsewhere(change, Quantity.of(bound), self.changes)[0]
                effects[change] = self._separated(change, bound, votes)
        coefficients = [
            self._coefficient(c, carried.get(c.term) if c.part == "mean" else None)
            for c in self.estimates.coefficients
        ]
        wanted = [c for c in self._all_changes if is_of_interest([c.column], self.config)]
        shown = {
            change: effects[change]
            for change in wanted
            if change in effects and not ((contrast := contrasts[change]) and contrast.cramped)
            if self.config.report.identifiers == "show" or not is_of_one_row(self.model, change)
        }
        missing = [change for change in wanted if change not in shown]
        voters = [other for other in self.others if other.has_say]
        tallies = Tallies(self.config, self.estimates, self.changes, voters, self.unmended)
        coefficients = tallies.standing_alone(coefficients, shown, missing)
        return ModelConclusions(
            coefficients=coefficients,
            tallies=[self._by_its_turn(each) for each in tallies.of(shown, coefficients)],
            effects=list(shown.values()),
            effects_unavailable=[change.label for change in missing],
            effect_notes=list(
                effect_notes(self.config, self.estimates, shown, missing, self.changes)
            ),
            nuisance={name: self.model.frame[name].nunique() for name in self.estimates.nuisance},
            mended_with=mended_with,
            notes=list(self._bias_notes()),
            judgement=self,
        )

    def _by_its_turn(self, tally: Tally) -> Tally:
        """A curve holds if the step to its turn or from it does, whatever its other steps show."""
        change = next((c for c in self.changes if c.column == tally.columns[0]), None)
        is_in_doubt = tally.partial == "curve" and tally.conclusion != "holds"
        if not (is_in_doubt and change and (turn := turn_of(self.estimates, change))):
            return tally
        steps = [replace(change, before=a, after=b) for a, b in pairwise(turn.knots)]
        for step, contrast in (self.estimates.contrasts(steps) or {}).items():
            if contrast and not contrast.cramped:
                ours = self.estimates.of_change(step, contrast, self._scale.of_ratios)
                votes, _ = self._elsewhere(step, ours, steps)
                conclusion, reason = self.verdict([step], ours, votes, self._scale)
                if conclusion == "holds":
                    return replace(tally, conclusion=conclusion, reason=reason)
        return tally

    def _bias_notes(self) -> Iterator[Note]:
        shifts = {
            c.label: self.biases[c.part, c.term] / c.std_error
            for c in self.estimates.coefficients
            if (c.part, c.term) in self.biases and c.std_error
        }
        strata = small_strata(self.model, MODEST)
        if strata and (shifts or strata.trials <= SMALL):
            yield strata.note(conditional=bool(self.estimates.conditional))
        elif shifts:
            largest = max(map(abs, shifts.values()))
            yield Note("laplace_bias", {"terms": list(shifts), "largest": largest})

    def effects_of(self, changes: Sequence[Change]) -> list[Effect]:
        """Another model's changes, judged with no alternative models."""
        contrasts = self.estimates.contrasts(changes) or {}
        effects = []
        for change, contrast in contrasts.items():
            if contrast and not contrast.cramped:
                effects.append(self._effect(change, contrast, [], []))
            elif not contrast and (bound := self.estimates.separated_effect(change)):
                effects.append(self._separated(change, bound, []))
        return effects

    def _separated(self, change: Change, bound: Bound, votes: Sequence[Vote]) -> Effect:
        verdict = self.verdict([change], Quantity.of(bound), votes, self._scale)
        return separated_effect(change, bound, averaged_over(self.model, change), *verdict)

    def is_unmended(self, change: Change) -> bool:
        """A mended mean in which the change runs beyond the data has not put it to the test."""
        mended = (other.model for other in self.others if other.mended)
        return self.unmended or any(beyond_the_data(model, change) for model in mended)

    def _elsewhere(
        self, change: Change, ours: Quantity, among: Sequence[Change]
    ) -> tuple[list[Vote], list[OtherEstimate]]:
        """The votes on an effect, and the other estimates that are on its scale. The changes
        that it is `among` are worked out together."""
        sign = sign_of(ours.to_confirm)
        votes, elsewhere, as_ratio = [], [], self._scale.of_ratios
        for other in self.others:
            contrast = (other.estimates.contrasts(among) or {}).get(change)
            asked = contrast is None and other.has_say
            if asked and (bound := other.estimates.separated_effect(change)):
                votes.append(other.vote(Quantity.of(bound), direction(self.model, other.model)))
            if contrast is None or contrast.cramped:
                continue
            alike = averages_alike(self.model, other.model) and (
                not as_ratio or min(contrast.means) > 0
            )
            quantity = other.estimates.of_change(change, contrast, as_ratio and alike)
            if other.has_say:
                votes.append(self.vote(other, quantity, change.column, sign))
            if alike and (interval := other.estimates.leading(quantity)):
                votes += other.objections(ours, quantity, self._scale)
                values = [quantity.estimate, interval.lower, interval.upper]
                estimate, lower, upper = self._scale.effects(values)
                elsewhere.append(OtherEstimate(other.name, other.mended, estimate, lower, upper))
        return votes, elsewhere

    def vote(self, other: Alternative, theirs: Quantity, column: str | None, sign: int) -> Vote:
        """On a quantity that has this `sign` here. One that is a change in a `column` may be there
        in another shape."""
        vote = other.vote(theirs, direction(self.model, other.model))
        if column is None or vote.sign == (sign or None):
            return vote
        return replace(vote, other_shape=self._bends(other, column, sign))

    def verdict(
        self, changes: Sequence[Change], quantity: Quantity, votes: Sequence[Vote], scale: Scale
    ) -> tuple[Conclusion, Note]:
        """On a `quantity` that is made of these changes' effects."""
        biased = [c for c in self.estimates.coefficients if (c.part, c.term) in self.biases]
        factors = []
        if quantity.gradient.size and not self.estimates.conditional:
            factors = list(self.estimates.multiples(quantity.gradient, biased))
            if len(changes) == 1 and (c := self.estimates.carrier(changes[0])) and c.estimate:
                factors = [(c, quantity.estimate / c.estimate)]
        bias = sum(self.biases.get((c.part, c.term), 0) * factor for c, factor in factors)
        unmended = any(map(self.is_unmended, changes))
        conclusion, reason = judge(self.estimates, quantity, votes, bias, unmended)
        if "without" in reason.values:
            without = scale.effects([reason.values["without"]])[0]
            reason = Note(reason.code, {**reason.values, "without": without})
        return conclusion, reason

    def _bends(self, other: Alternative, column: str, sign: int) -> bool:
        """Whether it has a clear curve in a number, of which some part runs with our step's `sign`.
        An unclear step of our own curve denies no association, so it needs no such answer."""
        if not is_curved(other.model, column) or (not sign and is_curved(self.model, column)):
            return False
        steps = [c for c in changes_of(other.estimates, self.config) if c.column == column]
        contrasts = other.estimates.contrasts(steps) or {}
        rises = (each.means[1] - each.means[0] for each in contrasts.values() if each)
        if not any(rise * sign * direction(self.model, other.model) >= 0 for rise in rises):
            return False
        whole = whole_of(other.estimates, [column], contrasts)
        test = whole.test if whole else None
        return test is not None and is_clear(test.to_confirm) and is_clear(test.robust)

    def _effect(
        self,
        change: Change,
        contrast: Contrast,
        votes: Sequence[Vote],
        elsewhere: Sequence[OtherEstimate],
    ) -> Effect:
        quantity = self.estimates.of_change(change, contrast, self._scale.of_ratios)
        conclusion, reason = self.verdict([change], quantity, votes, self._scale)
        model = self._scale.interval(quantity.model)
        before, after = self._scale.averages(contrast.means.tolist())
        return Effect(
            column=change.column,
            label=change.label,
            scale="ratio" if self._scale.is_ratio else "difference",
            before=before,
            after=after,
            geometric=self._scale.base is not None,
            estimate=self._scale.effects([quantity.estimate])[0],
            lower=model.lower,
            upper=model.upper,
            p_value=model.p_value,
            robust=quantity.robust and self._scale.interval(quantity.robust),
            widening=quantity.robust.std_error / (quantity.model.std_error or np.nan)
            if quantity.robust
            else None,
            detectable=self._scale.effects([detectable(quantity)])[0],
            interacts_with=averaged_over(self.model, change),
            conclusion=conclusion,
            reason=reason,
            others=list(elsewhere),
            values=change.texts,
            separated=quantity.doubt is not None,
            where=change.where,
            relative=relative_quantity(self.model),
        )

    def _coefficient(self, coefficient: Coefficient, votes: Sequence[Vote] | None) -> Coefficient:
        term = term_of(self.model, coefficient)
        coefficient = replace(
            coefficient, columns=self.model.ties.free(term.variables) if term else ()
        )
        if coefficient.nuisance:
            return coefficient
        if (quantity := self.estimates.evidence_on(coefficient)) is None:
            return replace(coefficient, conclusion=UNBOUNDED[0], reason=UNBOUNDED[1])
        votes = list(self._namesakes(coefficient)) if votes is None else votes
        bias = self.biases.get((coefficient.part, coefficient.term), 0.0)
        conclusion, reason = judge(self.estimates, quantity, votes, bias, self.unmended)
        return replace(coefficient, conclusion=conclusion, reason=reason)

    def _namesakes(self, coefficient: Coefficient) -> Iterator[Vote]:
        """A coefficient means the same elsewhere only where the same terms hold its columns."""
        for other in self.others:
            if not other.has_say or not coefficient.columns or coefficient.part == "dispersion":
                continue
            # Under another link, a term of an interaction or a curve is another quantity.
            simple = (
                len(coefficient.columns) == len(terms_with(self.model, coefficient.columns[0])) == 1
            )
            if not (simple or other.has_scale_of(self.model)):
                continue
            if _terms_holding(other.model, coefficient) != _terms_holding(self.model, coefficient):
                continue
            for theirs in other.estimates.coefficients:
                same = (theirs.part, theirs.term) == (coefficient.part, coefficient.term)
                if same and (quantity := other.estimates.evidence_on(theirs)):
                    flips = coefficient.part == "mean" and _falls(self.model) != _falls(other.model)
                    yield other.vote(quantity, direction(self.model, other.model) * (-1) ** flips)


def _falls(model: Model) -> bool:
    """Whether what its effects average falls as its predictor rises, as a Weibull hazard does."""
    is_hazard_of_a_time = not (rises_with_time(model) or model.family.spec.baseline)
    return model.spec.link in _FALLING_LINKS or is_hazard_of_a_time


def detectable(quantity: Quantity) -> float:
    """The least effect that both its intervals would show four times in five."""
    widest = max(filter(None, (quantity.to_confirm, quantity.robust)), key=lambda each: each.width)
    return widest.width / 2 * (1 + _POWER / critical_value(widest.df or np.inf))


def changes_of(estimates: Estimates, config: Config) -> list[Change]:
    """Those of interest come first, so that the limit falls on the others."""
    if has_unknown_risks(model := estimates.fitted.model, config):
        return []
    predictors = PredictorColumns([model], model.frame.index, config.labels, estimates.nuisance)
    changes = predictors.telling_changes()
    order = {column: k for k, column in enumerate(config.focus)}
    return sorted(changes, key=lambda change: order.get(change.column, len(order)))


def averaged_over(model: Model, change: Change) -> list[str]:
    """The predictors that an effect depends on, but for those that it holds or carries along."""
    amounts = (number for number, column in model.ties.amounts.items() if column == change.column)
    settled = {
        *dict(change.held),
        *dict(change.within),
        *amounts,
        *(i for i, o in model.ties.nested.items() if change.column in o),
    }
    return [other for other in partners(model, change.column) if other not in settled]


def _terms_holding(
    model: Model, coefficient: Coefficient
) -> tuple[set[tuple[str, str]], list[str | None]]:
    designs = {part: design for part, design in model.designs.items() if part != "d"}
    terms = {
        (part, term.name)
        for part, design in designs.items()
        for term in design.terms
        if {*coefficient.columns} <= {*model.ties.free(term.variables)}
    }
    shared = (model.ties.free(term.variables) for term in model.ties.terms)
    columns = {column for each in shared if {*coefficient.columns} <= {*each} for column in each}
    return terms, [designs["m"].reference_levels.get(column) for column in sorted(columns)]
