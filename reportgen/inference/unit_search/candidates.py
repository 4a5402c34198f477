"""The table's columns that could group a model's rows, or put them in order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.model import Model
from reportgen.engine.model.censored import event_rows
from reportgen.inference import blocks
from reportgen.inference.unit_search.predictors import crossing
from reportgen.inputs.config import Config
from reportgen.inputs.data import Dataset
from reportgen.inputs.data.column_names import (
    coordinate_pair,
    names_amount,
    names_bands,
    names_calendar,
    names_time,
    names_units,
)
from reportgen.inputs.formula.values import as_numbers

# Below this ratio, even errors that were wholly alike would leave a test under 7.5%.
NOTABLE_RATIO = 1.2
BEYOND_CHANCE = 3.5
FEW, SEVERAL, MANY = 4, 8, 12  # groups
_FEWEST_GROUPS = 3
_MOST_LONE_VALUES = 0.05  # as a share of the values
_FEWEST_ROWS_IN_A_GROUP = 1.1  # on average
_MOST_MISSING = 0.5
_FEWEST_PLACES = 12
_FEWEST_AT_A_TIME, _FEWEST_AT_A_SITE = 2, 5  # rows, on average
_SCHEDULED = 0.6  # the coefficient of variation of the rows at each time
_MOST_MEASUREMENTS = 50
# Groups that chance fills have sizes whose variance is at least their mean.
_EVEN = 0.25
# Bands fill at least this share of a column's range. Clusters leave gaps.
_FILLED = 0.25


@dataclass(frozen=True, eq=False)
class GroupingColumn:
    """A column with repeated values, or a nested factor with its outer `columns`.

    `numbers` are the groups' `values`, if those are numbers or dates. A `measure` is a
    quantity, and no code. A `declared` one is the config's id, or is named as units are. Labels
    count as a measure if they `may_be_bands` of one.
    """

    columns: tuple[str, ...]
    grouping: Grouping
    values: pd.Series
    numbers: Array | None
    measure: bool
    declared: bool
    is_time: bool
    in_model: bool
    is_id: bool = False
    may_be_bands: bool = False

    @property
    def name(self) -> str:
        return ":".join(self.columns)

    @property
    def count(self) -> int:
        return self.grouping.size

    @cached_property
    def is_even(self) -> bool:
        """Whether its groups are as alike in size as only a design makes them."""
        return are_even(self.grouping.counts)

    @property
    def may_be_sites(self) -> bool:
        """Whether a measure's ties could be sites, and not just the rounding of its last digit."""
        is_sparse = self.numbers is not None and not _fill_a_grid(self.numbers)
        return self.is_even or (is_sparse and self.grouping.counts.mean() >= _FEWEST_AT_A_SITE)

    def has_runs(self, levels: Grouping) -> bool:
        """Whether its codes are numbers, of which each of these `levels` takes one run."""
        if self.numbers is None:
            return False
        return levels.size > int(np.count_nonzero(np.diff(levels.codes[np.argsort(self.numbers)])))

    @property
    def counts_from_one(self) -> bool:
        numbers = self.numbers
        return numbers is not None and np.array_equal(np.sort(numbers), 1 + np.arange(self.count))

    def cuts(self, values: Array, strata: Array | None = None, filled: float = _FILLED) -> bool:
        """Whether its groups are bands of `values`, within each of the `strata`. Bands do not
        overlap, and cover at least the `filled` share of the range."""
        lows, highs = np.full(self.count, np.inf), np.full(self.count, -np.inf)
        np.minimum.at(lows, self.grouping.codes, values)
        np.maximum.at(highs, self.grouping.codes, values)
        stratum = np.zeros(self.count, int)
        stratum[self.grouping.codes] = 0 if strata is None else strata
        order = np.lexsort([lows, stratum])
        gaps = (lows[order][1:] - highs[order][:-1])[np.diff(stratum[order]) == 0]
        if not len(gaps) or gaps.min() <= 0:
            return False
        covered = np.sum(highs - lows)
        return bool(covered >= filled * (covered + gaps.sum()))


@dataclass(frozen=True, eq=False)
class Order:
    """Times, or places on a map. `positions` is (n, dimensions), and NaN where it is not known.
    It is `declared` if the config, its type or its name says what it is."""

    columns: tuple[str, ...]
    positions: Array
    declared: bool
    degrees: bool = False

    @property
    def is_time(self) -> bool:
        return len(self.columns) == 1

    @cached_property
    def places(self) -> blocks.Places:
        return blocks.Places.of(self.positions)

    @property
    def can_be_cut(self) -> bool:
        return self.places.count >= _FEWEST_PLACES


