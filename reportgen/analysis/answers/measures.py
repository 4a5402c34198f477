"""What is averaged to answer a question, and the scale on which two averages are compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from reportgen.analysis.conclusions.scale import Scale
from reportgen.core.arrays import Array
from reportgen.core.results.answers import RATIO_SCALES, AnswerScale, EventScale, Outcome
from reportgen.engine.model import Model
from reportgen.inference.effects import Contrast, has_ratios, has_unknown_risks
from reportgen.inference.estimates import Estimates
from reportgen.inference.new_rows import (
    RELATIVE,
    OverTime,
    Predicted,
    relative_quantity,
    rises_with_time,
)
from reportgen.inputs.config import Config, QuestionSpec
from reportgen.inputs.config.fields import SpecError
from reportgen.inputs.config.suggest import quote

_LEAST_RATIO_MARGIN = 0.5


@dataclass(frozen=True)
class Measure:
    """`base` is that of the logarithm which the response is, if any."""

    name: AnswerScale
    predicted: Predicted = "mean"
    base: float | None = None

    @property
    def scale(self) -> Scale:
        if self.base and self.name == "ratio":
            return Scale(False, self.base)
        return Scale(of_ratios=self.name in (*RATIO_SCALES, "value"))

    def is_turned(self, model: Model) -> bool:
        """Whether it falls where the model's average effects rise."""
        return rises_with_time(model, self.predicted) != rises_with_time(model)

    def of(self, contrast: Contrast) -> Contrast:
        """With the averages as that `scale` compares them."""
        if self.name == "odds_ratio" and self.predicted != "odds":
            return replace(contrast, averages=contrast.averages.map(lambda p: p / (1 - p)))
        if (base := self.base) and self.name == "difference":
            return replace(contrast, averages=contrast.averages.map(lambda mean: base**mean))
        return contrast


# Between rows that are otherwise alike, as a coefficient's is.
CONDITIONAL_ODDS = Measure("odds_ratio", "odds")


def usual_measure(model: Model) -> Measure:
    """That of the model's average effects."""
    scale = Scale.of(model)
    return Measure("ratio" if scale.is_ratio else "difference", base=scale.base)


def outcome_of(model: Model, config: Config) -> Outcome:
    if has_unknown_risks(model, config) or relative_quantity(model) == "odds":
        return "odds"
    if model.response.categories:
        return "category"
    if model.family.has_trials or model.has_event_times:
        return "risk"
    return "geometric_mean" if Scale.of(model).base else "mean"


def outcome_in(estimates: Estimates, config: Config) -> Outcome:
    """Strata that were conditioned on leave no risks either."""
    return "odds" if estimates.conditional else outcome_of(estimates.fitted.model, config)


def is_share(model: Model) -> bool:
    return model.family.has_trials or model.family.support[1] == 1


def is_of_shares(predicted: Predicted, model: Model) -> bool:
    if isinstance(predicted, OverTime):
        return predicted.kind == "risk"
    return is_share(model) or isinstance(predicted, int)


def has_log_odds(model: Model) -> bool:
    return model.family.has_trials and model.spec.link == "logit" and not model.zero_part


def has_common_odds(model: Model) -> bool:
    """Whether one odds ratio serves every threshold of an ordinal response."""
    is_logistic = model.spec.link == "logit" and "d" not in model.designs
    return bool(model.response.categories) and is_logistic


def is_on_link(measure: Measure, model: Model) -> bool:
    """Whether it compares two predictions as the model's coefficients do."""
    is_additive = not measure.scale.of_ratios and (measure.name == "ratio" or not measure.base)
    by_link = {"log": measure.name == "ratio", "identity": is_additive}
    if isinstance(measure.predicted, OverTime):
        return False
    return measure.predicted in RELATIVE or by_link.get(str(model.spec.link), False)


def on_link(average: Array, *, share: bool, positive: bool) -> Array:
    """Where an average is near normal, and an interval cannot leave its range."""
    return np.log(average / (1 - average)) if share else np.log(average) if positive else average


