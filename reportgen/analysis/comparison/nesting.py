"""Whether one model is a special case of another, judged on their matrices and not their text."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from reportgen.analysis.comparison.smooth_nesting import smooth_additions
from reportgen.core.arrays import Array
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.basis import Basis
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.model import Model
from reportgen.engine.model.censored import strata_codes
from reportgen.inference.new_rows import relative_quantity
from reportgen.inputs.formula import Design, RandomTerm
from reportgen.inputs.formula.design import Process

Addition = Literal[
    "mean",
    "zero_terms",
    "dispersion_terms",
    "correlation",
    "dispersion",
    "free_dispersion",
    "heavy_tails",
    "zero_inflation",
    "variance",
    "smooth",
]
# These vanish only at the edge of their range, where the chi-squared distribution does not hold.
ON_BOUNDARY = frozenset({"dispersion", "heavy_tails", "zero_inflation", "variance", "smooth"})

_TERMS: dict[str, Addition] = {"m": "mean", "z": "zero_terms", "d": "dispersion_terms"}


def row_map(source: Model, target: Model) -> Array:
    """Indices that put an array in the source's row order into the target's. -1 for a row
    that the source lacks."""
    return np.asarray(source.frame.index.get_indexer(target.frame.index))


def same_response(first: Model, second: Model) -> bool:
    """In the rows that both have."""
    order = row_map(first, second)
    shared = np.flatnonzero(order >= 0)
    pairs = (first.response.values, second.response.values), (first.trials, second.trials)
    both_trials = first.family.has_trials and second.family.has_trials
    limits = zip(_limits(first), _limits(second), strict=True)
    return all(
        np.all(reordered(a, order[shared]) == reordered(b, shared))
        for a, b in (*pairs[: 1 + both_trials], *limits)
    )


def averages_alike(first: Model, second: Model) -> bool:
    """Whether their average effects are of one quantity, as a hazard and a time are not."""
    return same_response(first, second) and relative_quantity(first) == relative_quantity(second)


def _limits(model: Model) -> tuple[Array, Array, Array]:
    """Each row's lower and upper limit, and its entry."""
    values, censoring, never = model.response.values, model.response.censoring, np.full(1, -np.inf)
    if censoring is None:
        return values, values, never
    return censoring.lower, censoring.upper, never if censoring.entry is None else censoring.entry


def censored_alike(first: Model, second: Model) -> bool:
    """Whether the rows that both have are censored on the same sides, whatever their scale."""
    order = row_map(first, second)
    shared = np.flatnonzero(order >= 0)
    return all(
        np.all(np.isinf(reordered(a, order[shared])) == np.isinf(reordered(b, shared)))
        for a, b in zip(_limits(first), _limits(second), strict=True)
    )


def same_baselines(first: Model, second: Model) -> bool:
    """Whether both likelihoods are whole, or both leave out the baselines of the same strata."""
    if not (first.family.spec.baseline and second.family.spec.baseline):
        return first.family.spec.baseline == second.family.spec.baseline
    order = row_map(first, second)
    one, other = (strata_codes(model.designs["m"]) for model in (first, second))
    return bool((order < 0).all()) or _same_partition(one[order[order >= 0]], other[order >= 0])


def reordered(rows: Array, order: Array) -> Array:
    """A last axis of length one holds a constant, and has no order."""
    return rows if rows.shape[-1] == 1 else rows[..., order]


def additions(null: Fitted, larger: Fitted) -> list[Addition] | None:
    """What the larger model adds to the null one, or None if it does not contain it."""
    small, big = null.structure, larger.structure
    if small.size >= big.size or small.likelihood.link != big.likelihood.link:
        return None
    if not (same_response(null.model, larger.model) and same_baselines(null.model, larger.model)):
        return None
    added: list[Addition] = []
    if null.model.spec.family == big.likelihood.family.simpler:
        added.append("dispersion")
    elif null.model.spec.family == big.likelihood.family.special_case:
        added.append("free_dispersion")
    elif null.model.spec.family == big.likelihood.family.shape_limit:
        added.append("heavy_tails")
    elif null.model.spec.family != larger.model.spec.family:
        return None
    zero_parts = small.likelihood.zero_part, big.likelihood.zero_part
    if zero_parts == (None, "inflation"):
        added.append("zero_inflation")
    elif zero_parts[0] != zero_parts[1]:
        return None
    order = row_map(null.model, larger.model)
    for part, basis in small.bases.items():
        outer = big.bases[part]
        if not _spans(outer, reordered(basis.columns, order) + outer.offset):
            return None
        if not _spans(outer, reordered(basis.offset, order)):
            return None
        if outer.size > basis.size:
            added.append(_TERMS[part])
    random = _random_additions(null, larger, order)
    smooths = smooth_additions(null.model, larger.model, order)
    if random is None or smooths is None:
        return None
    return [*added, *random, "smooth"] if smooths else added + random


