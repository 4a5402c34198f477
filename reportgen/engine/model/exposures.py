"""What can be told of a model's offsets as exposures: times, areas or numbers at risk."""

import re

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.engine.model.model import Model
from reportgen.inputs.formula import Offset
from reportgen.inputs.formula.parser import parse_value

_RATE_LINKS = ("log", "cloglog")
_SMALL_UNITS = 1e9 + 0.5  # no round share of it falls between two rows
_NAMED_AS_A_LOG = re.compile(r"(?<![a-z])(log(?!g)|ln)", re.IGNORECASE)
# As logarithms, these would mean an exposure of 500 million, or one to the fifth power of another.
_LARGEST_LOG, _WIDEST_RATIO_OF_LOGS = 20, 5


def exposures(model: Model) -> Array:
    """How much of the population each row stands for: its trials, times any exposure of a count.
    An exposure has no natural unit, so it comes in very small ones."""
    offsets, sizes = model.designs["m"].offsets, model.ties.sizes
    logs = sum(offset.values for offset in offsets)
    is_rate = model.family.counts and model.spec.link == "log" and np.ptp(logs) > 0
    if not is_rate or any(looks_unlogged(model, offset) for offset in offsets):
        return sizes
    amounts = sizes * np.exp(logs - np.max(logs))
    return amounts * _SMALL_UNITS / amounts.sum()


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
    if is_named_as_a_log(offset):
        return False
    if values.max() > _LARGEST_LOG:
        return True
    if has_single_events(model):
        # No likelihood can confirm it here. Times trail off to the right, and their logarithms to
        # the left. As logarithms, values up to 1 would leave hardly any range.
        return bool(values.mean() > np.median(values) or values.max() <= 1)
    return bool(values.max() > _WIDEST_RATIO_OF_LOGS * values.min())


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
    return {
        name for offset in offsets for name in (*offset.variables, *_copies(model, offset.values))
    }


def outcome_columns(model: Model) -> set[str]:
    """Those in which no term may be added, since it would predict the response from itself. A
    predictor that Surv() uses too, such as the age at entry, is not among them."""
    if model.response.censoring is None:
        return person_time_columns(model)
    design = model.designs["m"]
    columns = {*model.response.variables, *_copies(model, model.response.values)}
    return columns - {*design.numerics, *design.factors}


def _copies(model: Model, values: Array) -> list[str]:
    """The columns, outside the response, that put the rows in the order of these `values`."""
    numbers = model.frame.select_dtypes("number")
    others = [n for n in numbers if n not in model.response.variables and numbers[n].nunique() > 2]
    ranks = pd.Series(values, numbers.index).rank()
    return [name for name in others if abs(numbers[name].rank().corr(ranks)) > 0.999]
