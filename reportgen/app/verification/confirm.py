"""A second opinion on each fit, from statsmodels, or from scipy for a censored distribution.

A fit is confirmed when statsmodels gives the reported log-likelihood at the reported estimates,
and cannot find a higher one. Its optimisers often stop short, which says nothing against a fit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from reportgen.app.verification.likelihoods import quietly, tolerance
from reportgen.app.verification.mixed_twin import mixed_twin
from reportgen.app.verification.ordered_twin import ordered_twin
from reportgen.app.verification.survival_twin import survival_twin
from reportgen.app.verification.twins import NoTwinError, Record, Twin, fixed_twins
from reportgen.engine.model import Model
from reportgen.engine.model.study import Study

_MOST_CELLS = 20_000_000  # statsmodels keeps many copies of the design


@dataclass(frozen=True)
class Confirmation:
    status: Literal["confirmed", "differs", "skipped"]
    detail: str


def confirm_fits(study: Study, results: Record) -> dict[str, Confirmation]:
    """`results` is what results.json holds for this study."""
    return {
        name: _confirm(study.models.get(name), record) for name, record in results["models"].items()
    }


def _confirm(model: object, record: Record) -> Confirmation:
    if not isinstance(model, Model) or record["log_likelihood"] is None:
        return Confirmation("skipped", "there is no fit to confirm.")
    simpler = {note["code"]: note["values"].get("simpler") for note in record["notes"]}
    with quietly():
        try:
            twins = _twins(model, record, simpler)
        except NoTwinError as error:
            return Confirmation("skipped", f"statsmodels {error}.")
        outcome = _judge(twins, record["log_likelihood"])
    if simpler.keys() & {"boundary_dispersion", "boundary_zero_inflation"}:
        detail = f"{outcome.detail} The fit is at a boundary, so the simpler model stood in."
        return Confirmation(outcome.status, detail)
    return outcome


def _twins(model: Model, record: Record, simpler: Record) -> list[Twin]:
    if model.spec.estimation == "firth":
        raise NoTwinError("has no fit by Firth's penalised likelihood")
    if sum(design.matrix.size for design in model.designs.values()) > _MOST_CELLS:
        raise NoTwinError("would need too much memory for this design")
    if any(design.smooths for design in model.designs.values()):
        raise NoTwinError("has no likelihood that integrates over a smooth's coefficients")
    if any(design.processes for design in model.designs.values()):
        raise NoTwinError("has no mixed model with an ar1(), ou(), spatial() or phylo() term")
    if any(design.random for part, design in model.designs.items() if part != "m"):
        raise NoTwinError("has no random effects in a zero or dispersion formula")
    if any(term.compound for term in model.designs["m"].random):
        raise NoTwinError("has no random effects that share one correlation")
    if model.is_survival:
        return [survival_twin(model, record)]
    if model.designs["m"].random:
        return [mixed_twin(model, record)]
    if model.family.ordered:
        return [ordered_twin(model, record)]
    family = simpler.get("boundary_dispersion") or model.spec.family
    inflated = bool(model.spec.zero_inflation) and "boundary_zero_inflation" not in simpler
    return fixed_twins(model, record, family, inflated)


def _judge(twins: list[Twin], reported: float) -> Confirmation:
    margin, ours = tolerance(reported), f"{reported:.3f}"
    source = twins[0].source
    at_ours = sum(_attempt(twin.at_ours) for twin in twins)
    if abs(at_ours - reported) > margin:
        detail = f"at these estimates the log-likelihood in {source} is {at_ours:.3f}, not {ours}."
        return Confirmation("differs", detail)
    for from_ours in (False, True) if np.isfinite(at_ours) else (False,):
        best = sum(_attempt(partial(twin.climb, from_ours)) for twin in twins)
        if best > reported + margin:
            detail = f"{source} finds a better fit, with log-likelihood {best:.3f}, not {ours}."
            return Confirmation("differs", detail)
        if best >= reported - margin and not from_ours:
            return Confirmation("confirmed", f"{source} reaches the same log-likelihood, {ours}.")
    if np.isfinite(at_ours):
        return Confirmation(
            "confirmed",
            f"{source} gives the same log-likelihood at these estimates, {ours}, and finds "
            "none higher; from its own start it stops short.",
        )
    return Confirmation("skipped", f"{source} can neither reach this fit nor evaluate it.")


def _attempt(compute: Callable[[], float]) -> float:
    """NaN where statsmodels' numerics give out."""
    try:
        value = float(compute())
    except (ValueError, ArithmeticError, np.linalg.LinAlgError):
        return np.nan
    return value if np.isfinite(value) else np.nan
