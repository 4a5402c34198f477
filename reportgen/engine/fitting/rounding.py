"""Find the grid on which a continuous response was recorded, such as whole centimetres."""

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.engine.families.grid import Grid
from reportgen.engine.model import Model
from reportgen.inputs.formula import evaluate, parse_expression

# A few values that were typed with one more digit do not make the rest continuous.
_LEAST_SHARE_ON_GRID = 0.97
_TOLERANCE = 2e-3  # in steps; single precision needs this much
_MOST_CELLS = 200_000
# Below this many residual SDs over the square root of the rows, no check can see a step.
_VISIBLE_STEP = 0.25


def recording_step(recorded: Array) -> tuple[float, float] | None:
    """The widest step that nearly all the values keep to, and a value on that grid."""
    values, counts = np.unique(recorded, return_counts=True)
    if len(values) == len(recorded) or len(values) < 3:
        return None
    origin = values[np.argmax(counts)]
    gaps = np.concatenate([np.diff(values), np.diff(values[counts > 1])])
    _, first, times = np.unique(np.round(np.log(gaps), 2), return_index=True, return_counts=True)
    common = gaps[first[np.union1d(np.argsort(-times, kind="stable")[:5], 0)]]
    for guess in sorted(np.outer(common, 1 / np.arange(1, 6)).ravel(), reverse=True):
        step = _refined(values - origin, guess)
        off = np.abs((values - origin) / step - np.round((values - origin) / step)) > _TOLERANCE
        if counts[~off].sum() >= _LEAST_SHARE_ON_GRID * len(recorded) and np.sum(~off) > 2:
            return float(step), float(origin)
    return None


def _refined(offsets: Array, step: float) -> float:
    """One gap has its ends' rounding errors, which would add up over many steps."""
    steps = np.round(offsets / step)
    near = (steps != 0) & (np.abs(offsets / step - steps) < 0.05)
    return float(np.median(offsets[near] / steps[near])) if near.any() else step


@np.errstate(all="ignore")
def response_grid(model: Model, residual_sds: Array) -> Grid | None:
    """None unless the rounding is coarse enough to show. A transformed response, such as
    log(height), has the transformed grid of its column."""
    response, measured = model.response, ~model.at_point_mass
    column = response.variables[0] if len(response.variables) == 1 else None
    if response.censoring:  # a heavy tail can leave an event time's variance infinite
        measured, column = response.censoring.exact, None
        residual_sds = np.fmin(residual_sds, response.values.std())
    y, residual_sds = response.values[measured], residual_sds[measured]
    untransformed = model.frame[column].to_numpy()[measured] if column else y
    for recorded in (
        (y, untransformed)
        if untransformed.dtype.kind == "f" and not np.array_equal(untransformed, y)
        else (y,)
    ):
        if not (spacing := recording_step(recorded)):
            continue
        step, origin = spacing
        reach = 10 * np.ptp(recorded)
        first = np.floor((recorded.min() - min(reach, step * _MOST_CELLS / 4) - origin) / step)
        count = min(int((2 * reach + np.ptp(recorded)) / step), _MOST_CELLS)
        halves = origin + step * (first - 0.5 + np.arange(2 * count + 1) / 2)
        halves[np.abs(halves) < _TOLERANCE * step] = 0
        grid = _grid(model, step, halves if recorded is y else _transformed(model, halves))
        if grid is None:
            continue
        lower, upper = grid.limits(y)
        # A transform that learns from the data, such as scale(), gives other values on the grid.
        if np.median(np.abs(grid.round(y) - y) / (upper - lower + 1e-300)) < 2 * _TOLERANCE:
            widths = np.minimum((upper - lower) / residual_sds, 1)
            return grid if widths.mean() * np.sqrt(len(y)) > _VISIBLE_STEP else None
    return None


def _transformed(model: Model, recorded: Array) -> Array:
    frame = pd.DataFrame({model.response.variables[0]: recorded})
    return np.asarray(evaluate(parse_expression(model.response.name), frame), dtype=float)


def _grid(model: Model, step: float, halves: Array) -> Grid | None:
    """`halves` alternate between edges and values. The grid keeps the run of possible values that
    holds the data, and where they end, the last cell takes all that lies beyond."""
    low, high = model.family.support
    y, values, edges = model.response.values[~model.at_point_mass], halves[1::2], halves[::2]
    centre = np.nanargmin(np.abs(values - np.median(y)))
    rises = np.sign(edges[centre + 1] - edges[centre])
    if rises < 0:
        values, edges, centre = values[::-1], edges[::-1], len(values) - 1 - centre
    possible = (values > low) & (values < high) & ~(np.diff(edges) <= 0)
    if not possible[centre]:
        return None
    gaps = np.flatnonzero(~possible)
    start, stop = (
        gaps[gaps < centre].max(initial=-1) + 1,
        gaps[gaps > centre].min(initial=len(values)),
    )
    kept = edges[start : stop + 1].copy()
    kept[0] = low if start > 0 else kept[0]
    kept[-1] = high if stop < len(values) else kept[-1]
    return Grid(step, values[start:stop], kept)
