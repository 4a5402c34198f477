"""What `--fail-on change` can find. Each kind is worded in templates/changes.html."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

# In the order of their telling: lost rows lead, since much else can follow from them.
Kind = Literal[
    "missing",
    "unscored",
    "dropped",
    "group_gone",
    "group_new",
    "rows",
    "repeats",
    "overwritten",
    "type",
    "range",
    "swap",
    "unrelated",
    "level",
    "new_levels",
    "clusters",
    "divisor",
    "failed",
    "uncompared",
    "answer",
    "estimate",
    "flag",
]
LOSSES = ("missing", "unscored", "dropped")
Family = Literal["data", "references", "values", "repeats", "levels", "estimates", "answers"]


@dataclass(frozen=True)
class Alarm:
    """`subject` is the column, estimate or reason. `group` is None for the table as a whole."""

    kind: Kind
    group: str | None = None
    model: str | None = None
    subject: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> tuple[str | None, ...]:
        return self.kind, self.group, self.model, self.subject, self.values.get("level")


@dataclass(frozen=True)
class ChangeTest:
    """One comparison between two runs. It raises its alarm if the change is `large` enough to
    matter, and its p-value survives the adjustment for all the tests of its family."""

    alarm: Alarm
    large: bool
    p_value: float
    family: Family = "data"
