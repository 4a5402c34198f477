"""The report's detail, sections and voice, and its length on paper."""

import io
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import yaml
from PIL import Image
from pypdf import PdfReader

import reportgen
from reportgen.core.results.charts import Axis, Figure, Panel, Points
from reportgen.report.render.drawing import draw
from reportgen.report.render.paper import without_folds
from reportgen.report.render.small_plots import small_plots
from tests.render.samples import printed, render, visible
from tests.support import results_of

MARGINS = 18 / 297, 16 / 297


@pytest.fixture(scope="module")
def salamanders(pytestconfig):
    folder = pytestconfig.rootpath / "configs"
    config = yaml.safe_load((folder / "salamanders.yaml").read_text())
    config |= {"data": str(folder / config["data"]), "replicates": 199}
    return reportgen.analyse(config, jobs=1).results


@pytest.fixture(scope="module")
def salamander_files(salamanders):
    return printed(salamanders)


@pytest.fixture(scope="module")
def standard(simple):
    return render(simple, prefix="S").files


def on_paper(files):
    return visible(without_folds(files["report.html"].decode()).encode())


def pages_of(pdf):
    return len(PdfReader(io.BytesIO(pdf)).pages)


def fills(pdf, folder):
    """How far down each page its last ink lies, as a share of the height between the margins."""
    if not shutil.which("pdftoppm"):
        pytest.skip("Poppler is not installed")
    subprocess.run(["pdftoppm", "-r", "15", "-gray", "-", folder / "page"], input=pdf, check=True)
    for file in sorted(folder.glob("page*")):
        page = np.asarray(Image.open(file))
        ink = (page[int(len(page) * MARGINS[0]) : -int(len(page) * MARGINS[1])] < 250).any(axis=1)
        yield np.flatnonzero(ink).max() / len(ink)


def test_the_salamanders_take_twelve_pages_and_leave_none_half_empty(salamander_files, tmp_path):
    pdf = salamander_files["report.pdf"]
    assert pages_of(pdf) <= 12
    assert min(list(fills(pdf, tmp_path))[:-1]) > 0.55


def test_a_brief_report_takes_two_pages(salamanders):
    files = printed(salamanders, detail="brief")
    assert pages_of(files["report.pdf"]) == 2
    assert "Dunn, P. K." in visible(files["report.html"])


def test_one_passing_model_takes_six_pages():
    model = {"formula": "Days ~ Eth + Sex + Age + Lrn", "family": "negative_binomial"}
    results = results_of("quine.csv", {"nb": model}, 99)
    assert results.verdict == "pass"
    assert pages_of(printed(results)["report.pdf"]) <= 6


def test_every_flag_is_printed_and_every_finding_folds_open(simple, simple_files, standard):
    findings = r'<p id="check[^"]*" class="brief"><b>.*?</b>(.*?)<span class="quiet">'
    in_full = re.findall(findings, simple_files["report.html"].decode(), re.DOTALL)
    sentences = [visible(each.encode()) for each in in_full if "</p>" not in each]
    assert len(sentences) > 10
    assert all(each in visible(standard["report.html"]) for each in sentences)
    assert not all(each in on_paper(standard) for each in sentences)
    paper = without_folds(standard["report.html"].decode())
    assert all(f'id="check-poisson-{each}"' in paper for each in simple.models["poisson"].leading)


def test_what_is_printed_is_numbered_without_gaps_and_the_rest_not_at_all(standard):
    page = standard["report.html"].decode()
    for kind, tag in ("Figure", "<figure"), ("Table", "<table"):
        numbers = re.findall(rf"<b>{kind} S(\d+)\.</b>", page)
        assert numbers == [str(k + 1) for k in range(without_folds(page).count(tag))]
        assert page.count(tag) > len(numbers)


def test_a_shorter_report_has_all_the_same_files(simple, simple_files, standard):
    assert simple_files.keys() < standard.keys()
    for name in (name for name in simple_files if name.endswith((".csv", ".svg"))):
        assert standard[name] == simple_files[name]


def test_the_table_of_checks_has_each_checks_own_numbers(simple, standard):
    finding = simple.models["nb"].checks["zeros"]
    low, high = finding.decisive.interval
    row = f"Number of zeroszeros {finding.decisive.observed}{low} to {high}{finding.p_value:.2f}"
    assert row in on_paper(standard)


def test_a_caveat_is_printed_once(salamanders, salamander_files):
    caveat = "flags are not independent evidence"
    assert sum(len(model.leading) > 1 for model in salamanders.models.values()) > 1
    assert on_paper(salamander_files).count(caveat) == 1


@pytest.mark.parametrize(
    ("sections", "headings"),
    [
        (["methods", "data"], ["Data", "Methods"]),
        (["checks"], ["Model nb", "Zeros or tail", "Model poisson"]),
        (["summary"], ["What was found", "The checks at a glance"]),
    ],
)
def test_only_the_chosen_sections_are_written(simple, sections, headings):
    page = render(simple, sections=sections).files["report.html"].decode()
    assert re.findall(r'<h2 [^>]*data-label="([^"]*)"', page) == headings
    assert "Coefficients of" not in page
    assert all(f'id="{target}"' in page for target in re.findall(r'href="#([^"]*)"', page))


def test_the_neutral_voice_keeps_the_facts_and_drops_the_advice(simple, standard):
    neutral = visible(render(simple, voice="neutral").files["report.html"])
    for advice in "Try next", "cautious choice", "to do next", "should also", "reportgen verify":
        assert advice in visible(standard["report.html"])
        assert advice not in neutral
    assert "The Pearson dispersion is 13.14" in neutral
    assert "The only model that passed its checks was nb." in neutral


def test_the_neutral_voice_still_tells_of_a_search_for_remedies():
    models = {"m": {"formula": "y ~ x", "family": "poisson"}}
    results = results_of("overdispersed.csv", models, 99, remedies=True)
    neutral = visible(render(results, voice="neutral").files["report.html"])
    assert "The best of them, m_remedy, passed the checks" in neutral
    assert "It was a negative binomial model with the formula y ~ x." in neutral
    assert "m_remedy: {" not in neutral


def test_a_small_plot_shows_the_variable_that_the_finding_names():
    x = np.arange(3.0)
    plain = Panel(Axis("a"), Axis(), [Points(x, x)])
    alarming = Panel(Axis("b"), Axis(), [Points(x, x, "alert")])
    figure = Figure("f", [plain, alarming, replace(plain, x=Axis("c"))])
    chosen = small_plots("s", [("T", figure, "c"), ("T", figure, "")]).panels
    assert [panel.x.label for panel in chosen] == ["c", "b"]


def test_a_page_may_end_between_the_rows_of_a_tall_figure():
    panel = Panel(Axis("x"), Axis("y"), [Points(np.arange(3.0), np.arange(3.0), legend="Key")])
    assert not draw(["svg"], Figure("f", [panel] * 3), printed=True).printable
    tall = draw(["svg"], Figure("f", [panel] * 9), printed=True)
    heights = [float(re.search(rb'height="([\d.]+)pt"', strip)[1]) for strip in tall.printable]
    assert sum(heights) == tall.height
    assert [strip.count(b">x<") for strip in tall.printable] == [3, 3, 3]
    assert [b"Key" in strip for strip in tall.printable] == [True, False, False]
