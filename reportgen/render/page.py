"""Render one document: draw its figures, fill its template, and print it to PDF."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reportgen.config.spec import ReportSpec
from reportgen.parallel import Workers
from reportgen.render.document import Document
from reportgen.render.environment import environment_for, mistakes_reported
from reportgen.render.findings import by_id
from reportgen.render.pdf import PdfError, to_pdf
from reportgen.results.charts import Figure, Table

_SECONDS_PER_PANEL = {"svg": 0.005, "pdf": 0.04, "png": 0.04}


@dataclass(frozen=True)
class Rendered:
    """`files` are keyed by relative POSIX path, and `failures` by format."""

    files: dict[str, bytes] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def render_page(
    template_name: str,
    context: Mapping[str, Any],
    figures: Sequence[Figure],
    tables: Sequence[Table],
    options: ReportSpec,
    *,
    formats: Sequence[str],
    templates: Path | None,
    stem: str,
) -> Rendered:
    """A document in the report's design. Its template has `figures` and `tables` by id."""
    items = [("", each) for group in (figures, tables) for each in group]
    variables = {"figures": by_id(figures), "tables": by_id(tables), **context}
    return render(template_name, variables, items, options, formats, templates, Workers(1), stem)


def render(
    template_name: str,
    context: Mapping[str, Any],
    items: Sequence[tuple[str, Figure | Table]],
    options: ReportSpec,
    formats: Sequence[str],
    templates: Path | None,
    workers: Workers,
    stem: str,
) -> Rendered:
    """`items` are all the figures and tables, each with its scope."""
    if not {"html", "pdf"} & set(formats):
        return Rendered()
    templates = templates and templates.resolve()
    environment = environment_for(templates)
    figures = [item for _, item in items if isinstance(item, Figure)]
    document = Document(environment, context, _draw_all(figures, options, workers), options)
    with mistakes_reported(templates):
        html = environment.get_template(template_name).render(document.variables)
    document.export_rest(items)
    files, failures = document.files, {}
    if "pdf" in formats:
        try:
            files[f"{stem}.pdf"] = to_pdf(html)
        except PdfError as error:
            failures["pdf"] = str(error)
    if "html" in formats or failures:
        files[f"{stem}.html"] = html.encode()
    return Rendered(dict(sorted(files.items())), failures)


def _draw_all(
    figures: Sequence[Figure], options: ReportSpec, workers: Workers
) -> list[tuple[Figure, Any]]:
    from reportgen.render.drawing import draw  # matplotlib is slow to import

    formats = list(dict.fromkeys(["svg", *options.figure_formats]))
    panels = sum(len(figure.panels) for figure in figures)
    seconds = panels * sum(_SECONDS_PER_PANEL[name] for name in formats)
    drawings = workers.map(draw, formats, figures, seconds=seconds, local=True)
    return list(zip(figures, drawings, strict=True))
