"""Each predictor's effect on the average response, which means the same under every model.

Coefficients do not: a zero part, a link or a random effect each changes what they measure. So the
predictor is set to one value in every row and then to another, and the expected response is
averaged over the rows and over new clusters.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.inference.averages import average_responses
from reportgen.inference.changes import Change, Setting, terms_with, value_in
from reportgen.inference.covariance import estimate_count, moves_freely
from reportgen.inference.intervals import Intervals
from reportgen.inference.jackknife import Deletions, Linearised
from reportgen.model import Model

MOST_EFFECTS = 30
_SPANNED = 0.7  # the share of all rows
_MOST_ROWS = 2000
_MOST_CELLS = 20_000_000


def has_ratios(model: Model) -> bool:
    """Whether its means are always positive, so that an effect is best given as a ratio."""
    return model.family.support[0] >= 0


@dataclass(frozen=True, eq=False)
class Contrast:
    """The average response before and after a change, (2,), with its gradients (2, estimates).
    `left_out` has the same averages without each of the jackknife's far units, (2, units)."""

    means: Array
    gradients: Array
    left_out: Mapping[Deletions, Array]

    @np.errstate(all="ignore")
    def on_scale(self, as_ratio: bool) -> tuple[float, Linearised]:
        """The difference, or the logarithm of the ratio."""
        scale = np.log if as_ratio else np.asarray
        slopes = self.gradients / self.means[:, None] if as_ratio else self.gradients
        estimate = float(np.diff(scale(self.means))[0])
        far = {way: np.diff(scale(own), axis=0)[0] - estimate for way, own in self.left_out.items()}
        return estimate, Linearised(slopes[1] - slopes[0], far)


def contrasts(
    intervals: Intervals, changes: Sequence[Change], rows: pd.Index | None = None
) -> dict[Change, Contrast | None] | None:
    """For each change that moves one of the model's terms, averaged over the source `rows` or
    over all its own. None stands for an effect with no finite estimate, or for the whole where
    the model cannot be evaluated at new values."""
    fitted = intervals.fitted
    frame, ways = fitted.model.frame, intervals.jackknife.ways if intervals.jackknife else ()
    wanted = [c for c in changes if terms_with(fitted.model, c.column) and _can_set(frame, c)]
    if not (settings := list(dict.fromkeys(end for change in wanted for end in change.ends))):
        return {}
    sample = frame if rows is None else frame[frame.index.isin(rows)]
    room = max(_MOST_CELLS // (len(settings) * estimate_count(fitted.structure)), 1)
    if len(sample) > (count := min(_MOST_ROWS, room)):
        sample = sample.iloc[np.random.default_rng(0).choice(len(sample), count, replace=False)]
    shifts = np.array([shift for way in ways for shift in way.shifts[way.far]])
    found = average_responses(fitted, _stacked(sample, settings), len(settings), shifts)
    if found is None:
        return None
    results: dict[Change, Contrast | None] = {}
    for change in wanted:
        pair = [settings.index(end) for end in change.ends]
        left_out = np.split(
            found[2][pair], np.cumsum([len(way.far) for way in ways], dtype=int), axis=1
        )
        contrast = Contrast(found[0][pair], found[1][pair], dict(zip(ways, left_out, strict=False)))
        estimate, linearised = contrast.on_scale(has_ratios(fitted.model))
        gradient = linearised.gradient
        finite = np.isfinite(estimate + gradient.sum()) and not moves_freely(fitted, gradient[None])
        results[change] = contrast if finite and not _extrapolates(fitted.model, change) else None
    return results


def _extrapolates(model: Model, change: Change) -> bool:
    """Whether a level has a curve of its own that its rows hold up over only part of the range."""
    frame, column = model.frame, change.column
    smooths = (smooth for design in model.designs.values() for smooth in design.smooths)
    along = {v for own in smooths if column in own.variables for v in own.variables} - {column}
    if all(column not in design.factors for design in model.designs.values()):
        return False
    for name, level in product(sorted(along), (change.before, change.after)):
        own = frame[name][frame[column] == value_in(frame[column], level)]
        if own.dtype.kind in "fM" and frame[name].between(own.min(), own.max()).mean() < _SPANNED:
            return True
    return False


def _can_set(frame: pd.DataFrame, change: Change) -> bool:
    settings = (setting for end in change.ends for setting in end if setting[0] in frame)
    return all(value_in(frame[column], value) is not None for column, value in settings)


def _stacked(rows: pd.DataFrame, settings: Sequence[Sequence[Setting]]) -> pd.DataFrame:
    copies = (
        rows.assign(**{name: value_in(rows[name], value) for name, value in each if name in rows})
        for each in settings
    )
    return pd.concat(copies).astype(rows.dtypes)
