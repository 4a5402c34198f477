"""What a comparison needs of one run, taken from its results as they are stored.

A snapshot may be stored, so it holds no rows, and no levels but those of fixed factors and
of the response.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from scipy import special

from reportgen.checks.adjusted import cautious_tail
from reportgen.checks.diagnostics import CHECKS
from reportgen.core.results import (
    ColumnSummary,
    Finding,
    GroupedResults,
    ModelResult,
    Observations,
    Results,
)
from reportgen.core.results.comparable_estimates import TermMix
from reportgen.monitoring.gates.accounts import Account, group_accounts, table_accounts
from reportgen.monitoring.gates.answers import StatedAnswer, stated_answers
from reportgen.monitoring.gates.estimates import LEVEL, Estimate, coefficient_key, estimates_in
from reportgen.monitoring.gates.fingerprint import Fingerprint
from reportgen.monitoring.gates.profile import ColumnSpread

# By group and then by model. The one group of a run without `by` is WHOLE.
Fingerprints = Mapping[str, Mapping[str, Fingerprint]]
WHOLE = ""


@dataclass(frozen=True)
class Evidence:
    """`strength` is the normal quantile of a check's p-value, and zero at the least."""

    flagged: bool
    strength: float


@dataclass(frozen=True)
class DesignState:
    """Where a fit's level is taken and how its terms are coded: these fields of its `landmarks`."""

    centre: Mapping[str, float] = field(default_factory=dict)
    learnt: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    mixes: Sequence[TermMix] = ()
    terms: Mapping[str, Sequence[Sequence[str]]] = field(default_factory=dict)
    divisor: int | None = None


@dataclass(frozen=True)
class Coding:
    """A fit's `estimates` against these `references`."""

    references: Mapping[str, str]
    estimates: Mapping[str, Estimate]


@dataclass(frozen=True)
class ModelState:
    """`landmarks` are None where the results have none, as for a model that has no fit. The
    estimates have R's coding, and the report may have `shown` another."""

    definition: Mapping[str, Any]
    response: str
    rows: int
    unscored: int
    failed: bool
    flagged: bool
    outcomes: Sequence[str]
    references: Mapping[str, str]
    by_quadrature: bool
    estimates: Mapping[str, Estimate]
    checks: Mapping[str, Evidence]
    landmarks: DesignState | None
    fingerprint: Fingerprint | None
    uncovered: Sequence[str] = ()  # the columns that `coverage` blames
    unseen: Sequence[str] = ()  # the columns whose levels leave rows `unscored`
    observations: Observations | None = None
    answers: Mapping[str, StatedAnswer] = field(default_factory=dict)
    shown: Coding | None = None

    @property
    def codings(self) -> list[Coding]:
        return [*filter(None, [self.shown]), Coding(self.references, self.estimates)]


@dataclass(frozen=True)
class ColumnState:
    """A fixed factor has `counts` of rows by level, and a grouping only its number of `levels`."""

    kind: str
    missing: int
    mean: float | None = None
    levels: int | None = None
    counts: Mapping[str, int] | None = None
    spread: ColumnSpread | None = None


@dataclass(frozen=True)
class GroupState:
    """`rows` passed the filter, complete or not. A group that was not analysed has None."""

    rows: int | None = None
    columns: Mapping[str, ColumnState] = field(default_factory=dict)
    models: Mapping[str, ModelState] = field(default_factory=dict)
    accounts: Mapping[str, Account] = field(default_factory=dict)  # by model


@dataclass(frozen=True)
class Snapshot:
    """`ungrouped` rows lack a value of the column `by`. A run that analysed no group has no
    `method_revision`."""

    groups: Mapping[str, GroupState]
    sha256: str = ""
    method_revision: int | None = None
    by: str | None = None
    ungrouped: int = 0
    accounts: Mapping[str, Account] = field(default_factory=dict)  # by model, over all groups

    def model(self, group: str, name: str) -> ModelState | None:
        return self.groups.get(group, GroupState()).models.get(name)


def parts_of(results: Results | GroupedResults) -> dict[str, Results | None]:
    """The results of each group, or None for one that was not analysed."""
    if isinstance(results, Results):
        return {WHOLE: results}
    return {name: group.results for name, group in results.groups.items()}


def first_part(results: Results | GroupedResults) -> Results | None:
    """Any part has the source's hash and the provenance of the whole run."""
    return next(filter(None, parts_of(results).values()), None)


def split_by(results: Results | GroupedResults) -> str | None:
    return results.by if isinstance(results, GroupedResults) else None


@dataclass(frozen=True)
class Naming:
    """The `factors` whose levels some results name anyway, and the columns of `subjects`, which
    those call by row. An earlier run may have named them, or had others in the same rows."""

    factors: Collection[str]
    subjects: Collection[str]


def naming(results: Results | GroupedResults) -> Naming:
    parts = list(filter(None, parts_of(results).values()))
    models = [model for part in parts for model in part.models.values()]
    columns = [column for part in parts for column in part.data.columns]
    categorical = {column.name for column in columns if column.kind in ("factor", "logical")}
    responses = categorical.intersection(model.response for model in models)
    factors = responses.union(*((*m.reference_levels, *_level_counts(m)) for m in models))
    subjects = {column.name for column in columns if column.by_row}
    return Naming(factors - subjects, subjects)


