"""Fit a model again to a batch of data sets that are like the observed one."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Array
from reportgen.fitting.integration import can_use_quadrature
from reportgen.fitting.newton import Objective, Solution, maximise
from reportgen.fitting.starts import cold_starts
from reportgen.fitting.structure import Structure

_POINTS = (15, 7, 5)  # by the number of a cluster's effects


def refit(structure: Structure, y: Array, start: Array, modes: Array, tolerance: float) -> Solution:
    """From `start` (B, P) and `modes` (B, q). A data set that fails from there is tried once more,
    from the plainest start that it has of its own."""
    solution = maximise(Objective(structure, y), start, modes, tolerance)
    if structure.likelihood.family.discounts_outliers and can_use_quadrature(structure):
        _retry_by_quadrature(structure, y, start, modes, tolerance, solution)
    failed = np.flatnonzero(~solution.converged)
    if len(failed) and not structure.likelihood.gaps:
        fresh = np.array([cold_starts(structure, own)[-1] for own in y[failed]])
        again = maximise(Objective(structure, y[failed]), fresh, 0 * modes[failed], tolerance, 200)
        for whole, part in zip(solution, again, strict=True):
            whole[failed] = part
    return solution


def _retry_by_quadrature(
    structure: Structure, y: Array, start: Array, modes: Array, tolerance: float, solution: Solution
) -> None:
    """A cluster whose rows pull apart can have no curvature at its mode. Laplace's approximation
    has a pole there, which the likelihood does not have. Mends `solution` in place."""
    if len(failed := np.flatnonzero(~solution.converged)):
        assert structure.random is not None
        points = max(structure.points + 2, _POINTS[len(structure.random.grouped) - 1])
        finer = replace(structure, points=points, restriction=structure.restriction and "profile")
        again = maximise(Objective(finer, y[failed]), start[failed], modes[failed], tolerance)
        for whole, part in zip(solution, again, strict=True):
            whole[failed] = part
