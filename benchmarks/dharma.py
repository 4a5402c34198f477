"""DHARMa on the calibration study's own data sets: python -m benchmarks.dharma [NAME ...]

It needs Rscript on PATH, with DHARMa and glmmTMB.
"""

import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.calibration import Run, options
from benchmarks.scenarios import SCENARIOS

SCRIPT = Path(__file__).parent / "peer" / "tests.R"


def p_values(run: Run, datasets: int, scheme: str) -> pd.DataFrame:
    """A row for each data set, and a column for each test, named after our matching check."""
    frames = {index: run.draw(index)[0] for index in range(datasets)}
    with tempfile.TemporaryDirectory() as folder:
        data, found = Path(folder, "data.csv"), Path(folder, "p.csv")
        pd.concat(frames, names=["dataset", "row"]).to_csv(data)
        arguments = data, run.scenario.formula, run.scenario.family, found, scheme
        subprocess.run(["Rscript", SCRIPT, *arguments], check=True, capture_output=True)
        return pd.read_csv(found)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("names", nargs="*", default=list("abcdefg"))
    given = parser.parse_args()
    print("| Design | Any test, % | Matching test, % | Tests with no result |")
    print("| --- | --- | --- | --- |")
    for name in given.names:
        scenario = SCENARIOS[name]
        run = Run(name, scenario, given.replicates, given.seed)
        for scheme in ("default", "conditional") if "|" in scenario.formula else ("default",):
            found = p_values(run, given.datasets, scheme)
            fired = 100 * (found <= 0.05)
            matching = f"{fired[scenario.matching].mean():.1f}" if scenario.matching else ""
            cells = f"{fired.max(axis=1).mean():.1f}", matching, str(found.isna().sum().sum())
            print(f"| {name}, {scheme} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