@dataclass(frozen=True)
class Candidates:
    """Two groups are too few for `groupings`, but enough for `series`."""

    series: list[GroupingColumn]
    orders: list[Order]
    columns: Mapping[str, pd.Series]

    @classmethod
    def of(cls, model: Model, dataset: Dataset, config: Config) -> "Candidates":
        columns = _columns(model, dataset, config)
        groupings = _with_bands_marked(list(_groupings(model, columns, config)), columns)
        return cls(list(groupings), list(_orders(model, columns, config)), columns)

    @property
    def groupings(self) -> list[GroupingColumn]:
        return [column for column in self.series if column.count >= _FEWEST_GROUPS]


def are_even(sizes: Array, share: float = _EVEN) -> bool:
    return bool(sizes.var() <= share * (sizes.mean() - 1))


def ties_are_groups(name: str, values: Array) -> bool:
    """Whether rows that share a number share a site or a time. Ages tie because they fill the grid
    of their last digit, and a rating leaves many values to one row."""
    distinct, sizes = np.unique(values, return_counts=True)
    if names_time(name) or are_even(sizes):
        return True
    return not _fill_a_grid(distinct) and bool(np.mean(sizes == 1) <= _MOST_LONE_VALUES)


def _fill_a_grid(distinct: Array) -> bool:
    gaps = np.diff(np.sort(distinct[np.isfinite(distinct)]))
    return bool(len(gaps) and np.median(gaps) < 1.5 * gaps.min())


def _columns(model: Model, dataset: Dataset, config: Config) -> dict[str, pd.Series]:
    """In the model's order of rows, and in the order of their names."""
    others = dataset.others.reindex(model.source_rows).set_axis(model.frame.index)
    apart = {*model.response.variables, model.spec.weights, model.spec.frequencies}
    columns = {**dict(others.items()), **dict(model.frame.items())}
    return {
        name: columns[name]
        for name in sorted(columns.keys() - apart)
        if columns[name].isna().mean() <= _MOST_MISSING
        if not (model.has_event_times and _tells_of_follow_up(model, name, columns[name], config))
    }


def _tells_of_follow_up(model: Model, name: str, column: pd.Series, config: Config) -> bool:
    """Whether a column may say when or how a row ended, as a date of death, a cause or the number
    of an episode does. Rows that share such a value are alike because of their events."""
    formulas = model.spec.formulas().values()
    if any(name in formula.right.columns for formula in formulas) or names_units(name):
        return False
    if name in (config.design.time, *model.spec.cluster_columns, model.subjects.column):
        return False
    if column.dtype.kind == "M" or names_time(name):
        return True
    levels = Grouping(pd.factorize(column, use_na_sentinel=False)[0])
    assert model.response.censoring is not None
    told = event_rows(model.response), model.response.values, model.response.censoring.entry
    return any(
        levels.within(Grouping(pd.factorize(values)[0])) is not None
        for values in told
        if values is not None and np.ptp(values.astype(float))
    )


