import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.stats.multitest import multipletests

from reportgen.analysis.answers.margins import margin_verdict
from reportgen.core.results import Interval
from reportgen.inference.intervals import t_interval
from reportgen.inference.multiplicity import holm, simultaneous
from tests.answers.asking import REFERENCE, asked, chosen, respondent, trial
from tests.support import DATA

CASES = json.loads((REFERENCE / "questions.json").read_text())


def numbers(answer):
    return answer.estimate, answer.lower, answer.upper, answer.robust.lower, answer.robust.upper


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_answers_are_those_of_r(case):
    path = REFERENCE / case["data"]
    path = path if path.exists() else DATA / path.name
    ((_, answers),) = asked(path, *case["model"].values(), case["question"])
    assert len(answers) == len(case["answers"])
    for ours, theirs in zip(answers, case["answers"], strict=True):
        assert (ours.level, ours.group, ours.scale) == tuple(theirs.values())[:3]
        assert ours.estimate == approx(theirs["estimate"], rel=1e-4)
        assert ours.std_error == approx(theirs["std_error"], rel=0.01)
        assert ours.lower < ours.estimate < ours.upper


def test_a_question_and_an_average_effect_give_one_number():
    model = respondent(trial(), "count ~ arm + diet + age", "poisson")
    effects = model.judgement.conclusions(()).effects[:3]
    answers = [answer for _, answers in model.chosen() for answer in answers][:3]
    assert [a.label for a in answers] == [e.label for e in effects]
    assert answers[0].label == "arm: drug against placebo"
    for answer, effect in zip(answers, effects, strict=True):
        assert numbers(answer) == approx(numbers(effect), rel=1e-9)
        assert [each.estimate for each in answer.averages] == approx([effect.before, effect.after])


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    ("response", "family"), [("y", "gaussian"), ("count", "poisson"), ("event", "binomial")]
)
def test_two_ways_to_ask_give_one_answer(seed, response, family):
    data = trial(seed=seed).assign(days=lambda frame: frame.age * 365)
    ways = [
        {"effect": "diet"},
        {"effect": "diet", "from": "a", "to": "b"},
        {"effect": "diet", "contrast": {"b": 1, "a": -1}},
        {"effect": "diet", "contrast": "consecutive"},
    ]
    *alike, (_, years) = asked(
        data, f"{response} ~ diet + age", family, *ways, {"effect": "age", "per": 2}
    )
    for _, answers in alike[1:]:
        assert numbers(answers[0]) == approx(numbers(alike[0][1][0]))
    shuffled = data.sample(frac=1, random_state=seed)
    ((_, days),) = asked(
        shuffled, f"{response} ~ diet + days", family, {"effect": "days", "per": 730}
    )
    assert numbers(days[0]) == approx(numbers(years[0]), rel=1e-4)


def test_a_risk_has_its_difference_ratio_and_number_needed():
    data = trial(300)
    _, (difference, ratio) = chosen(data, "event ~ arm", "binomial")["arm"]
    drug, placebo = data.groupby("arm").event.mean()
    assert (difference.level, difference.reference.name) == ("drug", "placebo")
    assert (difference.estimate, ratio.estimate) == approx((drug - placebo, drug / placebo))
    assert ratio.percent[0] == approx(100 * (drug / placebo - 1))
    needed = difference.number_needed
    assert needed.fewer
    assert (needed.estimate, needed.lower) == approx((1 / (placebo - drug), -1 / difference.lower))


def test_a_logged_response_has_ratios_of_geometric_means():
    data = trial().assign(size=lambda frame: np.exp(frame.y))
    question = {"effect": "arm", "scale": ["ratio", "difference"]}
    ((record, (ratio, difference)),) = asked(data, "log10(size) ~ arm", "gaussian", question)
    drug, placebo = np.exp(data.groupby("arm").y.mean())
    assert (record.outcome, record.response.name) == ("geometric_mean", "size")
    assert (ratio.estimate, difference.estimate) == approx((drug / placebo, drug - placebo))
    assert ratio.std_error == approx(smf.ols("y ~ arm", data).fit().bse.iloc[1], rel=1e-4)


def test_an_exposure_can_be_held():
    data = trial()
    question = {"effect": "arm", "at": {"hours": 100}, "scale": "difference"}
    ((_, (answer,)),) = asked(data, "count ~ arm + offset(log(hours))", "poisson", question)
    totals = data.groupby("arm")[["count", "hours"]].sum()
    drug, placebo = 100 * totals["count"] / totals.hours
    assert answer.estimate == approx(drug - placebo)


def test_a_zero_part_counts_in_the_answer():
    data = trial(200)
    question = {"effect": "arm", "within": "sex", "scale": "difference"}
    parts = {"hurdle": "~ arm * sex"}
    ((_, answers),) = asked(data, "count ~ arm * sex", "poisson", question, parts=parts)
    means = data.pivot_table("count", "sex", "arm")
    assert [a.estimate for a in answers] == approx(list(means.drug - means.placebo), rel=1e-4)


