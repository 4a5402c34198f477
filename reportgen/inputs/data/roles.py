"""Which of a table's columns could be the response, and which are its exposure or restate it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, permutations
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.inputs.data.column_names import (
    coordinate_pair,
    names_blocks,
    names_calendar,
    names_control,
    names_earlier,
    names_matched_sets,
    names_row_or_column,
    names_time,
    names_treatment,
    names_units,
)

Columns = Mapping[str, pd.Series]

IDENTIFIER = re.compile(r"(?i:(^|[\W_])(p?id|index|row|obs|rownames)$)|[a-z]I[Dd]$")
# These are matched to a name's words, in lower case with spaces between.
_EVENTS = re.compile(r"\b(n?counts?|abund\w*|n?cases|claims|deaths|events|inciden(ce|ts))\d*\b")
_OUTCOME = re.compile(r"^(y|resp|case)$|\b(response|outcome|yield|(num|n)?dead|died|survived)\d*\b")
_GIVEN = re.compile(r"age|sex|gender|male|female|race|group|months?|years?")
_EXPOSURE = re.compile(
    r"exposure|\bexpos\b|offset|effort|holders|at ?risk|\bexpected\b|follow ?up|"
    r"(person|patient|trap|animal|policy) ?(year|month|day|night|hour|time)|\bp ?y(ea)?rs?\b|\bpy\b"
)
_PERHAPS_EXPOSURE = re.compile(
    r"\b(pop\w*|\w*area|hours?|minutes?|days|nights?|weeks|months|years|time|duration|service|\w*size|"
    r"volume|length|distance|km|miles|traps|visits|n|total|k?m2|ha)\b"
)
_TRIALS = re.compile(
    r"(n |num |no )?(n|tot|total|trials|size|tested|examined|exposed|sampled|attempts)"
)
_FAILURES = re.compile(r"(n|num|no)? ?(alive|survivors|controls|failures)")
_FREQUENCIES = re.compile(r"freq(uency)?")
_LOGGED = re.compile(r"^(log|ln)|\b(log|ln)$|^offset$")
_MOST_LEVELS = 10
_MOST_PAIRED, _MOST_ROWS = 30, 2000
# A correlation this high is arithmetic, though the table may have rounded its result.
_EXACT = 0.9997
_FEWEST_ROWS = 12
_ROWS_AT_A_TIME = 3


@dataclass(frozen=True)
class Exposure:
    """A column that a count is out of: the `trials`, their `failures`, an `amount`, or an amount's
    `log`. A table of outcomes has `frequencies` instead."""

    column: str
    kind: Literal["trials", "failures", "amount", "log", "frequencies"]

    @property
    def is_offset(self) -> bool:
        return self.kind in ("amount", "log")


@dataclass(frozen=True)
class Roles:
    """`restating` are the columns that follow from the response, or that it follows from. The
    `free` ones could be predictors."""

    response: str
    exposure: Exposure | None
    restating: list[str]
    free: Columns


def roles_beside(response: str, columns: Columns, *, censored: bool = False) -> Roles:
    """A `censored` response has no exposure."""
    usable = {name: column for name, column in columns.items() if not fault_of(name, column)}
    step = -(-len(columns[response]) // _MOST_ROWS)
    others = {name: column.iloc[::step] for name, column in usable.items() if name != response}
    restating, divisors = _restating(columns[response].iloc[::step], response, others)
    free = {name: usable[name] for name in others if name not in restating}
    # Batches of one size have a constant number of trials.
    sizes = {n: c for n, c in columns.items() if c.nunique() == 1 and _TRIALS.fullmatch(_words(n))}
    exposure = None if censored else _exposure(columns[response], free | sizes, divisors)
    if exposure and exposure.column in others:
        amounts = others[exposure.column]
        free = {name: column for name, column in free.items() if not _same(amounts, others[name])}
        free.pop(exposure.column, None)
    return Roles(response, exposure, restating, free)


def likely_responses(columns: Columns) -> tuple[list[str], bool]:
    """The columns that could be the response, the likeliest first, and whether the table shows that
    it is the first: by its name, or because all the others belong to the design."""
    usable = [name for name, column in columns.items() if not fault_of(name, column)]
    possible = [name for name in reversed(usable) if can_respond(columns[name])]
    place = coordinate_pair(possible) or ()
    measured = [n for n in possible if n not in place and not _is_given(n, columns[n])]
    named = [name for name in possible if names_outcome(name)]
    # Beside an x, y may be a place on a map.
    if "x" in map(_words, possible) and len(measured) > 2:
        measured = [name for name in measured if _words(name) not in ("x", "y")]
        named = [name for name in named if _words(name) != "y"]

    def score(name: str) -> tuple[bool, ...]:
        values = columns[name].dropna()
        varied = values.nunique() > _MOST_LEVELS
        counts = is_count(values) and values.nunique() > 2
        is_logged = _LOGGED.search(_words(name))
        is_outermost = name in (usable[0], usable[-1])
        has_zeros = counts and values.min() == 0
        return name in named and counts, not is_logged, varied, is_outermost, has_zeros

    ranked = sorted(named or measured or possible, key=score, reverse=True)
    if not ranked:
        return [], False
    restating = roles_beside(ranked[0], columns).restating if named[1:] else []
    ranked = [name for name in ranked if name not in restating]
    return ranked, len(ranked) == 1 and bool(named or measured)


def can_respond(column: pd.Series) -> bool:
    return column.nunique() == 2 or (_is_number(column) and column.nunique() > 2)


def names_outcome(name: str) -> bool:
    return names_events(name) or bool(_OUTCOME.search(_words(name)))


def names_events(name: str) -> bool:
    return bool(_EVENTS.search(_words(name)))


def fault_of(name: str, column: pd.Series) -> str:
    """Why no formula should have this column, or nothing."""
    is_unique = column.nunique() == column.count()
    is_numbered = _is_number(column) and bool((column.diff().iloc[1:] == 1).all())
    is_numbered = is_numbered and not (names_time(name) or names_treatment(name))
    faults = {
        "a formula cannot hold the name": not is_writable(name),
        "only one value, or none": column.nunique() < 2,
        "missing in half the rows or more": column.isna().mean() >= 0.5,
        "a date, which you can add for a trend": column.dtype.kind == "M",
        "only a number or label for each row": is_numbered
        or (is_unique and (IDENTIFIER.search(name) or column.dtype == "category")),
    }
    return next((fault for fault, applies in faults.items() if applies), "")


def is_writable(name: str) -> bool:
    return name.isprintable() and not set(name) & set("`\\")


def is_balanced(column: pd.Series) -> bool:
    """Whether each value has the same number of rows, as only a design gives them."""
    sizes = column.value_counts()
    return len(set(sizes[sizes > 0])) == 1 and sizes.max() > 1


def is_treatment(name: str, column: pd.Series) -> bool:
    """By its name, or that of a level. None and never are answers on a form, too."""
    levels = column.dropna().unique() if column.dtype == "category" else []
    is_control = (names_control(each) and _words(each) not in ("none", "never") for each in levels)
    return names_treatment(name) or (len(levels) <= _MOST_LEVELS and any(is_control))


def is_before_and_after(column: pd.Series) -> bool:
    return column.nunique() == 2 and any(map(names_earlier, column.dropna().unique()))


def is_grouping(name: str, column: pd.Series) -> bool:
    """Whether it is named as units or blocks are, and holds codes. A column such as `fish` may
    hold a count or a weight, and `city` a yes or no."""
    tests = names_units, names_blocks, names_matched_sets, names_row_or_column
    if not any(names(name) for names in tests):
        return False
    if not _is_number(column):
        return not is_treatment(name, column)
    is_code = column.min() > 0 or IDENTIFIER.search(name) or is_balanced(column)
    return is_count(column) and bool(is_code)


def _is_given(name: str, column: pd.Series) -> bool:
    """Whether a study would set this column, or know it beforehand."""
    words = _words(name)
    return bool(
        is_grouping(name, column)
        or is_treatment(name, column)
        or is_balanced(column)
        or is_before_and_after(column)
        or names_calendar(name)
        or _GIVEN.fullmatch(words)
        or _EXPOSURE.search(words)
        or (names_time(name) and is_scheduled(column))
        or (re.fullmatch(r"pop\w*|n|total|trials|.*area", words) and not (column == 0).any())
    )


def is_scheduled(times: pd.Series) -> bool:
    """Whether rows share them about evenly. A length of stay or a time to an event does not."""
    sizes = times.value_counts()
    return bool(sizes.mean() >= _ROWS_AT_A_TIME and sizes.std() <= sizes.mean() / 2)


def is_count(values: pd.Series) -> bool:
    values = values.dropna()
    return _is_number(values) and bool(((values >= 0) & (values % 1 == 0)).all())


def _is_number(column: pd.Series) -> bool:
    return column.dtype.kind == "f"


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|\d+", name)).lower()


def _restating(y: pd.Series, response: str, others: Columns) -> tuple[list[str], list[str]]:
    """The columns that restate the response, and those that it was divided by to make one."""
    restating = [name for name, column in others.items() if _same(y, column)]
    divisors: list[str] = []
    if not _is_number(y):
        return restating, divisors
    numbers = {
        n: column.to_numpy()
        for n, column in others.items()
        if _is_number(column) and n not in restating
    }
    numbers, values = dict(islice(numbers.items(), _MOST_PAIRED)), y.to_numpy()
    with np.errstate(all="ignore"):
        for made, by in permutations(numbers, 2):
            a, b = numbers[made], numbers[by]
            if any(_in_line(a, form) for form in (b, 1 / b, np.log(b))):
                continue
            # y / a = b is also y / b = a, so only one of the two is taken for the rate.
            is_rate = _rate_score(made, a) > _rate_score(by, b)
            b = np.exp(b) if _LOGGED.search(_words(by)) else b
            rates = values / b, np.log(values / b)
            if is_rate and any(_in_line(rate, a) for rate in rates):
                restating.append(made)
                divisors.append(by)
            elif _in_line(values / b, a):
                restating += [made] * (_rate_score(made, a) == _rate_score(by, b))
            elif _in_line(values / (values + b), a) or (is_rate and _in_line(values * b, a)):
                restating.append(made)
    restating += _summands(
        values, {n: column for n, column in numbers.items() if n not in restating}
    )
    restating += (
        name for name, column in others.items() if _named_after(response, name, y, column)
    )
    return [name for name in others if name in restating], divisors


def _rate_score(name: str, values: Array) -> tuple[bool, ...]:
    words = _words(name)
    is_size = _EXPOSURE.search(words) or _PERHAPS_EXPOSURE.search(words)
    is_rate = re.search(r"\b(per|rate|density|prop\w*|percent|pct|cpue)\b", words)
    return bool(is_rate), not is_size, bool((values == 0).any()), bool((values % 1 > 0).any())


def _summands(y: Array, numbers: Mapping[str, Array]) -> list[str]:
    """The columns whose sum or difference is the response, less any that are its trials."""
    table = np.column_stack([y, *numbers.values()])
    table = table[np.isfinite(table).all(axis=1)]
    if len(table) < max(_FEWEST_ROWS, 2 * table.shape[1]) or not numbers:
        return []
    table = table - table.mean(axis=0)
    shares = np.linalg.lstsq(table[:, 1:], table[:, 0])[0] * table[:, 1:]
    size = np.linalg.norm(table[:, 0])
    if np.linalg.norm(table[:, 0] - shares.sum(axis=1)) > 1e-3 * size:
        return []
    used = (
        n for n, share in zip(numbers, shares.T, strict=True) if np.linalg.norm(share) > size / 100
    )
    return [name for name in used if not _TRIALS.fullmatch(_words(name))]


@np.errstate(all="ignore")
def _in_line(a: Array, b: Array, least: float = _EXACT) -> bool:
    """By ranks too, since one far value can put any two columns in line."""
    both = np.isfinite(a + b)
    if (
        both.sum() < max(_FEWEST_ROWS, len(a) / 10)
        or not abs(_correlation(a[both], b[both])) > least
    ):
        return False
    return abs(_correlation(*(pd.Series(column[both]).rank() for column in (a, b)))) > min(
        least, 0.98
    )


def _correlation(a: Array | pd.Series, b: Array | pd.Series) -> float:
    return float(np.corrcoef(a, b)[0, 1])


@np.errstate(all="ignore")
def _same(a: pd.Series, b: pd.Series) -> bool:
    """Whether one column is the other on another scale, or cut into classes."""
    if _is_number(a) and _is_number(b):
        for x, y in permutations((a.to_numpy(), b.to_numpy())):
            if any(_in_line(form, y) for form in (x, np.log(x), np.log1p(x), np.sqrt(x), 1 / x)):
                return True
    return _is_cut_from(a, b) or _is_cut_from(b, a)


def _is_cut_from(classes: pd.Series, values: pd.Series) -> bool:
    both = classes.notna() & values.notna()
    classes, values = classes[both], values[both]
    count = classes.nunique()
    if not 2 <= count <= min(_MOST_LEVELS, len(classes) // 10):
        return False
    if not _is_number(values):
        return values.nunique() == count and classes.groupby(values).nunique().max() == 1
    ends = values.groupby(classes, observed=True).agg(["min", "max"]).sort_values("min")
    gaps = ends["min"].to_numpy()[1:] - ends["max"].to_numpy()[:-1]
    if gaps.min() <= 0 or classes.value_counts().nlargest(2).min() < 5:
        return False
    # A strong treatment can part the values too, but in few rows, or with a wide gap.
    steps = np.diff(np.unique(values))
    is_presence = count == 2 and ends["min"].iloc[0] == ends["max"].iloc[0] == 0
    return is_presence or (len(values) >= 50 and gaps.max() <= 5 * np.quantile(steps, 0.75))


def _named_after(response: str, name: str, y: pd.Series, column: pd.Series) -> bool:
    """As count_rate is, where the table lacks what it was divided by."""
    related = (
        f" {_words(response)} " in f" {_words(name)} " and _is_number(y) and _is_number(column)
    )
    return related and _in_line(y.rank().to_numpy(), column.rank().to_numpy(), least=0.9)


def _exposure(y: pd.Series, columns: Columns, divisors: list[str]) -> Exposure | None:
    if y.nunique() == 2:
        names = (n for n, c in columns.items() if _FREQUENCIES.fullmatch(_words(n)) and is_count(c))
        return next((Exposure(name, "frequencies") for name in names), None)
    if not is_count(y):
        return None
    return min(_exposures(y, columns, divisors), key=lambda ranked: ranked[0], default=(0, None))[1]


def _exposures(
    y: pd.Series, columns: Columns, divisors: list[str]
) -> Iterator[tuple[int, Exposure]]:
    """Each with its rank. A name such as `area` must be borne out by the counts, and those must
    not be a measurement in whole units, such as grams."""
    are_events = y.min() < 10 or names_outcome(str(y.name))
    for name, column in columns.items():
        words, both = _words(name), y.notna() & column.notna()
        if not _is_number(column) or not both.any():
            continue
        counts, values = y[both].to_numpy(), column[both].to_numpy()
        logged = bool(_LOGGED.search(words)) and np.abs(values).max() < 25 and not is_count(column)
        amounts = np.exp(values) if logged else values
        if _FAILURES.fullmatch(words) and is_count(column):
            yield 1, Exposure(name, "failures")
        if amounts.min() < 0 or counts[amounts == 0].any():
            continue
        bounded = is_count(column) and (counts <= values).all() and (counts > values / 5).any()
        sure = name in divisors or _EXPOSURE.search(words)
        if bounded and _TRIALS.fullmatch(words):
            yield 0, Exposure(name, "trials")
        elif sure or (
            are_events and _PERHAPS_EXPOSURE.search(words) and _in_proportion(counts, amounts)
        ):
            yield 1 + 2 * (not sure) + logged, Exposure(name, "log" if logged else "amount")


@np.errstate(all="ignore")
def _in_proportion(counts: Array, amounts: Array) -> bool:
    """Whether counts grow about as the amounts do, from their lower half to their upper."""
    upper = amounts > np.median(amounts)
    upper = upper if upper.any() else amounts == amounts.max()
    if upper.all():
        return False
    rise, run = (
        np.log(series[upper].mean() / series[~upper].mean()) for series in (counts, amounts)
    )
    error = np.sqrt(sum(counts[h].var() / counts[h].mean() ** 2 / h.sum() for h in (upper, ~upper)))
    return bool(0.5 < rise / run < 1.5 and rise > error)
