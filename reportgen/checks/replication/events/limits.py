"""The limit that each row would have had: the end of its follow-up, or a detection limit.

A censored row keeps its own. Another row's lies beyond its value, and is drawn from the part of the
limits' distribution that is left (Davison and Hinkley 1997, section 7.3). That distribution has
proportional hazards in the model's own columns, since censoring may depend on them.
"""

import numpy as np
import pandas as pd

from reportgen.checks.replication.events.step_hazard import (
    StepHazard,
    cox_likelihood,
    right_censored,
)
from reportgen.core.arrays import Array
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.basis import Basis, centred
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.fitting.newton import Objective, Ridge, maximise
from reportgen.engine.fitting.structure import Structure
from reportgen.engine.model import Model
from reportgen.engine.model.censored import strata_codes

_RIDGE = 1.0  # keeps a coefficient finite where a level has no censored row
_TOLERANCE = 0.05
_ROWS_IN_A_STRATUM = 20  # with fewer on average, the strata share one distribution of limits
_ROWS_IN_A_BATCH = 4


class UpperLimits:
    """`reached` (n,) is the limit of a row that is `censored`, and for another row the most that
    its value can be. For limits from below, change the signs."""

    def __init__(
        self, model: Model, reached: Array, censored: Array, entry: Array | None = None
    ) -> None:
        self._own, self._hazard = np.where(censored, reached, np.inf), None
        if censored.all() or not censored.any():
            return
        self._values = np.unique(reached if entry is None else [reached, entry])
        # A value that is seen at a limit says nothing of whether that limit applied to it.
        ranks = 2.0 * np.searchsorted(self._values, reached) + censored
        entered = None if entry is None else 2.0 * np.searchsorted(self._values, entry) + 1
        responses = right_censored(ranks[None], censored[None], entered)
        strata = _batches(model, reached, censored)
        self._eta = _log_risks(model.designs["m"].matrix, strata, responses)
        self._hazard = StepHazard(strata, responses, self._eta)
        self._first = self._hazard.first_after(ranks)

    def draw(self, exponentials: Array) -> Array:
        """(B, n), and infinite where a row would have outlasted every limit."""
        if self._hazard is None:
            return np.broadcast_to(self._own, exponentials.shape)
        steps = self._hazard.draw(self._first, self._eta, exponentials)[0]
        limits = np.append(self._values[self._hazard.times.astype(np.intp) // 2], np.inf)
        return np.where(np.isfinite(self._own), self._own, limits[steps])


def _batches(model: Model, reached: Array, censored: Array) -> Array:
    """The codes of rows that share a distribution of limits: the levels of whichever column best
    accounts for common limits, or else the model's own strata."""
    rows, strata = len(reached), strata_codes(model.designs["m"])
    best = strata if rows >= _ROWS_IN_A_STRATUM * (strata.max() + 1) else 0 * strata
    most = _at_a_common_limit(best, reached, censored)
    for name in sorted(model.frame):
        codes, levels = pd.factorize(model.frame[name], use_na_sentinel=False)
        if len(levels) * _ROWS_IN_A_BATCH > rows:
            continue
        # A few rows more could tie at their levels' ends by chance.
        if (count := _at_a_common_limit(codes, reached, censored)) > max(most, censored.sum() / 2):
            best, most = codes, count
    return best


def _at_a_common_limit(codes: Array, reached: Array, censored: Array) -> int:
    """How many rows are censored at a limit that none of their level passes, where that level has
    several such rows and also a value short of the limit."""
    ends = np.full(codes.max() + 1, -np.inf)
    np.maximum.at(ends, codes, reached)
    at_end = reached == ends[codes]
    counts = np.bincount(codes, at_end & censored)
    return int(counts[(counts > 1) & (np.bincount(codes, ~at_end & ~censored) > 0)].sum())


def _log_risks(matrix: Array, strata: Array, responses: Responses) -> Array:
    basis = Basis.of(centred(matrix, Grouping(strata)))
    if not basis.size:
        return np.zeros((1, len(strata)))
    structure = Structure(cox_likelihood(strata), {"m": basis}, None, len(strata))
    start = np.zeros((1, basis.size))
    objective = Objective(structure, responses, Ridge(_RIDGE, start))
    return basis.predict(maximise(objective, start, np.zeros((1, 0)), _TOLERANCE).parameters)