def _groupings(
    model: Model, columns: Mapping[str, pd.Series], config: Config
) -> Iterator[GroupingColumn]:
    rows = model.source_rows.to_numpy()
    used = {name for formula in model.spec.formulas().values() for name in formula.variables}
    # Rows that only repeat each other count as one, as they do under `frequencies`.
    distinct = Grouping(_row_codes(model.frame[sorted(used.intersection(model.frame))]))
    most = len(np.unique(rows)) / _FEWEST_ROWS_IN_A_GROUP
    predictors = {name for term in model.ties.terms for name in term.variables}
    slopes = {name for design in model.designs.values() for name in design.numerics}
    for name, column in columns.items():
        codes, levels = pd.factorize(column)
        if len(levels) > most:
            continue
        is_id = config.data is not None and name == config.data.id
        # A row with no subject belongs with no other. Among categories, a blank is one more.
        are_apart = (is_id or names_units(name)) and len(levels) >= SEVERAL
        codes = np.where(codes < 0, len(levels) + rows * are_apart, codes)
        names: tuple[str, ...] = (name,)
        for outer in model.ties.nested.get(name, ()):
            outer_codes = pd.factorize(columns[outer])[0]
            if Grouping(codes).within(Grouping(outer_codes)) is None:
                codes, names = codes * (outer_codes.max() + 1) + outer_codes, (outer, *names)
        grouping = Grouping(pd.factorize(codes)[0])
        if not 1 < grouping.size <= most:
            continue
        repeats = crossing(grouping, distinct).size >= _FEWEST_ROWS_IN_A_GROUP * grouping.size
        # An amount that is often zero has one large group, and its other values hardly repeat.
        others = len(rows) - grouping.counts.max()
        repeats &= others >= _FEWEST_ROWS_IN_A_GROUP * (grouping.size - 1)
        if not (repeats or is_id or names_units(name)):
            continue
        values = column.iloc[np.unique(grouping.codes, return_index=True)[1]]
        numbers = as_numbers(values) if column.dtype.kind in "fM" and not names[1:] else None
        is_time = _is_time(name, column, config)
        fractions = numbers is not None and bool(np.nansum(numbers % 1))
        is_amount = fractions or (numbers is not None and names_amount(name))
        measure = not is_id and (name in slopes or column.dtype.kind == "M" or is_amount)
        declared = is_id or (names_units(name) and not measure)
        yield GroupingColumn(
            names, grouping, values, numbers, measure, declared, is_time, name in predictors, is_id
        )


def _row_codes(frame: pd.DataFrame) -> Array:
    return np.asarray(pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0])


def _is_time(name: str, column: pd.Series, config: Config) -> bool:
    if config.design.time:
        return name == config.design.time
    if column.dtype.kind != "f" or not names_time(name):
        return column.dtype.kind == "M" or names_time(name)
    # An amount, such as hours worked, has such a name too, but lies on no schedule.
    values, sizes = np.unique(column.dropna(), return_counts=True)
    is_shared = sizes.mean() >= _FEWEST_AT_A_TIME and sizes.std() <= _SCHEDULED * sizes.mean()
    is_whole = not np.any(values % 1)
    if is_whole and names_calendar(name):
        return True
    is_series = sizes.max() == 1 and is_regular(values)
    return bool((is_series or is_shared) and (is_whole or len(name) > 1))


def _orders(model: Model, columns: Mapping[str, pd.Series], config: Config) -> Iterator[Order]:
    numbers = {
        name: values
        for name, column in columns.items()
        if column.dtype.kind in "fM" or _is_time(name, column, config)
        if np.isfinite(values := as_numbers(column)).mean() >= 1 - _MOST_MISSING
    }
    for name, values in numbers.items():
        declared = _is_time(name, columns[name], config)
        in_model = name in model.designs["m"].numerics and not config.design.time
        if declared or (in_model and is_regular(values)):
            yield Order((name,), values[:, None], declared)
    if pair := coordinate_pair(list(numbers)):
        east, north, degrees = pair
        places = np.column_stack([numbers[east], numbers[north]])
        yield Order((east, north), blocks.on_globe(places) if degrees else places, True, degrees)


def is_regular(values: Array) -> bool:
    """Whether they are distinct and evenly spaced, as months are, but for some gaps."""
    steps = np.diff(np.sort(values))
    return len(steps) > 1 and steps.min() > 0 and np.median(steps) < 1.12 * steps.min()


def _with_bands_marked(
    groupings: list[GroupingColumn], columns: Mapping[str, pd.Series]
) -> Iterator[GroupingColumn]:
    """Bands of a measurement are left out if their name confirms it, and otherwise count as that
    measurement. Sites also hold runs of their rows' or subjects' numbers, so those are none."""
    codes = {each.name for each in groupings if each.declared or each.is_even}
    measurements = [
        (name, values)
        for name, column in columns.items()
        if column.dtype.kind == "f" and name not in codes
        if np.isfinite(values := column.to_numpy()).all() and not is_regular(values)
    ][:_MOST_MEASUREMENTS]
    for column in groupings:
        doubtful = not (column.declared or column.measure or column.is_time)
        sources = {
            name: values for name, values in measurements if doubtful and column.cuts(values)
        }
        if not sources:
            yield column
        elif not any(names_bands(column.name, name) for name in sources):
            means = column.grouping.sum(next(iter(sources.values()))) / column.grouping.counts
            yield replace(column, numbers=means, measure=True, may_be_bands=True)
