"""The answers as a sentence needs them: by comparison, with a direction and a strength."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

from reportgen.core.results import Conclusion, Interval, ModelResult, Note, Results
from reportgen.core.results.answers import RATIO_SCALES, Answer, NumberNeeded, Question
from reportgen.report.render.formatting import MISSING, evenly, fixed, short
from reportgen.report.render.sandbox import Record

_WEAKEST_FIRST: tuple[Conclusion, ...] = "none", "fragile", "holds"
_EARLIER = re.compile(r"(\d+ )?(before|baseline|pre( ?(test|treatment|intervention|impact))?)")
_TREATMENT = re.compile(r"\b(treat\w*|trt|tx|rx|arm|drug|therapy|intervention|vaccin\w*)\b")
_UNTREATED = re.compile(r"\b(placebo|sham|vehicle|untreated|(usual|standard( of)?) care)\b")
_CLOCK = re.compile(r"(calendar )?(year|yr|date|day|time)")
_AFFIRMATIVE = re.compile(r"(\d+ )?(yes|true|1)")
_EVENT = re.compile(r"\b(\w+[^e\W]ed|event|death|dead|case|success|failure|presen(t|ce))$")
_TEST = re.compile(r"[<>=]|%in%")
_OF_THE_MODEL = "no_curve", "other_events", "per_row", "true_values"
_LEVEL = 0.05
_MOST_QUOTED = 6
_MUCH_WIDER = 1.2
_NOTABLE_LOSS = 0.05
_MOST_WITHOUT_ANSWERS = 3


def leading_models(results: Results) -> list[str]:
    """Those that page one speaks of: the frozen, those that answer, and any that failed."""
    models = results.models
    frozen = [name for name, model in models.items() if model.frozen]
    failed = [name for name, model in models.items() if model.error]
    leads = [
        *frozen[:_MOST_WITHOUT_ANSWERS],
        *(question.model for question in results.questions if question.leads),
        *(headline.model for headline in results.headlines),
    ]
    others = failed if leads else list(models)
    return list(dict.fromkeys(leads + others[:_MOST_WITHOUT_ANSWERS]))


def comparisons(question: Question, results: Results) -> list[Record]:
    """Each has its answers on all the `scales`, of which the first is its `answer`. An ordinal
    response has those of its two `ends` too, the highest category first. That one stands in for a
    common odds ratio if there is none, and the question is then judged `by_rank`. A comparison
    `rises` or not, and is worded by its `strength`, which is its `conclusion` as far as its own
    intervals show. It may have a number `needed` to treat."""
    grouped: dict[tuple[str | None, ...], list[Answer]] = {}
    for answer in results.answers:
        if (answer.question, answer.model) == (question.name, question.model):
            category = f"; category {answer.category.label}" if answer.category else ""
            key = answer.label.removesuffix(category), answer.level, answer.group
            grouped.setdefault(key, []).append(answer)
    levels = {key[1] for key in grouped}
    treats = len(levels) == 1 and any(_is_treatment(question, a[0]) for a in grouped.values())
    return [
        _comparison(question, key[0] or "", answers, alone=len(grouped) == 1, treats=treats)
        for key, answers in grouped.items()
    ]


def _comparison(
    question: Question, label: str, answers: Sequence[Answer], *, alone: bool, treats: bool
) -> Record:
    categories = [answer.category for answer in answers if answer.category]
    ends = [[a for a in answers if a.category == end] for end in categories[-1:] + categories[:1]]
    scales = [answer for answer in answers if not answer.category] or ends[0]
    first, conclusion = scales[0], scales[0].conclusion
    if alone and not (first.category or question.test):
        conclusion = min(conclusion, question.conclusion, key=_WEAKEST_FIRST.index)
    leading = (question.leads_with_robust and first.robust) or first
    intervals = [leading] if conclusion == "fragile" else [first, first.robust or first]
    strength = conclusion if _shows_an_effect(first, intervals) else "none"
    is_over_time = first.reference_group and earlier_period(first.reference_group.name)
    return Record(
        {
            "label": label,
            "answer": first,
            "scales": scales,
            "ends": ends,
            "by_rank": bool(first.category),
            "conclusion": conclusion,
            "strength": strength,
            "rises": (first.estimate or 0) > (first.scale in RATIO_SCALES),
            "rank_rises": _change_in_rank(a for a in answers if a.scale == first.scale) > 0,
            "before_and_after": bool(first.reference and is_over_time),
            "treats": treats,
            "needed": _number_needed(scales) if treats and strength == "holds" else None,
        }
    )


def _shows_an_effect(answer: Answer, intervals: Iterable[Answer | Interval]) -> bool:
    """Whether any of these intervals excludes none. A value that was solved for has no null."""
    null = answer.scale in RATIO_SCALES
    return answer.scale == "value" or any(
        (lower is not None and lower > null) or (upper is not None and upper < null)
        for lower, upper in ((each.lower, each.upper) for each in intervals)
    )


def strength(question: Question, results: Results) -> Conclusion:
    """Its conclusion, unless it is fragile and none of its leading numbers shows an effect."""
    if question.conclusion != "fragile":
        return question.conclusion
    compared, is_curve = comparisons(question, results), question.kind == "curve"
    if test := question.test:
        shown = ((question.leads_with_robust and test.robust) or test.model).p_value < _LEVEL
        shown |= is_curve and not question.across and any(c["strength"] != "none" for c in compared)
    elif compared:
        shown = any(each["strength"] != "none" for each in compared)
    else:
        shown = question.reason.code not in ("unbounded", "rivals_only")
    return "fragile" if shown else "none"


def beyond_its_comparisons(question: Question, results: Results) -> bool:
    """Whether its joint test gives it another conclusion than the strongest of theirs."""
    conclusions = [each["conclusion"] for each in comparisons(question, results)]
    strongest = max(conclusions, key=_WEAKEST_FIRST.index, default=None)
    return question.test is not None and strongest != question.conclusion


def detail(question: Question, results: Results) -> Question | None:
    """The question whose answers lie behind an interaction. Those of a before-after study are the
    differences in change themselves, or its four averages."""
    first, *rest = comparisons(question, results)
    if first["before_and_after"] and (rest or len(first["answer"].averages) == 4):
        return None
    key = question.model, question.name
    return next((each for each in results.questions if (each.model, each.detail_of) == key), None)


def one_by_one(question: Question, results: Results) -> bool:
    """Whether each of its comparisons gets a sentence of its own."""
    count = len(comparisons(question, results))
    if question.kind == "solve":
        return count <= _MOST_QUOTED
    return count == 2 and not question.across and bool(question.within or question.kind == "curve")


def quoted(question: Question, results: Results) -> list[Record]:
    """The comparisons whose numbers its sentences give: all, the two extremes, or none. A chosen
    question has no reference that the reader asked for, so its averages may speak instead."""
    compared = comparisons(question, results)
    known = [each for each in compared if each["answer"].estimate is not None]
    if len(compared) < 2 or one_by_one(question, results):
        return known
    if question.across and detail(question, results):
        return []
    sides = [(c["answer"].level, c["answer"].reference, c["answer"].step) for c in known]
    has_groups = bool(question.within or question.across)
    is_grid = has_groups and any(each != sides[0] for each in sides)
    most = _MOST_QUOTED if question.stated or is_grid else _MOST_QUOTED // 2
    if len(known) < 2 or len(compared) <= most:
        return known
    first = known[0]["answer"]
    has_averages = level_averages(compared) and not first.category and first.scale != "odds_ratio"
    # A range over groups is of one comparison, since a longer step has a larger effect anyway.
    if is_grid and sides.count(commonest := max(sides, key=sides.count)) > 1:
        known = [each for each, side in zip(known, sides, strict=True) if side == commonest]
    ranked = sorted(known, key=lambda each: each["answer"].estimate)
    return [] if has_averages and not question.stated else [ranked[0], ranked[-1]]


def doubts(question: Question, results: Results) -> list[Record]:
    """A `reason` for each fragile thing that a reader is told of: the question itself, which has no
    `labels`, or else its comparisons and those of its detail that share a kind of reason. Its
    values are on the `scale`."""
    compared, behind = comparisons(question, results), None
    if compared and question.across:
        behind = detail(question, results)
    told = compared if question.stated else quoted(question, results)
    fragile = [each for each in told if each["answer"].conclusion == "fragile"]
    is_one = len(compared) == 1 and not beyond_its_comparisons(question, results)
    whole = question.reason.code == "other_shape" or question.conclusion == "fragile"
    if question.reason.code != "other_shape" and fragile and not (is_one or question.test):
        whole = False  # it has the reason of one of them
    is_by_rank = bool(compared) and compared[0]["by_rank"]
    scale = compared[0]["answer"].scale if compared and not is_by_rank else None
    entries: list[dict[str, Any]] = []
    entries += [{"labels": [], "reason": question.reason, "scale": scale}] * whole
    said = question.reason.code if whole else None
    fragile = [each for each in fragile if not is_one and each["answer"].reason.code != said]
    if behind:
        fragile += [c for c in quoted(behind, results) if c["answer"].conclusion == "fragile"]
    by_code: dict[str, list[Answer]] = {}
    for each in fragile:
        by_code.setdefault(each["answer"].reason.code, []).append(each["answer"])
    entries += [
        {"labels": [a.label for a in alike], "reason": alike[0].reason, "scale": alike[0].scale}
        for alike in by_code.values()
    ]
    return list(map(Record, entries))


def new_notes(question: Question, results: Results) -> list[Note]:
    """Its notes, but for those about the whole model that an earlier leading question has."""
    key = question.name, question.model
    earlier = takewhile(lambda each: (each.name, each.model) != key, results.questions)
    said = [
        n for each in earlier if each.leads and each.model == question.model for n in each.notes
    ]
    return [note for note in question.notes if note.code not in _OF_THE_MODEL or note not in said]


def quoted_answers(questions: Iterable[Question], results: Results) -> list[Answer]:
    """Those whose intervals the questions' sentences print."""
    answers: list[Answer] = []
    for question in questions:
        behind = question.across and comparisons(question, results) and detail(question, results)
        for asked in (question, behind) if behind else (question,):
            by_sentence = len(comparisons(asked, results)) == 1 or one_by_one(asked, results)
            for each in quoted(asked, results):
                answers += each["scales"] if by_sentence else [each["answer"]]
    return answers


