"""Breaks in what a model's columns hold: their ranges, their codings, and rows that repeat."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from reportgen.engine.model.frequencies import source_rows
from reportgen.inputs.config.change_spec import ChangeSpec
from reportgen.inputs.formula import factor_codes
from reportgen.monitoring.gates.alarms import Alarm, ChangeTest, Kind
from reportgen.monitoring.gates.arrivals import stopped
from reportgen.monitoring.gates.chance import ranks, shares_differ
from reportgen.monitoring.gates.dropped import COLLAPSE
from reportgen.monitoring.gates.fingerprint import Overlap
from reportgen.monitoring.gates.hazards import moved_hazard
from reportgen.monitoring.gates.overwrites import OUTCOME, overwrites
from reportgen.monitoring.gates.passing_time import Hint, moves_on
from reportgen.monitoring.gates.profile import Coding, ColumnSpread, DataProfile, Level
from reportgen.monitoring.gates.ranges import Sign, Tonight, departure, far_out
from reportgen.monitoring.gates.repeats import duplication
from reportgen.monitoring.gates.rows import ModelRows, batch_effect
from reportgen.monitoring.gates.snapshot import ColumnState
from reportgen.monitoring.gates.swaps import (
    all_reversed,
    level_counts,
    response_flipped,
    swap,
    vanished,
)

# The p-value from which one alarm for all the columns stands in for their doubtful swaps.
_SURELY_UNRELATED = 1e-4
_MOST_ROWS_NAMED = 6


def summarised(columns: Mapping[str, ColumnState]) -> DataProfile:
    """What results.json alone tells, for a run that left no profile."""
    spreads = {name: column.spread for name, column in columns.items() if column.spread}
    counts = {name: column.counts for name, column in columns.items() if column.counts}
    for name, spread in spreads.items():
        for rows in spread.at_most:
            counts[name] = {f"{spread.lower:.0f}": rows, f"{spread.upper:.0f}": spread.rows - rows}
    codings = {
        name: Coding(sum(levels.values()), {level: Level(n) for level, n in levels.items() if n})
        for name, levels in counts.items()
    }
    return DataProfile(spreads, codings)


class ValueTests:
    """Tonight's `rows` of one model in a `group`, beside the profile of its earlier ones. Where
    the new rows are known, as a `batch`, they are judged alone: in a long file they hardly show."""

    def __init__(
        self,
        group: str | None,
        before: DataProfile,
        rows: ModelRows,
        overlap: Overlap,
        batch: slice | None,
        limits: ChangeSpec,
    ) -> None:
        self._group, self._before, self._rows, self._limits = group, before, rows, limits
        self._overlap, self._batch = overlap, batch
        self._fresh = max(overlap.now - overlap.shared, 1)

    def ranges(self) -> Iterator[ChangeTest]:
        rows, batch = self._rows, self._batch
        spreads = {n: old for n, old in self._before.spreads.items() if n in rows.numbers}
        dates = {name for name in spreads if rows.frame[name].dtype.kind == "M"}
        moving = {name for name, spread in spreads.items() if self._moves_on(name, spread)}
        # The response may follow a time that has moved on. The model's level says if it does.
        later = any(rows.numbers[name].max() > spreads[name].upper for name in moving)
        for name, spread in spreads.items():
            if name in moving or name in self._limits.ignore:
                continue
            values = rows.numbers[name]
            effect = spread.design_effect or rows.profile.spreads[name].design_effect or 1
            if batch:
                effect, values = max(effect, batch_effect(ranks(values), batch)), values[batch]
            now = Tonight(values, min(self._fresh, len(values)), effect)
            drifts = later and name in rows.response and not batch
            sign = departure(spread, now, self._limits, drifts=drifts)
            yield self._test("range", name, _as_dates(sign) if sign and name in dates else sign)

    def hazards(self, response: str) -> Iterator[ChangeTest]:
        before, rows = self._before.hazard, self._rows
        if before and rows.hazard and {response, *rows.response}.isdisjoint(self._limits.ignore):
            yield self._test("range", response, moved_hazard(before, rows.hazard))

    def far_rows(self) -> Iterator[Alarm]:
        """A long tail can bring a few such rows by chance, so they explain other alarms, and
        raise one only by moving an estimate."""
        rows, spreads = self._rows, self._before.spreads
        for name in (name for name in rows.numbers if name in spreads):
            far = source_rows(rows.frame.index[far_out(spreads[name], rows.numbers[name])])
            is_free = name in self._limits.ignore or self._moves_on(name, spreads[name])
            if 0 < far.nunique() <= _MOST_ROWS_NAMED and not is_free:
                values = {"how": "far", "at_rows": [int(row) for row in far.unique()]}
                yield Alarm("range", self._group, None, name, values)

    def swaps(self, response: str) -> Iterator[ChangeTest]:
        rows, batch, before = self._rows, self._batch, self._before.codings
        now = rows.codings(batch) if batch else rows.profile.codings
        # A response of a few categories can be flipped, which reverses every predictor's relation.
        flipped = len(np.unique(rows.outcome)) <= 2 or any(name in now for name in rows.response)
        flipped = flipped and all_reversed(before, now)
        outcome_effect = batch_effect(ranks(rows.outcome), batch) if batch else 1
        watched = {name: coding for name, coding in now.items() if name not in self._limits.ignore}
        lost = vanished(before, watched, outcome_effect)
        if response not in self._limits.ignore:
            yield self._test("unrelated", response, lost)
        unrelated = lost is not None and lost.p_value < _SURELY_UNRELATED
        for name, coding in now.items():
            if name not in before or name in self._limits.ignore:
                continue
            effect = 1.0
            if batch:
                scores = ranks(factor_codes(rows.frame[name])[0])
                effect = max(outcome_effect, batch_effect(scores, batch))
            recoded = name in rows.response and response_flipped(before, now, outcome_effect)
            sign = swap(before[name], coding, effect, unrelated=unrelated, flipped=recoded)
            if sign and "level" in sign.values:
                yield self._test("level", name, sign)
                continue
            if sign and name not in rows.response:
                values = sign.values | {"response": response, "or_response": flipped}
                sign = sign._replace(values=values)
            yield self._test("swap", name, sign)

    def collapses(self) -> Iterator[ChangeTest]:
        """Factors that have all but one level in the new rows, as when a default fills them in,
        or that lack a level there."""
        rows, batch = self._rows, self._batch
        if not batch:
            return
        for name, now in rows.codings(batch).items():
            before = self._before.codings.get(name)
            if not (before and now.levels) or name in rows.numbers or name in self._limits.ignore:
                continue
            sizes = {level: summary.rows for level, summary in now.levels.items()}
            counts = level_counts(before, now, max(sizes, key=sizes.__getitem__))
            was, is_now, sign = counts["before"], counts["now"], None
            if 1 - was / before.rows >= max(
                self._limits.levels, COLLAPSE * (1 - is_now / now.rows)
            ):
                codes, levels = factor_codes(rows.frame[name])
                scores = ranks(codes), (codes == list(levels).index(counts["level"])).astype(float)
                effect = max(before.design_effect or 1, *(batch_effect(s, batch) for s in scores))
                p_value = shares_differ(was, before.rows, is_now, now.rows, effect)
                sign = Sign(min(p_value * len(levels) / 2, 1), counts)
            else:
                for absent, p_value in stopped(rows.frame[name], batch, self._limits.levels):
                    yield self._test("level", name, Sign(p_value, absent))
            yield self._test("level", name, sign)

    def repeats(self) -> Iterator[ChangeTest]:
        before, now = self._before.repeats, self._rows.profile.repeats
        if before and now:
            spreads = (self._before.spreads.get(name) for name in self._rows.response)
            effect = max((spread.design_effect or 1 for spread in spreads if spread), default=1)
            least = self._limits.levels * min(self._fresh, now.rows)
            sign = duplication(before, now, least, effect, self._overlap.shared)
            yield replace(self._test("repeats", None, sign), family="repeats")

    def overwritten(self, response: str) -> Iterator[ChangeTest]:
        rows, before = self._rows, self._before.placement
        if before is None:
            return
        free = {*self._limits.ignore, *rows.times}
        if len(rows.outcome) > before.rows:  # a derived column may learn from the new rows
            free.update(rows.derived)
        if rows.followed or not free.isdisjoint([response, *rows.response]):
            free.add(OUTCOME)
        for edit in overwrites(before, rows.cells):
            if edit.rows < self._limits.levels * before.rows or not free.isdisjoint(edit.columns):
                continue
            crossings, effect = self._crossings(edit.part)
            p_value = edit.p_value(max(crossings, default=0), effect)
            columns = [column or response for column in edit.columns]
            values = {"columns": columns, "rows_before": before.rows, "most": edit.is_of_most}
            alarm = Alarm("overwritten", self._group, None, columns[-1], values)
            yield ChangeTest(alarm, True, min(p_value * max(len(crossings), 1), 1), "values")

    def _crossings(self, part: slice) -> tuple[list[int], float]:
        """By how many rows the response's count has moved, at each of its cuts or levels, and the
        design effect of those counts."""
        for name in self._rows.response[:1]:
            if (spread := self._before.spreads.get(name)) and name in self._rows.numbers:
                now = np.searchsorted(np.sort(self._rows.numbers[name][part]), spread.cuts, "right")
                return np.abs(now - spread.at_most).tolist(), spread.design_effect or 1
            if (coding := self._before.codings.get(name)) and name in self._rows.frame:
                codes, levels = factor_codes(self._rows.frame[name].iloc[part])
                counts = dict(zip(levels, np.bincount(codes, minlength=len(levels)), strict=True))
                moves = [
                    abs(counts.get(level, 0) - was.rows) for level, was in coding.levels.items()
                ]
                return moves, coding.design_effect or 1
        return [], 1

    def _moves_on(self, name: str, before: ColumnSpread) -> bool:
        rows, batch = self._rows, self._batch
        if name in rows.response:
            return False
        values = rows.numbers[name]
        if batch:
            old, new = np.delete(values, batch), values[batch]
            reach = (np.ptp(old) + before.whole) * (1 + len(new) / len(old))
            # Each batch so far has been unlike the others, and this one carries on from the last.
            in_steps = batch_effect(ranks(values), batch) > len(new) / 2
            if in_steps and old.max() <= new.min() and new.max() <= old.max() + reach:
                return True
        is_date = rows.frame[name].dtype.kind == "M"
        hint: Hint = "date" if is_date else "time" if name in rows.times else None
        return moves_on(before, values, hint, grown=self._overlap.shared > 0 and not batch)

    def _test(self, kind: Kind, column: str | None, sign: Sign | None) -> ChangeTest:
        values = {**sign.values, "added": bool(self._batch and column)} if sign else {}
        alarm = Alarm(kind, self._group, None, column, values)
        return ChangeTest(alarm, sign is not None, sign.p_value if sign else 1, "values")


def _as_dates(sign: Sign) -> Sign:
    days = {key: sign.values[key] for key in ("at", "to") if key in sign.values}
    dates = {key: str(np.datetime64(int(day), "D")) for key, day in days.items()}
    return sign._replace(values=sign.values | dates)
