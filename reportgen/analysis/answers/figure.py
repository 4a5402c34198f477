"""The one figure of a model's leading answers."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.core.results.answers import RATIO_SCALES, Answer, Question
from reportgen.core.results.charts import Axis, Figure, Layer, Panel, Ranges, Rule

_MOST_RANGES, _MOST_SERIES = 20, 5
_WIDEST_RATIO = 1e6
_WIDEST_AVERAGE = 2  # its interval, over that of the answer

# By series, the position, limits and centre of each interval.
Series = Mapping[str, Sequence[tuple[float, float | None, float | None, float]]]


def leading_figure(questions: Sequence[Question], answers: Sequence[Answer]) -> Figure | None:
    """The averages themselves where one factor or one interaction of factors is the finding, since
    no reference level changes those. Otherwise each answer on the first one's scale."""
    known = [a for a in answers if a.estimate is not None and np.isfinite(a.estimate)]
    known = [a for a in known if a.estimate or a.scale not in RATIO_SCALES]
    leading = {q.name: q for q in questions if q.leads and any(a.question == q.name for a in known)}
    if not leading:
        return None
    first = next(iter(leading.values()))
    of_first = [answer for answer in known if answer.question == first.name]
    has_levels = first.kind in ("levels", "contrast") and not (first.within and first.across)
    is_the_finding = has_levels and not first.event_times and (first.across or len(leading) == 1)
    shows_it = is_the_finding and not _is_hidden_by_its_averages(first, of_first)
    if shows_it and of_first[0].averages and (panel := _averages(first, of_first)):
        return Figure("answers", [panel])
    like = next((answer for answer in of_first if not answer.category), of_first[0])
    shown = [a for a in known if a.question in leading and a.scale == like.scale]
    shown = [answer for answer in shown if bool(answer.category) == bool(like.category)]
    if first.kind == "solve":
        shown = [a for a in shown if leading[a.question].predictor == first.predictor]
    return Figure("answers", [_intervals(first, shown[:_MOST_RANGES])])


def _is_hidden_by_its_averages(question: Question, answers: Sequence[Answer]) -> bool:
    """Two averages that share much of their uncertainty overlap, however clear their contrast."""
    answer = answers[0]
    if question.across or len({a.label for a in answers}) > 1 or len(answer.averages) != 2:
        return False
    leading = answer.robust if question.leads_with_robust and answer.robust else answer
    limits = np.array([(i.lower, i.upper) for i in (leading, *answer.averages)], dtype=float)
    with np.errstate(all="ignore"):
        widths = np.diff(np.log(limits) if answer.scale in RATIO_SCALES else limits)[:, 0]
    return bool(widths[1:].min() > _WIDEST_AVERAGE * widths[0])


def _averages(question: Question, answers: Sequence[Answer]) -> Panel | None:
    grouping = question.across or question.within
    if grouping and answers[0].category:
        return None
    cells = {
        (answer.category.label if answer.category else average.group, average.at): average
        for answer in answers
        for average in answer.averages
    }
    places = list(dict.fromkeys(group or level for group, level in cells))
    series: dict[str, list[tuple[float, float | None, float | None, float]]] = {}
    for (group, level), average in cells.items():
        point = places.index(group or level), average.lower, average.upper, average.estimate
        series.setdefault(level if group else "", []).append(point)
    if len(series) > _MOST_SERIES or len(places) > _MOST_RANGES:
        return None
    along = question.response if answers[0].category else grouping or question.predictor
    label = {"risk": "Risk", "category": "Probability"}.get(question.outcome)
    exposures = [each for each in question.held if each.column in question.exposure]
    at = "".join(f", at {each.column.label} {each.value.label}" for each in exposures)
    as_ratio = question.scales[0] == "ratio" and question.across is not None
    axes = (
        Axis(along.label, categories=places),
        Axis((label or question.response.label) + at, log=as_ratio),
    )
    return Panel(*axes, _layers(series, horizontal=False, log=as_ratio))


def _intervals(question: Question, answers: Sequence[Answer]) -> Panel:
    scale, rows = answers[0].scale, list(enumerate(answers))
    series: Series = {
        "Model": [(k, a.lower, a.upper, a.estimate or 0.0) for k, a in rows],
        "Robust": [
            (k, a.robust.lower, a.robust.upper, a.estimate or 0.0) for k, a in rows if a.robust
        ],
    }
    as_ratio = scale in RATIO_SCALES
    guides: list[Layer] = [] if scale == "value" else [Rule(x=float(as_ratio))]
    if margin := answers[0].margin if len({a.question for a in answers}) == 1 else None:
        guides += [Rule(x=margin.lower, role="reference", legend="Margin")]
        guides += [Rule(x=margin.upper, role="reference")]
    label = question.predictor.label if scale == "value" else scale.replace("_", " ").capitalize()
    label = f"Difference in {label.lower()}" if scale in ("restricted_mean", "median") else label
    axes = Axis(label, log=as_ratio), Axis(categories=[answer.label for answer in answers])
    return Panel(*axes, [*guides, *_layers(series, horizontal=True, log=as_ratio)])


def _layers(series: Series, *, horizontal: bool, log: bool) -> list[Layer]:
    """An open limit is drawn as no limit, and an interval with two is left out."""
    layers: list[Layer] = []
    for index, (legend, rows) in enumerate(series.items()):
        rows = [row for row in rows if not (row[1] == -np.inf and row[2] == np.inf)]
        if rows:
            position, lower, upper, centre = np.array(rows, dtype=float).T
            lower, upper = (np.where(np.isfinite(end), end, centre) for end in (lower, upper))
            if log:
                lower, upper = np.clip([lower, upper], 1 / _WIDEST_RATIO, _WIDEST_RATIO * centre)
            layers.append(
                Ranges(position, lower, upper, centre, horizontal, "summary", legend, index)
            )
    return layers
