"""Checks a finished report against its hashes, and against a new run of its analysis."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.analysis.planning import Plan, carry_out, plan
from reportgen.app.verification import topics
from reportgen.app.verification.fits import fits_topic
from reportgen.app.verification.topics import Pair, StoredPart, Topic
from reportgen.core.errors import InputError, Problem
from reportgen.core.parallel import Workers
from reportgen.core.parallel.progress import Progress
from reportgen.core.results import Results
from reportgen.core.version import METHOD_REVISION
from reportgen.engine.model.study import without_identifiers
from reportgen.inputs.config import Config, load_config
from reportgen.inputs.config.origin import ConfigOrigin
from reportgen.monitoring.gates.snapshot import WHOLE, first_part, parts_of, split_by
from reportgen.report.output import migrations
from reportgen.report.output.inputs import RunInputs
from reportgen.report.output.lock import locked
from reportgen.report.output.migrations import StoredResults
from reportgen.report.output.records import (
    MANIFEST,
    RUN,
    read_manifest,
    read_signed,
)


@dataclass(frozen=True)
class Verification:
    topics: Sequence[Topic]

    @property
    def reproduces(self) -> bool:
        return all(topic.status != "differs" for topic in self.topics)

    def __bool__(self) -> bool:
        return self.reproduces


def verify(
    folder: str | Path,
    config: str | Path | Mapping[str, Any] | None = None,
    data: str | Path | pd.DataFrame | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Run a written report again, and compare.

    Args:
        folder: The report's folder.
        config: Its config, where run.json cannot lead to it.
        data: Its data, likewise.
        jobs: How many processes to use. By default, one for each core.
        scheduler: The address of a Dask scheduler to use in their place.
        progress: Where to report progress. By default, nowhere.

    Raises:
        InputError: The analysis cannot be run again, and nothing is known to differ.
    """
    folder = Path(folder)
    compared: list[Topic] = []
    try:
        stored, inputs = _open_report(folder, compared)
        if (first := first_part(stored.results)) is None:
            message = "No group in this report has results, so there is nothing to run."
            raise InputError(Problem(message))
        loaded = _load_config(folder, inputs, first, config, data)
        loaded = migrations.with_earlier_defaults(loaded, first)
        compared.append(topics.config_topic(first, loaded))
        same_methods = first.provenance.method_revision == METHOD_REVISION
        if not same_methods:
            loaded = _as_it_was_run(loaded, data, stored, compared)
        planned = _plan(loaded, data, first, compared)
        every = planned.values() if isinstance(planned, Mapping) else [planned]
        if (named := migrations.with_earlier_names(loaded, first, every)) is not loaded:
            loaded, planned = named, _plan(named, data, first, compared)
    except InputError as error:
        if Verification(compared).reproduces:
            raise
        summary = "not compared, because the analysis cannot be run again."
        return Verification([*compared, Topic("numbers", "note", summary, str(error).splitlines())])
    with Workers(jobs, scheduler) as workers:
        new = migrations.as_stored(carry_out(loaded, planned, workers, progress or Progress()))
        pairs, unpaired = _pair_up(stored, new)
        compared += [topics.data_topic(pairs), topics.versions_topic(pairs)] if pairs else []
        if same_methods or not pairs:
            compared.append(topics.numbers_topic(pairs, unpaired))
        else:
            compared += [fits_topic(pairs, unpaired), topics.revised_numbers_topic(pairs)]
        compared.append(_statsmodels_topic(planned, new))
    return Verification(compared)


def _open_report(folder: Path, compared: list[Topic]) -> tuple[StoredResults, RunInputs]:
    no_report = Problem(
        f"Holds no {MANIFEST} written by reportgen.",
        str(folder),
        "Name the folder that `reportgen run` wrote. Under `by`, that is the one with the index.",
    )
    if not folder.is_dir():
        raise InputError(Problem("No such folder.", str(folder), no_report.fix))
    with locked(folder):
        if (hashes := read_manifest(folder)) is None:
            raise InputError(no_report)
        compared.append(topics.outputs_topic(folder, hashes))
        return migrations.read_results(folder), RunInputs.from_record(
            read_signed(folder / RUN) or {}, folder
        )


def _parts(stored: StoredResults) -> dict[str, StoredPart | None]:
    """The results of each group under a prefix for messages, or all of them under none."""
    by, parts = split_by(stored.results), dict[str, StoredPart | None]()
    for name, results in parts_of(stored.results).items():
        document = stored.document["groups"][name].get("results") if by else stored.document
        parts[f"{by} {name}: " if by else ""] = StoredPart(results, document) if results else None
    return parts


