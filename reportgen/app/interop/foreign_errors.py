"""A fit's robust, clustered or quasi-likelihood standard errors, as our robust intervals."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reportgen.app.interop.foreign_fit import ForeignFit
from reportgen.app.interop.foreign_table import SourceTable
from reportgen.app.interop.foreign_terms import foreign_terms, numbered, without_people
from reportgen.core.arrays import Array
from reportgen.engine.families import FAMILIES
from reportgen.engine.families.advice import alternatives_to

_MOST_LISTED = 30
_ROBUST: dict[str, Any] = {"intervals": "robust"}
_CLUSTER_JACKKNIVES = ("cluster-jk", "cluster-crv3")
_STILL_CHECKED = "The checks still test the whole model, of which your errors assume less."


@dataclass(frozen=True)
class KeptErrors:
    """`keys` go to the model, and `time` is the column for the temporal check. `statement` says
    how the report's errors differ from the user's."""

    statement: str
    keys: dict[str, Any] = field(default_factory=dict)
    time: str | None = None


def kept_errors(result: Any, theirs: ForeignFit, table: SourceTable) -> KeptErrors | None:
    """None if the fit's errors are its likelihood's. Columns are added to `table` as needed."""
    kind, options = getattr(result, "cov_type", "nonrobust"), getattr(result, "cov_kwds", {})
    if theirs.events is not None and result.model.groups is not None:  # as PHReg keeps its clusters
        kind, options = "cluster", {"groups": result.model.groups}
    if kind == "nonrobust":
        return None if theirs.quasi_scale is None else _quasi(theirs)
    yours = f"Your fit has {kind} standard errors."
    jackknife = f"{yours} The report leads with robust intervals too, but from a jackknife that"
    if kind.upper().startswith("HC"):
        text = f"{jackknife} is close to HC3 when it leaves out single rows."
        return KeptErrors(f"{text} {_STILL_CHECKED}", _ROBUST)
    if kind.lower() in ("cluster", *_CLUSTER_JACKKNIVES, "hac-panel", "nw-panel"):
        groupings = _groupings(options)
        columns = [table.grouping_column("cluster", groups) for groups in groupings]
        counts = " and then of the ".join(f"{len(set(groups)):,}" for groups in groupings)
        text = f"{jackknife} leaves out each of the {counts} clusters in turn. " + (
            "Yours do that too, so the two should be close."
            if kind.lower() in _CLUSTER_JACKKNIVES
            else "With few clusters these are usually wider than yours."
        )
        keys = _ROBUST | {"cluster": columns if len(set(columns)) > 1 else columns[0]}
        return KeptErrors(f"{text} {_STILL_CHECKED}", keys)
    if kind.lower() in ("hac", "hac-groupsum", "nw-groupsum"):
        times = np.asarray(options.get("time", np.arange(1, len(table.rows) + 1)), dtype=float)
        text = f"{jackknife} leaves out blocks of time, whatever your number of lags."
        return KeptErrors(f"{text} {_STILL_CHECKED}", _ROBUST, table.numbers_column("time", times))
    return KeptErrors(f"{yours} The report has nothing like them, and uses the likelihood's.")


def _groupings(options: Any) -> list[Array]:
    if options.get("groups") is None:  # a panel's series end where time runs back
        return [np.cumsum(np.diff(options["time"], prepend=-np.inf) < 0)]
    groups = np.asarray(options["groups"])
    return list(groups.reshape(len(groups), -1).T)


def _quasi(theirs: ForeignFit) -> KeptErrors:
    family = FAMILIES[theirs.family]
    text = (
        f"Your fit is by quasi-likelihood, with a scale of {theirs.quasi_scale:.3g}. The report "
        "does not use that scale. It leads with robust intervals, from a jackknife, which allow "
        "for any variance. Its checks, likelihood and model-based errors are those of the plain "
        f"{family.title} model, so they may flag the very dispersion that your fit allows for."
    )
    if wider := alternatives_to(family).wider:
        text += f" To check a model that has extra variance, try {' or '.join(wider)}."
    return KeptErrors(text, _ROBUST)


def as_code(name: object) -> str:
    """A user's name for something, in Markdown."""
    return "`" + " ".join(str(name).split()).replace("`", "'") + "`"


def user_errors_table(result: Any, subjects: Collection[str]) -> str:
    """The user's estimates and standard errors, in Markdown. The levels of the `subjects`
    columns are numbered."""
    names = without_people(result.model.data.param_names)
    for term in foreign_terms(names):
        if any(column in term.text for column in subjects):
            for position, name in zip(term.columns, numbered(term), strict=True):
                names[position] = name
    rows = list(zip(names, np.asarray(result.params), np.asarray(result.bse), strict=False))
    lines = ["| Term in your fit | Estimate | Your standard error |", "| --- | --: | --: |"]
    for name, estimate, error in rows[:_MOST_LISTED]:
        shown = as_code(name).replace("|", "\\|")
        lines.append(f"| {shown} | {estimate:.4g} | {error:.4g} |")
    more = len(rows) - _MOST_LISTED
    return "\n".join([*lines, f"\nYour fit has {more:,} more." if more > 0 else ""])
