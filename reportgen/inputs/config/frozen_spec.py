"""The keys that fix a model's parameters. A published score needs the first few, and
`reportgen freeze` writes the rest."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from reportgen.inputs.config.fields import (
    AsWhole,
    Name,
    Section,
    SpecError,
    Text,
    Texts,
    one_or_more,
)
from reportgen.inputs.config.suggest import listing

# The normal deviates at which `Uncertainty.quantiles` stand.
DEVIATES = (-3.0, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0)
ONE_STRATUM = "all"  # names the baseline of a model with no strata


def _as_printed(value: Any) -> Any:
    """Papers print a true minus sign, or a dash for one."""
    if isinstance(value, bool):
        raise SpecError("This must be a number, not true or false.")
    return value.replace("\u2212", "-").replace("\u2013", "-") if isinstance(value, str) else value


def _of_the_intercept(value: Any) -> Any:
    return value if isinstance(value, Mapping) else {"(Intercept)": value}


def _of_one_stratum(value: Any) -> Any:
    return value if isinstance(value, Mapping) else {ONE_STRATUM: value}


def _different(levels: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(levels)) < max(len(levels), 2):
        raise SpecError("This takes two or more different levels.", "List the reference first.")
    return levels


def _rising(values: tuple[float, ...]) -> tuple[float, ...]:
    if any(a >= b for a, b in pairwise(values)) or len(values) == 1:
        raise SpecError("The knots must be two or more numbers in rising order.")
    return values


_Number = Annotated[float, BeforeValidator(_as_printed)]
_Numbers = Annotated[tuple[_Number, ...], one_or_more(_Number)]
_Knots = Annotated[tuple[_Number, ...], AfterValidator(_rising)]
_Variances = Annotated[
    dict[Name, Annotated[_Number, Field(ge=0)]],
    BeforeValidator(_of_the_intercept, json_schema_input_type=float | dict[str, float]),
]
_Time = Annotated[_Number, Field(gt=0)]
_Baselines = Annotated[
    dict[Text, _Numbers],
    BeforeValidator(
        _of_one_stratum, json_schema_input_type=float | list[float] | dict[str, float | list[float]]
    ),
]


class CurveSpec(Section):
    """A smooth, as the cubic spline through some points."""

    term: Name = Field(description="The smooth, as the formula has it.")
    level: Text | None = Field(default=None, description="The level of its `by`, if any.")
    knots: _Knots = Field(min_length=3, description="Where the curve is given.")
    values: tuple[_Number, ...] = Field(description="The curve at the knots, on the link scale.")
    uncertain_at: _Knots = Field(default=(), description="Where the covariance describes it.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.knots) != len(self.values):
            raise SpecError("The curve needs one value for each knot.", keys=("values",))
        return self


class Uncertainty(Section):
    """How far the frozen values may lie from the truth."""

    names: Texts = Field(description="The values that the covariance is of.")
    covariance: tuple[_Numbers, ...] = Field(description="Its lower triangle, row by row.")
    df: Annotated[_Number, Field(ge=1)] | None = Field(
        default=None, description="The degrees of freedom of the mean's coefficients."
    )
    quantiles: dict[Name, tuple[_Number, ...]] = Field(
        default={}, description="For a skewed value, where it lies at 0, ±0.5, ±1, ±2 and ±3 SEs."
    )

    @property
    def matrix(self) -> Any:
        lower = np.zeros((len(self.names),) * 2)
        for k, row in enumerate(self.covariance):
            lower[k, : k + 1] = row[: k + 1]
        return lower + np.tril(lower, -1).T

    @model_validator(mode="after")
    def _is_a_covariance(self) -> Self:
        count, lengths = len(self.names), [len(row) for row in self.covariance]
        if lengths not in (list(range(1, count + 1)), [count] * count):
            raise SpecError(
                f"The covariance must have a row for each of the {count:,} names.",
                "Give the whole matrix, or its lower triangle.",
                ("covariance",),
            )
        matrix = self.matrix
        sds = np.sqrt(np.abs(np.diag(matrix))) + 1e-150
        if count and np.linalg.eigvalsh(matrix / sds / sds[:, None])[0] < -0.01:
            message = "No set of estimates can have this covariance."
            raise SpecError(message, "Check its signs and digits.", ("covariance",))
        for name, values in self.quantiles.items():
            if name not in self.names or len(values) != len(DEVIATES):
                message = f"This takes {len(DEVIATES)} numbers, for one of the `names`."
                raise SpecError(message, keys=("quantiles", name))
        return self


class Training(Section):
    """What is kept of the rows that the model was fitted to."""

    rows: Annotated[int, Field(ge=1), AsWhole] | None = Field(
        default=None, description="How many there were."
    )
    incomplete: Annotated[_Number, Field(ge=0, le=1)] | None = Field(
        default=None, description="The share of rows with a response that lacked a predictor."
    )
    incomplete_observations: Annotated[_Number, Field(ge=0, le=1)] | None = Field(
        default=None, description="The same share, with rows counted by frequencies or trials."
    )
    ranges: dict[Name, tuple[_Number, _Number]] = Field(
        default={}, description="Bounds on each numeric predictor. Dates are days since 1970."
    )
    aliases: dict[Name, dict[Name, _Number]] = Field(
        default={}, description="Each column that had no estimate, as a sum of the others."
    )


class FrozenValues(Section):
    """One set of parameters."""

    coefficients: dict[Name, _Number] | None = Field(
        default=None, description="The mean's coefficients, by R's names. They freeze the model."
    )
    zero_coefficients: dict[Name, _Number] = Field(
        default={}, description="Those of `zero_inflation` or `hurdle`, as log odds of a zero."
    )
    dispersion_coefficients: dict[Name, _Number] = Field(
        default={}, description="Those of `dispersion`, on the log scale."
    )
    parameters: dict[Name, _Number] = Field(
        default={}, description="The family's own parameters, such as size, sd or power."
    )
    variances: dict[Name, _Variances] = Field(
        default={},
        description="For each grouping, the variance of its intercept or of each effect.",
    )
    correlations: dict[Name, dict[Name, Annotated[_Number, Field(ge=-1, le=1)]]] = Field(
        default={}, description="For each grouping, those of pairs of effects, named 'a, b'."
    )
    levels: dict[Name, Annotated[Texts, AfterValidator(_different)]] = Field(
        default={}, description="The levels that the model knows, with the reference first."
    )
    transforms: dict[Name, dict[Name, _Numbers]] = Field(
        default={}, description="The centres, scales and knots of calls such as scale(x)."
    )
    smooths: dict[Name, CurveSpec] = Field(default={}, description="The curve of each smooth.")
    training: Training = Field(
        default_factory=Training, description="What is kept of the first fit's rows."
    )
    uncertainty: Uncertainty | None = Field(
        default=None, description="That of the first fit. Without it, the values count as exact."
    )
    horizon: _Time | None = Field(
        default=None, description="The time by which risks are judged, in the unit of the times."
    )
    baseline_survival: _Baselines = Field(
        default={}, description="A Cox model's, by the horizon. With strata, one for each."
    )
    baseline_times: tuple[_Time, ...] = Field(
        default=(), description="The times of a baseline that is given at more than the horizon."
    )
    baseline_predictor: _Number = Field(
        default=0.0, description="The linear predictor at which the baseline holds."
    )

    @property
    def times(self) -> tuple[float, ...]:
        """Those at which any baseline is given."""
        return self.baseline_times or ((self.horizon,) if self.horizon else ())

    @model_validator(mode="after")
    def _has_a_whole_baseline(self) -> Self:
        if any(a >= b for a, b in pairwise(self.times)):
            raise SpecError("The times must rise.", keys=("baseline_times",))
        if self.baseline_survival and self.horizon not in self.times:
            fix = f"Give it as one of {listing([f'{t:g}' for t in self.times], 12)}."
            raise SpecError(
                "The baseline needs a `horizon` at which it is given.",
                fix if self.times else "Give it in the unit of the times, as in `horizon: 10`.",
                ("horizon" if self.horizon else "baseline_survival",),
            )
        for survivals in self.baseline_survival.values():
            if len(survivals) != len(self.times):
                message = "The baseline needs one survival for each of its times."
                raise SpecError(message, keys=("baseline_survival",))
            if not all(0 < s < 1 for s in survivals) or any(a < b for a, b in pairwise(survivals)):
                message = "A survival lies between 0 and 1, and cannot rise with time."
                raise SpecError(message, "Write 95% as 0.95.", ("baseline_survival",))
        return self
