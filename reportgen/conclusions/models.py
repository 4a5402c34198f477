"""Give every fitted model its conclusions, once all of them have their verdicts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from reportgen.comparison.lineup import Lineup
from reportgen.conclusions.mended import mean_is_flagged, mended_mean
from reportgen.conclusions.rivals import Candidate, Judgement
from reportgen.inference.bias import Biases
from reportgen.inference.estimates import Estimates
from reportgen.model.study import Study
from reportgen.parallel import Workers
from reportgen.results import ModelResult, Note


def with_conclusions(
    study: Study,
    lineups: Sequence[Lineup],
    results: Mapping[str, ModelResult],
    estimates: Mapping[str, Estimates],
    biases: Mapping[str, Biases],
    workers: Workers,
) -> dict[str, ModelResult]:
    """The results of the models that have `estimates`. `biases` are those that refits showed."""
    candidates = {n: Candidate(own, results[n].verdict == "pass") for n, own in estimates.items()}
    found = {}
    for lineup in lineups:
        for name in lineup.fits:
            result, own, biased = results[name], estimates[name], biases.get(name, {})
            names = (model.name for model in lineup.related if model.name != name)
            others = [candidates[other] for other in names if other in candidates]
            if mended := mended_mean(study, own.fitted, result, workers):
                result = replace(result, mended_with=mended[0])
                others.append(Candidate(mended[1], passes=False, mended=True))
            result = replace(result, notes=[*result.notes, *_bias_note(result, biased)])
            untried = mean_is_flagged(result) and not mended
            found[name] = Judgement(study.config, own, others, biased, untried).added_to(result)
    return found


def _bias_note(result: ModelResult, biases: Biases) -> Iterator[Note]:
    shifts = {
        own.label: biases[own.part, own.term] / own.std_error
        for own in result.coefficients
        if (own.part, own.term) in biases and own.std_error
    }
    if shifts:
        largest = max(map(abs, shifts.values()))
        yield Note("laplace_bias", {"terms": list(shifts), "largest": largest})
