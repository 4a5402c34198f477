"""The log-likelihood of a batch of data sets, with the latent values integrated out."""

from typing import NamedTuple

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.integrators.jeffreys import jeffreys_penalty
from reportgen.engine.fitting.integrators.joint import Joint
from reportgen.engine.fitting.integrators.laplace import laplace
from reportgen.engine.fitting.integrators.penalised import penalised
from reportgen.engine.fitting.integrators.quadrature import quadrature
from reportgen.engine.fitting.integrators.restricted import restrict
from reportgen.engine.fitting.precision import Precision
from reportgen.engine.fitting.structure import Structure


class Point(NamedTuple):
    """`value` (B,) omits the family's constant, and is good to about `inner_error`. `information`
    (B, P, P) approximates minus the Hessian. `drift` (B, P, q) is the modes' derivative."""

    parameters: Array
    value: Array
    gradient: Array
    information: Array
    modes: Array
    drift: Array
    inner_error: Array


def evaluate(
    structure: Structure,
    responses: Responses,
    parameters: Array,
    modes: Array,
    precision: Precision | None = None,
) -> Point:
    """`modes` must be near their optimum: what is left is corrected to first order."""
    joint = Joint(structure, responses, parameters, modes, precision)
    value, gradient, inner_error = joint.value, joint.gradient, np.abs(joint.inner_error)
    if structure.random and structure.is_partial:
        value, gradient, carried = penalised(joint)
        inner_error = inner_error + carried
    elif structure.random:
        value, gradient = quadrature(joint) if structure.points > 1 else laplace(joint)
    if structure.restriction and structure.bases["m"].size and not structure.is_partial:
        value, gradient, carried = restrict(joint, value, gradient)
        inner_error = inner_error + carried
    information = joint.average_information(gradient)
    if structure.jeffreys:
        penalty, slope, curvature = jeffreys_penalty(joint)
        value, gradient, information = value + penalty, gradient + slope, information + curvature
    if structure.noise:
        place = structure.places["d"]
        penalty, slope, curvature = structure.noise.barrier(
            structure.bases["d"], parameters[:, place]
        )
        value = value - penalty
        gradient[:, place] -= slope
        information[:, place, place] += curvature
    modes = modes + joint.correction
    return Point(parameters, value, gradient, information, modes, joint.drift, inner_error)
