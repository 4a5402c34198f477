"""The records of the search for a model that passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from reportgen.core.results.answers import AnswerScale
from reportgen.core.results.effects import Effect

StepKind = Literal[
    "wider_family",
    "narrower_family",
    "other_variance",
    "heavier_family",
    "family",
    "link",
    "zero_inflation",
    "hurdle",
    "truncation",
    "zero_terms",
    "dispersion_terms",
    "curve",
    "larger_basis",
    "surface",
    "interaction",
    "predictor",
    "free_offset",
    "logged_offset",
    "strata",
    "random_slope",
    "random_intercept",
    "process",
]
BearingKind = Literal[
    "reversed", "lost", "gained", "resized", "wider", "narrower", "alike", "not_compared"
]


@dataclass(frozen=True)
class RemedyStep:
    """One change, whose `subject` is the new term, family or link. `aic` is the model's after it.
    `gain` is the fall in AIC. It is None where the step goes between a density and probabilities
    or changes the strata, so that the AICs do not compare, or starts from a model that could not
    be fitted."""

    kind: StepKind
    subject: str
    aic: float
    gain: float | None


@dataclass(frozen=True)
class Bearing:
    """What a remedy does to one answer: its estimate `before` and `after`, each with the limits of
    the interval that leads. One that is `lost` is clear in fewer of its two intervals, and one that
    is `gained` is now clear in both. One that is `wider` or `narrower` differs only by a factor of
    over two in its interval. It is `not_compared` if either model has no such estimate. It is
    `clear` if, under the remedy, both intervals exclude no effect. `outside` names the answer's
    intervals, `model` or `robust`, that leave out the remedy's estimate. An answer about event
    times has the `horizon` of its question."""

    label: str
    kind: BearingKind
    scale: AnswerScale | None = None
    before: float | None = None
    after: float | None = None
    clear: bool = False
    before_limits: Sequence[float] = ()
    after_limits: Sequence[float] = ()
    outside: Sequence[str] = ()
    horizon: float | None = None


@dataclass(frozen=True)
class Remedy:
    """A model that was found on the same data, and then checked. `definition` holds its config
    keys, and `config` the lines that add it under `name`, or None if it is flagged. `leading`
    has its own flags. Its `verdict` is None if its checks failed, or would have taken too long.
    `effects` are the flagged model's changes, judged under this one alone."""

    name: str
    definition: Mapping[str, Any]
    aic: float
    verdict: Literal["pass", "flag"] | None
    steps: Sequence[RemedyStep]
    config: str | None
    replicates: int = 0
    p_value: float | None = None
    borderline: bool = False
    leading: Sequence[str] = ()
    effects: Sequence[Effect] = ()
    bearings: Sequence[Bearing] = ()


@dataclass(frozen=True)
class RemedySearch:
    """How many changes were `tried`, and their `kinds`. `sampled` says that they were
    ranked on a sample of the rows. With `single_events`, a response of zeros and ones, no other
    distribution is tried. No term is tried in the columns of `person_time`."""

    tried: int
    kinds: Sequence[StepKind]
    sampled: bool = False
    single_events: bool = False
    person_time: Sequence[str] = ()
