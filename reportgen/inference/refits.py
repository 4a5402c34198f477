"""How the estimates shift when the model is fitted again without each unit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.core.approximations import JACKKNIFE_SETS
from reportgen.core.arrays import Array
from reportgen.core.parallel import Workers
from reportgen.core.parallel.progress import activity
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.estimate import FLAT_CURVATURE, at_modes
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.fitting.integrators.joint import Joint
from reportgen.engine.fitting.newton import Objective, maximise
from reportgen.engine.fitting.starts import warm_start
from reportgen.engine.fitting.structure import Structure
from reportgen.inference.covariance import estimates_of, variance_parameters
from reportgen.inference.leverage import Leverages, unbarred_derivatives

_TOLERANCE = 1e-5
_LONGEST_ONE_STEP = 1.0  # in standard errors
_LEAST_INFORMATION_LEFT = 0.5
_MOST_REFITTED, _NOTABLE_SHIFT = 25, 0.15  # units, and standard errors

# The shifts (G, estimates), and by unit the directions (P, r) that have no estimate without it.
Shifts = tuple[Array, dict[int, Array]]
# Parameters (B, P), modes (B, q), and those directions.
_Refitted = tuple[Array, Array, dict[int, Array]]


def by_refits(fitted: Fitted, codes: Array, name: str, workers: Workers) -> Shifts:
    count, size = int(codes.max()) + 1, fitted.structure.batch_size
    batches = [range(start, min(start + size, count)) for start in range(0, count, size)]
    seconds, parts = count * (fitted.structure.rows + 100) * 1e-6 * fitted.structure.points, []
    by = f" by {name}" if name else ""
    with activity(f"robust intervals for {fitted.model.name}{by}", len(batches)) as advance:
        for part in workers.map(Refits.without, Refits.of(fitted, codes), batches, seconds=seconds):
            parts.append(part)
            advance(1)
    lost = {unit: flat for _, by_unit in parts for unit, flat in by_unit.items()}
    return np.concatenate([shifts for shifts, _ in parts]), lost


@np.errstate(all="ignore")
def by_one_step(fitted: Fitted, grouping: Grouping, leverages: dict[str, Leverages]) -> Shifts:
    """One Newton step from the full fit, for a model with no latent terms. For a linear model that
    is exact, and for its rows it gives the HC3 covariance."""
    scores = grouping.sum(fitted.row_scores(unbarred_derivatives(fitted))).T
    shifts, lost = -scores @ fitted.fit.covariance, dict[int, list[Array]]()
    for part in leverages.values():
        # The full covariance has the ties between the parts, and the leverages add the rest.
        shifts += part.without_each(scores) + scores @ part.root @ part.root.T
        for unit, direction in part.lost():
            lost.setdefault(unit, []).append(direction)
    flat = {unit: np.linalg.qr(np.transpose(each)).Q for unit, each in lost.items()}
    shifts = np.nan_to_num(shifts)
    if fitted.structure.is_partial:
        _refit_the_heaviest(fitted, grouping, shifts)
    return shifts, flat


def _refit_the_heaviest(fitted: Fitted, grouping: Grouping, shifts: Array) -> None:
    """A long survivor can be most of its last risk sets, and one step then falls well short. So the
    largest `shifts` are overwritten by those of refits, where these have an estimate."""
    sizes = np.vecdot(shifts @ np.linalg.pinv(fitted.fit.covariance, hermitian=True), shifts)
    heaviest = np.argsort(-sizes.round(9), kind="stable")[:_MOST_REFITTED]
    heaviest = heaviest[sizes[heaviest] > _NOTABLE_SHIFT**2].tolist()
    for start in range(0, len(heaviest), size := fitted.structure.batch_size):
        moved, lost = Refits(fitted, grouping.codes).without(
            batch := heaviest[start : start + size]
        )
        for unit, shift in zip(batch, moved, strict=True):
            shifts[unit] = shifts[unit] if unit in lost else shift


@dataclass(frozen=True)
class Refits:
    """`codes` (n,) put each row in a unit or set. Where one Newton step will do for a refit,
    `information_error` is what the engine's approximate information lacks at the full fit."""

    fitted: Fitted
    codes: Array
    information_error: Array | None = None

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, fitted: Fitted, codes: Array) -> "Refits":
        structure, fit = fitted.structure, fitted.fit
        plain = not (fit.flat.size or structure.likelihood.edge or structure.noise)
        if not (plain and structure.is_large and codes.max() + 1 >= JACKKNIFE_SETS):
            return cls(fitted, codes)
        point = at_modes(structure, fitted.responses, fit.parameters, fit.modes)
        return cls(fitted, codes, np.linalg.inv(fit.covariance) - point.information[0])

    @np.errstate(all="ignore")
    def without(self, batch: Sequence[int]) -> tuple[Array, dict[int, Array]]:
        """The shifts of the estimates, and the directions that some units leave with none."""
        fit, structure = self.fitted.fit, self.fitted.structure
        kept = self.codes != np.array(batch)[:, None]
        objective = Objective(structure, self.fitted.responses.reweighted(kept))
        parameters, modes, lost = self._by_one_step(objective) or self._in_full(objective, batch)
        moved = estimates_of(structure, parameters, modes)
        _align_signs(structure, moved, fit.parameters)
        return np.nan_to_num(moved - estimates_of(structure, fit.parameters, fit.modes)), lost

    def _by_one_step(self, objective: Objective) -> _Refitted | None:
        """None unless the step is short, and the rows that remain still inform every direction."""
        if self.information_error is None:
            return None
        fit = self.fitted.fit
        point = objective.at(np.zeros(1, int), fit.parameters[None], fit.modes[None], settle=True)
        if not np.isfinite(point.value[0]):
            return None
        information = point.information[0] + self.information_error
        if np.linalg.eigvals(fit.covariance @ information).real.min() < _LEAST_INFORMATION_LEFT:
            return None
        step = np.linalg.solve(information, point.gradient[0])
        if np.max(step**2 / np.diag(fit.covariance)) > _LONGEST_ONE_STEP**2:
            return None
        return point.parameters + step, point.modes + step @ point.drift, {}

    def _in_full(self, objective: Objective, batch: Sequence[int]) -> _Refitted:
        structure, fit, responses = objective.structure, self.fitted.fit, objective.responses
        start = warm_start(self.fitted.structure, fit.parameters[None], fit.modes[None])
        starts = np.repeat(start, len(batch), axis=0), np.tile(fit.modes, (len(batch), 1))
        solution = maximise(objective, *starts, _TOLERANCE)
        information = np.nan_to_num(
            Joint(structure, responses, solution.parameters, solution.modes).information
        )
        free = np.flatnonzero(~variance_parameters(structure))
        curvature, axes = np.linalg.eigh(information[:, free[:, None], free])
        flat = (np.abs(curvature) < FLAT_CURVATURE) | ~np.isfinite(solution.value)[:, None]
        lost = {
            unit: np.eye(structure.size)[:, free] @ axes[k][:, flat[k]]
            for k, unit in enumerate(batch)
            if flat[k].any()
        }
        return solution.parameters, solution.modes, lost


def _align_signs(structure: Structure, moved: Array, parameters: Array) -> None:
    """A column of L can change its sign without changing the model."""
    if random := structure.random:
        theta, full = structure.theta(moved), structure.theta(parameters)
        diagonal = [random.entries.index((f, f)) for _, f in random.entries]
        theta[:, : len(diagonal)] *= np.where(theta[:, diagonal] * full[diagonal] < 0, -1, 1)
