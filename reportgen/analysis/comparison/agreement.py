"""Whether the models of a comparison give the same effects, in size as well as sign.

The first note is one of these, each with the number of `effects`, their `scale` (ratio or
difference), the `response` that they are effects on, and `left_out` (past the most that are shown):
  effects_differ {differing, details}: labels, and for each its `effect`, its `kind` and the rows of
    the two `models` that are furthest apart. The kinds are sign, size, evidence (only some
    intervals exclude no effect) and absent (a model, named in `lacking`, omits a clear effect).
  effects_limited {limits}: nothing differs, but agreement is not shown. The limits are all_flagged,
    absent (with the columns in `absent`) and incomplete.
  effects_agree: none of the above.

Others: effects_unavailable {models}, and effects_other_scale {models}, whose response is another
transformation.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from reportgen.analysis.comparison.effects import effect_rows, effects_figure
from reportgen.analysis.comparison.lineup import Lineup
from reportgen.analysis.comparison.nesting import averages_alike
from reportgen.analysis.diagnosis import Diagnosis
from reportgen.core.results import Note
from reportgen.core.results.charts import Figure, Table
from reportgen.engine.fitting import Fitted
from reportgen.engine.model.study import Study
from reportgen.inference.changes import PredictorColumns, is_of_one_row, terms_with
from reportgen.inference.effects import MOST_EFFECTS, has_ratios, has_unknown_risks
from reportgen.inference.estimates import Estimates
from reportgen.inference.new_rows import relative_quantity

Row = Mapping[str, Any]

# Gaps between estimates, as shares of the larger effect (on the log scale for ratios). Between
# the two, a gap counts if it takes one estimate outside another's interval.
_SLIGHT_GAP, _LARGE_GAP = 0.10, 0.25
_MOST_FINER_EFFECTS = 60
_WORST_FIRST = ("sign", "size", "absent", "evidence")


def compare_effects(
    study: Study,
    lineup: Lineup,
    diagnoses: Mapping[str, Diagnosis],
    estimates: Mapping[str, Estimates],
) -> tuple[list[Note], list[Table], list[Figure]]:
    """Effects come from each model's own fit, since that is what its section reports, and are
    averaged over the shared rows."""
    fits = _on_one_scale(lineup)
    names = [fitted.model.name for fitted in fits]
    notes = []
    if apart := [name for name in lineup.fits if name not in names]:
        notes.append(Note("effects_other_scale", {"models": apart}))
    if not fits or has_unknown_risks(fits[0].model, study.config):
        return notes, [], []
    nuisance = {column for name in names for column in estimates[name].nuisance}
    predictors = PredictorColumns(
        [fitted.model for fitted in fits], lineup.rows, study.config.labels, nuisance
    )
    wanted = predictors.changes()
    if study.config.report.identifiers != "show":
        wanted = [c for c in wanted if not any(is_of_one_row(f.model, c) for f in fits)]
    if not wanted:
        return notes, [], []
    compared = [estimates[name] for name in names]
    relative = relative_quantity(fits[0].model)
    as_ratio = all(has_ratios(fitted.model) for fitted in fits)
    rows, unavailable = effect_rows(compared, lineup.rows, wanted[:MOST_EFFECTS], as_ratio)
    if unavailable:
        notes.append(Note("effects_unavailable", {"models": unavailable}))
    if not (by_effect := _by_effect(rows)) or len(names) - len(unavailable) < 2:
        return notes, [], []

    finer = list(islice(predictors.finer_changes(), _MOST_FINER_EFFECTS + 1))
    finer_rows = effect_rows(compared, lineup.rows, finer, as_ratio)[0] if finer else []
    lacking = {
        column: models
        for column in predictors.columns
        if (models := [f.model.name for f in fits if not terms_with(f.model, column)])
    }
    details = [
        *_differences(by_effect, lacking, as_ratio),
        *_finer_differences(_by_effect(finer_rows), as_ratio),
    ]
    values: dict[str, Any] = {
        "effects": len(by_effect),
        "scale": "ratio" if as_ratio else "difference",
        "response": fits[0].model.response.name,
        **({"relative": relative} if relative else {}),
        "left_out": max(len(wanted) - MOST_EFFECTS, 0),
    }
    limits = {
        "all_flagged": all(diagnoses[name].verdict != "pass" for name in names),
        "absent": lacking,
        "incomplete": len(names) - len(unavailable) < len(lineup.models)
        or values["left_out"]
        or len(finer) > _MOST_FINER_EFFECTS
        or any(row["estimate"] is None for row in (*rows, *finer_rows))
        or {change.column for change in wanted} != set(predictors.columns),
    }
    if details:
        details.sort(key=lambda detail: _WORST_FIRST.index(detail["kind"]))
        differing = [detail["effect"] for detail in details]
        verdict = Note("effects_differ", values | {"differing": differing, "details": details})
    elif held := [limit for limit, holds in limits.items() if holds]:
        verdict = Note("effects_limited", values | {"limits": held, "absent": list(lacking)})
    else:
        verdict = Note("effects_agree", values)
    return (
        [verdict, *notes],
        [Table("effects", rows)],
        [effects_figure(rows, names, as_ratio, relative)],
    )


def _on_one_scale(lineup: Lineup) -> list[Fitted]:
    """The most fits that have the very same response, if that is two or more."""
    fits = list(lineup.fits.values())
    classes = ([f for f in fits if averages_alike(f.model, first.model)] for first in fits)
    most = max(
        classes,
        key=lambda alike: (len(alike), alike[0].model.response.name == lineup.response),
        default=[],
    )
    return most if len(most) > 1 or len(fits) == 1 else []


def _by_effect(rows: Sequence[Row]) -> dict[str, list[Row]]:
    by_effect: dict[str, list[Row]] = {}
    for row in rows:
        if row["estimate"] is not None:
            by_effect.setdefault(row["effect"], []).append(row)
    return by_effect


def _sizes(rows: Sequence[Row], as_ratio: bool) -> tuple[float, float, Sequence[float]]:
    """The widest gap between the estimates, the largest of them, and each one's margin."""
    values = np.array([[row["estimate"], row["upper"]] for row in rows], dtype=float)
    estimates, uppers = (np.log(values) if as_ratio else values).T
    return np.ptp(estimates), np.abs(estimates).max(), (uppers - estimates).tolist()


