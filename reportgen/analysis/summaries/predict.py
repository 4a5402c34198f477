"""The expected response at a user's new rows, in clusters that are known, new or typical."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, get_args

import numpy as np
import pandas as pd

from reportgen.analysis.summaries.frozen_predict import frozen_limits
from reportgen.analysis.summaries.new_frame import PLACE, NewFrame
from reportgen.analysis.summaries.predict_risks import check_horizon, risk_limits, strata_of
from reportgen.core.arrays import Array
from reportgen.core.errors import InputError, Problem
from reportgen.engine.fitting import Fitted
from reportgen.engine.model import Model
from reportgen.engine.model.frozen import FrozenModel
from reportgen.inference.clusters import ClusterPosterior, Loading
from reportgen.inference.estimates import Estimates
from reportgen.inference.new_rows import (
    PredictionRows,
    columns_at,
    linear_predictors,
    random_columns,
    with_cluster_effects,
)
from reportgen.inference.prediction_intervals import Predictive, with_weights
from reportgen.inference.response_intervals import confidence_limits
from reportgen.inputs.formula import Columns, FormulaError

Clusters = Literal["known", "new", "typical"]
IntervalKind = Literal["confidence", "prediction"]


def prediction_table(
    source: Estimates | FrozenModel,
    new: NewFrame,
    clusters: Clusters,
    interval: IntervalKind = "confidence",
    horizon: float | None = None,
) -> pd.DataFrame:
    """A row with a missing predictor, or with no estimate, gets NaN."""
    if clusters not in get_args(Clusters):
        fix = "Use 'known', 'new' or 'typical'."
        raise InputError(Problem(f"There is no choice clusters={clusters!r}.", fix=fix))
    if interval not in get_args(IntervalKind):
        fix = "Use 'confidence' or 'prediction'."
        raise InputError(Problem(f"There is no choice interval={interval!r}.", fix=fix))
    of_observations = interval == "prediction"
    frozen = isinstance(source, FrozenModel)
    model = source.model if isinstance(source, FrozenModel) else source.fitted.model
    plain = not (frozen or of_observations)
    check_horizon(model, horizon, plain=plain, typical=clusters == "typical")
    predictors = _predictors(model, new, frozen=frozen)
    strata = np.broadcast_to(strata_of(model, new), len(predictors))
    trials = new.trials(model, of_observations=of_observations)
    sizes = new.weights(model) if of_observations else np.ones(len(trials))
    complete = (
        predictors.notna().all(axis=1).to_numpy() & np.isfinite(trials + sizes) & (strata >= 0)
    )
    if isinstance(source, FrozenModel):  # which knows no cluster
        codes = [np.full(len(trials), -1) for d in model.designs.values() for _ in d.random]
    else:
        codes = _cluster_codes(source.fitted, new, len(trials), clusters)
    rows, trials, codes = predictors[complete], trials[complete], [c[complete] for c in codes]
    table = pd.DataFrame(np.nan, predictors.index, ["estimate", "lower", "upper"])
    if len(rows):
        try:
            columns = columns_at(
                model, rows if frozen else rows.astype(model.frame.dtypes[list(rows)])
            )
        except FormulaError as error:
            raise InputError(Problem(error.message, PLACE, error.fix)) from None
        averaged, weights = clusters != "typical", sizes[complete] if of_observations else None
        if isinstance(source, FrozenModel):
            table.loc[complete] = frozen_limits(
                source, columns, trials, averaged=averaged, weights=weights
            ).T
        elif horizon is not None:
            table.loc[complete] = risk_limits(source, columns, strata[complete], horizon).T
        else:
            table.loc[complete] = _limits(
                source, columns, trials, codes, averaged=averaged, weights=weights
            ).T
    if codes:
        known = np.array(codes) >= 0
        unseen = "typical" if clusters == "typical" else "new"
        kinds = np.select([known.all(axis=0), known.any(axis=0)], ["known", "partly known"], unseen)
        table["cluster"] = pd.Series(kinds, rows.index, dtype=str)
    return table


def _predictors(model: Model, new: NewFrame, *, frozen: bool) -> pd.DataFrame:
    """A frozen model may know levels that its present data lack, so categories stay as given."""
    needed = [column for design in model.designs.values() for column in design.spec.needed_columns]
    as_given = [c for c in needed if frozen and model.frame[c].dtype.kind not in "fM"]
    typed = new.typed(column for column in needed if column not in as_given)
    return typed.assign(**{column: new.values(column) for column in as_given})


def _cluster_codes(fitted: Fitted, new: NewFrame, count: int, clusters: Clusters) -> list[Array]:
    """For each random term and then each process: every row's level in the fit, or -1."""
    random, frame = fitted.structure.random, fitted.model.frame
    if random is None:
        return []
    terms = [(block.term.variables, block.term.codes) for block in random.blocks]
    terms += [((*p.term.variables, *p.term.axes), p.term.codes) for p in random.processes]
    by_term = []
    for columns, codes in terms:
        keys = list(dict.fromkeys(columns))
        if clusters != "known" or not all(map(new.has, keys)):
            by_term.append(np.full(count, -1))
            continue
        first = ~frame.duplicated(keys).to_numpy()
        seen = pd.MultiIndex.from_frame(frame.loc[first, keys].astype(object))
        wanted = pd.MultiIndex.from_frame(new.typed(keys, may_be_new=keys).astype(object))
        by_term.append(np.append(codes[first], -1)[seen.get_indexer(wanted)])
    return by_term


def _limits(
    estimates: Estimates,
    columns: Mapping[str, Columns],
    trials: Array,
    codes: Sequence[Array],
    *,
    averaged: bool,
    weights: Array | None,
) -> Array:
    """A known cluster has its own effects. Any other's are zero, unless they are `averaged`.
    With the rows' `weights`, the limits are for new observations."""
    fitted, random = estimates.fitted, estimates.fitted.structure.random
    linear = linear_predictors(fitted, {part: at.matrix for part, at in columns.items()})
    terms, of_clusters = list(zip(random_columns(fitted, columns), codes, strict=True)), None
    if random and any((levels >= 0).any() for levels in codes):
        posterior, loadings = ClusterPosterior(fitted, random), list[Loading]()
        effects = [
            *(list(b.effects) for b in random.blocks),
            *([p.effect] for p in random.processes),
        ]
        for indices, (term, levels) in zip(effects, terms, strict=True):
            loadings += posterior.loadings(indices, term.columns, levels)
        linear = with_cluster_effects(fitted, linear, loadings)
        of_clusters = partial(posterior.uncertainty, loadings)
    unknown = [
        replace(term, columns=term.columns * (levels < 0)[:, None])
        for term, levels in terms
        if averaged and (levels < 0).any()
    ]
    rows, robust = PredictionRows(fitted, linear, unknown, trials), estimates.leads_with_robust
    limits = confidence_limits(estimates.intervals, rows, robust=robust, of_clusters=of_clusters)
    if weights is not None:
        weighted = with_weights(rows, weights)
        limits[1:] = Predictive.of_fit(
            estimates.intervals, weighted, of_clusters, robust=robust
        ).limits()
    return limits
