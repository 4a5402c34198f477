"""One fit's standard errors, intervals and p-values, in the ways that programs print them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.results import Coefficient, Interval, Part
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.grouping import Grouping
from reportgen.inference.coefficients import coefficients, gradients_by_term
from reportgen.inference.estimates import Estimates
from reportgen.inference.intervals import critical_value, t_interval, two_sided_p
from reportgen.inference.leverage import unbarred_derivatives
from reportgen.inference.profiles import Profile, limits
from reportgen.inputs.formula import factor_codes

Key = tuple[Part, str]


@dataclass(frozen=True)
class Conventions:
    """`with_jackknife` is slow, so it is called only for a source with robust intervals."""

    fitted: Fitted
    coefficients: Mapping[Key, Coefficient]
    with_jackknife: Callable[[], Estimates]
    _known: dict[tuple[str, Key], list[Interval]] = field(default_factory=dict)

    @classmethod
    def of(cls, fitted: Fitted, with_jackknife: Callable[[], Estimates]) -> "Conventions":
        return cls(fitted, by_key(list(coefficients(fitted))), with_jackknife)

    def intervals(self, method: str, key: Key) -> list[Interval]:
        """One for each of the method's usual forms, in the same order for every coefficient."""
        if (method, key) not in self._known:
            with np.errstate(all="ignore"):
                self._known[method, key] = list(_METHODS[method](self, self.coefficients[key]))
        return self._known[method, key]

    @cached_property
    def gradients(self) -> Mapping[Key, Array]:
        return gradients_by_term(self.fitted)

    @cached_property
    def robust(self) -> Mapping[Key, Coefficient]:
        return by_key(self.with_jackknife().coefficients)

    @property
    def residual_df(self) -> int:
        return self.fitted.structure.rows - self.fitted.structure.bases["m"].size

    @cached_property
    def as_glm(self) -> "_Glm | None":
        return _Glm.of(self.fitted)

    @property
    def has_quasi(self) -> bool:
        return self.as_glm is not None and not self.fitted.model.family.dispersion_name

    @cached_property
    def sandwiches(self) -> list[tuple[Array, float]]:
        """Covariances with their degrees of freedom: HC0, HC1 and Stata's, by row or cluster.
        MacKinnon and White (1985) define those by row."""
        structure, model = self.fitted.structure, self.fitted.model
        if structure.random:
            return []
        columns, rows = model.spec.cluster_columns, structure.rows
        codes = factor_codes(model.frame[columns[0]])[0] if columns else model.subjects.codes
        units, count = Grouping(codes), int(codes.max()) + 1
        forms = [(self.as_glm.covariance, self.as_glm.scores)] if self.as_glm else []
        forms.append(
            (self.fitted.fit.covariance, self.fitted.row_scores(unbarred_derivatives(self.fitted)))
        )
        shifts = [bread @ units.sum(scores) for bread, scores in forms]
        few = count / (count - 1)
        factors = 1, few * (rows - 1) / self.residual_df, few
        dfs = np.inf, count - 1 if columns else self.residual_df
        return [
            (shift @ shift.T * factor, df) for shift, factor, df in product(shifts, factors, dfs)
        ]


def by_key(table: Sequence[Coefficient]) -> dict[Key, Coefficient]:
    """Those that have a finite estimate."""
    return {(c.part, c.term): c for c in table if c.estimate is not None}


@dataclass(frozen=True)
class _Glm:
    """A fit as R's glm() and glm.nb() see it: by the expected information, with the dispersion
    known. `scores` are (P, n), and `pearson` is the sum of squared Pearson residuals."""

    covariance: Array
    scores: Array
    pearson: float

    @classmethod
    def of(cls, fitted: Fitted) -> "_Glm | None":
        model, structure = fitted.model, fitted.structure
        likelihood, exponential = structure.likelihood, model.family.exponential_family
        if not exponential or structure.random or model.zero_part or "d" in model.designs:
            return None
        mean, variance = (
            moment[0] for moment in likelihood.distribution(fitted.predictors).moments
        )
        slope = likelihood.mean_slope(fitted.predictors.m[0]) * model.trials
        place, residuals = structure.places["m"], model.response.values - mean
        columns = _columns(fitted, "m")
        covariance, scores = np.zeros((structure.size,) * 2), np.zeros((structure.size, len(mean)))
        information = columns * slope**2 / variance @ columns.T
        covariance[place, place] = np.linalg.pinv(information, rtol=1e-13, hermitian=True)
        scores[place] = columns * slope * residuals / variance
        return cls(covariance, scores, float(np.sum(residuals**2 / variance)))


def _columns(fitted: Fitted, part: str) -> Array:
    basis = fitted.structure.bases[part]
    return basis.of_every_row(fitted.structure.rows)


