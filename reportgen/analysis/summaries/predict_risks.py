"""The risk of an event by a horizon, at a user's new rows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.analysis.summaries.new_frame import PLACE, NewFrame
from reportgen.core.arrays import Array, of_rows
from reportgen.core.errors import InputError, Problem
from reportgen.engine.model import Model
from reportgen.engine.model.censored import strata_codes
from reportgen.engine.model.follow_up import follow_ups, start_of, why_no_curve
from reportgen.inference.estimates import Estimates
from reportgen.inference.new_rows import OverTime, PredictionRows, linear_predictors
from reportgen.inference.survival_curves import Standard, curves_of
from reportgen.inputs.formula import Columns


def check_horizon(model: Model, horizon: float | None, *, plain: bool, typical: bool) -> None:
    """A `plain` request is for a confidence interval from a model that was fitted here."""
    message, fix = "", ""
    if not model.has_event_times:
        if model.family.spec.baseline:
            message = "Each matched set's own risk is conditioned away, so none can be predicted."
        elif horizon is not None:
            message, fix = "`horizon` is for times to an event.", "Remove it."
    elif horizon is None or not horizon > 0:
        message = "A model of event times predicts the risk of an event by some time."
        fix = "Give a positive `horizon`."
    elif not plain:
        message = "A risk has only a confidence interval, from a model that is fitted here."
    elif why_no_curve(model):
        message = "No risk can be predicted where predictors change over time, or events recur."
    elif (model.designs["m"].random or model.designs["m"].processes) and not typical:
        message, fix = "Risks are predicted for a typical cluster only.", "Use clusters='typical'."
    if message:
        raise InputError(Problem(message, fix=fix))


def strata_of(model: Model, new: NewFrame) -> Array | int:
    """Each new row's code, or -1 where it lacks a value."""
    if (strata := model.designs["m"].strata) is None:
        return 0
    keys = list(strata.variables)
    first, given = ~model.frame.duplicated(keys).to_numpy(), new.typed(keys)
    seen = pd.MultiIndex.from_frame(model.frame.loc[first, keys].astype(object))
    places = seen.get_indexer(pd.MultiIndex.from_frame(given.astype(object)))
    if np.any((places < 0) & given.notna().all(axis=1)):
        raise InputError(Problem("Some rows are in no stratum that the model has seen.", PLACE))
    return np.append(strata.codes[first], -1)[places]


@np.errstate(all="ignore")
def risk_limits(
    estimates: Estimates, columns: Mapping[str, Columns], strata: Array, horizon: float
) -> Array:
    """The risks and their limits (3, k), by way of the logarithm of the cumulative hazard."""
    fitted = estimates.fitted
    groups = follow_ups(fitted.model, strata_codes(fitted.model.designs["m"]))
    start = start_of(used := [groups[code] for code in np.unique(strata)])
    if start is None or not start < horizon <= min(group.end(start) for group in used):
        message = f"The `horizon` of {horizon:g} lies outside the follow-up of these rows' strata."
        raise InputError(Problem(message, fix="Give a time at which subjects were still at risk."))
    linear = linear_predictors(fitted, {part: at.matrix for part, at in columns.items()})
    curves, limits = curves_of(estimates.intervals, start), np.full((3, len(strata)), np.nan)
    interval_of = (
        estimates.intervals.robust if estimates.leads_with_robust else estimates.under_model
    )
    for k in range(len(strata)):
        row = np.array([k])
        one = {
            part: replace(p, columns=of_rows(p.columns.T, row).T, offset=of_rows(p.offset, row))
            for part, p in linear.items()
        }
        standard = Standard(np.ones(1), PredictionRows(fitted, one), strata[row])
        risk = curves.summary([standard], OverTime("risk", horizon, start))
        linked, limits[0, k] = risk.map(lambda p: np.log(-np.log(1 - p))), risk.values[0]
        if np.isfinite(value := linked.values[0]) and (
            ends := interval_of(value, linked.linearised())
        ):
            limits[1:, k] = -np.expm1(-np.exp([ends.lower, ends.upper]))
    return limits
