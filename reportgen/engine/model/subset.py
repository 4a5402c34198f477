"""A model on some of its rows, with the very columns that all its rows gave it."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.model.model import Model
from reportgen.inputs.formula.curves import Curve
from reportgen.inputs.formula.design import Design, RandomTerm
from reportgen.inputs.formula.spec import DesignSpec

# What a design and its parts call the arrays that have an entry for each row.
_BY_ROW = ("values", "trials", "matrix", "codes", "lower", "upper", "entry")


def subset(model: Model, keep: Array) -> Model:
    """`model` on the rows where `keep` (n,) is true. Columns that vanish there become aliased."""
    designs = {part: _take(design, keep) for part, design in model.designs.items()}
    response = _take(model.response, keep)
    return replace(model, frame=model.frame[keep], response=response, designs=designs)


def _take(part: Any, keep: Array) -> Any:
    if isinstance(part, tuple):
        return tuple(_take(member, keep) for member in part)
    if not is_dataclass(part) or isinstance(part, type | DesignSpec):
        return part
    if isinstance(part, Curve):
        return replace(part, points=part.points[keep], multiplier=part.multiplier[keep])
    attributes = {field.name: getattr(part, field.name) for field in fields(part)}
    taken = {
        name: value[keep] if name in _BY_ROW and value is not None else _take(value, keep)
        for name, value in attributes.items()
    }
    if isinstance(part, RandomTerm):
        present, taken["codes"] = np.unique(taken["codes"], return_inverse=True)
        taken["levels"] = tuple(part.levels[k] for k in present)
    if isinstance(part, Design):
        taken["smooths"] = tuple(smooth for smooth in taken["smooths"] if smooth.matrix.any())
    return replace(part, **taken)
