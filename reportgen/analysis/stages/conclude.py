"""The fifth stage: look for remedies, judge which effects hold, and audit a source's claims."""

from collections.abc import Mapping
from dataclasses import dataclass

from reportgen.analysis.claims import Audited, audit_claims
from reportgen.analysis.conclusions import ModelConclusions, judge_models, mended_mean, with_effects
from reportgen.analysis.remedies.record import Remedied
from reportgen.analysis.remedies.stage import remedies_from_logged_offsets, seek_remedies
from reportgen.analysis.stages.check import Checks
from reportgen.analysis.stages.compare import Comparisons
from reportgen.analysis.stages.infer import Inferences
from reportgen.core.parallel import Workers
from reportgen.core.parallel.progress import Progress
from reportgen.engine.model import Model
from reportgen.engine.model.study import Study


@dataclass(frozen=True)
class Conclusions:
    """By model. Every fitted model is `judged`. Only some have remedies sought, or claims."""

    judged: Mapping[str, ModelConclusions]
    remedied: Mapping[str, Remedied]
    audited: Mapping[str, Audited]


def conclude(
    study: Study,
    inferences: Inferences,
    checks: Checks,
    comparisons: Comparisons,
    workers: Workers,
    progress: Progress,
) -> Conclusions:
    estimates, diagnoses = inferences.estimates, checks.diagnoses
    remedied = _remedies(study, inferences, checks, comparisons, workers, progress)
    mended = {
        name: mended_mean(study, fitted, diagnoses[name], workers)
        for name, fitted in inferences.fits.items()
    }
    biases = {name: checked.biases for name, checked in checks.models.items()}
    judged = judge_models(
        study.config, comparisons.lineups, estimates, diagnoses, biases, remedied, mended
    )
    for name in remedied.keys() & judged.keys():
        remedied[name] = with_effects(remedied[name], study.config, estimates[name], judged[name])
    audited = {}
    for name, model in study.models.items():
        if isinstance(model, Model) and model.spec.claims:
            coefficients = judged[name].coefficients if name in judged else ()
            audited[name] = audit_claims(study, model, estimates.get(name), coefficients, workers)
    return Conclusions(judged, remedied, audited)


def _remedies(
    study: Study,
    inferences: Inferences,
    checks: Checks,
    comparisons: Comparisons,
    workers: Workers,
    progress: Progress,
) -> dict[str, Remedied]:
    """For at most one model of each lineup, where no model can be recommended."""
    remedied, diagnoses = {}, checks.diagnoses
    robust_units = {name: fit.robust_units for name, fit in inferences.fit_summaries.items()}
    for lineup, comparison in zip(comparisons.lineups, comparisons.by_lineup, strict=True):
        if name := comparison.recommendation.values.get("start"):
            remedied[name] = seek_remedies(
                study,
                lineup.fits[name],
                diagnoses[name],
                robust_units[name],
                workers,
                progress,
                inferences.fit_summaries[name].missing_units,
            )
        elif study.config.remedies and comparison.recommendation.code == "none_checked":
            model = lineup.models[0]
            diagnosis, units = diagnoses[model.name], robust_units.get(model.name, ())
            logged = remedies_from_logged_offsets(study, model, diagnosis, units, workers, progress)
            if logged:
                remedied[model.name] = logged
    return remedied
