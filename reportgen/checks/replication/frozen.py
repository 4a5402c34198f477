"""Replicates of new data for a frozen model.

The frozen values miss the truth by the first fit's error. So each replicate is drawn from a truth
of its own, which misses them by as much, and is then scored against the frozen values, as the data
are. Its clusters are new ones.
"""

from functools import cached_property

import numpy as np

from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.events.samplers import Sampler, Uncensored, sampler_of
from reportgen.checks.replication.extrapolation import allowed_shares
from reportgen.checks.replication.frozen_parameters import FrozenParameters
from reportgen.checks.replication.frozen_times import TimesByHorizon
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
        self._allowed = {} if self.structure.is_partial else allowed_shares(frozen, units)

    @cached_property
    def _hazards(self) -> Array:
        return np.exp(self._parameters.log_hazards(self._parameters.values[None])[0])

    @property
    def risks(self) -> Array:
        """Each row's by the horizon, for a model that has one."""
        return -np.expm1(-self._hazards)

    @property
    def has_baseline(self) -> bool:
        """Without a frozen one, the replicates of a Cox model take the new rows' own."""
        return bool(self.frozen.horizon and self.frozen.horizon.baselines)

    @cached_property
    def sampler(self) -> Sampler:
        if self.has_baseline:
            return TimesByHorizon(self.fitted.model, self._hazards)
        return sampler_of(self.fitted) if self.fitted.model.is_survival else Uncensored(self.fitted)

    def replicates(self, indices: Array) -> Batch:
        structure, effects = self.structure, None
        generators = [self.streams.generator(Purpose.REPLICATE, index) for index in indices]
        values = self._parameters.drawn(generators)
        truths = self._parameters.of(values)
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
        if self.has_baseline:
            predictors = predictors._replace(m=self._parameters.log_hazards(values))
        return self._held(self.sampler.draw(predictors, generators), indices)

    def _held(self, responses: Responses, indices: Array) -> FittedBatch:
        """Each data set has cluster modes of its own, and nothing else."""
        structure, y = self.structure, responses.values
        count = len(y) if structure.random else 1
        parameters = np.tile(self.fitted.fit.parameters, (count, 1))
        with np.errstate(all="ignore"):
            start = np.zeros((count, structure.mode_count))
            modes = settle_modes(structure, responses, parameters, start)
        solution = Solution(parameters, modes, np.zeros(count), np.ones(count, bool))
        return self._batch(responses, solution, indices)
