"""False alarms and power with the default checks: python -m benchmarks.calibration [NAME ...]"""

import argparse
from collections import Counter
from dataclasses import dataclass
from zlib import crc32

import numpy as np
import pandas as pd

from benchmarks.dependence_scenarios import DEPENDENCE_SCENARIOS
from benchmarks.event_scenarios import CROSSING_HAZARDS, EVENT_SCENARIOS
from benchmarks.family_scenarios import FAMILY_SCENARIOS
from benchmarks.faults import FAULTS
from benchmarks.scenarios import SCENARIOS, Scenario
from benchmarks.smooth_scenarios import SMOOTH_SCENARIOS
from benchmarks.unit_scenarios import UNIT_SCENARIOS
from benchmarks.weighted_scenarios import WEIGHTED_SCENARIOS
from reportgen.checks.subject import subject_of
from reportgen.checks.verdict import CheckRun, run_checks
from reportgen.core.errors import FitError
from reportgen.core.parallel import Workers
from reportgen.engine.fitting import fit_model
from reportgen.engine.model.study import Study, prepare
from reportgen.inputs.config import load_config
from reportgen.inputs.data import load_dataset

DESIGNS = (
    SCENARIOS | SMOOTH_SCENARIOS | WEIGHTED_SCENARIOS | DEPENDENCE_SCENARIOS | FAMILY_SCENARIOS
) | UNIT_SCENARIOS
ALL_SCENARIOS = DESIGNS | {name: fault.scenario for name, fault in FAULTS.items()}
ALL_SCENARIOS |= EVENT_SCENARIOS | CROSSING_HAZARDS


@dataclass(frozen=True)
class Run:
    name: str
    scenario: Scenario
    replicates: int
    seed: int

    def draw(self, index: int) -> tuple[pd.DataFrame, int]:
        """One simulated data set, and a seed for its analysis."""
        rng = np.random.default_rng([self.seed, crc32(self.name.encode()), index])
        return pd.DataFrame(self.scenario.draw(rng)), int(rng.integers(2**31))

    def study(self, index: int) -> Study:
        scenario, (frame, seed) = self.scenario, self.draw(index)
        model = {"formula": scenario.formula, "family": scenario.family, **scenario.parts}
        settings = {"replicates": self.replicates, "seed": seed, "checks": scenario.checks}
        config = load_config({"models": {"m": model}, **settings})
        return prepare(config, load_dataset(config, frame))

    def run_checks(self, index: int) -> CheckRun | None:
        """That data set, analysed as a user's would be. None if it cannot be."""
        study = self.study(index)
        try:
            return run_checks(subject_of(study, fit_model(study.models["m"])), Workers(1))
        except FitError:
            return None


def tally(run: Run, index: int) -> Counter[str]:
    check_run = run.run_checks(index)
    if check_run is None:
        return Counter(errors=1)
    counts = Counter({name: int(p <= 0.05) for name, (p, _) in check_run.p_values.items()})
    counts["flagged"] = int(any(check_run.flagged()))
    counts["errors"] = sum(finding.status == "error" for finding in check_run.skipped.values())
    counts["failed refits"] = check_run.measured.drawn - check_run.measured.used
    return counts


def options(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--datasets", type=int, default=1000)
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int)
    return parser


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("names", nargs="*", default=list(DESIGNS))
    given = parser.parse_args()
    print("| Design | Flagged, % | Matching check, % | Errors | Failed refits, % | Each check, % |")
    print("| --- | --- | --- | --- | --- | --- |")
    with Workers(given.jobs) as workers:
        for name in given.names:
            run = Run(name, ALL_SCENARIOS[name], given.replicates, given.seed)
            total: Counter[str] = Counter()
            for counts in workers.map(tally, run, range(given.datasets), seconds=60):
                total.update(counts)
            errors, failed = total.pop("errors"), total.pop("failed refits", 0)
            rates = {key: 100 * count / given.datasets for key, count in total.items()}
            flagged, matching = rates.pop("flagged"), run.scenario.matching
            cells = [
                f"{name}: {run.scenario.description}",
                f"{flagged:.1f}",
                f"{rates[matching]:.1f}" if matching else "",
                str(errors),
                f"{100 * failed / given.datasets / given.replicates:.3f}",
                ", ".join(f"{check} {rate:.1f}" for check, rate in rates.items()),
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
