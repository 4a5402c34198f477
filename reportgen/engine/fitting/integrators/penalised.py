"""Laplace's approximation to a partial likelihood (Ripatti and Palmgren 2000).

The coefficients maximise the penalised partial likelihood, jointly with the latent values. So the
determinant is a function of theta alone, and is differenced along the path of that maximum.
"""

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.fitting.dense import inverse_and_log_determinant
from reportgen.engine.fitting.integrators.joint import Joint, precision_at
from reportgen.engine.fitting.integrators.restricted import MOST_INNER_ERROR, RIDGE

_STEP = 1e-6
_LONGEST_STEP = 1.0  # towards the coefficients' maximum, which a flat direction puts far away


def penalised(joint: Joint) -> tuple[Array, Array, Array]:
    """The value (B,), its gradient, and the inner error from taking the determinant at the
    coefficients' maximum as one Newton step finds it."""
    structure = joint.structure
    place, thetas = structure.places["m"], structure.places["theta"]
    covariance = inverse_and_log_determinant(_ridged(joint))[0]
    score, step = joint.gradient[:, place], np.zeros(joint.gradient.shape)
    step[:, place] = np.vecdot(covariance, score[:, None]).clip(-_LONGEST_STEP, _LONGEST_STEP)

    def log_determinant(step: Array) -> Array:
        parameters = joint.parameters + step
        modes = joint.modes + joint.correction + (step[:, None] @ joint.drift)[:, 0]
        if structure.restriction:
            there = Joint(structure, joint.responses, parameters, modes)
            return (
                there.precision.log_determinant() + inverse_and_log_determinant(_ridged(there))[1]
            )
        derivatives = structure.row_derivatives(joint.responses, parameters, modes)
        return precision_at(
            joint.random, structure.theta(parameters), derivatives
        ).log_determinant()

    here, gradient = log_determinant(step), joint.gradient.copy()
    for k in range(thetas.start, thetas.stop):
        path = np.zeros(step.shape)
        path[:, k], path[:, place] = 1, -np.vecdot(covariance, joint.information[:, None, k, place])
        gradient[:, k] -= (log_determinant(step + _STEP * path) - here) / (2 * _STEP)
    inner_error = np.minimum(np.abs(np.vecdot(step[:, place], score)) / 2, MOST_INNER_ERROR)
    return joint.value - here / 2, gradient, inner_error


def _ridged(joint: Joint) -> Array:
    place = joint.structure.places["m"]
    return joint.information[:, place, place] + RIDGE * np.eye(place.stop - place.start)
