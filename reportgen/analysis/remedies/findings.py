"""What a model's checks found, as those who would mend it ask."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from reportgen.core.results import Finding
from reportgen.core.results.effects import MissingUnits
from reportgen.core.results.harms import harm_of
from reportgen.core.results.suggestions import Suggestion

Kind = TypeVar("Kind", bound=Suggestion)

# A suggestion is worth a try if its unadjusted p-value is this small, whatever the verdict.
_WORTH_A_TRY = 0.05


@dataclass(frozen=True)
class Findings:
    """`missing_units` are those that its effects are judged over, whatever the checks found."""

    by_check: Mapping[str, Finding]
    missing_units: Sequence[MissingUnits] = ()

    @property
    def faults(self) -> dict[str, str]:
        """For each flagged check, the name under which moves answer it. Unequal spread among levels
        is a fault of the spread, where their other departures are faults of the mean."""
        faults = {check: check for check in self.by_check if self.flags(check)}
        if "categorical" in faults and not self._harms_mean("categorical"):
            faults["categorical"] = "spread"
        return faults

    @property
    def mean_is_flagged(self) -> bool:
        return any(map(self._harms_mean, self.faults))

    def flags(self, *checks: str) -> bool:
        return any(c in self.by_check and self.by_check[c].status == "flag" for c in checks)

    def of_flags(self, kind: type[Kind]) -> list[Kind]:
        """All that the flagged checks suggest of this kind, in their order."""
        suggestions = (s for check in self.faults for s in self.by_check[check].suggestions)
        return [s for s in suggestions if isinstance(s, kind)]

    def worth_trying(self, kind: type[Kind], level: float = _WORTH_A_TRY) -> list[Kind]:
        """The suggestions with a p-value up to `level`, the smallest first. Those with no p-value
        follow, if their check flags the model."""
        suggestions = (s for finding in self.by_check.values() for s in finding.suggestions)
        of_kind = (s for s in suggestions if isinstance(s, kind))
        tested = [s for s in of_kind if s.p_value is not None and s.p_value <= level]
        untested = [s for s in self.of_flags(kind) if s.p_value is None]
        return sorted(tested, key=lambda s: s.p_value or 0) + untested

    def _harms_mean(self, check: str) -> bool:
        return harm_of(check, self.by_check[check]) == "mean"
