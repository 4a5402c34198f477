"""Whether a column of numbers has left its earlier range or scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from reportgen.core.arrays import Array
from reportgen.inputs.config.change_spec import ChangeSpec
from reportgen.monitoring.gates.chance import shares_differ
from reportgen.monitoring.gates.profile import ColumnSpread, commonest

# Each sign of a break, with its share of the column's level.
_WEIGHTS = {"outside": 0.4, "shift": 0.4, "zeros": 0.1, "heap": 0.1}
_FAR = 2  # times as far from the median as the earlier extreme
_VERY_FAR = 5
_LIGHTEST_POWER = 3
_LEAP = 3  # times the earlier range, beyond it
_ROWS_TO_SHOW_A_TAIL = 100
# Set by simulation: a leap rings among 25 tests of values, and must be longer among more.
_CHANCE_OF_A_LEAP, _POWER_OF_A_LEAP = 5e-5, 4
_COLLAPSE = 10  # a tail has all but gone when its share falls by this factor
_LEAST_HEAP = 0.05  # of the rows, that gather at one value
_BESIDE_THE_MEDIAN = 0.6  # the most rows that lie on one side of a median that was rounded


class Sign(NamedTuple):
    """Of a break. `values` are for its sentence."""

    p_value: float
    values: dict[str, Any]


@dataclass(frozen=True)
class Tonight:
    """The `values` to judge, of which at most `fresh` are new. `effect` is their design effect."""

    values: Array
    fresh: int
    effect: float = 1.0


def departure(
    before: ColumnSpread, now: Tonight, limits: ChangeSpec, *, drifts: bool
) -> Sign | None:
    """The plainest sign that is large enough to matter, with a p-value that allows for all those
    that were looked for. A column that `drifts` with time may shift, but not leap."""
    signs = [*_outside(before, now, None if drifts else limits.levels)]
    signs += _gatherings(before, now) if not drifts else ()
    signs += _shifts(before, now, limits) if not drifts else ()
    if not signs:
        return None
    p_values = [sign.p_value / _WEIGHTS[sign.values["how"]] for sign in signs]
    # Several signs are often beyond all doubt, and then the first is the most telling.
    plainest = signs[int(np.argmin(np.maximum(p_values, 1e-6)))]
    sizes = {"rows_before": before.rows, "rows": len(now.values)}
    return Sign(min(*p_values, 1), plainest.values | sizes)


def _outside(before: ColumnSpread, now: Tonight, least_share: float | None) -> Iterator[Sign]:
    """With no more known, k new rows lie beyond m old ones with the chance (n / (n + m))^k. Further
    out they are rarer, at least as in a Cauchy tail, which is as heavy as real data's. Very far
    out, a tail that was plainly lighter counts as such, and one value can be a leap."""
    for side, bound in (-1, before.lower), (1, before.upper):
        beyond = side * (now.values - bound)
        beyond = np.sort(beyond[beyond > 1e-9 * (before.upper - before.lower or abs(bound))])[::-1]
        further = _times_as_far(before, bound, beyond)
        counts = np.arange(1, len(beyond) + 1)
        large = further >= _FAR
        if least_share is not None:
            crosses_zero = (side * bound <= 0) & (beyond > abs(bound))
            large |= crosses_zero | (counts >= least_share * now.fresh)
        if large.any():
            power = np.where(further >= _VERY_FAR, _tail_power(before, side, bound), 1)
            odds = len(now.values) / before.rows / np.minimum(further, 1e50) ** power
            # Even the rows of one cluster tell as much as one row.
            chances = (odds / (1 + odds)) ** np.maximum(counts / now.effect, 1)
            if (leaps := beyond[0] / _leap(before, now, side, bound)) > 1:
                chances = np.minimum(chances, _CHANCE_OF_A_LEAP * leaps**-_POWER_OF_A_LEAP)
            values = {"how": "outside", "above": side > 0, "at": bound, "now": len(beyond)}
            yield Sign(4 * float(chances[large].min()), values)  # two sides, at any distance


def _times_as_far(before: ColumnSpread, bound: float, beyond: Array) -> Array:
    """From the median as this earlier extreme was, for values that lie so much `beyond` it."""
    span, centre = before.upper - before.lower, sum(before.middle) / 2
    reach = max(abs(bound - centre), span / 10, before.whole)
    return 1 + beyond / reach if span else np.ones(len(beyond))


def _leap(before: ColumnSpread, now: Tonight, side: int, bound: float) -> float:
    """How far beyond the `bound` one value is taken for a slip. That is further where the tail was
    long, or was seen in few rows."""
    if (tail := _tail(before, side, bound)) is None:
        return np.inf
    few = _ROWS_TO_SHOW_A_TAIL * now.effect / before.rows
    ranges = max(_LEAP, (tail.stretch / 2) ** 2) * max(few, 1)
    more = max(len(now.values) / before.rows, 1) ** 0.5
    return float(ranges * more * (before.upper - before.lower))


class _Tail(NamedTuple):
    """About a tenth of the `rows`. The extreme lay `stretch` times as far from the median as the
    start of them."""

    rows: int
    stretch: float


def _tail(before: ColumnSpread, side: int, bound: float) -> _Tail | None:
    centre = sum(before.middle) / 2
    tails = (
        (before.rows - below if side > 0 else below, side * (cut - centre))
        for cut, below in zip(before.cuts, before.at_most, strict=True)
    )
    usable = [(rows, distance) for rows, distance in tails if rows > 1 and distance > 0]
    if not usable:
        return None
    rows, distance = min(usable, key=lambda tail: abs(tail[0] - before.rows / 10))
    return _Tail(rows, max(abs(bound - centre) / distance, 1))


def _tail_power(before: ColumnSpread, side: int, bound: float) -> float:
    """Half of the power by which the earlier tail fell from its last tenth to its extreme, since
    that is a rough guide. Cauchy's is 1."""
    if (tail := _tail(before, side, bound)) is None:
        return 1.0
    power = np.log(tail.rows) / max(np.log(tail.stretch), 1e-9)
    return float(np.clip(power / 2, 1, _LIGHTEST_POWER))


