"""Changes to the distribution: its family, its zeros, and what its dispersion depends on."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from reportgen.analysis.remedies.findings import Findings
from reportgen.analysis.remedies.moves.current import CurrentModel
from reportgen.analysis.remedies.moves.move import Move, adding
from reportgen.core.arrays import Array
from reportgen.core.results.remedies import StepKind
from reportgen.core.results.suggestions import UnequalSpread
from reportgen.engine.families import FAMILIES, Family
from reportgen.engine.families.advice import ALTERNATIVES, alternatives_to
from reportgen.engine.fitting import Fitted
from reportgen.engine.model.exposures import has_single_events
from reportgen.engine.model.update import Update
from reportgen.inputs.formula import quote_name

_MOST_PREDICTORS = 4
_MOST_LEVELS = 12
# Larger whole numbers are more likely rounded measurements, unless many lie near zero.
_SMALL_COUNT = 30
_HIGHEST_RATING = 10
_UNBOUNDED = -np.inf, np.inf
_ZEROS = "zeros", "zero_tail"
_SPREAD = "spread", "variance_function"
_SHAPE = "uniformity", "survival_curve", "outliers", "rootogram", "deviance", "influence"
_ANSWERS: dict[StepKind, tuple[str, ...]] = {
    "wider_family": ("dispersion", "zero_tail", "zeros", *_SHAPE, *_SPREAD),
    "narrower_family": ("dispersion", *_SHAPE, *_ZEROS, *_SPREAD),
    "other_variance": ("variance_function", "spread", "dispersion", *_SHAPE, *_ZEROS),
    "heavier_family": ("outliers", *_SHAPE, *_SPREAD),
    "family": (*_SHAPE, *_SPREAD, "dispersion", *_ZEROS, "proportional_hazards"),
}


def distribution_moves(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    if has_single_events(current.model):  # zeros and ones have no shape beyond their mean
        return
    yield from _families(current)
    if not current.model.family.censored:
        yield from _zero_parts(current)
    yield from _dispersion_terms(current, findings)


def _families(current: CurrentModel) -> Iterator[Move]:
    """The response stays as it is written, since the mean of log(y) is not that of y."""
    old = current.model.family
    if current.is_transformed and not old.censored:
        if heavier := alternatives_to(old).heavier:
            yield _to_family(current, FAMILIES[heavier])
        return
    for family in FAMILIES.values() if not old.ordered else ():
        if family.name != old.name and _is_plausible(current, family):
            move = _to_family(current, family)
            if (
                not current.terms.offsets
                or dict(move.update.settings)["link"] == current.model.spec.link
            ):
                yield move


def _is_plausible(current: CurrentModel, family: Family) -> bool:
    """A family says what values the response can take, and another must say the same. Only one
    with no bounds says nothing, and may give way to any that has room for the values seen."""
    old, y = current.model.family, current.model.response.values
    if family.spec.baseline or family.spec.censoring == ("never" if old.censored else "must"):
        return False
    if old.censored:  # the coefficients must stay time ratios, or differences in the same mean
        alike = _range_of(family) == _range_of(old) and family.on_log_scale == old.on_log_scale
        return alike and current.model.spec.link in family.links and not old.spec.baseline
    if _range_of(family) != _range_of(old) and (old.discrete or old.support != _UNBOUNDED):
        return False
    if any(family.name == other.narrower for other in ALTERNATIVES.values()):
        # It is slow to fit to widely spread counts, which other families suit anyway.
        return old.counts and _variance_over_mean(current.fitted) < 1
    if old.discrete:
        return True
    if (suits := _suits_whole_numbers(y, family)) is not None:
        return suits
    return not (
        family.discrete or (family.point_masses and not np.isin(y, family.point_masses).any())
    )


def _range_of(family: Family) -> tuple[object, ...]:
    return family.support, family.discrete, family.counts, family.has_trials


def _suits_whole_numbers(y: Array, family: Family) -> bool | None:
    """None unless `y` looks like outcomes, ratings or counts. No density is offered for those,
    since it could gain without end by piling up on their few values."""
    if y.min() < 0 or np.any(y != np.round(y)):
        return None
    if (y.max() if y.min() > 0 else np.median(y[y > 0])) > _SMALL_COUNT:
        return None
    if y.max() == 1:
        return family.has_trials
    if family.ordered:
        # Its average is of the ranks, which must therefore be the values.
        return bool(y.min() == 1 and len(np.unique(y)) == y.max() <= _HIGHEST_RATING)
    return family.counts and not family.has_trials


def _variance_over_mean(fitted: Fitted) -> float:
    """Without the zeros, where they have a part of their own."""
    y = fitted.model.response.values
    mean = fitted.row_parameters.mu[0]
    rows = (y > 0) | (fitted.model.zero_part is None)
    return float(np.sum((y - mean)[rows] ** 2) / np.sum(mean[rows]))


def _to_family(current: CurrentModel, family: Family) -> Move:
    old, spec = current.model.family, current.model.spec
    alternatives = alternatives_to(old)
    kinds: dict[str | None, StepKind] = {
        alternatives.heavier: "heavier_family",
        alternatives.other_variance: "other_variance",
        alternatives.narrower: "narrower_family",
        **dict.fromkeys(alternatives.wider, "wider_family"),
    }
    kind = kinds.get(family.name, "family")
    chosen = spec.link != old.links[0] or spec.link == "log"
    link = spec.link if chosen and spec.link in family.links else family.links[0]
    settings: dict[str, str | None] = {"family": family.name, "link": link}
    if not family.discrete and family.support[0] == 0 and current.model.response.values.min() == 0:
        needed = not family.point_masses
        settings["hurdle"] = spec.hurdle or _hurdle_formula(current) if needed else None
        settings["zero_inflation"] = None
    return Move(kind, family.name, _ANSWERS[kind], Update.setting(**settings))


def _hurdle_formula(current: CurrentModel) -> str:
    """A hurdle sets the zeros free of the mean, so it needs the mean's terms for itself."""
    terms = [predictor.text for predictor in current.predictors.values()]
    terms += [f"(1 | {bar.group})" for bar in current.terms.bars[:1]]
    return f"~ {' + '.join(terms) or 1}"


