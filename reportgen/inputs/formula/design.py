"""What a formula becomes on a table of data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from reportgen.core.arrays import Array
from reportgen.inputs.formula.curves import Smooth
from reportgen.inputs.formula.matrix import Term
from reportgen.inputs.formula.spec import Columns, DesignSpec
from reportgen.inputs.formula.surv import SurvType


@dataclass(frozen=True)
class Censoring:
    """Each row's value lies above `lower` and up to `upper`, which are equal where it was seen, and
    infinite at an open end. A row with an `entry` was watched only from then on."""

    type: SurvType
    lower: Array
    upper: Array
    entry: Array | None = None

    @property
    def exact(self) -> Array:
        return np.asarray(self.lower == self.upper)

    @property
    def stand_ins(self) -> Array:
        """A finite value for each row: its own, its one limit, or the middle of its two."""
        lower = np.where(np.isinf(self.lower), self.upper, self.lower)
        return lower + np.where(np.isinf(self.upper), 0, self.upper - lower) / 2


@dataclass(frozen=True)
class Response:
    """`values` are successes where there are `trials` (from `cbind`). `event` is the level coded
    as 1 where the response is a two-level factor or logical. Where it has ordered `categories`,
    `values` are their ranks, from 1. With `censoring`, they are only its stand-ins."""

    name: str
    values: Array
    trials: Array | None
    event: str | None
    variables: tuple[str, ...]
    categories: tuple[str, ...] = ()
    censoring: Censoring | None = None


@dataclass(frozen=True)
class Strata:
    """Rows with the same code share a baseline. `codes` (n,) index `levels`."""

    variables: tuple[str, ...]
    levels: tuple[str, ...]
    codes: Array


@dataclass(frozen=True)
class RandomTerm:
    """Effects that are correlated within each level of one grouping.

    `codes` (n,) index `levels`, and `matrix` (n, k) has one column an effect. `(x || g)` and
    `(1 | a/b)` each give several terms. `group` is lme4's name, such as "b:a". `compound` effects
    each have their own variance, and share one correlation.
    """

    group: str
    variables: tuple[str, ...]
    levels: tuple[str, ...]
    codes: Array
    names: tuple[str, ...]
    matrix: Array
    compound: bool = False


@dataclass(frozen=True)
class Process:
    """One latent value for each time, location or node of a tree, correlated with the others.

    `codes` (n,) give each row its value. The values come in order of `series` (size,), which are
    independent of each other, and have `positions` (size, dimensions) that are distinct within one.

    | kind | `positions`, in their order within a series |
    | ar1 | whole steps of time, rising |
    | ou | times, rising |
    | exponential, matern | Cartesian coordinates, along the map's long axis |
    | phylo | the distance from the root, which is 1 for an average tip |

    A tree's root has no value. `parents` (size,) come before their children, and are -1 below it.
    `group` names the series, and `variables` are the columns that define them, if any.

    `axes` are the columns of the times, coordinates or species. Positions are in their units, or in
    `unit` for dates and degrees, except that one of an ar1 term's steps is `step` of those.
    `levels` name the species, or the times where an ar1 term takes each category as one step. Its
    times are `consecutive` if counting the different times in the data gives the same steps.
    Where the levels are text that gives its time, as "W12" does, `level_times` has those.
    """

    name: str
    kind: Literal["ar1", "ou", "exponential", "matern", "phylo"]
    group: str
    variables: tuple[str, ...]
    codes: Array
    series: Array
    positions: Array
    parents: Array | None = None
    axes: tuple[str, ...] = ()
    unit: str = ""
    step: float = 1.0
    levels: tuple[str, ...] = ()
    consecutive: bool = True
    level_times: tuple[float, ...] = ()


@dataclass(frozen=True)
class Offset:
    """`expression` is the text inside `offset()`."""

    expression: str
    variables: tuple[str, ...]
    values: Array


@dataclass(frozen=True)
class Design:
    """`matrix` (n, p) keeps aliased columns; `names` are R's, and `labels` are for readers.

    `factors` are the data columns that enter the fixed terms as categories, `numerics` those that
    enter as numbers. `spec` makes the same columns for other rows. `column_labels` are the
    config's, from which `labels` were made.
    """

    spec: DesignSpec
    response: Response | None
    matrix: Array
    names: tuple[str, ...]
    labels: tuple[str, ...]
    terms: tuple[Term, ...]
    offsets: tuple[Offset, ...]
    random: tuple[RandomTerm, ...]
    reference_levels: Mapping[str, str]
    factors: tuple[str, ...]
    numerics: tuple[str, ...]
    processes: tuple[Process, ...] = ()
    smooths: tuple[Smooth, ...] = ()
    strata: Strata | None = None
    column_labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def columns(self) -> Columns:
        """At its own rows."""
        penalised = (smooth.matrix for smooth in self.smooths)
        matrix = np.column_stack([self.matrix, *penalised, *(o.values for o in self.offsets)])
        return Columns(matrix, [term.matrix for term in self.random])

    @property
    def spans(self) -> list[tuple[tuple[str, ...], slice]]:
        """Each term's, smooth's and offset's place in `columns`, and the variables behind it."""
        terms = (term for term in self.terms if term.columns)
        spans = [(term.variables, slice(term.columns[0], term.columns[-1] + 1)) for term in terms]
        end = self.matrix.shape[1]
        for smooth in self.smooths:
            spans.append((smooth.variables, slice(end, end := end + smooth.matrix.shape[1])))
        return spans + [(o.variables, slice(k, k + 1)) for k, o in enumerate(self.offsets, end)]

    @property
    def smoothed(self) -> set[str]:
        """The columns in which a smooth gives a free curve, and not just a number's slope."""
        curves = (smooth.curve for smooth in self.smooths)
        calls = (curve.call for curve in curves if curve.by is None or curve.level is not None)
        return {axis.columns[0] for call in calls for axis in call.axes if len(axis.columns) == 1}
