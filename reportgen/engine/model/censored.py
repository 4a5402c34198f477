"""What a censored response, or a model with a baseline, needs of its rows."""

from collections.abc import Iterator

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.base import Family, Violation
from reportgen.inputs.formula import Response
from reportgen.inputs.formula.design import Censoring, Design

FIX_FOR_ZEROS = (
    "A row that is censored at zero says nothing, so filter it out. Give any other a small value, "
    "such as half a day."
)


def censoring_violations(response: Response, family: Family) -> Iterator[Violation]:
    """Beyond those of the values that stand in for the censored rows."""
    censoring, (low, high) = response.censoring, family.support
    assert censoring is not None
    limits = np.array([censoring.lower, censoring.upper])
    outside = np.isfinite(limits) & ((limits < low) | (limits > high))
    what = "negative times" if high == np.inf else "impossible limits"
    yield Violation(outside.any(axis=0), what, "Correct those rows, or filter them out.")
    if censoring.entry is not None and not family.spec.baseline:
        yield Violation(censoring.entry < low, "negative times of entry")


def lack_of_events(censoring: Censoring) -> str | None:
    """What leaves the likelihood with no maximum, however simple the model."""
    if np.isinf(censoring.upper).all():
        return "no events: every row is censored"
    if np.isinf(censoring.lower).all():
        return "no measured values: every row is below its limit"
    return None


def event_rows(response: Response) -> Array:
    """The cases, or the rows whose event came within their follow-up, seen or not."""
    return np.isfinite(response.censoring.upper) if response.censoring else response.values > 0


def informative_events(response: Response) -> int:
    """What the precision of a fit rests on: the cases, or the rows that are not censored on the
    side that most are."""
    if (censoring := response.censoring) is None:
        return int(event_rows(response).sum())
    return int(min(np.isfinite(ends).sum() for ends in (censoring.lower, censoring.upper)))


def strata_codes(design: Design) -> Array:
    """A model with no strata has one."""
    return design.strata.codes if design.strata else np.zeros(len(design.matrix), dtype=np.intp)


def has_mixed_sets(design: Design, cases: Array) -> bool:
    """Whether any matched set has both a case and a control."""
    codes = strata_codes(design)
    totals = np.bincount(codes, cases)
    return bool(np.any((totals > 0) & (totals < np.bincount(codes))))
