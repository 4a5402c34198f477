"""One stray cell in a factor, or one wild number, hides neither an answer nor a change."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from reportgen.monitoring.gates.estimates import Estimate
from reportgen.monitoring.gates.moves import is_wiped_out
from tests.render.samples import visible

QUESTIONS = {"arm": {"effect": "arm"}}


def table(seed, effect=0.5, strays=0, level=0.0):
    rng = np.random.default_rng(seed)
    x, treated = rng.normal(size=160), np.arange(160) % 2
    y = level + x + effect * treated + rng.normal(0, 0.5, 160)
    arm = np.where(np.arange(160) < strays, "?", np.where(treated, "q", "p"))
    return pd.DataFrame({"y": y, "x": x, "arm": arm})


def configure(project, formula="y ~ x + arm", family="gaussian", **settings):
    model = {"formula": formula, "family": family}
    project.configure({"m": model}, replicates=19, remedies=False, **settings)


def night(project, rows, code, formats=("json",)):
    rows.to_csv(project.data, index=False)
    options = "--compare-to", project.out, "--fail-on=change", "-j1"
    project.run(*options, formats=list(formats), code=code)
    file = project.out / "alarms.json"
    alarms = json.loads(file.read_bytes())["alarms"] if file.exists() else []
    return {(alarm["kind"], alarm["subject"]) for alarm in alarms}


def results(project):
    return json.loads((project.out / "results.json").read_bytes())


@pytest.mark.parametrize("strays", [(0, 1), (1, 0), (0, 3)])
def test_a_move_rings_whichever_night_has_the_stray_level(project, strays):
    configure(project, questions=QUESTIONS)
    night(project, table(0, strays=strays[0]), 0)
    alarms = night(project, table(1, 1.2, strays[1]), 1)
    assert {("answer", "arm"), ("estimate", "arm: q"), ("estimate", "level")} <= alarms


def test_a_stray_level_is_no_alarm_and_a_full_new_reference_is(project):
    configure(project, "y ~ x * arm", questions=QUESTIONS)
    for seed, strays in enumerate([0, 3, 0]):
        night(project, table(seed, strays=strays), 0)
    assert night(project, table(3, strays=6), 1) == {("uncompared", "arm")}


def test_a_question_that_cannot_be_compared_is_not_said_to_be_unchanged(project):
    configure(project, questions={"slope": {"effect": "x", "per": 1}})
    night(project, table(0), 0)
    configure(project, questions={"slope": {"effect": "x", "per": 2}})
    night(project, table(1), 0, ["html"])
    page = visible(project.files()["report.html"])
    assert "not everything could be compared" in page
    assert "The answers to slope were not compared" in page


def test_the_answer_is_that_of_the_rows_without_the_lone_one(project):
    rows = table(0, strays=1)
    rows.loc[0, "y"] = 9
    configure(project, "y ~ arm", questions=QUESTIONS)
    night(project, rows, 0)
    stored, means = results(project), rows.groupby("arm").y.mean()
    (answer,) = stored["answers"]
    assert answer["estimate"] == pytest.approx(means["q"] - means["p"])
    assert stored["questions"][0]["test"] is None
    assert stored["models"]["m"]["against_controls"]["reference_levels"] == {"arm": "p"}
    assert stored["models"]["m"]["reference_levels"] != {"arm": "p"}


def test_a_robust_test_of_part_of_a_factor_has_its_own_df_and_reason(project):
    rows = table(0, 0, strays=1)
    rows.loc[0, "y"] = 9
    configure(project, "y ~ x + factor(arm, levels = c('?', 'p', 'q'))", questions=QUESTIONS)
    night(project, rows, 0, ["html"])
    (question,) = results(project)["questions"]
    test, robust = question["test"], question["test"]["robust"]
    assert (test["df"], test["robust_df"]) == (2, 1)
    assert robust["p_value"] == pytest.approx(stats.f.sf(robust["f"], 1, robust["denominator_df"]))
    assert "a part that rests on one unit" in visible(project.files()["report.html"])


def risks(seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(0, 0.6, 500)
    return pd.DataFrame({"y": rng.binomial(1, special.expit(0.5 * x - 2)), "x": x})


def test_a_row_that_wipes_out_a_clear_slope_rings(project):
    configure(project, "y ~ x", "binomial")
    night(project, risks(1), 0)
    assert results(project)["models"]["m"]["coefficients"][1]["p_value"] < 0.05
    rows = risks(0)
    rows.loc[0, ["y", "x"]] = 0, 150
    assert ("estimate", "x") in night(project, rows, 1)


@pytest.mark.parametrize(
    ("before", "now", "widening", "expected"),
    [(3, 0.1, 9, True), (-3, 1, 9, True), (1, 0, 9, False), (3, 2, 9, False), (3, 0.1, 2, False)],
)
def test_what_counts_as_wiped_out(before, now, widening, expected):
    old, new = Estimate("mean", "x", before, 1), Estimate("mean", "x", now, 1, widening=widening)
    assert is_wiped_out(old, new) == expected


def test_a_risk_difference_from_a_lone_level_claims_no_impossible_limit(project):
    rows = risks(1).assign(arm=table(0).arm[:2].tolist() * 250)
    rows.loc[0, ["y", "arm"]] = 1, "?"
    asked = {"arm": {"effect": "arm", "from": "?", "to": "p"}}
    configure(project, "y ~ x + arm", "binomial", questions=asked)
    night(project, rows, 0)
    answer = next(each for each in results(project)["answers"] if each["scale"] == "difference")
    assert answer["upper"] is None or answer["upper"] < 2 * rows.y.mean()
