"""Intervals for Poisson and binomial regressions that have too few events for Wald's.

There the likelihood is far from quadratic, Wald's interval is too wide and the plain profile's too
narrow. The modified signed root r* (Barndorff-Nielsen 1986) mends both. It is taken in Skovgaard's
(1996) form, which needs no canonical link.

A fit by Firth's method always gets the plain profile of its penalised likelihood (Heinze and
Schemper 2002).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.results import Coefficient, Interval
from reportgen.engine.families.derivatives import Depth
from reportgen.engine.fitting import Fitted
from reportgen.inference.intervals import critical_value, two_sided_p
from reportgen.inference.profiles import Profile, limits

# Wald's interval stands while the likelihood's own signed root at its ends is this near to it.
_NEARLY_QUADRATIC = 0.06
_TOO_SMALL_TO_MODIFY = 0.15  # r* is 0 / 0 at the estimate
_AT_THE_LIMIT = 0.01


def is_plain(fitted: Fitted) -> bool:
    """Whether it is a Poisson or binomial regression, with nothing more."""
    structure, likelihood = fitted.structure, fitted.structure.likelihood
    only_a_mean = list(structure.bases) == ["m"] and not likelihood.zero_part
    of_counts = likelihood.family.counts and not structure.is_partial
    return structure.is_exact and only_a_mean and of_counts and not likelihood.edge


def likelihood_intervals(
    fitted: Fitted, coefficients: Sequence[Coefficient], gradients: Sequence[Array]
) -> list[Coefficient]:
    """The coefficients, with r* in place of Wald's statistic in those that need it."""
    structure, revised = fitted.structure, list(coefficients)
    if not (is_plain(fitted) or structure.jeffreys) or not coefficients:
        return revised
    matrix = np.array(gradients)
    estimates, errors = np.array([[c.estimate, c.std_error] for c in coefficients], dtype=float).T
    bounded = np.flatnonzero((errors > 0) & [not c.nuisance for c in coefficients])
    if not structure.jeffreys:
        bounded = bounded[_is_skewed(fitted, matrix[bounded], errors[bounded])]
    if not len(which := bounded):
        return revised
    profile = Profile(
        fitted, lambda chosen, at: (np.vecdot(matrix[chosen], at), matrix[chosen]), errors
    )

    def modified(chosen: Array, targets: Array) -> tuple[Array, Array]:
        values, roots, parameters = profile.at(chosen, targets)
        if structure.jeffreys:  # its profile is so skewed that the spring's shortfall matters
            return profile.at(chosen, 2 * targets - values)[:2]
        pairs = zip(roots, parameters, matrix[chosen], strict=True)
        return values, np.array([_modified(fitted, *point) for point in pairs])

    ends, sizes = limits_and_sizes(modified, which, estimates[which], errors[which])
    # Near separation r* can turn back on itself, which the plain signed root never does.
    if (erratic := ~_agree(ends, sizes, estimates[which])).any():
        again = which[erratic]
        ends[erratic], sizes[erratic] = limits_and_sizes(
            lambda *asked: profile.at(*asked)[:2], again, estimates[again], errors[again]
        )
    for k, (lower, upper), size, sound in zip(
        which, ends.tolist(), sizes, _agree(ends, sizes, estimates[which]), strict=True
    ):
        if sound:
            coefficient = replace(
                revised[k], lower=lower, upper=upper, p_value=two_sided_p(size, np.inf)
            )
            revised[k] = replace(
                coefficient,
                interval_method="likelihood",
                robust=_shaped_like(coefficient, _expected_error(fitted, coefficient, matrix[k])),
            )
    return revised


def limits_and_sizes(
    statistic: Callable[[Array, Array], tuple[Array, Array]],
    which: Array,
    estimates: Array,
    errors: Array,
) -> tuple[Array, Array]:
    """The intervals (k, 2) that a statistic gives, and its value at zero."""
    critical, sides = critical_value(np.inf), np.repeat([-1, 1], len(which))
    steps = critical * np.tile(errors, 2) * sides
    ends = limits(statistic, np.tile(which, 2), np.tile(estimates, 2), steps, critical)
    ends, (values, sizes) = ends.reshape(2, -1).T, statistic(which, np.zeros(len(which)))
    # The spring stops just short of zero.
    sizes *= np.divide(estimates, estimates - values, where=sizes != 0, out=0 * values)
    # An end is found only roughly. Where it is all but zero, the test says on which side it lies.
    for k in np.flatnonzero(np.abs(np.abs(sizes) - critical) < _AT_THE_LIMIT):
        ends[k, int(sizes[k] > 0)] = estimates[k] * (1 - critical / abs(sizes[k]))
    return ends, sizes


