"""How much of a fit each unit carries, and so how well the jackknife can know a variance.

Where few units carry a predictor, the jackknife has far fewer degrees of freedom than there are
units. They follow from the design, if the model's variance is taken as a working guess (Bell and
McCaffrey 2002; Hansen 2025).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.derivatives import Depth, Derivatives, key
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.estimate import FLAT_CURVATURE
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.fitting.integrators.joint import Joint
from reportgen.engine.fitting.partial.likelihood import CoupledDerivatives
from reportgen.engine.model.subjects import predictor_patterns
from reportgen.inputs.formula.values import combined_codes

FULL_LEVERAGE = 0.999
_NOTABLE_LEVERAGE = 0.01
_MOST_PAIRED = 60  # units whose shifts' covariances are counted
_PLENTY = 200  # degrees of freedom
_NO_WEIGHT = 1e-12


@dataclass(frozen=True, eq=False)
class Leverages:
    """The information on one part's coefficients, split among the units.

    `root` (P, p) gives coordinates in which the whole is the identity. A unit's share is R'R, for
    its rows R of `factors` (N, p), which `units` picks out. They are orthogonal, and their squared
    lengths are the `sizes`, except that a unit with very little has sizes of zero.
    """

    root: Array
    factors: Array
    sizes: Array
    units: Grouping

    @property
    def inflation(self) -> Array:
        """1 / (1 - size), or zero in a direction that no other unit informs."""
        return np.where(self.sizes > FULL_LEVERAGE, 0, 1 / np.fmax(1 - self.sizes, 1e-12))

    def without_each(self, scores: Array) -> Array:
        """One Newton step (G, P) away from each unit's `scores` (G, P)."""
        whitened = scores @ self.root
        along = np.vecdot(self.factors, whitened[self.units.codes]) * self.inflation
        return -(whitened + self.units.sum(self.factors.T * along).T) @ self.root.T

    def lost(self) -> Iterator[tuple[int, Array]]:
        """Each direction (P,) that one unit alone informs."""
        for row in np.flatnonzero(self.sizes > FULL_LEVERAGE):
            yield int(self.units.codes[row]), self.root @ self.factors[row]


@np.errstate(all="ignore")
def unbarred_derivatives(fitted: Fitted) -> Derivatives:
    """Without the barrier at a link's edge, which is no information from the data."""
    likelihood = replace(fitted.structure.likelihood, edge=None)
    return likelihood.derivatives(fitted.responses, fitted.predictors, Depth.FIXED)


@np.errstate(all="ignore")
def leverages(fitted: Fitted, grouping: Grouping) -> dict[str, Leverages]:
    """For the mean and any zero part, each as if the other were known."""
    structure, derivatives = fitted.structure, unbarred_derivatives(fitted)
    by_part = {}
    for part in (part for part in "mz" if part in structure.bases):
        scales = np.sqrt(np.nan_to_num(np.maximum(-derivatives[key(part, part)][0], 0)))
        left, right = _informative_columns(fitted, part)
        if isinstance(derivatives, CoupledDerivatives):
            left, right = _less_the_baseline(fitted, derivatives, left, right)
            scales = np.sqrt(np.maximum(derivatives.row_weights[0], 0))
        left, right = left * scales, right * scales
        information = left @ right.T
        values, axes = np.linalg.eigh((information + information.T) / 2)
        root = axes[:, values > FLAT_CURVATURE] / np.sqrt(values[values > FLAT_CURVATURE])
        whitened = [right.T @ root, *([left.T @ root] if structure.random else [])]
        placed = np.eye(structure.size)[:, structure.places[part]] @ root
        by_part[part] = Leverages(placed, *_split(whitened, grouping))
    return by_part


def _informative_columns(fitted: Fitted, part: str) -> tuple[Array, Array]:
    """The part's columns less what the latent values take up, and less what the smooths alone do.
    Their weighted products, summed over a cluster, are its information on the coefficients."""
    structure, fit = replace(fitted.structure, points=1, restriction=None), fitted.fit
    basis = structure.bases[part]
    columns = basis.of_every_row(structure.rows)
    if structure.random is None:
        return columns, columns
    joint = Joint(structure, fitted.responses, fit.parameters[None], fit.modes[None])
    drift, parameters = (
        joint.drift[0, structure.places[part]],
        np.tile(fit.parameters, (basis.size, 1)),
    )
    plain = getattr(structure.predictors(parameters), part)
    left, right = (
        columns + getattr(structure.predictors(parameters, modes), part) - plain
        for modes in (drift, structure.random.held(drift))
    )
    return left, right


