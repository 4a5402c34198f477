"""Which families go with Surv() and strata(), and what such a model cannot have."""

from collections.abc import Collection, Mapping

from reportgen.core.families import FAMILY_SPECS, FamilySpec
from reportgen.inputs.config.fields import SpecError
from reportgen.inputs.config.suggest import listing
from reportgen.inputs.formula import Formula

_CENSORED = listing((n for n, f in FAMILY_SPECS.items() if f.censoring != "never"), most=99)
_LATE_ENTRY = listing((name for name, f in FAMILY_SPECS.items() if f.late_entry), most=99)


def event_model_error(
    family: FamilySpec, formulas: Mapping[str, Formula], keys: Collection[str]
) -> SpecError | None:
    """`keys` are those that the model sets."""
    formula = formulas["formula"]
    return _of_response(family, formula, keys) or _of_strata(family, formulas, keys)


def _of_response(family: FamilySpec, formula: Formula, keys: Collection[str]) -> SpecError | None:
    name, surv = family.name, formula.surv
    if surv is None:
        fix = "Write Surv(time, status) ~ ..., or Surv(time) ~ ... if every time is an event's."
        message = f"The {name} family needs a Surv() response."
        return SpecError(message, fix, ("formula",)) if family.censoring == "must" else None
    if family.censoring == "never":
        message = f"The {name} family takes no Surv() response."
        return SpecError(message, f"The families that do are {_CENSORED}.", ("family",))
    if surv.type == "counting" and not family.late_entry:
        message = f"The {name} family takes no start-stop rows."
        return SpecError(message, f"The families that do are {_LATE_ENTRY}.", ("family",))
    if family.baseline and surv.type not in ("right", "counting"):
        message = "A Cox model needs exact or right-censored times."
        fix = "For left or interval censoring, use weibull, whose hazards are proportional too."
        return SpecError(message, fix, ("family",))
    if "hurdle" in keys:
        fix = "Remove `hurdle`. A value below the detection limit then covers a true zero too."
        return SpecError("A censored response takes no `hurdle`.", fix, ("hurdle",))
    return None


def _of_strata(
    family: FamilySpec, formulas: Mapping[str, Formula], keys: Collection[str]
) -> SpecError | None:
    for key, formula in formulas.items():
        if (strata := formula.predictors.strata) and not family.baseline:
            name = strata[0].children[0].text
            fix = f"For a level of its own in each stratum, write factor({name})."
            if family.dispersion_name and formulas["formula"].surv:
                fix += f" For its own scale, as in survreg, add `dispersion: ~ factor({name})`."
            return SpecError("strata() is for cox and conditional_logistic models.", fix, (key,))
    if not (family.baseline and family.has_trials):
        return None
    formula = formulas["formula"]
    if not formula.predictors.strata:
        message = "A conditional logistic model needs its matched sets."
        return SpecError(message, "Add them to the formula, as in + strata(set).", ("formula",))
    if len(formula.response_parts) > 1 or "weights" in keys:
        message = "A conditional logistic model needs one row for each case and each control."
        fix = "If a row stands for several like members, name their count as `frequencies`."
        return SpecError(message, fix, ("weights" if "weights" in keys else "formula",))
    return None
