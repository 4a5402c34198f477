"""The R code that fits the same model with glmmTMB."""

import re

from reportgen.engine.fitting.fitted import Fitted
from reportgen.engine.model import PART_OF_KEY, Model
from reportgen.engine.model.study import Study
from reportgen.r.printing import code, logged
from reportgen.r.printing.cumulative import cumulative_call, has_cumulative_call
from reportgen.r.printing.families import family_code, needs_start
from reportgen.r.printing.processes import lines_before
from reportgen.r.printing.reading import reading_code
from reportgen.r.printing.rows import formula_translator, preparation
from reportgen.r.printing.starts import COEFFICIENTS, starting_values
from reportgen.r.printing.table import ModelTable
from reportgen.r.printing.terms import FormulaWriter

_ARGUMENTS = {"z": "ziformula", "d": "dispformula"}
_RESTRICTED = "# The report's log-likelihood and AIC are those of the fit with REML = FALSE."
_FIRTH = (
    "# This gives the same estimates. The report's intervals profile the penalised likelihood.\n"
    "# Its binomial standard errors are those of logistf, which are a little smaller."
)
_LAPLACE_ONLY = (
    "# The report's fit uses quadrature with {points} points, which R does not have for it.\n"
    "# This call gives the fit of `quadrature: 1`, whose estimates differ."
)


def glmmtmb_data(model: Model, study: Study) -> str:
    """R code that reads the study's data file as the data frame `d`, for this model's call."""
    return reading_code(ModelTable(model, study.config, study.dataset.of(model.name)))


def glmmtmb_call(model: Model, study: Study, fitted: Fitted | None = None) -> str | None:
    """R code that fits the model to `d`, or None where glmmTMB has no such model.

    `d` is the whole table, and is not changed. `fitted` gives starting values where the link
    needs them.
    """
    if model.is_survival or any(design.smooths for design in model.designs.values()):
        return None
    family, cumulative = family_code(model.spec), model.family.ordered
    if not (has_cumulative_call(model) if cumulative else family and _has_parameters(model)):
        return None
    table = ModelTable(model, study.config, study.dataset.of(model.name))
    translator, factors = formula_translator(table)
    writer = FormulaWriter(translator, model.dot_columns, table.needed, joins_groups=cumulative)
    start = starting_values(fitted) if fitted and needs_start(model.spec) else {}
    # From its own start, glmmTMB misses a range that is far from 1.
    if fitted and not start and any(design.processes for design in model.designs.values()):
        start = starting_values(fitted, coefficients=False)
    arguments, held, zero = [], {}, []
    apart = model.family.on_log_scale and bool(model.spec.hurdle)
    weights, power = model.spec.weights and code.name(model.spec.weights), model.family.weight_power
    # glmmTMB's own `weights` multiply the log-likelihood, as frequencies do.
    offsets = {"d": f" + offset({power:g} * log({weights}))"} if weights and power else {}
    for key, formula in table.formulas.items():
        processes = writer.processes(formula, model, part := PART_OF_KEY[key])
        if part == "m":
            response = writer.response(formula, model.response)
            if weights and model.family.has_trials:
                successes = f"round(({response}) * {weights})"
                response = f"cbind({successes}, {weights} - {successes})"
            left = (
                logged.logged_response(response, apart) if model.family.on_log_scale else response
            )
            arguments.append(f"{left} ~ {writer.predictors(formula)}{processes}")
            continue
        argument, coefficients = _ARGUMENTS[part], COEFFICIENTS[part]
        # To glmmTMB, ~ 0 switches a part off. Here it is a predictor of zero.
        empty = not model.designs[part].names
        terms = writer.predictors(formula, constant=empty) + processes + offsets.pop(part, "")
        if apart and part == "z":
            zero = [terms, *["map = list(beta = factor(NA))"] * empty]
            continue
        arguments.append(f"{argument} = ~ {terms}")
        if empty:
            start[coefficients], held[coefficients] = "0", "factor(NA)"
    arguments += [f"{_ARGUMENTS[part]} = ~ 1{offset}" for part, offset in offsets.items()]
    arguments += [f"family = {family}", *["REML = TRUE"] * model.restricted]
    function = "glmmTMB"
    if firth := model.spec.estimation == "firth":
        function, arguments = "glm", [*arguments, "method = brglm2::brglmFit"]
    if cumulative:
        function, arguments = cumulative_call(model, arguments[0], fitted)
    lists = {"start": start, "map": held}
    arguments += [
        f"{key} = {code.call('list', **entries)}" for key, entries in lists.items() if entries
    ]

    made = factors | {name: text for text, name in writer.made.items()}
    lines = preparation(table, [f"{name} <- {text}" for name, text in made.items()])
    lines += lines_before(model)
    lines += [_RESTRICTED] * model.restricted + [_FIRTH] * firth
    has_quadrature = any(argument.startswith("nAGQ") for argument in arguments)
    if fitted and not has_quadrature and (points := fitted.structure.points) > 1:
        lines.append(_LAPLACE_ONLY.format(points=points))
    if apart:
        return with_definitions("\n".join(lines + logged.hurdle_calls(response, arguments, zero)))
    lines += [logged.COMMENT] * model.family.on_log_scale
    lines += [f"{function}(", *(f"  {argument}," for argument in arguments), "  data = rows", ")"]
    return with_definitions("\n".join(lines))


def _has_parameters(model: Model) -> bool:
    """glmmTMB crashes R when there is nothing to estimate."""
    constant_dispersion = model.family.dispersion_name and "d" not in model.designs
    terms = any(d.names or d.random or d.processes for d in model.designs.values())
    return bool(constant_dispersion) or terms


def with_definitions(script: str) -> str:
    """The script, after the libraries and helpers that it calls."""
    called = set(re.findall(r"([\w.]+)\(", script))
    lines = ["library(splines)"] if called & {"ns", "bs"} else []
    lines += [f"{name} <- {body}" for name, body in code.HELPERS.items() if name in called]
    return "\n".join([*lines, script])
