"""Harrell's C: how often an event befalls the row with the higher risk, of two that are compared.

Each event is compared with the rows of its stratum that were at risk then and had no event at that
very time. Equal risks count a half.
"""

import numpy as np

from reportgen.core.arrays import Array

_DIGITS = 9  # of a risk's range; beyond them two risks differ only by the rounding of arithmetic


def concordance(
    risks: Array, times: Array, events: Array, strata: Array, entry: Array | None = None
) -> float | None:
    """All are (n,). None if no event has a row to be compared with."""
    lower, equal, pairs = compared_rows(risks, times, events, strata, entry).sum(axis=1)
    return float((lower + equal / 2) / pairs) if pairs else None


def compared_rows(
    risks: Array, times: Array, events: Array, strata: Array, entry: Array | None = None
) -> Array:
    """For each event, how many rows have a lower risk, the same, and any: (3, events)."""
    ranks, entries, exits, ends = _keys(risks, times, events, strata, entry)
    spans = exits[events], ends[events]
    counts = _within(exits, ranks, *spans, ranks[events])
    if entry is not None:
        counts -= _within(entries, ranks, *spans, ranks[events])
    return counts


def concordance_influence(
    risks: Array, times: Array, events: Array, strata: Array, entry: Array | None = None
) -> Array:
    """Each row's share of the error, to first order: from the pairs in which it is the event, and
    from those in which it is compared with one."""
    ranks, entries, exits, _ = _keys(risks, times, events, strata, entry)
    lower, equal, pairs = compared_rows(risks, times, events, strata, entry)
    share = (lower + equal / 2).sum() / pairs.sum()
    below, alike, met = _within(exits[events], ranks[events], entries, exits - 1, ranks)
    influence = met - below - alike / 2 - share * met
    influence[events] += lower + equal / 2 - share * pairs
    return np.asarray(influence / pairs.sum())


def _keys(
    risks: Array, times: Array, events: Array, strata: Array, entry: Array | None
) -> tuple[Array, Array, Array, Array]:
    """Each row's rank in risk. Then its entry, its exit and its stratum's end, on one line along
    which the strata follow each other."""
    scaled = np.round((risks - risks.min()) / (np.ptp(risks) or 1), _DIGITS)
    moments = np.concatenate([times, [] if entry is None else entry])
    distinct, steps = np.unique(moments, return_inverse=True)
    starts = strata.astype(np.int64) * 2 * len(distinct)
    entries = starts - 1 if entry is None else starts + 2 * steps[len(times) :] + 1
    exits = starts + 2 * steps[: len(times)] + ~events  # a censored row outlasts its tied events
    return np.unique(scaled, return_inverse=True)[1], entries, exits, starts + 2 * len(distinct) - 1


def _within(keys: Array, ranks: Array, above: Array, up_to: Array, compared: Array) -> Array:
    """Among the rows whose keys lie in each span, those with a rank below the `compared`, equal to
    it, and any. A lower rank shares the other's leading bits, and has a 0 for its next 1."""
    stride = int(max(keys.max(), up_to.max(initial=0))) + 1

    def sharing(prefixes: Array, wanted: Array) -> Array:
        ordered = np.sort(prefixes * stride + keys)
        first, last = (
            np.searchsorted(ordered, wanted * stride + e, "right") for e in (above, up_to)
        )
        return last - first

    lower = np.zeros(len(compared), np.int64)
    for bit in range(int(compared.max(initial=0)).bit_length()):
        lower += (compared >> bit & 1) * sharing(ranks >> bit, compared >> bit ^ 1)
    return np.array([lower, sharing(ranks, compared), sharing(0 * ranks, 0 * compared)])
