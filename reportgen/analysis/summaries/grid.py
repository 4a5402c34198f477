"""The reference grid of emmeans (Lenth 2016): levels weigh equally, and numbers are at their means.

The whole grid grows as the product of all the factors' levels. A predictor is a sum of terms, so
each term is averaged over its own factors alone, which gives the same answer from far fewer rows.
Columns that are tied to others take only the values that the model's ties allow.
"""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import chain, product
from typing import Any

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.engine.fitting import Fitted
from reportgen.engine.model.identifiers import coarsening
from reportgen.engine.model.linked_levels import Linked
from reportgen.inference.changes import apart_from, quantile_rows, written_value
from reportgen.inference.new_rows import LinearPredictor, columns_at, linear_predictors
from reportgen.inputs.config import Config
from reportgen.inputs.formula import factor_codes
from reportgen.inputs.formula.values import Value, from_series, to_series

# A value for each of some columns: a level's place, or a number. Dates are days.
Setting = Mapping[str, float]
_Block = tuple[tuple[str, ...], tuple[tuple[str, float], ...]]
_CUTS = 0.1, 0.5, 0.9


@dataclass(frozen=True)
class Levels:
    """A column that is read as categories. `codes` (n,) index its `names`, and `sizes` count
    each level's rows or trials."""

    names: tuple[str, ...]
    codes: Array
    sizes: Array

    @cached_property
    def first_rows(self) -> Array:
        return np.unique(self.codes, return_index=True)[1]


