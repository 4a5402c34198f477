"""A model whose parameters the config gives, bound to rows that it may never have seen."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.errors import InputError, Problem
from reportgen.core.results import DroppedRows, Note
from reportgen.engine.families import FAMILIES
from reportgen.engine.model.frequencies import source_rows
from reportgen.engine.model.frozen_events import Horizon, event_problems, horizon_for
from reportgen.engine.model.frozen_levels import implied_categories, implied_levels
from reportgen.engine.model.frozen_names import COEFFICIENT_KEYS, PREFIXES, in_part
from reportgen.engine.model.frozen_values import ValueReader
from reportgen.engine.model.identifiers import shown_unseen_level
from reportgen.engine.model.model import (
    PART_OF_KEY,
    Model,
    problem_of,
    response_problems,
    rows_of,
    with_response_read,
)
from reportgen.engine.model.row_sizes import RowSizes, row_sizes
from reportgen.engine.model.time_columns import time_columns
from reportgen.inputs.config import Config, FrozenModelSpec
from reportgen.inputs.config.frozen_spec import ONE_STRATUM, FrozenValues
from reportgen.inputs.config.suggest import listing, quote, suggest
from reportgen.inputs.data import Dataset
from reportgen.inputs.formula import Design, FormulaError
from reportgen.inputs.formula.curves import FrozenCurve
from reportgen.inputs.formula.frozen import frozen_design
from reportgen.inputs.formula.learnt import Learnt, unseen_levels
from reportgen.inputs.formula.spec import DesignSpec
from reportgen.inputs.formula.values import Value, from_series

_ALIAS_TOLERANCE = 1e-6


@dataclass(frozen=True)
class FrozenModel:
    """`model` has the rows that can be scored, and `unscored` accounts for the others, as:

      unseen_level {column, level}: the model has no coefficient for this level.
      unseen_combination {term}: the first fit had no rows like these, to estimate this term from.

    `values` are keyed as in `frozen_names`. `curves` has each part's smooths, summed. The
    `implied` factors have levels that the config does not list. `incomplete` rows lack a
    predictor, and `times` are the predictors that may move on from the first fit's range.
    """

    model: Model
    stored: FrozenValues
    values: Mapping[str, float]
    curves: Mapping[str, Array]
    unscored: Sequence[DroppedRows]
    implied: Sequence[str]
    incomplete: Sequence[DroppedRows]
    times: Collection[str]
    sizes: RowSizes | None
    horizon: Horizon | None = None

    @property
    def learnt(self) -> Learnt:
        """The levels and transforms, to which all of its designs are pinned."""
        return self.model.designs["m"].spec.learnt

    @property
    def smooth_columns(self) -> set[str]:
        return _smooth_columns(self.stored)

    def ranged(self) -> Iterator[tuple[str, Value, float, float]]:
        """Each predictor whose first range is known, with its values and that range."""
        frame = self.model.frame
        for column, (lower, upper) in self.stored.training.ranges.items():
            if column in frame and not (value := from_series(frame[column])).coded:
                yield column, value, lower, upper

    def beyond(self, widths: float) -> dict[str, Array]:
        """By predictor, any rows (n,) that lie so many `widths` of its first range outside it."""
        rows = {
            column: np.maximum(lower - x.data, x.data - upper) > widths * (upper - lower)
            for column, x, lower, upper in self.ranged()
            if column not in self.times
        }
        return {column: outside for column, outside in rows.items() if outside.any()}


def lacking_a_predictor(model: Model, dataset: Dataset) -> list[DroppedRows]:
    """The rows of the model's own `dataset` that have a response, and a gap elsewhere."""
    gaps = (entry for entry in dataset.own_dropped if entry.reason.code == "missing")
    return [e for e in gaps if e.reason.values["column"] not in model.response.variables]


