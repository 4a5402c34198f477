"""A model together with its fit to the data."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.errors import FitError, breakdown_as_fit_error
from reportgen.core.parallel.progress import activity
from reportgen.engine.families.base import Parameters
from reportgen.engine.families.derivatives import SHAPES, Depth, Derivatives
from reportgen.engine.families.distribution import Distribution
from reportgen.engine.families.edge import Edge
from reportgen.engine.families.likelihood import Likelihood, Predictors
from reportgen.engine.families.links import EDGE_SIDES, LINK, SCALED_LINKS
from reportgen.engine.families.ordinal import CumulativeLikelihood
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.basis import Basis, centred
from reportgen.engine.fitting.collapse import has_collapsed
from reportgen.engine.fitting.estimate import Fit, estimate
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.fitting.identification import Identification, identify
from reportgen.engine.fitting.integration import (
    MOST_EFFECTS,
    can_use_quadrature,
    rules_for,
    with_quadrature_if_needed,
)
from reportgen.engine.fitting.noise import Noise
from reportgen.engine.fitting.partial.cox import CoxLikelihood
from reportgen.engine.fitting.partial.likelihood import CoupledDerivatives
from reportgen.engine.fitting.partial.matched import MatchedLikelihood
from reportgen.engine.fitting.random_effects import (
    ProcessBlock,
    RandomBlock,
    RandomEffects,
    SmoothBlock,
)
from reportgen.engine.fitting.rounding import response_grid
from reportgen.engine.fitting.starts import cold_starts, linked_response
from reportgen.engine.fitting.structure import Structure
from reportgen.engine.model import Model
from reportgen.engine.model.censored import strata_codes
from reportgen.inputs.formula import Design

# As a share of the average response. A cluster's mode needs a wider barrier than a coefficient,
# since its curvature enters Laplace's approximation.
_BARRIER, _BARRIER_WITH_MODES = 1e-4, 0.1


@dataclass(frozen=True)
class Fitted:
    """`unrestricted` is the maximum-likelihood fit, where `fit` itself is by REML or Firth's."""

    model: Model
    structure: Structure
    fit: Fit
    unrestricted: "Fitted | None" = None

    @cached_property
    def responses(self) -> Responses:
        return self.structure.likelihood.prepared(responses_of(self.model))

    @cached_property
    def predictors(self) -> Predictors:
        """At the estimates and the modes, as a batch of one."""
        return self.structure.predictors(self.fit.parameters[None], self.fit.modes[None])

    @cached_property
    def population_predictors(self) -> Predictors:
        """The same with the fixed terms and the smooths alone: for an average cluster."""
        random = self.structure.random
        held = random.held(self.fit.modes[None]) if random else None
        return self.structure.predictors(self.fit.parameters[None], held)

    @property
    def row_parameters(self) -> Parameters:
        """The family's mean, dispersion and shapes at `predictors`."""
        return self.structure.likelihood.parameters(self.predictors)

    def row_distribution(self) -> Distribution:
        """Of each row's response at `predictors`, with any zero part."""
        return self.structure.likelihood.distribution(self.predictors)

    def row_derivatives(self) -> Derivatives:
        """Of each row's log-likelihood at the estimates, up to the second, as a batch of one."""
        return self.structure.likelihood.derivatives(self.responses, self.predictors, Depth.FIXED)

    def row_scores(self, derivatives: Derivatives) -> Array:
        """Each row's part in the score of each coefficient (P, n), from its `derivatives`."""
        bases, rows = self.structure.bases, self.structure.rows
        if isinstance(derivatives, CoupledDerivatives):
            return derivatives.scores(bases["m"].of_every_row(rows)[:, None])[:, 0]
        return np.concatenate([b.columns * derivatives[part][0] for part, b in bases.items()])

    @property
    def log_likelihood_kernel(self) -> float:
        """The log-likelihood less the family's constant, to compare with a `Solution`'s value."""
        return float(
            self.fit.log_likelihood - self.structure.likelihood.constant(self.responses)[0]
        )

    @property
    def theta(self) -> Array:
        """The estimates of the latent terms' scales and correlations."""
        return self.structure.theta(self.fit.parameters)

    @property
    def random_blocks(self) -> list[RandomBlock]:
        """The ordinary random terms, such as (1 | site), in the engine's order."""
        return self.structure.random.blocks if self.structure.random else []

    @property
    def process_blocks(self) -> list[ProcessBlock]:
        return self.structure.random.processes if self.structure.random else []

    @property
    def smooth_blocks(self) -> list[SmoothBlock]:
        return self.structure.random.smooths if self.structure.random else []

    @cached_property
    def identification(self) -> Identification:
        return identify(self.structure)

    @property
    def parameter_count(self) -> int:
        """Without those that the design cannot tell from the others."""
        return self.structure.size - self.identification.redundant

    @property
    def aic(self) -> float:
        """By maximum likelihood, on the scale of the response as the formula gives it."""
        return 2 * self.parameter_count - 2 * self.by_likelihood.fit.log_likelihood

    @property
    def by_likelihood(self) -> "Fitted":
        """The fit whose likelihood can be compared with other models'."""
        return self.unrestricted or self


