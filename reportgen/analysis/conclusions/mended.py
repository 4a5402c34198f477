"""A model that is flagged for its mean, fitted again with what the flag points to.

No interval repairs a wrong mean, so an effect of such a model has to survive this refit too.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, islice, product
from typing import NamedTuple

from reportgen.analysis.diagnosis import Diagnosis
from reportgen.analysis.remedies.findings import Findings
from reportgen.analysis.remedies.fits import CandidateFits
from reportgen.analysis.remedies.search import offsets_logged
from reportgen.core.errors import FitError, InputError
from reportgen.core.parallel import Workers
from reportgen.core.results.suggestions import (
    LargerBasis,
    MissingCurve,
    MissingInteraction,
    MissingLevels,
    OffsetCoefficient,
)
from reportgen.engine.fitting import Fitted, fit_model
from reportgen.engine.model import Model
from reportgen.engine.model.exposures import outcome_columns
from reportgen.engine.model.study import Study
from reportgen.engine.model.update import Update, update_model
from reportgen.inference.estimates import Estimates
from reportgen.inference.overlap import lacks_overlap
from reportgen.inputs.formula import quote_name
from reportgen.inputs.formula.parser import parse_value

# A smooth has already tried what a few degrees of freedom can do.
_CURVE_DF, _BESIDE_A_SMOOTH = 4, 20
# Besides the worst, a covariate gets a curve if its own unadjusted p-value is this small.
_ALSO_CURVED = 0.01
_MOST_GUESSES = 16
_NOTABLE_AIC_GAIN = 2.0
_MOST_FIXED_LEVELS = 8
_ROWS_PER_PARAMETER = 2.5


class Mended(NamedTuple):
    """The `terms` that were added, or the offsets that were logged, and that model's estimates."""

    terms: list[str]
    estimates: Estimates


def mended_mean(
    study: Study, fitted: Fitted, diagnosis: Diagnosis, workers: Workers
) -> Mended | None:
    """None where no flag points to a term, or no larger model can be fitted."""
    if not (findings := Findings(diagnosis.checks)).mean_is_flagged:
        return None
    terms, mended = _with_offsets_logged(study, fitted)
    if not mended:
        for terms in _largest_first(_terms_for(study, fitted, findings)):
            if mended := _fit_with(study, fitted, terms):
                break
    if mended:
        with suppress(FitError):
            return Mended(terms, Estimates.of(study, mended, workers))
    return None


def _largest_first(terms: list[str]) -> list[list[str]]:
    """For data too few for them all: with parabolas for the curves, and then with fewer terms."""
    nodes = map(parse_value, terms)
    simpler = [
        f"poly({quote_name(node.columns[0])}, 2)" if node.is_call("ns", "poly") else term
        for term, node in zip(terms, nodes, strict=True)
    ]
    shorter = [simpler[:count] for count in range(len(simpler), 0, -1)]
    return [terms, *shorter] if terms != simpler else shorter


def _with_offsets_logged(study: Study, fitted: Fitted) -> tuple[list[str], Fitted | None]:
    """Where that fits better, every other flag was raised against a fit that was distorted."""
    steps = offsets_logged(CandidateFits(study, fitted))
    return [step.move.subject for step in steps], steps[-1].fit.fitted if steps else None


def _terms_for(study: Study, fitted: Fitted, findings: Findings) -> list[str]:
    model = fitted.model
    barred = outcome_columns(model)

    def allowed(terms: Iterable[str]) -> Iterator[str]:
        usable = (term for term in terms if barred.isdisjoint(parse_value(term).columns))
        usable = (term for term in usable if not _bends_a_product(model, term))
        return (_answerable(model, study.config.focus, term) for term in usable)

    named = _suggested(model, findings)
    terms = list(dict.fromkeys(allowed(named)))
    if any(curve.is_worst and curve.kind == "fitted" for curve in findings.of_flags(MissingCurve)):
        fresh = (term for term in dict.fromkeys(allowed(_guesses(model))) if term not in terms)
        guesses = islice(fresh, _MOST_GUESSES)
        terms += _that_gain(study, fitted, list(guesses), at_least_one=not terms)
    return terms


def _bends_a_product(model: Model, term: str) -> bool:
    """Written as a:b, that product would get no curve."""
    node = parse_value(term)
    return node.kind == "call" and len(model.ties.free(node.columns)) > len(node.columns)


