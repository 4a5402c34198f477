"""The orchestrator: fit every model, check each against its replicates, and compare them."""

from collections.abc import Mapping
from dataclasses import replace

from reportgen.analysis import model_result
from reportgen.comparison import compare, plan_ratio_tests
from reportgen.diagnostics.subject import Subject, subject_of
from reportgen.diagnostics.verdict import CheckRun, run_checks
from reportgen.errors import FitError
from reportgen.fitting import Fitted, fit_model
from reportgen.model import Model
from reportgen.model.provenance import provenance
from reportgen.model.study import Study
from reportgen.model.supplied import SuppliedModel
from reportgen.parallel import Workers
from reportgen.parallel.progress import Progress
from reportgen.replication.runner import Measures, Probe, measure_all
from reportgen.replication.sources import Refit
from reportgen.results import Results


def run(study: Study, workers: Workers, progress: Progress) -> Results:
    results = {name: model_result.defined(study, model) for name, model in study.models.items()}

    fits: dict[str, Fitted] = {}
    with progress.task("Fitting", len(study.models)) as advance:
        for name, model in study.models.items():
            try:
                if isinstance(model, Model):
                    fits[name] = fit_model(model)
                    results[name] = model_result.with_fit(results[name], study, fits[name])
            except FitError as error:
                results[name] = replace(results[name], error=str(error))
            advance(1)

    tests = plan_ratio_tests(fits)
    bootstraps: dict[str, Measures] = {}
    supplied = {name: m for name, m in study.models.items() if isinstance(m, SuppliedModel)}
    checkable: dict[str, Fitted | SuppliedModel] = {**fits, **supplied}
    for name, ready in checkable.items():
        # The replicates that check a model are also the null distribution for larger models.
        rivals = {test.key: test for test in tests if test.null is ready and test.on_boundary}
        try:
            check_run = _check(name, subject_of(study, ready), rivals, workers, progress)
            results[name] = model_result.with_checks(results[name], check_run)
            bootstraps |= _bootstrap(check_run, rivals, workers, progress)
        except FitError as error:
            results[name] = replace(results[name], error=str(error))

    rows = [test.row(bootstraps.get(test.key)) for test in tests]
    comparisons = list(compare(study, fits, results, rows))
    config, verdict = study.config, model_result.overall_verdict(results.values())
    return Results(
        config.title,
        verdict,
        config.alpha,
        study.dataset.summary,
        results,
        comparisons,
        provenance(study),
    )


def _check(
    name: str, subject: Subject, rivals: Mapping[str, Probe], workers: Workers, progress: Progress
) -> CheckRun:
    with progress.task(f"Checking {name}", subject.source.count) as advance:
        return run_checks(subject, workers, advance, rivals if subject.refits else {})


def _bootstrap(
    check_run: CheckRun, rivals: Mapping[str, Probe], workers: Workers, progress: Progress
) -> Mapping[str, Measures]:
    """The ratio tests always refit, whatever the checks' replication target."""
    subject, measured = check_run.subject, check_run.measured
    if rivals and subject.fitted and not subject.refits:
        source = Refit(subject.fitted, subject.config.replicates, subject.config.seed)
        with progress.task(f"Comparing {subject.fitted.model.name}", source.count) as advance:
            measured = measure_all(source, source.observed(), rivals, workers, advance)
    return {key: measured.measures[key] for key in rivals.keys() & measured.measures.keys()}
