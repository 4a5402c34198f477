"""Where each row's cluster effects may lie, for whatever is far from linear in them.

A small cluster's mode is shrunken, and says little. Curves of survival at the modes are too alike,
and a baseline that is fitted at them is too high. So the effects get the normal distribution that
is nearest their posterior: the variational approximation (Ormerod and Wand 2012), with the
coefficients and variances held.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.derivatives import Depth, Derivatives
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.integrators.joint import precision_at

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_MOST_ITERATIONS = 100
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Frailties:
    """Each row's mean predictor is normal, with this `variance`, about its fitted value plus the
    `shift`. Both are (n,)."""

    shift: Array
    variance: Array

    @property
    def log_mean(self) -> Array:
        """What it adds to the log of a row's expected hazard."""
        return self.shift + self.variance / 2

    def points(self) -> list[tuple[float, Array]]:
        """Of Gauss-Hermite quadrature: each one's weight, and what it adds to the predictors."""
        if not self.variance.any():
            return [(1.0, self.shift)]
        sd, weights = np.sqrt(self.variance), _WEIGHTS / _WEIGHTS.sum()
        return [(w, self.shift + node * sd) for node, w in zip(_NODES, weights, strict=True)]


def frailties_of(fitted: Fitted) -> Frailties:
    random, zeros = fitted.structure.random, np.zeros(fitted.structure.rows)
    frailties = Frailties(zeros, zeros)
    if random is None or not random.drawn:
        return frailties
    theta, moves = fitted.theta[None].copy(), np.zeros((1, random.size))
    for block in random.smooths:  # their coefficients are held with the others
        theta[0, block.theta] = 0
    at_modes = fitted.row_derivatives()["m"]
    for _ in range(_MOST_ITERATIONS):
        derivatives = _expected_derivatives(fitted, frailties)
        precision = precision_at(random, theta, derivatives)
        gradient = random.crossprod(theta, derivatives["m"] - at_modes)
        moves += precision.solve(gradient[None] - precision.prior.precision_times(moves[None]))[0]
        # Whole steps in the variances would swing to and fro where they are large.
        variance = (frailties.variance + precision.leverage[0]) / 2
        before, frailties = frailties, Frailties(zeros + random.predict(theta, moves)[0], variance)
        if np.abs(frailties.log_mean - before.log_mean).max() < _TOLERANCE:
            break
    return frailties


def _expected_derivatives(fitted: Fitted, frailties: Frailties) -> Derivatives:
    def at(added: Array) -> Derivatives:
        predictors = fitted.predictors._replace(m=fitted.predictors.m + added)
        return fitted.structure.likelihood.derivatives(fitted.responses, predictors, Depth.FIXED)

    if fitted.structure.is_partial:  # given the baseline, they are linear in the hazards
        return at(frailties.log_mean)
    points = [(weight, at(added)) for weight, added in frailties.points()]
    score, curvature = (np.sum([w * each[k] for w, each in points], axis=0) for k in ("m", "mm"))
    return {"m": score, "mm": np.minimum(curvature, 0)}
