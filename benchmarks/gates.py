"""False alarms and power of the gates: python -m benchmarks.gates [NAME ...]

Each night is analysed once, judged by every gate, and compared with the night before. The groups of
a series with eight also serve as eight series of one group.
"""

import argparse
import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd
import yaml

from benchmarks.nights import BREAKS, FIRST_ROWS, FORMULA, SERIES, Series, counts
from reportgen.analysis.planning import carry_out, plan
from reportgen.core.parallel import Workers
from reportgen.core.parallel.progress import Progress
from reportgen.core.results import GroupedResults, Results
from reportgen.inputs.config import Config, load_config
from reportgen.monitoring.freezing import freeze
from reportgen.monitoring.gates.change import Baseline, Changes, Rows, find_changes, row_hashes
from reportgen.monitoring.gates.snapshot import WHOLE
from reportgen.monitoring.gates.verdicts import GATES
from reportgen.report.output.migrations import as_stored


@dataclass(frozen=True)
class Night:
    results: Results | GroupedResults
    rows: Rows
    config: Config

    def of_group(self, name: str) -> "Night":
        return Night(self.results.groups[name].results, {WHOLE: self.rows[name]}, self.config)


def model_of(formula: str, family: str, first: pd.DataFrame | None = None) -> dict[str, object]:
    """Frozen, if there are `first` rows to fit it to."""
    model = {"formula": formula, "family": family}
    if first is None:
        return model
    config = load_config({"models": {"m": model}})
    return yaml.safe_load(freeze(config, plan(config, first)).text)["models"]["m"]


def analysed(
    table: pd.DataFrame,
    model: dict[str, object],
    replicates: int,
    cache: Path | None,
    **settings: object,
) -> Night:
    by = {"by": "group"} if "group" in table else {}
    config = {"models": {"m": model}, "replicates": replicates, "remedies": False, **by, **settings}
    file = cache and cache / f"{crc32(f'{config}{table.to_csv()}'.encode()):x}-{len(table)}.pickle"
    loaded = load_config(config)
    planned = plan(loaded, table)
    if file and file.exists():
        return Night(pickle.loads(file.read_bytes()), row_hashes(planned), loaded)
    results = carry_out(loaded, planned, Workers(1), Progress())
    if file:
        file.write_bytes(pickle.dumps(results))
    return Night(results, row_hashes(planned), loaded)


class Watch:
    """A job that compares each night with the one before, and counts its alarms."""

    def __init__(self) -> None:
        self.alarms = Counter[str]()
        self._last: Baseline | None = None

    def add(self, night: Night) -> Changes | None:
        stored, changes = as_stored(night.results).results, None
        if self._last:
            changes = find_changes([self._last], stored, night.rows, night.config)
            failed = {
                gate: any(reason.fails for reason in GATES[gate](night.results, night.config.alpha))
                for gate in ("flag", "fragile")
            }
            plain = night.results.verdict == "flag"
            self.alarms.update(failed, nights=1, plain=plain, change=bool(changes.alarms))
        fingerprints = {
            g: {n: own.fingerprint() for n, own in m.items()} for g, m in night.rows.items()
        }
        self._last = Baseline(stored, fingerprints, changes and changes.memory)
        return changes


def nights_of(series: Series, rng: np.random.Generator, cache: Path | None) -> Iterator[Night]:
    feeds = [series.feed(series.draw, own) for own in rng.spawn(series.groups)]
    first = series.draw(rng, FIRST_ROWS) if series.frozen else None
    model = model_of(series.formula, series.family, first)
    for tables in zip(*feeds, strict=True):
        labelled = (own.assign(group=f"g{k}") for k, own in enumerate(tables))
        table = pd.concat(labelled, ignore_index=True) if series.groups > 1 else tables[0]
        yield analysed(table, model, series.replicates, cache, **series.settings)


def print_rates(description: str, groups: int, watches: Iterable[Watch]) -> None:
    total = sum((watch.alarms for watch in watches), Counter[str]())
    shares = (total[key] / total["nights"] for key in ("plain", "flag", "fragile", "change"))
    cells = [description, groups, f"{total['nights']:,}", *(f"{100 * s:.1f}" for s in shares)]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*SERIES, *BREAKS])
    parser.add_argument("--nights", type=int, default=200)
    parser.add_argument("--breaks", type=int, default=20, help="How often each break is tried.")
    parser.add_argument("--replicates", type=int, help="In place of each series' own number.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cache", type=Path, help="A folder that keeps each night's analysis.")
    given = parser.parse_args()

    def generator(name: str) -> np.random.Generator:
        return np.random.default_rng([given.seed, crc32(name.encode())])

    print("| Nothing changes | Groups | Nights | Any plain flag | flag | fragile | change |")
    for name in (name for name in given.names if name in SERIES):
        series, whole = SERIES[name], Watch()
        series = replace(series, replicates=given.replicates or series.replicates)
        parts = {f"g{k}": Watch() for k in range(series.groups)} if series.groups > 1 else {}
        nights = nights_of(series, generator(name), given.cache)
        for _, night in zip(range(given.nights + 1), nights, strict=False):
            whole.add(night)
            for group, watch in parts.items():
                watch.add(night.of_group(group))
        if parts:
            print_rates(series.description, 1, parts.values())
        print_rates(series.description, series.groups, [whole])

    print("| Break | Rang on its first night |")
    for name in (name for name in given.names if name in BREAKS):
        rng, alarmed, column = generator(name), 0, BREAKS[name].column
        for _ in range(given.breaks):
            watch = Watch()
            first = counts(rng, FIRST_ROWS) if BREAKS[name].frozen else None
            model = model_of(FORMULA, "poisson", first)
            for table in BREAKS[name].nights(rng):
                changes = watch.add(analysed(table, model, 199, given.cache))
            alarmed += any(column in (None, alarm.subject) for alarm in changes.alarms)
        print(f"| {BREAKS[name].description} | {alarmed} of {given.breaks} |", flush=True)


if __name__ == "__main__":
    main()
