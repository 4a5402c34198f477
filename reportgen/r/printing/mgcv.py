"""The R code that fits a model with smooths, with mgcv's gam()."""

from dataclasses import dataclass, field

from reportgen.engine.model import Model
from reportgen.engine.model.study import Study
from reportgen.inputs.formula import Design, Formula
from reportgen.inputs.formula.smooth_terms import SmoothCall, is_smooth, read_smooth
from reportgen.inputs.formula.syntax import Node
from reportgen.inputs.formula.terms import Bar, expand
from reportgen.r.printing import code
from reportgen.r.printing.glmmtmb import with_definitions
from reportgen.r.printing.rows import formula_translator, preparation
from reportgen.r.printing.table import ModelTable
from reportgen.r.printing.terms import FormulaWriter

_ANY_LINK = None
# By our name: mgcv's family, and the links that it takes.
_FAMILIES = {
    **{name: (name, _ANY_LINK) for name in ("gaussian", "poisson", "binomial")},
    "lognormal": ("gaussian", _ANY_LINK),  # of the logged response
    "gamma": ("Gamma", _ANY_LINK),
    "inverse_gaussian": ("inverse.gaussian", _ANY_LINK),
    "tweedie": ("tw", ("log",)),
    "negative_binomial": ("nb", ("log", "identity", "sqrt")),
    "beta": ("betar", ("logit", "probit", "cloglog")),
}
_OWN_LIMITS = {"tw": ", b = 1.999"}
_BY_ML = "# mgcv approximates this model's likelihood otherwise, so its estimates differ a little."


def mgcv_call(model: Model, study: Study) -> str | None:
    """R code that fits the model to the table `d`. None for a model with no smooth, and where gam()
    has no such model."""
    design = model.designs["m"]
    if model.is_survival or not design.smooths or len(model.designs) > 1 or design.processes:
        return None
    if (family := _family(model)) is None:
        return None
    if model.spec.weights and family.startswith("tw("):
        return None  # tw() multiplies the log-likelihood by its weights, and these divide φ
    table = ModelTable(model, study.config, study.dataset.of(model.name))
    translator, factors = formula_translator(table)
    writer = _GamWriter(translator, model.dot_columns, table.needed, design=design)
    formula = table.formulas["formula"]
    if (terms := writer.terms(formula)) is None:
        return None
    response = writer.readable(writer.response(formula, model.response))
    response = f"log({response})" if model.family.on_log_scale else response
    arguments = [f"family = {family}"]
    if model.spec.weights:
        weights = writer.readable(code.name(model.spec.weights))
        if model.family.has_trials:
            successes = f"round(({response}) * {weights})"
            response = f"cbind({successes}, {weights} - {successes})"
        else:
            arguments.append(f"weights = {weights}")
    if writer.knots:
        arguments.append(f"knots = {code.call('list', **writer.knots)}")
    arguments = [f"{response} ~ {terms}", *arguments]
    arguments.append(f'method = "{"REML" if model.restricted else "ML"}"')
    made = factors | {name: text for text, name in writer.made.items()}
    lines = preparation(table, [f"{name} <- {text}" for name, text in made.items()])
    lines += [] if model.restricted else [_BY_ML]
    lines += ["gam(", *(f"  {argument}," for argument in arguments), "  data = rows", ")"]
    return "library(mgcv)\n" + with_definitions("\n".join(lines))


def _family(model: Model) -> str | None:
    name, links = _FAMILIES.get(model.family.name, (None, ()))
    if name is None or model.spec.truncated or (links is not None and model.spec.link not in links):
        return None
    link = "identity" if model.family.on_log_scale else model.spec.link
    return f'{name}(link = "{link}"{_OWN_LIMITS.get(name, "")})'


@dataclass(kw_only=True)
class _GamWriter(FormulaWriter):
    """gam() takes no backticks, one offset only, and knots as an argument of its own."""

    design: Design
    knots: dict[str, str] = field(default_factory=dict)

    def terms(self, formula: Formula) -> str | None:
        """None where random effects are correlated, which no smooth can stand for."""
        predictors = expand(formula.right, formula.text, self.dots)
        terms = [self._fixed(formula.right) or "1"]
        if offsets := [self.translator.variable(node) for node in predictors.offsets]:
            terms.append(f"offset({self.readable(' + '.join(offsets))})")
        effects = [text for bar in predictors.bars for text in self._ridges(bar)]
        if [len(term.names) for term in self.design.random] != [1] * len(effects):
            return None
        return " + ".join([*terms, *effects])

    def readable(self, text: str) -> str:
        return self._column("column", text) if "`" in text else text

    def _term(self, node: Node) -> str:
        if is_smooth(node):
            return self._smooth(read_smooth(node))
        return self.readable(super()._term(node))

    def _smooth(self, call: SmoothCall) -> str:
        curve = next(
            s.curve for s in self.design.smooths if s.curve.call.node.text == call.node.text
        )
        axes = [self._variable(axis) for axis in call.axes]
        if call.knots:
            # Knots go by the variable's name, so they would reach its other smooths too.
            calls = (smooth.curve.call for smooth in self.design.smooths)
            sharing = {c.node.text for c in calls if call.axes[0].text in (a.text for a in c.axes)}
            if len(sharing) > 1:
                axes = [self._column("column", f"{axes[0]}  # copy {len(self.knots) + 1}")]
            self.knots[axes[0]] = code.vector(call.knots)
        by = self._variable(call.by) if call.by else None
        if call.by and self.translator.translate(call.by).kind == "logical":
            by = self._column("column", f"factor({by})")
        if curve.reference is not None:
            by = self._column("column", f"ordered({by})")
        usual = curve.spline.size == (10 if len(axes) == 1 else 30)
        size = None if usual else str(curve.spline.size)
        return code.call(
            "s", *axes, k=size, bs=None if call.kind == "tp" else f'"{call.kind}"', by=by
        )

    def _variable(self, node: Node) -> str:
        text = self.translator.variable(node)
        return self.readable(text) if node.kind == "name" else self._column("column", text)

    def _ridges(self, bar: Bar) -> list[str]:
        groups = [self.translator.translate(node).text for node in bar.factors]
        group = self._column("group", code.call("interaction", *groups, drop="TRUE"))
        slopes: list[list[str]] = [[]] * bar.effects.intercept
        slopes += [[self._variable(node) for node in term] for term in bar.effects.terms]
        return [code.call("s", group, *slope, bs='"re"') for slope in slopes]
