"""The leave-one-unit-out jackknife, which does not trust the model's variance.

Its covariance is (G - 1) / G times the sum of squared shifts from the full estimate, with t on
G - 1 degrees of freedom: the CV3 of MacKinnon, Nielsen and Webb (2023). Where few of the units
carry a quantity, its scale and degrees of freedom are Hansen's (2025).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from reportgen.core.approximations import JACKKNIFE_CELLS, JACKKNIFE_REFITS, JACKKNIFE_SETS
from reportgen.core.arrays import Array
from reportgen.core.parallel import Workers
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.grouping import Grouping
from reportgen.inference.fixed_units import fixed_units
from reportgen.inference.leverage import Leverages, Sampling, leverages, sampling
from reportgen.inference.refits import by_one_step, by_refits
from reportgen.inference.units import Units

# As root mean square changes in a linear predictor.
_INFLUENTIAL, _RUN_OFF = 0.3, 1.0
_MOST_INFLUENTIAL = 25
# Of a quantity's squared gradient, as much may rest on single units.
_MOST_LOST = 0.02
_FEW_DF = 10
_NOTABLY_WIDER, _NOTABLY_NARROWER = 1.02, 0.95
_SLIGHT_LEVERAGE = 0.004


@dataclass(frozen=True)
class BaselineError:
    """What a Cox model's baseline adds to the errors of k quantities. Under the model, that is a
    sum of independent standard errors, the `noise` (k, j). The jackknife takes the `changes`
    (k, units) from leaving out each unit."""

    noise: Array
    changes: Mapping["LeaveOneOut", Array]

    @classmethod
    def stack(cls, parts: Sequence["BaselineError"]) -> "BaselineError":
        changes = {c: np.vstack([part.changes[c] for part in parts]) for c in parts[0].changes}
        return cls(np.vstack([part.noise for part in parts]), changes)

    def combined(self, weights: Array) -> "BaselineError":
        """That of some weighted sums (j, k) of the quantities."""
        changes = {clustering: weights @ each for clustering, each in self.changes.items()}
        return BaselineError(weights @ self.noise, changes)


@dataclass(frozen=True)
class Linearised:
    """A quantity, by its `gradient` in the estimates. One that is not linear in them also gives
    its `exact_changes` without each clustering's influential units. One that stands in for another
    takes that one's units and degrees of freedom, from its gradient as a `guide`."""

    gradient: Array
    exact_changes: Mapping["LeaveOneOut", Array] = field(default_factory=dict)
    guide: Array | None = None
    baseline: BaselineError | None = None

    @property
    def baseline_error(self) -> float:
        """Under the model."""
        return float(np.linalg.norm(self.baseline.noise)) if self.baseline else 0.0

    @property
    def guiding_gradient(self) -> Array:
        return self.gradient if self.guide is None else self.guide


