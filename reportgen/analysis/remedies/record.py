"""A path and its verdict as plain results, with the config lines that repeat it."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from reportgen.analysis.comparison.nesting import same_baselines
from reportgen.analysis.diagnosis import Diagnosis
from reportgen.analysis.remedies.findings import Findings
from reportgen.analysis.remedies.fits import CandidateFits, FullFit
from reportgen.analysis.remedies.search import Step
from reportgen.core.results import to_plain
from reportgen.core.results.remedies import Remedy, RemedySearch, RemedyStep
from reportgen.engine.model import Model
from reportgen.inference.estimates import Estimates
from reportgen.inputs.config.spec import portable_path
from reportgen.inputs.config.yaml_writing import flow_yaml


@dataclass(frozen=True)
class Remedied:
    """The outcome of a search. The best of the `remedies` is first, and the `estimates` are its.
    `leading` has the model's flags, in the order in which to read them. `mean_is_flagged` says
    that the best remedy's own mean is."""

    search: RemedySearch
    remedies: Sequence[Remedy]
    leading: Sequence[str]
    estimates: Estimates | None
    mean_is_flagged: bool = False


def remedy_of(fits: CandidateFits, path: Sequence[Step], checked: Diagnosis, name: str) -> Remedy:
    """`checked` has the verdict on the path's last model."""
    last = path[-1].fit
    definition = _definition(last)
    return Remedy(
        name=name,
        definition=definition,
        aic=last.fitted.aic,
        verdict=None if checked.verdict == "error" else checked.verdict,
        steps=list(_steps(fits, path)),
        config=None if checked.verdict == "flag" else config_lines(name, definition),
        replicates=checked.replicates.used if checked.replicates else 0,
        p_value=checked.p_value,
        borderline=checked.borderline,
        leading=checked.leading,
    )


def config_lines(name: str, definition: Mapping[str, Any]) -> str:
    return flow_yaml({"models": {name: definition}}) + "\n"


def free_name(model: str, taken: Container[str]) -> str:
    names = (f"{model}_remedy{k if k > 1 else ''}" for k in count(1))
    return next(name for name in names if name not in taken)


def in_reading_order(diagnosis: Diagnosis, first: Step) -> list[str]:
    """The flag that the first step answers most directly is read first, after any dropout."""
    flagged = Findings(diagnosis.checks).faults
    answers = "dropout", *first.move.answers
    answered = [name for fault in answers for name in diagnosis.leading if flagged[name] == fault]
    return list(dict.fromkeys([*answered[:1], *diagnosis.leading]))


def _definition(fit: FullFit) -> dict[str, Any]:
    """Without what goes without saying."""
    model = fit.fitted.model
    keys: dict[str, Any] = to_plain({**fit.keys, "link": model.spec.link})
    if model.spec.link == model.family.links[0]:
        del keys["link"]
    if model.spec.tree:
        keys["tree"] = portable_path(model.spec.tree)
    return keys


def _steps(fits: CandidateFits, path: Sequence[Step]) -> Iterator[RemedyStep]:
    before = fits.first
    for step in path:
        after, gain = step.fit, None
        # The first is its own step where the user's model could not be fitted.
        if after is not fits.first and _same_measure(before.fitted.model, after.fitted.model):
            gain = before.fitted.aic - after.fitted.aic
        yield RemedyStep(step.move.kind, step.move.subject, after.fitted.aic, gain)
        before = after


def _same_measure(first: Model, second: Model) -> bool:
    """Whether both give probabilities to the same rows, and densities to the rest, and leave
    out the same baselines."""
    masses = [np.count_nonzero(model.at_point_mass) for model in (first, second)]
    alike = first.family.discrete == second.family.discrete and masses[0] == masses[1]
    return alike and same_baselines(first, second)
