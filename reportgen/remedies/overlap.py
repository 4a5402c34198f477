"""Which interactions would have an effect averaged over rows that cannot exist."""

from collections.abc import Sequence
from itertools import permutations

from reportgen.model import Model


def lacks_overlap(model: Model, effects: Sequence[str], pair: Sequence[str]) -> bool:
    """Whether one of the `pair` is an effect of interest with levels, and the other has a level,
    or most of its values, outside those that some level is seen with. All dates are, for a law that
    came in on one day. With no `effects` named, all are of interest."""
    frame, factors = model.frame, model.designs["m"].factors
    for column, other in permutations(pair, 2):
        has_levels = column in factors or frame[column].nunique() == 2
        if not has_levels or (effects and column not in effects):
            continue
        by_level = frame.groupby(column, observed=True)[other]
        if other in factors or frame[other].dtype == "category" or frame[other].nunique() == 2:
            if by_level.nunique().min() < frame[other].nunique():
                return True
        elif frame[other].between(by_level.min().max(), by_level.max().min()).mean() < 0.5:
            return True
    return False
