"""The columns that may tell the time, and so may rightly move on from one data set to the next."""

from collections.abc import Mapping

import pandas as pd

from reportgen.inputs.config import Config
from reportgen.inputs.data.column_names import hints_at_time
from reportgen.inputs.formula import Design


def time_columns(config: Config, frame: pd.DataFrame, designs: Mapping[str, Design]) -> set[str]:
    """Dates, the times of checks and processes, and numbers with a name such as `week`."""
    times = {use.name for use in config.column_uses() if use.need == "time"}
    for design in designs.values():
        times.update(axis for p in design.processes if p.kind in ("ar1", "ou") for axis in p.axes)
        times.update(
            name for name in design.numerics if frame[name].dtype.kind == "M" or hints_at_time(name)
        )
    return times
