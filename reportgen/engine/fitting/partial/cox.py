"""Cox's (1972) partial likelihood, with a free baseline hazard in each stratum."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reportgen.core.arrays import Array
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting.partial.likelihood import CoupledDerivatives, PartialLikelihood
from reportgen.engine.fitting.partial.risk_sets import RankedResponses, RiskSets, Slots, ranked


class CoxDerivatives(CoupledDerivatives):
    """ "m" is the martingale residual: a row's event, less the `expected` number of them.
    `increments` are the baseline's cumulative hazard's, at each event's slot of the `risk_sets`."""

    def __init__(self, risk_sets: RiskSets, eta: Array) -> None:
        responses, self.risk_sets = risk_sets.responses, risk_sets
        self.events = responses.weighted(responses.exact.astype(float))
        self.risks = responses.weighted(np.exp(eta))
        self.at_risk = np.where(risk_sets.is_event, risk_sets.totals(self.risks), 1)
        self.increments = risk_sets.event_weights / self.at_risk
        self.expected = self.risks * risk_sets.exposures(self.increments)
        value = self.events * eta - risk_sets.by_row(risk_sets.event_weights * np.log(self.at_risk))
        self._means: tuple[Array, Array] | None = None
        super().__init__({"": value, "m": self.events - self.expected, "mm": -self.expected})

    def means(self, columns: Array) -> Array:
        """By slot, each column's mean over those at risk at each event, weighted by their risks."""
        if self._means is None or self._means[0] is not columns:
            self._means = columns, self.risk_sets.totals(self.risks * columns) / self.at_risk
        return self._means[1]

    def _times(self, columns: Array, means: Array) -> Array:
        shared = self.risk_sets.exposures(self.increments * means)
        return self.expected * columns - self.risks * shared

    def curvature_times(self, columns: Array) -> Array:
        return self._times(columns, self.means(columns))

    def information(self, columns: Array) -> Array:
        means = self.means(columns).swapaxes(0, 1)
        whole = (self.expected * columns).swapaxes(0, 1) @ columns.transpose(1, 2, 0)
        return whole - (means * self.risk_sets.event_weights[:, None]) @ means.mT

    def scores(self, columns: Array) -> Array:
        """The score residuals (Lin and Wei 1989)."""
        means = self.means(columns)
        at_event = columns - self.risk_sets.by_row(self.risk_sets.tie_means(means))
        return self.events * at_event - self._times(columns, means)


@dataclass(frozen=True)
class CoxLikelihood(PartialLikelihood):
    """Tied events follow Efron's rule, or else Breslow's, under which they all stay at risk."""

    efron: bool = field(default=True, kw_only=True)

    @cached_property
    def slots(self) -> Slots:
        return Slots(self.strata)

    def prepared(self, responses: Responses) -> RankedResponses:
        return ranked(responses, self.slots)

    def at(self, responses: Responses, eta: Array) -> CoxDerivatives:
        if len(responses) < len(eta):
            responses = self.prepared(responses).repeated(len(eta))
        return CoxDerivatives(RiskSets(self.prepared(responses), self.slots, self.efron), eta)
