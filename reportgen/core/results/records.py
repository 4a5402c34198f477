"""The outcome of an analysis as plain data: all that `render` and `results.json` see."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, field, fields, is_dataclass, replace
from typing import Any, Literal

import numpy as np

from reportgen.core.approximations import Approximations
from reportgen.core.results.answers import Answer, Question
from reportgen.core.results.charts import Figure, Table
from reportgen.core.results.claims import Audit, Claim
from reportgen.core.results.comparable_estimates import ComparableEstimates
from reportgen.core.results.description import Description
from reportgen.core.results.effects import (
    ClusterInfluence,
    Coefficient,
    Effect,
    Headline,
    MissingUnits,
    Part,
    RobustUnits,
    Tally,
)
from reportgen.core.results.events import Events
from reportgen.core.results.frozen import FrozenResult
from reportgen.core.results.notes import Note
from reportgen.core.results.processes import ProcessResult
from reportgen.core.results.recoded import Recoded
from reportgen.core.results.remedies import Remedy, RemedySearch
from reportgen.core.results.risk import RiskResult
from reportgen.core.results.smooths import SmoothResult
from reportgen.core.results.suggestions import Suggestion
from reportgen.core.results.summaries import (
    EffectPlots,
    MarginalMean,
    PairwiseContrast,
    ReferenceValues,
    RSquared,
    Statement,
    TermTest,
)
from reportgen.core.version import METHOD_REVISION

SCHEMA_VERSION = 1
# Fields that `results.json` leaves out, in whatever record they stand.
UNSTORED = ("figures", "suggestions")

Verdict = Literal["pass", "flag", "error"]
Status = Literal["pass", "minor", "flag", "not_applicable", "error"]


@dataclass(frozen=True)
class Decisive:
    """The statistic with a check's strongest evidence. `expected` and `interval` are the centre and
    central 95% of the replicates, of which `as_extreme` lie as far out on the observed side."""

    name: str
    observed: int | float  # a count stays whole when it is read back
    expected: float
    interval: tuple[float, float]
    as_extreme: int


def is_far_below(p_value: float, alpha: float) -> bool:
    """Whether a flag that beats every replicate is too strong to count as borderline."""
    return p_value <= alpha / 5


@dataclass(frozen=True)
class Finding:
    """One check on one model. `reason` says why it did not apply, or what went wrong.

    `values` is the check's own dataclass if it ran, and otherwise the reason's values.
    """

    status: Status
    p_value: float | None = None
    adjusted_p_value: float | None = None
    borderline: bool = False
    weight: float | None = None
    symptom: bool = False
    reason: Note | None = None
    decisive: Decisive | None = None
    values: Any = field(default_factory=dict)
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()
    suggestions: Sequence[Suggestion] = ()


@dataclass(frozen=True)
class VarianceComponent:
    """One random effect. `correlations` are with the earlier effects of the same term. `sd` is
    None where the design cannot tell it from another. `lower` and `upper` are its 95% interval.
    `restricted_sd` is its REML estimate, which that interval and the coefficients' rest on."""

    group: str
    term: str
    levels: int
    sd: float | None
    correlations: Mapping[str, float | None]
    at_boundary: bool
    part: Part = "mean"
    lower: float | None = None
    upper: float | None = None
    restricted_sd: float | None = None


@dataclass(frozen=True)
class Replicates:
    """How many data sets were simulated to check a model, and how. They are `supplied` if they came
    from the user's file."""

    target: Literal["refit", "conditional", "unconditional"]
    requested: int
    used: int
    failed: int
    supplied: bool = False


@dataclass(frozen=True)
class FamilyTraits:
    """What wording needs to know of a model's family. `variance` is in words. `wider`, and
    those from `other_variance` to `for_hurdle`, name families to try in its place."""

    name: str
    title: str
    variance: str
    counts: bool
    has_trials: bool
    dispersion_name: str | None
    pearson_scale: bool
    wider: Sequence[str]
    other_variance: str | None
    skewed: str | None
    narrower: str | None
    heavier: str | None
    for_zeros: str | None
    for_hurdle: str | None
    on_log_scale: bool
    point_masses: Sequence[float]
    zero_parts: Sequence[str]
    is_normal: bool = False  # on the scale of the response, or of its logarithm
    baseline: bool = False  # whether one takes the intercept's place, and is not estimated


@dataclass(frozen=True)
class ShapeEstimate:
    """A parameter of the family besides its dispersion, with a 95% Wald interval that is made on
    an unbounded scale. One at its boundary has no numbers, and a note."""

    name: str
    value: float | None = None
    lower: float | None = None
    upper: float | None = None


CountedUnit = Literal["observation", "trial"]


