"""The estimates of a stored model, each with a standard error that allows for its misfit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median

from reportgen.core.results import ModelResult

LEVEL = "level"
CALIBRATION = "calibration"
LOGGED = ("spread", CALIBRATION)
# What tells whether a frozen model still predicts, with the least move that matters.
LEAST_MOVES = {"slope": 0.2, "auc": 0.05, "concordance": 0.05}
_Z_95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    """`part` is a coefficient's, or else level, step, per_unit, answer, gap, or one of
    `LEAST_MOVES` or `LOGGED`. `error` is the model's standard error, times `widening` where the
    robust one is larger. A `straight` step repeats an estimate per unit."""

    part: str
    label: str
    value: float
    error: float
    df: float | None = None
    widening: float | None = None
    columns: Sequence[str] = ()
    straight: bool = False

    def widened(self, least: float) -> "Estimate":
        widening = max(self.widening or 1, least)
        return replace(self, error=self.error * widening / (self.widening or 1), widening=widening)


def coefficient_key(part: str, term: str) -> str:
    return f"{part} {term}"


def estimates_in(model: ModelResult) -> dict[str, Estimate]:
    estimates = dict(_coefficients(model)) | dict(_level_and_steps(model))
    widenings = [estimate.widening for estimate in estimates.values() if estimate.widening]
    if model.verdict == "flag" and widenings:
        # A rare level has too few rows to show its own share of the misfit.
        least = median(widenings)
        estimates = {key: estimate.widened(least) for key, estimate in estimates.items()}
    return estimates | dict([*_spreads(model), *_calibration(model), *_predictive_power(model)])


def _coefficients(model: ModelResult) -> Iterator[tuple[str, Estimate]]:
    for row in model.coefficients:
        if row.estimate is not None and row.std_error:
            error = max(row.std_error, row.interval_std_error or 0)
            estimate = Estimate(
                row.part, row.label, row.estimate, error, row.df, columns=row.columns
            )
            if row.robust:
                estimate = with_robust(estimate, row.robust.std_error, row.robust.df)
            yield coefficient_key(row.part, row.term), estimate


def _level_and_steps(model: ModelResult) -> Iterator[tuple[str, Estimate]]:
    if model.landmarks is None:
        return
    levels = [(LEVEL, model.landmarks.level)] if model.landmarks.level else []
    steps = [("step", step) for step in model.landmarks.steps]
    for part, row in [*levels, *steps, *(("per_unit", slope) for slope in model.landmarks.slopes)]:
        estimate = Estimate(
            part, row.label, row.estimate, row.std_error, row.df, straight=row.straight
        )
        key = LEVEL if part == LEVEL else coefficient_key(part, row.label)
        yield key, with_robust(estimate, row.robust_std_error, row.robust_df)


def with_robust(estimate: Estimate, error: float | None, df: float | None) -> Estimate:
    if not error or math.isnan(error):
        return estimate
    if error <= estimate.error:
        return replace(estimate, widening=1.0)
    fewest = min(filter(None, (estimate.df, df)), default=None)
    return replace(estimate, error=error, df=fewest, widening=error / estimate.error)


def _spreads(model: ModelResult) -> Iterator[tuple[str, Estimate]]:
    """The dispersion and the random effects' SDs, with errors from their intervals' longer side."""
    spreads: list[tuple[str, float | None, float | None, float | None, int | None]] = [
        (f"SD of {sd.term} by {sd.group} {sd.part}", sd.sd, sd.lower, sd.upper, sd.levels - 1)
        for sd in model.variance_components
    ]
    if dispersion := model.dispersion:
        limits = dispersion.get("lower"), dispersion.get("upper")
        spreads.append((dispersion["name"], dispersion["value"], *limits, None))
    for name, value, lower, upper, df in spreads:
        if value and lower and upper:
            margin = max(math.log(upper / value), math.log(value / lower))
            label = name.removesuffix(" mean").replace("of (Intercept) ", "")
            estimate = Estimate("spread", label, math.log(value), margin / _Z_95, df)
            yield coefficient_key("spread", name), estimate


def _key(label: str, model: ModelResult) -> str:
    """Measures by two horizons are not compared."""
    return f"{label} by {model.risk.horizon:g}" if model.risk and model.risk.horizon else label


def _predictive_power(model: ModelResult) -> Iterator[tuple[str, Estimate]]:
    """A frozen model can lose all of it and still get the total right."""
    if not (model.frozen and model.risk):
        return
    risk = model.risk
    measures = [
        ("slope", "calibration slope", risk.slope),
        ("auc", "AUC", risk.auc),
        ("concordance", "concordance", risk.concordance),
    ]
    for part, label, measure in measures:
        if measure is None:
            continue
        widths = []
        if measure.lower is not None and measure.upper is not None:
            widths.append(measure.upper - measure.lower)
        # A few far rows set a slope, and then its sandwich error is too small.
        if measure.expected and (part == "slope" or not widths):
            widths.append(measure.expected[1] - measure.expected[0])
        if widths:
            yield (
                _key(label, model),
                Estimate(part, label, measure.value, max(widths) / (2 * _Z_95)),
            )


def _calibration(model: ModelResult) -> Iterator[tuple[str, Estimate]]:
    """A frozen model's overall level, which may move on while its flag is already known.

    Its error is that of these rows alone. The first fit's error is the same every night, and the
    replicates have that too, so their range serves only where clusters are too few for another.
    """
    if not model.frozen:
        return
    label, risk, check = "ratio of observed to expected", model.risk, model.checks.get(CALIBRATION)
    ratio = risk.observed_over_expected if risk else None
    simulated = check.values.get("ratio") if check else None
    gap = risk.intercept if risk and risk.scale == "identity" else None
    if ratio and ratio.value > 0 and ratio.lower and ratio.upper:
        error = math.log(ratio.upper / ratio.lower) / (2 * _Z_95)
        yield _key(label, model), Estimate(CALIBRATION, label, math.log(ratio.value), error)
    elif simulated and simulated["observed"] and all(simulated["interval"]):
        observed, (lower, upper) = simulated["observed"], simulated["interval"]
        # Fewer events than expected are known less well than the replicates' are.
        error = math.log(upper / lower) / (2 * _Z_95) / math.sqrt(min(observed, 1))
        yield _key(label, model), Estimate(CALIBRATION, label, math.log(observed), error)
    elif gap and gap.lower is not None and gap.upper is not None:
        label, error = "mean of observed less expected", (gap.upper - gap.lower) / (2 * _Z_95)
        yield label, Estimate("gap", label, gap.value, error)