def test_ordinal_answers_come_by_category():
    data = trial().assign(rank=lambda frame: np.digitize(frame.y, [-1, 0, 1]) + 1)
    ((question, answers),) = asked(data, "rank ~ arm + age", "ordinal", {"effect": "arm"})
    *answers, common = answers
    columns = np.c_[data.arm == "drug", data.age - 45]
    fit = OrderedModel(data["rank"], columns, distr="logit").fit(method="newton", disp=False)
    drug, placebo = (fit.predict(np.c_[[k] * len(data), columns[:, 1]]).mean(0) for k in (1, 0))
    assert [answer.category.name for answer in answers] == [*"1234"]
    assert [answer.estimate for answer in answers] == approx(list(drug - placebo), abs=1e-4)
    assert (common.scale, common.category) == ("odds_ratio", None)
    expected = np.exp([fit.params.iloc[0], *fit.conf_int().iloc[0]]).tolist()
    assert [common.estimate, common.lower, common.upper] == approx(expected, rel=1e-3)
    assert question.conclusion == "holds"


@pytest.mark.parametrize(
    ("parts", "keys", "has_one"),
    [
        ({}, {"scale": "odds_ratio"}, True),
        ({}, {"scale": "difference"}, False),
        ({}, {"margin": 0.1}, False),
        ({"link": "probit"}, {}, False),
    ],
)
def test_when_an_ordinal_response_has_a_common_odds_ratio(parts, keys, has_one):
    data = trial().assign(rank=lambda frame: np.digitize(frame.y, [-1, 0]) + 1)
    ((_, answers),) = asked(data, "rank ~ arm", "ordinal", {"effect": "arm", **keys}, parts=parts)
    assert any(answer.category is None for answer in answers) == has_one


@pytest.mark.parametrize("seed", range(2))
def test_a_rate_is_the_same_however_its_exposure_is_split(seed):
    few, rng = trial(60, seed), np.random.default_rng(seed)
    many = few.loc[few.index.repeat(np.where(few.age > 50, 7, 1))].copy()
    many["share"] = rng.uniform(0.5, 1, len(many))
    many["hours"] *= many.share / many.share.groupby(level=0).transform("sum")
    many["count"] *= ~many.index.duplicated()
    formula, rate = "count ~ arm * sex + age + offset(log(hours))", {"hours": 1000}
    questions = [
        {"effect": "arm", "at": rate, "scale": "difference"},
        {"effect": "arm", "at": rate, "within": "sex", "scale": "difference"},
        {"effect": "age", "at": rate, "scale": "difference"},
    ]
    whole, split = (
        [a for _, answers in asked(data, formula, "poisson", *questions) for a in answers]
        for data in (few, many.reset_index(drop=True))
    )
    for ours, theirs in zip(whole, split, strict=True):
        assert (ours.estimate, ours.std_error) == approx((theirs.estimate, theirs.std_error), 1e-4)
    fit = smf.poisson("count ~ arm * sex + age", few, exposure=few.hours).fit(disp=False)
    drug, placebo = (
        fit.predict(few.assign(arm=arm), exposure=few.hours).sum() for arm in ("drug", "placebo")
    )
    assert whole[0].estimate == approx(1000 * (drug - placebo) / few.hours.sum(), rel=1e-5)


def test_case_control_sampling_gives_the_coefficients_odds_ratio_and_no_risk():
    data, design = trial(300), {"sampling": "case_control"}
    model = respondent(data, "event ~ arm + age", "binomial", design=design)
    answers = [answer for _, answers in model.chosen() for answer in answers]
    fit = smf.glm("event ~ arm + age", data, family=sm.families.Binomial()).fit()
    assert [a.estimate for a in answers] == approx(np.exp([-1, 10] * fit.params[1:]).tolist())
    assert {(a.scale, len(a.averages), a.number_needed) for a in answers} == {
        ("odds_ratio", 0, None)
    }
    assert not model.judgement.conclusions(()).effects


def test_solve_has_fiellers_interval_and_keeps_to_the_data():
    data = trial()
    fit = smf.ols("y ~ dose", data).fit()
    near_the_end = fit.params @ [1, data.dose.max() - 1]
    targets = [{"solve": "dose", "response": target} for target in (-0.5, 9, near_the_end)]
    (_, (inside,)), (_, (never,)), (_, (edge,)) = asked(data, "y ~ dose", "gaussian", *targets)
    band = fit.get_prediction(pd.DataFrame({"dose": [inside.upper, inside.estimate, inside.lower]}))
    ends = band.conf_int()
    assert [ends[0, 0], band.predicted_mean[1], ends[2, 1]] == approx([-0.5] * 3, abs=1e-4)
    assert inside.conclusion == "holds"
    assert (never.estimate, never.reason.code) == (None, "never_reached")
    assert never.reason.values["stays"] == "below"
    assert (edge.upper, edge.conclusion, edge.reason.code) == (np.inf, "fragile", "open_ended")


