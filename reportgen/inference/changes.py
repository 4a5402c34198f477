"""The changes to the predictors whose effects are reported, and compared between models."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.privacy import Coarsening
from reportgen.engine.model import Model
from reportgen.engine.model.exposures import exposures
from reportgen.engine.model.follow_up import counted_rows
from reportgen.inference.levels import control_level
from reportgen.inference.new_rows import Predicted
from reportgen.inference.overlap import (
    common_range,
    has_narrow_level,
    lie_apart,
    lie_far_apart,
    shared_border,
)
from reportgen.inputs.formula import Design, Term, factor_codes

# A column, and the value to give it.
Setting = tuple[str, Any]
# A column, and the least and the greatest of its values to keep.
Window = tuple[str, Any, Any]


def value_in(column: pd.Series, value: Any) -> Any:
    """`value` as this column would hold it, or None if it cannot. Models may read one column in
    different ways, as numbers or as labels."""
    if column.dtype != "category":
        if not isinstance(value, str):
            return value
        number = pd.to_numeric(value, errors="coerce")
        return None if pd.isna(number) or column.dtype.kind != "f" else float(number)
    levels = column.cat.categories
    if value in levels or not isinstance(value, float):
        return value if value in levels else None
    return next(iter(levels[pd.to_numeric(levels, errors="coerce") == value]), None)


@dataclass(frozen=True)
class Shift:
    """In the place of a value: each row's own, `times` as great or `plus` so much. It stops
    at any `limits`."""

    plus: Any = None
    times: float = 1.0
    limits: tuple[Any, Any] | None = None

    def of(self, values: pd.Series) -> pd.Series:
        scaled = values if self.times == 1 else values * self.times
        moved = scaled if self.plus is None else scaled + self.plus
        return moved.clip(*self.limits) if self.limits else moved


@dataclass(frozen=True)
class Change:
    """`column` moves from the value `before` to that `after`, with others `held`. What is
    `predicted` is averaged over the rows `within` some levels, and in all its `windows`."""

    column: str
    name: str
    before: Any
    after: Any
    texts: tuple[str, str]  # the two values, as a reader sees them
    held: tuple[Setting, ...] = ()
    where: str = ""  # what is held or kept, in words
    windows: tuple[Window, ...] = ()
    within: tuple[Setting, ...] = ()
    predicted: Predicted = "mean"

    @property
    def label(self) -> str:
        before, after = self.texts
        return f"{self.name}: {after} against {before}" + f", where {self.where}" * bool(self.where)

    @property
    def ends(self) -> list[tuple[Setting, ...]]:
        return [((self.column, value), *self.held) for value in (self.before, self.after)]


def _designs(model: Model) -> list[Design]:
    return [model.designs[part] for part in "mz" if part in model.designs]


def terms_with(model: Model, column: str) -> list[Term]:
    """The terms through which a predictor moves the model's expected response."""
    return [term for term in model.ties.terms if column in model.ties.free(term.variables)]


def partners(model: Model, column: str) -> list[str]:
    """The predictors that one interacts with."""
    shared = (
        model.ties.free(term.variables) for term in terms_with(model, column) if not _is_sum(term)
    )
    return list(dict.fromkeys(other for columns in shared for other in columns if other != column))


def _is_sum(term: Term) -> bool:
    """I(a - b) has two columns, but neither's effect depends on the other."""
    if len(term.nodes) != 1 or not term.nodes[0].is_call("I"):
        return False
    inner = [node for node in term.nodes[0].children[0].walk() if len(node.columns) > 1]
    return all(node.kind == "brackets" or node.is_binary("+", "-") for node in inner)


def apart_from(model: Model, column: str) -> list[str]:
    """The predictors with which it does not overlap, among those that its effect depends on."""
    amounts = model.ties.amounts
    others = (other for other in partners(model, column) if amounts.get(other) != column)
    apart = [other for other in others if lie_apart(model, column, other)]
    return list(dict.fromkeys([*apart, *filter(None, [amounts.get(column)])]))


def lacking_overlap(model: Model, column: str) -> list[str]:
    """The predictors over whose whole range a change in this one cannot be averaged. With no
    interaction the model itself bridges a small gap, so only levels that do not even meet count."""
    numbers = _adjusted_for(model, column)
    far_apart = (number for number in numbers if lie_far_apart(model, column, number))
    return list(dict.fromkeys([*apart_from(model, column), *far_apart]))


def _adjusted_for(model: Model, factor: str) -> list[str]:
    """The numbers that stay as they are while a factor's level changes."""
    ties = model.ties
    if not ties.is_categorical(factor):
        return []
    return [number for number in ties.numbers if number not in ties.amounts]


