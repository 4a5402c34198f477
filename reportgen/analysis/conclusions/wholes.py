"""Joint tests of a factor or an interaction, which no choice of reference level can change."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.results.effects import WholeTest
from reportgen.inference.changes import Change, partners
from reportgen.inference.covariance import estimate_count, estimates_of
from reportgen.inference.effects import Contrast, has_ratios
from reportgen.inference.estimates import Estimates
from reportgen.inference.hypotheses import Hypotheses, beyond, bounded
from reportgen.inference.joint_tests import corrected_test, robust_test


@dataclass(frozen=True)
class Whole:
    """`test` leaves out what is `unbounded`, and is None if that is everything."""

    test: WholeTest | None
    unbounded: bool


def whole_of(
    estimates: Estimates, columns: Collection[str], contrasts: Mapping[Change, Contrast | None]
) -> Whole | None:
    """Of the terms of just these predictors. None where the model has nothing of them to test.

    A factor that interacts, or has another nested in it, is tested by its average effects, whose
    `contrasts` these are. Its own term would depend on where the other columns are zero. So is a
    smooth, whose term holds only its straight part.
    """
    model, (column, *others) = estimates.fitted.model, columns
    mixed = partners(model, column) or any(column in outer for outer in model.ties.nested.values())
    # Firth's averages are finite under separation, but no jackknife can judge them.
    penalised = model.spec.estimation == "firth" and estimates.separation.fitted.fit.flat.size
    smoothed = any(column in design.smoothed for design in model.designs.values())
    if (
        not others
        and (mixed or smoothed)
        and contrasts
        and all(contrasts.values())
        and not penalised
    ):
        scaled = [each.on_scale(has_ratios(model)) for each in contrasts.values() if each]
        gradients = np.array([linearised.gradient for _, linearised in scaled])
        test = joint_test(estimates, np.array([value for value, _ in scaled]), gradients)
        return Whole(replace(test, of_averages=True), unbounded=False)
    return _of_terms(estimates, set(columns))


def _of_terms(estimates: Estimates, columns: set[str]) -> Whole | None:
    fitted, model = estimates.fitted, estimates.fitted.model
    parts, wholes, highers = [], [], [np.zeros((0, estimate_count(fitted.structure)))]
    for part in (part for part in "mz" if part in model.designs):
        design, hypotheses = model.designs[part], Hypotheses(fitted, part, free_level=True)
        spans = [(set(model.ties.free(term.variables)), term.columns) for term in design.terms]
        if tested := [k for variables, span in spans if variables == columns for k in span]:
            above = [k for variables, span in spans if variables > columns for k in span]
            wholes.append(hypotheses.without([*above, *tested]))
            highers.append(hypotheses.without(above))
            parts.append(part)
    if not wholes or not (df := sum(map(len, wholes)) - sum(map(len, highers))):
        return None
    if test := estimates.test_beyond_wald(np.vstack(wholes), np.vstack(highers), columns, parts):
        return Whole(test, unbounded=False)
    whole, higher = (bounded(np.vstack(each), fitted.fit.flat) for each in (wholes, highers))
    if len(whole) <= len(higher):
        return Whole(None, True)
    gradients = beyond(whole, higher, estimates.intervals.small_sample.covariance)
    values = gradients @ estimates_of(fitted.structure, fitted.fit.parameters, fitted.fit.modes)
    unbounded = len(gradients) < df
    return Whole(replace(joint_test(estimates, values, gradients), of_part=unbounded), unbounded)


def joint_test(estimates: Estimates, values: Array, gradients: Array) -> WholeTest:
    """The robust test leaves out whatever rests on one unit, as a level with one row does."""
    intervals = estimates.intervals
    clusterings = intervals.jackknife.over(gradients).clusterings if intervals.jackknife else ()
    lost = [directions for each in clusterings for directions in each.lost.values()]
    kept = bounded(gradients, np.hstack(lost)) if lost else gradients
    combined = np.linalg.lstsq(gradients.T, kept.T)[0].T @ values
    robust = robust_test(intervals, combined, kept) if len(kept) else None
    missing = bool(intervals.jackknife and intervals.jackknife.is_over_missing_units(gradients))
    model = corrected_test(intervals, values, gradients)
    fewer = len(kept) if robust and len(kept) < len(values) else None
    return WholeTest(len(values), model, robust, over_missing_units=missing, robust_df=fewer)
