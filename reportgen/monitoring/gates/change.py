"""The comparison behind `--fail-on change`, which spends one alpha on all that it looks at."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

from reportgen.checks.adjusted import adjusted_level
from reportgen.core.errors import InputError
from reportgen.core.privacy import FEWEST_SHARING
from reportgen.core.results import GroupedResults, ModelResult, Results
from reportgen.engine.model.study import Study
from reportgen.inputs.config import Config
from reportgen.monitoring.gates.alarms import Alarm, ChangeTest, Kind
from reportgen.monitoring.gates.arrivals import stopped_groups
from reportgen.monitoring.gates.breaks import with_more_gaps, without_swapped_shares
from reportgen.monitoring.gates.counted import (
    counted_group_tests,
    counted_model_tests,
    counted_table_tests,
    is_recounted,
)
from reportgen.monitoring.gates.dropped import route_tests, without_retold_losses
from reportgen.monitoring.gates.fingerprint import Overlap
from reportgen.monitoring.gates.losses import LeftOut, traced_to_losses
from reportgen.monitoring.gates.moves import (
    changed_references,
    is_redefined,
    lost_questions,
    move_tests,
    without_drifting_answers,
)
from reportgen.monitoring.gates.new_flags import Checks, Seen, new_flags, remembered
from reportgen.monitoring.gates.rows import ModelRows, rows_by_model
from reportgen.monitoring.gates.snapshot import (
    WHOLE,
    Fingerprints,
    GroupState,
    ModelState,
    Snapshot,
    naming,
    parts_of,
    snapshot,
)
from reportgen.monitoring.gates.values import ValueTests, summarised

# By group and then by model.
Rows = Mapping[str, Mapping[str, ModelRows]]
SeenChecks = Mapping[str, Mapping[str, Checks]]

# A model's overall level and a factor's reference are few, and break often, so they stand apart.
SHARES_OF_ALPHA = {
    "flags": 0.25,
    "values": 0.25,
    "estimates": 0.15,
    "levels": 0.15,
    "data": 0.1,
    "references": 0.05,
    "repeats": 0.05,
}


@dataclass(frozen=True)
class Past:
    """All that a run is compared with."""

    last: Snapshot
    last_quiet: Snapshot | None
    checks: SeenChecks


@dataclass(frozen=True)
class Memory:
    """What one run hands to the next. After an alarm, and while a failure lasts, it keeps the run
    before. A retry on the same data is compared with what this run `alarmed_against`."""

    checks: SeenChecks = field(default_factory=dict)
    last_quiet: Snapshot | None = None
    alarmed_against: Past | None = None


@dataclass(frozen=True)
class Baseline:
    """An earlier run. It has a `memory` if it was itself compared with one."""

    results: Results | GroupedResults
    fingerprints: Fingerprints = field(default_factory=dict)
    memory: Memory | None = None


@dataclass(frozen=True)
class Compared:
    """One model in one group. It is `flagged_quietly` if none of its flags raised an alarm, and
    `fresh_flags` are the checks that flag it and did not in the last run."""

    group: str | None
    model: str
    overlap: Overlap
    estimates: int
    redefined: bool
    new_references: Sequence[str]
    flagged_quietly: bool
    fresh_flags: Sequence[str] = ()
    lost_questions: Sequence[str] = ()


@dataclass(frozen=True)
class Changes:
    """What is `undone` differs from the last run only by going back to how it was before that.
    A `retry` has the rows of a run that alarmed, and took that run's place in the comparison."""

    alarms: Sequence[Alarm]
    undone: Sequence[Alarm]
    compared: Sequence[Compared]
    memory: Memory
    retry: bool = False


def row_hashes(planned: Study | Mapping[str, Study | InputError]) -> Rows:
    studies = {WHOLE: planned} if isinstance(planned, Study) else planned
    return {group: rows_by_model(s) for group, s in studies.items() if isinstance(s, Study)}


