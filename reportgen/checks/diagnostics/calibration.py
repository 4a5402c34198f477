"""Do a frozen model's values still hold in these rows? A fitted model has no such check.

Each aspect is tested by its score, against replicates that allow for the first fit's error: the
overall `level`; the calibration `slope`, which asks whether the predictions are too extreme or too
timid; each `term`, including those of the zero part and the dispersion; the family's own
`parameter`s; and the variance among `clusters`. `aspect` is the one to read first, with the `name`
and `part` of its term, parameter or grouping, and its `direction` unless it has several columns.
`ratio` is observed over expected, summed over the rows, and is null where the response can be
negative. The table's p-values are unadjusted. Rows that `coverage` finds wild are `left_out`, since
their noise would drown the others. Where the replicates all but agree, as when every risk is 1, no
score has a scale, and only the level is given. The parts other than the mean are judged with any
move in the level taken out.

For event times, the totals are the rows times their risk by the `horizon`: Kaplan and Meier's, and
the model's. Other censored values have no totals. The level is that of the risk, and a model with
a baseline has none unless that is frozen too.

Source: the level and the slope are those of Cox (1958), here tested by their scores.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, table_of
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.events.batches import LimitedBatch
from reportgen.checks.replication.evidence import (
    p_value,
    squared_length,
    strongest,
    surprise,
    two_sided,
)
from reportgen.checks.replication.frozen import Frozen
from reportgen.checks.replication.frozen_times import information_in, observed_risks
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.leverage import Leverage
from reportgen.checks.statistics.reference import ObservedAndExpected, Reference
from reportgen.checks.subject import Subject
from reportgen.checks.wild_rows import wild_rows
from reportgen.core.arrays import Array
from reportgen.core.privacy import FEWEST_SHARING
from reportgen.core.results import Part
from reportgen.core.results.charts import Figure
from reportgen.engine.families.derivatives import SHAPES, Depth, Derivatives
from reportgen.engine.fitting.fitted import total_offset
from reportgen.inference.coefficients import PART_NAMES

Aspect = Literal["level", "slope", "term", "parameter", "clusters"]

# The simplest reading wins unless another's p-value is about this many powers of e smaller.
_PREFERENCE = {"level": 3.0, "slope": 1.5}
_MOST_STEPS, _SETTLED = 30, 0.01


class Score(NamedTuple):
    """`contrasts` (estimates, k) pick it from the one-step changes in one `part`'s parameters, and
    scale it to the change in that part's predictor."""

    aspect: Aspect
    name: str
    part: str
    contrasts: Array


@dataclass(frozen=True)
class AspectRow:
    aspect: Aspect
    name: str
    part: Part | None
    direction: Literal["high", "low"] | None
    p_value: float


@dataclass(frozen=True)
class CalibrationValues(AspectRow):
    observed: float | None
    expected: float | None
    ratio: ObservedAndExpected | None
    left_out: int = 0
    horizon: float | None = None


