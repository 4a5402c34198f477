"""Each predictor's effect on the average response, which means the same under every model.

Coefficients do not: a zero part, a link or a random effect each changes what they measure. So the
predictor is set to one value in every row and then to another, and the expected response is
averaged over the rows and over new clusters. Intervals are by the delta method.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.diagnostics.statistics.panels import thinned
from reportgen.fitting import Fitted
from reportgen.formula import factor_codes
from reportgen.inference.averages import average_responses
from reportgen.inference.coefficients import critical_value, moves_freely, sampling_covariance
from reportgen.model.study import Study
from reportgen.results.charts import Axis, Cell, Figure, Layer, Panel, Ranges, Rule

MOST_EFFECTS = 30
_MOST_CELLS = 20_000_000


@dataclass(frozen=True)
class Change:
    column: str
    label: str
    before: object
    after: object


def changes(study: Study, fits: Sequence[Fitted]) -> list[Change]:
    """Each level against the first, and each number from its lower quartile to its upper."""
    designs = [
        fitted.model.designs[part]
        for fitted in fits
        for part in "mz"
        if part in fitted.model.designs
    ]
    factors = {column for design in designs for column in design.factors}
    found = []
    for column in dict.fromkeys(c for d in designs for t in d.terms for c in t.variables):
        if column not in study.dataset.frame:
            continue
        series, label = study.dataset.frame[column], study.config.labels.get(column, column)
        if column in factors or series.dtype.kind not in "fM":
            codes, names = factor_codes(series)
            values = series.iloc[np.unique(codes, return_index=True)[1]].tolist()
            reference = next(
                (d.reference_levels[column] for d in designs if column in d.reference_levels), None
            )
            first = names.index(reference) if reference in names else 0
            found += [
                Change(column, f"{label}: {name} against {names[first]}", values[first], value)
                for name, value in zip(names, values, strict=True)
                if name != names[first]
            ]
        else:
            low, high = series.quantile([0.25, 0.75], interpolation="nearest")
            low, high = (low, high) if low < high else (series.min(), series.max())
            ends = [
                f"{v:%Y-%m-%d}" if series.dtype.kind == "M" else f"{v:.4g}" for v in (low, high)
            ]
            found.append(Change(column, f"{label}: {ends[1]} against {ends[0]}", low, high))
    return found


def effect_rows(
    fits: Sequence[Fitted], wanted: Sequence[Change], as_ratio: bool
) -> tuple[list[dict[str, Cell]], list[str]]:
    """The rows, and the models that have none. `reading` is above, below or unclear, by where the
    95% interval lies against no effect."""
    settings = list(
        dict.fromkeys((c.column, value) for c in wanted for value in (c.before, c.after))
    )
    sample = fits[0].model.frame
    sample = sample.iloc[thinned(len(sample))]
    widest = max(fitted.structure.size for fitted in fits)
    sample = sample.iloc[:: -(-len(sample) * len(settings) * widest // _MOST_CELLS)]
    stacked = pd.concat([sample.assign(**{column: value}) for column, value in settings]).astype(
        sample.dtypes
    )
    averages = {
        fitted.model.name: average_responses(fitted, stacked, len(settings)) for fitted in fits
    }
    rows = []
    for change in wanted:
        pair = [settings.index((change.column, value)) for value in (change.before, change.after)]
        for fitted in fits:
            terms = [
                term
                for part in "mz"
                if part in fitted.model.designs
                for term in fitted.model.designs[part].terms
            ]
            found = averages[fitted.model.name]
            if found and any(change.column in term.variables for term in terms):
                names: dict[str, Cell] = {
                    "effect": change.label,
                    "column": change.column,
                    "model": fitted.model.name,
                }
                rows.append(names | _contrast(fitted, found[0][pair], found[1][pair], as_ratio))
    return rows, [name for name, found in averages.items() if found is None]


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
