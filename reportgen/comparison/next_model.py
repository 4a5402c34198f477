"""When no model passes: the next one to try, as config lines."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml

from reportgen.diagnostics.checks.basis_size import BasisRow, BasisSizeValues
from reportgen.diagnostics.checks.categorical import CategoricalValues
from reportgen.diagnostics.checks.dispersion import DispersionValues
from reportgen.diagnostics.checks.spread import SpreadValues
from reportgen.diagnostics.checks.trend import TrendRow, TrendValues
from reportgen.diagnostics.checks.zero_tail import ZeroTailValues
from reportgen.diagnostics.checks.zeros import ZerosValues
from reportgen.families import FAMILIES
from reportgen.formula import quote_name
from reportgen.model import Model
from reportgen.results import ModelResult

_MOST_FIXED_LEVELS = 8
_ABOUT_THE_DISTRIBUTION = (
    *("dispersion", "zeros", "zero_tail", "spread"),
    *("outliers", "deviance", "uniformity", "rootogram"),
)

# What the step does, and the config keys that it changes.
Step = tuple[str, dict[str, str | None]]


def next_model(
    model: Model, result: ModelResult, tried: Mapping[str, ModelResult]
) -> dict[str, Any] | None:
    """One step on from `model`, led by its most specific finding, that is not in the config yet."""
    known = [_keys(other.definition) for other in tried.values()]
    for check in result.leading:
        for change, keys in _steps(model, result, check):
            definition = _keys({**result.definition, **keys})
            if definition["link"] not in (links := FAMILIES[definition["family"]].links):
                definition["link"] = links[0]
            if definition in known:
                continue
            name = "next"
            while name in tried:
                name += "_next"
            if definition["link"] == model.family.links[0] == links[0]:
                del definition["link"]
            if definition.get("intervals") == "model":
                del definition["intervals"]
            lines = yaml.safe_dump(
                {"models": {name: definition}}, sort_keys=False, allow_unicode=True, width=10_000
            )
            return {
                "from": model.name,
                "check": check,
                "change": change,
                "definition": definition,
                "config": lines,
            }
    return None


def _keys(definition: Mapping[str, Any]) -> dict[str, str]:
    return {key: value for key, value in definition.items() if value is not None}


def _steps(model: Model, result: ModelResult, check: str) -> Iterator[Step]:
    values = result.checks[check].values
    zero_tail = result.checks["zero_tail"].values if "zero_tail" in result.checks else None
    pattern = zero_tail.pattern if isinstance(zero_tail, ZeroTailValues) else None
    too_few_zeros = isinstance(values, ZerosValues) and values.direction == "few"
    underdispersed = isinstance(values, DispersionValues) and values.direction == "under"
    if isinstance(values, BasisSizeValues):
        yield from _basis_steps(model, values.worst)
    elif isinstance(values, TrendValues):
        yield from _mean_steps(model, values.worst)
    elif isinstance(values, CategoricalValues) and values.worst.aspect == "location":
        column = quote_name(values.worst.factor)
        few = values.worst.levels <= _MOST_FIXED_LEVELS
        yield _adding(
            model,
            "add_predictor" if few else "add_random_intercept",
            f"factor({column})" if few else f"(1 | {column})",
        )
    elif isinstance(values, SpreadValues | CategoricalValues) and model.family.dispersion_name:
        if isinstance(values, CategoricalValues):
            named = values.worst.factor
        else:
            named = values.worst.covariate if values.worst.kind == "numeric" else ""
        yield (
            "model_dispersion",
            {"dispersion": f"~ {quote_name(named)}" if named else _own_terms(model)},
        )
    elif check in ("zeros", "zero_tail") and pattern not in ("broad", "both"):
        yield from _zero_steps(model, pattern != "deficit" and not too_few_zeros)
    elif check in _ABOUT_THE_DISTRIBUTION and not underdispersed:
        yield from _family_steps(model)
    elif underdispersed and model.family.narrower and not model.family.dispersion_name:
        yield "narrow_family", {"family": model.family.narrower}


def _adding(model: Model, change: str, term: str) -> Step:
    return change, {"formula": f"{model.spec.formula} + {term}"}


def _basis_steps(model: Model, worst: BasisRow) -> Iterator[Step]:
    formula = model.spec.formulas()["formula"]
    if formula.left and worst.written in formula.right.text:
        right = formula.right.text.replace(worst.written, worst.larger)
        yield "raise_k", {"formula": f"{formula.left.text} ~ {right}"}


def _mean_steps(model: Model, worst: TrendRow) -> Iterator[Step]:
    design, name = model.designs["m"], worst.covariate
    if worst.kind == "offset":
        yield _adding(model, "free_exposure", f"I({name})")
    elif worst.kind == "numeric" and name not in design.numerics:
        yield _adding(model, "add_predictor", quote_name(name))
    elif worst.smoothed or (design.smooths and worst.kind == "fitted"):
        return
    elif worst.kind == "numeric" or len(design.numerics + design.factors) == 1:
        column = quote_name(
            name if worst.kind == "numeric" else (design.numerics + design.factors)[0]
        )
        powers = (f"I({column}^{power})" for power in (2, 3))
        if term := next((term for term in powers if term not in design.names), None):
            yield _adding(model, "add_curve", term)
    elif 2 <= len(terms := _main_terms(model)) <= 4:
        yield _adding(model, "add_interactions", f"({' + '.join(terms)})^2")


def _main_terms(model: Model) -> Sequence[str]:
    return [term.name for term in model.designs["m"].terms if len(term.variables) == 1]


def _own_terms(model: Model) -> str:
    return f"~ {' + '.join(_main_terms(model)) or 1}"


def _zero_steps(model: Model, inflated: bool) -> Iterator[Step]:
    spec, family = model.spec, model.family
    if inflated and not spec.hurdle and family.counts and not spec.truncated:
        if not spec.zero_inflation:
            yield "add_zero_inflation", {"zero_inflation": "~ 1"}
        yield "model_zero_inflation", {"zero_inflation": _own_terms(model)}
    hurdle = {"zero_inflation": None, "hurdle": _own_terms(model)}
    if "hurdle" in family.zero_parts and not spec.truncated:
        yield "use_hurdle", hurdle
    elif family.for_hurdle and model.response.values.max() < family.support[1]:
        yield "use_hurdle", {"family": family.for_hurdle, **hurdle}


def _family_steps(model: Model) -> Iterator[Step]:
    family = model.family
    if family.wider and (not family.has_trials or model.trials.max() > 1):
        yield "widen_family", {"family": family.wider[0]}
    if family.other_variance:
        yield "other_variance", {"family": family.other_variance}
    if family.skewed and model.response.values.min() > 0:
        yield "skewed_family", {"family": family.skewed, "link": "log"}
    if family.for_zeros and model.response.values.min() == 0:
        yield "family_with_zeros", {"family": family.for_zeros, "link": "log"}
    if family.heavier and (not model.spec.weights or FAMILIES[family.heavier].weight_power):
        yield "heavier_family", {"family": family.heavier}
    if family.for_hurdle:
        yield from _zero_steps(model, inflated=False)
    if model.family.dispersion_name and not model.spec.dispersion and _main_terms(model):
        yield "model_dispersion", {"dispersion": _own_terms(model)}
