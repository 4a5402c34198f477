"""Answers about event times, against R's survival package and against each other."""

import html
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from statsmodels.discrete.conditional_models import ConditionalLogit

import reportgen
from reportgen.analysis.answers.event_words import changes_over_time
from reportgen.analysis.answers.survival_figure import kaplan_meier, survival_figure
from reportgen.core.errors import InputError
from reportgen.core.results import Note
from reportgen.engine.model.follow_up import has_other_events, why_no_curve
from reportgen.inference import survival_curves
from tests.answers.asking import REFERENCE, asked, chosen, respondent
from tests.render.samples import render, visible
from tests.support import study_of

VETERAN = pd.read_csv(REFERENCE / "data/veteran.csv")
IN_R = pd.read_csv(REFERENCE / "survival_answers.csv").set_index(["case", "quantity"])
OVER_TIME = ["difference", "restricted_mean", "median"]
QUESTION = {"effect": "trt", "scale": OVER_TIME, "horizon": 100}
PLAIN = "Surv(time, status) ~ trt + karno"
EXACT = {"report": {"identifiers": "show"}}
SPLIT = "Surv(start, time, status) ~ trt * karno"


def numbers(answers):
    return np.array([(a.estimate, a.lower, a.upper, a.robust.lower) for a in answers])


def not_proportional(data, formula, column, **question):
    model = respondent(data, formula, "cox", questions={"q": {"effect": column, **question}})
    planner = replace(model.planner, over_time={column: Note("not_proportional")})
    return replace(model, planner=planner).stated("q", model.judgement.config.questions["q"])


def split(frame, at=50):
    frame = frame.assign(id=np.arange(len(frame)), start=0)
    early = frame.assign(time=frame.time.clip(upper=at), status=frame.status * (frame.time <= at))
    return pd.concat([early, frame[frame.time > at].assign(start=at)], ignore_index=True)


@pytest.mark.parametrize(
    ("case", "formula", "family"),
    [
        ("cox", "Surv(time, status) ~ trt * karno + age", "cox"),
        ("strata", f"{PLAIN} + strata(celltype)", "cox"),
        ("weibull", PLAIN, "weibull"),
    ],
)
def test_standardised_curves_are_survivals(case, formula, family):
    ((_, answers),) = asked(VETERAN, formula, family, QUESTION, **EXACT)
    expected = [IN_R.estimate[case, scale] for scale in OVER_TIME]
    assert [answer.estimate for answer in answers] == approx(expected, rel=1e-4, abs=1e-6)


def test_hazards_that_are_not_proportional_get_a_baseline_for_each_level():
    question, answers = not_proportional(VETERAN, PLAIN, "trt", horizon=100)
    assert question.scales == ["restricted_mean", "difference", "hazard_ratio"]
    expected = [IN_R.estimate["apart", scale] for scale in question.scales[:2]]
    assert [answer.estimate for answer in answers[:2]] == approx(expected, rel=1e-4)
    _, answers = not_proportional(VETERAN, "Surv(time, status) ~ trt", "trt", horizon=100)
    alone = IN_R.loc["apart_alone", "difference"]
    assert (answers[1].estimate, answers[1].std_error) == approx(tuple(alone), rel=1e-4)


@pytest.mark.parametrize(
    ("family", "p_value", "code", "leads"),
    [
        ("cox", 0.01, "not_proportional", "restricted_mean"),
        ("cox", 0.2, "not_proportional", "hazard_ratio"),
        ("weibull", 0.01, "time_ratio_differs", "hazard_ratio"),
    ],
)
def test_only_a_terms_own_test_of_hazards_changes_the_scale(family, p_value, code, leads):
    term = SimpleNamespace(changes=True, variables=["trt"], df=2, p_value=p_value)
    values = SimpleNamespace(terms=[term], shares=(0.25, 0.75) if family == "weibull" else None)
    checks = {"proportional_hazards": SimpleNamespace(status="flag", values=values)}
    model = respondent(VETERAN, PLAIN, family, questions={"q": {"effect": "trt"}})
    notes = changes_over_time(SimpleNamespace(checks=checks), 0.05)
    model = replace(model, planner=replace(model.planner, over_time=notes))
    question, _ = model.stated("q", model.judgement.config.questions["q"])
    assert (question.scales[0], [note.code for note in question.notes]) == (leads, [code])


def test_a_cox_median_is_no_subjects_time():
    data = VETERAN.assign(time=VETERAN.time + np.random.default_rng(0).uniform(0.1, 0.9, 137))
    exact, shown = (
        asked(data, PLAIN, "cox", {"effect": "trt", "scale": "median"}, **options)[0][1][0]
        for options in (EXACT, {})
    )
    for before, after in zip(exact.averages, shown.averages, strict=True):
        assert before.estimate in {*data.time} and after.estimate == approx(before.estimate, abs=5)
        assert after.estimate % 1 == after.lower % 1 == after.upper % 1 == 0
        assert after.lower <= before.lower < before.upper <= after.upper
    assert shown.estimate % 1 == 0 and shown.p_value == exact.p_value


