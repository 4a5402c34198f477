"""Do the mean's predictors overlap so much that their coefficients are hard to tell apart?

This describes the design, and tests nothing. `vif` is the generalised variance inflation factor of
Fox and Monette (1992), from the coefficients' covariance at the fit's working weights and variance
components. `se_inflation` is its 2 * df-th root, which compares across terms as the factor by which
standard errors grow. Terms in the same variables, such as x and I(x^2), count as one.
`interactions` with a term of the model are left out, since their overlap depends on where zero
lies, and so are `aliased` terms, which have no coefficient. `worst` is the table's largest row, and
`large` lists the terms whose `se_inflation` reaches `limit`. A smooth counts by its straight part.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.checks import policy
from reportgen.checks.check import Check, Description, NotApplicable, table_of
from reportgen.checks.replication.batch import Batch
from reportgen.checks.replication.refitted import FittedBatch
from reportgen.checks.replication.runner import Measures
from reportgen.checks.replication.sources import Conditional
from reportgen.checks.statistics.leverage import Leverage
from reportgen.checks.subject import Subject
from reportgen.core.arrays import Array
from reportgen.engine.fitting import Fitted
from reportgen.engine.fitting.basis import Basis
from reportgen.engine.fitting.fitted import estimable_columns
from reportgen.inputs.formula import Term


def _is_interaction(subject: Subject, term: Term, terms: Sequence[Term]) -> bool:
    """A stored product is one too."""
    whole = set(subject.predictors_in(term.variables))
    product = ":" in term.name or len(whole) > len(term.variables)
    return product and any(set(subject.predictors_in(t.variables)) < whole for t in terms)


def _correlations(fitted: Fitted, basis: Basis) -> Array:
    """Among the coefficients, other than the leading intercept."""
    observed = Conditional(fitted, 0, 0).observed()
    assert isinstance(observed, FittedBatch)
    information = Leverage(observed, basis.columns).information[0]
    covariance = (basis.to_original @ np.linalg.inv(information) @ basis.to_original.T)[1:, 1:]
    sd = np.sqrt(np.diag(covariance))
    return covariance / np.outer(sd, sd)


def log_inflation(correlations: Array, inverse: Array, columns: Array) -> float:
    """det(these) det(others) / det(all), in which the last two come to a block of the inverse."""
    block = np.ix_(columns, columns)
    return max(sum(np.linalg.slogdet(matrix[block])[1] for matrix in (correlations, inverse)), 0.0)


@dataclass(frozen=True)
class Inflation:
    term: str
    df: int
    vif: float
    se_inflation: float


@dataclass(frozen=True)
class CollinearityValues:
    worst: Inflation
    large: Sequence[str]
    limit: float
    interactions: Sequence[str]
    aliased: Sequence[str]

    @property
    def hardly_overlap(self) -> bool:
        return self.worst.se_inflation < policy.SLIGHT_INFLATION


class Collinearity(Check):
    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        if subject.fitted is None:
            raise NotApplicable("needs_fit")
        design, estimated = subject.designs["m"], subject.fitted.structure.bases["m"].kept
        terms = [term for term in design.terms if term.variables and term.columns]
        self.interactions = [term.name for term in terms if _is_interaction(subject, term, terms)]
        self.aliased = [term.name for term in terms if not set(term.columns) & set(estimated)]
        blocks: dict[frozenset[str], list[Term]] = {}
        for term in terms:
            if term.name not in (*self.interactions, *self.aliased):
                blocks.setdefault(frozenset(subject.predictors_in(term.variables)), []).append(term)
        owners = {c: k for k, block in enumerate(blocks.values()) for t in block for c in t.columns}
        columns = sorted(owners)
        # A constant goes first even where the model has none, so that a mean is never an overlap.
        matrix = estimable_columns(subject.fitted.model, "m")[:, columns]
        basis = Basis.of(np.column_stack([np.ones(len(matrix)), matrix]))
        owner = np.array([owners[columns[kept - 1]] for kept in basis.kept[1:]])
        if len(set(owner)) < 2:
            raise NotApplicable("one_predictor")

        correlations = _correlations(subject.fitted, basis)
        inverse = np.linalg.pinv(correlations, rtol=1e-15, hermitian=True)
        self.rows: list[Inflation] = []
        for k, block in enumerate(blocks.values()):
            if df := int(np.sum(owner == k)):
                logged = log_inflation(correlations, inverse, np.flatnonzero(owner == k))
                name = " + ".join(term.name for term in block)
                vif, se_inflation = float(np.exp(logged)), float(np.exp(logged / (2 * df)))
                self.rows.append(Inflation(name, df, vif, se_inflation))

    def measure(self, batch: Batch) -> Measures:
        return {}

    def evidence(self, measures: Measures) -> None:
        return None

    def describe(self, measures: Measures) -> Description[CollinearityValues]:
        limit = policy.LARGE_VIF**0.5
        large = [row.term for row in self.rows if row.se_inflation >= limit]
        values = CollinearityValues(
            worst=self.rows[int(np.argmax(np.round([row.se_inflation for row in self.rows], 6)))],
            large=large,
            limit=limit,
            interactions=self.interactions,
            aliased=self.aliased,
        )
        return Description(values, not large, [table_of("collinearity", self.rows)])


CHECK = Collinearity