@dataclass(frozen=True, eq=False)
class LeaveOneOut:
    """`shifts` (G, estimates) are the changes from leaving out each unit, or each set of them if
    `in_sets`. `lost` has the directions (P, r) that some units leave with no estimate. There are no
    `leverages` where the units' number is all that matters. Where the units are so many `trials`,
    each shift stands for several."""

    units: Units
    shifts: Array
    lost: Mapping[int, Array]
    in_sets: bool = False
    leverages: Sequence[Leverages] = ()
    between: Leverages | None = None
    trials: int = 0

    @property
    def count(self) -> int:
        return self.trials or len(self.shifts)

    @cached_property
    def codes(self) -> Array:
        """Each row's unit, or its set."""
        return _in_sets(self.units) if self.in_sets else self.units.codes

    @cached_property
    def influential(self) -> Array:
        """The units that move the estimates too far for a gradient to follow."""
        sizes = np.linalg.norm(self.shifts, axis=-1).astype(np.float32)
        furthest = np.argsort(-sizes, kind="stable")[:_MOST_INFLUENTIAL]
        return furthest[(sizes[furthest] > _INFLUENTIAL) & (not self.trials)]

    @cached_property
    def _other_products(self) -> Array:
        others = np.delete(self.shifts, self.influential, axis=0)
        return others.T @ others

    def changes(self, quantity: Linearised) -> Array:
        """In the quantity, from leaving out each unit."""
        changes = self.shifts @ quantity.gradient
        changes[self.influential] = self._exact_changes(quantity)
        return (
            changes + quantity.baseline.changes.get(self, [0])[0] if quantity.baseline else changes
        )

    def _exact_changes(self, quantity: Linearised) -> Array:
        known = quantity.exact_changes.get(self)
        return self.shifts[self.influential] @ quantity.gradient if known is None else known

    def variance(self, quantity: Linearised) -> float:
        if quantity.baseline:
            return float(np.sum(self.changes(quantity) ** 2) * (1 - 1 / self.count))
        gradient, exact = quantity.gradient, self._exact_changes(quantity)
        total = max(gradient @ self._other_products @ gradient, 0.0) + exact @ exact
        return float(total * (1 - 1 / self.count))

    @cached_property
    def covariance(self) -> Array:
        """Of the estimates, which is all that a quantity that is linear in them needs."""
        return self.shifts.T @ self.shifts * (1 - 1 / self.count)

    def variances(self, gradients: Array) -> Array:
        """Of linear quantities (k, estimates). Infinite for one that rests on single units."""
        variances = np.maximum(np.vecdot(gradients @ self.covariance, gradients), 0)
        lost = sum(_share_along(gradients, flat) for flat in self.lost.values())
        return np.where(lost > _MOST_LOST, np.inf, variances)

    def essential(self, quantity: Linearised) -> int | None:
        """A unit without which this quantity has no estimate. An average can have one though a
        coefficient has run off to infinity, as when extra zeros vanish."""
        shares, gradient = {}, quantity.guiding_gradient if quantity.baseline else quantity.gradient
        for unit, flat in self.lost.items():
            if self in quantity.exact_changes and unit in self.influential:
                flat = flat[:, np.abs(self.shifts[unit, : len(flat)] @ flat) < _RUN_OFF]
            shares[unit] = round(float(_share_along(gradient[None], flat)[0]), 9)
        if sum(shares.values()) > _MOST_LOST:
            return max(shares, key=shares.__getitem__)
        unknown = self.influential[~np.isfinite(self._exact_changes(quantity))]
        return int(unknown[0]) if len(unknown) else None

    def sampling(self, gradients: Array) -> Sampling | None:
        """Of this covariance, for these quantities together."""
        if not (self.leverages and (known := sampling(self.leverages, gradients, self.between))):
            return None
        return Sampling(known.bias * (1 - 1 / self.count), known.df, known.trace_df)

    def scale_and_df(self, gradient: Array) -> tuple[float, float]:
        """What multiplies a quantity's standard error, and its degrees of freedom. The plain ones
        stand unless they would make the interval notably too narrow. Rows of high leverage, as in
        a small experiment, can also make it far too wide."""
        plain = self.count - 1.0
        if known := self.sampling(gradient[None]):
            scale, df = known.bias**-0.5, min(known.df, plain)
            width = scale * special.stdtrit(df, 0.975) / special.stdtrit(plain, 0.975)
            if width > _NOTABLY_WIDER or (self.units.are_single and width < _NOTABLY_NARROWER):
                return scale, df
        return 1.0, plain


def _share_along(gradients: Array, directions: Array) -> Array:
    along = np.sum((gradients[:, : len(directions)] @ directions) ** 2, axis=-1)
    return along / np.maximum(np.vecdot(gradients, gradients), 1e-300)


