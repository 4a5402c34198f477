"""From a probe's measurements to what the report says of a model's predictions."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import special

from reportgen.analysis.risk import curves
from reportgen.analysis.risk.probe import RISK, RiskProbe
from reportgen.analysis.risk.scores import (
    Scale,
    Scored,
    auc,
    brier,
    linked,
    recalibrated,
    recalibration,
)
from reportgen.checks.check import table_of
from reportgen.checks.replication.runner import Measures, Probe, measure_all
from reportgen.checks.replication.sources import Refit
from reportgen.checks.statistics.reference import Reference
from reportgen.core.arrays import Array
from reportgen.core.errors import FitError, breakdown_as_fit_error
from reportgen.core.parallel import Workers
from reportgen.core.results.charts import Table
from reportgen.core.results.risk import Performance, RiskResult
from reportgen.engine.model import Model
from reportgen.inference.intervals import critical_value
from reportgen.inference.smooths import bends_df, fitted_smooths
from reportgen.inputs.formula import factor_codes

_EXTRA_REFITS = 200
_FEWEST_REPLICATES = 15
_FEWEST_CLUSTERS = 5
_LEAST_CONVERGED = 0.95  # the replicates with no estimate are the extreme ones


def risk_result(
    probes: Mapping[str, Probe], measures: Mapping[str, Measures], seed: int, workers: Workers
) -> RiskResult | None:
    """None unless `probes` has a RiskProbe. Where the checks refitted nothing, or left out
    separated rows, it has no `measures`, and gets refits of its own."""
    if not isinstance(probe := probes.get(RISK), RiskProbe):
        return None
    with suppress(FitError), breakdown_as_fit_error(), np.errstate(all="ignore"):
        if RISK not in measures and not probe.frozen:
            source = Refit(probe.fitted, min(probe.count, _EXTRA_REFITS), seed)
            measures = measure_all(source, source.observed(), {RISK: probe}, workers).measures
        used = measures[RISK]["used"] > 0 if RISK in measures else np.zeros(1, bool)
        if used[0] and used.sum() > _FEWEST_REPLICATES:
            return _result(probe, {key: values[used] for key, values in measures[RISK].items()})
    return None


def _result(probe: RiskProbe, measures: Measures) -> RiskResult:
    fitted, bins = probe.fitted, measures["bins"]
    random, rows = fitted.structure.random, curves.tenths(probe, bins)
    clusters = cluster_codes(fitted.model)
    measured = _Scores(probe, measures, list(clusters.values())).all()
    scores = {name: score for name, score in measured.items() if np.isfinite(score.value)}
    result = RiskResult(
        kind="risk" if probe.binomial else "rate" if probe.exposed else "mean",
        scale=probe.scale,
        mixed=bool(random and random.drawn),
        cluster=min(clusters, key=lambda name: clusters[name].max(), default=None),
        replicates=len(bins) - 1,
        observed_over_expected=scores.get("observed_over_expected"),
        intercept=scores.get("intercept"),
        slope=scores.get("slope"),
        auc=scores.get("auc"),
        brier=scores.get("brier"),
        tables=[performance_table(scores), table_of("tenths", rows)],
    )
    if not probe.binomial:
        return replace(result, figures=[curves.tenths_figure(probe, rows)] if rows[1:] else [])
    events, trials = fitted.model.response.values.sum(), probe.size.sum()
    smooths = [smooth for smooth in fitted_smooths(fitted) if smooth.block.part == "m"]
    constant = "(Intercept)" in fitted.model.designs["m"].names or not np.ptp(probe.rate)
    parameters = fitted.structure.bases["m"].size - constant + bends_df(smooths)
    rarer = int(min(events, trials - events))
    return replace(
        result,
        null_brier=float(events * (trials - events) / trials**2),
        events=rarer,
        parameters=float(parameters),
        events_per_parameter=float(rarer / parameters) if parameters else None,
        figures=[curves.calibration_figure(probe, bins, rows)] if rows[1:] else [],
    )


def performance_table(scores: Mapping[str, Performance]) -> Table:
    summary = [
        {"measure": name, **{key: v for key, v in vars(score).items() if key != "expected"}}
        | dict(
            zip(("expected_lower", "expected_upper"), score.expected or (None, None), strict=True)
        )
        for name, score in scores.items()
    ]
    return Table("performance", summary)


def cluster_codes(model: Model) -> dict[str, Array]:
    """Each row's code in the groupings that an interval must allow for."""
    if model.spec.cluster_columns:
        return {name: factor_codes(model.frame[name])[0] for name in model.spec.cluster_columns}
    groupings = {
        term.group: term.codes for design in model.designs.values() for term in design.random
    }
    series = (term for design in model.designs.values() for term in design.processes)
    return groupings | {term.group or term.name: term.series[term.codes] for term in series}


