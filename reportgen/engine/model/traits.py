"""A family's traits as plain data, for the results."""

from reportgen.core.results import FamilyTraits
from reportgen.engine.families import FAMILIES
from reportgen.engine.families.advice import alternatives_to
from reportgen.inputs.config import ModelSpec, SuppliedModelSpec


def family_traits(spec: ModelSpec | SuppliedModelSpec) -> FamilyTraits | None:
    """None for a model that is supplied as replicates, unless it states a family that is known."""
    if (family := FAMILIES.get(spec.family or "")) is None:
        return None
    if spec.formula and spec.formulas()["formula"].surv:
        family = family.with_censoring()
    return FamilyTraits(
        name=family.name,
        title=family.title,
        variance=family.spec.variance,
        counts=family.counts,
        has_trials=family.has_trials,
        dispersion_name=family.dispersion_name,
        pearson_scale=family.pearson_scale,
        for_hurdle=family.spec.for_hurdle,
        on_log_scale=family.on_log_scale,
        point_masses=family.point_masses,
        zero_parts=family.spec.zero_parts,
        is_normal=family.quadratic,
        baseline=family.spec.baseline,
        **alternatives_to(family)._asdict(),
    )
