"""Ways to make data that a fitted model gets wrong, each at several sizes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import optimize

from reportgen.checks.replication.events.samplers import sampler_of
from reportgen.checks.statistics.panels import thinned
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting import Fitted

Kind = Literal["none", "zeros", "overdispersion", "curve"]

MATCHING_CHECK = {"zeros": "zeros", "overdispersion": "dispersion", "curve": "trend"}
_ZERO_SHARES = (0.05, 0.1, 0.2, 0.3)
_VARIANCE_RATIOS = (1.1, 1.25, 1.5, 2.0)
_CURVE_STANDARD_ERRORS = (1.5, 2.5, 3.5, 5.0)
_LARGEST_SHIFT = 3.0  # on the link scale
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


@dataclass(frozen=True)
class Fault:
    """`size` is the share of rows set to zero, the average variance ratio, or the curve's root
    mean square on the link scale. `shift` and `noise` (an SD) are added to the mean's predictor.
    A curve with no `covariate` is in the fitted value."""

    kind: Kind = "none"
    size: float = 0.0
    covariate: str | None = None
    shift: Array = field(default_factory=lambda: np.zeros(1))
    noise: float = 0.0

    @np.errstate(all="ignore")
    def draw(self, fitted: Fitted, rng: np.random.Generator) -> Responses:
        structure = fitted.structure
        effects, fit = None, fitted.fit
        if random := structure.random:
            normals = rng.standard_normal((1, random.drawn))
            effects = random.draw(structure.theta(fit.parameters), fit.modes, normals)
        predictors = structure.predictors(fit.parameters[None], effects)
        eta = predictors.m + self.shift + self.noise * rng.standard_normal(structure.rows)
        drawn = sampler_of(fitted).draw(predictors._replace(m=eta), [rng])
        if self.kind != "zeros":
            return drawn
        return Responses(drawn.values * (rng.random(structure.rows) >= self.size))


def faults(subject: Subject, fitted: Fitted) -> Iterator[Fault]:
    """Those that make sense for this model."""
    if subject.exact_zeros and not subject.binary and not fitted.model.spec.truncated:
        yield from (Fault("zeros", share) for share in _ZERO_SHARES)
    if not (subject.binary or subject.limited or fitted.model.family.fits_variance):
        for ratio in _VARIANCE_RATIOS:
            if noise := _noise_for(fitted, ratio):
                yield Fault("overdispersion", ratio, noise=noise)
    yield from _curves(subject, fitted)


@np.errstate(all="ignore")
def _noise_for(fitted: Fitted, ratio: float) -> float | None:
    """The SD of row-to-row noise that multiplies the variance by `ratio`, on average over rows."""
    structure, predictors = fitted.structure, fitted.predictors
    rows, weights = thinned(structure.rows), _WEIGHTS / _WEIGHTS.sum()

    def variance_ratio(noise: float) -> float:
        moved = (predictors._replace(m=predictors.m + noise * node) for node in _NODES)
        moments = (structure.likelihood.distribution(at_node).moments for at_node in moved)
        means, variances = np.nan_to_num([[m[0, rows], v[0, rows]] for m, v in moments]).swapaxes(
            0, 1
        )
        between = weights @ (means - weights @ means) ** 2
        return 1 + float(np.mean(between / np.maximum(weights @ variances, 1e-300)))

    largest = _LARGEST_SHIFT * structure.bases["m"].unit
    if variance_ratio(largest) < ratio:
        return None
    return float(
        optimize.brentq(
            lambda noise: variance_ratio(noise) - ratio, 0, largest, xtol=1e-9 * largest
        )
    )


def _curves(subject: Subject, fitted: Fitted) -> Iterator[Fault]:
    """A bend that the model lacks, in its first numeric predictor that can have one."""
    basis, information = fitted.structure.bases["m"], subject.observed.weight.sum()
    numeric = [c for c in subject.numeric_covariates() if c.kind == "numeric"]
    numeric = [c for c in numeric if not subject.is_smoothed(c.name)]
    # A smooth would follow much of any bend in the fitted value.
    fallback = [] if fitted.model.designs["m"].smooths else [subject.fitted_value]
    for covariate in (c for c in (*numeric, *fallback) if c.size > 2):
        x = covariate.centres[covariate.grouping.codes]
        x = (x - x.mean()) / x.std()
        for power in 2, 3:
            bend = x**power - basis.predict(basis.nearest(x**power + basis.offset)) + basis.offset
            if (length := np.sqrt(np.mean(bend**2))) < 0.05:
                continue
            sizes = (float(f"{k / np.sqrt(information):.2g}") for k in _CURVE_STANDARD_ERRORS)
            for size in (size for size in sizes if size < _LARGEST_SHIFT * basis.unit):
                label = covariate.label if covariate.kind == "numeric" else None
                yield Fault("curve", size, label, shift=-size * bend / length)
            return
