"""When a row whose event is known only to lie between two inspections was looked at.

A row keeps its own two, and has none between them. Its others are unknown. Each time at which any
row was inspected is one of them with a chance of its own: the share, among the rows whose interval
reaches that time, of those that end there. Under one common schedule every chance is 1.
"""

import numpy as np

from reportgen.core.arrays import Array

_CERTAIN = 40.0  # a hazard that no exponential number exceeds


class Inspections:
    """`lower` and `upper` (n,) are infinite at an open end, and the `inspected` rows count."""

    def __init__(self, lower: Array, upper: Array, inspected: Array) -> None:
        self._lower, self._upper = lower, upper
        ends = np.concatenate([lower[inspected], upper[inspected]])
        times, looks = np.unique(ends[np.isfinite(ends)], return_counts=True)
        # Past a row's last inspection it has left the study, and misses none.
        closed = inspected & np.isfinite(upper)
        missed = np.searchsorted(np.sort(lower[closed]), times, "left")
        missed -= np.searchsorted(np.sort(upper[closed]), times, "right")
        with np.errstate(divide="ignore"):
            hazards = np.minimum(np.log1p(looks / missed), _CERTAIN)
        self._cumulative = np.append(0, np.cumsum(hazards))
        self._times = np.concatenate([[-np.inf], times, [np.inf]])

    def around(self, values: Array, exponentials: Array) -> tuple[Array, Array]:
        """The last inspection before each of `values` (B, n), and the first from then on.
        `exponentials` are (2, B, n)."""
        here = self._cumulative[np.searchsorted(self._times[1:-1], values)]
        before, after = (
            self._times[np.searchsorted(self._cumulative, reached)]
            for reached in (here - exponentials[0], here + exponentials[1])
        )
        lower, upper = self._lower, self._upper
        early, late = values <= lower, values > upper
        return (
            np.select([early, late], [before, np.maximum(before, upper)], lower),
            np.select([early, late], [np.minimum(after, lower), after], upper),
        )
