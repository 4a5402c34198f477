"""The tables that are not a check's own, made from the rest of the results."""

from dataclasses import asdict, fields, replace
from typing import Any

from reportgen.core.results import Coefficient, Effect, Interval, ModelResult, Results
from reportgen.core.results.charts import Table
from reportgen.core.results.records import Decisive
from reportgen.report.render.answer_table import answers_table
from reportgen.report.render.formatting import exponential, runs
from reportgen.report.render.model_table import side_by_side
from reportgen.report.render.remedy_tables import remedy_tables
from reportgen.report.render.summary_tables import summary_tables

_SMOOTH_KEYS = ("part", "term", "label", "basis", "k", "effective_df", "most_df", "p_value")


def overall_tables(results: Results) -> list[Table]:
    return [
        _grid(results),
        answers_table(results),
        _columns(results),
        _dropped_rows(results),
        *side_by_side(results),
    ]


def shown_tables(model: ModelResult) -> list[Table]:
    """Against the controls. The CSV file of the coefficients keeps R's coding."""
    coefficients, *others = model_tables(model.as_shown())
    return [replace(coefficients, csv_rows=_coefficients(model)), *others]


def model_tables(model: ModelResult) -> list[Table]:
    components = [
        {key: value for key, value in asdict(component).items() if key != "correlations"}
        | {f"correlation with {term}": value for term, value in component.correlations.items()}
        for component in model.variance_components
    ]
    checks: list[dict[str, Any]] = [
        {
            "check": name,
            "status": finding.status,
            "borderline": finding.borderline,
            "p_value": finding.p_value,
            "adjusted_p_value": finding.adjusted_p_value,
            **_statistic(finding.decisive),
        }
        for name, finding in model.checks.items()
    ]
    return [
        Table("coefficients", _coefficients(model)),
        Table(
            "coefficient_conclusions",
            [
                _conclusion(c.as_reported())
                for c in model.coefficients
                if c.columns and not (c.in_basis or c.nuisance)
            ],
        ),
        *_hazard_ratios(model),
        Table("effects", [_flat(effect, "interacts_with", "others") for effect in model.effects]),
        Table("cluster_influence", [asdict(cluster) for cluster in model.cluster_influence]),
        Table("variance_components", components),
        Table(
            "smooths", [{k: getattr(smooth, k) for k in _SMOOTH_KEYS} for smooth in model.smooths]
        ),
        Table("processes", _process_parameters(model)),
        Table("checks", checks),
        *summary_tables(model),
        *remedy_tables(model),
    ]


def _statistic(decisive: Decisive | None) -> dict[str, Any]:
    keys = "statistic", "observed", "lower", "upper"
    if decisive is None:
        return dict.fromkeys(keys)
    return dict(zip(keys, (decisive.name, decisive.observed, *decisive.interval), strict=True))


def _process_parameters(model: ModelResult) -> list[dict[str, Any]]:
    return [
        {"part": process.part, "term": process.term, "parameter": parameter.name}
        | {key: value for key, value in asdict(parameter).items() if key != "name"}
        | {"unit": process.unit, "axes": " and ".join(process.axes)}
        for process in model.processes
        for parameter in process.parameters
    ]


def _flat(record: Coefficient | Effect, *left_out: str) -> dict[str, Any]:
    row = {key: value for key, value in asdict(record).items() if key not in left_out}
    robust = row.pop("robust") or dict.fromkeys(field.name for field in fields(Interval))
    reason = record.reason and record.reason.code
    return row | {"reason": reason} | {f"robust_{key}": value for key, value in robust.items()}


def _coefficients(model: ModelResult) -> list[dict[str, Any]]:
    return [_coefficient(row.as_reported()) for row in model.coefficients]


def _coefficient(coefficient: Coefficient) -> dict[str, Any]:
    return _flat(coefficient, "stands_alone", "conditional", "log_hazard_ratio") | {
        "columns": ", ".join(coefficient.columns)
    }


def _hazard_ratios(model: ModelResult) -> list[Table]:
    """One table, if the model's time ratios have any."""
    rows: list[dict[str, Any]] = [
        {"term": c.term, "label": c.label, "hazard_ratio": exponential(ratio.estimate)}
        | {
            lead + end: exponential(getattr(interval, end, None))
            for lead, interval in (("", ratio.interval), ("robust_", ratio.robust))
            for end in ("lower", "upper")
        }
        for c in model.coefficients
        if (ratio := c.log_hazard_ratio) and not c.nuisance
    ]
    return [Table("hazard_ratios", rows)] if rows else []


def _conclusion(coefficient: Coefficient) -> dict[str, Any]:
    """With the estimate and its limits as ratios, where it has a `ratio_kind`."""
    row = _flat(coefficient)
    keys = "estimate", "lower", "upper", "robust_lower", "robust_upper"
    numbers = {key: row[key] for key in keys}
    if coefficient.ratio_kind:
        numbers = {key: exponential(value) for key, value in numbers.items()}
    names = {key: row[key] for key in ("part", "term", "label", "ratio_kind")}
    return names | numbers | {"conclusion": row["conclusion"], "reason": row["reason"]}


def _grid(results: Results) -> Table:
    """A row for each check, and a column for each model."""
    models = results.models
    checks = dict.fromkeys(check for model in models.values() for check in model.checks)
    rows: list[dict[str, Any]] = [
        {"check": check}
        | {
            f"model {name}": model.checks[check].status if check in model.checks else None
            for name, model in models.items()
        }
        for check in checks
    ]
    verdicts = {f"model {name}": model.verdict for name, model in models.items()}
    return Table("verdicts", [{"check": "overall", **verdicts}, *rows])


def _columns(results: Results) -> Table:
    rows = []
    for column in results.data.columns:
        row = asdict(column)
        summary = row.pop("summary")
        row["rounded"] = " ".join(column.rounded)
        keys = ("min", "median", "mean", "max", "levels", "distinct")
        rows.append(row | {key: summary.get(key) for key in keys})
    return Table("columns", rows)


def _dropped_rows(results: Results) -> Table:
    return Table(
        "dropped_rows",
        [
            {
                "reason": dropped.reason.code,
                "count": len(dropped.rows),
                "rows": " ".join(runs(dropped.rows)),
            }
            for dropped in results.data.dropped
        ],
    )
