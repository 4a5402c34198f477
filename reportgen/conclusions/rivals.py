"""One model's coefficients and average effects, each judged beside the same effect elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from reportgen.comparison.nesting import row_map, same_response
from reportgen.conclusions.rule import UNBOUNDED, Rival, judge, sign_of
from reportgen.conclusions.scale import Scale
from reportgen.config import Config
from reportgen.inference.bias import Biases
from reportgen.inference.changes import Change, PredictorColumns, is_curved, terms_with
from reportgen.inference.coefficients import PART_NAMES
from reportgen.inference.effects import MOST_EFFECTS, Contrast
from reportgen.inference.estimates import Estimates, Quantity
from reportgen.inference.intervals import critical_value
from reportgen.model import Model
from reportgen.results import (
    Coefficient,
    Conclusion,
    Effect,
    ModelResult,
    Note,
    OtherEstimate,
    Tally,
)

# The normal quantile for a power of 80%.
_POWER = 0.8416


@dataclass(frozen=True)
class Candidate:
    """A fitted model of the response."""

    name: str
    estimates: Estimates
    passes: bool
    mended: bool = False

    @property
    def model(self) -> Model:
        return self.estimates.fitted.model

    def rival(self, quantity: Quantity, direction: int) -> Rival:
        """A mended model has not been checked, so its effect must be clear in both intervals."""
        sign = sign_of(self.estimates.leading(quantity))
        if self.mended and sign_of(quantity.robust) != sign_of(quantity.model):
            sign = 0
        return Rival(self.name, sign * direction, self.mended)


@dataclass(frozen=True)
class Judgement:
    """`others` are the other models of the response, and this one with its mean mended.
    `unmended` says that its mean is flagged, and could not be."""

    config: Config
    estimates: Estimates
    others: Sequence[Candidate]
    biases: Biases
    unmended: bool

    @property
    def model(self) -> Model:
        return self.estimates.fitted.model

    @cached_property
    def _scale(self) -> Scale:
        return Scale.of(self.model)

    def _of_interest(self, columns: Sequence[str]) -> bool:
        return bool(columns) and (
            not self.config.effects or bool({*columns} & {*self.config.effects})
        )

    @cached_property
    def _all_changes(self) -> list[Change]:
        return _changes_of(self.model, self.config)

    @cached_property
    def changes(self) -> list[Change]:
        return self._all_changes[:MOST_EFFECTS]

    def added_to(self, result: ModelResult) -> ModelResult:
        own = self.estimates.contrasts(self.changes) or {}
        effects, carried = {}, {}
        for change, contrast in own.items():
            if contrast is not None:
                rivals, found = self._elsewhere(change)
                effects[change] = self._effect(change, contrast, rivals, found)
                if carrier := self.estimates.carrier(change):
                    flip = np.sign(contrast.on_scale(False)[0] * (carrier.estimate or 0))
                    carried[carrier.term] = [replace(r, sign=int(r.sign * flip)) for r in rivals]
        coefficients = [
            self._coefficient(c, carried.get(c.term) if c.part == "mean" else None)
            for c in result.coefficients
        ]
        wanted = [change for change in self._all_changes if self._of_interest([change.column])]
        shown = [effects[change] for change in wanted if change in effects]
        missing = [change for change in wanted if change not in effects]
        coefficients = [
            replace(c, stands_alone=self._stands_alone(c, shown, missing)) for c in coefficients
        ]
        return replace(
            result,
            coefficients=coefficients,
            conclusions=list(self._tallies(shown, coefficients)),
            effects=shown,
            effects_unavailable=[change.label for change in missing],
        )

    def effects_of(self, changes: Sequence[Change]) -> list[Effect]:
        """Another model's changes, judged with no rivals."""
        found = self.estimates.contrasts(changes) or {}
        return [self._effect(change, own, [], []) for change, own in found.items() if own]

    def _stands_alone(
        self, own: Coefficient, shown: Sequence[Effect], missing: Sequence[Change]
    ) -> bool:
        if own.part not in ("mean", "zero") or not self._of_interest(own.columns):
            return False
        if len(own.columns) > 1 or all(effect.column != own.columns[0] for effect in shown):
            return True
        return own.part == "mean" and any(
            (carrier := self.estimates.carrier(change)) and carrier.term == own.term
            for change in missing
            if change.column == own.columns[0]
        )

    def _tallies(
        self, shown: Sequence[Effect], coefficients: Sequence[Coefficient]
    ) -> Iterator[Tally]:
        found: dict[tuple[str, ...], Counter[Conclusion | None]] = defaultdict(Counter)
        for effect in shown:
            found[effect.column,][effect.conclusion] += 1
        for own in (own for own in coefficients if own.stands_alone):
            found[tuple(own.columns)][own.conclusion] += 1
        for columns, counts in found.items():
            label = " × ".join(self.config.labels.get(column, column) for column in columns)
            yield Tally(
                label,
                columns,
                counts["holds"],
                counts["fragile"],
                counts["none"],
                self._partial(columns),
            )

    def _partial(self, columns: Sequence[str]) -> Literal["curve", "interaction"] | None:
        """Why a predictor with no clear average effect may still matter."""
        if len(columns) > 1:
            return None
        if is_curved(self.model, columns[0]):
            return "curve"
        crossed = any(len(term.variables) > 1 for term in terms_with(self.model, columns[0]))
        return "interaction" if crossed else None

    def _elsewhere(self, change: Change) -> tuple[list[Rival], list[OtherEstimate]]:
        """The rivals, and every other model's estimate that is on this one's scale."""
        rivals, found, as_ratio = [], [], self._scale.of_ratios
        for other in self.others:
            if (contrast := (other.estimates.contrasts(self.changes) or {}).get(change)) is None:
                continue
            alike = same_response(self.model, other.model) and (
                not as_ratio or min(contrast.means) > 0
            )
            quantity = other.estimates.of_change(change, contrast, as_ratio and alike)
            if other.passes or other.mended:
                rivals.append(other.rival(quantity, _direction(self.model, other.model)))
            if alike and (interval := other.estimates.leading(quantity)):
                values = self._scale.effects([quantity.estimate, interval.lower, interval.upper])
                found.append(OtherEstimate(other.name, other.mended, *values))
        return rivals, found

    def _effect(
        self,
        change: Change,
        contrast: Contrast,
        rivals: Sequence[Rival],
        found: Sequence[OtherEstimate],
    ) -> Effect:
        as_ratio, carrier = self._scale.of_ratios, self.estimates.carrier(change)
        quantity, bias = self.estimates.of_change(change, contrast, as_ratio), 0.0
        if carrier and carrier.estimate:
            bias = self.biases.get(("mean", carrier.term), 0) * quantity.estimate / carrier.estimate
        conclusion, reason = judge(self.estimates, quantity, rivals, bias, self.unmended)
        if "without" in reason.values:
            without = self._scale.effects([reason.values["without"]])[0]
            reason = Note(reason.code, {**reason.values, "without": without})
        widest = max(filter(None, (quantity.model, quantity.robust)), key=lambda own: own.width)
        least = widest.width / 2 * (1 + _POWER / critical_value(widest.df or np.inf))
        terms, model = terms_with(self.model, change.column), self._scale.interval(quantity.model)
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
            detectable=self._scale.effects([least])[0],
            interacts_with=list(
                dict.fromkeys(v for t in terms for v in t.variables if v != change.column)
            ),
            conclusion=conclusion,
            reason=reason,
            others=list(found),
            values=change.texts,
        )

    def _coefficient(self, own: Coefficient, rivals: Sequence[Rival] | None) -> Coefficient:
        own = replace(own, columns=_variables(self.model, own))
        if (quantity := self.estimates.of_coefficient(own)) is None:
            return replace(own, conclusion=UNBOUNDED[0], reason=UNBOUNDED[1])
        rivals = list(self._namesakes(own)) if rivals is None else rivals
        bias = self.biases.get((own.part, own.term), 0.0)
        conclusion, reason = judge(self.estimates, quantity, rivals, bias, self.unmended)
        return replace(own, conclusion=conclusion, reason=reason)

    def _namesakes(self, own: Coefficient) -> Iterator[Rival]:
        """A coefficient means the same elsewhere only where the same terms hold its columns."""
        for other in self.others:
            if not (other.passes or other.mended) or not own.columns or own.part == "dispersion":
                continue
            if _terms_holding(other.model, own) != _terms_holding(self.model, own):
                continue
            for theirs in other.estimates.coefficients:
                same = (theirs.part, theirs.term) == (own.part, own.term)
                if same and (quantity := other.estimates.of_coefficient(theirs)):
                    yield other.rival(quantity, _direction(self.model, other.model))


