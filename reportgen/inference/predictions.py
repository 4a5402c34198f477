"""The one way to predict: each row's expected response at any parameters, and its Jacobian.

Average effects, marginal means, effect plots and a user's new rows all come through here, for
fitted and frozen models alike.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import product

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.derivatives import SHAPES
from reportgen.engine.families.likelihood import Predictors
from reportgen.engine.fitting import Fitted
from reportgen.engine.model import Model
from reportgen.inference.covariance import estimates_of
from reportgen.inference.delta_method import central_differences
from reportgen.inference.new_rows import (
    RELATIVE,
    LinearPredictor,
    OverTime,
    PredictionRows,
    RandomColumns,
    in_new_clusters,
)

_STEP = 1e-6  # as a share of a notable change in a predictor, or in its variance
_POINTS = (21, 9, 5)  # of quadrature, by how many predictors have random terms
_POINTS_IN_TIME = 48
_CELLS_AT_ONCE = 400_000  # rows times points of quadrature

_gauss_hermite = cache(np.polynomial.hermite_e.hermegauss)
_gauss_legendre = cache(np.polynomial.legendre.leggauss)


@np.errstate(all="ignore")
def predict(parameters: Array, rows: PredictionRows) -> Array:
    """Each row's expected response, for one trial. It is NaN where a row is aliased."""
    return _expected(rows, rows.predictors(parameters), rows.variances(parameters))


def expected_in_new_cluster(fitted: Fitted, parameters: Array, modes: Array) -> Array:
    """The mean response (n,) of the fit's rows at `parameters` (P,) and `modes` (q,), which may be
    a refit's. Smooths are kept, and the other latent values are averaged out."""
    estimates = estimates_of(fitted.structure, parameters, modes)
    return predict(estimates, in_new_clusters(fitted)) * fitted.model.trials


@dataclass(frozen=True)
class Prediction:
    """`values` (k,) and their `slopes` in each part's predictor. The Jacobian follows by the chain
    rule, from each input's slopes (k,) and its own linear form in the parameters."""

    values: Array
    slopes: Mapping[str, Array]
    inputs: Sequence[tuple[Array, LinearPredictor]]

    @property
    def jacobian(self) -> Array:
        """(k, parameters)."""
        return reduce(
            np.add, (slopes[:, None] * linear.gradients for slopes, linear in self.inputs)
        )

    def gradient_of_sum(self, weights: Array) -> Array:
        """`weights @ jacobian`, without forming a row of the Jacobian for each row of the data."""
        gradients = []
        for slopes, linear in self.inputs:
            columns = np.broadcast_to(linear.columns, (len(slopes), linear.columns.shape[1]))
            gradients.append((weights * slopes) @ columns @ linear.to_coefficients)
        return np.sum(gradients, axis=0)


@np.errstate(all="ignore")
def linearise(
    parameters: Array, rows: PredictionRows, transform: Callable[[Array], Array] = np.asarray
) -> Prediction:
    """`transform` of each row's `predict`, with its Jacobian. A row depends on the parameters only
    through its few predictors and their variances, so only those are stepped."""
    predictors, variances = rows.predictors(parameters), rows.variances(parameters)
    values = transform(_expected(rows, predictors, variances))

    def slope(step: float, *stepped: Mapping[str, Array]) -> Array:
        changes = transform(_expected(rows, *stepped)) - values
        return np.where(np.isfinite(values), changes / step, 0)

    slopes, inputs = {}, []
    for part, linear in rows.linear.items():
        unit = rows.fitted.structure.bases[part].unit
        step = _STEP * unit
        slopes[part] = slope(step, predictors | {part: predictors[part] + step}, variances)
        inputs.append((slopes[part], linear))
        if terms := [term for term in rows.averaged if term.part == part]:
            step = _STEP * unit**2
            in_variance = slope(step, predictors, variances | {part: variances[part] + step})
            inputs += [(in_variance, _linear_variance(term, parameters)) for term in terms]
    return Prediction(values, slopes, inputs)


def _linear_variance(term: RandomColumns, parameters: Array) -> LinearPredictor:
    """A row's variance z'Vz is linear in the entries of V, whose gradients are few and cheap."""
    rows, effects = term.columns.shape
    to_entries = np.zeros((effects**2, len(parameters)))
    gradients = central_differences(term.covariance, parameters[term.places])
    to_entries[:, term.places] = gradients.reshape(effects**2, -1)
    products = term.columns[:, :, None] * term.columns[:, None, :]
    return LinearPredictor(products.reshape(rows, -1), to_entries, np.zeros(1))


