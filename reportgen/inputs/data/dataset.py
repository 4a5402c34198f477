"""The rows and columns that an analysis uses, with an account of those that it does not."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse, islice
from typing import Any

import numpy as np
import pandas as pd

from reportgen.core.errors import InputError, Problem
from reportgen.core.results import ColumnSummary, DataSummary, DroppedRows, Note
from reportgen.inputs.config.suggest import listing, quote
from reportgen.inputs.data.numerals import looks_numeric
from reportgen.inputs.data.plan import READERS, Plan
from reportgen.inputs.data.recoding import Recoding
from reportgen.inputs.data.row_weights import counted_rows
from reportgen.inputs.data.selection import Selection
from reportgen.inputs.data.table import Source
from reportgen.inputs.formula import FormulaError
from reportgen.inputs.formula.time_labels import refuse_packed_calendar

_MOST_LEVELS_SHOWN = 60


@dataclass(frozen=True, eq=False)
class Dataset:
    """One model's rows, or those that any model of a config uses, with `by_model` for each.

    `frame` has the source's row numbers as its index. In a model's own dataset, only columns that
    it does not use have missing values. `positions` are the rows' places among all `source_rows`
    rows read. `response_inputs` has what a derived response was computed from, on all the rows
    that went into it. For a group, `before_grouping` accounts for the rows that reached no group.
    `own_dropped` is the part of `summary.dropped` that is due to the model, and `incomplete` has
    the rows that it lost to gaps. `others` has the rest of the table for the same rows, but for
    `unread` columns, and `header` names them all. Some or all levels of the `renamed` columns are
    called by their rows. For a descriptive table, `eligible` has all that pass the filters.
    """

    frame: pd.DataFrame
    summary: DataSummary
    ids: pd.Series | None
    positions: np.ndarray
    source_rows: int
    dot_columns: tuple[str, ...]
    recodings: Mapping[str, Recoding] = field(kw_only=True)
    row_numbers: np.ndarray = field(kw_only=True)  # of all the rows read
    response_inputs: pd.DataFrame = field(default_factory=pd.DataFrame)
    incomplete: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)
    eligible: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)
    others: pd.DataFrame = field(default_factory=pd.DataFrame, kw_only=True)
    unread: int = field(default=0, kw_only=True)
    header: Sequence[str] = field(default=(), kw_only=True)
    renamed: frozenset[str] = field(default=frozenset(), kw_only=True)
    own_dropped: Sequence[DroppedRows] = ()
    before_grouping: Sequence[DroppedRows] = ()
    by_model: Mapping[str, "Dataset | InputError"] = field(default_factory=dict)

    def of(self, model: str) -> "Dataset":
        """A model's own dataset. Raises what is wrong with its rows, if it has none."""
        if isinstance(dataset := self.by_model[model], InputError):
            raise dataset
        return dataset

    def restricted(self, rows: pd.Index) -> "Dataset":
        """Only these rows, less the levels that they lack. `summary` stays as it was."""
        keep = self.frame.index.isin(rows)
        columns = {name: _settled(self.frame[name][keep]) for name in self.frame}
        frame = pd.DataFrame(columns, self.frame.index[keep])
        return replace(self, frame=frame, positions=self.positions[keep])

    def place(self, rows: Iterable[int]) -> str:
        """'counts.csv, lines 4, 9 and 12 more'."""
        source = Source(self.summary.source, self.summary.row_numbering)
        return source.place(dict.fromkeys(map(int, rows)))


def build_dataset(
    selection: Selection, dropped: Sequence[DroppedRows], group: Mapping[str, str] | None = None
) -> Dataset:
    """`dropped` are the rows that were left out before `selection`.

    A row's reason is one of these notes:
      filter {expression}: the filter was false.
      filter_missing {expression}: the filter met a missing value.
      missing {column}: the first column that the model needs and the row lacks.
      zero_frequency {column}, zero_weight {column}: the row counts for nothing.
    """
    plan, table = selection.plan, selection.table
    optional = sorted(plan.optional.intersection([*table.header, *plan.spec.derived]))
    required = list(dict.fromkeys([*plan.model_columns, *optional, *selection.dot_columns]))
    checked = [use.name for use in plan.uses if use.keys[0] in READERS]
    whole = selection.frame([*required, *checked])
    keep, incomplete = _complete_rows(_gaps(whole[required], plan), table.source)
    with_gaps = whole.loc[~keep, required]
    keep, uncounted = counted_rows(whole, keep, plan, table.source)
    frame = pd.DataFrame({name: _settled(whole[name][keep]) for name in whole}, whole.index[keep])
    _refuse_words_as_measures(frame, plan)
    _refuse_packed_times(frame, plan)
    columns = [_describe(name, frame[name], whole[name], selection) for name in frame]

    ids = None
    if plan.spec.id:
        ids = selection.texts(plan.spec.id)[keep]
        if plan.spec.id not in frame:
            columns.append(_describe(plan.spec.id, ids, ids.mask(ids == ""), selection))

    dropped = [entry for entry in (*dropped, *incomplete, *uncounted) if entry.rows]
    summary = DataSummary(
        source=table.source.name,
        sha256=table.sha256,
        reading=_reading(selection, group),
        row_numbering=table.source.numbering,
        rows_read=len(frame) + sum(len(entry.rows) for entry in dropped),
        rows_used=len(frame),
        dropped=dropped,
        columns=columns,
    )
    positions = selection.positions[keep]
    return Dataset(
        frame,
        summary,
        ids,
        positions,
        len(table.rows),
        selection.dot_columns,
        recodings=selection.recodings,
        row_numbers=table.rows,
        header=table.header,
        incomplete=with_gaps,
        eligible=whole if plan.config.describe else pd.DataFrame(),
    )


