"""CSV, TSV and their relatives."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from charset_normalizer import from_bytes

from reportgen.data.grid import HEAD_ROWS, Row, filled, find_header, names_found, read_grid
from reportgen.data.table import RawTable, Request, Source
from reportgen.errors import InputError
from reportgen.limits import MAX_LINE_LENGTH

_DELIMITERS = ("\t", ";", ",", "|", " ")
# Given a free choice, a detector takes a few accents for some rare code page.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def read_delimited(content: bytes, request: Request, name: str) -> RawTable:
    source = Source(name, "line")
    encoding = request.spec.encoding or _encoding(content, source)
    encoding = codecs.lookup(encoding).name
    try:
        delimiter = request.spec.delimiter or _delimiter(
            list(islice(_lines(content, encoding, source), HEAD_ROWS)), request, source
        )
        rows = _rows(_lines(content, encoding, source), delimiter, source)
        table = read_grid(rows, request, source, ragged=False)
    except UnicodeError:
        raise source.error(
            f"The file is not {encoding} text.", "Correct `encoding` under `data`, or remove it."
        ) from None
    return replace(table, reading={"encoding": encoding, "delimiter": delimiter, **table.reading})


def _encoding(content: bytes, source: Source) -> str:
    match = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise source.error(
            "The file is not text in a common encoding.",
            "Save it as CSV in UTF-8, or set `encoding` or `format` under `data`.",
        )
    return match.encoding


def _lines(content: bytes, encoding: str, source: Source) -> Iterator[str]:
    stream = io.TextIOWrapper(io.BytesIO(content), encoding)
    line = stream.readline(MAX_LINE_LENGTH).removeprefix("\ufeff")
    while line:
        if len(line) >= MAX_LINE_LENGTH - 1:
            raise source.error(
                f"A line passes the limit of {MAX_LINE_LENGTH:,} characters.",
                "Check that this is a table with one row on each line.",
            )
        if "\0" in line:
            raise source.error(
                "The file holds bytes that are not text.",
                "Save it as CSV in UTF-8, or set `encoding` or `format` under `data`.",
            )
        yield line
        line = stream.readline(MAX_LINE_LENGTH)


def _rows(lines: Iterable[str], delimiter: str, source: Source) -> Iterator[Row]:
    """Each record, with the line on which it starts."""
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        yield from lines
        ended = True

    # Not strict, which would refuse padding after a closing quote.
    reader = csv.reader(watched(), delimiter=delimiter, skipinitialspace=True)
    start = 1
    with suppress(csv.Error):
        for cells in reader:
            if ended or (reader.line_num > start and _swallowed_rows(cells, delimiter)):
                break
            yield start, cells
            start = reader.line_num + 1
        else:
            return
    raise source.error(
        "A quote opens on this line, and does not close where its cell should end.",
        'Close the quote, or remove it. Inside a quoted cell, write " twice.',
        [start],
    )


def _swallowed_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines is really whole rows, caught between two stray quotes."""
    return delimiter != " " and any(
        "\n" in cell and cell.count(delimiter) >= cell.count("\n") * max(len(cells) - 1, 2)
        for cell in cells
    )


def _delimiter(lines: list[str], request: Request, source: Source) -> str:
    """The delimiter that reveals the config's columns, or else gives the most regular table."""

    def score(delimiter: str) -> tuple[int, bool, float, int]:
        head: list[Row] = []
        with suppress(InputError):
            head.extend(_rows(lines, delimiter, source))
        start = find_header(head, request)
        if start is None:
            return 0, False, 0, 0
        header = head[start][1]
        extra = [len(cells) - len(header) for _, cells in head[start + 1 :] if filled(cells)]
        regular = max(extra.count(0), extra.count(1)) / max(len(extra), 1)
        splits = len(header) > 1 and delimiter != " "
        return names_found(header, request), splits, round(regular, 1), len(header)

    best = max(_DELIMITERS, key=score)
    return best if any(best in line for line in lines) else ","
