"""What a model of event times, of values with a limit, or of matched sets rests on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Events:
    """The response is of `kind` times to an event, measurements with limits, or cases in matched
    sets. `count` is the number of events, measured values or cases. An event counts too if it is
    known only to lie before a limit or between two. A row is an event where `event_if`.

    Of the rows, so many are `right_censored`, `left_censored` or `interval_censored`. With
    `late_entry`, they start at different times. They follow so many `subjects`, if a column tells
    those apart, for `person_time` in all. In a Cox model, `tied` events share a time and a stratum.

    The columns `stratified_by` make so many `strata` or matched sets. Only `informative_strata`
    compare an event with another row.

    `concordance` is Harrell's C of the fixed terms and smooths, within the strata."""

    kind: Literal["times", "limits", "matched"]
    count: int
    event_if: str | None = None
    right_censored: int = 0
    left_censored: int = 0
    interval_censored: int = 0
    late_entry: bool = False
    subjects: int | None = None
    person_time: float | None = None
    tied: int | None = None
    stratified_by: Sequence[str] = ()
    strata: int | None = None
    informative_strata: int | None = None
    concordance: float | None = None
