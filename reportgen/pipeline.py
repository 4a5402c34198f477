"""The orchestrator: fit every model, check each against its replicates, and compare them."""

from dataclasses import replace

from reportgen import outcome
from reportgen.attachments.supplied import SuppliedModel
from reportgen.checks.examination import examine
from reportgen.checks.subject import Subject
from reportgen.errors import FitError
from reportgen.fitting import Fitted, fit_model
from reportgen.parallel import Workers
from reportgen.progress import Progress
from reportgen.provenance import provenance
from reportgen.replication.empirical import Supplied
from reportgen.replication.sources import SIMULATORS
from reportgen.results import ModelResult, Results, Verdict
from reportgen.study import Study


def run(study: Study, workers: Workers, progress: Progress) -> Results:
    config = study.config
    results = {name: outcome.defined(study, model) for name, model in study.models.items()}

    fits: dict[str, Fitted] = {}
    with progress.task("Fitting", len(study.models)) as advance:
        for name, model in study.models.items():
            try:
                if not isinstance(model, SuppliedModel):
                    fits[name] = fit_model(model)
                    results[name] = outcome.with_fit(results[name], fits[name])
            except FitError as error:
                results[name] = replace(results[name], error=str(error))
            advance(1)

    supplied = {name: m for name, m in study.models.items() if isinstance(m, SuppliedModel)}
    for name, ready in {**fits, **supplied}.items():
        subject = subject_of(study, ready)
        with progress.task(f"Checking {name}", subject.source.count) as advance:
            try:
                results[name] = outcome.with_checks(
                    results[name], examine(subject, workers, advance)
                )
            except FitError as error:
                results[name] = replace(results[name], error=str(error))

    verdict = overall_verdict(list(results.values()))
    data = study.dataset.summary
    return Results(config.title, verdict, config.alpha, data, results, [], provenance(study))


def subject_of(study: Study, ready: Fitted | SuppliedModel) -> Subject:
    config, ids, relatives = study.config, study.dataset.ids, study.relatives
    if isinstance(ready, SuppliedModel):
        given = Supplied(ready, config.seed)
        return Subject(
            config, ready.frame, ids, ready.response, ready.counts, None, given, relatives
        )
    model, counts = ready.model, ready.model.family.counts
    source = SIMULATORS[config.replication](ready, config.replicates, config.seed)
    return Subject(config, model.frame, ids, model.response, counts, ready, source, relatives)


def overall_verdict(models: list[ModelResult]) -> Verdict:
    verdicts = {model.verdict for model in models}
    return "error" if "error" in verdicts else "flag" if "flag" in verdicts else "pass"