@dataclass(frozen=True, eq=False)
class Jackknife:
    """With several `clusterings` that cross, `cells` are their intersections, which each counts.
    On under `floor_df` degrees of freedom a variance can be tiny by chance, so it may have a
    covariance as its `floor`."""

    clusterings: Sequence[LeaveOneOut]
    cells: LeaveOneOut | None = None
    floor: Array | None = None
    floor_df: float = _FEW_DF

    def leading(self, quantity: Linearised) -> LeaveOneOut:
        """The clustering that leaves this quantity least sure."""
        if len(self.clusterings) == 1:
            return self.clusterings[0]
        if quantity.guide is not None:
            quantity = Linearised(quantity.guide)
        return max(
            self.clusterings,
            key=lambda c: (c.essential(quantity) is not None, c.variance(quantity)),
        )

    def errors_and_df(self, quantity: Linearised) -> tuple[float, float, float] | None:
        """The jackknife's standard error, the unbiased one that an interval takes, and its degrees
        of freedom. None where the quantity rests on one unit. Clusterings that cross are added as
        by Cameron, Gelbach and Miller (2011), but never give less than the leading one."""
        leading = self.leading(quantity)
        if leading.essential(quantity) is not None:
            return None
        scale, df = leading.scale_and_df(quantity.guiding_gradient)
        variance = scale**2 * leading.variance(quantity)
        if self.cells is not None:
            shared = self.cells.variance(quantity)
            others = (each.variance(quantity) for each in self.clusterings if each is not leading)
            variance += sum(max(other - shared, 0) for other in others)
        unbiased = float(np.sqrt(self._floored(variance, quantity.gradient, df)))
        return unbiased / scale, unbiased, df

    @np.errstate(invalid="ignore")
    def errors_and_dfs(self, gradients: Array) -> tuple[Array, Array]:
        """The last two of those for many linear quantities (k, estimates), with NaN for None."""
        by_clustering = np.array([each.variances(gradients) for each in self.clusterings])
        *others, variances = np.sort(by_clustering, axis=0)
        pairs = zip(by_clustering.argmax(axis=0), gradients, strict=True)
        adjustments = [self.clusterings[k].scale_and_df(gradient) for k, gradient in pairs]
        scales, dfs = np.reshape(adjustments, (-1, 2)).T
        variances = variances * scales**2
        if self.cells is not None:
            shared = np.vecdot(gradients @ self.cells.covariance, gradients)
            variances = variances + sum(np.maximum(other - shared, 0) for other in others)
        variances = self._floored(variances, gradients, dfs)
        return np.sqrt(np.where(np.isfinite(variances), variances, np.nan)), dfs

    def _floored(self, variances: Array | float, gradients: Array, dfs: Array | float) -> Array:
        least = 0 if self.floor is None else np.vecdot(gradients @ self.floor, gradients)
        return np.maximum(variances, np.where(dfs < self.floor_df, least, 0))


def jackknife(fitted: Fitted, clusterings: Sequence[LeaveOneOut], workers: Workers) -> Jackknife:
    if len(clusterings) == 1:
        return Jackknife(clusterings)
    codes = np.unique([each.units.codes for each in clusterings], axis=1, return_inverse=True)[1]
    cells = leave_one_out(fitted, Units("cluster", "", codes.ravel()), workers, most=JACKKNIFE_SETS)
    return Jackknife(clusterings, cells)


def _in_sets(units: Units) -> Array:
    sets = np.random.default_rng(0).permutation(units.count) % JACKKNIFE_SETS
    return sets[Grouping(units.codes).ranks][units.codes]


def leave_one_out(
    fitted: Fitted, units: Units, workers: Workers, *, most: int = 0, sampled: bool = False
) -> LeaveOneOut:
    """With at `most` so many refits. If the units are `sampled`, their own fixed effects count as
    chance."""
    structure, codes, many = fitted.structure, units.codes, units.count > (most or JACKKNIFE_REFITS)
    if in_sets := many and structure.random is not None:
        codes = _in_sets(units)
    grouping = Grouping(codes)
    shares = leverages(fitted, grouping)
    is_linear = structure.is_gaussian and fitted.model.designs.keys() == {"m"}
    slow = many or units.count * structure.rows > JACKKNIFE_CELLS
    if structure.random is None and (units.are_single or is_linear or slow):
        shifts, lost = by_one_step(fitted, grouping, shares)
    else:
        shifts, lost = by_refits(fitted, codes, units.name, workers)
    fixed = fixed_units(fitted, grouping, shares["m"]) if sampled and not in_sets else None
    if fixed:
        shifts, lost = fixed.completed(shifts, lost)
    heaviest = max(
        each.units.sum(np.vecdot(each.factors, each.factors)).max() for each in shares.values()
    )
    # One trial's variance follows from its mean, so a row's residual has nothing to add.
    single_trials = (
        units.kind == "row" and fitted.model.family.has_trials and fitted.model.trials.max() == 1
    )
    kept = [] if single_trials or heaviest < _SLIGHT_LEVERAGE else list(shares.values())
    return LeaveOneOut(units, shifts, lost, in_sets, kept, fixed.between if fixed else None)