def depends_on_trials(model: Model) -> bool:
    """Cutting off zeros raises a proportion the more, the fewer trials it has."""
    return model.family.has_trials and model.zero_part in ("hurdle", "truncated")


def _expected(
    rows: PredictionRows, predictors: Mapping[str, Array], variances: Mapping[str, Array]
) -> Array:
    fitted, model, trials = rows.fitted, rows.fitted.model, rows.trials
    if rows.predicted == "hazard" and not fitted.structure.is_partial:
        return -predictors["m"] * np.exp(-predictors.get("d", np.zeros(1)))
    if rows.predicted in RELATIVE:
        return predictors["m"]
    if isinstance(rows.predicted, OverTime):
        return _by_the_horizon(fitted, predictors, rows.predicted)
    if trials is not None:
        category = rows.predicted if isinstance(rows.predicted, int) else None
        return _integrated(fitted, predictors, variances, trials, category)
    sizes, counts = np.unique(model.trials if depends_on_trials(model) else 1.0, return_counts=True)
    means = [
        _integrated(fitted, predictors, variances, np.full(len(predictors["m"]), size))
        for size in sizes
    ]
    return sizes * counts / (sizes @ counts) @ np.array(means)


def _by_the_horizon(fitted: Fitted, predictors: Mapping[str, Array], what: OverTime) -> Array:
    """Each row's risk, or its restricted mean by Gauss-Legendre in the cube root of time, since a
    curve can be steepest at its start."""
    likelihood, zero = fitted.structure.likelihood, np.zeros(1)
    shapes = tuple(predictors[part] for part in SHAPES if part in predictors)
    p = likelihood.parameters(Predictors(predictors["m"], zero, predictors.get("d", zero), shapes))

    def lasting(time: float) -> Array:
        return (
            likelihood.family.log_tails(np.full(p.mu.shape, time), p)[1] if time > 0 else 0 * p.mu
        )

    until_start, span = lasting(what.start), what.horizon - what.start
    if what.kind == "risk":
        return -np.expm1(lasting(what.horizon) - until_start)
    nodes, weights = _gauss_legendre(_POINTS_IN_TIME)
    areas = (
        1.5 * span * root**2 * weight * np.exp(lasting(what.start + span * root**3) - until_start)
        for root, weight in zip((nodes + 1) / 2, weights, strict=True)
    )
    return reduce(np.add, areas)


def _integrated(
    fitted: Fitted,
    predictors: Mapping[str, Array],
    variances: Mapping[str, Array],
    trials: Array,
    category: int | None = None,
) -> Array:
    """Each row's mean for one trial, or its probability of a `category`, over normal effects on its
    predictors with these `variances`: exactly where possible, and otherwise by Gauss-Hermite."""
    likelihood = replace(fitted.structure.likelihood, trials=trials)
    predictors = dict.fromkeys("zd", np.zeros(1)) | dict(predictors)
    sds = {part: np.sqrt(variance) for part, variance in variances.items() if variance.any()}
    proportional = likelihood.link == "log" and likelihood.zero_part in (None, "inflation")
    if fitted.structure.is_gaussian and not likelihood.family.on_log_scale:
        sds = {}
    elif proportional and "m" in sds and not likelihood.family.has_trials:
        predictors["m"] = predictors["m"] + sds.pop("m") ** 2 / 2  # a lognormal's mean
    nodes, weights = _gauss_hermite(_POINTS[len(sds) - 1] if sds else 1)
    grid = np.array(list(product(range(len(nodes)), repeat=len(sds))), dtype=int)
    size, total = max(1, _CELLS_AT_ONCE // len(trials)), np.zeros(len(trials))
    for points in (grid[first : first + size] for first in range(0, len(grid), size)):
        at = {part: values + np.zeros((len(points), 1)) for part, values in predictors.items()}
        for k, (part, sd) in enumerate(sds.items()):
            at[part] = at[part] + nodes[points[:, k], None] * sd
        if edge := likelihood.edge:  # as in replicates, an impossible mean becomes the nearest one
            at["m"] = edge.side * np.maximum(edge.side * at["m"], 1e-12)
        mean = np.broadcast_to(at["m"], (len(points), len(trials)))
        shapes = tuple(at[part] for part in SHAPES if part in at)
        distribution = likelihood.distribution(Predictors(mean, at["z"], at["d"], shapes))
        if category is None:
            means = distribution.moments[0]
        else:
            means = distribution.at_least(category + 1) - distribution.at_least(category + 2)
        total += np.prod(weights[points] / weights.sum(), axis=-1) @ means
    return total / trials
