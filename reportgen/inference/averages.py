"""A model's expected response with some columns set, averaged over its rows.

This is standardisation, or the g-formula (Robins 1986). Rows count by their trials, and keep their
own offsets and cluster effects. Where an exposure is set, the average is a rate, and they count by
the exposure that they had. Only the design's columns that a setting moves are worked out again,
once for each pattern of what they interact with.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.engine.fitting import Fitted
from reportgen.engine.model.censored import strata_codes
from reportgen.engine.model.follow_up import counted_rows
from reportgen.engine.model.ties import Mixture
from reportgen.inference.changes import Shift, has_rates, only_modifies, terms_with
from reportgen.inference.clusters import ClusterPosterior
from reportgen.inference.delta_method import Estimand
from reportgen.inference.intervals import Intervals
from reportgen.inference.new_rows import (
    RELATIVE,
    Predicted,
    PredictionRows,
    average_rows,
    columns_at,
    effect_columns,
    in_own_clusters,
    measured_from,
    point_estimates,
    relative_quantity,
    with_cluster_effects,
)
from reportgen.inference.predictions import linearise, predict
from reportgen.inputs.formula import Columns

_PATTERNS_AT_ONCE = 20_000  # for which a design's columns are worked out


@dataclass(frozen=True)
class Average:
    """`estimand` has the one average, which is NaN if it needs an aliased term.

    The rest tells whether the data can support it. `columns` (patterns, moved) are those of the
    mean that the setting moves, for patterns with these `shares` of the data, and
    `to_coefficients` (moved, estimates) gives their coefficients.
    """

    estimand: Estimand
    columns: Array
    shares: Array
    to_coefficients: Array


class AverageResponse:
    """Over the `chosen` rows of one fit, or over all. For a function of several averages, from one
    set of rows or from several, stack their estimands and `map` it. Odds, hazards and times are
    averaged as their logarithms, so that their ratio is conditional, as a coefficient's is. They
    stand in for a mean that the model lacks, and are then relative to the average row's."""

    def __init__(
        self, intervals: Intervals, chosen: Array | None = None, predicted: Predicted = "mean"
    ) -> None:
        fitted = intervals.fitted
        model, relative = fitted.model, relative_quantity(fitted.model)
        chosen = np.arange(fitted.structure.rows) if chosen is None else chosen
        self.chosen = chosen[counted_rows(model)[chosen]]
        predicted = (relative or predicted) if predicted == "mean" else predicted
        self._origins = None
        if relative and predicted in RELATIVE:
            self._origins = average_rows(fitted)[strata_codes(model.designs["m"])[self.chosen]]
        self._rows = replace(in_own_clusters(fitted, self.chosen), predicted=predicted)
        self._estimates = point_estimates(fitted)
        clusterings = intervals.jackknife.clusterings if intervals.jackknife else ()
        self._refits = {
            clustering: self._estimates + clustering.shifts[clustering.influential]
            for clustering in clusterings
        }
        self._setters: dict[tuple[frozenset[str], frozenset[str]], _Setter] = {}

    @np.errstate(all="ignore")
    def at(self, mixture: Mixture) -> Average:
        """`model.ties.mixture` says what it is to give some columns certain values. Raises
        FormulaError where a term has no value there."""
        setter, estimates = self._setter(mixture[0][1]), self._estimates
        by_row, gradient = np.zeros(len(self.chosen)), np.zeros(len(estimates))
        left_out = {
            clustering: np.zeros((1, len(refits))) for clustering, refits in self._refits.items()
        }
        moved, mean_columns = setter.moved["m"], np.zeros((1, 1))
        row_shares = np.zeros(len(self.chosen))
        for share, values in mixture:
            columns = setter.columns_at(values)
            weights, rows = self._weighted(setter, columns, share)
            rows = self._in_strata_like(values, rows)
            row_shares += weights
            prediction = linearise(estimates, rows)
            by_row += weights * prediction.values
            gradient += prediction.gradient_of_sum(weights)
            for clustering, refits in self._refits.items():
                left_out[clustering] += [weights @ predict(refit, rows) for refit in refits]
            mean_columns = mean_columns + share * columns["m"].matrix[:, moved]
        clusters = (block.term.codes for block in setter.sloped)
        without = [self._without_each(codes, by_row, row_shares)[None] for codes in clusters]
        estimand = Estimand(by_row.sum(keepdims=True), gradient[None], left_out, without)
        return Average(
            estimand.map(np.exp) if self._rows.predicted in RELATIVE else estimand,
            mean_columns,
            np.bincount(setter.patterns, row_shares),
            self._rows.linear["m"].to_coefficients[moved],
        )

    def _in_strata_like(self, values: Mapping[str, Any], rows: PredictionRows) -> PredictionRows:
        """A column that was matched on is set for the whole stratum, and so for its average row."""
        model = self._rows.fitted.model
        matched = {name: value for name, value in values.items() if only_modifies(model, name)}
        if self._origins is None or not 0 < len(matched) < len(values):
            return rows
        setter = self._setter(matched)
        moved = setter.weighted_rows(setter.columns_at(matched), 1)[1].linear["m"].columns
        return measured_from(rows, moved - self._rows.linear["m"].columns)

    def weighted_rows(self, mixture: Mixture) -> list[tuple[Array, PredictionRows]]:
        """What `at` averages, with each row's weight, to be predicted at other parameters."""
        setter = self._setter(mixture[0][1])
        return [self._weighted(setter, setter.columns_at(each), share) for share, each in mixture]

    @np.errstate(all="ignore")
    def at_each(self, mixtures: Sequence[Mixture]) -> tuple[Array, Array]:
        """The averages (k,) and their Jacobian alone, far more quickly than by `at`. An empty
        mixture has NaN."""
        means = np.array([0 if mixture else np.nan for mixture in mixtures], dtype=float)
        jacobian = np.zeros((len(mixtures), len(self._estimates)))
        by_names: dict[frozenset[str], list[tuple[int, float, Mapping[str, Any]]]] = {}
        for k, mixture in enumerate(mixtures):
            for share, values in mixture:
                by_names.setdefault(frozenset(values), []).append((k, share, values))
        for entries in by_names.values():
            setter = self._setter(entries[0][2])
            size = max(_PATTERNS_AT_ONCE // (setter.patterns.max() + 1), 1)
            for batch in (entries[first : first + size] for first in range(0, len(entries), size)):
                columns = setter.columns_at(*(values for _, _, values in batch))
                for place, (k, share, _) in enumerate(batch):
                    weights, rows = self._weighted(setter, columns, share, place)
                    prediction = linearise(self._estimates, rows)
                    means[k] += weights @ prediction.values
                    jacobian[k] += prediction.gradient_of_sum(weights)
        if self._rows.predicted in RELATIVE:
            return np.exp(means), np.exp(means)[:, None] * jacobian
        return means, jacobian

    def _weighted(
        self, setter: "_Setter", columns: Mapping[str, Columns], share: float, setting: int = 0
    ) -> tuple[Array, PredictionRows]:
        weights, rows = setter.weighted_rows(columns, share, setting)
        return weights, rows if self._origins is None else measured_from(rows, self._origins)

    def _setter(self, values: Mapping[str, Any]) -> "_Setter":
        shifted = frozenset(name for name, value in values.items() if isinstance(value, Shift))
        if (key := (frozenset(values), shifted)) not in self._setters:
            self._setters[key] = _Setter(self._rows, self.chosen, *key)
        return self._setters[key]

    def _without_each(self, clusters: Array, by_row: Array, row_shares: Array) -> Array:
        """The average over the other clusters' rows. `by_row` has each row's part in the whole."""
        amounts, shares = (
            np.bincount(clusters[self.chosen], values, clusters.max() + 1)
            for values in (by_row, row_shares)
        )
        return (by_row.sum() - amounts) / (1 - shares)


def fitted_average(fitted: Fitted) -> float:
    """The average at the rows' own values."""
    rows = in_own_clusters(fitted, np.arange(fitted.structure.rows))
    return float(np.average(predict(point_estimates(fitted), rows), weights=rows.trials))


class _Setter:
    """Sets the same few columns of the data in the `chosen` rows, to whatever values. The
    `shifted` ones move from each row's own. An offset moves only with a column of no term.

    `moved` has each part's columns that change, and `patterns` (n,) number the rows that are alike
    in those. Where the setting moves a random slope, each cluster moves by its own, and that term
    is `sloped`. In a linear model the slopes average zero in the long run, so they are left out and
    the effect is the coefficient's.
    """

    def __init__(
        self, rows: PredictionRows, chosen: Array, names: frozenset[str], shifted: frozenset[str]
    ) -> None:
        self._rows, self._chosen, self._names = rows, chosen, names
        model, structure, ties = rows.fitted.model, rows.fitted.structure, rows.fitted.model.ties
        self._changing = changing = {
            *names,
            *(follower.column for follower in ties.following(names)),
        }
        has_slope = bool(changing & ties.slope_columns) and not structure.is_gaussian
        blocks = structure.random.blocks if structure.random and has_slope else []
        self.sloped = [block for block in blocks if block.term.names != ("(Intercept)",)]
        needed = set(ties.slope_columns if self.sloped else ())
        self.moved: dict[str, Array] = {}
        self._offsets: dict[str, Array] = {}
        exposures = {
            name for name in changing if not any(terms_with(model, c) for c in ties.free([name]))
        }
        for part, design in model.designs.items():
            terms = len(design.spans) - len(design.offsets)
            for places, spans, movers in (
                (self.moved, design.spans[:terms], changing),
                (self._offsets, design.spans[terms:], exposures),
            ):
                moving = [(variables, span) for variables, span in spans if movers & {*variables}]
                needed.update(column for variables, _ in moving for column in variables)
                places[part] = np.r_[(*(span for _, span in moving), slice(0, 0))].astype(int)
        others = sorted(({*needed, *ties.free(needed)} - changing) | shifted)
        frame = model.frame.iloc[chosen]
        grouped = frame.groupby(others, observed=True) if others else None
        self.patterns = grouped.ngroup().to_numpy() if grouped else np.zeros(len(frame), int)
        self._examples = frame.iloc[np.unique(self.patterns, return_index=True)[1]]

    def columns_at(self, *settings: Mapping[str, Any]) -> dict[str, Columns]:
        """With one row for each pattern, under each of the `settings` in turn."""
        model, count = self._rows.fitted.model, len(self._examples)
        examples = self._examples.iloc[np.tile(np.arange(count), len(settings))]
        values = {
            name: self._values(name, [each[name] for each in settings]) for name in self._names
        }
        changed = model.ties.completed(examples.assign(**values), self._names)
        typed = {name: changed[name].astype(examples[name].dtype) for name in self._changing}
        return columns_at(model, changed.assign(**typed))

    def _values(self, name: str, settings: Sequence[Any]) -> Any:
        if isinstance(settings[0], Shift):
            return pd.concat([shift.of(self._examples[name]) for shift in settings]).array
        return pd.Series(settings).repeat(len(self._examples)).array

    def weighted_rows(
        self, columns: Mapping[str, Columns], share: float, setting: int = 0
    ) -> tuple[Array, PredictionRows]:
        """All the chosen rows, each with the moved `columns` of its pattern under one setting, and
        their weights, which add up to the `share`."""
        places = setting * len(self._examples) + self.patterns
        fitted, linear = self._rows.fitted, dict(self._rows.linear)
        sizes = fitted.model.ties.sizes[self._chosen]
        for part, moved in self.moved.items():
            matrix = linear[part].columns.copy()
            matrix[:, moved] = columns[part].matrix[np.ix_(places, moved)]
            linear[part] = replace(linear[part], columns=matrix)
            if len(offsets := self._offsets[part]):
                fitted_with = fitted.model.designs[part].columns.matrix[
                    np.ix_(self._chosen, offsets)
                ]
                rise = (columns[part].matrix[np.ix_(places, offsets)] - fitted_with).sum(axis=1)
                linear[part] = replace(linear[part], offset=linear[part].offset + rise)
                if part == "m" and has_rates(fitted.model):
                    sizes = sizes * np.exp(rise.min() - rise)
        for block in self.sloped:
            assert fitted.structure.random is not None
            before = block.term.matrix[self._chosen] @ block.basis.to_original
            steps = effect_columns(fitted, block, columns)[places] - before
            posterior = ClusterPosterior(fitted, fitted.structure.random)
            loadings = posterior.loadings(block.effects, steps, block.term.codes[self._chosen])
            linear = with_cluster_effects(fitted, linear, loadings)
        return share * sizes / sizes.sum(), replace(self._rows, linear=linear)
