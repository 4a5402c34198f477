"""Where replicates come from, for each replication target."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.events.batches import batch_kind
from reportgen.checks.replication.events.samplers import Sampler, Uncensored, sampler_of
from reportgen.checks.replication.left_out import against_own_fit
from reportgen.checks.replication.marginal import Marginal
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.streams import OBSERVED, Purpose, Streams
from reportgen.core.arrays import Array
from reportgen.engine.families.distribution import Distribution
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.integrators.modes import SharedStart
from reportgen.engine.fitting.newton import Solution
from reportgen.engine.fitting.refit import refit
from reportgen.engine.fitting.starts import warm_start
from reportgen.inputs.config import Target

REFIT_TOLERANCE = 1e-3
_MOST_FREQUENCIES = 40


def single_counts(distribution: Distribution, y: Array) -> int:
    """How many of the smallest counts to tabulate one by one. None, where most are larger.

    The fit decides. A table cut to suit the data would suit them better than the replicates.
    """
    with np.errstate(all="ignore"):
        frequencies = distribution.place(y[None], _MOST_FREQUENCIES).frequencies
    assert frequencies is not None
    most, nearly_all = np.searchsorted(np.cumsum(frequencies[0]) / len(y), [0.75, 0.99])
    return 0 if most >= _MOST_FREQUENCIES else int(min(nearly_all + 2, _MOST_FREQUENCIES))


class ReplicateSource(ABC):
    """Replicates, numbered from 1, to be asked for `batch_size` at a time. The first `count` are
    always measured. A simulator can give any number more."""

    target: Target
    count: int
    batch_size: int

    @abstractmethod
    def observed(self) -> Batch: ...

    def prepare(self) -> None:  # noqa: B027
        """Work out what all replicates share, so that each worker need not."""

    @abstractmethod
    def replicates(self, indices: Array) -> Batch:
        """The batch leaves out any replicate whose refit failed."""

    @property
    @abstractmethod
    def seconds(self) -> float:
        """A rough guess of the serial time for `count` replicates and their checks."""


class Simulator(ReplicateSource):
    """Replicates that keep the covariates, offsets, trials and clusters of a fitted model."""

    def __init__(self, fitted: Fitted, count: int, seed: int) -> None:
        self.fitted, self.count = fitted, count
        self.structure = fitted.structure
        self.batch_size = self.structure.replicate_batch_size
        model = fitted.model
        self.streams = Streams(seed, f"{model.spec.family} {self.structure.likelihood.zero_part}")
        distribution = fitted.row_distribution()
        y = model.response.values
        self.frequencies = single_counts(distribution, y) if model.family.counts else 0

    @cached_property
    def sampler(self) -> Sampler:
        return sampler_of(self.fitted)

    def prepare(self) -> None:
        _ = self.sampler

    @property
    def seconds(self) -> float:
        return self.count * (self.structure.rows + 100) * (2e-6 if self.structure.random else 6e-7)

    def observed(self) -> Batch:
        batch = self._held(self.fitted.responses, np.array([OBSERVED]))
        return against_own_fit(batch) if isinstance(batch, FittedBatch) else batch

    def draw(self, indices: Array, purpose: Purpose, new_clusters: bool) -> tuple[Responses, Array]:
        """With the spherical random effects (B, q) that they were drawn with."""
        structure, fit = self.structure, self.fitted.fit
        effects, predictors = np.tile(fit.modes, (len(indices), 1)), self.fitted.predictors
        generators = [self.streams.generator(purpose, index) for index in indices]
        if new_clusters and structure.random:
            normals = np.array([rng.standard_normal(structure.random.drawn) for rng in generators])
            effects = structure.random.draw(structure.theta(fit.parameters), fit.modes, normals)
            predictors = structure.predictors(fit.parameters[None], effects)
        return self.sampler.draw(predictors, generators), effects

    def _held(self, responses: Responses, indices: Array) -> Batch:
        return self._at_estimates(responses, indices, self.fitted.fit.modes[None])

    def _at_estimates(self, responses: Responses, indices: Array, modes: Array) -> Batch:
        value = np.array([self.fitted.log_likelihood_kernel])
        solution = Solution(self.fitted.fit.parameters[None], modes, value, np.ones(1, bool))
        return self._batch(responses, solution, indices)

    def _batch(self, responses: Responses, solution: Solution, indices: Array) -> FittedBatch:
        rest = self.structure, solution, indices, self.streams
        if isinstance(self.sampler, Uncensored):
            return FittedBatch(responses.values, *rest, self.frequencies)
        return batch_kind(self.fitted)(responses, *rest)


class Refit(Simulator):
    target = "refit"

    @cached_property
    def _start(self) -> Array:
        fit = self.fitted.fit
        return warm_start(self.structure, fit.parameters[None], fit.modes[None])

    @cached_property
    def _shared(self) -> SharedStart | None:
        return SharedStart.of(self.structure, self._start)

    def prepare(self) -> None:
        _ = self._shared, self.sampler

    def replicates(self, indices: Array) -> FittedBatch:
        drawn, effects = self.draw(indices, Purpose.REPLICATE, new_clusters=True)
        drawn = self.structure.likelihood.prepared(drawn)
        start = np.repeat(self._start, len(drawn), axis=0)
        solution = refit(self.structure, drawn, start, effects, REFIT_TOLERANCE, self._shared)
        kept = solution.converged
        if not kept.all():
            drawn, indices = drawn[kept], indices[kept]
            solution = Solution(*(s[kept] for s in solution))
        batch = self._batch(drawn, solution, indices)
        return against_own_fit(batch) if len(drawn) else batch


class Conditional(Simulator):
    target = "conditional"

    def replicates(self, indices: Array) -> Batch:
        return self._held(self.draw(indices, Purpose.CONDITIONAL, new_clusters=False)[0], indices)


class Unconditional(Simulator):
    target = "unconditional"

    @cached_property
    def _marginal(self) -> Marginal:
        return Marginal(self.fitted)

    def replicates(self, indices: Array) -> Batch:
        return self._held(self.draw(indices, Purpose.REPLICATE, new_clusters=True)[0], indices)

    def _held(self, responses: Responses, indices: Array) -> Batch:
        if (random := self.structure.random) is None or not random.drawn:
            return super()._held(responses, indices)
        if not isinstance(self.sampler, Uncensored):  # these are scored for an average cluster
            return self._at_estimates(responses, indices, random.held(self.fitted.fit.modes[None]))
        return Batch(responses.values, self._marginal, indices, self.streams, self.frequencies)


SIMULATORS: dict[Target, type[Refit | Conditional | Unconditional]] = {
    source.target: source for source in (Refit, Conditional, Unconditional)
}
