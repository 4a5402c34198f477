"""Where a report's words, its numbers and its conclusions disagree with each other.

The sentences are read as a reader would read them, with no help from the code that wrote them.
"""

import html
import math
import re

import numpy as np

import reportgen
from reportgen.inputs.config.spec import ReportSpec
from reportgen.report.render.report import render_html
from tests.properties.designs import draw

_NUMBER = r"−?(?:\d[\d,]*(?:\.\d+)?(?: × 10[⁻⁰¹²³⁴-⁹]+)?|∞)"
_INTERVAL = re.compile(rf"CI ({_NUMBER}) to ({_NUMBER})")
_PLAIN_DIGITS = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")
_UP = re.compile(r"\b(higher|rose|to rise|times as high)\b(?! category)")
_DOWN = re.compile(r"\b(lower|fell|to fall)\b")
_UNCLEAR = re.compile(r"no clear|not clearly|not (differ|vary) clearly")
_DIFFERS = re.compile(r"\b(differed|varied|appeared to (differ|vary))\b")
_SECOND_OPINION = re.compile(r"(, (model-based|robust) CI|; (model-based|robust) p)[^;)]*")
_ASIDES = "needed to treat|The coefficient of|observed to expected|calibration slope"

_TERMS = "f * x", "f * b + x", "b * x + f", "b * log(u) + x", "f + b + x", "b * poly(x, 2)"
_QUESTIONS = (
    {"effect": "b"},
    {"effect": "x", "per": 2},
    {"effect": "x", "from": -1, "to": 1},
    {"effect": "b", "at": {"x": 1}},
    {"effect": "b", "scale": ["ratio", "difference"]},
    {"effect": "b", "scale": "difference", "margin": 0.3},
    {"effect": "b", "within": "f"},
    {"effect": "x", "within": "b"},
    {"effect": "f", "within": "b", "adjust": "holm"},
    {"effect": "x", "across": "b"},
    {"effect": "b", "across": "f"},
    {"effect": "f", "contrast": "pairs", "adjust": "simultaneous"},
    {"effect": "f", "contrast": {"b": 1, "a": -0.5, "c": -0.5}},
)


def draw_questions(seed):
    """A small study, so that many answers are borderline, often with a second model beside it."""
    rng = np.random.default_rng([seed, 2])
    families = "poisson", "negative_binomial", "binary", "binomial", "gaussian", "gamma", "ordinal"
    rows, random = int(rng.choice([24, 48, 84])), ("", "", "", "(1 | g)")
    analysis = draw(seed, families, _TERMS, random, rows)
    if rng.random() < 0.5:
        curved = analysis.rewritten(" x", " x + I(x^2) + u:x").model | {"role": "sensitivity"}
        analysis = analysis.with_keys(models={"m": analysis.model, "other": curved})
    for _ in range(10 * (seed % 2)):
        drawn = rng.choice(len(_QUESTIONS), 2, replace=False)
        asking = analysis.with_keys(questions={f"q{k}": _QUESTIONS[k] for k in drawn})
        try:
            return asking.report()
        except reportgen.InputError:  # this formula cannot answer them
            continue
    return analysis.report()


def contradictions(report, page=None):
    """Between its `results.json`, and page one and the results paragraphs of its HTML `page`."""
    results = report.to_dict()
    page = page or render_html(report.results, ReportSpec(sections=["summary", "results"]), None)
    for answer in (each for each in results["answers"] if each["estimate"] is not None):
        yield from (f"{answer['label']}: {fault}" for fault in _of_an_answer(answer))
    for question in (each for each in results["questions"] if each["test"]):
        tests = question["test"]["model"], question["test"]["robust"]
        clear = [bool(test) and test["p_value"] < 0.05 for test in tests]
        needed = clear[1:] if question["test"]["over_missing_units"] else clear
        is_curve = question["kind"] == "curve" and not question["across"]
        if not is_curve and {"holds": not all(needed), "none": any(clear)}.get(
            question["conclusion"]
        ):
            yield f"{question['name']}: its tests do not give {question['conclusion']}"
    summary = page.partition('<section class="summary">')[2].partition("</section>")[0]
    reasons, answers = _paragraphs(summary, "reason"), _paragraphs(summary, "answer")
    for text in [*answers, *_paragraphs(page, "results")]:
        for sentence in re.split(r"(?<=\.) (?=[A-Z])", text):
            yield from (f"{fault}: {sentence}" for fault in faults_of(sentence))
        is_fragile = re.search(r"appeared to(?! reach)|(based|robust) CI|Fragile", text)
        is_explained = re.search(r"inconclusive.*: |fragile: |in doubt", text)
        if is_fragile and not (is_explained or (text in answers and reasons)):
            yield f"fragile with no reason: {text}"
    for text in answers:
        for ends in _INTERVAL.findall(text):
            if not _is_in_the_table(ends, results["answers"]) and not re.search(_ASIDES, text):
                yield f"{' to '.join(ends)} is in no row of the table: {text}"