def test_solve_on_a_smooth_hump_gives_the_lower_value_and_says_so():
    rng = np.random.default_rng(0)
    x = np.linspace(0, 10, 100)
    data = {"x": x, "y": 25 - (x - 5) ** 2 + rng.normal(size=100)}
    ((question, (answer,)),) = asked(data, "y ~ s(x)", "gaussian", {"solve": "x", "response": 16})
    assert answer.estimate == approx(2, abs=0.15)
    assert [note.code for note in question.notes] == ["several_solutions"]


def test_adjustments_are_holms_and_for_pairs_tukeys():
    data = trial()
    pairs = {"effect": "diet", "contrast": "pairs"}
    (plain_question, plain), (_, stepped), (_, together) = asked(
        data,
        "y ~ diet",
        "gaussian",
        *(pairs | {"adjust": a} for a in ("none", "holm", "simultaneous")),
    )
    p_values = multipletests([answer.p_value for answer in plain], method="holm")[1]
    assert [answer.p_value for answer in stepped] == approx(p_values.tolist())
    tukey = stats.tukey_hsd(*(rows.y for _, rows in data.groupby("diet")))
    places = [1, 2, 2], [0, 0, 1]
    assert [a.p_value for a in together] == approx(tukey.pvalue[places].tolist(), abs=0.003)
    assert [a.lower for a in together] == approx(tukey.confidence_interval().low[places], abs=0.003)
    assert plain_question.test.model.f == approx(smf.ols("y ~ diet", data).fit().fvalue)


def test_an_adjusted_p_value_agrees_with_its_interval_though_that_is_skewed():
    rng = np.random.default_rng(0)
    for _ in range(12):
        estimates, intervals = rng.normal(2.3, 0.5, 4) * rng.choice([-1, 1], 4), []
        for estimate in estimates:
            plain, bend = t_interval(estimate, 1, 20), rng.uniform(0.5, 1.5)
            lower, upper = (
                estimate * np.sign(end / estimate) * abs(end / estimate) ** bend
                for end in (plain.lower, plain.upper)
            )
            intervals.append(Interval(1, lower, upper, plain.p_value, 20))
        for adjusted in (
            holm(estimates, intervals, 4),
            simultaneous(estimates, intervals, np.eye(4) + 1),
        ):
            for wide, plain in zip(adjusted, intervals, strict=True):
                assert (wide.lower * wide.upper > 0) == (wide.p_value < 0.05)
                assert wide.width >= plain.width - 1e-12


MARGINS = {
    (-0.5, 0.5): ("equivalent", "equivalent", "equivalent"),
    (0.1, 0.9): ("equivalent", "superior", "equivalent"),
    (-0.5, 2): ("inconclusive", "not_inferior", "inconclusive"),
    (0.5, 2): ("inconclusive", "superior", "inconclusive"),
    (1.5, 2): ("higher", "superior", "inferior"),
    (-2, 0.5): ("inconclusive", "inconclusive", "not_inferior"),
    (-2, -1.5): ("lower", "inferior", "superior"),
    (-2, 2): ("inconclusive", "inconclusive", "inconclusive"),
    (-1, 1): ("inconclusive", "inconclusive", "inconclusive"),
}


@pytest.mark.parametrize(("limits", "k"), list(product(MARGINS, range(3))))
def test_the_verdict_against_a_margin_of_one(limits, k):
    assert margin_verdict(*limits, 1, (None, "higher", "lower")[k]) == MARGINS[limits][k]


def test_a_margin_needs_the_robust_interval_too():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"arm": ["new", "control"] * 100})
    data["y"] = rng.negative_binomial(1, 1 / 21, 200)
    question = {"effect": "arm", "scale": "ratio"}
    (_, (narrow,)), (_, (wide,)) = asked(
        data, "y ~ arm", "poisson", question | {"margin": 0.77}, question | {"margin": 2}
    )
    assert 0.77 < narrow.lower < narrow.upper < 1 / 0.77
    assert (narrow.margin.verdict, narrow.margin.doubt) == ("inconclusive", "robust")
    assert wide.margin.verdict == "equivalent"
    assert (wide.margin.lower, wide.margin.upper) == approx((0.5, 2))


def test_an_arm_with_no_events_has_a_bound_and_a_number_needed():
    data = {"arm": ["placebo"] * 200 + ["drug"] * 200, "event": [1] * 20 + [0] * 380}
    question, (difference, ratio) = chosen(data, "event ~ arm", "binomial")["arm"]
    assert (question.conclusion, ratio.estimate, ratio.lower) == ("holds", 0, 0)
    assert 0.1 < ratio.upper < 0.25  # the exact conditional limit is 0.20
    assert difference.number_needed.estimate == approx(10)
    assert difference.lower < -0.1 < difference.upper < 0
