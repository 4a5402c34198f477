"""How each kind of model's data sets are drawn, as they would have been recorded."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from reportgen.checks.replication.draws import draw_responses
from reportgen.checks.replication.events.inspections import Inspections
from reportgen.checks.replication.events.limits import UpperLimits
from reportgen.checks.replication.events.rounded_times import rounding_of
from reportgen.checks.replication.events.step_hazard import StepHazard, right_censored
from reportgen.core.arrays import Array
from reportgen.engine.families.likelihood import Predictors
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.fitted import total_offset
from reportgen.engine.fitting.partial.matched import MatchedLikelihood
from reportgen.engine.model.censored import strata_codes
from reportgen.engine.model.exposures import looks_unlogged, person_time_columns
from reportgen.inference.frailties import frailties_of
from reportgen.inputs.formula.design import Censoring

Generators = Sequence[np.random.Generator]

_PLAINLY_SHORTER = 3.0  # standard errors


def _exponentials(generators: Generators, count: int, rows: int) -> Array:
    """(count, B, n)."""
    return np.stack([rng.standard_exponential((count, rows)) for rng in generators], axis=1)


class Sampler(ABC):
    @abstractmethod
    def draw(self, predictors: Predictors, generators: Generators) -> Responses:
        """One data set from each generator. A predictor has one entry for each, or one for all."""


class Uncensored(Sampler):
    def __init__(self, fitted: Fitted) -> None:
        self._likelihood = fitted.structure.likelihood

    def draw(self, predictors: Predictors, generators: Generators) -> Responses:
        return Responses(draw_responses(self._likelihood, predictors, generators))


class CoxTimes(Sampler):
    """Events come at the data's own event times, and are tied where the data's were. A start-stop
    row is at risk over its own span whatever befell its subject's earlier rows, since nothing is
    known of the predictors that a subject would have had after its event.

    A baseline that suited the clusters' modes would be too high for new ones, which vary more."""

    def __init__(self, fitted: Fitted) -> None:
        model, observed = fitted.model, fitted.responses
        times, events = observed.values[0], observed.exact[0]
        self._entry = entry = None if observed.entry is None else observed.entry[0]
        eta = fitted.predictors.m + frailties_of(fitted).log_mean
        hazard = StepHazard(strata_codes(model.designs["m"]), observed, eta)
        self._hazard, self._limits = hazard, UpperLimits(model, times, ~events, entry)
        self._first = hazard.first_after(np.full(len(times), -np.inf) if entry is None else entry)
        # Rows that draw a lone event's step are spread out before it, and after all other times.
        marks = np.unique(times if entry is None else [times, entry])
        gaps = np.diff(marks, prepend=marks[0] - 1)[np.searchsorted(marks, hazard.times)]
        self._leads = np.append(np.where(hazard.tied, 0, gaps / 2), 0)
        self._times, self._last = np.append(hazard.times, np.inf), marks[-1]

    def draw(self, predictors: Predictors, generators: Generators) -> Responses:
        for_event, for_limit = _exponentials(generators, 2, len(self._first))
        steps, order = self._hazard.draw(self._first, predictors.m, for_event)
        times = self._times[steps] - self._leads[steps] * (1 - order)
        limits = np.minimum(self._limits.draw(for_limit), self._last)
        return right_censored(np.minimum(times, limits), times <= limits, self._entry)


class CensoredValues(Sampler):
    """A value is drawn from the family, after any late entry. It is then either measured, within
    its row's limits and on the data's grid, or placed between two inspections."""

    def __init__(self, fitted: Fitted) -> None:
        model, likelihood = fitted.model, fitted.structure.likelihood
        censoring, (low, high) = model.response.censoring, likelihood.family.support
        assert censoring is not None
        self._likelihood, self._grid = replace(likelihood, grid=None), likelihood.grid
        self._entry, exact, self._rounding = censoring.entry, censoring.exact, rounding_of(fitted)
        lower = np.where(exact | (censoring.lower > low), censoring.lower, -np.inf)
        upper = np.where(exact | (censoring.upper < high), censoring.upper, np.inf)
        below, above = np.isinf(lower), np.isinf(upper)
        between = ~(exact | below | above)
        if not (exact | between).any():  # each row was inspected once, and no more
            below = above = np.ones(len(exact), bool)
        once = np.where(np.isinf(upper), lower, upper), np.where(np.isinf(lower), upper, lower)
        self._ceilings = UpperLimits(model, once[0], above, self._entry)
        self._floors = UpperLimits(model, -once[1], below)
        self._seen_at_floor = np.isin(upper[exact], upper[below]).any()
        self._inspections = Inspections(lower, upper, ~exact) if between.any() else None
        # Intervals that hold no measured value, such as one from a limit of detection to a limit of
        # quantification, are a range in which nothing is measured. Otherwise the row decides.
        self._ranges = np.sort(lower[between]), np.sort(upper[between])
        self._by_range = exact.any() and not self._in_a_range(lower[exact]).any()
        share = exact.sum() / max((exact | between).sum(), 1)
        self._measured = np.select([exact, between], [1.0, 0.0], share)

    def _in_a_range(self, values: Array) -> Array:
        starts, ends = self._ranges
        return np.asarray(np.searchsorted(starts, values) > np.searchsorted(ends, values))

    def _values(self, predictors: Predictors, generators: Generators) -> Array:
        likelihood, entry, (_, m, d) = self._likelihood, self._entry, self._rounding
        predictors = predictors._replace(m=predictors.m + m, d=predictors.d + d)
        if entry is None:
            return draw_responses(likelihood, predictors, generators)
        family, parameters = likelihood.family, likelihood.parameters(predictors)
        late = entry > family.support[0]
        lasted = family.log_tails(np.where(late, entry, parameters.mu), parameters)[1] * late
        values = family.exceeded(lasted - _exponentials(generators, 1, len(entry))[0], parameters)
        return np.maximum(values, entry + 1e-9 * np.abs(entry))

    def _rounded(self, values: Array) -> Array:
        if self._grid is None:
            return values
        rounded = self._grid.round(values + self._rounding.lead)
        if self._entry is None:
            return rounded
        return rounded + self._grid.step * (rounded <= self._entry)

    def draw(self, predictors: Predictors, generators: Generators) -> Responses:
        values = self._values(predictors, generators)
        randoms = _exponentials(generators, 5 if self._inspections else 2, values.shape[-1])
        ceilings, floors = self._ceilings.draw(randoms[0]), -self._floors.draw(randoms[1])
        rounded = np.clip(self._rounded(values), floors, ceilings)
        # A value that rounds to its detection limit is censored, unless the data show otherwise.
        below = (values if self._seen_at_floor else np.minimum(values, rounded)) <= floors
        above = values > ceilings
        lower, upper = np.where(below, -np.inf, rounded), np.where(below, floors, rounded)
        if self._inspections:
            before, after = self._inspections.around(values, randoms[2:4])
            measured = np.exp(-randoms[4]) <= self._measured
            if self._by_range:
                measured = ~self._in_a_range(values)
            lower = np.where(measured, lower, before)
            upper = np.where(measured, upper, np.minimum(after, ceilings))
        lower, upper = np.where(above, ceilings, lower), np.where(above, np.inf, upper)
        entry = None if self._entry is None else np.broadcast_to(self._entry, values.shape)
        return Responses(Censoring("interval", lower, upper).stand_ins, None, lower, upper, entry)


