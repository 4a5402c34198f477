"""A model that is flagged for its mean, fitted again with what the flag points to.

No interval repairs a wrong mean, so an effect of such a model has to survive this refit too.
"""

from collections.abc import Iterator
from itertools import combinations

from reportgen.diagnostics.checks.categorical import CategoricalValues
from reportgen.diagnostics.checks.trend import TrendValues
from reportgen.errors import FitError, InputError, breakdown_as_fit_error
from reportgen.fitting import fit_model
from reportgen.formula import quote_name
from reportgen.inference.estimates import Estimates
from reportgen.model import Model, build_model
from reportgen.model.study import Study
from reportgen.parallel import Workers
from reportgen.results import ModelResult

_CURVE_DF = 4
# Besides the worst, a covariate gets a curve if its own unadjusted p-value is this small.
_ALSO_CURVED = 0.01
_MOST_INTERACTING = 4
_MOST_FIXED_LEVELS = 8
_ROWS_PER_PARAMETER = 5


def mended_mean(
    study: Study, model: Model, result: ModelResult, workers: Workers
) -> tuple[list[str], Estimates] | None:
    """The terms that were added, and that model's estimates. None where no flag points to a term,
    or the larger model cannot be fitted."""
    terms = list(dict.fromkeys([*_curves(model, result), *_factors(model, result)]))
    if not terms:
        return None
    spec = model.spec.model_copy(update={"formula": " + ".join([model.spec.formula, *terms])})
    try:
        with breakdown_as_fit_error():
            fitted = fit_model(
                build_model(
                    model.name, spec, study.config, study.dataset.of(model.name), model.tree
                )
            )
            added = fitted.structure.size - (result.parameters or 0)
            if added <= 0 or fitted.structure.size * _ROWS_PER_PARAMETER > len(model.frame) * 2:
                return None
            return terms, Estimates.of(study, fitted, workers)
    except (InputError, FitError):
        return None


def _curves(model: Model, result: ModelResult) -> Iterator[str]:
    finding = result.checks.get("trend")
    if finding is None or finding.status != "flag":
        return
    values: TrendValues = finding.values
    design = model.designs["m"]
    smoothed = {name for smooth in design.smooths for name in smooth.variables}
    for row in finding.tables[0].rows:
        name, p_value = str(row["covariate"]), row["p_value"]
        if name != values.worst.covariate and not (
            isinstance(p_value, float) and p_value < _ALSO_CURVED
        ):
            continue
        if row["kind"] == "offset":
            yield f"I({name})"
        elif row["kind"] == "numeric" and name not in smoothed:
            yield _curve(model, name)
        elif row["kind"] == "fitted" and name == values.worst.covariate:
            mains = [term.name for term in design.terms if len(term.variables) == 1]
            if len(mains) <= _MOST_INTERACTING and not smoothed:
                yield from (_curve(model, column) for column in design.numerics)
                yield from (f"{a}:{b}" for a, b in combinations(mains, 2))


def _curve(model: Model, column: str) -> str:
    distinct, name = model.frame[column].nunique(), quote_name(column)
    if distinct > 2 * _CURVE_DF:
        return f"ns({name}, {_CURVE_DF})"
    return f"poly({name}, {min(distinct - 1, _CURVE_DF)})"


def _factors(model: Model, result: ModelResult) -> Iterator[str]:
    finding = result.checks.get("categorical")
    if finding is None or finding.status != "flag":
        return
    values: CategoricalValues = finding.values
    if values.worst.aspect == "location":
        column, few = quote_name(values.worst.factor), values.worst.levels <= _MOST_FIXED_LEVELS
        yield f"factor({column})" if few and not values.worst.by_row else f"(1 | {column})"
