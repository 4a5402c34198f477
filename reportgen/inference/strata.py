"""Fixed strata with few trials each, such as matched sets, and the estimates that they do not bias.

A coefficient for each stratum inflates all the others, however many strata there are: in matched
pairs, an odds ratio is squared. Conditioning on each stratum's total removes those coefficients.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.errors import FitError, breakdown_as_fit_error
from reportgen.core.results import Note
from reportgen.core.results.effects import ConditionalEstimate, WholeTest
from reportgen.engine.families.conditional_logistic import ConditionalLogistic
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.basis import Basis, centred
from reportgen.engine.fitting.estimate import estimate
from reportgen.engine.fitting.fitted import total_offset
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.fitting.partial.matched import MatchedLikelihood
from reportgen.engine.fitting.structure import Structure
from reportgen.engine.model import Model
from reportgen.inference.coefficients import gradients_by_term
from reportgen.inference.covariance import moves_freely
from reportgen.inference.hypotheses import beyond
from reportgen.inference.intervals import Intervals, t_interval
from reportgen.inference.joint_tests import f_test, hotelling, robust_test, wald_statistic
from reportgen.inputs.formula import Term

_FEWEST_STRATA = 10
# Trials in an average stratum. With m of them, coefficients are about m / (m - 1) times too large.
SMALL, MODEST = 10, 30


@dataclass(frozen=True, eq=False)
class Strata:
    """The levels of one `term` of the mean, with so many `trials` on average."""

    term: Term
    grouping: Grouping
    trials: float

    @property
    def inflation(self) -> float:
        return self.trials / max(self.trials - 1, 1)

    def note(self, *, conditional: bool) -> Note:
        sizes = {"count": self.grouping.size, "trials": self.trials, "inflation": self.inflation}
        return Note(
            "small_strata",
            {"columns": list(self.term.variables), "conditional": conditional} | sizes,
        )


def small_strata(model: Model, most: int = SMALL) -> Strata | None:
    """The factor with the most levels, if they have at `most` so many trials each. A Poisson mean
    or a linear one has no such bias, and Firth's penalty takes most of it away."""
    if not (model.family.has_trials or model.family.ordered) or model.spec.estimation == "firth":
        return None
    design, total = model.designs["m"], float(model.ties.sizes.sum())
    factors = (
        term
        for term in design.terms
        if len(term.columns) >= max(_FEWEST_STRATA, total / most) - 1
        if all(map(model.ties.is_categorical, term.variables))
    )
    if (term := max(factors, key=lambda each: len(each.columns), default=None)) is None:
        return None
    grouping = Grouping(
        model.frame.groupby(list(term.variables), observed=True).ngroup().to_numpy()
    )
    # The cells of a factorial design are what it is about, and no strata.
    if len(term.variables) > 1 and any(
        other.variables == term.variables[:1] for other in design.terms
    ):
        return None
    return Strata(term, grouping, total / grouping.size) if total / grouping.size <= most else None


@dataclass(frozen=True, eq=False)
class ConditionalFit:
    """For the mean's `terms` that vary within strata. `shifts` (strata, terms) are the changes from
    leaving out each stratum that informs them, by one Newton step."""

    strata: Strata
    terms: Sequence[str]
    estimates: Array
    covariance: Array
    shifts: Array

    def estimate(self, term: str, widening: float, df: float) -> ConditionalEstimate:
        """Its robust interval allows for the `widening` and `df` of units other than the strata."""
        k, count = self.terms.index(term), len(self.shifts)
        estimate, error = float(self.estimates[k]), float(np.sqrt(self.covariance[k, k]))
        between = np.sqrt(self.shifts[:, k] @ self.shifts[:, k] * count / (count - 1))
        robust = t_interval(estimate, max(between, widening * error), min(count - 1, df))
        return ConditionalEstimate(estimate, t_interval(estimate, error, np.inf), robust)

    def test(
        self, intervals: Intervals, gradients: Array, whole: Array, higher: Array
    ) -> WholeTest | None:
        """A type II test of the `whole` given the `higher`, which are gradients in the fit's
        estimates, as are those of the `terms`. None if they involve the strata."""
        tested, given = (np.linalg.lstsq(gradients.T, each.T)[0].T for each in (whole, higher))
        if np.linalg.norm(tested @ gradients - whole) > 1e-6 * np.linalg.norm(whole):
            return None
        tested = beyond(tested, given, self.covariance)
        values, shifts, df = tested @ self.estimates, self.shifts @ tested.T, len(tested)
        model = f_test(wald_statistic(values, tested @ self.covariance @ tested.T) / df, df, np.inf)
        if len(shifts) <= 2 * df:
            return WholeTest(df, model, None)
        robust = hotelling(wald_statistic(values, shifts.T @ shifts), df, len(shifts) - 1)
        if other_units(intervals, self.strata, in_fit := tested @ gradients):
            if (other := robust_test(intervals, values, in_fit)) is None:
                return WholeTest(df, model, None)
            robust = max(robust, other, key=lambda test: test.p_value)
        return WholeTest(df, model, robust)


