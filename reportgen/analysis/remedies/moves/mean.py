"""Changes to the mean: curves, interactions, further predictors, the offset and the link."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from reportgen.analysis.remedies.findings import Findings
from reportgen.analysis.remedies.moves.current import CurrentModel, MainEffect
from reportgen.analysis.remedies.moves.move import Move, adding, logging_offset, replacing
from reportgen.core.results.suggestions import (
    LargerBasis,
    MissingCurve,
    MissingInteraction,
    MissingLevels,
)
from reportgen.engine.model.exposures import has_single_events, looks_unlogged
from reportgen.engine.model.update import Update
from reportgen.inference.overlap import lacks_overlap
from reportgen.inputs.formula import quote_name
from reportgen.inputs.formula.editing import as_term
from reportgen.inputs.formula.functions import bind
from reportgen.inputs.formula.syntax import format_number

_MOST_CURVED, _MOST_SMOOTHED, _MOST_PAIRS = 8, 3, 21
_VALUES_FOR_A_SMOOTH = 10
_MOST_FIXED_LEVELS = 8
_MOST_NEW_COLUMNS = 24
_SIZE_OF_BASIS = {"ns": "df", "bs": "df", "poly": "degree"}
_FOR_THE_MEAN = "trend", "interaction", "categorical"


def mean_moves(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    yield from _curves(current, findings)
    yield from _missing_predictors(current, findings)
    yield from islice(_interactions(current, findings), _MOST_PAIRS)
    yield from _offsets(current)
    yield from _links(current, findings)


def _curves(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    suspects = [curve.covariate for curve in findings.worth_trying(MissingCurve)]
    known = (
        current.predictors.get(name) for name in dict.fromkeys([*suspects, *current.predictors])
    )
    numeric = (
        predictor
        for predictor in known
        if predictor and not predictor.is_factor and not predictor.is_smoothed
    )
    for predictor in islice(numeric, _MOST_CURVED):
        distinct = current.model.frame[predictor.column].nunique()
        is_written_out = len(predictor.nodes) == predictor.values.shape[1]  # as x + I(x^2) is
        if is_written_out and distinct > len(predictor.nodes) + 1:
            yield from _bends(predictor, distinct)
        if predictor.column not in suspects[:_MOST_SMOOTHED]:  # large bases are slow to fit
            continue
        if larger := _larger_basis(predictor):
            yield replacing("larger_basis", predictor.text, larger, "trend")
        elif distinct >= _VALUES_FOR_A_SMOOTH:
            axis = predictor.text if predictor.is_straight else quote_name(predictor.column)
            yield adding(
                "curve" if predictor.is_straight else "larger_basis", f"s({axis})", "trend"
            )
    for name in (name for name in suspects if name in current.model.designs["m"].smoothed):
        yield adding("predictor", quote_name(name), "trend")  # which a cyclic smooth lacks
    for basis in findings.worth_trying(LargerBasis):
        yield replacing("larger_basis", basis.written, basis.larger, "basis_size")


def _bends(predictor: MainEffect, distinct: int) -> Iterator[Move]:
    values, base = predictor.values[:, 0], _centred(predictor)
    power = len(predictor.nodes) + 1
    if predictor.is_straight or predictor.nodes[0].kind == "name":
        yield adding("curve", f"I({base}^{power})", "trend")
        if power + 1 < distinct < _VALUES_FOR_A_SMOOTH:
            yield adding("curve", f"I({base}^{power}) + I({base}^{power + 1})", "trend")
    # Over a narrower range, a logarithm bends as a square does.
    if predictor.nodes[0].kind == "name" and 0 < 5 * values.min() < values.max():
        yield adding("curve", f"log({predictor.text})", "trend")


def _centred(predictor: MainEffect) -> str:
    """The square of a column that is far from zero would be all but collinear with it."""
    centre, spread = predictor.values[:, 0].mean(), predictor.values[:, 0].std()
    if abs(centre) <= spread:
        return predictor.text
    rounded = round(abs(centre), -int(np.floor(np.log10(spread))))
    return f"({predictor.text} {'-' if centre > 0 else '+'} {format_number(rounded)})"


def _larger_basis(predictor: MainEffect) -> str | None:
    """Twice the degrees of freedom, for a basis that is given by nothing else."""
    (node, *others) = predictor.nodes
    if others or not node.is_call(*_SIZE_OF_BASIS):
        return None
    (argument,), settings = bind(node)
    if set(settings) != {_SIZE_OF_BASIS[node.symbol]}:
        return None
    size = predictor.values.shape[1]
    return f"{node.symbol}({argument.text}, {size + 2 if node.symbol == 'poly' else 2 * size})"


def _missing_predictors(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    """Only columns that the config names somewhere are read, so only those can be offered."""
    design = current.model.designs["m"]
    absent = {name for name in current.model.frame if current.is_complete(name)}
    absent -= {*design.numerics, *design.factors}
    for curve in findings.worth_trying(MissingCurve):
        if curve.kind == "numeric" and curve.covariate in absent:
            yield adding("predictor", quote_name(curve.covariate), "trend")
    for factor in findings.worth_trying(MissingLevels):
        if (name := factor.column) not in absent:
            continue
        if current.model.frame[name].nunique() <= _MOST_FIXED_LEVELS:
            yield adding("predictor", f"factor({quote_name(name)})", "categorical")
        else:
            yield adding("random_intercept", f"(1 | {quote_name(name)})", "categorical")


def _interactions(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    present = [{*term.variables} for term in current.model.designs["m"].terms]
    pairs = {frozenset(pair): pair for pair in combinations(current.predictors, 2)}
    suspects = (frozenset(s.predictors) for s in findings.worth_trying(MissingInteraction, level=1))
    for key in dict.fromkeys([*suspects, *pairs]):
        if key not in pairs or key in present:
            continue
        first, second = (current.predictors[name] for name in pairs[key])
        if first.values.shape[1] * second.values.shape[1] > _MOST_NEW_COLUMNS:
            continue
        smoothed, other = (second, first) if second.is_smoothed else (first, second)
        if smoothed.is_smoothed and other.is_factor:
            term = f"s({smoothed.text}, by = {other.text})"
        else:
            term = f"{first.text}:{second.text}"
        move = adding("interaction", term, "interaction", "trend", "categorical")
        apart = lacks_overlap(current.model, current.config.focus, pairs[key])
        yield replace(move, extrapolates=apart)


def _offsets(current: CurrentModel) -> Iterator[Move]:
    model = current.model
    for offset in model.designs["m"].offsets:
        if looks_unlogged(model, offset) and not has_single_events(model):
            yield logging_offset(offset.expression)
        yield adding("free_offset", as_term(offset.expression), "offset", "trend")


def _links(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    """An offset means what it does only under its own link, and a transformed response has one."""
    model = current.model
    if current.is_transformed or current.terms.offsets or not current.predictors:
        return
    if model.family.censored:  # another link would estimate another thing
        return
    if findings.flags(*_FOR_THE_MEAN, "proportional_odds") or model.family.has_trials:
        for link in model.family.links:
            if link != model.spec.link:
                answers = "proportional_odds", *_FOR_THE_MEAN
                yield Move("link", link, answers, Update.setting(link=link))
