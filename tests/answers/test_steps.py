"""A step that is chosen stays inside the data, and one that is stated says where it does not."""

import numpy as np
import pandas as pd
import pytest

from reportgen.inference.levels import named_control
from reportgen.report.render.report import answer_sentences
from tests.answers.asking import asked, chosen, trial
from tests.support import results_of

DOSES = np.repeat([1.0, 2, 4, 8], 10)
DATA = {"dose": DOSES, "y": DOSES**2 * np.random.default_rng(0).gamma(50, 1 / 50, 40)}


def test_a_chosen_doubling_ends_at_the_top_dose():
    slope, intercept = np.polyfit(np.log2(DOSES), np.log(DATA["y"]), 1)
    starts = np.log2([1, 2, 4, 4])
    rise = np.mean(np.exp(intercept + slope * starts) * np.expm1(slope))
    question = {"effect": "dose", "scale": "difference"}
    ((record, (answer,)),) = asked(DATA, "log(y) ~ log(dose)", "gaussian", question)
    geometric = np.exp(intercept + slope * starts.mean()) * np.expm1(slope)
    assert answer.estimate == pytest.approx(geometric)
    assert not record.notes
    ((_, (answer,)),) = asked(DATA, "y ~ log(dose)", "gamma", question)
    assert answer.estimate == pytest.approx(rise, rel=0.05)


def test_a_chosen_step_keeps_to_its_own_groups_range():
    data = (
        pd.DataFrame(DATA)
        .assign(kind=np.tile(["low", "all"], 20))
        .query("dose < 8 | kind == 'all'")
    )
    question = {"effect": "dose", "within": "kind", "scale": "difference"}
    ((_, (_, low)),) = asked(data, "y ~ log(dose) * kind", "gamma", question)
    ((_, (alone,)),) = asked(
        data.query("kind == 'low'"),
        "y ~ log(dose)",
        "gamma",
        {"effect": "dose", "scale": "difference"},
    )
    assert low.estimate == pytest.approx(alone.estimate, rel=1e-4)


def test_the_steps_along_a_curve_are_where_every_group_has_data():
    data = trial().query("sex == 'f' | age < 55")
    question = {"effect": "age", "within": "sex"}
    ((record, answers),) = asked(data, "y ~ poly(age, 2) * sex", "gaussian", question)
    assert max(float(end) for answer in answers for end in answer.step.ends) < 55
    assert not record.notes


@pytest.mark.parametrize("per", [50, -50, 150])
def test_a_stated_step_along_a_curve_leaves_out_rows_that_it_would_carry_beyond(per):
    n = np.repeat([0.0, 50, 100, 150, 200], 8)
    y = 8 - (n / 50 - 2) ** 2 + n / 200 + np.random.default_rng(0).normal(0, 0.2, 40)
    question = {"effect": "n", "per": per}
    ((record, (answer,)),) = asked({"n": n, "y": y}, "y ~ n + I(n^2)", "gaussian", question)
    curve, starts = np.poly1d(np.polyfit(n, y, 2)), n[(n + per >= 0) & (n + per <= 200)]
    assert answer.estimate == pytest.approx(np.mean(curve(starts + per) - curve(starts)))
    assert [note.code for note in record.notes] == ["within_data", "turns"]
    assert (record.notes[1].values["shape"], record.notes[1].values["at"]) == ("peak", "100")


def test_a_straight_line_keeps_its_slope():
    (answer,) = chosen(DATA, "y ~ log(dose)")["dose"][1]
    assert answer.estimate == pytest.approx(np.polyfit(np.log2(DOSES), DATA["y"], 1)[0])


@pytest.mark.parametrize(("per", "share"), [(1, []), (4, []), (6, [9 / 30])])
def test_the_share_from_beyond_the_data(per, share):
    data = {"dose": np.repeat([1.0, 2, 3, 4, 8], 8), "y": DATA["y"], "kind": ["a", "b"] * 20}
    ((question, _),) = asked(data, "y ~ dose * kind", "gaussian", {"effect": "dose", "per": per})
    assert [note.values["share"] for note in question.notes] == pytest.approx(share)


def test_page_one_says_so():
    models = {"m": {"formula": "y ~ log(dose)", "family": "gamma"}}
    ratio = {"effect": "dose", "times": 2}
    questions = {"ratio": ratio, "difference": {**ratio, "scale": "difference"}}
    results = results_of(DATA, models, 19, questions=questions)
    constant, (note,) = (question.notes for question in results.questions)
    assert not constant
    assert note.values["share"] == pytest.approx(64 / 85, abs=0.02)
    assert "some rows beyond the values of dose in the data" in " ".join(answer_sentences(results))


@pytest.mark.parametrize(
    ("levels", "control"),
    [("CBT Cont FT", "Cont"), ("a con", "con"), ("con pro", None), ("cont placebo", "placebo")],
)
def test_a_control_cut_short(levels, control):
    assert named_control(pd.Series(levels.split(), dtype="category")) == control
