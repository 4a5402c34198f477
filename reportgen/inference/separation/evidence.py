"""How much a fall in the log-likelihood is worth, under the model and over independent units.

A separated outcome is the most extreme that the design allows. So its likelihood ratio is close to
its one-sided p-value, and for two Poisson counts equals the exact conditional one. That is used in
place of chi-squared, which would let three events against none pass.

No jackknife can stand beside it, since leaving out a unit leaves the estimate infinite. Instead the
fall is divided by the units' overdispersion, as a quasi-likelihood is, and referred to t on degrees
of freedom that count the units which carry the effect. This is a heuristic of our own, whose error
rates are in docs/measurements.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.core.arrays import Array
from reportgen.core.results import Note
from reportgen.core.results.effects import JointTest
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.grouping import Grouping
from reportgen.inference.intervals import critical_value, two_sided_p
from reportgen.inference.joint_tests import f_test
from reportgen.inference.separation.constrained import Constrained
from reportgen.inference.units import Units, residuals_and_variances

_CERTAIN = 1e-4  # a row's variance, as a share of what it is under the null hypothesis
_FEWEST_CARRIERS = 1.5
_FEWEST_DF = 0.5


@dataclass(frozen=True)
class Scaling:
    """A fall is divided by `dispersion`, which is known to `df` degrees of freedom."""

    dispersion: float = 1.0
    df: float = np.inf

    @property
    def critical_fall(self) -> float:
        """At the end of a 95% interval that faces away from the separation."""
        return float(-self.dispersion * special.log_ndtr(-critical_value(self.df)))

    @property
    def usual_fall(self) -> float:
        """At the end of an ordinary profile interval."""
        return self.dispersion * critical_value(self.df) ** 2 / 2

    def test(self, fall: float, count: int = 1, *, separated: bool = True) -> JointTest:
        """Of `count` constraints, which may themselves be on `separated` quantities."""
        test = f_test(2 * fall / self.dispersion / count, count, self.df)
        if count > 1 or not separated:
            return test
        deviate = max(-float(special.ndtri_exp(-fall / self.dispersion)), 0)
        return JointTest(test.f, test.denominator_df, two_sided_p(deviate, self.df))


@dataclass(frozen=True)
class Support:
    """What some units make of an effect. There is no `scaling` where it rests on one of them.
    `doubt` is the reason to give if the effect is then not clear."""

    scaling: Scaling | None
    doubt: Note


@np.errstate(all="ignore")
def support(fitted: Fitted, null: Constrained, units: Units, parts: Sequence[str]) -> Support:
    """`null` is the fit with no effect, in these `parts` of the model."""
    model, structure = fitted.model, fitted.structure
    named = {"kind": units.kind, "grouping": units.name}
    doubt = Note("separated_units", named | {"count": units.count})
    subjects, strata = model.subjects, model.designs["m"].strata
    one_event_each = model.family.censored and not subjects.recur
    bounded = model.family.has_trials or model.family.ordered or one_event_each
    yes_or_no = (bounded and model.trials.max() == 1) or list(parts) == ["z"]
    are_sets = strata and units.lie_within(Units("cluster", "", strata.codes))
    if units.are_trials or (yes_or_no and (units.are_single or (are_sets and model.family.counts))):
        return Support(Scaling(), doubt)

    # Each cluster keeps its fitted effect, so that one with no events is seen to carry nothing.
    at_null = structure.with_modes(
        structure.predictors(null.parameters[None]), fitted.theta[None], fitted.fit.modes[None]
    )
    null_residuals, null_variance = residuals_and_variances(fitted, at_null)
    residuals, variance = residuals_and_variances(fitted, fitted.predictors)
    moved, certain = residuals - null_residuals, variance < _CERTAIN * null_variance
    grouping = Grouping(units.codes)
    sides = [_carried(grouping, np.maximum(sign * moved, 0), certain) for sign in (1, -1)]
    fewest = min((side for side in sides if side.any()), key=_effective_count, default=None)
    if fewest is None:
        return Support(Scaling(), doubt)
    if (carriers := _effective_count(fewest)) < _FEWEST_CARRIERS:
        return Support(None, Note("rests_on_one", named | {"level": None}))

    df, options = 2 * (carriers - 1), []
    terms = (term for design in model.designs.values() for term in design.random)
    if any(term.group == units.name for term in terms):
        # The likelihood has their variance, and has let it grow under the null hypothesis.
        return Support(Scaling(1.0, df), doubt)
    weights = np.abs(moved) * ~certain
    spread = _overdispersion(fitted, grouping, weights, certain)
    if spread is None and np.abs(grouping.sum(moved)).sum() < np.abs(moved).sum() / 2:
        # The units are a fixed factor, and the effect lies within them.
        spread = _overdispersion(fitted, Grouping(np.arange(len(moved))), weights, certain)
    if spread:
        options.append(Scaling(spread.dispersion, min(spread.df, df)))
    if bounded or yes_or_no:  # at worst, each unit is a single trial
        sizes = grouping.sum(model.trials / np.bincount(subjects.codes)[subjects.codes])
        options.append(Scaling(float(np.average(sizes, weights=grouping.sum(np.abs(moved))))))
    return Support(min(options, key=lambda each: each.critical_fall, default=None), doubt)


def _carried(grouping: Grouping, moved: Array, certain: Array) -> Array:
    """Each unit's part in one side of the comparison. Where that side is mostly separated, its
    other rows move only because other coefficients adjust."""
    return grouping.sum(moved * certain if moved @ certain > moved.sum() / 2 else moved)


def _effective_count(amounts: Array) -> float:
    return float(amounts.sum() ** 2 / (amounts @ amounts))


def _overdispersion(
    fitted: Fitted, grouping: Grouping, weights: Array, certain: Array
) -> Scaling | None:
    """Pearson's, of the units' totals over the rows that are not `certain`. A unit counts by its
    rows' `weights`. None where the fit leaves those totals no freedom."""
    residuals, variance = residuals_and_variances(fitted, fitted.predictors)
    variance = variance * ~certain
    totals = grouping.sum(variance)
    shares, totals = grouping.sum(weights), np.where(totals > 0, totals, np.inf)
    squares = grouping.sum(residuals * ~certain) ** 2 / totals
    columns = fitted.structure.bases["m"].columns
    weighted = columns * variance
    inverse = np.linalg.pinv(weighted @ np.broadcast_to(columns, weighted.shape).T, rtol=1e-10)
    sums = grouping.sum(weighted)
    free = np.maximum(1 - np.sum(sums * (inverse @ sums), axis=0) / totals, 0)
    df = (shares @ free) ** 2 / (shares**2 @ free)
    if not df >= _FEWEST_DF:
        return None
    return Scaling(max(float(shares @ squares / (shares @ free)), 1), max(float(df), 1))
