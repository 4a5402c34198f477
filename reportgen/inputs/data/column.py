"""One column on its way to a type: what the config says about it, and its distinct values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from reportgen.core.errors import InputError
from reportgen.inputs.config import DataSpec, Need
from reportgen.inputs.config.suggest import quote
from reportgen.inputs.config.yaml_writing import yaml_text
from reportgen.inputs.data.numerals import Notation
from reportgen.inputs.data.table import Cells, Source


@dataclass(frozen=True)
class Column:
    """`rows` are the source's numbers for its cells. `whole` has the cells of all rows, filtered
    or not. `handled` are the values that an expression about it names. `met` and `units` collect
    what was seen in reading."""

    name: str
    need: Need
    type: str | None
    levels: tuple[str, ...] | None
    missing: tuple[str, ...]
    in_formula: bool
    is_time: bool
    spec: DataSpec
    notation: Notation
    source: Source
    rows: np.ndarray
    whole: Cells
    unit: str | None
    handled: frozenset[object]
    units: dict[str, str]
    met: dict[str, set[str]] = field(default_factory=dict)
    open_end: float | None = None  # the infinity that leaves an interval open, as a blank does

    def note(self, key: str, values: Iterable[str]) -> None:
        self.met.setdefault(key, set()).update(values)

    def setting(self, key: str, value: str) -> str:
        """A config line about this column, ready to copy."""
        return f"`{key}: {{{yaml_text(self.name)}: {value}}}`"

    def error(self, message: str, fix: str, at_fault: np.ndarray | None = None) -> InputError:
        rows = [] if at_fault is None else self.rows[at_fault].tolist()
        return self.source.error(f"Column {quote(self.name)} {message}", fix, rows)


@dataclass(frozen=True)
class Values:
    """Cells as `codes` into distinct `texts`, with -1 where missing."""

    codes: np.ndarray
    texts: list[str]

    @classmethod
    def merged(cls, codes: np.ndarray, texts: list[str] | list[str | None]) -> "Values":
        """Joins texts that are equal, and drops those that are None or unused."""
        used = np.bincount(codes[codes >= 0], minlength=len(texts)) > 0
        if used.all() and len(set(texts) - {None}) == len(texts):
            return cls(codes, cast(list[str], texts))
        seen: dict[str, int] = {}
        new = [
            -1 if text is None or not is_used else seen.setdefault(text, len(seen))
            for text, is_used in zip(texts, used.tolist(), strict=True)
        ]
        return cls(np.array([*new, -1])[codes], list(seen))

    def where(self, texts: Iterable[str]) -> np.ndarray:
        """Which cells hold one of these texts."""
        chosen = set(texts)
        return np.array([*(text in chosen for text in self.texts), False])[self.codes]

    def spread(self, values: Sequence[object] | np.ndarray, dtype: str) -> np.ndarray:
        """One value for each text, as one for each cell."""
        return np.append(np.array(values, dtype), np.array([None], dtype))[self.codes]
