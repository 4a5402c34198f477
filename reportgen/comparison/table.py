"""The comparison of each response's models, and what it recommends.

Tables: `models` (information criteria and verdicts), `ratio_tests` and `effects`.

The recommendation is one of:
  simplest_passing {model, parameters, borderline, passing, lowest_aic, aic_gap, better}: `better`
    lists the other passing models with an AIC more than 2 lower, and their test's p-value if any.
  none_passes {lowest_aic, next}: `next` is null, or has the `check` that led to it, the `change`
    that it makes to the `lowest_aic` model, its `definition` and its `config` lines.
  none_checked {}: no model has a verdict.

Notes: effects_agree {effects}, effects_differ {effects, differing}, both with `scale` (ratio or
difference) and `left_out` (effects past the most that are shown); effects_unavailable {models};
not_comparable {models}, for models of this response that give densities and not probabilities, or
the reverse.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from reportgen.comparison.effects import MOST_EFFECTS, changes, effect_rows, effects_figure
from reportgen.comparison.nesting import same_response
from reportgen.comparison.next_model import next_model
from reportgen.fitting import Fitted
from reportgen.model import Model
from reportgen.model.study import Study
from reportgen.results import Comparison, ModelResult, Note
from reportgen.results.charts import Cell, Figure, Table

Row = dict[str, Cell]

_NOTABLE_AIC_GAP = 2.0


def compare(
    study: Study,
    fits: Mapping[str, Fitted],
    results: Mapping[str, ModelResult],
    tests: Sequence[Row],
) -> Iterator[Comparison]:
    models = [model for model in study.models.values() if isinstance(model, Model)]
    for group in _groups(models):
        names = [model.name for model in group]
        own = {name: results[name] for name in names}
        own_tests = [row for row in tests if row["null"] in own]
        tables = [Table("models", _criteria(own))] if len(group) > 1 else []
        if own_tests:
            tables.append(Table("ratio_tests", own_tests))
        notes, effects, figures = _effects(study, [fits[name] for name in names if name in fits])
        if apart := [m.name for m in models if m.name not in own and same_response(m, group[0])]:
            notes.append(Note("not_comparable", {"models": apart}))
        recommendation = _recommend(group, results, own_tests)
        yield Comparison(
            group[0].response.name, names, recommendation, notes, tables + effects, figures
        )


def _groups(models: Sequence[Model]) -> list[list[Model]]:
    groups: list[list[Model]] = []
    for model in models:
        alike = (
            g
            for g in groups
            if g[0].family.counts == model.family.counts and same_response(g[0], model)
        )
        if (group := next(alike, None)) is None:
            groups.append([model])
        else:
            group.append(model)
    return groups


def _aics(results: Mapping[str, ModelResult]) -> dict[str, float]:
    return {name: result.aic for name, result in results.items() if result.aic is not None}


def _criteria(results: Mapping[str, ModelResult]) -> list[Row]:
    aics = _aics(results)
    gaps = {name: aic - min(aics.values()) for name, aic in aics.items()}
    support = {name: float(np.exp(-gap / 2)) for name, gap in gaps.items()}
    return [
        {
            "model": name,
            "parameters": result.parameters,
            "log_likelihood": result.log_likelihood,
            "aic": result.aic,
            "aic_gap": gaps.get(name),
            "weight": support[name] / sum(support.values()) if name in support else None,
            "bic": result.bic,
            "verdict": result.verdict,
        }
        for name, result in results.items()
    ]


def _effects(study: Study, fits: Sequence[Fitted]) -> tuple[list[Note], list[Table], list[Figure]]:
    if len(fits) < 2 or not (wanted := changes(study, fits)):
        return [], [], []
    names = [fitted.model.name for fitted in fits]
    as_ratio = all(fitted.model.spec.family != "gaussian" for fitted in fits)
    rows, unavailable = effect_rows(fits, wanted[:MOST_EFFECTS], as_ratio)
    notes = [Note("effects_unavailable", {"models": unavailable})] if unavailable else []
    readings: dict[Cell, list[Cell]] = {}
    for row in rows:
        if row["reading"]:
            readings.setdefault(row["effect"], []).append(row["reading"])
    shared = {effect: set(found) for effect, found in readings.items() if len(found) > 1}
    if not shared:
        return notes, [], []
    values: dict[str, Any] = {
        "effects": len(shared),
        "scale": "ratio" if as_ratio else "difference",
        "left_out": max(len(wanted) - MOST_EFFECTS, 0),
    }
    if differing := [effect for effect, found in shared.items() if len(found) > 1]:
        values["differing"] = differing
    notes.insert(0, Note("effects_differ" if differing else "effects_agree", values))
    return notes, [Table("effects", rows)], [effects_figure(rows, names, as_ratio)]


def _recommend(
    group: Sequence[Model], results: Mapping[str, ModelResult], tests: Sequence[Row]
) -> Note:
    aics = _aics({m.name: results[m.name] for m in group if results[m.name].verdict != "error"})
    if not aics:
        return Note("none_checked")
    lowest = min(aics, key=aics.__getitem__)
    passing = [name for name in aics if results[name].verdict == "pass"]
    if not passing:
        model = next(model for model in group if model.name == lowest)
        return Note(
            "none_passes",
            {"lowest_aic": lowest, "next": next_model(model, results[lowest], results)},
        )
    chosen = min(passing, key=lambda name: (results[name].parameters, aics[name]))
    p_values = {row["larger"]: row["p_value"] for row in tests if row["null"] == chosen}
    better = [
        {"model": name, "aic_gap": aics[chosen] - aics[name], "p_value": p_values.get(name)}
        for name in sorted(passing, key=aics.__getitem__)
        if aics[chosen] - aics[name] > _NOTABLE_AIC_GAP
    ]
    values = {
        "model": chosen,
        "parameters": results[chosen].parameters,
        "borderline": results[chosen].borderline,
        "passing": passing,
        "lowest_aic": lowest,
        "aic_gap": aics[chosen] - aics[lowest],
        "better": better,
    }
    return Note("simplest_passing", values)
