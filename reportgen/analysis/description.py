"""The descriptive table by group, and the flow of rows from the source to each model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.privacy import FEWEST_SHARING, Coarsening
from reportgen.core.results import DataSummary, ModelResult
from reportgen.core.results.description import (
    DescribedColumn,
    DescribedGroup,
    Description,
    FlowStep,
    GroupSummary,
)
from reportgen.engine.model import Model
from reportgen.engine.model.described_columns import MOST_LEVELS, eligible_rows, identifying_columns
from reportgen.engine.model.frequencies import expanded
from reportgen.engine.model.identifiers import MANY_LEVELS, coarsening
from reportgen.engine.model.people import gathers_people, is_named_for_people
from reportgen.engine.model.study import Study
from reportgen.inference.levels import named_control, reference_level
from reportgen.inputs.data.column_names import names_time
from reportgen.inputs.formula import Formula, factor_codes

_QUARTILES = 0.25, 0.5, 0.75
_FEWEST_FOR_QUARTILES = 20
_FIGURES = 4
_TRAITS = "age", "sex", "gender"


def describe(study: Study, models: Mapping[str, ModelResult]) -> Description | None:
    config = study.config
    if not (spec := config.describe):
        return None
    name, rows = eligible_rows(study.dataset)
    source_rows, frequencies = len(rows), getattr(config.models[name], "frequencies", None)
    columns = [c for c in spec.columns or _models_columns(study, rows) if c != spec.by]
    units, is_subject = (None, False) if frequencies else _units(study, name, models[name], rows)
    if frequencies:
        rows = expanded(rows, rows[frequencies].fillna(0))
    table = _Table(study, rows, _Groups.of(study, rows), units, is_subject)
    return Description(
        model=name,
        source_rows=source_rows,
        by=spec.by,
        unit=str(units.name) if units is not None and is_subject else None,
        cluster=str(units.name) if units is not None and not is_subject else None,
        frequencies=frequencies,
        groups=table.headings(),
        columns=[entry for column in columns for entry in table.described(column)],
        flow=list(_flow(study.dataset.summary, models)),
    )


def _models_columns(study: Study, rows: pd.DataFrame) -> list[str]:
    """The predictors and offsets, and then the responses, but for what names subjects."""
    specs = study.config.models.values()
    formulas = [formula for spec in specs for formula in spec.formulas().values()]
    responses = [name for formula in formulas for name in formula.response_variables]
    others = [
        *(name for formula in formulas for name in formula.variables),
        *study.dataset.dot_columns,
    ]
    left_out = identifying_columns(study.config, study.dataset, rows)
    left_out.update(name for formula in formulas for name in formula.grouping_variables)
    left_out.update(_not_measurements(formulas))
    left_out.update(
        name for name in _strata(formulas) if name in rows and rows[name].nunique() > MOST_LEVELS
    )
    left_out.update(getattr(spec, "frequencies", None) or "" for spec in specs)
    names = dict.fromkeys([*(name for name in others if name not in responses), *responses])
    return [
        name
        for name in names
        if name in rows and name not in left_out
        if rows[name].dtype != "category" or rows[name].nunique() <= MOST_LEVELS
    ]


def _not_measurements(formulas: Sequence[Formula]) -> Iterator[str]:
    """A mean of censored values would take them as seen, and a start-stop row's status is no
    subject's outcome."""
    for formula in formulas:
        yield from (node.symbol for node in formula.predictors.clusters)
        if surv := formula.surv:
            parts = surv.parts if surv.time2 else surv.times
            yield from (name for node in parts for name in node.columns)


def _strata(formulas: Iterable[Formula]) -> set[str]:
    return {name for f in formulas for node in f.predictors.strata for name in node.columns}


