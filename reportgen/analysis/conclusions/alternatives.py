"""The other fits that have a say in one model's conclusions."""

from dataclasses import dataclass

from reportgen.analysis.comparison.nesting import lacks_grouping, row_map, same_response
from reportgen.analysis.conclusions.rule import Vote, is_clear, sign_of
from reportgen.analysis.conclusions.scale import Scale
from reportgen.core.results import Note
from reportgen.core.results.effects import WholeTest
from reportgen.engine.model import Model
from reportgen.inference.estimates import Estimates, Quantity
from reportgen.inference.new_rows import rises_with_time

_FAR_BETTER = 10.0  # in AIC


@dataclass(frozen=True)
class Alternative:
    """A fitted model of the response. It `has_say` if it passes and estimates the same quantity,
    or is the judged model with its mean `mended`. One that estimates the same quantity but is
    flagged has its `gain` in AIC over the judged model."""

    name: str
    estimates: Estimates
    has_say: bool
    mended: bool = False
    gain: float = 0.0

    @property
    def model(self) -> Model:
        return self.estimates.fitted.model

    def has_rows_of(self, model: Model) -> bool:
        """A model of other rows, such as a subgroup's, estimates something else."""
        return bool(self.model.frame.index.sort_values().equals(model.frame.index.sort_values()))

    def has_scale_of(self, model: Model) -> bool:
        """An interaction on one scale need not be one on another."""
        return self.model.spec.link == model.spec.link and same_response(model, self.model)

    def vote(self, quantity: Quantity, direction: int) -> Vote:
        """A mended model has not been checked, so its effect must be clear in both intervals."""
        sign = sign_of(self.estimates.leading(quantity))
        if self.mended and sign_of(quantity.robust) != sign_of(quantity.to_confirm):
            sign = 0
        return Vote(self.name, sign * direction, self.mended)

    def objections(self, ours: Quantity, theirs: Quantity, scale: Scale) -> list[Vote]:
        """A flagged model's intervals may be too wide, so it is not enough that it is less sure. It
        must fit far better, fail to show our effect, and rule out our estimate of it."""
        sign, interval = sign_of(ours.to_confirm), self.estimates.leading(theirs)
        if self.gain < _FAR_BETTER or interval is None or sign in (0, sign_of(interval)):
            return []
        if interval.lower <= ours.estimate <= interval.upper:
            return []
        estimate, lower, upper = scale.effects([theirs.estimate, interval.lower, interval.upper])
        values = {"model": self.name, "gain": self.gain}
        values |= {"estimate": estimate, "lower": lower, "upper": upper}
        return [Vote(self.name, 0, objection=Note("overturned", values))]

    def finds_clear(self, test: WholeTest) -> bool:
        """The same for its joint test."""
        leading = test.robust if self.estimates.leads_with_robust else test.model
        return all(map(is_clear, (test.to_confirm, test.robust) if self.mended else (leading,)))


def adjusts_alike(model: Model, other: Model) -> bool:
    """Whether the `other` is a second opinion on the model's effects, and no answer to another
    question. It may give the same columns another family, link, curve or interaction. To adjust
    for a column that the model lacks, it must be declared a sensitivity analysis."""
    theirs, ours = _adjustments(other), _adjustments(model)
    added, dropped = theirs - ours - _groupings(model), ours - theirs - _groupings(other)
    return not dropped and (not added or other.spec.role == "sensitivity")


def has_say_in(model: Model, other: Model) -> bool:
    """One that ignores a grouping of the design has intervals that are known to be wrong."""
    return adjusts_alike(model, other) and not any(lacks_grouping(other, model))


def _adjustments(model: Model) -> set[str]:
    """An offset counts, since a rate is not a total, and so do strata."""
    designs = (design for part, design in model.designs.items() if part != "d")
    spans = [columns for design in designs for columns, _ in design.spans]
    spans += [strata.variables] if (strata := model.designs["m"].strata) else []
    return {column for columns in spans for column in model.ties.free(columns)}


def _groupings(model: Model) -> set[str]:
    formulas = model.spec.formulas().values()
    strata = model.designs["m"].strata
    grouped = (column for formula in formulas for column in formula.grouping_variables)
    return {*grouped, *(strata.variables if strata else ())}


def direction(model: Model, other: Model) -> int:
    """-1 where one response falls as the other rises, as 1 / y does, or a hazard against a time."""
    order = row_map(model, other)
    values, other_values = (
        model.response.values[order[order >= 0]],
        other.response.values[order >= 0],
    )
    falls = len(values) and other_values[values.argmax()] < other_values[values.argmin()]
    return -1 if bool(falls) ^ rises_with_time(model) ^ rises_with_time(other) else 1
