"""Numbers as people write them. Every conversion rounds correctly, so no digit is lost."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from reportgen.config import DataSpec

_SPACES = " \xa0\u202f\u2009'\u2019"
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
# A quick first test, which spares most words and dates the full one.
_NUMERAL_CHARACTERS = re.compile(rf"[-+\u2212]?(?:[\d.,{_SPACES}]++(?:e.*)?|inf.*)", re.IGNORECASE)
_OTHER_MARK = {".": ",", ",": "."}


@cache
def _pattern(decimal: str) -> re.Pattern[str]:
    group = f"[{_OTHER_MARK[decimal]}{_SPACES}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}({group})\d{{3}}(?:\1\d{{3}})*)"
    return re.compile(
        rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?", re.ASCII
    )


@cache
def _translation(decimal: str) -> dict[int, str | None]:
    return dict.fromkeys(map(ord, _OTHER_MARK[decimal] + _SPACES)) | {ord(decimal): "."}


def parse_number(text: str, decimal: str) -> float | None:
    text = text.replace("\u2212", "-")
    if _pattern(decimal).fullmatch(text):
        return float(text.translate(_translation(decimal)))
    return float(text) if _INFINITY.fullmatch(text) else None


def looks_numeric(text: str) -> bool:
    if not _NUMERAL_CHARACTERS.fullmatch(text):
        return False
    return parse_number(text, ".") is not None or parse_number(text, ",") is not None


def format_number(value: float) -> str:
    """The shortest text that reads back as the same number: 3 for 3.0."""
    return repr(float(value) + 0.0).removesuffix(".0")


def is_ambiguous(text: str) -> bool:
    """Whether this is like 1,234: about one, or about a thousand."""
    return bool(_GROUPED.fullmatch(text.replace("\u2212", "-")))


def marks_shown(texts: Iterable[str]) -> list[str]:
    """The decimal mark of each text that can be read in only one way."""
    marked = (text for text in texts if "." in text or "," in text)
    readings = ([mark for mark in ".," if parse_number(text, mark) is not None] for text in marked)
    return [marks[0] for marks in readings if len(marks) == 1]


@dataclass(frozen=True)
class Notation:
    """The decimal mark of a table. Unless `declared` by the config, it is what the first rows
    suggest, and None where they leave it open."""

    decimal: str | None
    declared: bool

    @classmethod
    def of(cls, spec: DataSpec, sample: Sequence[str], delimiter: str | None) -> "Notation":
        if declared := spec.decimal or _OTHER_MARK.get(spec.thousands or ""):
            return cls(declared, True)
        marks = marks_shown(sample)
        if marks:
            return cls(max(".,", key=marks.count), False)
        # Semicolons come from the places where a point separates thousands.
        return cls(None if delimiter == ";" else ".", False)


def plain_numbers(cells: np.ndarray, notation: Notation) -> np.ndarray | None:
    """The quick way, for cells that are all finite numbers with the table's decimal mark."""
    # Python would read 2020_01 as a number.
    if any((np.strings.find(cells, mark) >= 0).any() for mark in {"_", "."} - {notation.decimal}):
        return None
    try:
        pointed = np.strings.replace(cells, ",", ".") if notation.decimal == "," else cells
        numbers = pointed.astype(float)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None