def snapshot(
    results: Results | GroupedResults, fingerprints: Fingerprints, names: Naming
) -> Snapshot:
    by = split_by(results)
    groups = {
        name: _group(part, by, fingerprints.get(name, {}), names) if part else GroupState()
        for name, part in parts_of(results).items()
    }
    if (first := first_part(results)) is None:
        return Snapshot(groups, by=by)
    revision = first.provenance.method_revision
    ungrouped = _incomplete(first).get(by, 0)
    return Snapshot(groups, first.data.sha256, revision, by, ungrouped, table_accounts(results))


def _incomplete(results: Results) -> dict[str | None, int]:
    """How many rows were dropped for a gap in each column."""
    gaps = (dropped for dropped in results.data.dropped if dropped.reason.code == "missing")
    return {dropped.reason.values["column"]: len(dropped.rows) for dropped in gaps}


def _level_counts(model: ModelResult) -> Mapping[str, Mapping[str, int]]:
    return model.landmarks.counts if model.landmarks else {}


def _group(
    results: Results, by: str | None, fingerprints: Mapping[str, Fingerprint], names: Naming
) -> GroupState:
    data, counts = results.data, dict[str, Mapping[str, int]]()
    for model in sorted(results.models.values(), key=lambda model: model.n):
        counts |= _level_counts(model)  # the model with the most rows has the last word
    columns = {
        column.name: _column(
            column, data.rows_used, counts.get(column.name), column.name in names.factors
        )
        for column in data.columns
        if column.name != by
    }
    incomplete = sum(rows for column, rows in _incomplete(results).items() if column != by)
    models = {
        name: replace(
            _without_subjects(_model(model, fingerprints.get(name)), names.subjects),
            answers=stated_answers(results, name, names.subjects),
            shown=_shown(model, names.subjects),
        )
        for name, model in results.models.items()
    }
    accounts = group_accounts(results, by) if by else {}
    return GroupState(data.rows_used + incomplete, columns, models, accounts)


def _shown(model: ModelResult, subjects: Collection[str]) -> Coding | None:
    if model.against_controls is None:
        return None
    state = _without_subjects(_model(model.as_shown(), None), subjects)
    return Coding(state.references, state.estimates)


def _column(
    column: ColumnSummary, rows: int, counts: Mapping[str, int] | None, named: bool
) -> ColumnState:
    summary = column.summary
    kind = {"integer": "number", "logical": "factor"}.get(column.kind, column.kind)
    if not named:
        spread = ColumnSpread.from_summary(column, rows)
        return ColumnState(
            kind, column.missing, summary.get("mean"), summary.get("levels"), spread=spread
        )
    listed = summary.get("counts") or {}
    if len(listed) == summary.get("levels") and not column.by_row:
        counts = listed
    return ColumnState(kind, column.missing, counts=counts)


def _model(model: ModelResult, fingerprint: Fingerprint | None) -> ModelState:
    replicates = model.replicates.used if model.replicates else 0
    checks = {
        name: Evidence(finding.status == "flag", strength(finding, replicates))
        for name, finding in model.checks.items()
        if finding.p_value is not None or (name in CHECKS and CHECKS[name].certain)
    }
    design = None
    if fit := model.landmarks:
        design = DesignState(fit.centre, fit.learnt, fit.mixes, fit.terms, fit.divisor)
    coverage = model.checks.get("coverage")
    blamed = coverage.values.get("columns", {}) if coverage else {}
    unseen = model.frozen.unseen_levels if model.frozen else ()
    return ModelState(
        model.definition,
        model.response,
        model.n,
        unscored=sum(level.rows for level in unseen),
        failed=bool(model.error),
        flagged=model.verdict == "flag",
        outcomes=[*filter(None, [model.event]), *model.categories],
        references=model.reference_levels,
        by_quadrature=(model.quadrature_points or 1) > 1,
        estimates=estimates_in(model),
        checks=checks,
        landmarks=design,
        fingerprint=fingerprint,
        uncovered=list(dict.fromkeys(column for names in blamed.values() for column in names)),
        unseen=list(dict.fromkeys(level.column for level in unseen if level.column)),
        observations=model.observations,
    )


def _without_subjects(model: ModelState, subjects: Collection[str]) -> ModelState:
    """The intercept, and whatever interacts with the subjects, is that of the first of them."""
    terms = (set(estimate.columns) for estimate in model.estimates.values())
    if not (tied := [term for term in terms if not term.isdisjoint(subjects)]):
        return model
    estimates = {
        key: estimate
        for key, estimate in model.estimates.items()
        if estimate.part in (LEVEL, "spread")
        or not any(term.issuperset(estimate.columns) for term in tied)
    }
    references = {
        factor: level
        for factor, level in model.references.items()
        if not any(column in factor for column in subjects)
    }
    if design := model.landmarks:
        kept = (term for term in design.centre if coefficient_key("mean", term) in estimates)
        centre = {term: design.centre[term] for term in kept}
        of_subjects = any(column in subjects for mix in design.mixes for column in mix.values)
        design = replace(design, centre=centre, mixes=() if of_subjects else design.mixes)
    return replace(model, estimates=estimates, references=references, landmarks=design)


def strength(finding: Finding, replicates: int) -> float:
    if finding.p_value is None:
        return 0.0
    p_value = min(finding.p_value, cautious_tail(finding, replicates))
    return max(-float(special.ndtri(p_value)), 0.0)