def _units(
    study: Study, name: str, result: ModelResult, rows: pd.DataFrame
) -> tuple[pd.Series | None, bool]:
    """The units that the config states, or else the finest that the model or the table shows, and
    whether they are subjects. Any that are come first."""
    config, dataset = study.config, study.dataset.of(name)
    table = rows.join(dataset.others.drop(columns=list(rows), errors="ignore"))
    if dataset.ids is not None and config.data and config.data.id not in table:
        table[config.data.id] = dataset.ids
    groupings: list[Sequence[str]] = [[column] for column in config.design.unit_columns]
    if not config.design.units:
        spec = config.models[name]
        groupings += [g for formula in spec.formulas().values() for g in formula.groupings]
        groupings += [[column] for column in getattr(spec, "cluster_columns", ())]
        groupings += [units.columns for units in result.missing_units if units.kind == "cluster"]
        if isinstance(model := study.models.get(name), Model) and model.subjects.column:
            groupings.append([model.subjects.column])
        groupings += [[config.data.id]] if config.data and config.data.id else []
        groupings += [[c] for c in map(str, table) if is_named_for_people(c, table[c].nunique())]
    codes = (
        table.groupby(list(columns), observed=True).ngroup().rename(":".join(columns))
        for columns in groupings
        if columns and {*columns} <= {*table}
    )
    repeated = [units for units in codes if 1 < units.nunique() < units.count()]
    judged = [(units, _are_subjects(study, name, table, units)) for units in repeated]
    return max(judged, key=lambda pair: (pair[1], pair[0].nunique()), default=(None, False))


def _are_subjects(study: Study, name: str, table: pd.DataFrame, units: pd.Series) -> bool:
    """Only on evidence: their name, the config, or predictors that stay the same within each apart
    from the time. So do those of a cluster, so each must then have one row for each time, or one
    age or sex."""
    config, model, columns = study.config, study.models.get(name), str(units.name).split(":")
    stated = [config.data and config.data.id, isinstance(model, Model) and model.subjects.column]
    if any(c in stated or is_named_for_people(c, units.nunique()) for c in columns):
        return True
    if all(gathers_people(column, study.dataset) for column in columns):
        return False
    counts, sizes = table.groupby(units).nunique(), table.groupby(units).count()
    constant = {str(column) for column in table if counts[column].max() == 1}
    times = {
        column
        for column in map(str, table)
        if column == config.design.time or names_time(column) or column.casefold() == "age"
        if column not in constant and counts[column].equals(sizes[column])
        if table[column].nunique() <= len(table) / 2
    }
    formulas = config.models[name].formulas().values()
    predictors = {c for f in formulas for c in f.variables if c not in f.response_variables}
    has_trait = any(column.casefold() in _TRAITS for column in constant)
    return bool(times or has_trait) and predictors & {*table} <= constant | times


@dataclass(frozen=True)
class _Groups:
    """`codes` (n,) index the `levels`, of which None stands for rows that lack one."""

    levels: Sequence[str | None]
    codes: Array

    @classmethod
    def of(cls, study: Study, rows: pd.DataFrame) -> "_Groups":
        """The control comes first, as in the answers, since differences are taken from it."""
        if not (by := study.config.describe and study.config.describe.by):
            return cls([], np.full(len(rows), -1))
        codes, names = _levels(rows[by])
        reference, models = None, [m for m in study.models.values() if isinstance(m, Model)]
        if model := next((model for model in models if by in model.frame), None):
            reference = reference_level(model, by).name
        elif rows[by].dtype == "category" and not any(by in m.orders.listed for m in models):
            reference = named_control(rows[by])
        order = sorted(range(len(names)), key=lambda k: names[k] != reference)
        levels: list[str | None] = [names[k] for k in order]
        places = np.append(np.argsort(order), len(order)).astype(int)
        return cls(levels + [None] * bool((codes < 0).any()), places[codes])

    @property
    def masks(self) -> list[Array]:
        """Of all the rows, and then of each group."""
        return [np.ones(len(self.codes), bool), *(self.codes == k for k in range(len(self.levels)))]


def _levels(column: pd.Series) -> tuple[Array, Sequence[str]]:
    """Each row's place among the levels that occur, or -1."""
    known, codes = column.notna().to_numpy(), np.full(len(column), -1)
    if not known.any():
        return codes, ()
    places, names = factor_codes(
        column[known].astype(bool) if column.dtype == "boolean" else column[known]
    )
    present, codes[known] = np.unique(places, return_inverse=True)
    return codes, [names[k] for k in present]