def other_sizes(question: Question, results: Results) -> list[Record]:
    """Where a question holds, each `answer` that holds but whose interval leaves out the `other`
    estimate, of the mended model or of a remedy that passes."""
    if question.conclusion != "holds" or question.kind == "solve":
        return []
    remedies = [r.name for r in results.models[question.model].remedies[:1] if r.verdict == "pass"]
    compared = comparisons(question, results)
    if compared and question.across and (behind := detail(question, results)):
        compared += quoted(behind, results)
    sizes = []
    for answer in (each["answer"] for each in compared if each["answer"].conclusion == "holds"):
        leading = (question.leads_with_robust and answer.robust) or answer
        others = (each for each in answer.others if each.mended or each.model in remedies)
        if finite(leading.lower) and finite(leading.upper):
            outside = [o for o in others if not leading.lower <= o.estimate <= leading.upper]
            for other in outside[:1]:
                as_answer = Record(vars(other) | {"scale": answer.scale, "robust": None})
                sizes.append(Record({"answer": answer, "other": as_answer}))
    return sizes


def resized(question: Question, results: Results) -> bool:
    return bool(other_sizes(question, results))


def coefficients_doubt(model: ModelResult, columns: Iterable[str]) -> Note | None:
    """Why the first fragile coefficient of a term is so."""
    ours = (each for each in model.coefficients if {*each.columns} == {*columns})
    return next((each.reason for each in ours if each.conclusion == "fragile"), None)


