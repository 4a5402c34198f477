"""The Word file, read back with python-docx and as XML."""

import base64
import io
import re
import zipfile

import docx
import pytest
from lxml import html
from PIL import Image

from reportgen.inputs.config import ReportSpec
from reportgen.report.render.formatting import markdown
from reportgen.report.render.paper import without_folds
from reportgen.report.render.word import to_docx
from tests.render.samples import AWKWARD, render


@pytest.fixture(scope="module")
def files(simple):
    return render(simple, ["html", "docx"], prefix="S", paper="letter").files


@pytest.fixture(scope="module")
def document(files):
    return docx.Document(io.BytesIO(files["report.docx"]))


@pytest.fixture(scope="module")
def page(files):
    return html.fromstring(without_folds(files["report.html"].decode()))


def converted(body):
    return docx.Document(io.BytesIO(to_docx(str(body), ReportSpec(), lambda address: None)))


def words(text):
    return " ".join(text.split())


def texts(document, style):
    return [words(each.text) for each in document.paragraphs if each.style.name == style]


def test_headings_and_paragraphs_are_the_pages(document, page):
    assert texts(document, "Title") == ["Analysis of y"]
    for style, tag in ("Heading 1", "h2"), ("Heading 2", "h3"):
        headings = [re.sub(r"\((Pass|Flag)\)$", r"\1", each) for each in texts(document, style)]
        assert headings == [words(each.text_content()) for each in page.iter(tag)]
    written = "".join("".join(each.text.split()) for each in document.paragraphs)
    for paragraph in page.xpath("//p[not(ancestor::nav)]"):
        assert "".join(paragraph.text_content().split()) in written


def test_tables_have_the_pages_cells_and_a_header_that_repeats(document, page):
    sources = list(page.iter("table"))
    assert len(document.tables) == len(sources) > 5
    for table, source in zip(document.tables, sources, strict=True):
        cells = [[words(cell.text_content()) for cell in row] for row in source.iter("tr")]
        assert [[words(cell.text) for cell in row.cells] for row in table.rows] == cells
        assert table._tbl.xpath("w:tr[w:trPr/w:tblHeader]") == [table.rows[0]._tr]


def test_captions_are_the_pages_and_count_by_fields(document, page):
    captions = [words(each.text_content()) for each in page.iter("caption", "figcaption")]
    assert texts(document, "Caption") == captions
    kinds = [re.match(r"(Table|Figure) S\d+\.", each)[1] for each in captions]
    fields = document.element.xpath("//w:instrText/text()")
    assert fields == [rf"SEQ {kind} \* ARABIC" for kind in kinds]


def test_figures_have_their_alt_text_and_fit_the_paper(document, page):
    assert document.element.xpath("//wp:docPr/@descr") == page.xpath("//img/@alt")
    section = document.sections[0]
    assert section.page_width.inches == 8.5
    room = section.page_width - section.left_margin - section.right_margin
    assert {round(shape.width.pt) for shape in document.inline_shapes} <= {240, 480}
    assert max(shape.width for shape in document.inline_shapes) <= room


def test_links_lead_to_bookmarks(document):
    anchors = set(document.element.xpath("//w:hyperlink/@w:anchor"))
    assert set() < anchors <= set(document.element.xpath("//w:bookmarkStart/@w:name"))


def test_it_holds_no_time_and_no_author_but_the_configs(files, document):
    members = zipfile.ZipFile(io.BytesIO(files["report.docx"])).infolist()
    assert {member.date_time for member in members} == {(1980, 1, 1, 0, 0, 0)}
    properties = document.core_properties
    assert (properties.created, properties.modified, properties.author) == (None, None, "")


def test_users_text_stays_text(awkward):
    document = docx.Document(io.BytesIO(render(awkward, ["docx"]).files["report.docx"]))
    cells = " ".join(document.element.xpath("//w:tbl//w:t/text()"))
    assert texts(document, "Title") == [document.core_properties.author] == [" ".join(AWKWARD)]
    assert all(text in cells for text in AWKWARD)
    assert all(each.startswith("SEQ ") for each in document.element.xpath("//w:instrText/text()"))


def test_markdown_keeps_its_structure():
    notes = "# Aim\n3. **one** *two*\n   - `three`\n4. [four](https://a.org/b%20c)\n\n"
    document = converted(markdown(notes + "a|b\n-|-:\n1|2\n\n```\n  x\n\ny\n```"))
    heading, first, inner, second, *code = document.paragraphs
    assert (heading.style.name, heading.text) == ("Heading 2", "Aim")
    assert [(run.text, run.bold, run.italic) for run in first.runs] == [
        ("one", True, None),
        (" ", None, None),
        ("two", None, True),
    ]
    lists = [each._p.pPr.numPr.numId.val for each in (first, inner, second)]
    assert lists[0] == lists[2] != lists[1]
    assert document.part.numbering_part.element.xpath("//w:start/@w:val") == ["1", "3"]
    assert second.hyperlinks[0].url == "https://a.org/b%20c"
    assert [each.text for each in code] == ["  x", "", "y"]
    styles = [cell.paragraphs[0].style.name for cell in document.tables[0].rows[1].cells]
    assert styles == ["Table Text", "Table Number"]


def test_a_logo_is_embedded_and_any_other_image_is_only_described():
    file = io.BytesIO()
    Image.new("RGB", (40, 20)).save(file, "png")
    logo = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    sources = [logo, logo[:42], "logo.png", "data:image/svg+xml;base64,PHN2Zy8+"]
    document = converted("".join(f'<p><img src="{s}" width="80" alt="Logo"></p>' for s in sources))
    assert [(shape.width.pt, shape.height.pt) for shape in document.inline_shapes] == [(60, 30)]
    assert [each.text for each in document.paragraphs] == ["", "Logo", "Logo", "Logo"]


def test_page_one_has_the_small_type_that_its_length_was_estimated_for():
    document = converted('<section class="summary"><p class="answer">a<p>b</section><p>c')
    assert [each.style.name for each in document.paragraphs] == [
        "Body Text",
        "Summary",
        "Body Text",
    ]
    assert document.styles["Summary"].font.size.pt == 9


def test_a_subheading_in_a_long_table_stays_with_its_rows():
    rows = "<tr><td>a" * 6
    table = converted(f'<table class="journal">{rows}<tr><td><b>Model</b>{rows}</table>').tables[0]
    kept = [row.cells[0].paragraphs[0].paragraph_format.keep_with_next for row in table.rows]
    assert kept[5:8] == [None, True, None]


def test_odd_pages_are_written_all_the_same():
    assert converted("").paragraphs == []
    assert converted("a\x00b\x0bc <bdi>שלום</bdi>").paragraphs[0].runs[-1].font.rtl
    table = converted('<table><tr><td colspan="2">a<tr><td>b<td>c<tr><td>d</table>').tables[0]
    assert [[cell.text for cell in row.cells] for row in table.rows] == [
        ["a", "a"],
        ["b", "c"],
        ["d", ""],
    ]
