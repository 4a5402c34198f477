"""A frozen model's expected response at new rows, with limits from its stored covariance."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations

import numpy as np

from reportgen.checks.replication.frozen_parameters import FrozenParameters
from reportgen.core.arrays import Array
from reportgen.core.errors import InputError, Problem
from reportgen.engine.model import frozen_names as names
from reportgen.engine.model.frozen import FrozenModel, unseen_combinations
from reportgen.inference.delta_method import central_differences
from reportgen.inference.new_rows import LinearPredictor, PredictionRows, RandomColumns
from reportgen.inference.prediction_intervals import Predictive, with_weights
from reportgen.inference.response_intervals import IntervalScale
from reportgen.inputs.formula import Columns


def frozen_limits(
    frozen: FrozenModel,
    columns: Mapping[str, Columns],
    trials: Array,
    *,
    averaged: bool,
    weights: Array | None = None,
) -> Array:
    """The estimates and their limits, (3, k). Without a covariance the limits are NaN. With the
    rows' `weights` they are for new observations, and then take such parameters as known."""
    if frozen.model.is_survival:
        message = "A frozen model of censored values or matched sets cannot predict new rows."
        raise InputError(Problem(message, fix="Call `predict` on the fitted model."))
    engine, designs = FrozenParameters(frozen), frozen.model.designs
    fitted = engine.fitted()
    # The parameters are the named values, and then the engine's own for the parts with no formula.
    constants = [part for part in fitted.structure.bases if part not in designs]
    places = {name: k for k, name in enumerate([*frozen.values, *constants])}
    in_engine = [fitted.structure.places[part].start for part in constants]

    def parameters_of(values: Array) -> Array:
        return np.append(values, engine.of(values[None])[0, in_engine])

    unit_vectors = np.eye(len(places))
    linear = {
        part: LinearPredictor(np.ones((1, 1)), unit_vectors[[places[part]]], np.zeros(1))
        for part in constants
    }
    for part, design in designs.items():
        coefficients = [places[names.in_part(part, name)] for name in design.names]
        matrix, known = np.hsplit(columns[part].matrix, [len(coefficients)])
        if part == "m" and (thresholds := names.threshold_names(frozen.model)):
            # The engine holds the first threshold at zero.
            matrix = np.column_stack([matrix, -np.ones(len(matrix))])
            coefficients.append(places[thresholds[0]])
        linear[part] = LinearPredictor(matrix, unit_vectors[coefficients], known.sum(axis=1))
    random = _random_columns(frozen, columns, places) if averaged else []

    scale, rows = IntervalScale.of(fitted), PredictionRows(fitted, linear, random, trials)
    prediction = scale.linearise(parameters_of(engine.values), rows)
    errors, df = np.full(len(trials), np.nan), np.inf
    root = np.zeros((len(places), 0))  # of the parameters' covariance
    if uncertainty := frozen.stored.uncertainty:
        jacobian = central_differences(parameters_of, engine.values)
        jacobian = jacobian[:, [places[name] for name in uncertainty.names]]
        # A covariance that was typed from a paper may be a little short of positive definite.
        variances, axes = np.linalg.eigh(uncertainty.matrix)
        root = jacobian @ axes * np.sqrt(np.maximum(variances, 0))
        errors = np.linalg.norm(prediction.jacobian @ root, axis=1)
        df = uncertainty.df or np.inf
    limits = scale.limits(prediction.values, errors, np.asarray(df))
    if weights is not None:
        gradients = {part: predictor.gradients for part, predictor in linear.items()}
        known_df = df if np.isfinite(df) else None
        limits[1:] = Predictive(
            with_weights(rows, weights),
            parameters_of(engine.values),
            root @ root.T,
            gradients,
            {},
            known_df,
        ).limits()
    matrices = {part: at.matrix for part, at in columns.items()}
    for _, unseen in unseen_combinations(designs, matrices, frozen.stored):
        limits[:, unseen] = np.nan
    return limits


def _random_columns(
    frozen: FrozenModel, columns: Mapping[str, Columns], places: Mapping[str, int]
) -> list[RandomColumns]:
    terms = []
    for part, design in frozen.model.designs.items():
        for term, effects in zip(design.random, columns[part].random, strict=True):
            group = names.in_part(part, term.group)
            sds = (names.sd_name(group, name) for name in term.names)
            pairs = (names.correlation_name(group, *pair) for pair in combinations(term.names, 2))
            used = np.array([places[name] for name in (*sds, *pairs)])
            terms.append(RandomColumns(part, effects, used, partial(_covariance, len(term.names))))
    return terms


def _covariance(size: int, values: Array) -> Array:
    """From `size` standard deviations, and then the correlation of each pair."""
    upper = np.zeros((size, size))
    upper[np.triu_indices(size, 1)] = values[size:]
    return np.outer(values[:size], values[:size]) * (np.eye(size) + upper + upper.T)
