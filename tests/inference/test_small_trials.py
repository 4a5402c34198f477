"""The robust joint test of a small balanced trial."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from reportgen.analysis.conclusions.wholes import whole_of
from tests.support import estimated


@pytest.mark.parametrize("formula", ["y ~ t", "y ~ t + block"])
def test_it_is_the_f_test_on_fewer_degrees_of_freedom(formula):
    t, block = np.divmod(np.arange(20), 4)
    y = t + np.random.default_rng(0).normal(size=20) * np.where(t == 0, 3, 1)
    data = {"t": np.array(list("abcde"))[t], "block": np.array(list("wxyz"))[block], "y": y}
    fit = smf.ols(formula, data).fit()
    contrasts = np.eye(len(fit.params))[1:5]
    ratios = np.linalg.solve(
        *(contrasts @ each @ contrasts.T for each in (np.asarray(fit.cov_params()), fit.cov_HC2))
    )
    df = np.trace(ratios) ** 2 / np.trace(ratios @ ratios)
    expected = stats.f.sf(fit.f_test(contrasts).fvalue, df, df * fit.df_resid / 4)
    test = whole_of(estimated(data, formula, "gaussian"), ["t"], {}).test
    assert test.robust.p_value == pytest.approx(expected, rel=1e-4)
