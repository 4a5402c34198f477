"""Outputs call subjects by row, and round their values, unless the config asks."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportgen.core.arrays import Array
from reportgen.core.privacy import FEWEST_SHARING, Coarsening
from reportgen.engine.model.frequencies import source_rows
from reportgen.engine.model.people import (
    MANY_LEVELS,
    borrowed_names,
    holds_people,
    is_like_a_name,
    is_named_for_people,
    stray_names,
)
from reportgen.inputs.config import Config
from reportgen.inputs.data import Dataset
from reportgen.inputs.data.column_names import names_people, names_role
from reportgen.inputs.formula import Formula, factor_codes
from reportgen.inputs.formula.functions import FACTORS
from reportgen.inputs.formula.labels import underlying
from reportgen.inputs.formula.syntax import Node
from reportgen.inputs.formula.terms import expand

_YEAR = re.compile(r"(19|20)\d\d")


def shown_levels(
    config: Config, levels: Sequence[str], codes: Array, rows: pd.Index
) -> Sequence[str]:
    """What outputs call each level of a grouping: "row 12", after its first row, or its own name
    under `report.identifiers: show`.

    Args:
        config: Says whether to name them.
        levels: Their own names.
        codes: Each row's place in `levels`, or -1 where it has none.
        rows: The index of a model's frame.
    """
    if config.report.identifiers == "show":
        return levels
    first = pd.Series(source_rows(rows)).groupby(codes).min().reindex(range(len(levels)))
    return [f"row {row:.0f}" for row in first]


def shown_unseen_level(config: Config, dataset: Dataset, level: str, rows: pd.Index) -> str:
    """What outputs call a level that a frozen model does not know, given its `rows` of the
    `dataset`. One that few rows or subjects have may be a name that slipped into the column."""
    frame, rows = dataset.frame, source_rows(rows).unique()
    if config.report.identifiers == "show":
        return level
    if len(rows) < FEWEST_SHARING:
        return f"row {rows.min()}"
    named = {name for name in frame if names_people(name) or names_role(name)}
    columns = [frame[name] for name in frame if name in named | _groupings(config)]
    subjects = [column for column in columns if column.nunique() >= MANY_LEVELS]
    subjects += [] if dataset.ids is None else [dataset.ids]
    shared = all(column.reindex(rows).nunique() >= FEWEST_SHARING for column in subjects)
    return level if shared else f"row {rows.min()}"


def hidden_columns(config: Config, dataset: Dataset | None = None) -> set[str]:
    """The columns whose values no output gives. They are the groupings of any model or check, and
    given the `dataset`, any strata or other columns of a check that could hold subjects. A fixed
    effect is left out, since its coefficients are read by its values: see `subject_factors`."""
    if config.report.identifiers == "show":
        return set()
    hidden = _groupings(config)
    if dataset is not None:
        labels = [use.name for use in config.column_uses() if _names_levels(use.keys, use.need)]
        # Under `y ~ . - who`, the column is read, though no term has it.
        labels += [name for name in dataset.dot_columns if dataset.frame[name].dtype == "category"]
        strata = (node for formula in _formulas(config) for node in formula.predictors.strata)
        labels += [name for node in strata for name in node.columns]
        hidden.update(name for name in labels if _could_be_subjects(name, config, dataset))
    return hidden.difference(*(node.columns for node in _fixed_variables(config, dataset)))


def subject_factors(config: Config, dataset: Dataset) -> set[str]:
    """The fixed factors whose levels are subjects: those that look like people, and those of many
    levels that are also a grouping. A factor that `effects` names is asked for."""
    if config.report.identifiers == "show":
        return set()
    frame, factors = dataset.frame, set[str]()
    held = (column for question in config.questions.values() for column in question.at)
    other_uses = {*config.focus, *held, config.data.id if config.data else None}
    processes = (
        process for formula in _formulas(config) for process in formula.predictors.processes
    )
    other_uses.update(*(axis.columns for process in processes for axis in process.call.axes))
    for node in _fixed_variables(config, dataset):
        made_factor = underlying(node).kind == "name" and node.bare.is_call(*FACTORS)
        for name in set(node.columns).intersection(frame):
            (factors if frame[name].dtype == "category" or made_factor else other_uses).add(name)
    groupings = _groupings(config, alone=True)

    def holds_subjects(name: str) -> bool:
        levels = _levels(name, dataset)
        if is_named_for_people(name, len(levels)):
            return True
        if not _is_listed(name, config) and holds_people(name, dataset):
            return True
        many = name in groupings and len(levels) >= MANY_LEVELS
        return many and not all(map(_YEAR.fullmatch, levels))

    return set(filter(holds_subjects, factors - other_uses))


def personal_levels(config: Config, dataset: Dataset) -> dict[str, Collection[str]]:
    """By fixed factor, the levels that no output names: all those of `subject_factors`, and the
    names that slipped into any other."""
    if config.report.identifiers == "show":
        return {}
    frame, subjects = dataset.frame, subject_factors(config, dataset)
    fixed = {name for node in _fixed_variables(config, dataset) for name in node.columns}
    strays = {
        name: stray_names(name, dataset)
        for name in fixed.intersection(frame) - subjects
        if frame[name].dtype == "category" and not _is_listed(name, config)
        if not (name in config.focus and _is_of_people(name, dataset))
    }
    whole = {name: set(factor_codes(frame[name])[1]) for name in subjects}
    return {name: levels for name, levels in (strays | whole).items() if levels}


def stray_groups(config: Config, table: Dataset) -> set[str]:
    """The names that slipped into the `by` column of the whole `table`. A config that splits the
    data by people asks for their names."""
    by = str(config.by)
    if config.report.identifiers == "show" or _is_listed(by, config):
        return set()
    sizes = table.frame[by].value_counts()
    full = sizes.index[sizes >= FEWEST_SHARING].astype(str)
    is_named = names_people(by) or names_role(by)
    if is_named_for_people(by, len(full)) or (is_named and any(map(is_like_a_name, full))):
        return set()
    if holds_people(by, table):
        return set() if is_named else borrowed_names(by, table)
    return stray_names(by, table)


def _is_of_people(name: str, dataset: Dataset) -> bool:
    return is_named_for_people(name, len(_levels(name, dataset))) or holds_people(name, dataset)


def _is_listed(name: str, config: Config) -> bool:
    return bool(config.data and name in config.data.levels)


def called_by_row(
    config: Config, dataset: Dataset, personal: Mapping[str, Collection[str]]
) -> Dataset:
    """With these levels renamed after their first rows, in the same order. A level that a formula
    or a claim spells out keeps its name."""
    columns = frozenset(personal)
    written = repr(config.to_dict()["models"])
    parts = _parts(dataset)

    def labels(name: str) -> dict[str, str]:
        """One for all the models, whose rows may differ."""
        texts = pd.concat(
            _as_factor(part.frame[name]).astype(object) for part in parts if name in part.frame
        )
        codes, levels = pd.factorize(texts)
        rows = shown_levels(config, list(levels), codes, texts.index)
        before = rf"""(['"]|{re.escape(name)}\)?)"""
        return {
            level: row
            for level, row in zip(levels, rows, strict=True)
            if level in personal[name]
            and not re.search(rf"{before}{re.escape(level)}(?!\w)", written)
        }

    new = {name: labels(name) for name in columns}

    def with_new(part: Dataset) -> Dataset:
        frame = part.frame.copy()
        for name in columns.intersection(frame):
            frame[name] = _as_factor(frame[name]).cat.rename_categories(new[name])
        return replace(part, frame=frame, renamed=columns)

    by_model = {
        name: with_new(part) if isinstance(part, Dataset) else part
        for name, part in dataset.by_model.items()
    }
    return replace(with_new(dataset), by_model=by_model)


def coarsening(config: Config, frame: pd.DataFrame, values: ArrayLike) -> Coarsening:
    """How outputs round `values`, of which each row of `frame` has one. Any grouping may be the
    subjects, so a value is kept only if many levels of each one share it."""
    if config.report.identifiers == "show":
        return Coarsening.none()
    named = (name for name in frame if names_people(name) or names_role(name))
    labels = {name for name in named if is_named_for_people(name, frame[name].nunique())}
    codes = (pd.factorize(frame[name])[0] for name in (_groupings(config) | labels) & set(frame))
    by_grouping = [
        Coarsening.of(values, subjects) for subjects in codes if subjects.max() + 1 < len(frame)
    ]
    if not by_grouping:
        return Coarsening.of(values)
    return replace(
        by_grouping[0], shared=reduce(np.intersect1d, (coarse.shared for coarse in by_grouping))
    )


def _formulas(config: Config) -> Iterator[Formula]:
    return (formula for spec in config.models.values() for formula in spec.formulas().values())


def _fixed_variables(config: Config, dataset: Dataset | None) -> Iterator[Node]:
    for formula in _formulas(config):
        predictors = formula.predictors
        if dataset is not None and dataset.dot_columns and formula.has_dot:
            predictors = expand(formula.right, formula.text, dataset.dot_columns)
        yield from predictors.fixed.variables


def _groupings(config: Config, *, alone: bool = False) -> set[str]:
    """With `alone`, not those that group only with another, as variety does in block:variety."""
    sets: list[Sequence[str]] = []
    for formula in _formulas(config):
        bars = formula.predictors.bars
        sets += [[name for node in bar.factors for name in node.columns] for bar in bars]
        in_bars = {name for columns in sets for name in columns}
        sets += [[name] for name in formula.grouping_variables if name not in in_bars]
    sets += [options.grouping_columns() for options in config.checks.values() if options]
    sets += [[name] for name in config.design.unit_columns]
    for spec in config.models.values():
        sets += [[name] for name in getattr(spec, "cluster_columns", ())]
    return {name for columns in sets if not alone or len(columns) == 1 for name in columns}


def _names_levels(keys: Sequence[object], need: str) -> bool:
    return keys[0] == "checks" and need not in ("number", "time")


def _levels(name: str, dataset: Dataset) -> Sequence[str]:
    """In the whole table, if it is known, since a group of `by` may have few of them."""
    recodings = (part.recodings[name] for part in _parts(dataset) if name in part.recodings)
    return next(recodings).levels or factor_codes(dataset.frame[name])[1]


def _parts(dataset: Dataset) -> list[Dataset]:
    return [part for part in dataset.by_model.values() if isinstance(part, Dataset)] or [dataset]


def _as_factor(column: pd.Series) -> pd.Series:
    codes, levels = factor_codes(column)
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(levels, dtype=str)), column.index)


def _could_be_subjects(name: str, config: Config, dataset: Dataset) -> bool:
    if name not in dataset.frame or _is_listed(name, config):
        return False
    levels = _levels(name, dataset)
    if _is_of_people(name, dataset):
        return True
    thin = len(dataset.frame) < FEWEST_SHARING * len(levels)
    return (len(levels) >= MANY_LEVELS or thin) and not all(map(_YEAR.fullmatch, levels))
