"""A model's expected response at chosen values, averaged over rows and over new clusters."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.families.likelihood import Predictors
from reportgen.fitting import Fitted
from reportgen.fitting.fitted import total_offset
from reportgen.formula import Design, FormulaError, design_at
from reportgen.inference.variances import blocks_in_formula_order
from reportgen.model import PART_OF_KEY, Model

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(11)
_STEP = 1e-6


@np.errstate(all="ignore")
def average_responses(
    fitted: Fitted, stacked: pd.DataFrame, settings: int
) -> tuple[Array, Array] | None:
    """`stacked` holds the same rows once for each setting. Returns the averages (settings,) and
    their gradients (settings, P), or None where the model cannot predict there."""
    model, structure, parameters = fitted.model, fitted.structure, fitted.fit.parameters
    aliased = any(structure.bases[part].size < len(d.names) for part, d in model.designs.items())
    if aliased or (designs := _designs(model, stacked)) is None:
        return None
    columns, parts = {}, dict.fromkeys("mzd", np.zeros(1))
    for part, basis in structure.bases.items():
        design = designs.get(part)
        columns[part] = (design.matrix if design else np.ones((1, 1))) @ basis.to_original
        parts[part] = columns[part] @ parameters[structure.places[part]]
        parts[part] = parts[part] + (total_offset(design) if design else 0)
    trials = np.broadcast_to(model.trials, len(model.frame))[
        model.frame.index.get_indexer(stacked.index)
    ]

    def expected(theta: Array, **moved: Array) -> Array:
        sd = _random_sd(fitted, designs["m"], theta)
        own = parts | moved
        shapes = tuple(own[part] for part in own if part.isupper())
        return _expected(fitted, Predictors(own["m"], own["z"], own["d"], shapes), sd, trials)

    def by_setting(values: Array) -> Array:
        return values.reshape(settings, len(stacked) // settings, -1).mean(axis=1)

    theta = structure.theta(parameters)
    base, gradients = expected(theta), []
    for part, basis in structure.bases.items():
        step = _STEP * basis.unit
        slope = (expected(theta, **{part: parts[part] + step}) - base) / step
        gradients.append(by_setting(slope[:, None] * columns[part]))
    for shift in _STEP * np.eye(len(theta)):
        gradients.append(by_setting(expected(theta + shift) - base) / _STEP)
    return by_setting(base)[:, 0], np.hstack(gradients)


def _designs(model: Model, stacked: pd.DataFrame) -> dict[str, Design] | None:
    try:
        return {
            PART_OF_KEY[key]: design_at(formula, model.frame, stacked, model.dot_columns)
            for key, formula in model.spec.formulas().items()
        }
    except FormulaError:
        return None


def _random_sd(fitted: Fitted, design: Design, theta: Array) -> Array:
    variance = np.zeros(1)
    for term, block in zip(design.random, blocks_in_formula_order(fitted), strict=True):
        variance = variance + np.sum(
            (term.matrix @ block.basis.to_original @ block.factor(theta)) ** 2, axis=-1
        )
    return np.sqrt(variance)


def _expected(fitted: Fitted, predictors: Predictors, sd: Array, trials: Array) -> Array:
    """Each row's mean, for one trial, over its random effects."""
    likelihood = replace(fitted.structure.likelihood, trials=trials)
    nodes, weights = (_NODES, _WEIGHTS) if fitted.structure.random else (np.zeros(1), np.ones(1))
    means = likelihood.distribution(
        predictors._replace(m=predictors.m + nodes[:, None] * sd)
    ).moments[0]
    return weights @ means / (weights.sum() * trials)
