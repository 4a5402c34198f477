"""The thresholds that choose between sentences. Templates ask these, and only word the answers.

They follow from the stored results, and add nothing to them. A judgement on one check's values is a
property of those values.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, get_args

from reportgen.core.results import Comparison, ModelResult, Results, RobustUnits
from reportgen.core.results.harms import Harm, harm_of
from reportgen.core.results.records import is_far_below
from reportgen.core.results.risk import RiskResult

Row = Mapping[str, Any]

# A robust interval's width, over the model's.
_ABOUT_AS_WIDE = 0.87, 1.15
_FEWEST_UNITS = 6
_FEWEST_SPARE_ROWS = 20
_NOTABLE_VARIANCE_RATIO = 1.15
# The level of the intervals, whatever alpha the checks use.
_TEST_LEVEL = 0.05
# Beyond this, F is as good as chi-squared.
_LARGE_DF = 1000
_OF_THE_VARIANCE = frozenset({"dispersion", "variance_function", "zeros"})
_SMALLEST_P_BY_CHANCE = 0.01
_FEWEST_EVENTS = 100
_OVERFITTED_SLOPE, _SEVERELY_OVERFITTED_SLOPE = 0.9, 0.8
# mgcv builds a thin plate on a sample of this many distinct values.
_MGCV_KNOTS = 2000
_ENOUGH_POWER = 0.75
_ALMOST_NEVER, _NEARLY_ALWAYS = 0.05, 0.95


def flags_by_harm(model: ModelResult) -> dict[Harm, list[str]]:
    harms = {check: harm_of(check, model.checks[check]) for check in model.leading}
    return {harm: [check for check in harms if harms[check] == harm] for harm in get_args(Harm)}


def criterion(name: str, results: Results) -> Literal["aic", "aicc"]:
    """The one that ranks this model among the others of its response."""
    return next((each.criterion for each in results.comparisons if name in each.models), "aic")


def standing_out(rows: Iterable[Row], alpha: float) -> list[Row]:
    """The rows of a check's table whose unadjusted p-values reach alpha."""
    return [row for row in rows if row["p_value"] <= alpha]


def detected(model: ModelResult, alpha: float) -> bool:
    """Whether some check detects a departure, however slight."""
    return model.p_value is not None and model.p_value <= alpha


def plausibly_chance(model: ModelResult) -> bool:
    """Whether a sound model could well have had this flag."""
    return model.p_value is not None and model.p_value > _SMALLEST_P_BY_CHANCE


def beside_a_passing_model(model: ModelResult, results: Results) -> bool:
    passing = sum(other.verdict == "pass" for other in results.models.values())
    return passing > (model.verdict == "pass")


def unseen_variance(model: ModelResult) -> float | None:
    """The variance, over the model's, up to which the dispersion check would usually pass. None
    unless it did pass, and that ratio is notable."""
    finding = model.checks.get("dispersion")
    if not (finding and finding.status == "pass" and finding.decisive):
        return None
    expected, (_, upper) = finding.decisive.expected, finding.decisive.interval
    ratio = upper / expected if expected > 0 else 0
    return ratio if ratio >= _NOTABLE_VARIANCE_RATIO else None


def short_of_rows(model: ModelResult) -> bool:
    """Whether its parameters leave the checks few rows in which to see a fault."""
    return model.n is not None and model.n - (model.parameters or 0) < _FEWEST_SPARE_ROWS


def about_as_wide(width_ratios: Iterable[float]) -> bool:
    least, most = _ABOUT_AS_WIDE
    return all(least < ratio < most for ratio in width_ratios)


def too_few_units(units: RobustUnits) -> bool:
    return units.count < _FEWEST_UNITS


def on_a_rejected_variance(model: ModelResult) -> bool:
    """Whether its R² takes the noise from a family's variance that the checks reject. A Gaussian
    model's takes it from the residuals."""
    is_gaussian = model.family and model.family.is_normal and not model.family.on_log_scale
    return not is_gaussian and not _OF_THE_VARIANCE.isdisjoint(model.leading)


def on_few_replicates(model: ModelResult, alpha: float) -> bool:
    """So few that even a gross fault counts as borderline, which then says nothing of the data."""
    return model.replicates is not None and not is_far_below(1 / (model.replicates.used + 1), alpha)


def passes_widely(model: ModelResult, alpha: float) -> bool:
    """Its verdict can still be borderline, where few replicates beat a check of little weight."""
    return model.p_value is not None and is_far_below(alpha, model.p_value)


def named_by_row(column: str, results: Results) -> bool:
    """Whether its levels are hidden, and each is called by its first row."""
    return any(each.name == column and each.by_row for each in results.data.columns)


def large_df(df: float) -> bool:
    return df > _LARGE_DF


def at_odds_with(p_value: float, other: float) -> bool:
    """Whether just one of two tests is significant."""
    return (p_value < _TEST_LEVEL) != (other < _TEST_LEVEL)


def without_a_mean(student_df: float) -> bool:
    return student_df <= 1


def on_under_half_of(comparison: Comparison, rows: int) -> bool:
    return 2 * comparison.rows < rows


def on_sampled_knots(model: ModelResult) -> bool:
    return model.n > _MGCV_KNOTS and any(smooth.basis == "tp" for smooth in model.smooths)


def short_of_events(risk: RiskResult) -> bool:
    """Too few to validate a risk score on."""
    return risk.events is not None and risk.events < _FEWEST_EVENTS


def overfitting(risk: RiskResult) -> Literal["notable", "severe"] | None:
    """By the calibration slope, once it is corrected for optimism."""
    slope = risk.slope.corrected if risk.slope else None
    if slope is not None and slope < _OVERFITTED_SLOPE:
        return "severe" if slope < _SEVERELY_OVERFITTED_SLOPE else "notable"
    return None


def against_alpha(false_alarms: Row, alpha: float) -> Literal["more", "less", "consistent"]:
    """By the rate's Monte Carlo interval."""
    if false_alarms["lower"] > alpha:
        return "more"
    return "less" if false_alarms["upper"] < alpha else "consistent"


def usually_caught(power: Row) -> bool:
    return bool(power["rate"] >= _ENOUGH_POWER)


def times_in_ten(rate: float) -> Literal["almost_never", "nearly_always"] | int:
    if rate >= _NEARLY_ALWAYS:
        return "nearly_always"
    return "almost_never" if rate < _ALMOST_NEVER else int(rate * 10 + 0.5)


def chance_of_a_false_flag(verdicts: int, alpha: float) -> float:
    """Among this many independent verdicts on sound models."""
    return 1 - (1 - alpha) ** verdicts


def _by_name(functions: Sequence[Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
    return {function.__name__: function for function in functions}


# Written as `units is too_few_units`, and as `model | flags_by_harm`.
TESTS = _by_name(
    [
        about_as_wide,
        at_odds_with,
        beside_a_passing_model,
        detected,
        large_df,
        named_by_row,
        on_a_rejected_variance,
        on_few_replicates,
        passes_widely,
        on_sampled_knots,
        on_under_half_of,
        plausibly_chance,
        short_of_events,
        short_of_rows,
        too_few_units,
        usually_caught,
        without_a_mean,
    ]
)
FILTERS = _by_name(
    [
        against_alpha,
        chance_of_a_false_flag,
        criterion,
        flags_by_harm,
        overfitting,
        standing_out,
        times_in_ten,
        unseen_variance,
    ]
)
# Those that a sentence quotes.
THRESHOLDS = {
    "df": _LARGE_DF,
    "events": _FEWEST_EVENTS,
    "knots": _MGCV_KNOTS,
    "slope": _OVERFITTED_SLOPE,
}
