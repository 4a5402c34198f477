"""Do the cluster effects look like draws from a normal distribution?

Modes are shrunken, and unevenly, so they are set against the modes of refitted replicates and not
against a normal curve. Each set is divided by its own root mean square, which gives `standardised`.
`unusual` clusters pass what any cluster reaches in a share alpha of the replicates. `worst` is the
table's row with the smallest (unadjusted) p-value. Modes are on the link scale.

Beside slopes, an intercept depends on where zero lies and on the reference level. So the clusters'
"(Average)" effects over all rows are checked in its place, and each level of a factor is set
against that average.

Under a partial likelihood, Laplace's approximation gives small clusters too low an SD. So the
replicates' is lower than the data's, and the shape of their modes differs with it. Each is moved
to the data's scale, along the regression of shape on scale over all the data sets.

Source: after the normal plots of Lange and Ryan (1989), with replicates as the reference.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable, table_of
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import p_value, standardised, strongest, surprise
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.panels import BAND_LEGEND, strongest_few
from reportgen.checks.statistics.reference import Reference, central_band
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.core.results import Part
from reportgen.core.results.charts import Axis, Band, Figure, Layer, Line, Panel, Points
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.random_effects import RandomBlock
from reportgen.inference.coefficients import PART_NAMES
from reportgen.inference.variances import ZERO_SD, blocks_in_formula_order, link_unit
from reportgen.inputs.formula.indicators import indicator_sets

_FEWEST_LEVELS = 4
_MOST_POINTS = 150
_MOST_PANELS = 6
_MOST_UNUSUAL = 20
_REFERENCE = "the reference level"


class CheckedEffect(NamedTuple):
    block: RandomBlock
    name: str
    contrast: Array  # of the effects in the block's basis
    ranks: Array

    def modes(self, batch: Batch) -> Array:
        assert isinstance(batch, FittedBatch) and batch.structure.random
        theta = batch.structure.theta(batch.solution.parameters)
        levels = batch.structure.random.levels(theta, batch.solution.modes)
        effects = np.stack([levels[effect] for effect in self.block.effects], axis=-1)
        return effects @ self.contrast


def _contrasts(block: RandomBlock) -> Iterator[tuple[str, Array]]:
    term, basis = block.term, block.basis
    if len(term.names) == 1 or not block.has_level:
        yield from zip(term.names, basis.to_original, strict=True)
        return
    yield "(Average)", basis.columns.mean(axis=-1)
    columns = dict(zip(term.names, term.matrix.T, strict=True))
    factors = indicator_sets(columns)
    for name, contrast in zip(term.names, basis.to_original, strict=True):
        if np.ptp(columns[name]) and not any(name in names for names in factors):
            yield name, contrast
    for names, codes in factors.items():
        levels = np.unique(codes)
        rows = basis.to_original[[term.names.index(name) for name in names]]
        steps = np.vstack([np.zeros(basis.size), rows * [[np.ptp(columns[n])] for n in names]])
        steps -= np.bincount(codes) @ steps / len(codes)
        if len(levels) == 2:
            yield names[-1], steps[levels[1]] - steps[levels[0]]
        else:
            yield from (((_REFERENCE, *names)[level], steps[level]) for level in levels)


def _varies(fitted: Fitted, block: RandomBlock, contrast: Array) -> bool:
    loadings = contrast @ block.factor(fitted.theta)
    unit = link_unit(fitted) if block.part == "m" else 1.0
    sd = np.linalg.norm(loadings) / np.linalg.norm(contrast) * block.basis.unit
    return bool(sd >= ZERO_SD * unit)


def _statistics(ordered: Array) -> dict[str, Array]:
    shape = np.mean(standardised(ordered) ** 2, axis=-1)
    return {"largest": np.abs(ordered).max(axis=-1), "shape": shape}


def _scale(modes: Array) -> Array:
    return np.maximum(np.sqrt(np.mean(modes**2, axis=-1, keepdims=True)), 1e-150)


def _at_first_scale(ordered: Array, scales: Array) -> Array:
    slopes = np.linalg.lstsq(scales - scales.mean(), ordered)[0]
    return np.asarray(ordered - (scales - scales[0]) * slopes)


@dataclass(frozen=True)
class ClusterMode:
    group: str
    term: str
    level: str
    mode: float
    standardised: float
    part: Part


@dataclass(frozen=True)
class EffectRow(ClusterMode):
    """One random effect, with its most extreme cluster."""

    levels: int
    limit: float
    unusual: int
    p_value: float


@dataclass(frozen=True)
class RandomEffectsValues:
    worst: EffectRow
    unusual: Sequence[ClusterMode]


class RandomEffectShapes(Check):
    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        fitted = subject.fitted
        if fitted is None:
            raise NotApplicable("needs_fit")
        if not subject.draws_effects:
            raise NotApplicable("no_random_effects")
        if not blocks_in_formula_order(fitted):
            raise NotApplicable("only_processes")
        if not (subject.refits or subject.frozen):
            raise NotApplicable("needs_refit")
        self._is_partial = fitted.structure.is_partial
        self.effects = [
            CheckedEffect(
                block,
                name,
                contrast,
                np.unique(np.linspace(0, levels - 1, _MOST_POINTS).round().astype(int)),
            )
            for block in blocks_in_formula_order(fitted)
            if (levels := len(block.term.levels)) >= _FEWEST_LEVELS
            for name, contrast in _contrasts(block)
            if _varies(fitted, block, contrast)
        ]
        if not self.effects:
            raise NotApplicable("no_modes_to_compare", fewest_levels=_FEWEST_LEVELS)

    def measure(self, batch: Batch) -> Measures:
        measures: Measures = {}
        for index, effect in enumerate(self.effects):
            modes = effect.modes(batch)
            measures["scale", index] = scale = _scale(modes)
            measures["modes", index] = np.sort(modes / scale, axis=-1)[:, effect.ranks]
        return measures

    def _ordered(self, measures: Measures) -> list[Array]:
        pairs = [(measures["modes", k], measures["scale", k]) for k in range(len(self.effects))]
        return [_at_first_scale(*pair) if self._is_partial else pair[0] for pair in pairs]

    def _by_effect(self, measures: Measures) -> list[Array]:
        return [
            surprise(
                strongest([surprise(statistic) for statistic in _statistics(ordered).values()])
            )
            for ordered in self._ordered(measures)
        ]

    def evidence(self, measures: Measures) -> Array:
        return strongest(self._by_effect(measures))

    def describe(self, measures: Measures) -> Description[RandomEffectsValues]:
        by_effect, all_ordered = self._by_effect(measures), self._ordered(measures)
        rows: list[EffectRow] = []
        unusual: list[ClusterMode] = []
        panels = []
        for effect, ordered, evidence in zip(self.effects, all_ordered, by_effect, strict=True):
            term, part = effect.block.term, PART_NAMES[effect.block.part]
            levels = self.subject.shown_levels(term.levels, term.codes)
            modes = effect.modes(self.subject.observed)[0]
            scores = modes / _scale(modes)
            limit = np.quantile(np.abs(ordered[1:]).max(axis=-1), 1 - self.subject.config.alpha)
            order = np.argsort(-np.abs(scores), kind="stable")
            beyond = order[np.abs(scores[order]) > limit]
            clusters = [
                ClusterMode(term.group, effect.name, levels[k], modes[k], scores[k], part)
                for k in order[: min(max(len(beyond), 1), _MOST_UNUSUAL)]
            ]
            unusual += clusters[: len(beyond)]
            rows.append(
                EffectRow(
                    **vars(clusters[0]),
                    levels=len(modes),
                    limit=limit,
                    unusual=len(beyond),
                    p_value=p_value(evidence),
                )
            )
            panels.append(
                self._panel(effect, ordered * _scale(modes), limit * _scale(modes)[0], modes)
            )
        strengths = [evidence[0] for evidence in by_effect]
        worst = int(np.argmax(strengths))
        ordered = all_ordered[worst]
        gap = np.sqrt(np.mean((ordered[0] - ordered[1:].mean(axis=0)) ** 2))
        statistics = _statistics(ordered)
        tested = max(statistics, key=lambda name: surprise(statistics[name])[0])
        # A wild cluster bends the shape too, and says more, if it is as rare.
        if rows[worst].unusual and p_value(statistics["largest"]) <= p_value(statistics["shape"]):
            tested = "largest"
        return Description(
            RandomEffectsValues(rows[worst], unusual),
            not unusual and gap < policy.MODE_GAP,
            [table_of("random_effects", rows)],
            [Figure("random_effects", strongest_few(panels, strengths, _MOST_PANELS))],
            Reference.plain(statistics[tested]).decisive(tested),
        )

    def _panel(self, effect: CheckedEffect, ordered: Array, limit: float, modes: Array) -> Panel:
        term, x = effect.block.term, ordered[1:].mean(axis=0)
        beyond = np.abs(ordered[0]) > limit
        layers: list[Layer] = [
            Band(x, *central_band(ordered), legend=BAND_LEGEND),
            Line(x, x, role="guide"),
            Points(x[~beyond], ordered[0][~beyond], legend="Clusters"),
        ]
        if beyond.any():
            levels = np.argsort(modes, kind="stable")[effect.ranks][beyond]
            shown = self.subject.shown_levels(term.levels, term.codes)
            names = [shown[level] for level in levels]
            layers.append(Points(x[beyond], ordered[0][beyond], "alert", "Unusual", names))
        name = effect.name
        title = f"{self.subject.label(term.group)}: {self.subject.label(name).strip('()')}"
        if effect.block.part != "m":
            title += f", {PART_NAMES[effect.block.part]} part"
        return Panel(Axis("Average in replicates"), Axis("Mode"), layers, title)


CHECK = RandomEffectShapes
