"""A question bound to one model's rows: the changes whose effects answer it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from reportgen.analysis.answers.measures import Measure
from reportgen.core.results import Note
from reportgen.core.results.answers import Held, Named, QuestionKind, Step
from reportgen.engine.model import Model
from reportgen.inference.changes import (
    Change,
    is_in_offset,
    partners,
    terms_with,
)
from reportgen.inputs.config import Config, QuestionSpec


@dataclass(frozen=True)
class Part:
    """One change's effect, times its `weight`. `labels` are those of its two ends."""

    weight: float
    change: Change
    labels: tuple[str, str]
    group: str | None = None


@dataclass(frozen=True)
class Comparison:
    """What one answer is about. On any scale it is the sum of its `parts`. The other fields are
    those of `Answer`."""

    parts: tuple[Part, ...]
    label: str
    level: Named | None = None
    reference: Named | None = None
    step: Step | None = None
    group: Named | None = None
    reference_group: Named | None = None
    within: Named | None = None
    where: str = ""

    @property
    def changes(self) -> list[Change]:
        return [part.change for part in self.parts]


@dataclass(frozen=True)
class Plan:
    """For `solve`, each comparison spans the range of its group's rows."""

    name: str
    spec: QuestionSpec
    kind: QuestionKind
    comparisons: Sequence[Comparison]
    measures: Sequence[Measure]
    held: Sequence[Held]
    notes: Sequence[Note]

    @property
    def changes(self) -> list[Change]:
        return list(dict.fromkeys(c for each in self.comparisons for c in each.changes))


def named(config: Config, column: str) -> Named:
    return Named(column, config.labels.get(column, column))


def depends_alike(model: Model, other: Model, spec: QuestionSpec) -> bool:
    """Whether the `other` model lets the effect vary with all that the question picks out. One
    that lacks an interaction has assumed the answer."""
    picked = {column for key, column in spec.columns if key in ("within", "across", "at")}
    needed = picked & {*partners(model, spec.column)}
    has_all = all(terms_with(other, c) or is_in_offset(other, c) for c in picked)
    return has_all and needed <= {*partners(other, spec.column)}


def in_own_groups(model: Model, spec: QuestionSpec, change: Change) -> Change:
    """Over the rows that its estimate rests on, where it sets pooled rows to one group."""
    factors = [c for c in (spec.within, spec.across) if c and model.ties.is_categorical(c)]
    groups = tuple(setting for setting in change.held if setting[0] in factors)
    windows = tuple(each for each in change.windows if not groups or each[0] != change.column)
    return replace(change, within=change.within + groups, windows=windows)


def is_number(model: Model, column: str) -> bool:
    """As the formula reads it, even with only two values."""
    as_levels = any(column in design.factors for design in model.designs.values())
    return not as_levels and model.frame[column].dtype.kind in "fM"
