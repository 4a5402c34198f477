"""Whether events come sooner or later than they did, however long the rows have been followed.

As follow-up grows, the times lengthen and more rows have their event, so neither column is like its
earlier self. The cumulative hazard by a given time stays as it was.
"""

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.privacy import FEWEST_SHARING, Coarsening
from reportgen.inputs.formula.design import Censoring
from reportgen.monitoring.gates.chance import design_effect
from reportgen.monitoring.gates.profile import HazardProfile
from reportgen.monitoring.gates.ranges import Sign

_CUT_AT = (0.25, 0.5, 0.8)  # among the event times
_LATE = 0.9  # among all the times, where a study's end may censor many at once
_LEAST_RATIO = 1.25


class Hazard:
    """Nelson and Aalen's estimate, from exact or right-censored times."""

    def __init__(self, censoring: Censoring) -> None:
        self._exits, self._entry, self._events = censoring.lower, censoring.entry, censoring.exact
        self._times = np.sort(self._exits[self._events])
        steps = 1 / self.at_risk(self._times)
        self._sums = np.cumsum([[0, *steps], [0, *steps**2]], axis=1)

    def at_risk(self, times: Array) -> Array:
        entry = np.full(len(self._exits), -np.inf) if self._entry is None else self._entry
        entered = np.searchsorted(np.sort(entry), times)
        return np.asarray(entered - np.searchsorted(np.sort(self._exits), times))

    def _by(self, times: Array) -> Array:
        """The cumulative hazard and its variance."""
        return self._sums[:, np.searchsorted(self._times, times, "right")]

    @property
    def residuals(self) -> Array:
        """Each row's event, less the number expected of any row in its time at risk."""
        before = 0 if self._entry is None else self._by(self._entry)[0]
        return np.asarray(self._events - self._by(self._exits)[0] + before)

    def as_counts(self, times: Array) -> tuple[Array, Array]:
        """The Poisson count and exposure that would give each estimate and its variance."""
        hazard, variance = self._by(times)
        exposure = np.divide(hazard, variance, 1.0 * self.at_risk(times), where=variance > 0)
        return hazard * exposure, exposure

    def profile(self, groupings: list[Array]) -> HazardProfile:
        times = np.empty(0)
        if len(self._times):
            late = np.quantile(self._exits, _LATE, method="lower")
            times = np.append(np.quantile(self._times, _CUT_AT, method="lower"), late)
            times = np.unique(Coarsening.of(self._exits).nearest(times))
        events, exposures = self.as_counts(times)
        kept = np.minimum(events, self.at_risk(times)) >= FEWEST_SHARING
        events, exposures = events[kept].round(1), exposures[kept].round(1)
        effect = design_effect(self.residuals, groupings)
        return HazardProfile(times[kept].tolist(), events.tolist(), exposures.tolist(), effect)


def moved_hazard(before: HazardProfile, now: Hazard) -> Sign | None:
    """Two Poisson counts split their total as their exposures do. Past the end of tonight's
    follow-up its hazard is only a lower bound, so there it can be too high, but not too low."""
    times, signs = np.array(before.times), []
    rows = zip(times, before.events, before.exposures, *now.as_counts(times), strict=True)
    for (time, was, then, is_now, exposure), left in zip(rows, now.at_risk(times), strict=True):
        old, new = was / then, is_now / (exposure or 1)
        rose = new > _LEAST_RATIO * old
        if rose or (left >= FEWEST_SHARING and old > _LEAST_RATIO * new):
            more, fewer = np.array([is_now, was] if rose else [was, is_now]) / before.design_effect
            share = (exposure if rose else then) / (exposure + then)
            p_value = 2 * len(times) * float(special.betainc(more, fewer + 1, share))
            values = {
                "how": "hazard",
                "at": float(time),
                "above": bool(rose),
                "followed": bool(left),
            }
            signs.append(Sign(min(p_value, 1), values))
    return min(signs, key=lambda sign: sign.p_value, default=None)