def measures_of(spec: QuestionSpec, model: Model, config: Config) -> list[Measure]:
    """One for each scale, and last an ordinal response's common odds ratio, unless another scale
    is asked for first. Raises SpecError for a scale that the response does not have."""
    outcome, base = outcome_of(model, config), Scale.of(model).base
    if asked := [name for name in spec.scale if name in get_args(EventScale)] or spec.horizon:
        key, what = (
            ("scale", f"`{asked[0]}`") if isinstance(asked, list) else ("horizon", "`horizon`")
        )
        message = f"{what} is for times to an event, which model {quote(model.name)} does not have."
        raise SpecError(message, f"Remove `{key}`, or write the response with Surv().", (key,))
    if outcome == "odds":
        _check_case_control(spec, model)
    defaults: dict[Outcome, Sequence[AnswerScale]] = {
        "odds": ["odds_ratio"],
        "risk": ["difference", "ratio"],
        "category": ["difference"],
    }
    names = spec.scale or defaults.get(outcome, [usual_measure(model).name])
    response = quote(model.response.name)
    if "odds_ratio" in names and not (is_share(model) or outcome == "category"):
        message = f"{response} is no probability or proportion, so it has no odds."
        raise SpecError(message, "Use `difference` or `ratio`.", ("scale",))
    if "ratio" in names and not (base or has_ratios(model) or model.response.values.min() >= 0):
        message = f"{response} has negative values, so a ratio of its averages means nothing."
        raise SpecError(message, "Use `scale: difference`.", ("scale",))
    if spec.margin is not None:
        check_margin(spec, spec.margin, names[0], model, outcome)
    is_conditional = outcome == "odds" or _asks_for_a_coefficient(spec, model)
    measures = [
        CONDITIONAL_ODDS if name == "odds_ratio" and is_conditional else Measure(name, "mean", base)
        for name in names
    ]
    asks_for_odds = "odds_ratio" in names[:1] or not (spec.scale or spec.margin)
    return measures + [CONDITIONAL_ODDS] * (asks_for_odds and has_common_odds(model))


def _asks_for_a_coefficient(spec: QuestionSpec, model: Model) -> bool:
    """As a paper's odds ratio for a number does, and its ratio of odds ratios. Between average
    risks, those would depend on how widely the rows' risks are spread."""
    family, has_one_part = model.family, not (model.zero_part or model.family.point_masses)
    is_share = family.support == (0, 1) and model.spec.link == "logit" and has_one_part
    is_logistic = has_log_odds(model) or is_share
    of_levels = model.ties.is_categorical(spec.column) and not spec.per
    return is_logistic and bool(spec.across or not of_levels)


def _check_case_control(spec: QuestionSpec, model: Model) -> None:
    why = "Under `sampling: case_control` the share of cases was chosen, so"
    if relative_quantity(model):
        why = "Each matched set's own risk is conditioned away, so"
    if spec.solve:
        raise SpecError(f"{why} no risk can be solved for.", "Remove the question.", ("solve",))
    if {*spec.scale} - {"odds_ratio"}:
        raise SpecError(f"{why} risks cannot be compared.", "Use `odds_ratio`.", ("scale",))
    if not has_log_odds(model):
        message = (
            f"{why} only a logistic model gives an effect, and {quote(model.name)} is not one."
        )
        raise SpecError(message, "Give it the logit link, and no zero part.")


def check_margin(
    spec: QuestionSpec, margin: float, scale: AnswerScale, model: Model, outcome: Outcome
) -> None:
    keys = ("margin",)
    if not spec.scale and outcome != "odds" and (scale != "difference" or outcome == "risk"):
        message = f"A `margin` of {margin:g} could be a difference or a ratio."
        raise SpecError(message, "Add `scale: difference` or `scale: ratio`.", keys)
    if scale in RATIO_SCALES and (margin == 1 or margin < _LEAST_RATIO_MARGIN):
        message = (
            f"The `margin` of a ratio is itself a ratio, and {margin:g} does not look like one."
        )
        raise SpecError(message, "For 10% either way write 1.1, and for threefold write 3.", keys)
    if (
        scale == "difference"
        and margin >= 1
        and (is_share(model) or outcome in ("risk", "category"))
    ):
        message = f"No two proportions differ by the `margin` of {margin:g}."
        raise SpecError(message, "For 5 percentage points, write 0.05.", keys)
    if spec.better and outcome == "category":
        message = "`better` cannot hold for every category, since their probabilities add up to 1."
        raise SpecError(message, "Remove it, or model one category's risk.", ("better",))
