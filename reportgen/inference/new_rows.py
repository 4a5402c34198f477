"""Rows to predict at, held so that their linear predictors follow from any parameters.

A fit's parameters are here its *estimates*, as `covariance.py` describes them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, get_args

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array, of_rows
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.fitting.random_effects import RandomBlock
from reportgen.engine.model import Model
from reportgen.engine.model.censored import strata_codes
from reportgen.inference.clusters import Loading
from reportgen.inference.covariance import estimate_count, estimates_of
from reportgen.inputs.formula import Columns

_ALIAS_TOLERANCE = 1e-6


@dataclass(frozen=True)
class OverTime:
    """Of those with no event by the `start`: their risk of one by the `horizon`, their mean time
    without one until then, or their median time. Each level of a factor that is set `apart` has a
    baseline of its own."""

    kind: Literal["risk", "restricted_mean", "median"]
    horizon: float = np.inf
    start: float = 0.0
    apart: str | None = None


# These are predicted as logarithms, so that a ratio is between rows that are otherwise alike.
Relative = Literal["odds", "hazard", "time"]
RELATIVE = get_args(Relative)
# A whole number is the place of the category whose probability is wanted.
Predicted = Literal["mean"] | Relative | int | OverTime


def rises_with_time(model: Model, predicted: Predicted = "mean") -> bool:
    """Whether it is higher where the response is, as a hazard or a risk of an event is not."""
    if isinstance(predicted, OverTime):
        return predicted.kind != "risk"
    return (relative_quantity(model) if predicted == "mean" else predicted) != "hazard"


def relative_quantity(model: Model) -> Relative | None:
    """What takes the place of the mean, where a model has none or the data do not reach it."""
    spec = model.family.spec
    if spec.baseline and spec.has_trials:
        return "odds"
    if not model.has_event_times or model.spec.link != "log":
        return None
    return "hazard" if spec.proportional_hazards and "d" not in model.designs else "time"


@dataclass(frozen=True)
class LinearPredictor:
    """One part's predictor at k rows: `columns @ to_coefficients @ parameters + offset`.

    `columns` are (k, c), or (1, c) where all rows are alike. `null_space` (c, aliased) has the
    combinations of columns that were zero in every row of the fit.
    """

    columns: Array
    to_coefficients: Array
    offset: Array
    null_space: Array | None = None

    @classmethod
    def of(cls, fitted: Fitted, part: str, matrix: Array) -> "LinearPredictor":
        """`matrix` is laid out as that of `Columns`, and its rows may be averages of such rows."""
        structure, basis, design = (
            fitted.structure,
            fitted.structure.bases[part],
            fitted.model.designs[part],
        )
        width = design.matrix.shape[1] + sum(smooth.matrix.shape[1] for smooth in design.smooths)
        to_coefficients = np.zeros((width, estimate_count(structure)))
        to_coefficients[list(basis.kept), structure.places[part]] = basis.to_original
        if random := structure.random:
            end = design.matrix.shape[1]
            for block in (block for block in random.smooths if block.part == part):
                modes = np.arange(random.size)[random.effects[block.effect].place]
                penalised = np.arange(end, end := end + len(modes))
                to_coefficients[penalised, structure.size + modes - random.drawn] = block.scale
        dropped, combinations = alias_ties(fitted, part)
        null_space = np.zeros((width, len(dropped)))
        null_space[list(basis.kept)], null_space[dropped] = -combinations, np.eye(len(dropped))
        sizes = np.abs(design.matrix[:, dropped]).max(axis=0)
        null_space /= np.where(sizes > 0, sizes, 1)
        return cls(matrix[:, :width], to_coefficients, matrix[:, width:].sum(axis=1), null_space)

    @classmethod
    def constant(cls, fitted: Fitted, part: str) -> "LinearPredictor":
        """For a part with no formula."""
        structure = fitted.structure
        to_coefficients = np.zeros((1, estimate_count(structure)))
        to_coefficients[:, structure.places[part]] = structure.bases[part].to_original
        return cls(np.ones((1, 1)), to_coefficients, np.zeros(1))

    @cached_property
    def aliased(self) -> Array:
        """Which rows need a coefficient that the fit dropped."""
        if self.null_space is None:
            return np.zeros(len(self.columns), dtype=bool)
        return np.any(np.abs(self.columns @ self.null_space) > _ALIAS_TOLERANCE, axis=1)

    def at(self, parameters: Array) -> Array:
        """NaN in the rows that are aliased."""
        values = self.columns @ (self.to_coefficients @ parameters) + self.offset
        return np.where(self.aliased, np.nan, values)

    @property
    def gradients(self) -> Array:
        return self.columns @ self.to_coefficients

    def differences(self, first: Array, second: Array) -> "LinearPredictor":
        """The rows `first` less the rows `second`, which can have a value where neither has."""
        columns, offset = (
            self.columns[first] - self.columns[second],
            self.offset[first] - self.offset[second],
        )
        return replace(self, columns=columns, offset=offset)


@dataclass(frozen=True)
class RandomColumns:
    """A random term or process at k rows. Its effects add to one `part` through `columns` (k, q).
    `covariance` takes the parameters at `places` to that of the effects, (q, q)."""

    part: str
    columns: Array
    places: Array
    covariance: Callable[[Array], Array]

    def variance(self, parameters: Array) -> Array:
        """What a new draw of its effects adds to each row's predictor."""
        covariance = self.covariance(parameters[self.places])
        return np.maximum(np.vecdot(self.columns @ covariance, self.columns), 0)


