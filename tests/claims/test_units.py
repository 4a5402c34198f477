"""A source that gave a column in other units. Its numbers are statsmodels' on rescaled data."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import reportgen
from tests.claims.test_audit import audit, by_statsmodels, causes

LOGIT = {"formula": "event ~ income + age", "family": "binomial"}
LINE = {"formula": "score ~ income + age", "family": "gaussian"}


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    income, age = rng.normal(34000, 13000, 300), rng.normal(500, 110, 300)
    linear = income / 20000 - age / 300
    events = (rng.logistic(size=300) < linear).astype(int)
    scores = linear + rng.normal(size=300)
    return pd.DataFrame({"income": income, "age": age, "event": events, "score": scores})


def logit(data):
    return smf.logit(LOGIT["formula"], data).fit(disp=0)


@pytest.mark.parametrize(
    ("column", "divisor", "unit"),
    [("income", 1000, "ten"), ("age", 0.1, "ten"), ("age", 12, "time"), ("income", None, "sd")],
)
def test_the_unit_is_found(people, column, divisor, unit):
    divisor = divisor or people[column].std()
    claims = by_statsmodels(logit(people.assign(**{column: people[column] / divisor})))
    values = {"column": column, "divisor": pytest.approx(divisor), "unit": unit}
    assert causes(audit(people, LOGIT, claims)) == [("units", values)]


def test_two_units_are_found_from_ratios_with_limits(people):
    fit = logit(people.assign(income=people.income / 10000, age=people.age / 12))
    table = np.exp(fit.conf_int().set_axis(["lower", "upper"], axis=1).assign(ratio=fit.params))
    result = audit(people, LOGIT, {"terms": table.map("{:.4f}".format).to_dict("index")})
    assert {(v["column"], v["divisor"]) for _, v in causes(result)} == {
        ("income", 1e4),
        ("age", 12),
    }


def test_standardised_predictors_are_one_cause(people):
    both = people[["income", "age"]]
    claims = by_statsmodels(logit(people.assign(**(both - both.mean()) / both.std())))
    assert causes(audit(people, LOGIT, claims)) == [
        ("standardised", {"columns": ["income", "age"]})
    ]


def test_the_responses_unit_is_not_blamed_on_the_predictors(people):
    fit = smf.ols(LINE["formula"], people.assign(score=100 * people.score)).fit()
    values = {"column": "score", "divisor": 0.01, "unit": "ten"}
    assert causes(audit(people, LINE, by_statsmodels(fit))) == [("units", values)]


@pytest.mark.parametrize("factors", [(1000, 1), (1000, 3000), (730, 730), (1e-3, None)])
def test_no_unit_is_named_for_a_slip_or_for_too_few_digits(people, factors):
    fit, (of_estimate, of_error) = logit(people), factors
    stated = {"estimate": f"{fit.params.income * of_estimate:.4f}"}
    stated |= {"std_error": f"{fit.bse.income * of_error:.3g}"} if of_error else {}
    stated |= {} if of_error else {"estimate": "0.00000000"}
    result = audit(people, LOGIT, {"terms": {"income": stated}})
    assert result.claims[0].status == "differs" and not result.audit.causes


def test_the_report_names_the_unit(people, tmp_path):
    claims = by_statsmodels(logit(people.assign(income=people.income / 1000, age=people.age / 12)))
    config = {"replicates": 19, "remedies": False, "models": {"m": {**LOGIT, "claims": claims}}}
    reportgen.analyse(config, people, jobs=1).write(tmp_path, formats=["html"], jobs=1)
    page = " ".join((tmp_path / "report.html").read_text().split())
    assert "with income in thousands" in page
    assert "with age divided by 12 (as from months to years)" in page
