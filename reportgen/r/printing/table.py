"""The columns that a model draws on, as R holds them."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from reportgen.engine.model import Model
from reportgen.engine.model.identifiers import hidden_columns
from reportgen.inputs.config import Config, DataSpec, ModelSpec
from reportgen.inputs.data import Dataset
from reportgen.inputs.formula import Formula, parse_formula
from reportgen.inputs.formula.labels import underlying
from reportgen.inputs.formula.parser import parse_value
from reportgen.inputs.formula.syntax import Node, name_node, unique
from reportgen.inputs.formula.terms import expand
from reportgen.r.printing import code, columns, levels
from reportgen.r.printing.expressions import Piece


class ModelTable:
    def __init__(self, model: Model, config: Config, dataset: Dataset) -> None:
        self.model, self.config, self.dataset = model, config, dataset
        self.spec = config.data or DataSpec()
        self.reading = dataset.summary.reading
        self.recodings = dataset.recodings

    def parse(self, text: str) -> Node:
        return parse_value(text, self.recodings)

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        formulas = self.model.spec.formulas().items()
        return {key: parse_formula(formula.text, self.recodings) for key, formula in formulas}

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The columns in which a row must be complete, but for an interval's open end."""
        formulas = self.formulas.values()
        dots = self.model.dot_columns if any(formula.has_dot for formula in formulas) else ()
        weighting = filter(None, [self.model.spec.weights, self.model.spec.frequencies])
        named = (name for formula in formulas for name in formula.variables)
        return unique([*named, *dots, *weighting, *self.model.spec.cluster_columns])

    @cached_property
    def data_conditions(self) -> list[Node]:
        """The data's filter, and then the group of a `by` column."""
        conditions = [self.spec.filter]
        if group := self.reading.get("group"):
            label = group["value"].replace("\\", "\\\\").replace('"', '\\"')
            conditions.append(f'{name_node(group["column"]).text} == "{label}"')
        return [self.parse(text) for text in conditions if text]

    @cached_property
    def model_conditions(self) -> list[Node]:
        return [self.parse(text) for text in [self.model.spec.filter] if text]

    @cached_property
    def needed(self) -> list[str]:
        """Every column that the model depends on."""
        conditions = [*self.data_conditions, *self.model_conditions]
        return self.sources([*self.variables, *(n for node in conditions for n in node.columns)])

    @cached_property
    def stored(self) -> list[str]:
        return [name for name in self.needed if name not in self.spec.derived]

    @cached_property
    def nodes(self) -> list[Node]:
        """Every part of every formula and expression that the model depends on."""
        roots = [*self.data_conditions, *self.model_conditions]
        roots += [self.parse(self.spec.derived[n]) for n in self.needed if n in self.spec.derived]
        for formula in self.formulas.values():
            roots += [*formula.response_parts, *formula.predictors.expressions]
        return [node for root in roots for node in root.walk()]

    @cached_property
    def rows_cut(self) -> list[int]:
        """The totals and the footer, counted from 1 among the rows that are not empty."""
        numbers = self.dataset.row_numbers
        dropped = self.dataset.summary.dropped
        totals = [row for entry in dropped if entry.reason.code == "totals" for row in entry.rows]
        footer = range(len(numbers), len(numbers) + self.reading.get("footer_rows", 0))
        return [int(position) + 1 for position in (*numbers.searchsorted(totals), *footer)]

    def sources(self, names: Iterable[str]) -> list[str]:
        """These columns, and those that they are derived from."""
        needed = dict.fromkeys(names)
        for name, text in reversed(self.spec.derived.items()):
            if name in needed:
                needed |= dict.fromkeys(self.parse(text).columns)
        return list(needed)

    @cached_property
    def private(self) -> set[str]:
        """Columns whose levels may be people, less those whose levels name coefficients."""
        specs = (spec for spec in self.config.models.values() if isinstance(spec, ModelSpec))
        formulas = (formula for spec in specs for formula in spec.formulas().values())
        groups = [name for formula in formulas for name in formula.grouping_variables]
        strata = self.formulas["formula"].predictors.strata
        groups += [*self.model.spec.cluster_columns, *(n for node in strata for n in node.columns)]
        shown = {
            underlying(node).symbol
            for formula in self.formulas.values()
            for node in expand(formula.right, formula.text, self.model.dot_columns).fixed.variables
            if underlying(node).kind == "name"
        }
        private = {*self.sources(groups), self.spec.id or ""} - shown
        hidden = hidden_columns(self.config, self.dataset)
        return private.union(hidden, self.sources(self.dataset.renamed))

    def conversion(self, name: str) -> Iterator[str]:
        column = self.recodings[name]
        read_by_r = self.reading["format"] == "csv" and not self.rows_cut
        # Where NA is a level, read.csv is told to leave it alone in every column.
        read_by_r &= not any("NA" in self.recodings[column].levels for column in self.stored)
        # The config names these levels itself.
        named = {node.value for node in self.nodes if isinstance(node.value, str)}
        yield from columns.conversion(
            name,
            column,
            guessed=read_by_r and column.header is not None,
            nameable=named if name in self.private else None,
        )
        products = (node for node in self.nodes if node.is_binary("*"))
        if column.plain and column.kind == "number" and any(name in n.columns for n in products):
            yield f"{code.name(name)} <- as.numeric({code.name(name)})"  # R's integers overflow

    def piece(self, name: str) -> Piece:
        kind = self.recodings[name].kind
        if kind != "factor":
            return Piece(code.name(name), kind, column=name)
        numerals = all(code.as_number(level) is not None for level in self._levels(name))
        return Piece(code.name(name), "text", numerals, column=name)

    def in_order(self, name: str, *, analysed: bool) -> str:
        """Code for a column as a factor: on the model's rows if `analysed`, or else on all."""
        column, x = self.recodings[name], code.name(name)
        if column.header is None and column.plain:
            return f"factor({x})"
        order = self._levels(name) if analysed else column.levels
        # An ordered factor would get polynomial contrasts.
        x = f"as.character({x})" if column.storage == "factor" else x
        return levels.in_order(x, order, private=name in self.private)

    def _levels(self, name: str) -> tuple[str, ...]:
        if name in self.variables and name not in self.dataset.renamed:
            return tuple(self.model.frame[name].cat.remove_unused_categories().cat.categories)
        return self.recodings[name].levels
