"""The changes that are worth trying on a model."""

from collections.abc import Iterator
from itertools import chain

from reportgen.analysis.remedies.findings import Findings
from reportgen.analysis.remedies.moves.current import CurrentModel
from reportgen.analysis.remedies.moves.dependence import dependence_moves
from reportgen.analysis.remedies.moves.distribution import distribution_moves
from reportgen.analysis.remedies.moves.mean import mean_moves
from reportgen.analysis.remedies.moves.move import Move
from reportgen.core.results.suggestions import MissingGrouping
from reportgen.engine.model.exposures import outcome_columns

__all__ = ["CurrentModel", "Move", "moves_for"]


def moves_for(current: CurrentModel, findings: Findings) -> Iterator[Move]:
    """The `findings` are those of the last model that was checked, which may be some steps back.
    Some moves will not suit the response or the rest of the model, which building them shows."""
    shapes = distribution_moves(current, findings)
    if findings.flags("dropout"):  # it skews what is seen, but cannot make counts vary more
        shapes = (move for move in shapes if move.kind == "wider_family")
    barred = outcome_columns(current.model)
    moves = chain(shapes, mean_moves(current, findings), dependence_moves(current, findings))
    # A coefficient for each plot would leave the treatment to be tested against the rows within it.
    plots = [{*grouping.columns} for grouping in findings.worth_trying(MissingGrouping)]
    return (
        move
        for move in moves
        if barred.isdisjoint(move.columns)
        if move.kind != "interaction" or {*move.columns} not in plots
    )
