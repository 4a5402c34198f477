"""Under separation, the checks see only the rows that the fit does not predict perfectly.

The other rows' residuals are zero in the limit, in the data and in every replicate. What is left of
them is where the optimiser stopped, which differs between a fit and a refit, and looks like misfit.
"""

from dataclasses import replace

import numpy as np

from reportgen.checks.replication.sources import SIMULATORS
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.engine.fitting import fit_model
from reportgen.engine.model.subset import subset
from reportgen.inference.covariance import moves_freely

_CERTAIN = 0.999
_FEWEST_SPARE_ROWS = 3


def separated_rows(subject: Subject) -> Array:
    """Which rows, (n,), have been made certain by coefficients with no finite estimate."""
    fitted, unbounded = subject.fitted, np.zeros(len(subject.y), bool)
    if fitted is None or not fitted.fit.flat.size:
        return unbounded
    structure = fitted.structure
    for part in structure.bases.keys() & {"m", "z"}:
        gradients = np.zeros((structure.rows, structure.size))
        gradients[:, structure.places[part]] = structure.bases[part].columns.T
        unbounded |= moves_freely(fitted, gradients)
    with np.errstate(all="ignore"):
        placed = subject.observed.placement
        if not subject.limited:
            placed = fitted.row_distribution().place(subject.y[None])
    return unbounded & (placed.at_most - placed.below > _CERTAIN)[0]


def is_saturated(subject: Subject) -> bool:
    """Whether the fit has a coefficient for each row, and so matches them all."""
    if (fitted := subject.fitted) is None or subject.frozen:
        return False
    return fitted.structure.bases["m"].size >= len(subject.y)


def without_rows(subject: Subject, separated: Array) -> Subject | None:
    """The model fitted to the other rows, which is the limit of its fit to them all. None if they
    are too few to check."""
    assert subject.fitted is not None
    model, config = subset(subject.fitted.model, ~separated), subject.config
    rows = len(model.frame)
    if not rows:
        return None
    coefficients = sum(np.linalg.matrix_rank(design.matrix) for design in model.designs.values())
    if rows < coefficients + _FEWEST_SPARE_ROWS or not np.ptp(model.response.values / model.trials):
        return None
    fitted = fit_model(model)
    source = SIMULATORS[config.replication](fitted, subject.source.count, config.seed)
    return replace(subject, source=source)
