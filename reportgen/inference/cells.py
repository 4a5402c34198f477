"""Tables whose rows are just the cells of their factors, so that the trials are the units.

Such a table is a short way to write one row for each trial, and is judged as that would be.
"""

import numpy as np
import pandas as pd
from scipy import special

from reportgen.core.arrays import Array
from reportgen.engine.fitting import Fitted
from reportgen.engine.model import Model
from reportgen.engine.model.people import is_about_people
from reportgen.engine.model.row_sizes import row_sizes
from reportgen.inference.jackknife import LeaveOneOut
from reportgen.inference.units import FEW_UNITS, Units, pearson_residuals
from reportgen.inputs.config import Config
from reportgen.inputs.config.design_spec import TRIALS
from reportgen.inputs.data import Dataset
from reportgen.inputs.data.column_names import names_units

_MANY_TRIALS = 1e6  # a Poisson count is the limit of so many
_LACK_OF_FIT = 0.05
_UNEVEN = 0.5  # the least coefficient of variation of the trials
_MARGIN_MATTERS = 0.02


def cell_units(fitted: Fitted, dataset: Dataset, config: Config) -> Units | None:
    """The trials or events, if the config says so, or the rows are just cells."""
    model, structure = fitted.model, fitted.structure
    if model.family.spec.canonical_link is None or model.zero_part or structure.random:
        return None
    if model.spec.cluster_columns or config.design.unit_columns or model.spec.frequencies:
        return None
    if model.family.has_trials and model.trials.max() == 1:
        return None
    if TRIALS not in config.design.units and not _are_cells(fitted, dataset, config):
        return None
    return Units("trial" if model.family.has_trials else "event", "", np.arange(structure.rows))


def _are_cells(fitted: Fitted, dataset: Dataset, config: Config) -> bool:
    """Nothing says that the rows are clusters, and they either tabulate people or cannot show
    overdispersion."""
    model, structure = fitted.model, fitted.structure
    predictors = sorted({c for term in model.ties.terms for c in model.ties.free(term.variables)})
    if not predictors or model.frame.duplicated(predictors).any():
        return False
    columns = dataset.others.reindex(model.source_rows).nunique().to_dict()
    columns |= model.frame.nunique().to_dict()
    identifier = config.data.id if config.data else None
    if any(count > 1 and (names_units(c) or c == identifier) for c, count in columns.items()):
        return False
    spare = structure.rows - structure.bases["m"].size
    exposed = model.family.has_trials or bool(model.designs["m"].offsets)
    # A bare count for each level of one factor is as likely to be one plot or trap of each kind.
    if not spare:
        return exposed or len(predictors) > 1
    if not exposed or len(predictors) < 2:
        return False
    if not config.design.units and _tabulates_people(model, dataset, predictors):
        return True
    pearson = np.sum(pearson_residuals(fitted, fitted.predictors) ** 2)
    fits = bool(special.chdtrc(spare, pearson) >= _LACK_OF_FIT)
    return fits and spare < FEW_UNITS and all(map(model.ties.is_categorical, predictors))


def _tabulates_people(model: Model, dataset: Dataset, predictors: list[str]) -> bool:
    """An experimenter fills dishes about evenly, and a district's size owes nothing to its place in
    the table. People fall unevenly into cells, and more of them where each value is common."""
    sizes, trials = row_sizes(model, dataset), model.trials
    if not (sizes and sizes.cells) or trials.std() < _UNEVEN * trials.mean():
        return False
    labels = dataset.others.reindex(model.source_rows).select_dtypes("category")
    if 2 * len(np.unique(trials)) <= len(trials) or (labels.nunique() == len(trials)).any():
        return False
    return is_about_people(dataset) or _follow_margins(np.log(trials), model.frame[predictors])


def _follow_margins(log_sizes: Array, cells: pd.DataFrame) -> bool:
    """Whether two or more columns bear on the sizes, by F tests in an analysis of variance."""

    def residual(columns: pd.DataFrame) -> tuple[float, int]:
        dummies = pd.get_dummies(columns.astype(str)).to_numpy(float)
        coefficients, _, rank, _ = np.linalg.lstsq(dummies, log_sizes)
        return float(np.sum((log_sizes - dummies @ coefficients) ** 2)), len(cells) - int(rank)

    squares, df = residual(cells)
    if not (df and squares):
        return False
    p_values = [
        special.fdtrc(spare - df, df, (more - squares) / (spare - df) / (squares / df))
        for more, spare in (residual(cells.drop(columns=name)) for name in cells)
        if spare > df
    ]
    return int(np.sum(np.less(p_values, _MARGIN_MATTERS))) >= 2


def without_each_trial(fitted: Fitted, units: Units) -> LeaveOneOut:
    """By one Newton step, as for rows. All of a cell's successes shift the estimates alike, and so
    do its failures, so each of those is one shift with the square root of their number."""
    structure, covariance = fitted.structure, fitted.fit.covariance
    columns, y = structure.bases["m"].columns, fitted.model.response.values
    mean, variance = (moment[0] for moment in fitted.row_distribution().moments)
    trials = fitted.model.trials if units.kind == "trial" else np.fmax(_MANY_TRIALS, 1e3 * y)
    slope = structure.likelihood.working_slope(fitted.predictors.m[0])
    leverage = variance * slope**2 * np.sum(covariance @ columns * columns, axis=0) / trials
    steps = -covariance @ columns * slope / (1 - np.minimum(leverage, 0.99))
    residuals = np.sqrt(y) * (1 - mean / trials), -np.sqrt(trials - y) * mean / trials
    shifts = np.hstack([steps * each for each in residuals]).T
    return LeaveOneOut(units, shifts, {}, trials=int(trials.sum()))
