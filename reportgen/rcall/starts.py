"""Starting values for glmmTMB, from the fit here."""

import numpy as np

from reportgen.arrays import Array
from reportgen.fitting.fitted import Fitted
from reportgen.inference.variances import variance_components
from reportgen.rcall import code

# glmmTMB's names for each part's coefficients.
COEFFICIENTS = {"m": "beta", "z": "betazi", "d": "betadisp"}


def starting_values(fitted: Fitted) -> dict[str, str]:
    """The coefficients, and for each random term its log SDs and no correlations."""
    structure = fitted.structure
    starts = {
        COEFFICIENTS[part]: _rounded(
            basis.to_original @ fitted.fit.parameters[structure.places[part]], 8
        )
        for part, basis in structure.bases.items()
    }
    components, theta = variance_components(fitted), []
    # A variance of zero has no logarithm.
    least = 0.01 * structure.bases["m"].unit
    for term in fitted.model.designs["m"].random:
        size = len(term.names)
        theta += [np.log(max(next(components).sd or 0, least)) for _ in range(size)]
        theta += [0.0] * (size * (size - 1) // 2)
    starts["theta"] = _rounded(np.array(theta), 2)
    return {key: code.vector(values) for key, values in starts.items() if values}


def _rounded(values: Array, digits: int) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values]
