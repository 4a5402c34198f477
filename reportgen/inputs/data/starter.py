"""The layout of a first config for a data file, with the options beside it."""

import os
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.core.errors import InputError
from reportgen.core.privacy import Coarsening
from reportgen.inputs.config import Config, DataSpec
from reportgen.inputs.config.redaction import without_cells
from reportgen.inputs.config.yaml_writing import block_yaml, yaml_text
from reportgen.inputs.data.files import read_file
from reportgen.inputs.data.loading import select_all
from reportgen.inputs.data.overview import every_column
from reportgen.inputs.data.plan import Plan
from reportgen.inputs.data.roles import is_grouping
from reportgen.inputs.data.table import RawTable, Request

_MOST_COLUMNS_LISTED = 50
_WIDTH = 98
_DATA_EXAMPLES = {
    "filter": "COLUMN >= 0",
    "missing": "[-999]",
    "types": "{COLUMN: factor}",
    "levels": "{COLUMN: [reference, other]}",
}

_TEMPLATE = """\
{heading}
#   reportgen validate CONFIG   checks the config and the data
#   reportgen run CONFIG        fits the models and writes the report
#
# Columns:
{columns}

title: {title}

data:
{data}

{remarks}models:
{models}
{hint}
{keys}
# Every check that applies runs anyway. These need to be told which columns to use:
# checks:
#   temporal: {{time: COLUMN, by: {group}}}
#   spatial: {{latitude: COLUMN, longitude: COLUMN}}
#   grouped: {group}

replicates: auto

report:
  formats: [html, pdf]
"""


@dataclass(frozen=True)
class Starter:
    """A data file with all its columns, about to get a config. `unread` have faults."""

    path: Path
    table: RawTable
    columns: Mapping[str, pd.Series]
    unread: Mapping[str, InputError]

    @classmethod
    def of(cls, path: str | Path, spec: DataSpec | None = None) -> "Starter":
        table = read_file(Path(path), Request(spec or DataSpec(), everything=True), "")
        selection = select_all(Plan(Config.model_construct(data=spec, models={})), table)
        return cls(Path(path), table, *every_column(selection))

    @property
    def group(self) -> str:
        """A likely grouping, for the examples."""
        groups = (n for n, c in self.columns.items() if n.isidentifier() and is_grouping(n, c))
        return next(groups, "COLUMN")

    def config_text(
        self,
        folder: Path,
        heading: str,
        data: Mapping[str, Any],
        models: Mapping[str, Mapping[str, Any]],
        remarks: Sequence[str],
        hint: str,
        keys: Mapping[str, Any] | None = None,
    ) -> str:
        """The config, to be saved in `folder`. The `remarks` are comments above the models, and
        the `hint` is one below them. Any further `keys` follow it."""
        source = {"path": _relative(self.path, folder), "sheet": self.table.reading.get("sheet")}
        unset = (f"  # {key}: {text}" for key, text in _DATA_EXAMPLES.items() if key not in data)
        notes = {name: _describe(column) for name, column in self.columns.items()}
        for name, error in self.unread.items():
            problem = error.problems[0]
            notes[name] = f"unclear. {problem.place}: {without_cells(problem.message)}"
        listed = [f"{name}: {note}" for name, note in notes.items()]
        if len(listed) > _MOST_COLUMNS_LISTED:
            listed[_MOST_COLUMNS_LISTED:] = [f"and {len(listed) - _MOST_COLUMNS_LISTED:,} more"]
        wrapped = [line for remark in remarks for line in textwrap.wrap(remark, _WIDTH)]
        return _TEMPLATE.format(
            heading=_comments([heading]),
            columns=_comments(f"  {line}" for line in listed),
            title=yaml_text(f"Analysis of {self.path.name}"),
            data="\n".join([_nested({**source, **data}), *unset]),
            remarks=_comments(wrapped) + "\n" * bool(wrapped),
            models=_nested(models),
            hint=textwrap.indent(_comments(hint.splitlines()), "    "),
            keys="".join(f"\n{block_yaml({key: value})}\n" for key, value in (keys or {}).items()),
            group=self.group,
        )


def _nested(keys: Mapping[str, Any]) -> str:
    """The keys that have a value, to stand under one of the template's."""
    stated = {key: value for key, value in keys.items() if value is not None}
    return textwrap.indent(block_yaml(stated), "  ")


def _comments(lines: Iterable[str]) -> str:
    return "\n".join("# " + "".join(c if c.isprintable() else " " for c in line) for line in lines)


def _relative(path: Path, folder: Path) -> str:
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    # No relative path leads to another drive on Windows.
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def _describe(column: pd.Series) -> str:
    values = column.dropna()
    gaps = f", {len(column) - len(values):,} missing" if column.hasnans else ""
    if values.empty:
        return "empty"
    if values.dtype.kind == "f":
        rounding, ends = Coarsening.of(values), [values.min(), values.max()]
        low, high = rounding.outward(*ends)
        extent = "from" if rounding.keeps(ends).all() else "within"
        return f"numbers {extent} {low:.15g} to {high:.15g}{gaps}"
    kinds = {"b": "TRUE or FALSE", "M": "dates"}
    return kinds.get(values.dtype.kind, f"a factor with {values.nunique():,} levels") + gaps
