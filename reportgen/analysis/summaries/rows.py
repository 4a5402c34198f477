"""Each row's fitted value and residual, and each cluster's effects."""

import numpy as np
import pandas as pd

from reportgen.engine.fitting import Fitted
from reportgen.engine.model.censored import event_rows
from reportgen.engine.model.identifiers import shown_levels
from reportgen.inference.clusters import ClusterPosterior
from reportgen.inference.coefficients import PART_NAMES
from reportgen.inference.units import residuals_and_variances
from reportgen.inference.variances import blocks_in_formula_order
from reportgen.inputs.config import Config

_CLUSTER_COLUMNS = "part", "grouping", "level", "rows", "term", "estimate", "std_error"


@np.errstate(all="ignore")
def fitted_rows(fitted: Fitted, ids: pd.Series | None) -> pd.DataFrame:
    """In the source's order, given each row's own cluster. Successes become proportions."""
    model, structure, at = fitted.model, fitted.structure, fitted.predictors
    y, trials = model.response.values, model.trials
    if structure.is_partial:  # a row's event, against the number that it was expected to have
        residuals, variance = residuals_and_variances(fitted, at)
        y = event_rows(model.response).astype(float)
        mean = y - residuals
    else:
        mean, variance = (moment[0] for moment in structure.likelihood.distribution(at).moments)
        y = np.where(fitted.responses.exact[0], y, np.nan)
    link = at.m[0]
    if model.family.ordered:  # the thresholds that are reported have taken the intercept in
        basis = structure.bases["m"]
        link = link - basis.to_original[0] @ fitted.fit.parameters[structure.places["m"]]
    columns = {
        "row": model.source_rows,
        "observed": y / trials,
        "fitted": mean / trials,
        "link": link,
        "residual": (y - mean) / trials,
        "pearson_residual": (y - mean) / np.sqrt(variance),
    }
    if model.response.trials is not None:
        columns["trials"] = trials
    rows = pd.DataFrame(columns).drop_duplicates("row").sort_values("row", ignore_index=True)
    return rows if ids is None else rows.assign(id=ids.loc[rows["row"]].to_numpy())


def cluster_effects(fitted: Fitted, config: Config) -> pd.DataFrame:
    """The modes of the ordinary random terms, with their conditional standard deviations."""
    random, index = fitted.structure.random, fitted.model.frame.index
    if random is None or not random.blocks:
        return pd.DataFrame(columns=list(_CLUSTER_COLUMNS))
    posterior, tables = ClusterPosterior(fitted, random), []
    for block in blocks_in_formula_order(fitted):
        term, (modes, errors) = block.term, posterior.effects(block)
        levels = np.array(shown_levels(config, term.levels, term.codes, index))
        # The levels' own order would hint at names that are hidden.
        order = np.argsort(pd.Series(index).groupby(term.codes).min().to_numpy())
        for k, name in enumerate(term.names):
            described = PART_NAMES[block.part], term.group, levels, np.bincount(term.codes), name
            values = zip(_CLUSTER_COLUMNS, (*described, modes[:, k], errors[:, k]), strict=True)
            tables.append(pd.DataFrame(dict(values)).iloc[order])
    return pd.concat(tables, ignore_index=True)
