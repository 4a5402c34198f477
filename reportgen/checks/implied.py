"""The options that a check gets from the study's design, where `checks` does not name it."""

from reportgen.checks.subject import Subject
from reportgen.engine.fitting.grouping import Grouping
from reportgen.inference.unit_search.shortlist import ends_at_an_event
from reportgen.inputs.config import CheckOptions, GroupedOptions, TemporalOptions


def options_of(subject: Subject, check: str) -> CheckOptions | None:
    """None if the check is switched off, or has nothing to run on."""
    if check in subject.config.checks or check not in ("grouped", "temporal", "spatial"):
        return subject.config.check_options(check)
    if check == "spatial":
        return subject.shortlist.map if subject.estimated else None
    if check == "temporal":
        return subject.shortlist.series if subject.estimated else _stated_series(subject)
    units = stated_units(subject)
    return GroupedOptions(by=(units[0],)) if units else None


def is_unasked(subject: Subject, check: str) -> bool:
    """Whether the check runs only on what the table showed."""
    config = subject.config
    from_table = check == "spatial" or (check == "temporal" and not config.design.time)
    return from_table and check not in config.checks


def stated_units(subject: Subject) -> list[str]:
    """Those of `design.units` whose rows could be alike."""

    def can_be_alike(column: str) -> bool:
        groups = Grouping(subject.frame[column].factorize(use_na_sentinel=False)[0])
        stops = subject.fitted and ends_at_an_event(subject.fitted.model, groups)
        return 1 < groups.size < len(subject.y) and not stops

    return list(filter(can_be_alike, subject.config.design.unit_columns))


def _stated_series(subject: Subject) -> TemporalOptions | None:
    if not (time := subject.config.design.time):
        return None
    times = subject.frame[time]
    by = (
        n
        for n in stated_units(subject)
        if times.groupby(subject.frame[n], observed=True).nunique().max() > 1
    )
    return TemporalOptions(time=time, by=tuple(by)[:1])