def _gaps(frame: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """Which values are missing. An interval's open end is no gap, unless both of them are open."""
    gaps = frame.isna()
    for times, open_ends in plan.open_ends:
        neither = gaps[list(times)].all(axis=1)
        gaps = gaps.assign(**dict.fromkeys(open_ends, neither))
    return gaps


def _complete_rows(gaps: pd.DataFrame, source: Source) -> tuple[np.ndarray, list[DroppedRows]]:
    keep = np.ones(len(gaps), bool)
    dropped = []
    for name in gaps:
        missing = gaps[name].to_numpy()
        rows = gaps.index[missing & keep].tolist()
        dropped.append(DroppedRows(Note("missing", {"column": name}), rows))
        keep &= ~missing
    if not keep.any():
        counts = gaps.sum().sort_values(ascending=False, kind="stable")
        worst = (f"{quote(name)} in {count:,}" for name, count in counts.items() if count)
        raise source.error(
            f"None of the {len(gaps):,} rows is complete. Values are missing for "
            f"{listing(worst, 5)}.",
            "Leave the emptiest columns out of the model.",
        )
    return keep, dropped


def _refuse_words_as_measures(frame: pd.DataFrame, plan: Plan) -> None:
    """A factor can serve a check as times or coordinates only if its levels are numbers."""
    problems = [
        Problem(
            f"{'This check' if use.keys[0] == 'checks' else '`time`'} needs "
            f"{'numbers or dates' if use.need == 'time' else 'numbers'}, but "
            f"column {quote(use.name)} is a factor with the level {quote(word)}.",
            plan.config.place(*use.keys),
            "Name another column, or make one under `data` with `derived` and `types`.",
        )
        for use in plan.uses
        if use.keys[0] in READERS and use.need in ("number", "time")
        if frame[use.name].dtype == "category"
        for word in islice(filterfalse(looks_numeric, frame[use.name].cat.categories), 1)
    ]
    if problems:
        raise InputError(*problems)


def _refuse_packed_times(frame: pd.DataFrame, plan: Plan) -> None:
    for use in plan.uses:
        if use.keys[0] in READERS and use.need == "time" and frame[use.name].dtype.kind != "M":
            try:
                refuse_packed_calendar(use.name, np.asarray(frame[use.name], dtype=float))
            except FormulaError as error:
                place = plan.config.place(*use.keys)
                raise InputError(Problem(error.message, place, error.fix)) from None


def _settled(column: pd.Series) -> pd.Series:
    """Without unused levels, and with a logical as plain bool unless it has gaps."""
    if column.dtype == "boolean":
        if not column.hasnans:
            return column.astype(bool)
        column = column.map({False: "FALSE", True: "TRUE"}).astype("category")
    return column.cat.remove_unused_categories() if column.dtype == "category" else column


def _reading(selection: Selection, group: Mapping[str, str] | None) -> dict[str, Any]:
    """How the source was read. `format` is always there. Where they apply, so are compression,
    encoding, delimiter, decimal, thousands, date_order, sheet, header_row, footer_rows, empty_rows
    (a count), merged_cells (a count), missing_codes (those met), units (of durations, by column),
    dialect, query, filter and group {column, value}."""
    met = {key: sorted(values) for key, values in selection.met.items()}
    marks = {key: " and ".join(met.get(key, ())) for key in ("decimal", "thousands", "date_order")}
    details = {
        **marks,
        "missing_codes": met.get("missing_codes"),
        "units": dict(sorted(selection.units.items())),
        "filter": selection.plan.spec.filter,
        "group": group,
    }
    return {**selection.table.reading, **{key: value for key, value in details.items() if value}}


def _describe(name: str, kept: pd.Series, whole: pd.Series, selection: Selection) -> ColumnSummary:
    stored = selection.stored_name(name)
    kind, summary = _summarise(kept.dropna())
    return ColumnSummary(
        name=name,
        kind=kind,
        source_name=stored if stored != name else None,
        derived_from=selection.plan.spec.derived.get(name),
        missing=int(whole.isna().sum()),
        summary=summary,
    )


def _summarise(values: pd.Series) -> tuple[Any, dict[str, Any]]:
    """Numbers have min, median, mean and max, and dates min and max (None with no values at all).
    Factors and logicals have `levels`, a count, and `counts` for the first levels in order. The
    text of an id column has `distinct`."""
    if values.dtype == "category":
        counts = values.value_counts(sort=False)
        shown = counts.iloc[:_MOST_LEVELS_SHOWN].to_dict()
        return "factor", {"levels": len(counts), "counts": shown}
    if values.dtype.kind == "b":
        true = int(values.sum())
        return "logical", {"levels": 2, "counts": {"FALSE": len(values) - true, "TRUE": true}}
    if values.dtype.kind == "M":
        ends = {"min": values.min(), "max": values.max()}
        return "date", {
            key: end.isoformat().removesuffix("T00:00:00") if len(values) else None
            for key, end in ends.items()
        }
    if values.dtype.kind != "f":
        return "text", {"distinct": int(values.nunique())}
    # Sorted, so that the mean's rounding does not depend on the order of rows.
    ordered = pd.Series(np.sort(values.to_numpy()))
    with np.errstate(over="ignore"):
        summary = {
            key: float(ordered.agg(key)) if len(ordered) else None
            for key in ("min", "median", "mean", "max")
        }
    return "integer" if len(ordered) and (ordered % 1 == 0).all() else "number", summary
