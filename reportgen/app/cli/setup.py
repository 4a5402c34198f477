"""The commands that help to write a config: `init`, `validate` and `schema`."""

import io
import json
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

import click

from reportgen.app.cli import options
from reportgen.app.cli.exits import Exit, complain, say, warn
from reportgen.core.errors import InputError, Problem
from reportgen.core.limits import MAX_CONFIG_BYTES


@click.command()
@click.argument("data", type=options.PATH)
@click.option(
    "--out",
    "-o",
    type=options.PATH,
    metavar="FILE",
    help="Where to write it, or - to print it.  [default: DATA's name with .yaml]",
)
@click.option(
    "--from-r",
    "script",
    metavar="CODE",
    help="Take the models from this R code, or with - from standard input. It is never run.",
)
@click.option(
    "--response", metavar="COLUMN", help="The column to explain, or 'Surv(TIME, STATUS)'."
)
def init(data: Path, out: Path | None, script: str | None, response: str | None) -> None:
    """Write a commented starter config for the file DATA."""
    from reportgen.report.output.single_file import write_file

    if script is not None and response is not None:
        raise click.UsageError("The R code names its own response, so leave out --response.")
    path = out or Path(f"{data.name.lstrip('.').partition('.')[0]}.yaml")
    text = _from_columns(data, response, path) if script is None else _from_r(script, data, path)
    if str(path) == "-":
        say(text.rstrip("\n"))
        return
    write_file(path, text)
    say(f"Wrote {path}. Check its models, then:\n  reportgen run {shlex.quote(str(path))}")


def _from_columns(data: Path, response: str | None, path: Path) -> str:
    from reportgen.analysis.proposal import propose

    proposal = propose(data, response)
    if proposal.doubt:
        warn(proposal.doubt)
    for line in (f"The formula is {proposal.formula}", *proposal.remarks):
        say(line, err=True)
    return proposal.config_text(path.parent)


def _from_r(script: str, data: Path, path: Path) -> str:
    from reportgen.r.reading import config_from_r

    if script == "-":
        script = _standard_input()
    translation = config_from_r(script, data, path.parent)
    for warning in translation.remarks.warnings:
        warn(warning)
    for note in translation.remarks.notes:
        say(note, err=True)
    return translation.text


def _standard_input() -> str:
    from reportgen.core.encodings import decode

    content = sys.stdin.buffer.read(MAX_CONFIG_BYTES + 1)
    if len(content) > MAX_CONFIG_BYTES:
        message = f"The R code is longer than the limit of {MAX_CONFIG_BYTES:,} bytes."
        raise InputError(Problem(message, "standard input", "Give only the lines that it needs."))
    try:
        return io.StringIO(decode(content), newline=None).read()
    except UnicodeError:
        problem = Problem("The R code is not text.", "standard input", "Save it as UTF-8.")
        raise InputError(problem) from None


@click.command()
@options.config_argument
@options.override_options
def validate(config_path: Path, overrides: tuple[str, ...]) -> None:
    """Check CONFIG and its data without fitting."""
    from reportgen.analysis.planning import plan
    from reportgen.inputs.data import load_config_with_columns
    from reportgen.report.output.contents import templates_folder
    from reportgen.report.render import check_templates

    config = load_config_with_columns(config_path, overrides)
    planned = plan(config)
    if templates := templates_folder(config):
        check_templates(templates)
    studies = (
        {f"{config.by} {name}": study for name, study in planned.items()}
        if isinstance(planned, Mapping)
        else {planned.dataset.summary.source: planned}
    )
    for name, study in studies.items():
        if isinstance(study, InputError):
            complain(f"{name} cannot be analysed. {study}")
        else:
            data = study.dataset.summary
            say(f"{name}: {data.rows_used:,} of {data.rows_read:,} rows would be used.")
            for model_name, model in study.models.items():
                if (model_rows := len(study.dataset.of(model_name).frame)) < data.rows_used:
                    say(f"  Model {model_name} would use {model_rows:,}.")
                if len(model.frame) > model_rows:
                    say(f"  In model {model_name} they stand for {len(model.frame):,}.")
            for model_name, error in study.unusable.items():
                complain(f"Model {model_name} cannot be fitted to {name}. {error}")
    if any(isinstance(study, InputError) or study.unusable for study in studies.values()):
        sys.exit(Exit.BAD_INPUT)
    say(f"{config_path} is valid. Models: {', '.join(config.models)}.")


@click.command()
@click.option("--results", is_flag=True, help="Print that of results.json instead.")
def schema(results: bool) -> None:
    """Print the JSON Schema of the config, for editors."""
    from reportgen.inputs.config import json_schema
    from reportgen.report.output.schema import results_schema

    say(json.dumps(results_schema() if results else json_schema(), indent=2))
