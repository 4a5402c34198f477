"""`diagnose` on weighted, mixed, ordinal and truncated fits, and on fits with robust errors."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.discrete.truncated_model import TruncatedLFNegativeBinomialP, TruncatedLFPoisson
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.regression.mixed_linear_model import MixedLMParams

import reportgen
from tests.interop.test_diagnose import FAMILY, HERDS, LINK, diagnose, estimates
from tests.interop.test_diagnose import PEOPLE as ALL_PEOPLE
from tests.support import DATA

pytestmark = pytest.mark.filterwarnings(
    "ignore:::statsmodels",
    "ignore::RuntimeWarning",
    "ignore::statsmodels.tools.sm_exceptions.ModelWarning",
    "error:Your fit|statsmodels gives",
)

REFERENCE = Path(__file__).parents[1] / "reference" / "data"
CLAIMS, WINE, PASTES, PLATES = (
    pd.read_csv(REFERENCE / f"{name}.csv") for name in ("severity", "wine", "pastes", "penicillin")
)
SLEEP = pd.read_csv(DATA / "sleepstudy.csv")
PEOPLE = ALL_PEOPLE[::5].reset_index(drop=True).assign(lab=lambda d: d.index % 12)
WORDS = pd.Categorical.from_codes(WINE.rating - 1, list("abcde"), ordered=True)
YEARS = PEOPLE.kid5 + 1.5


def glm(formula, data, family, **weights):
    return smf.glm(formula, data, family=family, **weights).fit(tol=1e-12)


WEIGHTED = {
    "wls": lambda: smf.wls("cost ~ x", CLAIMS, weights=CLAIMS.claims).fit(),
    "wls_arrays": lambda: sm.WLS(
        CLAIMS.cost.to_numpy(), CLAIMS[["x"]].to_numpy(), 1 / CLAIMS.claims
    ).fit(),
    "gamma": lambda: glm("cost ~ x", CLAIMS, FAMILY.Gamma(LINK.Log()), var_weights=CLAIMS.claims),
    "inverse_gaussian": lambda: glm(
        "phd ~ ment", PEOPLE, FAMILY.InverseGaussian(), var_weights=YEARS
    ),
    "tweedie_as_gamma": lambda: glm("cost ~ x", CLAIMS, FAMILY.Tweedie(var_power=2)),
    "gaussian_repeats": lambda: glm("cost ~ x", CLAIMS, None, freq_weights=CLAIMS.claims),
    "some_never": lambda: glm("art ~ ment", PEOPLE, FAMILY.Poisson(), freq_weights=PEOPLE.kid5),
    "binary": lambda: glm("fem ~ ment", PEOPLE, FAMILY.Binomial(), var_weights=PEOPLE.kid5 + 1),
    "trials_and_repeats": lambda: glm(
        "incidence + healthy ~ period", HERDS, FAMILY.Binomial(), freq_weights=HERDS.period
    ),
    "rates": lambda: glm(
        "rate ~ ment", PEOPLE.assign(rate=PEOPLE.art / YEARS), FAMILY.Poisson(), var_weights=YEARS
    ),
}


@pytest.mark.parametrize("name", WEIGHTED)
def test_a_weighted_fit_keeps_its_estimates_and_errors(name):
    result = WEIGHTED[name]()
    rows = diagnose(result)[0]["coefficients"]
    assert [row["estimate"] for row in rows] == pytest.approx(list(result.params), rel=1e-4)
    assert [row["std_error"] for row in rows] == pytest.approx(list(result.bse), rel=1e-4)


def mixed(formula, data, groups, free=None, reml=True, **structure):
    model = smf.mixedlm(formula, data, groups=groups, **structure)
    return model.fit(reml=reml, free=free, method="bfgs", gtol=1e-7)


UNCORRELATED = MixedLMParams.from_components(np.ones(2), np.eye(2))
CROSSED = {"plate": "0 + C(plate)", "sample": "0 + C(sample)"}
MIXED = {
    "(1 | Subject)": lambda: mixed("Reaction ~ Days", SLEEP, SLEEP.Subject, reml=False),
    "(Days | Subject)": lambda: mixed("Reaction ~ Days", SLEEP, "Subject", re_formula="~Days"),
    "(Days || Subject)": lambda: mixed(
        "Reaction ~ Days", SLEEP, "Subject", UNCORRELATED, re_formula="~Days"
    ),
    "(0 + Days | Subject)": lambda: mixed(
        "Reaction ~ Days", SLEEP, "Subject", vc_formula={"slope": "0 + Days"}
    ),
    "(1 | batch) + (1 | batch:cask)": lambda: mixed(
        "strength ~ 1", PASTES, "batch", re_formula="1", vc_formula={"cask": "0 + C(cask)"}
    ),
    "(1 | plate) + (1 | sample)": lambda: mixed(
        "diameter ~ 1", PLATES, np.ones(len(PLATES)), vc_formula=CROSSED
    ),
}


@pytest.mark.parametrize("terms", MIXED)
def test_a_mixed_model_keeps_its_terms_and_its_estimation(terms):
    result = MIXED[terms]()
    model, _ = diagnose(result)
    assert model["definition"]["formula"].endswith(f" + {terms}")
    assert model["estimation"] == ("reml" if result.reml else "ml")
    assert list(estimates(model).values()) == pytest.approx(list(result.fe_params), rel=1e-4)
    variances = [*np.diag(result.cov_re), *result.vcomp]
    assert [c["sd"] ** 2 for c in model["variance_components"]] == pytest.approx(variances, 0.02)


@pytest.mark.parametrize("distr", ["logit", "probit", stats.gumbel_l])
@pytest.mark.parametrize("by_formula", [True, False])
def test_an_ordered_model_keeps_its_thresholds(distr, by_formula):
    if by_formula:
        source = OrderedModel.from_formula("word ~ temp", WINE.assign(word=WORDS), distr=distr)
    else:
        source = OrderedModel(WINE.rating.to_numpy(), WINE[["bottle"]].to_numpy(), distr=distr)
    result = source.fit(method="newton", disp=0)
    thresholds = source.transform_threshold_params(result.params)[1:-1]
    model, _ = diagnose(result)
    assert model["categories"] == list("abcde" if by_formula else "12345")
    theirs = [np.asarray(result.params)[0], *thresholds]
    assert list(estimates(model).values()) == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize("kind", [TruncatedLFPoisson, TruncatedLFNegativeBinomialP])
@pytest.mark.parametrize("data", [PEOPLE, PEOPLE[PEOPLE.art > 0]], ids=["with zeros", "without"])
def test_a_truncated_model_keeps_its_rows(kind, data):
    result = kind.from_formula("art ~ ment", data).fit(method="newton", disp=0)
    model, _ = diagnose(result)
    assert model["n"] == (PEOPLE.art > 0).sum()
    assert model["log_likelihood"] == pytest.approx(result.llf, abs=1e-3)


def robust(result, words):
    with pytest.warns(UserWarning, match=words):
        model, report = diagnose(result)
    config = report["provenance"]["config"]
    assert model["definition"]["intervals"] == "robust"
    assert all(f"| {error:.4g} |" in config["notes"] for error in result.bse)
    return model, config, [row["robust"]["std_error"] for row in model["coefficients"]]


def test_errors_that_allow_for_unequal_variance_are_kept():
    result = smf.ols("art ~ ment", PEOPLE).fit(cov_type="HC3")
    assert robust(result, "close to HC3")[2] == pytest.approx(list(result.bse), rel=0.02)


def test_clustered_errors_are_kept():
    model = smf.ols("Reaction ~ Days", SLEEP)
    result = model.fit(cov_type="cluster", cov_kwds={"groups": SLEEP.Subject})
    model, _, errors = robust(result, "each of the 18 clusters")
    assert model["definition"]["cluster"] == "Subject"
    assert errors == pytest.approx(list(result.bse), rel=0.02)


def test_errors_clustered_in_two_ways_allow_for_both():
    rng = np.random.default_rng(0)
    groups = np.column_stack(np.divmod(np.arange(600), 20))
    y = rng.normal(size=30)[groups[:, 0]] + rng.normal(size=20)[groups[:, 1]] + rng.normal(size=600)
    result = sm.OLS(y, np.ones(600)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert robust(result, "30 and then of the 20")[2] == pytest.approx(list(result.bse), rel=0.05)


def test_errors_that_allow_for_serial_correlation_are_kept():
    noise = np.convolve(np.random.default_rng(0).normal(size=309), np.ones(10), "valid")
    plain = sm.OLS(noise, np.ones(300)).fit()
    _, config, (error,) = robust(plain.get_robustcov_results("HAC", maxlags=15), "blocks of time")
    assert config["checks"]["temporal"]["time"] == "time"
    assert error > 1.5 * plain.bse[0]


def test_a_quasi_likelihood_fit_gets_intervals_that_allow_for_its_scale():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    y = rng.negative_binomial(np.exp(1.5 + 0.3 * x) / 3, 1 / 4)
    result = sm.GLM(y, sm.add_constant(x), FAMILY.Poisson()).fit(scale="X2")
    model, _, errors = robust(result, "quasi-likelihood, with a scale of")
    assert list(estimates(model).values()) == pytest.approx(list(result.params), rel=1e-4)
    assert errors == pytest.approx(list(result.bse), rel=0.2)


def test_a_variance_shared_by_overlapping_effects_is_refused():
    result = mixed("Reaction ~ Days", SLEEP, "Subject", vc_formula={"both": "1 + Days"})
    with pytest.raises(reportgen.InputError, match="several effects with one variance"):
        diagnose(result)