class _Scores:
    def __init__(self, probe: RiskProbe, measures: Measures, clusters: list[Array]) -> None:
        self._probe, self._measures = probe, measures
        self._y = probe.fitted.model.response.values
        self._clusters = clusters or [np.arange(len(self._y))]

    def all(self) -> dict[str, Performance]:
        probe, y, measures, scores = self._probe, self._y, self._measures, {}
        if probe.frozen and probe.scale != "identity":
            totals, expected = measures["bins"].sum(axis=-1).T
            ratio = totals[0] / expected[0]
            overall = Scored(ratio, (y - ratio * probe.expected) / expected[0])
            scores["observed_over_expected"] = self._performance(overall, "log", totals / expected)
        lines = not probe.clipped
        if lines and (probe.binomial or (probe.frozen and probe.scale == "identity")):
            scores["intercept"] = self._line(slope=False)
        varies = probe.bins.size > 1 or (probe.frozen and np.ptp(probe.linked) > 1)
        if lines and (probe.binomial or probe.frozen) and varies:
            scores["slope"] = self._line(slope=True)
        if probe.binomial and probe.clipped <= 1:  # one such row still has its rank
            areas, events = measures["auc"].T, measures["bins"][:, 0].sum(axis=-1)
            if probe.frozen:
                areas = np.where((events > 0) & (events < probe.size.sum()), areas, np.nan)
            scores["auc"] = self._performance(auc(probe.ranks, y, probe.size), "logit", *areas)
        if probe.binomial:
            scores["brier"] = self._performance(
                brier(probe.rate, y, probe.size), "log", *measures["brier"].T
            )
        return scores

    def _line(self, *, slope: bool) -> Performance:
        probe = self._probe
        scale: Scale = "identity" if probe.in_logs else probe.scale
        score = recalibrated(
            scale, probe.linked, probe.for_a_line(self._y), probe.size, slope=slope
        )
        x, size, *responses = self._measures["runs"].swapaxes(0, 1)
        responses = responses[: 1 if probe.frozen else 2]
        values = [recalibration(scale, x, events, size, slope=slope) for events in responses]
        performance = self._performance(score, "identity", *values)
        # A fit has all but chosen its own line, so that line's sampling error says nothing.
        return performance if probe.frozen else replace(performance, lower=None, upper=None)

    def _performance(
        self, score: Scored, scale: Scale, apparent: Array, tested: Array | None = None
    ) -> Performance:
        """`apparent` and `tested` are by data set. The interval is made on `scale`."""
        if self._probe.frozen or tested is None:
            known = np.append(score.value, apparent[1:][np.isfinite(apparent[1:])])
            enough = len(known) > max(_FEWEST_REPLICATES, _LEAST_CONVERGED * len(apparent))
            sound = enough and not self._probe.swamped
            expected = Reference.plain(known).interval if sound else None
            lower, upper = sandwich_interval(score, score.value, scale, self._clusters)
            return Performance(score.value, None, lower, upper, expected)
        gaps = (apparent - tested)[1:]
        if np.isfinite(gaps).sum() < _FEWEST_REPLICATES:
            return Performance(score.value)
        corrected = float(score.value - np.nanmean(gaps))
        return Performance(
            score.value, corrected, *sandwich_interval(score, corrected, scale, self._clusters)
        )


def sandwich_interval(
    score: Scored, centre: float, scale: Scale, clusters: list[Array]
) -> tuple[float, float] | tuple[None, None]:
    """The widest that any grouping gives, by the sandwich with t on its levels less one.
    Overfitting shrinks the sandwich too, so any correction joins the margin in quadrature."""
    margins = []
    for codes in clusters:
        sums = np.bincount(codes, score.influence)
        if (count := len(sums)) < _FEWEST_CLUSTERS:
            return None, None
        margins.append(critical_value(count - 1) * np.sqrt(sums @ sums * count / (count - 1)))
    slope = {"identity": 1.0, "log": centre, "logit": centre * (1 - centre)}[scale]
    if not (slope > 0 and max(margins) > 1e-12 * min(slope, 1)):
        return None, None
    margin = np.hypot(max(margins), centre - score.value)
    ends = linked(scale, np.array(centre)) + np.array([-1, 1]) * margin / slope
    lower, upper = {"identity": ends, "log": np.exp(ends), "logit": special.expit(ends)}[scale]
    return float(lower), float(upper)
