"""Which jackknife judges which quantity: the model's own, or one over units that it lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.parallel import Workers
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.model.study import Study
from reportgen.inference.cells import cell_units, without_each_trial
from reportgen.inference.covariance import estimate_count, wald_covariance
from reportgen.inference.jackknife import (
    Jackknife,
    LeaveOneOut,
    Linearised,
    jackknife,
    leave_one_out,
)
from reportgen.inference.unit_search.discovery import Discovery
from reportgen.inference.unit_search.predictors import Predictor
from reportgen.inference.unit_search.search import missing_units
from reportgen.inference.units import Units, independent_units, outermost, pearson_residuals

_NOTABLE_SHARE = 0.1  # of a quantity's variance
# As a mean square change in the linear predictor: about ten clumps, in one of two arms.
_FEW_CLUMPS = 0.05


@dataclass(frozen=True, eq=False)
class Exposure:
    """A predictor that is judged over units which the model lacks. For a quantity's gradient g,
    the squares of g @ `share` add up to the variance that comes from this predictor's terms.
    Units that are `guessed` may widen the model's interval, but never narrow it."""

    predictor: Predictor
    discoveries: Sequence[Discovery]
    jackknife: Jackknife
    share: Array
    guessed: bool = False


@dataclass(frozen=True, eq=False)
class Robust:
    """`modelled` is over the units that the model or its checks name. A quantity that draws on an
    exposed predictor is judged over that one's units. So is one that draws on the response's
    `level`, as a mean does, where that gives it an interval. The `guesses` judge nothing: they are
    the exposures that there would be if the config named the units that were only guessed."""

    modelled: Jackknife
    exposures: Sequence[Exposure] = ()
    level: Array | None = None
    covariance: Array | None = None
    guesses: Sequence[Exposure] = ()

    @classmethod
    def of(cls, study: Study, fitted: Fitted, workers: Workers, *, search: bool = True) -> "Robust":
        name = fitted.model.name
        named = independent_units(fitted, study.config, study.relatives.get(name))

        @cache
        def without_each(units: Units) -> LeaveOneOut:
            if units.are_trials:
                return without_each_trial(fitted, units)
            return leave_one_out(fitted, units, workers, sampled=units not in (*named, *lone))

        @cache
        def over(*units: Units) -> Jackknife:
            plain = jackknife(fitted, [without_each(each) for each in units], workers)
            if fitted.structure.jeffreys:  # no unit moves what the penalty alone holds in place
                return replace(plain, floor=wald_covariance(fitted), floor_df=np.inf)
            if units[0].kind == "row" and (floor := _floor_of_clumps(fitted)) is not None:
                return replace(plain, floor=floor, floor_df=np.inf)
            # Units that were found because they may widen an interval should never narrow it.
            are_found = not study.config.design.units and not {*units} <= {*named}
            return replace(plain, floor=_floor(fitted, plain)) if are_found else plain

        missing = (
            missing_units(fitted, study.dataset.of(name), study.config, named) if search else {}
        )
        # With one unit at each level, no other is like the one that is left out.
        lone = [d.units for each in missing.values() for d in each if d.why == "unreplicated"]
        by_rows = not missing and named[0].kind == "row"
        if by_rows and (trials := cell_units(fitted, study.dataset.of(name), study.config)):
            named = [trials]
        if not missing:
            return cls(over(*named))
        covariance = wald_covariance(fitted)

        @cache
        def only_widening(*units: Units) -> Jackknife:
            return replace(over(*units), floor=covariance, floor_df=np.inf)

        exposures, as_if_named = [], []
        for predictor, discoveries in missing.items():
            units = outermost([*(each.units for each in discoveries), *named])
            share = _root(_term_part(fitted, predictor), covariance)
            exposure = Exposure(predictor, discoveries, over(*units), share)
            if not all(each.is_guess for each in discoveries if each.units in units):
                exposures.append(exposure)
                continue
            as_if_named.append(exposure)
            # Pairs can only sharpen a comparison, so a guess at them is not acted on.
            if widening := [each for each in discoveries if each.why != "paired"]:
                units = outermost([*(each.units for each in widening), *named])
                exposures.append(Exposure(predictor, widening, only_widening(*units), share, True))
        robust = cls(
            over(*named), exposures, _root(_level_part(fitted, "m"), covariance), covariance
        )
        return replace(robust, guesses=as_if_named)

    @property
    def clusterings(self) -> list[LeaveOneOut]:
        jackknives = [self.modelled, *(each.jackknife for each in self.exposures)]
        return list(dict.fromkeys(c for each in jackknives for c in each.clusterings))

    def over(self, gradients: Array) -> Jackknife:
        """The one for these quantities (k, estimates) together."""
        options, widths = self._widths(gradients)
        return options[int(widths.max(axis=1).argmax())]

    def is_over_missing_units(self, gradients: Array) -> bool:
        """Whether they are judged over units that the model lacks, and that are no guess."""
        known = [each.jackknife for each in self.exposures if not each.guessed]
        return bool(known) and self.over(gradients) in known

    def for_quantity(self, quantity: Linearised) -> Jackknife:
        return self.over(quantity.guiding_gradient[None])

    def errors_and_dfs(self, gradients: Array) -> tuple[Array, Array]:
        options, widths = self._widths(gradients)
        (errors, dfs), choices = np.empty((2, len(gradients))), widths.argmax(axis=0)
        for k in np.unique(choices):
            errors[choices == k], dfs[choices == k] = options[k].errors_and_dfs(
                gradients[choices == k]
            )
        return errors, dfs

    def _widths(self, gradients: Array) -> tuple[list[Jackknife], Array]:
        """Each jackknife's claim to each quantity, which is its variance where it bears on that."""
        options = list(dict.fromkeys([self.modelled, *(e.jackknife for e in self.exposures)]))
        widths = np.full((len(options), len(gradients)), -2.0)
        widths[0] = -1
        if self.covariance is None or self.level is None:
            return options, widths
        least = _NOTABLE_SHARE * np.vecdot(gradients @ self.covariance, gradients)
        of_level = np.sum((gradients @ self.level) ** 2, axis=1) > least
        for k, option in enumerate(options[1:], start=1):
            shares = (e.share for e in self.exposures if e.jackknife is option)
            exposed = np.any([np.sum((gradients @ s) ** 2, axis=1) > least for s in shares], axis=0)
            variances = np.max([each.variances(gradients) for each in option.clusterings], axis=0)
            bears = exposed | (of_level & np.isfinite(variances))
            widths[k] = np.where(bears, variances, -2)
        return options, widths


