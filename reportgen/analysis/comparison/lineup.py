"""Which models can be compared, and their fits on one set of rows and one scale.

Notes on the models that are kept apart, each with their names as `models`:
  not_comparable: they give densities and these give probabilities, or the reverse.
  other_point_masses: at an exact 0 or 1, the same holds.
  no_jacobian: a transformation between them and these has a slope of zero or infinity.
  not_both_ordinal: either they or these are ordinal.
  other_baselines: a partial likelihood is among them, and the other is whole or has other strata.
  other_frequencies: their rows stand for other numbers of units.
  too_few_shared {rows}: these and they cannot all be fitted to the `rows` that they share.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.analysis.comparison.nesting import (
    censored_alike,
    row_map,
    same_baselines,
    same_response,
)
from reportgen.analysis.comparison.transformations import ResponseOrigin, origin_of
from reportgen.core.errors import FitError, InputError
from reportgen.core.results import Note
from reportgen.engine.fitting import Fitted, fit_model
from reportgen.engine.fitting.fitted import by_quadrature
from reportgen.engine.model import Model
from reportgen.engine.model.study import Study
from reportgen.engine.model.update import update_model
from reportgen.inference.small_sample_aic import aicc, needs_aicc

# With fewer shared rows, AIC and the ratio tests say more about the refit than about the models.
_ROWS_PER_PARAMETER = 3


@dataclass(frozen=True)
class Lineup:
    """`fits` are the models' own, and `shared_fits` are by maximum likelihood on `rows`. Adding its
    `log_jacobians` entry puts a shared fit's log-likelihood on the scale of `response`. A model
    that could not be fitted is in `models` only. `related` has every model of the response,
    comparable or not."""

    response: str
    models: Sequence[Model]
    rows: pd.Index
    fits: Mapping[str, Fitted]
    shared_fits: Mapping[str, Fitted]
    log_jacobians: Mapping[str, float]
    related: Sequence[Model] = ()
    notes: Sequence[Note] = ()

    @property
    def names(self) -> list[str]:
        return [model.name for model in self.models]

    def log_likelihood(self, name: str) -> float:
        return self.shared_fits[name].fit.log_likelihood + self.log_jacobians[name]

    def parameters(self, name: str) -> int:
        return self.shared_fits[name].parameter_count

    def aic(self, name: str) -> float:
        return 2 * self.parameters(name) - 2 * self.log_likelihood(name)

    @property
    def criterion(self) -> Literal["aic", "aicc"]:
        """AICc where observations are few for the largest model, if every model has one."""
        fits = self.shared_fits.values()
        return (
            "aicc"
            if any(map(needs_aicc, fits)) and all(aicc(fit) is not None for fit in fits)
            else "aic"
        )

    def scores(self, criterion: str) -> dict[str, float]:
        """Each shared fit's AIC, or its AICc."""
        return {
            name: corrected - 2 * self.log_jacobians[name]
            if criterion == "aicc" and (corrected := aicc(fit)) is not None
            else self.aic(name)
            for name, fit in self.shared_fits.items()
        }


def line_up(study: Study, fits: Mapping[str, Fitted]) -> list[Lineup]:
    """Every model with a formula is in one lineup. `fits` are those that could be fitted."""
    models = [model for model in study.models.values() if isinstance(model, Model)]
    origins = {model.name: origin_of(study, model) for model in models}
    scalable = {name for name, origin in origins.items() if origin.log_jacobian is not None}

    def related(first: Model, second: Model) -> bool:
        return _same_origin(first, second, origins)

    def comparable(first: Model, second: Model) -> bool:
        if first.spec.frequencies != second.spec.frequencies or not same_baselines(first, second):
            return False
        if first.family.spec.baseline:
            return first.spec.family == second.spec.family and _alike(first, second)
        if first.family.ordered or second.family.ordered:
            return first.family.ordered == second.family.ordered and _alike(first, second)
        if first.family.counts != second.family.counts or _other_masses(first, second):
            return False
        if not first.family.counts and {first.name, second.name} <= scalable:
            return related(first, second) or _alike(first, second)
        return _alike(first, second)

    lineups = []
    for group in _classes(models, comparable):
        for lineup in _workable(study, group, fits):
            kin = [m for m in models if m.name in lineup.names or related(m, lineup.models[0])]
            lineups.append(replace(lineup, related=kin, notes=list(_apart(lineup, group, kin))))
    return sorted(lineups, key=lambda lineup: list(study.models).index(lineup.names[0]))


def _classes(models: Sequence[Model], belong: Callable[[Model, Model], bool]) -> list[list[Model]]:
    classes: list[list[Model]] = []
    for model in models:
        joined = next((group for group in classes if all(belong(m, model) for m in group)), None)
        if joined is None:
            classes.append([model])
        else:
            joined.append(model)
    return classes


def _other_masses(first: Model, second: Model) -> bool:
    """Whether one gives a probability to some row to which the other gives a density."""
    order = row_map(first, second)
    return bool(np.any(first.at_point_mass[order[order >= 0]] != second.at_point_mass[order >= 0]))


def _alike(first: Model, second: Model) -> bool:
    if (row_map(first, second) < 0).all():
        return first.response.name == second.response.name
    return same_response(first, second)


