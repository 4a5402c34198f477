"""The predictions of one model, and what each of its replicates says of them.

A prediction uses a row's predictors alone, as it must for a new cluster. A refitted replicate is
scored twice with its own predictions: on its own responses, and against the risks that it was drawn
from. The gap is the optimism of scoring a model on the rows that it was fitted to.
"""

import numpy as np
from scipy import special

from reportgen.analysis.risk.scores import Scale, auc, brier, linked, saturated, tied_ranks
from reportgen.checks.covariates import binned
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.runner import Measures
from reportgen.core.approximations import RISK_CELLS
from reportgen.core.arrays import Array
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.fitted import total_offset
from reportgen.engine.model import Model
from reportgen.inference.predictions import expected_in_new_cluster

RISK = "risk"

_MOST_REPLICATES, _FEWEST_REPLICATES = 400, 40
_RUNS = 200
_WIDEST_RATIO = 1e9  # of one row's mean to the median's, that can be drawn and refitted


class RiskProbe:
    """Each row has a `rate`, which is what the model expects over the row's `size`: its trials, its
    exposure, or one. `bins` group the rows by rate. Only the first `count` replicates are used.
    `linked` is the rate on its `scale`, which is not known for the `clipped` rows. A frozen
    model's slope is found `in_logs` where those of its responses have one shape in every row."""

    def __init__(self, fitted: Fitted, *, frozen: bool) -> None:
        self.fitted, self.frozen, model = fitted, frozen, fitted.model
        family, rows = model.family, len(model.frame)
        self.binomial = family.has_trials
        self.exposed = bool(model.designs["m"].offsets) and model.spec.link == "log"
        self.exposed &= not self.binomial
        exposure = np.exp(total_offset(model.designs["m"])) if self.exposed else model.trials
        self.size = np.broadcast_to(exposure, rows)
        self.scale: Scale = "log" if family.support[0] >= 0 else "identity"
        if self.binomial or family.support == (0, 1):
            self.scale = "logit"
        self.expected = expected_in_new_cluster(fitted, fitted.fit.parameters, fitted.fit.modes)
        self.rate = self.expected / self.size
        self.linked, self.ranks = linked(self.scale, self.rate), tied_ranks(self.rate)
        # A fit's saturated rows are ones that it separates, and they weigh nothing.
        self.clipped = int(saturated(self.scale, self.rate).sum()) if frozen else 0
        if self.clipped and (log_odds := self._log_odds()) is not None:
            self.linked, self.ranks, self.clipped = log_odds, tied_ranks(log_odds), 0
        self.bins = binned("", "", linked(self.scale, self.rate))
        self.count = int(np.clip(RISK_CELLS // rows, _FEWEST_REPLICATES, _MOST_REPLICATES))
        self.swamped = frozen and self.scale == "log"
        self.swamped &= bool(self.expected.max() > _WIDEST_RATIO * np.median(self.expected))
        self.in_logs = frozen and _has_alike_logs(model)
        self._run_starts = self._runs()

    def for_a_line(self, y: Array) -> Array:
        """What the calibration line is fitted to."""
        return self.size * np.log(np.maximum(y / self.size, 1e-300)) if self.in_logs else y

    def _log_odds(self) -> Array | None:
        """The linear predictor, if that is what it is. It keeps apart risks that round to 1."""
        fit, structure = self.fitted.fit, self.fitted.structure
        random = structure.random
        if self.fitted.model.spec.link != "logit" or (random and random.drawn):
            return None
        predictor = structure.predictors(
            fit.parameters, random.held(fit.modes) if random else None
        ).m
        return predictor if np.allclose(special.expit(predictor), self.rate) else None

    def _runs(self) -> Array:
        """Where each starts, among the rows in order. A run is scored at its mean, so a frozen
        model's are also cut to be narrow: its predictions may lie far apart."""
        rows = len(self.rate)
        count = min(_RUNS, rows) * (self.binomial or self.frozen)
        starts = np.arange(count) * rows // max(count, 1)
        if not self.frozen:
            return starts
        x = np.sort(self.linked)
        cuts = np.searchsorted(x, np.linspace(x[0], x[-1], _RUNS, endpoint=False))
        return np.union1d(starts, cuts[cuts < rows])

    def wanted(self, measures: Measures, alpha: float) -> int:
        """The first block of replicates is enough, however many the verdict needs."""
        return 0

    def measure(self, batch: Batch) -> Measures:
        """`bins` has each bin's observed and expected total. `runs` are of rows in the order of the
        data set's own rates, each with its linked rate, size, response and true mean."""
        assert isinstance(batch, FittedBatch)
        count, used = len(batch.y), batch.indices <= self.count
        runs = len(self._run_starts)
        measures = {
            "used": used.astype(float),
            "bins": np.zeros((count, 2, self.bins.size)),
            "runs": np.zeros((count, 4, runs)),
            "auc": np.zeros((count, 2)),
            "brier": np.zeros((count, 2)),
        }
        for k in np.flatnonzero(used).tolist():
            for key, values in self._of_one(batch, k, runs).items():
                measures[key][k] = values
            if not all(np.isfinite(values[k]).all() for values in measures.values()):
                for values in measures.values():
                    values[k] = 0
        return measures

    def _of_one(self, batch: FittedBatch, k: int, runs: int) -> dict[str, Array]:
        y, size, expected, ranks = batch.y[k], self.size, self.expected, self.ranks
        if not self.frozen:
            estimates = batch.solution.parameters[k], batch.solution.modes[k]
            expected = expected_in_new_cluster(self.fitted, *estimates)
            if (shares := batch.responses.weights) is not None:  # of each row's person-time
                expected = expected * shares[k]
        measures = {"bins": self.bins.sum(np.stack([y, expected]))}
        if not runs:
            return measures
        rate = expected / size
        ranks = ranks if self.frozen else tied_ranks(rate)
        order, starts = np.argsort(ranks, kind="stable"), self._run_starts
        x = self.linked if self.frozen else linked(self.scale, rate)
        rows = np.stack([x * size, size, self.for_a_line(y), self.expected])
        measures["runs"] = np.add.reduceat(rows[:, order], starts, axis=-1)
        measures["runs"][0] /= measures["runs"][1]
        if self.binomial:
            both = y, self.expected
            # With no event, or no other outcome, nothing is ranked.
            areas = [auc(ranks, events, size).value for events in both]
            measures["auc"] = np.nan_to_num(areas, nan=0.5)
            measures["brier"] = np.array([brier(rate, events, size).value for events in both])
        return measures


def _has_alike_logs(model: Model) -> bool:
    """Then a response's expected logarithm is that of its mean, plus one constant."""
    intercepts = all(term.names == ("(Intercept)",) for term in model.designs["m"].random)
    plain = not (model.zero_part or model.spec.weights or "d" in model.designs)
    return model.family.mean_is_scale and plain and intercepts


def risk_probes(fitted: Fitted, *, frozen: bool = False) -> dict[str, RiskProbe]:
    """One for a binomial model, a rate model or any `frozen` one, and otherwise none."""
    model = fitted.model
    is_rate = model.family.counts and model.spec.link == "log" and model.designs["m"].offsets
    wanted = frozen or (model.family.has_trials and not model.family.spec.baseline) or is_rate
    return {RISK: RiskProbe(fitted, frozen=frozen)} if wanted else {}
