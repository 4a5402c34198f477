"""Rows that are lost to gaps or unseen levels change what the other columns seem to hold. The
loss is then the news, and those columns are not blamed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.inputs.formula import factor_codes
from reportgen.inputs.formula.values import from_series
from reportgen.monitoring.gates.alarms import LOSSES, Alarm, ChangeTest
from reportgen.monitoring.gates.breaks import CLEAR_RISE
from reportgen.monitoring.gates.chance import at_most
from reportgen.monitoring.gates.rows import ModelRows

_MAY_FOLLOW = ("range", "swap", "unrelated", "level", "clusters", "answer", "estimate")


class LeftOut(NamedTuple):
    """A model's rows that have a gap, and those that it cannot score."""

    model: str
    incomplete: pd.DataFrame
    unscored: pd.DataFrame
    frequencies: pd.Series | None = None

    @classmethod
    def of(cls, model: str, rows: ModelRows, batch: slice | None) -> "LeftOut":
        """Only those that came with the `batch`, if there is one."""
        frames, index = [rows.incomplete, rows.unscored], rows.frame.index
        if batch and batch.start:
            frames = [frame[frame.index > index[batch.start - 1]] for frame in frames]
        elif batch:
            frames = [frame[frame.index < index[batch.stop]] for frame in frames]
        return cls(model, frames[0], frames[1], rows.frequencies)


# By group, column, and whether the new rows were judged alone.
LeftOutByColumn = Mapping[tuple[str | None, str | None, bool], LeftOut]


def traced_to_losses(
    alarms: Sequence[Alarm], tests: Sequence[ChangeTest], left_out: LeftOutByColumn
) -> list[Alarm]:
    """A move in a share that the lost rows account for gives way to that loss, even one too small
    to raise an alarm. Whatever else may follow from a loss is marked as of the `remaining` rows."""
    possible = {test.alarm.key: test.alarm for test in tests if test.alarm.kind in LOSSES}
    raised = {alarm.key: alarm for alarm in alarms if alarm.kind in LOSSES}
    losses, others = dict(raised), []
    for alarm in (alarm for alarm in alarms if alarm.key not in raised):
        lost = left_out.get((alarm.group, alarm.subject, bool(alarm.values.get("added"))))
        if not (lost and (traced := _cause(alarm, lost, possible))):
            others.append(alarm)
            gaps = possible.get(Alarm("missing", alarm.group, None, alarm.subject).key)
            if gaps and _could_hide(gaps.values, alarm):
                losses.setdefault(gaps.key, gaps)
            continue
        loss, taken = losses.get(traced[0].key, traced[0]), traced[1]
        if taken["level"] or loss.key not in raised:  # a small loss must say why it matters
            parts = loss.values.get("taken", [])
            parts = parts if taken in parts else [*parts, taken]
            losses[loss.key] = replace(loss, values={**loss.values, "taken": parts})

    def marked(alarm: Alarm) -> Alarm:
        follows = (
            alarm.kind in _MAY_FOLLOW
            and not _is_new_value(alarm)
            and any(
                loss.group == alarm.group
                and not loss.values.get("fewer")
                and (None in (loss.model, alarm.model) or loss.model == alarm.model)
                and alarm.subject not in loss.values.get("columns", ())
                for loss in losses.values()
            )
        )
        return replace(alarm, values={**alarm.values, "remaining": True}) if follows else alarm

    return [*losses.values(), *map(marked, others)]


def _rise(counts: Mapping[str, Any]) -> float:
    return float(
        counts["now"] / max(counts["rows"], 1) - counts["before"] / max(counts["rows_before"], 1)
    )


def _could_hide(gaps: Mapping[str, Any], alarm: Alarm) -> bool:
    """Whether a column's own gaps have clearly risen, by enough to hold much of what it lost."""
    if alarm.kind not in ("level", "range") or alarm.values.get("before") is None:
        return False
    chance = at_most(gaps["before"], gaps["rows_before"], gaps["now"], gaps["rows"])
    return _rise(gaps) >= abs(_rise(alarm.values)) / 3 and chance < CLEAR_RISE


def _is_new_value(alarm: Alarm) -> bool:
    """No loss can bring one."""
    is_new_level = alarm.kind == "level" and not alarm.values["before"]
    return is_new_level or alarm.values.get("how") == "outside"


def _cause(
    alarm: Alarm, lost: LeftOut, possible: Mapping[tuple[str | None, ...], Alarm]
) -> tuple[Alarm, dict[str, Any]] | None:
    """The `possible` loss whose rows, if put back, would undo most of the alarm's move, with what
    it took of the column."""
    values, column = alarm.values, str(alarm.subject)
    is_share = values.get("level") or (
        values.get("how") == "shift" and values["before"] is not None
    )
    if alarm.kind not in ("level", "range") or not is_share or values.get("unit") == "trial":
        return None
    gaps = lost.incomplete
    causes = [(Alarm("missing", alarm.group, None, name), gaps[gaps[name].isna()]) for name in gaps]
    if "added" in values:  # the table's own counts of levels already have the unscored rows
        causes.append((Alarm("unscored", alarm.group, lost.model), lost.unscored))
    move, undoing = _rise(values), []
    for cause, rows in causes:
        loss = possible.get(cause.key)
        if not (loss and move and column in rows and len(known := rows[column].dropna())):
            continue
        # The table's own counts of levels are in rows, unless they name another unit.
        in_rows = "added" not in values and "unit" not in values
        sizes = np.ones(len(known))
        if lost.frequencies is not None and not in_rows:
            sizes = lost.frequencies[known.index].to_numpy()
        inside = int(sizes[_counted(known, values)].sum())
        restored = {"now": values["now"] + inside, "rows": values["rows"] + int(sizes.sum())}
        left = _rise({**values, **restored}) / move
        # Gaps that were always there explain no move. Still, a level that has rows is not gone.
        grew = _rise(loss.values) >= abs(move) * values["rows"] / restored["rows"] / 3
        if (left < 0.5 and grew) or (
            "level" in values and inside and not values["now"] and left < 0.9
        ):
            taken: dict[str, Any] = {"column": column, "level": None}
            if "level" in values and move < 0:
                taken |= {"level": values["level"], "lost": inside, "rows": restored["now"]}
                taken["added"] = bool(values.get("added"))
                taken |= {"unit": values["unit"]} if "unit" in values else {}
            undoing.append((abs(left), loss, taken))
    return min(undoing, key=lambda cause: cause[0])[1:] if undoing else None


def _counted(column: pd.Series, values: Mapping[str, Any]) -> Array:
    """The rows of the level or the tail that an alarm counts."""
    if "level" in values:
        codes, levels = factor_codes(column)
        return np.array(levels)[codes] == values["level"]
    x = from_series(column).data
    at, to = (
        np.datetime64(end, "D").astype(int) if isinstance(end, str) else end
        for end in (values["at"], values.get("to", np.inf))
    )
    return np.asarray(x > at if values.get("above") else (x <= at) | (x > to))