def _less_the_baseline(
    fitted: Fitted, derivatives: CoupledDerivatives, left: Array, right: Array
) -> tuple[Array, Array]:
    """Each row's columns less their mean among the rows that it is compared with, scaled so that
    the rows' information adds up to the partial likelihood's. Rows that only split a subject's
    follow-up share that mean."""
    weights, pieces = derivatives.row_weights[0], fitted.model.subjects.codes
    if fitted.model.subjects.count < len(weights):
        pieces = combined_codes([pieces, predictor_patterns(fitted.model.designs["m"])])
    alike = Grouping(pieces)
    curved = [derivatives.curvature_times(each[:, None])[:, 0] for each in (left, right)]
    first, second = (
        alike.spread(alike.sum(each) / np.maximum(alike.sum(weights), _NO_WEIGHT))
        for each in curved
    )
    scale = np.sqrt(np.nan_to_num(np.sum(curved[0] * right) / np.sum(first * second * weights)))
    return first * scale, second * scale


def _split(whitened: Sequence[Array], grouping: Grouping) -> tuple[Array, Array, Grouping]:
    """The factors, sizes and units, from one or two sets of whitened rows (n, p)."""
    right, left, codes = whitened[0], whitened[-1], grouping.codes
    squares = np.vecdot(left, right)
    if len(whitened) == 1 and grouping.size == len(codes):
        return right, squares, grouping
    notable = (grouping.sum(squares) >= _NOTABLE_LEVERAGE) | (len(whitened) > 1)
    plain = ~notable[codes]
    factors, sizes, units = [right[plain]], [np.zeros(plain.sum())], [codes[plain]]
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(grouping.counts)[:-1])
    for unit in np.flatnonzero(notable):
        rows, span = members[unit], np.eye(right.shape[1])
        if len(whitened) * len(rows) < len(span):
            span = np.linalg.qr(np.vstack([each[rows] for each in whitened]).T).Q
        share = (left[rows] @ span).T @ (right[rows] @ span)
        values, axes = np.linalg.eigh((share + share.T) / 2)
        kept = values > 1e-10
        sizes.append(np.minimum(values[kept], 1))
        factors.append((span @ axes[:, kept] * np.sqrt(sizes[-1])).T)
        units.append(np.full(kept.sum(), unit))
    owners = Grouping(np.concatenate(units), grouping.size)
    return np.concatenate(factors), np.concatenate(sizes), owners


@dataclass(frozen=True)
class Sampling:
    """How the sum of the units' squared shifts would vary: its mean is `bias` times the true
    variance, and it is about a multiple of chi-squared on `df`. For several quantities, the sum of
    their variances has `trace_df`."""

    bias: float
    df: float
    trace_df: float


def sampling(
    parts: Sequence[Leverages], gradients: Array, between: Leverages | None = None
) -> Sampling | None:
    """For one quantity, or jointly for several (q, estimates), as by Pustejovsky and Tipton (2018).
    `between` stands for the units' own fixed effects. None if the units are plenty."""
    gradients = gradients[:, : len(parts[0].root)]
    variances, axes = np.linalg.eigh(sum((c := gradients @ part.root) @ c.T for part in parts))
    if not variances[0] > 1e-12 * variances[-1]:
        return None
    gradients, count = (axes / np.sqrt(variances)).T @ gradients, len(gradients)
    parts = [*parts, *filter(None, [between])]
    loadings = [gradients @ part.root @ part.factors.T for part in parts]
    pairs = list(zip(parts, loadings, strict=True))
    shares = sum(part.units.sum(np.sum(z**2, axis=0) * part.inflation) for part, z in pairs)
    if np.sum(shares) ** 2 >= _PLENTY * count * np.sum(shares**2):
        return None
    variances, axes = np.linalg.eigh(sum(z * part.inflation @ z.T for part, z in pairs))
    if not variances[0] > 1e-12:
        return None
    pairs = [(part, (axes / np.sqrt(variances)).T @ z) for part, z in pairs]
    # The covariances (q, q) of each unit's shifts, and then those between the heaviest units.
    single = sum(part.units.sum(z[:, None] * z * part.inflation) for part, z in pairs)
    heaviest = np.argsort(-np.round(shares, 9), kind="stable")[:_MOST_PAIRED]
    moves = np.concatenate([_moves(part, z, heaviest) for part, z in pairs], axis=-1)
    flat = moves.reshape(len(heaviest) * count, -1)
    paired = (flat @ flat.T).reshape(len(heaviest), count, len(heaviest), count).swapaxes(1, 2)
    paired[np.diag_indices(len(heaviest))] = 0
    of_trace = np.sum(single**2) + np.sum(paired**2)
    spread = np.sum(np.trace(single) ** 2) + np.sum(single**2)
    spread += np.sum(np.trace(paired, axis1=2, axis2=3) ** 2) + np.sum(paired * paired.mT)
    df = max(count * (count + 1) / float(spread), 1)
    return Sampling(float(variances.mean()), df, count**2 / float(of_trace))


def _moves(part: Leverages, loadings: Array, units: Array) -> Array:
    """How each of these units' shifts depends on the whole fit's error: (units, q, p)."""
    rows = np.flatnonzero(np.isin(part.units.codes, units))
    members = part.units.codes[rows] == units[:, None]
    return (members[:, None] * (loadings[:, rows] * part.inflation[rows])) @ part.factors[rows]
