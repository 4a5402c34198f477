"""How a frozen model of event times, censored values or matched sets does on new rows.

The slope is the coefficient of the frozen linear predictor, in the model's own likelihood and with
any scale held. Risks by the horizon are set against Kaplan and Meier's.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.analysis.risk.result import cluster_codes, performance_table, sandwich_interval
from reportgen.analysis.risk.scores import Scale, Scored, tied_ranks
from reportgen.checks.check import table_of
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.events.batches import LimitedBatch
from reportgen.checks.replication.frozen import Frozen
from reportgen.checks.replication.frozen_times import information_in, observed_risk
from reportgen.checks.replication.runner import Measures
from reportgen.checks.statistics.reference import Reference
from reportgen.core.approximations import RISK_CELLS
from reportgen.core.arrays import Array
from reportgen.core.results.charts import Axis, Figure, Line, Panel, Points, Ranges
from reportgen.core.results.risk import Performance, RiskResult
from reportgen.engine.families.derivatives import Depth, Derivatives
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.fitted import total_offset
from reportgen.engine.fitting.partial.likelihood import CoupledDerivatives
from reportgen.engine.model.censored import event_rows, strata_codes
from reportgen.inference.concordance import concordance, concordance_influence
from reportgen.inference.intervals import critical_value

_MOST_REPLICATES, _FEWEST_REPLICATES, _LEAST_KNOWN = 200, 40, 0.95
_MOST_STEPS, _SETTLED = 40, 1e-5
_MOST_GROUPS, _ROWS_IN_A_GROUP, _EVENTS_IN_A_GROUP = 10, 20, 20
_SCALES: dict[str, Scale] = {
    "observed_over_expected": "log",
    "slope": "identity",
    "concordance": "logit",
}


@dataclass(frozen=True)
class RiskGroup:
    """Rows with one prediction stay together. `events` came by the horizon, when so many were still
    `at_risk`. `expected` is their mean risk. `observed` is Kaplan and Meier's, with its 95%
    confidence interval, and is null if the group was not followed for that long."""

    group: int
    rows: int
    events: int
    at_risk: int
    expected: float
    observed: float | None
    lower: float | None
    upper: float | None


class EventsProbe:
    """Measures the data and its first `count` replicates."""

    def __init__(self, source: Frozen) -> None:
        self._fitted = fitted = source.fitted
        model, horizon = fitted.model, source.frozen.horizon
        self._horizon = horizon.time if horizon else np.inf
        self._risks: Array | None = source.risks if horizon and horizon.reached else None
        self.count = int(
            np.clip(RISK_CELLS // len(model.frame), _FEWEST_REPLICATES, _MOST_REPLICATES)
        )
        self._strata, predictor = strata_codes(model.designs["m"]), fitted.predictors.m[0]
        linear = np.broadcast_to(predictor - total_offset(model.designs["m"]), len(model.frame))
        self._linear = linear - linear.mean()
        self._varies = bool(np.ptp(linear) > 1e-9 * fitted.structure.bases["m"].unit)
        # Under a parametric family, a larger predictor is a longer time.
        self._order = predictor if model.family.spec.baseline else -predictor
        censoring = model.response.censoring
        timed = censoring and model.has_event_times and censoring.type in ("right", "counting")
        self._ranks = self._varies and bool(timed or model.family.has_trials)
        self._clusters = cluster_codes(model)

    def wanted(self, measures: Measures, alpha: float) -> int:
        return 0

    @np.errstate(all="ignore")
    def measure(self, batch: Batch) -> Measures:
        assert isinstance(batch, LimitedBatch)
        used = np.flatnonzero(batch.indices <= self.count)
        measures = {name: np.full(len(batch.y), np.nan) for name in _SCALES}
        if len(used) and self._varies:
            measures["slope"][used] = self._line(batch.responses[used])[0]
        for k in used.tolist():
            times, events, entry = self._outcomes(batch.responses, k)
            if self._risks is not None:
                observed = observed_risk(times, events, self._horizon).value
                measures["observed_over_expected"][k] = observed / self._risks.mean()
            if self._ranks:
                share = concordance(self._order, times, events, self._strata, entry)
                measures["concordance"][k] = np.nan if share is None else share
        known = {(name, "known"): 1.0 * np.isfinite(values) for name, values in measures.items()}
        values = {name: np.nan_to_num(each) for name, each in measures.items()}
        return {**values, **known, "used": 1.0 * (batch.indices <= self.count)}

    def _outcomes(self, responses: Responses, k: int) -> tuple[Array, Array, Array | None]:
        """The members of a matched set all share one time."""
        if responses.lower is None:
            return np.ones(len(self._strata)), responses.values[k] > 0, None
        entry = None if responses.entry is None else responses.entry[k]
        return responses.values[k], responses.exact[k], entry

    @property
    def _columns(self) -> Array:
        line = np.stack([np.ones(len(self._linear)), self._linear])
        return line[1:] if self._fitted.structure.is_partial else line

    def _line(self, responses: Responses) -> tuple[Array, Derivatives]:
        """Each data set's slope, or NaN, by Newton's method from a slope of zero. A step that
        lowers the likelihood is halved."""
        likelihood, columns = self._fitted.structure.likelihood, self._columns
        given = self._fitted.predictors.select(np.zeros(len(responses), dtype=int))
        reach = self._fitted.structure.bases["m"].unit
        best, value = np.zeros((len(responses), len(columns))), np.full(len(responses), -np.inf)
        step = np.zeros_like(best)
        for _ in range(_MOST_STEPS):
            at = given._replace(m=given.m - self._linear + (best + step) @ columns)
            derivatives = likelihood.derivatives(responses, at, Depth.FIXED)
            information = np.nan_to_num(information_in(derivatives, columns))
            newton = np.vecdot(np.linalg.pinv(information), (derivatives["m"] @ columns.T)[:, None])
            newton /= np.maximum(np.sqrt(np.mean((newton @ columns) ** 2, axis=1)) / reach / 2, 1)[
                :, None
            ]
            now = derivatives[""].sum(axis=-1)
            rose = now >= value - 1e-9
            best[rose], value[rose] = (best + step)[rose], now[rose]
            step = np.where(rose[:, None], np.nan_to_num(newton), step / 2)
            if (settled := np.abs(step @ columns).max(axis=1) < _SETTLED * reach).all():
                break
        is_known = settled & (information[:, -1, -1] > 1e-6 * self._linear.var() / reach**2)
        return np.where(is_known, best[:, -1], np.nan), derivatives

    def _influence(self, name: str, value: float) -> Array:
        responses = self._fitted.responses
        times, events, entry = self._outcomes(responses, 0)
        if name == "concordance":
            return concordance_influence(self._order, times, events, self._strata, entry)
        if name == "slope":
            derivatives, columns = self._line(responses)[1], self._columns
            scores = derivatives["m"] * columns
            if isinstance(derivatives, CoupledDerivatives):
                scores = derivatives.scores(columns[:, None])[:, 0]
            return np.linalg.pinv(information_in(derivatives, columns)[0])[-1] @ scores
        assert self._risks is not None
        expected = self._risks.mean()
        of_mix = value * (self._risks - expected) / len(times)
        return (observed_risk(times, events, self._horizon).influence - of_mix) / expected

    @np.errstate(all="ignore")
    def result(self, measures: Measures) -> RiskResult:
        model, used = self._fitted.model, measures["used"] > 0
        alone = self._strata if model.family.has_trials else np.arange(len(self._strata))
        clusters, scores = list(self._clusters.values()) or [alone], {}
        for name, scale in _SCALES.items():
            if (known := measures[name, "known"] > 0)[0]:
                values = measures[name][known]
                score = Scored(value := float(values[0]), self._influence(name, value))
                enough = known.sum() >= _LEAST_KNOWN * used.sum()
                expected = Reference.plain(values).interval if enough else None
                lower, upper = sandwich_interval(score, value, scale, clusters)
                scores[name] = Performance(value, None, lower, upper, expected)
        times, events, _ = self._outcomes(self._fitted.responses, 0)
        risks = self._risks
        groups = [] if risks is None else _groups(risks, times, events, self._horizon)
        return RiskResult(
            kind="events",
            scale="identity",
            mixed=False,
            cluster=min(self._clusters, key=lambda n: self._clusters[n].max(), default=None),
            replicates=int(used.sum()) - 1,
            observed_over_expected=scores.get("observed_over_expected"),
            slope=scores.get("slope"),
            concordance=scores.get("concordance"),
            events=int(event_rows(model.response).sum()) if self._ranks else None,
            horizon=self._horizon if np.isfinite(self._horizon) else None,
            observed_risk=None if risks is None else observed_risk(times, events, self._horizon)[0],
            expected_risk=None if risks is None else float(risks.mean()),
            tables=[performance_table(scores), table_of("risk_groups", groups)],
            figures=_figures(groups),
        )


def _groups(risks: Array, times: Array, events: Array, horizon: float) -> list[RiskGroup]:
    events, ranks = events & (times <= horizon), tied_ranks(risks)
    wanted = np.clip(events.sum() // _EVENTS_IN_A_GROUP, 3, _MOST_GROUPS)
    codes, size = np.zeros(len(risks), int), max(len(risks) // wanted, _ROWS_IN_A_GROUP)
    passed, last = np.cumsum(np.bincount(ranks)), 0
    while (cut := np.searchsorted(passed, last + size)) < len(passed):
        if len(risks) - (last := passed[cut]) < max(size / 2, _ROWS_IN_A_GROUP):
            break
        codes += ranks > cut
    groups = []
    for code in range(codes.max() + 1 if codes.any() else 0):
        rows = codes == code
        observed, influence = observed_risk(times[rows], events[rows], horizon)
        at_risk, ends = int(np.sum(times[rows] >= horizon)), [None, None]
        if at_risk and 0 < observed < 1:  # on the scale of the log cumulative hazard
            hazard = -np.log1p(-observed)
            margin = critical_value(np.inf) * np.linalg.norm(influence) / (1 - observed) / hazard
            ends = (-np.expm1(-hazard * np.exp([-margin, margin]))).tolist()
        shown = observed if at_risk or observed == 1 else None
        counts = int(rows.sum()), int(events[rows].sum()), at_risk
        groups.append(RiskGroup(code + 1, *counts, float(risks[rows].mean()), shown, *ends))
    return groups


def _figures(groups: list[RiskGroup]) -> list[Figure]:
    shown = [[g.expected, g.observed, g.lower, g.upper] for g in groups if g.observed is not None]
    if len(shown) < 2:
        return []
    x, y, lower, upper = numbers = np.array(shown, dtype=float).T
    diagonal, known = np.array([np.nanmin(numbers), np.nanmax(numbers)]), np.isfinite(lower)
    ranges = Ranges(x[known], lower[known], upper[known], role="summary")
    layers = Line(diagonal, diagonal, "guide"), ranges, Points(x, y)
    axes = Axis("Predicted risk"), Axis("Observed risk")
    return [Figure("calibration_curve", [Panel(*axes, list(layers))])]
