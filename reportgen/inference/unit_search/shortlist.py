"""The groupings, series and map that the checks should try, chosen from the design alone.

A wrong unit only widens an interval, but a column that was made from the response would flag any
model. So a column must show a design that no response could have given it, or hold more labels
than a response is usually graded in. Residuals have no say, and the response can only strike a
column off.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.model import Model
from reportgen.engine.model.exposures import person_time_columns
from reportgen.inference.unit_search.candidates import (
    BEYOND_CHANCE,
    FEW,
    NOTABLE_RATIO,
    SEVERAL,
    Candidates,
    GroupingColumn,
    Order,
    are_even,
    is_regular,
)
from reportgen.inference.unit_search.predictors import Predictor, crossing, predictors_of
from reportgen.inference.unit_search.signs import (
    EVEN_BY_DESIGN,
    Nesting,
    counts_off_response,
    cuts_response,
    grades_response,
    is_set_by_the_analysis,
    plots_of,
)
from reportgen.inputs.config import Config, SpatialOptions, TemporalOptions
from reportgen.inputs.data import Dataset
from reportgen.inputs.data.column_names import names_blocks, names_plots
from reportgen.inputs.formula import parse_expression
from reportgen.inputs.formula.time_labels import is_packed_calendar

_MOST_GROUPINGS = 3
_FEWEST_TIMES_IN_A_SERIES = 3  # on average


@dataclass(frozen=True)
class Shortlist:
    """Each of the `groupings` is the combinations of some columns. `columns` has the
    values of all that are named here, by the index of the model's frame."""

    groupings: Sequence[tuple[str, ...]] = ()
    series: TemporalOptions | None = None
    columns: dict[str, pd.Series] = field(default_factory=dict)
    map: SpatialOptions | None = None

    @classmethod
    def of(cls, fitted: Fitted, dataset: Dataset, config: Config) -> "Shortlist":
        """Where the config states the units, only the model's columns are searched."""
        model = fitted.model
        stated = model.spec.cluster_columns or config.design.unit_columns
        if (config.design.units and not stated) or person_time_columns(model):
            return cls()
        dataset = replace(dataset, others=pd.DataFrame()) if stated else dataset
        candidates = Candidates.of(model, dataset, config)
        design = _Design(fitted, config, candidates, stated)
        series = design.series()
        groupings = [] if stated else [*design.groupings(), *design.plots(series), *design.labels()]
        groupings = groupings[:_MOST_GROUPINGS]
        names = {name for columns in groupings for name in columns}
        names.update([series.time, *series.by] if series else ())
        if area := design.map():
            names.update(filter(None, (area.x, area.y, area.longitude, area.latitude)))
        return cls(groupings, series, {name: candidates.columns[name] for name in names}, area)


def ends_at_an_event(model: Model, grouping: Grouping) -> bool:
    """Whether no group has two events, as when a person's rows stop at the first. The sizes of the
    groups then follow from the response, and nothing could show that their rows are alike."""
    if (censoring := model.response.censoring) and censoring.entry is not None:
        return bool(grouping.sum(1.0 * censoring.exact).max() <= 1)
    if not model.family.counts:
        return False
    events = model.response.values
    return any(grouping.sum(y).max() <= 1 for y in (events, np.abs(model.trials - events)))


def _may_be_k_means(column: GroupingColumn) -> bool:
    """A cluster may be what was sampled, or what k-means made of the outcomes."""
    return "cluster" in column.columns[-1].casefold()


