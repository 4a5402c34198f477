"""Give every fitted model its conclusions, once all of them have their verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import nan

from reportgen.analysis.comparison.lineup import Lineup
from reportgen.analysis.conclusions.alternatives import Alternative, has_say_in
from reportgen.analysis.conclusions.judgement import Judgement, ModelConclusions, changes_of
from reportgen.analysis.conclusions.mended import Mended
from reportgen.analysis.conclusions.possible_blocks import possible_blocks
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
        scores = lineup.scores("aic")
        for name, fitted in lineup.fits.items():
            others = []
            for other in (model for model in lineup.related if model.name in estimates):
                # A remedy answers the question of the model that it was sought for.
                has_say = other.name == name or has_say_in(fitted.model, other)
                gain = scores.get(name, nan) - scores.get(other.name, nan)
                if other.name != name:
                    verdict = diagnoses[other.name].verdict if has_say else None
                    others.append(_alternative(other.name, estimates[other.name], verdict, gain))
                if (search := remedied.get(other.name)) and search.estimates:
                    best = search.remedies[0]
                    gain += sum(nan if step.gain is None else step.gain for step in best.steps)
                    verdict = best.verdict if has_say else None
                    others.append(_alternative(best.name, search.estimates, verdict, gain))
            others = [other for other in others if other.has_rows_of(fitted.model)]
            if larger := mended[name]:
                others.append(Alternative(name, larger.estimates, has_say=True, mended=True))
            judgement = Judgement(config, estimates[name], others, biases[name][0])
            concluded = _concluded(judgement, biases[name][-1], larger.terms if larger else ())
            notes = [*concluded.effect_notes, *possible_blocks(estimates[name], concluded.tallies)]
            judged[name] = replace(concluded, effect_notes=notes)
    return judged


def _alternative(name: str, estimates: Estimates, verdict: str | None, gain: float) -> Alternative:
    """There is no `verdict` for a model of another quantity. The `gain` in AIC is NaN where the two
    cannot be compared."""
    gain = gain if verdict == "flag" and gain > 0 else 0.0
    return Alternative(name, estimates, verdict == "pass", gain=gain)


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
