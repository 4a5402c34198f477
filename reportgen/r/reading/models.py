"""One call of a modelling function, as the model that R fits to the rows that R uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.families import FAMILIES
from reportgen.inputs.config.suggest import listing
from reportgen.inputs.data.roles import is_count
from reportgen.inputs.formula.functions import BASES
from reportgen.inputs.formula.parser import parse_sides
from reportgen.inputs.formula.syntax import Node
from reportgen.r.reading.calls import (
    Argument,
    as_call,
    shown,
    spans,
    split,
    switch,
    unfollowed,
)
from reportgen.r.reading.expressions import Reading, learns
from reportgen.r.reading.families import EXTENDED, family_keys, link_name
from reportgen.r.reading.formulas import (
    RFormula,
    RVariable,
    formula_code,
    read_part,
    strata_apart,
    with_dot_filled,
    without_offsets,
)
from reportgen.r.reading.frames import CATEGORIES, Frame, RColumn
from reportgen.r.reading.functions import FUNCTIONS, INESSENTIAL, USUAL_VALUES
from reportgen.r.reading.survival import (
    distribution_of,
    is_surv_column,
    require_same_events,
    tobit_response,
    written_out,
)
from reportgen.r.reading.tables import Tables, same_rows
from reportgen.r.reading.tokens import Code, code_of, refusal, text_of, word_of


@dataclass(frozen=True)
class ModelCall:
    """`given` are the arguments by their full names, and `rest` those that match none."""

    function: str
    given: Mapping[str, Code]
    rest: Sequence[Argument]


@dataclass(frozen=True)
class RModel:
    """`parts`, `weights` and `keys` are by the config's keys. R computes the variables in `frame`,
    and then keeps the `rows` that meet `conditions` and are complete. `written` is the formula
    that update() starts from. `other_ties` is R's rule for tied events, where that is not ours."""

    name: str
    function: str
    line: int
    written: str
    parts: Mapping[str, RFormula]
    weights: Mapping[str, RColumn]
    keys: Mapping[str, Any]
    frame: Frame
    conditions: Sequence[RColumn]
    rows: pd.Index
    other_ties: str | None = None

    @property
    def variables(self) -> list[RVariable]:
        return [variable for part in self.parts.values() for variable in part.variables]

    @property
    def needs_whole_order(self) -> tuple[str, ...]:
        """The roles in which more than the first level matters."""
        return ("time", "response") if FAMILIES[self.keys["family"]].ordered else ("time",)


def read_model(name: str, call: ModelCall, tables: Tables) -> RModel:
    return _Reader(call, tables, dict(call.given)).read(name)


