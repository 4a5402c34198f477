"""For each predictor, the groupings and orders that its effect must be judged over."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.grouping import Grouping
from reportgen.inference.unit_search.candidates import (
    Candidates,
    Order,
)
from reportgen.inference.unit_search.discovery import Discovery
from reportgen.inference.unit_search.grounds import CONSTANT_WITHIN, Grounds, Option
from reportgen.inference.unit_search.predictors import (
    Predictor,
    predictors_of,
)
from reportgen.inference.unit_search.shortlist import Shortlist
from reportgen.inference.units import Units, block_units, cluster_units, named_clusters
from reportgen.inputs.config import Config
from reportgen.inputs.data import Dataset
from reportgen.inputs.data.column_names import names_matched_sets
from reportgen.inputs.formula import factor_codes

_MOST_FOR_A_PREDICTOR = 2
# A round may replace units by coarser ones, or spans of time by the same again.
_MOST_ROUNDS = 5


def missing_units(
    fitted: Fitted, dataset: Dataset, config: Config, modelled: Sequence[Units]
) -> dict[Predictor, list[Discovery]]:
    """Beyond the `modelled` units, which the model or its checks name. The config's own units
    overrule the search."""
    model, design = fitted.model, config.design
    known = [units for units in modelled if units.kind != "row"]
    if model.spec.cluster_columns or (design.units and not design.unit_columns):
        return {}
    recurrent = _recurrent(fitted, known)
    known += [each.units for each in recurrent]
    discoveries = {}
    if design.unit_columns:
        discoveries = _stated(fitted, config, known)
    elif (candidates := Candidates.of(model, dataset, config)).series or candidates.orders:
        discoveries = _Search(Grounds(fitted, candidates, known), config).run()
    if recurrent:
        further = {(each.columns, each.part): units for each, units in discoveries.items()}
        predictors = predictors_of(fitted)
        discoveries = {p: [*recurrent, *further.get((p.columns, p.part), ())] for p in predictors}
    shortlist = cache(partial(Shortlist.of, fitted, dataset, config))

    def with_times(discovery: Discovery) -> Discovery:
        """Its term then covers the series that the checks try, and so agrees with a remedy."""
        series = shortlist().series if discovery.why in ("stated", "alike") else None
        if series is None or series.by != discovery.columns:
            return discovery
        return replace(discovery, times=shortlist().columns[series.time])

    return {predictor: list(map(with_times, each)) for predictor, each in discoveries.items()}


def _recurrent(fitted: Fitted, known: Sequence[Units]) -> list[Discovery]:
    """Subjects with several events bear on every predictor, whatever the residuals say."""
    subjects = fitted.model.subjects
    units = Units("cluster", subjects.column or "", subjects.codes)
    is_missing = subjects.recur and not any(units.lie_within(other) for other in known)
    return [Discovery(units, (units.name,), "recurrent")] if is_missing else []


def _stated(
    fitted: Fitted, config: Config, known: Sequence[Units]
) -> dict[Predictor, list[Discovery]]:
    """They bear on every predictor but their own column."""
    stated = [
        Discovery(units, (column,), "stated")
        for column in config.design.unit_columns
        if 1 < (units := named_clusters(fitted, config, [column])).count < len(units.codes)
        if not any(units.lie_within(other) for other in known)
    ]
    discoveries = {
        predictor: [each for each in stated if each.columns[0] not in predictor.columns]
        for predictor in (predictors_of(fitted) if stated else ())
    }
    return {predictor: each for predictor, each in discoveries.items() if each}


@dataclass
class _Search:
    grounds: Grounds
    config: Config
    _units: dict[object, Units] = field(default_factory=dict)

    def run(self) -> dict[Predictor, list[Discovery]]:
        predictors = list(predictors_of(self.grounds.fitted))
        discoveries = {predictor: list(self._discoveries(predictor)) for predictor in predictors}
        if any(not column.declared for column in self.grounds.established):
            discoveries = {each: list(self._discoveries(each)) for each in predictors}
        for predictor in (p for p in predictors if len(p.columns) > 1 and not discoveries[p]):
            discoveries[predictor] = self._of_margins(predictor, discoveries)
        return {predictor: each for predictor, each in discoveries.items() if each}

    def _of_margins(
        self, interaction: Predictor, discoveries: dict[Predictor, list[Discovery]]
    ) -> list[Discovery]:
        """What compares groups of subjects is judged over subjects, even in its slopes."""
        margins = (p for p in discoveries if {*p.columns} < {*interaction.columns})
        constant = (d for p in margins for d in discoveries[p] if d.why in CONSTANT_WITHIN)
        return [
            replace(d, why="margin") for d in constant if d.columns[-1] not in interaction.columns
        ][:1]

    def _discoveries(self, predictor: Predictor) -> Iterator[Discovery]:
        known = [Grouping(units.codes) for units in self.grounds.modelled]
        chosen: list[Discovery] = []
        for _ in range(_MOST_ROUNDS):
            if (best := self.grounds.best_option(predictor, known)) is None:
                break
            discovery = self._discovery(best)
            chosen = [each for each in chosen if not each.units.lie_within(discovery.units)]
            chosen.append(discovery)
            known.append(Grouping(discovery.units.codes))
            if len(chosen) == _MOST_FOR_A_PREDICTOR:
                break
        yield from chosen

    def _discovery(self, option: Option) -> Discovery:
        source, key = option.source, (option.source.columns, option.block_count)
        if isinstance(source, Order):
            codes = source.places.cut(option.block_count)
            units = block_units("time_block" if source.is_time else "space_block", codes)
            units = self._units.setdefault(key, units)
            times = self.grounds.candidates.columns[source.columns[0]] if source.is_time else None
            return Discovery(
                units, source.columns, option.why, None, source.degrees, times, is_guess=True
            )
        if option.why == "constant" and not source.is_time:
            self.grounds.established.add(source)
        if key not in self._units:
            codes, levels = factor_codes(source.values)
            names = [levels[code] if code >= 0 else "NA" for code in codes]
            self._units[key] = cluster_units(
                self.grounds.fitted, self.config, source.name, source.grouping.codes, names
            )
            self._units[key] = replace(self._units[key], blanks=int(np.sum(codes < 0)))
        times = self.grounds.candidates.columns[option.time] if option.time else None
        is_guess = not (source.declared or names_matched_sets(source.name))
        return Discovery(
            self._units[key], source.columns, option.why, option.time, False, times, is_guess
        )
