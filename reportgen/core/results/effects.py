"""The records of what a model says about its effects, and of whether that may be believed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from reportgen.core.results.charts import Figure
from reportgen.core.results.notes import Note

Part = Literal["mean", "zero", "dispersion", "threshold"]
WhyUnits = Literal[
    "stated",
    "recurrent",
    "constant",
    "margin",
    "alike",
    "slow",
    "varies",
    "paired",
    "plots",
    "unreplicated",
    "time",
    "map",
]
RatioKind = Literal["rate", "odds", "mean", "median", "risk", "hazard", "time"]
Conclusion = Literal["holds", "fragile", "none"]
UnitKind = Literal[
    "row", "subject", "cluster", "time_block", "space_block", "clade", "trial", "event"
]


@dataclass(frozen=True)
class Interval:
    """A 95% interval. `df` is that of its t distribution, and None for the normal."""

    std_error: float
    lower: float
    upper: float
    p_value: float
    df: float | None = None

    @property
    def width(self) -> float:
        return self.upper - self.lower


@dataclass(frozen=True)
class JointTest:
    """An F test. With no `denominator_df`, F times its own df is a chi-squared statistic."""

    f: float
    denominator_df: float | None
    p_value: float


@dataclass(frozen=True)
class ConditionalEstimate:
    """A log odds ratio given each stratum's number of events, with its two intervals."""

    estimate: float
    interval: Interval
    robust: Interval

    @property
    def odds_ratios(self) -> list[float]:
        """The estimate and its limits."""
        values = self.estimate, self.interval.lower, self.interval.upper
        return [math.exp(min(value, 700)) for value in values]


@dataclass(frozen=True)
class LogHazardRatio:
    """Minus a coefficient of times, over the scale. `std_error` is the delta method's. The
    intervals are Fieller's, so that they exclude no effect just when the coefficient's do."""

    estimate: float
    std_error: float
    interval: Interval
    robust: Interval | None


@dataclass(frozen=True)
class Coefficient:
    """`estimate` and `std_error` are the fit's own. The 95% interval and p-value allow for small
    samples, by `interval_method`: t on `df` or normal, each with `interval_std_error`, or from the
    likelihood. An `unbounded` one has no estimate, but may have a likelihood `bound`, whose other
    end is infinite. Where small strata inflate it, the `conditional` estimate is what a reader sees
    and what is judged.

    `columns` are the data's. One that `stands_alone` is of interest, and no average effect speaks
    for it, as in an interaction. One that is `in_basis` is a column of a spline or polynomial,
    which is shown as its curve. A `nuisance` one belongs to blocks, strata or the like, and gets no
    conclusion."""

    part: Part
    term: str
    label: str
    estimate: float | None
    std_error: float | None
    lower: float | None
    upper: float | None
    p_value: float | None
    ratio_kind: RatioKind | None = None
    ratio: float | None = None
    ratio_lower: float | None = None
    ratio_upper: float | None = None
    unbounded: bool = False
    df: float | None = None
    interval_std_error: float | None = None
    interval_method: Literal["t", "normal", "likelihood", "bound"] | None = None
    robust: Interval | None = None
    conclusion: Conclusion | None = None
    reason: Note | None = None
    columns: Sequence[str] = ()
    stands_alone: bool = False
    in_basis: bool = False
    nuisance: bool = False
    conditional: ConditionalEstimate | None = None
    log_hazard_ratio: LogHazardRatio | None = None

    def as_reported(self) -> "Coefficient":
        """With the conditional numbers, if it has any, in place of the fit's own."""
        if self.conditional is None:
            return self
        estimate, interval = self.conditional.estimate, self.conditional.interval
        ratio, lower, upper = self.conditional.odds_ratios
        return replace(
            self,
            estimate=estimate,
            std_error=interval.std_error,
            lower=interval.lower,
            upper=interval.upper,
            p_value=interval.p_value,
            ratio=ratio,
            ratio_lower=lower,
            ratio_upper=upper,
            interval_std_error=interval.std_error,
            interval_method="normal",
            robust=self.conditional.robust,
        )

    @property
    def interval(self) -> Interval | None:
        return None if self.unbounded else self.bound

    @property
    def bound(self) -> Interval | None:
        """Its limits, even where one is infinite."""
        if self.lower is None or self.upper is None or self.p_value is None:
            return None
        return Interval(
            self.interval_std_error or 0.0, self.lower, self.upper, self.p_value, self.df
        )


@dataclass(frozen=True)
class OtherEstimate:
    """An effect under another model of the same rows, or under this one with its mean `mended`.
    For an answer, `clear_intervals` says how many of that model's two exclude no effect."""

    model: str
    mended: bool
    estimate: float
    lower: float
    upper: float
    clear_intervals: int | None = None


