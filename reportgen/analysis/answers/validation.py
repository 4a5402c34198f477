"""The faults of a config's questions and labels that only its data can show."""

from collections.abc import Iterator, Sequence

from reportgen.analysis.answers.planner import Planner
from reportgen.core.errors import InputError, Problem
from reportgen.engine.model import Model
from reportgen.engine.model.study import Study
from reportgen.inputs.config import Config, ModelSpec, QuestionSpec
from reportgen.inputs.config.fields import SpecError
from reportgen.inputs.config.suggest import closest, quote, suggest
from reportgen.inputs.formula import factor_codes


def require_answerable(config: Config, studies: Sequence[Study]) -> None:
    """Raises InputError for a question that no model can answer. Under `by` there is a study for
    each group, and one of them is enough."""
    models = [m for study in studies for m in study.models.values() if isinstance(m, Model)]
    planners = [Planner(model, config) for model in models]
    problems = [*_label_problems(config, models), *_sampling_problems(config, models)]
    for name, spec in config.questions.items():
        if fault := _fault(config, name, spec, planners):
            place = config.place("questions", name, *fault.keys)
            problems.append(Problem(f"Question {quote(name)}: {fault.message}", place, fault.fix))
    if problems:
        raise InputError(*problems)


def _fault(
    config: Config, name: str, spec: QuestionSpec, planners: Sequence[Planner]
) -> SpecError | None:
    if spec.model and spec.model not in config.models:
        fix = suggest(spec.model, config.models, "models")
        return SpecError(f"There is no model {quote(spec.model)}.", fix, ("model",))
    if spec.model and type(config.models[spec.model]) is not ModelSpec:
        message = (
            f"Model {quote(spec.model)} is frozen or was fitted elsewhere, so it has no answer."
        )
        return SpecError(message, "Name a model that is fitted here.", ("model",))
    faults = []
    for planner in (each for each in planners if spec.model in (None, each.model.name)):
        try:
            planner.plan(name, spec)
        except SpecError as fault:
            faults.append((sum(c in planner.predictors for _, c in spec.columns), fault))
        else:
            return None
    if not faults:
        return SpecError("No model is fitted here, so none can answer.", "Remove the question.")
    return max(faults, key=lambda pair: pair[0])[1]  # of the model that came nearest


def _sampling_problems(config: Config, models: Sequence[Model]) -> Iterator[Problem]:
    if config.design.sampling and models and not any(m.family.has_trials for m in models):
        message = "`sampling: case_control` needs a model of who is a case, and none is binomial."
        fix = "Use `family: binomial`, or remove `sampling`."
        yield Problem(message, config.place("design", "sampling"), fix)


def _label_problems(config: Config, models: Sequence[Model]) -> Iterator[Problem]:
    """A label may outlive its column or level, as when a filter or a new file lacks it. So only
    what looks like a slip is refused."""
    columns = {column for model in models for column in model.frame} - config.level_labels.keys()
    for column, labels in config.level_labels.items():
        frames = [model.frame[column] for model in models if column in model.frame]
        if not frames and (near := closest(column, sorted(columns))):
            message = f"`level_labels` names {quote(column)}, which no model uses."
            yield Problem(message, config.place("level_labels", column), f"Did you mean {near!r}?")
        levels = {level for series in frames for level in factor_codes(series)[1]}
        unlabelled = sorted(levels - labels.keys())
        for level in (level for level in labels if frames and level not in levels):
            if levels.isdisjoint(labels) or closest(level, unlabelled):
                yield Problem(
                    f"`level_labels` names {quote(level)}, which is no level of {quote(column)}.",
                    config.place("level_labels", column, level),
                    suggest(level, unlabelled, "levels"),
                )
