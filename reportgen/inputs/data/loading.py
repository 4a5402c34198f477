"""From a config to its dataset: read, check the names, filter, and split into groups."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.core.errors import InputError, Problem
from reportgen.core.limits import MAX_GROUPS
from reportgen.core.results import DroppedRows, Note
from reportgen.inputs.config import Config, ConfigError, load_config
from reportgen.inputs.config.suggest import quote
from reportgen.inputs.data.column_names import names_people, names_role
from reportgen.inputs.data.database import read_query
from reportgen.inputs.data.dataset import Dataset
from reportgen.inputs.data.files import read_file
from reportgen.inputs.data.frames import read_frame
from reportgen.inputs.data.model_rows import (
    apply_filter,
    combined,
    for_each_model,
    model_dataset,
    problems_of,
)
from reportgen.inputs.data.numerals import Notation, format_number
from reportgen.inputs.data.overview import every_column
from reportgen.inputs.data.plan import Plan
from reportgen.inputs.data.screening import doubtful_rows, refuse_totals, without_totals
from reportgen.inputs.data.selection import Selection
from reportgen.inputs.data.table import RawTable


class WithheldGroup(InputError):
    """Its value of `by` may be a person's name."""


def load_config_with_columns(
    source: str | Path | Mapping[str, Any],
    overrides: Sequence[str] = (),
    frame: pd.DataFrame | None = None,
) -> Config:
    """`load_config`, but the error for a wrong config also names the columns that are unknown."""
    try:
        return load_config(source, overrides)
    except ConfigError as error:
        if error.draft is None:
            raise
        plan, problems = Plan(error.draft), error.problems
    try:
        # A misspelt `data` key is among the problems already.
        if frame is not None or plan.spec.path or plan.spec.query:
            problems += tuple(plan.problems(_read(plan, frame)))
    except InputError as error:
        problems += error.problems
    raise InputError(*problems)


def load_dataset(config: Config, frame: pd.DataFrame | None = None) -> Dataset:
    """A `frame` takes the place of the config's file or query. The other options still apply."""
    outcomes = for_each_model(
        _select_all(config, frame), lambda selection: model_dataset(*_observations(selection))
    )
    dataset = combined(outcomes)
    if isinstance(dataset, InputError) or problems_of(outcomes):
        raise InputError(*problems_of(outcomes))
    return dataset


def load_groups(
    config: Config,
    frame: pd.DataFrame | None = None,
    withheld: Callable[[Dataset], Collection[str]] | None = None,
) -> dict[str, Dataset | InputError]:
    """A dataset for each value of `by` in level order, or what is wrong with that group's rows.
    `withheld` picks, from the whole table, the values that are called by their first rows."""
    everything = _select_all(config, frame)
    by_model = for_each_model(everything, _groups_of_model)
    labels = dict.fromkeys(label for _, groups in by_model.values() for label in groups)
    lacking = InputError(Problem("This model has no rows in the group.", config.place("by")))
    datasets = {
        label: combined({name: each.get(label, lacking) for name, (_, each) in by_model.items()})
        for label in labels
    }
    values = next(iter(by_model.values()))[0]
    ready = next((each for each in datasets.values() if isinstance(each, Dataset)), None)
    if not (withheld and ready and values.dtype == "category"):
        return datasets
    table = _columns_of_people(everything).assign(**{str(config.by): values})
    for label in sorted(withheld(replace(ready, frame=table, others=pd.DataFrame()))):
        rows = values.index[values == label]
        message = f"Its value of {quote(str(config.by))} looks like a person's name."
        fix = "Correct those rows. If they are right, list the column's levels in `data.levels`."
        del datasets[label]
        datasets[f"row {rows.min()}"] = WithheldGroup(Problem(message, ready.place(rows), fix))
    return dict(sorted(datasets.items(), key=_withheld_last))


def _withheld_last(group: tuple[str, Dataset | InputError]) -> int:
    """By row, since their order would tell of their spelling."""
    return int(group[0].removeprefix("row ")) + 1 if isinstance(group[1], WithheldGroup) else 0


def _columns_of_people(everything: Selection) -> pd.DataFrame:
    table = everything.table.wider or everything.table
    written = Selection(everything.plan, table, everything.notation, everything.positions)
    names = (name for name in table.columns if names_people(name) or names_role(name))
    return pd.DataFrame({n: written.texts(n).astype("category") for n in names}, written.index)


def rows_with_gaps(config: Config, frame: pd.DataFrame | None = None) -> dict[str, pd.Index]:
    """By column, over the whole table. A fault in a column that no model uses is no error."""
    plan = Plan(config)
    try:
        columns, _ = every_column(select_all(plan, _read(plan, frame, everything=True)))
    except InputError:
        return {}
    return {name: column.index[column.isna()] for name, column in columns.items() if column.hasnans}


