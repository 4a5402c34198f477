"""The table and the figure of each model's effects on the average response."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.core.results.charts import Axis, Cell, Figure, Layer, Panel, Ranges, Rule
from reportgen.inference.changes import Change
from reportgen.inference.effects import Contrast
from reportgen.inference.estimates import Estimates


def effect_rows(
    models: Sequence[Estimates], shared: pd.Index, wanted: Sequence[Change], as_ratio: bool
) -> tuple[list[dict[str, Cell]], list[str]]:
    """The table's rows, averaged over the `shared` source rows, and the models that have none.
    `reading` is above, below or unclear, by where the 95% interval lies against no effect."""
    contrasts = {model.fitted.model.name: model.contrasts(wanted, shared) for model in models}
    rows: list[dict[str, Cell]] = [
        {"effect": change.label, "column": change.column, "model": name}
        | _cells(model, change, known[change], as_ratio)
        for change in wanted
        for model, (name, known) in zip(models, contrasts.items(), strict=True)
        if known and change in known
    ]
    return rows, [name for name, known in contrasts.items() if known is None]


@np.errstate(all="ignore")
def _cells(
    estimates: Estimates, change: Change, contrast: Contrast | None, as_ratio: bool
) -> dict[str, Cell]:
    usable = contrast and not contrast.cramped
    quantity = estimates.of_change(change, contrast, as_ratio) if contrast and usable else None
    if quantity and (interval := estimates.leading(quantity)):
        values = np.array([quantity.estimate, interval.lower, interval.upper])
        reading = "above" if values[1] > 0 else "below" if values[2] < 0 else "unclear"
        estimate, lower, upper = (np.exp(values) if as_ratio else values).tolist()
        if np.isfinite(estimate + lower + upper):
            return {"estimate": estimate, "lower": lower, "upper": upper, "reading": reading}
    return dict.fromkeys(("estimate", "lower", "upper", "reading"))


def effects_figure(
    rows: Sequence[dict[str, Cell]],
    models: Sequence[str],
    as_ratio: bool,
    relative: str | None = None,
) -> Figure:
    effects = list(dict.fromkeys(str(row["effect"]) for row in rows))
    layers: list[Layer] = [Rule(x=float(as_ratio))]
    for series, name in enumerate(models):
        estimated = [row for row in rows if row["model"] == name and row["estimate"] is not None]
        if estimated:
            lower, upper, centre = (
                np.array([row[key] for row in estimated]) for key in ("lower", "upper", "estimate")
            )
            positions = np.array([effects.index(str(row["effect"])) for row in estimated])
            layers.append(Ranges(positions, lower, upper, centre, True, "summary", name, series))
    label = "Ratio of average responses" if as_ratio else "Difference in average response"
    label = f"{relative.capitalize()} ratio" if relative else label
    return Figure("effects", [Panel(Axis(label, log=as_ratio), Axis(categories=effects), layers)])
