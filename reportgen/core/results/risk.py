"""How well a model's predictions match and rank the responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from reportgen.core.results.charts import Figure, Table


@dataclass(frozen=True)
class Performance:
    """`value` is on these rows. For a fitted model, `corrected` is that less its optimism.
    `lower` and `upper` are a 95% confidence interval, about the corrected value if there is one.
    For a frozen model, `expected` is the central 95% of its replicates."""

    value: float
    corrected: float | None = None
    lower: float | None = None
    upper: float | None = None
    expected: tuple[float, float] | None = None


@dataclass(frozen=True)
class RiskResult:
    """Predictions are of a `risk`, a `rate` for each unit of exposure, or a `mean`. In a `mixed`
    model they are for a new cluster. Confidence intervals take the levels of `cluster` as
    independent, or else the rows. `replicates` counts those that were used.

    `events` are of the rarer outcome, and `parameters` are the mean's, less the intercept, with a
    smooth counted by its effective degrees of freedom. `null_brier` is the score of giving every
    row the overall risk. A measure is null where it does not apply, or has no finite value.

    A frozen model of censored values or matched sets is of the kind `events`, and those count its
    events or cases. `concordance` is Harrell's C, within any strata. By the `horizon`, the rows
    have Kaplan and Meier's `observed_risk`, unless too few reached it, and the mean
    `expected_risk`.
    """

    kind: Literal["risk", "rate", "mean", "events"]
    scale: Literal["logit", "log", "identity"]
    mixed: bool
    cluster: str | None
    replicates: int
    observed_over_expected: Performance | None = None
    intercept: Performance | None = None
    slope: Performance | None = None
    auc: Performance | None = None
    brier: Performance | None = None
    null_brier: float | None = None
    events: int | None = None
    parameters: float | None = None
    events_per_parameter: float | None = None
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()
    concordance: Performance | None = None
    horizon: float | None = None
    observed_risk: float | None = None
    expected_risk: float | None = None
