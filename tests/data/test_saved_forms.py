"""The salamander data, saved in every way, gives the same frame to the last bit."""

import bz2
import csv
import gzip
import hashlib
import io
import lzma
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest

FORMULA = "count ~ mined + cover + spp + (1 | site)"
SAVED = Path(__file__).parent / "saved"


@pytest.fixture(scope="module")
def rows(examples):
    with (examples / "salamanders.csv").open(newline="") as stream:
        return list(csv.reader(stream))


@pytest.fixture(scope="module")
def expected(rows):
    """Built with no help from the reader."""
    cells = dict(zip(rows[0], zip(*rows[1:], strict=True), strict=True))
    return pd.DataFrame(
        {
            name: [float(cell) for cell in cells[name]]
            if name in ("count", "cover")
            else pd.Categorical(cells[name], sorted(set(cells[name])))
            for name in ("count", "mined", "cover", "spp", "site")
        }
    )


def assert_same(dataset, expected):
    pd.testing.assert_frame_equal(dataset.frame.reset_index(drop=True), expected, check_exact=True)


def text(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in rows)


def commas(rows):
    return [[cell.replace(".", ",") for cell in row] for row in rows]


def quoted(rows):
    return [[f'"{cell}"' for cell in row] for row in rows]


def numbered(rows):
    return [[str(number), *row] for number, row in enumerate(rows[1:], start=1)]


def zipped(content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/d.csv", content)
        archive.writestr("__MACOSX/._d.csv", "")
    return stream.getvalue()


FORMS = {
    "plain": text,
    "semicolons and decimal commas": lambda rows: text(commas(rows), ";"),
    "semicolons and decimal points": lambda rows: text(rows, ";"),
    "quoted decimal commas": lambda rows: text(quoted(commas(rows))),
    "tabs": lambda rows: text(rows, "\t"),
    "tabs and decimal commas": lambda rows: text(commas(rows), "\t"),
    "pipes": lambda rows: text(rows, "|"),
    "aligned with spaces": lambda rows: text([[c.rjust(14) for c in row] for row in rows], " "),
    "byte-order mark": lambda rows: text(quoted(rows)).encode("utf-8-sig"),
    "utf-16": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "windows": lambda rows: ("Zählung, 20 °C\r\n" + text(rows, end="\r\n")).encode("cp1252"),
    "old mac line ends": lambda rows: text(rows, end="\r"),
    "no last line end": lambda rows: text(rows).rstrip(),
    "title": lambda rows: "Counts, by site\nExported 2024-01-02\n\n" + text(rows),
    "padded title": lambda rows: "count,,,,,,,,\n,,,,,,,,\n" + text(rows),
    "excel's delimiter line": lambda rows: "sep=;\n" + text(commas(rows), ";"),
    "empty rows": lambda rows: text([*rows[:9], [], [""] * 9, [" "], *rows[9:], [""] * 9, []]),
    "empty columns": lambda rows: text([["", *row[:3], "", *row[3:], "", ""] for row in rows]),
    "trailing delimiters": lambda rows: text([rows[0], *([*row, ""] for row in rows[1:])]),
    "write.csv": lambda rows: text(quoted([["", *rows[0]], *numbered(rows)])),
    "write.table": lambda rows: text(quoted([rows[0], *numbered(rows)]), " "),
    "padded cells": lambda rows: text([[f"  {cell}\xa0 " for cell in row] for row in rows]),
    "padded quotes": lambda rows: text(quoted(rows), " , "),
    "upper-case header": lambda rows: text([[name.upper() for name in rows[0]], *rows[1:]]),
    "counts as 3.0": lambda rows: text([rows[0], *([*r[:-1], r[-1] + ".0"] for r in rows[1:])]),
    "typographic minus": lambda rows: text(rows).replace(",-", ",\u2212"),
    "gzip": lambda rows: gzip.compress(text(rows).encode()),
    "bzip2": lambda rows: bz2.compress(text(rows).encode()),
    "xz": lambda rows: lzma.compress(text(rows).encode()),
    "zip": lambda rows: zipped(text(rows)),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(form, rows, expected, read):
    assert_same(read(FORMS[form](rows), FORMULA), expected)


@pytest.mark.parametrize("form", FORMS)
def test_a_dot_finds_the_same_columns(form, rows, read):
    dataset = read(FORMS[form](rows), "count ~ .")
    assert [name.lower() for name in dataset.dot_columns] == [name.lower() for name in rows[0]]


@pytest.mark.parametrize("code", ["", "NA", "#N/A", ".", "NaN", "n/a", "NULL"])
def test_missing_codes_drop_only_their_rows(code, rows, expected, read):
    rows = [list(row) for row in rows]
    rows[3][2] = rows[7][1] = code
    dataset = read(text(rows), FORMULA)
    assert_same(dataset, expected.drop([2, 6]).reset_index(drop=True))
    dropped = {entry.reason.values["column"]: entry.rows for entry in dataset.summary.dropped}
    assert dropped == {"cover": [4], "mined": [8]}


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("d.xlsx", lambda frame, path: frame.to_excel(path, startrow=2, startcol=1)),
        ("d.parquet", lambda frame, path: frame.to_parquet(path, index=True)),
        ("d.dta", lambda frame, path: frame.to_stata(path, write_index=False)),
        ("d.sav", pyreadstat.write_sav),
        ("d.xpt", pyreadstat.write_xport),
    ],
)
def test_other_formats(name, write, expected, read, tmp_path):
    write(expected.astype({"mined": str, "spp": str, "site": str}), tmp_path / name)
    assert_same(read(tmp_path / name, FORMULA), expected)


@pytest.mark.parametrize("name", ["salamanders.rds", "salamanders.sas7bdat.gz"])
def test_files_from_r(name, expected, read):
    # R's own reading of the CSV file may be off in the last bit.
    pd.testing.assert_frame_equal(
        read(SAVED / name, FORMULA).frame.reset_index(drop=True), expected, rtol=3e-16, atol=0
    )


def test_workbook_of_text_cells(rows, expected, read, tmp_path):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "d.xlsx")
    assert_same(read(tmp_path / "d.xlsx", FORMULA), expected)


@pytest.mark.parametrize("dtype", [object, str, "category"])
def test_frames(dtype, expected, read):
    frame = expected.astype(dict.fromkeys(["mined", "spp", "site"], dtype))
    assert_same(read(frame.set_index("site"), FORMULA), expected)


def test_hash_is_of_the_bytes_as_stored(rows, read):
    content = FORMS["gzip"](rows)
    summary = read(content, FORMULA, name="d.csv.gz").summary
    assert summary.sha256 == hashlib.sha256(content).hexdigest()
    assert (summary.source, summary.reading["compression"]) == ("d.csv.gz", "gzip")