def build_frozen(name: str, spec: FrozenModelSpec, config: Config, dataset: Dataset) -> FrozenModel:
    """Raises InputError if the values do not suit the formulas, or the rows do not."""
    stored, keys = _stored_for(name, spec, config, dataset)
    frame, others = rows_of(spec, dataset)
    baseline = FAMILIES[spec.family].spec.baseline
    formulas = {
        key: DesignSpec.of(f, frame, others, baseline=baseline)
        for key, f in spec.formulas().items()
    }
    with _reported(config.place(*keys, "coefficients"), dataset):
        learnt = _learnt(spec, stored, formulas, frame)
    unscored: list[DroppedRows] = []

    def designs_on(rows: pd.DataFrame) -> tuple[dict[str, Design], dict[str, Array]]:
        """Each part's design, and the sum of its smooths."""
        if not len(rows):
            raise InputError(_nothing_to_score(name, unscored, config))
        designs, curves, ordered = {}, {}, FAMILIES[spec.family].ordered
        for key, formula in formulas.items():
            part = PART_OF_KEY[key]
            with _reported(config.place("models", name, key), dataset):
                design, curves[part] = frozen_design(
                    formula, rows, config.labels, _curves_in(part, stored), ordered=ordered
                )
                designs[part] = with_response_read(design, spec, rows)
        return designs, curves

    for key, formula in formulas.items():
        with _reported(config.place("models", name, key), dataset):
            formulas[key] = formula.pinned_to(learnt)
            unseen = _unseen_levels(formulas[key], frame, config, dataset)
            frame = _without(frame, unseen, unscored)
    designs, curves = designs_on(frame)
    matrices = {part: design.matrix for part, design in designs.items()}
    strata = _strata_without_baselines(designs["m"], frame, stored, config, dataset, keys)
    kept = _without(frame, [*unseen_combinations(designs, matrices, stored), *strata], unscored)
    if len(kept) < len(frame):
        designs, curves = designs_on(kept)

    assert designs["m"].response is not None
    model = Model(name, spec, kept, designs["m"].response, designs, others)
    if problems := [
        *response_problems(model, config, dataset),
        *event_problems(model, stored, config, keys),
    ]:
        raise InputError(*problems)
    exempt = _smooth_columns(stored).union(stored.training.aliases)
    values = ValueReader(model, stored, exempt, config, keys).read()
    implied = [text for text in learnt.levels if text not in stored.levels]
    incomplete, times = lacking_a_predictor(model, dataset), time_columns(config, kept, designs)
    sizes = row_sizes(model, dataset)
    horizon = horizon_for(model, stored, config)
    return FrozenModel(
        model, stored, values, curves, unscored, implied, incomplete, times, sizes, horizon
    )


def _curves_in(part: str, stored: FrozenValues) -> list[FrozenCurve]:
    """One part's curves, without the part's prefix in their names."""
    prefix, prefixes = PREFIXES[part], tuple(filter(None, PREFIXES.values()))
    return [
        replace(curve, name=curve.name.removeprefix(prefix))
        for curve in _curves(stored)
        if (curve.name.startswith(prefix) if prefix else not curve.name.startswith(prefixes))
    ]


def _curves(stored: FrozenValues) -> list[FrozenCurve]:
    return [FrozenCurve(name, **dict(curve)) for name, curve in stored.smooths.items()]


def _smooth_columns(stored: FrozenValues) -> set[str]:
    return {column for curve in _curves(stored) for column in curve.column_names}


def _stored_for(
    name: str, spec: FrozenModelSpec, config: Config, dataset: Dataset
) -> tuple[FrozenValues, tuple[str, ...]]:
    """The values for these rows, and where they stand in the config."""
    if not spec.groups:
        return spec, ("models", name)
    place, group = config.place("models", name, "groups"), dataset.summary.reading.get("group")
    if group is None:
        message = f"Model {quote(name)} has values for each group, but the config has no `by`."
        raise InputError(Problem(message, place, "Name the column of the groups in `by`."))
    if group["value"] not in spec.groups:
        raise InputError(
            Problem(
                f"Model {quote(name)} was frozen without this group, so cannot score it.",
                place,
                f"It knows {listing(map(quote, spec.groups), 8)}. Freeze it again with this one.",
            )
        )
    return spec.groups[group["value"]], ("models", name, "groups", group["value"])


@contextmanager
def _reported(place: str, dataset: Dataset) -> Iterator[None]:
    try:
        yield
    except FormulaError as error:
        raise InputError(problem_of(error, place, dataset)) from None


