"""A model as the engine sees it: everything but the response and the parameter values."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.arrays import Array
from reportgen.families.likelihood import Likelihood, Predictors
from reportgen.fitting.basis import Basis
from reportgen.fitting.random_effects import RandomEffects

_CELLS_IN_A_BATCH = 48_000  # each working array then stays in cache
_MOST_WORKING_CELLS = 4_000_000


@dataclass(frozen=True)
class Structure:
    """`bases` has the parts that the model has, keyed "m", "z" and "d" in that order. A parameter
    vector holds their coefficients, then theta."""

    likelihood: Likelihood
    bases: Mapping[str, Basis]
    random: RandomEffects | None
    rows: int

    @cached_property
    def places(self) -> dict[str, slice]:
        sizes = {part: basis.size for part, basis in self.bases.items()}
        sizes["theta"] = len(self.random.entries) if self.random else 0
        ends = np.cumsum(list(sizes.values())).tolist()
        return {part: slice(end - sizes[part], end) for part, end in zip(sizes, ends, strict=True)}

    @property
    def size(self) -> int:
        return self.places["theta"].stop

    @property
    def mode_count(self) -> int:
        return self.random.size if self.random else 0

    @property
    def batch_size(self) -> int:
        """How many data sets to fit together. It depends on the model alone, and so do results."""
        crossed = self.mode_count * self.random.border_size if self.random else 0
        working = self.rows * self.size + 4 * crossed + 4 * self.size**2 + 1
        return max(1, min(_CELLS_IN_A_BATCH // self.rows, _MOST_WORKING_CELLS // working, 250))

    def theta(self, parameters: Array) -> Array:
        return parameters[..., self.places["theta"]]

    def predictors(self, parameters: Array, modes: Array | None = None) -> Predictors:
        """Without `modes`, the mean's predictor is its fixed part."""
        batch = parameters.shape[:-1]
        parts = dict.fromkeys("zd", np.zeros((*batch, 1)))
        for part, basis in self.bases.items():
            parts[part] = basis.predict(parameters[..., self.places[part]])
        if self.random and modes is not None:
            parts["m"] = parts["m"] + self.random.predict(self.theta(parameters), modes)
        if parts["m"].shape[-1] == 1:
            parts["m"] = np.repeat(parts["m"], self.rows, axis=-1)
        return Predictors(**parts)