@dataclass(frozen=True)
class _Design:
    fitted: Fitted
    config: Config
    candidates: Candidates
    stated: Sequence[str]

    @property
    def _model(self) -> Model:
        return self.fitted.model

    @cached_property
    def _predictors(self) -> list[Predictor]:
        return list(predictors_of(self.fitted))

    @cached_property
    def _modelled(self) -> set[str]:
        """The columns that the model takes as given, wherever they came from."""
        formulas = self._model.spec.formulas().values()
        return {name for formula in formulas for name in formula.variables}.union(
            *(term.variables for term in self._model.ties.terms)
        )

    @cached_property
    def _from_response(self) -> set[str]:
        """The columns that `derived` makes from the response, or makes the response from."""
        inputs = {k: parse_expression(v).variables for k, v in self._model.derived.items()}
        names = set(self._model.response.variables)
        for name in reversed(inputs):
            names.update(inputs[name] if name in names else ())
        for name, variables in inputs.items():
            names.update([name] if names.intersection(variables) else ())
        return names - self._modelled

    @cached_property
    def _times(self) -> list[Order]:
        stated = self.config.design.time
        return [
            order
            for order in self.candidates.orders
            if order.is_time and order.declared
            if stated or (order.places.count >= FEW and order.columns[0] not in self._from_response)
            if not is_packed_calendar(order.positions[:, 0])
        ]

    @cached_property
    def _units(self) -> list[GroupingColumn]:
        return [column for column in self.candidates.groupings if self._is_unit(column)]

    def groupings(self) -> list[tuple[str, ...]]:
        """Those that hold a predictor constant do most harm, and the outermost of them most."""
        terms = self._model.designs["m"].random
        present = {term.group for term in terms}.union(self._model.designs["m"].factors)
        missing = (column for column in self._units if column.name not in present)
        ranked = sorted(missing, key=lambda c: (not self._constant_in(c), not c.declared, c.count))
        return [column.columns for column in ranked]

    def plots(self, series: TemporalOptions | None) -> Iterator[tuple[str, ...]]:
        """The rows of a fixed block or a numbered plot that got one treatment. A series has a check
        of its own."""
        design = self._model.designs["m"]
        simple = sorted(
            (p for p in self._predictors if len(p.columns) == 1), key=lambda p: p.columns
        )
        for column in self.candidates.series:
            many = column.declared and column.count >= FEW
            is_block = column.name in design.factors and (many or names_blocks(column.name))
            is_plot = names_plots(column.name) and column.name not in self._modelled and not many
            if (is_block or is_plot) and not (series and series.by == column.columns):
                for predictor in (p for p in simple if plots_of(self._model, p, column)):
                    yield column.name, *predictor.columns

    def labels(self) -> Iterator[tuple[str, ...]]:
        """Any other text with several repeated labels, unless it may be made from the response."""
        model = self._model
        for column in sorted(self.candidates.groupings, key=lambda column: column.count):
            is_text = column.numbers is None and not column.is_time
            if not is_text or column.count < SEVERAL or column in self._units:
                continue
            if column.columns[-1] in self._modelled | self._from_response:
                continue
            if is_set_by_the_analysis(model, column) or ends_at_an_event(model, column.grouping):
                continue
            if _may_be_k_means(column) or grades_response(model, column):
                continue
            if not any(nesting.cuts_response for nesting in self._constant_in(column)):
                yield column.columns

    def map(self) -> SpatialOptions | None:
        """Coordinates that could not be degrees are taken as a plane's."""
        order = next((o for o in self.candidates.orders if not o.is_time and o.can_be_cut), None)
        if order is None or not self._from_response.isdisjoint(order.columns):
            return None
        east, north = order.columns
        reach = [self.candidates.columns[name].abs().max() for name in order.columns]
        if order.degrees and reach[0] <= 360 and reach[1] <= 90:
            return SpatialOptions(longitude=east, latitude=north)
        return SpatialOptions(x=east, y=north)

    def _constant_in(self, column: GroupingColumn) -> list[Nesting]:
        others = (each for each in self._predictors if column.columns[-1] not in each.columns)
        return [nesting for each in others if (nesting := Nesting.of(self._model, each, column))]

    def _is_unit(self, column: GroupingColumn) -> bool:
        model, name = self._model, column.columns[-1]
        if column.count < FEW or (column.measure and not column.is_time):
            return False
        if name in self._from_response or ends_at_an_event(model, column.grouping):
            return False
        if self.config.data and name == self.config.data.id:
            return True
        if column.in_model or cuts_response(model, column):
            return False
        constant = self._constant_in(column)
        if not constant and counts_off_response(model, column, self.candidates.series):
            return False
        if column.declared and not _may_be_k_means(column):
            return column.count >= SEVERAL or bool(constant)
        if column.count < (FEW if column.declared else SEVERAL) or is_set_by_the_analysis(
            model, column
        ):
            return False
        if column.numbers is None and not column.is_time and self._is_a_panel(column):
            return True
        return any(nesting.was_assigned for nesting in constant)

    def _is_a_panel(self, column: GroupingColumn) -> bool:
        """Whether it has one row at each of several times that it shares with the others."""
        rows, times = len(column.grouping.codes), (Grouping(t.places.codes) for t in self._times)
        return any(
            crossing(column.grouping, time).size == rows >= column.count * time.size / 2
            for time in times
        )

    def series(self) -> TemporalOptions | None:
        """The stated time, or else the one along which some predictor is slowest to change."""
        if self._has_a_free_covariance and not self.config.design.time:
            return None
        options = [(order, self._series_along(order)) for order in self._times]
        if not self.config.design.time:
            slowness = {o: self._slowness(o, by) for o, by in options if self._is_planned(o, by)}
            options = [(order, by) for order, by in options if slowness.get(order)]
            options.sort(key=lambda option: -slowness[option[0]])
        for order, by in options:
            if by is None or not ends_at_an_event(self._model, by.grouping):
                return TemporalOptions(time=order.columns[0], by=by.columns if by else ())
        return None

    @property
    def _has_a_free_covariance(self) -> bool:
        random = self.fitted.structure.random
        return bool(random and random.follows_rows and not random.processes)

    def _possible_series(self) -> Iterator[tuple[GroupingColumn, bool]]:
        """Each with whether it is known to be a unit. A fixed factor may or may not be."""
        design = self._model.designs["m"]
        random = {name for term in design.random for name in term.variables}
        random.update(*(process.variables for process in design.processes))
        for column in (c for c in self.candidates.series if not c.is_time):
            name = column.columns[-1]
            known = name in random or name in self.stated or column in self._units
            if known or name in design.factors or (column.declared and column.in_model):
                yield column, known or column.declared
            elif column.declared and ends_at_an_event(self._model, column.grouping):
                yield column, True

    def _series_along(self, order: Order) -> GroupingColumn | None:
        """The grouping that best tells apart the rows at one time. None for a single series."""
        times, ranked = Grouping(order.places.codes), []
        is_single = times.size == len(times.codes) and is_regular(order.places.positions[:, 0])
        for column, known in self._possible_series():
            points = crossing(column.grouping, times).size
            if points < _FEWEST_TIMES_IN_A_SERIES * column.count:
                continue
            if points >= 1.5 * times.size or (known and not is_single):
                is_stated = column.columns[-1] in self.stated
                ranked.append(((is_stated, known, points, -column.count), column))
        return max(ranked, key=lambda pair: pair[0])[1] if ranked else None

    def _is_planned(self, order: Order, series: GroupingColumn | None) -> bool:
        """Whether these are times of observation. A stay's length or a date of death is not."""
        name, times = order.columns[0], Grouping(order.places.codes)
        rows = len(times.codes)
        if name in self._modelled and (series or self.candidates.columns[name].dtype.kind == "M"):
            return True
        if series and crossing(series.grouping, times).size == rows >= 2 * times.size:
            return True
        if times.size == rows:
            return name in self._modelled or is_regular(order.places.positions[:, 0])
        enough = series is not None or order.can_be_cut
        return enough and are_even(times.counts, EVEN_BY_DESIGN)

    def _slowness(self, order: Order, series: GroupingColumn | None) -> float:
        """The greatest `persistence` of a predictor within the series, or 0 if none is notable."""
        groups = series.grouping if series else Grouping(np.zeros(len(order.positions), int))
        ratios = [0.0]
        for predictor in self._predictors:
            variation = predictor.variation
            within = variation - groups.spread(groups.sum(variation) / groups.counts)
            between = 1 - np.sum(within**2) / len(within)
            ratio = replace(predictor, variation=within).persistence(groups, order.places.codes)
            chance = BEYOND_CHANCE / 2 / np.sqrt(variation.size)
            if (ratio := ratio + between / 2) >= max(NOTABLE_RATIO, 1 + chance):
                ratios.append(round(ratio, 6))
        return max(ratios)
