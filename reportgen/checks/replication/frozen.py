"""Replicates of new data for a frozen model.

The frozen values miss the truth by the first fit's error. So each replicate is drawn from a truth
of its own, which misses them by as much, and is then scored against the frozen values, as the data
are. Its clusters are new ones.
"""

from functools import cached_property

import numpy as np

from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.draws import draw_responses
from reportgen.checks.replication.events.samplers import Sampler, Uncensored
from reportgen.checks.replication.extrapolation import allowed_shares
from reportgen.checks.replication.frozen_parameters import FrozenParameters
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.sources import Simulator
from reportgen.checks.replication.streams import Purpose
from reportgen.core.arrays import Array
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.integrators.modes import settle_modes
from reportgen.engine.fitting.newton import Solution
from reportgen.engine.model.frozen import FrozenModel


class Frozen(Simulator):
    target = "unconditional"

    def __init__(self, frozen: FrozenModel, count: int, seed: int) -> None:
        self._parameters = FrozenParameters(frozen)
        super().__init__(self._parameters.fitted(), count, seed)
        self.frozen = frozen
        units = {part: basis.unit for part, basis in self.structure.bases.items()}
        self._allowed = allowed_shares(frozen, units)

    @cached_property
    def sampler(self) -> Sampler:
        return Uncensored(self.fitted)

    def replicates(self, indices: Array) -> Batch:
        structure, effects = self.structure, None
        generators = [self.streams.generator(Purpose.REPLICATE, index) for index in indices]
        truths = self._parameters.drawn(generators)
        if structure.random:
            effects = np.array([rng.standard_normal(structure.mode_count) for rng in generators])
            truths = np.broadcast_to(truths, (len(indices), structure.size))
        predictors = structure.predictors(truths, effects)
        if self._allowed:
            drawn, given = structure.predictors(truths), self.fitted.population_predictors
            excess = {
                part: (1 - share) * (getattr(drawn, part) - getattr(given, part))
                for part, share in self._allowed.items()
            }
            m, z, d = (getattr(predictors, part) - excess.get(part, 0) for part in "mzd")
            predictors = predictors._replace(m=m, z=z, d=d)
        y = draw_responses(structure.likelihood, predictors, generators)
        return self._held(Responses(y), indices)

    def _held(self, responses: Responses, indices: Array) -> FittedBatch:
        """Each data set has cluster modes of its own, and nothing else."""
        structure, y = self.structure, responses.values
        count = len(y) if structure.random else 1
        parameters = np.tile(self.fitted.fit.parameters, (count, 1))
        with np.errstate(all="ignore"):
            start = np.zeros((count, structure.mode_count))
            modes = settle_modes(structure, responses, parameters, start)
        solution = Solution(parameters, modes, np.zeros(count), np.ones(count, bool))
        return FittedBatch(y, structure, solution, indices, self.streams, self.frequencies)
