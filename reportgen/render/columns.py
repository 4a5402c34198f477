"""Turn a table's raw rows into the text that a reader sees."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reportgen.render.formatting import FILTERS, cell, interval, plain, sentence

Row = Mapping[str, Any]
_LONG_WORD = re.compile(r"\S{14}")


@dataclass(frozen=True)
class Column:
    heading: str
    text: Callable[[Row], str]
    keys: Sequence[str] = ()
    numeric: bool = False


@dataclass(frozen=True)
class Sheet:
    """A table in words. `numeric` says which columns are aligned on the right."""

    headings: Sequence[str]
    numeric: Sequence[bool]
    rows: Sequence[Sequence[str]]


def column(
    heading: str,
    source: str | Sequence[str] | Callable[..., str],
    style: Any = None,
    /,
    **more: Any,
) -> Column:
    """`source` is a key, the two keys of an interval, or a macro that takes the row and `more`.

    `style` is the name of a number format, or a mapping from codes to words.
    """
    if callable(source):
        return Column(heading, lambda row: source(row, **more), numeric=bool(style))
    if not isinstance(source, str):
        lower, upper = source

        def ends(row: Row) -> str:
            return interval((row[lower], row[upper]), style or "number")

        return Column(heading, ends, source, numeric=True)
    if isinstance(style, str):
        return Column(heading, lambda row: FILTERS[style](row[source]), [source], numeric=True)
    words = style or {}
    return Column(heading, lambda row: words.get(row[source], cell(row[source])), [source])


def cell_class(text: str, numeric: bool) -> str:
    """Only a very long word may break anywhere. Otherwise a wide table would split short ones."""
    return " ".join(["number"] * numeric + ["long"] * bool(_LONG_WORD.search(plain(text))))


def default_columns(rows: Sequence[Row]) -> list[Column]:
    """For a table that the templates give no headings."""
    columns = []
    for key in rows[0] if rows else ():
        numeric = any(type(row[key]) in (int, float) for row in rows)
        style = "p_value" if key.endswith("p_value") else "cell" if numeric else None
        columns.append(column(sentence(key.replace("_", " ")), key, style))
    return columns


def fill(columns: Sequence[Column], rows: Sequence[Row]) -> Sheet:
    """A column with no value in any row is left out."""
    shown = [
        each
        for each in columns
        if not (each.keys and rows)
        or any(row[key] is not None for row in rows for key in each.keys)
    ]
    return Sheet(
        [each.heading for each in shown],
        [each.numeric for each in shown],
        [[each.text(row) for each in shown] for row in rows],
    )