def beside(value: float | None, estimate: Mapping[str, Any], in_points: bool = False) -> str:
    """The estimate of an answer or an effect, or one of its limits, written as the others are."""
    times, robust = 100 if in_points else 1, estimate["robust"] or {}
    ends = [each.get(end) for each in (estimate, robust) for end in ("lower", "upper")]
    if value is None or estimate["estimate"] is None:
        return MISSING
    return evenly(
        times * value,
        times * estimate["estimate"],
        [end and times * end for end in ends],
        null=estimate["scale"] in RATIO_SCALES,
        figures=3 - in_points,
        least_places=in_points,
    )


def unsaid_event(model: ModelResult, label: str) -> str | None:
    """The level whose probability is modelled, unless the response's name or `label` says it."""
    counts_trials = model.response.startswith("cbind(") or model.definition.get("weights")
    event = model.event or (None if counts_trials else "1")
    is_said = label != model.response or _EVENT.search(_words(label)) or _TEST.search(label)
    return None if event is None or (is_said and _AFFIRMATIVE.fullmatch(_words(event))) else event


def margin_verdict(question: Question, results: Results) -> str | None:
    """That of all its comparisons, or "mixed". None if it has no margin."""
    margins = [each["answer"].margin for each in comparisons(question, results)]
    verdicts = {margin.verdict for margin in margins if margin}
    return "mixed" if len(verdicts) > 1 else next(iter(verdicts), None)


