"""The order of a table's times, which is all that a Cox model takes from them."""

import numpy as np

from reportgen.core.arrays import Array

_SAME_TIME = 1e-10  # as a share of it: the rounding of arithmetic


def time_ranks(times: Array) -> Array:
    """From zero, along the last axis. Times that differ only by rounding are tied."""
    order = np.argsort(times, axis=-1)
    ordered = np.take_along_axis(times, order, axis=-1)
    rises = np.diff(ordered, prepend=ordered[..., :1]) > _SAME_TIME * np.abs(ordered)
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, np.cumsum(rises, axis=-1), axis=-1)
    return ranks


def has_tied_events(times: Array, events: Array, strata: Array) -> bool:
    """Whether two `events` share a time and a stratum. If not, all rules for ties agree."""
    moments = np.column_stack([strata, time_ranks(times)])[events]
    return len(np.unique(moments, axis=0)) < len(moments)
