"""The units that the jackknife leaves out: whatever the design makes independent of each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.core.arrays import Array
from reportgen.core.results.effects import UnitKind
from reportgen.engine.families.derivatives import Depth
from reportgen.engine.families.likelihood import Predictors
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.grouping import Grouping
from reportgen.engine.model.identifiers import shown_levels
from reportgen.inference import blocks
from reportgen.inputs.attachments.relatives import Relatives
from reportgen.inputs.config import (
    Config,
    GroupedOptions,
    SpatialOptions,
    TemporalOptions,
)
from reportgen.inputs.formula import factor_codes
from reportgen.inputs.formula.design import Process
from reportgen.inputs.formula.values import as_numbers

# With fewer units, a robust interval says little.
FEW_UNITS = 6
# A missed dependence costs more than a wide interval, so weak evidence of it is enough.
_SUSPICIOUS_P = 0.125
# A subject that leaves a smaller stratum takes so much of its comparison along, that it is no unit.
_SMALL_STRATUM = 10


@dataclass(frozen=True, eq=False)
class Units:
    """`codes` (n,) put each row in a unit, and `name` is the grouping's. `labels` are what outputs
    call each unit, and are None for rows. `blanks` of the units are rows with no value."""

    kind: UnitKind
    name: str
    codes: Array
    labels: Sequence[str] | None = None
    blanks: int = 0

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def are_trials(self) -> bool:
        """Whether they are the trials or events that the rows count."""
        return self.kind in ("trial", "event")

    @property
    def are_single(self) -> bool:
        """Whether each is one row, or one subject's follow-up in however many rows."""
        return self.kind in ("row", "subject")

    @property
    def level_count(self) -> int:
        return self.count - self.blanks

    def lie_within(self, other: "Units") -> bool:
        return Grouping(self.codes).within(Grouping(other.codes)) is not None


def independent_units(fitted: Fitted, config: Config, relatives: Relatives | None) -> list[Units]:
    """One set of units, or several that cross. Without `cluster`, they are the outermost of the
    model's groupings and of the dependence that the model or the config's checks name."""
    model = fitted.model
    if columns := model.spec.cluster_columns:
        named = [named_clusters(fitted, config, [column]) for column in columns]
        return outermost([*named, *_of_strata(fitted, config)])
    outer = outermost(
        [
            *_of_model(fitted, config),
            *_of_checks(fitted, config, relatives),
            *_of_strata(fitted, config),
            *_of_subjects(fitted),
        ]
    )
    # A factor of three years, crossed with fifty sites, would leave nothing to say of any effect.
    chosen = [units for units in outer if units.count >= FEW_UNITS] or outer[-1:]
    chosen = [units for units in chosen if units.count < len(model.frame)]
    return chosen or [Units("row", "", np.arange(len(model.frame)))]


def outermost(clusterings: Sequence[Units]) -> list[Units]:
    kept: list[Units] = []
    for units in sorted(clusterings, key=lambda each: each.count):
        if units.count > 1 and not any(units.lie_within(other) for other in kept):
            kept.append(units)
    return kept


def _of_model(fitted: Fitted, config: Config) -> Iterator[Units]:
    rows = fitted.model.source_rows
    for design in fitted.model.designs.values():
        for term in design.random:
            labels = shown_levels(config, term.levels, term.codes, rows)
            yield Units("cluster", term.group, term.codes, labels)
        for process in design.processes:
            if len(np.unique(process.series)) >= FEW_UNITS and process.variables:
                yield named_clusters(fitted, config, process.variables)
            else:
                yield _of_process(process)


def _of_strata(fitted: Fitted, config: Config) -> Iterator[Units]:
    """Matched sets, and a Cox model's strata if they are as small."""
    model = fitted.model
    if (strata := model.designs["m"].strata) is None or len(strata.levels) < FEW_UNITS:
        return
    if model.family.has_trials or model.subjects.count <= _SMALL_STRATUM * len(strata.levels):
        yield cluster_units(fitted, config, ":".join(strata.variables), strata.codes, strata.levels)


def _of_subjects(fitted: Fitted) -> Iterator[Units]:
    """Those with several events are units that the model lacks, which the search reports."""
    subjects = fitted.model.subjects
    if subjects.count < fitted.structure.rows and not subjects.recur:
        yield Units("subject", subjects.column or "", subjects.codes)


