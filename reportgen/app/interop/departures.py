"""Where our fit of the user's model is not the user's own."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.app.interop.foreign_fit import ForeignFit, refusal
from reportgen.app.verification.likelihoods import tolerance
from reportgen.engine.fitting import Fitted
from reportgen.inference.shapes import shape_estimates
from reportgen.inference.variances import constant_dispersion

# An alpha that was estimated elsewhere and rounded loses about this much log-likelihood at most.
_ROUNDED_ALPHA = 0.05


def departures(result: Any, theirs: ForeignFit, fitted: Fitted) -> Iterator[str]:
    """Every way in which the report is not about the user's own numbers."""
    ours, yours, what = fitted.fit.log_likelihood, theirs.log_likelihood, "log-likelihood"
    if theirs.zero_part == "hurdle":
        yield (
            "The zero part differs from yours. statsmodels describes zeros by a censored count "
            "model, and this report by a logistic regression on the same terms (log-likelihood "
            f"{ours:.3f} here, {yours:.3f} in yours). The model for positive counts is the same."
        )
        ours, yours = _positive_log_likelihood(fitted), result.results_count.llf
        what = "log-likelihood of the positive counts"
    elif theirs.reml:
        ours, what = _restricted_log_likelihood(fitted), "restricted log-likelihood"
    both = f"{what} {ours:.3f} here, {yours:.3f} in yours"
    gain, margin = ours - yours, tolerance(ours)
    if theirs.exposure_logged_twice:
        yield (
            "statsmodels takes the logarithm of a truncated model's exposure twice, so your "
            "estimates are not those of the model that you wrote. This report takes it once. To "
            "get the same from statsmodels, pass `offset=np.log(exposure)` in place of `exposure`."
        )
    elif theirs.fixed_alpha is not None:
        yield _fixed_alpha(theirs.fixed_alpha, fitted, gain)
    elif theirs.fixed_power is not None:
        yield _fixed_power(theirs.fixed_power, fitted)
    elif gain < -margin:
        raise refusal(
            f"reportgen's fit of this model does not reproduce yours ({both}).",
            "Check that your fit converged, and that its fitted means are all possible.",
        )
    elif theirs.conventions:
        yield from theirs.conventions
    elif np.isnan(gain):
        yield (
            "statsmodels gives your fit no likelihood, so the two could not be compared. This "
            "report describes the same model at its maximum."
        )
    elif gain > margin:
        yield (
            "Your fit had not reached the maximum of the likelihood. This report describes the "
            f"same model at its maximum, so the estimates differ from yours ({both})."
        )


def _positive_log_likelihood(fitted: Fitted) -> float:
    logits, zero = fitted.predictors.z[0], fitted.model.response.values == 0
    return fitted.fit.log_likelihood + np.logaddexp(0, np.where(zero, -logits, logits)).sum()


def _restricted_log_likelihood(fitted: Fitted) -> float:
    """With the flat prior on the user's own coefficients, as statsmodels has it."""
    basis = fitted.structure.bases["m"]
    volume = np.linalg.slogdet(basis.to_original).logabsdet + basis.size * np.log(2 * np.pi) / 2
    return fitted.fit.log_likelihood + volume


def _fixed_power(power: float, fitted: Fitted) -> str:
    (best,) = (shape.value for shape in shape_estimates(fitted))
    value = "and finds it at a boundary" if best is None else f"as {best:.3g}"
    return (
        f"Your fit fixes the Tweedie power at {power:.3g}. This report estimates it, {value}, and "
        "takes the dispersion from the likelihood. Estimates and errors differ accordingly."
    )


def _fixed_alpha(alpha: float, fitted: Fitted, gain: float) -> str:
    size = (constant_dispersion(fitted) or {}).get("value")
    best = 1 / size if size else 0.0
    if not abs(gain) <= _ROUNDED_ALPHA:
        raise refusal(
            f"This GLM fixes the negative binomial's alpha at {alpha:.4g}. reportgen estimates "
            f"alpha, here as {best:.4g}, so its report would be about another model.",
            "Fit statsmodels' NegativeBinomial (smf.negativebinomial), which estimates alpha too.",
        )
    return f"Your fit fixes alpha at {alpha:.4g}. This report estimates it, as {best:.4g}."
