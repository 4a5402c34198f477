"""What a check provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reportgen.arrays import Array
from reportgen.diagnostics.subject import Subject
from reportgen.replication.batch import Batch
from reportgen.replication.runner import Measures
from reportgen.results import Note
from reportgen.results.charts import Figure, Table


class NotApplicable(Exception):
    """The check has nothing to say about this model. `code` picks the explanation."""

    def __init__(self, code: str, **values: Any) -> None:
        super().__init__(code)
        self.reason = Note(code, values)


@dataclass(frozen=True)
class Description:
    """`negligible` says that the departure is below the check's practical size."""

    values: Mapping[str, Any]
    negligible: bool
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()


class Check(ABC):
    """`weight` sets the check's share of the false-alarm rate, against the other checks' weights.

    The constructor raises NotApplicable or CheckError, and prepares what `measure` needs.
    """

    weight: float
    # Only the mean of a binary response can be wrong, so checks of its shape count for less.
    binary_weight: float | None = None
    # With fewer rows, a departure must pass 5% of a row's own noise to be detected at all.
    minor_from_rows = 2000

    def __init__(self, subject: Subject, options: Any) -> None:
        self.subject = subject
        if self.binary_weight and subject.binary:
            self.weight = self.binary_weight

    @abstractmethod
    def measure(self, batch: Batch) -> Measures:
        """A few numbers for each data set. This runs in workers, and must not change the check."""

    @abstractmethod
    def evidence(self, measures: Measures) -> Array | None:
        """One number for each data set, larger where it fits worse. None for a descriptive check,
        which stays out of the verdict, and is `minor` unless its description is negligible."""

    @abstractmethod
    def describe(self, measures: Measures) -> Description: ...

    def locate(self) -> tuple[Table, Figure] | None:
        """More detail on where the misfit lies, shown only if some check flags the model."""
        return None
