"""What a check's finding says that the model may lack. Remedies and the mended mean act on these.

They serve only the run that made them, so `results.json` leaves them out.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    """`p_value` is unadjusted, and is given where a check tests each of its suggestions apart.
    `is_worst` marks the one that the finding names."""

    p_value: float | None = None
    is_worst: bool = True


@dataclass(frozen=True)
class MissingCurve(Suggestion):
    """In a column, an offset's expression or the fitted value, as `kind` says."""

    covariate: str
    kind: Literal["fitted", "numeric", "offset", "factor", "cluster"]


@dataclass(frozen=True)
class LargerBasis(Suggestion):
    """A smooth as it is `written`, and with a `larger` k."""

    written: str
    larger: str


@dataclass(frozen=True)
class MissingLevels(Suggestion):
    """A mean for each of a factor's `levels`. Those called `by_row` must not be named."""

    column: str
    levels: int
    by_row: bool


@dataclass(frozen=True)
class MissingInteraction(Suggestion):
    """`term` is how a formula writes the product of the two `predictors`."""

    predictors: tuple[str, str]
    term: str


@dataclass(frozen=True)
class OffsetCoefficient(Suggestion):
    """One other than 1. An offset that is `unlogged` may only lack its logarithm."""

    expression: str
    unlogged: bool


@dataclass(frozen=True)
class UnequalSpread(Suggestion):
    """Along a numeric column, or between the levels of a factor."""

    column: str
    is_factor: bool


@dataclass(frozen=True)
class ChangingEffect(Suggestion):
    """The term in these `columns` has an effect that changes with time. It `can_be_strata` if it is
    a factor that no question or other term needs."""

    columns: tuple[str, ...]
    can_be_strata: bool


@dataclass(frozen=True)
class MissingSlope(Suggestion):
    """A random slope of `column`, within a `group` that the model has."""

    group: str
    column: str


@dataclass(frozen=True)
class MissingGrouping(Suggestion):
    """A random intercept for the combinations of these `columns`."""

    columns: tuple[str, ...]


@dataclass(frozen=True)
class SerialCorrelation(Suggestion):
    """Over `time`, within the series that the columns `by` define. Times are `even` if all are
    whole steps apart. It is `unasked` if the table, and not the config, showed the time."""

    time: str
    by: tuple[str, ...]
    even: bool
    unasked: bool = False


@dataclass(frozen=True)
class SpatialCorrelation(Suggestion):
    """Among this many `locations`. On a `sphere`, the `coordinates` are in degrees."""

    coordinates: tuple[str, ...]
    sphere: bool
    locations: int


@dataclass(frozen=True)
class PhylogeneticCorrelation(Suggestion):
    """Among the `species` of a `column`. `tree` is None where only their distances are known."""

    column: str
    species: int
    tree: str | None
