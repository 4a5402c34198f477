"""Fit a model again to a batch of data sets that are like the observed one."""

import numpy as np

from reportgen.arrays import Array
from reportgen.fitting.newton import Objective, Solution, maximise
from reportgen.fitting.starts import cold_starts
from reportgen.fitting.structure import Structure


def refit(structure: Structure, y: Array, start: Array, modes: Array, tolerance: float) -> Solution:
    """From `start` (B, P) and `modes` (B, q). A data set that fails from there is tried once more,
    from the plainest start that it has of its own."""
    solution = maximise(Objective(structure, y), start, modes, tolerance)
    failed = np.flatnonzero(~solution.converged)
    if len(failed) and not structure.likelihood.gaps:
        fresh = np.array([cold_starts(structure, own)[-1] for own in y[failed]])
        again = maximise(Objective(structure, y[failed]), fresh, 0 * modes[failed], tolerance, 200)
        for whole, part in zip(solution, again, strict=True):
            whole[failed] = part
    return solution