def with_margin(question: Question, results: Results) -> bool:
    return margin_verdict(question, results) is not None


def exponent(ratio: float, times: float) -> float:
    """Of the power law under which `times` as much of a predictor gives this `ratio`."""
    return math.log(ratio) / math.log(times)


def much_wider_if_robust(answer: Answer) -> bool:
    if not answer.robust or answer.lower is None or answer.upper is None:
        return False
    return answer.robust.upper - answer.robust.lower > _MUCH_WIDER * (answer.upper - answer.lower)


def nil(answer: Answer) -> bool:
    """Whether a difference is zero but for a float's last digits."""
    width = (answer.upper or 0) - (answer.lower or 0)
    return answer.scale == "difference" and abs(answer.estimate or 0) < 1e-8 * width < math.inf


def adjusting_for_more(name: str, others: Iterable[str], results: Results) -> list[str]:
    """Those of the `others` that have all of this model's predictors, and more."""
    columns = {each: {*adjusted_for(results.models[each], [])} for each in (name, *others)}
    return [each for each in columns if columns[each] > columns[name]]


def _change_in_rank(categories: Iterable[Answer]) -> float:
    return sum(
        rank * average.weight * average.estimate
        for rank, answer in enumerate(categories)
        for average in answer.averages
    )


def _is_treatment(question: Question, answer: Answer) -> bool:
    """By the names, since nothing else tells a treatment from a trait such as sex."""
    column, reference = question.predictor, answer.reference
    if question.outcome != "risk" or reference is None:
        return False
    return bool(
        _TREATMENT.search(_words(f"{column.name} {column.label}"))
        or _UNTREATED.search(_words(f"{reference.name} {reference.label}"))
    )


def _number_needed(answers: Iterable[Answer]) -> NumberNeeded | None:
    clear = (a.number_needed for a in answers if a.conclusion == "holds")
    return next((needed for needed in clear if needed and needed.upper is not None), None)


def whole_people(number_needed: float) -> int:
    """Rounded up, as is usual, but not by a float's last digits."""
    return math.ceil(round(number_needed, 6))


def level_averages(compared: Sequence[Record]) -> list[Record]:
    """Each level's average, from the lowest. Empty unless all are over the same rows."""
    answers = [each["answer"] for each in compared]
    if any(a.where or a.group or len(a.averages) != 2 for a in answers):
        return []
    by_level = {average.at: average for answer in answers for average in answer.averages}
    return sorted(by_level.values(), key=lambda average: average.estimate)


def asked_columns(questions: Iterable[Question]) -> list[str]:
    names = []
    for question in questions:
        column = question.predictor.name
        names += column.split(":") if question.kind == "term" else [column]
        names += [each.name for each in (question.across, question.within) if each]
    return names


def adjusted_for(model: ModelResult, questions: Sequence[Question]) -> list[str]:
    """The mean's other predictors, apart from blocks and strata."""
    columns = [
        *(c for each in model.coefficients if each.part == "mean" for c in each.columns),
        *(c for each in model.smooths if each.part == "mean" for c in each.variables),
    ]
    known = {*asked_columns(questions), *model.nuisance}
    return [column for column in dict.fromkeys(columns) if column not in known]


