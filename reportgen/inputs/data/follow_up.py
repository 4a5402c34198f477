"""Which of a table's columns hold a time to an event and its status, by their names and values."""

import re
from dataclasses import dataclass
from itertools import product

import pandas as pd

from reportgen.inputs.data.column_names import level_words
from reportgen.inputs.data.first_terms import in_formula
from reportgen.inputs.data.roles import (
    Columns,
    is_grouping,
    is_scheduled,
    is_writable,
    names_outcome,
)
from reportgen.inputs.formula.syntax import string_node

# These are matched to a name in lower case, less all but its letters and digits.
_ENDPOINT = "os|pfs|dfs|rfs|efs|dss|death|relapse|recur(?:rence)?|progression|[a-z]"
_FOLLOWED = "fu|followup|surv(?:ival)?|event|obs"
_UNIT = "days?|weeks?|months?|years?"
_TIME = re.compile(
    rf"(?:(?P<of>{_ENDPOINT})|{_FOLLOWED})(?:time|{_UNIT}|time(?:{_UNIT}))|time(?:{_UNIT}|\d)?"
    rf"|(?:time|{_UNIT})to(?P<to>\w+)|t?stop|exit|followup|duration|tte|days|weeks|months|years"
)
_STATUS = re.compile(
    rf"(?:(?P<of>{_ENDPOINT})|{_FOLLOWED}|vital)?(?:status|stat|event)|delta|dead|died"
    r"|(?P<to>death|relapsed?|recur(?:rence)?)|(?P<unclear>cens|censor)|(?P<none>censored|cnsr)"
)
_ENTRY = re.compile(r"t?start|entry|enter|time[01]")
_EVENT_LEVELS = re.compile(r"dead|died|death|deceased|event|relapsed?|recur(red|rence)|failed")
_CENSORED_LEVELS = re.compile(r"alive|living|censor(ed)?|no event")
_MOST_FATES = 4


@dataclass(frozen=True)
class SurvProposal:
    """`doubt` says what the table leaves open. `columns` are those in the `response`."""

    response: str
    columns: tuple[str, ...]
    meaning: str
    doubt: str = ""


def follow_up_columns(columns: Columns) -> list[str]:
    """Every time and status, where the table has one of each. None may be a predictor."""
    times, statuses = _times(columns), _statuses(columns)
    entries = [name for name in columns if _ENTRY.fullmatch(_plain(name))]
    return [*times, *statuses, *entries] if times and statuses else []


def follow_up_of(columns: Columns, stated: str | None) -> SurvProposal | None:
    """With the `stated` response as its time or status. If none is stated, no other column may be
    named as an outcome."""
    pairs = [p for p in product(_times(columns), _statuses(columns)) if stated in (None, *p)]
    outcomes = {*filter(names_outcome, columns)} - {*follow_up_columns(columns)}
    if not pairs or (stated is None and outcomes):
        return None
    ranks = {pair: _affinity(*pair) for pair in pairs}
    (time, status), *others = sorted(pairs, key=ranks.__getitem__, reverse=True)
    event, meaning, doubt = _event(status, columns[status])
    best = ranks[time, status]
    if any(
        ranks[other] == best or (best < 3 and ranks[other] and status not in other)
        for other in others
    ):
        doubt = "The table has several times or statuses."
    entries = [
        name
        for name, column in columns.items()
        if _ENTRY.fullmatch(_plain(name)) and _is_entry(column, columns[time])
    ][:1]
    times = ", ".join(map(in_formula, [*entries, time]))
    return SurvProposal(f"Surv({times}, {event})", (*entries, time, status), meaning, doubt)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold() if is_writable(name) else ""


def _times(columns: Columns) -> list[str]:
    """The visits of a panel have times too, but all its units share them."""
    has_units = any(
        is_grouping(name, column) and column.duplicated().mean() >= 0.5
        for name, column in columns.items()
    )
    return [
        name
        for name, column in columns.items()
        if _TIME.fullmatch(_plain(name)) and not _ENTRY.fullmatch(_plain(name))
        if column.dtype.kind == "f" and column.min() >= 0 and column.nunique() > _MOST_FATES
        if not (has_units and is_scheduled(column))
    ]


def _statuses(columns: Columns) -> list[str]:
    """Several levels are fates only if one is named as such."""
    return [
        name
        for name, column in columns.items()
        if _STATUS.fullmatch(_plain(name)) and 2 <= column.nunique() <= _MOST_FATES
        if column.dtype.kind in "fb" or any(_named(column, _EVENT_LEVELS, _CENSORED_LEVELS))
    ]


def _named(column: pd.Series, *patterns: re.Pattern[str]) -> list[str]:
    levels = map(str, column.dropna().unique())
    return sorted(x for x in levels if any(p.fullmatch(level_words(x)) for p in patterns))


def _affinity(time: str, status: str) -> int:
    """Over 2 for plain names, 2 for those of one endpoint, and 1 where only one names its own."""
    matches = _TIME.fullmatch(_plain(time)), _STATUS.fullmatch(_plain(status))
    first, second = ((match and (match["of"] or match["to"])) or "" for match in matches)
    if not (first or second):
        return 2 + (_plain(time) in ("time", "stop", "tstop")) + (_plain(status) == "status")
    return 2 * (first[:1] == second[:1] and second.startswith(first)) or int(not (first and second))


def _is_entry(column: pd.Series, stops: pd.Series) -> bool:
    return column.dtype.kind == "f" and column.max() > 0 and not (column >= stops).any()


def _event(name: str, column: pd.Series) -> tuple[str, str, str]:
    """The status as Surv() takes it, the event in words, and any doubt about which that is."""
    written, match = in_formula(name), _STATUS.fullmatch(_plain(name))
    assert match is not None
    several = f"{name} has more than two values, so it may hold competing events."
    if column.dtype.kind not in "fb":
        events = _named(column, _EVENT_LEVELS)
        level, sign = (events[0], "==") if events else (_named(column, _CENSORED_LEVELS)[0], "!=")
        test = f"{written} {sign} {string_node(level, 0).text}"
        return test, test, several * (column.nunique() > 2)
    codes = sorted(column.dropna().astype(float).unique())
    code = codes[0] if match["none"] else codes[-1]
    spelt = str(bool(code)).upper() if column.dtype.kind == "b" else f"{code:g}"
    test = f"{written} == {spelt}"
    is_usual = codes in ([0, 1], [1, 2])
    unclear = f"{name} does not show which of its values is the event."
    doubt = several if len(codes) > 2 else unclear * bool(match["unclear"] or not is_usual)
    return written if is_usual and not match["none"] else test, test, doubt
