"""Whether more rows are lost than before. One rule judges every route by which a row can go."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from reportgen.core.privacy import FEWEST_SHARING
from reportgen.inputs.config.change_spec import ChangeSpec
from reportgen.monitoring.gates.accounts import MODEL_FILTER, Account, Route
from reportgen.monitoring.gates.alarms import LOSSES, Alarm, ChangeTest
from reportgen.monitoring.gates.chance import at_most, shares_differ
from reportgen.monitoring.gates.fingerprint import Overlap

# A share has all but gone when it falls by this factor.
COLLAPSE = 10
# These have tests of their own, in breaks.py, which count a row under each column that it lacks.
_BY_COLUMN = ("missing", "unseen_levels", "unseen_combinations")
_ALL_ROUTES = "all"


class Lost(NamedTuple):
    """`now` of tonight's `rows` are lost, against `before` of `rows_before`."""

    before: int
    rows_before: int
    now: int
    rows: int

    def is_large(self, limits: ChangeSpec) -> bool:
        """Where most rows were lost anyway, a small rise can take half of the rest."""
        was, is_now = self.before / max(self.rows_before, 1), self.now / max(self.rows, 1)
        return is_now > was and (is_now - was >= limits.missing or 2 * (1 - is_now) <= 1 - was)

    def p_value(self, effect: float) -> float:
        return at_most(*self) if effect == 1 else shares_differ(*self, effect)


def loss_test(
    alarm: Alarm, lost: Lost, overlap: Overlap, limits: ChangeSpec, effect: float = 1
) -> ChangeTest:
    """Among all the rows of a long file, one lost batch would hardly show. So where the runs share
    rows, the rise is set against the new ones. In a sliding window that undercounts it, since lost
    rows leave as well, and the alarm gives the whole file's counts."""
    rise, judged = lost.now - lost.before, [lost]
    new_rows = lost.rows - lost.rows_before + overlap.before - overlap.shared
    if overlap.shared and 0 < rise <= new_rows:
        among_new = lost._replace(now=rise, rows=new_rows)
        if overlap.kept_all:
            alarm = replace(alarm, values={**alarm.values, "added": True})
            lost, judged = among_new, [among_new]
        elif rise >= FEWEST_SHARING:
            judged.append(among_new)
    p_values = [
        counts.p_value(effect)
        for counts in judged
        if counts.rows_before and counts.is_large(limits)
    ]
    alarm = replace(alarm, values={**alarm.values, **lost._asdict()})
    return ChangeTest(alarm, bool(p_values), min(len(judged) * min(p_values, default=1), 1))


def route_tests(
    group: str | None,
    model: str,
    accounts: tuple[Account, Account],
    of_table: tuple[Account, Account],
    overlap: Overlap,
    limits: ChangeSpec,
) -> Iterator[ChangeTest]:
    """`accounts` are the earlier and the present one of a `group`. Whether rows go in runs shows
    only in those `of_table`, since a group's rows may lie among the others'."""
    before, now = accounts
    if before.filters != now.filters or not (before.used and now.used):
        return
    routes = [*now.routes, *(route for route in before.routes if not now.like(route).rows)]
    for route in routes:
        if route.reason in _BY_COLUMN or _is_ignored(route, limits):
            continue
        lost = Lost(*(n for a in accounts for n in (a.like(route).rows, a.reaching(route.step))))
        values = {"columns": list(route.columns)}
        alarm = Alarm("dropped", group, model if route.step >= MODEL_FILTER else None, route.reason)
        alarm = replace(alarm, values=values)
        if route.reason == "filter":
            yield _filter_test(alarm, lost, route, of_table, overlap, limits)
        elif lost.now:
            yield loss_test(alarm, lost, overlap, limits)
    yield from _all_routes_test(
        Alarm("dropped", group, model, _ALL_ROUTES), *accounts, overlap, limits
    )


def without_retold_losses(alarms: Sequence[Alarm]) -> list[Alarm]:
    """The sum of the routes is news only where no one route is, and a group's loss only where the
    table has none like it."""
    keys = {alarm.key for alarm in alarms}
    single = [alarm for alarm in alarms if alarm.kind in LOSSES and alarm.subject != _ALL_ROUTES]

    def is_retold(alarm: Alarm) -> bool:
        if alarm.group is not None and replace(alarm, group=None).key in keys:
            return True
        return alarm.subject == _ALL_ROUTES and any(
            other.model in (None, alarm.model)
            and (None in (other.group, alarm.group) or other.group == alarm.group)
            for other in single
        )

    return [alarm for alarm in alarms if alarm.kind != "dropped" or not is_retold(alarm)]


def _is_ignored(route: Route, limits: ChangeSpec) -> bool:
    return not set(route.columns).isdisjoint(limits.ignore)


def _filter_test(
    alarm: Alarm,
    lost: Lost,
    route: Route,
    of_table: tuple[Account, Account],
    overlap: Overlap,
    limits: ChangeSpec,
) -> ChangeTest:
    """A filter rejects rows by design, often a whole site or year at a time. It can also break by
    letting in the rows that it kept out."""
    old, new = (account.like(route) for account in of_table)
    effect = _run_effect(old, of_table[0].reaching(route.step))
    was, is_now = lost.before / lost.rows_before, lost.now / lost.rows
    if lost.now < lost.before and is_now < was:
        large = was - is_now >= limits.missing or was >= max(limits.levels, COLLAPSE * is_now)
        alarm = replace(alarm, values={**alarm.values, **lost._asdict(), "fewer": True})
        return ChangeTest(alarm, large, shares_differ(*lost, effect) if large else 1)
    test = loss_test(alarm, lost, overlap, limits, effect)
    # One stretch that only lengthens is a period that the filter is meant to leave out.
    lengthens = overlap.shared and old.runs == new.runs == 1 and old.rows >= FEWEST_SHARING
    return replace(test, large=False) if lengthens else test


def _run_effect(route: Route, rows: int) -> float:
    """The design effect of a share, if each row's fate depends on that of the row above alone.
    Their correlation r shortens the count of runs by the factor 1 - r."""
    if route.rows < FEWEST_SHARING:
        return 1
    by_chance = route.rows * (1 - route.rows / rows)
    return max(2 * by_chance / route.runs - 1, 1)


def _all_routes_test(
    alarm: Alarm, before: Account, now: Account, overlap: Overlap, limits: ChangeSpec
) -> Iterator[ChangeTest]:
    """Small losses by several routes add up. What a filter rejects was never meant to be used."""

    def counts(route: Route) -> bool:
        return route.reason not in ("filter", "totals") and not _is_ignored(route, limits)

    old, new = (sum(r.size for r in account.routes if counts(r)) for account in (before, now))
    risen = [r for r in now.routes if counts(r) and r.size > before.like(r).size]
    if not (risen and before.size and now.size):
        return
    values = {
        "columns": list(dict.fromkeys(column for route in risen for column in route.columns)),
        "filtered": any(r.reason == "filter" for r in (*before.routes, *now.routes)),
        "unit": "observation" if now.has_frequencies else "row",
    }
    lost = Lost(old, old + before.size, new, new + now.size)
    yield loss_test(replace(alarm, values=values), lost, overlap, limits)