def is_curved(model: Model, column: str) -> bool:
    """Whether a number's effect can turn, by a smooth or by several columns of its own."""
    for design in _designs(model):
        terms = (term for term in design.terms if model.ties.free(term.variables) == (column,))
        size = sum(len(term.columns) for term in terms)
        if column in design.numerics and (column in design.smoothed or size > 1):
            return True
    return False


def is_in_offset(model: Model, column: str) -> bool:
    offsets = (offset for design in _designs(model) for offset in design.offsets)
    return any(column in model.ties.free(offset.variables) for offset in offsets)


def has_rates(model: Model) -> bool:
    """Whether an offset is an exposure, to which a row's mean is proportional."""
    is_proportional = model.spec.link == "log" and not model.family.has_trials
    return is_proportional and bool(model.designs["m"].offsets)


def sizes_along(model: Model, column: str) -> Array:
    """What each row counts for in a predictor's quantiles and spread."""
    sizes = model.ties.sizes if is_in_offset(model, column) else exposures(model)
    return sizes * counted_rows(model)


def is_of_one_row(model: Model, change: Change) -> bool:
    """Whether one of its averages is of a level with one row, and so could be its measurement."""
    if model.family.discrete or not model.ties.is_categorical(change.column):
        return False
    column = model.frame[change.column]
    ends = (column == value_in(column, end) for end in (change.before, change.after))
    return any(model.ties.sizes[rows].sum() == 1 for rows in ends)


def rows_within(model: Model, windows: Sequence[Window]) -> Array:
    """Whether each row lies within them all. None does where a window has no ends, or the model
    does not read its column as a number."""
    rows = np.ones(len(model.frame), dtype=bool)
    for column, low, high in windows:
        is_known = low is not None and column in model.ties.numbers
        rows &= model.frame[column].between(low, high).to_numpy() if is_known else False
    return rows


def rows_of(model: Model, change: Change) -> Array:
    """Whether each row is among those that it is averaged over."""
    rows, frame = rows_within(model, change.windows), model.frame
    for column, level in change.within:
        rows &= (
            (frame[column] == value_in(frame[column], level)).to_numpy()
            if column in frame
            else False
        )
    return rows


def is_settable(model: Model, column: str) -> bool:
    """Whether a predictor can be given two values in turn, with the rest of the row possible."""
    ties = model.ties
    unknown = not ties.can_move([column])
    if only_modifies(model, column):
        return False
    return not (column in ties.nested or column in ties.reference_dummies or unknown)


def only_modifies(model: Model, column: str) -> bool:
    """Whether the strata's baselines take in its own effect, so that it can only change another's.
    It is in strata(), or it interacts and was matched on."""
    if (strata := model.designs["m"].strata) is None or column not in model.frame:
        return False
    return column in strata.variables or bool(
        partners(model, column) and model.frame[column].groupby(strata.codes).nunique().max() == 1
    )