def far_out(before: ColumnSpread, values: Array) -> Array:
    """Which values lie so far out of the earlier range that a reader should look at them."""
    below = _times_as_far(before, before.lower, before.lower - values)
    return np.maximum(below, _times_as_far(before, before.upper, values - before.upper)) >= _FAR


def _gatherings(before: ColumnSpread, now: Tonight) -> Iterator[Sign]:
    """Zeros, or some other value, that stand in for missing ones or for all beyond a limit."""
    if before.zeros is None or before.commonest is None:
        return
    if before.whole and before.upper - before.lower == 1:
        return
    rows = len(now.values)
    for how, was, is_now, factor in (
        ("zeros", before.zeros, int(np.sum(now.values == 0)), 1),
        ("heap", before.commonest, commonest(now.values), 2),
    ):
        old, new = was / before.rows, is_now / rows
        # Every set of rows has a commonest value, with a share of one row at the least.
        least = min(_LEAST_HEAP, 0.02 + 2 * old) + (how == "heap") / rows
        if new - old >= least and new >= factor * old:
            p_value = shares_differ(was, before.rows, is_now, rows, now.effect) / 2
            yield Sign(p_value, {"how": how, "before": was, "now": is_now})


def _shifts(before: ColumnSpread, now: Tonight, limits: ChangeSpec) -> Iterator[Sign]:
    """In the share of rows beyond each cut, or beyond a pair of them, which shows the scale."""
    rows, ordered = len(now.values), np.sort(now.values)
    counts = np.searchsorted(ordered, before.cuts, "right").tolist()
    cuts = list(zip(before.cuts, before.at_most, counts, strict=True))
    tails: list[tuple[dict[str, Any], int, int]] = [
        ({"above": True, "at": cut}, before.rows - was, rows - is_now)
        if 2 * was > before.rows
        else ({"above": False, "at": cut}, was, is_now)
        for cut, was, is_now in cuts
    ]
    for low, high in zip(cuts[: len(cuts) // 2], cuts[::-1], strict=False):
        was, is_now = before.rows - high[1] + low[1], rows - high[2] + low[2]
        tails.append(({"at": low[0], "to": high[0]}, was, is_now))
    for where, was, is_now in tails:
        small, large = sorted((was / before.rows, is_now / rows))
        if large - small >= limits.values or large >= max(limits.levels, _COLLAPSE * small):
            p_value = len(tails) * shares_differ(was, before.rows, is_now, rows, now.effect)
            yield Sign(p_value, {"how": "shift", **where, "before": was, "now": is_now})
    if before.zeros is None and not cuts:
        yield from _past_the_median(before, now, limits)


def _past_the_median(before: ColumnSpread, now: Tonight, limits: ChangeSpec) -> Iterator[Sign]:
    """For a run that left only its summaries."""
    rows, most = len(now.values), round(_BESIDE_THE_MEDIAN * before.rows)
    for side, at in zip((-1, 1), before.middle, strict=True):
        count = int(np.sum(side * (now.values - at) > 0))
        if count / rows >= _BESIDE_THE_MEDIAN + limits.values:
            values = {"how": "shift", "above": side > 0, "at": at, "before": None, "now": count}
            yield Sign(shares_differ(most, before.rows, count, rows, now.effect), values)