def test_medians_many_ties_apart_have_the_hazard_ratios_test():
    rng, trt = np.random.default_rng(0), np.arange(300) % 2
    data = {"time": np.ceil(rng.exponential(20 + 15 * trt)), "status": 1, "trt": trt}
    question = {"effect": "trt", "scale": ["median", "hazard_ratio"]}
    ((_, (median, hazard)),) = asked(data, "Surv(time, status) ~ trt", "cox", question)
    assert median.p_value == approx(hazard.p_value, rel=1e-3)


def test_several_levels_with_their_own_baselines_are_tested_together():
    question, _ = not_proportional(VETERAN, "Surv(time, status) ~ celltype", "celltype")
    assert (question.test.df, question.test.of_averages, question.conclusion) == (3, True, "holds")


def test_a_predicted_risk_has_the_error_of_the_baseline():
    models = {"m": {"formula": f"{PLAIN} + strata(celltype)", "family": "cox"}}
    config = {"models": models, "replicates": 39, "remedies": False, "design": {"units": "rows"}}
    model = reportgen.analyse(config, data=VETERAN, jobs=1).models["m"]
    risk, error = IN_R.loc["one_row", "risk"]
    hazard = -np.log1p(-risk)
    ends = hazard * np.exp(np.array([0, -1, 1]) * 1.959964 * error / (1 - risk) / hazard)
    assert list(model.predict(VETERAN[:1], horizon=100).iloc[0]) == approx(-np.expm1(-ends), 1e-4)
    assert model.rows.observed.tolist() == VETERAN.status.tolist()
    assert model.rows.fitted.sum() == approx(VETERAN.status.sum())
    for horizon in None, 5000:
        with pytest.raises(InputError, match="horizon"):
            model.predict(VETERAN[:1], horizon=horizon)