def _load_config(
    folder: Path,
    inputs: RunInputs,
    stored: Results,
    config: Any,
    data: str | Path | pd.DataFrame | None,
) -> Config:
    if inputs.from_frame and not isinstance(data, pd.DataFrame):
        message = "This report was made in Python from a DataFrame, so no file holds its data."
        fix = f"Verify it in Python: reportgen.verify({folder.as_posix()!r}, data=frame)"
        raise InputError(Problem(message, str(folder), fix))
    file = Path(data).absolute() if isinstance(data, str | Path) else inputs.data
    moved = [f"data.path={file}"] if file else []
    if config is None and inputs.config and inputs.config.is_file():
        config = inputs.config
    if config is not None:
        return load_config(config, [*inputs.overrides, *moved])
    if data is None and inputs.base is None:
        message = f"The config is not at {inputs.config}." if inputs.config else f"Has no {RUN}."
        fix = "Say where the config is with --config, or use the report's own copy with --data."
        raise InputError(Problem(message, str(folder), fix))
    base = inputs.base or (file.parent if file else Path.cwd())
    return load_config(stored.provenance.config, moved).with_origin(ConfigOrigin(folder=base))


def _as_it_was_run(
    config: Config, data: object, stored: StoredResults, compared: list[Topic]
) -> Config:
    """The config that repeats fits that were made by other methods. A rule for reading changes
    because it misread some files, so the reader is told if an old one is needed."""
    parts = list(filter(None, parts_of(stored.results).values()))
    frame = data if isinstance(data, pd.DataFrame) else None
    config = migrations.with_earlier_fits(config, parts)
    if objections := _read_otherwise(config, frame, stored):
        earlier = migrations.with_earlier_reading(config, parts)
        if not _read_otherwise(earlier, frame, stored):
            summary = "the data was read by the earlier rules, which may have misread it. Today:"
            compared.append(Topic("reading", "note", summary, objections))
            return earlier
    return config


def _read_otherwise(config: Config, frame: pd.DataFrame | None, stored: StoredResults) -> list[str]:
    """What keeps the data from being read as the report says that it was."""
    try:
        planned = plan(config, frame)
    except InputError as error:
        return str(error).splitlines()
    studies = planned if isinstance(planned, Mapping) else {WHOLE: planned}
    lines = []
    for name, study in studies.items():
        part = parts_of(stored.results).get(name)
        if part and isinstance(study, InputError):
            lines += str(study).splitlines()
        elif part and not isinstance(study, InputError):
            today = {column.name: column for column in study.dataset.summary.columns}
            lines += [
                f"{now.name} has type {now.kind} and {now.missing:,} missing values, not "
                f"{was.kind} and {was.missing:,}"
                for was in part.data.columns
                if (now := today.get(was.name))
                and (now.kind, now.missing) != (was.kind, was.missing)
            ]
    return list(dict.fromkeys(lines))


def _plan(config: Config, data: object, stored: Results, compared: list[Topic]) -> Plan:
    """A data file that can no longer be read is a difference, if its hash has changed."""
    frame = data if isinstance(data, pd.DataFrame) else None
    try:
        return plan(config, frame)
    except InputError:
        name = config.data.path if config.data and frame is None else None
        if name and config.resolve(name).is_file():
            with config.resolve(name).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            if digest != stored.data.sha256:
                line = topics.changed_file(Path(name).name, stored.data.sha256, digest)
                compared.append(Topic("data", "differs", topics.OTHER_DATA, [line]))
        raise


def _pair_up(stored: StoredResults, new: StoredResults) -> tuple[list[Pair], list[str]]:
    before, after = _parts(stored), _parts(new)
    pairs, unpaired = [], []
    for prefix in {**before, **after}:
        old, now = before.get(prefix), after.get(prefix)
        if old and now:
            pairs.append((prefix, old, now))
        elif old or now:
            unpaired.append(f"{prefix}has results only in the {'report' if old else 'new run'}")
    return pairs, unpaired


def _confirmations(planned: Plan, new: StoredResults) -> Iterator[tuple[str, Any]]:
    from reportgen.app.verification.confirm import confirm_fits

    studies = planned.values() if isinstance(planned, Mapping) else [planned]
    for study, (prefix, analysis) in zip(studies, _parts(new).items(), strict=True):
        if analysis and not isinstance(study, InputError):
            for name, confirmation in confirm_fits(
                without_identifiers(study), analysis.document
            ).items():
                yield f"{prefix}{name}", confirmation


def _statsmodels_topic(planned: Plan, new: StoredResults) -> Topic:
    """The new fits are the ones to confirm: `numbers` says whether they equal the stored ones."""
    order = ("differs", "confirmed", "skipped")
    outcomes = sorted(_confirmations(planned, new), key=lambda pair: order.index(pair[1].status))
    lines = [f"{name}: {outcome.detail}" for name, outcome in outcomes]
    statuses = [outcome.status for _, outcome in outcomes]
    if "differs" in statuses:
        return Topic("statsmodels", "differs", "it does not agree with every fit.", lines)
    summary = f"it confirms {statuses.count('confirmed')} of {len(statuses)} fits."
    return Topic("statsmodels", "same" if "confirmed" in statuses else "note", summary, lines)
