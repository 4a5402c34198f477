"""Checks that a config gives a model the very rows, values and levels that it has in R."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.engine.model import PART_OF_KEY, Model
from reportgen.engine.model.censored import event_rows, strata_codes
from reportgen.engine.model.study import Study
from reportgen.inputs.config.suggest import quote
from reportgen.inputs.formula.expression import compute, per_row
from reportgen.inputs.formula.functions import BASES
from reportgen.inputs.formula.risk_order import has_tied_events
from reportgen.inputs.formula.syntax import Node
from reportgen.inputs.formula.values import Value, as_factor
from reportgen.r.reading.expressions import require_sure_order
from reportgen.r.reading.formulas import RVariable
from reportgen.r.reading.models import RModel
from reportgen.r.reading.tables import DO_IT_IN_R
from reportgen.r.reading.tokens import refusal

# Single precision is read as the decimal that was typed.
_TOLERANCE = 1e-6
_READ_OTHERWISE = (
    "R takes a blank among text, or a mark such as N/A among numbers, as a value. Give its reader "
    'those codes, as in `na.strings = c("", "NA")`.'
)


def require_same_data(
    model: RModel, written: Sequence[Node], keys: dict[str, str], study: Study
) -> None:
    """`written` are the model's variables as the config spells them, and `keys` its keys."""
    dataset, bound = study.dataset.of(model.name), study.models[model.name]
    assert isinstance(bound, Model)
    rows = pd.Index(dataset.positions)
    if not rows.equals(pd.Index(model.rows)):
        differing = dataset.row_numbers[rows.symmetric_difference(model.rows)]
        message = (
            f"R fits this to {len(model.rows):,} rows and the config to {len(rows):,}. They "
            f"differ in {dataset.place(differing)}."
        )
        raise refusal(message, _READ_OTHERWISE)
    repeats = np.arange(len(rows))
    for key, column in model.weights.items():
        if not _are_close(column.values.loc[rows].to_numpy(), dataset.frame[keys[key]].to_numpy()):
            raise refusal("The weights would not be R's.", DO_IT_IN_R)
        if key == "frequencies":
            repeats = np.repeat(repeats, column.values.loc[rows].round().astype(int))
    frame, positions = dataset.frame.iloc[repeats], model.frame.rows.get_indexer(rows)[repeats]
    for variable, node in zip(model.variables, written, strict=True):
        if variable.role == "unused":
            continue
        table = model.frame.table(variable.node.columns)
        if variable.node.is_call(*BASES):  # which R computes on the rows that have its argument
            table = table.dropna()
        in_r = per_row(compute(variable.node, table), len(table))
        chosen = table.index.get_indexer(model.frame.rows[positions])
        in_r = Value(in_r.kind, in_r.data[chosen], in_r.levels)
        _require_same(variable, in_r, per_row(compute(node, frame), len(frame)), model)
    _require_same_structure(model, bound, dataset.row_numbers)


def _require_same_structure(model: RModel, bound: Model, row_numbers: Array) -> None:
    """A config can draw more from the order of levels than R does."""
    events, strata = event_rows(bound.response), strata_codes(bound.designs["m"])
    if model.other_ties and has_tied_events(bound.response.values, events, strata):
        ours = "exact" if bound.family.has_trials else "efron"
        message = f"Some events are tied, so the rule {model.other_ties} gives another fit."
        raise refusal(message, f'Fit it in R by the rule "{ours}", which is used here.')
    for key, part in model.parts.items():
        design = bound.designs[PART_OF_KEY[key]]
        if any(smooth.curve.reference for smooth in design.smooths):
            raise refusal("The `by` of a smooth is stored as an ordered factor.", DO_IT_IN_R)
        for term, process in zip(part.formula.predictors.processes, design.processes, strict=True):
            if process.kind != "ar1":
                continue
            time = term.call.axes[0]
            codes = as_factor(model.frame.compute(time)).data
            in_r = pd.Series(codes, row_numbers[model.frame.rows]).loc[bound.source_rows]
            shifts = in_r - process.positions[process.codes, 0]
            if shifts.groupby(process.series[process.codes]).nunique().max() > 1:
                message = f"The steps of `{term.call.name}` would not be those that R takes."
                raise refusal(message, "Give every time as a level, in order.")


def _require_same(variable: RVariable, in_r: Value, here: Value, model: RModel) -> None:
    name = quote(variable.node.text)
    if (
        variable.role != "grouping"
        and not in_r.coded
        and not (in_r.kind == "logical" and here.coded)
    ):
        if not here.coded and _are_close(in_r.data, here.data):
            return
        if variable.node.is_call(*BASES):
            fix = "Drop those rows in a line of their own, before the model."
            raise refusal(f"R computes {name} with rows that the model then drops or repeats.", fix)
        raise refusal(f"{name} would not have the values that it has in R.", DO_IT_IN_R)
    if variable.role != "grouping" and here.kind in ("number", "date"):
        raise refusal(f"{name} is text to R, though it holds numbers.", _READ_OTHERWISE)
    ours, theirs = as_factor(here), as_factor(in_r)
    pairs = np.unique(np.column_stack([theirs.data, ours.data]), axis=0)
    if not len(pairs) == len(ours.levels) == len(theirs.levels):
        fix = "Look for cells that differ only in spaces, or in how a number is written."
        raise refusal(f"{name} would not have the levels that it has in R.", fix)
    if variable.role == "grouping":
        return
    whole = variable.role in model.needs_whole_order
    require_sure_order(variable.node.text, variable.type, list(theirs.levels), first_only=not whole)
    if (pairs[:, 0] != pairs[:, 1])[: None if whole else 1].any():
        fix = "Give the order with factor(x, levels = c(...))."
        raise refusal(f"The levels of {name} would not be in R's order.", fix)
    counts_unused = variable.role == "time" or model.function == "polr"
    if counts_unused and variable.type.kind != "character" and in_r.levels != theirs.levels:
        raise refusal(f"{name} has levels with no rows.", "Drop them with droplevels().")


def _are_close(in_r: Array, here: Array) -> bool:
    if in_r.shape != here.shape:
        return False
    spread = np.nan_to_num(np.nanstd(in_r[np.isfinite(in_r)]))
    return bool(np.allclose(in_r, here, _TOLERANCE, _TOLERANCE * spread, equal_nan=True))
