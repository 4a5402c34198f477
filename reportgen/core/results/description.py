"""A paper's descriptive table and its flow of rows, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reportgen.core.results.notes import Note


@dataclass(frozen=True)
class GroupSummary:
    """One column, or one level of it, in one group. It has `known` values and lacks `missing`.
    A level has a `count` and its `share` of the known values. A number has a mean, a standard
    deviation and `quartiles`, and a date has quartiles alone. All of these are `withheld` where
    they could tell one person's value, and a group of under 20 subjects has no quartiles."""

    known: int
    missing: int
    count: int | None = None
    share: float | None = None
    mean: float | None = None
    sd: float | None = None
    quartiles: Sequence[float | str] = ()
    withheld: bool = False


@dataclass(frozen=True)
class DescribedColumn:
    """`summaries` follow the table's groups. A column that is `by_unit` never varies within a unit,
    and counts each once. Its quartiles may be `rounded`. The `standardised_difference` is the
    second group less the first, or among more groups the largest in size."""

    column: str
    level: str | None
    summaries: Sequence[GroupSummary]
    standardised_difference: float | None
    by_unit: bool
    rounded: bool = False


@dataclass(frozen=True)
class DescribedGroup:
    """`n` counts its rows, each as often as its frequency, and `units` those that they measure."""

    kind: Literal["all", "level", "missing"]
    level: str | None
    n: int
    units: int | None


@dataclass(frozen=True)
class FlowStep:
    """Some `models` lose these `rows` for one `reason`, and have `remaining` rows left."""

    models: Sequence[str]
    reason: Note | None
    rows: int
    remaining: int


@dataclass(frozen=True)
class Description:
    """The `source_rows` that pass the filters of one `model`, whether or not they are complete.
    They may be repeated measures of the levels of a column, the `unit`, and may each stand for
    their `frequencies`. Rows that only fall in the levels of a `cluster` each count. A step of the
    `flow` with no reason drops nothing."""

    model: str
    source_rows: int
    by: str | None
    unit: str | None
    frequencies: str | None
    groups: Sequence[DescribedGroup]
    columns: Sequence[DescribedColumn]
    flow: Sequence[FlowStep]
    cluster: str | None = None
