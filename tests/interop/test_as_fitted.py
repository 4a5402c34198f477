"""`diagnose` takes a fit's table and errors as statsmodels did."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.discrete.truncated_model import TruncatedLFPoisson

import reportgen
from tests.interop import test_diagnose
from tests.interop.test_diagnose import estimates

pytestmark = test_diagnose.pytestmark
ROWS = 96
GROUPS = np.arange(ROWS) // 12
ODD_LEVELS = {
    "missing_codes": ["NA", "N/A", "NULL", ".", "n/a", "EU", "AS", "AF"],
    "blanks": ["", " ", "a", "a ", "a\u00a0", "A", "b", "#DIV/0!"],
    "numerals": ["1", "1.0", "01", "1,0", "2", "3", "4", "Na"],
    "words": ["Total", "Mean", "true", "TRUE", "false", "12%", "1:30", "2020-01-01"],
}


def diagnose(result, **options):
    return test_diagnose.diagnose(result, remedies=False, **options)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=ROWS)
    y = x + rng.normal(size=8)[GROUPS] + rng.normal(size=ROWS)
    return pd.DataFrame({"g": GROUPS, "x": x, "y": y, "count": rng.poisson(np.exp(1 + 0.3 * y))})


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize("levels", ODD_LEVELS)
def test_every_level_stays_a_level(table, levels, dtype):
    table["g"] = pd.Series(np.take(ODD_LEVELS[levels], GROUPS)).astype(dtype)
    fixed = smf.ols("y ~ x + g", table).fit()
    mixed = smf.mixedlm("y ~ x", table, groups="g").fit(reml=False)
    for result in fixed, mixed:
        model, _ = diagnose(result)
        assert (model["n"], model["log_likelihood"]) == (
            result.nobs,
            pytest.approx(result.llf, abs=1e-3),
        )
    clustered = smf.ols("y ~ x", table).fit(cov_type="cluster", cov_kwds={"groups": GROUPS})
    with pytest.warns(UserWarning, match="8 clusters"):
        model, _ = diagnose(clustered)
    assert (model["n"], model["robust_units"][0]["count"]) == (ROWS, 8)


@pytest.mark.parametrize("names", [("x ", "x"), ("NA", "TRUE"), ("Unnamed: 0", ""), ("X", "x")])
def test_any_names_will_do(table, names):
    exog = pd.DataFrame({names[0]: table.x, names[1]: table.g, "one": 1.0})
    result = sm.OLS(table.y, exog).fit()
    model, _ = diagnose(result, data=exog)
    assert sorted(estimates(model).values()) == pytest.approx(sorted(result.params))


def test_values_that_look_like_codes_or_totals_are_real(table, tmp_path):
    table["dose"] = np.where(np.arange(ROWS) % 10, np.arange(ROWS) % 7, 999)
    table["unused"] = table.dose
    table.insert(0, "name", [f"plot {k}" for k in range(ROWS - 1)] + ["Total"])
    table.loc[ROWS - 1, ["x", "y"]] = table[["x", "y"]].iloc[:-1].sum()
    result = smf.ols("y ~ x + dose", table).fit()
    report = reportgen.diagnose(result, replicates=19, remedies=False, jobs=1)
    (model,) = report.to_dict()["models"].values()
    assert (model["n"], estimates(model)["dose"]) == (ROWS, pytest.approx(result.params.dose))
    notes = report.to_dict()["provenance"]["config"]["notes"]
    assert "`dose` holds 999" in notes and "unused" not in notes
    report.write(tmp_path, formats=["json"])
    assert reportgen.verify(tmp_path, data=table).reproduces


def test_single_precision_keeps_the_formula(table):
    table["x"] = (table.x.round(2) + 3).astype("float32")
    model, _ = diagnose(smf.ols("y ~ x + C(g)", table).fit())
    assert model["definition"]["formula"] == "y ~ x + factor(g)"


TIMES = np.arange(ROWS) % 12
COVARIANCES = {
    **dict.fromkeys(["HC0", "HC1", "HC2", "hc3"], ({}, "row")),
    **dict.fromkeys(["cluster", "cluster-jk", "cluster-crv3"], ({"groups": GROUPS}, "cluster")),
    **dict.fromkeys(["hac-panel", "nw-panel"], ({"groups": GROUPS, "maxlags": 2}, "cluster")),
    **dict.fromkeys(["hac-groupsum", "nw-groupsum"], ({"time": TIMES, "maxlags": 2}, "time_block")),
    "HAC": ({"maxlags": 2}, "time_block"),
}


@pytest.mark.parametrize("kind", COVARIANCES)
def test_every_kind_of_robust_errors_is_honoured(table, kind):
    options, units = COVARIANCES[kind]
    result = smf.ols("y ~ x", table).fit(cov_type=kind, cov_kwds=options)
    with pytest.warns(UserWarning, match="leads with robust intervals"):
        model, _ = diagnose(result)
    assert (model["definition"]["intervals"], model["robust_units"][0]["kind"]) == ("robust", units)
    if kind == "cluster-crv3":
        errors = [row["robust"]["std_error"] for row in model["coefficients"]]
        assert errors == pytest.approx(list(result.bse), rel=1e-3)


def test_a_fixed_scale_is_said_to_be_ignored(table):
    with pytest.warns(UserWarning, match="has nothing like them"):
        diagnose(smf.ols("y ~ x", table).fit(cov_type="fixed scale"))


def test_a_truncated_models_exposure_is_logged_once(table):
    exog, exposure = sm.add_constant(table.x), np.random.default_rng(1).uniform(2, 9, ROWS)
    counts = np.random.default_rng(2).negative_binomial(3, 3 / (3 + exposure * np.exp(table.x / 2)))
    fit = {"disp": 0, "maxiter": 500}
    right = TruncatedLFPoisson(counts, exog, offset=np.log(exposure)).fit(**fit)
    with pytest.warns(UserWarning, match="exposure twice") as warned:
        model, _ = diagnose(TruncatedLFPoisson(counts, exog, exposure=exposure).fit(**fit))
    assert model["log_likelihood"] == pytest.approx(right.llf, abs=1e-3)
    assert not any("maximum" in str(each.message) for each in warned)


def test_a_figure_offers_a_notebook_its_image(table):
    report = reportgen.diagnose(smf.ols("y ~ x", table).fit(), replicates=19, remedies=False)
    assert report.models["gaussian"].figure("effects")._repr_png_().startswith(b"\x89PNG")
