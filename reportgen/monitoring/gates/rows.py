"""A model's rows in the source's order, as a comparison between runs needs them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from reportgen.analysis.risk import cluster_codes
from reportgen.core.arrays import Array
from reportgen.core.privacy import Coarsening
from reportgen.engine.model import Model
from reportgen.engine.model.identifiers import (
    coarsening,
    hidden_columns,
    personal_levels,
    shown_levels,
    subject_factors,
)
from reportgen.engine.model.row_sizes import row_sizes
from reportgen.engine.model.study import Study, without_identifiers
from reportgen.engine.model.supplied import SuppliedModel
from reportgen.engine.model.time_columns import time_columns
from reportgen.inputs.formula.design import Censoring
from reportgen.inputs.formula.values import from_series
from reportgen.monitoring.gates.chance import design_effect, ranks
from reportgen.monitoring.gates.fingerprint import Fingerprint, RowHashes
from reportgen.monitoring.gates.hazards import Hazard
from reportgen.monitoring.gates.overwrites import OUTCOME, Placement
from reportgen.monitoring.gates.profile import Coding, ColumnSpread, DataProfile, Repeats
from reportgen.monitoring.gates.refit import Refit

_MOST_CODES = 6  # whole numbers with so few values may well be codes for categories
_STRETCHES = 8  # of a series, whose neighbouring rows are alike
_FEWEST_BATCHES = 12
_BATCHES_BY_CHANCE = 0.005


@dataclass(frozen=True, eq=False)
class ModelRows:
    """`frame` has the columns that are watched through this model, of which some are `factors`,
    some are `times` by their type, use or name, and some make up the `response`. `outcome` is the
    response for each trial. `records` has a hash for each row of the source, with its ID, and is
    None where another model has the same rows. The model left out the `incomplete` and the
    `unscored` rows. The config computes the `derived` columns. Any `frequencies` are by row. A
    model that was fitted has a `refit`.

    Event times are `followed` on, so their columns are not watched. Where each is exact or a lower
    limit, they have a `hazard`, and the `outcome` is a row's residual about that."""

    hashes: RowHashes
    frame: pd.DataFrame
    outcome: Array
    groupings: list[Array]
    factors: Collection[str]
    times: Collection[str]
    response: Sequence[str]
    records: RowHashes | None
    coarsening: Callable[[Array], Coarsening]
    incomplete: pd.DataFrame
    unscored: pd.DataFrame
    derived: Collection[str] = ()
    frequencies: pd.Series | None = None
    refit: Refit | None = None
    followed: bool = False
    hazard: Hazard | None = None

    def fingerprint(self) -> Fingerprint:
        return replace(self.hashes.fingerprint(), profile=self.profile)

    @cached_property
    def profile(self) -> DataProfile:
        spreads = {
            name: ColumnSpread.of(x, self.coarsening(x), self.groupings)
            for name, x in self.numbers.items()
        }
        repeats = _repeats(self.records) if self.records else None
        hazard = self.hazard.profile(self.groupings) if self.hazard else None
        return DataProfile(
            spreads, self.codings(slice(None)), repeats, Placement.of(self.cells), hazard
        )

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The predictors and the outcome. An export's last digits may differ, so they are cut."""
        columns = {name: self.numbers.get(name, self.frame[name].array) for name in self.frame}
        table = pd.DataFrame({n: x for n, x in columns.items() if n not in self.response})
        table[OUTCOME] = self.outcome
        return table.astype(dict.fromkeys(table.select_dtypes("number"), np.float32))

    @cached_property
    def numbers(self) -> Mapping[str, Array]:
        columns = (name for name in self.frame if name not in self.factors)
        values = {name: from_series(self.frame[name]) for name in columns}
        return {name: x.data for name, x in values.items() if x.kind in ("number", "date")}

    def codings(self, part: slice) -> dict[str, Coding]:
        outcome, groupings = (
            ranks(self.outcome[part]),
            [grouping[part] for grouping in self.groupings],
        )
        codings = {}
        for name in self.frame:
            is_response = name in self.response
            if name not in self.numbers or _are_codes(self.numbers[name]):
                column = self.frame[name].iloc[part]
                codings[name] = Coding.by_level(column, None if is_response else outcome, groupings)
            if name in self.numbers and not is_response:
                ranked = Coding.by_rank(self.numbers[name][part], outcome, groupings)
                coding = codings.get(name, ranked)
                codings[name] = replace(coding, correlation=ranked.correlation, error=ranked.error)
        return codings