class PersonTime(Sampler):
    """Each row's time to its event is exponential. The model's offset stays the data's, so a row
    is weighted by its share of that exposure, and its event is divided by the same. That gives the
    very likelihood of the new exposure."""

    def __init__(self, fitted: Fitted) -> None:
        model = fitted.model
        self._exposures = np.exp(total_offset(model.designs["m"]))
        self._limits = UpperLimits(model, self._exposures, model.response.values == 0)

    def draw(self, predictors: Predictors, generators: Generators) -> Responses:
        for_event, for_limit = _exponentials(generators, 2, len(self._exposures))
        times = np.maximum(for_event * np.exp(-predictors.m), 1e-12)
        limits = self._limits.draw(for_limit) / self._exposures
        shares = np.minimum(times, limits)
        return Responses((times <= limits) / shares, shares)


class MatchedSets(Sampler):
    """Rows are drawn as independent trials, again and again until their set has its number of
    cases. Each set's intercept makes that number about the likeliest."""

    def __init__(self, fitted: Fitted) -> None:
        likelihood, self._observed = fitted.structure.likelihood, fitted.responses
        assert isinstance(likelihood, MatchedLikelihood)
        self._likelihood, sets = likelihood, likelihood.sets
        self._cases = sets.sum(self._observed.values[0])
        self._mixed = np.flatnonzero(sets.spread((self._cases > 0) & (self._cases < sets.counts)))

    def draw(self, predictors: Predictors, generators: Generators) -> Responses:
        observed, sets = self._observed, self._likelihood.sets
        logits = self._likelihood.at(observed.repeated(len(predictors.m)), predictors.m).logits
        chances = special.expit(logits)
        y = np.repeat(observed.values, len(generators), axis=0)
        for k, rng in enumerate(generators):
            rows = self._mixed
            while len(rows):
                y[k, rows] = drawn = rng.random(len(rows)) < chances[k % len(chances), rows]
                codes = sets.codes[rows]
                rows = rows[(np.bincount(codes, drawn, sets.size) != self._cases)[codes]]
        return Responses(y)


def _ends_at_events(fitted: Fitted) -> bool:
    """Whether a Poisson model's events plainly cut their rows' exposures short. Rare counts over
    fixed exposures look the same, but for the score for the offset's coefficient."""
    model, structure = fitted.model, fitted.structure
    design, is_plain = model.designs["m"], not (model.zero_part or model.family.dispersion_name)
    if not (is_plain and model.spec.link == "log" and not model.family.has_trials):
        return False
    if not person_time_columns(model) or any(looks_unlogged(model, o) for o in design.offsets):
        return False
    root = np.sqrt(fitted.row_parameters.mu[0])
    columns = (structure.bases["m"].of_every_row(structure.rows) * root).T
    left = total_offset(design) * root
    left = left - columns @ np.linalg.lstsq(columns, left)[0]
    score = left @ (model.response.values / root - root)
    return bool(score < -_PLAINLY_SHORTER * np.sqrt(left @ left + 1e-12))


def sampler_of(fitted: Fitted) -> Sampler:
    family = fitted.model.family
    if family.spec.baseline:
        return CoxTimes(fitted) if family.censored else MatchedSets(fitted)
    if family.censored:
        return CensoredValues(fitted)
    return PersonTime(fitted) if _ends_at_events(fitted) else Uncensored(fitted)
