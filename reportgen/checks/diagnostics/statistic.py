"""Are the user's own summaries of the response what the model would produce?

A refit follows its data set, so the raw summary of the data nearly always lies amid the
replicates'. Under refit, each data set's summary is therefore `centred` on its expectation under
its own fit, found by drawing from that fit. The table has a row for each summary: its `kind` (max,
min, mean, median, sd, variance, quantile, above or function), the `setting` of a quantile or
above, its `name` if it has one, and its unadjusted, two-sided p-value. `worst` is the row that
departs most.

Source: a predictive check as in Gelman, Meng and Stern (1996), but from the fit and not from a
posterior.
"""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy import special

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable, table_of
from reportgen.checks.diagnostics.zeros import is_small_gap
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.evidence import p_value, strongest, surprise, two_sided
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.runner import Measures
from reportgen.checks.replication.streams import OBSERVED, Purpose
from reportgen.checks.statistics.panels import strongest_few
from reportgen.checks.statistics.reference import (
    Reference,
    with_expectation,
)
from reportgen.checks.subject import Subject
from reportgen.core.approximations import STATISTIC_CELLS, Approximations
from reportgen.core.arrays import Array
from reportgen.core.errors import CheckError
from reportgen.core.results.charts import Figure
from reportgen.engine.families.base import Parameters
from reportgen.inputs.config import StatisticOptions, SummarySpec
from reportgen.inputs.config.suggest import quote

_FEWEST_DRAWS, _MOST_DRAWS = 16, 64
_ROUNDS_FOR_OBSERVED = 3  # so that the seed hardly moves the observed data's expectation
_MOST_PANELS = 6


class ChosenSummary:
    """`order` puts a batch's rows back in the source's order."""

    def __init__(self, spec: SummarySpec, order: Array) -> None:
        self.function, self.order, self.name = spec.function, order, spec.name
        self.setting = spec.above if spec.quantile is None else spec.quantile
        self.kind: str = spec.summary or ("above" if spec.quantile is None else "quantile")
        if self.function is not None:
            called = getattr(self.function, "__name__", "<lambda>")
            self.kind, self.name = "function", spec.name or called.replace("<lambda>", "function")

    @property
    def label(self) -> str:
        if self.name or self.setting is None:
            words = {"max": "Maximum", "min": "Minimum", "sd": "Standard deviation"}
            return self.name or words.get(self.kind, self.kind.capitalize())
        return f"{'Rows above' if self.kind == 'above' else 'Quantile'} {self.setting:.10g}"

    def __call__(self, y: Array) -> Array:
        if self.kind == "function":
            # Indexing copies, so the function cannot change what other checks see.
            return np.array([self._apply(row[self.order].astype(float)) for row in y])
        if self.setting is not None:
            if self.kind == "above":
                return np.count_nonzero(y > self.setting, axis=-1)
            return np.quantile(y, self.setting, axis=-1)
        if self.kind in ("sd", "variance"):
            return y.var(axis=-1, ddof=1) ** (0.5 if self.kind == "sd" else 1)
        return getattr(np, self.kind)(y, axis=-1)

    def _apply(self, y: Array) -> float:
        assert self.function is not None
        try:
            returned: object = self.function(y)
        except Exception as error:
            raise CheckError(
                f"The statistic {quote(self.name)} raised {type(error).__name__}: {error}"
            ) from error
        if isinstance(returned, np.ndarray | np.generic) and returned.size == 1:
            returned = returned.item()
        if not isinstance(returned, Real) or not np.isfinite(float(returned)):
            what = (
                returned
                if isinstance(returned, Real)
                else f"a value of type {type(returned).__name__}"
            )
            raise CheckError(
                f"The statistic {quote(self.name)} returned {what}. It must return one finite "
                "number, for the data and for every replicate."
            )
        return float(returned)

    def is_small(self, reference: Reference, y: Array) -> bool:
        """A function has no known scale, so no departure in it counts as small."""
        gap = reference.observed - reference.expected
        if self.kind == "above":
            return is_small_gap(gap, reference.expected, len(y))
        if self.kind in ("sd", "variance"):
            limit = policy.VARIANCE_RATIO ** (0.5 if self.kind == "sd" else 1)
            return reference.expected / limit < reference.observed < reference.expected * limit
        return self.kind != "function" and bool(abs(gap) < policy.SUMMARY_SHIFT * y.std())


def _smoothed_variance(expected: Array, variance: Array) -> Array:
    """A few draws give a noisy SD, so it is taken from its straight line on the expectation."""
    sd, centred = np.sqrt(variance), expected - expected.mean()
    line = sd.mean() + centred * (centred @ sd) / max(centred @ centred, 1e-300)
    return np.maximum(line, sd.mean() / 3) ** 2


