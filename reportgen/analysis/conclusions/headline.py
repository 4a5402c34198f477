"""What page one shows of each response: one model's effects, beside the others'."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from reportgen.analysis.comparison.lineup import Lineup
from reportgen.analysis.comparison.recommendation import may_lead
from reportgen.analysis.conclusions.alternatives import adjusts_alike
from reportgen.core.results import Comparison, Effect, Headline, ModelResult
from reportgen.core.results.charts import Axis, Figure, Layer, Panel, Ranges, Rule

_MOST_EFFECTS = 5
_MOST_OTHERS = 3
_OTHER_KINDS = ("not_comparable", "other_point_masses", "not_both_ordinal", "no_jacobian")


def headlines(
    lineups: Sequence[Lineup], comparisons: Sequence[Comparison], results: Mapping[str, ModelResult]
) -> Iterator[Headline]:
    """One for each primary model, or else for the model that leads each lineup."""
    for lineup, comparison in zip(lineups, comparisons, strict=True):
        scores = lineup.scores(lineup.criterion)
        ranked = sorted(
            (name for name in lineup.names if _has_estimates(results[name])),
            key=lambda name: (
                results[name].verdict == "error",
                scores.get(name, np.inf),
            ),
        )
        for name in _leaders(lineup, comparison, results, ranked):
            shown = _most_telling(results[name].effects)
            effects = [results[name].effects[k] for k in shown]
            others = sorted(ranked, key=lambda other: results[other].verdict != "pass")
            others[:0] = [remedy.name for remedy in results[name].remedies[:1]]
            finite = [effect for effect in effects if not effect.separated]
            figures = [_figure(name, finite, others)] if finite else []
            models = {model.name: model for model in lineup.related}
            beside = {other.model for effect in effects for other in effect.others}
            apart = [
                n for n in models if n in beside and not adjusts_alike(models[name], models[n])
            ]
            yield Headline(comparison.response, name, shown, figures, apart)


def _has_estimates(result: ModelResult) -> bool:
    return bool(result.coefficients or result.effects)


def _leaders(
    lineup: Lineup,
    comparison: Comparison,
    results: Mapping[str, ModelResult],
    ranked: Sequence[str],
) -> list[str]:
    """Short of a primary model, it is the recommended one, or else the first of the `ranked`. A
    subgroup's model never leads where another has its rows and more."""
    allowed = may_lead(lineup, {name for name in results if _has_estimates(results[name])})
    if primary := [model.name for model in allowed if model.spec.role == "primary"]:
        return [name for name in primary if name in ranked]
    filtered = {model.name: _filtered_rows(results[model.name]) for model in allowed}
    widest = [n for n in filtered if not any(rows < filtered[n] for rows in filtered.values())]
    candidates = [name for name in ranked if name in widest]
    if not candidates or _is_superseded(comparison, results, widest):
        return []
    if _is_a_second_opinion(comparison, results, widest):
        return []
    if (name := comparison.recommendation.values.get("model") or ranked[0]) in candidates:
        return [name]
    return [min(candidates, key=lambda each: results[each].verdict != "pass")]


def _filtered_rows(result: ModelResult) -> set[int]:
    dropped = (each for each in result.dropped if each.reason.code.startswith("filter"))
    return {row for each in dropped for row in each.rows}


def _is_superseded(
    comparison: Comparison, results: Mapping[str, ModelResult], allowed: Sequence[str]
) -> bool:
    """Whether, of the `allowed` models, none of its own passes and one of another kind does."""
    apart = (note.values["models"] for note in comparison.notes if note.code in _OTHER_KINDS)
    passes, other_passes = (
        any(results[name].verdict == "pass" for name in names if name in allowed)
        for names in (comparison.models, [name for names in apart for name in names])
    )
    return other_passes and not passes


def _is_a_second_opinion(
    comparison: Comparison, results: Mapping[str, ModelResult], allowed: Sequence[str]
) -> bool:
    """A Cox model and a Weibull one answer the same question, but nothing can rank them. The one
    that passes leads. Among equals, matched sets come first, and then the config's order."""
    apart = (n.values["models"] for n in comparison.notes if n.code == "other_baselines")
    others = [name for names in apart for name in names]

    def precedence(name: str) -> tuple[bool, bool, int]:
        events = results[name].events
        is_matched = events is not None and events.kind == "matched"
        return results[name].verdict != "pass", not is_matched, list(results).index(name)

    return min((n for n in (*comparison.models, *others) if n in allowed), key=precedence) in others


def _most_telling(effects: Sequence[Effect]) -> list[int]:
    """Each predictor gets a place before any gets a second, and clear effects come first."""
    order = sorted(range(len(effects)), key=lambda k: effects[k].conclusion == "none")
    turns = {
        k: sum(effects[j].column == effects[k].column for j in order[:place])
        for place, k in enumerate(order)
    }
    return sorted(sorted(order, key=turns.__getitem__)[:_MOST_EFFECTS])


def _figure(name: str, effects: Sequence[Effect], ranked: Sequence[str]) -> Figure:
    series: dict[str, list[tuple[int, float, float, float]]] = {name: [], f"{name}, robust": []}
    present = {other.model for effect in effects for other in effect.others if not other.mended}
    wanted = [other for other in ranked if other in present][:_MOST_OTHERS]
    for k, effect in enumerate(effects):
        series[name].append((k, effect.lower, effect.upper, effect.estimate))
        if robust := effect.robust:
            series[f"{name}, robust"].append((k, robust.lower, robust.upper, effect.estimate))
        for other in effect.others:
            if other.mended or other.model in wanted:
                legend = f"{name}, mean mended" if other.mended else other.model
                series.setdefault(legend, []).append((k, other.lower, other.upper, other.estimate))
    as_ratio = effects[0].scale == "ratio"
    layers: list[Layer] = [Rule(x=float(as_ratio))]
    for index, (legend, rows) in enumerate(series.items()):
        if rows:
            position, *values = np.array(rows).T
            lower, upper, centre = np.clip(values, 1e-6, 1e6) if as_ratio else values
            layers.append(Ranges(position, lower, upper, centre, True, "summary", legend, index))
    label = "Ratio of average responses" if as_ratio else "Difference in average response"
    label = "Ratio of geometric means" if effects[0].geometric else label
    axes = Axis(label, log=as_ratio), Axis(categories=[effect.label for effect in effects])
    return Figure("conclusions", [Panel(*axes, layers)])
