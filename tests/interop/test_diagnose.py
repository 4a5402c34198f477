"""Reports on fitted statsmodels results describe the user's own model, or say that they do not."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.discrete.truncated_model import HurdleCountModel, TruncatedLFPoisson

import reportgen
from tests.support import DATA

pytestmark = pytest.mark.filterwarnings(
    "ignore:::statsmodels", "ignore::RuntimeWarning", "error:Your fit|The zero part"
)

PEOPLE = pd.read_csv(DATA / "biochemists.csv")
HERDS = pd.read_csv(DATA / "cbpp.csv").eval("healthy = size - incidence")
TREES = pd.read_csv(DATA / "trees.csv")
Y, X = PEOPLE["art"], sm.add_constant(PEOPLE[["kid5", "ment"]])
FAMILY, LINK = sm.families, sm.families.links
TIGHT = {"disp": 0, "maxiter": 500}


def diagnose(result, **options):
    report = reportgen.diagnose(result, replicates=19, jobs=1, **options).to_dict()
    (model,) = report["models"].values()
    return model, report


def estimates(model):
    return {row["term"]: row["estimate"] for row in model["coefficients"]}


FITS = {
    "ols": lambda: smf.ols("np.log(Volume) ~ np.log(Girth) + I(Height**2)", TREES).fit(),
    "ols_arrays": lambda: sm.OLS(TREES["Volume"].to_numpy(), TREES[["Girth"]].to_numpy()).fit(),
    "exposure": lambda: smf.poisson("art ~ fem * ment", PEOPLE, exposure=PEOPLE.phd).fit(disp=0),
    "offsets": lambda: sm.GLM(
        Y, X, FAMILY.Poisson(), offset=X.kid5**2 / 9, exposure=PEOPLE.phd * 2
    ).fit(),
    "sqrt": lambda: sm.GLM(Y, X, FAMILY.Poisson(LINK.Sqrt())).fit(),
    "trials": lambda: smf.glm(
        "incidence + healthy ~ C(period)", HERDS, family=FAMILY.Binomial(LINK.CLogLog())
    ).fit(),
    "text_response": lambda: smf.glm("fem ~ ment", PEOPLE, family=FAMILY.Binomial()).fit(),
    "logit": lambda: sm.Logit(Y > 0, X, offset=PEOPLE.phd / 9).fit(disp=0),
    "probit": lambda: sm.Probit(Y > 0, X).fit(disp=0),
    "nb2": lambda: smf.negativebinomial("art ~ C(kid5) + ment", PEOPLE).fit(**TIGHT),
    "nb1": lambda: sm.NegativeBinomial(Y, X, "nb1").fit(**TIGHT),
    "nbp": lambda: sm.NegativeBinomialP(Y, X, p=1).fit(**TIGHT),
    "zip": lambda: sm.ZeroInflatedPoisson.from_formula(
        "art ~ fem + ment", PEOPLE, exposure=PEOPLE.phd
    ).fit(**TIGHT),
    "zinb": lambda: sm.ZeroInflatedNegativeBinomialP(Y, X, X[["const", "ment"]]).fit(**TIGHT),
    "zip_arrays": lambda: sm.ZeroInflatedPoisson(
        Y.to_numpy(), X.to_numpy(), X[["const", "ment"]].to_numpy()
    ).fit(**TIGHT),
}


@pytest.mark.parametrize("name", FITS)
def test_the_report_has_the_users_fit(name):
    result = FITS[name]()
    model, _ = diagnose(result)
    assert model["n"] == result.nobs
    assert model["log_likelihood"] == pytest.approx(result.llf, abs=1e-3)
    theirs = np.asarray(result.params)[: len(model["coefficients"])]
    ours = sorted(row["estimate"] for row in model["coefficients"])
    assert ours == pytest.approx(sorted(theirs), abs=2e-3)


def test_a_gamma_glm_keeps_its_estimates_and_errors():
    result = smf.glm("Volume ~ Girth", TREES, family=FAMILY.Gamma(LINK.Log())).fit()
    rows = diagnose(result)[0]["coefficients"]
    assert [row["estimate"] for row in rows] == pytest.approx(list(result.params), rel=1e-4)
    assert [row["std_error"] for row in rows] == pytest.approx(list(result.bse), rel=1e-4)


def test_proportions_weighted_by_their_trials_are_counts():
    counts = smf.glm("incidence + healthy ~ period", HERDS, family=FAMILY.Binomial()).fit()
    shares = smf.glm(
        "I(incidence / size) ~ period", HERDS, family=FAMILY.Binomial(), var_weights=HERDS["size"]
    ).fit()
    assert diagnose(shares)[0]["log_likelihood"] == pytest.approx(counts.llf)


def test_a_formula_keeps_its_terms():
    data = PEOPLE.rename(columns={"ment": "mentor papers"})
    formula = "art ~ C(kid5, Treatment(reference=2)) + fem + np.log1p(Q('mentor papers'))"
    result = smf.poisson(formula, data, offset=np.log(data.phd)).fit(disp=0)
    model, _ = diagnose(result)
    assert model["definition"]["formula"].endswith("log1p(`mentor papers`) + offset(log(phd))")
    assert model["reference_levels"] == {"kid5": "2", "fem": "Men"}
    assert estimates(model)["femWomen"] == pytest.approx(result.params["fem[T.Women]"], abs=1e-5)


def test_a_formula_that_we_would_read_differently_goes_by_its_columns():
    # In Python ^ is exclusive or.
    result = smf.poisson("art ~ fem + I(ment^2)", PEOPLE).fit(disp=0)
    model, report = diagnose(result, checks={"trend": {"columns": "phd"}})
    assert model["log_likelihood"] == pytest.approx(result.llf)
    assert model["coefficients"][1]["label"] == "fem: Women"
    checks = report["provenance"]["config"]["checks"]
    assert checks["trend"]["columns"] == ["ment", "phd"]
    assert checks["categorical"]["columns"] == ["fem"]


@pytest.mark.parametrize("right", ["ment", "center(phd) + np.square(ment)"])
def test_dropped_rows_keep_their_numbers(right):
    data = PEOPLE.assign(ment=PEOPLE.ment.mask(PEOPLE.index.isin([0, 5]))).set_axis([7] * 915)
    result = smf.poisson(f"art ~ {right}", data, exposure=data.phd.to_numpy()).fit(disp=0)
    model, report = diagnose(result)
    assert model["log_likelihood"] == pytest.approx(result.llf)
    assert [entry["rows"] for entry in report["data"]["dropped"]] == [[1, 6]]


def test_a_frame_that_changed_after_the_fit_does_not_change_the_model():
    data = PEOPLE.copy()
    result = smf.poisson("art ~ ment", data).fit(disp=0)
    data["ment"], data["art"] = data["phd"], data["kid5"]
    assert diagnose(result)[0]["log_likelihood"] == pytest.approx(result.llf)


def test_data_brings_further_columns_to_an_array_model():
    result = sm.Poisson(Y, X).fit(disp=0)
    _, report = diagnose(result, data=PEOPLE, checks={"categorical": {"columns": ["mar"]}})
    assert "mar" in [column["name"] for column in report["data"]["columns"]]
    with pytest.raises(reportgen.InputError, match="in the model's order"):
        diagnose(result, data=PEOPLE[::-1])


@pytest.mark.parametrize(
    ("fit", "words"),
    [
        (lambda: sm.Poisson(Y, X).fit(disp=0, cov_type="HC1"), "HC1 standard errors"),
        (lambda: sm.Poisson(Y, X).fit(disp=0, method="nm", maxiter=2), "not reached the maximum"),
        (lambda: sm.GLM(Y, X, FAMILY.NegativeBinomial(alpha=0.46)).fit(), "fixes alpha at 0.46"),
        (lambda: sm.GLM(Y, X, FAMILY.Tweedie(var_power=1.5)).fit(), "fixes the Tweedie power"),
        (lambda: HurdleCountModel(Y, X).fit(disp=0, method="newton"), "zero part differs"),
    ],
)
def test_a_departure_is_in_a_warning_and_in_the_report(fit, words):
    result = fit()
    with pytest.warns(UserWarning, match=words):
        _, report = diagnose(result, notes="My own note.")
    assert words in report["provenance"]["config"]["notes"]
    assert report["provenance"]["config"]["notes"].endswith("My own note.")


def test_a_hurdle_keeps_its_count_part():
    hurdle = HurdleCountModel.from_formula("art ~ kid5 + ment", PEOPLE, dist="negbin")
    result = hurdle.fit(disp=0, method="newton")
    with pytest.warns(UserWarning, match="zero part"):
        model, _ = diagnose(result)
    ours = [row["estimate"] for row in model["coefficients"] if row["part"] == "mean"]
    assert ours == pytest.approx(list(result.params)[3:6], abs=1e-3)


@pytest.mark.parametrize(
    ("fit", "words"),
    [
        (lambda: "a model", "fitted statsmodels result"),
        (lambda: sm.OLS(Y, X), "fit\\(\\) first"),
        (lambda: sm.GLS(Y, X).fit(), "GLS"),
        (lambda: sm.GEE(Y, X, PEOPLE.index // 5).fit(), "GEE"),
        (lambda: sm.OLS(Y, X).fit_regularized(alpha=0.1), "regularised"),
        (lambda: sm.OLS(Y, X).fit_regularized(alpha=0.1, refit=True), "regularised"),
        (lambda: sm.Poisson(Y, X).fit_regularized(alpha=1, disp=0), "regularised"),
        (lambda: sm.GLM(Y, X, FAMILY.Poisson()).fit_constrained("kid5 = 0"), "constrained"),
        (lambda: sm.GLM(Y, X, FAMILY.Poisson(), freq_weights=PEOPLE.phd).fit(), "Sampling"),
        (lambda: sm.GLM(Y, X, FAMILY.Poisson(), var_weights=PEOPLE.phd).fit(), "Sampling"),
        (lambda: sm.GLM(Y > 0, X, FAMILY.Binomial(), var_weights=PEOPLE.phd).fit(), "Sampling"),
        (lambda: sm.GLM(Y, X).fit(scale=2.0), "yours is fixed"),
        (lambda: sm.GLM(Y, X, FAMILY.Tweedie(var_power=2.5)).fit(), "between 1 and 2"),
        (lambda: TruncatedLFPoisson(Y, X, truncation=1).fit(disp=0), "truncates counts at 0"),
        (lambda: sm.GLM(Y > 0, X, FAMILY.Binomial(LINK.LogLog())).fit(), "LogLog"),
        (lambda: sm.GLM(Y > 0, X, FAMILY.Binomial(LINK.Cauchy())).fit(), "Cauchy"),
        (lambda: sm.GLM(Y / 20, X, FAMILY.Binomial()).fit(), "proportions"),
        (lambda: sm.GLM(Y, X, FAMILY.NegativeBinomial(alpha=1)).fit(), "another model"),
        (lambda: sm.NegativeBinomial(Y, X, "geometric").fit(disp=0), "geometric"),
        (lambda: sm.ZeroInflatedPoisson(Y, X, inflation="probit").fit(disp=0), "logit"),
    ],
)
def test_what_cannot_be_represented_is_refused(fit, words):
    result = fit()
    with pytest.raises(reportgen.InputError, match=words):
        diagnose(result)


def test_levels_that_differ_only_in_case_stay_apart():
    data = PEOPLE.assign(allele=np.where(PEOPLE.kid5 > 0, "A", "a"))
    result = smf.poisson("art ~ allele", data).fit(disp=0)
    assert diagnose(result)[0]["log_likelihood"] == pytest.approx(result.llf)


def test_a_report_on_a_formula_verifies_against_the_users_table(tmp_path):
    result = smf.poisson("art ~ fem + ment", PEOPLE).fit(disp=0)
    reportgen.diagnose(result, replicates=19, jobs=1).write(tmp_path / "out", formats="json")
    assert reportgen.verify(tmp_path / "out", data=PEOPLE, jobs=1).reproduces
