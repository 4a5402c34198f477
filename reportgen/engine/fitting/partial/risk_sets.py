"""Who is at risk at each event, in each data set of a batch, and sums over those rows.

Each stratum's rows are laid out in *slots* from the latest time to the earliest, so that a risk
set is a running total. Among equal times the censored rows come first. An empty slot stands before
each stratum and after the last, and every running total is zero there.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.responses import Responses
from reportgen.inputs.formula.risk_order import time_ranks


class Slots:
    """For `strata` (n,), which are codes from zero. Strata of one size stand together, so that each
    size needs one array operation, and no stratum's rounding error reaches another."""

    def __init__(self, strata: Array) -> None:
        sizes = np.bincount(strata)
        self.places = np.argsort(np.argsort(sizes, kind="stable"))[strata]
        lengths = np.sort(sizes) + 1
        self.empty = np.concatenate([[0], np.cumsum(lengths)])
        self.count = int(self.empty[-1]) + 1
        self.filled = np.delete(np.arange(self.count), self.empty)
        distinct, first, repeats = np.unique(lengths, return_index=True, return_counts=True)
        self._blocks = list(zip(self.empty[first], distinct, repeats, strict=True))

    def running(self, values: Array, *, backwards: bool = False) -> Array:
        """Totals within each stratum along the last axis, which overwrite the `values`."""
        values[..., self.empty] = 0
        for start, length, repeats in self._blocks:
            block = values[..., start : start + length * repeats]
            block = block.reshape(*block.shape[:-1], repeats, length)[..., 1:]
            block = block[..., ::-1] if backwards else block
            np.cumsum(block, axis=-1, out=block)
        return values


@dataclass(frozen=True, eq=False, kw_only=True)
class RankedResponses(Responses):
    """Responses with their times sorted, once for all the steps of a fit.

    Each slot has its row in `order`, and each row its slot in `slot`. A slot's ties run from
    `first` to `last`, and are events if it is one. With late entry, `entry_order` sorts the rows by
    that. A slot's time comes no later than the entries up to `absent` in that order, and a row's
    entry no earlier than the times from the slot `before_entry` on.
    """

    order: Array
    slot: Array
    first: Array
    last: Array
    entry_order: Array | None = None
    absent: Array | None = None
    before_entry: Array | None = None


def ranked(responses: Responses, slots: Slots) -> RankedResponses:
    if isinstance(responses, RankedResponses):
        return responses
    times, entry = responses.values, responses.entry
    steps = time_ranks(-times if entry is None else -np.concatenate([times, entry], axis=-1))
    stride = steps.shape[-1]
    at_time, *at_entry = (
        slots.places * stride + part for part in np.split(steps, 1 + (entry is not None), axis=-1)
    )
    keys = 2 * at_time + responses.exact
    rows, order = _laid_out(keys, slots)
    slot = np.empty_like(rows)
    np.put_along_axis(slot, rows, slots.filled, axis=-1)
    in_order = np.full(order.shape, -1)
    in_order[:, slots.filled] = np.take_along_axis(keys, rows, axis=-1)
    index, changes = np.arange(slots.count), np.diff(in_order, prepend=-2, append=-2) != 0
    first = np.maximum.accumulate(np.where(changes[:, :-1], index, 0), axis=-1)
    last = np.minimum.accumulate(np.where(changes[:, 1:], index, slots.count)[:, ::-1], axis=-1)
    late = {}
    if at_entry:
        entry_rows, late["entry_order"] = _laid_out(at_entry[0], slots)
        entries = np.take_along_axis(at_entry[0], entry_rows, axis=-1)
        absent = _searched(entries, at_time, "right") + slots.places
        late["absent"] = np.take_along_axis(absent, order, axis=-1)
        sorted_times = in_order[:, slots.filled] // 2
        late["before_entry"] = _searched(sorted_times, at_entry[0], "left") + slots.places + 1
    arrays = {"order": order, "slot": slot, "first": first, "last": last[:, ::-1].copy(), **late}
    return RankedResponses(**vars(responses), **arrays)