class PredictorColumns:
    """The predictors of some `models`, over the source `rows` that they all have, but for any
    `nuisance` factors."""

    def __init__(
        self,
        models: Sequence[Model],
        rows: pd.Index,
        labels: Mapping[str, str],
        nuisance: Collection[str] = (),
    ) -> None:
        self._models, self._labels = models, labels
        designs = [design for model in models for design in _designs(model)]
        self._factors = {column for design in designs for column in design.factors}
        self._references = {k: v for d in reversed(designs) for k, v in d.reference_levels.items()}
        self._places = models[0].frame.index.get_indexer(rows)
        self.columns: dict[str, pd.Series] = {}
        for model in models:
            for column in model.ties.free(c for term in model.ties.terms for c in term.variables):
                if (
                    column in model.frame
                    and column not in (*self.columns, *nuisance)
                    and is_settable(model, column)
                ):
                    self.columns[column] = model.frame[column].loc[rows]
                    if control := control_level(model, column):
                        self._references[column] = control

    def changes(self) -> list[Change]:
        """Each level against the first, and each number from its lower quartile to its upper."""
        return [self._possible(c) for column in self.columns for c in self._plain(column)]

    def feasible(self, change: Change) -> Change:
        """Any change, confined as these are, unless it says itself where to compare."""
        series, settled = self.columns[change.column], {*dict(change.held), *dict(change.within)}
        if all(series.isin([end]).any() for end in (change.before, change.after)):
            limits = {
                n: model for n, model in self._limits(change.column).items() if n not in settled
            }
            nowhere = replace(change, windows=tuple((number, None, None) for number in limits))
            change = self._in_common(change, limits) or nowhere
        return self._possible(change)

    def _plain(self, column: str) -> list[Change]:
        """Where a factor's levels differ in their ranges, each pair is compared where both occur.
        A level that shares none with the first is also compared with one that it does."""
        steps = self._steps(column, 0.25, 0.75)
        if not (limits := self._limits(column)):
            return steps
        changes = []
        for k, step in enumerate(steps):
            earlier = (
                replace(step, before=s.after, texts=(s.texts[1], step.texts[1])) for s in steps[:k]
            )
            if change := self._in_common(step, limits):
                changes.append(change)
            else:
                nowhere = replace(step, windows=tuple((number, None, None) for number in limits))
                possible = filter(None, (self._in_common(each, limits) for each in earlier))
                changes += [nowhere, *islice(possible, 1)]
        return changes

    def _limits(self, factor: str) -> dict[str, Model]:
        """The numbers that limit its comparisons, each with a model in which it does."""
        return {
            number: model
            for model in reversed(self._models)
            for number in _adjusted_for(model, factor)
            if number in lacking_overlap(model, factor)
            or (number in partners(model, factor) and has_narrow_level(model, factor, number))
        }

    def _in_common(self, change: Change, limits: Mapping[str, Model]) -> Change | None:
        """Over the rows where both its levels occur, or else where they meet."""
        for number, model in limits.items():
            factor, values = change.column, model.frame[number]
            levels = [value_in(model.frame[factor], end) for end in (change.before, change.after)]
            if window := common_range(model, factor, number, levels):
                low, high = (self._text(number, values, end) for end in window)
                text = low if low == high else f"from {low} to {high}"
                where = (
                    f"{change.where} and " * bool(change.where) + f"{self._label(number)} is {text}"
                )
                change = replace(change, where=where, windows=(*change.windows, (number, *window)))
            elif (border := shared_border(model, factor, number, levels)) is not None:
                (change,) = self._where(
                    [change], {number: (border, self._text(number, values, border))}
                )
            else:
                return None
        return change

    def _text(self, number: str, values: pd.Series, value: Any) -> str:
        ends = list(self._values(number, 0.25, 0.75)) if number in self.columns else []
        both = ends if len(ends) == 2 else [values.min(), values.max()]
        return written_value(value, both, isinstance(value, pd.Timestamp))

    def telling_changes(self) -> list[Change]:
        """The same, but in two halves for a curve, whose quartiles can straddle a hump, and level
        by level where a factor cuts a number's range into pieces."""
        return [self._possible(c) for column in self.columns for c in self._telling(column)]

    def _possible(self, change: Change) -> Change:
        """With any 0/1 columns held where they must be, for both its ends to exist."""
        required = (model.ties.required.get(change.column, {}) for model in self._models)
        free = self.columns.keys() - {*dict(change.held), *dict(change.within)}
        held = {c: value for values in required for c, value in values.items() if c in free}
        texts = {c: (value, self._values(c, 0, 1)[value]) for c, value in held.items()}
        change = self._where([change], texts)[0] if held else change
        if any(is_in_offset(model, change.column) for model in self._models):
            where = f"{change.where} and " * bool(change.where) + "the offset is unchanged"
            return replace(change, where=where)
        return change

    def _telling(self, column: str) -> list[Change]:
        model = self._models[0]
        apart = apart_from(model, column)
        if apart and {*apart} <= {*self.columns} and not model.ties.is_categorical(column):
            return list(self._by_level(column, apart))
        if self._is_number(column) and any(is_curved(m, column) for m in self._models):
            halves = [*self._steps(column, 0.1, 0.5), *self._steps(column, 0.5, 0.9)]
            if len(set(self._quantiles(column, [0.1, 0.5, 0.9]))) == 3:
                median = max(
                    halves[0].texts[1], halves[1].texts[0], key=lambda t: len(t.strip("0"))
                )
                texts = (halves[0].texts[0], median), (median, halves[1].texts[1])
                return [replace(half, texts=pair) for half, pair in zip(halves, texts, strict=True)]
        return self._plain(column)

    def _by_level(self, column: str, factors: Sequence[str]) -> Iterator[Change]:
        for levels in product(*(self._values(factor, 0, 1).items() for factor in factors)):
            held = dict(zip(factors, levels, strict=True))
            rows = np.all([self.columns[f] == level for f, (level, _) in held.items()], axis=0)
            if rows.any():
                yield from self._where(self._steps(column, 0.25, 0.75, rows), held)

    def finer_changes(self) -> Iterator[Change]:
        """Where the models differ in a curve or an interaction, which an average could hide: the
        two halves of a number's range, and each change at set values of the other columns."""
        for column in self.columns:
            having = [model for model in self._models if terms_with(model, column)]
            terms = [
                {
                    t.name: sorted({*m.ties.free(t.variables)} - {column})
                    for t in terms_with(m, column)
                }
                for m in having
            ]
            curves = {frozenset(name for name in by_term if not by_term[name]) for by_term in terms}
            if len(curves) > 1 and self._is_number(column):
                yield from self._steps(column, 0.1, 0.5)
                yield from self._steps(column, 0.5, 0.9)
            crossed = [{tuple(others) for others in by_term.values()} for by_term in terms]
            for others in sorted(set.union(*crossed) - set.intersection(*crossed) - {()}):
                yield from self._within(column, [name for name in others if name in self.columns])

    def _within(self, column: str, others: Sequence[str]) -> Iterator[Change]:
        for values in product(*(self._values(name, 0.1, 0.9).items() for name in others)):
            held = dict(zip(others, values, strict=True))
            yield from self._where(self._steps(column, 0.25, 0.75), held)

    def _where(self, steps: Sequence[Change], held: Mapping[str, tuple[Any, str]]) -> list[Change]:
        where = " and ".join(f"{self._label(name)} is {text}" for name, (_, text) in held.items())
        settings = tuple((name, value) for name, (value, _) in held.items())
        return [
            replace(
                step,
                held=step.held + settings,
                where=f"{step.where} and " * bool(step.where) + where,
            )
            for step in steps
        ]

    def _steps(
        self, column: str, low: float, high: float, rows: Array | None = None
    ) -> list[Change]:
        (before, first), *rest = self._values(column, low, high, rows).items()
        name = self._label(column)
        return [Change(column, name, before, after, (first, text)) for after, text in rest]

    def _values(
        self, column: str, low: float, high: float, rows: Array | None = None
    ) -> dict[Any, str]:
        """The value and a text for each level, the reference first, or for two quantiles."""
        series = self.columns[column]
        if self._is_number(column):
            ends = self._quantiles(column, [low, high], rows)
            rest = (series != ends[0]).to_numpy() & (True if rows is None else rows)
            if ends[0] == ends[1] and rest.any():
                ends = sorted([ends[0], *self._quantiles(column, [0.5], rest)])
            if dated := series.dtype.kind == "M":
                ends = _round_dates(series, ends)
            return {end: written_value(end, ends, dated) for end in ends}
        codes, names = factor_codes(series)
        present, first = np.unique(codes, return_index=True)
        levels = zip(series.iloc[first].tolist(), (names[code] for code in present), strict=True)
        return dict(sorted(levels, key=lambda level: level[1] != self._references.get(column)))

    def _quantiles(
        self, column: str, shares: Sequence[float], rows: Array | None = None
    ) -> list[Any]:
        chosen = slice(None) if rows is None else rows
        series = self.columns[column][chosen]
        sizes = sizes_along(self._models[0], column)[self._places][chosen]
        return series.iloc[quantile_rows(series.to_numpy(), sizes, shares)].tolist()

    def _is_number(self, column: str) -> bool:
        return column not in self._factors and self.columns[column].dtype.kind in "fM"

    def _label(self, column: str) -> str:
        return self._labels.get(column, column)