def units_behind(model: ModelResult, questions: Sequence[Question]) -> list[Record]:
    """The units that the model lacks, with only the predictors that the questions are about."""
    asked = {*asked_columns(questions)}
    narrowed = (
        Record(vars(units) | {"predictors": [p for p in units.predictors if asked >= {*p}]})
        for units in model.missing_units
    )
    behind = [units for units in narrowed if units["predictors"]]
    if not behind and any(question.units_found for question in questions):
        return [Record(vars(units)) for units in model.missing_units]
    return behind


def lost_to_gaps(model: ModelResult, results: Results) -> float | None:
    """The share of its eligible rows that lack a value, if that could matter. Rows count by their
    frequencies or trials, where every such row has them."""
    dropped = *model.dropped, *results.data.dropped
    lost = {row for each in dropped if each.reason.code == "missing" for row in each.rows}
    share = len(lost) / (len(lost) + model.source_rows) if lost else 0
    if model.observations and (counted := observations_lost(model)):
        share = counted / (counted + model.observations.used)
    return share if share >= _NOTABLE_LOSS else None


def observations_lost(model: ModelResult) -> int:
    """To gaps, or 0 if that is not known."""
    counts = [each.observations for each in model.dropped if each.reason.code == "missing"]
    return 0 if None in counts else sum(filter(None, counts))


def percent_change(ratio: float) -> str:
    """Its size alone. A fall is never rounded to 100%."""
    change = 100 * abs(ratio - 1)
    if 99.5 <= change < 100:
        return ("over 99.9" if change >= 99.95 else fixed(change, 1)) + "%"
    return short(change, 2) + "%"


def multiple(answer: Answer) -> bool:
    """Whether a ratio reads better as so many times than as a change in percent."""
    return answer.scale in RATIO_SCALES and 2 <= (answer.estimate or 0) < math.inf


def of_ratios(answer: Mapping[str, Any]) -> bool:
    return answer["scale"] in RATIO_SCALES


def of_times(answer: Mapping[str, Any]) -> bool:
    """Whether it is a difference between two times."""
    return answer["scale"] in ("restricted_mean", "median")


def telling(level: str) -> bool:
    """Whether a level's name says what it is, without the name of its column."""
    return not re.fullmatch(r"(\d+ )?(yes|no|true|false|[\d ]+|.?.?)", _words(level))


def finite(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def earlier_period(level: str) -> bool:
    return bool(_EARLIER.fullmatch(_words(level)))


def the_clock(column: str) -> bool:
    """Whether a step in it is plainly the passing of time, as one in a year of birth is not."""
    return bool(_CLOCK.fullmatch(_words(column)))


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip().casefold()


FILTERS: dict[str, Callable[..., Any]] = {
    "adjusted_for": adjusted_for,
    "adjusting_for_more": adjusting_for_more,
    "asked_columns": asked_columns,
    "beside": beside,
    "coefficients_doubt": coefficients_doubt,
    "comparisons": comparisons,
    "detail": detail,
    "doubts": doubts,
    "exponent": exponent,
    "leading_models": leading_models,
    "level_averages": level_averages,
    "lost_to_gaps": lost_to_gaps,
    "observations_lost": observations_lost,
    "margin_verdict": margin_verdict,
    "new_notes": new_notes,
    "other_sizes": other_sizes,
    "percent_change": percent_change,
    "quoted": quoted,
    "quoted_answers": quoted_answers,
    "strength": strength,
    "units_behind": units_behind,
    "unsaid_event": unsaid_event,
    "whole_people": whole_people,
}
TESTS: dict[str, Callable[..., Any]] = {
    "beyond_its_comparisons": beyond_its_comparisons,
    "earlier_period": earlier_period,
    "finite": finite,
    "much_wider_if_robust": much_wider_if_robust,
    "multiple": multiple,
    "nil": nil,
    "of_ratios": of_ratios,
    "of_times": of_times,
    "one_by_one": one_by_one,
    "resized": resized,
    "telling": telling,
    "the_clock": the_clock,
    "with_margin": with_margin,
}