@pytest.mark.parametrize("family", ["cox", "weibull"])
def test_the_unit_of_time_the_reference_and_the_order_of_rows_change_nothing(family):
    question = QUESTION | {"scale": ["hazard_ratio", *OVER_TIME], "from": 1, "to": 2}
    formula = "Surv(time, status) ~ factor(trt) + karno"
    ((_, first),) = asked(VETERAN, formula, family, question, **EXACT)
    other = VETERAN.assign(time=VETERAN.time / 8).sample(frac=1, random_state=0)
    formula = 'Surv(time, status) ~ karno + relevel(factor(trt), "2")'
    ((_, second),) = asked(other, formula, family, question | {"horizon": 12.5}, **EXACT)
    assert numbers(second) * np.c_[[1, 1, 8, 8]] == approx(numbers(first), rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_splitting_follow_up_changes_no_answer(dropped):
    question = QUESTION | {"scale": ["hazard_ratio", *OVER_TIME]}
    ((whole, first),) = asked(VETERAN, SPLIT.replace("start, ", ""), "cox", question, **EXACT)
    ((parts, second),) = asked(
        split(VETERAN).drop(columns=dropped), SPLIT, "cox", question, **EXACT
    )
    assert numbers(second)[:, :3] == approx(numbers(first)[:, :3], rel=1e-4)
    assert parts.event_times == whole.event_times


def test_an_exponential_hazard_ratio_is_the_poisson_rate_ratio():
    ((_, (hazard,)),) = asked(
        VETERAN, PLAIN, "exponential", {"effect": "trt", "scale": "hazard_ratio"}
    )
    formula = "status ~ trt + karno + offset(log(time))"
    ((_, (rate,)),) = asked(VETERAN, formula, "poisson", {"effect": "trt"})
    assert (hazard.estimate, hazard.std_error) == approx((rate.estimate, rate.std_error), rel=1e-4)


def test_matched_sets_give_the_coefficients_odds_ratio_and_no_risk():
    data, formula = (
        REFERENCE / "data/infertility.csv",
        "case ~ spontaneous + induced + strata(stratum)",
    )
    question, (answer,) = chosen(data, formula, "conditional_logistic")["induced"]
    assert (question.outcome, answer.scale, answer.averages) == ("odds", "odds_ratio", [])
    assert (np.log(answer.estimate), answer.std_error) == approx((1.409012, 0.360712), rel=1e-4)
    with pytest.raises(InputError, match="risks cannot be compared"):
        asked(data, formula, "conditional_logistic", {"effect": "induced", "scale": "difference"})


def test_a_detection_limit_is_answered_for_the_true_values():
    formula = 'Surv(durable, durable > 0, type = "left") ~ age + quant'
    question, (answer,) = chosen(REFERENCE / "data/durables.csv", formula)["age"]
    assert answer.estimate == approx(-0.1290593, rel=1e-4)
    assert (
        Note("true_values", {"below": 13, "above": 0, "between": 0, "rows": 20}) in question.notes
    )


@pytest.mark.parametrize(
    ("family", "keys", "message"),
    [
        ("cox", {"horizon": 200}, "past the follow-up"),
        ("cox", {"scale": "time_ratio"}, "no one time ratio"),
        ("cox", {"scale": "median", "horizon": 50}, "no bearing"),
        ("cox", {"effect": "celltype"}, "is in strata"),
        ("lognormal", {"scale": "hazard_ratio"}, "no one hazard ratio"),
    ],
)
def test_what_cannot_be_answered_is_refused(family, keys, message):
    formula = PLAIN + " + strata(celltype)" * (family == "cox")
    with pytest.raises(InputError, match=message):
        asked(VETERAN, formula, family, {"effect": "trt", **keys})


def test_a_median_beyond_follow_up_is_not_reached():
    short = VETERAN.assign(time=VETERAN.time.clip(upper=30), status=VETERAN.time < 30)
    ((_, (answer,)),) = asked(short, PLAIN, "weibull", {"effect": "trt", "scale": "median"})
    assert (answer.estimate, answer.reason.values) == (None, {"why": "not_reached"})


def test_a_median_near_the_end_of_follow_up_leaves_a_limit_open():
    ended = VETERAN.status * (VETERAN.time < 105)
    short = VETERAN.assign(time=VETERAN.time.clip(upper=105), status=ended)
    ((_, (answer,)),) = asked(short, PLAIN, "cox", {"effect": "trt", "scale": "median"})
    assert answer.estimate < 0 < answer.upper < np.inf == -answer.lower


def test_under_late_entry_a_risk_counts_from_when_enough_are_at_risk():
    late = VETERAN.assign(start=VETERAN.time * np.random.default_rng(0).uniform(0, 0.5, 137))
    question, _ = chosen(late, "Surv(start, time, status) ~ trt", "cox")["trt"]
    start = question.event_times.start
    assert 0 < start < question.event_times.horizon
    assert ((late.start < start) & (late.time >= start)).groupby(late.trt).sum().min() >= 5


@pytest.mark.parametrize("dropped", [[], ["id"]])
@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({}, None),
        ({"karno": lambda d: d.karno + d.start / 7}, "changing"),
        ({"status": 1}, "recurring"),
    ],
)
def test_when_a_subject_has_no_one_curve(change, why, dropped):
    data = split(VETERAN).assign(**change).drop(columns=dropped)
    study = study_of(data, {"m": {"formula": SPLIT, "family": "cox"}})
    assert why_no_curve(study.models["m"]) == why


@pytest.mark.parametrize(("status", "competes"), [("cause == 1", True), ("cause > 0", False)])
def test_no_risk_is_offered_beside_other_events(status, competes):
    data = VETERAN.assign(cause=VETERAN.status * (1 + np.arange(137) % 2))
    model = respondent(data, f"Surv(time, {status}) ~ trt", "cox")
    ((question, _),) = model.chosen()
    assert has_other_events(model.judgement.model) == competes
    assert question.scales == ["hazard_ratio"] + ["difference"] * (not competes)


def test_interpolating_many_curves_keeps_four_digits(monkeypatch):
    rng = np.random.default_rng(0)
    x, trt = rng.normal(size=900), np.arange(900) % 2
    data = {"karno": x, "trt": trt, "time": rng.exponential(150 * np.exp(x + trt)), "status": 1}
    ((_, rough),) = asked(data, PLAIN, "cox", QUESTION | {"scale": OVER_TIME[:2]})
    monkeypatch.setattr(survival_curves, "_MOST_NODES", 10**6)
    ((_, exact),) = asked(data, PLAIN, "cox", QUESTION | {"scale": OVER_TIME[:2]})
    assert numbers(rough) == approx(numbers(exact), rel=2e-4)


def test_the_figure_has_the_numbers_at_risk_and_no_subjects_time():
    data = VETERAN.assign(time=VETERAN.time - np.random.default_rng(0).uniform(0, 0.01, 137))
    model = respondent(data, PLAIN, "cox")
    judgement, (question, _) = (
        model.judgement,
        next(q for q in model.chosen() if q[0].name == "trt"),
    )
    (panel,) = survival_figure(judgement.estimates.intervals, judgement.config, question).panels
    assert not np.isin(np.concatenate([line.x for line in panel.layers[1:]]), data.time).any()
    at_risk = [int(((data.time >= x) & (data.trt == 1)).sum()) for x in panel.counts.x]
    assert panel.counts.rows["trt 1"] == at_risk
    tied = respondent(VETERAN, PLAIN, "cox").judgement.model
    survival = kaplan_meier(tied, np.ones(137, bool), 0, np.array([100]))
    assert survival == approx(IN_R.estimate["kaplan_meier", "survival"])
    at_once = respondent(VETERAN.assign(time=VETERAN.time - 1), PLAIN, "cox").judgement.model
    assert kaplan_meier(at_once, np.ones(137, bool), 0, np.array([99])) == approx(survival)