def _laid_out(keys: Array, slots: Slots) -> tuple[Array, Array]:
    """The rows in order of their `keys` (B, n), and the same with the empty slots among them."""
    rows = np.argsort(keys * keys.shape[-1] + np.arange(keys.shape[-1]), axis=-1)
    order = np.zeros((len(keys), slots.count), dtype=np.intp)
    order[:, slots.filled] = rows
    return rows, order


def _searched(ordered: Array, values: Array, side: str) -> Array:
    pairs = zip(ordered, values, strict=True)
    return np.array(
        [np.searchsorted(a, v, "left" if side == "left" else "right") for a, v in pairs]
    )


def _picked(values: Array, indices: Array) -> Array:
    """`values` (..., B, k) at each data set's own `indices` (B, j)."""
    batch, width = values.shape[-2:]
    flat = values.reshape(*values.shape[:-2], batch * width)
    return flat.take(indices + width * np.arange(batch)[:, None], axis=-1)


class RiskSets:
    """Under Efron's (1977) rule for ties: at the k-th of d events at one time, counting from zero,
    k / d of each of those rows has left. Arrays by slot are (..., B, slots)."""

    def __init__(self, responses: RankedResponses, slots: Slots, efron: bool = True) -> None:
        self.responses, self.slots = responses, slots
        events = self.by_slot(responses.weighted(responses.exact.astype(float)))
        self.is_event = events > 0
        counted = slots.running(self.is_event.astype(float))
        earlier = _picked(counted, np.maximum(responses.first - 1, 0))
        self._ties = np.maximum(_picked(counted, responses.last) - earlier, 1)
        self._gone = np.where(self.is_event & efron, (counted - earlier - 1) / self._ties, 0)
        # Each event counts by the mean weight of those that are tied with it.
        self.event_weights = events if responses.weights is None else self.tie_means(events)

    def by_slot(self, rows: Array) -> Array:
        laid_out = _picked(rows, self.responses.order)
        laid_out[..., self.slots.empty] = 0
        return laid_out

    def by_row(self, values: Array) -> Array:
        return _picked(values, self.responses.slot)

    @cached_property
    def _has_ties(self) -> bool:
        return bool(self._ties.max() > 1)

    def _tie_totals(self, values: Array) -> Array:
        running, responses = self.slots.running(values * self.is_event), self.responses
        return _picked(running, responses.last) - _picked(
            running, np.maximum(responses.first - 1, 0)
        )

    def tie_means(self, values: Array) -> Array:
        """For each event, the mean of `values` over the events at its time."""
        return self.is_event * (self._tie_totals(values) / self._ties if self._has_ties else values)

    def totals(self, rows: Array) -> Array:
        """For each event, the total of `rows` (..., B, n) over those at risk."""
        responses = self.responses
        totals = running = self.slots.running(_picked(rows, responses.order))
        if self._has_ties or responses.weights is not None:
            totals = _picked(running, responses.last)
            totals += self._gone * (_picked(running, np.maximum(responses.first - 1, 0)) - totals)
        if responses.entry_order is not None and responses.absent is not None:
            waiting = self.slots.running(_picked(rows, responses.entry_order))
            totals -= _picked(waiting, responses.absent)
        return totals

    def exposures(self, amounts: Array) -> Array:
        """For each row, the total of the events' `amounts` over those for which it is at risk.
        This is the transpose of `totals`, so `amounts` must be zero in the other slots."""
        responses = self.responses
        totals = running = self.slots.running(amounts.copy(), backwards=True)
        if self._has_ties or responses.weights is not None:
            totals = _picked(running, responses.first) - self._tie_totals(amounts * self._gone)
        by_row = self.by_row(totals)
        if responses.before_entry is not None:
            by_row -= _picked(running, responses.before_entry)
        return by_row
