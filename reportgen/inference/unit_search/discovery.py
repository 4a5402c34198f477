"""Units that a model lacks, and the term that would allow for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.results.effects import WhyUnits
from reportgen.engine.model import Model
from reportgen.inference.unit_search.candidates import (
    ties_are_groups,
)
from reportgen.inference.units import Units
from reportgen.inputs.formula import quote_name
from reportgen.inputs.formula.time_labels import is_packed_calendar
from reportgen.inputs.formula.time_steps import has_even_steps, serial_term
from reportgen.inputs.formula.values import as_numbers


@dataclass(frozen=True)
class Discovery:
    """Units that the model lacks, made from these `columns`, and `why` they bear on a predictor.
    A predictor that is slow to change has the column of its `time`, and any time has its values in
    `times`. It `is_guess` unless the config or the column's name says that these are units."""

    units: Units
    columns: tuple[str, ...]
    why: WhyUnits
    time: str | None = None
    degrees: bool = False
    times: pd.Series | None = field(default=None, compare=False)
    is_guess: bool = False

    def model_term(self, model: Model, predictor: Sequence[str]) -> str:
        """What a formula would add to allow for these units. Empty if no term would."""
        names, design = [quote_name(column) for column in self.columns], model.designs["m"]
        if self.why == "map":
            kind = "degrees" if self.degrees else "planar"
            return f'spatial({", ".join(names)}, coordinates = "{kind}")'
        group, column = ":".join(names), self.columns[-1]
        is_fixed = column in design.factors
        if self.why in ("plots", "unreplicated"):
            return f"(1 | {group})" if self.why == "plots" else ""
        if self.why == "time":
            return "" if is_fixed else self._serial_term((), np.zeros(len(model.frame), int))
        if self.why == "varies":
            slope = ":".join(map(quote_name, predictor))
            if all(map(model.ties.is_categorical, predictor)):
                has_levels = is_fixed or any(term.group == group for term in design.random)
                return ("" if has_levels else f"(1 | {group}) + ") + f"(1 | {group}:{slope})"
            return f"({int(not is_fixed)} + {slope} | {group})"
        is_number = self.why != "stated" and column in design.numerics
        if is_number and not ties_are_groups(column, as_numbers(model.frame[column])):
            return ""
        # A slow series mimics its own level, so a model with both terms often has no maximum.
        return self._serial_term(self.columns, self.units.codes) if is_fixed else f"(1 | {group})"

    def _serial_term(self, by: Sequence[str], series: Array) -> str:
        if self.times is None or is_packed_calendar(as_numbers(self.times)):
            return ""
        return serial_term(str(self.times.name), by, even=has_even_steps(self.times, series))
