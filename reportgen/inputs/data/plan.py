"""Which columns a config needs, what it needs them for, and whether the table has them."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from reportgen.core.errors import Problem
from reportgen.inputs.config import ColumnUse, Config, DataSpec, ModelSpec, Need
from reportgen.inputs.config.fields import Keys
from reportgen.inputs.config.suggest import listing, quote, suggest
from reportgen.inputs.data.table import RawTable, Request, fold, match_name
from reportgen.inputs.formula import Expression, parse_expression

# The sections that read columns without a say in which rows a model has.
READERS = "checks", "design", "describe"
_STRICTEST_FIRST: tuple[Need, ...] = ("number", "time", "response", "any", "label")
_NUMBER_OR_DATE = re.compile(r"[-+]?[.,]?\d[-\d.,:/T ]*")


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.spec = config.data or DataSpec()
        self.uses = list(config.column_uses())
        formulas = [
            formula for model in config.models.values() for formula in model.formulas().values()
        ]
        self.has_dot = any(formula.has_dot for formula in formulas)
        # Names such as pi, which are a constant unless the data has such a column.
        self.optional = {name for formula in formulas for name in formula.optional_variables}
        # For each Surv() that has them, its times' columns and those that may be missing.
        self.open_ends = {
            tuple(
                tuple(name for node in nodes for name in node.columns)
                for nodes in (formula.surv.times, formula.surv.open_ends)
            )
            for formula in formulas
            if formula.surv and formula.surv.open_ends
        }
        self.infinities = {
            node.bare.symbol: math.inf if node == surv.time2 else -math.inf
            for surv in filter(None, (formula.surv for formula in formulas))
            for node in surv.open_ends
            if node.bare.kind == "name"
        }
        self.statuses = [
            surv.status.text
            for surv in filter(None, (formula.surv for formula in formulas))
            if surv.status and surv.type != "interval"
        ]

    def for_model(self, name: str) -> "Plan":
        """The plan of the same config with this model alone."""
        return Plan(self.config.model_copy(update={"models": {name: self.config.models[name]}}))

    @cached_property
    def demand(self) -> Hashable:
        """Two plans of one config that are equal in this give the same rows and columns."""
        needs = tuple(dict.fromkeys((use.name, use.need, use.keys[0]) for use in self.uses))
        filters = tuple(model.filter for model in self.config.models.values())
        inputs = tuple(self.response_inputs)
        optional = frozenset(self.optional), frozenset(self.open_ends), tuple(self.statuses)
        return needs, filters, self.has_dot, optional, inputs, self.weighting

    @cached_property
    def weighting(self) -> tuple[tuple[str, str], ...]:
        """The key and the column of the models' frequencies, and then of their weights."""
        uses = [use for use in self.uses if use.keys[0] == "models"]
        keys = "frequencies", "weights"
        return tuple((key, use.name) for key in keys for use in uses if use.keys[2] == key)

    @cached_property
    def response_inputs(self) -> list[str]:
        """The derived columns in the models' responses, and all that they are made from."""
        fitted = (model for model in self.config.models.values() if isinstance(model, ModelSpec))
        responses = (n for model in fitted for n in model.formulas()["formula"].response_variables)
        names = [name for name in responses if name in self.spec.derived]
        for name in reversed(self.spec.derived):
            if name in names:
                names += self._expressions["data", "derived", name].variables
        return list(dict.fromkeys(names))

    @cached_property
    def _expressions(self) -> dict[Keys, Expression]:
        texts: dict[Keys, str] = {
            ("data", "derived", name): text for name, text in self.spec.derived.items()
        }
        if self.spec.filter:
            texts["data", "filter"] = self.spec.filter
        for name, model in self.config.models.items():
            if model.filter:
                texts["models", name, "filter"] = model.filter
        return {keys: parse_expression(text) for keys, text in texts.items()}

    @cached_property
    def expression_uses(self) -> list[ColumnUse]:
        return [
            ColumnUse(name, "any", keys)
            for keys, expression in self._expressions.items()
            for name in expression.variables
        ]

    def needs(self, name: str, *sections: str) -> set[Need]:
        return {use.need for use in self.uses if use.name == name and use.keys[0] in sections}

    def need(self, name: str, *, in_formula: bool) -> Need:
        """What decides how a column is read. A check has no say in a column that a model uses,
        since asking for a check must not change a fit."""
        needs = self.needs(name, "models") if in_formula else self.needs(name, *READERS, "by")
        return next((need for need in _STRICTEST_FIRST if need in needs), "any")

    def values_named(self, name: str) -> frozenset[object]:
        """The values written in the filters and derived columns that use this column."""
        using = (e for e in self._expressions.values() if name in e.variables)
        nodes = (node for expression in using for node in expression.root.walk())
        return frozenset(node.value for node in nodes if node.kind == "literal")

    def measured_columns(self, dot_columns: Sequence[str]) -> list[str]:
        """The columns whose values reach a model or a check, directly or by a derived column."""
        names = [use.name for use in self.uses if use.need != "label"] + list(dot_columns)
        for derived in reversed(self.spec.derived):
            expression = self._expressions["data", "derived", derived]
            # ifelse(x == -999, NA, x) deals with its own codes.
            recodes = any(node.is_call("ifelse") for node in expression.root.walk())
            if derived in names and not recodes:
                names = [name for name in names if name != derived] + list(expression.variables)
        return list(dict.fromkeys(names))

    def request(self) -> Request:
        named = [use.name for use in (*self.uses, *self.expression_uses)]
        optional = self.optional.union(*(e.optional_variables for e in self._expressions.values()))
        names = dict.fromkeys(filter(None, [*named, *sorted(optional), self.spec.id]))
        stored = tuple(name for name in names if name not in self.spec.derived)
        return Request(self.spec, stored, self.has_dot, self.config.searches_for_units)

    @cached_property
    def model_columns(self) -> list[str]:
        return list(dict.fromkeys(use.name for use in self.uses if use.keys[0] == "models"))

    def dot_columns(self, header: Sequence[str]) -> tuple[str, ...]:
        """Every named column but `id` and `by`, in the spelling that the models use."""
        if not self.has_dot:
            return ()
        spelling = {match_name(use.name, header): use.name for use in reversed(self.uses)}
        apart = {
            match_name(name, header) or name for name in (self.spec.id, self.config.by) if name
        }
        names = (name for name in (*header, *self.spec.derived) if name and name not in apart)
        return tuple(spelling.get(name, name) for name in names)

    def problems(self, table: RawTable) -> list[Problem]:
        """Every name that leads to no column."""
        if headless := self._lacks_header(table):
            return [headless]
        derived = list(self.spec.derived)
        problems = [
            Problem(
                f"The data already has a column {quote(name)}.",
                self.config.place("data", "derived", name),
                "Give the derived column a new name.",
            )
            for name in derived
            if name in table.header
        ]
        for use in (*self.expression_uses, *self._option_uses(), *self.uses):
            # A derived column can use only those above it.
            in_derived = use.keys[:2] == ("data", "derived")
            usable = derived[: derived.index(str(use.keys[2]))] if in_derived else derived
            if use.name in usable or (
                use.name not in derived and match_name(use.name, table.header)
            ):
                continue
            if use.name not in table.header:
                problems.append(self._unknown(use, table, usable))
        return list(dict.fromkeys(problems))

    def _lacks_header(self, table: RawTable) -> Problem | None:
        """What was taken for the header may be a person's record, so none of it is quoted."""
        uses = (*self.uses, *self.expression_uses)
        wanted = list(dict.fromkeys(u.name for u in uses if u.name not in self.spec.derived))
        lacking = [name for name in wanted if not match_name(name, table.header)]
        values = sum(bool(_NUMBER_OR_DATE.fullmatch(cell.strip())) for cell in table.header)
        if not values or 2 * len(lacking) <= len(wanted):
            return None
        return Problem(
            f"{table.source.name} has no column {listing(map(quote, lacking), 6)}. Its header may "
            "be missing: the row that stands for it has numbers or dates.",
            self.config.place("data"),
            "Export the table with a first row that names its columns, or correct the names.",
        )

    def _option_uses(self) -> Iterator[ColumnUse]:
        for key in ("types", "levels", "missing", "not_missing", "durations"):
            options = getattr(self.spec, key)
            for name in options if isinstance(options, dict) else ():
                yield ColumnUse(name, "any", ("data", key, name))
        if self.spec.id:
            yield ColumnUse(self.spec.id, "label", ("data", "id"))

    def _unknown(self, use: ColumnUse, table: RawTable, derived: list[str]) -> Problem:
        place, name = self.config.place(*use.keys), quote(use.name)
        if use.name in self.spec.derived:
            message = f"The derived column {name} is used before it is defined."
            return Problem(message, place, "A derived column can use only those above it.")
        names = [column for column in (*table.header, *derived) if column]
        alike = [quote(column) for column in names if fold(column) == fold(use.name)]
        fix = suggest(use.name, names, "columns")
        if len(alike) > 1:
            fix = f"Write one of {listing(alike)}."
        elif use.keys[-1] == "filter" and not fix.startswith("Did"):
            fix += f' To compare with text, put it in double quotes: "{use.name}".'
        elif use.keys[0] == "models" and any(" " in column for column in names):
            fix += " In a formula, put a name with spaces between backticks."
        return Problem(f"{table.source.name} has no column {name}.", place, fix)
