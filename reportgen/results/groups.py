"""The results of one analysis for each value of the config's `by` column."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reportgen.results.records import SCHEMA_VERSION, Results, Verdict


@dataclass(frozen=True)
class Group:
    """`results`, or the `error` that kept the group from having any."""

    folder: str
    results: Results | None = None
    error: str | None = None

    @property
    def verdict(self) -> Verdict:
        return self.results.verdict if self.results else "error"

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "error": self.error,
            "folder": self.folder if self.results else None,
            "results": self.results.to_dict() if self.results else None,
        }


@dataclass(frozen=True)
class GroupedResults:
    title: str
    by: str
    groups: Mapping[str, Group]

    @property
    def verdict(self) -> Verdict:
        verdicts = {group.verdict for group in self.groups.values()}
        return "error" if "error" in verdicts else "flag" if "flag" in verdicts else "pass"

    def to_dict(self) -> dict[str, Any]:
        return {
            "schema_version": SCHEMA_VERSION,
            "title": self.title,
            "verdict": self.verdict,
            "by": self.by,
            "groups": {name: group.to_dict() for name, group in self.groups.items()},
        }
