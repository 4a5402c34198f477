"""The R code that fits a censored response or matched sets, with survival or coxme."""

from dataclasses import dataclass, field

import numpy as np

from reportgen.core.results.records import NoSurvivalCall
from reportgen.engine.model import Model
from reportgen.engine.model.study import Study
from reportgen.inputs.formula import Formula
from reportgen.inputs.formula.surv import SurvCall
from reportgen.inputs.formula.syntax import Node
from reportgen.inputs.formula.terms import expand
from reportgen.r.printing import code
from reportgen.r.printing.glmmtmb import with_definitions
from reportgen.r.printing.rows import formula_translator, preparation
from reportgen.r.printing.table import ModelTable
from reportgen.r.printing.terms import FormulaWriter
from reportgen.r.survreg_families import SURVREG_FAMILIES

_SANDWICH = "# R's robust errors are a sandwich's. The report's are a jackknife's, and differ."
_FRAILTY = "# coxme approximates the likelihood a little otherwise, so the last digits can differ."


def why_no_survival_call(model: Model) -> NoSurvivalCall | None:
    """None also for a model that is glmmTMB's or mgcv's to fit."""
    if not model.is_survival:
        return None
    family, designs, mean = model.family, model.designs.values(), model.designs["m"]
    censoring, is_cox = model.response.censoring, family.spec.baseline and not family.has_trials
    effects = [list(term.names) for term in mean.random]
    unmatched: dict[NoSurvivalCall, object] = {
        "family": not (family.spec.baseline or family.name in SURVREG_FAMILIES),
        "link": model.spec.link != family.links[0],
        "smooths": any(design.smooths for design in designs),
        "random_terms": any(d.processes or (d.random and not is_cox) for d in designs),
        "random_slopes": any(names != ["(Intercept)"] for names in effects),
        "estimation": model.restricted or model.spec.estimation == "firth",
        "weights": model.spec.weights,
        "late_entry": censoring and censoring.entry is not None and not is_cox,
        "dispersion": "d" in model.designs and _scale_strata(model) is None,
    }
    return next((reason for reason, applies in unmatched.items() if applies), None)


def survival_call(model: Model, study: Study) -> str | None:
    """R code that fits the model to the table `d`, if these packages have the same model."""
    if not model.is_survival or why_no_survival_call(model):
        return None
    table = ModelTable(model, study.config, study.dataset.of(model.name))
    translator, factors = formula_translator(table)
    formula, family = table.formulas["formula"], model.family
    writer = _SurvivalWriter(translator, model.dot_columns, table.needed, joins_groups=True)
    terms = writer.terms(formula)
    if formula.surv:
        response = writer.surv(formula.surv, model)
    else:
        response = writer.response(formula, model.response)
    arguments, comments = [], []
    if family.has_trials:
        function = "clogit"
    elif model.designs["m"].random:
        function, comments = "coxme::coxme", [_FRAILTY]
    elif family.spec.baseline:
        function = "coxph"
    else:
        function, arguments = "survreg", [f"dist = {code.value(family.name)}"]
        terms += "".join(
            f" + strata({translator.variable(node)})" for node in _scale_strata(model) or ()
        )
    # The other two have no robust errors, and none has them for crossed clusters.
    if len(clusters := model.spec.cluster_columns) == 1 and function in ("coxph", "survreg"):
        arguments.append(f"cluster = {code.name(clusters[0])}")
        comments.append(_SANDWICH)
    made = factors | {name: text for text, name in writer.made.items()}
    lines = preparation(table, [f"{name} <- {text}" for name, text in made.items()]) + comments
    arguments = [f"{response} ~ {terms}", *arguments]
    lines += [f"{function}(", *(f"  {argument}," for argument in arguments), "  data = rows", ")"]
    return "library(survival)\n" + with_definitions("\n".join(lines))


def _scale_strata(model: Model) -> list[Node] | None:
    """The one factor of a dispersion formula, if it has no more than that."""
    if (formula := model.spec.formulas().get("dispersion")) is None:
        return None
    design, nodes = model.designs["d"], formula.predictors.fixed.variables
    is_plain = formula.predictors.fixed.intercept and not (design.offsets or formula.has_dot)
    return nodes if is_plain and len(nodes) == len(design.reference_levels) <= 1 else None


@dataclass
class _SurvivalWriter(FormulaWriter):
    """The order of strata matters only where they are `crossed` with a predictor."""

    crossed: set[str] = field(default_factory=set)

    def terms(self, formula: Formula) -> str:
        fixed = expand(formula.right, formula.text, self.dots).fixed
        self.crossed = {node.text for node in fixed.variables}
        return self.predictors(formula)

    def surv(self, call: SurvCall, model: Model) -> str:
        parts = [self._per_row(node) for node in call.parts]
        censoring = model.response.censoring
        assert censoring is not None
        # survreg() takes the logarithm of an interval's start, so one at zero must be open.
        if model.family.on_log_scale and np.any(censoring.lower == 0):
            start = parts[0]
            if call.type == "interval2":
                parts[0] = f"ifelse({start} > 0, {start}, NA)"
            elif call.type == "interval":
                parts[0] = f"ifelse({start} > 0, {start}, {parts[1]})"
                parts[2] = f"ifelse({start} > 0, {parts[2]}, 2)"
        stated = None if call.type in ("right", "counting") else code.value(call.type)
        return code.call("Surv", *parts, type=stated)

    def _per_row(self, node: Node) -> str:
        text = self.translator.translate(node).text
        return text if node.columns else f"rep({text}, nrow(rows))"

    def _term(self, node: Node) -> str:
        if not node.is_call("strata"):
            return super()._term(node)
        if node.text in self.crossed:
            return code.call("strata", *map(self.translator.variable, node.children))
        return code.call("strata", *(self.translator.translate(c).text for c in node.children))
