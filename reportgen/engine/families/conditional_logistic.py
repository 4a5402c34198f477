"""Cases and controls in matched sets. The likelihood is in `fitting/partial/matched.py`."""

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.families import FAMILY_SPECS
from reportgen.engine.families.binomial import Binomial


class ConditionalLogistic(Binomial):
    spec = FAMILY_SPECS["conditional_logistic"]

    def starting_mean(self, y: Array, trials: Array) -> Array:
        return np.full(len(y), 0.5)
