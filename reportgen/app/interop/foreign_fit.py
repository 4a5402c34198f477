"""A statsmodels fit, in our own terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.core.arrays import Array
from reportgen.core.errors import InputError, Problem


@dataclass(frozen=True)
class ForeignFit:
    """Arrays have an entry for each of the fit's rows.

    `log_likelihood` is on our scale, and restricted under `reml`. `zero_part` is the config's key
    for it. A `response` with `categories` holds their ranks, and one with an `exposure` holds the
    totals of the user's rates. A GLM fixes its `alpha` or Tweedie `power`, which we estimate, and
    may have a `quasi_scale`. `remarks` say how the fit was read, where that is not plain.
    A Cox model's `response` holds times, which end in `events` or not. `conventions` say where
    statsmodels defines the same model otherwise, so that its maximum is not ours.
    """

    family: str
    link: str
    log_likelihood: float
    response: Array
    failures: Array | None = None
    zero_part: str | None = None
    truncated: bool = False
    categories: Sequence[str] = ()
    weights: Array | None = None
    frequencies: Array | None = None
    exposure: Array | None = None
    reml: bool = False
    fixed_alpha: float | None = None
    fixed_power: float | None = None
    quasi_scale: float | None = None
    exposure_logged_twice: bool = False
    remarks: Sequence[str] = ()
    events: Array | None = None
    entry: Array | None = None
    strata: Array | None = None
    conventions: Sequence[str] = ()

    @property
    def counted(self) -> Array:
        """Which rows have neither a weight nor a frequency of zero."""
        given = (
            factors != 0 for factors in (self.weights, self.frequencies) if factors is not None
        )
        return np.all([np.ones(len(self.response), bool), *given], axis=0)


def refusal(message: str, fix: str = "") -> InputError:
    return InputError(Problem(message, "diagnose", fix))
