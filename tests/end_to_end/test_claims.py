import shutil

import pytest

from tests.end_to_end.conftest import ROOT


@pytest.fixture
def example(project):
    """The audit of a published table, without the slow search for a better model."""
    (project.folder / "data").mkdir()
    shutil.copy(ROOT / "examples/data/biochemists.csv", project.folder / "data")
    text = (ROOT / "examples/audit.yaml").read_text(encoding="utf-8")
    project.config.write_text(text + "replicates: 39\nremedies: false\n", encoding="utf-8")
    return project


def test_the_example_differs_by_its_reference_level_and_then_reproduces(example):
    said = example.run("--fail-on", "claims", "--jobs", "1", formats=["html"], code=1).output
    page = " ".join((example.out / "report.html").read_text(encoding="utf-8").split())
    for text in said, page:
        assert "Of 32 stated numbers, 24 reproduce and 8 differ." in text
        assert "All 8 would match with Marriage = Single as the reference level." in text
        assert "Marriage: Single is not judged, since it could not be matched" in text
    claims = example.results()["models"]["poisson"]["claims"]
    assert {"claim": "fem p_value", "stated": "0.000", "status": "matches"}.items() <= next(
        claim for claim in claims if claim["quantity"] == "p_value"
    ).items()

    levels = "data.levels.mar=[Single, Married]"
    said = example.run("--fail-on", "claims", "--jobs", "1", "--set", levels).output
    assert "All 32 stated numbers reproduce." in said
    example.config.unlink()
    example.verify("--data", example.folder / "data/biochemists.csv", "--jobs", "1")


def test_an_unbounded_estimate_and_a_level_that_a_group_lacks_are_findings(project):
    rows = [f"{n % 4 * (n % 3 > 0)},{'abc'[n % 3]},North" for n in range(60)]
    rows += [f"{n % 5},{'ab'[n % 2]},South" for n in range(60)]
    project.data.write_text("\n".join(["y,kind,region", *rows]))
    model = {"formula": "y ~ kind", "family": "poisson"}
    model["claims"] = {"terms": {"kindc": {"estimate": "19.7", "std_error": "2107"}}}
    project.configure({"m": model}, by="region", replicates=39, remedies=False)
    said = project.run("--fail-on", "claims", "--jobs", "1", code=1).output
    assert "There is no finite estimate for kind: c" in said
    assert "The estimate of kindc (stated 19.7, but the fit has none)".lower() in said.lower()
