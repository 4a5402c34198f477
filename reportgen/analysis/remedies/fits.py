"""Candidate models, built from config keys and put on one scale of likelihood."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.analysis.remedies.budget import work_of_a_row
from reportgen.analysis.remedies.moves.move import Move
from reportgen.analysis.remedies.other_columns import with_columns
from reportgen.analysis.remedies.quick_fit import quick_fit
from reportgen.core.approximations import Approximations
from reportgen.core.errors import FitError, InputError, breakdown_as_fit_error
from reportgen.engine.fitting import Fitted, fit_model
from reportgen.engine.model import Model
from reportgen.engine.model.study import Study
from reportgen.engine.model.update import Keys, keys_of, with_keys
from reportgen.inputs.data import Dataset
from reportgen.inputs.formula import RandomTerm, parse_formula
from reportgen.inputs.formula.design import Strata

# A table with more rows gets its quick fits on about this many.
_ROWS_PER_PARAMETER = 3


@dataclass(frozen=True, eq=False)
class FullFit:
    """A candidate that has been fitted in full. Its `criterion` compares with any other's."""

    keys: Keys
    fitted: Fitted
    criterion: float


class Ranking(NamedTuple):
    """What a quick fit says of a candidate. Its `criterion` compares only with others like it."""

    criterion: float
    parameters: int
    work: int


@dataclass(frozen=True)
class CandidateFits:
    """Fits changed forms of the model `start`, on its rows. With `all_rows` its quick fits use
    every one of them, however many there are."""

    study: Study
    start: Fitted
    all_rows: bool = False
    _fitted: dict[str, FullFit | None] = field(default_factory=dict)

    @cached_property
    def first(self) -> FullFit:
        return self._full_fit(keys_of(self.start.model), self.start)

    def fitted(self, keys: Keys) -> FullFit | None:
        """As the same keys would be fitted in a config. None where they cannot be."""
        name = repr(sorted(keys.items()))
        if name not in self._fitted:
            self._fitted[name] = None
            with suppress(InputError, FitError):
                model = self._model(keys, self.dataset)
                self._fitted[name] = self._full_fit(keys, fit_model(model))
        return self._fitted[name]

    def after(self, move: Move, current: FullFit) -> FullFit | None:
        return self.fitted(keys) if (keys := move.applied_to(current.keys)) else None

    def ranking(self, keys: Keys, near: FullFit) -> Ranking | None:
        with suppress(InputError, FitError), breakdown_as_fit_error():
            model = self._model(keys, self.sample)
            if quick := quick_fit(model, near.fitted.by_likelihood):
                size = quick.structure.size
                most = max(len(model.frame) / _ROWS_PER_PARAMETER, self.start.structure.size + 1)
                if size <= most:
                    criterion = self._criterion(model, quick.log_likelihood, size)
                    return Ranking(criterion, size, work_of_a_row(quick.structure))
        return None

    @property
    def _share(self) -> float:
        return Approximations.for_size(len(self.start.model.frame)).remedy_sample_share

    @property
    def is_sampled(self) -> bool:
        return self._share < 1 and not (self.all_rows or self.start.model.spec.frequencies)

    @cached_property
    def sample(self) -> Dataset:
        """Whole strata or clusters where there are many, so that they keep their size. The
        choice follows the canonical order of the rows, and so not the file's."""
        model = self.start.model
        if not self.is_sampled:
            return self.dataset
        share = self._share
        strata = model.designs["m"].strata
        groupings: list[Strata | RandomTerm] = [*filter(None, [strata]), *model.designs["m"].random]
        many = [term for term in groupings if share * len(term.levels) >= 30]
        units = many[0].codes if many else np.arange(len(model.frame))
        chosen = np.random.default_rng(self.study.config.seed).random(units.max() + 1) < share
        return self.dataset.restricted(pd.Index(model.frame.index[chosen[units]]))

    @property
    def dataset(self) -> Dataset:
        return self.study.dataset.of(self.start.model.name)

    def _model(self, keys: Keys, dataset: Dataset) -> Model:
        dataset = with_columns(dataset, parse_formula(keys["formula"]).variables)
        return with_keys(self.study, self.start.model, keys, dataset)

    def _full_fit(self, keys: Keys, fitted: Fitted) -> FullFit:
        log_likelihood = fitted.by_likelihood.fit.log_likelihood
        criterion = self._criterion(fitted.model, log_likelihood, fitted.parameter_count)
        return FullFit(keys, fitted, criterion)

    def _criterion(self, model: Model, log_likelihood: float, parameters: int) -> float:
        """AICc (Hurvich and Tsai 1989), of a density for the response.

        A probability at zero is spread up to the least positive value. For counts, that and every
        other cell is one wide.
        """
        if masses := model.at_point_mass.sum():
            values = model.response.values
            log_likelihood -= masses * np.log(values[values > 0].min())
        spare = max(len(model.frame) - parameters - 1, 1)
        return float(2 * parameters * (1 + (parameters + 1) / spare) - 2 * log_likelihood)
