"""The files that make up a report, rendered but not yet written."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reportgen.config import Config
from reportgen.output.history import EarlierRun, compare_runs
from reportgen.output.index import render_index
from reportgen.output.records import CHANGES, RESULTS, to_json
from reportgen.parallel import Workers
from reportgen.parallel.progress import Progress
from reportgen.render import Rendered, render_report
from reportgen.results import GroupedResults, Results, to_plain

# About the least that one report takes to draw.
SECONDS_PER_REPORT = 1.0


@dataclass(frozen=True)
class Rendering:
    """What to render. `earlier` holds the runs to compare with, oldest first."""

    config: Config
    formats: Sequence[str]
    earlier: Sequence[EarlierRun] = ()

    @property
    def documents(self) -> list[str]:
        return [name for name in ("html", "pdf") if name in self.formats]

    @property
    def stem(self) -> str:
        return "report" if self.config.by is None else "index"

    def main_files(self) -> list[str]:
        documents = [f"{self.stem}.{suffix}" for suffix in self.documents]
        compared = self.earlier and self.config.by is None
        return [*documents, RESULTS, *([CHANGES] if compared else [])]


def templates_folder(config: Config) -> Path | None:
    return config.resolve(config.report.templates) if config.report.templates else None


def render_contents(
    results: Results | GroupedResults, rendering: Rendering, workers: Workers, progress: Progress
) -> Rendered:
    if isinstance(results, GroupedResults):
        return _render_groups(results, rendering, workers, progress)
    with progress.task("Writing the report", 1) as advance:
        contents = _render_one(workers, (results, rendering))
        advance(1)
    return contents


def _render_one(workers: Workers, job: tuple[Results, Rendering]) -> Rendered:
    results, rendering = job
    record = results.to_dict()
    contents = Rendered({RESULTS: to_json(record)})
    history = (
        compare_runs(rendering.earlier, record, rendering.config) if rendering.earlier else None
    )
    if history:
        contents.files[CHANGES] = to_json(to_plain(history))
    if rendering.documents:
        rendered = render_report(
            results,
            rendering.config.report,
            formats=rendering.documents,
            templates=templates_folder(rendering.config),
            workers=workers,
            history=history,
        )
        contents.add(rendered)
    return contents


def _render_groups(
    grouped: GroupedResults, rendering: Rendering, workers: Workers, progress: Progress
) -> Rendered:
    jobs = {
        group.folder: (group.results, _for_group(rendering, name))
        for name, group in grouped.groups.items()
        if group.results
    }
    seconds = SECONDS_PER_REPORT * len(jobs) if rendering.documents else 0
    parts = workers.map(_render_one, Workers(1), jobs.values(), seconds=seconds, local=True)
    contents = Rendered({RESULTS: to_json(grouped.to_dict())})
    with progress.task(f"Writing {len(jobs)} reports", len(jobs)) as advance:
        for folder, part in zip(jobs, parts, strict=True):
            contents.add(part, folder)
            advance(1)
    if rendering.documents:
        config, documents = rendering.config, rendering.documents
        link = "report.pdf" if documents == ["pdf"] and not contents.failures else "report.html"
        templates = templates_folder(config)
        index = render_index(grouped, config, documents, templates, rendering.earlier, link)
        contents.add(index)
    return contents


def _for_group(rendering: Rendering, name: str) -> Rendering:
    earlier = [part for run in rendering.earlier if (part := run.of_group(name))]
    return Rendering(rendering.config, rendering.formats, earlier)