@dataclass(frozen=True)
class Observations:
    """What a model's rows stand for, by their frequencies or their trials. Of those `eligible`,
    which pass the filters, it has `used` some, and a frozen model has left some `unscored`.
    `missing` is by column, and `levels` by factor and level, among the complete rows.

    Where a row's trials come and go together, `design_effect` of them tell as much as one. A count
    of such trials in fewer than five rows is then left out or null."""

    unit: CountedUnit
    eligible: int
    used: int
    unscored: int | None
    missing: Mapping[str, int]
    levels: Mapping[str, Mapping[str, int]]
    design_effect: float


# What a censored or matched model has that R's survival and coxme packages cannot match.
NoSurvivalCall = Literal[
    "family",
    "link",
    "smooths",
    "random_terms",
    "random_slopes",
    "estimation",
    "weights",
    "late_entry",
    "dispersion",
]


@dataclass(frozen=True)
class ModelResult:
    """All that is known of one model. `definition` holds its config keys, and `leading` lists the
    flagged checks, most specific first.

    It uses `source_rows` rows of the data, which under `frequencies` stand for `n`. `dropped` has
    the rows lost to its filter and to gaps in its columns. An ordinal response has `categories`,
    the lowest first.

    The log-likelihood and its criteria are the maximum-likelihood fit's, whatever the `estimation`.
    `quadrature_points` is 1 for Laplace's approximation, and None where nothing is approximated.
    `dispersion` has the name and value of the family's parameter, where that is constant.
    `pearson_df` is set where standard errors use the Pearson scale. `approximations` is None if the
    model has no rows.

    With `predicted_residuals`, a row's residual is about what the other rows predict for it, and
    not about the fit. `mended_with` has the terms that were added to a flagged mean, to test its
    conclusions. The best of the `remedies` is first. `nuisance` has the factors that are only
    adjusted for, with their numbers of levels. `r_squared` and `icc` are the fit's own. Where that
    is not by REML, `restricted_icc` is at the REML variances, which the intervals use."""

    definition: Mapping[str, Any]
    response: str
    verdict: Verdict
    n: int
    error: str | None = None
    p_value: float | None = None
    borderline: bool = False
    converged: bool | None = None
    log_likelihood: float | None = None
    parameters: int | None = None
    aic: float | None = None
    bic: float | None = None
    dispersion: Mapping[str, Any] | None = None
    event: str | None = None
    reference_levels: Mapping[str, str] = field(default_factory=dict)
    coefficients: Sequence[Coefficient] = ()
    variance_components: Sequence[VarianceComponent] = ()
    notes: Sequence[Note] = ()
    replicates: Replicates | None = None
    checks: Mapping[str, Finding] = field(default_factory=dict)
    leading: Sequence[str] = ()
    glmmtmb_data: str | None = None
    glmmtmb_call: str | None = None
    estimation: Literal["ml", "reml", "firth"] | None = None
    quadrature_points: int | None = None
    smooths: Sequence[SmoothResult] = ()
    processes: Sequence[ProcessResult] = ()
    predicted_residuals: bool = False
    mgcv_call: str | None = None
    survival_call: str | None = None
    no_survival_call: NoSurvivalCall | None = None
    pearson_df: int | None = None
    conclusions: Sequence[Tally] = ()
    effects: Sequence[Effect] = ()
    effects_unavailable: Sequence[str] = ()
    effect_notes: Sequence[Note] = ()
    robust_units: Sequence[RobustUnits] = ()
    missing_units: Sequence[MissingUnits] = ()
    cluster_influence: Sequence[ClusterInfluence] = ()
    nuisance: Mapping[str, int] = field(default_factory=dict)
    mended_with: Sequence[str] = ()
    remedies: Sequence[Remedy] = ()
    remedy_search: RemedySearch | None = None
    figures: Sequence[Figure] = ()
    dropped: Sequence["DroppedRows"] = field(default_factory=list)
    family: FamilyTraits | None = None
    categories: Sequence[str] = ()
    shapes: Sequence[ShapeEstimate] = ()
    landmarks: ComparableEstimates | None = None
    term_tests: Sequence[TermTest] = ()
    marginal_means: Sequence[MarginalMean] = ()
    contrasts: Sequence[PairwiseContrast] = ()
    reference_values: ReferenceValues | None = None
    effect_plots: EffectPlots | None = None
    r_squared: RSquared | None = None
    icc: float | None = None
    restricted_icc: float | None = None
    statements: Sequence[Statement] = ()
    claims: Sequence[Claim] = ()
    audit: Audit | None = None
    frozen: FrozenResult | None = None
    risk: RiskResult | None = None

    source_rows: int = 0
    observations: Observations | None = None
    approximations: Approximations | None = None
    aicc: float | None = None
    events: Events | None = None
    against_controls: Recoded | None = None

    def as_shown(self) -> "ModelResult":
        """With its coefficients against the controls, as its answers are."""
        if (recoded := self.against_controls) is None:
            return self
        return replace(
            self,
            reference_levels=recoded.reference_levels,
            coefficients=recoded.coefficients,
            cluster_influence=recoded.cluster_influence,
            notes=[recoded.in_place_of(note) for note in self.notes],
        )

    @property
    def has_event_times(self) -> bool:
        return self.events is not None and self.events.kind == "times"

    @property
    def leads_with_robust(self) -> bool:
        """If the config asks, or the model lacks some units, so that its own intervals mislead."""
        return self.definition.get("intervals") == "robust" or bool(self.missing_units)

    @property
    def units_of_conclusions(self) -> list[MissingUnits]:
        """The `missing_units`, with only the predictors that have a conclusion."""
        judged = [{*tally.columns} for tally in self.conclusions]
        narrowed = (
            replace(
                units, predictors=[p for p in units.predictors if any(c <= {*p} for c in judged)]
            )
            for units in self.missing_units
        )
        return [units for units in narrowed if units.predictors]