@dataclass(frozen=True)
class _Table:
    study: Study
    rows: pd.DataFrame
    groups: _Groups
    units: pd.Series | None
    is_repeated: bool

    def headings(self) -> list[DescribedGroup]:
        return [
            DescribedGroup(
                "all" if k == 0 else "missing" if level is None else "level",
                level,
                int(mask.sum()),
                self.units[mask].nunique() if self.units is not None and self.is_repeated else None,
            )
            for k, (level, mask) in enumerate(
                zip([None, *self.groups.levels], self.groups.masks, strict=True)
            )
        ]

    def described(self, name: str) -> Iterator[DescribedColumn]:
        column, masks = self.rows[name], self.groups.masks
        if by_unit := self._is_constant_in_units(column):
            masks = [self._one_row_of_each_unit(column, mask) for mask in masks]
        known = column.notna().to_numpy()
        sizes = [self._subjects(mask & known) for mask in masks]
        withheld = self._withheld(sizes)
        blanks = [
            GroupSummary(int((mask & known).sum()), int((mask & ~known).sum()), withheld=hidden)
            for mask, hidden in zip(masks, withheld, strict=True)
        ]
        shown = [mask & known & (not hidden) for mask, hidden in zip(masks, withheld, strict=True)]
        if self._has_levels(name):
            codes, levels = _levels(column)
            for code, level in enumerate(levels):
                summaries = [
                    _counted(b, codes[m] == code) for b, m in zip(blanks, shown, strict=True)
                ]
                yield DescribedColumn(name, level, summaries, self._difference(summaries), by_unit)
            return
        values = column.to_numpy()
        rounding = coarsening(self.study.config, self.rows, values)
        if self.rows.index.dtype.kind == "f" and not rounding.exact:  # rows stand for several each
            rounding = Coarsening.of(values, np.arange(len(values)))
        exact = [_measured(b, values[m]) for b, m in zip(blanks, shown, strict=True)]
        summaries, rounded = exact, False
        if not rounding.exact:
            summaries = [
                _reported(summary, rounding)
                if size >= _FEWEST_FOR_QUARTILES
                else replace(summary, quartiles=())
                for summary, size in zip(exact, sizes, strict=True)
            ]
            rounded = values.dtype.kind == "M" and any(s.quartiles for s in summaries)
        yield DescribedColumn(name, None, summaries, self._difference(summaries), by_unit, rounded)

    def _has_levels(self, name: str) -> bool:
        column = self.rows[name]
        designs = (d for model in self.study.models.values() for d in model.designs.values())
        if column.dtype.kind != "f":
            return column.dtype.kind != "M" and column.count() > 0
        is_factor = any(name in design.reference_levels for design in designs)
        formulas = [
            f for spec in self.study.config.models.values() for f in spec.formulas().values()
        ]
        statuses = {f.surv.status.text for f in formulas if f.surv and f.surv.status}
        is_factor |= name in statuses | _strata(formulas) and column.nunique() <= MOST_LEVELS
        return column.count() > 0 and (is_factor or bool(column.dropna().isin([0, 1]).all()))

    def _is_constant_in_units(self, column: pd.Series) -> bool:
        if self.units is None or not self.is_repeated:
            return False
        if self.units.hasnans or self.units.name == column.name:
            return False
        return bool(column.groupby(self.units).nunique().max() == 1)

    def _one_row_of_each_unit(self, column: pd.Series, mask: Array) -> Array:
        """One that has a value, if any has."""
        assert self.units is not None
        places = np.flatnonzero(mask)
        places = places[np.argsort(column.isna().to_numpy()[places], kind="stable")]
        first = places[~self.units.iloc[places].duplicated().to_numpy()]
        return np.isin(np.arange(len(mask)), first)

    def _subjects(self, mask: Array) -> int:
        if self.units is not None and self._units_are_people():
            return self.units[mask].nunique()
        return int(mask.sum())

    def _withheld(self, sizes: Sequence[int]) -> list[bool]:
        """A summary of a few subjects is withheld. So is that of the next smallest group, where
        the few could otherwise be worked out from the total."""
        if self.study.config.report.identifiers == "show":
            return [False] * len(sizes)
        withheld, hidden = [0 < size < FEWEST_SHARING for size in sizes], 0
        for k in sorted(range(1, len(sizes)), key=sizes.__getitem__):
            withheld[k] |= 0 < hidden < FEWEST_SHARING
            hidden += sizes[k] * withheld[k]
        return withheld

    def _units_are_people(self) -> bool:
        """Three blocks or sites are not, and the rows in them are then the subjects."""
        assert self.units is not None
        count, columns = self.units.nunique(), str(self.units.name).split(":")
        if all(gathers_people(column, self.study.dataset) for column in columns):
            return False
        return count >= MANY_LEVELS or is_named_for_people(str(self.units.name), count)

    def _difference(self, summaries: Sequence[GroupSummary]) -> float | None:
        """The difference in means or shares, over the root of the two groups' mean variance."""
        moments = []
        for level, summary in zip(self.groups.levels, summaries[1:], strict=True):
            if level is None or not summary.known:
                continue
            if summary.share is not None:
                moments.append((summary.share, summary.share * (1 - summary.share)))
            elif summary.mean is not None and summary.sd is not None:
                moments.append((summary.mean, summary.sd**2))
            else:
                return None
        pairs = [(b - a, (u + v) / 2) for (a, u), (b, v) in combinations(moments, 2)]
        if not pairs or any(gap and not variance for gap, variance in pairs):
            return None
        differences = [gap and gap / variance**0.5 for gap, variance in pairs]
        two_groups = sum(level is not None for level in self.groups.levels) == 2
        return differences[0] if two_groups else max(map(abs, differences))


