"""Are there more, or fewer, zeros than the model expects?

`expected` is the sum of the fitted probabilities of a zero, from both parts if there are two.
"""

from reportgen.arrays import Array
from reportgen.diagnostics.check import Check, Description, NotApplicable
from reportgen.diagnostics.statistics.reference import Reference, count_of
from reportgen.diagnostics.subject import Subject
from reportgen.replication.batch import Batch
from reportgen.replication.evidence import two_sided
from reportgen.replication.runner import Measures
from reportgen.results.charts import Figure

_MANY_TO_FEW = 3.0
_WEIGHT_WITH_ZERO_PART = 0.7
_PRACTICAL_SHARE_OF_EXPECTED = 0.1
_PRACTICAL_SHARE_OF_ROWS = 0.01


def require_counts(subject: Subject) -> None:
    if not subject.counts:
        raise NotApplicable("not_counts")
    if subject.binary:
        raise NotApplicable("binary")


def allow_for_zero_part(check: Check) -> None:
    """A zero part all but fits the number of zeros, so a gap of a few can be significant."""
    if check.subject.fitted and check.subject.fitted.structure.likelihood.zero_part:
        check.weight, check.minor_from_rows = _WEIGHT_WITH_ZERO_PART, 0


def is_small_gap(gap: float, expected: float, rows: int) -> bool:
    """Whether a number of rows is too near its expectation to matter."""
    rarer = min(expected, rows - expected)
    return abs(gap) < min(_PRACTICAL_SHARE_OF_EXPECTED * rarer, _PRACTICAL_SHARE_OF_ROWS * rows)


def zeros_evidence(zeros: Reference) -> Array:
    return two_sided(zeros.departures, _MANY_TO_FEW)


class Zeros(Check):
    weight = 5.0

    def __init__(self, subject: Subject, options: object) -> None:
        super().__init__(subject, options)
        require_counts(subject)
        allow_for_zero_part(self)
        if subject.fitted and subject.fitted.model.spec.hurdle:
            observed, expected, _ = self.measure(subject.observed)["zeros"][0]
            if abs(observed - expected) < 0.01:
                raise NotApplicable("zeros_are_fitted", observed=int(observed), expected=expected)

    def measure(self, batch: Batch) -> Measures:
        return {"zeros": count_of(batch.is_zero, batch.zero_probability)}

    def evidence(self, measures: Measures) -> Array:
        return zeros_evidence(Reference.centred(measures["zeros"], whole=True))

    def describe(self, measures: Measures) -> Description:
        zeros = Reference.centred(measures["zeros"], whole=True)
        gap = zeros.observed - zeros.expected
        values = zeros.as_values() | {"side": zeros.side, "direction": "many" if gap > 0 else "few"}
        negligible = is_small_gap(gap, zeros.expected, len(self.subject.y))
        figure = Figure("zeros", [zeros.histogram("Number of zeros")])
        return Description(values, negligible, (), [figure])
