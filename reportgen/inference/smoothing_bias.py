"""What intervals must add to a covariance that takes each smooth's penalty as right.

A penalty flattens its curve, and a predictor that resembles the curve takes up the rest (Rice 1986;
Dupont, Wood and Augustin 2022). The model's interval allows for the smoothness being estimated, and
the robust interval does not trust the penalty at all. Each adds to the variance what the estimates
would gain under a weaker penalty, and the square of how far they would move. Both come from the
likelihood's quadratic approximation at the fit, so neither needs a refit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.random_effects import SmoothBlock
from reportgen.inference.covariance import estimate_count, positive_part
from reportgen.inference.smooth_posterior import column_information, smoothness_uncertainty

# A smooth with less signal than this, as a share of the noise, is straight for every purpose.
_LEAST_SIGNAL = 1e-3
# With no penalty, a bend that the data cannot see may still have a root mean square of only about
# this many notable changes. That keeps finite the interval of a predictor that the smooth spans.
_LARGEST_BEND = 3.0


@dataclass(frozen=True)
class SmoothingBias:
    """Without the penalties, the estimates' covariance would have this `extra` (E, E), and they
    would move by `shift` (E,). `penalised` is their covariance as fitted."""

    extra: Array
    shift: Array
    penalised: Array

    @np.errstate(all="ignore")
    def widened(self, errors: Array, gradients: Array) -> Array:
        """Robust `errors` (k,) of these quantities (k, E), as root mean squared errors. Where they
        exceed the model's, so would the extra variance."""
        extra, fitted = (np.vecdot(gradients @ c, gradients) for c in (self.extra, self.penalised))
        ratios = np.where(fitted > 0, np.maximum(errors**2 / fitted, 1), 1)
        return np.sqrt(errors**2 + ratios * np.maximum(extra, 0) + (gradients @ self.shift) ** 2)

    def widened_jointly(self, covariance: Array, gradients: Array) -> Array:
        """The same for their robust `covariance` (k, k)."""
        fitted, shifts = gradients @ self.penalised @ gradients.T, gradients @ self.shift
        ratio = max(np.trace(np.linalg.pinv(fitted) @ covariance) / len(fitted), 1)
        return covariance + ratio * gradients @ self.extra @ gradients.T + np.outer(shifts, shifts)


def smoothing_bias(fitted: Fitted, covariance: Array) -> SmoothingBias:
    """Each term is freed from the penalties of the smooths that share no variable with it. Its own
    smooth keeps its penalty, which can only flatten an effect, and not make one."""
    extra, shift = np.zeros(covariance.shape), np.zeros(len(covariance))
    for part in _parts(fitted):
        for freed, projection in _projections(fitted, part):
            bends, to_terms = part.bends(freed), np.zeros((len(shift), len(projection)))
            to_terms[part.places] = projection
            columns, drift = part.columns[bends.places], to_terms @ bends.drift
            size = _LARGEST_BEND * fitted.structure.bases[part.name].unit
            bound = columns @ columns.T / (columns.shape[1] * size**2)
            unpenalised = _inverse(bends.information + bound)
            extra += drift @ positive_part(unpenalised - bends.covariance) @ drift.T
            shift += drift @ unpenalised @ part.pull[bends.places]
    return SmoothingBias(extra, shift, covariance)


def smoothness_allowance(fitted: Fitted) -> Array:
    """What the estimates' covariance (E, E) gains because each smoothness is estimated."""
    allowance = np.zeros((estimate_count(fitted.structure),) * 2)
    for part in _parts(fitted):
        for block in part.smooths:
            bends = part.bends([block])
            scale, modes = fitted.theta[block.theta], fitted.fit.modes[_modes_of(fitted, block)]
            score = bends.information @ (scale * modes) + part.pull[bends.places]
            uncertainty = smoothness_uncertainty(bends.information, score, abs(scale))
            allowance[np.ix_(part.places, part.places)] += bends.drift @ uncertainty @ bends.drift.T
    return allowance


@dataclass(frozen=True)
class _Bends:
    """The penalised coefficients of some smooths, at these `places` in their part. `information`
    is the data's alone, with the part's other coefficients free to adjust, by `drift` (c, k)."""

    places: Array
    covariance: Array
    information: Array
    drift: Array


