"""Where quadrature cannot stand in for Laplace's approximation, the refits measure its bias."""

from dataclasses import dataclass

import numpy as np

from reportgen.fitting import Fitted
from reportgen.fitting.integration import NOTABLE_SHIFT, can_use_quadrature
from reportgen.inference.estimates import Estimates
from reportgen.replication.batch import Batch
from reportgen.replication.refitted import FittedBatch
from reportgen.replication.runner import Measures
from reportgen.results import Part

# By part and term.
Biases = dict[tuple[Part, str], float]


def may_be_biased(fitted: Fitted) -> bool:
    structure = fitted.structure
    if not (structure.random and structure.random.drawn) or structure.is_gaussian:
        return False
    unchecked = fitted.model.spec.quadrature == 1 or not can_use_quadrature(structure)
    return structure.points == 1 and unchecked


@dataclass(frozen=True)
class RefittedParameters:
    """A probe that keeps each refit's parameters."""

    def measure(self, batch: Batch) -> Measures:
        assert isinstance(batch, FittedBatch)
        return {"parameters": batch.solution.parameters}


def biases(estimates: Estimates, measures: Measures) -> Biases:
    """The median error of the refits, for the coefficients where it is notable beyond chance."""
    errors = measures["parameters"][1:] - measures["parameters"][0]
    least, found = NOTABLE_SHIFT + 2.5 / np.sqrt(len(errors)), Biases()
    for own in estimates.coefficients:
        quantity = estimates.of_coefficient(own)
        if quantity and own.std_error and own.part != "dispersion":
            bias = float(np.median(errors @ quantity.gradient[: errors.shape[1]]))
            if abs(bias) > least * own.std_error:
                found[own.part, own.term] = bias
    return found