class FrozenCalibration(Check):
    @classmethod
    def concerns(cls, subject: Subject) -> bool:
        return subject.frozen

    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        observed = subject.observed
        assert subject.fitted and isinstance(observed, FittedBatch)
        self.fitted = fitted = subject.fitted
        self.structure = structure = fitted.structure
        assert isinstance(subject.source, Frozen)
        wild = wild_rows(subject.source)
        rows, self.kept = structure.rows, ~wild.rows
        self.expected = wild.expected[self.kept].sum()
        # Weights for an average cluster, so that nothing here depends on the response.
        average = observed.solution._replace(modes=0 * observed.solution.modes)
        typical = FittedBatch(observed.y, structure, average, observed.indices, observed.streams, 0)
        linear = typical.predictors.m[0] - total_offset(fitted.model.designs["m"])
        mean_columns = np.broadcast_to(
            structure.bases["m"].columns, (structure.bases["m"].size, rows)
        )
        unit = structure.bases["m"].unit
        centred = linear - linear[self.kept].mean()
        self.columns = np.vstack([np.full(rows, unit), centred, mean_columns]) * self.kept
        self.horizon, self.limited = subject.source.frozen.horizon, subject.limited
        if isinstance(observed, LimitedBatch):
            information = information_in(observed.derivatives, self.columns)[0]
            information[0, 0] += structure.is_partial  # where the level is no coefficient
        else:
            information = Leverage(typical, self.columns).information[0]
        self.scores = [*self._of_the_mean(information), *self._of_other_parts()]
        self.blocks = structure.random.blocks if structure.random else []

    def _of_the_mean(self, information: Array) -> Iterator[Score]:
        basis, identity = self.structure.bases["m"], np.eye(len(information))
        sign = -1 if self.fitted.model.has_event_times else 1  # longer times are a lower risk
        yield Score("level", "", "m", sign * identity[:, :1] / information[0, 0])
        if (spread := self.columns[1].std() / basis.unit) < 1e-9:
            return
        yield Score(
            "slope", "", "m", identity[:, :2] @ _inverse(information[:2, :2])[:, 1:] * spread
        )
        steps = identity[:, 2:] @ np.linalg.pinv(information[2:, 2:], hermitian=True)
        terms = list(self._terms("m", steps))
        # A lone term of one column is the slope again.
        yield from terms if sum(term.contrasts.shape[1] for term in terms) > 1 else ()

    def _terms(self, part: str, steps: Array) -> Iterator[Score]:
        basis, design = self.structure.bases[part], self.fitted.model.designs[part]
        for term in design.terms:
            places = [k for k, column in enumerate(basis.kept) if column in term.columns]
            if places and term.variables:
                spreads = (
                    design.matrix[:, np.array(basis.kept)[places]][self.kept].std(0) / basis.unit
                )
                yield Score("term", term.name, part, steps @ basis.to_original[places].T * spreads)

    def _of_other_parts(self) -> Iterator[Score]:
        """A row's information in these is taken as one, which sets only their rough size."""
        model, structure = self.fitted.model, self.structure
        names = {"z": "zero", "d": model.family.dispersion_name or ""}
        shapes = [shape.name for shape in model.family.shapes]
        names |= dict(zip(SHAPES, shapes or ["threshold"] * model.family.shape_count, strict=False))
        for part in (part for part in structure.bases if part != "m"):
            basis = structure.bases[part]
            steps = np.eye(basis.size) / structure.rows
            yield Score("parameter", names[part], part, steps @ basis.columns.mean(axis=1)[:, None])
            yield from self._terms(part, steps) if part in model.designs else ()

    def measure(self, batch: Batch) -> Measures:
        assert isinstance(batch, FittedBatch)
        structure, totals = self.structure, {"m": batch.score @ self.columns.T}
        if others := [part for part in structure.bases if part != "m"]:
            derivatives = self._at_their_own_level(batch)
            for part in others:
                rows = np.nan_to_num(
                    np.broadcast_to(derivatives[part], batch.y.shape), posinf=0, neginf=0
                )
                totals[part] = structure.bases[part].crossprod(rows * self.kept)
        measures: Measures = {"total": np.nansum(batch.y, axis=-1, where=self.kept)}
        for k, score in enumerate(self.scores):
            measures["score", k] = totals[score.part] @ score.contrasts
        if self.horizon:
            measures["total"] = structure.rows * observed_risks(batch.responses, self.horizon.time)
        if structure.is_partial:
            ratios = measures["total"] / self.expected if self.horizon else np.ones(len(batch.y))
            # Short of the horizon, only too many events can show.
            least = float(bool(self.horizon and not self.horizon.reached))
            measures["score", 0] = np.maximum(ratios, least)[:, None]
        for k, block in enumerate(self.blocks):
            assert structure.random is not None
            places = (structure.random.grouped[effect].place for effect in block.effects)
            modes = np.stack([batch.solution.modes[:, place] for place in places], axis=-1)
            measures["modes", k] = np.log(modes.var(axis=1).sum(axis=-1, keepdims=True) + 1e-12)
        return measures

    def _at_their_own_level(self, batch: FittedBatch) -> Derivatives:
        """With each data set's predictor shifted to fit it best, or else a move in the level would
        pass for more spread or fewer zeros. Newton's steps are held within a limit that grows
        until one overshoots."""
        likelihood, count, unit = (
            self.structure.likelihood,
            len(batch.y),
            self.structure.bases["m"].unit,
        )
        predictors = batch.predictors.select(np.arange(count) % len(batch.predictors.m))
        shift, step, limit = np.zeros(count), np.zeros(count), np.full(count, unit / 2)
        for _ in range(_MOST_STEPS):
            shifted = predictors._replace(m=predictors.m + shift[:, None])
            with np.errstate(all="ignore"):
                derivatives = likelihood.derivatives(batch.responses, shifted, Depth.FIXED)
                score, bend = (
                    np.broadcast_to(derivatives[key], batch.y.shape).sum(axis=-1, where=self.kept)
                    for key in ("m", "mm")
                )
                newton = np.nan_to_num(score / np.maximum(-bend, 1e-300))
            moving = np.abs(newton) > _SETTLED * unit
            if not moving.any():
                break
            limit = np.where(newton * step < 0, np.abs(step) / 2, 2 * limit)
            step = np.clip(newton, -limit, limit) * moving
            shift += step
        return derivatives

    def _tests(self, measures: Measures) -> list[tuple[Score, Array]]:
        """Each aspect that varies, with its statistics (N, k)."""
        tests = [(score, measures["score", k]) for k, score in enumerate(self.scores)]
        for k, block in enumerate(self.blocks):
            score = Score("clusters", block.term.group, block.part, np.zeros(0))
            tests.append((score, measures["modes", k]))
        varying = [(s, values) for s, values in tests[1:] if np.ptp(values) > 1e-9]
        has_level = self.horizon or not self.structure.is_partial
        return [tests[0], *varying] if has_level or not varying else varying

    def _evidence(self, tests: list[tuple[Score, Array]]) -> tuple[list[Array], list[float]]:
        aspects = [score.aspect for score, _ in tests]
        evidence = [
            surprise(
                two_sided(statistics[:, 0])
                if statistics.shape[1] == 1
                else squared_length(statistics)
            )
            for _, statistics in tests
        ]
        return evidence, [policy.CALIBRATION_PARTS[a] / aspects.count(a) for a in aspects]

    def evidence(self, measures: Measures) -> Array:
        return strongest(*self._evidence(self._tests(measures)))

    def describe(self, measures: Measures) -> Description[CalibrationValues]:
        tests = self._tests(measures)
        lower, upper = Reference.plain(measures["total"]).interval
        has_totals = self.horizon.reached if self.horizon else not self.limited
        certain = has_totals and lower == upper != measures["total"][0]
        tests = tests[:1] if certain else tests
        evidence = self._evidence(tests)[0]
        rows = [
            AspectRow(
                score.aspect,
                score.name,
                PART_NAMES.get(score.part),
                _direction(values),
                p_value(of_aspect),
            )
            for (score, values), of_aspect in zip(tests, evidence, strict=True)
        ]
        clear = [k for k, row in enumerate(rows) if row.p_value <= self.subject.config.alpha]
        strengths = [
            np.log(np.maximum(_distance(values)[0], 1e-9)) * 6 + _PREFERENCE.get(score.aspect, 0)
            for score, values in tests
        ]
        worst = max(clear or range(len(rows)), key=strengths.__getitem__)
        totals, ratio = measures["total"], None
        if has_totals and self.fitted.model.family.support[0] >= 0 and self.expected > 0:
            ratio = Reference.plain(totals / self.expected).as_values()
        y = self.subject.y[self.kept]
        observed = float(totals[0]) if self.horizon else shown_total(self.subject, y)
        values = CalibrationValues(
            **vars(rows[worst]),
            observed=observed if has_totals else None,
            expected=self.expected if has_totals else None,
            ratio=ratio,
            left_out=int((~self.kept).sum()),
            horizon=self.horizon.time if self.horizon else None,
        )
        statistic = tests[worst][1]
        signed = statistic.shape[1] == 1
        decisive = Reference.plain(_deviates(statistic)[:, 0] if signed else _distance(statistic))
        level = Reference.plain(totals / self.expected if ratio else totals / self.kept.sum())
        panel = level.histogram("Observed over expected" if ratio else "Mean response")
        return Description(
            values,
            all(_is_small(*tests[k]) for k in clear or [worst]),
            [table_of("calibration", rows)],
            [Figure("calibration", [panel])] if has_totals else [],
            level.decisive("level")
            if certain
            else decisive.decisive("deviate" if signed else "distance"),
        )


