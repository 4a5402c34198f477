"""The values that expressions compute, and conversions between their kinds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.inputs.formula.errors import FormulaError, some_of
from reportgen.inputs.formula.syntax import format_number

Kind = Literal["number", "logical", "date", "text", "factor", "matrix"]
_EPOCH = pd.Timestamp(0, unit="s")
_SECONDS_A_DAY = 86_400
_DAYS_A_YEAR = 365.2425
_FURTHEST_DAY = 3_000_000


@dataclass(frozen=True)
class Value:
    """`data` holds floats, with NaN for missing: truth as 0 or 1, and dates as days since 1970.
    Text and factors hold codes into `levels` instead, with -1 for missing.

    A `constant` is written in the formula and has any length. Other values have one entry a row.
    Levels that are `held` stay as they are, whether or not any row has them.
    """

    kind: Kind
    data: Array
    levels: tuple[str, ...] = ()
    constant: bool = False
    name: str = ""
    held: bool = False

    @property
    def coded(self) -> bool:
        return self.kind in ("text", "factor")

    @property
    def missing(self) -> Array:
        return self.data < 0 if self.coded else np.isnan(self.data)

    def by_level(self, table: Sequence[float] | Array, missing: float) -> Array:
        """One entry of `table` a level, spread over the rows."""
        return np.append(np.asarray(table, dtype=type(missing)), missing)[self.data]


def literal(value: float | str | bool | tuple[float, ...] | None) -> Value:
    if isinstance(value, tuple):
        return Value("number", np.array(value, dtype=float), constant=True)
    if isinstance(value, str):
        return Value("text", np.zeros(1, dtype=int), (value,), constant=True)
    kind: Kind = "number" if isinstance(value, float) else "logical"
    return Value(kind, np.array([value], dtype=float), constant=True)


def from_series(series: pd.Series) -> Value:
    name = str(series.name)
    if isinstance(series.dtype, pd.CategoricalDtype):
        levels = [_level_name(level) for level in series.cat.categories]
        codes = Value("text", series.cat.codes.to_numpy(dtype=int), name=name)
        return with_levels(codes, levels, list(dict.fromkeys(levels)))
    if pd.api.types.is_datetime64_any_dtype(series):
        days = (series.dt.tz_localize(None) - _EPOCH) / pd.Timedelta(days=1)
        return Value("date", days.to_numpy(dtype=float, na_value=np.nan), name=name)
    logical = pd.api.types.infer_dtype(series) == "boolean"
    if logical or pd.api.types.is_numeric_dtype(series):
        data = series.to_numpy(dtype=float, na_value=np.nan)
        return Value("logical" if logical else "number", data, name=name)
    positions, distinct = pd.factorize(series)
    levels = [_level_name(level) for level in distinct]
    return with_levels(Value("text", positions, name=name), levels, sorted(set(levels)))


def to_series(value: Value, index: pd.Index) -> pd.Series:
    if value.coded:
        categories = pd.Index(value.levels, dtype=str)
        return pd.Series(pd.Categorical.from_codes(value.data, categories), index=index)
    series = pd.Series(value.data, index=index)
    if value.kind == "logical":
        return series.astype("boolean" if value.missing.any() else bool)
    return pd.Series(_dates(value.data), index=index) if value.kind == "date" else series


def with_levels(value: Value, names: Sequence[str], levels: Sequence[str]) -> Value:
    """Recodes a value whose codes point into `names`. Names outside `levels` become missing."""
    position = {level: code for code, level in enumerate(levels)}
    codes = value.by_level([position.get(name, -1) for name in names], -1)
    return replace(value, data=codes, levels=tuple(levels))


def as_factor(value: Value) -> Value:
    """Categories in order, without unused levels."""
    if value.kind == "matrix":
        raise _several_columns(value)
    if value.held:
        return replace(value, kind="factor")
    codes, distinct = pd.factorize(np.where(value.missing, np.nan, value.data), sort=True)
    if value.coded:
        names = [value.levels[int(code)] for code in distinct]
    elif value.kind == "logical":
        names = ["TRUE" if truth else "FALSE" for truth in distinct]
    elif value.kind == "date":
        names = list(_dates(distinct).astype(str))
    else:
        names = [_level_name(number) for number in distinct.tolist()]
    factor = replace(value, kind="factor", data=codes)
    return with_levels(factor, names, list(dict.fromkeys(names)))


def held_to(value: Value, levels: Sequence[str]) -> Value:
    """Coded by these levels, in this or another letter case. Any other value becomes missing."""
    factor, exact = as_factor(value), set(levels)
    folded = {level.casefold(): level for level in levels}
    if len(folded) < len(levels):
        folded = {}
    names = [n if n in exact else folded.get(n.casefold(), n) for n in factor.levels]
    kind = value.kind if value.coded else "factor"
    return replace(with_levels(factor, names, levels), kind=kind, held=True)


def factor_codes(series: pd.Series) -> tuple[Array, tuple[str, ...]]:
    """Any column as a grouping: each row's code (-1 if missing), and the levels' names."""
    # Long integers would run together as floats.
    exact = series.astype("category") if pd.api.types.is_integer_dtype(series) else series
    factor = as_factor(from_series(exact))
    return factor.data, factor.levels


def combined_codes(codes: Sequence[Array]) -> Array:
    """The ranks of the rows' combinations, with the first key leading. Codes run from 0, with no
    gaps."""
    combined = codes[0]
    for further in codes[1:]:
        if combined.max() + 1 < len(combined):
            combined = pd.factorize(combined * (further.max() + 1) + further, sort=True)[0]
    return combined


def as_numbers(series: pd.Series) -> Array:
    """Dates become years, with fractions. NaN stands for whatever is no number."""
    if series.dtype.kind == "M":
        return 1970 + from_series(series).data / _DAYS_A_YEAR
    if series.dtype.kind != "f":
        series = pd.to_numeric(series.astype(object), errors="coerce")
    return np.asarray(series, dtype=float)


def cross(factors: Sequence[Value], separator: str) -> Value:
    """The combinations that occur, ordered with the first factor varying slowest."""
    codes, names = factors[0].data, list(factors[0].levels)
    for factor in factors[1:]:
        size = len(factor.levels)
        pairs = np.where((codes < 0) | factor.missing, np.nan, codes * size + factor.data)
        codes, occurring = pd.factorize(pairs, sort=True)
        names = [
            f"{names[pair // size]}{separator}{factor.levels[pair % size]}"
            for pair in occurring.astype(int).tolist()
        ]
    return Value("factor", codes, tuple(names))


def numbers(value: Value) -> Array:
    if value.kind == "matrix":
        raise _several_columns(value)
    if value.coded and value.constant:
        raise FormulaError(
            f"{value.name} is text, where a number is needed.",
            "Remove the quotation marks. A column name with spaces goes in backticks.",
        )
    if value.coded:
        raise FormulaError(
            f"'{value.name}' holds categories ({some_of(value.levels, 4)}), "
            "where numbers are needed.",
            "Use it as a plain term, or correct the entries that are not numbers.",
        )
    return value.data


def level_numbers(value: Value) -> Array:
    """The number that each level spells, or NaN."""
    return np.asarray(pd.to_numeric(pd.Series(value.levels), errors="coerce"), dtype=float)


def aligned(*values: Value) -> list[Value]:
    """The values at one length. Only a single constant is repeated, never a list."""
    size = max((value for value in values), key=lambda v: (not v.constant, len(v.data))).data
    constant = all(value.constant for value in values)
    for value in values:
        if value.kind == "matrix":
            raise _several_columns(value)
        if value.constant and len(value.data) != 1 and not (constant and value.data is size):
            raise FormulaError(
                f"{value.name} has {len(value.data)} values, where one is needed.",
                "To test for any of several values, use %in%.",
            )
    return [
        replace(value, data=np.broadcast_to(value.data, len(size)), constant=constant)
        for value in values
    ]


def setting(value: Value, what: str) -> Array:
    """The numbers of an argument that must be written in the formula."""
    if not value.constant or value.missing.any():
        raise FormulaError(f"{what} must be written as a number, but is {value.name}.")
    return numbers(value)


def whole_number(value: Value, what: str, low: int, high: int) -> int:
    data = setting(value, what)
    if len(data) != 1 or not low <= data[0] <= high or data[0] % 1:
        raise FormulaError(f"{what} must be a whole number from {low} to {high}, not {value.name}.")
    return int(data[0])


def switch(value: Value | None, what: str, default: bool) -> bool:
    if value is None:
        return default
    if not value.constant or value.coded or value.data.tolist() not in ([0], [1]):
        raise FormulaError(f"{what} must be TRUE or FALSE, not {value.name}.")
    return bool(value.data[0])


def strings(value: Value, what: str) -> list[str]:
    """The entries of an argument that must be written in the formula, as level names."""
    if not value.constant or value.missing.any():
        raise FormulaError(
            f"{what} must be written out, but is {value.name}.", "Put text in quotation marks."
        )
    factor = as_factor(value)
    return [factor.levels[code] for code in factor.data]


def _several_columns(value: Value) -> FormulaError:
    return FormulaError(
        f"{value.name} has several columns, where one is needed.", "Use it as a term of its own."
    )


def _dates(days: Array) -> pd.DatetimeIndex:
    if (abs(days) > _FURTHEST_DAY).any():
        raise FormulaError("A date lies outside the calendar.", "Dates count in days from 1970.")
    return pd.to_datetime(np.round(days * _SECONDS_A_DAY * 1000), unit="ms")


def _level_name(level: object) -> str:
    if isinstance(level, bool | np.bool_):
        return "TRUE" if level else "FALSE"
    if isinstance(level, float):
        # Whole numbers are written in full, as R writes an integer column: IDs stay readable.
        return str(int(level)) if level.is_integer() and abs(level) < 1e18 else format_number(level)
    return str(level)
