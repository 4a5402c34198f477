"""R-squared and the intraclass correlation, on the scale of the link.

They follow Nakagawa, Johnson and Schielzeth (2017), with the lognormal approximation for a log
link. With a zero part or truncation, they describe the distribution behind the mean's predictor.
Rows count by their weights or trials, and a binomial's variance is that of one trial.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.errors import FitError, breakdown_as_fit_error
from reportgen.core.results.summaries import RSquared
from reportgen.engine.families.likelihood import Predictors
from reportgen.engine.families.links import LINK
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.estimate import estimate
from reportgen.engine.fitting.fitted import build_structure
from reportgen.inference.covariance import moves_freely

_LATENT_VARIANCE = {"logit": np.pi**2 / 3, "probit": 1.0, "cloglog": np.pi**2 / 6}


@dataclass(frozen=True)
class Variances:
    """`clusters` is due to ordinary random terms, and `dependence` to correlated ones, if there are
    any. Those `follow_rows` if each row has a value of its own, as its residual has. The
    `residual` is that of a row with this `mean`."""

    fixed: float
    clusters: float | None
    dependence: float | None
    residual: float
    follow_rows: bool
    mean: float

    @property
    def r_squared(self) -> RSquared:
        explained = self.fixed + (self.clusters or 0) + (self.dependence or 0)
        total = explained + self.residual
        return RSquared(self.fixed / total, None if self.follow_rows else explained / total)

    @property
    def icc(self) -> float | None:
        """The adjusted one, which leaves the fixed terms out. Beside a correlated term there is
        none: two rows of a cluster are then the more alike the closer they are."""
        if self.clusters is None or self.dependence is not None:
            return None
        return self.clusters / (self.clusters + self.residual)


def _row_mean(fitted: Fitted, values: Array) -> float:
    model = fitted.model
    values, weights = np.broadcast_arrays(np.ravel(values), model.weights * model.trials)
    return float(np.average(values, weights=weights))


@np.errstate(all="ignore")
def variances(fitted: Fitted, mean: float | None = None) -> Variances | None:
    """None under separation, where the fixed terms' variance has no bound, and for a family whose
    own variance is infinite. Nor is there one where a baseline is left unknown, or where censoring
    hides part of the spread. Another fit of the model can give its `mean`, which saves a refit."""
    structure, basis = fitted.structure, fitted.structure.bases["m"]
    if structure.is_partial or not fitted.responses.exact.all():
        return None
    if moves_freely(fitted, np.eye(structure.size)[structure.places["m"]]).any():
        return None
    random, theta = structure.random, structure.theta(fitted.fit.parameters)
    drawn = bool(random and random.drawn)
    linear = fitted.population_predictors.m[0] - basis.offset
    fixed = _row_mean(fitted, (linear - _row_mean(fitted, linear)) ** 2)
    if drawn:  # a sample variance, as Nakagawa takes it
        count = np.broadcast_to(fitted.model.trials, structure.rows).sum()
        fixed *= count / (count - 1)
    clusters, own_rows = [], 0.0
    for block in (block for block in (random.blocks if random else ()) if block.part == "m"):
        variance = _row_mean(fitted, np.sum((block.factor(theta).T @ block.basis.columns) ** 2, 0))
        if len(block.term.levels) == structure.rows:  # an effect for each row is overdispersion
            own_rows += variance
        else:
            clusters.append(variance)
    every = _row_mean(fitted, random.row_variance(theta)) if random else 0.0
    mean = _average_mean(fitted) if mean is None else mean
    residual = _distribution_variance(fitted, mean) + own_rows
    if not 0 < residual + every < np.inf:
        return None
    processes = fitted.model.designs["m"].processes
    return Variances(
        float(fixed),
        sum(clusters) if clusters else None,
        max(every - sum(clusters) - own_rows, 0.0) if processes else None,
        residual,
        follow_rows=any(len(np.unique(term.codes)) == structure.rows for term in processes),
        mean=mean,
    )


def _average_mean(fitted: Fitted) -> float:
    """The variance of a count's logarithm depends on its mean. Nakagawa takes that from the model
    with the random terms alone, and so does R's performance package."""
    model, random = fitted.model, fitted.structure.random
    design, likelihood = model.designs["m"], fitted.structure.likelihood
    if model.family.ordered:  # its variance is the latent error's, whatever the mean
        return np.nan
    plain = random and random.blocks and not random.processes and len(model.designs) == 1
    if plain and model.family.counts and not model.family.has_trials and likelihood.link == "log":
        empty = replace(design, matrix=np.ones((len(model.frame), 1)), smooths=())
        with suppress(FitError), breakdown_as_fit_error():
            structure = build_structure(replace(model, designs={**model.designs, "m": empty}))
            parameters = estimate(structure, fitted.responses).parameters
            assert structure.random is not None
            variance = structure.random.row_variance(structure.theta(parameters)).mean()
            return float(np.exp(structure.predictors(parameters).m + variance / 2).mean())
    return _row_mean(fitted, likelihood.parameters(fitted.predictors).mu)


def _distribution_variance(fitted: Fitted, average_mean: float) -> float:
    """The family's own, for an average row."""
    likelihood, at = fitted.structure.likelihood, fitted.predictors
    family, link = likelihood.family, likelihood.link
    if family.ordered:
        return _LATENT_VARIANCE[link]
    average = LINK[link](np.array([average_mean]))
    # Two trials are the fewest that show how much the rows' chances vary.
    one_row = replace(likelihood, trials=np.full(1, 2.0 if family.has_trials else 1.0))
    row = one_row.parameters(Predictors(average + 0 * at.d, at.z, at.d, at.shapes))
    mean, variance = family.moments(row)
    slope = one_row.mean_slope(average)
    if family.has_trials:
        mean, of_one = mean / 2, mean / 2 * (1 - mean / 2)
        if link in _LATENT_VARIANCE:
            between_rows = np.maximum(variance / 2 - of_one, 0) / slope**2
            return _LATENT_VARIANCE[link] + _row_mean(fitted, between_rows)
        variance = of_one
    return _row_mean(fitted, np.log1p(variance / mean**2) if link == "log" else variance / slope**2)
