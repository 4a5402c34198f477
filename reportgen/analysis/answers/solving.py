"""The value of a number at which the average response reaches a target, such as the LD50.

Its interval is the stretch round it in which the average does not differ clearly from the target.
For a straight line that is Fieller's (1954). Nothing is sought beyond the data's range, so a limit
that would lie there is infinite.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from reportgen.analysis.answers.measures import is_share, on_link
from reportgen.analysis.conclusions.alternatives import Alternative
from reportgen.analysis.conclusions.scale import Scale
from reportgen.core.arrays import Array
from reportgen.core.results import Interval, Note, OtherEstimate
from reportgen.inference.averages import AverageResponse
from reportgen.inference.changes import Change, is_curved, partners, rows_of, terms_with
from reportgen.inference.covariance import moves_freely
from reportgen.inference.delta_method import Estimand
from reportgen.inference.effects import has_ratios, mixture_of
from reportgen.inference.estimates import Estimates
from reportgen.inference.intervals import Intervals
from reportgen.inference.steps import is_logged

_POINTS_ON_A_LINE, _POINTS_ON_A_CURVE = 5, 41
_TOLERANCE = 1e-7  # as a share of the range


@dataclass(frozen=True)
class Solution:
    """The lowest of `count` values. From one end of `stretch` to the other, the response keeps
    its direction."""

    value: float
    std_error: float
    model: Interval
    robust: Interval | None
    stretch: tuple[float, float]
    count: int


def solve(intervals: Intervals, span: Change, target: float) -> Solution | Note:
    """Between the two ends of the `span`. A note says why there is no solution."""
    from scipy.optimize import brentq  # slow to import

    model, column = intervals.fitted.model, span.column
    scale, rows = Scale.of(model), np.flatnonzero(rows_of(model, span))
    average = AverageResponse(intervals, rows)
    link = partial(on_link, share=is_share(model), positive=has_ratios(model))
    goal = link(np.array(np.log(target) / np.log(scale.base) if scale.base else target))

    def value_at(share: float) -> float:
        if is_logged(model, column):
            return float(span.before * (span.after / span.before) ** share)
        return float(span.before + share * (span.after - span.before))

    @cache
    def mean_at(share: float) -> Estimand:
        return average.at(mixture_of(model, {**dict(span.held), column: value_at(share)})).estimand

    def excess_at(share: float) -> Estimand:
        return mean_at(share).map(lambda mean: link(mean) - goal)

    def excess(share: float) -> float:
        return float(np.clip(excess_at(share).values[0], -1e100, 1e100))

    def interval_at(share: float, robust: bool) -> Interval | None:
        estimate, linearised = excess(share), excess_at(share).linearised()
        if robust:
            return intervals.robust(estimate, linearised)
        return intervals.under_model(estimate, linearised.gradient)

    free = {*partners(model, column)} - {*dict(span.held), *dict(span.within)}
    straight = not (is_curved(model, column) or free or model.zero_part)
    plain = all(n.kind == "name" for t in terms_with(model, column) for n in t.nodes)
    straight &= plain or is_logged(model, column)
    grid = np.linspace(0, 1, _POINTS_ON_A_LINE if straight else _POINTS_ON_A_CURVE)
    excesses = np.array([excess(share) for share in grid])
    if np.isnan(excesses).any():
        return Note("withheld", {"why": "aliased", "columns": []})
    crossings = np.flatnonzero(np.diff(excesses > 0))
    if not len(crossings):
        means = scale.averages([float(mean_at(share).values[0]) for share in grid])
        stays = "above" if excesses[0] > 0 else "below"
        return Note("never_reached", {"stays": stays, "lowest": min(means), "highest": max(means)})
    cell = int(crossings[0])
    root = float(brentq(excess, grid[cell], grid[cell + 1], xtol=_TOLERANCE))
    if moves_freely(intervals.fitted, excess_at(root).jacobian).any():
        return Note("unbounded")
    nearby = root + 1e-5 * (1 if root < 0.5 else -1)
    slope = abs((excess(nearby) - excess(root)) / (value_at(nearby) - value_at(root)))

    def limit(outward: Array, open_end: float, clearance: Callable[[float], float]) -> float:
        inner = root
        for share in outward:
            if clearance(share) > 0:
                return value_at(brentq(clearance, inner, share, xtol=100 * _TOLERANCE))
            inner = share
        return open_end

    def inverted(robust: bool) -> Interval | None:
        def clearance(share: float) -> float:
            interval = interval_at(share, robust)
            return max(interval.lower, -interval.upper) if interval else -1.0

        if (at_root := interval_at(root, robust)) is None or not clearance(root) < 0:
            return None
        lower = limit(grid[cell::-1], -np.inf, clearance)
        upper = limit(grid[cell + 1 :], np.inf, clearance)
        return Interval(at_root.std_error / slope, lower, upper, np.nan, at_root.df)

    if (under_model := inverted(robust=False)) is None:
        return Note("unbounded")
    rises = np.diff(excesses) > 0
    turns = np.flatnonzero(rises != rises[cell])
    ends = max(turns[turns < cell], default=-1) + 1, min(turns[turns > cell], default=-1)
    return Solution(
        value_at(root),
        float(intervals.wald_errors(excess_at(root).jacobian)[0]) / slope,
        under_model,
        inverted(robust=True),
        (value_at(grid[ends[0]]), value_at(grid[ends[1]])),
        len(crossings),
    )


def leading_interval(estimates: Estimates, solution: Solution) -> Interval | None:
    return solution.robust if estimates.leads_with_robust else solution.model


def other_solutions(
    alternatives: Sequence[Alternative], span: Change, target: float, leading: Interval
) -> tuple[list[OtherEstimate], list[Alternative]]:
    """With the models that have a say, and never reach the target or do so apart from the
    `leading` interval."""
    others, apart = [], []
    for other in alternatives:
        if span.column not in other.model.ties.numbers:
            continue
        theirs = solve(other.estimates.intervals, span, target)
        if isinstance(theirs, Solution) and (i := leading_interval(other.estimates, theirs)):
            others.append(OtherEstimate(other.name, other.mended, theirs.value, i.lower, i.upper))
            if other.has_say and (i.upper < leading.lower or leading.upper < i.lower):
                apart.append(other)
        elif other.has_say and isinstance(theirs, Note) and theirs.code == "never_reached":
            apart.append(other)
    return others, apart
