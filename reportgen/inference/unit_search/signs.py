"""What the table's structure says about whether a column names units. No residual is read here.

The search may then consult the residuals, so it asks how much `needed_evidence` is left. The
checks may not, so they ask whether the structure alone shows that a predictor `was_assigned`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.model import Model
from reportgen.inference.unit_search.candidates import FEW, MANY, SEVERAL, GroupingColumn, are_even
from reportgen.inference.unit_search.predictors import Predictor, crossing
from reportgen.inputs.data.column_names import (
    names_blocks,
    names_matched_sets,
    names_people,
    names_plots,
    names_time,
    names_units_apart_from,
)
from reportgen.inputs.formula import factor_codes

# The p-value that the residuals must reach. The less a column looks like units, the smaller it is.
NO_EVIDENCE, HINT, SOME, STRONG, NEVER = np.inf, 0.25, 0.05, 0.002, 0.0
# Quantiles of a response, split by arm, have sizes whose variance is half their mean.
EVEN_BY_DESIGN = 0.1
_ROWS_BEYOND_CHANCE = 3  # smaller groups could each lie in one arm by luck
_MOST_DOSES = 12  # values of a number that was set, and not measured
_FILLED_BY_RESPONSE = 0.5  # bands of a response fill at least this share of its range
_NEARLY_SORTED = 0.8  # a rank correlation, or the excess of steps that go one way
_FEWEST_STEPS = 20


def is_set_by_the_analysis(model: Model, column: GroupingColumn) -> bool:
    """Whether its groups follow from the model's own factors, or from its response."""
    return _labels_cells(model, column) or cuts_response(model, column)


def _labels_cells(model: Model, column: GroupingColumn) -> bool:
    """Whether it only names the combinations of the model's own factors."""
    names = {name for term in model.ties.terms for name in term.variables}
    factors = (
        Grouping(model.frame[n].factorize()[0]) for n in names if model.ties.is_categorical(n)
    )
    coarser = [each for each in factors if each.size < column.count]
    if column.in_model or not coarser:
        return False
    return reduce(crossing, coarser).within(column.grouping) is not None


def cuts_response(model: Model, column: GroupingColumn, strata: Grouping | None = None) -> bool:
    codes = None if strata is None else strata.codes
    filled = 0 if model.family.discrete else _FILLED_BY_RESPONSE
    return column.cuts(model.response.values / model.trials, codes, filled)


def is_treatment(model: Model, predictor: Predictor) -> bool:
    """Only a treatment can have been given to several of a group's rows at once."""
    return all(map(model.ties.is_categorical, predictor.columns))


def is_occasion(name: str) -> bool:
    """A factor such as period is given to no one. A bare t may be either."""
    return names_time(name) and len(name) > 1


def treatment_cells(model: Model, column: GroupingColumn) -> Grouping:
    """The rows that share a group, and every factor and designed number of the model but time."""
    names = {c for term in model.ties.terms for c in term.variables if not is_occasion(c)}
    groupings = {name: Grouping(model.frame[name].factorize()[0]) for name in names}
    designed = (
        each
        for name, each in groupings.items()
        if each.size <= _MOST_DOSES or model.ties.is_categorical(name)
    )
    return reduce(crossing, designed, column.grouping)


def may_number_rows(model: Model, column: GroupingColumn) -> bool:
    """Whether it could just count off each treatment's rows, as plants 1 to 12 do. People, pairs
    and blocks are not numbered so."""
    name = column.name
    if column.in_model or any(f(name) for f in (names_people, names_matched_sets, names_blocks)):
        return False
    rows = len(column.grouping.codes)
    return column.counts_from_one and treatment_cells(model, column).size == rows


def plots_of(model: Model, predictor: Predictor, column: GroupingColumn) -> GroupingColumn | None:
    """A block's or a replicate's rows at each level of a treatment, if those are several."""
    names = predictor.columns
    if not (column.declared or names_blocks(column.name) or names_plots(column.name)):
        return None
    if not is_treatment(model, predictor) or column.is_time or column.name in names:
        return None
    levels = reduce(crossing, (Grouping(model.frame[name].factorize()[0]) for name in names))
    cells = crossing(column.grouping, levels)
    if not max(column.count, levels.size) < cells.size <= len(cells.codes) / 2:
        return None
    rows = np.unique(cells.codes, return_index=True)[1]
    parts = [factor_codes(model.frame[name].iloc[rows]) for name in names]
    codes, labels = factor_codes(column.values)
    parts.append((codes[column.grouping.codes[rows]], labels))
    texts = zip(*(np.array([*texts, "NA"])[at] for at, texts in parts), strict=True)
    values = pd.Series([":".join(each) for each in texts])
    return replace(
        column, columns=(*names, *column.columns), grouping=cells, values=values, numbers=None
    )


def ranks_response(model: Model, column: GroupingColumn, strata: Grouping) -> bool:
    """Whether it may only number the rows of each stratum, after they were sorted by the response
    or by something like it. Such numbers make no pairs."""
    if (numbers := _serial_numbers(column)) is None or column.is_id:
        return False
    steps = _steps_along(model, column.grouping.spread(numbers), strata)
    if abs(steps.sum()) == len(steps):
        return True
    pairs = pd.DataFrame([column.grouping.spread(numbers), model.response.values / model.trials]).T
    correlation = pairs.groupby(strata.codes).rank(pct=True).corr().to_numpy()[0, 1]
    return column.count >= MANY and bool(abs(correlation) >= _NEARLY_SORTED)