def find_changes(
    earlier: Sequence[Baseline], results: Results | GroupedResults, rows: Rows, config: Config
) -> Changes:
    """Compare `results` with the last of the `earlier` runs. The others add their flags.

    All the results are as they are read from results.json, where a check's `values` are plain.
    """
    names = naming(results)
    now = snapshot(results, {}, names)
    runs = [snapshot(run.results, run.fingerprints, names) for run in earlier]
    handed = earlier[-1].memory or Memory()
    past = Past(runs[-1], handed.last_quiet, _seen_so_far(earlier, runs, config.change.memory))
    pair, retry = _Pair(past.last, now, rows, config), False
    if handed.alarmed_against and pair.has_same_data:
        past, retry = handed.alarmed_against, True
        pair = _Pair(past.last, now, rows, config)
    last, quiet, seen = past.last, past.last_quiet, past.checks
    alarms, undone = pair.alarms(), list[Alarm]()
    if quiet:
        from_quiet = _Pair(quiet, now, rows, config).alarms()
        alarms, undone = _against_both(alarms, from_quiet, last, now)
    alarms, undone = without_retold_losses(alarms), without_retold_losses(undone)

    flags = list(pair.flag_alarms(results, seen))
    checks = pair.remember(seen, flags)
    alarms = pair.with_far_rows([*alarms, *flags])
    alarms = sorted(alarms, key=lambda alarm: get_args(Kind).index(alarm.kind))
    unmended = quiet and _failures(now) - _failures(quiet)
    memory = Memory(
        checks, (quiet or last) if alarms or unmended else None, past if alarms else None
    )
    return Changes(alarms, undone, list(pair.compared(flags)), memory, retry)


def raised_alarms(tests: Sequence[ChangeTest], alpha: float) -> list[Alarm]:
    """The clearest first, by Bonferroni's adjustment within each family of tests. Where several
    models show one break in a column, it raises one alarm."""
    counts, alarms = Counter(test.family for test in tests), dict[object, Alarm]()
    shares = dict(SHARES_OF_ALPHA)
    if counts["answers"]:  # they are estimates too, and the ones that were asked for
        shares["answers"] = shares["estimates"] = shares["estimates"] / 2
    for test in sorted(tests, key=lambda test: test.p_value):
        if test.large and test.p_value * counts[test.family] <= alpha * shares[test.family]:
            alarms.setdefault((test.alarm.key, test.alarm.values.get("part")), test.alarm)
    return list(alarms.values())


def _against_both(
    from_last: Sequence[Alarm], from_quiet: Sequence[Alarm], last: Snapshot, now: Snapshot
) -> tuple[list[Alarm], list[Alarm]]:
    """After a break, a run is new only where it is unlike both the broken run and the one before.
    What the broken run could not analyse is set against the one before alone."""
    keys = {alarm.key for alarm in from_quiet}

    def was_lost(alarm: Alarm) -> bool:
        if alarm.kind in ("group_gone", "failed") or (alarm.group is None and last.by):
            return False
        group = last.groups.get(alarm.group or WHOLE, GroupState())
        model = group.models.get(alarm.model or "")
        tonight = now.model(alarm.group or WHOLE, alarm.model or "")
        if model and tonight and alarm.kind in ("estimate", "answer"):
            return bool(
                model.failed or changed_references(model, tonight) or lost_questions(model, tonight)
            )
        return group.rows is None or bool(model and model.failed)

    new = [alarm for alarm in from_last if alarm.key in keys]
    new += [a for a in from_quiet if was_lost(a) and a.key not in {alarm.key for alarm in new}]
    return new, [alarm for alarm in from_last if alarm.key not in keys]


def _failures(run: Snapshot) -> set[tuple[str, str | None]]:
    groups = {(group, None) for group, state in run.groups.items() if state.rows is None}
    return {*groups, *((group, name) for group, name, model in _models(run) if model.failed)}


