"""What a paper's results section reports of one model, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from reportgen.core.results.effects import Conclusion, Interval, JointTest, Part

# aliased: it needs a combination that the data lack. unbounded: its estimate has run to infinity.
# one_row: it is withheld, since it could be one person's value.
NotEstimable = Literal["aliased", "unbounded", "one_row"]


@dataclass(frozen=True)
class TermTest:
    """A type II test. `statistic` is Wald's chi-squared on `df`, from the fit's own covariance.
    `p_value` allows for small samples, by `f` on `df` and `denominator_df`, unless it is taken
    `from_likelihood`. Outside the mean, `term` starts with its part, as in "zero~mined". A test
    `of_basis` is of a spline or polynomial."""

    term: str
    label: str
    part: Part
    columns: Sequence[str]
    df: int
    of_basis: bool = False
    statistic: float | None = None
    p_value: float | None = None
    f: float | None = None
    denominator_df: float | None = None
    robust: JointTest | None = None
    from_likelihood: bool = False
    not_estimable: NotEstimable | None = None


@dataclass(frozen=True)
class Limits:
    estimate: float
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class MarginalMean:
    """One level of a factor, or one cell of an interaction. `std_error` is from the fit's own
    covariance, and the 95% interval allows for small samples. `expected` is the expected response
    there, where that is another thing. Levels that share none of their `letters` differ."""

    term: str
    label: str
    columns: Sequence[str]
    level: str
    estimate: float | None = None
    std_error: float | None = None
    lower: float | None = None
    upper: float | None = None
    df: float | None = None
    robust: Limits | None = None
    expected: Limits | None = None
    letters: str | None = None
    not_estimable: NotEstimable | None = None


@dataclass(frozen=True)
class PairwiseContrast:
    """The level `first` of one column against its level `second`, `within` set values of any
    others. Intervals and p-values have Tukey's adjustment for a family of `means` levels. For a
    ratio, the robust standard error is that of its logarithm."""

    term: str
    label: str
    column: str
    contrast: str
    first: str
    second: str
    within: str
    means: int
    estimate: float | None = None
    std_error: float | None = None
    lower: float | None = None
    upper: float | None = None
    p_value: float | None = None
    df: float | None = None
    robust: Interval | None = None
    not_estimable: NotEstimable | None = None


@dataclass(frozen=True)
class ReferenceValues:
    """What marginal means assume, and their scales.

    Levels are `averaged` with equal weights, and numbers are `held` at these values. Means are
    `back_transformed` to that column where the response is a function of it. A `difference` that is
    not on the response's scale names its `contrast_scale`. Terms are in `too_many_means` or
    `too_many_pairs` where they pass a limit.
    """

    averaged: Sequence[str]
    held: Mapping[str, str]
    back_transformed: str | None
    contrast: Literal["ratio", "odds_ratio", "difference"]
    contrast_scale: str | None
    too_many_means: Sequence[str]
    too_many_pairs: Sequence[str]


@dataclass(frozen=True)
class EffectPlots:
    """What the captions of the effect plots need. The data are drawn as `rows`, or as the means of
    `bins`, and may be `rescaled` to the average offset. `beyond` rows lie off the axis. Where
    levels could not be averaged, the panels `pinned_in` hold them as in `pinned`. They are
    `without_bands` if some panel has too many lines for those. Censored data are not drawn. A
    hazard, a time or odds may be drawn `relative` to the average row's."""

    data: Literal["rows", "bins", "none"] = "rows"
    relative: Literal["hazard", "time", "odds"] | None = None
    rescaled: bool = False
    beyond: int = 0
    without_bands: bool = False
    pinned: Mapping[str, str] = field(default_factory=dict)
    pinned_in: Sequence[str] = ()
    not_drawn: Sequence[str] = ()


@dataclass(frozen=True)
class RSquared:
    """Nakagawa's: the share of variance due to the fixed terms, and to those and the random.
    The second is null where a correlated term has a value for each row, as the residual has."""

    marginal: float
    conditional: float | None


@dataclass(frozen=True)
class Statement:
    """What the results paragraph may say of one predictor or interaction of interest.

    `effects` and `test` are places in the model's lists. The `conclusion` is its tally's, but
    `unconfirmed` where some contrasts hold though the whole shows nothing, and `joint_only` where
    the whole holds and none of them does.
    """

    kind: Literal["single", "curve", "pieces", "levels", "interaction", "within", "term", "other"]
    label: str
    columns: Sequence[str]
    conclusion: Conclusion | Literal["unconfirmed", "joint_only"]
    holding: int
    contrasts: int
    effects: Sequence[int]
    test: int | None
