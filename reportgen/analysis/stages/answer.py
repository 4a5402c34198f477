"""The last stage: answer the config's questions, or those that the leading formulas ask."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from reportgen.analysis.answers.event_words import changes_over_time
from reportgen.analysis.answers.figure import leading_figure
from reportgen.analysis.answers.questions import Answered, Respondent, unanswered
from reportgen.analysis.answers.survival_figure import survival_figure
from reportgen.analysis.remedies.bearing import with_bearings
from reportgen.analysis.stages.conclude import Conclusions
from reportgen.core.results import ModelResult, Note, Results
from reportgen.core.results.harms import harm_of
from reportgen.engine.model.study import Study
from reportgen.inputs.config import Config
from reportgen.inputs.config.fields import SpecError


def answer(study: Study, conclusions: Conclusions, results: Results) -> Results:
    """It takes the assembled `results`, since those say which models lead."""
    respondents = {
        name: Respondent.of(
            judged.judgement,
            judged.tallies,
            _is_doubted(results.models[name]),
            changes_over_time(results.models[name], study.config.alpha),
        )
        for name, judged in conclusions.judged.items()
        if judged.judgement
    }
    answered = [
        each
        for name in study.config.questions
        for each in _stated(study.config, name, respondents, results)
    ]
    leads = (headline.model for headline in results.headlines if headline.model in respondents)
    answered += [each for name in leads for each in respondents[name].chosen()]
    questions = [question for question, _ in answered]
    answers = [answer for _, its_answers in answered for answer in its_answers]
    for model in dict.fromkeys(question.model for question in questions):
        places = [k for k, question in enumerate(questions) if question.model == model]
        its_answers = [answer for answer in answers if answer.model == model]
        leading = [questions[k] for k in places if questions[k].leads and questions[k].event_times]
        figure = None
        if leading:
            intervals = respondents[model].judgement.estimates.intervals
            figure = survival_figure(intervals, study.config, leading[0])
        if figure := figure or leading_figure([questions[k] for k in places], its_answers):
            questions[places[0]] = replace(questions[places[0]], figures=[figure])
    models = {
        name: with_bearings(name, model, questions, answers)
        for name, model in results.models.items()
    }
    return replace(results, models=models, questions=questions, answers=answers)


def _is_doubted(model: ModelResult) -> bool:
    harms = {harm_of(check, model.checks[check]) for check in model.leading}
    return bool(harms & {"variance", "dependence"})


def _stated(
    config: Config, name: str, respondents: Mapping[str, Respondent], results: Results
) -> Iterator[Answered]:
    """By the model that it names, or else by each leading model that can answer. If none can, the
    soundest of the others does, with the most rows."""
    spec, models = config.questions[name], results.models
    leads = [spec.model] if spec.model else [headline.model for headline in results.headlines]
    answered, faults = [], []
    for model in filter(respondents.__contains__, leads):
        try:
            answered.append(respondents[model].stated(name, spec))
        except SpecError as fault:
            faults.append(fault.message)
    rest = sorted(
        (model for model in respondents if not spec.model and model not in leads),
        key=lambda each: (-models[each].n, models[each].verdict != "pass", models[each].aic or 0),
    )
    for model in rest:
        with suppress(SpecError):
            if not answered:
                question, answers = respondents[model].stated(name, spec)
                notes = [*question.notes, Note("not_the_lead", {"models": leads})]
                answered.append((replace(question, notes=notes), answers))
    why = faults[0] if faults else "No model that could answer it was fitted."
    yield from answered or [unanswered(config, name, next(iter([*leads, *models])), why)]
