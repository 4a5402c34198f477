"""What can be told of a model's offsets as exposures: times, areas or numbers at risk."""

import re

import numpy as np
import pandas as pd

from reportgen.formula import Offset
from reportgen.formula.parser import parse_value
from reportgen.model.model import Model

_RATE_LINKS = ("log", "cloglog")
_NAMED_AS_A_LOG = re.compile(r"(?<![a-z])(log(?!g)|ln)", re.IGNORECASE)
# As logarithms, these would mean an exposure of 500 million, or one to the fifth power of another.
_LARGEST_LOG, _WIDEST_RATIO_OF_LOGS = 20, 5


def could_be_logged(model: Model, offset: Offset) -> bool:
    """Whether the offset could be a plain exposure, under a link that needs its logarithm."""
    nodes = parse_value(offset.expression).walk()
    logged = any(node.is_call("log", "log1p", "log2", "log10") for node in nodes)
    return bool(model.spec.link in _RATE_LINKS and not logged and offset.values.min() > 0)


def looks_unlogged(model: Model, offset: Offset) -> bool:
    """Whether its values, too, are those of an exposure and not of a logarithm."""
    if not could_be_logged(model, offset) or not np.ptp(values := offset.values):
        return False
    if np.all(values == np.round(values)):
        return True
    wide = values.max() > min(_LARGEST_LOG, _WIDEST_RATIO_OF_LOGS * values.min())
    return bool(wide) and not is_named_as_a_log(offset)


def is_named_as_a_log(offset: Offset) -> bool:
    return any(map(_NAMED_AS_A_LOG.search, offset.variables))


def has_single_events(model: Model) -> bool:
    """Whether a model of counts has no more than one event in any row."""
    return bool(model.family.counts and model.trials.max() == 1 == model.response.values.max())


def person_time_columns(model: Model) -> set[str]:
    """The columns of an exposure that a row's event may have ended, and their monotone copies.

    Rows with an event then have less exposure *because* of it. As an offset that is right, but any
    other term in it predicts the response from the response, and absorbs the real effects.
    """
    if model.spec.link not in _RATE_LINKS or not has_single_events(model):
        return set()
    offsets = [offset for offset in model.designs["m"].offsets if np.ptp(offset.values)]
    numbers = model.frame.select_dtypes("number").drop(
        columns=list(model.response.variables), errors="ignore"
    )
    columns = {name for offset in offsets for name in offset.variables}
    for offset in offsets:
        exposure = pd.Series(offset.values, numbers.index)
        ranks = numbers.rank().corrwith(exposure.rank())
        columns.update(ranks.index[ranks.abs() > 0.999])
    return columns
