"""The records of what an analysis was asked, and of its answers: all that a sentence needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reportgen.core.results.charts import Figure
from reportgen.core.results.effects import (
    Conclusion,
    Interval,
    OtherEstimate,
    RobustUnits,
    WholeTest,
)
from reportgen.core.results.notes import Note

EventScale = Literal["hazard_ratio", "time_ratio", "restricted_mean", "median"]
AnswerScale = Literal["difference", "ratio", "odds_ratio", "value", EventScale]
RATIO_SCALES = "ratio", "odds_ratio", "hazard_ratio", "time_ratio"
Adjustment = Literal["none", "holm", "simultaneous"]
Better = Literal["higher", "lower"]
QuestionKind = Literal["levels", "contrast", "step", "curve", "solve", "term", "unanswered"]
TimeUnit = Literal["day", "week", "month", "year"]
Outcome = Literal["mean", "risk", "geometric_mean", "category", "odds"]
MarginVerdict = Literal[
    "equivalent", "not_inferior", "superior", "inferior", "higher", "lower", "inconclusive"
]


@dataclass(frozen=True)
class Named:
    """A column or a level: its `name` in the data, and its `label` for a reader."""

    name: str
    label: str


@dataclass(frozen=True)
class Held:
    """A `column` that has one `value` in all the rows."""

    column: Named
    value: Named


@dataclass(frozen=True)
class Step:
    """How a number moves: from each row's own value by `size` more (`per`) or to `size` times as
    much (`times`), or `between` the two `ends`. A date's step, or a year's, has a `unit`."""

    kind: Literal["per", "times", "between"]
    size: float | None = None
    unit: TimeUnit | None = None
    ends: Sequence[str] = ()


@dataclass(frozen=True)
class AverageAt:
    """The average response with the predictor `at` one level or value, over the rows of a `group`
    or over all. Both are labels, and `at` is empty for the rows' own values. The limits are those
    of the interval that leads, and `weight` is its sign or weight in the answer. A median is
    `rounded` if it would be the time of only a few subjects."""

    at: str
    group: str | None
    estimate: float
    lower: float | None
    upper: float | None
    weight: float
    rounded: bool = False


@dataclass(frozen=True)
class Margin:
    """An answer against the smallest effect that matters, which lies at `lower` and `upper`. A
    `verdict` needs both intervals, and those of every model that has a say.

    It is `equivalent` between those limits. If the config says which way is `better`, it can be
    `superior` (clearly better than no effect), `not_inferior` (not worse by the margin) or
    `inferior` (worse by more). If not, it can be `higher` or `lower` by more than the margin. A
    `superior` answer may be `within` the limits too. `doubt` says what kept the model's own
    interval from a stronger verdict.
    """

    lower: float
    upper: float
    better: Better | None
    verdict: MarginVerdict
    within: bool
    doubt: Literal["robust", "other_models", "unmended"] | None = None


@dataclass(frozen=True)
class NumberNeeded:
    """One event `fewer`, or one more, for every `estimate` given the level in place of its
    reference. It has limits, from the interval that leads, only where that shows an effect."""

    estimate: float
    fewer: bool
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class Answer:
    """One number in answer to a `question`: a `level` against its `reference`, a number's `step`,
    a weighted contrast, or the value that `solve` asks for. `label` says which, in a few words, and
    `where` says to what part of the data it had to be confined, if any.

    `group` is the level of `across`, set against `reference_group`, or else that of `within`. An
    ordinal response has an answer for each `category`, and one with none is its common odds ratio.
    `std_error` is the fit's own, and for a ratio that of its logarithm. The limits and p-values
    allow for small samples, and for the question's `adjust`. What has no finite value is None, and
    `reason` says why.

    `averages` lie behind it, the reference first, and the reference group's before the other's.
    `percent` has a ratio's change in percent, then the limits of the interval that leads.
    `detectable` is the least effect that this design would show four times in five. An odds ratio
    is `marginal` if it is between two average risks.
    """

    question: str
    model: str
    level: str | None
    group: str | None
    scale: AnswerScale
    estimate: float | None
    std_error: float | None
    lower: float | None
    upper: float | None
    p_value: float | None
    robust: Interval | None
    conclusion: Conclusion
    reason: Note
    label: str = ""
    where: str = ""
    level_label: str | None = None
    reference: Named | None = None
    group_label: str | None = None
    reference_group: Named | None = None
    within: Named | None = None
    category: Named | None = None
    step: Step | None = None
    df: float | None = None
    unadjusted_p_value: float | None = None
    averages: Sequence[AverageAt] = ()
    percent: Sequence[float] = ()
    number_needed: NumberNeeded | None = None
    margin: Margin | None = None
    detectable: float | None = None
    others: Sequence[OtherEstimate] = ()
    marginal: bool = False


@dataclass(frozen=True)
class LevelEvents:
    """Over all of follow-up. `subjects` is None where one can be in several levels, or recur. They
    `are_rows` where one subject can have several at risk side by side, as two eyes are."""

    level: Named
    events: int
    subjects: int | None
    are_rows: bool = False


@dataclass(frozen=True)
class EventTimes:
    """The time has this `label`, which may name its `unit`. Risks, restricted means and medians are
    of subjects with no event by the `start`, and the first two run to the `horizon`. They come from
    a baseline for each level if those were set `apart`, since their hazards were not proportional.

    A `difference` or a `ratio` is then between two risks. A `restricted_mean` or a `median` is a
    difference between two times. A `hazard_ratio` or a `time_ratio` is conditional, and
    the model's own `ratio` is one of those.
    """

    label: str
    unit: str | None
    ratio: Literal["hazard", "time"]
    start: float | None
    horizon: float | None
    apart: bool
    levels: Sequence[LevelEvents]


@dataclass(frozen=True)
class Question:
    """A question as one `model` answered it. Its answers have its `name` and that model's.

    It is `stated` under `questions`, or else was chosen from the formula and `effects`. One that
    `leads` belongs on page one. Another may be the `detail_of` an interaction, as each group's
    effect is. Its `kind` is a factor's `levels`, a `contrast` with weights, a number's `step`, the
    steps along a `curve`, or `solve`. With `across`, it is about an interaction. A `term` has only
    a conclusion, and `unanswered` means that no fitted model could take the question.

    The `outcome` that is averaged is a `mean`, the `risk` of the model's event, a `geometric_mean`,
    or the probability of each `category`. For `odds`, as under case-control sampling, no average
    means anything. Odds ratios are `conditional` if they compare rows that are otherwise alike, as
    a coefficient does, and not two averages. `target` is the response that `solve` is to reach.
    The answer to a step `varies` if it is an average of changes that differ along the predictor.
    A mean is proportional to the columns of its `exposure`, and is a rate if those are `held`.

    `conclusion` and `reason` are for the question as a whole, and rest on the joint `test` where it
    has one. `averaged_over` are the predictors that its answers depend on, and that keep each row's
    own value. The robust intervals are over `units`, which were `units_found` in the table if the
    model lacks them. A model's first question has the figure of the answers that lead.

    Under `across`, a note says that the groups are compared on the `same_rows`, which matters for
    these `columns` or for `others`, or else each on its `own_rows`. They may differ
    `only_on_this_scale`, with no clear interaction in the model.

    `notes` may be `no_interaction` (the model assumes one effect whatever these `columns` are),
    `outside_data` (these `columns` are set beyond their values), `in_offset`, `cramped` (the other
    predictors all but determine this one), `several_solutions`, `only_odds` (matched strata allow
    no other scale), `not_the_lead` (the leading `models` could not answer), `extrapolated` (this
    `share` of a `model`'s change lies beyond the data), `within_data` (rows that a step would carry
    there are left out) and `turns` (the curve of a `model`, or of this one `mended`, has the
    `shape` of a peak or a trough `at` about this value).

    Of censored values they may also be `true_values` (of the `rows`, so many lay `below`, `above`
    or `between` limits), `no_curve` (`why` no risk is given), `other_events` (the status has other
    values, which count as censored), `spread_differs` (so no one time ratio holds), `per_row` (a
    risk is not a subject's), `time_ratio_differs` (between early and late events) and
    `not_proportional` (the effect changes over time, in this `direction`: its hazard ratio is
    raised to the first of two `powers` up to the time `split`, and to the second after that). The
    last two are `in_doubt` unless a test of this column's own hazards showed the change.
    """

    name: str
    model: str
    kind: QuestionKind
    predictor: Named
    response: Named
    outcome: Outcome
    conclusion: Conclusion
    reason: Note
    stated: bool = False
    leads: bool = True
    detail_of: str | None = None
    scales: Sequence[AnswerScale] = ()
    conditional: bool = False
    within: Named | None = None
    across: Named | None = None
    held: Sequence[Held] = ()
    averaged_over: Sequence[Named] = ()
    varies: bool = False
    exposure: Sequence[Named] = ()
    target: float | None = None
    adjust: Adjustment = "none"
    test: WholeTest | None = None
    leads_with_robust: bool = False
    units: RobustUnits | None = None
    units_found: bool = False
    notes: Sequence[Note] = ()
    figures: Sequence[Figure] = ()
    event_times: EventTimes | None = None
