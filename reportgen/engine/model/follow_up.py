"""For how long groups of rows were watched, and so the times at which a risk can be given."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.privacy import FEWEST_SHARING
from reportgen.engine.model.model import Model
from reportgen.engine.model.subjects import predictor_patterns
from reportgen.inputs.config import Config
from reportgen.inputs.formula.design import Censoring
from reportgen.inputs.formula.surv import SurvCall

_SHARE_AT_RISK = 0.2  # of the most that a group ever has
_NEARLY_ALL, _BEYOND_CHANCE = 0.95, 0.25  # of the late entries
_UNITS = re.compile(r"(?i)(?<![a-z])(second|minute|hour|day|week|month|year)s?(?![a-z])")
_USUAL_TIMES = {
    "days": (7, 14, 21, 28, 60, 90, 180, 365, 730, 1095, 1825, 3650),
    "weeks": (4, 8, 12, 26, 52, 104, 156, 260),
    "months": (3, 6, 12, 18, 24, 36, 48, 60, 120),
}


@dataclass(frozen=True)
class FollowUp:
    """Of one group: the `entries` and `exits` of its rows, each in order."""

    entries: Array
    exits: Array

    @classmethod
    def of(cls, model: Model, rows: Array) -> "FollowUp":
        """An event that is known only to an interval was watched for until that ended."""
        censoring = censoring_of(model)
        exits = np.where(np.isinf(censoring.upper), censoring.lower, censoring.upper)[rows]
        entries = np.zeros(len(exits)) if censoring.entry is None else censoring.entry[rows]
        return cls(np.sort(entries), np.sort(exits))

    def at_risk(self, times: Array, start: float = 0.0) -> Array:
        """Just before each time, but at the `start` just after it. An event at time zero counts."""
        before, after = (
            np.searchsorted(self.entries, times, side) - np.searchsorted(self.exits, times, side)
            for side in ("left", "right")
        )
        first = np.count_nonzero(self.entries == self.entries[0]) * (times == self.entries[0])
        return np.where(times <= start, np.max([before, after, first], axis=0), before)

    def end(self, start: float) -> float:
        """The first time from `start` after which nobody is at risk."""
        times = np.append(start, self.exits[self.exits > start])
        left = np.searchsorted(self.entries, times, "right") - np.searchsorted(
            self.exits, times, "right"
        )
        return float(times[np.argmax(left <= 0)])

    @property
    def enough(self) -> float:
        """How many should be at risk at a time that is chosen for the user."""
        most = self.at_risk(self.entries, np.inf).max()
        return float(max(FEWEST_SHARING, _SHARE_AT_RISK * most))


def censoring_of(model: Model) -> Censoring:
    assert model.response.censoring is not None
    return model.response.censoring


def follow_ups(model: Model, codes: Array) -> list[FollowUp]:
    """Of each group that has rows."""
    return [FollowUp.of(model, rows) for rows in rows_by_code(codes)]


def rows_by_code(codes: Array) -> list[Array]:
    ends = np.cumsum(np.bincount(codes))[:-1]
    return [rows for rows in np.split(np.argsort(codes, kind="stable"), ends) if len(rows)]


def start_of(groups: Sequence[FollowUp]) -> float | None:
    """The time from which a risk counts. Under late entry the first few at risk would sway a whole
    curve, so it is the first round time at which every group has enough."""
    first = min(group.entries[0] for group in groups)
    if all(group.entries[-1] == first for group in groups):
        return float(first)
    return next(iter(_well_watched(groups, _round_times(groups, digits=2), np.inf).tolist()), None)


def usual_horizon(groups: Sequence[FollowUp], start: float, unit: str | None) -> float | None:
    """The last round time at which every group has enough at risk. One that is usual in the `unit`,
    such as a year's days, is taken if it is not much sooner."""
    end = min(group.end(start) for group in groups)
    usual, plain, fine = (
        _well_watched(groups, times[(times > start) & (times <= end)], start)
        for times in (
            np.array(_USUAL_TIMES.get(unit or "", ()), dtype=float),
            _round_times(groups, digits=1),
            _round_times(groups, digits=2),
        )
    )
    for times in (usual, plain, fine) if len(fine) else ():
        if len(times) and times[-1] - start >= 0.6 * (fine[-1] - start):
            return float(times[-1])
    return None


