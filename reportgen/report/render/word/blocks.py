"""Walk a page, and add its headings, paragraphs, lists, figures and tables to a document."""

import base64
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import quote

from docx.document import Document
from docx.image.exceptions import (
    InvalidImageStreamError,
    UnexpectedEndOfFileError,
    UnrecognizedImageError,
)
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Emu, Pt
from docx.text.paragraph import Paragraph
from lxml.html import HtmlElement

from reportgen.report.render.word.lists import add_to_list, new_list
from reportgen.report.render.word.runs import Span, add_text, collapsed, parts_of, spans_of
from reportgen.report.render.word.tables import add_table, cell_style

_SKIPPED = {"head", "hr", "nav", "script", "style", "svg"}
_STYLE_OF_TAG = {
    "h1": "Title",
    **{f"h{level}": f"Heading {min(level - 1, 3)}" for level in range(2, 7)},
    "blockquote": "Quote",
    "figure": "Figure",
    "summary": "Lead-in",
}
_STYLE_OF_CLASS = {
    **dict.fromkeys(["authors", "kicker", "subtitle"], "Subtitle"),
    **dict.fromkeys(["caution", "indented"], "Quote"),
    **dict.fromkeys(["quiet", "skipped"], "Note"),
    "answer": "Body Text",
    "lead-in": "Lead-in",
    "summary": "Summary",
    "verdict": "Verdict",
}
_CONTAINERS = {"article", "aside", "details", "div", "footer", "header", "li", "main", "section"}
_BLOCKS = {*_SKIPPED, *_STYLE_OF_TAG, *_CONTAINERS}
_BLOCKS |= {"dl", "figcaption", "ol", "p", "pre", "table", "ul"}
_NOT_A_PICTURE = (
    ValueError,
    InvalidImageStreamError,
    UnexpectedEndOfFileError,
    UnrecognizedImageError,
)
_TALLEST_PICTURE = Pt(600)
_POINTS_PER_PIXEL = 0.75


@dataclass(frozen=True)
class Place:
    """Where text goes: `add` gives a new paragraph there, and `style` is the one that it takes."""

    add: Callable[[], Paragraph]
    style: str = "Body Text"
    format: Span = Span()  # noqa: RUF009
    list_depth: int = 0


