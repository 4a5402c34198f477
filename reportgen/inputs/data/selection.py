"""Typed and derived columns over a chosen set of rows."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.core.errors import InputError, Problem
from reportgen.inputs.config import DataSpec
from reportgen.inputs.config.data_spec import Codes
from reportgen.inputs.data.column import Column
from reportgen.inputs.data.durations import SECONDS, in_unit
from reportgen.inputs.data.frames import series_cells
from reportgen.inputs.data.inference import read_column
from reportgen.inputs.data.near_misses import near_misses
from reportgen.inputs.data.numerals import Notation, format_number
from reportgen.inputs.data.plan import READERS, Plan
from reportgen.inputs.data.precision import as_typed
from reportgen.inputs.data.recoding import Recoding, recoding
from reportgen.inputs.data.table import Cells, RawTable, is_text, match_name, ordinary_numbers
from reportgen.inputs.formula import Expression, FormulaError, evaluate, parse_expression


class Selection:
    """Reads each column once, and only in the rows at `positions`, so that a fault in a row that
    the filter leaves out does no harm."""

    def __init__(
        self, plan: Plan, table: RawTable, notation: Notation, positions: np.ndarray
    ) -> None:
        self.plan, self.table, self.notation, self.positions = plan, table, notation, positions
        self.index = pd.Index(table.rows[positions])
        self.dot_columns = plan.dot_columns(table.header)
        self.met: dict[str, set[str]] = {}
        self.units: dict[str, str] = {}
        self.recodings: dict[str, Recoding] = {}
        self._read: dict[str, pd.Series | InputError] = {}

    def narrowed(self, positions: np.ndarray) -> "Selection":
        narrower = Selection(self.plan, self.table, self.notation, positions)
        narrower.units = self.units
        narrower.recodings = dict(self.recodings)
        return narrower

    def subgroup(self, members: np.ndarray, *, keep_derived: bool = False) -> "Selection":
        """Some of these rows. Columns that were read without fault keep their reading, since a
        few rows alone may not show, say, that the day comes first. Derived columns are computed
        again, unless `keep_derived`."""
        group = self.narrowed(self.positions[members])
        group.met = {key: set(values) for key, values in self.met.items()}
        group._read = {
            name: column.iloc[members]
            for name, column in self._read.items()
            if isinstance(column, pd.Series)
            and (keep_derived or name not in self.plan.spec.derived)
        }
        return group

    def frame(self, names: Iterable[str]) -> pd.DataFrame:
        """Raises the problems of all these columns together."""
        columns = {name: self._outcome(name) for name in names}
        errors = (column for column in columns.values() if isinstance(column, InputError))
        if problems := dict.fromkeys(problem for error in errors for problem in error.problems):
            raise InputError(*problems)
        return pd.DataFrame(columns, index=self.index, copy=False)

    def evaluate(self, text: str, *keys: str) -> pd.Series:
        """A filter or a derived column over these rows. `keys` is its place in the config."""
        expression, place = parse_expression(text), self.plan.config.place(*keys)
        frame = self._operands(expression)
        try:
            values = evaluate(expression, frame)
        except FormulaError as error:
            rows: Any = error.rows
            place += f" ({self.table.source.place(rows)})" if rows else ""
            raise InputError(Problem(error.message, place, error.fix)) from None
        misses = list(near_misses(expression, frame))
        if misses and len(frame) < len(self.table.rows):
            # The value may stand in rows that are left out already.
            everything = self.narrowed(np.arange(len(self.table.rows)))
            with suppress(InputError, FormulaError):
                misses = list(near_misses(expression, everything._operands(expression)))
        if misses:
            raise InputError(*(Problem(message, place, fix) for message, fix in misses))
        return values

    def _operands(self, expression: Expression) -> pd.DataFrame:
        optional = [name for name in expression.optional_variables if name in self.table.header]
        return self.frame([*expression.variables, *optional])

    def stored_name(self, name: str) -> str | None:
        """The source's spelling of a column, or None if it is derived."""
        return None if name in self.plan.spec.derived else match_name(name, self.table.header)

    def texts(self, name: str) -> pd.Series:
        """A column as it is written, for naming rows."""
        stored = self.stored_name(name)
        cells = self.table.columns[stored][self.positions] if stored else self.frame([name])[name]
        if cells.dtype.kind == "f":
            numbers = as_typed(np.asarray(cells))
            cells = ["" if np.isnan(number) else format_number(number) for number in numbers]
        elif is_text(cells):
            cells = np.strings.strip(cells).tolist()
        return pd.Series(cells, self.index).astype(str).fillna("")

    def _outcome(self, name: str) -> pd.Series | InputError:
        if name not in self._read:
            try:
                self._read[name] = pd.Series(self._typed(name), self.index, copy=False)
            except InputError as error:
                self._read[name] = error
        return self._read[name]

    def column(self, name: str, whole: Cells = None) -> Column:
        spec, stored = self.plan.spec, self.stored_name(name)
        in_formula = name in self.dot_columns or name in self.plan.model_columns
        return Column(
            name=name,
            need=self.plan.need(name, in_formula=in_formula),
            type=self._option(spec.types, name),
            levels=self._option(spec.levels, name),
            missing=self._codes(spec.missing, name) if stored else (),
            in_formula=in_formula,
            is_time="time" in self.plan.needs(name, *READERS),
            spec=spec,
            notation=self.notation if stored else Notation(".", True),
            source=self.table.source,
            rows=self.index.to_numpy(),
            whole=whole,
            unit=self._option(spec.durations, name),
            handled=self.plan.values_named(name),
            units=self.units,
            met=self.met if stored else {},
            open_end=self.plan.infinities.get(name),
        )

    def real_values(self, name: str) -> tuple[str, ...]:
        """The values that only look like codes for a missing value."""
        return self._codes(self.plan.spec.not_missing, name)

    def _typed(self, name: str) -> Any:
        stored = self.stored_name(name)
        if stored is None:
            values = self.evaluate(self.plan.spec.derived[name], "data", "derived", name)
            cells = series_cells(values, DataSpec())
            typed = read_column(self.column(name, cells), cells, {})
            numbers, unit = partial(ordinary_numbers, cells), self.units.get(name)
            self.recodings[name] = recoding(None, cells, numbers, slice(None), typed, unit)
            return typed
        cells = self.table.columns[stored]
        column = self.column(name, cells)
        if unit := self.table.units.get(stored):
            self.units[name] = column.unit or unit
            if self.units[name] != unit:
                cells = in_unit(column, cells * SECONDS[unit])
        elif cells.dtype.kind == "f":
            cells = as_typed(cells)
        if len(self.positions) < len(cells):
            cells = cells[self.positions]
        typed = read_column(column, cells, self.table.value_labels.get(stored, {}))
        if column.unit and name not in self.units:
            raise column.error(
                "is listed under `durations`, but is not read as times such as 1:30:00.",
                "Remove it from `durations`. To change the unit of plain numbers, use `derived`.",
            )
        whole, numbers = self.table.columns[stored], partial(self.table.numbers, stored)
        latest = recoding(stored, whole, numbers, self.positions, typed, self.units.get(name), unit)
        self.recodings[name] = latest.after(self.recodings.get(name))
        return typed

    def _codes(self, codes: Codes, name: str) -> tuple[str, ...]:
        return self._option(codes, name) or () if isinstance(codes, dict) else codes

    def _option(self, options: Mapping[str, Any], name: str) -> Any:
        """A column's entry, under any spelling that leads to the same column."""
        stored = self.stored_name(name)
        alike = (value for key, value in options.items() if self.stored_name(key) == stored)
        return options.get(name) or (next(alike, None) if stored else None)
