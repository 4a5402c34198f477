"""What a reader must know to read one model's average effects, and why some are not given.

follows {column, sources}: a function of other predictors, which moves with them.
unknown_function {column, sources}: the same, but it could not be worked out at other values.
held {columns}: these cannot move alone, as the config says or their coding shows.
split {columns, of}: one number, stored as a column for each level of another.
dummies {columns, reference}: the 0/1 columns of one factor.
nested {column, outer}: its levels move with those of the outer factors.
amount {column, of}: a number that is zero in one level of another column, and moves with it.
in_offset {column}: a predictor that the offset has too, where it does not move.
level_apart {observed, fitted}: the model's average is far from the data's.
withheld {effects, why, columns}: `why` is apart (from the `columns`), unbounded, aliased, limit,
cramped, one_row, strata or unknown.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from reportgen.analysis.conclusions.scale import Scale
from reportgen.analysis.conclusions.tallies import is_of_interest
from reportgen.core.results import Note
from reportgen.inference.averages import fitted_average
from reportgen.inference.changes import Change, is_in_offset
from reportgen.inference.effects import beyond_the_data, has_ratios
from reportgen.inference.estimates import Estimates
from reportgen.inputs.config import Config

_FAR = 0.1  # as a share of the data's mean, or else of its standard deviation


def effect_notes(
    config: Config,
    estimates: Estimates,
    shown: Collection[Change],
    missing: Sequence[Change],
    tried: Collection[Change],
) -> Iterator[Note]:
    ties = estimates.fitted.model.ties
    if held := [*ties.held, *ties.effect_codes]:
        yield Note("held", {"columns": held})
    for each in (each for each in ties.followers.values() if each.column not in ties.held):
        if is_of_interest([each.column, *(sources := ties.free(each.sources))], config):
            code = "follows" if each.rule else "unknown_function"
            yield Note(code, {"column": each.column, "sources": list(sources)})
    for dummies in (each for group in ties.linked for each in group.dummies):
        if is_of_interest(columns := list(dummies.high), config) and ties.can_move(columns):
            yield Note("dummies", {"columns": columns, "reference": dummies.reference})
    for inner, outer in ties.nested.items():
        if is_of_interest([inner, *outer], config) and not {*outer} <= {*estimates.nuisance}:
            yield Note("nested", {"column": inner, "outer": list(outer)})
    for number, column in ties.amounts.items():
        if is_of_interest([number, column], config) and column not in ties.split:
            yield Note("amount", {"column": number, "of": column})
    for column in dict.fromkeys(change.column for change in shown):
        if is_in_offset(estimates.fitted.model, column):
            yield Note("in_offset", {"column": column})
    for column, numbers in ties.split.items():
        if is_of_interest([column, *numbers], config):
            yield Note("split", {"columns": numbers, "of": column})
    withheld = defaultdict(list)
    for change in missing:
        withheld[_why_withheld(config, estimates, change, tried)].append(change.label)
    for (why, *columns), labels in withheld.items():
        yield Note("withheld", {"effects": labels, "why": why, "columns": columns})
    if shown and not (
        estimates.fitted.structure.is_partial or estimates.fitted.model.family.censored
    ):
        yield from _level_note(estimates)


def _why_withheld(
    config: Config, estimates: Estimates, change: Change, tried: Collection[Change]
) -> tuple[str, ...]:
    if change not in tried and not estimates.conditional:
        return ("limit",)
    if contrast := (estimates.contrasts(list(tried)) or {}).get(change):
        return ("cramped" if contrast.cramped else "one_row",)
    return why_unsettled(estimates, change)


def why_unsettled(estimates: Estimates, change: Change) -> tuple[str, ...]:
    """Why it has no contrast, and then any columns that are to blame."""
    fitted = estimates.fitted
    if estimates.conditional:
        return ("strata",)
    if columns := beyond_the_data(fitted.model, change):
        return "apart", *columns
    designs = fitted.model.designs
    aliased = any(fitted.structure.bases[p].size < designs[p].matrix.shape[1] for p in designs)
    unbounded = any(each.unbounded for each in estimates.coefficients if each.part != "dispersion")
    return ("unknown" if aliased == unbounded else "aliased" if aliased else "unbounded",)


def _level_note(estimates: Estimates) -> Iterator[Note]:
    model = estimates.fitted.model
    values = model.response.values
    observed, fitted = values.sum() / model.ties.sizes.sum(), fitted_average(estimates.fitted)
    if abs(fitted - observed) > _FAR * (observed if has_ratios(model) else np.std(values)):
        observed, fitted = Scale.of(model).averages([float(observed), fitted])
        yield Note("level_apart", {"observed": observed, "fitted": fitted})
