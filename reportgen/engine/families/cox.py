"""Proportional hazards. `mu` is a row's hazard relative to a baseline that is no parameter.

The likelihood, and the baseline that a distribution needs, are in `fitting/partial/cox.py`.
"""

from collections.abc import Iterator

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.families import FAMILY_SPECS
from reportgen.engine.families.accelerated_time import Exponential
from reportgen.engine.families.base import Violation


class Cox(Exponential):
    """On the clock of its own cumulative hazard, a row's time is exponential."""

    spec = FAMILY_SPECS["cox"]
    on_log_scale = False
    location_scale = False

    def violations(self, y: Array, trials: Array) -> Iterator[Violation]:
        yield Violation(y < 0, "negative times")

    def starting_mean(self, y: Array, trials: Array) -> Array:
        return np.ones(len(y))
