"""The AIC corrected for small samples (Hurvich and Tsai 1989), and when it is called for."""

from reportgen.engine.fitting import Fitted

# Observations for each parameter, below which Burnham and Anderson (2002) advise AICc.
_ENOUGH_FOR_AIC = 40


def aicc(fitted: Fitted) -> float | None:
    return corrected_aic(fitted.aic, fitted.parameter_count, _observations(fitted))


def corrected_aic(aic: float, parameters: int, observations: int) -> float | None:
    """None where the observations are too few even for this."""
    spare = observations - parameters - 1
    return aic + 2 * parameters * (parameters + 1) / spare if spare > 0 else None


def needs_aicc(fitted: Fitted) -> bool:
    return _observations(fitted) < _ENOUGH_FOR_AIC * fitted.parameter_count


def _observations(fitted: Fitted) -> int:
    """The rows, or a binomial model's trials, which are the same however they are grouped."""
    family = fitted.model.family
    by_trial = family.has_trials and not family.dispersion_name
    return round(fitted.model.ties.sizes.sum()) if by_trial else fitted.structure.rows