@dataclass(frozen=True)
class Effect:
    """A change in one predictor, and the average response `before` and `after` it.

    Estimates and limits are on the `scale`. For a ratio, the robust standard error is that of its
    logarithm. `widening` is the robust standard error over the model's, and `detectable` the least
    effect that this design would show four times in five. For a logged response the averages are
    `geometric` means of the column itself. `values` are the predictor's, before and after, and
    `where` names any other predictor that is held, with its value. A change that makes the outcome
    certain is `separated`: it has likelihood bounds, and its ratio may be 0 or infinite.

    With event times or matched sets, it is a conditional ratio of a `relative` hazard, time or
    odds. `before` and `after` are then against the average row's."""

    column: str
    label: str
    scale: Literal["ratio", "difference"]
    before: float
    after: float
    geometric: bool
    estimate: float
    lower: float
    upper: float
    p_value: float
    robust: Interval | None
    widening: float | None
    detectable: float
    interacts_with: Sequence[str]
    conclusion: Conclusion
    reason: Note
    others: Sequence[OtherEstimate]
    values: Sequence[str] = ()
    where: str = ""
    separated: bool = False
    relative: Literal["hazard", "time", "odds"] | None = None


@dataclass(frozen=True)
class WholeTest:
    """That a factor or an interaction has no effect at all, on `df` degrees of freedom. It is a
    type II test of the terms, unless it is `of_averages` at the factor's levels. A test `of_part`
    leaves out what has no finite estimate, and one `by_likelihood` ratio takes that in. The
    robust test may be `over_missing_units`, which the model lacks. It has a `robust_df` of its own
    where it leaves out what rests on one unit."""

    df: int
    model: JointTest
    robust: JointTest | None
    of_averages: bool = False
    of_part: bool = False
    by_likelihood: bool = False
    over_missing_units: bool = False
    robust_df: int | None = None

    @property
    def to_confirm(self) -> JointTest:
        """The model's test, unless it misses what shows over units that the model lacks."""
        if self.over_missing_units and self.robust and self.robust.p_value < self.model.p_value:
            return self.robust
        return self.model


@dataclass(frozen=True)
class Tally:
    """The `conclusion` on one predictor or term of interest, and how many of its contrasts reach
    each conclusion. They are a `partial` view of a predictor that has a curve or an interaction.

    One that is judged as a whole has a `reason`, and a `test` unless nothing of it has a finite
    estimate. One that holds only in another shape has that reason, and no test.
    A curve has its joint test too. A term of several columns is an `interaction` only if
    it comes with their own terms. It may instead be the effect of some `within` the levels of the
    rest, or a plain `term`.
    """

    label: str
    columns: Sequence[str]
    holds: int
    fragile: int
    none: int
    partial: Literal["curve", "interaction"] | None
    conclusion: Conclusion = "none"
    kind: Literal["predictor", "interaction", "within", "term"] = "predictor"
    reason: Note | None = None
    test: WholeTest | None = None

    @property
    def is_in_doubt(self) -> bool:
        """Whether page one calls it fragile. A curve may be so in one step, and hold in another."""
        return self.conclusion == "fragile" or (self.reason is None and self.fragile > 0)


@dataclass(frozen=True)
class RobustUnits:
    """What the jackknife leaves out: `count` units, in as many `refits` or in fewer sets. In a
    table of cells they are its trials, or its events, whose `count` is then just a large number."""

    kind: UnitKind
    grouping: str
    count: int
    refits: int


@dataclass(frozen=True)
class MissingUnits:
    """Units that the model lacks, over which the robust intervals of some `predictors` are taken.
    Each of those is a list of columns, with several for an interaction. The `count` units come from
    these `columns` of the table, and the formula's `term` would model them, unless it is empty.

    `why` is `stated` in the config; or the predictor is `constant` within each unit, `alike` there,
    or `slow` to change along its `time`; or its effect `varies` between them; or its values are
    `paired` within them; or both it and the residuals are alike at neighbouring `time`s, or places
    on the `map`. An interaction has the units of a `margin` that is constant in them. `plots` are a
    treatment's rows in one block or replicate. A treatment with one unit a level is `unreplicated`.
    """

    kind: UnitKind
    columns: Sequence[str]
    count: int
    why: WhyUnits
    predictors: Sequence[Sequence[str]]
    time: str | None
    term: str


@dataclass(frozen=True)
class ClusterInfluence:
    """The coefficient that one cluster moves most: its value `without` it, and that `shift` in
    standard errors."""

    grouping: str
    level: str
    rows: int
    part: Part
    term: str
    label: str
    estimate: float
    without: float
    shift: float


@dataclass(frozen=True)
class Headline:
    """The `model` whose effects page one gives for a response, and their places in its list.
    The models that are `adjusted_otherwise` estimate those effects too, but have no say in them."""

    response: str
    model: str
    effects: Sequence[int]
    figures: Sequence[Figure] = ()
    adjusted_otherwise: Sequence[str] = ()
