"""The index page of an analysis that is split into groups."""

from collections.abc import Sequence
from pathlib import Path

from reportgen.checks.adjusted import adjusted_level
from reportgen.core.results import Group, GroupedResults
from reportgen.core.results.charts import Cell, Table
from reportgen.core.results.groups import verdict_count
from reportgen.core.version import METHOD_REVISION
from reportgen.inputs.config import Config
from reportgen.monitoring.gates.verdicts import is_reached
from reportgen.report.output.alarms import ChangeSummary
from reportgen.report.output.history import EarlierRun
from reportgen.report.render import Rendered, render_page
from reportgen.report.render.heading import heading_of


def render_index(
    grouped: GroupedResults,
    config: Config,
    formats: Sequence[str],
    templates: Path | None,
    earlier: Sequence[EarlierRun] = (),
    link: str | None = None,
    changes: ChangeSummary | None = None,
) -> Rendered:
    """`link` is the file within each group's folder that the page links to."""
    last = earlier[-1].results if earlier else None
    before = last.groups if isinstance(last, GroupedResults) else {}
    count = verdict_count(grouped)
    level = adjusted_level(config.alpha, count)
    rows = [
        _row(name, group, config, before[name].verdict if name in before else None, changes)
        for name, group in grouped.groups.items()
    ]
    context = {
        "grouped": grouped,
        "title": heading_of(grouped),
        "authors": config.authors,
        "config": config.to_dict(),
        "by": config.labels.get(grouped.by, grouped.by),
        "link": link,
        "since": earlier[-1].label if earlier else None,
        "method_changed": any(
            group.results.provenance.method_revision != METHOD_REVISION
            for group in before.values()
            if group.results
        ),
        "changes": changes,
        "adjustment": {"verdicts": count, "level": level, "reached": is_reached(grouped, level)},
        "gone": [name for name in before if name not in grouped.groups],
    }
    return render_page(
        "index.html",
        context,
        [],
        [Table("groups", rows)],
        config.report,
        formats=formats,
        templates=templates,
        stem="index",
    )


def _row(
    name: str, group: Group, config: Config, before: str | None, changes: ChangeSummary | None
) -> dict[str, Cell]:
    results = group.results
    return {
        "group": name,
        "rows_used": results.data.rows_used if results else None,
        "verdict": group.verdict,
        "adjusted_verdict": group.adjusted_verdict,
        "verdict_before": before,
        "changes": len(changes.of_group(name).alarms) if changes else None,
        **{
            f"model {model}": results.models[model].verdict if results else None
            for model in config.models
        },
    }