def _agree(ends: Array, sizes: Array, estimates: Array) -> Array:
    """Whether each interval holds its estimate, and leaves out zero just if its test rejects."""
    lower, upper = ends.T
    clear = np.abs(sizes) > critical_value(np.inf)
    sound = np.isfinite(lower + upper + sizes) & (lower < estimates) & (estimates < upper)
    return sound & (clear == ((lower > 0) | (upper < 0)))


@np.errstate(all="ignore")
def _is_skewed(fitted: Fitted, gradients: Array, errors: Array) -> Array:
    """By the likelihood at the ends of Wald's interval, where the rest follow their covariance."""
    structure, fit, critical = fitted.structure, fitted.fit, critical_value(np.inf)
    top = fitted.log_likelihood_kernel

    def value(parameters: Array) -> Array:
        derivatives = structure.likelihood.derivatives(
            fitted.responses, structure.predictors(parameters), Depth.MODES
        )
        return derivatives[""].sum(axis=-1)

    moves = critical * gradients @ fit.covariance / errors[:, None]
    falls = [top - value(fit.parameters + np.outer([-1, 1], move)) for move in moves]
    roots = np.sqrt(2 * np.reshape(falls, (-1, 2)))
    return ~(np.abs(roots - critical).max(axis=-1, initial=0) < _NEARLY_QUADRATIC)


@np.errstate(all="ignore")
def _modified(fitted: Fitted, root: float, held: Array, gradient: Array) -> float:
    """r* from r, where `held` is the best fit with the coefficient held."""
    if abs(root) < _TOO_SMALL_TO_MODIFY:
        return root
    structure, fit = fitted.structure, fitted.fit
    likelihood, columns = structure.likelihood, structure.bases["m"].columns
    predictors = structure.predictors(np.stack([fit.parameters, held]))
    natural, slopes = likelihood.natural_parameter(predictors.m)
    variance = likelihood.distribution(predictors).moments[1][0]
    weights = -likelihood.derivatives(fitted.responses, predictors, Depth.FIXED)["mm"]
    # Axes that put the coefficient first, and leave out directions with no finite estimate.
    axes = np.linalg.qr(np.column_stack([fit.flat, gradient]), mode="complete").Q[
        :, fit.flat.shape[1] :
    ]
    x = axes.T @ np.broadcast_to(columns, (len(columns), structure.rows))

    def cross(rows: Array) -> Array:
        return x * rows @ x.T

    scores = cross(variance * slopes[0] * slopes[1])
    along = np.linalg.solve(scores, x @ (variance * slopes[0] * (natural[0] - natural[1])))[0]
    matrices = (
        scores,
        cross(variance * slopes[0] ** 2),
        cross(weights[0]),
        cross(weights[1])[1:, 1:],
    )
    logs = [np.linalg.slogdet(matrix).logabsdet for matrix in matrices]
    log_q = np.log(abs(along)) + np.dot(logs, [1, -1, 0.5, -0.5])
    return float(root + (log_q - np.log(abs(root))) / root)


def _expected_error(fitted: Fitted, coefficient: Coefficient, gradient: Array) -> float:
    """What the robust standard error would be if the model were right. A jackknife of rows exceeds
    Wald's by their leverage, for which r* has already allowed."""
    structure, covariance = fitted.structure, fitted.fit.covariance
    if coefficient.robust is None or coefficient.robust.df != structure.rows - 1:
        return coefficient.std_error or np.nan
    columns, weights = structure.bases["m"].columns, -fitted.row_derivatives()["mm"][0]
    leverage = np.minimum(weights * np.sum(covariance @ columns * columns, axis=0), 0.99)
    variance = np.sum(weights * (gradient @ covariance @ columns) ** 2 / (1 - leverage))
    return float(np.sqrt(variance * (1 - 1 / structure.rows)))


def _shaped_like(coefficient: Coefficient, expected_error: float) -> Interval | None:
    """The robust interval gets the same skew, stretched by its margin over the expected one."""
    robust = coefficient.robust
    if (
        robust is None
        or coefficient.estimate is None
        or coefficient.lower is None
        or coefficient.upper is None
    ):
        return robust
    stretch = (robust.upper - robust.lower) / (2 * critical_value(np.inf) * expected_error)
    lower, upper = (
        coefficient.estimate + stretch * (end - coefficient.estimate)
        for end in (coefficient.lower, coefficient.upper)
    )
    # On the side of zero, that is a t interval with this standard error.
    margin = (
        coefficient.estimate - lower if coefficient.estimate > 0 else upper - coefficient.estimate
    )
    df = robust.df or np.inf
    p_value = two_sided_p(coefficient.estimate / margin * critical_value(df), df) if margin else 1.0
    return replace(robust, lower=lower, upper=upper, p_value=p_value)
