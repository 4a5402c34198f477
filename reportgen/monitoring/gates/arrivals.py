"""Groups and levels that stop arriving in a growing file, where their old rows hide the loss."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from reportgen.core.privacy import FEWEST_SHARING
from reportgen.inputs.formula import factor_codes
from reportgen.monitoring.gates.alarms import Alarm, ChangeTest
from reportgen.monitoring.gates.chance import shares_differ
from reportgen.monitoring.gates.rows import ModelRows, batch_effect


def stopped(
    labels: pd.Series, batch: slice, least_share: float
) -> Iterator[tuple[dict[str, Any], float]]:
    """The counts and the p-value for each value that the `batch` of new rows lacks, though the rows
    next to it had it. Values that come in runs, as years do, have a large design effect."""
    codes, levels = factor_codes(labels)
    new, old = codes[batch], np.delete(codes, batch)
    recent = old[-len(new) :] if batch.start else old[: len(new)]
    for code in np.setdiff1d(recent, new):
        if (count := int(np.sum(old == code))) >= max(least_share * len(old), FEWEST_SHARING):
            effect = batch_effect((codes == code).astype(float), batch)
            counts = {"before": count, "rows_before": len(old), "now": 0, "rows": len(new)}
            p_value = shares_differ(count, len(old), 0, len(new), effect) / 2
            yield {"level": levels[code], **counts, "added": True}, min(p_value * len(levels), 1)


def stopped_groups(
    rows: Mapping[str, ModelRows], earlier_rows: int, least_share: float
) -> Iterator[ChangeTest]:
    """`rows` are one model's, by group, in a file that has grown at its end."""
    if not rows:
        return
    parts = [pd.Series(group, each.frame.index, "str") for group, each in rows.items()]
    labels = pd.concat(parts).sort_index()
    if 0 < earlier_rows < len(labels):
        for counts, p_value in stopped(labels, slice(earlier_rows, len(labels)), least_share):
            yield ChangeTest(Alarm("group_gone", counts.pop("level"), values=counts), True, p_value)
