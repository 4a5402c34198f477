"""Which of a model's factors have an order that someone chose."""

from collections import Counter

from reportgen.inputs.config import Config
from reportgen.inputs.data import Dataset
from reportgen.inputs.data.table import fold
from reportgen.inputs.formula.orders import Orders, is_alphabetical


def orders_of(config: Config, dataset: Dataset) -> Orders:
    """Any order but the alphabet's was chosen, in the config or in the file."""
    declared = set(map(fold, config.data.levels if config.data else ()))
    factors = {
        name: recoding for name, recoding in dataset.recodings.items() if recoding.kind == "factor"
    }
    listed = {}
    for name, column in factors.items():
        chosen = column.ordered or column.storage == "number" or not is_alphabetical(column.levels)
        if fold(name) in declared:
            listed[name] = column.levels
        elif chosen:
            listed[name] = column.stored_levels or column.levels
    ranked = frozenset(name for name, column in factors.items() if column.ordered)
    return Orders(listed, ranked, _stated_controls(config))


def _stated_controls(config: Config) -> dict[str, str]:
    starts = {(q.column, q.from_) for q in config.questions.values() if q.from_ is not None}
    counts = Counter(column for column, _ in starts)
    return {column: level for column, level in starts if counts[column] == 1}
