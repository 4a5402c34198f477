"""What a remedy does to each answer of the model that it changes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.analysis.comparison.agreement import differ_in_size
from reportgen.core.results import ModelResult, OtherEstimate
from reportgen.core.results.answers import RATIO_SCALES, Answer, Question
from reportgen.core.results.remedies import Bearing, BearingKind, Remedy

_MUCH_WIDER = 2.0


def with_bearings(
    name: str, model: ModelResult, questions: Sequence[Question], answers: Sequence[Answer]
) -> ModelResult:
    """Its best remedy gets one for each of the model's answers on page one."""
    if not model.remedies:
        return model
    best, *rest = model.remedies
    shown = (q for q in questions if q.model == name and (q.leads or q.detail_of))
    bearings = [each for question in shown for each in _bearings(question, answers, best)]
    return replace(model, remedies=[replace(best, bearings=bearings), *rest])


def _bearings(question: Question, answers: Sequence[Answer], remedy: Remedy) -> Iterator[Bearing]:
    answers = [a for a in answers if (a.question, a.model) == (question.name, question.model)]
    robust, flagged = question.leads_with_robust, remedy.verdict == "flag"
    bearings = [bearing_on(answer, remedy.name, robust, flagged) for answer in answers]
    if question.event_times:
        bearings = [replace(each, horizon=question.event_times.horizon) for each in bearings]
    # A remedy can lack one of an answer's scales, as a lognormal model lacks a hazard ratio.
    compared = {each.label for each in bearings if each.kind != "not_compared"}
    yield from (b for b in bearings if b.kind != "not_compared" or b.label not in compared)
    if not answers:
        yield Bearing(question.predictor.label, "not_compared")


def bearing_on(
    answer: Answer, remedy: str, leads_with_robust: bool, flagged: bool = False
) -> Bearing:
    """A `flagged` remedy may be overconfident, so it makes nothing clearer or more precise."""
    after = next((o for o in answer.others if o.model == remedy and not o.mended), None)
    if after is None or answer.estimate is None or answer.lower is None or answer.upper is None:
        return Bearing(answer.label, "not_compared", answer.scale, answer.estimate)
    intervals = {"model": (answer.lower, answer.upper)}
    if answer.robust:
        intervals["robust"] = answer.robust.lower, answer.robust.upper
    leading = intervals["robust" if leads_with_robust and answer.robust else "model"]
    outside = [name for name, (low, high) in intervals.items() if not low <= after.estimate <= high]
    kind = _kind(answer, list(intervals.values()), leading, after, flagged)
    return Bearing(
        answer.label,
        "resized" if outside and kind in ("alike", "wider", "narrower") else kind,
        answer.scale,
        answer.estimate,
        after.estimate,
        after.clear_intervals == 2,
        leading,
        (after.lower, after.upper),
        outside,
    )


@np.errstate(all="ignore")
def _kind(
    before: Answer,
    intervals: Sequence[tuple[float, float]],
    leading: tuple[float, float],
    after: OtherEstimate,
    flagged: bool,
) -> BearingKind:
    """The model's is the first of the `intervals`. A value that was solved for has no null, so it
    has neither a sign nor a size."""
    values = np.array(
        [(before.estimate, after.estimate), leading, (after.lower, after.upper), *intervals], float
    )
    is_ratio = before.scale in RATIO_SCALES
    (old, new), old_ends, new_ends, *limits = np.log(values) if is_ratio else values
    if before.scale != "value":
        was, now = sum(low > 0 or high < 0 for low, high in limits), after.clear_intervals or 0
        was = 2 if before.conclusion == "holds" else was  # even by its robust interval alone
        margin = limits[0][1] - old if new > old else old - limits[0][0]
        resized = differ_in_size(abs(new - old), max(abs(old), abs(new)), margin, bool(was or now))
        if old * new < 0 and resized:
            return "reversed"
        if now < was and (was == 2 or old_ends[0] > 0 or old_ends[1] < 0):
            return "lost"
        if was < now == 2 and not flagged:
            return "gained"
        if resized:
            return "resized"
    widening = np.ptp(new_ends) / np.ptp(old_ends)
    if widening > _MUCH_WIDER:
        return "wider"
    return "narrower" if widening < 1 / _MUCH_WIDER and not flagged else "alike"
