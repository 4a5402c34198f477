"""A crowded report in a real browser."""

import shutil

import pytest

from tests.render.samples import render

BROKEN_ANCHORS = """() => [...document.querySelectorAll('a')].map(a => a.getAttribute('href'))
    .filter(href => !href.startsWith('#') || !document.getElementById(href.slice(1)))"""
IDS = "() => [...document.querySelectorAll('[id]')].map(each => each.id)"
BROKEN_IMAGES = "() => [...document.images].filter(image => !image.naturalWidth).length"


@pytest.fixture(scope="module")
def crowded_page(crowded):
    return render(crowded).files["report.html"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.mark.parametrize("width", [375, 1280])
def test_the_page_stands_alone_and_fits_the_screen(browser, crowded_page, tmp_path, width):
    file = tmp_path / "report.html"
    file.write_bytes(crowded_page)
    page, requests, complaints = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(file.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
    assert complaints == []
    assert page.evaluate(BROKEN_ANCHORS) == []
    assert page.evaluate(BROKEN_IMAGES) == 0
    ids = page.evaluate(IDS)
    assert len(ids) == len(set(ids)) > 100
    assert page.evaluate("document.documentElement.scrollWidth") == width