def _seen_so_far(earlier: Sequence[Baseline], runs: Sequence[Snapshot], most: int) -> SeenChecks:
    seen: dict[str, dict[str, Checks]] = {}
    for baseline, run in zip(earlier, runs, strict=True):
        if baseline.memory:
            seen = {group: dict(models) for group, models in baseline.memory.checks.items()}
            continue
        for group, name, model in _models(run):
            known = seen.setdefault(group, {}).get(name, {})
            seen[group][name] = {**known} | {
                check: remembered(known.get(check), now, alarmed=False, shared=False, runs=most)
                for check, now in model.checks.items()
            }
    return seen


def _models(run: Snapshot) -> Iterator[tuple[str, str, ModelState]]:
    for group, state in run.groups.items():
        yield from ((group, name, model) for name, model in state.models.items())


def _fresh_flags(before: ModelState | None, now: ModelState) -> list[str]:
    earlier = {check for check, was in before.checks.items() if was.flagged} if before else set()
    return [name for name, check in now.checks.items() if check.flagged and name not in earlier]


def _has_far_rows(model: ModelResult) -> bool:
    return not {"far", "wild"}.isdisjoint(model.checks["coverage"].values["columns"])


class _Pair:
    """This run beside one earlier one."""

    def __init__(self, before: Snapshot, now: Snapshot, rows: Rows, config: Config) -> None:
        self._before, self._now, self._rows, self._config = before, now, rows, config
        self._overlaps: dict[tuple[str, str], Overlap] = {}
        for group, name, model in _models(now):
            old, tonight = before.model(group, name), rows.get(group, {}).get(name)
            if old and old.fingerprint and tonight:
                self._overlaps[group, name] = tonight.hashes.overlap(old.fingerprint)
            else:
                self._overlaps[group, name] = Overlap(old.rows if old else 0, model.rows)
        self._revised = before.method_revision != now.method_revision
        self._left_out: dict[tuple[str | None, str | None, bool], LeftOut] = {}
        self._far_rows: list[Alarm] = []
        self._tests = list(self._all_tests())

    @property
    def has_same_data(self) -> bool:
        """The same file, or the same rows in another, such as one with a later time stamp."""
        if self._before.sha256 and self._before.sha256 == self._now.sha256:
            return True
        sizes = [
            ({n: g.rows for n, g in run.groups.items()}, {a.read for a in run.accounts.values()})
            for run in (self._before, self._now)
        ]
        overlaps = [overlap for overlap in self._overlaps.values() if overlap.now]
        same = (overlap.shared == overlap.before == overlap.now for overlap in overlaps)
        return bool(overlaps) and sizes[0] == sizes[1] and all(same)

    def alarms(self) -> list[Alarm]:
        alarms = raised_alarms(self._tests, self._config.alpha)
        alarms = without_drifting_answers(without_swapped_shares(alarms))
        told = {(alarm.group, alarm.subject) for alarm in alarms}
        alarms += [each for each in self._uncompared() if (each.group, each.subject) not in told]
        return traced_to_losses(alarms, self._tests, self._left_out)

    def _uncompared(self) -> Iterator[Alarm]:
        """A full level came or went as the reference, so a move in the others would pass unseen.
        Where both runs have both levels, the config chose another."""
        for group, name, model in _models(self._now):
            if (old := self._before.model(group, name)) is None or is_redefined(old, model):
                continue
            for column in changed_references(old, model):
                states = (
                    run.groups[group].columns.get(column) for run in (self._before, self._now)
                )
                was, now = ((state and state.counts) or {} for state in states)
                first, second = (each.codings[0].references[column] for each in (old, model))
                are_full = min(was.get(first, 0), now.get(second, 0)) >= FEWEST_SHARING
                are_shared = first in now and second in was
                if are_full and not are_shared and column not in self._config.change.ignore:
                    yield Alarm("uncompared", self._label(group), name, column)

    def with_far_rows(self, alarms: Sequence[Alarm]) -> list[Alarm]:
        """Far rows are named in any group that has an alarm, unless a flag names them already."""
        groups, named = {alarm.group for alarm in alarms}, list(alarms)
        wild = {(alarm.group, row) for alarm in alarms for row in alarm.values.get("wild", ())}
        for far in (far for far in self._far_rows if far.group in groups):
            rows = far.values["at_rows"]
            if same := [k for k, alarm in enumerate(named) if alarm.key == far.key]:
                alarm = named[same[0]]
                named[same[0]] = replace(alarm, values={**alarm.values, "at_rows": rows})
            elif not {(far.group, row) for row in rows} <= wild:
                named.append(far)
        return named

    def flag_alarms(self, results: Results | GroupedResults, seen: SeenChecks) -> Iterator[Alarm]:
        count = sum(1 for *_, model in _models(self._now) if model.rows)
        level = adjusted_level(self._config.alpha * SHARES_OF_ALPHA["flags"], count)
        if self._revised and self._before.sha256 == self._now.sha256:
            return
        parts = parts_of(results)
        for group, name, model in _models(self._now):
            known, part = seen.get(group, {}).get(name, {}), parts[group]
            assert part is not None
            checks = list(new_flags(part.models[name], model.checks, known, level))
            if self._revised:  # a check that the other methods lacked is no news
                checks = [check for check in checks if check in known]
            old = self._before.model(group, name)
            # A known flag for one column says nothing of another.
            if old and old.uncovered and not set(model.uncovered) <= set(old.uncovered):
                checks = list(dict.fromkeys(["coverage", *checks]))
            if old and is_recounted(old, model, self._before.groups[group]):
                checks = [c for c in checks if c != "coverage" or _has_far_rows(part.models[name])]
            if not checks:
                continue
            built_up = "coverage" not in checks and not set(checks) & set(_fresh_flags(old, model))
            values: dict[str, object] = {"checks": checks, "built_up": built_up}
            if "coverage" in checks:
                coverage = part.models[name].checks["coverage"].values
                columns = dict(coverage["columns"])
                if old and "incomplete" in columns:
                    runs = self._before.groups[group], self._now.groups[group]
                    columns["incomplete"] = with_more_gaps(columns["incomplete"], *runs)
                values |= {"columns": columns, "wild": coverage.get("wild", [])}
            yield Alarm("flag", self._label(group), name, values=values)

    def remember(self, seen: SeenChecks, flags: Sequence[Alarm]) -> SeenChecks:
        """A failed model keeps what was known of it, as does a group that has just gone."""
        recent = {*self._before.groups, *self._now.groups}
        kept = {group: dict(models) for group, models in seen.items() if group in recent}
        alarmed = {(alarm.group or WHOLE, alarm.model) for alarm in flags}
        for group, name, model in _models(self._now):
            checks: dict[str, Seen] = dict(kept.setdefault(group, {}).get(name, {}))
            overlap = self._overlaps[group, name]
            for check, now in model.checks.items():
                checks[check] = remembered(
                    checks.get(check),
                    now,
                    alarmed=now.flagged and (group, name) in alarmed,
                    shared=2 * overlap.shared > overlap.now and not self._revised,
                    runs=self._config.change.memory,
                )
            kept[group][name] = checks
        return kept

    def compared(self, flags: Sequence[Alarm]) -> Iterator[Compared]:
        moves = (test.alarm for test in self._tests if test.alarm.kind == "estimate")
        counts = Counter((alarm.group, alarm.model) for alarm in moves)
        alarmed = {(alarm.group, alarm.model) for alarm in flags}
        for group, name, model in _models(self._now):
            old, label = self._before.model(group, name), self._label(group)
            lost = lost_questions(old, model) if old else []
            yield Compared(
                label,
                name,
                self._overlaps[group, name],
                counts[label, name],
                redefined=bool(
                    old and not (old.failed or model.failed) and is_redefined(old, model)
                ),
                new_references=changed_references(old, model) if old else [],
                flagged_quietly=model.flagged and (label, name) not in alarmed,
                fresh_flags=_fresh_flags(old, model),
                lost_questions=[
                    question for question in lost if question in self._config.questions
                ],
            )

    def _label(self, group: str) -> str | None:
        return group if self._now.by else None

    def _all_tests(self) -> Iterator[ChangeTest]:
        before, now, limits = self._before, self._now, self._config.change
        if now.by:
            overlaps = (overlap for overlap in self._overlaps.values() if overlap.before)
            grown = all(overlap.kept_all for overlap in overlaps)
            yield from counted_table_tests(before, now, grown, limits)
            if grown and now.by not in limits.ignore:
                yield from self._stopped_groups()
        if before.by == now.by:
            yield from self._route_tests()
        for group, new in now.groups.items():
            old, label = before.groups.get(group, GroupState()), self._label(group)
            if old.rows is None:
                continue
            if new.rows is None:
                yield ChangeTest(Alarm("failed", label), True, 0)
                continue
            by_model = {name: self._overlaps[group, name] for name in new.models}
            yield from counted_group_tests(label, old, new, by_model, limits)
            for name, model in new.models.items():
                if (was := old.models.get(name)) is None:
                    continue
                yield from self._value_tests(group, name, was, model)
                swayed = any(far.group == label for far in self._far_rows)
                if was.failed:
                    continue
                if model.failed:
                    yield ChangeTest(Alarm("failed", label, name), True, 0)
                elif not is_redefined(was, model):
                    overlap = self._overlaps[group, name]
                    yield from counted_model_tests(label, name, was, model, overlap, limits)
                    rows = self._rows.get(group, {}).get(name)
                    yield from move_tests(
                        label, name, was, model, overlap, limits, rows, swayed=swayed
                    )

    def _route_tests(self) -> Iterator[ChangeTest]:
        """Over the whole table, and in each group."""
        before, now, limits = self._before, self._now, self._config.change
        for name in (name for name in now.accounts if name in before.accounts):
            pairs = {
                group: (was, model)
                for group in now.groups
                if (was := before.model(group, name)) and (model := now.model(group, name))
                if was.rows and model.rows
            }
            if any(is_redefined(*pair) for pair in pairs.values() if not pair[1].failed):
                continue
            overlaps = [self._overlaps[group, name] for group in pairs]
            pooled = Overlap(
                sum(model.rows for _, each, model in _models(before) if each == name),
                sum(model.rows for _, each, model in _models(now) if each == name),
                shared=sum(overlap.shared for overlap in overlaps),
                repeated=any(overlap.repeated for overlap in overlaps),
            )
            table = before.accounts[name], now.accounts[name]
            yield from route_tests(None, name, table, table, pooled, limits)
            for group, overlap in zip(pairs, overlaps, strict=True) if now.by else ():
                accounts = before.groups[group].accounts[name], now.groups[group].accounts[name]
                yield from route_tests(group, name, accounts, table, overlap, limits)

    def _stopped_groups(self) -> Iterator[ChangeTest]:
        for name in self._config.models:
            rows = {group: of[name] for group, of in self._rows.items() if name in of}
            overlaps = (self._overlaps.get((group, name)) for group in rows)
            earlier = sum(overlap.before for overlap in overlaps if overlap)
            yield from stopped_groups(rows, earlier, self._config.change.levels)

    def _value_tests(
        self, group: str, name: str, was: ModelState, model: ModelState
    ) -> Iterator[ChangeTest]:
        if (rows := self._rows.get(group, {}).get(name)) is None:
            return
        overlap, earlier = self._overlaps[group, name], was.fingerprint
        if (profile := earlier.profile if earlier else None) is None:
            if model.definition.get("filter"):
                return  # the summaries are of all the rows
            profile = summarised(self._before.groups[group].columns)
        batch = rows.hashes.batch(earlier, overlap.shared) if earlier and overlap.shared else None
        for part in None, batch:
            left_out = LeftOut.of(name, rows, part)
            for column in rows.frame:
                self._left_out.setdefault((self._label(group), column, bool(part)), left_out)
        tests = ValueTests(self._label(group), profile, rows, overlap, batch, self._config.change)
        self._far_rows += tests.far_rows()
        yield from tests.ranges()
        yield from tests.collapses()
        yield from tests.repeats()
        if (was.response, was.outcomes) == (model.response, model.outcomes):
            yield from tests.hazards(model.response)
            yield from tests.swaps(model.response)
            yield from tests.overwritten(model.response)
