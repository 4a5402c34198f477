"""Every check on one model, over shared replicates, with one adjusted verdict.

The adjustment is the step-down minimum-p method of Westfall and Young (1993), with weights.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable
from reportgen.checks.diagnostics import CHECKS
from reportgen.checks.implied import is_unasked, options_of
from reportgen.checks.replication.evidence import (
    adjusted_p_values,
    flag_margins,
    is_borderline,
    p_value,
)
from reportgen.checks.replication.runner import Measured, Probe, Sequential, measure_all
from reportgen.checks.replication.sources import Simulator
from reportgen.checks.replication.stopping import (
    MOST_FOR_A_VERDICT,
    cap,
)
from reportgen.checks.separation import is_saturated, separated_rows, without_rows
from reportgen.checks.subject import Subject
from reportgen.core.approximations import Approximations
from reportgen.core.arrays import Array
from reportgen.core.errors import CheckError, FitError, breakdown_as_fit_error
from reportgen.core.parallel import Workers
from reportgen.core.results import Finding, Note, Status

# With more failures than this, the replicates that remain no longer stand for the model.
_MOST_FAILED = 0.25


@dataclass(frozen=True)
class CheckRun:
    """`skipped` has the checks that did not apply, or could not run. No check saw the
    `separated` rows."""

    subject: Subject
    checks: Mapping[str, Check]
    skipped: Mapping[str, Finding]
    measured: Measured
    separated: int = 0
    _descriptions: dict[str, Description[Any]] = field(default_factory=dict, init=False)

    @cached_property
    def evidence(self) -> dict[str, Array]:
        """That of each check that counts in the verdict."""
        by_check = (
            (name, c.evidence(self.measured.measures[name])) for name, c in self.checks.items()
        )
        return {name: evidence for name, evidence in by_check if evidence is not None}

    @cached_property
    def p_values(self) -> dict[str, tuple[float, float]]:
        """Unadjusted and adjusted, for those checks."""
        if not (evidence := self.evidence):
            return {}
        weights = [self.weight(name) for name in evidence]
        adjusted = adjusted_p_values(list(evidence.values()), weights).tolist()
        return {
            name: (p_value(evidence[name]), p) for name, p in zip(evidence, adjusted, strict=True)
        }

    def kind(self, name: str) -> dict[str, bool]:
        """What the check's weight depends on."""
        return {
            "binary": not self.subject.has_spread,
            "zero_part": self.subject.zero_part,
            "modelled": self.checks[name].modelled,
            "censored": self.subject.censored,
            "unasked": is_unasked(self.subject, name),
        }

    def weight(self, name: str) -> float:
        return policy.weight_of(name, **self.kind(name))

    def describe(self, name: str) -> Description[Any]:
        if name not in self._descriptions:
            description = self.checks[name].describe(self.measured.measures[name])
            if name in self.p_values and not self._can_be_minor(name):
                description = replace(description, negligible=False)
            self._descriptions[name] = description
        return self._descriptions[name]

    def _can_be_minor(self, name: str) -> bool:
        rows = len(self.subject.y) - self.separated
        return policy.can_be_minor(name, rows=rows, zero_part=self.subject.zero_part)

    def is_detected(self, name: str) -> bool:
        return self.p_values[name][1] <= self.subject.config.alpha

    def flagged(self) -> Iterator[str]:
        """The checks that flag the model, without describing any others."""
        return (n for n in self.p_values if self.is_detected(n) and not self.is_negligible(n))

    def is_negligible(self, name: str) -> bool:
        return self._can_be_minor(name) and self.describe(name).negligible

    def is_near(self, name: str, level: float) -> bool:
        """Whether another seed could well move the check's adjusted p-value across `level`."""
        return is_borderline(*self.p_values[name], level, self.measured.used)

    def is_borderline_at(self, level: float) -> bool:
        """Whether another seed could well change whether any check flags the model at `level`."""
        near = [name for name in self.p_values if self.is_near(name, level)]
        firm = (n for n, (_, p) in self.p_values.items() if p <= level and n not in near)
        return not all(map(self.is_negligible, near)) and all(map(self.is_negligible, firm))

    def wanted(self, levels: Sequence[float] = ()) -> int:
        """The most replicates that what is still borderline is worth, or 0 if nothing is."""
        alpha = self.subject.config.alpha
        detail = Approximations.for_size(len(self.subject.y)).detail_replicates
        caps = [cap(detail, level) for level in levels if not self._is_settled_at(level)]
        if not self._is_settled_at(alpha):
            caps.append(cap(MOST_FOR_A_VERDICT, alpha))
        elif any(self.is_near(n, alpha) and not self.is_negligible(n) for n in self.p_values):
            caps.append(cap(detail, alpha))
        return max(caps, default=0)

    def _is_settled_at(self, level: float) -> bool:
        """Beating a few hundred replicates does not settle a flag. It must be plain by their count,
        or gross."""
        flags = [n for n, (_, p) in self.p_values.items() if p <= level]
        if all(map(self.is_negligible, flags)):
            return not self.is_borderline_at(level)
        weights = list(map(self.weight, self.evidence))
        margins = flag_margins(list(self.evidence.values()), weights, level)
        return any(
            (gross or (by_count and not self.is_near(name, level))) and not self.is_negligible(name)
            for name, by_count, gross in zip(self.evidence, *margins, strict=True)
            if name in flags
        )

    @breakdown_as_fit_error()
    def findings(self) -> dict[str, Finding]:
        findings = {name: self._finding(name) for name in self.checks}
        if flags := [finding for finding in findings.values() if finding.status == "flag"]:
            for name, finding in findings.items():
                if self.checks[name].explains and finding.status == "minor":
                    borderline = all(flag.borderline for flag in flags)
                    findings[name] = replace(finding, status="flag", borderline=borderline)
                if detail := self.checks[name].locate():
                    tables, figures = [*finding.tables, detail[0]], [*finding.figures, detail[1]]
                    findings[name] = replace(finding, tables=tables, figures=figures)
        findings |= self.skipped
        return {name: findings[name] for name in CHECKS if name in findings}

    def _finding(self, name: str) -> Finding:
        description = self.describe(name)
        finding = Finding(
            "pass",
            symptom=policy.POLICIES[name].symptom,
            decisive=description.decisive,
            values=description.values,
            tables=description.tables,
            figures=description.figures,
            suggestions=description.suggestions,
        )
        if name not in self.p_values:
            departure: Status = "flag" if self.checks[name].certain else "minor"
            return finding if description.negligible else replace(finding, status=departure)
        p, adjusted = self.p_values[name]
        status: Status = "minor" if description.negligible else "flag"
        near = self.is_near(name, self.subject.config.alpha)
        return replace(
            finding,
            status=status if self.is_detected(name) else "pass",
            p_value=p,
            adjusted_p_value=adjusted,
            borderline=near and not description.negligible,
            weight=self.weight(name) / sum(map(self.weight, self.p_values)),
        )


