"""The joint log density of the data and the latent values, at its maximum over those values.

It is l + log det(Q) / 2 - u'Qu / 2, where l is the rows' log-likelihood. With no latent values it
is the log-likelihood itself, and its information is exact.
"""

from collections.abc import Mapping
from itertools import combinations_with_replacement

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.derivatives import Depth, Derivatives, key
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.partial.likelihood import CoupledDerivatives
from reportgen.engine.fitting.partial.precision import CoupledPrecision
from reportgen.engine.fitting.precision import Precision, Sensitivity
from reportgen.engine.fitting.random_effects import RandomEffects
from reportgen.engine.fitting.structure import Structure
from reportgen.engine.fitting.terms.prior import Prior


def weights_of(derivatives: Derivatives, parts: tuple[str, ...]) -> dict[str, Array]:
    """Minus the rows' second derivatives, for each pair of predictors that has them."""
    pairs = (a + b for a, b in combinations_with_replacement(parts, 2))
    return {pair: -derivatives[pair] for pair in pairs if pair in derivatives}


def precision_at(
    random: RandomEffects, theta: Array, derivatives: Derivatives, prior: Prior | None = None
) -> Precision:
    """Of the latent values, where the rows have these `derivatives`."""
    if isinstance(derivatives, CoupledDerivatives):
        return CoupledPrecision(random, theta, derivatives, prior)
    return Precision(random, theta, weights_of(derivatives, random.parts), prior)