@dataclass(frozen=True)
class ReferenceGrid:
    """With `observed_only`, a number takes only values that the data have, as a term such as
    factor(round(x)) needs. A number with two values counts as a factor, as in emmeans."""

    fitted: Fitted
    config: Config
    levels: Mapping[str, Levels]
    numbers: Mapping[str, Array]
    observed_only: bool = False

    @classmethod
    def of(cls, fitted: Fitted, config: Config) -> "ReferenceGrid":
        frame, ties = fitted.model.frame, fitted.model.ties
        spans = (span for design in fitted.model.designs.values() for span in design.spans)
        levels, numbers = {}, {}
        for column in ties.free(column for columns, _ in spans for column in columns):
            if ties.is_categorical(column):
                codes, names = factor_codes(frame[column])
                levels[column] = Levels(names, codes, np.bincount(codes, ties.sizes))
            else:
                numbers[column] = from_series(frame[column]).data
        return cls(fitted, config, levels, numbers)

    def on_observed_values(self) -> "ReferenceGrid":
        return replace(self, observed_only=True)

    @cached_property
    def held(self) -> dict[str, float]:
        return {c: float(self.usable(c, values.mean())) for c, values in self.numbers.items()}

    @cached_property
    def held_by_level(self) -> dict[str, tuple[str, Array]]:
        """A number whose range a factor cuts into pieces: that factor, and its mean in each."""
        held = {}
        for column, values in self.numbers.items():
            for factor in apart_from(self.fitted.model, column)[:1]:
                codes = self.levels[factor].codes
                means = np.bincount(codes, values) / np.bincount(codes)
                if factor in (ties := self.fitted.model.ties).split and column in ties.amounts:
                    levels = ties.frame[factor].iloc[self.levels[factor].first_rows]
                    means = np.array([ties.amounts_in(column, level)[0].mean() for level in levels])
                held[column] = factor, self.usable(column, means)
        return held

    def usable(self, column: str, values: Array | float) -> Array:
        """The `values` themselves, or under `observed_only` the nearest that the data have."""
        if not self.observed_only:
            return np.asarray(values)
        seen = np.unique(self.numbers[column])
        return seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, values)]

    def cuts(self, column: str) -> dict[float, str]:
        """Where a column is held while another moves: each level, or three percentiles."""
        if column in self.levels:
            return dict(enumerate(self.levels[column].names))
        values = self.numbers[column]
        cuts = np.unique(values[quantile_rows(values, self.fitted.model.ties.sizes, _CUTS)])
        if len(cuts) == 1:
            cuts = np.union1d(cuts, self.rounded(column, np.array([values.min(), values.max()])))
        elif self.is_date(column):
            cuts = max(np.unique(self.rounded(column, cuts)), cuts, key=len)
        return {value: self.text(column, value) for value in cuts.tolist()}

    def rounded(self, column: str, values: Array) -> Array:
        """Usable values near these, none of which is one person's own."""
        frame = self.fitted.model.frame
        rounding = coarsening(self.config, frame, frame[column].to_numpy())
        if self.is_date(column):
            dates = pd.Series(rounding.nearest(self._column(column, values).to_numpy()))
            return self.usable(column, from_series(dates).data)
        return self.usable(column, rounding.fine.nearest(values))

    def is_one_person(self, setting: Setting) -> bool:
        """Whether just one row has these levels, so that their mean could be its very value."""
        asked = self.config.report.identifiers == "show"
        if asked or self.fitted.model.family.discrete or not setting.keys() <= self.levels.keys():
            return False
        rows = np.all([self.levels[c].codes == code for c, code in setting.items()], axis=0)
        return bool(self.fitted.model.ties.sizes[rows].sum() == 1)

    def is_date(self, column: str) -> bool:
        return self.fitted.model.frame[column].dtype.kind == "M"

    def text(self, column: str, value: float, *, alone: bool = False) -> str:
        """A number that stands `alone` needs no digits to tell it from its neighbours."""
        if column in self.levels:
            return self.levels[column].names[int(value)]
        if not self.is_date(column):
            spread = max(float(self.numbers[column].std()), min(abs(value), 10) * alone)
            return written_value(value, (0, spread), False)
        ends = self.numbers[column].min(), self.numbers[column].max()
        date, *both = self._column(column, np.array([value, *ends]))
        return written_value(date, both, True)

    def shown(self, column: str, value: float) -> str:
        """The `text`, or the label that the config gives to it."""
        return self.config.level_label(column, self.text(column, value))

    def values_at(self, settings: Sequence[Setting]) -> list[dict[str, Any]]:
        """Settings that all name the same columns, as the data hold their values."""
        columns = {
            column: self._column(column, np.array([s[column] for s in settings])).tolist()
            for column in settings[0]
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def predictors(self, views: Sequence[Sequence[Setting]]) -> list[dict[str, LinearPredictor]]:
        """The linear predictors of each view, whose settings all name the same columns. Raises
        FormulaError where a term has no value."""
        model, rows = self.fitted.model, list[Setting]()
        blocks: dict[_Block, tuple[slice, Array]] = {}

        def block_of(variables: tuple[str, ...], setting: Setting) -> _Block:
            """This setting, with every possible combination of the term's other factors."""
            linked = (group.columns for group in self._linked_to(variables))
            given = {c: setting[c] for c in chain(variables, *linked) if c in setting}
            key = variables, tuple(given.items())
            if key not in blocks:
                cells, shares = self._cells(variables, given)
                blocks[key] = slice(len(rows), len(rows) + len(cells)), shares
                rows.extend(cells)
            return key

        terms = [
            (part, self._with_pieces(model.ties.free(variables)), span)
            for part, design in model.designs.items()
            for variables, span in design.spans
        ]
        wanted = [[[block_of(term[1], s) for s in view] for term in terms] for view in views]
        columns = {part: at.matrix for part, at in columns_at(model, self._frame(rows)).items()}
        linear = []
        for view, by_term in zip(views, wanted, strict=True):
            means = {p: np.zeros((len(view), c.shape[1])) for p, c in columns.items()}
            for (part, _, span), keys in zip(terms, by_term, strict=True):
                averaged = {k: blocks[k][1] @ columns[part][blocks[k][0], span] for k in set(keys)}
                means[part][:, span] = [averaged[key] for key in keys]
            linear.append(linear_predictors(self.fitted, means))
        return linear

    def _with_pieces(self, variables: tuple[str, ...]) -> tuple[str, ...]:
        factors = (self.held_by_level[c][0] for c in variables if c in self.held_by_level)
        return tuple(dict.fromkeys([*variables, *factors]))

    def _linked_to(self, variables: Sequence[str]) -> list[Linked]:
        linked = self.fitted.model.ties.linked
        return [group for group in linked if not set(variables).isdisjoint(group.columns)]

    def _cells(self, variables: Sequence[str], given: Setting) -> tuple[list[Setting], Array]:
        """The rows that one term is averaged over, and their shares."""
        choices: list[tuple[Sequence[Setting], Array]] = []
        settled = set(given)
        for group in self._linked_to(variables):
            chosen = group.matching({c: int(given[c]) for c in group.columns if c in given})
            if len(chosen):  # otherwise the combination is left to show as aliased
                shares = group.equal_shares(chosen)
                choices.append((group.cells.iloc[chosen].to_dict("records"), shares))
                settled.update(group.columns)
        for column in (c for c in variables if c in self.levels and c not in settled):
            shares = self.levels[column].sizes
            by_rows = column in self.fitted.model.ties.required  # whose levels do not cross
            levels = [{column: code} for code in range(len(shares))]
            choices.append((levels, shares if by_rows else np.ones(len(shares))))
        cells = [
            dict(ChainMap(*map(dict, cell), dict(given)))
            for cell in product(*(c for c, _ in choices))
        ]
        for column in (self.held_by_level.keys() & variables) - settled:
            factor, means = self.held_by_level[column]
            cells = [cell | {column: means[int(cell[factor])]} for cell in cells]
        shares = reduce(np.kron, (shares for _, shares in choices), np.ones(1))
        return list(cells), shares / shares.sum()

    def _frame(self, rows: Sequence[Setting]) -> pd.DataFrame:
        """Columns that a row does not set matter to other terms alone, and need only be valid."""
        frame = self.fitted.model.frame
        usual = self.held | {column: levels.codes[0] for column, levels in self.levels.items()}
        columns = {
            column: self._column(column, np.array([row.get(column, value) for row in rows])).array
            for column, value in usual.items()
        }
        ties = self.fitted.model.ties
        columns |= {
            c: frame[c].mean() for c, follower in ties.followers.items() if follower.rule is None
        }
        return ties.completed(frame.iloc[np.zeros(len(rows), dtype=int)].assign(**columns), usual)

    def _column(self, column: str, values: Array) -> pd.Series:
        source = self.fitted.model.frame[column]
        if column in self.levels:
            return source.iloc[self.levels[column].first_rows[values.astype(int)]]
        value = Value("date" if self.is_date(column) else "number", values)
        return to_series(value, pd.RangeIndex(len(values))).astype(source.dtype)
