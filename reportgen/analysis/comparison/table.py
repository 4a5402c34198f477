"""The comparison of one lineup. Its tables are `models`, `ratio_tests` and `effects`."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.analysis.comparison.agreement import compare_effects
from reportgen.analysis.comparison.lineup import Lineup
from reportgen.analysis.comparison.recommendation import recommend
from reportgen.analysis.diagnosis import Diagnosis
from reportgen.core.results import Comparison, Note
from reportgen.core.results.charts import Cell, Table
from reportgen.engine.model.study import Study
from reportgen.inference.estimates import Estimates
from reportgen.inference.small_sample_aic import bic

Row = dict[str, Cell]


def comparison_of(
    study: Study,
    lineup: Lineup,
    diagnoses: Mapping[str, Diagnosis],
    tests: Sequence[Row],
    estimates: Mapping[str, Estimates],
) -> Comparison:
    """`diagnoses`, `estimates` and the rows of `tests` are those of the whole study."""
    lineup_tests = [row for row in tests if row["null"] in lineup.names]
    tables = [Table("models", _criteria(lineup, diagnoses))] if len(lineup.models) > 1 else []
    if lineup_tests:
        tables.append(Table("ratio_tests", lineup_tests))
    notes, effects, figures = compare_effects(study, lineup, diagnoses, estimates)
    fitted_models = [fitted.model for fitted in lineup.fits.values()]
    transformed = [m.name for m in fitted_models if m.response.name != lineup.response]
    if any(lineup.log_jacobians.values()):
        notes.append(Note("common_scale", {"models": transformed, "response": lineup.response}))
    return Comparison(
        response=lineup.response,
        models=lineup.names,
        recommendation=recommend(lineup, diagnoses, lineup_tests, study.config),
        notes=[*notes, *lineup.notes],
        tables=tables + effects,
        figures=figures,
        rows=len(lineup.rows),
        refitted=[model.name for model in fitted_models if len(model.frame) > len(lineup.rows)],
        criterion=lineup.criterion,
    )


def _criteria(lineup: Lineup, diagnoses: Mapping[str, Diagnosis]) -> list[Row]:
    """`weight` is the Akaike weight (Burnham and Anderson 2002). Where AICc ranks the models, it
    has its own gaps and weights."""
    columns: dict[str, Mapping[str, Cell]] = {
        "parameters": {name: lineup.parameters(name) for name in lineup.shared_fits},
        "log_likelihood": {name: lineup.log_likelihood(name) for name in lineup.shared_fits},
    }
    for criterion in dict.fromkeys(["aic", lineup.criterion]):
        scores = lineup.scores(criterion)
        gaps = {name: score - min(scores.values()) for name, score in scores.items()}
        support = {name: float(np.exp(-gap / 2)) for name, gap in gaps.items()}
        weights = {name: value / sum(support.values()) for name, value in support.items()}
        weight = "weight" if criterion == "aic" else "aicc_weight"
        columns |= {criterion: scores, f"{criterion}_gap": gaps, weight: weights}
    columns["bic"] = {
        name: bic(fitted) - 2 * lineup.log_jacobians[name]
        for name, fitted in lineup.shared_fits.items()
    }
    return [
        {"model": name}
        | {key: by_model.get(name) for key, by_model in columns.items()}
        | {"verdict": diagnoses[name].verdict}
        for name in lineup.names
    ]
