"""Groups are compared at the same values, and an odds ratio is of the kind that it is called."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy.special import expit

from reportgen.core.errors import InputError
from reportgen.inputs.config.spec import ReportSpec
from reportgen.report.render.report import answer_sentences, render_html
from tests.answers.asking import asked, chosen, trial
from tests.support import results_of

ACROSS = {"effect": "x", "per": 1, "across": "sex"}


def cohort(rows=400, gap=2.0):
    """Men have more of `x`. Neither response has an interaction with sex."""
    rng = np.random.default_rng(0)
    male, arm = np.arange(rows) % 2, rng.choice(["drug", "placebo"], rows)
    x = rng.uniform(0, 5, rows) + gap * male
    columns = {"x": x, "arm": arm, "sex": np.where(male, "m", "f"), "who": np.arange(rows) % 20}
    y = x**2 + x * (arm == "drug") + rng.normal(size=rows)
    return pd.DataFrame(columns).assign(y=y, event=rng.binomial(1, expit(0.8 * x - 3)))


def logistic(formula, data):
    return smf.glm(formula, data, family=sm.families.Binomial()).fit()


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize(
    ("formula", "question", "term", "sign"),
    [
        ("y ~ x * sex + I(x**2)", ACROSS, "x:sex[T.m]", 1),
        ("y ~ x * sex + I(x**2) + C(who)", ACROSS, "x:sex[T.m]", 1),
        (
            "y ~ arm * sex + arm * x",
            {"effect": "arm", "across": "sex"},
            "arm[T.placebo]:sex[T.m]",
            -1,
        ),
    ],
)
def test_other_values_in_a_group_are_no_interaction(formula, question, term, sign):
    data, in_r = cohort(), formula.replace("**", "^").replace("C(", "factor(")
    ((record, (answer,)),) = asked(data, in_r, "gaussian", question)
    fit = smf.ols(formula, data).fit()
    assert (answer.estimate, answer.std_error) == approx(
        (sign * fit.params[term], fit.bse[term]), rel=0.04
    )
    assert answer.estimate == approx(sign * fit.params[term])
    assert [note.code for note in record.notes] == ["same_rows"]


def test_another_models_curve_is_compared_at_the_same_values_too():
    formulas = {"line": "y ~ x * sex", "curve": "y ~ x * sex + I(x^2)"}
    models = {name: {"formula": text, "family": "gaussian"} for name, text in formulas.items()}
    results = results_of(cohort(), models, 19, questions={"q": ACROSS | {"model": "line"}})
    (other,) = (each for each in results.answers[0].others if each.model == "curve")
    fit = smf.ols("y ~ x * sex + I(x**2)", cohort()).fit()
    assert other.estimate == approx(fit.params["x:sex[T.m]"])


def test_risks_are_compared_where_both_groups_have_data():
    data = cohort()
    ((_, (answer, _)),) = asked(data, "event ~ x * sex", "binomial", ACROSS)
    fit, ranges = logistic("event ~ x * sex", data), data.groupby("sex").x
    rows = data[data.x.between(ranges.min().max(), ranges.max().min() - 1)]
    women, men = (
        np.mean(fit.predict(each.assign(x=each.x + 1)) - fit.predict(each))
        for each in (rows.assign(sex="f"), rows.assign(sex="m"))
    )
    assert answer.estimate == approx(men - women, rel=1e-4)


def test_groups_that_share_no_values_have_only_slopes_to_compare():
    data = cohort(gap=6)
    ((_, (answer,)),) = asked(data, "y ~ x * sex", "gaussian", ACROSS)
    assert answer.estimate == approx(smf.ols("y ~ x * sex", data).fit().params["x:sex[T.m]"])
    with pytest.raises(InputError, match="cannot be compared at the same values"):
        asked(data, "y ~ x * sex + I(x^2)", "gaussian", ACROSS)


def test_a_difference_that_only_the_scale_makes_is_called_so():
    cells = {"arm": ["drug", "placebo"] * 2, "sex": [*"ffmm"], "dead": [20, 40, 250, 400]}
    data = pd.DataFrame(cells).assign(alive=[980, 980, 750, 600])
    data = data.loc[data.index.repeat(3)]
    question, formula = {"effect": "arm", "across": "sex"}, "cbind(dead, alive) ~ arm * sex"
    data["dead"] += np.tile([-3, 0, 3], 4)
    in_risks, in_odds = asked(
        data, formula, "binomial", question, question | {"scale": "odds_ratio"}
    )
    assert [note.code for note in in_risks[0].notes] == ["only_on_this_scale"]
    assert (in_odds[0].notes, in_odds[1][0].estimate) == ([], approx(1))


def test_an_odds_ratio_for_a_number_is_the_coefficients_and_any_other_is_named():
    data, formula = trial(300), "event ~ arm + age"
    questions = {
        "age": {"effect": "age", "per": 10, "scale": "odds_ratio"},
        "arm": {"effect": "arm", "scale": "odds_ratio"},
    }
    models = {"m": {"formula": formula, "family": "binomial"}}
    results = results_of(data, models, 19, questions=questions)
    age, arm = results.answers
    assert age.estimate == approx(np.exp(10 * logistic(formula, data).params["age"]))
    assert (age.marginal, arm.marginal) == (False, True)
    assert " ".join(answer_sentences(results)).count("marginal odds ratio") == 1


def test_each_groups_answer_is_on_the_scale_of_the_interaction():
    questions = chosen(cohort(), "event ~ x * sex", "binomial")
    (ratio,), (women, men) = (questions[f"x_{way}_sex"][1] for way in ("across", "within"))
    assert men.estimate / women.estimate == approx(ratio.estimate)


def test_a_factor_leads_where_a_curve_only_adjusts_for_a_number():
    assert next(iter(chosen(cohort(), "y ~ arm * x + I(x^2)"))) == "arm_across_x"
    assert next(iter(chosen(cohort(), "y ~ arm * poly(x, 2)"))) == "x_across_arm"


def test_a_listed_control_still_marks_the_treatment():
    reading = {"levels": {"arm": ["placebo", "drug"]}}
    assert next(iter(chosen(cohort(), "y ~ sex * arm", reading=reading))) == "arm_across_sex"


def test_a_difference_in_risks_stays_near_the_score_interval():
    """Newcombe's lower limit for 4 of 7 against 10 of 11 is -0.67."""
    data = {"g": np.repeat([*"abc"], [11, 7, 14]), "y": np.repeat([1, 0, 1, 0], [10, 1, 4, 17])}
    ((_, answers),) = asked(data, "y ~ g", "binomial", {"effect": "g", "scale": "difference"})
    assert answers[0].lower == approx(-0.67, abs=0.1)


def test_few_rows_temper_the_checks_and_an_estimate_lies_in_its_interval():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": np.tile([*"abcdef"], 3), "y": rng.normal(size=18)})
    results = results_of(data, {"m": {"formula": "y ~ g", "family": "gaussian"}}, 19)
    html = " ".join(render_html(results, ReportSpec(), None).split())
    assert "with only 18 rows for 7 parameters they could miss a large one" in html
    assert f"{smf.ols('y ~ g', data).fit().scale ** 0.5:.2f} (" in html
