"""The judgements behind a verdict: what each check weighs, what is too small to matter, and which
finding is read first. Weights move power between faults, and never the false-alarm rate."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    """`weight` is a check's share of alpha, against the weights of the other checks that run.

    `binary_weight` replaces it for a binary or ordinal response, where little but the mean can be
    wrong; `zero_part_weight` where a zero part all but fits the number of zeros; and
    `modelled_weight` where a random term or a dispersion all but fits what is checked.
    `unasked_weight` replaces it where the table, and not the config, named what to check, and
    `censored_weight` where the model must stand in for values that were not seen. A `symptom` is a
    general sign of misfit, which the report gives in brief after another flag.
    """

    weight: float
    binary_weight: float | None = None
    zero_part_weight: float | None = None
    modelled_weight: float | None = None
    unasked_weight: float | None = None
    censored_weight: float | None = None
    symptom: bool = False


# A user who configures a check suspects that fault, so it weighs more than the trend.
_CONFIGURED = Policy(12.0)

# Weights follow how often a fault makes a 95% interval miss, which docs/measurements.md gives:
# a wrong mean or dependence 20-50% of the time, unequal variances 10%, and a wrong shape 5%.
#
# They stand in the order that flags are read. One fault trips several checks, so causes come before
# symptoms: a wrong mean or dependence inflates the dispersion, which makes zeros and outliers.
POLICIES = {
    "coverage": Policy(0.0),  # tests nothing, but says which rows no other check could judge
    "calibration": Policy(50.0),  # of a frozen model only, where drift is the likeliest fault
    "dropout": Policy(0.0),  # tests nothing, but can account for every flag below
    "offset": Policy(5.0),  # the trend sees much of this too
    "basis_size": Policy(5.0),  # for a variable with a smooth, this does the trend's job
    "interaction": Policy(6.0),
    "trend": Policy(7.0),
    "categorical": Policy(2.0),  # most factors are already fitted level by level
    "proportional_odds": Policy(10.0),  # stands where an ordinal model has no dispersion or spread
    # The commonest fault of event times. Without most of alpha, the verdict would miss much
    # of what this test finds by itself.
    "proportional_hazards": Policy(45.0),
    "random_slope": Policy(5.0),
    "clustering": Policy(5.0),
    "temporal": Policy(_CONFIGURED.weight, unasked_weight=5.0),
    "spatial": Policy(_CONFIGURED.weight, unasked_weight=5.0),
    "phylogenetic": _CONFIGURED,
    "grouped": Policy(_CONFIGURED.weight, modelled_weight=0.5),  # which then can seldom fire
    # The commonest fault, in both directions, and it has no bound on how far it narrows intervals.
    "dispersion": Policy(20.0, modelled_weight=1.7),
    "zeros": Policy(5.0, zero_part_weight=0.5),  # the next commonest in counts
    "zero_tail": Policy(0.7, zero_part_weight=0.5),  # mostly interprets the two above
    "survival_curve": Policy(6.0),  # a wrong shape biases every fitted risk
    "outliers": Policy(1.2, binary_weight=0.2, symptom=True),  # a gross one needs little weight
    "spread": Policy(2.0),  # misstates intervals, but leaves the coefficients sound
    "variance_function": Policy(1.2),  # overlaps with the spread
    "robust_variance": Policy(0.7, symptom=True),  # the net for intervals that are too narrow
    "heaping": Policy(0.4),  # harms no average
    "random_effects": Policy(1.0),  # coefficients are often robust to their shape
    # The net for faults of shape. Under censoring, a wrong one biases the coefficients.
    "uniformity": Policy(2.0, binary_weight=0.2, censored_weight=6.0, symptom=True),
    "deviance": Policy(0.4, symptom=True),  # overlaps with the dispersion
    "rootogram": Policy(0.4, symptom=True),  # overlaps with the zeros and uniformity
    "influence": Policy(0.4, symptom=True),  # overlaps with the outliers
    "collinearity": Policy(0.0),  # describes the design, and tests nothing
    "statistic": _CONFIGURED,
}

# These ask about the estimates, which a frozen model does not make.
ONLY_OF_A_FIT = ("basis_size", "robust_variance", "influence", "collinearity", "dropout")
# A frozen model of censored values or matched sets has these alone.
OF_FROZEN_EVENTS = ("coverage", "calibration")
# These ask about the distribution of counts. An event that ends its exposure is no Poisson count,
# though it has the same likelihood.
ONLY_OF_COUNTED_EVENTS = ("dispersion", "zeros", "zero_tail", "deviance", "rootogram", "heaping")
# These need each row's distribution, which such an exposure has only if it is plainly ended.
ONLY_OF_KNOWN_EXPOSURES = ("outliers", "uniformity", "influence")
# These need every value to be seen, and drawn apart from the other rows' values.
ONLY_OF_SEEN_VALUES = (*ONLY_OF_COUNTED_EVENTS, "variance_function", "robust_variance", "dropout")
# A free baseline fits any distribution.
ONLY_WITHOUT_A_BASELINE = ("uniformity", "spread")

# Weights within a check.
# A frozen model's level drifts most often. Terms, parameters and groupings each share one weight.
CALIBRATION_PARTS = {"level": 5.0, "slope": 3.0, "term": 2.0, "parameter": 1.0, "clusters": 0.5}
# Too much variation, and positive correlation, are commoner and make intervals too narrow.
HIGH_TO_LOW = 4.0
# Underdispersion only widens intervals, but nothing else sees it well.
OVER_TO_UNDER = 1.2
# Too many zeros are commoner than too few.
MANY_TO_FEW_ZEROS = 3.0
# Where the score statistic exists, it is the locally most powerful test.
DISPERSION_PARTS = {"pearson": 1.0, "score": 5.0}
# Only sparse counts have empty groups.
GROUPED_PARTS = {"dispersion": 4.0, "zeros": 1.0}
# Most dependence shows at one step, and a season at one lag is the rarest kind.
TEMPORAL_PARTS = {
    "lag_one": 4.0,
    "persistent": 2.0,
    "one_lag": 1.0,
    "same_time": 2.0,
    "same_point": 1.0,
}
# One wild value is commoner than a heavy tail that no other check sees.
OUTLIER_PARTS = {"worst": 3.0, "rare": 1.0}
# The distance sees any shape, and the other two see the commonest far better.
UNIFORMITY_PARTS = {"anderson_darling": 1.0, "skewness": 1.0, "tails": 1.0}
# Excesses are commoner than a tail that is too short.
ZERO_TAIL_PARTS = {"zeros": 3.0, "high": 3.0, "low": 1.0}
# Among the broader summaries, the spread of the positive counts tells the readings apart best.
POSITIVE_SPREAD_SHARE = 0.75
# The test of all terms for a change with time, against their single tests taken together.
ALL_TO_SINGLE_TERMS = 1.0
# The simplest missing shape is the likeliest.
TREND_PARTS = (2.0, 1.0, 1.0)
BASIS_PARTS = (1.0, 1.0, 1.0)
SPREAD_PARTS = {"slope": 2.0, "curve": 1.0}

# Practical sizes. With enough rows every model is detectably wrong, so a departure below its size
# is minor, and flags nothing. Most are set near a 5% change in a standard error or a prediction.
# With fewer rows, a departure must pass 5% of a row's own noise to be detected at all.
MINOR_FROM_ROWS = 2000
VARIANCE_RATIO = 1.1  # moves standard errors by 5%
DRIFT = 0.05  # in a frozen predictor, on the link scale, or in residual SDs if that has units
DRIFT_IN_OTHER_PARTS = 0.01  # a mean score, which is about that drift times a row's information
CORRELATION = 0.05  # at lag one, this too moves the standard error of a mean by 5%
INVERSE_DISTANCE_MORANS_I = 0.01  # weights spread over a whole tree keep this statistic small
MISSING_CURVE = 0.05  # its root mean square, in residual SDs
LEVEL_SHIFT = 0.1  # in residual SDs; a level holds only some of the rows, so twice a curve's size
THRESHOLD_SHIFT = 0.05  # between thresholds, as a root mean square on the link scale: 5% in odds
CHANGE_OVER_TIME = 0.05  # in a log ratio for one SD, from early to late: 10% between two arms
LEVEL_SPREAD = 0.03  # in relative spread, which a 5% change in a level's SD moves about this far
SUMMARY_SHIFT = 0.05  # in SDs of the response
COUNT_SHARE_OF_EXPECTED = 0.1  # a number of rows must be within both this and the next
COUNT_SHARE_OF_ROWS = 0.01
DISTRIBUTION_GAP = 0.01  # as a share of rows, which no QQ plot shows
CURVE_GAP = 0.02  # between survival curves, as a share of the risk by the end of follow-up
MISPLACED_SHARE = 0.02  # of the rows, summed over a rootogram's bars
RARE_ROWS_SHARE = 0.002  # in excess, which doubles the rows in the two 1 in 1,000 tails
INFLUENCE_SHIFT = 0.5  # in standard errors, a quarter of an interval's half-width
MODE_GAP = 0.1  # between ordered cluster effects and the replicates', in their SDs
LARGE_VIF = 5.0  # the usual rule of thumb

# These only choose between sentences.
SLIGHT_INFLATION = 1.005  # of a standard error, which would be printed as 1.00
LARGE_INFLUENCE_SHIFT = 1.0  # in standard errors: worth a word even where it is no surprise
SHORTEST_CYCLE = 3  # in steps
FEWEST_VALUES_FOR_A_SPLINE = 5  # with fewer, a factor is as flexible


def weight_of(
    check: str,
    *,
    binary: bool,
    zero_part: bool,
    modelled: bool,
    unasked: bool = False,
    censored: bool = False,
) -> float:
    """The weight of `check` for a model with a `binary` response or a `zero_part`, or with what
    the check looks at already `modelled`."""
    policy = POLICIES[check]
    if modelled and policy.modelled_weight:
        return policy.modelled_weight
    return (
        (unasked and policy.unasked_weight)
        or (binary and policy.binary_weight)
        or (zero_part and policy.zero_part_weight)
        or (censored and policy.censored_weight)
        or policy.weight
    )


def can_be_minor(check: str, *, rows: int, zero_part: bool) -> bool:
    """Whether `check` could detect a negligible departure in this many `rows`. Under a
    `zero_part`, a gap of a few zeros can be significant in a data set of any size."""
    return rows >= MINOR_FROM_ROWS or (zero_part and POLICIES[check].zero_part_weight is not None)


def reading_order(
    *,
    zero_specific: bool,
    levels_differ_in_spread: bool,
    curve_in_a_predictor: bool,
    other_variance: bool,
    outweighed: Collection[str] = (),
) -> list[str]:
    """Every check, with the most specific first.

    Args:
        zero_specific: Only the zeros are high, so they explain the dispersion, not the reverse.
        levels_differ_in_spread: What `categorical` found is unequal spread, and no wrong mean, so
            it is as likely a symptom as what `spread` finds.
        curve_in_a_predictor: `trend` points to one predictor, whose curve its products with
            related predictors would mimic.
        other_variance: Another family has the variance that `variance_function` points to.
        outweighed: Possible causes of the dispersion that are too small to be most of it.
    """
    order = list(POLICIES)

    def move(name: str, before: str) -> None:
        order.remove(name)
        order.insert(order.index(before), name)

    if curve_in_a_predictor:
        move("trend", before="interaction")
    for name in [name for name in order if name in outweighed]:
        move(name, before="zeros")
    if zero_specific:
        move("zeros", before="dispersion")
        move("zero_tail", before="dispersion")
    if other_variance:
        move("variance_function", before="dispersion")
    if levels_differ_in_spread:
        move("categorical", before="variance_function" if not other_variance else "robust_variance")
    return order
