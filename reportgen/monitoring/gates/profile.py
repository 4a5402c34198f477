"""What a run keeps of each column, so that the next can tell whether it still looks the same.

It is counts of rows at round values, and mean ranks of the response. It has no row's value.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.privacy import FEWEST_SHARING, Coarsening
from reportgen.core.results import ColumnSummary
from reportgen.inputs.formula import factor_codes
from reportgen.monitoring.gates.chance import design_effect, ranks
from reportgen.monitoring.gates.overwrites import Placement

_CUT_AT = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
_MOST_LEVELS = 40


@dataclass(frozen=True)
class ColumnSpread:
    """A column of numbers, or of dates as days. Its rows lie from `lower` to `upper`, and its
    median within `middle`. `at_most` counts the rows up to each of the `cuts`, and `commonest`
    those with the most frequent value. What a summary in results.json cannot tell is None."""

    rows: int
    lower: float
    upper: float
    middle: tuple[float, float]
    whole: bool
    cuts: Sequence[float] = ()
    at_most: Sequence[int] = ()
    zeros: int | None = None
    commonest: int | None = None
    design_effect: float | None = None

    @classmethod
    def of(cls, values: Array, coarse: Coarsening, groupings: list[Array]) -> "ColumnSpread":
        ordered, median = np.sort(values), np.median(values)
        if coarse.exact:  # the run that quotes these may not be one that shows identifiers
            coarse = Coarsening.of(values)
        cuts = np.unique(coarse.nearest(np.quantile(ordered, _CUT_AT, method="lower")))
        cuts = cuts[(cuts >= ordered[0]) & (cuts < ordered[-1])]
        return cls(
            len(values),
            *coarse.outward(ordered[0], ordered[-1]),
            coarse.outward(median, median),
            not (values % 1).any(),
            cuts.tolist(),
            np.searchsorted(ordered, cuts, "right").tolist(),
            int(np.sum(values == 0)),
            commonest(ordered),
            design_effect(ranks(values), groupings) if groupings else 1.0,
        )

    @classmethod
    def from_summary(cls, column: ColumnSummary, rows: int) -> "ColumnSpread | None":
        """A summary may have exact extremes, which must not be passed on."""
        summary, dated = column.summary, column.kind == "date"
        if summary.get("min") is None or summary.get("max") is None:
            return None
        day, epoch = pd.Timedelta(days=1), pd.Timestamp(0)
        low, high = (
            (pd.Timestamp(summary[end]).tz_localize(None) - epoch) / day if dated else summary[end]
            for end in ("min", "max")
        )
        # Where even the mean is rounded, as that of coordinates is, the median is too rough.
        median = None if "mean" in column.rounded else summary.get("median")
        whole = column.kind == "integer"
        centre = (low + high) / 2 if median is None else median
        nearer = min(centre - low, high - centre) / 2
        # An extreme that is the median as well belongs to half of the rows.
        shared = np.array([] if nearer else [centre])
        coarse = Coarsening(shared, centre, nearer, whole, low >= 0 or high <= 0)
        bounds = coarse.outward(low, high)
        middle = bounds if median is None else coarse.outward(median, median)
        has_mean = summary.get("mean") is not None and "mean" not in column.rounded
        if whole and high - low == 1 and has_mean:  # a rounded mean would give a false count
            return cls(
                rows, low, high, middle, whole, [low], [round((high - summary["mean"]) * rows)]
            )
        return cls(rows, *bounds, middle, whole)


@dataclass(frozen=True)
class Level:
    """`rank` is the mean rank of the response in these rows, from 0 to 1, with its `error`."""

    rows: int
    rank: float | None = None
    error: float | None = None


@dataclass(frozen=True)
class Coding:
    """How a column's values go with the response: by level, and for numbers by the `correlation`
    of their ranks, with its `error`. `design_effect` is that of the levels' shares."""

    rows: int
    levels: Mapping[str, Level] = field(default_factory=dict)
    correlation: float | None = None
    error: float | None = None
    design_effect: float | None = None

    @classmethod
    def by_level(cls, column: pd.Series, outcome: Array | None, groupings: list[Array]) -> "Coding":
        """`outcome` has the response's ranks, unless the column is part of the response."""
        codes, names = factor_codes(column)
        counts = np.bincount(codes, minlength=len(names))
        frequent = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        levels, effects = {}, [1.0]
        for code in sorted(frequent[counts[frequent] >= FEWEST_SHARING]):
            inside, rows = codes == code, int(counts[code])
            effects += [design_effect(inside.astype(float), groupings)] if groupings else []
            levels[names[code]] = Level(rows)
            if outcome is not None:
                scores = outcome[inside]
                effect = design_effect(scores, [grouping[inside] for grouping in groupings])
                # A few rows that happen to agree must not seem exact.
                variance = (scores.var() * rows + FEWEST_SHARING * outcome.var()) / (
                    rows + FEWEST_SHARING - 1
                )
                error = np.sqrt(variance * effect / rows)
                levels[names[code]] = Level(rows, round(scores.mean(), 5), round(error, 6))
        return cls(len(codes), levels, design_effect=max(effects))

    @classmethod
    def by_rank(cls, values: Array, outcome: Array, groupings: list[Array]) -> "Coding":
        x, y = ranks(values) - 0.5, outcome - 0.5
        if not (scale := x.std() * y.std()):
            return cls(len(values))
        products = x * y / scale
        error = np.sqrt(max(products.var(), 1) * design_effect(products, groupings) / len(x))
        return cls(len(values), {}, round(products.mean(), 5), round(error, 6))


@dataclass(frozen=True)
class Repeats:
    """`copies` says how many distinct rows occur once, twice and so on. `adjacent` rows equal the
    one above them, and `recurring` ones lie in a long stretch that stands earlier in the file."""

    rows: int
    copies: Mapping[str, int]
    adjacent: int
    recurring: int


@dataclass(frozen=True)
class HazardProfile:
    """By each of a few round `times`, the cumulative hazard is `events` over `exposures`."""

    times: Sequence[float]
    events: Sequence[float]
    exposures: Sequence[float]
    design_effect: float = 1.0


@dataclass(frozen=True)
class DataProfile:
    """Of one model's rows, by column."""

    spreads: Mapping[str, ColumnSpread]
    codings: Mapping[str, Coding]
    repeats: Repeats | None = None
    placement: Placement | None = None
    hazard: HazardProfile | None = None


def commonest(values: Array) -> int:
    return int(np.unique(values, return_counts=True)[1].max())
