"""What a frozen model of event times adds: the horizon at which its risks are judged, and for a Cox
model the baseline survival by then."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.core.errors import Problem
from reportgen.core.privacy import FEWEST_SHARING
from reportgen.engine.model import frozen_names as names
from reportgen.engine.model.follow_up import FollowUp, censoring_of, time_unit, usual_horizon
from reportgen.engine.model.model import Model
from reportgen.inputs.config import Config
from reportgen.inputs.config.frozen_spec import ONE_STRATUM, FrozenValues
from reportgen.inputs.formula import Design
from reportgen.inputs.formula.design import Censoring

NO_RANDOM_TERMS = "Remove them. With `cluster: GROUP`, intervals still allow for the groups."
_SHARE_AT_RISK = 0.1


@dataclass(frozen=True)
class Horizon:
    """Unless it is `reached`, too few rows were followed for that long to give their risk. A Cox
    model has the names of its `baselines` then, in the order of the design's strata."""

    time: float
    reached: bool
    baselines: Sequence[str] = ()


def has_plain_follow_up(model: Model) -> bool:
    """Whether each row is followed from zero to an event or a limit, and so has one risk."""
    return model.has_event_times and censoring_of(model).type == "right"


def stratum_names(design: Design) -> Sequence[str]:
    return design.strata.levels if design.strata else [ONE_STRATUM]


def baseline_values(stored: FrozenValues) -> Iterator[tuple[str, float]]:
    """The logarithm of each cumulative hazard."""
    for stratum, survivals in stored.baseline_survival.items():
        for time, survival in zip(stored.times, survivals, strict=True):
            yield names.baseline_name(stratum, time), float(np.log(-np.log(survival)))


def event_problems(
    model: Model, stored: FrozenValues, config: Config, keys: Sequence[str]
) -> Iterator[Problem]:
    if model.is_survival and any(design.random for design in model.designs.values()):
        message = "A frozen model of censored values or matched sets cannot have random terms."
        yield Problem(message, config.place("models", model.name, "formula"), NO_RANDOM_TERMS)
    if stored.horizon and not has_plain_follow_up(model):
        message = "A `horizon` needs a response of the form Surv(time, status)."
        fix = "Remove it, with any baseline. The model's other values are still checked."
        yield Problem(message, config.place(*keys, "horizon"), fix)
    elif stored.baseline_survival and not model.family.spec.baseline:
        message = f"The {model.family.title} family has its own baseline."
        yield Problem(message, config.place(*keys, "baseline_survival"), "Remove it.")
    elif stored.horizon and model.family.spec.baseline and not stored.baseline_survival:
        message = "A Cox model gives no risk by the `horizon` without its baseline."
        fix = "Add the survival by then, as in `baseline_survival: 0.9`, or remove `horizon`."
        yield Problem(message, config.place(*keys, "horizon"), fix)


def horizon_for(model: Model, stored: FrozenValues, config: Config) -> Horizon | None:
    """The config's if enough rows reach it, or else the latest known time that they do."""
    if not has_plain_follow_up(model):
        return None
    follow_up = FollowUp.of(model, np.arange(len(model.frame)))
    if model.family.spec.baseline:
        times = [time for time in stored.times if time <= (stored.horizon or 0)]
    else:
        usual = usual_horizon([follow_up], 0.0, time_unit(model, config))
        times = [time for time in (usual, stored.horizon) if time]
    if not times:
        return None
    at_risk = {time: np.count_nonzero(follow_up.exits >= time) for time in times}
    enough = max(FEWEST_SHARING, _SHARE_AT_RISK * len(model.frame))
    time = next((time for time in reversed(times) if at_risk[time] >= enough), times[0])
    strata = stratum_names(model.designs["m"]) if model.family.spec.baseline else ()
    reached = bool(at_risk[time] >= FEWEST_SHARING)
    return Horizon(time, reached, [names.baseline_name(level, time) for level in strata])


def cut_at(model: Model, time: float) -> Model:
    """With every row censored that was still at risk after that time."""
    censoring = censoring_of(model)
    lower = np.minimum(censoring.lower, time)
    cut = Censoring("right", lower, np.where(censoring.upper > time, np.inf, lower))
    return replace(model, response=replace(model.response, values=lower, censoring=cut))
