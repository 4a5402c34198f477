"""Columns that look like blocks, but that nothing names as such. They make no effect hold.

possible_blocks {effect, column, count, would_be_clear}: the effect is compared within the column's
levels. It `would_be_clear` over them, though it is not under the model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from reportgen.analysis.conclusions.rule import is_clear
from reportgen.analysis.conclusions.wholes import whole_of
from reportgen.core.results import Note, Tally
from reportgen.inference.estimates import Estimates


def possible_blocks(estimates: Estimates, tallies: Sequence[Tally]) -> Iterator[Note]:
    if (robust := estimates.intervals.jackknife) is None:
        return
    guesses = {frozenset(each.predictor.columns): each for each in robust.guesses}
    for tally in (tally for tally in tallies if tally.conclusion != "holds"):
        if (guess := guesses.get(frozenset(tally.columns))) is None:
            continue
        blocks, *others = guess.discoveries
        if others or blocks.units.kind != "cluster" or len(blocks.columns) > 1:
            continue
        intervals = replace(estimates.intervals, jackknife=replace(robust, exposures=[guess]))
        whole = whole_of(Estimates(intervals, estimates.nuisance), tally.columns, {})
        test = whole.test if whole else None
        clear = test is not None and is_clear(test.robust) and not is_clear(test.model)
        if clear or blocks.why == "paired":
            values = {"column": blocks.columns[0], "count": blocks.units.level_count}
            yield Note(
                "possible_blocks", {"effect": tally.label, **values, "would_be_clear": clear}
            )
