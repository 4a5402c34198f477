"""A family's traits as plain data, for the results."""

from dataclasses import fields

from reportgen.config import ModelSpec, SuppliedModelSpec
from reportgen.families import FAMILIES
from reportgen.results import FamilyTraits


def family_traits(spec: ModelSpec | SuppliedModelSpec) -> FamilyTraits | None:
    """None for a model that is known only by its replicates."""
    if isinstance(spec, SuppliedModelSpec):
        return None
    family = FAMILIES[spec.family]
    return FamilyTraits(*(getattr(family, trait.name) for trait in fields(FamilyTraits)))
