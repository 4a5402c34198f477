"""Every kind of model and outcome has sentences, and they say what the numbers say."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.checks.diagnostics import CHECKS
from reportgen.core.results import Finding, Note
from reportgen.report.render import model_sentence, verdict_sentence
from reportgen.report.render.environment import BUILT_IN
from tests.render.samples import render, visible
from tests.support import results_of

MIXED = {"formula": "count ~ mined + (1 | site)", "family": "poisson"}
CASES = {
    "conditional": ("salamanders.csv", MIXED, "conditional", "95% of conditional simulations"),
    "unconditional": ("salamanders.csv", MIXED, "unconditional", "concern new clusters"),
    "hurdle": ("salamanders.csv", MIXED | {"hurdle": "~ mined"}, "refit", "changes its meaning"),
    "inflated": ("salamanders.csv", MIXED | {"zero_inflation": "~ 1"}, "refit", "an extra zero"),
    "slopes": (
        "sleepstudy.csv",
        {"formula": "Reaction ~ Days + (Days | Subject)", "family": "gaussian"},
        "refit",
        "Satterthwaite",
    ),
    "binary": (
        "quine.csv",
        {"formula": "Sex ~ Days + Age", "family": "binomial"},
        "refit",
        "probability that Sex is “M”",
    ),
    "gamma": ("trees.csv", {"formula": "Volume ~ Girth", "family": "gamma"}, "refit", "Mean ratio"),
    "curve": (
        "humped.csv",
        {"formula": "y ~ x", "family": "negative_binomial"},
        "refit",
        "wrong shape for the effect of x",
    ),
    "deviance": (
        "small_means.csv",
        {"formula": "y ~ x", "family": "poisson"},
        "refit",
        "1,110.3 on 998 degrees of freedom",
    ),
    "zeros": (
        "zero_inflated.csv",
        {"formula": "y ~ x", "family": "negative_binomial"},
        "refit",
        "There are 87 zeros, where this model expects about",
    ),
}


def text_of(results):
    return visible(render(results).files["report.html"])


def with_every_check(results, status):
    """As if every test had come out one way."""
    ((name, model),) = results.models.items()
    tested = [check for check, finding in model.checks.items() if finding.p_value]
    checks = {check: replace(model.checks[check], status=status) for check in tested}
    model = replace(model, checks=checks, leading=tested if status == "flag" else [])
    return replace(results, models={name: model})


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_model_reads_cleanly(case):
    data, model, target, phrase = CASES[case]
    results = results_of(data, {"m": model}, 99, replication=target)
    texts = [text_of(each) for each in (results, with_every_check(results, "flag"))]
    assert phrase in texts[0]
    for text in texts:
        prose = text.partition("Provenance Data")[0]
        assert not re.findall(
            r".{20}(?:\bnan\b|\bNone\b(?! (?:was|of))|p = 0\.0+\b| [,.;] )", prose
        )


def test_every_note_has_a_sentence():
    source = "".join(path.read_text() for path in Path(reportgen.__file__).parent.rglob("*.py"))
    codes = set(re.findall(r'(?:Note|NotApplicable)\(\s*"(\w+)"', source))
    pages = "notes", "recommendations", "conclusions", "claims", "effect_notes", "answers"
    pages += "separation", "event_answers"
    files = [*(BUILT_IN / f"{page}.html" for page in pages), *BUILT_IN.glob("checks/*")]
    wording = "".join(file.read_text() for file in files)
    assert len(codes) > 20
    codes -= {"unseen_level", "unseen_combination"}  # reported together, under their plurals
    of_rows = re.findall(r'reason.code == "(\w+)"', (BUILT_IN / "rows.html").read_text())
    assert codes <= {*re.findall(r"{% block (\w+)", wording), *of_rows}


@pytest.mark.parametrize("check", CHECKS)
def test_every_check_says_what_it_does_not_show(check):
    blocks = re.findall(r"{% block (\w+)", (BUILT_IN / "checks" / f"{check}.html").read_text())
    assert {f"check_{check}", "method", "finding", "suggests", "limits", "next"} <= set(blocks)


def test_notes_on_a_fit_reach_page_one():
    rng = np.random.default_rng(1)
    level, time = np.tile(["a", "b", "c"], 20), rng.integers(1, 4, 60)
    data = {"y": rng.poisson(3, 60) * (level != "c"), "g": level, "copy": level, "t": time}
    model = {"formula": "y ~ g + copy + offset(t)", "family": "poisson"}
    summary, _, rest = text_of(results_of(data, {"m": model}, 39)).partition("Contents")
    assert "an offset that may lack its logarithm" in summary
    for phrase in "offset(log(t)) meant?", "every response is zero", "is aliased", "not estimable":
        assert phrase in rest


def test_failures_are_shown_as_such(simple):
    poisson, nb = simple.models.values()
    failed = replace(
        poisson, verdict="error", error="It did not converge.", checks={}, leading=[], p_value=None
    )
    broken = Finding("error", reason=Note("failed", {"message": "Too few times."}))
    partly = replace(nb, verdict="error", checks={**nb.checks, "temporal": broken})
    results = replace(
        simple, verdict="error", models={"a": failed, "b": partly}, comparisons=[], headlines=[]
    )
    results = replace(results, questions=[], answers=[])
    assert "no verdict" in verdict_sentence(results)
    assert "It did not converge." in model_sentence(results, "a")
    assert "One check could not run: correlation in time." in model_sentence(results, "b")
    assert "could not run. Too few times." in text_of(results)


@pytest.mark.parametrize(
    ("used", "alpha", "is_said"), [(39, 0.05, False), (99, 0.05, True), (99, 0.01, False)]
)
def test_minor_and_borderline_results_are_explained(simple, used, alpha, is_said):
    nb = simple.models["nb"]
    nb = replace(nb, replicates=replace(nb.replicates, used=used))
    simple = replace(simple, alpha=alpha)
    checks = {
        "zeros": replace(nb.checks["zeros"], status="minor"),
        "trend": replace(nb.checks["trend"], borderline=True),
    }
    text = text_of(replace(simple, models={"nb": replace(nb, checks=checks)}, comparisons=[]))
    assert "too small to flag the model" in text
    assert ("borderline: another seed could change the result" in text) == is_said
    assert (f"With only {used} replicates, the p-values are rough" in text) != is_said