def responses_of(model: Model) -> Responses:
    """The observed data, as a batch of one."""
    values, censoring = model.response.values[None], model.response.censoring
    if censoring is None:
        return Responses(values)
    entry = None if censoring.entry is None else censoring.entry[None]
    return Responses(values, None, censoring.lower[None], censoring.upper[None], entry)


@breakdown_as_fit_error()
def fit_model(model: Model) -> Fitted:
    """Fit a model that is bound to its rows. Raises FitError, with a message for the user."""
    with activity(f"estimates for {model.name}"):
        return _fit(model)


def _fit(model: Model) -> Fitted:
    y, spec = model.response.values, model.spec
    share = y / model.trials if model.family.has_trials else y
    censoring = model.response.censoring
    if np.all(share == share[0]) and (censoring is None or censoring.exact.all()):
        raise FitError(f"The response is {share[0]:g} in every row, so there is nothing to model.")
    structure = build_structure(model)
    responses = structure.likelihood.prepared(responses_of(model))
    needed = structure.places["theta"].start
    # Counts bring their own variance, so a table of them may have a coefficient for every row.
    is_binary = model.family.has_trials and model.trials.max() == 1
    is_table = model.family.spec.canonical_link is not None and not is_binary
    if len(y) < needed + (not is_table or bool(structure.random or model.zero_part)):
        raise FitError(
            f"The model has {needed:,} coefficients for {len(y):,} rows, "
            "which leaves nothing to check it against. Remove terms."
        )
    if spec.quadrature is None:
        structure, fit = with_quadrature_if_needed(structure, responses)
    else:
        structure = _with_points(structure, spec.quadrature)
        fit = estimate(structure, responses)
    fitted = on_its_grid(_unless_collapsed(Fitted(model, structure, fit)))
    if spec.estimation == "firth":
        penalised = replace(structure, jeffreys=True)
        return Fitted(model, penalised, estimate(penalised, responses), fitted)
    if not model.restricted:
        return fitted
    structure = replace(
        fitted.structure, restriction="profile" if structure.points > 1 else "joint"
    )
    return _unless_collapsed(Fitted(model, structure, estimate(structure, responses, fit), fitted))


def _unless_collapsed(fitted: Fitted) -> Fitted:
    model, likelihood = fitted.model, fitted.structure.likelihood
    measured = ~model.at_point_mass & fitted.responses.exact[0] & (not fitted.structure.is_partial)
    if has_collapsed(likelihood, fitted.predictors, model.response.values, measured):
        fix = "a simpler `dispersion` formula" if "d" in model.designs else "another family"
        raise FitError(
            "The fit collapsed: it passes exactly through some rows and shrinks their spread to "
            f"nothing, so the likelihood has no maximum. Try fewer terms, or {fix}."
        )
    return fitted


