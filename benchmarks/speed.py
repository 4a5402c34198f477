"""Whole commands, timed in turn beside R: python -m benchmarks.speed [peer|parts|scale|crossed]

R's side needs Rscript and pandoc on PATH; benchmarks/peer/report.R lists its packages.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks import workloads
from benchmarks.timing import Cost, cost_of
from reportgen.config import load_config
from reportgen.data import load_dataset
from reportgen.fitting import fit_model
from reportgen.model.study import prepare
from reportgen.parallel import one_blas_thread

PEER = Path(__file__).parent / "peer"
REPORTGEN = sys.executable, "-m", "reportgen"

Command = Sequence[str | Path]


def ours(config: Path, *options: str) -> Command:
    out = config.with_suffix("")
    return *REPORTGEN, "run", config, "--out", out, "--quiet", "--format", "html", *options


def in_turn(commands: Sequence[Command], rounds: int) -> list[Cost]:
    """Median time and peak memory. Taking turns shares any drift in the machine's speed."""
    costs = zip(*([cost_of(command) for command in commands] for _ in range(rounds)), strict=True)
    return [
        Cost(statistics.median(c.seconds for c in own), max(c.megabytes for c in own))
        for own in costs
    ]


def show(name: str, cost: Cost, remark: str = "") -> None:
    print(f"| {name} | {cost.seconds:.2f} s | {cost.megabytes:,.0f} MB | {remark} |", flush=True)


def peer(folder: Path, rounds: int) -> None:
    for config in workloads.small(folder), workloads.mixed(folder), workloads.long(folder, 100_000):
        theirs = "Rscript", PEER / "report.R", config, folder / "r"
        own, other = in_turn([ours(config), theirs], rounds)
        show(f"{config.stem}: R, no refit", other)
        show(f"{config.stem}: reportgen", own, f"{own.seconds / other.seconds:.2f} of R's time")


def parts(folder: Path, rounds: int) -> None:
    small, mixed = workloads.small(folder), workloads.mixed(folder)
    commands = {
        "--help": (*REPORTGEN, "--help"),
        "small": ours(small),
        "small, one process": ours(small, "--jobs", "1"),
        "mixed": ours(mixed),
        "mixed, one process": ours(mixed, "--jobs", "1"),
        "mixed, with the PDF": ours(mixed, "--format", "pdf"),
    }
    for name, cost in zip(commands, in_turn(list(commands.values()), rounds), strict=True):
        show(name, cost)


def scale(folder: Path, rounds: int) -> None:
    sizes = (10_000, 1000), (10_000, 10_000), (100_000, 1000), (1_000_000, 1000)
    for rows, replicates in sizes:
        config = workloads.long(folder, rows)
        cost = cost_of(ours(config, "--replicates", str(replicates)))
        page = (config.with_suffix("") / "report.html").stat().st_size / 1e6
        show(f"{rows:,} rows, {replicates:,} replicates", cost, f"report of {page:.1f} MB")


def crossed(folder: Path, rounds: int) -> None:
    path = workloads.crossed(folder)
    config = load_config(path)
    with one_blas_thread():
        model = prepare(config, load_dataset(config)).models["nb"]
        start = time.perf_counter()
        value = fit_model(model).fit.log_likelihood
        seconds = time.perf_counter() - start
    print(f"| crossed fit: reportgen | {seconds:.2f} s | | log-likelihood {value:.3f} |")
    theirs = subprocess.check_output(["Rscript", PEER / "fit.R", path], text=True).split()
    print("| crossed fit: glmmTMB | {} s | | log-likelihood {} |".format(*theirs))
    show("crossed, with the PDF", cost_of(ours(path, "--format", "pdf")))


def main() -> None:
    groups = {each.__name__: each for each in (peer, parts, scale, crossed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(groups))
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    print("| Work | Time | Peak memory | |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        cost_of(ours(workloads.small(Path(folder))))  # compiles bytecode, and fills the font cache
        for name in given.groups:
            groups[name](Path(folder), given.rounds)


if __name__ == "__main__":
    main()
