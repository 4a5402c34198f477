"""Stored results as today's records. No other module knows what an earlier release did.

Method revision 1 is release 0.1.0, and revision 2 is commit c381f0f. Records have only gained
fields since, and a field that a stored report lacks takes its default. So a new field needs one.
"""

import copy
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from reportgen.core.errors import InputError, Problem
from reportgen.core.privacy import FEWEST_SHARING
from reportgen.core.results import SCHEMA_VERSION, GroupedResults, Results
from reportgen.engine.model.identifiers import personal_levels
from reportgen.engine.model.study import Study, roundings_of
from reportgen.inputs.config import Config
from reportgen.inputs.data.loading import WithheldGroup
from reportgen.inputs.formula import quote_name
from reportgen.report.output.records import RESULTS

Json = Mapping[str, Any]


@dataclass(frozen=True)
class StoredResults:
    """One results.json: its `document` as it was written, and that as today's `results`."""

    document: Json
    results: Results | GroupedResults


def read_results(folder: Path) -> StoredResults:
    """Raises InputError unless the folder has a whole results.json, of this release or before."""
    path = folder / RESULTS
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        fix = "Name a folder that `reportgen run` wrote."
        raise InputError(Problem(f"Cannot be read: {error.strerror}.", str(path), fix)) from None
    except ValueError as error:
        raise InputError(Problem(f"Is not valid JSON: {error}.", str(path))) from None
    version = document.get("schema_version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > SCHEMA_VERSION:
        message = f"Has schema version {version}, and this reportgen reads up to {SCHEMA_VERSION}."
        raise InputError(Problem(message, str(path), "Upgrade reportgen."))
    if not isinstance(version, int) or not document.keys() & {"models", "groups"}:
        raise InputError(Problem("Does not hold the results of `reportgen run`.", str(path)))
    try:
        return StoredResults(document, _records(document))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        message = f"Is not as reportgen wrote it, at {place}: {fault['msg']}."
        raise InputError(Problem(message, str(path), "Restore it from a copy.")) from None


def as_stored(results: Results | GroupedResults) -> StoredResults:
    """This run's results as a later run will read them, so that like is compared with like."""
    document = results.to_dict()
    return StoredResults(document, _records(document))


def _records(document: Json) -> Results | GroupedResults:
    """They have no figures or tables, and each check's `values` are left as JSON."""
    migrated = _migrated(copy.deepcopy(document))
    adapter = _adapter("groups" in document)
    try:
        return adapter.validate_python(migrated)
    except ValidationError as error:
        # It points to where `to_plain` departed from a field's type. Other faults are raised again.
        for fault in error.errors():
            *parents, key = (step for step in fault["loc"] if step != "float")
            if fault["type"] == "float_type" and fault["input"] is None:
                reduce(getitem, parents, migrated)[key] = math.nan
            elif key == "tables":
                reduce(getitem, parents, migrated)[key] = ()
            elif key == "folder" and fault["input"] is None:  # of a group that has no results
                reduce(getitem, parents, migrated)[key] = ""
        return adapter.validate_python(migrated)


@cache
def _adapter(grouped: bool) -> TypeAdapter[Results | GroupedResults]:
    # Figures hold arrays. pydantic takes a setting for those only around a dataclass, not for one.
    record: Any = (GroupedResults if grouped else Results) | None
    return TypeAdapter(record, config=ConfigDict(arbitrary_types_allowed=True))


def _migrated(document: Any) -> Any:
    """Brings the JSON of any revision, in place, to today's shape."""
    match document:
        case {"groups": dict(groups)}:
            for group in groups.values():
                if isinstance(group, dict):
                    _migrated(group.get("results"))
        case {"provenance": dict(provenance)}:
            provenance.setdefault("method_revision", 1)
    return document


def shows_exact_values(stored: Results) -> bool:
    """Whether its summaries may hold one person's value. Revisions 1 and 2 rounded none."""
    provenance = stored.provenance
    return provenance.method_revision < 3 or provenance.config["report"]["identifiers"] == "show"


# What follows gives `verify` the settings under which today's code repeats a stored report's fits.


def with_earlier_defaults(config: Config, stored: Results) -> Config:
    """Where a config gave no number, revision 1 drew 1,000 replicates."""
    if stored.provenance.method_revision > 1 or "replicates" in config.model_fields_set:
        return config
    return config.model_copy(update={"replicates": 1000})


def with_earlier_fits(config: Config, parts: Sequence[Results]) -> Config:
    """Revision 1 fitted every model by Laplace's approximation, on the rows complete for all.

    `parts` are the stored results: one, or one for each group.
    """
    if parts[0].provenance.method_revision > 1:
        return config
    reasons = (dropped.reason for part in parts for dropped in part.data.dropped)
    incomplete = {reason.values["column"] for reason in reasons if reason.code == "missing"}
    shared_rows = " & ".join(f"!is.na({quote_name(name)})" for name in sorted(incomplete))
    models = {}
    for name, spec in config.models.items():
        mixed = any(part.models[name].variance_components for part in parts if name in part.models)
        settings = {"filter": shared_rows or None, "quadrature": 1 if mixed else None}
        models[name] = _where_unset(spec, settings)
    return config.model_copy(update={"models": models})


def with_earlier_names(
    config: Config, stored: Results, studies: Iterable[Study | InputError]
) -> Config:
    """Revisions 1 and 2 named a fixed factor's levels even where they were subjects, and rounded
    nothing."""
    if stored.provenance.method_revision > 2 or not any(
        personal_levels(config, study.dataset) or roundings_of(study) or _scores_few(study)
        if isinstance(study, Study)
        else isinstance(study, WithheldGroup)
        for study in studies
    ):
        return config
    report = config.report.model_copy(update={"identifiers": "show"})
    return config.model_copy(update={"report": report})


def _scores_few(study: Study) -> bool:
    return any(len(frozen.model.frame) < FEWEST_SHARING for frozen in study.frozen.values())


def with_earlier_reading(config: Config, parts: Sequence[Results]) -> Config:
    """Revision 1 took totals, codes and merged cells as they stood, and its results say how."""
    if config.data is None or parts[0].provenance.method_revision > 1:
        return config
    columns = [column for part in parts for column in part.data.columns]
    kinds = {"integer": "number", "number": "number", "factor": "factor"}
    types = {column.name: kinds[column.kind] for column in columns if column.kind in kinds}
    # A code for a missing value that was read as a number is its column's least or greatest.
    extremes: dict[str, tuple[str, ...]] = {}
    for column in columns:
        if types.get(column.name) == "number":
            ends = (column.summary.get(end) for end in ("min", "max"))
            codes = (f"{end:.15g}" for end in ends if end is not None)
            extremes[column.name] = (*extremes.get(column.name, ()), *codes)
    decimal = parts[0].data.reading.get("decimal")
    settings = {
        "totals": "keep",
        "merged_cells": "first",
        "letter_case": "keep",
        "not_missing": extremes,
        "decimal": decimal if decimal in (".", ",") else None,  # a file may have had both
    }
    data = _where_unset(config.data, settings)
    data = data.model_copy(update={"types": types | data.types})
    return config.model_copy(update={"data": data})


def _where_unset(section: BaseModel, settings: Json) -> Any:
    unset = {key: value for key, value in settings.items() if not getattr(section, key, None)}
    return section.model_copy(update={key: value for key, value in unset.items() if value})
