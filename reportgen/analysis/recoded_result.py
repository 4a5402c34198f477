"""The record of a fit's coefficients against the controls."""

from reportgen.analysis.conclusions import ModelConclusions
from reportgen.analysis.fit_summary import FitSummary
from reportgen.analysis.outline import reference_levels
from reportgen.core.results.recoded import Recoded
from reportgen.inference.estimates import Estimates
from reportgen.inference.influence import cluster_influence
from reportgen.inference.notes import fit_notes

_NAMING_COEFFICIENTS = "aliased", "separation", "vanished_mean"


def recoded_result(
    estimates: Estimates, fit: FitSummary, judged: ModelConclusions
) -> Recoded | None:
    """None where R's reference levels are the controls."""
    if (recoded := estimates.against_controls) is estimates:
        return None
    notes = fit_notes(recoded.fitted, recoded.coefficients, fit.variance_components)
    return Recoded(
        reference_levels(recoded.fitted.model),
        judged.against_controls or recoded.coefficients,
        list(cluster_influence(recoded)),
        [note for note in notes if note.code in _NAMING_COEFFICIENTS],
    )
