"""Each predictor's effect on the average response, which means the same under every model.

Coefficients do not: a zero part, a link or a random effect each changes what they measure. So the
predictor is set to one value in every row and then to another, and the expected response is
averaged over the rows and over new clusters. Intervals are by the delta method.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.comparison.changes import Change, Setting, terms_with
from reportgen.diagnostics.statistics.panels import thinned
from reportgen.fitting import Fitted
from reportgen.inference.averages import average_responses
from reportgen.inference.coefficients import critical_value, moves_freely, sampling_covariance
from reportgen.results.charts import Axis, Cell, Figure, Layer, Panel, Ranges, Rule

MOST_EFFECTS = 30
_MOST_CELLS = 20_000_000


def effect_rows(
    fits: Sequence[Fitted], shared: pd.Index, wanted: Sequence[Change], as_ratio: bool
) -> tuple[list[dict[str, Cell]], list[str]]:
    """The table's rows, averaged over the `shared` source rows, and the models that have none.
    `reading` is above, below or unclear, by where the 95% interval lies against no effect."""
    settings = list(dict.fromkeys(end for change in wanted for end in change.ends))
    sample = fits[0].model.frame.index
    sample = sample[sample.isin(shared)]
    sample = sample[thinned(len(sample))]
    widest = max(fitted.structure.size for fitted in fits)
    sample = sample[:: -(-len(sample) * len(settings) * widest // _MOST_CELLS)]
    averages = {
        fitted.model.name: average_responses(
            fitted, _stacked(fitted.model.frame, sample, settings), len(settings)
        )
        for fitted in fits
    }
    rows = []
    for change in wanted:
        pair = [settings.index(end) for end in change.ends]
        for fitted in fits:
            found = averages[fitted.model.name]
            if found and terms_with(fitted.model, change.column):
                names: dict[str, Cell] = {
                    "effect": change.label,
                    "column": change.column,
                    "model": fitted.model.name,
                }
                rows.append(names | _contrast(fitted, found[0][pair], found[1][pair], as_ratio))
    return rows, [name for name, found in averages.items() if found is None]


def _stacked(
    frame: pd.DataFrame, sample: pd.Index, settings: Sequence[Sequence[Setting]]
) -> pd.DataFrame:
    rows = frame.loc[sample]
    copies = (
        rows.assign(**{column: frame[column].loc[row] for column, row in each if column in frame})
        for each in settings
    )
    return pd.concat(copies).astype(frame.dtypes)


@np.errstate(all="ignore")
def _contrast(fitted: Fitted, means: Array, gradients: Array, as_ratio: bool) -> dict[str, Cell]:
    if as_ratio:
        means, gradients = np.log(means), gradients / means[:, None]
    estimate, gradient = means[1] - means[0], gradients[1] - gradients[0]
    covariance, df = sampling_covariance(fitted)
    margin = critical_value(df) * np.sqrt(gradient @ covariance @ gradient)
    values = estimate + np.array([0, -margin, margin])
    reading = "above" if values[1] > 0 else "below" if values[2] < 0 else "unclear"
    values = np.exp(values) if as_ratio else values
    if not np.isfinite(values).all() or moves_freely(fitted, gradient[None])[0]:
        return dict.fromkeys(("estimate", "lower", "upper", "reading"))
    return {"estimate": values[0], "lower": values[1], "upper": values[2], "reading": reading}


def effects_figure(
    rows: Sequence[dict[str, Cell]], models: Sequence[str], as_ratio: bool
) -> Figure:
    effects = list(dict.fromkeys(str(row["effect"]) for row in rows))
    layers: list[Layer] = [Rule(x=float(as_ratio))]
    for series, name in enumerate(models):
        own = [row for row in rows if row["model"] == name and row["estimate"] is not None]
        if own:
            lower, upper, centre = (
                np.array([row[key] for row in own]) for key in ("lower", "upper", "estimate")
            )
            positions = np.array([effects.index(str(row["effect"])) for row in own])
            layers.append(Ranges(positions, lower, upper, centre, True, "summary", name, series))
    label = "Ratio of average responses" if as_ratio else "Difference in average response"
    return Figure("effects", [Panel(Axis(label, log=as_ratio), Axis(categories=effects), layers)])