@dataclass(frozen=True)
class PredictionRows:
    """`fitted` gives the family and the link. `linear` has every part of the model, with any known
    cluster's effects among its offsets, and the effects in `averaged` are integrated out. Without
    `trials`, each row has the data's own mix of them."""

    fitted: Fitted
    linear: Mapping[str, LinearPredictor]
    averaged: Sequence[RandomColumns] = ()
    trials: Array | None = None
    predicted: Predicted = "mean"

    def predictors(self, parameters: Array) -> dict[str, Array]:
        return {part: linear.at(parameters) for part, linear in self.linear.items()}

    def variances(self, parameters: Array) -> dict[str, Array]:
        """Of each predictor that has effects to average over."""
        totals: dict[str, Array] = {}
        for term in self.averaged:
            totals[term.part] = totals.get(term.part, 0) + term.variance(parameters)
        return totals


def point_estimates(fitted: Fitted) -> Array:
    return estimates_of(fitted.structure, fitted.fit.parameters, fitted.fit.modes)


def columns_at(model: Model, rows: pd.DataFrame) -> dict[str, Columns]:
    """Raises FormulaError where a term has no value at these `rows`."""
    return {part: design.spec.columns_at(rows) for part, design in model.designs.items()}


def linear_predictors(fitted: Fitted, matrices: Mapping[str, Array]) -> dict[str, LinearPredictor]:
    """Every part of the model, given the `matrices` of those that have a formula."""
    return {
        part: LinearPredictor.of(fitted, part, matrices[part])
        if part in matrices
        else LinearPredictor.constant(fitted, part)
        for part in fitted.structure.bases
    }


def alias_ties(fitted: Fitted, part: str) -> tuple[list[int], Array]:
    """The columns that were dropped as aliased, and each as a combination of those kept."""
    basis, matrix = fitted.structure.bases[part], fitted.model.designs[part].matrix
    dropped = sorted(set(range(matrix.shape[1])).difference(basis.kept))
    coordinates = basis.crossprod(matrix[:, dropped].T) / (len(matrix) * basis.unit**2)
    return dropped, basis.to_original @ coordinates.T


def effect_columns(fitted: Fitted, block: RandomBlock, columns: Mapping[str, Columns]) -> Array:
    """One random term's effects at some rows, in the engine's basis."""
    terms = fitted.model.designs[block.part].random
    place = next(k for k, term in enumerate(terms) if term is block.term)
    return columns[block.part].random[place] @ block.basis.to_original