def _learnt(
    spec: FrozenModelSpec,
    stored: FrozenValues,
    formulas: Mapping[str, DesignSpec],
    frame: pd.DataFrame,
) -> Learnt:
    learnt = Learnt(stored.levels, stored.transforms)
    roots = (root for formula in formulas.values() for root in formula.expressions)
    texts = {node.text for root in roots for node in root.walk()}
    for text in (text for text in stored.levels if text not in texts):
        fix = suggest(text, sorted(texts), "variables")
        raise FormulaError(f"`levels` names {quote(text)}, which is not in the formula.", fix)
    names = [name for key in COEFFICIENT_KEYS.values() for name in getattr(stored, key) or ()]
    names += [name for effects in stored.variances.values() for name in effects]
    pinned = [formula.pinned_to(learnt) for formula in formulas.values()]
    levels = {**implied_levels(pinned, names, stored.levels, frame), **stored.levels}
    response = formulas["formula"].formula.response_parts[0].text
    if FAMILIES[spec.family].ordered and response not in levels:
        levels[response] = implied_categories(stored.coefficients or ())
    return replace(learnt, levels=levels)


def _unseen_levels(
    formula: DesignSpec, frame: pd.DataFrame, config: Config, dataset: Dataset
) -> Iterator[tuple[Note, Array]]:
    for root in formula.expressions if len(frame) else ():
        for column, level, rows in unseen_levels(root, frame):
            shown = shown_unseen_level(config, dataset, level, frame.index[rows])
            yield Note("unseen_level", {"column": column, "level": shown}), rows


def _strata_without_baselines(
    design: Design,
    frame: pd.DataFrame,
    stored: FrozenValues,
    config: Config,
    dataset: Dataset,
    keys: Sequence[str],
) -> Iterator[tuple[Note, Array]]:
    given, strata = [*stored.baseline_survival], design.strata
    if given and (given == [ONE_STRATUM]) == bool(strata):
        message = "The baseline must be given for each stratum, or once if there are none."
        fix = "With strata(sex), write `baseline_survival: {female: 0.95, male: 0.9}`."
        raise InputError(Problem(message, config.place(*keys, "baseline_survival"), fix))
    for code, level in enumerate(strata.levels) if strata and given else ():
        if strata and level not in given:
            rows = strata.codes == code
            shown = shown_unseen_level(config, dataset, level, frame.index[rows])
            yield (
                Note("unseen_level", {"column": ", ".join(strata.variables), "level": shown}),
                rows,
            )


def unseen_combinations(
    designs: Mapping[str, Design], matrices: Mapping[str, Array], stored: FrozenValues
) -> Iterator[tuple[Note, Array]]:
    """A column that was a sum of others has no coefficient. Where it still is, it needs none.
    Each part's matrix starts with its design's columns, at the rows in question."""
    columns = {
        in_part(part, name): matrices[part][:, k]
        for part, design in designs.items()
        for k, name in enumerate(design.names)
    }
    for name, weights in stored.training.aliases.items():
        if columns.keys() >= {name, *weights}:
            parts = np.array([-columns[name], *(w * columns[n] for n, w in weights.items())])
            apart = np.abs(parts.sum(axis=0)) > _ALIAS_TOLERANCE * np.abs(parts).sum(axis=0)
            yield Note("unseen_combination", {"term": name}), apart


def _without(
    frame: pd.DataFrame, reasons: Iterable[tuple[Note, Array]], account: list[DroppedRows]
) -> pd.DataFrame:
    """The other rows. Each one that is left out joins the `account` under its first reason."""
    keep = np.ones(len(frame), bool)
    for reason, rows in reasons:
        if (left_out := rows & keep).any():
            account.append(DroppedRows(reason, sorted(set(source_rows(frame.index[left_out])))))
            keep &= ~left_out
    return frame if keep.all() else frame[keep]


def _nothing_to_score(name: str, unscored: Sequence[DroppedRows], config: Config) -> Problem:
    values = (entry.reason.values for entry in unscored)
    unseen = (v.get("term") or f"{quote(v['level'])} in {quote(v['column'])}" for v in values)
    return Problem(
        f"Model {quote(name)} can score none of the rows. It has not seen {listing(unseen, 5)}.",
        config.place("models", name, "levels"),
        "Check that the data are coded as they were for the first fit.",
    )
