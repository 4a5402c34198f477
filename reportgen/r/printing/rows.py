"""R statements that turn the table `d` into a model's `rows`, and leave `d` as it was."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from reportgen.inputs.formula.surv import SurvCall
from reportgen.inputs.formula.syntax import Node, unique
from reportgen.r.printing import code
from reportgen.r.printing.expressions import Translator
from reportgen.r.printing.table import ModelTable


def formula_translator(table: ModelTable) -> tuple[Translator, dict[str, str]]:
    """Also the code for each factor whose order matters, which fills as formulas are translated."""
    factors: dict[str, str] = {}

    def ordered(name: str) -> str:
        factors[code.name(name)] = table.in_order(name, analysed=True)
        return code.name(name)

    return Translator(table.piece, ordered, in_formula=True), factors


def preparation(table: ModelTable, last: Sequence[str]) -> list[str]:
    """The steps in the order in which they are taken here. `last` are assignments to make on the
    analysed rows."""
    translator = Translator(table.piece, partial(table.in_order, analysed=False), in_formula=False)
    headers = [table.recodings[name].header for name in table.stored]
    chosen = f"d[{code.vector(headers)}]"
    if headers != table.stored:
        chosen = code.call("setNames", chosen, code.vector(table.stored))
    steps = [f"rows <- {chosen}"]
    steps += _within(line for name in table.stored for line in table.conversion(name))

    def derive(names: Iterable[str]) -> Iterator[str]:
        needed = table.sources(names)
        for name, text in table.spec.derived.items():
            if name in needed:
                yield f"{code.name(name)} <- {translator.variable(table.parse(text))}"
                yield from table.conversion(name)

    def keep(condition: Node) -> str:
        return f"rows <- subset(rows, {translator.translate(condition).text})"

    for condition in table.data_conditions:
        steps += [*_within(derive(condition.columns)), keep(condition)]
    # A centre or a spread is that of the rows that remain, so these are derived afresh.
    filtered_by = (name for condition in table.model_conditions for name in condition.columns)
    steps += _within(derive([*table.variables, *filtered_by]))
    steps += map(keep, table.model_conditions)

    complete = "na.omit(rows)"
    if (surv := table.formulas["formula"].surv) and surv.open_ends:
        steps.append(_with_open_ends(surv, table))
        complete = "rows"
    elif len(steps) == 1:
        steps = [f"rows <- na.omit({chosen})"]
    else:
        every = list(table.variables) == table.needed
        used = "rows" if every else f"rows[{code.vector(table.variables)}]"
        steps.append(f"rows <- na.omit({used})")
    if weights := table.model.spec.weights:
        steps.append(f"rows <- subset(rows, {code.name(weights)} > 0)")
    if frequencies := table.model.spec.frequencies:
        times = f"round(rows${code.name(frequencies)})"
        steps.append(f"rows <- rows[rep(seq_len(nrow(rows)), {times}), ]")
    return [*steps, *_within(last), f"stopifnot(nrow({complete}) == {len(table.model.frame)})"]


def _with_open_ends(surv: SurvCall, table: ModelTable) -> str:
    """A row needs only one end of its interval."""
    optional = {name for node in surv.open_ends for name in node.columns}
    times = unique(name for node in surv.times for name in node.columns)
    tests = [f"rowSums(!is.na(rows[{code.vector(times)}])) > 0"]
    if others := [name for name in table.variables if name not in optional]:
        tests.append(f"complete.cases(rows[{code.vector(others)}])")
    return f"rows <- rows[{' & '.join(tests)}, ]"


def _within(assignments: Iterable[str]) -> list[str]:
    lines = [f"  {line}" for line in assignments]
    return ["rows <- within(rows, {", *lines, "})"] if lines else []