def grades_response(model: Model, column: GroupingColumn) -> bool:
    """Whether its labels, by their last numbers or else by the alphabet, are in the order of their
    mean responses, as grades of something like the response are."""
    labels = column.values.astype(str).reset_index(drop=True)
    numbers = labels.str.extract(r"(\d+)\D*$")[0].astype(float)
    order = (labels if numbers.hasnans or numbers.nunique() < FEW else numbers).rank()
    means = column.grouping.sum(model.response.values / model.trials) / column.grouping.counts
    return bool(np.ptp(means) and abs(order.corr(pd.Series(means).rank())) >= _NEARLY_SORTED)


def counts_off_response(
    model: Model, column: GroupingColumn, others: Sequence[GroupingColumn]
) -> bool:
    """Whether it numbers the rows within another column's groups, with the response going one way
    at nearly every step, as when each family's children are listed from the tallest down. Real
    units along a gradient would not keep their order from one row to the next."""
    is_known = column.is_id or column.in_model or column.is_time or names_people(column.name)
    if is_known or not column.counts_from_one or (column.count < SEVERAL and column.is_even):
        return False
    assert column.numbers is not None
    numbers = column.grouping.spread(column.numbers)
    for outer in (other.grouping for other in others):
        if crossing(outer, column.grouping).size == len(numbers):
            steps = _steps_along(model, numbers, outer)
            if len(steps) >= _FEWEST_STEPS and abs(steps.mean()) >= _NEARLY_SORTED:
                return True
    return False


def _steps_along(model: Model, numbers: Array, strata: Grouping) -> Array:
    """The signs of the response's changes from each number to the next within a stratum."""
    order = np.lexsort([numbers, strata.codes])
    steps = np.sign(np.diff((model.response.values / model.trials)[order]))
    return steps[(np.diff(strata.codes[order]) == 0) & (steps != 0)]


@dataclass(frozen=True)
class Nesting:
    """A predictor that never changes within a column's groups. `levels` puts those together by the
    predictor's value."""

    model: Model
    predictor: Predictor
    column: GroupingColumn
    levels: Grouping

    @classmethod
    def of(cls, model: Model, predictor: Predictor, column: GroupingColumn) -> "Nesting | None":
        levels = column.grouping.within(predictor.levels)
        return None if levels is None else cls(model, predictor, column, levels)

    @property
    def cuts_response(self) -> bool:
        """Whether the groups are the predictor's levels, split by the response."""
        return cuts_response(self.model, self.column, self.predictor.levels)

    @property
    def has_runs(self) -> bool:
        """Age bands are runs of ages, but so are the treated sites if they were numbered first."""
        return self.column.has_runs(self.levels)

    @property
    def _is_one_to_one(self) -> bool:
        return self.levels.size == self.column.count

    @property
    def is_unreplicated(self) -> bool:
        return self._is_one_to_one and is_treatment(self.model, self.predictor)

    @property
    def is_measured(self) -> bool:
        """Whether the column is a quantity, or rises and falls with the predictor."""
        column = self.column
        return column.measure or (self._is_one_to_one and _is_monotone(self.predictor, column))

    @property
    def needed_evidence(self) -> float:
        column, one_to_one, measured = self.column, self._is_one_to_one, self.is_measured
        categorical = is_treatment(self.model, self.predictor)
        several = column.count >= SEVERAL
        if one_to_one and (categorical or column.count < FEW):
            named = names_units_apart_from(column.name, self.predictor.columns)
            return NO_EVIDENCE if named and column.declared and not column.in_model else NEVER
        if column.declared:
            return NO_EVIDENCE
        if column.count < FEW or (column.in_model and not (several or column.is_time)):
            return NEVER
        if one_to_one or measured:
            if not several:
                return NEVER if one_to_one else STRONG
            return HINT if column.is_time or not measured else STRONG
        # A group may be alone at its level, as non-smokers are among the numbers of cigarettes.
        if categorical and self.levels.counts.min() == 1:
            return HINT if several and column.is_even else NEVER
        if self.has_runs:
            if column.is_even or (several and column.counts_from_one):
                return HINT if several else SOME
            return SOME if several else NEVER
        return NO_EVIDENCE if several else HINT if column.is_even else SOME

    @property
    def was_assigned(self) -> bool:
        """Whether the predictor was given to the groups. They could instead be arms split by the
        response, or ranges of what the predictor was made from."""
        column, sizes = self.column, self.column.grouping.counts
        if self.cuts_response:
            return False
        if self.levels.size >= SEVERAL and (column.numbers is None or column.is_time):
            return True
        serials = replace(column, numbers=_serial_numbers(column))
        if serials.numbers is not None and not serials.has_runs(self.levels):
            return bool(sizes.mean() >= _ROWS_BEYOND_CHANCE) or are_even(sizes)
        is_code = column.numbers is None or column.is_time or column.declared
        return (is_code or column.counts_from_one) and are_even(sizes, EVEN_BY_DESIGN)


def _serial_numbers(column: GroupingColumn) -> Array | None:
    """Its numbers, or those in labels such as s1 and s2, which differ in nothing else."""
    if column.numbers is not None:
        return column.numbers
    parts = column.values.astype(str).str.extract(r"^(\D*)(\d+)$")
    return (
        parts[1].to_numpy(float)
        if parts[0].nunique(dropna=False) == 1 and parts[1].notna().all()
        else None
    )


def _is_monotone(predictor: Predictor, column: GroupingColumn) -> bool:
    if column.numbers is None:
        return False
    values = column.grouping.sum(predictor.values[:, 0]) / column.grouping.counts
    return abs(np.sign(np.diff(values[np.argsort(column.numbers)])).sum()) == column.count - 1
