"""The verdict's power against crossing hazards, beside that of the global test of R's cox.zph on
the same data sets: python -m benchmarks.crossing_hazards. It needs Rscript, with survival."""

import subprocess

import pandas as pd

from benchmarks.calibration import Run, options, tally
from benchmarks.event_scenarios import CROSSING_HAZARDS
from reportgen.core.parallel import Workers

_GLOBAL_TESTS = """
library(survival)
d <- read.csv(file("stdin"))
for (rows in split(d, d$set)) cat(cox.zph(coxph(%s, rows))$table["GLOBAL", "p"], "\\n")
"""


def main() -> None:
    given = options(__doc__).parse_args()
    print("| Design | Flagged, % | cox.zph, % | Ratio |\n| --- | --- | --- | --- |")
    with Workers(given.jobs) as workers:
        for name, scenario in CROSSING_HAZARDS.items():
            run, indices = Run(name, scenario, given.replicates, given.seed), range(given.datasets)
            ours = sum(counts["flagged"] for counts in workers.map(tally, run, indices, seconds=60))
            table = pd.concat(run.draw(k)[0].assign(set=k) for k in indices).to_csv(index=False)
            command = ["Rscript", "-e", _GLOBAL_TESTS % scenario.formula]
            output = subprocess.check_output(command, input=table, text=True)
            theirs = sum(float(p) <= 0.05 for p in output.split())
            rates = " | ".join(f"{100 * count / given.datasets:.1f}" for count in (ours, theirs))
            print(f"| {scenario.description} | {rates} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
