"""A model's expected response at chosen values, averaged over rows and over new clusters."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.families.jets import SHAPES
from reportgen.families.likelihood import Predictors
from reportgen.fitting import Fitted
from reportgen.fitting.fitted import total_offset
from reportgen.formula import Design, FormulaError, design_at
from reportgen.inference.covariance import estimates_of
from reportgen.model import PART_OF_KEY

_POINTS = (21, 9, 5)  # of quadrature, by how many predictors have random terms
_STEP = 1e-6


@np.errstate(all="ignore")
def average_responses(
    fitted: Fitted, stacked: pd.DataFrame, settings: int, shifts: Array
) -> tuple[Array, Array, Array] | None:
    """`stacked` holds the same rows once for each setting. Returns the averages (settings,), their
    gradients in the estimates, and the averages at each of some `shifts` of those; or None where
    the model cannot predict there. An average that rests on an aliased term is NaN."""
    structure, model = fitted.structure, fitted.model
    try:
        designs = {
            PART_OF_KEY[key]: design_at(formula, model.frame, stacked, model.dot_columns)
            for key, formula in model.spec.formulas().items()
        }
    except FormulaError:
        return None
    estimates = estimates_of(structure, fitted.fit.parameters, fitted.fit.modes)
    sample = model.frame.index.get_indexer(stacked.index)
    columns = {part: _columns(fitted, part, designs.get(part)) for part in structure.bases}
    parts = dict.fromkeys("zd", np.zeros(1))
    for part, (places, matrix) in columns.items():
        offset = total_offset(designs[part]) if part in designs else np.zeros(1)
        parts[part] = matrix @ estimates[places] + offset + _other_offset(fitted, part, sample)
    trials = np.broadcast_to(model.trials, len(model.frame))[sample]

    def expected(theta: Array, **moved: Array) -> Array:
        return _expected(fitted, parts | moved, _random_sds(fitted, designs, theta), trials)

    def by_setting(values: Array) -> Array:
        return values.reshape(settings, len(stacked) // settings, -1).mean(axis=1)

    theta = structure.theta(estimates)
    base, gradients = expected(theta), np.zeros((settings, len(estimates)))
    for part, (places, matrix) in columns.items():
        step = _STEP * structure.bases[part].unit
        slope = (expected(theta, **{part: parts[part] + step}) - base) / step
        gradients[:, places] = by_setting(slope[:, None] * matrix)
    for k, shift in enumerate(_STEP * np.eye(len(theta))):
        structure.theta(gradients)[:, k] = by_setting(expected(theta + shift) - base)[:, 0] / _STEP
    shifted = np.empty((settings, len(shifts)))
    for k, shift in enumerate(shifts):
        moved = {part: parts[part] + own @ shift[places] for part, (places, own) in columns.items()}
        shifted[:, k] = by_setting(expected(theta + structure.theta(shift), **moved))[:, 0]
    return by_setting(base)[:, 0], gradients, shifted


def _columns(fitted: Fitted, part: str, design: Design | None) -> tuple[Array, Array]:
    """Which estimates enter one predictor, and their columns at the new rows."""
    structure, basis = fitted.structure, fitted.structure.bases[part]
    places = [np.arange(structure.size)[structure.places[part]]]
    if design is None:
        return places[0], np.ones((1, 1)) @ basis.to_original
    kept, own = list(basis.kept), fitted.model.designs[part].matrix
    matrices = [design.matrix[:, kept] @ basis.to_original]
    if len(kept) < own.shape[1]:
        ties = np.linalg.lstsq(own[:, kept], own)[0]
        broken = np.abs(design.matrix[:, kept] @ ties - design.matrix) > 1e-6 * np.abs(own).max(0)
        matrices[0][broken[:, own.any(axis=0) | design.matrix.any(axis=0)].any(axis=1)] = np.nan
    if random := structure.random:
        blocks = (block for block in random.smooths if block.part == part)
        for block, smooth in zip(blocks, design.smooths, strict=True):
            modes = np.arange(random.size)[random.effects[block.effect].place]
            places.append(structure.size + modes - random.drawn)
            matrices.append(block.scale * smooth.matrix)
    return np.concatenate(places), np.hstack(matrices)


def _other_offset(fitted: Fitted, part: str, sample: Array) -> Array:
    """What the fit adds to a predictor beyond its formula's offsets, such as the rows' weights."""
    design, offset = fitted.model.designs.get(part), fitted.structure.bases[part].offset
    other = offset - total_offset(design) if design else offset
    return other if len(other) == 1 else other[sample]


def _random_sds(fitted: Fitted, designs: dict[str, Design], theta: Array) -> dict[str, Array]:
    """For each predictor that has newly drawn values, their standard deviation in each row."""
    random, variances = fitted.structure.random, dict[str, Array]()
    if random is None:
        return variances
    for block in random.blocks:
        own = fitted.model.designs[block.part].random
        term = designs[block.part].random[next(k for k, t in enumerate(own) if t is block.term)]
        loadings = term.matrix @ block.basis.to_original @ block.factor(theta)
        variances[block.part] = variances.get(block.part, 0) + np.sum(loadings**2, axis=-1)
    for process in random.processes:
        sd = theta[process.theta] * random.grouped[process.effect].column
        variances[process.part] = variances.get(process.part, 0) + sd**2
    return {part: np.sqrt(variance) for part, variance in variances.items()}


def _expected(
    fitted: Fitted, parts: dict[str, Array], sds: dict[str, Array], trials: Array
) -> Array:
    """Each row's mean, for one trial, over its random effects."""
    likelihood = replace(fitted.structure.likelihood, trials=trials)
    proportional = likelihood.link == "log" and likelihood.zero_part in (None, "inflation")
    if fitted.structure.is_gaussian and not likelihood.family.on_log_scale:
        sds = {}
    elif proportional and "m" in sds and not likelihood.family.has_trials:
        parts, sds = parts | {"m": parts["m"] + sds["m"] ** 2 / 2}, dict(sds)  # a lognormal's mean
        del sds["m"]
    line, masses = np.polynomial.hermite_e.hermegauss(_POINTS[max(len(sds) - 1, 0)])
    index = np.array(list(product(range(len(line)), repeat=len(sds))), dtype=int)
    moved = {part: own + np.zeros((len(index), 1)) for part, own in parts.items()}
    for k, (part, sd) in enumerate(sds.items()):
        moved[part] = moved[part] + line[index[:, k], None] * sd
    if edge := likelihood.edge:  # as in replicates, an impossible mean becomes the nearest possible
        moved["m"] = edge.side * np.maximum(edge.side * moved["m"], 1e-12)
    mean = np.broadcast_to(moved["m"], (len(index), len(trials)))
    shapes = tuple(moved[part] for part in SHAPES if part in moved)
    means = likelihood.distribution(Predictors(mean, moved["z"], moved["d"], shapes)).moments[0]
    return np.prod(masses[index] / masses.sum(), axis=-1) @ means / trials