def _changes_of(model: Model, config: Config) -> list[Change]:
    """Those of interest come first, so that the limit falls on the others."""
    changes = PredictorColumns([model], model.frame.index, config.labels).telling_changes()
    order = {column: k for k, column in enumerate(config.effects)}
    return sorted(changes, key=lambda change: order.get(change.column, len(order)))


def work_out_effects(config: Config, estimates: Estimates, asking: Model) -> None:
    """Have `estimates` keep the effects that the conclusions of the model `asking` will need."""
    changes = _changes_of(asking, config)[:MOST_EFFECTS]
    Judgement(config, estimates, [], {}, False).effects_of(changes)


def _variables(model: Model, own: Coefficient) -> tuple[str, ...]:
    for part, design in model.designs.items():
        if PART_NAMES[part] == own.part and own.term in design.names:
            column = design.names.index(own.term)
            return next((t.variables for t in design.terms if column in t.columns), ())
    return ()


def _terms_holding(model: Model, own: Coefficient) -> tuple[set[tuple[str, str]], list[str | None]]:
    designs = {part: design for part, design in model.designs.items() if part != "d"}
    terms = {
        (part, term.name)
        for part, design in designs.items()
        for term in design.terms
        if {*own.columns} <= {*term.variables}
    }
    partners = {
        v
        for d in designs.values()
        for t in d.terms
        if {*own.columns} <= {*t.variables}
        for v in t.variables
    }
    return terms, [designs["m"].reference_levels.get(column) for column in sorted(partners)]


def _direction(model: Model, other: Model) -> int:
    """-1 where one response falls as the other rises, as 1 / y does."""
    order = row_map(model, other)
    own, theirs = model.response.values[order[order >= 0]], other.response.values[order >= 0]
    return -1 if len(own) and theirs[own.argmax()] < theirs[own.argmin()] else 1