def _groups_of_model(everything: Selection) -> tuple[pd.Series, dict[str, Dataset | InputError]]:
    """Each row's value of `by`, and the groups."""
    config = everything.plan.config
    by = config.by or ""
    selection, dropped = _observations(everything)
    groups = selection.frame([by]).reset_index(drop=True)[by]
    if not 0 < groups.nunique() <= MAX_GROUPS:
        message = (
            f"Column {quote(by)} has {groups.nunique():,} values, and `by` takes from 1 to "
            f"{MAX_GROUPS:,}."
        )
        raise InputError(Problem(message, config.place("by"), "Choose another column."))
    # Rows of no group appear in the account of every group, so that none goes unmentioned.
    unassigned = selection.index[groups.isna()].tolist()
    ungrouped = DroppedRows(Note("missing", {"column": by}), unassigned)
    filtered = [(entry.reason, _written(selection, by, entry.rows)) for entry in dropped]

    before_grouping = [entry for entry in (*dropped, ungrouped) if entry.rows]

    with suppress(InputError):
        names = (*selection.plan.request().names, *selection.dot_columns)
        selection.frame(name for name in names if selection.stored_name(name))

    datasets: dict[str, Dataset | InputError] = {}
    for value, members in groups.groupby(groups, observed=True):
        label = _label(value)
        group = selection.subgroup(members.index.to_numpy())
        spellings = group.texts(by).unique() if filtered else []
        by_filter = [
            DroppedRows(reason, texts.index[texts.isin(spellings) | texts.isna()].tolist())
            for reason, texts in filtered
        ]
        dataset = model_dataset(group, [*by_filter, ungrouped], {"column": by, "value": label})
        if isinstance(dataset, Dataset):
            dataset = replace(dataset, before_grouping=before_grouping)
        datasets[label] = dataset
    return groups.set_axis(selection.index), datasets


def _observations(everything: Selection) -> tuple[Selection, list[DroppedRows]]:
    """The rows that pass the filter, none of them a total that would be analysed."""
    selection, summaries = without_totals(everything)
    totals = doubtful_rows(selection)
    try:
        selection, filtered = _filtered(selection)
        analysed = model_dataset(selection, ()) if totals else selection
        if isinstance(analysed, InputError):
            raise analysed
    except InputError:
        # The label of a total is the likelier cause of a word among numbers.
        refuse_totals(selection, totals, selection.positions)
        raise
    last = selection.positions[selection.positions == len(selection.table.rows) - 1]
    refuse_totals(selection, totals, np.append(analysed.positions, last))
    return selection, [*summaries, *filtered]


def _label(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    return (
        format_number(value) if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
    )


def _written(selection: Selection, by: str, rows: Sequence[int]) -> pd.Series:
    """The group of rows that the filter left out. A derived group is not known for them."""
    if selection.stored_name(by) is None:
        return pd.Series(None, rows, "category")
    positions = np.searchsorted(selection.table.rows, rows)
    return selection.narrowed(positions).texts(by).astype("category")


def _read(plan: Plan, frame: pd.DataFrame | None, *, everything: bool = False) -> RawTable:
    config, request = plan.config, plan.request()
    request = replace(request, everything=True) if everything else request
    if frame is not None:
        return read_frame(frame, request)
    if plan.spec.query:
        return read_query(request, config.place("data", "query"))
    if plan.spec.path:
        return read_file(config.resolve(plan.spec.path), request, config.place("data", "path"))
    fix = "Name a file, as in `data: counts.csv`, as `path` under `data`, or with --data."
    raise InputError(Problem("The config names no data.", config.place("data"), fix))


def _select_all(config: Config, frame: pd.DataFrame | None) -> Selection:
    plan = Plan(config)
    table = _read(plan, frame)
    if problems := plan.problems(table):
        raise InputError(*problems, *_problems_in_known_columns(plan, table))
    return select_all(plan, table)


def select_all(plan: Plan, table: RawTable) -> Selection:
    if not len(table.rows):
        raise table.source.error("There are column names, but no rows.", "Check the source.")
    notation = Notation.of(plan.spec, table.sample, table.reading.get("delimiter"))
    return Selection(plan, table, notation, np.arange(len(table.rows)))


def _problems_in_known_columns(plan: Plan, table: RawTable) -> Sequence[Problem]:
    """Faults in the cells, to show beside the unknown names. A filter might excuse them."""
    filters = [plan.spec.filter, *(model.filter for model in plan.config.models.values())]
    if any(filters) or not len(table.rows):
        return ()
    selection = select_all(plan, table)
    try:
        selection.frame(use.name for use in plan.uses if selection.stored_name(use.name))
    except InputError as error:
        return error.problems
    return ()


def _filtered(selection: Selection) -> tuple[Selection, list[DroppedRows]]:
    expression = selection.plan.spec.filter
    if not expression:
        return selection, []
    keep, dropped = apply_filter(selection, expression, "data", "filter")
    return selection.narrowed(selection.positions[keep]), dropped