def differ_in_size(gap: float, largest: float, margin: float, clear: bool) -> bool:
    """Whether a `gap` between estimates, of which the `largest` is given, is worth saying.
    `margin` reaches from one to the end of its interval, and `clear` says that one is clear."""
    return gap > max(margin, _SLIGHT_GAP * largest) or (clear and gap > _LARGE_GAP * largest)


def _detail(effect: str, kind: str, rows: Sequence[Row]) -> dict[str, Any]:
    ordered = sorted(rows, key=lambda row: row["estimate"])
    pair = [ordered[0], ordered[-1]]
    if kind == "evidence":
        pair = list({row["reading"]: row for row in rows}.values())
    return {"effect": effect, "kind": kind, "models": pair}


def _differences(
    by_effect: Mapping[str, Sequence[Row]], lacking: Mapping[str, Sequence[str]], as_ratio: bool
) -> Iterator[dict[str, Any]]:
    for effect, rows in by_effect.items():
        readings = {row["reading"] for row in rows}
        clear = [row for row in rows if row["reading"] != "unclear"]
        gap, largest, margins = _sizes(rows, as_ratio)
        if {"above", "below"} <= readings:
            yield _detail(effect, "sign", clear)
        elif differ_in_size(gap, largest, min(margins), bool(clear)):
            yield _detail(effect, "size", rows)
        elif clear and (models := lacking.get(rows[0]["column"])):
            yield {"effect": effect, "kind": "absent", "models": clear[:1], "lacking": models}
        elif len(readings) > 1:
            yield _detail(effect, "evidence", rows)


def _finer_differences(
    by_effect: Mapping[str, Sequence[Row]], as_ratio: bool
) -> Iterator[dict[str, Any]]:
    """Part of the data gives wider intervals than the whole, so only the estimates are judged."""
    for effect, rows in by_effect.items():
        gap, largest, margins = _sizes(rows, as_ratio)
        clear = [row for row in rows if row["reading"] != "unclear"]
        if len({row["reading"] for row in clear}) > 1:
            yield _detail(effect, "sign", clear)
        elif gap > max(max(margins), _SLIGHT_GAP * largest) or (clear and gap > largest):
            yield _detail(effect, "size", rows)
