"""What `reportgen run` says when it has finished."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import click

from reportgen.analysis.planning import Plan
from reportgen.core.errors import InputError
from reportgen.core.results import GroupedResults, ModelResult, Results
from reportgen.core.results.groups import named_models
from reportgen.inputs.config import Config
from reportgen.report.output.alarms import ChangeSummary
from reportgen.report.render import model_sentence, verdict_sentence
from reportgen.report.render.heading import heading_of
from reportgen.report.render.report import answer_sentences, claims_sentence, next_steps
from reportgen.report.render.row_account import group_rows_sentences, rows_sentence

COLOURS = {"pass": "green", "flag": "yellow", "error": "red"}
WIDEST_TEXT = 100


def closing_lines(
    results: Results | GroupedResults, written: Sequence[Path], changed: Iterable[str] = ()
) -> Iterator[str]:
    yield ""
    yield click.style(heading_of(results), bold=True)
    yield from changed
    if isinstance(results, GroupedResults):
        yield from _group_lines(results)
    else:
        yield from _model_lines(results)
    yield ""
    yield from (f"Wrote {path}" for path in written)


def change_lines(changes: ChangeSummary | None, config: Config) -> Iterator[str]:
    if changes is None:
        yield _wrapped("There is no earlier report to compare with, so this one is the baseline.")
    else:
        says, colour = changes.wording(config), "yellow" if changes.alarms else "green"
        yield click.style(_wrapped(says("headline")), fg=colour, bold=True)
        for alarm in changes.shown:
            yield _wrapped(says("alarm", alarm=alarm), indent=2)
        if rest := f"{says('more')} {says('basis')}".strip():
            yield _wrapped(rest)
    yield ""


def failures(
    results: Results | GroupedResults, planned: Plan, formats: Mapping[str, str]
) -> list[str]:
    """Errors in the input come from the plan, since the results hide the cells at fault."""
    messages, in_full = [], dict[str, InputError]()
    if isinstance(results, GroupedResults) and isinstance(planned, Mapping):
        for name, group in results.groups.items():
            study, where = planned[name], f"{results.by} {name}"
            if isinstance(study, InputError) or group.error:
                why = study if isinstance(study, InputError) else group.error
                messages.append(f"{where} was not analysed. {why}")
            else:
                in_full |= {f"model {m} for {where}": error for m, error in study.unusable.items()}
    for name, model in named_models(results):
        broken = _with_status(model, "error")
        for check in broken:
            reason = model.checks[check].reason
            why = reason.values.get("message", "") if reason else ""
            messages.append(f"The check {check} could not run on {name}. {why}".strip())
        if model.error or (model.verdict == "error" and not broken):
            cause = in_full.get(name) or model.error or ""
            messages.append(f"There is no verdict for {name}. {cause}".strip())
    return messages + [
        f"The {name.upper()} was not written. {why}" for name, why in formats.items()
    ]


def _model_lines(results: Results) -> Iterator[str]:
    yield from map(_wrapped, answer_sentences(results))
    yield _wrapped(verdict_sentence(results))
    yield _wrapped(rows_sentence(results))
    yield ""
    for name, model in results.models.items():
        yield f"  {_badge(model.verdict)}  {click.style(name, bold=True)}"
        yield _wrapped(model_sentence(results, name), indent=9)
        if claims := claims_sentence(results, name):
            yield _wrapped(claims, indent=9)
    if steps := next_steps(results):
        yield ""
        yield from map(_wrapped, steps)


def _group_lines(grouped: GroupedResults) -> Iterator[str]:
    overall, by_group = group_rows_sentences(grouped)
    yield _wrapped(overall)
    yield ""
    for name, group in grouped.groups.items():
        models = group.results.models if group.results else {}
        verdicts = ", ".join(
            f"{model} {outcome.verdict}"
            + " (not after adjusting)" * (group.adjusted[model] != outcome.verdict)
            for model, outcome in models.items()
        )
        yield f"  {_badge(group.verdict)}  {grouped.by} {name}: {verdicts or 'not analysed'}"
        for paragraph in answer_sentences(group.results) if group.results else ():
            yield _wrapped(paragraph, indent=9)
        for model in models:
            if group.results and (claims := claims_sentence(group.results, model)):
                yield _wrapped(f"Claims about {model}: {claims}", indent=9)
        if by_group.get(name):
            yield _wrapped(by_group[name], indent=9)


def _with_status(model: ModelResult, status: str) -> list[str]:
    return [name for name, finding in model.checks.items() if finding.status == status]


def _badge(verdict: str) -> str:
    return click.style(f"{verdict.upper():5}", fg=COLOURS[verdict], bold=True)


def _wrapped(text: str, indent: int = 0) -> str:
    """In a log, a sentence stays on one line so that it can be searched for."""
    margin = " " * indent
    if not sys.stdout.isatty():
        return margin + text
    width = min(shutil.get_terminal_size().columns, WIDEST_TEXT)
    return textwrap.fill(text, width, initial_indent=margin, subsequent_indent=margin)
