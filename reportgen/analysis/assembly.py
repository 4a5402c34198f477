"""Lay out the stages' records as the `Results` that are stored and rendered."""

from collections.abc import Iterable

from reportgen.analysis.conclusions import ModelConclusions, headlines
from reportgen.analysis.description import describe
from reportgen.analysis.fit_summary import summary_without_fit
from reportgen.analysis.frozen_result import frozen_result
from reportgen.analysis.outline import outline_of
from reportgen.analysis.recoded_result import recoded_result
from reportgen.analysis.stages.check import Checks
from reportgen.analysis.stages.compare import Comparisons
from reportgen.analysis.stages.conclude import Conclusions
from reportgen.analysis.stages.fit import Fits
from reportgen.analysis.stages.infer import Inferences
from reportgen.analysis.summaries import ModelSummaries
from reportgen.analysis.summaries.statements import statements
from reportgen.core.approximations import Approximations
from reportgen.core.results import ModelResult, Results, Verdict
from reportgen.engine.model.provenance import provenance
from reportgen.engine.model.study import Study


def assemble(
    study: Study,
    fits: Fits,
    inferences: Inferences,
    checks: Checks,
    comparisons: Comparisons,
    conclusions: Conclusions,
) -> Results:
    models = {
        name: _model_result(study, name, fits, inferences, checks, conclusions)
        for name in study.config.models
    }
    return Results(
        title=study.config.title,
        verdict=overall_verdict(model.verdict for model in models.values()),
        alpha=study.config.alpha,
        data=study.dataset.summary,
        models=models,
        comparisons=comparisons.by_lineup,
        provenance=provenance(study),
        description=describe(study, models),
        headlines=list(headlines(comparisons.lineups, comparisons.by_lineup, models)),
    )


def overall_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    given = set(verdicts)
    return "error" if "error" in given else "flag" if "flag" in given else "pass"


def _model_result(
    study: Study,
    name: str,
    fits: Fits,
    inferences: Inferences,
    checks: Checks,
    conclusions: Conclusions,
) -> ModelResult:
    """A stage that the model did not go through gives its empty record."""
    outline = outline_of(study, name)
    fit = inferences.fit_summaries.get(name) or summary_without_fit(study, name)
    summaries = inferences.summaries.get(name, ModelSummaries())
    checked, diagnosis = checks.models[name], checks.models[name].diagnosis
    judged = conclusions.judged.get(name, ModelConclusions())
    remedied, audited = conclusions.remedied.get(name), conclusions.audited.get(name)
    frozen, estimates = study.frozen.get(name), inferences.estimates.get(name)
    by_rows = Approximations.for_size(outline.n) if outline.n else None
    return ModelResult(
        # Gathered from several stages
        error={**fits.errors, **inferences.errors, **checks.errors}.get(name, outline.error),
        notes=[*outline.notes, *fit.notes, *diagnosis.notes, *judged.notes],
        figures=[*summaries.figures, *fit.figures],
        coefficients=judged.coefficients or fit.coefficients,
        against_controls=recoded_result(estimates, fit, judged) if estimates else None,
        leading=remedied.leading if remedied else diagnosis.leading,
        statements=list(statements(judged.tallies, judged.effects, summaries.term_tests)),
        frozen=frozen_result(frozen, study.config, checked.totals) if frozen else None,
        # The config and the data
        definition=outline.definition,
        response=outline.response,
        family=outline.family,
        n=outline.n,
        source_rows=outline.source_rows,
        observations=outline.observations,
        event=outline.event,
        categories=outline.categories,
        dropped=outline.dropped,
        reference_levels=outline.reference_levels,
        glmmtmb_data=outline.glmmtmb_data,
        mgcv_call=outline.mgcv_call,
        survival_call=outline.survival_call,
        no_survival_call=outline.no_survival_call,
        # Fit and infer
        converged=fit.converged,
        estimation=fit.estimation,
        quadrature_points=fit.quadrature_points,
        approximations=fit.approximations or by_rows,
        log_likelihood=fit.log_likelihood,
        parameters=fit.parameters,
        aic=fit.aic,
        aicc=fit.aicc,
        bic=fit.bic,
        events=fit.events,
        dispersion=fit.dispersion,
        shapes=fit.shapes,
        variance_components=fit.variance_components,
        smooths=fit.smooths,
        processes=fit.processes,
        pearson_df=fit.pearson_df,
        landmarks=fit.comparable_estimates,
        robust_units=fit.robust_units,
        missing_units=fit.missing_units,
        cluster_influence=fit.cluster_influence,
        glmmtmb_call=fit.glmmtmb_call,
        r_squared=summaries.r_squared,
        icc=summaries.icc,
        restricted_icc=summaries.restricted_icc,
        term_tests=summaries.term_tests,
        marginal_means=summaries.marginal_means,
        contrasts=summaries.contrasts,
        reference_values=summaries.reference_values,
        effect_plots=summaries.effect_plots,
        # Check
        verdict=diagnosis.verdict,
        p_value=diagnosis.p_value,
        borderline=diagnosis.borderline,
        replicates=diagnosis.replicates,
        checks=diagnosis.checks,
        predicted_residuals=diagnosis.predicted_residuals,
        risk=checked.risk,
        # Conclude
        conclusions=judged.tallies,
        effects=judged.effects,
        effects_unavailable=judged.effects_unavailable,
        effect_notes=judged.effect_notes,
        nuisance=judged.nuisance,
        mended_with=judged.mended_with,
        remedies=remedied.remedies if remedied else (),
        remedy_search=remedied.search if remedied else None,
        claims=audited.claims if audited else (),
        audit=audited.audit if audited else None,
    )
