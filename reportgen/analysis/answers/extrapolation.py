"""How much of the answer to a stated step comes from beyond the data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.analysis.answers.plans import Plan
from reportgen.core.results import Note
from reportgen.inference.changes import Change, Shift
from reportgen.inference.estimates import Estimates
from reportgen.inference.new_rows import RELATIVE, relative_quantity

_NOTABLE = 0.25


def extrapolation_note(plan: Plan, fits: Sequence[tuple[str, Estimates]]) -> list[Note]:
    """For the first of these models in which that share is notable."""
    steps = [c for c in plan.changes if isinstance(c.after, Shift) and not c.after.limits]
    if steps and all(note.code != "outside_data" for note in plan.notes):
        for name, estimates in fits:
            if _is_one_ratio(plan, estimates, steps[0]):
                continue
            if (share := max(_shares_beyond(estimates, steps), default=0)) >= _NOTABLE:
                return [Note("extrapolated", {"model": name, "share": share})]
    return []


def _is_one_ratio(plan: Plan, estimates: Estimates, step: Change) -> bool:
    """Under a log link one coefficient gives the ratio, wherever the rows go."""
    model = estimates.fitted.model
    is_ratio = all(each.name == "ratio" and each.predicted == "mean" for each in plan.measures)
    is_relative = relative_quantity(model) and all(m.predicted in RELATIVE for m in plan.measures)
    return bool(
        (is_relative or (is_ratio and model.spec.link == "log")) and estimates.carrier(step)
    )


def _shares_beyond(estimates: Estimates, steps: Sequence[Change]) -> Iterator[float]:
    """The part of each change in the average that is lost if the rows stop at the data's edge."""
    series = estimates.fitted.model.frame.get(steps[0].column)
    if series is None or series.dtype == "category":
        return
    limits = series.min(), series.max()
    stopped = [replace(step, after=replace(step.after, limits=limits)) for step in steps]
    wholes, parts = estimates.contrasts(steps) or {}, estimates.contrasts(stopped) or {}
    for step, short in zip(steps, stopped, strict=True):
        if (whole := wholes.get(step)) and (part := parts.get(short)):
            inside, beyond = np.abs(np.diff([*part.means, whole.means[1]]))
            yield float(beyond / (inside + beyond)) if beyond else 0.0