def quantile_rows(values: Array, sizes: Array, shares: Sequence[float]) -> Array:
    """The rows whose values are nearest to these quantiles, where each counts `sizes` times."""
    order = np.argsort(values, kind="stable")
    ends = np.cumsum(sizes[order])
    return order[np.searchsorted(ends, np.round(np.multiply(shares, ends[-1] - 1)), side="right")]


def _round_dates(column: pd.Series, dates: Sequence[pd.Timestamp]) -> list[pd.Timestamp]:
    """A quantile may be one person's birth date, so a round date near it takes its place."""
    rounding = replace(Coarsening.of(column.to_numpy()), shared=np.empty(0))
    rounded = rounding.nearest(pd.Series(dates).to_numpy(column.dtype))
    return list(map(pd.Timestamp, rounded)) if rounded[0] != rounded[-1] else list(dates)


def written_value(value: Any, both: Sequence[Any], date: bool) -> str:
    """To three digits of the gap between `both`, and never as a power of ten."""
    if date:
        return (
            f"{value:%Y-%m-%d}" if both[0].date() != both[1].date() else f"{value:%Y-%m-%d %H:%M}"
        )
    gap = abs(both[1] - both[0]) or 1
    places = 2 - int(np.floor(np.log10(gap)))
    if abs(value) > 1e-6 * gap:  # under a logarithm, a small value's own digits matter
        figures = 3 if float(f"{value:.3g}") == value else 2  # a dose of 6.25 is written whole
        places = max(places, figures - 1 - int(np.floor(np.log10(abs(value)))))
    return np.format_float_positional(round(value, places) + 0.0, trim="-")
