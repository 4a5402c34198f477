"""What a later run needs, besides the coefficients, to tell whether a fit has changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ComparableEstimate:
    """A quantity on the link scale. `df` is None for the normal distribution. A `straight` step
    only repeats a slope."""

    label: str
    estimate: float
    std_error: float
    robust_std_error: float | None
    df: float | None
    robust_df: float | None
    straight: bool = False


@dataclass(frozen=True)
class TermMix:
    """The `shares` of the data at combinations of `values`, by column. Those are the names of
    levels, or round numbers. A date is in seconds."""

    values: Mapping[str, Sequence[float | str]]
    shares: Sequence[float]


@dataclass(frozen=True)
class ComparableEstimates:
    """A term such as `scale(x)` or `s(x)` learns its coding from the rows, so its coefficients
    mean something else in every data set. Its columns are `learnt`, each with its mean and standard
    deviation. The `steps` between round values of them mean the same in any data, as do their
    `slopes` per unit or day where they are straight.

    `level` is the mean's predictor, less offsets, averaged over the `mixes` of the learnt terms, at
    the weighted `centre` of the other columns of the design. `terms` has the data columns
    in each term, by part, and `counts` the rows in each level of a fixed factor. Every count in the
    response is a multiple of `divisor`. `separation_p_value` is the chance that the rows which are
    predicted perfectly would have their responses if these were dealt at random.
    """

    counts: Mapping[str, Mapping[str, int]]
    divisor: int | None
    terms: Mapping[str, Sequence[Sequence[str]]] = field(default_factory=dict)
    level: ComparableEstimate | None = None
    centre: Mapping[str, float] = field(default_factory=dict)
    learnt: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    mixes: Sequence[TermMix] = ()
    slopes: Sequence[ComparableEstimate] = ()
    steps: Sequence[ComparableEstimate] = ()
    separation_p_value: float = 1.0