@breakdown_as_fit_error()
def run_checks(
    subject: Subject,
    workers: Workers,
    advance: Callable[[float], None] = lambda amount: None,
    probes: Mapping[str, Probe] | None = None,
    levels: Sequence[float] = (),
    until_plain: int = 0,
) -> CheckRun:
    """Measure the data and its replicates with every check that applies.

    Args:
        subject: The model, its rows and the source of its replicates.
        workers: Who shares the replicates.
        advance: Told how many more replicates are done.
        probes: Take measurements of their own from the same replicates, unless separation leaves
            some rows out of those.
        levels: Under `replicates: auto`, more are drawn while the verdict is borderline at these.
        until_plain: Where only the verdict is wanted, go on to this many while it is borderline.
    """
    separated = separated_rows(subject)
    checked = without_rows(subject, separated) if separated.any() else subject
    if is_saturated(subject):
        separated, checked = np.zeros_like(separated), None
    why_not = "all_separated" if separated.any() else "saturated"
    checks, skipped = _set_up(checked) if checked else ({}, _none_apply(subject, why_not))
    simulated = checked or subject
    source, sharing = simulated.source, probes if probes and simulated is subject else {}
    alpha = subject.config.alpha

    def judged(measured: Measured) -> CheckRun:
        used, drawn = measured.used, measured.drawn
        if drawn - used > _MOST_FAILED * drawn or (used + 1) * alpha < 1 - 1e-9:
            raise FitError(
                f"Only {used:,} of {drawn:,} replicates could be used, which is too few to check "
                "the model against. Try a simpler model, or `replication: conditional`."
            )
        failed = {n: _failed(error) for n, error in measured.errors.items() if n in checks}
        ran = {name: check for name, check in checks.items() if name not in failed}
        return CheckRun(subject, ran, skipped | failed, measured, int(separated.sum()))

    sequential = None
    if until_plain:
        sequential = Sequential(alpha, lambda m: until_plain * judged(m).is_borderline_at(alpha))
    elif subject.config.replicates == "auto" and isinstance(source, Simulator):
        sequential = Sequential(alpha, lambda measured: judged(measured).wanted(levels))
    everything = {**checks, **sharing}
    return judged(measure_all(source, simulated.observed, everything, workers, advance, sequential))