@dataclass(frozen=True)
class _Part:
    """One predictor's `columns` (c, n), the fixed and then the penalised, at these `places` among
    the estimates. `owners` has the index in theta of each column's `scales`, or -1 if it is fixed.
    `pull` is the data's score, which the penalties balance."""

    name: str
    smooths: Sequence[SmoothBlock]
    places: Array
    columns: Array
    owners: Array
    scales: Array
    covariance: Array
    pull: Array

    def bends(self, smooths: Sequence[SmoothBlock]) -> _Bends:
        places = np.flatnonzero(np.isin(self.owners, [block.theta for block in smooths]))
        covariance = self.covariance[np.ix_(places, places)]
        precision = _inverse(covariance)
        information = positive_part(precision - np.diag(self.scales[places] ** -2))
        return _Bends(places, covariance, information, self.covariance[:, places] @ precision)


def _parts(fitted: Fitted) -> Iterator[_Part]:
    """Each predictor that has smooths, as if the others were known."""
    structure, random = fitted.structure, fitted.structure.random
    for name in dict.fromkeys(block.part for block in fitted.smooth_blocks):
        assert random is not None
        smooths = [block for block in fitted.smooth_blocks if block.part == name]
        basis, derivatives = structure.bases[name], fitted.row_derivatives()
        fixed = basis.of_every_row(structure.rows)
        columns = np.vstack([fixed, *(block.scale * block.term.matrix.T for block in smooths)])
        modes = [_modes_of(fitted, block) for block in smooths]
        places = np.r_[
            structure.places[name], np.concatenate(modes) + structure.size - random.drawn
        ]
        entries, theta = [block.theta for block in smooths], fitted.theta[None].copy()
        owners = np.repeat([-1, *entries], [basis.size, *map(len, modes)])
        theta[0, entries] = 0
        information = column_information(fitted, theta, derivatives, [(name, columns)])
        # The penalty of a straight smooth is infinite, and would leave no trace of the information.
        totals = np.bincount(owners + 1, np.abs(np.diag(information)))[owners + 1]
        least = np.sqrt(_LEAST_SIGNAL / np.maximum(totals, 1))
        scales = np.where(owners < 0, np.inf, np.maximum(np.abs(fitted.theta[owners]), least))
        covariance = _inverse(information + np.diag(scales**-2))
        pull = columns @ np.broadcast_to(derivatives[name][0], structure.rows)
        yield _Part(name, smooths, places, columns, owners, scales, covariance, pull)


def _modes_of(fitted: Fitted, block: SmoothBlock) -> Array:
    assert fitted.structure.random is not None
    return np.r_[fitted.structure.random.effects[block.effect].place]


def _projections(fitted: Fitted, part: _Part) -> Iterator[tuple[list[SmoothBlock], Array]]:
    """Each set of smooths from which some terms are freed, with the projection (c, c) of the part's
    coefficients on those terms. A term that no smooth contains is measured from those that one
    does, so that no coding of it can matter."""
    basis, design = fitted.structure.bases[part.name], fitted.model.designs[part.name]
    by_variables: dict[frozenset[str], list[int]] = {}
    for term in design.terms:
        variables = frozenset(term.variables)
        if variables and any(variables <= set(block.term.variables) for block in part.smooths):
            by_variables.setdefault(variables, []).extend(set(term.columns) & set(basis.kept))
    places = [column for columns in by_variables.values() for column in columns]
    spread = basis.nearest((design.matrix - design.matrix.mean(axis=0))[:, places].T + basis.offset)
    spread /= np.maximum(np.linalg.norm(spread, axis=1, keepdims=True), 1e-300)
    coordinates, fixed = np.linalg.pinv(spread.T, 1e-9), slice(basis.size)
    projection = np.zeros(part.covariance.shape)
    projection[fixed, fixed] = np.eye(basis.size) - spread.T @ coordinates
    yield list(part.smooths), projection
    for variables, columns in by_variables.items():
        if freed := [b for b in part.smooths if variables.isdisjoint(b.term.variables)]:
            same = [b.theta for b in part.smooths if variables == set(b.term.variables)]
            projection, chosen = np.diag(1.0 * np.isin(part.owners, same)), np.isin(places, columns)
            projection[fixed, fixed] = spread[chosen].T @ coordinates[chosen]
            yield freed, projection


def _inverse(matrix: Array) -> Array:
    """Of a symmetric one whose rows may differ greatly in size, in its positive directions."""
    units = np.sqrt(np.maximum(np.abs(np.diag(matrix)), 1e-150))
    sizes, axes = np.linalg.eigh(matrix / np.outer(units, units))
    kept = sizes > 1e-12
    axes = axes[:, kept] / units[:, None]
    return axes / sizes[kept] @ axes.T
