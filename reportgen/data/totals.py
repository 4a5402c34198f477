"""Refuse a closing row of totals, which would otherwise pass as one huge observation."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from reportgen.config.suggest import quote
from reportgen.data.table import Source
from reportgen.errors import InputError

MOST_SUMMARY_ROWS = 3
_LABEL = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|mean|average)\s*:?", re.IGNORECASE)
# With fewer, a real value could well equal the sum of those above it.
_FEWEST_SUMMED = 8
_TAIL_ROWS = 200


def refuse_labelled(last: Sequence[tuple[int, list[str]]], source: Source) -> None:
    for index, (number, cells) in enumerate(last):
        label = next(cell.strip() for cell in cells if cell.strip())
        if _LABEL.fullmatch(label):
            raise _refusal(f"The row {quote(label)}", len(last) - index, number, source)


def refuse_unlabelled(
    columns: Mapping[str, np.ndarray], numbers: np.ndarray, source: Source
) -> None:
    """A spreadsheet's AutoSum leaves no label."""
    for name, cells in columns.items():
        # A total is the largest value near it, which spares reading most columns in full.
        tail = _values(cells[-_TAIL_ROWS:])
        if not len(tail) or tail[-1] <= tail[:-1].max(initial=0):
            continue
        above = _values(cells[:-1])
        if np.count_nonzero(above) >= _FEWEST_SUMMED and np.isclose(tail[-1], above.sum(), 1e-6, 0):
            row = f"The last row, whose {quote(name)} is the sum of all above it,"
            raise _refusal(row, 1, int(numbers[-1]), source)


def _values(cells: np.ndarray) -> np.ndarray:
    text = np.strings.replace(cells, ",", ".").astype(object)
    return np.nan_to_num(pd.to_numeric(text, errors="coerce").astype(float), posinf=0, neginf=0)


def _refusal(row: str, count: int, number: int, source: Source) -> InputError:
    return source.error(
        f"{row} looks like a summary, not an observation.",
        f"Under `data`, set `footer_rows: {count}` to leave it out, or "
        "`footer_rows: 0` to keep it.",
        [number],
    )
