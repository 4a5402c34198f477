"""The answers to a config's own questions, as estimates that a later run can be compared with."""

import json
import math
from collections.abc import Collection
from dataclasses import dataclass

from reportgen.analysis.answers.plans import Comparison
from reportgen.core.results import Results, to_plain
from reportgen.core.results.answers import RATIO_SCALES, Answer, AnswerScale, Named
from reportgen.monitoring.gates.estimates import Estimate, with_robust

# These keys change a question's intervals or its verdict, and not what it estimates.
_OF_ITS_VERDICT = ("adjust", "margin", "better", "scale", "model")
_AT_ALL_TIMES = ("hazard_ratio", "time_ratio")


@dataclass(frozen=True)
class StatedAnswer:
    """`value` is as a reader sees it, and `estimate` has the logarithm of a ratio. `about` tells
    which of its question's comparisons it is."""

    question: str
    label: str
    scale: AnswerScale
    category: str | None
    about: str
    value: float
    estimate: Estimate


def stated_answers(
    results: Results, model: str, subjects: Collection[str]
) -> dict[str, StatedAnswer]:
    """Keyed by all that makes two answers the same. Those about `subjects` are left out, since
    other rows would have other subjects."""
    specs, stated = results.provenance.config.get("questions") or {}, {}
    questions = {q.name: q for q in results.questions if q.stated and q.model == model}
    for answer in (a for a in results.answers if a.model == model and a.question in questions):
        question = questions[answer.question]
        columns = filter(None, (question.predictor, question.within, question.across))
        if any(column.name in subjects for column in columns):
            continue
        if answer.estimate is not None and (estimate := _estimate(answer)):
            spec = {k: v for k, v in specs[answer.question].items() if k not in _OF_ITS_VERDICT}
            name, category = answer.question, answer.category.name if answer.category else None
            same: list[object] = [name, spec, answer.scale, category, about(answer)]
            # A horizon that was chosen for the user moves on with the follow-up.
            if (times := question.event_times) and answer.scale not in _AT_ALL_TIMES:
                same += [times.start, times.horizon, times.apart]
            key = json.dumps(same, sort_keys=True)
            stated[key] = StatedAnswer(
                name, answer.label, answer.scale, category, about(answer), answer.estimate, estimate
            )
    return stated


def about(compared: Answer | Comparison) -> str:
    """The same for an answer and for the comparison that gave it, whatever their labels."""
    level = None if compared.step else compared.level
    named = level, compared.reference, compared.group, compared.reference_group, compared.within
    names = [each.name if isinstance(each, Named) else each for each in named]
    return json.dumps([*names, to_plain(compared.step)])


def _estimate(answer: Answer) -> Estimate | None:
    value, error, robust = answer.estimate, answer.std_error, answer.robust
    is_ratio = answer.scale in RATIO_SCALES
    if value is None or not error or not math.isfinite(value + error) or (is_ratio and value <= 0):
        return None
    estimate = Estimate("answer", "", math.log(value) if is_ratio else value, error, answer.df)
    return with_robust(estimate, robust.std_error, robust.df) if robust else estimate