def _set_up(subject: Subject) -> tuple[dict[str, Check], dict[str, Finding]]:
    checks, skipped = {}, {}
    for name, check in CHECKS.items():
        if (options := options_of(subject, name)) is None or not _concerns(subject, name):
            continue
        if subject.frozen and name in policy.ONLY_OF_A_FIT:
            continue
        if subject.person_time and not subject.binary and _needs_counts(subject, name):
            skipped[name] = Finding("not_applicable", reason=Note("ends_at_event"))
            continue
        try:
            with np.errstate(all="ignore"):
                checks[name] = check(subject, options)
        except NotApplicable as why:
            skipped[name] = Finding("not_applicable", reason=why.reason, values=why.reason.values)
        except CheckError as error:
            skipped[name] = _failed(str(error))
    return checks, {name: why for name, why in skipped.items() if not is_unasked(subject, name)}


def _concerns(subject: Subject, name: str) -> bool:
    if subject.frozen and subject.limited:
        return name in policy.OF_FROZEN_EVENTS
    if (subject.censored or subject.has_baseline) and name in policy.ONLY_OF_SEEN_VALUES:
        return False
    if subject.has_baseline and name in policy.ONLY_WITHOUT_A_BASELINE:
        return False
    return CHECKS[name].concerns(subject)


def _needs_counts(subject: Subject, name: str) -> bool:
    """Whether the check cannot judge an exposure that an event may have ended."""
    if name in policy.ONLY_OF_KNOWN_EXPOSURES:
        return not subject.limited
    if name == "robust_variance":
        return subject.limited
    return name in (*policy.ONLY_OF_COUNTED_EVENTS, "spread", "variance_function")


def _none_apply(subject: Subject, reason: str) -> dict[str, Finding]:
    wanted = (name for name in CHECKS if options_of(subject, name) and _concerns(subject, name))
    return dict.fromkeys(wanted, Finding("not_applicable", reason=Note(reason)))


def _failed(message: str) -> Finding:
    return Finding("error", reason=Note("failed", {"message": message}))


def leading(findings: Mapping[str, Finding]) -> list[str]:
    """The flagged checks, with the most specific first."""
    values = {name: finding.values for name, finding in findings.items() if finding.p_value}
    order = policy.reading_order(
        zero_specific="zero_tail" in values and values["zero_tail"].pattern == "zero_specific",
        levels_differ_in_spread="categorical" in values
        and values["categorical"].worst.aspect == "spread",
        curve_in_a_predictor="trend" in values and values["trend"].worst.kind == "numeric",
        other_variance="variance_function" in values
        and values["variance_function"].worst.family is not None,
        outweighed=_outweighed_by_dispersion(values),
    )
    return [name for name in order if name in findings and findings[name].status == "flag"]


def _outweighed_by_dispersion(values: Mapping[str, Any]) -> list[str]:
    """A wrong mean is judged by the deviance a row that each remedy would save, were the residuals
    normal. Clusters are judged by the variance that they show beyond the dispersion."""
    if "dispersion" not in values or (ratio := values["dispersion"].ratio) <= 0:
        return []
    of_mean = [name for name in ("interaction", "trend") if name in values]
    missing = sum((values[name].worst.departure or 0) ** 2 for name in of_mean)
    of_clusters = (name for name in ("random_slope", "clustering") if name in values)
    smaller = [name for name in of_clusters if values[name].worst.ratio < ratio]
    return smaller + of_mean if ratio - 1 - np.log(ratio) > ratio * missing else smaller
