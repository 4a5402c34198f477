"""From a file or a dict, with overrides, to a Config."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.json_schema import GenerateJsonSchema

from reportgen.core.encodings import decode
from reportgen.core.errors import InputError, Problem
from reportgen.core.limits import MAX_CONFIG_BYTES, MAX_CONFIG_DEPTH, MAX_MODELS
from reportgen.inputs.config.check_options import CheckTable
from reportgen.inputs.config.data_spec import DataSpec
from reportgen.inputs.config.fields import Keys, Section
from reportgen.inputs.config.model_spec import FORMULA_KEYS, ModelSpec
from reportgen.inputs.config.origin import ConfigOrigin
from reportgen.inputs.config.problems import describe, in_file_order
from reportgen.inputs.config.spec import PATH_KEYS, Config
from reportgen.inputs.config.suggest import quote
from reportgen.inputs.config.yaml_text import YamlDocument
from reportgen.inputs.formula import FormulaError, parse_formula

_KEYED_BY_COLUMN = "labels", "level_labels", "questions", "figures"
_SQLITE_FILE = re.compile(r"sqlite[+\w]*:///(?:file:)?([^?]+)")


class ConfigError(InputError):
    """A wrong config. `draft` has its sound parts, so that their columns can still be checked."""

    draft: Config | None = None


def load_config(source: str | Path | Mapping[str, Any], overrides: Sequence[str] = ()) -> Config:
    """Reads and validates a config. Each override is like `data.path=today.csv`."""
    problems: list[Problem] = []
    if isinstance(source, Mapping):
        raw, origin = dict(source), ConfigOrigin()
    else:
        path = Path(source).absolute()
        document = _read(path)
        raw, origin = document.value, ConfigOrigin(path.parent, path, document.lines)
        problems += document.problems

    overridden = []
    for override in overrides:
        try:
            keys, value = _parse_override(override)
        except InputError as error:
            problems += error.problems
        else:
            raw = _with_value(raw, keys, value)
            overridden.append(keys)
    origin = replace(origin, overrides=tuple(overrides), overridden=tuple(overridden))

    try:
        config = Config.model_validate(raw)
    except ValidationError as error:
        problems += describe(error, raw, origin)
    if problems:
        failure = ConfigError(*in_file_order(problems))
        failure.draft = _draft(raw, origin)
        raise failure
    return config.with_origin(origin)


def input_paths(config: Config) -> list[Path]:
    """The config's own file, and each file or folder that it names, even if that is overridden."""
    written = []
    with suppress(InputError):  # the file may have gone since it was read
        written = [_read(config.source_path).value] if config.source_path else []
    overrides = [_with_value({}, *_parse_override(override)) for override in config.overrides]
    names = {name for tree in (config, *written, *overrides) for name in _paths_in(tree)}
    own_file = [config.source_path] if config.source_path else []
    return own_file + [config.resolve(name) for name in sorted(names)]


def _paths_in(tree: Any) -> Iterator[str]:
    for key, value in tree.items() if isinstance(tree, Mapping) else tree:
        if isinstance(value, Mapping | Section) and key not in _KEYED_BY_COLUMN:
            yield from _paths_in(value)
        elif isinstance(value, str) and key in (*PATH_KEYS, "data"):
            yield value
        elif key == "url_env" and (database := _SQLITE_FILE.match(os.getenv(str(value), ""))):
            yield str(Path(database[1]).absolute())


def json_schema() -> dict[str, Any]:
    """The config's JSON Schema, for editors."""
    return {"$schema": GenerateJsonSchema.schema_dialect, **Config.model_json_schema()}


def _read(path: Path) -> YamlDocument:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        message = f"The config cannot be read: {error.strerror}."
        fix = "Check the path. `reportgen init DATA` writes a starter config."
        raise InputError(Problem(message, path.name, fix)) from None
    if len(content) > MAX_CONFIG_BYTES:
        message = f"The config is larger than the limit of {MAX_CONFIG_BYTES:,} bytes."
        raise InputError(Problem(message, path.name, "Is this the data file, not the config?"))
    try:
        document = YamlDocument(decode(content), path.name)
    except UnicodeError:
        problem = Problem("The config is not text.", path.name, "Save it as UTF-8.")
        raise InputError(problem) from None
    if not isinstance(document.value, dict):
        message = "This is not a config: it has no `data:` or `models:` line."
        fix = "`reportgen init DATA` writes a starter config for a data file."
        raise InputError(Problem(message, path.name, fix))
    return document


def _parse_override(text: str) -> tuple[Keys, Any]:
    dotted, equals, value = text.partition("=")
    keys = tuple(dotted.strip().split("."))
    if not equals or not all(keys) or len(keys) > MAX_CONFIG_DEPTH:
        message = f"The override {quote(dotted)} is not of the form KEY=VALUE."
        raise InputError(Problem(message, fix="Write, for example, data.path=today.csv."))
    # Column names hold dots, as in labels.Sepal.Length, and nothing nests below them.
    if keys[0] == "labels" or (keys[0] == "data" and len(keys) > 3):
        depth = 1 if keys[0] == "labels" else 2
        keys = (*keys[:depth], *filter(None, [".".join(keys[depth:])]))
    if keys == ("data",) and not value.startswith("{"):
        keys = ("data", "path")
    if not value.startswith(("[", "{", '"', "'")):
        return keys, None if value in ("", "null") else value
    # JSON comes first because YAML does not join the escapes of a character such as an emoji.
    with suppress(ValueError):
        if value.startswith('"'):
            return keys, json.loads(value)
    document = YamlDocument(value, f"override {dotted}")
    if document.problems:
        raise InputError(*document.problems)
    return keys, document.value


def _with_value(tree: Any, keys: Keys, value: Any) -> Any:
    """A copy of `tree` with one value set, so that the caller's dict is left alone."""
    if not keys:
        return value
    branch = dict(tree) if isinstance(tree, Mapping) else {}
    child = branch.get(keys[0])
    if keys[0] == "data":
        child = DataSpec.expand(child)
    return branch | {keys[0]: _with_value(child, keys[1:], value)}


def _entries(value: Any) -> dict[Any, Any]:
    return dict(value) if isinstance(value, Mapping) else {}


def _parses(text: Any) -> bool:
    try:
        return isinstance(text, str) and bool(parse_formula(text))
    except FormulaError:
        return False


def _draft(raw: Mapping[str, Any], origin: ConfigOrigin) -> Config | None:
    """The data section, and whichever formulas and checks are valid by themselves."""
    try:
        data = DataSpec.model_validate(raw.get("data") or {})
    except ValidationError:
        return None
    models: dict[str, Any] = {}
    for name, entry in list(_entries(raw.get("models")).items())[:MAX_MODELS]:
        texts = {key: _entries(entry).get(key) for key in FORMULA_KEYS}
        sound: dict[str, Any] = {key: text for key, text in texts.items() if _parses(text)}
        # Whatever reads a spec may take its formula to parse, so a faulty one gives way to this.
        models[name] = ModelSpec.model_construct(**{"formula": "~ 1", **sound})
    checks = {}
    for name, entry in _entries(raw.get("checks")).items():
        with suppress(ValidationError):
            checks[name] = getattr(CheckTable.model_validate({name: entry}), name)
    by = raw["by"] if isinstance(raw.get("by"), str) else None
    draft = Config.model_construct(data=data, models=models, checks=checks, by=by)
    return draft.with_origin(origin)
