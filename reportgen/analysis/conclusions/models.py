"""Give every fitted model its conclusions, once all of them have their verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reportgen.analysis.comparison.lineup import Lineup
from reportgen.analysis.conclusions.alternatives import Alternative, has_say_in
from reportgen.analysis.conclusions.judgement import Judgement, ModelConclusions, changes_of
from reportgen.analysis.conclusions.mended import Mended
from reportgen.analysis.diagnosis import Diagnosis
from reportgen.analysis.remedies.record import Remedied
from reportgen.checks.bias import Biases
from reportgen.inference.effects import MOST_EFFECTS
from reportgen.inference.estimates import Estimates
from reportgen.inputs.config import Config


def judge_models(
    config: Config,
    lineups: Sequence[Lineup],
    estimates: Mapping[str, Estimates],
    diagnoses: Mapping[str, Diagnosis],
    biases: Mapping[str, Sequence[Biases]],
    remedied: Mapping[str, Remedied],
    mended: Mapping[str, Mended | None],
) -> dict[str, ModelConclusions]:
    """For each model that has `estimates`. `biases` are those that its refits showed."""
    judged = {}
    for lineup in lineups:
        for name, fitted in lineup.fits.items():
            others = []
            for other in (model for model in lineup.related if model.name in estimates):
                # A remedy answers the question of the model that it was sought for.
                has_say = other.name == name or has_say_in(fitted.model, other)
                if other.name != name:
                    passes = diagnoses[other.name].verdict == "pass"
                    others.append(
                        Alternative(other.name, estimates[other.name], passes and has_say)
                    )
                if (search := remedied.get(other.name)) and search.estimates:
                    best = search.remedies[0]
                    passes = best.verdict == "pass"
                    others.append(Alternative(best.name, search.estimates, passes and has_say))
            others = [other for other in others if other.has_rows_of(fitted.model)]
            if larger := mended[name]:
                others.append(Alternative(name, larger.estimates, has_say=True, mended=True))
            judgement = Judgement(config, estimates[name], others, biases[name][0])
            judged[name] = _concluded(judgement, biases[name][-1], larger.terms if larger else ())
    return judged


def _concluded(in_r: Judgement, biases: Biases, mended_with: Sequence[str]) -> ModelConclusions:
    """All is judged against the controls, under which the refits showed these `biases`. Only the
    stored coefficients keep R's coding."""
    as_in_r = in_r.conclusions(mended_with)
    if (estimates := in_r.estimates.against_controls) is in_r.estimates:
        return as_in_r
    others = [replace(other, estimates=other.estimates.against_controls) for other in in_r.others]
    shown = Judgement(in_r.config, estimates, others, biases).conclusions(mended_with)
    return replace(shown, coefficients=as_in_r.coefficients, against_controls=shown.coefficients)


def with_effects(
    remedied: Remedied, config: Config, flagged: Estimates, judged: ModelConclusions
) -> Remedied:
    """Give the best remedy its estimate of each effect that is shown for the `flagged` model."""
    if remedied.estimates is None:
        return remedied
    best, *rest = remedied.remedies
    shown = {effect.label for effect in judged.effects}
    changes = changes_of(flagged, config)[:MOST_EFFECTS]
    changes = [change for change in changes if change.label in shown]
    judgement = Judgement(
        config, remedied.estimates.against_controls, [], {}, unmended=remedied.mean_is_flagged
    )
    effects = judgement.effects_of(changes)
    return replace(remedied, remedies=[replace(best, effects=effects), *rest])
