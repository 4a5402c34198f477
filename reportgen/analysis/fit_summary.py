"""A fit's own numbers: its likelihood, coefficients, variances and smooths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from reportgen.analysis.events import censored_events, events_of
from reportgen.analysis.frozen_result import given_coefficients
from reportgen.core.approximations import Approximations
from reportgen.core.results import (
    ClusterInfluence,
    Coefficient,
    Note,
    RobustUnits,
    ShapeEstimate,
    VarianceComponent,
)
from reportgen.core.results.charts import Axis, Figure, Panel, Ranges, Rule
from reportgen.core.results.comparable_estimates import ComparableEstimates
from reportgen.core.results.effects import MissingUnits
from reportgen.core.results.events import Events
from reportgen.core.results.processes import ProcessResult
from reportgen.core.results.smooths import SmoothResult
from reportgen.engine.model import Model
from reportgen.engine.model.identifiers import coarsening
from reportgen.engine.model.study import Study
from reportgen.inference.comparable_estimates import comparable_counts, comparable_estimates
from reportgen.inference.covariance import pearson_df
from reportgen.inference.estimates import Estimates
from reportgen.inference.influence import cluster_influence, missing_units, robust_units
from reportgen.inference.notes import fit_notes
from reportgen.inference.processes import process_results, restricted_notes
from reportgen.inference.shapes import shape_estimates
from reportgen.inference.small_sample_aic import aicc, bic
from reportgen.inference.smooth_figures import smooth_figures
from reportgen.inference.smooths import fitted_smooths, smooth_results
from reportgen.inference.variance_intervals import dispersion_with_interval, with_intervals
from reportgen.inference.variances import variance_components
from reportgen.r.printing.glmmtmb import glmmtmb_call

_PART_TITLES = {"mean": "Mean", "zero": "Zero part", "dispersion": "Dispersion"}


@dataclass(frozen=True)
class FitSummary:
    """The fields are those of `ModelResult`. The `coefficients` have no conclusions yet."""

    converged: bool | None = None
    estimation: Literal["ml", "reml", "firth"] | None = None
    quadrature_points: int | None = None
    approximations: Approximations | None = None
    log_likelihood: float | None = None
    parameters: int | None = None
    aic: float | None = None
    aicc: float | None = None
    bic: float | None = None
    events: Events | None = None
    coefficients: Sequence[Coefficient] = ()
    dispersion: Mapping[str, Any] | None = None
    shapes: Sequence[ShapeEstimate] = ()
    variance_components: Sequence[VarianceComponent] = ()
    smooths: Sequence[SmoothResult] = ()
    processes: Sequence[ProcessResult] = ()
    pearson_df: int | None = None
    comparable_estimates: ComparableEstimates | None = None
    robust_units: Sequence[RobustUnits] = ()
    missing_units: Sequence[MissingUnits] = ()
    cluster_influence: Sequence[ClusterInfluence] = ()
    glmmtmb_call: str | None = None
    notes: Sequence[Note] = ()
    figures: Sequence[Figure] = ()


def summarise_fit(study: Study, estimates: Estimates) -> FitSummary:
    fitted, restricted = estimates.fitted, estimates.intervals.small_sample.restricted
    model, structure, coefficients = fitted.model, fitted.structure, estimates.coefficients
    components = with_intervals(list(variance_components(fitted)), restricted)
    log_likelihood, parameters = fitted.by_likelihood.fit.log_likelihood, fitted.parameter_count
    smooths = fitted_smooths(fitted)
    rounding = partial(coarsening, study.config, model.frame)
    processes, process_notes = process_results(fitted)
    is_approximated = structure.random and not structure.is_gaussian
    return FitSummary(
        converged=True,
        estimation="firth" if structure.jeffreys else "reml" if structure.restriction else "ml",
        quadrature_points=structure.points if is_approximated else None,
        approximations=structure.approximations,
        log_likelihood=log_likelihood,
        parameters=parameters,
        aic=fitted.aic,
        aicc=aicc(fitted),
        bic=bic(fitted),
        events=events_of(fitted),
        coefficients=coefficients,
        dispersion=dispersion_with_interval(fitted, restricted),
        shapes=list(shape_estimates(fitted)),
        variance_components=components,
        smooths=list(smooth_results(fitted, smooths, rounding)),
        processes=processes,
        pearson_df=pearson_df(fitted),
        comparable_estimates=comparable_estimates(estimates.intervals),
        robust_units=robust_units(estimates),
        missing_units=list(missing_units(estimates)),
        cluster_influence=list(cluster_influence(estimates)),
        glmmtmb_call=glmmtmb_call(model, study, fitted),
        notes=[
            *fit_notes(fitted, coefficients, components),
            *restricted_notes(process_notes, restricted),
        ],
        figures=[
            *_forest(
                [c.as_reported() for c in estimates.against_controls.coefficients],
                estimates.leads_with_robust,
            ),
            *smooth_figures(smooths, structure.likelihood.link, rounding),
        ],
    )


def summary_without_fit(study: Study, name: str) -> FitSummary:
    """A frozen model has the values that its config gives, and one that failed has its R call."""
    if frozen := study.frozen.get(name):
        coefficients = list(given_coefficients(frozen))
        return FitSummary(
            coefficients=coefficients,
            comparable_estimates=comparable_counts(frozen.model),
            events=censored_events(frozen.model),
        )
    if isinstance(model := study.models.get(name), Model):
        return FitSummary(converged=False, glmmtmb_call=glmmtmb_call(model, study))
    return FitSummary()


def _forest(coefficients: Sequence[Coefficient], robust: bool) -> list[Figure]:
    panels = []
    for part, title in _PART_TITLES.items():
        shown = [
            c
            for c in coefficients
            if c.part == part
            and c.term != "(Intercept)"
            and not (c.in_basis or c.nuisance or c.unbounded)
            and np.isfinite(c.robust.width if robust and c.robust else 0)
            and (c.robust if robust else c.interval)
        ]
        if not shown:
            continue
        ends = [(robust and c.robust) or c for c in shown]
        values = np.array(
            [[e.lower, e.upper, c.estimate] for e, c in zip(ends, shown, strict=True)], dtype=float
        ).T
        # Beyond this, a ratio's axis would run to powers of ten that say nothing.
        as_ratio = all(c.ratio_kind for c in shown) and np.abs(values).max() < 15
        label = f"{shown[0].ratio_kind} ratio".capitalize() if as_ratio else "Coefficient"
        lower, upper, centre = np.exp(values) if as_ratio else values
        ranges = Ranges(
            np.arange(len(shown)), lower, upper, centre, horizontal=True, role="summary"
        )
        axes = Axis(label, log=bool(as_ratio)), Axis(categories=[c.label for c in shown])
        panels.append(Panel(*axes, [Rule(x=float(as_ratio)), ranges], title))
    return [Figure("forest", panels)] if panels else []
