"""What became of the rows that were read: how many each route took, on their way to a model."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.core.results import DroppedRows, GroupedResults, ModelResult, Results
from reportgen.inputs.formula import parse_expression

# In the order in which they leave rows out. Those before MODEL_FILTER serve all the models.
TOTALS, DATA_FILTER, GROUPING, MODEL_FILTER, MODEL = range(5)


@dataclass(frozen=True)
class Route:
    """`reason` is the code of the dropped rows' note, and `columns` are those that decide it. The
    `rows` lie in so many unbroken `runs`, and stand for `size` observations."""

    step: int
    reason: str
    columns: Sequence[str]
    rows: int = 0
    runs: int = 0
    size: int = 0


@dataclass(frozen=True)
class Account:
    """Of the rows `read`, one model `used` so many, which stand for `size` observations if it
    `has_frequencies`. `filters` is a digest, since a filter may name a person."""

    read: int
    used: int
    size: int
    has_frequencies: bool
    filters: int
    routes: Sequence[Route]

    def reaching(self, step: int) -> int:
        """A group that was not analysed has no rows at the model's own steps."""
        if step < MODEL_FILTER:
            return self.read - sum(route.rows for route in self.routes if route.step < step)
        return self.used + sum(route.rows for route in self.routes if route.step >= step)

    def like(self, other: Route) -> Route:
        """The same route in this account, where it may have taken no rows."""
        key = other.step, other.reason, list(other.columns)
        same = (r for r in self.routes if (r.step, r.reason, list(r.columns)) == key)
        return next(same, Route(*key))


def table_accounts(results: Results | GroupedResults) -> dict[str, Account]:
    """By model, over all the groups."""
    if isinstance(results, Results):
        return group_accounts(results, None)
    parts = [group.results for group in results.groups.values() if group.results]
    if not (parts and results.rows_read):
        return {}
    shared = [(_shared_step(entry, parts[0], results.by), entry) for entry in results.dropped]
    return {
        name: _account(name, parts, shared, results.rows_read - _rows(shared))
        for name in parts[0].models
    }


def group_accounts(part: Results, by: str | None) -> dict[str, Account]:
    """Rows of no group are left aside. So are the filter's, where a derived `by` hides theirs."""
    steps = [(_shared_step(entry, part, by), entry) for entry in part.data.dropped]
    is_derived = by in ((part.provenance.config.get("data") or {}).get("derived") or ())
    shared = [(step, entry) for step, entry in steps if step < MODEL_FILTER]
    known = [(step, entry) for step, entry in shared if step < GROUPING and not is_derived]
    passed = part.data.rows_read - _rows(shared)
    return {name: _account(name, [part], known, passed) for name in part.models}


def _rows(entries: Iterable[tuple[int, DroppedRows]]) -> int:
    return sum(len(entry.rows) for _, entry in entries)


def _shared_step(entry: DroppedRows, part: Results, by: str | None) -> int:
    code, values = entry.reason.code, entry.reason.values
    if code == "totals":
        return TOTALS
    if "expression" in values and values["expression"] == part.data.reading.get("filter"):
        return DATA_FILTER
    return GROUPING if code == "missing" and values["column"] == by else MODEL


def _columns(values: Mapping[str, str]) -> tuple[str, ...]:
    if "expression" in values:
        return parse_expression(values["expression"]).variables
    return (values["column"],) if "column" in values else ()


def _account(
    name: str, parts: Sequence[Results], shared: Sequence[tuple[int, DroppedRows]], passed: int
) -> Account:
    """`passed` rows got through the `shared` steps."""
    models: list[ModelResult] = [part.models[name] for part in parts if part.models[name].n]
    definition = parts[0].models[name].definition
    has_frequencies = bool(definition.get("frequencies"))
    of_model = (
        (MODEL_FILTER if "expression" in entry.reason.values else MODEL, entry)
        for model in models
        for entry in model.dropped
    )
    by_route = defaultdict(list)
    for step, entry in (*shared, *of_model):
        by_route[step, entry.reason.code, _columns(entry.reason.values)].append(entry)
    routes, gone = [], np.array([], int)
    for key, entries in sorted(by_route.items()):
        rows = np.sort(np.concatenate([np.array(entry.rows, int) for entry in entries]))
        # A row that an earlier route took does not break a run.
        runs = 1 + int(np.sum(np.diff(rows - np.searchsorted(gone, rows)) > 1))
        size = sum(entry.observations or 0 for entry in entries) if has_frequencies else len(rows)
        routes.append(Route(*key, len(rows), runs, size))
        gone = np.union1d(gone, rows)
    used = sum(model.source_rows or model.n for model in models)
    counts = (model.observations.used for model in models if model.observations)
    filters = repr([parts[0].data.reading.get("filter"), definition.get("filter") or None])
    return Account(
        passed + _rows(shared),
        used,
        sum(counts) if has_frequencies else used,
        has_frequencies,
        zlib.crc32(filters.encode()),
        routes,
    )
