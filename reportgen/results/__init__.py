"""What an analysis found, as plain data: all that `render` and `results.json` see."""

from reportgen.results.groups import Group, GroupedResults
from reportgen.results.records import (
    SCHEMA_VERSION,
    Coefficient,
    ColumnSummary,
    Comparison,
    DataSummary,
    DroppedRows,
    Finding,
    ModelResult,
    Note,
    Part,
    Provenance,
    Replicates,
    Results,
    Status,
    VarianceComponent,
    Verdict,
    to_plain,
)

__all__ = [
    "SCHEMA_VERSION",
    "Coefficient",
    "ColumnSummary",
    "Comparison",
    "DataSummary",
    "DroppedRows",
    "Finding",
    "Group",
    "GroupedResults",
    "ModelResult",
    "Note",
    "Part",
    "Provenance",
    "Replicates",
    "Results",
    "Status",
    "VarianceComponent",
    "Verdict",
    "to_plain",
]