def test_models_of_hazards_and_of_times_agree_and_page_one_is_worded(tmp_path):
    formula = "Surv(months, death) ~ arm"
    rng, arm = np.random.default_rng(1), np.repeat(["drug", "placebo"], 60)
    times = rng.weibull(1.5, 120) * np.where(arm == "drug", 30, 15)
    data = pd.DataFrame({"months": times.clip(0, 24), "death": times < 24, "arm": arm})
    models = {
        name: {"formula": formula, "family": name} for name in ("cox", "weibull", "loglogistic")
    }
    questions = {name: {"effect": "arm", "model": name} for name in models}
    config = {"models": models, "questions": questions, "replicates": 39, "remedies": False}
    report = reportgen.analyse(config, data=data, jobs=1)
    assert {model.verdict for model in report.models.values()} == {"pass"}
    assert {*report.answers.conclusion} == {"holds"}
    for model in report.results.models.values():
        assert {
            each.conclusion
            for each in (*model.effects, *(c for c in model.coefficients if c.columns))
        } == {"holds"}
    report.write(tmp_path / "out", formats=["html"])
    page = " ".join(html.unescape((tmp_path / "out/report.html").read_text()).split())
    for words in "The hazard of death was", "The risk of death by 18 months", "needed to treat":
        assert words in page


def test_page_one_names_each_scale_and_says_what_is_rounded_or_per_row():
    asks = {"effect": "trt", "margin": 1.2, "better": "lower"}
    questions = {
        "hazard": asks | {"scale": "hazard_ratio"},
        "risk": asks | {"scale": ["ratio", "median"], "horizon": 100},
    }
    models = {"m": {"formula": PLAIN, "family": "cox"}}
    config = {"models": models, "questions": questions, "replicates": 39, "remedies": False}
    data = VETERAN.assign(id=VETERAN.index // 2)
    page = visible(
        render(reportgen.analyse(config, data=data, jobs=1).results).files["report.html"]
    )
    for words in "” (hazard ratio)", "” (ratio of risks)", "per-row risk", "against about":
        assert words in page


def test_two_rows_of_one_subject_are_not_called_subjects():
    for data, are_rows in (VETERAN, False), (VETERAN.assign(id=VETERAN.index // 2), True):
        ((question, (_, risk)),) = asked(data, PLAIN, "cox", {"effect": "trt"})
        assert (Note("per_row") in question.notes) == (risk.number_needed is None) == are_rows
        assert [level.are_rows for level in question.event_times.levels] == [are_rows] * 2


@pytest.mark.parametrize("terms", ["trt * strata(prior)", "strata(prior) * trt"])
def test_an_effect_that_differs_between_strata_is_given_in_each(terms):
    found = chosen(VETERAN, f"Surv(time, status) ~ {terms}", "cox")
    apart = [
        asked(rows, "Surv(time, status) ~ trt", "cox", {"effect": "trt"})[0][1][0].estimate
        for _, rows in VETERAN.groupby("prior")
    ]
    within = [a.estimate for a in found["trt_within_prior"][1] if a.scale == "hazard_ratio"]
    assert within == approx(apart, rel=1e-4)
    assert found["trt_across_prior"][1][0].estimate == approx(apart[1] / apart[0], rel=1e-4)


@pytest.mark.parametrize("terms", ["exposed * age", "exposed + exposed:age"])
def test_a_number_that_was_matched_on_can_modify_an_effect(terms):
    rng, rows = np.random.default_rng(0), np.arange(300)
    age, case = rng.integers(30, 70, 100)[rows // 3], 1 * (rows % 3 == 0)
    exposed = np.where(rng.random(300) < 0.3 + case * (age - 30) / 70, "yes", "no")
    data = pd.DataFrame({"case": case, "age": age, "exposed": exposed, "set": rows // 3})
    found = chosen(data, f"case ~ {terms} + strata(set)", "conditional_logistic")
    columns = np.column_stack([exposed == "yes", (exposed == "yes") * age])
    main, slope = ConditionalLogit(case, 1.0 * columns, groups=rows // 3).fit(disp=0).params
    answers = found["exposed_within_age"][1]
    expected = [np.exp(main + slope * float(answer.group)) for answer in answers]
    assert len(answers) == 2 and [a.estimate for a in answers] == approx(expected, rel=1e-3)
