"""Choose between Laplace's approximation and quadrature, and how many points it needs."""

from dataclasses import replace

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.errors import FitError
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.estimate import Fit, at_modes, estimate
from reportgen.engine.fitting.structure import Structure

# In standard errors. Below this, Laplace's numbers are kept, and so match glmmTMB's.
NOTABLE_SHIFT = 0.25
# A first Newton step can understate the whole move, so a smaller one already asks for a fit.
_WORTH_FITTING = 0.1
_CLOSE_ENOUGH = 0.02
# By the number of effects of one cluster, since the nodes are a product of that many rules.
_POINTS = {1: (7, 11, 15, 21, 31, 51), 2: (5, 7, 11), 3: (5,)}
MOST_EFFECTS = max(_POINTS)


def can_use_quadrature(structure: Structure) -> bool:
    """It needs the likelihood to be a product over the levels of one grouping."""
    random = None if structure.is_partial else structure.random
    if random is None or random.correlated or random.dense or len(random.grouped) > MOST_EFFECTS:
        return False
    first = random.grouped[0].grouping
    others = (effect.grouping for effect in random.grouped)
    return all(np.array_equal(other.codes, first.codes) for other in others)


def rules_for(structure: Structure) -> list[Structure]:
    """The same structure with ever more points; none where quadrature has nothing to offer."""
    if structure.is_gaussian or structure.likelihood.edge or not can_use_quadrature(structure):
        return []
    assert structure.random is not None
    return [replace(structure, points=points) for points in _POINTS[len(structure.random.grouped)]]


@np.errstate(all="ignore")
def with_quadrature_if_needed(structure: Structure, responses: Responses) -> tuple[Structure, Fit]:
    """Laplace's fit, unless quadrature moves some coefficient by a notable amount."""
    if not (rules := rules_for(structure)):
        return structure, estimate(structure, responses)
    try:
        laplace = estimate(structure, responses)
    except FitError:
        finest = estimate(rules[-1], responses)
    else:
        if _next_step(rules[len(rules) // 2], responses, laplace) < _WORTH_FITTING:
            return structure, laplace
        try:
            finest = estimate(rules[-1], responses, laplace)
        except FitError:
            return structure, laplace
        if (
            _largest_shift(structure, laplace.parameters - finest.parameters, finest)
            <= NOTABLE_SHIFT
        ):
            return structure, laplace
    for rule in rules[:-1]:
        gain = at_modes(rule, responses, finest.parameters, finest.modes).value[0]
        gain += structure.likelihood.constant(responses)[0] - finest.log_likelihood
        if abs(gain) < _CLOSE_ENOUGH and _next_step(rule, responses, finest) < _CLOSE_ENOUGH:
            return rule, estimate(rule, responses, finest)
    return rules[-1], finest


def _next_step(structure: Structure, responses: Responses, fit: Fit) -> float:
    gradient = at_modes(structure, responses, fit.parameters, fit.modes).gradient[0]
    return _largest_shift(structure, fit.covariance @ gradient, fit)


def _largest_shift(structure: Structure, change: Array, fit: Fit) -> float:
    """Over the coefficients of the mean and the zero part that have a standard error."""
    largest = 0.0
    for part in structure.bases.keys() & set("mz"):
        place, gradients = structure.places[part], structure.bases[part].to_original
        errors = np.sqrt(np.vecdot(gradients @ fit.covariance[place, place], gradients))
        free = np.linalg.norm(gradients @ fit.flat[place], axis=-1)
        bounded = free <= 1e-3 * np.linalg.norm(gradients, axis=-1)
        shifts = np.abs(gradients @ change[place] / errors)[bounded]
        largest = max(largest, np.nan_to_num(shifts, nan=np.inf).max(initial=0))
    return largest