def _counted(blank: GroupSummary, in_level: Array) -> GroupSummary:
    if not len(in_level):
        return blank
    return replace(blank, count=int(in_level.sum()), share=float(in_level.mean()))


def _measured(blank: GroupSummary, values: Array) -> GroupSummary:
    if not len(values):
        return blank
    values = np.sort(values)  # so that the sums do not depend on the order of rows
    if values.dtype.kind == "M":
        dates = pd.Series(values).quantile(_QUARTILES).to_numpy(values.dtype)
        return replace(blank, quartiles=np.datetime_as_string(dates, "D").tolist())
    return replace(
        blank,
        mean=float(values.mean()),
        sd=float(values.std(ddof=1)) if len(values) > 1 else None,
        quartiles=np.quantile(values, _QUARTILES).tolist(),
    )


def _reported(summary: GroupSummary, dates: Coarsening) -> GroupSummary:
    """Quartiles to four figures, or to as many as show their own spread. A date is coarsened."""
    quartiles = np.array(summary.quartiles)
    if quartiles.dtype.kind == "U":
        days = dates.nearest(quartiles.astype("datetime64[s]"))
        return replace(summary, quartiles=np.datetime_as_string(days, "D").tolist())
    spread = np.ptp(quartiles) if len(quartiles) else 0
    sizes = (min(abs(q), 10 * spread or np.inf) or 1 for q in quartiles)
    decimals = (max(_FIGURES - 1 - int(np.floor(np.log10(size))), 0) for size in sizes)
    return replace(summary, quartiles=list(map(round, quartiles.tolist(), decimals)))


def _flow(data: DataSummary, models: Mapping[str, ModelResult]) -> Iterator[FlowStep]:
    """Models that lose the same rows share their steps."""
    used = {name: model for name, model in models.items() if model.n}
    of_models = [entry.reason for model in used.values() for entry in model.dropped]
    left = data.rows_read
    for entry in (entry for entry in data.dropped if entry.reason not in of_models):
        yield FlowStep(list(used), entry.reason, len(entry.rows), left := left - len(entry.rows))
    for name, model in used.items():
        alike, remaining = [n for n in used if used[n].dropped == model.dropped], left
        if name != alike[0]:
            continue
        for entry in model.dropped:
            remaining -= len(entry.rows)
            yield FlowStep(alike, entry.reason, len(entry.rows), remaining)
        yield FlowStep(alike, None, 0, model.source_rows)