@dataclass(frozen=True)
class Comparison:
    """The models of one response, side by side, on the `rows` that they share. Those in
    `refitted` have more rows of their own. The `criterion` ranks them."""

    response: str
    models: Sequence[str]
    recommendation: Note
    notes: Sequence[Note] = ()
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()
    rows: int = 0
    refitted: Sequence[str] = ()
    criterion: Literal["aic", "aicc"] = "aic"


@dataclass(frozen=True)
class ColumnSummary:
    """How one column was read. `summary` has min, median, mean and max, or counts by level.
    `rounded` names the keys of `summary` that are rounded, with min down and max up. The levels of
    a grouping that is `by_row` are called by their first rows."""

    name: str
    kind: Literal["integer", "number", "factor", "logical", "date", "text"]
    source_name: str | None
    derived_from: str | None
    missing: int
    summary: Mapping[str, Any]
    by_row: bool = False
    rounded: Sequence[str] = ()


@dataclass(frozen=True)
class DroppedRows:
    """Rows left out for one reason. Each dropped row appears under one reason only. Among
    a model's own, those incomplete or unscored may stand for so many `observations` or trials."""

    reason: Note
    rows: Sequence[int]
    observations: int | None = None


@dataclass(frozen=True)
class DataSummary:
    """`source` is a file's name, never its path. `reading` says how the file was read.
    `rows_used` counts the rows that any model uses, and `dropped` has the rest."""

    source: str
    sha256: str
    reading: Mapping[str, Any]
    row_numbering: Literal["line", "sheet_row", "record"]
    rows_read: int
    rows_used: int
    dropped: Sequence[DroppedRows]
    columns: Sequence[ColumnSummary]


@dataclass(frozen=True)
class Provenance:
    """`config` has its defaults filled in. `inputs` has the SHA-256 of every other file read."""

    config: Mapping[str, Any]
    seed: int
    versions: Mapping[str, str]
    checks_switched_off: Sequence[str]
    inputs: Mapping[str, str] = field(default_factory=dict)
    method_revision: int = METHOD_REVISION


@dataclass(frozen=True)
class Results:
    """One analysis. Its `verdict` is the worst of its models': error, then flag, then pass."""

    title: str
    verdict: Verdict
    alpha: float
    data: DataSummary
    models: Mapping[str, ModelResult]
    comparisons: Sequence[Comparison]
    provenance: Provenance
    headlines: Sequence[Headline] = ()
    description: Description | None = None
    questions: Sequence[Question] = ()
    answers: Sequence[Answer] = ()

    def as_shown(self) -> "Results":
        return replace(self, models={name: each.as_shown() for name, each in self.models.items()})

    def to_dict(self) -> dict[str, Any]:
        return {"schema_version": SCHEMA_VERSION, **to_plain(self)}


def key_of(declared: Field[Any]) -> str:
    """A field such as `from_` has its underscore only because Python reserves the word."""
    return declared.name.removesuffix("_")


def to_plain(value: Any) -> Any:
    """Strict JSON values: None for what is not finite, tables by id, and no figures."""
    if is_dataclass(value):
        stored = (f for f in fields(value) if f.name not in UNSTORED)
        plain = {key_of(f): getattr(value, f.name) for f in stored}
        if "tables" in plain:
            plain["tables"] = {table.id: table.rows for table in plain["tables"]}
        return to_plain(plain)
    if isinstance(value, np.ndarray | np.generic):
        return to_plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): to_plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(entry) for entry in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
