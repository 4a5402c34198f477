"""`replicates: auto` beside a fixed number: python -m benchmarks.stopping [NAME ...]

Few verdicts change with the seed, so counting them takes thousands of data sets. To afford that,
each design has one fitted model and one long stream of its replicates' statistics. A data set is
drawn from that model, with or without a fault, and refitted. Its two "seeds" are two halves of a
new shuffle of the stream, which both rules read from the start.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from benchmarks.calibration import Run, options
from benchmarks.scenarios import SCENARIOS
from reportgen.analysis.error_rates.faults import Fault, faults
from reportgen.checks.replication.runner import Measured
from reportgen.checks.replication.sources import Refit
from reportgen.checks.replication.stopping import LOOKS, MOST_FOR_A_VERDICT
from reportgen.checks.replication.streams import Purpose
from reportgen.checks.verdict import CheckRun
from reportgen.core.arrays import Array
from reportgen.core.parallel import Workers
from reportgen.engine.families.responses import Responses
from reportgen.engine.fitting import Fitted

DESIGNS = ("a", "binary", "b", "c")
_STREAM = 2 * MOST_FOR_A_VERDICT + 100  # a few refits may fail


class Outcome(NamedTuple):
    flagged: bool
    borderline: bool
    drawn: int


# For the fixed number and then for auto, the outcome with each seed.
Trial = list[list[Outcome]]


class Faulty(Refit):
    def __init__(self, fitted: Fitted, fault: Fault, rng: np.random.Generator) -> None:
        super().__init__(fitted, 1, 0)
        self.drawn = fault.draw(fitted, rng)

    def draw(self, indices: Array, purpose: Purpose, new_clusters: bool) -> tuple[Responses, Array]:
        return self.drawn, np.zeros((1, self.structure.mode_count))


@dataclass(frozen=True)
class Stream:
    run: Run
    whole: CheckRun
    faults: Sequence[Fault]

    @classmethod
    def of(cls, run: Run) -> "Stream":
        whole = replace(run, replicates=_STREAM).run_checks(0)
        assert whole and whole.subject.fitted
        return cls(run, whole, list(faults(whole.subject, whole.subject.fitted)))

    @np.errstate(all="ignore")
    def trial(self, index: int) -> Trial:
        """An even `index` has no fault. The odd ones take each fault of `calibrate` in turn."""
        whole = self.whole
        rng = np.random.default_rng([self.run.seed, crc32(self.run.name.encode()), index])
        fault = self.faults[index // 2 % len(self.faults)] if index % 2 else Fault()
        batch = Faulty(whole.subject.fitted, fault, rng).replicates(np.array([_STREAM + 1 + index]))
        data = {name: check.measure(batch) for name, check in whole.checks.items()}
        halves = np.array_split(1 + rng.permutation(whole.measured.used), 2)

        @cache
        def judged(seed: int, count: int) -> CheckRun:
            rows, stream = halves[seed][:count], whole.measured.measures
            measures = {
                name: {key: np.concatenate([own[key], stream[name][key][rows]]) for key in own}
                for name, own in data.items()
            }
            return replace(whole, measured=Measured(measures, {}, count, count))

        fixed = [judged(seed, self.run.replicates) for seed in (0, 1)]
        auto = [
            next(judged(seed, look) for look in LOOKS if judged(seed, look).wanted() <= look)
            for seed in (0, 1)
        ]
        return [[_outcome(run) for run in rule] for rule in (fixed, auto)]


def _outcome(run: CheckRun) -> Outcome:
    borderline = run.is_borderline_at(run.subject.config.alpha)
    return Outcome(any(run.flagged()), borderline, run.measured.drawn)


def row(name: str, trials: Sequence[Trial]) -> str:
    flagged, borderline, drawn = np.transpose(trials, (3, 1, 2, 0))  # by rule, seed and data set
    cells = [
        name,
        f"{len(trials):,}",
        "{:.1f} / {:.1f}".format(*100 * flagged.mean(axis=(1, 2))),
        "{} / {}".format(*np.sum(flagged[:, 0] != flagged[:, 1], axis=-1)),
        "{:.1f} / {:.1f}".format(*100 * borderline.mean(axis=(1, 2))),
        f"{np.median(drawn[1]):,.0f} / {drawn[1].mean():,.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("names", nargs="*", default=DESIGNS)
    given = parser.parse_args()
    print("Pairs are the fixed number / auto, and for auto's replicates, the median / mean.\n")
    print("| Design | Data sets | Flagged, % | Seeds disagree | Borderline, % | Replicates |")
    print("| --- | --- | --- | --- | --- | --- |")
    correct, faulty = [], []
    with Workers(given.jobs) as workers:
        for name in given.names:
            stream = Stream.of(Run(name, SCENARIOS[name], given.replicates, given.seed))
            trials = list(workers.map(Stream.trial, stream, range(given.datasets), seconds=60))
            print(row(f"{name}, correct", trials[::2]))
            print(row(f"{name}, with a fault", trials[1::2]), flush=True)
            correct, faulty = correct + trials[::2], faulty + trials[1::2]
    print(row("All correct", correct), row("All with a fault", faulty), sep="\n")


if __name__ == "__main__":
    main()
