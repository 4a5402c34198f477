"""The decision table."""

from collections.abc import Mapping
from typing import Literal

from reportgen.arrays import Array
from reportgen.diagnostics import policy
from reportgen.diagnostics.checks.zero_tail.summaries import ZEROS, Summary
from reportgen.diagnostics.statistics.parts import combined, strongest_part
from reportgen.diagnostics.statistics.reference import Reference, Side
from reportgen.replication.evidence import p_value, surprise

Pattern = Literal["zero_specific", "broad", "both", "typical", "deficit"]

_GROUP_LEVEL = 0.05


def _broader(
    references: Mapping[Summary, Reference], sign: int
) -> tuple[dict[Summary, Array], dict[Summary, float]]:
    names = [name for name in references if name != ZEROS]
    share = policy.POSITIVE_SPREAD_SHARE
    others = (1 - share) / max(len(names) - 1, 1)
    weights = {name: share if name.kind.startswith("positive") else others for name in names}
    return {name: surprise(sign * references[name].departures) for name in names}, weights


def broader_evidence(references: Mapping[Summary, Reference], sign: int) -> Array:
    """That some summary other than the zeros is high (sign 1), or low (sign -1)."""
    return combined(*_broader(references, sign))


def strongest_summary(references: Mapping[Summary, Reference], sign: int) -> Summary:
    return strongest_part(*_broader(references, sign))


def broader_side(references: Mapping[Summary, Reference], as_group: bool) -> Side:
    """Some summary must cross its own interval. As a group, they must also pass one shared test,
    so that adding more summaries adds no false alarm."""
    crossed = {reference.side for name, reference in references.items() if name != ZEROS}
    sides: tuple[tuple[Side, int], ...] = ("high", 1), ("low", -1)
    for side, sign in sides:
        if side in crossed and (
            not as_group or p_value(broader_evidence(references, sign)) <= _GROUP_LEVEL
        ):
            return side
    return "typical"


def read_pattern(references: Mapping[Summary, Reference], as_group: bool) -> Pattern:
    zeros, broader = references[ZEROS].side, broader_side(references, as_group)
    if broader == "high":
        return "both" if zeros == "high" else "broad"
    if zeros == "high":
        return "zero_specific"
    return "deficit" if "low" in (zeros, broader) else "typical"
