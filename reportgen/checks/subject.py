"""What the checks know about the model that they check."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.checks.baselines import Baselines
from reportgen.checks.covariates import Covariate, binned, from_codes
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.empirical import Supplied
from reportgen.checks.replication.events.batches import LimitedBatch
from reportgen.checks.replication.frozen import Frozen
from reportgen.checks.replication.left_out import LeftOutBatch
from reportgen.checks.replication.sources import SIMULATORS, Simulator
from reportgen.checks.replication.stopping import first_count
from reportgen.core.arrays import Array
from reportgen.core.privacy import Coarsening
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.fitted import estimable_columns, total_offset
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.model import Model
from reportgen.engine.model.censored import strata_codes
from reportgen.engine.model.exposures import outcome_columns, person_time_columns
from reportgen.engine.model.frozen import FrozenModel
from reportgen.engine.model.identifiers import coarsening, hidden_columns, shown_levels
from reportgen.engine.model.study import Study
from reportgen.engine.model.supplied import SuppliedModel
from reportgen.inference.smooths import FittedSmooth, bends_df, fitted_smooths
from reportgen.inference.unit_search.shortlist import Shortlist
from reportgen.inputs.attachments.relatives import Relatives
from reportgen.inputs.config import Config
from reportgen.inputs.formula import Design, Response, factor_codes, quote_name
from reportgen.inputs.formula.indicators import indicator_sets
from reportgen.inputs.formula.values import as_numbers


@dataclass(frozen=True)
class Subject:
    """A model, known through the `source` of its replicates. The levels of `hidden_columns` are
    called by row."""

    config: Config
    source: Simulator | Supplied
    ids: pd.Series | None
    relatives: Relatives | None
    hidden_columns: set[str]
    shortlist: Shortlist = field(default_factory=Shortlist)
    _covariates: dict[tuple[str, str], Covariate] = field(default_factory=dict, init=False)

    @property
    def fitted(self) -> Fitted | None:
        """None for a model that is known only by its replicates."""
        return self.source.fitted if isinstance(self.source, Simulator) else None

    @property
    def _model(self) -> Model | SuppliedModel:
        return self.source.fitted.model if isinstance(self.source, Simulator) else self.source.model

    @property
    def frame(self) -> pd.DataFrame:
        """In the order of the batches' rows. A column that only a check names may have gaps."""
        return self._model.frame

    def column(self, name: str) -> pd.Series:
        """One of the frame's, or of the rest of the table if it is on the `shortlist`."""
        frame = self.frame
        return frame[name] if name in frame else self.shortlist.columns[name].loc[frame.index]

    @property
    def response(self) -> Response:
        return self._model.response

    @cached_property
    def counts(self) -> bool:
        return self._model.family.counts if isinstance(self._model, Model) else self._model.counts

    @cached_property
    def observed(self) -> Batch:
        return self.source.observed()

    @property
    def y(self) -> Array:
        return self.response.values

    @property
    def designs(self) -> Mapping[str, Design]:
        return self._model.designs

    @property
    def refits(self) -> bool:
        return self.source.target == "refit"

    @property
    def frozen(self) -> bool:
        """Whether `fitted` holds given values, and no estimates."""
        return isinstance(self.source, Frozen)

    @property
    def estimated(self) -> Fitted | None:
        """The fit, where there is one that a further term could improve."""
        return None if self.frozen else self.fitted

    @property
    def hides_modes(self) -> bool:
        """Supplied conditional replicates hold cluster effects that were fitted to the data. Even
        under a sound model, the data's residuals are then too small, and rise with the mean.
        They are too small beside a process's fitted values too, which can follow single rows."""
        if self.source.target != "conditional":
            return False
        follows_rows = any(design.processes for design in self.designs.values())
        return self.fitted is None or (follows_rows and not isinstance(self.observed, LeftOutBatch))

    @cached_property
    def binary(self) -> bool:
        if self.fitted:
            return self.fitted.model.family.has_trials and self.fitted.model.trials.max() == 1
        return self.counts and not self.observed.distribution.at_least(2).any()

    @property
    def censored(self) -> bool:
        """Whether `y` holds only stand-ins for some rows."""
        return self.response.censoring is not None

    @property
    def has_baseline(self) -> bool:
        return bool(self.fitted and self.fitted.structure.is_partial)

    @property
    def limited(self) -> bool:
        """Whether the replicates are of censored values, person-time or matched sets."""
        return isinstance(self.observed, LimitedBatch)

    @cached_property
    def baselines(self) -> Baselines | None:
        if not self.has_baseline:
            return None
        return Baselines(Grouping(strata_codes(self.designs["m"])), self.observed.weight[0])

    @property
    def ordered(self) -> bool:
        """Whether the response is the rank of a category."""
        return bool(self.response.categories)

    @property
    def transformed(self) -> bool:
        """Whether a measured response is a function of its column, such as log(y)."""
        discrete = self.counts or self.ordered
        return not discrete and self.response.name.strip("`") not in self.response.variables

    @property
    def plain_amounts(self) -> bool:
        """Whether a family for positive amounts could take the response as it stands."""
        return bool(not self.transformed and self.y.min() > 0)

    @property
    def has_spread(self) -> bool:
        """Whether a row's spread can be wrong in a way of its own, apart from its predictor."""
        return not (self.binary or self.ordered or self.person_time or self.has_baseline)

    @cached_property
    def person_time(self) -> set[str]:
        """The columns of an exposure that an event may end, and so a part of the response."""
        return person_time_columns(self.estimated.model) if self.estimated else set()

    @cached_property
    def _outcomes(self) -> set[str]:
        return outcome_columns(self.estimated.model) if self.estimated else set()

    @cached_property
    def exact_zeros(self) -> bool:
        """Whether zero has a probability of its own, as in counts or a Tweedie response."""
        if self.limited:
            return False
        if self.fitted:
            return self.fitted.model.family.has_zeros or bool(self.fitted.model.spec.hurdle)
        return self.counts or (isinstance(self.source, Supplied) and self.source.model.exact_zeros)

    @property
    def zero_part(self) -> bool:
        return bool(self.fitted and self.fitted.structure.likelihood.zero_part)

    @property
    def residual_df(self) -> int:
        """Rows, less the coefficients of the mean and zero parts and the variance parameters. A
        smooth counts by its effective degrees of freedom."""
        if self.fitted is None or self.frozen:
            return len(self.y)
        structure = self.fitted.structure
        dispersion = structure.bases["d"].size if "d" in structure.bases else 0
        bends = bends_df([smooth for smooth in self.smooths if smooth.block.part != "d"])
        spare = structure.rows - structure.size + dispersion + len(self.smooths) - bends
        return max(round(spare), 1)

    @property
    def draws_effects(self) -> bool:
        """Whether the model has latent values other than smooths, which replicates draw anew."""
        random = self.fitted.structure.random if self.fitted else None
        return bool(random and random.drawn)

    @cached_property
    def smooths(self) -> list[FittedSmooth]:
        return fitted_smooths(self.fitted) if self.fitted else []

    @cached_property
    def row_information(self) -> Array:
        """What a missing term's size is measured against, if that is less than the rows. With
        sparse counts or few events, a small share of a residual SD can be a large change."""
        if self.counts or self.has_baseline:
            return self.observed.weight[0]
        return 1 - self.observed.mass[0] if self.censored else np.ones(len(self.y))

    @cached_property
    def information(self) -> float:
        return float(min(len(self.y), self.row_information.sum()))

    def is_smoothed(self, column: str) -> bool:
        """Whether a smooth already gives the mean a free curve in this column."""
        return bool(self.designs) and column in self.designs["m"].smoothed

    def label(self, column: str) -> str:
        return self.config.labels.get(column, column)

    def in_model(self, column: str) -> bool:
        named = any(column in d.numerics or column in d.factors for d in self.designs.values())
        return named or column in self.indicators

    def _free(self, columns: Iterable[str]) -> tuple[str, ...]:
        return self.fitted.model.ties.free(columns) if self.fitted else tuple(columns)

    @cached_property
    def numerics(self) -> list[str]:
        """The numeric predictors. A stored square or product is a term in those behind it."""
        columns = (column for design in self.designs.values() for column in design.numerics)
        return [column for column in dict.fromkeys(columns) if self._free([column]) == (column,)]

    @cached_property
    def indicators(self) -> dict[str, tuple[tuple[str, ...], Array]]:
        """Numeric predictors with two values are checked as the factors that they stand for. Each
        has its columns and codes, under the column's name or, for several, their sum's."""
        sets = indicator_sets({column: as_numbers(self.frame[column]) for column in self.numerics})
        return {
            names[0] if len(names) == 1 else f"({' + '.join(map(quote_name, names))})": (names, c)
            for names, c in sets.items()
        }

    def columns_of(self, predictor: str) -> tuple[str, ...]:
        return self.indicators[predictor][0] if predictor in self.indicators else (predictor,)

    def predictors_in(self, columns: Iterable[str]) -> tuple[str, ...]:
        """What a term in these columns depends on, however the columns were prepared."""
        return tuple(dict.fromkeys(map(self._predictor_of, self._free(columns))))

    def _predictor_of(self, column: str) -> str:
        """The column itself, or the factor of which it is one level."""
        return next((k for k, (names, _) in self.indicators.items() if column in names), column)

    def identify(self, position: int) -> tuple[int, str | None]:
        """A row as the user knows it: its number in the source, and its ID if there is one."""
        row = int(self.frame.index[position])
        return row, None if self.ids is None or pd.isna(self.ids[row]) else str(self.ids[row])

    def coarsening(self, values: Array) -> Coarsening:
        """How outputs round these values, of which each row has one."""
        return coarsening(self.config, self.frame, values)

    def shown_levels(self, levels: Sequence[str], codes: Array) -> Sequence[str]:
        """What outputs call the levels of a grouping, given each row's code."""
        return shown_levels(self.config, levels, codes, self.frame.index)

    @cached_property
    def fitted_value(self) -> Covariate:
        """Without cluster effects: residuals rise with a cluster's mode in any mixed model."""
        mean = self.observed.mean[0]
        linked = mean
        if self.fitted:
            structure, predictors = self.fitted.structure, self.fitted.population_predictors
            if self.person_time:
                predictors = predictors._replace(m=predictors.m - total_offset(self.designs["m"]))
            if self.has_baseline:
                predictors = predictors._replace(m=predictors.m + self._between_strata)
            linked = predictors.m[0]
            mean = structure.likelihood.parameters(predictors).mu[0]
            if self.ordered:
                mean = structure.likelihood.distribution(predictors).moments[0][0]
        return binned("(fitted)", "Fitted value", linked, shown=mean, kind="fitted")

    @property
    def _between_strata(self) -> Array:
        """The part of the predictor that the engine leaves to the baselines, about its mean."""
        assert self.fitted is not None
        structure, model = self.fitted.structure, self.fitted.model
        basis, means = structure.bases["m"], model.designs["m"].matrix
        means = (means - estimable_columns(model, "m"))[:, list(basis.kept)]
        part = means @ basis.to_original @ self.fitted.fit.parameters[structure.places["m"]]
        return np.asarray(part - part.mean())

    def numeric_covariates(self, extra: Sequence[str] = ()) -> list[Covariate]:
        """The model's numeric predictors and offsets, then the `extra` columns."""
        continuous = [
            name for name in self.numerics if self._predictor_of(name) not in self.indicators
        ]
        covariates = [
            self._covariate(column, "numeric") for column in dict.fromkeys([*continuous, *extra])
        ]
        covariates = [covariate for covariate in covariates if covariate.name not in self._outcomes]
        covariates += () if self.person_time else self.offsets
        return [covariate for covariate in covariates if covariate.size > 1]

    def weights(self) -> list[Covariate]:
        """The weights that divide the variance, unless they are a predictor too."""
        model = self.fitted.model if self.fitted else None
        if not model or not model.weights_offset.any() or self.in_model(str(model.spec.weights)):
            return []
        return [self._covariate(str(model.spec.weights), "numeric")]

    def factors(self, extra: Sequence[str] = ()) -> list[Covariate]:
        in_formulas = [column for design in self.designs.values() for column in design.factors]
        names = dict.fromkeys([*in_formulas, *self.indicators, *extra])
        covariates = [self._covariate(c, "factor") for c in names if c not in self._outcomes]
        return [covariate for covariate in covariates if covariate.size > 1]

    def factor(self, column: str) -> Covariate:
        return self._covariate(column, "factor")

    @cached_property
    def offsets(self) -> list[Covariate]:
        offsets = self.designs["m"].offsets if self.designs else ()
        return [binned(o.expression, o.expression, o.values, kind="offset") for o in offsets]

    def _covariate(self, column: str, kind: str) -> Covariate:
        if column not in self.frame:
            names, codes = self.indicators[column]
            levels = ["none", *map(self.label, names)][codes.min() :]
            label = " / ".join(map(self.label, names))
            return from_codes(column, label, "factor", codes - codes.min(), levels)
        if (column, kind) not in self._covariates:
            label, series = self.label(column), self.frame[column]
            if kind == "factor":
                codes, names = factor_codes(series)
                shown = self.shown_levels(names, codes) if column in self.hidden_columns else names
                covariate = from_codes(column, label, "factor", codes, shown)
            else:
                covariate = binned(column, label, as_numbers(series))
            self._covariates[column, kind] = covariate
        return self._covariates[column, kind]

    @cached_property
    def mean_columns(self) -> Array:
        """The columns (p, n) whose coefficients absorb residuals, orthonormal in the weights."""
        columns = self.fitted.structure.bases["m"].columns if self.fitted else np.ones((1, 1))
        return self._orthonormal(np.broadcast_to(columns, (len(columns), len(self.y))))

    @cached_property
    def absorbing_columns(self) -> Array:
        """The same, with every column of the mean's smooths. Smoothing leaves part of the true
        curve in the data's residuals, and less in the replicates', whose truth is smoothed already.
        Only what lies outside the whole basis is alike in both."""
        if not self.designs or not (smooths := self.designs["m"].smooths):
            return self.mean_columns
        columns = np.vstack([self.mean_columns, *(smooth.matrix.T for smooth in smooths)])
        lengths = np.sqrt(columns**2 @ self.observed.weight[0])
        return self._orthonormal(columns / np.maximum(lengths, 1e-150)[:, None])

    def _orthonormal(self, columns: Array) -> Array:
        columns = self.baselines.centred(columns) if self.baselines else columns
        sizes, axes = np.linalg.eigh((columns * self.observed.weight[0]) @ columns.T)
        kept = sizes > 1e-10 * sizes.max(initial=0)
        return (axes[:, kept] / np.sqrt(sizes[kept])).T @ columns


def subject_of(study: Study, model: Fitted | FrozenModel | SuppliedModel) -> Subject:
    config = study.config
    source: Simulator | Supplied
    if isinstance(model, SuppliedModel):
        name, source = model.name, Supplied(model, config.seed)
    elif isinstance(model, FrozenModel):
        name, source = model.model.name, Frozen(model, first_count(config), config.seed)
    else:
        simulator = SIMULATORS[config.replication]
        name, source = model.model.name, simulator(model, first_count(config), config.seed)
    hidden = hidden_columns(config, study.dataset)
    dataset = study.dataset.of(name)
    shortlist = Shortlist.of(model, dataset, config) if isinstance(model, Fitted) else Shortlist()
    return Subject(config, source, dataset.ids, study.relatives.get(name), hidden, shortlist)
