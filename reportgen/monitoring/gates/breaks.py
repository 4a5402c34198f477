"""Breaks in the data: in its groups, rows, missing values, types and levels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from reportgen.core.privacy import FEWEST_SHARING
from reportgen.inputs.config.change_spec import ChangeSpec
from reportgen.monitoring.gates.alarms import Alarm, ChangeTest
from reportgen.monitoring.gates.chance import at_most, counts_differ, shares_differ
from reportgen.monitoring.gates.dropped import COLLAPSE, Lost, loss_test
from reportgen.monitoring.gates.fingerprint import Overlap
from reportgen.monitoring.gates.snapshot import ColumnState, GroupState, ModelState, Snapshot

# A share has changed greatly when it moves by `values`, and it or the rest by this factor.
_GREAT_MOVE = 2
CLEAR_RISE = 0.001
_SEVERAL = 3


def table_tests(
    before: Snapshot, now: Snapshot, grown: bool, limits: ChangeSpec
) -> Iterator[ChangeTest]:
    """For a run with `by`. Its table has `grown` if every group kept all its rows."""
    runs = before, now
    uncounted = {name for run in runs for name, group in run.groups.items() if group.rows is None}
    sizes = [
        {name: group.rows or 0 for name, group in run.groups.items() if name not in uncounted}
        for run in runs
    ]
    old, new = (sum(rows.values()) for rows in sizes)
    yield _size_test(Alarm("rows"), old, new, grown, limits)
    if now.by in limits.ignore:
        return
    lost = Lost(before.ungrouped, old + before.ungrouped, now.ungrouped, new + now.ungrouped)
    overlap = Overlap(old, new, old if grown else 0)
    yield loss_test(Alarm("missing", subject=now.by), lost, overlap, limits)
    for name in {**sizes[0], **sizes[1]}:
        was, is_now = (rows.get(name, 0) for rows in sizes)
        alarm = Alarm("group_new" if is_now else "group_gone", name, values={"rows": was + is_now})
        yield ChangeTest(alarm, not (was and is_now), counts_differ(was, is_now))


def group_tests(
    group: str | None, before: GroupState, now: GroupState, overlap: Overlap, limits: ChangeSpec
) -> Iterator[ChangeTest]:
    """For a group that both runs analysed. `overlap` is that of its largest model."""
    assert before.rows is not None and now.rows is not None
    yield _rows_test(Alarm("rows", group), before.rows, now.rows, overlap, limits)
    for name, new in now.columns.items():
        if (old := before.columns.get(name)) is None or name in limits.ignore:
            continue
        lost = Lost(old.missing, before.rows, new.missing, now.rows)
        yield loss_test(Alarm("missing", group, subject=name), lost, overlap, limits)
        if old.kind != new.kind:
            alarm = Alarm("type", group, None, name, {"before": old.kind, "now": new.kind})
            yield ChangeTest(alarm, True, 0)
        elif new.counts is not None:
            yield from _level_tests(Alarm("level", group, subject=name), before, now, limits)
        elif old.levels and new.levels:
            alarm = Alarm("clusters", group, subject=name)
            yield _size_test(alarm, old.levels, new.levels, overlap.kept_all, limits)
    yield from _divisor_tests(group, before, now)


def model_tests(
    group: str | None,
    name: str,
    before: ModelState,
    now: ModelState,
    overlap: Overlap,
    limits: ChangeSpec,
) -> Iterator[ChangeTest]:
    """The rows that one model alone can lose: to its filter, or to levels that it lacks."""
    if now.definition.get("filter"):
        yield _rows_test(Alarm("rows", group, name), before.rows, now.rows, overlap, limits)
    if now.unscored:
        counts = (n for run in (before, now) for n in (run.unscored, run.unscored + run.rows))
        alarm = Alarm("unscored", group, name, values={"columns": list(now.unseen)})
        yield loss_test(alarm, Lost(*counts), overlap, limits)


def with_more_gaps(columns: Sequence[str], before: GroupState, now: GroupState) -> Sequence[str]:
    """Those whose gaps have clearly risen, or all if none stands out."""
    risen = [
        name
        for name in columns
        if (old := before.columns.get(name)) and (new := now.columns.get(name))
        if at_most(old.missing, before.rows or 0, new.missing, now.rows or 0) < CLEAR_RISE
    ]
    return risen or columns


def without_swapped_shares(alarms: Sequence[Alarm]) -> list[Alarm]:
    """Two levels that changed places have changed their shares too, which is no further news."""
    swapped = {(alarm.group, alarm.subject) for alarm in alarms if alarm.kind == "swap"}
    return [a for a in alarms if not (a.values.get("shifted") and (a.group, a.subject) in swapped)]


def _with(alarm: Alarm, **values: object) -> Alarm:
    return replace(alarm, values={**alarm.values, **values})


def _size_test(alarm: Alarm, before: int, now: int, grown: bool, limits: ChangeSpec) -> ChangeTest:
    fewer, more = sorted((before, now))
    large = more >= limits.rows * fewer and not (grown and now > before)
    return ChangeTest(_with(alarm, before=before, now=now), large, counts_differ(before, now))


def _rows_test(
    alarm: Alarm, before: int, now: int, overlap: Overlap, limits: ChangeSpec
) -> ChangeTest:
    """Chance has a hand only in the rows that left and came."""
    shared = min(overlap.shared, before, now)
    test = _size_test(alarm, before, now, overlap.kept_all, limits)
    return replace(test, p_value=counts_differ(before - shared, now - shared))


def _level_tests(
    alarm: Alarm, before: GroupState, now: GroupState, limits: ChangeSpec
) -> Iterator[ChangeTest]:
    column = str(alarm.subject)
    references = {m.references[column] for m in before.models.values() if column in m.references}
    new = now.columns[column].counts or {}
    old = before.columns[column].counts or _even_counts(before.rows or 0, references, new)
    rows_before, rows, levels = sum(old.values()), sum(new.values()), {**old, **new}
    rare = min(limits.levels, 0.5 / len(levels))
    if old and (strays := _new_levels_test(alarm, old, new, limits)):
        yield strays
    effect = _design_effect(before, column)
    for level in levels if old else ():
        was, is_now = old.get(level, 0), new.get(level, 0)
        small, large = sorted((was / rows_before, is_now / rows))
        named = level in references or max(was, is_now) >= FEWEST_SHARING
        of_level = _with(
            alarm,
            level=level if named else None,
            before=was,
            rows_before=rows_before,
            now=is_now,
            rows=rows,
        )
        if level in references:
            # However rare it was, the other levels are now set against another one.
            p_value = at_most(is_now, rows, was, rows_before)
            yield ChangeTest(_with(of_level, reference=True), not is_now, p_value, "references")
        if level not in references or is_now:
            moved = large >= max(rare, COLLAPSE * small)
            if not moved and effect and _moved_greatly(small, large, limits):
                p_value = shares_differ(was, rows_before, is_now, rows, effect)
                yield ChangeTest(_with(of_level, shifted=True), True, p_value)
                continue
            yield ChangeTest(
                of_level, moved, shares_differ(was, rows_before, is_now, rows) if moved else 1
            )


def _moved_greatly(small: float, large: float, limits: ChangeSpec) -> bool:
    doubled = large >= _GREAT_MOVE * small or 1 - small >= _GREAT_MOVE * (1 - large)
    return doubled and large - small >= limits.values


def _design_effect(group: GroupState, column: str) -> float | None:
    """Of a predictor's shares, which vary more if it goes by cluster. It is None where the run kept
    no profile, and for a response, whose shares the estimates follow."""
    models = group.models.values()
    if any(model.response == column for model in models):
        return None
    profiles = (model.fingerprint.profile for model in models if model.fingerprint)
    codings = (profile.codings.get(column) for profile in profiles if profile)
    return max((c.design_effect for c in codings if c and c.design_effect), default=None)


def _new_levels_test(
    alarm: Alarm, old: Mapping[str, int], new: Mapping[str, int], limits: ChangeSpec
) -> ChangeTest | None:
    """Many small levels at once, as when another column slips into this one. A factor with a long
    tail brings some every night: about as many rows as it had levels of one row, or as it lost."""
    came = [n for level, n in new.items() if 0 < n < FEWEST_SHARING and not old.get(level)]
    went = sum(n for level, n in old.items() if n < FEWEST_SHARING and not new.get(level))
    usual = max(went, sum(n == 1 for n in old.values()))
    rows_before, rows = sum(old.values()), sum(new.values())
    if len(came) < _SEVERAL:
        return None
    # In a file that grows, they are a share of the rows that it gained.
    fresh = rows - rows_before if all(new.get(k, 0) >= n for k, n in old.items()) else rows
    values = {"levels": len(came), "now": sum(came), "rows": rows}
    return ChangeTest(
        Alarm("new_levels", alarm.group, None, alarm.subject, values),
        sum(came) >= (limits.levels + 2 * usual / rows_before) * fresh,
        at_most(usual, rows_before, sum(came), fresh),
    )


def _even_counts(rows: int, references: set[str], now: Mapping[str, int]) -> dict[str, int]:
    """Stands in for the counts of a factor of which a run recorded only the reference level."""
    if references <= now.keys():
        return {}
    shares = sum(now.values()) / len(now)
    return {**now, **dict.fromkeys(references, round(min(shares, rows / (len(now) + 1))))}


def _divisor_tests(group: str | None, before: GroupState, now: GroupState) -> Iterator[ChangeTest]:
    """Counts that a faulty join has multiplied. With few clusters, no estimate need show it."""
    divisors = {}
    for name, model in now.models.items():
        divisor = model.landmarks and model.landmarks.divisor
        if divisor and (old := before.models.get(name)) and old.response == model.response:
            if old.landmarks:
                was = old.landmarks.divisor or divisor
            else:
                runs = (before, now)
                means = [run.columns.get(model.response, ColumnState("", 0)).mean for run in runs]
                was = 1 if means[0] and (means[1] or 0) ** 2 > divisor * means[0] ** 2 else divisor
            if was % divisor:
                divisors[model.response] = divisor
    for response, divisor in divisors.items():
        yield ChangeTest(Alarm("divisor", group, None, response, {"divisor": divisor}), True, 0)
