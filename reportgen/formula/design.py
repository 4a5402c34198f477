"""What a formula becomes on a table of data."""

from collections.abc import Mapping
from dataclasses import dataclass

from reportgen.arrays import Array


@dataclass(frozen=True)
class Response:
    """`values` are successes where there are `trials` (from `cbind`). `event` is the level coded
    as 1 where the response is a two-level factor or logical."""

    name: str
    values: Array
    trials: Array | None
    event: str | None
    variables: tuple[str, ...]


@dataclass(frozen=True)
class Term:
    """One term of a formula, and its columns in the matrix. The intercept is "(Intercept)"."""

    name: str
    columns: tuple[int, ...]
    variables: tuple[str, ...]


@dataclass(frozen=True)
class RandomTerm:
    """Effects that are correlated within each level of one grouping.

    `codes` (n,) index `levels`, and `matrix` (n, k) has one column an effect. `(x || g)` and
    `(1 | a/b)` each give several terms. `group` is lme4's name, such as "b:a".
    """

    group: str
    variables: tuple[str, ...]
    levels: tuple[str, ...]
    codes: Array
    names: tuple[str, ...]
    matrix: Array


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
    enter as numbers.
    """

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
