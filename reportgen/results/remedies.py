"""The records of the search for a model that passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from reportgen.results.effects import Effect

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
    "random_slope",
    "random_intercept",
    "process",
]


@dataclass(frozen=True)
class RemedyStep:
    """One change, whose `subject` is the new term, family or link. `aic` is the model's after it.
    `gain` is the fall in AIC, on the scale of the untransformed response. It is None where the
    step goes between a density and probabilities, whose AICs do not compare."""

    kind: StepKind
    subject: str
    aic: float
    gain: float | None


@dataclass(frozen=True)
class Remedy:
    """A model that was found on the same data, and then checked. `definition` holds its config
    keys, and `config` the lines that add it under `name`. `leading` has its own flags. Its
    `verdict` is None if its checks failed, or would have taken too long. `effects` are the
    flagged model's changes, judged under this one alone."""

    name: str
    definition: Mapping[str, Any]
    aic: float
    verdict: Literal["pass", "flag"] | None
    steps: Sequence[RemedyStep]
    config: str
    replicates: int = 0
    p_value: float | None = None
    borderline: bool = False
    leading: Sequence[str] = ()
    effects: Sequence[Effect] = ()


@dataclass(frozen=True)
class RemedySearch:
    """How many changes were `tried`, and their `kinds`. `sampled` says that they were
    ranked on a sample of the rows."""

    tried: int
    kinds: Sequence[StepKind]
    sampled: bool = False