@dataclass(frozen=True)
class SummaryRow:
    kind: str
    setting: float | None
    name: str | None
    label: str
    observed: float
    expected: float
    lower: float
    upper: float
    p_value: float


@dataclass(frozen=True)
class StatisticValues:
    worst: SummaryRow
    centred: bool


class Statistic(Check):
    def __init__(self, subject: Subject, options: StatisticOptions) -> None:
        super().__init__(subject, options)
        if subject.limited:
            raise NotApplicable("not_all_seen")
        order = np.argsort(subject.frame.index.to_numpy(), kind="stable")
        self.summaries = [ChosenSummary(spec, order) for spec in options.summaries]

    def _of(self, y: Array) -> Array:
        return np.stack([summary(y) for summary in self.summaries], axis=-1).astype(float)

    def measure(self, batch: Batch) -> Measures:
        values = self._of(batch.y)
        if not self.subject.refits:
            return {"summaries": values}
        assert isinstance(batch, FittedBatch)
        drawn = self._under_own_fit(batch)
        return {
            "summaries": with_expectation(values, drawn.mean(axis=1), drawn.var(axis=1, ddof=1))
        }

    def _under_own_fit(self, batch: FittedBatch) -> Array:
        """The summaries of fresh draws from each data set's fit, (B, draws, summaries)."""
        likelihood, rows = batch.structure.likelihood, batch.y.shape[1]
        mu, phi, trials, shapes = likelihood.parameters(batch.predictors)
        zero = special.expit(batch.predictors.z)
        draws, by_data_set = int(np.clip(STATISTIC_CELLS // rows, _FEWEST_DRAWS, _MOST_DRAWS)), []
        for k, index in enumerate(batch.indices):
            rng = batch.streams.generator(Purpose.OWN_FIT, index)
            count = draws * (_ROUNDS_FOR_OBSERVED if index == OBSERVED else 1)
            at_once, parts = 1 if Approximations.for_size(rows).large else count, []
            for _ in range(count // at_once):
                means = np.broadcast_to(mu[k], (at_once, rows))
                parameters = Parameters(means, phi[k], trials, tuple(shape[k] for shape in shapes))
                parts.append(self._of(likelihood.draw(rng, parameters, zero[k])))
            by_data_set.append(np.concatenate(parts))
        return np.array(by_data_set)

    def _references(self, measures: Measures) -> list[Reference]:
        references = []
        for summary, measured in zip(
            self.summaries, measures["summaries"].swapaxes(0, 1), strict=True
        ):
            values = measured[:, 0] if self.subject.refits else measured
            counted = summary.kind == "above" or (
                self.subject.counts
                and summary.kind in ("max", "min", "median", "quantile", "function")
            )
            whole = counted and bool(np.all((values % 1 == 0) & (values >= 0)))
            if self.subject.refits:
                _, expected, variance = measured.T
                smooth = with_expectation(values, expected, _smoothed_variance(expected, variance))
                values = Reference.centred(smooth, whole).values
            references.append(Reference.plain(values, whole))
        return references

    @staticmethod
    def _parts(references: list[Reference]) -> list[Array]:
        """On a scale of their own, since a summary's units could be too small to tell from ties."""
        gaps = (reference.departures for reference in references)
        return [surprise(two_sided(gap / (np.abs(gap).mean() or 1))) for gap in gaps]

    def evidence(self, measures: Measures) -> Array:
        return strongest(self._parts(self._references(measures)))

    def describe(self, measures: Measures) -> Description[StatisticValues]:
        references = self._references(measures)
        parts = self._parts(references)
        rows = [
            SummaryRow(
                s.kind,
                s.setting,
                s.name,
                s.label,
                r.observed,
                r.expected,
                *r.interval,
                p_value(part),
            )
            for s, r, part in zip(self.summaries, references, parts, strict=True)
        ]
        strengths, indices = [part[0] for part in parts], range(len(rows))
        worst = int(np.argmax(strengths))
        clear = (k for k in indices if k == worst or p_value(parts[k]) <= self.subject.config.alpha)
        negligible = all(self.summaries[k].is_small(references[k], self.subject.y) for k in clear)
        shown = strongest_few(indices, strengths, _MOST_PANELS)
        panels = [references[k].histogram(self.summaries[k].label) for k in shown]
        values = StatisticValues(rows[worst], centred=self.subject.refits)
        return Description(
            values,
            negligible,
            [table_of("statistics", rows)],
            [Figure("statistic", panels)],
            references[worst].decisive(rows[worst].kind),
        )


CHECK = Statistic
