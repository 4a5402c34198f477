"""A control that is known by its name is shown as one that the config lists first."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy import special

from tests.render.samples import render, visible
from tests.support import results_of

TWO, THREE = ["placebo", "drug"], ["placebo", "drug", "surgery"]
ANALYSES = {
    "few events": (THREE, {"formula": "event ~ arm * sex + x", "family": "binomial"}),
    "none in one arm": (THREE, {"formula": "rare ~ factor(arm) + x", "family": "binomial"}),
    "empty cell": (THREE, {"formula": "y ~ arm * ward", "family": "gaussian"}),
    "mixed": (TWO, {"formula": "y ~ arm * period + (1 | site)", "family": "gaussian"}),
    "curve": (TWO, {"formula": "y ~ arm + s(x, k = 5)", "family": "gaussian"}),
    "spread": (TWO, {"formula": "y ~ 0 + arm + x", "family": "gaussian", "dispersion": "~ arm"}),
    "ordinal": (THREE, {"formula": "grade ~ arm + x", "family": "ordinal"}),
}


def trial(seed, arms, rows=144):
    rng, place = np.random.default_rng(seed), np.arange(rows)
    arm, site, x = np.array(arms)[place % len(arms)], place // 12, rng.normal(size=rows)
    mean = 0.5 * x - 0.9 * (arm == "drug")
    y = mean + rng.normal(size=12)[site] / 2 + rng.normal(size=rows)
    event = rng.binomial(1, special.expit(mean - 0.5))
    columns = {
        "sex": rng.choice(["female", "male"], rows),
        "period": np.where(place % 12 < 6, "before", "after"),
        "ward": np.where(arm == "placebo", "east", rng.choice(["east", "west"], rows)),
        "rare": event * (arm != "drug"),
        "grade": np.digitize(y, [-1, 0, 1]),
    }
    return pd.DataFrame({"arm": arm, "site": site, "x": x, "y": y, "event": event, **columns})


def analysed(frame, model, **options):
    options |= {"design": {"units": "rows"}, "questions": {"arms": {"effect": "arm"}}}
    return results_of(frame, {"m": model}, replicates=39, **options)


def rows_in(file):
    return list(csv.DictReader(io.StringIO(file.decode("utf-8-sig"))))


def body_of(latex):
    return latex.decode().partition(r"\endhead")[2]


@pytest.mark.parametrize(("seed", "analysis"), list(enumerate(ANALYSES)))
def test_a_recognised_control_gives_the_tables_of_a_listed_one(analysis, seed):
    arms, model = ANALYSES[analysis]
    frame = trial(seed, arms)
    levels = {"arm": arms} | ({"period": ["before", "after"]} if analysis == "mixed" else {})
    recognised, listed = analysed(frame, model), analysed(frame, model, reading={"levels": levels})
    assert recognised.models["m"].against_controls
    assert listed.models["m"].against_controls is None

    shown, expected = recognised.models["m"].as_shown(), listed.models["m"]
    assert shown.reference_levels == expected.reference_levels
    for ours, theirs in zip(shown.coefficients, expected.coefficients, strict=True):
        for key in "term", "label", "interval_method", "unbounded", "conclusion", "stands_alone":
            assert getattr(ours, key) == getattr(theirs, key)
        assert_same_numbers(ours, theirs)
    assert [note.values.get("terms") for note in shown.notes] == [
        note.values.get("terms") for note in expected.notes
    ]
    for ours, theirs in zip(recognised.answers, listed.answers, strict=True):
        assert_same_numbers(ours, theirs)


def assert_same_numbers(ours, theirs):
    """To within the searches for a likelihood's limits."""
    np.testing.assert_allclose(numbers_of(ours), numbers_of(theirs), rtol=2e-3, atol=2e-4)


def numbers_of(record):
    robust = record.robust and (record.robust.lower, record.robust.upper)
    numbers = record.estimate, record.lower, record.upper, record.p_value, *(robust or ())
    return np.array(numbers, dtype=float)


def test_a_reader_sees_the_control_and_a_program_sees_r():
    frame, model = trial(0, TWO), {"formula": "event ~ arm", "family": "binomial"}
    results = analysed(frame, model)
    files = render(results).files
    listed = render(analysed(frame, model, reading={"levels": {"arm": TWO}})).files
    for name in "model_table", "m-coefficients", "m-coefficient_conclusions", "m-contrasts":
        assert body_of(files[f"tables/{name}.tex"]) == body_of(listed[f"tables/{name}.tex"]) != ""
    assert "arm: drug" in files["figures/m-forest.svg"].decode()

    risks = frame.groupby("arm").event.mean()
    log_odds_ratio = special.logit(risks["drug"]) - special.logit(risks["placebo"])
    shown = next(row for row in rows_in(files["tables/model_table.csv"]) if "arm" in row["term"])
    assert float(shown["m estimate"]) == pytest.approx(np.exp(log_odds_ratio))
    stored = results.to_dict()["models"]["m"]["coefficients"]
    for in_r in stored[1], rows_in(files["tables/m-coefficients.csv"])[1]:
        assert in_r["term"] == "armplacebo"
        assert float(in_r["estimate"]) == pytest.approx(-log_odds_ratio)
    page = visible(files["report.html"])
    assert "arm: placebo" not in page
    assert "R’s own coding, against arm = drug, is in this table’s CSV file." in page


def test_a_reference_that_defines_the_model_is_kept():
    """With no slope of its own, x has none in the reference arm."""
    frame = trial(0, TWO).assign(z=lambda rows: np.cos(rows.index))
    results = analysed(frame, {"formula": "y ~ x:z + x:arm", "family": "gaussian"})
    assert results.models["m"].as_shown().reference_levels == {"arm": "drug"}


@pytest.mark.parametrize(
    ("formula", "options", "heading"),
    [
        ("event ~ arm", {"labels": {"event": "Relapse"}}, "Analysis of Relapse"),
        ("I(y > 0) ~ arm", {}, "Statistical analysis"),
        ("event ~ arm", {"title": "A trial"}, "A trial"),
    ],
)
def test_an_untitled_report_is_headed_by_its_response(formula, options, heading):
    results = analysed(trial(0, TWO), {"formula": formula, "family": "binomial"}, **options)
    page = render(results).files["report.html"].decode()
    assert re.search("<h1[^>]*>(.*?)</h1>", page)[1] == heading
    stored = options.get("title", "Model diagnostics")
    assert results.title == results.provenance.config["title"] == stored


def test_the_level_that_a_question_starts_from_is_the_control():
    frame, model = (
        trial(3, ["drug", "radiation", "surgery"]),
        {"formula": "y ~ arm", "family": "gaussian"},
    )
    questions = {"q": {"effect": "arm", "from": "surgery", "to": "drug"}}
    results = results_of(frame, {"m": model}, replicates=39, questions=questions)
    shown = {c.term: c.estimate for c in results.models["m"].against_controls.coefficients}
    means = frame.groupby("arm").y.mean()
    assert shown["armdrug"] == pytest.approx(means["drug"] - means["surgery"])
    assert shown["armdrug"] == pytest.approx(results.answers[0].estimate)
