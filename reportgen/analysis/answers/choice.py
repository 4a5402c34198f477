"""The questions that a formula asks, where the config states none.

They follow the terms that have a conclusion, so a nuisance factor gets none. An interaction comes
first. Its predictors' average effects follow only if it is not clear, and never in a before-after
study, where neither is the intervention's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from reportgen.analysis.answers.measures import has_log_odds
from reportgen.core.results import Tally
from reportgen.engine.model import Model
from reportgen.inference.changes import (
    is_curved,
    lacking_overlap,
    only_modifies,
    partners,
    terms_with,
)
from reportgen.inference.levels import is_before_and_after, named_control
from reportgen.inputs.config import Config, QuestionSpec

_MOST_LEADING = 5


@dataclass(frozen=True)
class Choice:
    """`tally` is the conclusion on the term that it asks about. With no `spec`, that is all there
    is to say. It is `conditional` if its odds ratios are to be the coefficients' own."""

    name: str
    spec: QuestionSpec | None
    tally: Tally | None = None
    leads: bool = True
    detail_of: str | None = None
    conditional: bool = False


def choose_questions(model: Model, config: Config, tallies: Sequence[Tally]) -> list[Choice]:
    """Beside stated questions, only those that `effects` stands for."""
    if config.questions:
        tallies = [tally for tally in tallies if {*tally.columns} & {*config.effects}]
    crossed = sorted((t for t in tallies if len(t.columns) > 1), key=lambda t: -len(t.columns))
    crossed += _curves_by_level(model, tallies)
    choices = [choice for tally in crossed for choice in _of_interaction(model, config, tally)]
    singles: dict[str, Tally | None] = {c: None for c in config.effects if terms_with(model, c)}
    singles |= {tally.columns[0]: tally for tally in tallies if len(tally.columns) == 1}
    indices = {c for tally in crossed if _is_an_index(model, tally) for c in tally.columns}
    for column, tally in singles.items():
        leads = column not in indices and _stands_alone(model, column, crossed)
        if leads or column in config.effects:
            choices.append(Choice(column, _spec(effect=column), tally, leads))
    leading = sorted((c for c in choices if c.leads), key=lambda c: _precedence(c, choices, config))
    chosen = {choice.name for choice in leading[:_MOST_LEADING]}
    chosen |= {choice.name for choice in leading if choice.name in config.effects}
    return [replace(choice, leads=choice.name in chosen) for choice in choices]


def _precedence(choice: Choice, choices: Sequence[Choice], config: Config) -> tuple[bool, bool]:
    """The first interaction keeps its place, but more that are unclear crowd out no finding."""
    is_interaction = choice.spec is None or bool(choice.spec.across or choice.spec.within)
    is_kept = choice.name in config.effects or (is_interaction and choice is choices[0])
    is_unclear = choice.tally is not None and choice.tally.conclusion == "none"
    return is_unclear and not is_kept, not is_interaction


def _curves_by_level(model: Model, tallies: Sequence[Tally]) -> list[Tally]:
    """A smooth for each level is an interaction that has no coefficient, and so no conclusion."""
    judged = [{*tally.columns} for tally in tallies]
    pairs = dict.fromkeys(tuple(smooth.variables) for smooth in model.designs["m"].smooths)
    return [
        Tally(" × ".join(pair), pair, 0, 0, 0, None, kind="term")
        for pair in pairs
        if len(pair) == 2 and any(map(model.ties.is_categorical, pair))
        if {*pair} not in judged and any({column} in judged for column in pair)
    ]


def _is_an_index(model: Model, tally: Tally) -> bool:
    """Whether it is one term of columns that are in no other, as I(weight / height^2) may be. That
    is one predictor, and the model says nothing of its columns one by one."""
    first, *others = {term for column in tally.columns for term in terms_with(model, column)}
    return not others and len(first.nodes) == len(first.columns) == 1 and tally.kind == "term"


def _stands_alone(model: Model, column: str, crossed: Sequence[Tally]) -> bool:
    """Levels that are compared where they meet, as at the start of a law, have one effect there.
    So has a factor over the levels that are nested in it."""
    if model.ties.is_categorical(column) and lacking_overlap(model, column):
        return True
    return not any(
        tally.conclusion != "none" or any(is_before_and_after(model, c) for c in tally.columns)
        for tally in crossed
        if column in tally.columns
        and not any(column in model.ties.nested.get(inner, ()) for inner in tally.columns)
    )


def _of_interaction(model: Model, config: Config, tally: Tally) -> Iterator[Choice]:
    """How one predictor's effect differs with another, and then that effect in each group."""
    ties = model.ties
    effect, other, *more = sorted(tally.columns, key=lambda c: _fitness(model, config, c))
    if tally.kind == "within" and not more:
        with_own_term = [ties.free(term.variables) for term in ties.terms]
        effect, other = sorted(
            (effect, other), key=lambda c: (c,) in with_own_term or only_modifies(model, c)
        )
        yield Choice(f"{effect}_within_{other}", _spec(effect=effect, within=other), tally)
        return
    if not (more or only_modifies(model, other)) and _shifts_one_curve(model, effect, other):
        effect, other = other, effect
    if len(more) > 1 or other not in partners(model, effect) or _is_an_index(model, tally):
        yield Choice(":".join(tally.columns), None, tally)
        return
    name, conditional = f"{effect}_across_{other}", has_log_odds(model)
    # The formula states an interaction on the scale of its link.
    scale = ["odds_ratio"] if conditional else []
    across = _spec(effect=effect, across=other, scale=scale)
    if more:
        within = across.model_copy(update={"within": more[0]})
        yield Choice(f"{name}_within_{more[0]}", within, tally, conditional=conditional)
        return
    yield Choice(name, across, None if tally.kind == "term" else tally, conditional=conditional)
    pairs = [(effect, other)]
    is_asked = other in config.effects and not only_modifies(model, other)
    if is_asked and effect not in (*config.effects, *lacking_overlap(model, other)):
        pairs.append((other, effect))
    for column, group in pairs:
        spec, detail = _spec(effect=column, within=group, scale=scale), f"{column}_within_{group}"
        yield Choice(detail, spec, leads=False, detail_of=name, conditional=conditional)


def _shifts_one_curve(model: Model, number: str, factor: str) -> bool:
    """As in `smoke * age + I(age^2)`. The number has no one slope to compare, and the curve only
    adjusts for it, so the factor's effect is what changes along it."""
    ties, design = model.ties, model.designs["m"]
    if ties.is_categorical(number) or not ties.is_categorical(factor) or number in design.smoothed:
        return False
    crossed = [term for term in terms_with(model, number) if term in terms_with(model, factor)]
    is_one_slope = sum(len(term.columns) for term in crossed) < model.frame[factor].nunique()
    return is_one_slope and is_curved(model, number) and not lacking_overlap(model, factor)


def _fitness(model: Model, config: Config, column: str) -> tuple[int, ...]:
    """To be the effect, with the least first: a slope is compared between groups, and a treatment
    between periods or among many subgroups."""
    has_levels, series = model.ties.is_categorical(column), model.frame[column]
    return (
        only_modifies(model, column),
        has_levels,
        column not in config.effects,
        is_before_and_after(model, column),
        series.dtype != "category" or named_control(series) is None,
        series.nunique() if has_levels else 0,
    )


def _spec(**keys: Any) -> QuestionSpec:
    return QuestionSpec.model_validate(keys)