def _answerable(model: Model, effects: Sequence[str], term: str) -> str:
    """A law times the date would ask what the law did before it existed. A curve in the date bends
    at the same place, and leaves the law's effect an answer."""
    node = parse_value(term)
    pairs = product(*(side.columns for side in node.children)) if node.is_binary(":") else ()
    if not any(lacks_overlap(model, effects, pair) for pair in pairs):
        return term
    numeric = (column for column in node.columns if column in model.designs["m"].numerics)
    return next((_curve(model, c) for c in numeric if model.frame[c].nunique() > 2), term)


def _fit_with(study: Study, fitted: Fitted, terms: Sequence[str]) -> Fitted | None:
    """By the same integrator, so that the two likelihoods compare."""
    model, updates = fitted.model, [Update(term=term) for term in terms]
    if not any(parse_value(term).bare.is_binary("|") for term in terms):
        updates.append(Update.setting(quadrature=fitted.structure.points))
    with suppress(InputError, FitError):
        larger = fit_model(update_model(study, model, *updates))
        if fitted.structure.size < larger.structure.size <= len(model.frame) / _ROWS_PER_PARAMETER:
            return larger
    return None


def _that_gain(study: Study, fitted: Fitted, terms: Sequence[str], at_least_one: bool) -> list[str]:
    """Needless terms would widen the intervals, and make sound effects look fragile."""
    fits = ((term, _fit_with(study, fitted, [term])) for term in terms)
    gains = {term: fitted.aic - larger.aic for term, larger in fits if larger}
    notable = [term for term, gain in gains.items() if gain > _NOTABLE_AIC_GAIN]
    return notable or sorted(gains, key=gains.__getitem__, reverse=True)[: int(at_least_one)]


def _guesses(model: Model) -> Iterator[str]:
    """What can lie behind a trend with the fitted value."""
    design = model.designs["m"]
    yield from (_curve(model, name) for name in design.numerics if model.frame[name].nunique() > 2)
    mains = [
        quote_name(term.variables[0]) if term.variables[0] in design.smoothed else term.name
        for term in design.terms
        if len(term.variables) == 1
    ]
    # In a formula of cell means, a predictor has no term of its own.
    crossed = (node for term in design.terms if len(term.nodes) > 1 for node in term.nodes)
    mains = list(dict.fromkeys([*mains, *(node.text for node in crossed)]))
    yield from (f"{a}:{b}" for a, b in combinations(mains, 2))


def _suggested(model: Model, findings: Findings) -> Iterator[str]:
    """The terms that the flags point to. They are more flexible than a remedy's, since they only
    try the conclusions, and nobody is asked to adopt them."""
    if findings.of_flags(LargerBasis):
        design = model.designs["m"]
        yield from (_curve(model, name) for name in design.numerics if name in design.smoothed)
    for curve in findings.of_flags(MissingCurve):
        clear = curve.p_value is not None and curve.p_value <= _ALSO_CURVED
        if (clear or curve.is_worst) and curve.kind != "fitted":
            name = curve.covariate
            yield f"I({name})" if curve.kind == "offset" else _curve(model, name)
    for factor in findings.of_flags(MissingLevels):
        if factor.is_worst:
            column, few = quote_name(factor.column), factor.levels <= _MOST_FIXED_LEVELS
            yield f"factor({column})" if few and not factor.by_row else f"(1 | {column})"
    yield from (pair.term for pair in findings.of_flags(MissingInteraction) if pair.is_worst)
    for offset in findings.of_flags(OffsetCoefficient):
        yield f"I({offset.expression})"
        if offset.unlogged:
            yield f"log({offset.expression})"


def _curve(model: Model, column: str) -> str:
    """A stored square bends with its source, and needs no second curve."""
    column = sources[0] if len(sources := model.ties.free([column])) == 1 else column
    distinct, name = model.frame[column].nunique(), quote_name(column)
    smoothed = column in model.designs["m"].smoothed
    df = min(_BESIDE_A_SMOOTH, len(model.frame) // 8) if smoothed else _CURVE_DF
    if smoothed and distinct > _MOST_FIXED_LEVELS:  # a factor of dates would take in the years too
        df = min(df, distinct // 2 - 1)
    if distinct > 2 * df:
        return f"ns({name}, {df})"
    return f"factor({name})" if smoothed else f"poly({name}, {min(distinct - 1, df)})"
