"""What the templates ask of the results."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from jinja2 import pass_context
from jinja2.runtime import Context

from reportgen.core.results import Effect, Finding, ModelResult
from reportgen.core.results.answers import Answer
from reportgen.core.results.charts import Figure, Table

_OF_FROZEN_ALONE = ("calibration", "coverage")


def by_id(items: Iterable[Figure | Table]) -> dict[str, Figure | Table]:
    return {exhibit.id: exhibit for exhibit in items}


def check_file(check: str) -> str:
    return f"checks/{check}.html"


def checks_with(model: ModelResult, status: str) -> list[str]:
    return [check for check, finding in model.checks.items() if finding.status == status]


def width_ratios(effects: Iterable[Effect | Answer]) -> list[float]:
    """How many times as wide each robust interval is as the model's, in rising order. These are the
    intervals that the tables print, whose degrees of freedom differ. Ratios count by logarithms."""
    ratios = []
    for effect in effects:
        if effect.robust is not None and not getattr(effect, "separated", False):
            ends = [[effect.robust.lower, effect.robust.upper], [effect.lower, effect.upper]]
            with np.errstate(all="ignore"):
                limits = np.array(ends, dtype=float)
                robust, model = np.diff(np.log(limits) if "ratio" in effect.scale else limits)[:, 0]
                ratios.append(float(robust / model))
    return sorted(ratio for ratio in ratios if 0 < ratio < np.inf)


def shown_status(finding: Finding) -> str:
    """A check that only describes cannot fail, so it is not shown as a pass."""
    untested = finding.status == "pass" and finding.adjusted_p_value is None
    return "described" if untested else finding.status


@pass_context
def check_wording(context: Context, name: str, check: str) -> Any:
    """The sentences of one check on one model."""
    model = context["results"].models[name]
    finding = model.checks[check]
    target = context.environment.filters["term"](model.replicates.target, "target")
    is_usual = model.frozen or model.replicates.target == "refit"
    return context["wording"](
        *["checks/of_frozen.html"] * (bool(model.frozen) and check not in _OF_FROZEN_ALONE),
        check_file(check),
        "checks/default.html",
        name=name,
        model=model,
        check=check,
        finding=finding,
        v=finding.values,
        flagged=finding.status in ("flag", "minor"),
        stands_out=finding.status != "pass" or (finding.p_value or 1) <= context["results"].alpha,
        replicates="replicates" if model.frozen else target + " replicates",
        simulations="simulations" if is_usual else target + " simulations",
    )