def _floor(fitted: Fitted, over: Jackknife) -> Array:
    """The model's covariance. Where the model omits its clusters' levels, those inflate it for a
    comparison within the clusters, so only what lies between them is kept."""
    covariance, basis = wald_covariance(fitted), fitted.structure.bases["m"]
    fewest, place = over.clusterings[0], fitted.structure.places["m"]
    if fewest.units.kind != "cluster" or fewest.between or basis.columns.shape[1] == 1:
        return covariance
    grouping, between = Grouping(fewest.units.codes), np.eye(len(covariance))
    sums = grouping.sum(basis.columns) / basis.unit
    between[place, place] = sums / grouping.counts @ sums.T / fitted.structure.rows
    return between @ covariance @ between


def _floor_of_clumps(fitted: Fitted) -> Array | None:
    """What overdispersion adds to a Poisson model's covariance, where that rests on a few clumps of
    events. An arm that happened to get none of the large counts varies too little to show it."""
    structure, model = fitted.structure, fitted.model
    plain = structure.random is None and model.designs.keys() == {"m"} and not fitted.fit.flat.size
    spare = structure.rows - structure.size
    if not (plain and spare > 0 and model.family.spec.canonical_link == model.spec.link == "log"):
        return None
    residuals = pearson_residuals(fitted, fitted.predictors)
    # Clumps add no more than the events that share an event's row. A lone event in a moment of
    # person-time has a vast residual, but is no clump.
    events = model.response.values
    excess = min(residuals @ residuals / spare - 1, events @ (events - 1) / max(events.sum(), 1))
    variances, axes = np.linalg.eigh(excess * wald_covariance(fitted))
    few = variances > _FEW_CLUMPS
    return axes[:, few] * variances[few] @ axes[:, few].T if few.any() else None


def _level_part(fitted: Fitted, part: str) -> Array:
    """The projection (E, E) of a gradient on the average linear predictor."""
    structure = fitted.structure
    basis, place = structure.bases[part], structure.places[part]
    projection = np.zeros((estimate_count(structure),) * 2)
    means = basis.columns.mean(axis=1)
    projection[place, place] = np.outer(means / basis.unit**2, means)
    return projection


def _term_part(fitted: Fitted, predictor: Predictor) -> Array:
    """The same on a predictor's own coefficients, with every column measured from its mean."""
    structure = fitted.structure
    basis, place = structure.bases[predictor.part], structure.places[predictor.part]
    chosen = np.isin(basis.kept, predictor.places)
    projection = np.zeros((estimate_count(structure),) * 2)
    projection[place, place] = (
        np.linalg.inv(basis.to_original)[:, chosen] @ basis.to_original[chosen]
    )
    start = structure.size
    for smooth in structure.random.smooths if structure.random else ():
        penalised = np.arange(start, start := start + smooth.term.matrix.shape[1])
        if set(predictor.columns) == set(smooth.term.variables):
            projection[penalised, penalised] = 1
    return projection - _level_part(fitted, predictor.part) @ projection


def _root(projection: Array, covariance: Array) -> Array:
    variances, axes = np.linalg.eigh(projection @ np.nan_to_num(covariance) @ projection.T)
    kept = variances > 1e-12 * variances.max()
    return axes[:, kept] * np.sqrt(variances[kept])
