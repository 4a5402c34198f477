"""Simulate from each fitted model, with and without a fault, and analyse every data set afresh."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from reportgen.analysis.error_rates.faults import MATCHING_CHECK, Fault, faults
from reportgen.checks.replication.streams import Purpose, Streams
from reportgen.checks.subject import subject_of
from reportgen.checks.verdict import run_checks
from reportgen.core.errors import FitError
from reportgen.core.parallel import Workers
from reportgen.core.parallel.progress import Progress
from reportgen.core.results import DataSummary, FamilyTraits, Provenance
from reportgen.core.results.charts import Cell
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting import Fitted, fit_model
from reportgen.engine.model import Model
from reportgen.engine.model.provenance import provenance
from reportgen.engine.model.study import Study
from reportgen.engine.model.traits import family_traits

# Power needs less precision than a rate near 5%.
_POWER_SHARE = 1 / 3
_Z = 1.959964

Row = dict[str, Cell]


@dataclass(frozen=True)
class ModelErrorRates:
    """Each rate comes with its Monte Carlo `std_error` and a 95% Wilson interval, over the
    `datasets` that could be analysed. The first of `false_alarms` is for the whole verdict."""

    definition: Mapping[str, Any]
    family: FamilyTraits | None = None
    error: str | None = None
    false_alarms: Sequence[Row] = field(default_factory=list)
    power: Sequence[Row] = field(default_factory=list)


@dataclass(frozen=True)
class ErrorRates:
    title: str
    alpha: float
    datasets: int
    replicates: int | Literal["auto"]
    replication: str
    data: DataSummary
    models: Mapping[str, ModelErrorRates]
    provenance: Provenance


class TrialOutcome(NamedTuple):
    """`detected` checks have an unadjusted p-value of at most alpha, and `flagged` ones flag."""

    tested: tuple[str, ...]
    detected: tuple[str, ...]
    flagged: tuple[str, ...]


def simulate_error_rates(
    study: Study, datasets: int, workers: Workers, progress: Progress
) -> ErrorRates:
    config, models = study.config, {}
    for name, model in study.models.items():
        defined = ModelErrorRates(config.to_dict()["models"][name], family_traits(model.spec))
        try:
            if not isinstance(model, Model):
                raise FitError("It is known only by its replicates, so it cannot be refitted.")
            models[name] = _with_rates(
                defined, study, fit_model(model), datasets, workers, progress
            )
        except FitError as error:
            models[name] = replace(defined, error=str(error))
    for name, frozen in study.frozen.items():
        defined = ModelErrorRates(
            config.to_dict()["models"][name], family_traits(frozen.model.spec)
        )
        models[name] = replace(defined, error="It is frozen, so it cannot be refitted.")
    settings = config.alpha, datasets, config.replicates, config.replication
    return ErrorRates(config.title, *settings, study.dataset.summary, models, provenance(study))


def _with_rates(
    defined: ModelErrorRates,
    study: Study,
    fitted: Fitted,
    datasets: int,
    workers: Workers,
    progress: Progress,
) -> ModelErrorRates:
    subject = subject_of(study, fitted)
    cases = [Fault(), *faults(subject, fitted)]
    counts = [datasets] + [max(round(datasets * _POWER_SHARE), 1)] * (len(cases) - 1)
    items = list(enumerate(case for case, count in enumerate(counts) for _ in range(count)))
    trials: list[list[TrialOutcome]] = [[] for _ in cases]
    seconds = len(items) * subject.source.seconds
    with progress.task(f"Simulating from {fitted.model.name}", len(items)) as advance:
        outcomes = workers.map(_trial, (study, fitted, cases), items, seconds=seconds)
        for (_, case), trial in zip(items, outcomes, strict=True):
            trials[case] += [trial] if trial else []
            advance(1)
    if not trials[0]:
        raise FitError("None of the data sets simulated from it could be analysed.")
    power = [
        _power(fault, analysed, count)
        for fault, analysed, count in zip(cases[1:], trials[1:], counts[1:], strict=True)
        if analysed
    ]
    return replace(defined, false_alarms=_false_alarms(trials[0], datasets), power=power)


def _trial(
    shared: tuple[Study, Fitted, list[Fault]], numbered_case: tuple[int, int]
) -> TrialOutcome | None:
    (study, fitted, cases), (index, case) = shared, numbered_case
    model, config = fitted.model, study.config
    rng = Streams(config.seed, model.spec.family).generator(Purpose.ERROR_RATES, index)
    model = _with_responses(model, cases[case].draw(fitted, rng))
    study = replace(study, config=config.model_copy(update={"seed": int(rng.integers(2**62))}))
    try:
        check_run = run_checks(subject_of(study, fit_model(model)), Workers(1))
    except FitError:
        return None
    p_values = check_run.p_values
    detected = tuple(name for name, (p, _) in p_values.items() if p <= config.alpha)
    return TrialOutcome(tuple(p_values), detected, tuple(check_run.flagged()))


def _with_responses(model: Model, drawn: Responses) -> Model:
    """Weights are shares of each row's person-time, and so go into its offset."""
    response, design = replace(model.response, values=drawn.values[0]), model.designs["m"]
    if response.censoring and drawn.lower is not None and drawn.upper is not None:
        limits = replace(response.censoring, lower=drawn.lower[0], upper=drawn.upper[0])
        response = replace(response, censoring=limits)
    if drawn.weights is not None:
        response = replace(response, values=1.0 * (response.values > 0))
        first, *others = design.offsets
        moved = replace(first, values=first.values + np.log(drawn.weights[0]))
        design = replace(design, offsets=(moved, *others))
    return replace(model, response=response, designs={**model.designs, "m": design})


def rate(events: int, datasets: int) -> Row:
    """With the score interval of Wilson (1927)."""
    share = events / datasets
    centre = (events + _Z**2 / 2) / (datasets + _Z**2)
    margin = _Z * np.sqrt(events * (1 - share) + _Z**2 / 4) / (datasets + _Z**2)
    return {
        "datasets": datasets,
        "rate": share,
        "std_error": float(np.sqrt(share * (1 - share) / datasets)),
        "lower": max(float(centre - margin), 0.0),
        "upper": min(float(centre + margin), 1.0),
    }


def _false_alarms(trials: Sequence[TrialOutcome], wanted: int) -> list[Row]:
    """A check's `rate` is for its own p-value, and `flag_rate` is after the adjustment."""
    tested, detected, flagged = (
        Counter(n for names in by_trial for n in names) for by_trial in zip(*trials, strict=True)
    )
    overall = rate(sum(bool(trial.flagged) for trial in trials), len(trials))
    rows = [
        {
            "check": "verdict",
            **overall,
            "flag_rate": overall["rate"],
            "failed": wanted - len(trials),
        }
    ]
    for name, count in tested.items():
        flags: Row = {"flag_rate": flagged[name] / count, "failed": wanted - len(trials)}
        rows.append({"check": name, **rate(detected[name], count), **flags})
    return rows


def _power(fault: Fault, trials: Sequence[TrialOutcome], wanted: int) -> Row:
    """`rate` is for the whole verdict, and `matching_rate` for the check aimed at the fault."""
    matching = MATCHING_CHECK[fault.kind]
    return {
        "fault": fault.kind,
        "size": fault.size,
        "covariate": fault.covariate,
        **rate(sum(bool(trial.flagged) for trial in trials), len(trials)),
        "matching_check": matching,
        "matching_rate": sum(matching in trial.flagged for trial in trials) / len(trials),
        "failed": wanted - len(trials),
    }