def conditional_fit(fitted: Fitted) -> ConditionalFit | None:
    """None unless the model is a plain logistic one with small strata. Terms that are separated
    within the strata have no conditional estimate either."""
    model, design = fitted.model, fitted.model.designs["m"]
    plain = model.family.spec.canonical_link == model.spec.link == "logit" and not model.zero_part
    if not (plain and fitted.structure.random is None and (strata := small_strata(model))):
        return None
    trials, successes = model.ties.sizes.astype(int), model.response.values
    fitted_share = fitted.row_parameters.mu[0]
    # Rows that are fitted perfectly say nothing of the rest. They include every constant stratum.
    informative = np.minimum(fitted_share, 1 - fitted_share) > 1e-8
    rows = np.repeat(np.arange(len(trials)), trials)
    events = np.arange(len(rows)) - (np.cumsum(trials) - trials)[rows] < successes[rows]
    rows, events = rows[informative[rows]], events[informative[rows]]
    if not len(rows):
        return None
    within = Grouping(np.unique(strata.grouping.codes[rows], return_inverse=True)[1])
    if within.size < 2:
        return None
    others = [k for k in range(len(design.names)) if k not in strata.term.columns]
    if not (matrix := centred(design.matrix[np.ix_(rows, others)], within)).any():
        return None
    basis = Basis.of(matrix, np.broadcast_to(total_offset(design), len(trials))[rows])
    if (solution := _maximised(events, basis, within)) is None:
        return None
    names = [design.names[others[k]] for k in basis.kept]
    gradients = gradients_by_term(fitted)
    finite = [
        k
        for k, name in enumerate(names)
        if ("mean", name) in gradients
        and not moves_freely(fitted, gradients["mean", name][None])[0]
    ]
    if not finite:
        return None
    (estimates, covariance, scores), back = solution, basis.to_original[finite]
    return ConditionalFit(
        strata,
        [names[k] for k in finite],
        back @ estimates,
        back @ covariance @ back.T,
        -scores @ covariance @ back.T,
    )


def _maximised(events: Array, basis: Basis, sets: Grouping) -> tuple[Array, Array, Array] | None:
    """The estimates, their covariance and each stratum's scores."""
    likelihood = MatchedLikelihood(
        ConditionalLogistic(), "logit", None, np.ones(1), strata=sets.codes
    )
    structure = Structure(likelihood, {"m": basis}, None, len(events))
    responses = Responses(events[None].astype(float))
    with suppress(FitError), breakdown_as_fit_error():
        fit = estimate(structure, responses)
        residuals = likelihood.at(responses, structure.predictors(fit.parameters[None]).m)["m"]
        return fit.parameters, fit.covariance, sets.sum(basis.columns * residuals).T
    return None


def other_units(intervals: Intervals, strata: Strata, gradients: Array) -> bool:
    """Whether these quantities are judged over clusters that are not the strata."""
    clusterings = intervals.jackknife.over(gradients).clusterings if intervals.jackknife else ()
    return any(Grouping(c.units.codes).within(strata.grouping) is None for c in clusterings)
