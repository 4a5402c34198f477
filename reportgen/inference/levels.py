"""A predictor's levels in the order in which they are compared: treatment over control."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.model import Model
from reportgen.inputs.data.column_names import level_words, names_control, names_earlier
from reportgen.inputs.formula import factor_codes
from reportgen.inputs.formula.functions import FACTORS

# Among many levels these could be anything, as NO is Norway.
_ONE_OF_TWO = re.compile(r"no|false|absent|off|without|(no|not|non|without) .+")
_CUT_SHORT = re.compile(r"cont|contr|cntr?l|con")
_OTHER_SENSE = re.compile(
    r"pro|lab(our)?|lib.*|incon.*|int|interm.*|disc.*|rot.*|org.*|ecc.*|dec.*"
)
_FEWEST_FOR_A_REFERENCE = 5
_DWARFED = 5  # times as many observations, so that a small experiment has no stray levels


@dataclass(frozen=True)
class Level:
    """`value` is as the column holds it."""

    value: Any
    name: str


def named_levels(column: pd.Series) -> list[tuple[Any, str]]:
    """Each level that has rows, and its name."""
    codes, names = factor_codes(column)
    present, first = np.unique(codes, return_index=True)
    return list(zip(column.iloc[first].tolist(), (names[code] for code in present), strict=True))


def levels_of(model: Model, column: str) -> list[Level]:
    """In their own order, but for a named control, which comes first."""
    control = _named_among_full(model, column)
    levels = (Level(value, name) for value, name in named_levels(model.frame[column]))
    return sorted(levels, key=lambda level: level.name != control)


def reference_level(model: Model, column: str) -> Level:
    levels = levels_of(model, column)
    in_formulas = (design.reference_levels.get(column) for design in model.designs.values())
    name = control_level(model, column) or next(filter(None, in_formulas), None)
    return next((level for level in levels if level.name == name), levels[0])


def control_level(model: Model, column: str) -> str | None:
    """The level that the questions start from. Failing that, the `named_control`, or the first
    full level where a stray one sorts before it, unless an order has been chosen."""
    series, stated = model.frame[column], model.orders.controls.get(column)
    if stated and series.dtype == "category" and (series == stated).any():
        return stated
    if (named := _named_among_full(model, column)) or not _has_no_chosen_order(model, column):
        return named
    if not any(column in design.factors for design in model.designs.values()):
        return None
    strays, (codes, names) = stray_levels(model, column), factor_codes(model.frame[column])
    present = [names[code] for code in np.unique(codes)]
    return next(name for name in present if name not in strays) if present[0] in strays else None


def _named_among_full(model: Model, column: str) -> str | None:
    series = model.frame[column]
    if series.dtype != "category" or not _has_no_chosen_order(model, column):
        return None
    return named_control(series[~series.isin([*stray_levels(model, column)])])


def _has_no_chosen_order(model: Model, column: str) -> bool:
    """False too for a column that is no factor."""
    is_factor = any(column in design.factors for design in model.designs.values())
    if not (is_factor or model.frame[column].dtype == "category") or column in model.orders.listed:
        return False
    nodes = (node for term in model.ties.terms for node in term.nodes if column in node.columns)
    calls = (part for node in nodes for part in node.walk() if part.is_call("relevel", *FACTORS))
    return not any(len(call.children) > 1 or call.is_call("ordered") for call in calls)


def stray_levels(model: Model, column: str) -> dict[str, float]:
    """The observations at each level that has very few, beside two or more full levels."""
    codes, names = factor_codes(model.frame[column])
    sizes = pd.Series(model.ties.sizes).groupby(codes).sum()
    if len(sizes) < 3:
        return {}
    few = sizes[(sizes < _FEWEST_FOR_A_REFERENCE) & (_DWARFED * sizes <= sizes.nlargest(2).min())]
    return {names[code]: size for code, size in zip(few.index, few.tolist(), strict=True)}


def named_control(factor: pd.Series) -> str | None:
    """The one level whose name plainly says that it is the control."""
    words = {
        name: level_words(name) for name in factor.cat.remove_unused_categories().cat.categories
    }

    def is_control(text: str) -> bool:
        negates = any(text in (f"un{other}", f"non{other}") for other in words.values())
        of_two = len(words) == 2 and _ONE_OF_TWO.fullmatch(text)
        return bool(negates or of_two or names_control(text) or names_earlier(text))

    controls = [name for name, text in words.items() if is_control(text)]
    # Beside pro or Lab, con is no control, and beside intermittent nor is cont.
    if not any(map(_OTHER_SENSE.fullmatch, words.values())):
        controls = controls or [name for name, text in words.items() if _CUT_SHORT.fullmatch(text)]
    return str(controls[0]) if len(controls) == 1 else None


def is_before_and_after(model: Model, column: str) -> bool:
    """Whether its levels are periods, of which one came before an intervention."""
    if not model.ties.is_categorical(column):
        return False
    named = level_words(column) in ("after", "post")
    return named or any(names_earlier(each.name) for each in levels_of(model, column))