def random_columns(
    fitted: Fitted, columns: Mapping[str, Columns] | None = None
) -> list[RandomColumns]:
    """Each random term and then each process, at new rows with these `columns`, or at the fit's
    own. A new species lies as far from the root of its tree as an average one."""
    structure, random = fitted.structure, fitted.structure.random
    if random is None:
        return []
    theta, terms = structure.theta(np.arange(structure.size)), []
    for block in random.blocks:
        effects = effect_columns(fitted, block, columns) if columns else block.basis.columns.T
        terms.append(RandomColumns(block.part, effects, theta, partial(_covariance, block)))
    for process in random.processes:
        shares = np.ones(len(columns["m"].matrix)) if columns else process.shares
        effects = np.sqrt(shares)[:, None] * random.grouped[process.effect].column
        terms.append(RandomColumns(process.part, effects, theta[[process.theta]], _squared))
    return terms


def _covariance(block: RandomBlock, theta: Array) -> Array:
    factor = block.factor(theta)
    return factor @ factor.mT


def _squared(scale: Array) -> Array:
    return scale[..., None] ** 2


def with_cluster_effects(
    fitted: Fitted, linear: Mapping[str, LinearPredictor], loadings: Iterable[Loading]
) -> dict[str, LinearPredictor]:
    """The predictors, with the estimated effects of known clusters added to their offsets."""
    linear = dict(linear)
    for loading in loadings:
        offset = linear[loading.part].offset + loading.weights * fitted.fit.modes[loading.places]
        linear[loading.part] = replace(linear[loading.part], offset=offset)
    return linear


def in_own_clusters(fitted: Fitted, chosen: Array) -> PredictionRows:
    """The `chosen` rows of the fit itself, each with its own cluster's effects."""
    structure, random, modes = fitted.structure, fitted.structure.random, fitted.fit.modes
    theta, linear = structure.theta(fitted.fit.parameters), {}
    for part, predictor in _at_own_rows(fitted).items():
        effects = random.predict(theta, modes - random.held(modes), part) if random else 0
        columns, offset = (
            of_rows(predictor.columns.T, chosen).T,
            of_rows(predictor.offset + effects, chosen),
        )
        linear[part] = replace(predictor, columns=columns, offset=offset)
    return PredictionRows(fitted, linear, trials=fitted.model.ties.sizes[chosen])


def average_rows(fitted: Fitted) -> Array:
    """The mean's columns, averaged over each stratum's rows."""
    design = fitted.model.designs["m"]
    strata, matrix = Grouping(strata_codes(design)), design.columns.matrix
    return (strata.sum(matrix[:, : matrix.shape[1] - len(design.offsets)].T) / strata.counts).T


def measured_from(rows: PredictionRows, origins: Array) -> PredictionRows:
    """With the mean's columns less those of other rows. Beside a baseline, only that is known."""
    mean = rows.linear["m"]
    return replace(rows, linear={**rows.linear, "m": replace(mean, columns=mean.columns - origins)})


def in_new_clusters(fitted: Fitted) -> PredictionRows:
    """The rows of the fit itself, as if none of their clusters had been seen."""
    linear = {part: replace(p, null_space=None) for part, p in _at_own_rows(fitted).items()}
    trials = np.broadcast_to(fitted.model.trials, fitted.structure.rows)
    return PredictionRows(fitted, linear, random_columns(fitted), trials)


def _at_own_rows(fitted: Fitted) -> dict[str, LinearPredictor]:
    """With the engine's offsets, which also hold any weights and a frozen model's smooths."""
    matrices = {part: design.columns.matrix for part, design in fitted.model.designs.items()}
    return {
        part: replace(predictor, offset=fitted.structure.bases[part].offset)
        for part, predictor in linear_predictors(fitted, matrices).items()
    }
