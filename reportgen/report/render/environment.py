"""The Jinja sandbox, in which the user's templates come before the built-in ones."""

import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from reportgen.core.encodings import decode
from reportgen.core.errors import InputError, Problem
from reportgen.core.families import FAMILY_SPECS
from reportgen.core.version import __version__
from reportgen.inputs.formula import quote_name
from reportgen.report.render import judgements, readings
from reportgen.report.render.columns import column, unwrapped_length
from reportgen.report.render.findings import (
    by_id,
    check_file,
    checks_with,
    shown_status,
    width_ratios,
)
from reportgen.report.render.formatting import FILTERS
from reportgen.report.render.formula_parts import formula_parts
from reportgen.report.render.paper import pages, room_for_answers
from reportgen.report.render.sandbox import Record, Sandbox
from reportgen.report.render.scripts import isolated

_PACKAGE = Path(__file__).parents[2]
# A wheel holds the templates inside the package; a checkout has them beside it.
BUILT_IN = (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"


def environment_for(folder: Path | None) -> jinja2.Environment:
    if folder is None:
        return _built_in_environment()
    if not folder.is_dir():
        fix = "Create it, or correct report.templates, which is relative to the config."
        raise InputError(Problem(f"There is no templates folder {folder.name!r}.", fix=fix))
    return _environment(folder)


@cache
def _built_in_environment() -> jinja2.Environment:
    environment = _environment()
    with suppress(OSError, RuntimeError):  # there is no private temporary folder
        pattern = f"reportgen-{__version__}-jinja2-{jinja2.__version__}-%s.cache"
        environment.bytecode_cache = _CompiledTemplates(pattern=pattern)
    return environment


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Compiling the built-in templates takes longer than filling them in, so it is done once."""

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


class _UsersLoader(jinja2.FileSystemLoader):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, encoding="latin-1")  # takes any bytes, and only finds the file

    def get_source(self, environment: jinja2.Environment, template: str) -> Any:
        _, filename, is_current = super().get_source(environment, template)
        try:
            return decode(Path(filename).read_bytes()), filename, is_current
        except UnicodeError:
            problem = Problem("The template is not text.", template, "Save it as UTF-8.")
            raise InputError(problem) from None


def _environment(folder: Path | None = None) -> jinja2.Environment:
    built_in = jinja2.FileSystemLoader(BUILT_IN)
    users = [_UsersLoader(folder)] if folder else []
    loaders = [jinja2.PrefixLoader({"default": built_in}), *users, built_in]
    environment = Sandbox(
        loader=jinja2.ChoiceLoader(loaders),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(disabled_extensions=["css"], default=True),
        finalize=isolated,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # the optimiser costs more than it saves in one rendering
    )
    environment.globals.update(column=column, new_table=_new_table, customised=bool(folder))

    @cache
    def term(code: str, kind: str) -> str:
        """The name in terms.html of a check, a family or the like."""
        files = ["terms.html", check_file(code)] if kind == "check" else ["terms.html"]
        terms, block = Wording(environment, files, {}), f"{kind}_{code}"
        if block in terms:
            return terms(block)
        return (
            FAMILY_SPECS[code].title
            if kind == "family" and code in FAMILY_SPECS
            else code.replace("_", " ")
        )

    environment.filters.update(FILTERS, term=term, by_id=by_id, check_file=check_file, pages=pages)
    environment.filters.update(
        checks_with=checks_with,
        shown_status=shown_status,
        width_ratios=width_ratios,
        as_term=quote_name,
        formula_parts=formula_parts,
        room_for_answers=room_for_answers,
        unwrapped_length=unwrapped_length,
    )
    environment.filters.update(judgements.FILTERS | readings.FILTERS)
    environment.tests.update(judgements.TESTS | readings.TESTS)
    environment.globals.update(thresholds=Record(judgements.THRESHOLDS))
    return environment


def _new_table(id: str, rows: Sequence[Mapping[str, Any]]) -> Record:
    return Record({"id": id, "rows": rows, "csv_rows": ()})


def check_templates(folder: Path) -> None:
    """Raise InputError for a syntax error in the user's templates, without waiting for a run."""
    environment = environment_for(folder)
    with mistakes_reported(folder):
        for path in sorted([*folder.rglob("*.html"), *folder.rglob("*.css")]):
            if not path.name.startswith("."):
                environment.get_template(path.relative_to(folder).as_posix())


@contextmanager
def mistakes_reported(folder: Path | None) -> Iterator[None]:
    """Turn an error that comes from one of the user's templates into an InputError."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        frames = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, jinja2.TemplateSyntaxError):
            frames.append((error.filename or "", error.lineno))
        for file, line in reversed(frames):
            if folder and Path(file).is_relative_to(folder) and not file.endswith(".py"):
                place = f"{folder.name}/{Path(file).relative_to(folder).as_posix()}, line {line}"
                raise InputError(_problem(error, place)) from None
        raise


def _problem(error: Exception, place: str) -> Problem:
    match error:
        case jinja2.TemplateNotFound():
            message = f"There is no template {error.name!r}."
            return Problem(message, place, 'Built-in ones are named like "default/report.html".')
        case RecursionError():
            fix = 'To build on a built-in template, extend "default/NAME".'
            return Problem("The template calls itself without end.", place, fix)
        case jinja2.exceptions.SecurityError():
            return Problem(f"Templates run in a sandbox: {error}", place)
    fix = "The manual's page on templates lists the names that a template may use."
    message = str(error).replace(f"'{Record.__module__}.Record object'", "the record")
    return Problem(f"The template has a mistake: {message}", place, fix)


class Wording:
    """The blocks of some files, as sentences to ask for by name.

    For each block, earlier files come before later ones, and the user's before the built-in.
    """

    def __init__(
        self, environment: jinja2.Environment, files: Sequence[str], variables: Mapping[str, Any]
    ) -> None:
        self._variables = {**variables, "words": self}
        self._blocks: dict[str, list[Any]] = {}
        for file in files:
            names = [file] * bool(environment.globals["customised"]) + [f"default/{file}"]
            for name in names:
                try:
                    self._template = environment.get_template(name)
                except jinja2.TemplateNotFound:
                    continue
                for block, function in self._template.blocks.items():
                    self._blocks.setdefault(block, []).append(function)

    def __iter__(self) -> Iterator[str]:
        return iter(self._blocks)

    def __contains__(self, block: str) -> bool:
        return block in self._blocks

    def __call__(self, block: str, /, **variables: Any) -> Markup:
        if block not in self._blocks:
            raise jinja2.UndefinedError(f"there is no block {block!r}")
        context = self._template.new_context(self._variables | variables)
        context.blocks = self._blocks
        return Markup("".join(self._blocks[block][0](context)).strip())