class Joint:
    """`correction` (B, q) is one more Newton step for the modes, and `inner_error` its decrement.
    `value`, `gradient` and `information` allow for it, and for the `drift` (B, P, q): the modes'
    derivative in the parameters. The `precision` is given where it is already known."""

    def __init__(
        self,
        structure: Structure,
        responses: Responses,
        parameters: Array,
        modes: Array,
        precision: Precision | None = None,
    ) -> None:
        self.structure, self.responses, self.parameters, self.modes = (
            structure,
            responses,
            parameters,
            modes,
        )
        self.theta = structure.theta(parameters)
        depth = Depth.FIXED if structure.is_exact else Depth.LAPLACE
        latent = structure.random.parts if structure.random else ()
        self.derivatives = structure.likelihood.derivatives(
            responses, structure.predictors(parameters, modes), depth, latent
        )
        self.value = self.derivatives[""].sum(axis=-1)
        self.gradient = self._gradient(self.derivatives)
        self.information, coupling = self._fixed_information()
        self.drift, self.correction, self.inner_error = (
            coupling.swapaxes(0, 1),
            modes,
            0 * self.value,
        )
        if structure.random:
            self.precision = precision or precision_at(
                structure.random, self.theta, self.derivatives
            )
            self._maximise_over_modes(coupling)

    @property
    def random(self) -> RandomEffects:
        assert self.structure.random is not None
        return self.structure.random

    def _gradient(self, rows: Mapping[str, Array]) -> Array:
        """Of a sum over rows, given its slopes in the predictors, while the modes are held."""
        structure = self.structure
        gradient = np.zeros(self.parameters.shape)
        for part in structure.bases.keys() & rows.keys():
            gradient[:, structure.places[part]] = structure.bases[part].crossprod(rows[part])
        if random := structure.random:
            sums = {
                k: e.collect(rows[e.part]) for k, e in enumerate(random.effects) if e.part in rows
            }
            for index, (e, f) in enumerate(random.entries):
                if e in sums:
                    effect_modes = self.modes[:, random.effects[f].place]
                    structure.theta(gradient)[:, index] = np.vecdot(sums[e], effect_modes)
        return gradient

    def _fixed_information(self) -> tuple[Array, Array]:
        """The information with the modes held (B, P, P), and the derivative of the modes' score in
        each parameter (P, B, q). Theta's entries are left at zero."""
        structure, derivatives = self.structure, self.derivatives
        batch, places, bases = len(self.parameters), structure.places, structure.bases
        latent = structure.random.parts if structure.random else ()
        information = np.zeros((batch, structure.size, structure.size))
        coupling = np.zeros((structure.size, batch, structure.mode_count))
        if isinstance(derivatives, CoupledDerivatives):
            place, columns = places["m"], bases["m"].of_every_row(structure.rows)[:, None]
            information[:, place, place] = derivatives.information(columns)
            if latent:
                bent = derivatives.curvature_times(columns)
                coupling[place] = -self.random.crossprod(self.theta, bent)
            return information, coupling
        for a, b in combinations_with_replacement(bases, 2):
            if a + b not in derivatives:
                continue
            block = -bases[a].weighted_crossprod(derivatives[a + b], bases[b])
            information[:, places[a], places[b]] = block
            information[:, places[b], places[a]] = block.mT
            for part, other in dict.fromkeys([(a, b), (b, a)]):
                if part in latent:
                    coupling[places[other]] += self.random.weighted_crossprod(
                        self.theta, derivatives[a + b], bases[other].columns, part
                    )
        return information, coupling

    def _maximise_over_modes(self, coupling: Array) -> None:
        random, modes, place = self.random, self.modes, self.structure.places["theta"]
        prior = self.precision.prior
        self._add_scales(coupling[place])
        # What theta does to the modes' score other than through the rows' predictors.
        self._direct = np.zeros((random.parameter_count, *modes.shape))
        scores = [effect.collect(self.derivatives[effect.part]) for effect in random.effects]
        for index, (e, f) in enumerate(random.entries):
            self._direct[index, :, random.effects[f].place] = scores[e]
        for slope in prior.slopes:
            self._direct[slope.entry, :, slope.place] = -slope.change.times(modes[:, slope.place])
            twice = slope.change.log_determinant + np.vecdot(self._direct[slope.entry], modes)
            self.gradient[:, place.start + slope.entry] = twice / 2
        coupling[place] += self._direct

        penalty = prior.precision_times(modes)
        residual = random.crossprod_all(self.theta, self.derivatives) - penalty
        solutions = self.precision.solve(np.concatenate([residual[None], coupling]))
        self.correction, self.drift = solutions[0], solutions[1:].swapaxes(0, 1)
        self.inner_error = np.vecdot(residual, self.correction) / 2
        self.value += self.inner_error + (prior.log_determinant - np.vecdot(modes, penalty)) / 2
        self.gradient += np.vecdot(self.drift, residual[:, None])
        self._absorbed = self.drift @ coupling.transpose(1, 2, 0)
        self.information -= self._absorbed

    def _add_scales(self, coupling: Array) -> None:
        """With the modes held, each entry of L acts as the coefficient of one more column."""
        structure, random = self.structure, self.random
        start, count = structure.places["theta"].start, len(random.entries)
        place, effects = slice(start, start + count), random.effects
        columns = np.stack(
            [effects[e].expand(self.modes[:, effects[f].place]) for e, f in random.entries]
        )
        parts = [effects[e].part for e, _ in random.entries]
        for part, basis in structure.bases.items():
            weighted = self._second_derivatives_times(columns, parts, part)
            block = -basis.crossprod(weighted).swapaxes(0, 1)
            self.information[:, place, structure.places[part]] = block
            self.information[:, structure.places[part], place] = block.mT
            if part in random.parts:
                products = weighted.swapaxes(0, 1) @ columns.transpose(1, 2, 0)
                self.information[:, place, place] -= products * np.equal(parts, part)
                coupling[:count] += random.crossprod(self.theta, weighted, part)

    def _second_derivatives_times(self, columns: Array, parts: list[str], part: str) -> Array:
        """How the rows' scores for one `part` move along columns of the predictors of `parts`."""
        if isinstance(self.derivatives, CoupledDerivatives):
            return -self.derivatives.curvature_times(columns)
        weighted = np.empty(columns.shape)
        for column_part, column, product in zip(parts, columns, weighted, strict=True):
            np.multiply(column, self.derivatives.get(key(column_part, part), 0), out=product)
        return weighted

    def less_half_log_determinant(self, sensitivity: Sensitivity) -> tuple[Array, Array]:
        """For minus half a log determinant: its change as the modes are corrected, and its
        gradient. It moves with theta, and through the weights with the predictors and modes."""
        rows: dict[str, Array] = {}
        for pair, leverage in sensitivity.leverage.items():
            half = leverage / 2
            for part in self.structure.bases:
                if (third := self.derivatives.get(key(*pair, part))) is not None:
                    rows[part] = rows[part] + half * third if part in rows else half * third
        gradient = self._gradient(rows)
        if self.structure.random is None:
            return np.zeros(1), gradient
        self.structure.theta(gradient)[:] -= sensitivity.theta
        in_modes = self.random.crossprod_all(self.theta, rows)
        gradient += np.vecdot(self.drift, in_modes[:, None])
        return np.vecdot(in_modes, self.correction), gradient

    def average_information(self, gradient: Array) -> Array:
        """The information, allowing for the log determinant where it matters: in the variances.

        The average of observed and expected information (Gilmour, Thompson and Cullis 1995) needs
        no traces. It vanishes with a scale, where the curvature is the gradient over it instead.
        Where extra zeros are few, the determinant also has much of the curvature in their share.
        """
        structure, information = self.structure, self.information
        if structure.random is None:
            return information
        place, direct = structure.places["theta"], self._direct
        block = information[:, place, place]
        spread = self.precision.prior.covariance_times(direct)
        block += direct.swapaxes(0, 1) @ spread.transpose(1, 2, 0)
        block /= 2
        scales = np.flatnonzero(self.random.diagonal)
        slopes = np.abs(gradient[:, place] / np.where(self.theta == 0, 1, self.theta))
        block[:, scales, scales] += slopes[:, scales]
        if "d" in structure.bases and "d" not in self.random.parts:
            part_place = structure.places["d"]
            information[:, part_place, part_place] += self._absorbed[:, part_place, part_place] / 2
            information[:, part_place, place] /= 2
            information[:, place, part_place] /= 2
        if "mmzz" in self.derivatives and self.random.parts == ("m",):
            part_place, basis = structure.places["z"], structure.bases["z"]
            bend = self.precision.sensitivity.leverage["mm"] * self.derivatives["mmzz"]
            information[:, part_place, part_place] -= basis.weighted_crossprod(bend, basis) / 2
        return information