def by_quadrature(fitted: Fitted) -> Fitted:
    """The same model by quadrature, unless the config or its terms rule that out."""
    structure, model = fitted.structure, fitted.model
    if structure.points == 1 and model.spec.quadrature is None and (rules := rules_for(structure)):
        with suppress(FitError), breakdown_as_fit_error():
            rule = rules[len(rules) // 2]
            return Fitted(model, rule, estimate(rule, fitted.responses, fitted.fit))
    return fitted


def _with_points(structure: Structure, points: int) -> Structure:
    if points == 1 or structure.random is None or structure.is_gaussian:
        return structure  # with nothing to approximate, any number of points gives this fit
    if not can_use_quadrature(structure):
        raise FitError(
            f"Quadrature needs ordinary random terms of one grouping, with at most {MOST_EFFECTS} "
            "effects for each level. Remove `quadrature`, or set it to 1."
        )
    return replace(structure, points=points)


def on_its_grid(fitted: Fitted) -> Fitted:
    likelihood = fitted.structure.likelihood
    if likelihood.family.discrete or fitted.structure.is_partial:
        return fitted
    with np.errstate(all="ignore"):
        variance = likelihood.family.moments(fitted.row_parameters)[1][0]
    likelihood = replace(likelihood, grid=response_grid(fitted.model, np.sqrt(variance)))
    return replace(fitted, structure=replace(fitted.structure, likelihood=likelihood))


def total_offset(design: Design) -> Array:
    return sum((offset.values for offset in design.offsets), np.zeros(1))


def build_structure(model: Model, unit: float | None = None) -> Structure:
    """`unit` is a residual's size, under a link that has units. By default the rows give it."""
    spec, family, designs = model.spec, model.family, model.designs
    latent = any(d.random or d.processes or d.smooths for d in designs.values())
    link = spec.link or family.links[0]
    likelihood = _likelihood(model, link, latent)
    bases = {
        part: Basis.of(estimable_columns(model, part), total_offset(designs[part]))
        for part in "mzd"
        if part in designs
    }
    constants = "d" * bool(family.dispersion_name) + SHAPES[: family.shape_count]
    bases |= {part: Basis.of(np.ones((1, 1))) for part in constants if part not in bases}
    if model.weights_offset.any():
        bases["d"] = replace(bases["d"], offset=bases["d"].offset + model.weights_offset)
    if link in SCALED_LINKS:
        bases["m"] = bases["m"].scaled(unit or _residual_unit(model, likelihood, bases["m"]))
    random = RandomEffects(designs, bases["m"].unit) if latent else None
    structure = Structure(likelihood, bases, random, len(model.frame))
    has_noise = "d" in bases and not (family.discrete or family.point_masses)
    if random and random.follows_rows and has_noise:
        start = cold_starts(structure, model.response.values)[0, structure.places["d"]]
        return replace(structure, noise=Noise.of(family, start @ bases["d"].columns))
    return structure


def estimable_columns(model: Model, part: str) -> Array:
    """A part's fixed columns (n, p). Beside a baseline, only their differences within its strata
    say anything."""
    design = model.designs[part]
    if not model.family.spec.baseline:
        return design.matrix
    return centred(design.matrix, Grouping(strata_codes(design)))


def _likelihood(model: Model, link: str, latent: bool) -> Likelihood:
    family = model.family
    if family.spec.baseline:
        partial = MatchedLikelihood if family.has_trials else CoxLikelihood
        return partial(family, link, None, model.trials, strata=strata_codes(model.designs["m"]))
    kind = CumulativeLikelihood if family.ordered else Likelihood
    return kind(family, link, model.zero_part, model.trials, _edge(model, link, latent))


def _edge(model: Model, link: str, latent: bool) -> Edge | None:
    family = model.family
    if (side := EDGE_SIDES.get((family.links[0], link))) is None:
        return None
    if not family.counts:  # a density vanishes at the edge, and needs no barrier
        return Edge(side, 0.0)
    size = 1.0 if family.has_trials else float(LINK[link](model.response.values.mean()))
    return Edge(side, size * (_BARRIER_WITH_MODES if latent else _BARRIER))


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
