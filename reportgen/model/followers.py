"""Columns that are functions of a model's predictors, as a stored square or product is.

Such a column cannot be held while its sources move, so it follows them. The config's `derived`
says so outright. For a column of the file, the rows must show it beyond chance. A step or a cycle
is no follower: a law or a season can be held while time moves.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.formula import FormulaError, parse_expression
from reportgen.formula.expression import compute
from reportgen.formula.learnt import learn, pinned
from reportgen.formula.syntax import Node, unique
from reportgen.formula.values import numbers
from reportgen.model.exact_relations import exact_relations

_CYCLES = "%%", "sin", "cos", "tan"
_STEPS = "%/%", "floor", "ceiling", "sign"


@dataclass(frozen=True)
class Follower:
    """`rule` gives the column at any rows of its `sources`, and is None where that is unknown."""

    column: str
    sources: tuple[str, ...]
    rule: Callable[[pd.DataFrame], Array] | None
    is_product: bool = False


def followers(
    frame: pd.DataFrame,
    predictors: Sequence[str],
    used: Sequence[str],
    derived: Mapping[str, str],
) -> list[Follower]:
    """Those among the `used` columns that follow `predictors`, each after any that it needs."""
    stated = {each.column: each for each in _derived(frame, predictors, used, derived)}
    known = {column: each for column, each in stated.items() if each.rule}
    unexplained = [column for column in used if column not in known]
    for relation in exact_relations(frame, predictors, unexplained):
        column, sources = relation.column, relation.sources
        if column not in known and column not in _all_sources(sources, stated | known):
            known[column] = Follower(column, sources, relation.at, relation.is_product)
    every = stated | known
    return sorted(every.values(), key=lambda each: len(_all_sources(each.sources, every)))


def _all_sources(columns: Sequence[str], known: Mapping[str, Follower]) -> set[str]:
    further = (_all_sources(known[c].sources, known) for c in columns if c in known)
    return set(columns).union(*further)


def _derived(
    frame: pd.DataFrame, predictors: Sequence[str], used: Sequence[str], derived: Mapping[str, str]
) -> Iterator[Follower]:
    for column in (column for column in derived if column in used):
        root = _written_out(parse_expression(derived[column]).root, derived, predictors)
        sources = unique(root.columns)
        if not sources or not {*sources} <= {*predictors} or _is_step_or_cycle(root, frame, column):
            continue
        rule = None
        # A mean or a scale may have been taken over rows that this model does not have.
        with suppress(FormulaError):
            attempt = partial(_computed, pinned(root, learn([root], [], frame)))
            if np.allclose(attempt(frame), frame[column].astype(float), rtol=1e-9, atol=0):
                rule = attempt
        yield Follower(column, sources, rule, is_product(root))


def is_product(node: Node) -> bool:
    node = node.bare
    if node.is_call("I", "as.numeric", "as.integer"):
        return is_product(node.children[0])
    return node.is_binary("*", "&") and all(child.columns for child in node.children)


def _written_out(node: Node, derived: Mapping[str, str], kept: Sequence[str]) -> Node:
    """With each derived column that is not `kept` replaced by its own expression."""
    if node.kind == "name" and node.symbol in derived and node.symbol not in kept:
        return _written_out(parse_expression(derived[node.symbol]).root, derived, kept)
    return replace(node, children=tuple(_written_out(c, derived, kept) for c in node.children))


def _is_step_or_cycle(root: Node, frame: pd.DataFrame, column: str) -> bool:
    if frame[column].dtype.kind not in "fiub":
        return True
    if is_product(root):
        return False
    counts = frame[[column, *root.columns]].nunique()
    coarser = counts[column] <= 2 and counts.max() > 3
    symbols = {node.symbol for node in root.walk() if node.kind in ("call", "binary")}
    of_a_factor = len(root.columns) == 1 and frame[root.columns[0]].dtype.kind not in "fiuM"
    return coarser or of_a_factor or not symbols.isdisjoint((*_CYCLES, *_STEPS))


def _computed(root: Node, rows: pd.DataFrame) -> Array:
    return numbers(compute(root, rows))
