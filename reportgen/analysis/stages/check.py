"""The third stage: set each model's data against replicates of that model.

Replicates are costly, so whatever else needs them measures the same ones, as a probe: a risk
model's performance, the bias of Laplace's approximation, and the tests against larger models.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from reportgen.analysis.comparison import RatioTest
from reportgen.analysis.diagnosis import Diagnosis
from reportgen.analysis.frozen_result import Totals
from reportgen.analysis.risk import RISK, risk_probes, risk_result
from reportgen.analysis.risk.event_times import EventsProbe
from reportgen.analysis.stages.infer import Inferences
from reportgen.checks.adjusted import run_level
from reportgen.checks.bias import Biases, RefitErrors, expected_biases, may_be_biased
from reportgen.checks.diagnostics.calibration import shown_total
from reportgen.checks.replication.frozen import Frozen
from reportgen.checks.replication.runner import Measures, Probe
from reportgen.checks.subject import Subject, subject_of
from reportgen.checks.verdict import CheckRun, run_checks
from reportgen.core.errors import FitError, breakdown_as_fit_error
from reportgen.core.parallel import Workers
from reportgen.core.parallel.progress import Progress
from reportgen.core.results.risk import RiskResult
from reportgen.engine.model.study import Study
from reportgen.engine.model.supplied import SuppliedModel
from reportgen.inference.estimates import Estimates

_REFIT_ERRORS = "errors of the refits"


@dataclass(frozen=True)
class ModelCheck:
    """What one model's replicates showed. `bootstraps` are by the key of the ratio test that has
    this model as its null. `biases` are of each of its estimates' `codings`. Only a frozen model
    has `totals`."""

    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    risk: RiskResult | None = None
    biases: Sequence[Biases] = ({},)
    bootstraps: Mapping[str, Measures] = field(default_factory=dict)
    totals: Totals | None = None


@dataclass(frozen=True)
class Checks:
    """`models` has every model of the config. One that went unchecked has the verdict "error"."""

    models: Mapping[str, ModelCheck]
    errors: Mapping[str, str]

    @property
    def diagnoses(self) -> dict[str, Diagnosis]:
        return {name: checked.diagnosis for name, checked in self.models.items()}


def check(
    study: Study,
    inferences: Inferences,
    ratio_tests: Sequence[RatioTest],
    workers: Workers,
    progress: Progress,
) -> Checks:
    models, errors = dict.fromkeys(study.config.models, ModelCheck()), {}
    for name in study.config.models:
        try:
            if estimates := inferences.estimates.get(name):
                models[name] = _check_fitted(study, estimates, ratio_tests, workers, progress)
            elif name in study.frozen:
                models[name] = _check_frozen(study, name, workers, progress)
            elif isinstance(supplied := study.models.get(name), SuppliedModel):
                check_run = _run(study, name, subject_of(study, supplied), {}, workers, progress)
                models[name] = ModelCheck(Diagnosis.of(check_run))
        except FitError as error:
            errors[name] = str(error)
    return Checks(models, errors)


def _check_fitted(
    study: Study,
    estimates: Estimates,
    ratio_tests: Sequence[RatioTest],
    workers: Workers,
    progress: Progress,
) -> ModelCheck:
    fitted = estimates.fitted
    as_null = {test.key: test for test in ratio_tests if test.null is fitted and test.on_boundary}
    probes: dict[str, Probe] = {**as_null, **risk_probes(fitted)}
    codings = {f"{_REFIT_ERRORS} {k}": each for k, each in enumerate(estimates.codings)}
    errors = {key: RefitErrors.of(each) for key, each in codings.items() if may_be_biased(fitted)}
    probes |= errors
    subject = subject_of(study, fitted)
    sharing = probes if subject.refits else {}
    check_run = _run(study, fitted.model.name, subject, sharing, workers, progress)
    measures = check_run.measured.measures
    return ModelCheck(
        Diagnosis.of(check_run),
        risk_result(probes, measures, study.config.seed, workers),
        biases=[
            errors[key].biases(measures[key]) if measures.get(key) else expected_biases(each)
            for key, each in codings.items()
        ],
        bootstraps={key: measures[key] for key in as_null if key in measures},
    )


def _check_frozen(study: Study, name: str, workers: Workers, progress: Progress) -> ModelCheck:
    with breakdown_as_fit_error():
        subject = subject_of(study, study.frozen[name])
    assert subject.fitted is not None
    assert isinstance(subject.source, Frozen)
    of_events = EventsProbe(subject.source) if subject.fitted.model.is_survival else None
    probes = {} if of_events else risk_probes(subject.fitted, frozen=True)
    check_run = _run(study, name, subject, {RISK: of_events or probes[RISK]}, workers, progress)
    diagnosis = Diagnosis.of(check_run)
    if "coverage" in diagnosis.leading:  # no other seed could lift that flag
        diagnosis = replace(diagnosis, borderline=False)
    if of_events:
        measures = check_run.measured.measures.get(RISK)
        return ModelCheck(diagnosis, of_events.result(measures) if measures else None)
    expected = float(probes[RISK].expected.sum())
    has_ratio = probes[RISK].scale != "identity" and expected
    ratio = float(subject.y.sum()) / expected if has_ratio else None
    return ModelCheck(
        diagnosis,
        risk_result(probes, check_run.measured.measures, study.config.seed, workers),
        totals=Totals(shown_total(subject, subject.y), expected, ratio),
    )


def _run(
    study: Study,
    name: str,
    subject: Subject,
    probes: Mapping[str, Probe],
    workers: Workers,
    progress: Progress,
) -> CheckRun:
    with progress.task(f"Checking {name}", subject.source.count) as advance:
        return run_checks(subject, workers, advance, probes, [run_level(study)])
