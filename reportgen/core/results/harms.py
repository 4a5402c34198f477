"""What each check's flag puts in doubt."""

from typing import Literal

from reportgen.core.results.records import Finding

Harm = Literal["mean", "variance", "dependence", "rows", "thresholds", "time"]

MEAN_CHECKS = frozenset({"trend", "basis_size", "interaction", "offset"})
# Any other check harms the variance.
_HARMS: dict[Harm, frozenset[str]] = {
    "mean": MEAN_CHECKS,
    "dependence": frozenset(
        {"random_slope", "clustering", "grouped", "temporal", "spatial", "phylogenetic"}
    ),
    "rows": frozenset({"influence", "coverage"}),
    "thresholds": frozenset({"proportional_odds"}),
    "time": frozenset({"proportional_hazards"}),
}


def harm_of(check: str, finding: Finding) -> Harm:
    """For a check that ran. Two of them test both the mean and the variance."""
    if check == "categorical":
        return "mean" if finding.values.worst.aspect == "location" else "variance"
    if check == "calibration":
        return "variance" if finding.values.aspect in ("parameter", "clusters") else "mean"
    return next((harm for harm, checks in _HARMS.items() if check in checks), "variance")
