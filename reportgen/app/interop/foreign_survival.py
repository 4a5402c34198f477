"""A statsmodels PHReg or ConditionalLogit fit, and where its conventions are not ours."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.app.interop.foreign_fit import ForeignFit, refusal
from reportgen.app.verification.survival_twin import as_phreg
from reportgen.inputs.formula.risk_order import has_tied_events

_BRESLOW = (
    "Your fit treats tied event times by Breslow's rule, which is PHReg's default. This report "
    "uses Efron's, so its estimates differ from yours. To get the same from statsmodels, pass "
    "`ties='efron'`."
)
_AT_ENTRY = (
    "Some rows enter at the very time of another row's event. statsmodels counts them as at risk "
    "for it, and so counts a subject twice whose follow-up is split there. In this report, as in "
    "R, a row is at risk only after its entry, so its estimates differ from yours."
)


def read_phreg(result: Any) -> ForeignFit:
    """The log-likelihood is that of the user's estimates under our conventions."""
    model = result.model
    if not np.isin(model.status, (0, 1)).all():
        raise refusal(
            "The status has values other than 0 and 1. PHReg counts only 1 as an event.",
            "Refit with a status that is 1 for an event and 0 for a censored time.",
        )
    times, events = np.asarray(model.endog, dtype=float), model.status == 1
    entry = model.entry if model.entry is not None and model.entry.any() else None
    strata = np.zeros(len(times), int) if model.strata is None else pd.factorize(model.strata)[0]
    conventions = [_BRESLOW] * (model.ties == "breslow" and has_tied_events(times, events, strata))
    if entry is not None and {*zip(strata, entry, strict=True)}.intersection(
        zip(strata[events], times[events], strict=True)
    ):
        conventions.append(_AT_ENTRY)
    return ForeignFit(
        "cox",
        "log",
        as_phreg(times, events, model.exog, entry, strata, model.offset).loglike(result.params),
        times,
        events=events,
        entry=entry,
        strata=model.strata,
        conventions=conventions,
    )


def read_conditional_logit(result: Any) -> ForeignFit:
    model = result.model
    value, sets = model.loglike(np.asarray(result.params)), np.asarray(model.groups)
    return ForeignFit("conditional_logistic", "logit", value, model.endog, strata=sets)
