"""The diagnostics report, and its verdicts as plain sentences."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from reportgen.core.parallel import Workers
from reportgen.core.results import ModelResult, Results
from reportgen.core.results.charts import Figure, Table
from reportgen.inputs.config.spec import ReportSpec
from reportgen.report.render.description_table import description_table
from reportgen.report.render.document import Document
from reportgen.report.render.environment import Wording, environment_for
from reportgen.report.render.findings import by_id, check_wording
from reportgen.report.render.formatting import plain
from reportgen.report.render.heading import heading_of
from reportgen.report.render.page import Rendered, render
from reportgen.report.render.tables import overall_tables, shown_tables


class Exhibits(Protocol):
    @property
    def figures(self) -> Sequence[Figure]: ...

    @property
    def tables(self) -> Sequence[Table]: ...


def render_report(
    results: Results,
    options: ReportSpec,
    *,
    formats: Sequence[str],
    templates: Path | None,
    workers: Workers,
    history: Exhibits | None = None,
) -> Rendered:
    """The report's files, in memory. If the PDF fails, the HTML is among them."""
    described = [description_table(results.description)] if results.description else []
    overall = [*overall_tables(results.as_shown()), *described]
    by_model = {name: shown_tables(model) for name, model in results.models.items()}
    context = {
        **_basics(results),
        "history": history,
        "featured_models": _featured(results, options),
        "tables": by_id(overall),
        "model_tables": {name: by_id(tables) for name, tables in by_model.items()},
    }
    items = [
        *(("", table) for table in overall),
        *((name, table) for name, tables in by_model.items() for table in tables),
        *_exhibits(results, history),
    ]
    return render("report.html", context, items, options, formats, templates, workers, "report")


def render_html(results: Results, options: ReportSpec, templates: Path | None) -> str:
    svg_only = options.model_copy(update={"figure_formats": ("svg",)})
    rendered = render_report(
        results, svg_only, formats=["html"], templates=templates, workers=Workers(1)
    )
    return rendered.files["report.html"].decode()


def verdict_sentence(results: Results) -> str:
    return _sentence(results, "overall")


def answer_sentences(results: Results) -> list[str]:
    """Page one's answers, and how far to trust them, with one entry for each paragraph."""
    return _paragraphs(results, "answers")


def next_steps(results: Results) -> list[str]:
    return _paragraphs(results, "next")


def _paragraphs(results: Results, block: str) -> list[str]:
    paragraphs = _wording(results, "verdicts.html")(block).split("</p>")
    return list(filter(None, map(_plain, paragraphs)))


def model_sentence(results: Results, name: str) -> str:
    """What the checks say about one model. It does not repeat the model's name."""
    return _sentence(results, "model", name=name, model=results.models[name].as_shown())


def claims_sentence(results: Results, name: str) -> str:
    """Which of a model's claims reproduce and hold. Empty if it has none."""
    model = results.models[name]
    return _sentence(results, "summary", "claims.html", model=model) if model.audit else ""


def _sentence(results: Results, block: str, file: str = "verdicts.html", **variables: Any) -> str:
    return _plain(_wording(results, file, **variables)(block))


def _wording(results: Results, file: str, **variables: Any) -> Wording:
    options = ReportSpec.model_validate({})
    return Document(environment_for(None), _basics(results) | variables, [], options).wording(file)


def _plain(text: str) -> str:
    return plain(text).replace("\u00a0", " ")


def _featured(results: Results, options: ReportSpec) -> list[str]:
    """The models whose results are printed: those that the summary leads with."""
    if options.detail == "full" or len(results.models) == 1:
        return list(results.models)
    return [headline.model for headline in results.headlines]


def _basics(results: Results) -> dict[str, Any]:
    config = results.provenance.config
    labels, level_labels = config.get("labels") or {}, config.get("level_labels") or {}
    return {
        "results": results.as_shown(),
        "references_in_r": {name: model.reference_levels for name, model in results.models.items()},
        "config": config,
        "title": heading_of(results),
        "check_wording": check_wording,
        "flagged_for_zeros": [
            name for name, model in results.models.items() if _is_flagged_for_zeros(model)
        ],
        "authors": config.get("authors") or (),
        "label": lambda column: labels.get(column, column),
        "level_label": lambda column, level: level_labels.get(column, {}).get(level, level),
    }


def _is_flagged_for_zeros(model: ModelResult) -> bool:
    findings = (model.checks.get(check) for check in ("zeros", "zero_tail"))
    return any(finding and finding.status == "flag" for finding in findings)


def _exhibits(results: Results, history: Exhibits | None) -> Iterator[tuple[str, Figure | Table]]:
    groups: list[tuple[str, Exhibits]] = [("", history)] if history else []
    for name, model in results.models.items():
        yield from ((name, figure) for figure in model.figures)
        yield from ((name, table) for table in (model.frozen.tables if model.frozen else ()))
        groups += [(name, model.risk)] if model.risk else []
        groups += [(name, finding) for finding in model.checks.values()]
    yield from (
        (headline.model, figure) for headline in results.headlines for figure in headline.figures
    )
    yield from (
        (question.model, figure) for question in results.questions for figure in question.figures
    )
    groups += [("comparison", comparison) for comparison in results.comparisons]
    for scope, group in groups:
        yield from ((scope, figure) for figure in group.figures)
        yield from ((scope, table) for table in group.tables)
