"""Stream replicates past everything that measures them, and keep only the measurements."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import CheckError
from reportgen.parallel import Workers
from reportgen.parallel.memory import keep_some_freed_memory
from reportgen.replication.batch import Batch
from reportgen.replication.sources import ReplicateSource

# Named statistics. From a batch, each has a leading axis of length B. Once gathered, entry 0 is
# the observed data's, and the rest are the replicates'.
# A key is a name, or a tuple such as (name, index) where there are several of one kind.
Measures = dict[Any, Array]

_CELLS_IN_A_TASK = 400_000
_FEWEST_TASKS = 16
_MOSTLY = 0.9


class Probe(Protocol):
    def measure(self, batch: Batch) -> Measures: ...


@dataclass(frozen=True)
class Measured:
    """A probe that raised CheckError is in `errors`, and not in `measures`."""

    measures: Mapping[str, Measures]
    errors: Mapping[str, str]
    used: int


def measure_all(
    source: ReplicateSource,
    observed: Batch,
    probes: Mapping[str, Probe],
    workers: Workers,
    advance: Callable[[float], None] = lambda amount: None,
) -> Measured:
    first = _measure(observed, probes)
    live = {name: probes[name] for name in first.measures}
    tasks = _tasks(source, observed.y.size)
    parts = []
    results = workers.map(_run, (source, live), tasks, seconds=source.seconds)
    for task, part in zip(tasks, results, strict=True):
        parts.append(part)
        advance(len(task))
    whole = _join([first, *parts])
    return _only_finite(whole)


def _only_finite(whole: Measured) -> Measured:
    """A replicate that gives no number for some statistic counts as failed, for every check."""
    errors, sound = dict(whole.errors), np.ones(whole.used, dtype=bool)
    for name, measures in whole.measures.items():
        finite = np.ones(whole.used, dtype=bool)
        for values in measures.values():
            finite &= np.isfinite(values).reshape(whole.used, -1).all(axis=-1)
        if finite[0] and finite.mean() > _MOSTLY:
            sound &= finite
        else:
            errors[name] = "Its statistic has no finite value for this fit or for its replicates."
    kept = {
        name: {key: values[sound] for key, values in measures.items()}
        for name, measures in whole.measures.items()
        if name not in errors
    }
    return Measured(kept, errors, int(sound.sum()) - 1)


def _tasks(source: ReplicateSource, rows: int) -> list[range]:
    """Whole batches, so that how tasks are shared out cannot change any replicate's numbers."""
    most = min(_CELLS_IN_A_TASK // rows, source.count // _FEWEST_TASKS)
    size = source.batch_size * max(most // source.batch_size, 1)
    end = source.count + 1
    return [range(start, min(start + size, end)) for start in range(1, end, size)]


def _run(shared: tuple[ReplicateSource, Mapping[str, Probe]], task: range) -> Measured:
    source, probes = shared
    keep_some_freed_memory()
    parts = []
    for start in task[:: source.batch_size]:
        with np.errstate(all="ignore"):
            batch = source.replicates(np.arange(start, min(start + source.batch_size, task.stop)))
        if len(batch.y):
            parts.append(_measure(batch, probes))
    return _join(parts)


@np.errstate(all="ignore")  # what is not finite is dealt with where it is judged
def _measure(batch: Batch, probes: Mapping[str, Probe]) -> Measured:
    measures, errors = {}, {}
    for name, probe in probes.items():
        try:
            measures[name] = probe.measure(batch)
        except CheckError as error:
            errors[name] = str(error)
    return Measured(measures, errors, len(batch.y))


def _join(parts: list[Measured]) -> Measured:
    parts = [part for part in parts if part.used]
    errors = {name: error for part in reversed(parts) for name, error in part.errors.items()}
    measures = {
        name: {key: np.concatenate([part.measures[name][key] for part in parts]) for key in keys}
        for name, keys in (parts[0].measures.items() if parts else ())
        if name not in errors
    }
    return Measured(measures, errors, sum(part.used for part in parts))
