"""A model's coefficients as the report shows them, where R's reference level is not the control."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reportgen.core.results.effects import ClusterInfluence, Coefficient
from reportgen.core.results.notes import Note


@dataclass(frozen=True)
class Recoded:
    """The same fit with each factor's control as its reference level, as in the answers. The
    report shows these in place of the model's keys of the same names, which have R's coding.
    `notes` has only those that name coefficients."""

    reference_levels: Mapping[str, str]
    coefficients: Sequence[Coefficient]
    cluster_influence: Sequence[ClusterInfluence]
    notes: Sequence[Note]

    def in_place_of(self, note: Note) -> Note:
        key = note.code, note.values.get("part")
        return next((n for n in self.notes if (n.code, n.values.get("part")) == key), note)
