"""The rows that an analyst may have dropped without saying so.

rows {why, count}, where `why` is one of
  incomplete: those with a gap in any column of the table, as na.omit() drops.
  gaps {column}: those with a gap in one column that the model does not use.
  model {model}: those that another model of the config lacks.
  zeros: those whose response is zero.
  level {column, level}: one level of a factor, or one cluster.
  residuals {rows}, largest {rows}: the most extreme ones.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from reportgen.analysis.claims.causes import AnalysisChange, Refitter
from reportgen.analysis.claims.matching import Reanalysis
from reportgen.core.arrays import Array
from reportgen.core.results import Note
from reportgen.engine.model.identifiers import hidden_columns, shown_levels
from reportgen.engine.model.study import Study
from reportgen.inputs.formula import factor_codes

_MOST_TRIED = 30
_MOST_OUTLIERS = 0.1  # as a share of the rows

Dropping = tuple[dict[str, object], Array]


def dropped_rows(
    analysis: Reanalysis, stated_n: float | None, refit: Refitter
) -> Iterator[AnalysisChange]:
    """With a stated n, only the sets that leave so many rows. Without one, only the likeliest."""
    model, study = analysis.model, refit.study
    excess = None if stated_n is None else len(model.frame) - round(stated_n)
    if excess is not None and excess <= 0:
        return
    sets = [*_incomplete(analysis, study), *_extremes(analysis, excess or 1)]
    sets += _levels(analysis, study, excess) if excess else ()
    sets = [(why, drop) for why, drop in sets if 0 < drop.sum() < len(drop)]
    kinds = Counter(why["why"] for why, _ in sets)
    distinct: dict[bytes, Dropping] = {}
    for why, drop in sets:
        if excess in (None, drop.sum()):
            distinct.setdefault(drop.tobytes(), (why, drop))
    for why, drop in list(distinct.values())[:_MOST_TRIED]:
        dataset = analysis.dataset.restricted(model.source_rows[~drop])
        # Some levels or extremes could be found to suit almost any n.
        counts = np.inf if why["why"] in ("level", "residuals", "largest") else kinds[why["why"]]
        note = Note("rows", {**why, "count": int(drop.sum())})
        yield AnalysisChange(note, partial(refit, analysis, dataset), counts=counts)


def _incomplete(analysis: Reanalysis, study: Study) -> Iterator[Dropping]:
    model = analysis.model
    gaps = {column: model.source_rows.isin(rows) for column, rows in study.gaps.items()}
    gaps = {column: drop for column, drop in gaps.items() if drop.any()}
    for column, drop in gaps.items():
        yield {"why": "gaps", "column": column}, drop
    if gaps:
        yield {"why": "incomplete"}, np.any(list(gaps.values()), axis=0)
    for name in study.models:
        kept = study.dataset.of(name).frame.index
        yield {"why": "model", "model": name}, ~model.source_rows.isin(kept)
    if not model.family.has_trials:
        yield {"why": "zeros"}, model.response.values == 0


def _extremes(analysis: Reanalysis, count: int) -> Iterator[Dropping]:
    assert analysis.fit is not None
    fitted = analysis.fit.fitted
    y, rows = fitted.model.response.values, fitted.model.source_rows
    if fitted.model.family.censored or fitted.structure.is_partial:
        return  # a censored row has no size, and no residual of the usual kind
    if count > max(_MOST_OUTLIERS * len(y), 1) or fitted.model.spec.frequencies:
        return
    with np.errstate(all="ignore"):
        mean, variance = fitted.row_distribution().moments
        residuals = np.nan_to_num(np.abs(y - mean[0]) / np.sqrt(variance[0]))
    for why, sizes in ("residuals", residuals), ("largest", y):
        drop = sizes >= np.sort(sizes)[-count]
        if drop.sum() == count:
            yield {"why": why, "rows": sorted(rows[drop].tolist())}, drop


def _levels(analysis: Reanalysis, study: Study, count: int) -> Iterator[Dropping]:
    model, hidden = analysis.model, hidden_columns(study.config)
    groupings = (
        c for formula in model.spec.formulas().values() for c in formula.grouping_variables
    )
    factors = (column for design in model.designs.values() for column in design.factors)
    for column in dict.fromkeys([*factors, *groupings, *model.spec.cluster_columns]):
        codes, levels = factor_codes(model.frame[column])
        shown = shown_levels(study.config, levels, codes, model.frame.index)
        for code in np.flatnonzero(np.bincount(codes) == count)[:_MOST_TRIED]:
            level = (shown if column in hidden else levels)[code]
            by_row = column in hidden
            yield (
                {"why": "level", "column": column, "level": level, "by_row": by_row},
                codes == code,
            )
