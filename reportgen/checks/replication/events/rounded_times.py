"""How coarse event times were rounded, and the distribution that they had before that.

Times in whole months are as often rounded up as to the nearest. A fit that takes them as exact is
a little off either way, and replicates that were drawn from it and rounded again would be further
off than the data. So they come from the fit that takes each time as an interval.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.newton import Objective, Ridge, Solution, maximise
from reportgen.engine.fitting.structure import Structure

_RIDGE = 0.1  # holds a level that has no events
_TOLERANCE = 1e-3


class Rounding(NamedTuple):
    """A time is recorded as the grid's value nearest to it plus `lead`. `m` and `d` take the fitted
    predictors to those of the unrounded times."""

    lead: float = 0.0
    m: Array = np.zeros(1)
    d: Array = np.zeros(1)


def rounding_of(fitted: Fitted) -> Rounding:
    """The likelier of the two ways."""
    structure, observed, at = fitted.structure, fitted.responses, fitted.predictors
    if (grid := structure.likelihood.grid) is None or not fitted.model.has_event_times:
        return Rounding()
    starts, ends = observed.lower, observed.upper
    assert starts is not None and ends is not None
    bases = {p: replace(b, offset=getattr(at, p)[0]) for p, b in structure.bases.items()}
    plain = Structure(structure.likelihood, bases, None, structure.rows)
    start, (bottoms, tops) = np.zeros((1, plain.size)), grid.limits(observed.values)
    exact, entry = observed.exact, 0 if observed.entry is None else observed.entry
    ridge = Ridge(_RIDGE, start)

    def fit(lead: float, limits: Array) -> Solution:
        lower = np.where(exact, np.maximum(bottoms - lead, entry), limits)
        upper = np.where(exact, np.maximum(tops - lead, lower), ends)
        objective = Objective(plain, replace(observed, lower=lower, upper=upper), ridge)
        return maximise(objective, start, np.zeros((1, 0)), _TOLERANCE)

    # The likelihoods compare only if no censored row's range overlaps an event's at the same time.
    leads, is_open = (0.0, grid.step / 2), np.isinf(ends)
    values = [fit(lead, np.where(is_open, tops - lead, starts)).value[0] for lead in leads]
    lead = leads[int(values[1] > values[0])]
    if not (solution := fit(lead, starts)).converged[0]:
        return Rounding()
    moved = plain.predictors(solution.parameters)
    return Rounding(lead, moved.m - at.m, moved.d - at.d)