class Writer:
    """`width` is that of the text, in EMU, and `prefix` comes before the captions' numbers."""

    def __init__(
        self,
        document: Document,
        page: HtmlElement,
        width: int,
        prefix: str,
        as_png: Callable[[str], bytes | None],
    ) -> None:
        self._document, self._page, self._width, self._as_png = document, page, width, as_png
        self._number = re.compile(rf"(\S+ {re.escape(prefix)})(\d+)(\W*)")
        targets = dict.fromkeys(href[1:] for href in page.xpath("//a/@href") if href[:1] == "#")
        self._bookmarks = {target: number for number, target in enumerate(targets)}
        self._unplaced: list[int] = []

    def write(self) -> None:
        self._contents(self._page.body, Place(self._document.add_paragraph))

    def _contents(self, element: HtmlElement, place: Place, lead: Iterable[Span] = ()) -> None:
        """What stands between two blocks is a paragraph. The first begins with `lead`."""
        spans = list(lead)
        for part in parts_of(element):
            if isinstance(part, HtmlElement) and part.tag in _BLOCKS:
                self._paragraph(spans, place)
                spans = []
                self._block(part, place)
            else:
                spans += spans_of(part, place.format)
        self._paragraph(spans, place)

    def _block(self, element: HtmlElement, place: Place) -> None:
        if element.tag in _SKIPPED:
            return
        if element.get("id") in self._bookmarks:
            self._unplaced.append(self._bookmarks[element.get("id")])
        match element.tag:
            case "table":
                self._table(element, place)
            case "figcaption":
                self._caption(element, "Figure", place)
            case "pre":
                self._code(element, place)
            case "dl":
                self._definitions(element, replace(place, style="Definition"))
            case "ul" | "ol" if "references" in element.classes:
                for child in element:
                    self._block(child, replace(place, style="Bibliography"))
            case "ul" | "ol":
                self._list(element, place)
            case tag:
                by_class = (
                    style for name, style in _STYLE_OF_CLASS.items() if name in element.classes
                )
                style = next(by_class, _STYLE_OF_TAG.get(tag, place.style))
                self._contents(element, replace(place, style=style))

    def _paragraph(self, spans: Iterable[Span], place: Place) -> Paragraph | None:
        if not (spans := collapsed(spans)):
            return None
        paragraph = place.add()
        paragraph.style = place.style
        while self._unplaced:
            _add_bookmark(paragraph, self._unplaced.pop())
        for span in spans:
            if span.image is not None:
                self._picture(paragraph, span.image)
            else:
                runs = [run.element for run in add_text(paragraph, span)]
                if span.link:
                    runs[0].addprevious(link := self._link(span.link))
                    link.extend(runs)
        return paragraph

    def _link(self, address: str) -> HtmlElement:
        if address.startswith("#"):
            return OxmlElement("w:hyperlink", {qn("w:anchor"): _name(self._bookmarks[address[1:]])})
        address = quote(address, safe="%/:?#@!$&'()*+,;=")
        key = self._document.part.relate_to(address, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
        return OxmlElement("w:hyperlink", {qn("r:id"): key})

    def _picture(self, paragraph: Paragraph, image: HtmlElement) -> None:
        """A figure has the size that it was drawn at. A picture that Word cannot show, or that
        lies outside the page, gives way to its description."""
        source, description = image.get("src", ""), image.get("alt", "")
        figure = self._as_png(source)
        with suppress(*_NOT_A_PICTURE):
            content = figure or base64.b64decode(source.partition(";base64,")[2])
            picture = paragraph.add_run().add_picture(io.BytesIO(content))
            wanted = picture.width
            if not figure and image.get("width", "").isdecimal():
                wanted = Pt(int(image.get("width")) * _POINTS_PER_PIXEL)
            scale = min(min(wanted, self._width) / picture.width, _TALLEST_PICTURE / picture.height)
            picture.width = Emu(int(picture.width * scale))
            picture.height = Emu(int(picture.height * scale))
            (inline,) = paragraph.runs[-1].element.xpath(".//wp:inline")
            inline.docPr.set("descr", description)
            inline.attrib.update({f"dist{side}": "0" for side in "TBLR"})  # or LibreOffice pads it
            return
        paragraph.add_run(description)

    def _caption(self, element: HtmlElement, kind: str, place: Place) -> Paragraph | None:
        """Its number is a field, so that Word can count it, list it and refer to it."""
        spans = collapsed(spans_of(element, Span()))
        if spans and (numbered := self._number.fullmatch(spans[0].text)):
            before, number, after = (replace(spans[0], text=text) for text in numbered.groups())
            spans[:1] = [before, replace(number, field=rf"SEQ {kind} \* ARABIC"), after]
        return self._paragraph(spans, replace(place, style="Caption"))

    def _code(self, element: HtmlElement, place: Place) -> None:
        for line in element.text_content().strip("\n").split("\n"):
            paragraph = place.add()
            paragraph.style = "Code Block"
            paragraph.add_run(line)
        paragraph.paragraph_format.keep_with_next = False  # as the style has it for the others

    def _definitions(self, element: HtmlElement, place: Place) -> None:
        term: list[Span] = []
        for child in element:
            if child.tag == "dt":
                term = collapsed(spans_of(child, Span(style="Quiet")))
            else:
                self._contents(child, place, [*term, Span("\t")])
                term = []

    def _list(self, element: HtmlElement, place: Place) -> None:
        start = element.get("start", "1") if element.tag == "ol" else None
        number = new_list(self._document, start, place.list_depth)
        for entry in element.iterchildren("li"):
            add = _list_item(place, number).__next__
            self._block(entry, Place(add, "List Paragraph", list_depth=place.list_depth + 1))

    def _table(self, element: HtmlElement, place: Place) -> None:
        for caption in element.iterchildren("caption"):
            if paragraph := self._caption(caption, "Table", place):
                paragraph.paragraph_format.keep_with_next = True
        for cell, paragraphs in add_table(self._document, element, self._width):
            bold = cell.tag == "th" or "marked" in cell.getparent().classes
            format = Span(font=frozenset(["bold"] * bold))
            self._contents(cell, Place(paragraphs.__next__, cell_style(cell), format))


def _list_item(place: Place, number: int) -> Iterator[Paragraph]:
    """Only an item's first paragraph has its bullet or number."""
    yield add_to_list(place.add(), number)
    while True:
        yield place.add()


def _name(bookmark: int) -> str:
    return f"_Ref{bookmark}"


def _add_bookmark(paragraph: Paragraph, number: int) -> None:
    key = {qn("w:id"): str(number)}
    paragraph._p.append(OxmlElement("w:bookmarkStart", key | {qn("w:name"): _name(number)}))
    paragraph._p.append(OxmlElement("w:bookmarkEnd", key))
