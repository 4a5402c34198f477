"""Newton's method for the latent values' modes, at fixed parameters."""

from typing import NamedTuple

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.derivatives import Depth
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.integrators.joint import precision_at
from reportgen.engine.fitting.precision import Precision
from reportgen.engine.fitting.random_effects import RandomEffects
from reportgen.engine.fitting.structure import Structure

_ITERATIONS = 60
_LONGEST_STEP = 2.5  # on the link scale
_SETTLED_STEP = 0.08  # one more Newton step follows, inside `evaluate`
_CG_TOLERANCE = 0.01  # relative; Newton's next step corrects a rough solve
_CG_ITERATIONS = 40  # a system that needs more is better factorised
_CG_FLOPS = 3000  # the iterations' usual cost for each row and effect, as of a dense matrix product


class SharedStart(NamedTuple):
    """A gaussian model's precision does not depend on the response's values. So unweighted refits
    that all start from the same `parameters` (1, P) need it factorised and inverted only once."""

    parameters: Array
    precision: Precision

    @classmethod
    def of(cls, structure: Structure, parameters: Array) -> "SharedStart | None":
        if not (structure.random and structure.is_gaussian and structure.is_large):
            return None
        responses = Responses(np.zeros((1, structure.rows)))
        modes = np.zeros((1, structure.mode_count))
        precision = exact_modes(structure, responses, parameters, modes)[1]
        _ = precision.sensitivity  # before any worker is forked
        return cls(parameters, precision)


def exact_modes(
    structure: Structure,
    responses: Responses,
    parameters: Array,
    modes: Array,
    precision: Precision | None = None,
) -> tuple[Array, Precision]:
    """For a gaussian model. One step is exact, and the precision is the same after it."""
    random, theta = structure.random, structure.theta(parameters)
    assert random is not None
    derivatives = structure.likelihood.derivatives(
        responses, structure.predictors(parameters, modes), Depth.MODES
    )
    precision = precision or Precision(random, theta, -derivatives["mm"])
    residual = random.crossprod(theta, derivatives["m"]) - precision.prior.precision_times(modes)
    return modes + precision.solve(residual[None])[0], precision


def settle_modes(
    structure: Structure, responses: Responses, parameters: Array, modes: Array
) -> Array:
    """Data sets leave as they converge."""
    random, likelihood = structure.random, structure.likelihood
    if random is None:
        return modes
    if structure.is_gaussian:
        return exact_modes(structure, responses, parameters, modes)[0]
    fixed, theta = structure.predictors(parameters), structure.theta(parameters)
    depth = Depth.MODES if random.parts == ("m",) else Depth.FIXED
    modes, step = modes.copy(), np.zeros_like(modes)
    best = np.full(len(responses), -np.inf)
    live, prior = np.arange(len(responses)), random.prior(theta)
    alone = structure.is_large and len(modes) == 1 and not structure.is_partial
    roughly = alone and cg_is_quicker(random, structure.rows)
    for _ in range(_ITERATIONS):
        u, live_theta = modes[live], theta[live]
        predictors = structure.with_modes(fixed.select(live), live_theta, u)
        derivatives = likelihood.derivatives(responses[live], predictors, depth)
        penalty = prior.precision_times(u)
        value = derivatives[""].sum(axis=-1) - np.vecdot(u, penalty) / 2
        better = value >= best[live]
        residual = random.crossprod_all(live_theta, derivatives) - penalty
        newton = solve_by_cg(random, live_theta, -derivatives["mm"], residual) if roughly else None
        if newton is None:
            roughly = False
            precision = precision_at(random, live_theta, derivatives, prior)
            newton = precision.solve(residual[None])[0]
        newton *= np.sign(np.vecdot(newton, residual))[:, None]  # weights can be negative
        moves = sum(np.abs(b).max(axis=-1) for b in random.levels(live_theta, newton))
        newton *= np.minimum(1, _LONGEST_STEP / moves)[:, None]
        if likelihood.edge:
            move = random.predict(live_theta, newton)
            newton *= likelihood.edge.share_within(predictors.m, move)[:, None]
        # After a step that went downhill, go half of the way back.
        step[live] = np.where(better[:, None], newton, step[live] / 2)
        modes[live] += np.where(better[:, None], step[live], -step[live])
        best[live] = np.where(better, value, best[live])
        going = np.where(better, moves > _SETTLED_STEP, np.isfinite(best[live]))
        if not going.any():
            break
        if not going.all():
            live, prior = live[going], prior.select(going)
    return modes


def cg_is_quicker(random: RandomEffects, rows: int) -> bool:
    """Crossed factors that mix well have a dense factorisation, but need few iterations."""
    if random.parts != ("m",) or random.correlated or random.dense or random.layout is None:
        return False
    return random.layout.flops > _CG_FLOPS * rows * len(random.grouped)


def solve_by_cg(random: RandomEffects, theta: Array, weights: Array, vector: Array) -> Array | None:
    """Roughly (I + A'WA)^-1 v for one data set, by conjugate gradients (Hestenes and Stiefel 1952)
    on the system scaled to a unit diagonal. None if they do not get there, or point downhill."""
    from scipy.sparse.linalg import LinearOperator, cg  # slow to import, and seldom needed

    pairs = zip(random.grouped, random.loadings(theta), strict=True)
    diagonal = np.hstack([effect.grouping.sum(np.abs(weights) * a**2) for effect, a in pairs])
    scale = 1 / np.sqrt(1 + diagonal)

    def product(scaled: Array) -> Array:
        u = scale * scaled
        return (scale * (u + random.crossprod(theta, weights * random.predict(theta, u))))[0]

    operator = LinearOperator((random.size, random.size), product, dtype=float)
    scaled, failed = cg(operator, (scale * vector)[0], rtol=_CG_TOLERANCE, maxiter=_CG_ITERATIONS)
    solution = scale * scaled
    return None if failed or not np.vdot(solution, vector) >= 0 else solution