def _zero_parts(current: CurrentModel) -> Iterator[Move]:
    spec, family, y = current.model.spec, current.model.family, current.model.response.values
    answers = *_ZEROS, "dispersion", *_SHAPE, *_SPREAD
    if y.min() > 0:
        if "truncated" in family.spec.zero_parts and not current.model.zero_part:
            yield Move("truncation", "truncated", answers, Update.setting(truncated=True))
        return
    if key := "zero_inflation" if spec.zero_inflation else "hurdle" if spec.hurdle else None:
        for term in _absent_terms(current, "z"):
            yield adding("zero_terms", term, *answers, "trend", key=key)
        for bar in current.terms.bars[:1]:
            if not current.model.designs["z"].random:
                yield adding("zero_terms", f"(1 | {bar.group})", *answers, key=key)
    for key in ("zero_inflation", "hurdle"):
        part = key.removeprefix("zero_")
        if getattr(spec, key) or part not in family.spec.zero_parts:
            continue
        start = _hurdle_formula(current) if key == "hurdle" else "~ 1"
        settings = dict.fromkeys(("zero_inflation", "hurdle")) | {key: start}
        kind: StepKind = "hurdle" if key == "hurdle" else "zero_inflation"
        yield Move(kind, start, answers, Update.setting(**settings))


def _dispersion_terms(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    if not current.model.family.dispersion_name:
        return
    suspects = findings.worth_trying(UnequalSpread)
    numeric = [suspect.column for suspect in suspects if not suspect.is_factor]
    factors = [suspect.column for suspect in suspects if suspect.is_factor]
    answers: tuple[str, ...] = *_SPREAD, "dispersion", *_SHAPE
    if findings.flags("proportional_hazards"):
        answers = "proportional_hazards", *answers
    for term in _absent_terms(current, "d", numeric, factors):
        yield adding("dispersion_terms", term, *answers, key="dispersion")


def _absent_terms(
    current: CurrentModel, part: str, numeric: Sequence[str] = (), factors: Sequence[str] = ()
) -> list[str]:
    """The predictors that a part lacks, each alone and then all together. The columns under
    suspicion, `numeric` or `factors`, come first."""
    model = current.model
    design = model.designs.get(part)
    present = {*design.numerics, *design.factors} if design else set()
    terms = {name: quote_name(name) for name in numeric}
    terms |= {name: f"factor({quote_name(name)})" for name in factors}
    terms |= {name: predictor.text for name, predictor in current.predictors.items()}
    categories = {*factors, *model.designs["m"].factors}
    usable = (
        term
        for name, term in terms.items()
        if name not in present and current.is_complete(name)
        if name not in categories or model.frame[name].nunique() <= _MOST_LEVELS
    )
    singles = list(islice(usable, _MOST_PREDICTORS))
    return [*singles, " + ".join(singles)] if len(singles) > 1 else singles
