import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from tests.diagnostics.dependence import finding


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    x, z, site = rng.normal(10, 1, 300), rng.normal(5, 1, 300), np.arange(300) % 20
    f = pd.cut(x + rng.normal(size=300), [0, 9, 10, 11, 20], labels=list("abcd")).astype(str)
    y = rng.poisson(np.exp(0.7 * (x - 9) + rng.normal(0, 0.5, 20)[site]))
    twin = x + rng.normal(0, 0.2, 300)
    return pd.DataFrame({"y": y, "x": x, "z": z, "f": f, "twin": twin, "copy": 2 * x, "site": site})


def collinearity(data, formula, **settings):
    return finding(data, formula, "collinearity", replicates=19, **settings)


def vifs(found):
    return {row["term"]: row["vif"] for row in found.tables[0].rows}


def from_covariance(covariance):
    """Fox and Monette's ratio of determinants, for y ~ f + x + z."""
    matrix = np.asarray(covariance)[1:6, 1:6]

    def det(columns):
        return np.linalg.det(matrix[np.ix_(columns, columns)])

    terms = {"f": [0, 1, 2], "x": [3], "z": [4]}
    return {
        term: det(own) * det(np.delete(range(5), own)) / det(range(5))
        for term, own in terms.items()
    }


def test_matches_the_covariance_of_a_poisson_fit(data):
    expected = from_covariance(smf.poisson("y ~ f + x + z", data).fit(disp=0).cov_params())
    found = collinearity(data, "y ~ f + x + z")
    assert vifs(found) == pytest.approx(expected, rel=1e-5)
    assert found.tables[0].rows[0]["se_inflation"] == pytest.approx(expected["f"] ** (1 / 6))
    assert (found.status, found.p_value) == ("pass", None)


def test_matches_the_covariance_of_a_mixed_model(data):
    fit = smf.mixedlm("y ~ f + x + z", data, groups="site").fit(reml=False)
    same = data.site.to_numpy()[:, None] == data.site.to_numpy()
    variance = fit.scale * np.eye(300) + fit.cov_re.iloc[0, 0] * same
    information = fit.model.exog.T @ np.linalg.solve(variance, fit.model.exog)
    found = collinearity(data, "y ~ f + x + z + (1 | site)", family="gaussian")
    assert vifs(found) == pytest.approx(from_covariance(np.linalg.inv(information)), rel=1e-3)


def test_near_twins_are_minor(data):
    found = collinearity(data, "y ~ x + twin + z")
    assert (found.status, found.values.large) == ("minor", ["x", "twin"])


def test_the_coding_of_a_factor_does_not_matter(data):
    usual = list(vifs(collinearity(data, "y ~ f + x")).values())
    for formula in "y ~ 0 + f + x", 'y ~ relevel(f, "c") + x':
        assert list(vifs(collinearity(data, formula)).values()) == pytest.approx(usual)


def test_powers_interactions_and_aliases_raise_no_alarm(data):
    found = collinearity(data, "y ~ x * z + I(x^2) + copy")
    assert found.status == "pass"
    assert list(vifs(found)) == ["x + I(x^2)", "z"]
    assert (found.values.interactions, found.values.aliased) == (["x:z"], ["copy"])


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ f", "y ~ x + I(x^2)", "y ~ offset(log(x))"])
def test_one_predictor_has_nothing_to_overlap(data, formula):
    assert collinearity(data, formula).status == "not_applicable"
