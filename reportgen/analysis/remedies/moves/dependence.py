"""Changes to how rows depend on each other: random slopes, groupings, series, maps and trees."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from reportgen.analysis.remedies.findings import Findings
from reportgen.analysis.remedies.moves.current import CurrentModel, MainEffect
from reportgen.analysis.remedies.moves.move import Move, adding
from reportgen.core.results.suggestions import (
    MissingGrouping,
    MissingSlope,
    PhylogeneticCorrelation,
    SerialCorrelation,
    SpatialCorrelation,
)
from reportgen.engine.model.update import Update
from reportgen.inputs.formula import RandomTerm, quote_name
from reportgen.inputs.formula.editing import terms_of
from reportgen.inputs.formula.time_steps import serial_term

_MOST_SLOPES = 3
_MOST_EFFECTS = 4
_LEVEL_FOR_A_SLOPE = 0.2
_FEWEST_LEVELS = 5
# Beyond this many locations or species, a model with a process takes minutes to check.
_MOST_POINTS = 400
_FOR_SLOPES = "random_slope", "robust_variance", "dispersion", "spread", "temporal"


def dependence_moves(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    yield from islice(_slopes(current, findings), _MOST_SLOPES)
    yield from _groupings(current, findings)
    if not current.model.designs["m"].processes:
        yield from _series(current, findings)
        yield from _maps(current, findings)
        yield from _trees(current, findings)


def _slopes(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    pairs = {
        (term.group, name): (term, predictor)
        for name, predictor in current.predictors.items()
        for term in current.model.designs["m"].random
        if _can_vary(current, term, predictor)
    }
    order = list(pairs)
    if findings.worth_trying(MissingSlope, level=1):  # the check ran, and so can choose among them
        order = [
            (s.group, s.column) for s in findings.worth_trying(MissingSlope, _LEVEL_FOR_A_SLOPE)
        ]
    yield from (_with_slope(current, *pairs[key]) for key in order if key in pairs)


def _can_vary(current: CurrentModel, term: RandomTerm, predictor: MainEffect) -> bool:
    if not (predictor.is_factor or _fits_in(term, predictor)):
        return False
    taken = (bar.effects.variables for bar in current.terms.bars if bar.group == term.group)
    if any(predictor.column in node.columns for nodes in taken for node in nodes):
        return False
    first = np.unique(term.codes, return_index=True)[1]
    return not np.allclose(predictor.values, predictor.values[first[term.codes]])


def _fits_in(term: RandomTerm, predictor: MainEffect) -> bool:
    return len(term.levels) >= _FEWEST_LEVELS and 0 < predictor.values.shape[
        1
    ] <= _MOST_EFFECTS - len(term.names)


def _with_slope(current: CurrentModel, term: RandomTerm, predictor: MainEffect) -> Move:
    """In the grouping's own term, so that the slope's variance does not depend on where the
    predictor's zero lies. A nested grouping has no term of its own, and a factor of several levels,
    or among few groups, gets one variance for them all."""
    joins = _fits_in(term, predictor) and not (
        predictor.is_factor and predictor.values.shape[1] > 1
    )
    for node in terms_of(current.formula.right) if joins else ():
        if node.is_binary("|", "||") and node.children[1].bare.text == term.group:
            effects, group = (side.text for side in node.children)
            new = f"{effects} + {predictor.text} {node.symbol} {group}"
            return Move(
                "random_slope", f"({new})", _FOR_SLOPES, Update(term=new, replaces=node.text)
            )
    if predictor.is_factor:
        return adding("random_slope", f"(1 | {term.group}:{predictor.text})", *_FOR_SLOPES)
    return adding("random_slope", f"(0 + {predictor.text} | {term.group})", *_FOR_SLOPES)


def _groupings(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    answers = "clustering", "grouped", "robust_variance", "temporal", "phylogenetic", "dispersion"
    named: list[tuple[str, ...]] = []
    present = [{*term.variables} for term in current.model.designs["m"].random]
    for grouping in findings.worth_trying(MissingGrouping):
        if grouping.p_value is None:
            named.append(grouping.columns)
        elif current.is_complete(*grouping.columns):  # a shared value can look like a trend
            yield adding(
                "random_intercept", f"(1 | {_crossed(grouping.columns)})", *answers, "trend"
            )
    for units in findings.missing_units:
        term = f"(1 | {_crossed(tuple(units.columns))})"
        is_lacking = units.term.startswith(term) and {*units.columns} not in present
        if is_lacking and current.is_complete(*units.columns):
            yield adding("random_intercept", term, *answers, "trend")
    for series in findings.worth_trying(SerialCorrelation):
        named += [series.by, (series.time,)]
    named += [(relatives.column,) for relatives in findings.worth_trying(PhylogeneticCorrelation)]
    for columns in dict.fromkeys(named):
        if columns and {*columns} not in present and current.is_complete(*columns):
            yield adding("random_intercept", f"(1 | {_crossed(columns)})", *answers)


def _crossed(columns: tuple[str, ...]) -> str:
    return ":".join(map(quote_name, columns))


def _series(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    for series in findings.worth_trying(SerialCorrelation):
        if current.is_complete(series.time, *series.by):
            yield adding(
                "process", serial_term(series.time, series.by, even=series.even), "temporal"
            )
            if not series.unasked:  # a curve would take over the slow predictor that led here
                yield adding("curve", f"s({quote_name(series.time)})", "temporal")


def _maps(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    for area in findings.worth_trying(SpatialCorrelation):
        if current.is_complete(*area.coordinates):
            axes = ", ".join(map(quote_name, area.coordinates))
            yield adding("surface", f"s({axes})", "spatial")
            if area.locations <= _MOST_POINTS:
                kind = "degrees" if area.sphere else "planar"
                yield adding("process", f'spatial({axes}, coordinates = "{kind}")', "spatial")


def _trees(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    for relatives in findings.worth_trying(PhylogeneticCorrelation):
        affordable = relatives.species <= _MOST_POINTS
        if relatives.tree and affordable and current.is_complete(relatives.column):
            term = f"phylo({quote_name(relatives.column)})"
            update = Update((("tree", relatives.tree),), term)
            yield Move("process", term, ("phylogenetic",), update)