def batch_effect(scores: Array, batch: slice) -> float:
    """The design effect of a `batch` of consecutive rows, going by the other rows. A column
    such as the day's weather varies far more from batch to batch than from row to row."""
    others = np.delete(scores, batch)
    rows = len(scores) - len(others)
    size = min(rows, len(others) // _FEWEST_BATCHES)
    if size < 2:
        return 1.0
    effect = design_effect(others, [np.arange(len(others)) // size], _BATCHES_BY_CHANCE)
    return min(1 + (effect - 1) * (rows - 1) / (size - 1), rows)


def rows_by_model(study: Study) -> dict[str, ModelRows]:
    """Models with one filter and one response watch each column, and each set of rows, once."""
    models = {**study.models, **{name: frozen.model for name, frozen in study.frozen.items()}}
    config, rows = study.config, {}
    hidden = hidden_columns(config, study.dataset) | subject_factors(config, study.dataset)
    watched: dict[tuple[str | None, str], set[str]] = {}
    personal = personal_levels(config, study.dataset)
    analysed = cache(partial(without_identifiers, study))
    for name, model in models.items():
        spec = config.models[name]
        seen = watched.setdefault((spec.filter, model.response.name), set())
        designs = model.designs.values()
        factors = {column for design in designs for column in design.factors}
        used = {*factors, *model.response.variables, *(c for d in designs for c in d.numerics)}
        offsets = (node for f in spec.formulas().values() for node in f.predictors.offsets)
        used.update(column for node in offsets for column in node.columns)
        used.update(filter(None, [getattr(spec, "weights", None)]))
        if isinstance(model, Model) and model.response.censoring:
            parts = model.response.variables
            used -= {c for c in parts if model.has_event_times or model.frame[c].hasnans}
        columns = [column for column in model.frame if column in used - seen - hidden]
        seen.update(columns)
        rows[name] = _model_rows(study, name, model, columns, factors)
        strays = {
            c: _by_row(study, rows[name].frame[c], personal[c]) for c in personal.keys() & columns
        }
        rows[name] = replace(rows[name], frame=rows[name].frame.assign(**strays))
        if isinstance(study.models.get(name), Model):
            rows[name] = replace(rows[name], refit=Refit(analysed, name))
    return rows


def _by_row(study: Study, column: pd.Series, names: Collection[str]) -> pd.Series:
    levels = list(column.cat.categories)
    shown = shown_levels(study.config, levels, column.cat.codes.to_numpy(), column.index)
    renamed = {level: row for level, row in zip(levels, shown, strict=True) if level in names}
    return column.cat.remove_unused_categories().cat.rename_categories(renamed)


def _model_rows(
    study: Study, name: str, model: Model | SuppliedModel, columns: list[str], factors: set[str]
) -> ModelRows:
    response, index = model.response, model.frame.index.to_numpy()
    dataset, frozen = study.dataset.of(name), study.frozen.get(name)
    order, ids = np.argsort(index, kind="stable"), dataset.ids
    unscored = [row for entry in frozen.unscored for row in entry.rows] if frozen else []
    frame, hashes = model.frame.iloc[order], RowHashes.of(model.frame, response.values)
    groupings = (
        [codes[order] for codes in cluster_codes(model).values()]
        if isinstance(model, Model)
        else []
    )
    if any(design.processes for design in model.designs.values()):
        groupings.append(np.arange(len(order)) * _STRETCHES // len(order))
    # Under `frequencies`, only the first unit of a row has a whole number.
    records, is_first = hashes.hashes, index[order] % 1 == 0
    if ids is not None:
        subjects = ids.reindex(index[order].astype(int))
        records = records ^ pd.util.hash_pandas_object(subjects, index=False).to_numpy()
        if not subjects[is_first].is_unique:
            groupings.append(pd.factorize(subjects, use_na_sentinel=False)[0])
    outcome = (response.values / (1 if response.trials is None else response.trials))[order]
    censoring, hazard = response.censoring, None
    followed = isinstance(model, Model) and model.has_event_times
    if censoring and followed and censoring.type in ("right", "counting"):
        entry = None if censoring.entry is None else censoring.entry[order]
        hazard = Hazard(Censoring("right", censoring.lower[order], censoring.upper[order], entry))
        outcome = hazard.residuals
    sizes = row_sizes(model, dataset) if isinstance(model, Model) else None
    return ModelRows(
        hashes,
        frame[columns],
        outcome,
        groupings,
        factors,
        time_columns(study.config, model.frame, model.designs).difference(response.variables),
        response.variables,
        RowHashes.in_order(records[is_first], outcome[is_first]) if columns else None,
        partial(coarsening, study.config, frame),
        dataset.incomplete,
        dataset.frame.loc[unscored],
        tuple(study.config.data.derived) if study.config.data else (),
        sizes.sizes if sizes and sizes.unit == "observation" else None,
        followed=followed,
        hazard=hazard,
    )


def _are_codes(values: Array) -> bool:
    return len(distinct := pd.unique(values)) <= _MOST_CODES and not (distinct % 1).any()


def _repeats(records: RowHashes) -> Repeats:
    hashes = records.hashes
    copies, rows = np.unique(np.unique(hashes, return_counts=True)[1], return_counts=True)
    return Repeats(
        len(hashes),
        dict(zip(map(str, copies.tolist()), rows.tolist(), strict=True)),
        int(np.sum(hashes[1:] == hashes[:-1])),
        records.recurring(),
    )
