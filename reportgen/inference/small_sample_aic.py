"""The BIC, the AIC corrected for small samples (Hurvich and Tsai 1989), and when to use that."""

import numpy as np

from reportgen.engine.fitting import Fitted
from reportgen.engine.model.censored import event_rows

# Observations for each parameter, below which Burnham and Anderson (2002) advise AICc.
_ENOUGH_FOR_AIC = 40


def aicc(fitted: Fitted) -> float | None:
    return corrected_aic(fitted.aic, fitted.parameter_count, _observations(fitted))


def bic(fitted: Fitted) -> float:
    penalty = float(np.log(sample_size(fitted)))
    return penalty * fitted.parameter_count - 2 * fitted.by_likelihood.fit.log_likelihood


def corrected_aic(aic: float, parameters: int, observations: int) -> float | None:
    """None where the observations are too few even for this."""
    spare = observations - parameters - 1
    return aic + 2 * parameters * (parameters + 1) / spare if spare > 0 else None


def needs_aicc(fitted: Fitted) -> bool:
    return _observations(fitted) < _ENOUGH_FOR_AIC * fitted.parameter_count


def _observations(fitted: Fitted) -> int:
    """The rows, or a binomial model's trials, which are the same however they are grouped."""
    family = fitted.model.family
    by_trial = family.has_trials and not (family.dispersion_name or family.spec.baseline)
    return round(fitted.model.ties.sizes.sum()) if by_trial else sample_size(fitted)


def sample_size(fitted: Fitted) -> int:
    """The rows. But a partial likelihood has a term for each event, and start-stop rows can be
    split at will, so those count their events."""
    model, censoring = fitted.model, fitted.model.response.censoring
    by_event = fitted.structure.is_partial or (censoring and censoring.entry is not None)
    return int(event_rows(model.response).sum()) if by_event else fitted.structure.rows
