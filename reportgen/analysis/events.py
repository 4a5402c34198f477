"""The events, censoring and strata of a fit, as a paper reports them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.core.privacy import FEWEST_SHARING
from reportgen.core.results.events import Events
from reportgen.engine.fitting import Fitted
from reportgen.engine.model import Model
from reportgen.engine.model.censored import event_rows, strata_codes
from reportgen.inference.concordance import compared_rows
from reportgen.inputs.formula.design import Censoring
from reportgen.inputs.formula.expression import compute


def events_of(fitted: Fitted) -> Events | None:
    """None for a model that has neither limits nor matched sets."""
    model = fitted.model
    if (events := censored_events(model)) is None:
        matched = Events("matched", int(event_rows(model.response).sum()))
        return _with_pairs(matched, fitted) if fitted.structure.is_partial else None
    is_ordered = events.kind == "times" and not (events.left_censored or events.interval_censored)
    return _with_pairs(events, fitted) if is_ordered else events


def censored_events(model: Model) -> Events | None:
    """The part that needs no fit. None unless the response is censored."""
    if (censoring := model.response.censoring) is None:
        return None
    right, left = np.isinf(censoring.upper), np.isinf(censoring.lower)
    events = Events(
        "limits",
        int(censoring.exact.sum()),
        _event_if(model),
        right_censored=int(right.sum()),
        left_censored=int(left.sum()),
        interval_censored=int(np.sum(~(right | left | censoring.exact))),
    )
    if not model.has_event_times:
        return events
    events = replace(
        events,
        kind="times",
        count=int(np.sum(~right)),
        subjects=model.subjects.count if model.subjects.column else None,
    )
    if events.left_censored or events.interval_censored:
        return events
    return _with_follow_up(events, model, censoring)


def _event_if(model: Model) -> str | None:
    """Which value of the status was read as the event, since 1 can mean either."""
    surv = model.designs["m"].spec.formula.surv
    if not (surv and surv.status and model.response.censoring) or surv.type == "interval":
        return None
    status = compute(surv.status, model.frame)
    if status.kind == "logical":
        return surv.status.text
    return f"{surv.status.text} == {max(status.data.max(), 1):g}"


def _with_follow_up(events: Events, model: Model, censoring: Censoring) -> Events:
    entry = np.zeros(len(censoring.lower)) if censoring.entry is None else censoring.entry
    times = pd.DataFrame({"stratum": strata_codes(model.designs["m"]), "time": censoring.lower})
    tied = int(times[censoring.exact].duplicated(keep=False).sum())
    is_shared = model.subjects.count >= FEWEST_SHARING
    return replace(
        events,
        late_entry=pd.Series(entry).groupby(model.subjects.codes).min().nunique() > 1,
        person_time=float(np.sum(censoring.lower - entry)) if is_shared else None,
        tied=tied if model.family.spec.baseline else None,
    )


def _with_pairs(events: Events, fitted: Fitted) -> Events:
    """With all that follows from comparing each event with the rows that were at risk. The members
    of a matched set all share one time."""
    model, design = fitted.model, fitted.model.designs["m"]
    censoring, happened, strata = (
        model.response.censoring,
        event_rows(model.response),
        strata_codes(design),
    )
    predictor = np.broadcast_to(fitted.population_predictors.m[0], len(strata))
    lower, equal, pairs = compared_rows(
        predictor if fitted.structure.is_partial else -predictor,
        censoring.lower if censoring else np.zeros(len(strata)),
        happened,
        strata,
        censoring.entry if censoring else None,
    )
    if pairs.any():
        events = replace(events, concordance=float((lower + equal / 2).sum() / pairs.sum()))
    if design.strata is None:
        return events
    return replace(
        events,
        stratified_by=list(design.strata.variables),
        strata=len(design.strata.levels),
        informative_strata=len(np.unique(strata[happened][pairs > 0])),
    )