def lacks_grouping(model: Model, other: Model) -> Iterator[str]:
    """The other's groupings that a model has neither as a random term nor as fixed effects.

    A grouping with a level for each row stands for overdispersion, and not for the design.
    """
    order = row_map(model, other)
    shared = np.flatnonzero(order >= 0)
    design, rows = model.designs["m"], order[shared]
    held = [codes[rows] for _, codes in _groupings(design)]
    # A value for each location or species is a random term for those too.
    held += [term.codes[rows] for term in design.processes]
    held += [design.strata.codes[rows]] if design.strata else []
    for group, codes in _groupings(other.designs["m"]):
        levels = codes.max() + 1
        if levels == len(other.frame) or not len(shared):
            continue
        if any(_same_partition(codes[shared], grouping) for grouping in held):
            continue
        # Columns that span one arbitrary set of group effects span them all.
        effects = np.random.default_rng(0).normal(size=levels)[codes[shared]]
        if not _spans(Basis.of(design.matrix[rows]), effects):
            yield group


def _groupings(design: Design) -> Iterator[tuple[str, Array]]:
    """The name and each row's code, for random terms and for the series of processes."""
    yield from ((term.group, term.codes) for term in design.random)
    several = (term for term in design.processes if term.series.any())
    yield from ((term.group, term.series[term.codes]) for term in several)


def _same_partition(first: Array, second: Array) -> bool:
    pairs = first.astype(np.int64) * (second.max() + 1) + second
    return len(np.unique(first)) == len(np.unique(pairs)) == len(np.unique(second))


def _spans(basis: Basis, predictors: Array) -> bool:
    left = predictors - basis.predict(basis.nearest(predictors))
    return bool(np.abs(left).max(initial=0) <= 1e-6 * max(np.abs(predictors).max(initial=0), 1e-6))


def _random_additions(null: Fitted, larger: Fitted, order: Array) -> list[Addition] | None:
    effects = 0
    for part in null.model.designs.keys() | larger.model.designs.keys():
        (small, few), (big, many) = _latent(null.model, part), _latent(larger.model, part)
        if not all(any(_holds(outer, inner, order) for outer in big) for inner in small):
            return None
        if not all(any(_covers(outer, inner, order) for outer in many) for inner in few):
            return None
        effects += sum(len(t.names) for t in big) - sum(len(t.names) for t in small)
        effects += len(many) - len(few)
    if effects > 0:
        return ["variance"]
    return ["correlation"] if _covariance_count(larger) > _covariance_count(null) else []


def _latent(model: Model, part: str) -> tuple[Sequence[RandomTerm], Sequence[Process]]:
    design = model.designs.get(part)
    return (design.random, design.processes) if design else ((), ())


def _covariance_count(fitted: Fitted) -> int:
    random = fitted.structure.random
    return random.parameter_count - len(random.smooths) if random else 0


def _holds(outer: RandomTerm, inner: RandomTerm, order: Array) -> bool:
    if len(outer.levels) != len(inner.levels):
        return False
    same_groups = Grouping(inner.codes[order]).within(Grouping(outer.codes)) is not None
    columns = inner.matrix[order].T
    if not outer.compound:
        return same_groups and _spans(Basis.of(outer.matrix), columns)
    # One shared correlation belongs to the columns as they stand, and is all or none of them.
    has_columns = all(
        any(np.allclose(column, other) for other in outer.matrix.T) for column in columns
    )
    return same_groups and has_columns and (len(columns) == 1 or inner.compound)


def _covers(outer: Process, inner: Process, order: Array) -> bool:
    """The exponential is the Matern with a smoothness of a half."""
    if outer.kind != inner.kind and (outer.kind, inner.kind) != ("matern", "exponential"):
        return False
    if outer.positions.shape != inner.positions.shape:
        return False
    return (
        np.array_equal(outer.codes, inner.codes[order])
        and np.array_equal(outer.series, inner.series)
        and np.array_equal(np.asarray(outer.parents), np.asarray(inner.parents))
        and np.allclose(outer.positions, inner.positions)
    )
