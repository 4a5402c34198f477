"""Likelihood-ratio tests between nested models.

Where the null lies on a boundary, the statistic is not chi-squared (Self and Liang 1987), so the
test is a parametric bootstrap. The larger model is fitted to each of the null's refitted
replicates, and the p-value is the observed statistic's rank among theirs.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
from scipy import special

from reportgen.analysis.comparison.nesting import (
    ON_BOUNDARY,
    Addition,
    additions,
    reordered,
    row_map,
)
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import is_borderline, p_value
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.runner import Measures
from reportgen.checks.replication.stopping import cap
from reportgen.checks.replication.streams import OBSERVED
from reportgen.core.approximations import MOST_FOR_A_DETAIL
from reportgen.core.arrays import Array
from reportgen.core.results.charts import Cell
from reportgen.engine.families.derivatives import SHAPES
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.newton import Objective, maximise
from reportgen.engine.fitting.starts import warm_start

_TOLERANCE = 0.01
_BEYOND_CHANCE = 10
_NO_GAIN = 0.05  # a statistic below this is the boundary's point mass at zero
_SLIGHT_INFLATION = -3.0


@dataclass(frozen=True)
class RatioTest:
    null: Fitted
    larger: Fitted
    added: list[Addition]

    @property
    def key(self) -> str:
        return f"{self.null.model.name!r} within {self.larger.model.name!r}"

    @property
    def on_boundary(self) -> bool:
        return not ON_BOUNDARY.isdisjoint(self.added)

    @property
    def statistic(self) -> float:
        return max(2 * (self.larger.fit.log_likelihood - self.null.fit.log_likelihood), 0.0)

    @cached_property
    def _order(self) -> Array:
        return row_map(self.null.model, self.larger.model)

    def measure(self, batch: Batch) -> Measures:
        """A replicate's statistic is good only for its side of the observed one. It is -1 where the
        larger model's fit failed."""
        if batch.indices[0] == OBSERVED:
            return {"statistic": np.array([self.statistic])}
        assert isinstance(batch, FittedBatch)
        objective = Objective(self.larger.structure, batch.responses.reordered(self._order))
        # Only the side of the observed statistic matters, and chance seldom comes near a large one.
        tolerance = max(_TOLERANCE, (self.statistic - _BEYOND_CHANCE) / 20)
        bar = self.bar(batch)
        try:
            maxima = [
                maximise(objective, *start, tolerance, bar=bar) for start in self._starts(batch)
            ]
        except np.linalg.LinAlgError:
            # These replicates also check the null model, whose verdict must not suffer.
            return {"statistic": np.full(len(batch.y), -1.0)}
        best = np.max(
            [np.where(maximum.converged, maximum.value, -np.inf) for maximum in maxima], axis=0
        )
        gain = 2 * (best - batch.solution.value)
        return {"statistic": np.where(np.isfinite(gain), np.maximum(gain, 0), -1.0)}

    def bar(self, batch: FittedBatch) -> Array | None:
        """The larger model's log-likelihood at which each replicate would tie with the data."""
        return batch.solution.value + self.statistic / 2

    def wanted(self, measures: Measures, alpha: float) -> int:
        p, used, _ = _bootstrap(measures)
        return cap(MOST_FOR_A_DETAIL, alpha) if p and is_borderline(p, p, alpha, used) else 0

    @cached_property
    def _added_entries(self) -> list[int]:
        """The entries of the larger model's theta for the smooths or processes that it adds to."""
        small, big = self.null.structure.random, self.larger.structure.random
        if big is None:
            return []
        entries = [block.theta for block in big.smooths if "smooth" in self.added]
        if len(big.processes) > (len(small.processes) if small else 0):
            for block in big.processes:
                entries += [block.theta, *range(big.parameter_count)[block.correlated.theta]]
        return entries

    def _starts(self, batch: FittedBatch) -> Iterator[tuple[Array, Array]]:
        """The data's own fit sought a smooth among few bends and among many, and a process at short
        range and at long, so these must too."""
        start, modes = self._start(batch)
        big = self.larger.structure
        added = self._added_entries
        if not added or big.random is None:
            yield start, modes
            return
        for scales in big.random.starts()[0], big.random.starts()[-1]:
            big.theta(start)[:, added] = scales[added]
            yield start.copy(), modes

    def _start(self, batch: FittedBatch) -> tuple[Array, Array]:
        """Each replicate's null fit, with what the larger model adds set just off its boundary."""
        small, big, solution = self.null.structure, self.larger.structure, batch.solution
        fixed = small.predictors(solution.parameters)._asdict()
        fixed |= zip(SHAPES, fixed["shapes"], strict=False)
        if "heavy_tails" in self.added:
            fixed[SHAPES[0]] = np.full((1, 1), big.likelihood.family.shapes[0].inside[1])
        if "zero_inflation" in self.added:
            fixed["z"] = fixed["z"] + _SLIGHT_INFLATION
        if "dispersion" in self.added:
            fixed["d"] = fixed["d"] + np.log(big.likelihood.family.negligible_dispersion)
        start = np.zeros((len(batch.y), big.size))
        for part, basis in big.bases.items():
            start[:, big.places[part]] = basis.nearest(reordered(fixed[part], self._order))
        modes = np.zeros((len(batch.y), big.mode_count))
        if {"variance", "correlation", "smooth"}.isdisjoint(self.added):
            big.theta(start)[:], modes = small.theta(solution.parameters), solution.modes
        elif small.random:
            big.theta(start)[:] = big.theta(self.larger.fit.parameters)
        return warm_start(big, start, modes), modes

    def row(self, measures: Measures | None) -> dict[str, Cell]:
        """`measures` is None where no replicates were needed, or none could be made."""
        df = self.larger.structure.size - self.null.structure.size
        p, used, failed = None, None, None
        if not self.on_boundary:
            p = max(float(special.chdtrc(df, self.statistic)), float(np.finfo(float).tiny))
        elif measures is not None:
            p, used, failed = _bootstrap(measures)
        return {
            "null": self.null.model.name,
            "larger": self.larger.model.name,
            "added": ", ".join(self.added),
            "statistic": self.statistic,
            "df": df,
            "method": "bootstrap" if self.on_boundary else "chi_squared",
            "p_value": p,
            "replicates": used,
            "failed": failed,
        }


def _bootstrap(measures: Measures) -> tuple[float | None, int, int]:
    """The p-value, unless half of the fits failed; and how many were used, and failed."""
    statistics = measures["statistic"][measures["statistic"] >= 0]
    used, failed = len(statistics) - 1, len(measures["statistic"]) - len(statistics)
    p = p_value(np.where(statistics < _NO_GAIN, 0, statistics)) if used > failed else None
    return p, used, failed


def plan_ratio_tests(fits: Mapping[str, Fitted]) -> list[RatioTest]:
    """Each nested pair that has no third model between its two."""
    nested = {
        (null, larger): added
        for null, larger in permutations(fits, 2)
        if (added := additions(fits[null], fits[larger]))
    }
    return [
        RatioTest(fits[null], fits[larger], added)
        for (null, larger), added in nested.items()
        if not any((null, middle) in nested and (middle, larger) in nested for middle in fits)
    ]
