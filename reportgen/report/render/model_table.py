"""All the fitted models side by side, as a journal prints them.

Each section opens with a row that has no `term`, and whose estimates name that model's scale.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from reportgen.core.results import Coefficient, ModelResult, Results
from reportgen.core.results.charts import Cell, Table
from reportgen.report.render.formatting import exponential

_SECTIONS = "mean", "zero", "dispersion", "threshold", "random", "fit"
_LATE: dict[Cell, int] = {"size": 1, "fit": 2}


class _Entry(NamedTuple):
    """One model's cell. Rows are matched between models by their first three fields."""

    section: str
    kind: str
    term: str | None
    label: str | None
    estimate: Cell
    lower: Cell = None
    upper: Cell = None
    p_value: float | None = None
    conclusion: str | None = None


_VALUES = _Entry._fields[4:]


def side_by_side(results: Results) -> list[Table]:
    """One table, or none if no model was fitted."""
    models = {name: model for name, model in results.models.items() if model.coefficients}
    corrected = any(comparison.criterion == "aicc" for comparison in results.comparisons)
    return [Table("model_table", _rows(models, corrected))] if models else []


def _rows(models: Mapping[str, ModelResult], corrected: bool) -> list[dict[str, Cell]]:
    blank = dict.fromkeys(f"{name} {key}" for name in models for key in _VALUES)
    rows: dict[tuple[Any, ...], dict[str, Cell]] = {}
    for name, model in models.items():
        for entry in (*_coefficients(model), *_random(model), *_fit(model, corrected)):
            names = dict(zip(entry._fields[:4], entry, strict=False))
            row = rows.setdefault(entry[:3], names | blank)
            row |= {f"{name} {key}": getattr(entry, key) for key in _VALUES}
    filled = (row for row in rows.values() if row["term"] is None or row | blank != row)
    return sorted(filled, key=lambda r: (_SECTIONS.index(r["section"]), _LATE.get(r["kind"], 0)))


def _coefficients(model: ModelResult) -> Iterator[_Entry]:
    robust = model.leads_with_robust
    for part in _SECTIONS[:4]:
        coefficients = [
            row.as_reported() for row in model.coefficients if row.part == part and not row.nuisance
        ]
        kind = next((row.ratio_kind for row in coefficients if row.ratio_kind), None)
        if coefficients or any(smooth.part == part for smooth in model.smooths):
            yield _Entry(part, "heading", None, None, f"{kind} ratio" if kind else "coefficient")
        yield from (
            _coefficient(row, bool(kind), robust) for row in coefficients if not row.in_basis
        )
        for test in model.term_tests:
            if test.part == part and test.of_basis:
                leading = test.robust if robust else test
                p_value = leading.p_value if leading else None
                yield _Entry(part, "curve", test.term, test.label, test.df, p_value=p_value)
        for smooth in (smooth for smooth in model.smooths if smooth.part == part):
            df, p_value = smooth.effective_df, smooth.p_value
            yield _Entry(part, "smooth", smooth.term, smooth.label, df, p_value=p_value)


def _coefficient(coefficient: Coefficient, as_ratio: bool, robust: bool) -> _Entry:
    if coefficient.unbounded and coefficient.interval_method != "bound":
        return _Entry(
            coefficient.part, "coefficient", coefficient.term, coefficient.label, "not estimable"
        )
    interval = coefficient.robust if robust else coefficient.interval
    if coefficient.unbounded and not robust:
        interval = coefficient.bound
    values = [
        coefficient.estimate,
        *((interval.lower, interval.upper) if interval else (None, None)),
    ]
    estimate, lower, upper = map(exponential, values) if as_ratio else values
    estimate = "not finite" if coefficient.unbounded else estimate
    # An intercept's test is against an arbitrary value, and says nothing.
    tested = interval and coefficient.columns and (interval.p_value, coefficient.conclusion)
    p_value, conclusion = tested or (None, None)
    names = coefficient.part, "coefficient", coefficient.term, coefficient.label
    return _Entry(*names, estimate, lower, upper, p_value, conclusion)


def _random(model: ModelResult) -> Iterator[_Entry]:
    if model.variance_components or model.processes:
        yield _Entry("random", "heading", None, None, "estimate")
    for component in model.variance_components:
        part = "" if component.part == "mean" else f"{component.part}~"
        sd = "not identified" if component.sd is None else component.sd
        term = f"{part}{component.term} | {component.group}"
        yield _Entry("random", "sd", term, component.group, sd, component.lower, component.upper)
        for other, value in component.correlations.items():
            term = f"{part}{other}, {component.term} | {component.group}"
            yield _Entry("random", "correlation", term, component.group, value)
    for process in model.processes:
        for parameter in process.parameters:
            term = f"{process.term}: {parameter.name}"
            yield _Entry(
                "random",
                "process",
                term,
                None,
                parameter.estimate,
                parameter.lower,
                parameter.upper,
            )


def _fit(model: ModelResult, corrected: bool) -> Iterator[_Entry]:
    yield _Entry("fit", "heading", None, None, None)
    if dispersion := model.dispersion:
        limits = dispersion.get("lower"), dispersion.get("upper")
        value = dispersion.get("restricted", dispersion["value"])  # which the limits are for
        yield _Entry("fit", "parameter", dispersion["name"], None, value, *limits)
    for shape in model.shapes:
        yield _Entry("fit", "parameter", shape.name, None, shape.value, shape.lower, shape.upper)
    yield _Entry("fit", "size", "n", None, model.n)
    if events := model.events:
        counted = {"times": "events", "limits": "measured", "matched": "cases"}[events.kind]
        yield _Entry("fit", "size", "subjects", None, events.subjects)
        yield _Entry("fit", "size", counted, None, events.count)
        yield _Entry("fit", "size", "sets" if counted == "cases" else "strata", None, events.strata)
    for component in model.variance_components:
        yield _Entry(
            "fit", "size", f"levels of {component.group}", component.group, component.levels
        )
    explained, mixed = model.r_squared, model.variance_components or model.processes
    measures: dict[str, Cell] = {
        "aic": model.aic,
        "aicc": model.aicc if corrected else None,
        "marginal_r_squared": explained.marginal if explained else None,
        "conditional_r_squared": explained.conditional if explained and mixed else None,
        "icc": model.icc,
        "concordance": events.concordance if events else None,
        "verdict": model.verdict,
    }
    yield from (_Entry("fit", "fit", term, None, value) for term, value in measures.items())
