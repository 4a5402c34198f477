"""One simulated survey, and the ways in which a user might have saved it."""

import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat

File = Callable[[Path], Path]
ROWS = 180


def _survey() -> pd.DataFrame:
    rng = np.random.default_rng(1)
    g = np.arange(ROWS) % 12 + 1
    x, z = rng.normal(size=(2, ROWS)).round(3)
    eta = 0.4 * x + rng.normal(0, 0.5, 13)[g] + rng.normal(0, 0.4, 13)[g] * z
    chance = 1 / (1 + np.exp(0.6 - eta))
    minutes = pd.to_timedelta(rng.integers(0, 300 * 1440, ROWS), "min")
    time = pd.Timestamp("2023-11-01") + minutes
    return pd.DataFrame(
        {
            "y": rng.poisson(rng.gamma(4, np.exp(1.2 + eta) / 4)),
            "sparse": rng.poisson(rng.gamma(3, np.exp(1.4 + eta) / 3)) * (rng.random(ROWS) > 0.3),
            "hit": rng.binomial(1, chance),
            "hits": rng.binomial(10, rng.beta(8 * chance, 8 - 8 * chance)),
            "mass": rng.gamma(9, np.exp(4 + eta / 3) / 9).round(2),
            "share": rng.beta(9 * chance, 9 - 9 * chance).clip(0.001, 0.999).round(3),
            "x": x,
            "z": z,
            "u": rng.integers(1, 40, ROWS) / 20,
            "big": rng.integers(50_000, 90_000, ROWS),
            "g": g,
            "k": rng.integers(1, 4, ROWS),
            "site": rng.choice(["b", "Z", "a", "_c"], ROWS),
            "arm": rng.choice(["low", "High", "mid"], ROWS),
            "time": time,
            "day": time.normalize(),
        }
    )


SURVEY = _survey()


def coded(column: str, *labels: object) -> pd.Series:
    """A column with these labels for its sorted values."""
    return SURVEY[column].map(dict(zip(sorted(set(SURVEY[column])), labels, strict=True)))


def marked(column: str | pd.Series, *cells: object) -> pd.Series:
    """A column in which every seventh cell is one of `cells`."""
    values = (SURVEY[column] if isinstance(column, str) else column).astype(object)
    values.iloc[::7] = np.resize(np.array(cells, object), len(values.iloc[::7]))
    return values


def saved(name: str, write: Callable[[pd.DataFrame, Path], object], **columns: object) -> File:
    """The survey, with `columns` added or replaced."""

    def save(folder: Path) -> Path:
        write(SURVEY.assign(**columns), folder / name)
        return folder / name

    return save


def csv(options: dict | None = None, name: str = "survey.csv", **columns: object) -> File:
    """`options` are those of `to_csv`."""
    options = {"index": False, **(options or {})}
    return saved(name, lambda frame, path: frame.to_csv(path, **options), **columns)


def framed(above: str, below: str) -> File:
    """A CSV file with lines before and after the table."""
    return saved("survey.csv", lambda f, path: path.write_text(above + f.to_csv() + below))


def xlsx(**columns: object) -> File:
    def write(frame: pd.DataFrame, path: Path) -> None:
        book = openpyxl.Workbook()
        for row in [["Survey"], [], list(frame), *frame.itertuples(index=False)]:
            book.active.append(row)
        book.save(path)

    return saved("survey.xlsx", write, **columns)


def labelled(suffix: str, labels: dict, **columns: object) -> File:
    """A Stata or SPSS file with value labels."""
    write = getattr(pyreadstat, f"write_{suffix}")
    return saved(
        f"survey.{suffix}", lambda f, path: write(f, path, variable_value_labels=labels), **columns
    )


def rds(statement: str) -> File:
    """The survey as R saves it, after a statement that changes `d`."""

    def write(frame: pd.DataFrame, path: Path) -> None:
        script = f'd <- read.csv("stdin"); {statement}; saveRDS(d, commandArgs(TRUE))'
        subprocess.run(["Rscript", "-e", script, path], input=frame.to_csv().encode(), check=True)

    return saved("survey.rds", write)


def copied(data: Path, *others: Path) -> File:
    """A data file as it stands, with the files that go with it."""

    def write(folder: Path) -> Path:
        for path in data, *others:
            shutil.copy(path, folder)
        return folder / data.name

    return write