def _well_watched(groups: Sequence[FollowUp], times: Array, start: float) -> Array:
    for group in groups:
        times = times[group.at_risk(times, start) >= group.enough]
        if not len(times):
            break
    return times


def _round_times(groups: Sequence[FollowUp], digits: int) -> Array:
    """Zero, and those with so many significant digits, up to the last exit."""
    top = int(np.floor(np.log10(max(group.exits[-1] for group in groups) or 1))) + 1 - digits
    leads = range(10 ** (digits - 1), 10**digits)
    return np.array([0, *(float(f"{k}e{p}") for p in range(top - 3, top + 1) for k in leads)])


def surv_call(model: Model) -> SurvCall:
    call = model.spec.formulas()["formula"].surv
    assert call is not None
    return call


def time_label(model: Model, config: Config) -> str:
    """Of the time's column. A time that is worked out in the formula has only its own text."""
    text = surv_call(model).times[-1].text
    return config.labels.get(text.strip("`"), text)


def time_unit(model: Model, config: Config) -> str | None:
    """In the plural, if the label or the name of the time's column gives one."""
    if surv_call(model).times[-1].bare.kind != "name":
        return None
    named = {word.lower() for word in _UNITS.findall(time_label(model, config))}
    return named.pop() + "s" if len(named) == 1 else None


def first_rows(model: Model) -> Array:
    """Whether each row is the earliest of its subject. Rows that all start together are at risk
    side by side, as two eyes are, and each is its own."""
    censoring = model.response.censoring
    if censoring is None or censoring.entry is None:
        return np.ones(len(model.frame), dtype=bool)
    entries = pd.Series(censoring.entry)
    return np.asarray(entries == entries.groupby(model.subjects.codes).transform("min"))


def has_parallel_rows(model: Model) -> bool:
    """Whether a subject can have several rows at risk side by side, so that a risk is a row's."""
    return bool(first_rows(model).sum() > model.subjects.count)


def counted_rows(model: Model) -> Array:
    """Those that an average is over: one for each subject, where any of its rows would do."""
    first = first_rows(model)
    return first if first.all() or not why_no_curve(model) else np.ones(len(first), dtype=bool)


def why_no_curve(model: Model) -> Literal["changing", "recurring"] | None:
    """A subject has no one risk if its predictors change from row to row, or its events recur."""
    censoring, subjects, design = censoring_of(model), model.subjects, model.designs["m"]
    if censoring.entry is None:
        return None
    if subjects.column is None:
        return _by_their_times(censoring, subjects.codes)
    stops = pd.Series(censoring.lower).groupby(subjects.codes).transform("max")
    if np.any(censoring.exact & (censoring.lower < stops)):
        return "recurring"
    patterns = pd.Series(predictor_patterns(design)).groupby(subjects.codes).nunique()
    return "changing" if patterns.max() > 1 else None


def _by_their_times(censoring: Censoring, codes: Array) -> Literal["changing", "recurring"] | None:
    """With no column of subjects, the sign is that rows start where others stop. A late entry can
    do so by chance, the more often the coarser the times are."""
    spans = pd.DataFrame(
        {"entry": censoring.entry, "stop": censoring.lower, "event": censoring.exact}
    )
    spans = spans.groupby(codes).agg({"entry": "min", "stop": "max", "event": "any"})
    late = spans.entry[spans.entry > spans.entry.min()].value_counts()
    after_any, after_censored = (
        np.minimum(late, stops.value_counts().reindex(late.index, fill_value=0)).sum()
        for stops in (spans.stop, spans.stop[~spans.event])
    )
    tied = 1 - spans.stop.nunique() / len(spans)
    if after_any <= min(_NEARLY_ALL, tied + _BEYOND_CHANCE) * late.sum():
        return None
    return "changing" if after_censored >= _NEARLY_ALL * after_any else "recurring"


def has_other_events(model: Model) -> bool:
    """Whether the status has several values that count as censored, as where `status == 1` picks
    one of two causes. They may be competing events."""
    call, events = surv_call(model), np.isfinite(censoring_of(model).upper)
    times = {column for node in call.times for column in node.columns}
    statuses = {*call.status.columns} - times if call.status and call.type != "interval" else ()
    return any(
        len({*model.frame[name][~events].dropna()} - {*model.frame[name][events]}) > 1
        for name in statuses
    )
