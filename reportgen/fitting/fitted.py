"""A model together with its fit to the data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import FitError, breakdown_as_fit_error
from reportgen.families.likelihood import Likelihood, Predictors, ZeroPart
from reportgen.families.links import SCALED_LINKS
from reportgen.fitting.basis import Basis
from reportgen.fitting.estimate import Fit, estimate
from reportgen.fitting.random_effects import RandomEffects
from reportgen.fitting.starts import linked_response
from reportgen.fitting.structure import Structure
from reportgen.formula import Design
from reportgen.model import Model


@dataclass(frozen=True)
class Fitted:
    model: Model
    structure: Structure
    fit: Fit

    @cached_property
    def predictors(self) -> Predictors:
        """At the estimates and the modes, as a batch of one."""
        return self.structure.predictors(self.fit.parameters[None], self.fit.modes[None])


@breakdown_as_fit_error()
def fit_model(model: Model) -> Fitted:
    y = model.response.values
    share = y / model.trials if model.family.has_trials else y
    if np.all(share == share[0]):
        raise FitError(f"The response is {share[0]:g} in every row, so there is nothing to model.")
    structure = build_structure(model)
    needed = structure.places["theta"].start
    if len(y) <= needed:
        raise FitError(
            f"The model has {needed:,} coefficients for {len(y):,} rows, "
            "which leaves nothing to check it against. Remove terms."
        )
    return Fitted(model, structure, estimate(structure, y))


def total_offset(design: Design) -> Array:
    return sum((offset.values for offset in design.offsets), np.zeros(1))


def build_structure(model: Model) -> Structure:
    spec, family, mean = model.spec, model.family, model.designs["m"]
    zero_part: ZeroPart | None = "hurdle" if spec.hurdle else None
    if spec.zero_inflation:
        zero_part = "inflation"
    likelihood = Likelihood(family, spec.link or family.links[0], zero_part, model.trials)
    bases = {
        part: Basis.of(model.designs[part].matrix, total_offset(model.designs[part]))
        for part in "mzd"
        if part in model.designs
    }
    if family.dispersion_name:
        bases.setdefault("d", Basis.of(np.ones((1, 1))))
    if likelihood.link in SCALED_LINKS:
        bases["m"] = bases["m"].scaled(_residual_unit(model, likelihood, bases["m"]))
    random = RandomEffects(mean.random, bases["m"].unit) if mean.random else None
    return Structure(likelihood, bases, random, len(model.frame))


def _residual_unit(model: Model, likelihood: Likelihood, basis: Basis) -> float:
    """The size of a residual on the link scale, so that the response's units do not matter."""
    mean = model.family.starting_mean(model.response.values, model.trials)
    linked = linked_response(likelihood.link, mean)
    unit = float(np.sqrt(np.mean((linked - basis.predict(basis.nearest(linked))) ** 2)))
    if unit <= 1e-12 * np.abs(linked).max():
        raise FitError(
            "The predictors give the response exactly, so no variation is left to model."
        )
    return unit
