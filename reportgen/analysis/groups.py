"""One analysis for each value of the config's `by` column."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from reportgen.analysis import pipeline
from reportgen.checks.adjusted import adjusted_level, adjusted_verdict
from reportgen.core.errors import InputError, Problem, ReportgenError
from reportgen.core.file_names import Names
from reportgen.core.parallel import Workers
from reportgen.core.parallel.pending import WorkerError
from reportgen.core.parallel.progress import Progress
from reportgen.core.results import Group, GroupedResults, Results
from reportgen.core.results.groups import verdict_count
from reportgen.engine.model.identifiers import stray_groups
from reportgen.engine.model.study import Study, prepare
from reportgen.inputs.attachments.store import Attachments
from reportgen.inputs.config import Config
from reportgen.inputs.config.redaction import for_files, without_cells
from reportgen.inputs.config.suggest import quote
from reportgen.inputs.data import load_groups

# About the least that one model of one group takes to analyse.
SECONDS_PER_MODEL = 0.3


def prepare_groups(config: Config, frame: pd.DataFrame | None) -> dict[str, Study | InputError]:
    """Each group's study, or what is wrong with it. Raises if some model suits no group."""
    studies: dict[str, Study | InputError] = {}
    datasets = load_groups(config, frame, partial(stray_groups, config))
    files = Attachments(config, (d for d in datasets.values() if not isinstance(d, InputError)))
    for name, dataset in datasets.items():
        try:
            studies[name] = (
                dataset if isinstance(dataset, InputError) else prepare(config, dataset, files)
            )
        except InputError as error:
            studies[name] = error
    errors = [study for study in studies.values() if isinstance(study, InputError)]
    if errors and len(errors) == len(studies):
        message = f"No group can be analysed. For the first, {next(iter(studies))}:"
        raise InputError(Problem(message, config.place("by")), *errors[0].problems)
    ready = {name: study for name, study in studies.items() if isinstance(study, Study)}
    for model in config.models:
        if all(model in study.unusable for study in ready.values()):
            name, study = next(iter(ready.items()))
            message = f"Model {quote(model)} suits no group. For {name}:"
            raise InputError(Problem(message, config.place("by")), *study.unusable[model].problems)
    return studies


def run_groups(
    config: Config, studies: Mapping[str, Study | InputError], workers: Workers, progress: Progress
) -> GroupedResults:
    ready = {name: study for name, study in studies.items() if not isinstance(study, InputError)}
    verdicts = sum(len(study.models) + len(study.frozen) for study in ready.values())
    ready = {name: replace(study, verdicts_in_run=verdicts) for name, study in ready.items()}
    outcomes: Iterable[Results | str]
    if len(ready) < workers.jobs or len(ready) == 1:
        outcomes = (_run_group((workers, progress), study) for study in ready.values())
    else:
        seconds = SECONDS_PER_MODEL * len(ready) * len(config.models)
        outcomes = workers.map(
            _run_group, (Workers(1), Progress()), ready.values(), seconds=seconds
        )
    finished: dict[str, Results | str] = {}
    with progress.task(f"Analysing {len(ready)} groups", len(ready)) as advance:
        for name, outcome in zip(ready, outcomes, strict=True):
            finished[name] = outcome
            advance(1)
    by, folder_name = str(config.by), Names()
    groups = {}
    for name, study in studies.items():
        title = f"{config.title} ({config.labels.get(by, by)}: {name})"
        outcome = for_files(study, config) if isinstance(study, InputError) else finished[name]
        groups[name] = _group(f"groups/{folder_name(name)}", title, outcome)
    dataset = next(iter(ready.values())).dataset
    grouped = GroupedResults(config.title, by, groups, dataset.source_rows, dataset.before_grouping)
    level = adjusted_level(config.alpha, verdict_count(grouped))
    return replace(
        grouped, groups={name: _adjusted(group, level) for name, group in groups.items()}
    )


def _adjusted(group: Group, level: float) -> Group:
    models = group.results.models if group.results else {}
    return replace(
        group, adjusted={n: adjusted_verdict(model, level) for n, model in models.items()}
    )


def _run_group(shared: tuple[Workers, Progress], study: Study) -> Results | str:
    """The results, or why there are none. Whatever one group's data do, the others go on."""
    try:
        return pipeline.run(study, *shared)
    except (WorkerError, MemoryError):
        raise
    except InputError as error:
        return for_files(error, study.config)
    except ReportgenError as error:
        return str(error)
    except Exception as error:
        return f"A fault in reportgen stopped the analysis: {without_cells(repr(error))}"


def _group(folder: str, title: str, outcome: Results | str) -> Group:
    if isinstance(outcome, Results):
        return Group(folder, results=replace(outcome, title=title))
    return Group(folder, error=outcome)
