"""The share of rows with no event yet, estimated with no model."""

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.responses import Responses

_ITERATIONS = 60


def risk_table(times: Array, events: Array, entry: Array | None) -> tuple[Array, Array, Array]:
    """Of one data set: its distinct event times, with the events and the rows at risk at each."""
    distinct, counts = np.unique(times[events], return_counts=True)
    entered = len(times) if entry is None else np.searchsorted(np.sort(entry), distinct)
    return distinct, counts, entered - np.searchsorted(np.sort(times), distinct)


def kaplan_meier(responses: Responses, start: float, grid: Array) -> Array:
    """At the times of the `grid`, (B, G), among rows with no event by the `start`."""
    curves = np.empty((len(responses), len(grid)))
    for k, (times, exact) in enumerate(zip(responses.values, responses.exact, strict=True)):
        entry = None if responses.entry is None else responses.entry[k]
        distinct, events, at_risk = risk_table(times, exact & (times > start), entry)
        lasting = np.append(1, np.cumprod(1 - events / at_risk))
        curves[k] = lasting[np.searchsorted(distinct, grid, "right")]
    return curves


def turnbull(responses: Responses, grid: Array) -> Array:
    """The same for events within intervals, each widened to the times of the `grid`. Each step
    shares a row among its cells in proportion to their masses (Turnbull 1976)."""
    assert responses.lower is not None and responses.upper is not None
    count, cells = len(responses), len(grid) + 1
    last = np.searchsorted(grid, responses.upper)
    first = np.minimum(np.searchsorted(grid, responses.lower, "right"), last)
    spans = (np.arange(count)[:, None] * cells + first) * cells + last
    shares = np.bincount(spans.ravel(), minlength=count * cells**2) / first.shape[-1]
    shares, masses = shares.reshape(count, cells, cells), np.full((count, cells), 1 / cells)
    for _ in range(_ITERATIONS):
        up_to = masses.cumsum(axis=-1)
        pulls = shares / np.maximum(up_to[:, None] - (up_to - masses)[..., None], 1e-12)
        ending = pulls.sum(axis=1)
        masses *= np.maximum((pulls.sum(axis=2) - ending).cumsum(axis=-1) + ending, 0)
    return 1 - masses.cumsum(axis=-1)[:, :-1]