@dataclass
class _Reader:
    """Each step takes the arguments that it honours out of `left`. Any other is refused."""

    call: ModelCall
    tables: Tables
    left: dict[str, Code]
    keys: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, RFormula] = field(default_factory=dict)
    weights: dict[str, RColumn] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.function = FUNCTIONS[self.call.function]
        if "formula" not in self.left:
            raise refusal(f"{self.call.function}() has no formula.", "Paste the whole call.")
        self.frame, self.masked = self._data()
        self.reading = Reading(self.frame)

    def read(self, name: str) -> RModel:
        written = self._formula_text("formula", self.left.pop("formula"))
        written = with_dot_filled(written, list(self.frame.columns))
        text, stored = self._with_knots(written), None
        if self.function.survival:
            text, stored = self._as_survival(text)
        if offset := self.left.pop("offset", None):
            is_call = (call := as_call(offset)) and call.function == "offset"
            text += f" + {self._text(offset)}" if is_call else f" + offset({self._text(offset)})"
        self.parts["formula"] = read_part(text, self.call.function, self.reading)
        if self.parts["formula"].left is None:
            raise refusal("The formula has no response.", "Put it before the ~.")
        offsets = self.parts["formula"].formula.predictors.offsets
        # R adds an offset that is given twice, and mgcv takes only the first in a formula.
        if (offset and len(offsets) < text.count("offset(")) or (
            self.function.additive and written.count("offset(") > 1
        ):
            raise refusal("The offsets cannot be followed.", "Write their sum as one offset.")
        r_family = self._family()
        self._other_parts(r_family)
        kept = self.frame
        if subset := self.left.pop("subset", None):
            kept = kept.where(self.tables.column("", subset, kept, masked=self.masked))
        rows = self._weighted(self._complete(kept.rows), r_family)
        if surv := self.parts["formula"].formula.surv:
            require_same_events(surv, self.reading, stored.frame if stored else None, rows)
        other_ties = self._other_ties() if self.function.survival else None
        self._learn_beforehand(rows)
        self._estimation(r_family)
        self._refuse_the_rest()
        if self.keys["link"] == FAMILIES[self.keys["family"]].links[0]:
            del self.keys["link"]
        line, frame = self.tables.line, self.reading.frame
        return RModel(
            name,
            self.call.function,
            line,
            written,
            self.parts,
            self.weights,
            self.keys,
            frame,
            kept.conditions,
            rows,
            other_ties,
        )

    def _data(self) -> tuple[Frame, bool]:
        """The frame, and whether its columns can be named by themselves."""
        if data := self.left.pop("data", None):
            return self.tables.frame(data), True
        formula = self.left["formula"]
        formula = self.tables.filled(formula) if len(formula) == 1 else formula
        if owner := self.tables.first_owner(formula):
            return owner, False
        names = self.tables.names
        if self.tables.files or any(isinstance(value, Frame) for value in names.values()):
            raise refusal(f"{self.call.function}() has no `data`.", "Name the data frame.")
        for token in (token for token in formula if token.unquoted in names):
            self.tables.filled((token,))  # a vector of the script's own is not the file's column
        return self.tables.whole_file(""), True

    def _text(self, code: Code) -> str:
        return self.tables.text(code, self.frame, masked=self.masked)

    def _take(self, argument: str) -> Code:
        return self.tables.filled(self.left.pop(argument, ()))

    def _formula_text(self, argument: str, code: Code) -> str:
        value = self.tables.names.get(text_of(code))
        code = formula_code(value if isinstance(value, tuple) else code)
        if len(split(code, "~")) != 2:
            self.tables.filled(code)  # the line that made it is the better one to name
            fix = "Write the formula in the call, or paste the line that defines it too."
            raise refusal(f"{shown(code, argument)} is not a formula.", fix)
        return self._text(code)

    def _with_knots(self, text: str) -> str:
        """gam() takes a smooth's knots apart from it, and a config takes them inside."""
        listed = as_call(self.left.get("knots", ()))
        if not listed or listed.function != "list":
            return text
        formula, knots = code_of(text), dict(listed.arguments)
        unused = set(knots)
        for start, stop in reversed(list(spans(formula, ["s"]))):
            if (column := formula[start + 2].unquoted) in knots:
                added = code_of(f", knots = {text_of(self.tables.filled(knots[column]))}")
                formula = (*formula[: stop - 1], *added, *formula[stop - 1 :])
                unused.discard(column)
        if not unused:
            del self.left["knots"]
        return text_of(formula)

    def _as_survival(self, text: str) -> tuple[str, RColumn | None]:
        """With Surv() written out, and with the clusters. Also the Surv object, if it is stored."""
        if self.call.function == "survreg":
            text, scales = strata_apart(text)
            if scales:
                self.left["dispformula"] = code_of(scales)
        left, right = parse_sides(text, self.frame.columns)
        if left is None:
            return text, None
        response, stored = left.text, self._stored_surv(left)
        if self.call.function == "tobit":
            response = tobit_response(response, self._take("left"), self._take("right"))
        elif stored:
            response = written_out(stored, self.reading).text
        elif self.call.function == "clogit":
            if self.reading.read(left)[1].kind in CATEGORIES:
                raise refusal("clogit() needs a response of 0 and 1, or of TRUE and FALSE.")
        elif not left.bare.is_call("Surv"):
            raise refusal(f"The response of {self.call.function}() is no Surv().")
        return f"{response} ~ {right.text}{self._clusters(right)}", stored

    def _stored_surv(self, response: Node) -> RColumn | None:
        if response.kind != "name":
            return None
        if response.symbol in self.frame.columns:
            column = self.frame.column(response.symbol)
            return column if is_surv_column(column) else None
        stored = self.tables.names.get(response.symbol)
        if not isinstance(stored, RColumn) or not stored.frame:
            return None
        if self.tables.is_rearranged or not same_rows(stored.frame, self.frame):
            message = f"The rows of `{response.symbol}` may not be those of the model's table."
            raise refusal(message, "Write Surv() in the formula.")
        return stored

    def _clusters(self, right: Node) -> str:
        """The term for `cluster`, or else for `id`. With clusters, R's errors are robust."""
        cluster, subject, robust = (self.left.pop(key, ()) for key in ("cluster", "id", "robust"))
        in_formula = any(node.is_call("cluster") for node in right.walk())
        has_clusters = bool(cluster) or in_formula
        if cluster and in_formula:
            raise unfollowed(cluster, "The formula has a cluster() too.", name="cluster")
        ids = self.tables.column("id", subject, self.frame, masked=self.masked) if subject else None
        if ids and has_clusters and ids.values.hasnans:
            raise unfollowed(subject, "Drop the rows where it is missing first.", name="id")
        if switch(self.tables.filled(robust), "robust") if robust else has_clusters:
            self.keys["intervals"] = "robust"
            self.tables.remarks.note(
                "Robust errors here come from a jackknife, and differ a little from R's sandwich."
            )
        elif robust and (has_clusters or subject):
            self.keys["intervals"] = "model"
        units = () if in_formula else cluster or subject
        return f" + cluster({self._text(units)})" if units else ""

    def _other_ties(self) -> str | None:
        ours = "exact" if self.call.function == "clogit" else "efron"
        rules = [self._take(key) for key in ("ties", "method")]
        if all(rules):
            raise unfollowed(rules[1], "Give `ties` alone.", name="method")
        rule = rules[0] or rules[1]
        if rule and rule[0].kind != "string":
            raise unfollowed(rule, "Write the rule for ties as text.")
        return shown(rule) if rule and word_of(rule) != ours else None

    def _family(self) -> str:
        if self.function.survival:
            code = self._take("dist")
            family = distribution_of(code) if code else self.function.family
            self.keys = {"family": family, "link": FAMILIES[family].links[0], **self.keys}
            return family
        code = self._take("family") or code_of(self.function.family)
        name, keys = family_keys(code, self.call.function)
        argument = "method" if self.call.function == "polr" else "link"
        if link := self._take(argument):
            keys["link"] = link_name(link)
        bars = self.parts["formula"].formula.predictors.bars
        # With a single random intercept, and only then, clmm() swaps these two names.
        if self.call.function == "clmm" and [bar.effects.text for bar in bars] == ["1"]:
            swapped = {"loglog": "cloglog", "cloglog": "loglog"}
            keys["link"] = swapped.get(keys["link"], keys["link"])
        if keys["link"] not in (links := FAMILIES[keys["family"]].links):
            what = shown(link, argument) if link else shown(code, "family")
            fix = f"The links of {keys['family']} are {listing(links)}."
            if keys["link"] == "loglog" != link_name(link or code):
                fix = "With a single random intercept, clmm() fits the log-log link by this name."
            raise refusal(f"{what} cannot be fitted.", fix)
        self.keys |= keys
        return name

    def _other_parts(self, r_family: str) -> None:
        family = FAMILIES[self.keys["family"]]
        truncated = r_family.startswith("truncated_")
        if zero := self._part("ziformula", "0"):
            apart = truncated or "inflation" not in family.spec.zero_parts
            self.parts["hurdle" if apart else "zero_inflation"] = zero
        elif truncated:
            self.keys["truncated"] = True
        if dispersion := self._part("dispformula", "1"):
            if not family.dispersion_name:
                raise refusal("`dispformula` has no effect in this family.", "Remove it.")
            self.parts["dispersion"] = dispersion

    def _part(self, argument: str, default: str) -> RFormula | None:
        if argument not in self.left:
            return None
        code = self.left.pop(argument)
        right = self._formula_text(argument, code).partition("~")[2].strip()
        if right == default:
            return None
        if right == "." and argument == "ziformula":
            right = without_offsets(self.parts["formula"].right)
        part = read_part(f"~ {right}", self.call.function, self.reading)
        fixed = part.formula.predictors.fixed
        if part.formula.has_dot or not (fixed.intercept or fixed.terms):
            raise unfollowed(code, name=argument)
        return part

    def _complete(self, rows: pd.Index) -> pd.Index:
        surv = self.parts["formula"].formula.surv
        open_ends = {node.text for node in surv.open_ends} if surv else set()
        if surv and open_ends:
            gaps = [self.reading.values(node).isna() for node in surv.times if node.columns]
            rows = rows[~pd.concat(gaps, axis=1).all(axis=1).loc[rows]]
        for variable in (v for part in self.parts.values() for v in part.variables):
            if variable.role == "response" and variable.node.text in open_ends:
                continue
            if variable.node.is_call(*BASES):
                inputs = self.reading.frame.table(variable.node.columns)
                rows = rows[inputs.loc[rows].notna().all(axis=1)]
            elif variable.node.columns:
                value = self.reading.frame.compute(variable.node)
                rows = rows.intersection(self.frame.rows[~value.missing], sort=False)
        return rows

    def _weighted(self, rows: pd.Index, r_family: str) -> pd.Index:
        """Settles what the weights mean, and gives the rows that count."""
        if not (code := self.left.pop("weights", None)):
            return rows
        if FAMILIES[self.keys["family"]].spec.baseline:
            fix = "A weighted partial likelihood cannot be fitted here."
            raise unfollowed(code, fix, name="weights", within=self.call.function)
        column = self.tables.column("weights", code, self.frame, masked=self.masked)
        if column.type.kind != "number":
            raise refusal(f"{shown(code, 'weights')} are not numbers.")
        values = column.values.loc[rows].dropna()
        values = values[values != 0]
        family, responses = (
            FAMILIES[self.keys["family"]],
            self.parts["formula"].formula.response_parts,
        )
        if family.has_trials:
            shares = self.reading.values(responses[0]).loc[values.index]
            is_share = len(responses) == 1 and shares.dtype.kind == "f"
            of_trials = is_share and (bool(family.dispersion_name) or not is_count(shares))
            if of_trials and not np.allclose(shares * values, (shares * values).round(), 0, 1e-6):
                message = f"With {shown(code, 'weights')}, the successes are not whole numbers."
                raise refusal(message, "Write the response as cbind(successes, failures).")
            key = "weights" if of_trials else "frequencies"
        else:
            divides = self.function.weights == "precisions" and r_family not in EXTENDED
            key = "weights" if family.weight_power and divides else "frequencies"
        if (key == "frequencies" or family.has_trials) and not is_count(values):
            fix = "Here they count rows or trials. Sampling weights cannot be used."
            raise refusal(f"{shown(code, 'weights')} are not whole numbers.", fix)
        if key == "frequencies":
            if any(part.formula.smooths for part in self.parts.values()):
                raise refusal(
                    f"{shown(code, 'weights')} multiply the log-likelihood here, as frequencies "
                    "do, but R centres a smooth without them.",
                    "Repeat each row that many times in R, and fit the model with no weights.",
                )
            self.tables.remarks.note(
                f"{shown(code, 'weights')} became `frequencies`: each row counts that many times, "
                "in n too. That is wrong for sampling weights."
            )
        self.weights[key] = column
        return values.index

    def _learn_beforehand(self, rows: pd.Index) -> None:
        """R computes scale() and the like before it drops rows, as a derived column does."""
        if len(rows) == len(self.frame.rows) and "frequencies" not in self.weights:
            return
        made: dict[str, Node] = {}
        for part in self.parts.values():
            for variable in part.variables:
                node = variable.node
                if (
                    node.text not in made
                    and not node.is_call(*BASES)
                    and any(map(learns, node.walk()))
                ):
                    made[node.text] = self.reading.apart(node, variable.type)
            part.substitute(made)

    def _estimation(self, r_family: str) -> None:
        family, mean = FAMILIES[self.keys["family"]], self.parts["formula"].formula
        is_gaussian = family.quadratic and self.keys["link"] == "identity"
        others = [part.formula for key, part in self.parts.items() if key != "formula"]
        smooth = any(formula.smooths for formula in (mean, *others))
        # lme4 hands a gaussian glmer() to lmer().
        reml = self.function.reml or (self.call.function == "glmer" and is_gaussian)
        if self.function.additive:
            reml = self._smoothness(smooth, mean.has_random, r_family)
        elif code := self._take("REML"):
            reml = switch(code, "REML")
        if smooth and not reml:
            message = "By maximum likelihood, a smooth's fit depends on how its basis is split."
            raise refusal(message, "Fit it in R with `REML = TRUE`.")
        if reml:
            self.keys["estimation"] = "reml"
        points = text_of(code := self._take("nAGQ")).removesuffix("L") or "1"
        if not (points.isdecimal() and int(points)):
            raise unfollowed(code, "Give 1 or more points.", name="nAGQ")
        is_approximated = mean.has_random and not (is_gaussian or family.spec.baseline)
        if is_approximated or any(other.has_random for other in others):
            self.keys["quadrature"] = int(points)
        if self.call.function.startswith("glmer") and not is_gaussian:
            if not family.counts:
                message = "For this family, lme4 estimates the variances in a way of its own."
                raise refusal(message, "The same call of glmmTMB() can be read.")
            if family.dispersion_name or self.keys["link"] != family.links[0]:
                self.tables.remarks.warn(
                    "For this family and link, lme4 approximates the likelihood in a way of its "
                    "own. The model is the same, but its numbers will be glmmTMB's."
                )

    def _smoothness(self, smooth: bool, random: bool, r_family: str) -> bool:
        """Whether mgcv fits by REML."""
        code = self._take("method")
        method = code[0].unquoted if code else "fREML" if self.call.function == "bam" else "GCV.Cp"
        if method == "GCV.Cp" and r_family in EXTENDED:
            method = "REML"
        if method in ("REML", "fREML"):
            return smooth or random or r_family in EXTENDED
        if smooth or random or method not in ("ML", "GCV.Cp"):
            what = shown(code, "method") if code else 'gam()\'s default, `method = "GCV.Cp"`,'
            raise refusal(f"{what} cannot be followed.", 'Fit it in R with `method = "REML"`.')
        return False

    def _refuse_the_rest(self) -> None:
        for name, code in [*self.left.items(), *self.call.rest]:
            usual = word_of(code) in USUAL_VALUES.get(name, ())
            if name not in self.left or not (usual or name in INESSENTIAL):
                fix = "Without it, the fit may not be R's."
                raise unfollowed(code, fix, name=name, within=self.call.function)
        if needless := [f"`{name}`" for name in self.left if name in INESSENTIAL]:
            self.tables.remarks.note(f"Left out, as no part of the model: {listing(needless)}.")
