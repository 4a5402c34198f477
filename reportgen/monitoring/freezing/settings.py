"""What a frozen config keeps of the first one. It says how to read and check new data, and leaves
out whatever names a file, a database, a person or a subject."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from reportgen.core.errors import InputError, Problem
from reportgen.engine.model import Model
from reportgen.engine.model.identifiers import hidden_columns
from reportgen.inputs.config import Config, DataSpec, ModelSpec, StatisticOptions
from reportgen.inputs.config.suggest import listing, quote
from reportgen.inputs.data import Dataset
from reportgen.inputs.data.dates import ORDERS
from reportgen.inputs.data.inference import MISSING_CODES
from reportgen.inputs.formula import parse_expression, parse_formula, quote_name
from reportgen.inputs.formula.expression import compute
from reportgen.inputs.formula.functions import FACTORS, bind, subject
from reportgen.inputs.formula.learnt import learns
from reportgen.inputs.formula.syntax import Node

_NOT_KEPT = (
    "authors",
    "notes",
    "questions",
    "effects",
    "design",
    "replication",
    "remedies",
    "models",
    "checks",
    "data",
)
_MODEL_KEYS = ("formula", "family", "link", "zero_inflation", "hurdle", "truncated", "dispersion")
_ROW_KEYS = ("weights", "frequencies", "cluster")
_MOST_CATEGORIES = 20  # a column with more, which no model uses, may well name subjects
_SOURCE_KEYS = ("path", "query", "url_env", "levels", "filter", "derived")


class Settings:
    """`remarks` gathers what the user should know of the result."""

    def __init__(self, config: Config, datasets: Sequence[Dataset]) -> None:
        """`datasets` has one for each group."""
        self._config, self._data = config, config.data or DataSpec()
        self._plain = config.to_dict()
        self._private = set().union(*(hidden_columns(config, dataset) for dataset in datasets))
        by_model = (model_rows for dataset in datasets for model_rows in dataset.by_model.values())
        self._datasets = [model_rows for model_rows in by_model if isinstance(model_rows, Dataset)]
        self._recodings = [pair for dataset in self._datasets for pair in dataset.recodings.items()]
        if config.report.identifiers == "hide":
            many = {name for name, read in self._recodings if len(read.levels) > _MOST_CATEGORIES}
            self._private |= {
                *filter(None, [self._data.id]),
                *many.difference(*(d.frame for d in datasets)),
            }
        self._used: set[str] = set(filter(None, [config.by, self._data.id]))
        self.remarks: list[str] = []

    def of_model(self, model: Model) -> dict[str, Any]:
        plain = self._plain["models"][model.name]
        keys = {key: plain[key] for key in (*_MODEL_KEYS, *_ROW_KEYS) if plain[key]}
        keys |= {key: _without_dot(keys[key], model) for key in model.spec.formulas()}
        keys["formula"] = _with_its_event(keys["formula"], model)
        self._used.update(use.name for use in ModelSpec.model_validate(keys).column_uses())
        return keys | self._filter(model.spec.filter, f"The filter of model {quote(model.name)}")

    def overall(self) -> dict[str, Any]:
        """The keys that stand beside `models`, once every model has been seen."""
        config = self._config
        keys = _as_written(config, self._plain, _NOT_KEPT)
        if "report" in keys:
            keys["report"] = _as_written(config.report, keys["report"], ["templates"])
        checks = dict(self._checks())
        design = self._design()
        keys |= {"data": self._reading(), "design": design, "checks": checks}
        return {key: value for key, value in keys.items() if value not in ({}, None)}

    def _design(self) -> dict[str, Any]:
        """The units and the time, which the checks use."""
        design, plain = self._config.design, self._plain["design"]
        self._used.update(design.unit_columns, filter(None, [design.time]))
        return {key: plain[key] for key in ("units", "time") if plain[key]}

    def _checks(self) -> Iterator[tuple[str, Any]]:
        for name, options in self._config.checks.items():
            summaries = isinstance(options, StatisticOptions) and options.summaries
            if options and (name == "phylogenetic" or any(s.function for s in summaries or ())):
                self.remarks.append(
                    f"The {name} check is left out, since YAML alone cannot run it."
                )
            elif options:
                self._used.update(use.name for use in options.column_uses())
                plain = self._plain["checks"][name]
                yield name, {key: value for key, value in plain.items() if value} or True
            else:
                yield name, False

    def _filter(self, text: str | None, what: str) -> dict[str, str]:
        """Without the conditions that name subjects."""
        conditions = list(_conditions(parse_expression(text).root)) if text else []
        kept = [node for node in conditions if not self._named_in(node)]
        if named := {column for node in conditions for column in self._named_in(node)}:
            self.remarks.append(
                f"{what} picks rows by {listing(sorted(named))}. That is left out, since the file "
                "names no subject."
            )
            text = " & ".join(node.text for node in kept)
        if not text:
            return {}
        self.remarks.append(
            f"{what} is kept: {text}. If it only chose the rows to fit to, remove it from the file."
        )
        self._used.update(column for node in kept for column in node.columns)
        return {"filter": text}

    def _named_in(self, root: Node) -> set[str]:
        """The private columns that an expression may hold values of."""
        private = self._private.intersection(root.columns)
        has_values = any(node.kind == "literal" and node.value is not None for node in root.walk())
        return private if has_values else set()

    def _reading(self) -> dict[str, Any]:
        data = self._data
        keys = _as_written(data, self._plain["data"] or {}, _SOURCE_KEYS)
        keys |= self._filter(data.filter, "The data's filter")
        derived: dict[str, str] = {}
        for name, text in reversed(data.derived.items()):
            if name in self._used:
                root = parse_expression(text).root
                self._require_portable(name, root)
                self._used.update(root.columns)
                derived = {name: text} | derived
        for key, choice in self._inferred().items():
            keys[key] = (
                choice | keys.get(key, {}) if isinstance(choice, dict) else keys.get(key) or choice
            )
        if data.levels:
            keys.setdefault("letter_case", "merge")
        # The models hold the levels: listed here, an unseen one would stop the run. But only this
        # list makes a level of a code such as NA.
        keys["levels"] = {
            name: list(levels)
            for name, levels in data.levels.items()
            if name not in self._private and set(levels).intersection(MISSING_CODES)
        }
        used = {name.casefold() for name in self._used}
        for key, options in keys.items():
            if isinstance(options, Mapping):
                keys[key] = {
                    name: option for name, option in options.items() if name.casefold() in used
                }
        return {key: value for key, value in (keys | {"derived": derived}).items() if value != {}}

    def _inferred(self) -> dict[str, Any]:
        """What reading worked out from the first file, and might not from another."""
        readings = [dataset.summary.reading for dataset in self._datasets]
        choices: dict[str, Any] = {}
        for key, options in (("date_order", ORDERS), ("decimal", (".", ","))):
            met = {reading[key] for reading in readings if key in reading}
            if len(met) == 1 and met <= set(options):
                choices[key] = met.pop()
        # Unicode shows itself in any file, while a few rows may not show their code page.
        if not (encoding := readings[0].get("encoding", "utf")).startswith("utf"):
            choices["encoding"] = encoding
        choices["durations"] = {
            n: u for reading in readings for n, u in reading.get("units", {}).items()
        }
        kinds: dict[str, set[str]] = {}
        for name, read in self._recodings:
            kinds.setdefault(name, set()).add(read.kind)
        # Numbers stay undeclared, so that a new file's odd cells are still questioned.
        choices["types"] = {
            name: kind
            for name, (kind, *others) in kinds.items()
            if kind in ("factor", "logical", "date") and not others and name not in self._private
        }
        return choices

    def _require_portable(self, name: str, root: Node) -> None:
        place = self._config.place("data", "derived", name)
        factors = {name for name, read in self._recodings if read.kind == "factor"}
        by_position = (node for node in root.walk() if _counts_levels(node, factors))
        for node in (*filter(learns, root.walk()), *by_position):
            raise InputError(
                Problem(
                    f"The derived column {quote(name)} cannot be frozen: {node.text} would be "
                    "worked out again from each new file.",
                    place,
                    "Move the expression into the model's formula, where it is frozen too, or "
                    "write the numbers out.",
                )
            )
        if named := self._named_in(root):
            raise InputError(
                Problem(
                    f"The derived column {quote(name)} cannot be frozen, since it may name "
                    f"subjects in {listing(map(quote, sorted(named)))}.",
                    place,
                    "Put the column in the data file, or set `report: {identifiers: show}`.",
                )
            )


def _counts_levels(node: Node, factors: Collection[str]) -> bool:
    """Whether a call goes by the positions of levels, which depend on those that a file has."""
    if node.is_call("factor", "C"):
        named = bind(node)[1]
        return "labels" in named and "levels" not in named
    if not node.is_call("as.numeric", "as.integer"):
        return False
    argument = subject(node).bare
    if argument.is_call(*FACTORS, "interaction"):
        return "levels" not in bind(argument)[1]
    return argument.kind == "name" and argument.symbol in factors


def _as_written(section: Any, plain: Mapping[str, Any], but: Collection[str]) -> dict[str, Any]:
    return {k: v for k, v in plain.items() if k in section.model_fields_set and k not in but}


def _conditions(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        if node.bare.is_binary("&", "&&"):
            pending += reversed(node.bare.children)
        else:
            yield node


def _with_its_event(text: str, model: Model) -> str:
    """Under a status of 1 and 2, new rows with no 2 yet would all be taken for events."""
    surv = parse_formula(text).surv
    if not (surv and surv.status) or surv.type == "interval":
        return text
    status = compute(surv.status, model.frame)
    if status.kind != "number" or status.data.max() != 2:
        return text
    kind = ', type = "left"' * (surv.type == "left")
    times = ", ".join(time.text for time in surv.times)
    return f"Surv({times}, {surv.status.text} == 2{kind}) ~ {parse_formula(text).right.text}"


def _without_dot(text: str, model: Model) -> str:
    """A new file may have other columns."""
    formula = parse_formula(text)
    dots = [node for node in formula.right.walk() if node.kind == "literal" and node.symbol == "."]
    columns = " + ".join(map(quote_name, model.dot_columns)) or "1"
    for position in sorted((node.position for node in dots), reverse=True):
        text = f"{text[:position]}({columns}){text[position + 1 :]}"
    return text
