"""Each model's own rows and columns, read as if it stood alone in the config."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.errors import InputError, Problem
from reportgen.core.results import DataSummary, DroppedRows, Note
from reportgen.inputs.data.dataset import Dataset, build_dataset
from reportgen.inputs.data.overview import with_other_columns
from reportgen.inputs.data.screening import refuse_codes, refuse_turned_status
from reportgen.inputs.data.selection import Selection

Loaded = TypeVar("Loaded")


def for_each_model(everything: Selection, load: Callable[[Selection], Loaded]) -> dict[str, Loaded]:
    """What `load` makes of the table under each model's own plan, by the model's name. Models
    that need the same of the table share one reading."""
    by_demand: dict[object, Loaded] = {}
    by_model = {}
    for name in everything.plan.config.models:
        plan = everything.plan.for_model(name)
        if plan.demand not in by_demand:
            selection = Selection(plan, everything.table, everything.notation, everything.positions)
            by_demand[plan.demand] = load(selection)
        by_model[name] = by_demand[plan.demand]
    return by_model


def apply_filter(
    selection: Selection, expression: str, *keys: str
) -> tuple[Array, list[DroppedRows]]:
    """Which rows meet the filter at `keys` in the config, and the account of the rest."""
    place = selection.plan.config.place(*keys)
    outcome = selection.evaluate(expression, *keys)
    if outcome.dtype.kind != "b":
        fix = 'Write a condition, such as `year >= 2020 & site != "A"`.'
        raise InputError(Problem("The filter does not give TRUE or FALSE.", place, fix))
    keep, unknown = outcome.to_numpy(bool, na_value=False), outcome.isna().to_numpy()
    if not keep.any():
        message = f"The filter keeps none of the {len(keep):,} rows."
        raise InputError(Problem(message, place, "Check its values and their letter case."))
    return keep, [
        DroppedRows(Note(code, {"expression": expression}), selection.index[rows].tolist())
        for code, rows in (("filter", ~keep & ~unknown), ("filter_missing", unknown))
    ]


def model_dataset(
    selection: Selection, dropped: Sequence[DroppedRows], group: Mapping[str, str] | None = None
) -> Dataset | InputError:
    """The dataset of the one model in `selection`'s plan, or what is wrong with its rows.

    Like R's `subset`, the model's filter comes after columns are typed and derived. Only a column
    with a fault is read again, since the fault may lie in a row that is left out.
    """
    plan = selection.plan
    ((name, spec),) = plan.config.models.items()
    before_filter = selection
    filtered_out: list[DroppedRows] = []
    try:
        if spec.filter:
            keep, filtered_out = apply_filter(selection, spec.filter, "models", name, "filter")
            with suppress(InputError):
                selection.frame([*(use.name for use in plan.uses), *selection.dot_columns])
            selection = selection.subgroup(np.flatnonzero(keep), keep_derived=True)
        dataset = build_dataset(selection, [*dropped, *filtered_out], group)
        refuse_codes(selection, dataset.frame.index)
        refuse_turned_status(selection, dataset.frame)
    except InputError as error:
        return error
    try:
        inputs = before_filter.frame(plan.response_inputs)
    except InputError:
        inputs = selection.frame(plan.response_inputs)
    own_dropped = [entry for entry in dataset.summary.dropped if entry not in dropped]
    dataset = with_other_columns(dataset, selection)
    return replace(dataset, response_inputs=inputs, own_dropped=own_dropped)


def problems_of(outcomes: Mapping[str, Dataset | InputError]) -> list[Problem]:
    """Each problem once, however many models share it."""
    errors = (outcome for outcome in outcomes.values() if isinstance(outcome, InputError))
    return list(dict.fromkeys(problem for error in errors for problem in error.problems))


def combined(outcomes: Mapping[str, Dataset | InputError]) -> Dataset | InputError:
    """The rows that any model uses, with each model's own dataset or error in `by_model`."""
    parts = list(
        dict.fromkeys(outcome for outcome in outcomes.values() if isinstance(outcome, Dataset))
    )
    if not parts:
        return InputError(*problems_of(outcomes))
    if len(parts) == 1:
        return replace(parts[0], by_model=outcomes)
    positions, first = np.unique(np.concatenate([d.positions for d in parts]), return_index=True)
    index = pd.Index(np.concatenate([part.frame.index for part in parts])[first])
    # A later entry wins, so each column comes from the model that has it on the most rows.
    smallest_first = sorted(parts, key=lambda part: len(part.frame))
    columns = {name: d.frame[name] for d in (*parts, *smallest_first) for name in d.frame}
    ids = [part.ids for part in parts if part.ids is not None]
    return replace(
        parts[0],
        frame=pd.DataFrame(columns, index),
        summary=_overall_summary(parts, smallest_first, index),
        ids=pd.concat(ids).iloc[first] if ids else None,
        positions=positions,
        dot_columns=max((part.dot_columns for part in parts), key=len),
        by_model=outcomes,
    )


def _overall_summary(
    parts: Sequence[Dataset], smallest_first: Sequence[Dataset], used: pd.Index
) -> DataSummary:
    columns = {c.name: c for part in (*parts, *smallest_first) for c in part.summary.columns}
    readings = [part.summary.reading for part in parts]
    reading = {key: value for of_model in readings for key, value in of_model.items()}
    if codes := {code for of_model in readings for code in of_model.get("missing_codes", ())}:
        reading["missing_codes"] = sorted(codes)
    if units := {name: u for of_model in readings for name, u in of_model.get("units", {}).items()}:
        reading["units"] = dict(sorted(units.items()))
    return replace(
        parts[0].summary,
        reading=reading,
        rows_used=len(used),
        dropped=list(_without(parts[0].summary.dropped, used)),
        columns=list(columns.values()),
    )


def _without(dropped: Sequence[DroppedRows], used: pd.Index) -> Iterator[DroppedRows]:
    for entry in dropped:
        if rows := pd.Index(entry.rows).difference(used).tolist():
            yield DroppedRows(entry.reason, rows)
