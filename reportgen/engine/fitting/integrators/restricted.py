"""The restricted likelihood (Patterson and Thompson 1971): the mean's coefficients are integrated
out too.

Under a flat prior that takes away half the log determinant of their information. They stay among
the parameters, but the value is that at their own optimum, to which the gradient leads them.
"""

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.fitting.dense import inverse_and_log_determinant
from reportgen.engine.fitting.integrators.joint import Joint
from reportgen.engine.fitting.precision import Sensitivity, mix

# A separated level has no information. This keeps its determinant from deciding anything.
RIDGE = 1e-4
MOST_INNER_ERROR = 0.25


def restrict(joint: Joint, value: Array, gradient: Array) -> tuple[Array, Array, Array]:
    """From the likelihood's `value` and `gradient` to the restricted likelihood's, and the value's
    inner error. The determinants are carried to the coefficients' optimum only to first order, so
    a step towards it can seem to lose about as much as it should gain."""
    structure = joint.structure
    place, columns = structure.places["m"], structure.bases["m"].columns
    information = joint.information[:, place]
    covariance, log_determinant = inverse_and_log_determinant(
        information[..., place] + RIDGE * np.eye(len(columns))
    )
    if structure.random:
        vectors = joint.drift[:, place].swapaxes(0, 1)
        sensitivity = joint.precision.low_rank_sensitivity(vectors, covariance, columns)
    else:
        leverage = np.sum(mix(covariance, columns[:, None]) * columns[:, None], axis=0)
        sensitivity = Sensitivity({"mm": leverage}, np.zeros((len(value), 0)))
    shift, slopes = joint.less_half_log_determinant(sensitivity)
    score = (joint.gradient if structure.restriction == "joint" else gradient)[:, place]
    gradient = gradient + slopes
    # The terms that do not place the coefficients still move with them.
    carried = np.vecdot(covariance, (gradient[:, place] - score)[:, None])
    gradient -= (carried[:, None] @ information)[:, 0]
    gradient[:, place] = score
    inner_error = np.abs(np.vecdot(np.vecdot(covariance, score[:, None]), score)) / 2
    value = value + shift - log_determinant / 2 + np.vecdot(carried, score)
    return value, gradient, np.minimum(inner_error, MOST_INNER_ERROR)
