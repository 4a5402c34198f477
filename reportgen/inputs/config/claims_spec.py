"""A model's `claims`: the numbers that a source states, each kept as the text that was typed."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from reportgen.core.results import Part
from reportgen.inputs.config.fields import Lower, Name, Section, SpecError, Text
from reportgen.inputs.config.stated import read_stated
from reportgen.inputs.config.suggest import quote

FIT_QUANTITIES = ("n", "events", "log_likelihood", "aic", "bic")
TERMS_KEY: dict[Part, str] = {
    "mean": "terms",
    "zero": "zero_terms",
    "dispersion": "dispersion_terms",
}


def _is_number(text: str) -> str:
    read_stated(text)
    return text.strip()


def _is_count(text: str) -> str:
    stated = read_stated(text, whole=True)
    if stated.value % 1 or stated.value < 1:
        raise SpecError(
            f"{quote(text)} is not a number of rows or events.", "Write digits only: 1234."
        )
    return text.strip()


def _is_not_negative(text: str) -> str:
    if read_stated(text).value < 0:
        fix = "A coefficient on the scale of the link goes under `estimate`."
        raise SpecError(f"This cannot be negative, as {quote(text)} is.", fix)
    return text.strip()


def _is_probability(text: str) -> str:
    if not 0 <= read_stated(text).value <= 1:
        raise SpecError(f"A p-value lies between 0 and 1, and {quote(text)} does not.")
    return text.strip()


_Number = Annotated[Text, AfterValidator(_is_number)]
_Size = Annotated[Text, AfterValidator(_is_not_negative)]


class TermClaims(Section):
    """What the source states of one coefficient."""

    estimate: _Number | None = Field(default=None, description="On the scale of the link.")
    ratio: _Size | None = Field(default=None, description="The estimate's exponential.")
    std_error: _Size | None = Field(default=None, description="That of the estimate.")
    lower: _Number | None = Field(default=None, description="The 95% interval's lower limit.")
    upper: _Number | None = Field(default=None, description="The 95% interval's upper limit.")
    p_value: Annotated[Text, AfterValidator(_is_probability)] | None = Field(
        default=None, description="Two-sided. It may be a bound, such as <0.001."
    )

    @property
    def stated(self) -> dict[str, str]:
        return {quantity: text for quantity, text in self if text is not None}

    @model_validator(mode="after")
    def _states_something(self) -> Self:
        if not self.stated:
            raise SpecError("This term states no number.", "Add, for example, `estimate: -2.05`.")
        return self


class ClaimsSpec(Section):
    """What a paper or report states of the model. Each number is matched to its digits."""

    source: Text | None = Field(default=None, description="Where the numbers are from.")
    n: Annotated[Text, AfterValidator(_is_count)] | None = Field(
        default=None, description="The number of rows."
    )
    events: Annotated[Text, AfterValidator(_is_count)] | None = Field(
        default=None, description="The number of events, or of cases."
    )
    log_likelihood: _Number | None = Field(default=None, description="The log-likelihood.")
    aic: _Number | None = Field(default=None, description="Akaike's information criterion.")
    bic: _Number | None = Field(default=None, description="The Bayesian information criterion.")
    intervals: Annotated[Literal["profile", "robust", "quasi"], Lower] | None = Field(
        default=None, description="How the source made its intervals, where not by Wald's method."
    )
    terms: dict[Name, TermClaims] = Field(
        default={}, description="The mean's coefficients, and any thresholds, by R's names."
    )
    zero_terms: dict[Name, TermClaims] = Field(
        default={}, description="Those of the zero-inflation or hurdle part."
    )
    dispersion_terms: dict[Name, TermClaims] = Field(
        default={}, description="Those of the dispersion part."
    )

    def each_term(self) -> Iterator[tuple[Part, str, TermClaims]]:
        for part, key in TERMS_KEY.items():
            yield from ((part, name, claim) for name, claim in getattr(self, key).items())

    @model_validator(mode="after")
    def _states_something(self) -> Self:
        if not any(getattr(self, key) for key in (*FIT_QUANTITIES, *TERMS_KEY.values())):
            raise SpecError("`claims` states no number.", "Add `n`, `aic` or `terms` under it.")
        return self