def shown_total(subject: Subject, y: Array) -> float:
    """Rounded where the rows are so few that it would tell one person's value."""
    total = float(y.sum())
    return total if len(y) >= FEWEST_SHARING else subject.coarsening(subject.y).nearest(total)


def _inverse(information: Array) -> Array:
    """With no event, a partial likelihood has no information in the slope."""
    return np.linalg.inv(information) if information[-1, -1] > 0 else 0 * information


def _deviates(values: Array) -> Array:
    """In the replicates' standard deviations, from their middle."""
    return (values - np.median(values[1:], axis=0)) / np.maximum(values[1:].std(axis=0), 1e-150)


def _distance(values: Array) -> Array:
    """Mahalanobis's from the replicates, over the root of the number of columns."""
    deviates = _deviates(values)
    inverse = np.linalg.pinv(deviates[1:].T @ deviates[1:] / len(deviates), 1e-9, hermitian=True)
    return np.sqrt(np.maximum(np.vecdot(deviates @ inverse, deviates), 0) / values.shape[1])


def _direction(values: Array) -> Literal["high", "low"] | None:
    return None if values.shape[1] > 1 else "high" if _deviates(values)[0, 0] > 0 else "low"


def _is_small(score: Score, values: Array) -> bool:
    shift = np.linalg.norm(values[0] - np.median(values[1:], axis=0))
    if score.aspect == "clusters":
        return bool(shift < np.log(policy.VARIANCE_RATIO))
    return bool(shift < (policy.DRIFT if score.part == "m" else policy.DRIFT_IN_OTHER_PARTS))


CHECK = FrozenCalibration
