"""What a paper's results section needs of one model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from numpy.linalg import LinAlgError

from reportgen.analysis.summaries.effect_plots import effect_plots, in_figures
from reportgen.analysis.summaries.explained import variances
from reportgen.analysis.summaries.focus import Focus, focuses, requested_focus
from reportgen.analysis.summaries.grid import ReferenceGrid
from reportgen.analysis.summaries.means import MOST_MEANS, Cells, marginal_means
from reportgen.analysis.summaries.pairs import MOST_PAIRS, letters, pair_count, pairwise_contrasts
from reportgen.analysis.summaries.plot_plans import as_compared, panel_plans, requested_plans
from reportgen.analysis.summaries.scales import MeanScale
from reportgen.analysis.summaries.term_tests import term_tests
from reportgen.core.results.charts import Figure
from reportgen.core.results.summaries import (
    EffectPlots,
    MarginalMean,
    PairwiseContrast,
    ReferenceValues,
    RSquared,
    TermTest,
)
from reportgen.engine.model.figure_requests import figures_of
from reportgen.inference.changes import PredictorColumns
from reportgen.inference.effects import has_unknown_risks
from reportgen.inference.estimates import Estimates
from reportgen.inference.new_rows import LinearPredictor, relative_quantity
from reportgen.inputs.config import Config
from reportgen.inputs.formula import FormulaError


@dataclass(frozen=True)
class ModelSummaries:
    """The fields are those of `ModelResult`."""

    r_squared: RSquared | None = None
    icc: float | None = None
    restricted_icc: float | None = None
    term_tests: Sequence[TermTest] = ()
    marginal_means: Sequence[MarginalMean] = ()
    contrasts: Sequence[PairwiseContrast] = ()
    reference_values: ReferenceValues | None = None
    effect_plots: EffectPlots | None = None
    figures: Sequence[Figure] = ()


def summarise(estimates: Estimates, config: Config) -> ModelSummaries:
    """What cannot be computed is left out, and the report says so."""
    summaries = ModelSummaries()
    if explained := variances(estimates.fitted):
        summaries = replace(summaries, r_squared=explained.r_squared, icc=explained.icc)
        restricted = estimates.intervals.small_sample.restricted
        if explained.icc is not None and restricted is not estimates.fitted:
            by_reml = variances(restricted, explained.mean)
            summaries = replace(summaries, restricted_icc=by_reml.icc if by_reml else None)
    with suppress(LinAlgError):
        summaries = replace(summaries, term_tests=list(term_tests(estimates, config.labels)))
    model = estimates.fitted.model
    if has_unknown_risks(model, config):
        return summaries
    grid = ReferenceGrid.of(estimates.fitted, config)
    has_means = not (model.has_event_times or relative_quantity(model))
    for extended in (_with_means, _with_plots) if has_means else (_with_plots,):
        for attempt in grid, grid.on_observed_values():
            with suppress(FormulaError, LinAlgError):
                summaries = extended(summaries, estimates, attempt, config)
                break
    return summaries


def _focuses(estimates: Estimates, config: Config) -> list[Focus]:
    every = focuses(estimates.fitted.model, config)
    return [focus for focus in every if {*focus.columns}.isdisjoint(estimates.nuisance)]


def _with_means(
    summaries: ModelSummaries, estimates: Estimates, grid: ReferenceGrid, config: Config
) -> ModelSummaries:
    model = estimates.fitted.model
    if not (in_model := _focuses(estimates, config)):
        return summaries
    crossed = (f for f in in_model if f.in_mean and grid.held_by_level.keys().isdisjoint(f.columns))
    every = [cells for focus in crossed if (cells := Cells.of(focus, grid)).factors]
    tabled = [cells for cells in every if cells.count <= MOST_MEANS]
    linear = grid.predictors([cells.settings for cells in tabled]) if tabled else []

    scale = MeanScale.of(model)
    compared = [_compared(estimates, scale, *table) for table in zip(tabled, linear, strict=True)]
    means = [mean for table_means, _ in compared for mean in table_means]
    pairs = [pair for _, table_pairs in compared for pair in table_pairs]
    crowded = (c for c in tabled if any(pair_count(c, f) > MOST_PAIRS for f in c.factors))
    designs = [design for part, design in model.designs.items() if part != "d"]
    used = {c for term in model.ties.terms for c in model.ties.free(term.variables)}
    exposures = {c for d in designs for offset in d.offsets for c in offset.variables} - used
    held = {
        c: grid.text(c, value, alone=True)
        for c, value in grid.held.items()
        if c in used | exposures
    }
    held |= {
        c: f"within each level of {config.labels.get(f, f)}"
        for c, (f, _) in grid.held_by_level.items()
    }
    held |= {c: " and ".join(levels.names) for c, levels in grid.levels.items() if c in exposures}
    reference = ReferenceValues(
        averaged=[column for column in grid.levels if column in used],
        held=held,
        back_transformed=scale.transformation.column if scale.transformation else None,
        contrast=scale.contrast,
        contrast_scale=scale.contrast_scale,
        too_many_means=[cells.focus.label for cells in every if cells.count > MOST_MEANS],
        too_many_pairs=[cells.focus.label for cells in crowded],
    )
    return replace(summaries, marginal_means=means, contrasts=pairs, reference_values=reference)


def _with_plots(
    summaries: ModelSummaries, estimates: Estimates, grid: ReferenceGrid, config: Config
) -> ModelSummaries:
    model = estimates.fitted.model
    in_model = _focuses(estimates, config)
    if not (in_model or config.figures):
        return summaries
    changes = PredictorColumns(
        [model], model.frame.index, config.labels, estimates.nuisance
    ).changes()
    plans = (plan for focus in in_model for plan in panel_plans(focus, grid))
    figures = in_figures(list(as_compared(plans, changes, model)))
    planned = {plan.focus for plans in figures.values() for plan in plans}
    left_out = [focus.label for focus in in_model if focus not in planned and focus.of_interest]
    for name, spec in figures_of(model, config).items():
        if focus := requested_focus(model, list(spec.columns.values()), config):
            figures[name] = list(as_compared(requested_plans(focus, grid, spec), changes, model))
    if not any(figures.values()):
        return replace(summaries, effect_plots=EffectPlots(not_drawn=left_out))
    drawn, plots = effect_plots(estimates, grid, figures, config)
    plots = replace(plots, not_drawn=[*plots.not_drawn, *left_out])
    return replace(summaries, effect_plots=plots, figures=drawn)


def _compared(
    estimates: Estimates, scale: MeanScale, cells: Cells, linear: Mapping[str, LinearPredictor]
) -> tuple[Sequence[MarginalMean], Sequence[PairwiseContrast]]:
    means = list(marginal_means(estimates, scale, cells, linear))
    pairs = [
        pair
        for column in cells.factors
        if pair_count(cells, column) <= MOST_PAIRS
        for pair in pairwise_contrasts(estimates, scale, cells, linear["m"], column)
    ]
    if pairs and len(cells.cuts) == 1 and len(means) > 2:
        display = letters([mean.level for mean in means], pairs, estimates.leads_with_robust)
        means = [
            replace(mean, letters=display[k] if display else None) for k, mean in enumerate(means)
        ]
    return means, pairs
