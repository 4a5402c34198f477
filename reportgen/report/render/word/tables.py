"""The frame of a Word table: its widths, its header rows and its page breaks."""

import re
from collections.abc import Iterator, Sequence

from docx.document import Document
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Emu
from docx.table import _Cell
from docx.text.paragraph import Paragraph
from lxml.html import HtmlElement

_MOST_ROWS_KEPT_TOGETHER = 10
_MOST_COLUMNS = 63  # Word's own limit
_NARROW_MARGINS = (
    f"<w:tblCellMar {nsdecls('w')}>"
    '<w:left w:w="10" w:type="dxa"/><w:right w:w="10" w:type="dxa"/></w:tblCellMar>'
)


def add_table(
    document: Document, element: HtmlElement, width: int
) -> Iterator[tuple[HtmlElement, Iterator[Paragraph]]]:
    """Adds an empty table. Gives each of the HTML's cells with the paragraphs to write it in."""
    rows = [cells for row in element.xpath("tr|*/tr") if (cells := row.xpath("th|td"))]
    if not rows:
        return
    shares = _shares(rows)
    table = document.add_table(len(rows), len(shares), "Report Table")
    if {"journal", "dense"} <= {*element.classes}:
        table._tbl.tblPr.xpath("w:tblLook")[0].addprevious(parse_xml(_NARROW_MARGINS))
    for column, share in zip(table.columns, shares, strict=True):
        column.width = Emu(round(width * share))
    for index, (row, sources) in enumerate(zip(table.rows, rows, strict=True)):
        heads = sources[0].getparent().getparent().tag == "thead"
        for switch in ["cantSplit", "tblHeader"][: 1 + heads]:
            row._tr.get_or_add_trPr().append(OxmlElement(f"w:{switch}"))
        left = len(rows) - 1 - index
        is_subheading = "journal" in element.classes and sources[0].find("b") is not None
        is_short = len(rows) <= _MOST_ROWS_KEPT_TOGETHER
        keep = left > 0 and (is_short or is_subheading or index < 2 or left < 2)
        cells = list(row.cells)
        for cell, share in zip(cells, shares, strict=True):
            cell.width = Emu(round(width * share))
            cell.paragraphs[0].style = cell_style(sources[0])
            cell.paragraphs[0].paragraph_format.keep_with_next = keep or None
        for source in sources:
            spanned, cells = cells[: _span(source)], cells[_span(source) :]
            if spanned:
                yield (
                    source,
                    _paragraphs(spanned[0].merge(spanned[-1]) if spanned[1:] else spanned[0]),
                )


def cell_style(cell: HtmlElement) -> str:
    table = next(cell.iterancestors("table"))
    right = "number" in cell.classes or "text-align:right" in cell.get("style", "").replace(" ", "")
    return ("Table Number" if right else "Table Text") + " Small" * ("dense" in table.classes)


def _span(cell: HtmlElement) -> int:
    span = cell.get("colspan", "")
    return max(int(span), 1) if span.isdecimal() else 1


def _shares(rows: Sequence[Sequence[HtmlElement]]) -> list[float]:
    """Each column's share of the width: what the first row's styles say, or else the same."""
    columns = min(max(sum(map(_span, cells)) for cells in rows), _MOST_COLUMNS)
    given = (re.search(r"width: *(\d+\.?\d*)%", cell.get("style", "")) for cell in rows[0])
    widths = [float(match[1]) for match in given if match]
    if len(widths) != columns or not all(widths):
        widths = [1] * columns
    return [width / sum(widths) for width in widths]


def _paragraphs(cell: _Cell) -> Iterator[Paragraph]:
    yield cell.paragraphs[0]
    while True:
        yield cell.add_paragraph()
