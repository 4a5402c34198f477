"""A model as the engine sees it: everything but the response and the parameter values."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from reportgen.core.approximations import Approximations
from reportgen.core.arrays import Array
from reportgen.engine.families.derivatives import SHAPES, Depth, Derivatives
from reportgen.engine.families.distribution import Distribution
from reportgen.engine.families.likelihood import Likelihood, Predictors
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.basis import Basis
from reportgen.engine.fitting.noise import Noise, noise_precision
from reportgen.engine.fitting.patterns import Patterns, RowDesign
from reportgen.engine.fitting.precision import Precision
from reportgen.engine.fitting.random_effects import RandomEffects

_CELLS_IN_A_BATCH = 48_000  # each working array then stays in cache
_CELLS_IN_A_SUMMED_BATCH = 200_000
_LARGEST_MIXED_BATCH = 100  # unless it fits in cache
_WORKING_CELLS_IN_A_BATCH = 4_000_000


@dataclass(frozen=True)
class Structure:
    """`bases` has the parts that the model has, keyed "m", "z", "d" and then by shape parameter.
    A parameter vector holds their coefficients, then theta.

    `points` of quadrature integrate each cluster's effects, and one is Laplace's approximation.
    With a `restriction` the likelihood is the restricted one. The mean's coefficients then lie at
    their "joint" mode with the latent values, as in glmmTMB and mgcv, or at the maximum of the
    "profile" likelihood (Cox and Reid 1987). For a gaussian model these are the same.
    With `jeffreys` it has Firth's penalty.
    """

    likelihood: Likelihood
    bases: Mapping[str, Basis]
    random: RandomEffects | None
    rows: int
    points: int = 1
    restriction: Literal["joint", "profile"] | None = None
    noise: Noise | None = None  # of a continuous response whose latent values follow its rows
    jeffreys: bool = False
    _design: RowDesign | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        parts = self.bases, self.random, self.likelihood.trials
        if self._design is None or not self._design.is_of(*parts):
            object.__setattr__(self, "_design", RowDesign(*parts, self.rows))

    @property
    def patterns(self) -> Patterns | None:
        """Those that the likelihood can be summed over, where that saves work."""
        can_sum = self.likelihood.can_be_summed
        return self._design.patterns if self._design and can_sum else None

    @cached_property
    def by_pattern(self) -> "Structure":
        """With a row for each of the `patterns`, and the same parameters and latent values."""
        if (patterns := self.patterns) is None:
            return self
        likelihood = replace(self.likelihood, trials=patterns.trials)
        return replace(
            self,
            likelihood=likelihood,
            bases=patterns.bases,
            random=patterns.random,
            rows=len(patterns.first),
        )

    def summed(self, responses: Responses) -> Responses:
        """The responses as `by_pattern` takes them."""
        if (patterns := self.patterns) is None:
            return self.likelihood.prepared(responses)
        return self.likelihood.summed(responses, patterns.codes, len(patterns.first))

    @cached_property
    def places(self) -> dict[str, slice]:
        sizes = {part: basis.size for part, basis in self.bases.items()}
        sizes["theta"] = self.random.parameter_count if self.random else 0
        ends = np.cumsum(list(sizes.values())).tolist()
        return {part: slice(end - sizes[part], end) for part, end in zip(sizes, ends, strict=True)}

    @property
    def size(self) -> int:
        return self.places["theta"].stop

    @property
    def mode_count(self) -> int:
        return self.random.size if self.random else 0

    @cached_property
    def is_gaussian(self) -> bool:
        """Whether the log-likelihood is quadratic in the latent values, so Laplace is exact."""
        in_mean = self.random is None or self.random.parts == ("m",)
        return self.likelihood.is_quadratic and in_mean

    @property
    def is_partial(self) -> bool:
        """Whether a baseline has been conditioned away, which couples the rows."""
        return self.likelihood.family.spec.baseline

    @property
    def is_exact(self) -> bool:
        """Whether `evaluate` gives the exact information."""
        return self.random is None and self.restriction is None and not self.jeffreys

    @cached_property
    def _working_cells(self) -> int:
        """In the arrays that the fit of one data set works on."""
        working = self.rows * self.size + 4 * self.size**2 + 1
        if random := self.random:
            working += random.layout.cells if random.layout else 0
            working += 4 * (random.size - random.drawn) * (self.rows + random.size)
        return working

    @cached_property
    def approximations(self) -> Approximations:
        return Approximations.for_size(self.rows, self._working_cells)

    @cached_property
    def batch_size(self) -> int:
        """How many data sets to fit together, which changes no result."""
        if self.is_large:  # its short cuts are written for one data set
            return 1
        size = _CELLS_IN_A_BATCH // self.rows
        if self.random and size > 4:  # each step has many more calls to share among the data sets
            size = max(size, min(2 * size, _LARGEST_MIXED_BATCH))
        return max(1, min(size, _WORKING_CELLS_IN_A_BATCH // self._working_cells, 250))

    @property
    def replicate_batch_size(self) -> int:
        """For replicates. Their fits work on the patterns, and only their checks on the rows."""
        most = 1 if self.is_large else _CELLS_IN_A_SUMMED_BATCH // self.rows
        return max(self.batch_size, min(self.by_pattern.batch_size, most))

    @property
    def is_large(self) -> bool:
        return self.approximations.large

    def theta(self, parameters: Array) -> Array:
        return parameters[..., self.places["theta"]]

    def units(self, parameters: Array) -> Array:
        """A notable change in each parameter: 1, or for a large scale, a share of its size."""
        units = np.ones(parameters.shape)
        if self.random:
            count = len(self.random.entries)
            self.theta(units)[..., :count] = np.fmax(
                abs(self.theta(parameters)[..., :count]) / 2, 1
            )
        return units

    def predictors(self, parameters: Array, modes: Array | None = None) -> Predictors:
        """Without `modes`, each predictor is its fixed part."""
        parts = dict.fromkeys("zd", np.zeros((*parameters.shape[:-1], 1)))
        for part, basis in self.bases.items():
            parts[part] = basis.predict(parameters[..., self.places[part]])
        if parts["m"].shape[-1] == 1:
            parts["m"] = np.repeat(parts["m"], self.rows, axis=-1)
        shapes = tuple(parts[part] for part in SHAPES if part in parts)
        fixed = Predictors(parts["m"], parts["z"], parts["d"], shapes)
        return fixed if modes is None else self.with_modes(fixed, self.theta(parameters), modes)

    def row_derivatives(self, responses: Responses, parameters: Array, modes: Array) -> Derivatives:
        """Of each row's log-likelihood, up to the second."""
        predictors = self.predictors(parameters, modes)
        return self.likelihood.derivatives(responses, predictors, Depth.FIXED)

    def distribution(self, parameters: Array, modes: Array) -> Distribution:
        """Of every row, under each data set's `parameters` (B, P) and `modes` (B, q)."""
        patterns, summed = self.patterns, self.by_pattern
        if patterns is None or summed.rows > _CELLS_IN_A_BATCH:  # its tables would be too large
            return self.likelihood.distribution(self.predictors(parameters, modes))
        predictors = summed.predictors(parameters, modes)
        return summed.likelihood.distribution_by_pattern(predictors, patterns.codes)

    def with_modes(self, fixed: Predictors, theta: Array, modes: Array) -> Predictors:
        if (random := self.random) is None:
            return fixed
        moved = {p: getattr(fixed, p) + random.predict(theta, modes, p) for p in random.parts}
        return fixed._replace(**moved)

    def noise_share(self, parameters: Array, modes: Array) -> Array:
        """Of the variance that the other rows leave in each row, the family's own share: (B, n)."""
        assert self.random is not None
        weight = noise_precision(self.likelihood, self.predictors(parameters, modes))
        leverage = Precision(self.random, self.theta(parameters), weight).leverage
        return np.maximum(1 - weight * leverage, 1e-12)