def _of_process(process: Process) -> Units:
    if process.parents is not None:
        order = blocks.order_in_tree(process.parents)[process.codes]
        return _blocks("clade", order[:, None], None)
    kind: UnitKind = "time_block" if process.kind in ("ar1", "ou") else "space_block"
    return _blocks(kind, process.positions[process.codes], None)


def _of_checks(fitted: Fitted, config: Config, relatives: Relatives | None) -> Iterator[Units]:
    frame = fitted.model.frame
    if isinstance(grouped := config.check_options("grouped"), GroupedOptions):
        clusters = named_clusters(fitted, config, grouped.by)
        yield from [clusters] * (clusters.count >= FEW_UNITS)
    if isinstance(temporal := config.check_options("temporal"), TemporalOptions):
        if (
            temporal.by
            and (series := named_clusters(fitted, config, temporal.by)).count >= FEW_UNITS
        ):
            yield series
        else:
            yield _blocks("time_block", _numbers(frame, [temporal.time]), fitted)
    if isinstance(spatial := config.check_options("spatial"), SpatialOptions):
        names = [n for n in (spatial.x, spatial.y, spatial.longitude, spatial.latitude) if n]
        places = _numbers(frame, names)
        yield _blocks(
            "space_block", blocks.on_globe(places) if spatial.latitude else places, fitted
        )
    if relatives is not None:
        species = relatives.codes.loc[fitted.model.source_rows].to_numpy()
        order = np.append(blocks.order_by_distance(relatives.distances), np.nan)[species]
        yield _blocks("clade", order[:, None], fitted)


def named_clusters(fitted: Fitted, config: Config, columns: Sequence[str]) -> Units:
    """Rows with no value, which no column of the model itself can have, are one more cluster."""
    frame = fitted.model.frame
    factors = [factor_codes(frame[column]) for column in columns]
    keys, codes = np.unique([codes for codes, _ in factors], axis=1, return_inverse=True)
    names = [
        ":".join(levels[k] if k >= 0 else "NA" for k, (_, levels) in zip(key, factors, strict=True))
        for key in keys.T
    ]
    return cluster_units(fitted, config, ":".join(columns), codes.ravel(), names)


def cluster_units(
    fitted: Fitted, config: Config, name: str, codes: Array, levels: Sequence[str]
) -> Units:
    labels = shown_levels(config, levels, codes, fitted.model.source_rows)
    return Units("cluster", name, codes, labels)


def block_units(kind: UnitKind, codes: Array) -> Units:
    return Units(kind, "", codes, [f"block {k + 1}" for k in range(codes.max() + 1)])


def _blocks(kind: UnitKind, positions: Array, fitted: Fitted | None) -> Units:
    """`fitted` is None where the model itself says that neighbours are alike."""
    places, count = blocks.Places.of(positions), blocks.FEW_BLOCKS
    if fitted is not None:
        residuals = pearson_residuals(fitted, fitted.predictors)
        count = places.needed_blocks(residuals, _SUSPICIOUS_P) or blocks.MANY_BLOCKS
    return block_units(kind, places.cut(count))


@np.errstate(all="ignore")
def pearson_residuals(fitted: Fitted, predictors: Predictors) -> Array:
    """Scores share one scale, since an early event would be vast against its own row's."""
    residuals, variances = residuals_and_variances(fitted, predictors)
    variances = variances.mean() if _has_only_scores(fitted) else variances
    return np.asarray(np.nan_to_num(residuals / np.sqrt(variances), posinf=0, neginf=0))


@np.errstate(all="ignore")
def residuals_and_variances(fitted: Fitted, predictors: Predictors) -> tuple[Array, Array]:
    """Both (n,). A row that is censored, or has a baseline, has no residual but its score. In a Cox
    model that is its events less those expected."""
    likelihood = fitted.structure.likelihood
    if _has_only_scores(fitted):
        derivatives = likelihood.derivatives(fitted.responses, predictors, Depth.FIXED)
        return derivatives["m"][0], np.maximum(-derivatives["mm"][0], 0)
    mean, variance = likelihood.distribution(predictors).moments
    residuals = fitted.model.response.values - mean[0]
    return residuals, np.broadcast_to(variance[0], residuals.shape)


def _has_only_scores(fitted: Fitted) -> bool:
    responses = fitted.responses
    return fitted.structure.is_partial or responses.entry is not None or not responses.exact.all()


def _numbers(frame: pd.DataFrame, columns: Sequence[str]) -> Array:
    return np.column_stack([as_numbers(frame[column]) for column in columns])
