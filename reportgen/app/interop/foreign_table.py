"""A statsmodels model's arrays as a table, and as formulas on that table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.app.interop.as_fitted import as_fitted
from reportgen.app.interop.foreign_fit import ForeignFit, refusal
from reportgen.core.arrays import Array
from reportgen.inputs.data.table import tidy
from reportgen.inputs.formula import quote_name

_QUOTED = r"""(?P<mark>['"])(?P<text>.*?)(?P=mark)"""
_TREATMENT = re.compile(
    r"\bC\(\s*([^(),]+),\s*(?:Treatment|contr\.treatment)\(\s*(?:\w+\s*=\s*)?([^()]+)\)\s*\)"
)
_LEVEL = re.compile(r"(?:C\(([^,()]+)(?:,.*?)?\)|([^:\[]+))\[T\.(.*?)\](:|$)")


class SourceTable:
    """The user's own frame where there is one, with a column added for each array that it lacks.
    Rows that statsmodels dropped stay in, so that row numbers are the user's."""

    def __init__(self, model: Any, data: pd.DataFrame | None) -> None:
        dropped = list(getattr(model.data, "missing_row_idx", ()))
        size = len(model.data.endog) + len(dropped)
        self.rows = np.delete(np.arange(size), dropped)
        self.labels: dict[str, str] = {}
        source = getattr(model.data, "frame", None) if data is None else data
        frame = pd.DataFrame(source) if isinstance(source, pd.DataFrame | Mapping) else None
        if frame is None or not self._lines_up(frame, size, model.data.row_labels):
            if data is not None:
                message = f"`data` does not have the model's {size:,} rows in the model's order."
                raise refusal(message, "Pass the DataFrame that the model was fitted to.")
            frame = pd.DataFrame(index=range(size))
        self.frame = as_fitted(frame)
        self.user_columns = list(self.frame.columns)
        if hasattr(model, "truncation"):  # such a model drops its zeros
            self.rows = self.rows[model.data.endog > model.truncation]

    def _lines_up(self, frame: pd.DataFrame, size: int, labels: pd.Index | None) -> bool:
        return len(frame) == size and (labels is None or frame.index[self.rows].equals(labels))

    def holds(self, name: str, values: Array) -> bool:
        if name not in self.frame or self.frame[name].dtype.kind not in "fiu":
            return False
        stored = self.frame[name].to_numpy(float, na_value=np.nan)[self.rows]
        return np.allclose(stored, values, rtol=1e-12, atol=0)

    def find(self, values: Array) -> str | None:
        return next((quote_name(n) for n in self.user_columns if self.holds(n, values)), None)

    def column(self, name: str, values: Array, fresh: bool = False) -> str:
        """The formula's name for a column of these values, which is added if need be. Only a
        `fresh` one is sure to be missing in the rows that statsmodels dropped."""
        name = " ".join(tidy(str(name)).split()) or "x"
        while name in self.frame and (fresh or not self.holds(name, values)):
            name += "_"
        if name not in self.frame:
            self._add(name, np.asarray(values, dtype=float))
        return quote_name(name)

    def _add(self, name: str, values: Any) -> str:
        while name in self.frame:
            name += "_"
        added = pd.Series(values, index=self.rows, name=name)
        self.frame = pd.concat([self.frame, added.reindex(self.frame.index)], axis=1)
        if (label := _readable(name)) != name:
            self.labels[name] = label
        return name

    def numbers_column(self, name: str, values: Array) -> str:
        """The user's column of these values, or else a new one called `name`."""
        matches = (column for column in self.user_columns if self.holds(column, values))
        return next(matches, None) or self._add(name, values)

    def grouping_column(self, name: str, labels: Array, within: Array | None = None) -> str:
        """The user's column that groups the rows as `labels` do, or else a new one. With `within`,
        rows of different outer groups are apart whatever their labels."""
        outer = 0 if within is None else pd.factorize(np.asarray(within))[0] * len(self.rows)

        def partition(values: Any) -> Array:
            return pd.factorize(outer + pd.factorize(values)[0])[0]

        wanted = partition(np.asarray(labels))
        columns = {column: self.frame[column].iloc[self.rows] for column in self.user_columns}
        alike = [
            column
            for column, values in columns.items()
            if pd.api.types.infer_dtype(values) != "mixed"
            and not values.hasnans
            and np.array_equal(partition(values), wanted)
        ]
        # A cluster's predictor may group the rows as its label does.
        alike.sort(key=lambda column: (column != name, columns[column].tolist() != list(labels)))
        return alike[0] if alike else self._add(name, pd.factorize(np.asarray(labels))[0] + 1.0)

    def grouping(self, name: str, labels: Array, within: Array | None = None) -> str:
        """The same, as a formula writes it."""
        return quote_name(self.grouping_column(name, labels, within))

    def _ranks(self, name: str, fit: ForeignFit, fresh: bool) -> str:
        """The user's own column will do if it has the fit's order."""
        if name in self.frame and not fresh:
            column = self.frame[name].iloc[self.rows]
            ordered = column.dtype.kind in "fiu" or getattr(column.dtype, "ordered", False)
            if ordered and np.array_equal(pd.factorize(column, sort=True)[0] + 1, fit.response):
                return quote_name(name)
        codes = fit.response.astype(int) - 1
        ranks = pd.Categorical.from_codes(codes, pd.Index(fit.categories), ordered=True)
        return quote_name(self._add(name, ranks))

    def response(self, model: Any, fit: ForeignFit, fresh: bool) -> str:
        names = model.endog_names if isinstance(model.endog_names, list) else [model.endog_names]
        if fit.categories:
            return self._ranks(names[0], fit, fresh)
        if fit.events is not None:
            entry = [] if fit.entry is None else [("entry", fit.entry)]
            parts = [*entry, (names[0], fit.response), ("status", 1.0 * fit.events)]
            written = (
                self.column(name, values, fresh)
                if fresh or self.holds(name, values)
                else quote_name(self.numbers_column(name, values))
                for name, values in parts
            )
            return f"Surv({', '.join(written)})"
        if fit.exposure is not None:
            counts = None if fresh else self.find(fit.response)
            return counts or self.column("events", fit.response, fresh)
        if fit.failures is None:
            return self.column(names[0], fit.response, fresh)
        first, second = names if len(names) == 2 else ("successes", "failures")
        successes = self.column(first, fit.response, fresh)
        return f"cbind({successes}, {self.column(second, fit.failures)})"

    def offsets(self, model: Any, fit: ForeignFit) -> Iterator[str]:
        if fit.exposure is not None:
            yield f"offset(log({quote_name(self.numbers_column('weight', fit.exposure))}))"
        if (offset := getattr(model, "offset", None)) is not None:
            if logged := self.find(np.exp(offset)):
                yield f"offset(log({logged}))"
            else:
                yield f"offset({self.find(offset) or self.column('offset', offset)})"
        if (exposure := getattr(model, "exposure", None)) is not None:
            amounts = np.exp(exposure)  # statsmodels keeps its logarithm
            yield f"offset(log({self.find(amounts) or self.column('exposure', amounts)}))"

    def predictors(self, formula: str) -> tuple[list[str], list[str]]:
        """The user's columns that a formula mentions: numbers, then categories."""
        right = formula.partition("~")[2]
        numbers: list[str] = []
        categories: list[str] = []
        for name in self.user_columns:
            word = rf"(?<![\w.]){re.escape(name)}(?![\w.(])(?!\s*=[^=])"
            if re.search(word, right):
                declared = re.search(rf"""\bC\(\s*(Q\(['"]|`)?{word}""", right)
                measured = self.frame[name].dtype.kind in "fiu" and not declared
                (numbers if measured else categories).append(name)
        return numbers, categories

    def keep_as_categories(self, names: Sequence[str]) -> None:
        """Text was text to statsmodels, even where it spells numbers or dates."""
        for name in names:
            if self.frame[name].dtype.kind == "O":
                self.frame[name] = self.frame[name].astype("category")


def column_names(model: Any) -> list[str]:
    """From the input, since `exog_names` gains other parameters' names during a fit."""
    original = model.data.orig_exog
    if isinstance(original, pd.DataFrame):
        return list(original.columns)
    if isinstance(original, pd.Series) and original.name is not None:
        return [str(original.name)]
    numbers = np.cumsum(~(model.exog == 1).all(axis=0))
    return [f"x{number}" for number in numbers]


def translated(formula: str) -> str:
    """A guess at the right side of a patsy or formulaic formula in ours. The caller tests it."""
    right = re.sub(r"\b(np|numpy)\.", "", formula.partition("~")[2])
    right = re.sub(rf"\bQ\(\s*{_QUOTED}\s*\)", lambda match: quote_name(match["text"]), right)
    right = _TREATMENT.sub(_releveled, right)
    return " ".join(re.sub(r"\bC\(", "factor(", right).split())


def _releveled(match: re.Match[str]) -> str:
    level = match[2].strip()
    quoted = level if re.fullmatch(_QUOTED, level) else f'"{level}"'
    return f"relevel(factor({match[1].strip()}), ref = {quoted})"


def _readable(name: str) -> str:
    """'C(year)[T.2020]' becomes 'year: 2020', as our own terms are labelled."""
    name = re.sub(r"\b(np|numpy)\.", "", name)
    if not _LEVEL.search(name):
        return name
    spaced = _LEVEL.sub(lambda m: f"{m[1] or m[2]}\0{m[3]}{m[4]}", name)
    return spaced.replace(":", " × ").replace("\0", ": ")