def _of_an_answer(answer):
    null, estimate = answer["scale"] != "difference", answer["estimate"]
    intervals = [each for each in (answer, answer["robust"]) if each]
    limits = [_limits(each) for each in intervals]
    if not all(lower - 1e-9 <= estimate <= upper + 1e-9 for lower, upper in limits):
        yield "the estimate lies outside an interval"
    if (answer["conclusion"] == "holds") != (answer["reason"]["code"] == "agree"):
        yield f"the reason for {answer['conclusion']} is {answer['reason']['code']}"
    if answer["scale"] == "value":
        return
    sides = [_side(*ends, null) for ends in limits]
    for side, each in zip(sides, intervals, strict=True):
        if (p := each["p_value"]) is not None and abs(p - 0.05) > 1e-4 and bool(side) != (p < 0.05):
            yield f"p = {p:.4f} beside {_limits(each)}"
    agree = (
        sides[1:] in ([1], [-1])
        if answer["reason"]["values"].get("alone")
        else abs(sum(sides)) == 2
    )
    if {"holds": not agree, "none": any(sides)}.get(answer["conclusion"]):
        yield f"{limits} do not give {answer['conclusion']}"
    if answer["scale"] != "odds_ratio" and (averages := answer["averages"]) and estimate:
        means, weights = np.array(
            [(each["estimate"], each["weight"]) for each in averages], float
        ).T
        combined = np.prod(means**weights) if null else weights @ means
        if not math.isclose(combined, estimate, rel_tol=1e-4, abs_tol=1e-7):
            yield f"its averages give {combined}, and not {estimate}"


def faults_of(sentence):
    claim, _, numbers = re.split(
        r"(\()(?=[^()]*(?:CI|p [=<]|[F²]\())", sentence + "(CI", maxsplit=1
    )
    if _UNCLEAR.search(claim) or "appeared" in claim:  # these follow the evidence that leads
        numbers = _SECOND_OPINION.sub("", numbers)
    first_scale = numbers.partition(";")[0]
    if limits := [tuple(map(_value, ends)) for ends in _INTERVAL.findall(first_scale)]:
        null = bool(
            re.search(r"ratio", first_scale) or re.search("times as high|-fold (?!r)", claim)
        )
        sides = [_side(*ends, null) for ends in limits]
        way = bool(_UP.search(claim)) - bool(_DOWN.search(claim))
        if _UNCLEAR.search(claim):
            if any(sides):
                yield "unclear beside a clear interval"
        elif way and not (any if "appeared" in claim else all)(side == way for side in sides):
            yield "a direction that its intervals do not show"
    elif p_values := [float(p) for p in re.findall(r"p [=<] (0?\.\d+|1\.0+)", numbers)]:
        clear = [p < 0.05 for p in p_values]
        if _UNCLEAR.search(claim):
            if any(clear):
                yield "unclear beside a clear test"
        elif _DIFFERS.search(claim) and not (any if "appeared" in claim else all)(clear):
            yield "a difference that its tests do not show"


def _is_in_the_table(ends, answers):
    """As it is, or in percentage points, to the figures that are printed."""

    def rounds_to(value, text):
        places = len(text.partition(".")[2])
        within = 0.06 * abs(value) if "×" in text else 0.501 * 10.0**-places
        return value == _value(text) or abs(value - _value(text)) <= within

    intervals = [_limits(each) for a in answers for each in (a, a["robust"]) if each]
    return any(
        all(rounds_to(times * limit, text) for limit, text in zip(limits, ends, strict=True))
        for limits in intervals
        for times in (1, 100)
    )


def _paragraphs(page, kind):
    texts = re.findall(rf'(?s)<p class="{kind}">(.*?)</p>', page)
    return [" ".join(html.unescape(re.sub(r"<[^>]*>", "", text)).split()) for text in texts]


def _limits(interval):
    lower, upper = interval["lower"], interval["upper"]
    return -math.inf if lower is None else lower, math.inf if upper is None else upper


def _side(lower, upper, null):
    return (lower > null) - (upper < null)


def _value(text):
    return float(text.translate(_PLAIN_DIGITS).replace(" × 10", "e").replace("∞", "inf"))
