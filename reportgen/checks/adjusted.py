"""Verdicts that share one alpha among all the groups and models of a run (Bonferroni)."""

import math
from numbers import Integral

from reportgen.checks.diagnostics import CHECKS
from reportgen.core.results import Finding, ModelResult, Verdict
from reportgen.engine.model.study import Study

_SMALLEST = 1e-300
# About an exponential's scale, when that is read from the 97.5% point and not from the mean.
_INFORMATION_IN_A_REPLICATE = math.log(20) ** 2 / 39


def adjusted_level(alpha: float, verdicts: int) -> float:
    return alpha / max(verdicts, 1)


def run_level(study: Study) -> float:
    """The level of each of a study's verdicts, which `replicates: auto` must be able to reach."""
    models = len(study.models) + len(study.frozen)
    return adjusted_level(study.config.alpha, study.verdicts_in_run or models)


def can_reach(level: float, replicates: int) -> bool:
    return (replicates + 1) * level >= 1 - 1e-9


def tail_p_value(finding: Finding) -> float:
    """A check's own p-value, carried on past its last replicate, where a count stops.

    The tail is taken to be exponential, through the replicates' centre and the end of their
    central 95%. That is heavier than a normal tail, so for most statistics it errs upwards.
    """
    p_value, decisive = finding.p_value, finding.decisive
    assert p_value is not None
    if not decisive or decisive.as_extreme:
        return p_value
    observed, centre, (lower, upper) = decisive.observed, decisive.expected, decisive.interval
    if not all(map(math.isfinite, (observed, centre, lower, upper))):
        return p_value
    reach = upper - centre if observed > centre else centre - lower
    if isinstance(observed, Integral):
        reach = max(reach, 1)
    if reach <= 0:
        return p_value
    return min(p_value, max(0.5 * 0.05 ** (abs(observed - centre) / reach), _SMALLEST))


def p_value_for(level: float, finding: Finding, replicates: int) -> float:
    """The check's adjusted p-value, extrapolated if no count of replicates could reach `level`."""
    adjusted = finding.adjusted_p_value
    assert adjusted is not None and finding.p_value is not None
    if can_reach(level, replicates) or adjusted * (replicates + 1) > 1.5 or finding.p_value >= 0.5:
        return adjusted
    return min(adjusted, cautious_tail(finding, replicates) / (finding.weight or 1))


def cautious_tail(finding: Finding, replicates: int) -> float:
    """The scale of the tail in `tail_p_value` is itself estimated, and roughly from few
    `replicates`. Averaged over that error, the tail falls as a power (Lomax)."""
    if (tail := tail_p_value(finding)) >= 0.5 or not replicates:
        return tail
    shape = replicates * _INFORMATION_IN_A_REPLICATE
    return float(0.5 * (1 - math.log(2 * tail) / shape) ** -shape)


def adjusted_flags(model: ModelResult, level: float) -> list[str]:
    """The checks that still flag the model at `level`, the most specific first."""
    used = model.replicates.used if model.replicates else 0
    return [name for name in model.leading if _stands(name, model.checks[name], level, used)]


def _stands(name: str, finding: Finding, level: float, replicates: int) -> bool:
    """A flag with no test is a fact, or else it only explains the others."""
    if finding.p_value is None:
        return CHECKS[name].certain
    return p_value_for(level, finding, replicates) <= level * (1 + 1e-9)


def adjusted_verdict(model: ModelResult, level: float) -> Verdict:
    if model.verdict != "flag" or adjusted_flags(model, level):
        return model.verdict
    return "error" if any(check.status == "error" for check in model.checks.values()) else "pass"
