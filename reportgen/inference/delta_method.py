"""Quantities that depend on a fit's estimates, carried through any further function of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.core.arrays import Array
from reportgen.inference.intervals import Intervals
from reportgen.inference.jackknife import BaselineError, LeaveOneOut, Linearised

_STEP = 1e-6
_IMAGINARY_STEP = 1e-100


@dataclass(frozen=True)
class Estimand:
    """`values` (k,), with all that their intervals need.

    `jacobian` (k, estimates) serves the delta method. `left_out` has the values (k, units) without
    each of the jackknife's far units, which a gradient cannot follow. For each grouping whose
    slopes they rest on, `without_cluster` has them (k, clusters) over the other clusters' rows.
    Those of a curve of survival may have the error of a `baseline`, and as a `guide` the Jacobian
    of the relative hazards, whose units they take.
    """

    values: Array
    jacobian: Array
    left_out: Mapping[LeaveOneOut, Array]
    without_cluster: Sequence[Array] = ()
    baseline: BaselineError | None = None
    guide: Array | None = None

    @classmethod
    def stack(cls, parts: Sequence["Estimand"]) -> "Estimand":
        """Several of one fit, end to end."""
        by_grouping = zip(*(part.without_cluster for part in parts), strict=True)
        baselines = [part.baseline for part in parts if part.baseline]
        guides = [part.guide for part in parts if part.guide is not None]
        return cls(
            np.concatenate([part.values for part in parts]),
            np.vstack([part.jacobian for part in parts]),
            {
                clustering: np.vstack([part.left_out[clustering] for part in parts])
                for clustering in parts[0].left_out
            },
            [np.vstack(values) for values in by_grouping],
            BaselineError.stack(baselines) if baselines else None,
            np.vstack(guides) if guides else None,
        )

    @np.errstate(all="ignore")
    def map(self, function: Callable[[Array], Array]) -> "Estimand":
        """Any `function` from (k, B) to (j, B) or (B,), such as `lambda m: np.log(m[1] / m[0])`.

        It must be made of arithmetic, powers, exp and log. Its derivatives come from a complex step
        (Martins, Sturdza and Alonso 2003), which loses no digits, whatever the values' size.
        """

        def at(values: Array) -> Array:
            return np.atleast_2d(function(values))

        column = self.values[:, None]
        slopes = at(column + 1j * _IMAGINARY_STEP * np.eye(len(column))).imag / _IMAGINARY_STEP
        return Estimand(
            at(column)[:, 0],
            slopes @ self.jacobian,
            {clustering: at(values) for clustering, values in self.left_out.items()},
            [at(values) for values in self.without_cluster],
            self.baseline and self.baseline.combined(slopes),
            None if self.guide is None else slopes @ self.guide,
        )

    def linearised(self, index: int = 0, widening: float = 1.0) -> Linearised:
        """One of the values as `Intervals` takes it, with errors `widening` times its own."""
        changes = {
            clustering: widening * (values[index] - self.values[index])
            for clustering, values in self.left_out.items()
        }
        chosen = widening * np.eye(len(self.values))[[index]]
        return Linearised(
            widening * self.jacobian[index],
            changes,
            None if self.guide is None else self.guide[index],
            self.baseline and self.baseline.combined(chosen),
        )

    def wald_error(self, intervals: Intervals) -> float:
        """Of the first value."""
        error = intervals.wald_errors(self.jacobian)[0]
        return float(np.hypot(error, self.linearised().baseline_error))

    def error_between_clusters(self, index: int = 0) -> float:
        """Under random slopes, the clusters with the largest means sway a ratio of averages. A
        coefficient's error takes all clusters alike, so this jackknife of them can be larger."""
        variances = ((v.shape[1] - 1) * float(np.var(v[index])) for v in self.without_cluster)
        return float(np.sqrt(max([0.0, *variances])))


def central_differences(function: Callable[[Array], Array], parameters: Array) -> Array:
    """The gradients of a cheap `function` of `parameters` (..., P), along a new last axis."""
    steps = _STEP * np.eye(parameters.shape[-1])
    changes = [function(parameters + step) - function(parameters - step) for step in steps]
    return np.stack(changes, axis=-1) / (2 * _STEP)
