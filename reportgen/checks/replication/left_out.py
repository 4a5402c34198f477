"""Each row scored against what the other rows predict for it.

Where latent values can follow single rows, residuals about the fit shrink with the fitted noise,
down to nothing. Residuals about the prediction keep one scale wherever the noise is estimated. For
a gaussian model the prediction is exact, and for other families it is one Newton step.
"""

from functools import cached_property

import numpy as np

from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.events.batches import LimitedBatch
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.core.arrays import Array
from reportgen.engine.families.derivatives import Depth
from reportgen.engine.fitting.integrators.modes import settle_modes
from reportgen.engine.fitting.precision import Precision

_LEAST_SHARE = 1e-10


class LeftOutBatch(FittedBatch):
    """`plain` holds the same data, each against a fit of its own. The scores do not change."""

    def __init__(self, plain: FittedBatch) -> None:
        self._plain = plain
        self.structure, self.solution = structure, _ = plain.structure, plain.solution
        self.predictors = fitted = plain.predictors
        assert structure.noise is not None
        share = self.noise_share
        score = structure.likelihood.derivatives(plain.responses, fitted, Depth.MODES)["m"]
        predicted = fitted._replace(
            m=fitted.m - score * plain.precision.leverage / share,
            d=structure.noise.widened(fitted.d, 1 / share),
        )
        distribution = structure.likelihood.distribution(predicted)
        Batch.__init__(self, plain.y, distribution, plain.indices, plain.streams, plain.frequencies)

    @cached_property
    def noise_share(self) -> Array:
        return np.maximum(1 - self._plain.cluster_leverage, _LEAST_SHARE)

    @cached_property
    def fit_weight(self) -> Array:
        return self._plain.fit_weight

    @cached_property
    def precision(self) -> Precision:
        return self._plain.precision

    @cached_property
    def cluster_leverage(self) -> Array:
        return np.zeros((1, 1))

    @cached_property
    def shrinkage(self) -> Array:
        return self._plain.shrinkage


def against_own_fit(batch: FittedBatch) -> FittedBatch:
    """`batch` as the checks should see it, given that each data set has its own fit."""
    structure = batch.structure
    if isinstance(batch, LimitedBatch):
        return batch
    if not (structure.random and (structure.random.correlated or structure.noise)):
        return batch
    # A refit's last step only extrapolates the modes, and small noise would magnify the error.
    y, solution, likelihood = batch.y, batch.solution, structure.likelihood
    modes = settle_modes(structure, batch.responses, solution.parameters, solution.modes)
    solution = solution._replace(modes=modes)
    batch = FittedBatch(y, structure, solution, batch.indices, batch.streams, batch.frequencies)
    # Under a bounded link a prediction could be impossible, and a zero part has its own variance.
    plain = likelihood.edge or likelihood.zero_part
    return LeftOutBatch(batch) if structure.noise and not plain else batch
