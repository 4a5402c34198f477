"""A fit's coefficients on the user's own scale, each with its two intervals."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.results import Coefficient, Part
from reportgen.core.results.effects import RatioKind
from reportgen.engine.fitting import Fitted
from reportgen.inference.covariance import estimate_count, estimates_of, moves_freely
from reportgen.inference.intervals import Intervals, without_noise
from reportgen.inference.jackknife import Linearised
from reportgen.inference.signed_root import likelihood_intervals
from reportgen.inference.thresholds import thresholds

PART_NAMES: dict[str, Part] = {"m": "mean", "z": "zero", "d": "dispersion"}


def coefficient_gradients(fitted: Fitted, part: str) -> Array:
    """Those of one part's coefficients that are not aliased, in the estimates."""
    basis = fitted.structure.bases[part]
    gradients = np.zeros((basis.size, estimate_count(fitted.structure)))
    gradients[:, fitted.structure.places[part]] = basis.to_original
    return gradients


def gradients_by_term(fitted: Fitted) -> dict[tuple[Part, str], Array]:
    """Keyed by part and R's name. A smooth's unpenalised columns mean nothing apart from it."""
    gradients: dict[tuple[Part, str], Array] = {}
    for part, name in PART_NAMES.items():
        if design := fitted.model.designs.get(part):
            hidden = {column for smooth in design.smooths for column in smooth.columns}
            if part == "m" and fitted.model.family.ordered:  # the thresholds take its place
                hidden.add(design.names.index("(Intercept)"))
            pairs = zip(
                fitted.structure.bases[part].kept, coefficient_gradients(fitted, part), strict=True
            )
            gradients |= {
                (name, design.names[k]): gradient for k, gradient in pairs if k not in hidden
            }
    return gradients


def coefficients(
    fitted: Fitted, intervals: Intervals | None = None, nuisance: Collection[str] = ()
) -> Iterator[Coefficient]:
    """Without `intervals` that have a jackknife, there are no robust ones. The terms of the
    `nuisance` factors are marked."""
    intervals, reported = intervals or Intervals(fitted), []
    designs = {name: fitted.model.designs.get(part) for part, name in PART_NAMES.items()}
    gradients = gradients_by_term(fitted)
    for (part, term), gradient in gradients.items():
        design = designs[part]
        assert design is not None
        column = design.names.index(term)
        in_basis = any(column in other.columns for other in design.terms if other.has_basis)
        kind = None if in_basis or term == "(Intercept)" else ratio_kind(fitted, part)
        with_intervals = coefficient(intervals, (part, term, design.labels[column]), gradient, kind)
        variables = (v for term in design.terms if column in term.columns for v in term.variables)
        is_nuisance = part != "dispersion" and any(name in nuisance for name in variables)
        reported.append(replace(with_intervals, in_basis=in_basis, nuisance=is_nuisance))
    reported = likelihood_intervals(fitted, reported, list(gradients.values()))
    if fitted.model.family.ordered:
        for name, estimate, gradient in thresholds(fitted, coefficient_gradients(fitted, "m")[0]):
            reported.append(
                coefficient(intervals, ("threshold", name, name), gradient, None, estimate)
            )
    return map(_with_ratio, reported)


def coefficient(
    intervals: Intervals,
    names: tuple[Part, str, str],
    gradient: Array,
    kind: RatioKind | None = None,
    estimate: float | None = None,
) -> Coefficient:
    """`names` are its part, term and label. Give `estimate` unless the gradient implies it."""
    fitted = intervals.fitted
    if moves_freely(fitted, gradient[None])[0]:
        return Coefficient(*names, None, None, None, None, None, unbounded=True)
    if estimate is None:
        estimate = float(
            gradient @ estimates_of(fitted.structure, fitted.fit.parameters, fitted.fit.modes)
        )
    error = float(np.sqrt(max(gradient @ intervals.wald_covariance @ gradient, 0)))
    estimate = without_noise(estimate, error)
    interval = intervals.under_model(estimate, gradient)
    return Coefficient(
        *names,
        estimate,
        error,
        interval.lower,
        interval.upper,
        interval.p_value,
        kind,
        df=interval.df,
        interval_std_error=interval.std_error,
        interval_method="t" if interval.df else "normal",
        robust=intervals.robust(estimate, Linearised(gradient)),
    )


def ratio_kind(fitted: Fitted, part: Part) -> RatioKind | None:
    family, link = fitted.model.family, fitted.structure.likelihood.link
    if part == "zero" or (part == "mean" and link == "logit"):
        return "odds"
    if part == "mean" and link == "log":
        if fitted.model.has_event_times:
            return "hazard" if family.spec.baseline else "time"
        if family.on_log_scale and "d" in fitted.model.designs:
            return "median"
        return "risk" if family.has_trials else "rate" if family.counts else "mean"
    return None


def _with_ratio(plain: Coefficient) -> Coefficient:
    values = np.array([plain.estimate, plain.lower, plain.upper], dtype=float)
    if plain.ratio_kind is None or not np.abs(values).max() <= 700:
        return replace(plain, ratio_kind=None)
    ratio, lower, upper = np.exp(values).tolist()
    return replace(plain, ratio=ratio, ratio_lower=lower, ratio_upper=upper)
