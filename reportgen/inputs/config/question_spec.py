"""What an analysis is for. All that can be told of a question without the data is checked here."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidatorFunctionWrapHandler, field_validator, model_validator

from reportgen.core.results.answers import Adjustment, AnswerScale, Better
from reportgen.inputs.config.fields import (
    AsNumber,
    Distinct,
    Lower,
    Name,
    Section,
    SpecError,
    lower,
    one_or_more,
)

_Number = Annotated[float, AsNumber]
_Scale = Annotated[AnswerScale, Lower]
_STEPS = "per", "times", "from", "contrast"
_ONLY_OF_AN_EFFECT = *_STEPS, "to", "across", "adjust", "margin", "better", "horizon"
_ROUNDING = 0.011  # so that thirds may be written 0.33


class QuestionSpec(Section):
    """The effect of a column, or the value at which it gives a certain response."""

    effect: Name | None = Field(default=None, description="The column whose effect is wanted.")
    per: _Number | None = Field(
        default=None, description="The step from each row's own number. For dates, in days."
    )
    times: Annotated[float, Field(gt=0), AsNumber] | None = Field(
        default=None, description="What each row's own number is multiplied by, as 2 to double it."
    )
    from_: Name | None = Field(default=None, alias="from", description="The value to start from.")
    to: Name | None = Field(default=None, description="The value to set against `from`.")
    at: dict[Name, Name] = Field(default={}, description="Other columns' values, in every row.")
    within: Name | None = Field(
        default=None, description="A factor, for one answer from each level's own rows."
    )
    across: Name | None = Field(
        default=None, description="A factor, for each level's answer against the reference's."
    )
    contrast: Literal["pairs", "consecutive"] | dict[Name, _Number] | None = Field(
        default=None, description="Weights for the levels, or `pairs` or `consecutive`."
    )
    scale: Annotated[tuple[_Scale, ...], one_or_more(_Scale), Distinct] = Field(
        default=(), description="How two averages are compared. Default: as suits the response."
    )
    horizon: Annotated[float, Field(gt=0, allow_inf_nan=False), AsNumber] | None = Field(
        default=None,
        description="For event times, the time that a risk or restricted mean runs to.",
    )
    solve: Name | None = Field(default=None, description="The column whose value is wanted.")
    response: _Number | None = Field(
        default=None, description="The expected response that `solve` is to reach."
    )
    adjust: Annotated[Adjustment, Lower] = Field(
        default="none", description="How to allow for the number of this question's answers."
    )
    margin: Annotated[float, Field(gt=0), AsNumber] | None = Field(
        default=None, description="The smallest effect that matters, on the first `scale`."
    )
    better: Annotated[Better, Lower] | None = Field(
        default=None, description="With `margin`, whether a higher or a lower response is better."
    )
    model: Name | None = Field(
        default=None, description="The model that answers. Default: the one that leads."
    )

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"effect": value} if isinstance(value, str) else value

    @field_validator("contrast", mode="wrap")
    @classmethod
    def _is_a_contrast(cls, value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            contrast = handler(lower(value))
        except ValueError:
            raise SpecError(
                "`contrast` must be `pairs`, `consecutive`, or a number for each level.",
                "Write, for example, `contrast: {a: 1, b: -0.5, c: -0.5}`.",
            ) from None
        if isinstance(contrast, Mapping):
            total, size = math.fsum(contrast.values()), max(map(abs, [0, *contrast.values()]))
            if not size or abs(total) > _ROUNDING * size:
                what = f"add up to {total:g}" if size else "are all zero"
                raise SpecError(
                    f"The weights of `contrast` {what}, so they compare nothing.",
                    "Give positive and negative weights that add up to 0.",
                )
        return contrast

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if bool(self.effect) == bool(self.solve):
            raise SpecError(
                "A question has either `effect` or `solve`, and this has "
                + ("both." if self.effect else "neither."),
                "Write, for example, `{effect: arm}` or `{solve: dose, response: 0.5}`.",
            )
        if self.solve:
            self._check_solve()
        else:
            self._check_effect()
        for place, (key, column) in enumerate(self.columns):
            if earlier := [other for other, name in self.columns[:place] if name == column]:
                message = f"`{earlier[0]}` and `{key}` both name {column!r}."
                raise SpecError(message, "A column can have one part in a question.", (key,))
        return self

    def _check_solve(self) -> None:
        for key in filter(self.has, _ONLY_OF_AN_EFFECT):
            raise SpecError(f"`{key}` goes with `effect`, not with `solve`.", "Remove it.", (key,))
        if self.response is None:
            fix = "Add, for example, `response: 0.5`."
            raise SpecError("`solve` needs the `response` that is to be reached.", fix, ("solve",))
        if {*self.scale} - {"value"}:
            raise SpecError("The scale of `solve` is `value`.", "Remove `scale`.", ("scale",))

    def _check_effect(self) -> None:
        if self.response is not None:
            fix = "To choose among models of several responses, name the `model`."
            raise SpecError("`response` goes with `solve`, not with `effect`.", fix, ("response",))
        if "value" in self.scale:
            fix = "Use `difference`, `ratio` or `odds_ratio`."
            raise SpecError("Only `solve` has the scale `value`.", fix, ("scale",))
        if (
            self.horizon
            and self.scale
            and {*self.scale} <= {"hazard_ratio", "time_ratio", "median"}
        ):
            message = f"`horizon` has no bearing on the scale `{self.scale[0]}`."
            fix = "Remove it, or add `difference` or `restricted_mean` to `scale`."
            raise SpecError(message, fix, ("horizon",))
        if self.has("from") != self.has("to"):
            has, lacks = ("to", "from") if self.has("to") else ("from", "to")
            raise SpecError(f"`{has}` needs `{lacks}`.", f"Add `{lacks}: ...`.", (has,))
        if len(steps := list(filter(self.has, _STEPS))) > 1:
            message = f"`{steps[0]}` and `{steps[1]}` each say what is compared."
            raise SpecError(message, "Keep one, or ask two questions.", (steps[1],))
        for key, idle in ("per", 0), ("times", 1):
            if getattr(self, key) == idle:
                message = f"`{key}: {idle}` changes nothing."
                raise SpecError(message, "Give another step, or remove it.", (key,))
        if self.better and self.margin is None:
            fix = "Add the smallest effect that matters, or remove `better`."
            raise SpecError("`better` needs a `margin`.", fix, ("better",))

    def has(self, key: str) -> bool:
        name = "from_" if key == "from" else key
        return bool(getattr(self, name) != QuestionSpec.model_fields[name].default)

    @property
    def column(self) -> str:
        """The one that is asked about."""
        return self.effect or self.solve or ""

    @property
    def columns(self) -> list[tuple[str, str]]:
        """All that it names, each after its key."""
        named = [(key, getattr(self, key)) for key in ("effect", "solve", "within", "across")]
        return [*(pair for pair in named if pair[1]), *(("at", column) for column in self.at)]
