"""The entries of the `models` section."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from reportgen.core.families import ALIASES, FAMILY_SPECS, WITHOUT_ZEROS
from reportgen.core.limits import MAX_QUADRATURE_POINTS
from reportgen.core.unsupported_models import unsupported_family
from reportgen.inputs.config.claims_spec import ClaimsSpec
from reportgen.inputs.config.event_models import event_model_error
from reportgen.inputs.config.fields import (
    AsWhole,
    ColumnUse,
    ExpressionText,
    Lower,
    Name,
    Names,
    Need,
    Section,
    SpecError,
    Text,
)
from reportgen.inputs.config.firth import firth_obstacle
from reportgen.inputs.config.frozen_spec import FrozenValues
from reportgen.inputs.config.suggest import listing, quote, suggest
from reportgen.inputs.formula import Formula, FormulaError, parse_formula

FORMULA_KEYS = ("formula", "zero_inflation", "hurdle", "dispersion")

_OTHER_WAYS = {
    "zip|zinb|zero_?infl": "Name the count family, and add `zero_inflation: ~ 1`.",
    "hurdle|delta": "Name the family of the positive values, and add `hurdle: ~ 1`.",
    "truncated|zt": "Name the count family, and add `truncated: true`.",
    "quasi_?poisson": "`nbinom1` has the same variance, and a likelihood to simulate from.",
    "quasi_?binomial": "`beta_binomial` allows for overdispersion, and has a likelihood.",
    **{f.resembles: f"Did you mean '{name}'?" for name, f in FAMILY_SPECS.items() if f.resembles},
    r"\w+\(": "Give the family's name alone, and the link on a line of its own: `link: log`.",
}


def _parse(text: str) -> Formula:
    try:
        return parse_formula(text)
    except FormulaError as error:
        raise SpecError(error.message, error.fix) from None


def _plain_name(text: str) -> str:
    return re.sub(r"[\s.-]+", "_", text.strip().lower()).removesuffix("()")


def _taking(zero_part: str) -> str:
    return listing((name for name, f in FAMILY_SPECS.items() if zero_part in f.zero_parts), most=99)


def _families_with(attribute: str) -> str:
    return listing(name for name, family in FAMILY_SPECS.items() if getattr(family, attribute))


def _needs(formula: Formula) -> dict[str, Need]:
    parts = [formula.predictors.fixed, *(bar.effects for bar in formula.predictors.bars)]
    nodes = [node.bare for part in parts for node in part.variables]
    nodes += [smooth.by.bare for smooth in formula.smooths if smooth.by]
    # A later role overrides an earlier one: in year + (1 | year), year is more than a label.
    roles: list[tuple[Iterable[str], Need]] = [
        (formula.variables, "any"),
        ((*formula.grouping_variables, *formula.factor_variables), "label"),
        ((node.symbol for node in nodes if node.kind == "name"), "any"),
        (formula.response_variables, "response"),
        (formula.numeric_variables, "number"),
    ]
    return {name: need for names, need in roles for name in names}


def _alone_if_one(names: tuple[str, ...]) -> str | tuple[str, ...]:
    """So that results repeat a single name as it is usually written."""
    return names[0] if len(names) == 1 else names


def usual_intervals(keys: Mapping[str, Any]) -> str:
    """Which interval leads, unless a model with these keys says otherwise."""
    formula = parse_formula(keys["formula"]) if "formula" in keys else None
    is_clustered = formula and formula.surv and (formula.predictors.clusters or keys.get("cluster"))
    return "robust" if is_clustered else "model"


class _WithFormulas(Section):
    """A section that has the `FORMULA_KEYS`."""

    def formulas(self) -> dict[str, Formula]:
        """The formulas that are set, by key."""
        texts = {key: getattr(self, key) for key in FORMULA_KEYS}
        return {key: parse_formula(text) for key, text in texts.items() if text}

    def column_uses(self) -> Iterator[ColumnUse]:
        for key, formula in self.formulas().items():
            for name, need in _needs(formula).items():
                yield ColumnUse(name, need, (key,))

    @field_validator("formula", check_fields=False)
    @classmethod
    def _has_response(cls, text: str) -> str:
        if not _parse(text).has_response:
            raise SpecError("The formula has no response.", "Put it before the ~, as in y ~ x.")
        return text.strip()

    @field_validator("zero_inflation", "hurdle", "dispersion", mode="before", check_fields=False)
    @classmethod
    def _is_not_a_switch(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool | int | str) and "~" not in str(value):
            key = info.field_name
            raise SpecError(
                f"`{key}` takes a formula that starts with ~.",
                f"Write `{key}: ~ 1` for a constant, or `{key}: ~ x` to let it vary with x.",
            )
        return value

    @field_validator("zero_inflation", "hurdle", "dispersion", check_fields=False)
    @classmethod
    def _is_one_sided(cls, text: str, info: ValidationInfo) -> str:
        formula, key = _parse(text), info.field_name
        if formula.has_response:
            raise SpecError(f"`{key}` takes no response.", "Remove what stands before the ~.")
        return text.strip()


class ModelSpec(_WithFormulas):
    """A model to fit. After validation `family` is the canonical name, and `link` is set."""

    formula: Name = Field(description="An R formula, such as count ~ mined + (1 | site).")
    family: Name = Field(
        description="The distribution of the response.", examples=list(FAMILY_SPECS)
    )
    link: Annotated[Name, Lower] | None = Field(
        default=None,
        validate_default=True,
        description="The link function. Each family has a default.",
    )
    zero_inflation: Name | None = Field(
        default=None,
        description="A one-sided formula for the chance of an extra zero, such as ~ 1.",
    )
    hurdle: Name | None = Field(
        default=None, description="A one-sided formula for the chance of a zero in a hurdle model."
    )
    truncated: bool | None = Field(default=None, description="True for counts that cannot be zero.")
    dispersion: Name | None = Field(
        default=None, description="A one-sided formula for the family's dispersion parameter."
    )
    filter: ExpressionText | None = Field(
        default=None, description="A condition. This model keeps only the rows that meet it."
    )

    weights: Name | None = Field(
        default=None,
        description="A column that divides each row's variance, or the trials of a proportion.",
    )
    frequencies: Name | None = Field(
        default=None, description="A column. Each row stands for that many like rows."
    )

    estimation: Annotated[Literal["ml", "reml", "firth"], Lower] | None = Field(
        default=None,
        description="Maximum likelihood, the default; REML, the default with a smooth; or Firth's "
        "penalised likelihood, which keeps estimates finite under separation.",
    )
    quadrature: Annotated[int, Field(ge=1, le=MAX_QUADRATURE_POINTS), AsWhole] | None = Field(
        default=None,
        description="Points of adaptive quadrature; 1 is Laplace. Default: where it matters.",
    )
    tree: Name | None = Field(
        default=None,
        validate_default=True,
        description="The Newick file for a phylo() term, relative to the config.",
    )

    cluster: Annotated[Names, AfterValidator(_alone_if_one)] | None = Field(
        default=None,
        description="The column of independent units for robust intervals, or several that cross. "
        "Default: the outermost grouping, else the rows.",
    )
    intervals: Annotated[Literal["model", "robust"], Lower] | None = Field(
        default=None,
        validate_default=True,
        description="Which interval leads in tables and figures. Default: model, but robust for "
        "a Surv() response with a cluster.",
    )
    role: Annotated[Literal["primary", "sensitivity"], Lower] | None = Field(
        default=None,
        description="A primary model leads page one. A sensitivity model only tries its effects.",
    )
    held: Names | None = Field(
        default=None,
        description="Predictors that cannot move alone, such as a stored spline's columns. They "
        "get no average effect, marginal mean or plot.",
    )
    claims: ClaimsSpec | None = Field(
        default=None, description="What a paper or report states of this model, to be checked."
    )

    @property
    def cluster_columns(self) -> tuple[str, ...]:
        """Those of `cluster`, and of any cluster() in the formula."""
        named = (self.cluster,) if isinstance(self.cluster, str) else self.cluster or ()
        in_formula = parse_formula(self.formula).predictors.clusters
        return tuple(dict.fromkeys([*named, *(node.symbol for node in in_formula)]))

    def column_uses(self) -> Iterator[ColumnUse]:
        yield from super().column_uses()
        for key in ("weights", "frequencies"):
            if name := getattr(self, key):
                yield ColumnUse(name, "number", (key,))
        for name in self.cluster_columns:
            yield ColumnUse(name, "label", ("cluster",))

    @model_validator(mode="before")
    @classmethod
    def _from_glmmtmb(cls, keys: Any) -> Any:
        """There, a zero formula on a family that has no zeros of its own makes a hurdle."""
        text = keys.get("family") if isinstance(keys, Mapping) else None
        family = WITHOUT_ZEROS.get(_plain_name(text)) if isinstance(text, str) else None
        if family is None:
            return keys
        keys = {**keys, "family": family.name}
        if "zero_inflation" in keys and "hurdle" not in keys:
            keys["hurdle"] = keys.pop("zero_inflation")
        return {"truncated": True, **keys} if family.counts and "hurdle" not in keys else keys

    @model_validator(mode="after")
    def _suits_its_response(self) -> Self:
        keys = {key for key, value in vars(self).items() if value}
        if error := event_model_error(FAMILY_SPECS[self.family], self.formulas(), keys):
            raise error
        return self

    @field_validator("family")
    @classmethod
    def _is_family(cls, text: str) -> str:
        name = _plain_name(text)
        name = ALIASES.get(name, name)
        if name in FAMILY_SPECS:
            return name
        hints = (hint for pattern, hint in _OTHER_WAYS.items() if re.match(pattern, name))
        fix = unsupported_family(name) or next(
            hints, suggest(name, [*FAMILY_SPECS, *ALIASES], "families")
        )
        raise SpecError(f"Unknown family {quote(text)}.", fix)

    @field_validator("link")
    @classmethod
    def _suits_family(cls, link: str | None, info: ValidationInfo) -> str | None:
        if "family" not in info.data:
            return link
        family = info.data["family"]
        links = FAMILY_SPECS[family].links
        if link is not None and link not in links:
            raise SpecError(
                f"The {family} family has no link {quote(link)}.",
                f"Its links are {listing(links)}.",
            )
        return link or links[0]

    @field_validator("intervals")
    @classmethod
    def _leads_as_in_r(cls, intervals: str | None, info: ValidationInfo) -> str:
        return intervals or usual_intervals(info.data)

    @field_validator("zero_inflation", "hurdle")
    @classmethod
    def _takes_zero_part(cls, text: str, info: ValidationInfo) -> str:
        family, key = FAMILY_SPECS.get(info.data.get("family", "")), info.field_name
        kind = "hurdle" if key == "hurdle" else "inflation"
        if family and kind not in family.zero_parts:
            fix = f"The families that do are {_taking(kind)}."
            if "hurdle" in family.zero_parts:
                fix = "It has no zeros of its own, so write `hurdle` in place of `zero_inflation`."
            elif family.for_hurdle:
                fix = f"To model the zeros apart, use `family: {family.for_hurdle}` with `hurdle`."
            raise SpecError(f"The {family.name} family takes no `{key}`.", fix)
        if info.data.get("zero_inflation"):
            raise SpecError(
                "A model cannot have both `zero_inflation` and `hurdle`.",
                "Make them two models, and the report will compare them.",
            )
        return text

    @field_validator("truncated")
    @classmethod
    def _has_counts(cls, truncated: bool | None, info: ValidationInfo) -> bool | None:
        family = FAMILY_SPECS.get(info.data.get("family", ""))
        if truncated and family and "truncated" not in family.zero_parts:
            raise SpecError(
                f"`truncated` needs a count family, and {family.name} is not one.",
                f"The count families are {_taking('truncated')}.",
            )
        if truncated and (info.data.get("zero_inflation") or info.data.get("hurdle")):
            raise SpecError(
                "A truncated model has no zeros, so it takes no zero part.",
                "If there are zeros, use `hurdle` alone: it truncates the counts itself.",
            )
        return truncated or None

    @field_validator("dispersion")
    @classmethod
    def _has_dispersion(cls, text: str, info: ValidationInfo) -> str:
        family = info.data.get("family")
        if family and not FAMILY_SPECS[family].dispersion_name:
            raise SpecError(
                f"The {family} family has no dispersion parameter.",
                f"The families with one are {_families_with('dispersion_name')}.",
            )
        return text

    @field_validator("estimation")
    @classmethod
    def _takes_firth(cls, estimation: str | None, info: ValidationInfo) -> str | None:
        is_whole = {"formula", "family", "link"} <= info.data.keys()
        if estimation == "firth" and is_whole and (obstacle := firth_obstacle(info.data)):
            raise SpecError(
                "`estimation: firth` is for binomial models with the logit link and Poisson models "
                f"with the log link, with fixed effects alone. This model has {obstacle}.",
                "Remove `estimation`. An effect with no finite estimate then gets a bound.",
            )
        return estimation

    @field_validator("tree")
    @classmethod
    def _goes_with_phylo(cls, tree: str | None, info: ValidationInfo) -> str | None:
        if not all(key in info.data for key in FORMULA_KEYS):
            return tree
        formulas = (parse_formula(info.data[key]) for key in FORMULA_KEYS if info.data[key])
        kinds = {term.call.kind for formula in formulas for term in formula.predictors.processes}
        if "phylo" in kinds and not tree:
            raise SpecError("A phylo() term needs a tree.", "Add `tree: FILE.nwk` to the model.")
        if tree and "phylo" not in kinds:
            raise SpecError(
                "The model has a `tree`, but no term that uses it.",
                "Add + phylo(species) to the formula, or move the tree to `checks: phylogenetic`.",
            )
        return tree

    @field_validator("weights")
    @classmethod
    def _has_meaning(cls, column: str | None, info: ValidationInfo) -> str | None:
        family = FAMILY_SPECS.get(info.data.get("family", ""))
        if column and family and not (family.weight_power or family.has_trials):
            rate = "For a rate, model the count and add offset(log(exposure)). " * family.counts
            raise SpecError(
                f"`weights` have no meaning in the {info.data['family']} family. They divide the "
                f"variance in {_families_with('weight_power')}, and give the trials in "
                f"{_families_with('has_trials')}.",
                f"If each row stands for several like rows, use `frequencies`. {rate}"
                "Sampling weights cannot be used, since nothing can be simulated from them.",
            )
        return column

    @field_validator("frequencies")
    @classmethod
    def _is_not_the_weights(cls, column: str | None, info: ValidationInfo) -> str | None:
        if column and column == info.data.get("weights"):
            raise SpecError(
                f"Column {quote(column)} is both the `weights` and the `frequencies`.",
                "Keep `weights` if a row is an average or a proportion, and `frequencies` if it "
                "stands for several rows with that very response.",
            )
        return column


class FrozenModelSpec(FrozenValues, ModelSpec):
    """A model whose parameters are given, so that nothing is estimated."""

    groups: dict[Text, FrozenValues] = Field(
        default={}, description="Under `by`, the values for each group, if they differ."
    )

    @field_validator("dispersion", mode="before")
    @classmethod
    def _is_not_a_value(cls, value: Any, info: ValidationInfo) -> Any:
        family = FAMILY_SPECS.get(info.data.get("family", ""))
        if family and family.dispersion_name and "~" not in str(value):
            fix = f"For a constant, write `parameters: {{{family.dispersion_name}: ...}}`."
            raise SpecError("`dispersion` takes a formula that starts with ~.", fix)
        return value

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        stated = [key for key in FrozenValues.model_fields if key in self.model_fields_set]
        if self.groups and any(getattr(self, k) != getattr(FrozenValues(), k) for k in stated):
            message = "A model with `groups` takes all its values from them."
            raise SpecError(message, f"Move `{stated[0]}` into each group.", ("groups",))
        if not self.groups and self.coefficients is None:
            raise SpecError(
                "This model has no `coefficients`, but keys that only a frozen model takes.",
                "Give every coefficient, as in `coefficients: {(Intercept): 0.8, x: -0.2}`, or "
                "remove those keys to have it fitted.",
                tuple(stated[:1]),
            )
        if self.claims:
            message = "A frozen model estimates nothing, so it cannot bear out `claims`."
            raise SpecError(message, "Put them on a model with no `coefficients`.", ("claims",))
        for key, formula in self.formulas().items():
            for term in formula.predictors.processes:
                fix = "Use a smooth of one variable, or (1 | group), in its place."
                raise SpecError(f"A frozen model cannot have {term.call.name}.", fix, (key,))
        return self


class SuppliedModelSpec(_WithFormulas):
    """A model that was fitted elsewhere, known by its replicates. Any formulas and family only
    describe it, so the family may be one that cannot be fitted here."""

    response: Name | None = Field(
        default=None, description="The column that the replicates are of. Default: the formula's."
    )
    replicates: Name = Field(description="A file of simulated responses, relative to the config.")
    replication: Annotated[Literal["conditional", "unconditional"], Lower] = Field(
        description="Whether the simulations kept the fitted random effects or drew new ones."
    )
    filter: ExpressionText | None = Field(
        default=None, description="A condition. This model keeps only the rows that meet it."
    )
    formula: Name | None = Field(default=None, description="Its predictors are then checked.")
    family: Name | None = Field(default=None, description="The distribution of the response.")
    link: Name | None = Field(default=None, description="The link function.")
    zero_inflation: Name | None = Field(default=None, description="A one-sided formula.")
    hurdle: Name | None = Field(default=None, description="A one-sided formula.")
    dispersion: Name | None = Field(default=None, description="A one-sided formula.")

    def column_uses(self) -> Iterator[ColumnUse]:
        if self.response:
            yield ColumnUse(self.response, "response", ("response",))
        yield from super().column_uses()

    @field_validator("family")
    @classmethod
    def _by_its_usual_name(cls, text: str) -> str:
        name = ALIASES.get(_plain_name(text), _plain_name(text))
        return name if name in FAMILY_SPECS else text.strip()

    @model_validator(mode="after")
    def _has_a_response(self) -> Self:
        if not (self.response or self.formula):
            fix = "Add `response: COLUMN`, or the model's `formula`."
            raise SpecError("This model has no `response`.", fix)
        if self.formulas() and not self.formula:
            raise SpecError("This model has a part but no `formula`.", "Add its mean's formula.")
        return self


def model_class(value: Any) -> type[ModelSpec | SuppliedModelSpec]:
    """Which kind of model an entry is meant to be."""
    keys = set(value) if isinstance(value, Mapping) else set()
    # `levels` alone, or `groups: site`, is likelier a slip in a model that is to be fitted.
    grouped = "groups" in keys and isinstance(value["groups"], Mapping)
    fixes = keys.intersection(FrozenValues.model_fields) - {"levels"}
    if fixes or grouped or isinstance(value, FrozenModelSpec):
        return FrozenModelSpec
    supplied = "formula" not in keys and bool(keys & {"response", "replicates"})
    if "replicates" in keys:  # a number there is the top level's key, out of place
        supplied = supplied or not re.fullmatch(r"auto|[\d.,e]*", str(value["replicates"]))
    return SuppliedModelSpec if supplied or isinstance(value, SuppliedModelSpec) else ModelSpec


AnyModel = Annotated[
    SerializeAsAny[ModelSpec | SuppliedModelSpec],
    PlainValidator(
        lambda value: model_class(value).model_validate(value),
        json_schema_input_type=ModelSpec | FrozenModelSpec | SuppliedModelSpec,
    ),
]