def _same_origin(first: Model, second: Model, origins: Mapping[str, ResponseOrigin]) -> bool:
    order, one, other = row_map(first, second), origins[first.name], origins[second.name]
    if (order < 0).all():
        return one.name == other.name
    if first.family.has_trials and second.family.has_trials:
        return same_response(first, second)
    is_same = np.array_equal(one.values[order[order >= 0]], other.values[order >= 0])
    return is_same and censored_alike(first, second)


def _shared_rows(models: Sequence[Model]) -> pd.Index:
    return reduce(pd.Index.intersection, (model.frame.index for model in models))


def _has_subgroup(models: Sequence[Model]) -> bool:
    """Whether two models would be compared on fewer rows because of a third one's filter."""
    parts = _classes(models, lambda a, b: a.spec.filter == b.spec.filter)
    rows = len(_shared_rows(models))
    return any(len(part) > 1 and len(_shared_rows(part)) > rows for part in parts)


def _workable(study: Study, models: Sequence[Model], fits: Mapping[str, Fitted]) -> list[Lineup]:
    """One lineup if the shared rows allow it. Otherwise the models part by their filters, and
    after that the ones with the fewest rows are set aside."""
    if not _has_subgroup(models) and (lineup := _on_shared_rows(study, models, fits)):
        return [lineup]
    parts = _classes(models, lambda a, b: a.spec.filter == b.spec.filter)
    if len(parts) == 1:
        rows = min((m for m in models if m.name in fits), key=lambda m: len(m.frame)).frame.index
        fewest = {m.name for m in models if m.frame.index.symmetric_difference(rows).empty}
        parts = _classes(models, lambda a, b: (a.name in fewest) == (b.name in fewest))
    if len(parts) == 1:
        parts = [[model] for model in models]
    return [lineup for part in parts for lineup in _workable(study, part, fits)]


def _on_shared_rows(
    study: Study, models: Sequence[Model], fits: Mapping[str, Fitted]
) -> Lineup | None:
    full_fits = {model.name: fits[model.name] for model in models if model.name in fits}
    rows = _shared_rows([fitted.model for fitted in full_fits.values()] or models[:1])
    larger = [fitted for fitted in full_fits.values() if len(fitted.model.frame) > len(rows)]
    # A small table stays comparable while it keeps half of its rows.
    if any(
        len(rows) < min(_ROWS_PER_PARAMETER * f.structure.size, f.structure.rows / 2)
        for f in larger
    ):
        return None
    shared = {name: fitted.by_likelihood for name, fitted in full_fits.items()}
    try:
        for model in (fitted.model for fitted in larger):
            dataset = study.dataset.of(model.name).restricted(rows)
            restricted = update_model(study, model, dataset=dataset)
            shared[model.name] = fit_model(restricted).by_likelihood
    except (InputError, FitError):
        return None
    shared = _on_equal_terms(shared)
    refitted = [fitted.model for fitted in shared.values()]
    if all(same_response(refitted[0], model) for model in refitted):
        response = (refitted or models)[0].response.name
        return Lineup(response, models, rows, full_fits, shared, dict.fromkeys(shared, 0.0))
    origins = {model.name: origin_of(study, model) for model in refitted}
    jacobians = {n: j for n, origin in origins.items() if (j := origin.log_jacobian) is not None}
    if len(jacobians) < len(origins) or not all(
        not model.family.discrete and _same_origin(refitted[0], model, origins)
        for model in refitted
    ):
        return None
    return Lineup(origins[refitted[0].name].name, models, rows, full_fits, shared, jacobians)


def _on_equal_terms(fits: Mapping[str, Fitted]) -> dict[str, Fitted]:
    """By maximum likelihood, since restricted likelihoods with different fixed terms do not
    compare. If one model needs quadrature, Laplace's error would count against the others."""
    by_likelihood = {name: fitted.by_likelihood for name, fitted in fits.items()}
    if any(fitted.structure.points > 1 for fitted in by_likelihood.values()):
        return {name: by_quadrature(fitted) for name, fitted in by_likelihood.items()}
    return by_likelihood


def _apart(lineup: Lineup, comparable: Sequence[Model], related: Sequence[Model]) -> Iterator[Note]:
    if others := [model for model in comparable if model.name not in lineup.names]:
        rows = len(_shared_rows(comparable))
        names, filtered = [m.name for m in others], _has_subgroup(comparable)
        yield Note("too_few_shared", {"models": names, "rows": rows, "filtered": filtered})
    counts, seen = lineup.models[0].family.counts, {model.name for model in comparable}
    rest = [model for model in related if model.name not in seen]
    frequencies = lineup.models[0].spec.frequencies
    if names := [model.name for model in rest if model.spec.frequencies != frequencies]:
        yield Note("other_frequencies", {"models": names})
        rest = [model for model in rest if model.name not in names]
    if names := [model.name for model in rest if not same_baselines(model, lineup.models[0])]:
        yield Note("other_baselines", {"models": names})
        rest = [model for model in rest if model.name not in names]
    if names := [m.name for m in rest if m.family.ordered != lineup.models[0].family.ordered]:
        yield Note("not_both_ordinal", {"models": names})
        rest = [model for model in rest if model.name not in names]
    if names := [model.name for model in rest if model.family.counts != counts]:
        yield Note("not_comparable", {"models": names})
    rest = [model for model in rest if not (counts or model.family.counts)]
    if names := [m.name for m in rest if any(_other_masses(m, member) for member in lineup.models)]:
        yield Note("other_point_masses", {"models": names})
    if names := [model.name for model in rest if model.name not in names]:
        yield Note("no_jacobian", {"models": names})
