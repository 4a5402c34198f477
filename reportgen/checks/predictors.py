"""The mean's predictors, as columns from which the terms that a model lacks can be built."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.checks.covariates import Covariate, binned
from reportgen.checks.statistics.term_spaces import columns_of, strength, term_groups
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.inputs.formula import quote_name
from reportgen.inputs.formula.matrix import Term
from reportgen.inputs.formula.values import as_numbers

_MOST_LEVELS = 12


@dataclass(frozen=True)
class Predictor:
    """`term` is how a formula writes it. `values` (n,) are a number as it enters the model, or as
    it stands in the data if it enters as a curve. A factor has none."""

    name: str
    term: str
    covariate: Covariate
    values: Array | None

    @property
    def label(self) -> str:
        return self.covariate.label

    @property
    def width(self) -> int:
        return 1 if self.values is not None else self.covariate.size - 1

    def columns(self, every_level: bool = False) -> Array:
        """Centred and scaled, (k, n). A factor lacks its first level, unless `every_level`."""
        if self.values is not None:
            return ((self.values - self.values.mean()) / self.values.std())[None]
        size = self.covariate.size
        levels = np.arange(0 if every_level and size > 2 else 1, size)
        indicators = self.covariate.grouping.codes == levels[:, None]
        return indicators - indicators.mean(axis=-1, keepdims=True)


def mean_predictors(subject: Subject) -> list[Predictor]:
    """The strongest first, so that a cap keeps those that are likeliest to matter."""
    if subject.estimated is None:
        return []
    groups, smoothed = term_groups(subject), subject.designs["m"].smoothed

    def size(predictor: Predictor) -> float:
        involved = [group for group in groups if predictor.name in group.predictors]
        return np.inf if predictor.name in smoothed else strength(subject, columns_of(involved))

    return sorted(_predictors(subject), key=size, reverse=True)


def _predictors(subject: Subject) -> Iterator[Predictor]:
    design = subject.designs["m"]
    for name in subject.predictors_in([*design.numerics, *design.factors]):
        mains = [t for t in design.terms if subject.predictors_in(t.variables) == (name,)]
        if name in subject.indicators or name not in subject.numerics:
            factor = subject.factor(name)
            if 1 < factor.size <= _MOST_LEVELS and mains:
                yield Predictor(
                    name, mains[0].name if name in subject.frame else name, factor, None
                )
        elif mains or name in design.smoothed:
            yield from _numeric(subject, name, mains)


def _numeric(subject: Subject, name: str, mains: Sequence[Term]) -> Iterator[Predictor]:
    design, series = subject.designs["m"], subject.frame[name]
    term, values = quote_name(name), as_numbers(series)
    covariate = binned(name, subject.label(name), values)
    if len(mains) == 1 and len(mains[0].columns) == 1 and name not in design.smoothed:
        term, values = mains[0].name, design.matrix[:, mains[0].columns[0]]
    if np.isfinite(values).all() and np.ptp(values) > 0:
        yield Predictor(name, term, covariate, values)


def within_budget(predictors: Sequence[Predictor], most: int, columns: int) -> list[Predictor]:
    """The first that fit into `most` predictors and this many `columns`."""
    kept: list[Predictor] = []
    for predictor in predictors:
        if len(kept) < most and predictor.width <= columns:
            kept.append(predictor)
            columns -= predictor.width
    return kept