def _from_covariances(
    fit: Conventions, coefficient: Coefficient, covariances: Sequence[tuple[Array, float]]
) -> Iterator[Interval]:
    gradient = fit.gradients.get((coefficient.part, coefficient.term))
    if gradient is not None and coefficient.estimate is not None:
        for covariance, df in covariances:
            yield t_interval(coefficient.estimate, np.sqrt(gradient @ covariance @ gradient), df)


def _reported(fit: Conventions, coefficient: Coefficient) -> Iterator[Interval]:
    if (interval := coefficient.interval) and coefficient.std_error is not None:
        yield replace(interval, std_error=coefficient.std_error)


def _wald(fit: Conventions, coefficient: Coefficient) -> Iterator[Interval]:
    if coefficient.estimate is not None and coefficient.std_error is not None:
        yield t_interval(coefficient.estimate, coefficient.std_error, np.inf)


def _expected(fit: Conventions, coefficient: Coefficient) -> Iterator[Interval]:
    if (glm := fit.as_glm) and not fit.fitted.model.family.pearson_scale:
        yield from _from_covariances(fit, coefficient, [(glm.covariance, np.inf)])


def _observed(fit: Conventions, coefficient: Coefficient) -> Iterator[Interval]:
    """As glmmTMB has it, where the report follows lm(), glm() or lmer()."""
    fitted, designs = fit.fitted, fit.fitted.model.designs.values()
    if fitted.model.family.pearson_scale and not any(design.smooths for design in designs):
        yield from _from_covariances(fit, coefficient, [(fitted.fit.covariance, np.inf)])


def _quasi(fit: Conventions, coefficient: Coefficient) -> Iterator[Interval]:
    """Quasi-likelihood (Wedderburn 1974), with the scale from Pearson's statistic."""
    if fit.has_quasi and (glm := fit.as_glm):
        covariance = glm.covariance * glm.pearson / fit.residual_df
        yield from _from_covariances(
            fit, coefficient, [(covariance, np.inf), (covariance, fit.residual_df)]
        )


def _jackknife(fit: Conventions, coefficient: Coefficient) -> Iterator[Interval]:
    if robust := fit.robust[coefficient.part, coefficient.term].robust:
        yield robust


def _sandwich(fit: Conventions, coefficient: Coefficient) -> Iterator[Interval]:
    """Last comes HC3, which is the jackknife without its factor of (G - 1) / G."""
    yield from _from_covariances(fit, coefficient, fit.sandwiches)
    robust = fit.robust[coefficient.part, coefficient.term].robust
    if fit.sandwiches and robust and robust.df and coefficient.estimate is not None:
        error = robust.std_error * np.sqrt(1 + 1 / robust.df)
        yield from (
            t_interval(coefficient.estimate, error, df) for df in (np.inf, fit.sandwiches[1][1])
        )


def _profile(fit: Conventions, coefficient: Coefficient) -> Iterator[Interval]:
    """As confint() gives it, by maximum likelihood, with the likelihood-ratio test's p-value."""
    fitted, gradient = (
        fit.fitted.by_likelihood,
        fit.gradients.get((coefficient.part, coefficient.term)),
    )
    if gradient is None or len(gradient) > fitted.structure.size or not coefficient.std_error:
        return
    profile = Profile(
        fitted,
        lambda which, at: (at @ gradient, np.broadcast_to(gradient, at.shape)),
        np.array([coefficient.std_error]),
    )
    which, critical = np.zeros(2, int), critical_value(np.inf)
    centre, steps = profile.estimates(which), critical * coefficient.std_error * np.array([-1, 1])
    ends = limits(lambda *at: profile.at(*at)[:2], which, centre, steps, critical)
    reached, roots, _ = profile.at(np.zeros(3, int), np.append(np.nan_to_num(ends), 0))
    # The root is nearly straight in the coefficient, so interpolation finishes each limit.
    slopes = roots / (reached - centre[0])
    lower, upper = np.where(np.isnan(ends), np.nan, centre + critical / slopes[:2] * [-1, 1])
    yield Interval(coefficient.std_error, lower, upper, two_sided_p(centre[0] * slopes[2], np.inf))


_METHODS: dict[str, Callable[[Conventions, Coefficient], Iterator[Interval]]] = {
    "reported": _reported,
    "wald": _wald,
    "expected": _expected,
    "observed": _observed,
    "quasi": _quasi,
    "jackknife": _jackknife,
    "sandwich": _sandwich,
    "profile": _profile,
}
USUAL_METHODS = ("reported", "wald", "expected", "observed")
# By the value of `intervals` under `claims`.
OTHER_METHODS = {"profile": ("profile",), "robust": ("jackknife", "sandwich"), "quasi": ("quasi",)}
