"""The Wald covariance of a fit's estimates.

Gradients and covariances here run over the *estimates*: the parameters, and after them the
penalised coefficients of any smooths.
"""

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.base import Parameters
from reportgen.engine.families.derivatives import SHAPES
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.estimate import FLAT_CURVATURE, at_modes
from reportgen.engine.fitting.integrators.joint import Joint
from reportgen.engine.fitting.structure import Structure

_FLAT_SHARE = 1e-3


def smooth_scales(structure: Structure, parameters: Array) -> Array:
    """What turns the smooths' modes into their coefficients, (..., k)."""
    random = structure.random
    if random is None:
        return parameters[..., :0]
    entries = np.array([block.theta for block in random.smooths], dtype=int)
    sizes = [len(effect.columns) for effect in random.dense]
    return structure.theta(parameters)[..., np.repeat(entries, sizes)]


def estimates_of(structure: Structure, parameters: Array, modes: Array) -> Array:
    held = modes[..., structure.random.drawn if structure.random else 0 :]
    return np.concatenate([parameters, smooth_scales(structure, parameters) * held], axis=-1)


def estimate_count(structure: Structure) -> int:
    random = structure.random
    return structure.size + (random.size - random.drawn if random else 0)


def variance_parameters(structure: Structure) -> Array:
    """Which parameters are the dispersion's coefficients or theta, as a mask. A Tweedie's power is
    among them: to move one of it and phi without the other depends on the response's unit."""
    shapes = SHAPES if structure.likelihood.family.shapes_set_dispersion_unit else ()
    mask = np.zeros(structure.size, dtype=bool)
    for part in structure.places.keys() & {"d", "theta", *shapes}:
        mask[structure.places[part]] = True
    return mask


def moves_along(gradients: Array, directions: Array) -> Array:
    """Which quantities, given their gradients (k, estimates), change along `directions` (P, r)."""
    along = np.linalg.norm(gradients[:, : len(directions)] @ directions, axis=-1)
    return along > _FLAT_SHARE * np.linalg.norm(gradients, axis=-1)


def moves_freely(fitted: Fitted, gradients: Array) -> Array:
    """Which quantities have no unique finite estimate."""
    return moves_along(gradients, fitted.fit.flat)


@np.errstate(all="ignore")
def given_the_variances(
    structure: Structure,
    responses: Responses,
    parameters: Array,
    modes: Array,
    *,
    by_part: bool = False,
) -> Array:
    """The covariance of the other estimates if the variance parameters were known. `by_part`, it
    covers the mean and any part with latent terms, each as if the other parts were known too."""
    joint = Joint(structure, responses, parameters[None], modes[None])
    free = np.flatnonzero(~variance_parameters(structure))
    information = joint.information[0]
    if by_part:
        information = np.zeros(information.shape)
        for part in {"m", *(structure.random.parts if structure.random else ())}:
            place = structure.places[part]
            information[place, place] = joint.information[0, place, place]
    curvature, axes = np.linalg.eigh(information[np.ix_(free, free)])
    curved = curvature > FLAT_CURVATURE
    directions = np.eye(structure.size, estimate_count(structure))[free]
    covariance = np.zeros((directions.shape[1],) * 2)
    if (random := structure.random) and random.dense:
        scales, penalised = smooth_scales(structure, parameters), slice(structure.size, None)
        directions[:, penalised] = joint.drift[0, free, random.drawn :] * scales
        covariance[penalised, penalised] = joint.precision.smooth_covariance[0] * np.outer(
            scales, scales
        )
    directions = axes[:, curved].T @ directions
    return covariance + directions.T / curvature[curved] @ directions


def pearson_df(fitted: Fitted) -> int | None:
    """The residual degrees of freedom, for a model to which R's glm() gives the Pearson scale."""
    structure = fitted.structure
    plain = structure.random is None and fitted.model.designs.keys() == {"m"}
    if not (plain and structure.likelihood.family.pearson_scale):
        return None
    return structure.rows - structure.bases["m"].size


def wald_covariance(fitted: Fitted) -> Array:
    """What `std_error` comes from: the inverse of the observed information, as in glmmTMB.

    With a smooth, or gaussian REML, the coefficients' share takes the variances as known, as in
    mgcv and lme4. Gaussian and gamma models with no other parts follow R's glm().
    """
    structure, fit = fitted.structure, fitted.fit
    if (df := pearson_df(fitted)) is not None:
        return _on_the_pearson_scale(fitted, df)
    as_in_lme4 = (
        structure.random
        if structure.is_partial
        else structure.restriction and structure.is_gaussian
    )
    if not as_in_lme4 and estimate_count(structure) == structure.size:
        return fit.covariance
    known = given_the_variances(structure, fitted.responses, fit.parameters, fit.modes)
    return with_variances(structure, known, fit.covariance)


def with_variances(structure: Structure, known: Array, covariance: Array) -> Array:
    """`known`, from `given_the_variances`, with the variance parameters' own block filled in."""
    block = np.ix_(*[np.flatnonzero(variance_parameters(structure))] * 2)
    result = known.copy()
    result[block] = covariance[block]
    return result


def _on_the_pearson_scale(fitted: Fitted, df: int) -> Array:
    structure, likelihood = fitted.structure, fitted.structure.likelihood
    basis, predictors = structure.bases["m"], fitted.predictors
    mu = likelihood.parameters(predictors).mu[0]
    variance = likelihood.family.moments(Parameters(mu, np.ones(1), np.ones(1)))[1]
    variance = variance / fitted.model.weights
    scale = np.sum((fitted.model.response.values - mu) ** 2 / variance) / df
    weights = likelihood.mean_slope(predictors.m[0]) ** 2 / variance
    covariance, place = np.zeros(fitted.fit.covariance.shape), structure.places["m"]
    information = basis.crossprod(basis.columns * weights)
    covariance[place, place] = scale * np.linalg.pinv(information, rtol=1e-13, hermitian=True)
    return with_variances(structure, covariance, fitted.fit.covariance)


def settled_covariance(
    structure: Structure, responses: Responses, parameters: Array, modes: Array
) -> Array:
    """`given_the_variances` by part, from modes that are only near their own."""
    if structure.random:
        with np.errstate(all="ignore"):
            modes = at_modes(structure, responses, parameters, modes).modes[0]
    return given_the_variances(structure, responses, parameters, modes, by_part=True)


def positive_part(matrix: Array) -> Array:
    values, axes = np.linalg.eigh(matrix)
    return axes * np.maximum(values, 0) @ axes.T
